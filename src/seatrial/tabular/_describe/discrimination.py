"""How well a model sorts the rows: its ROC, gains and lift."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._render import charts
from seatrial._stats.means import group_means, ratio
from seatrial._stats.ranking import Ranking
from seatrial._words import number, percent
from seatrial.tabular._core.bins import quantile_bins
from seatrial.tabular._core.disclosure import FEWEST_ROWS

_POINTS = 80
_SIDE = 250


class Scored(NamedTuple):
    """Rows with one outcome and one score each: a line in a chart."""

    y: Floats
    scores: Floats
    weight: Floats | None


def class_charts(lines: Mapping[str, Scored], *, lift: bool) -> tuple[str, dict[str, charts.Chart]]:
    """Return a sentence on the first line, and the charts of outcomes that are 0 or 1."""
    roc, gains = {}, {}
    for name, (y, scores, weight) in lines.items():
        ranking = Ranking(y == 1, scores, weight)
        if ranking.is_defined:
            taken = ranking.taken
            # Spread along the curve, so that a steep start is drawn as well as a long tail.
            along = ranking.hits + ranking.false_alarms
            kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _POINTS)))
            roc[name] = np.r_[0, ranking.false_alarms[kept]], np.r_[0, ranking.hits[kept]]
            gains[name] = np.r_[0, taken[kept]], np.r_[0, ranking.hits[kept]]
    first = next(iter(lines))
    if first not in roc:
        return "", {}
    drawn = {
        "roc": _curves(roc, "ROC curve", "False positive rate", "True positive rate"),
        "gains": _curves(gains, "Gains (CAP) curve", "Rows, highest risk first", "Events captured"),
    }
    if not lift:
        return "", drawn
    tenth, half = map(percent, np.interp([0.1, 0.5], *gains[first]))
    told = f"The 10% of {first} rows with the highest predicted risk hold {tenth} of the "
    return f"{told}events, and the top 50% hold {half}.", drawn | _lift(lines, "Event rate")


def amount_charts(lines: Mapping[str, Scored], *, unit: str) -> tuple[str, dict[str, charts.Chart]]:
    """Return a sentence on the first line, and a regression's charts. `unit` is what is counted."""
    drawn = _lift(lines, "Mean outcome")
    if any(
        line.y.min() < 0 or not np.average(line.y, weights=line.weight) for line in lines.values()
    ):
        return "", drawn
    whole = {name: _gains(line) for name, line in lines.items()}
    first = next(iter(lines))
    taken, held = whole[first]
    gini = float((np.diff(taken) * (held[1:] + held[:-1])).sum()) - 1
    at = np.linspace(0, 1, min(_POINTS, len(lines[first].y) // FEWEST_ROWS) + 1)
    curves = {name: (at, np.interp(at, *curve)) for name, curve in whole.items()}
    across = f"{unit.capitalize()}, highest prediction first"
    told = (
        f"The 10% of {first} {unit} with the highest predictions account for "
        f"{percent(float(np.interp(0.1, taken, held)))} of the actual total. The Gini index of "
        f"this Lorenz curve is {number(gini, 2)}."
    )
    return told, {"gains": _curves(curves, "Gains (Lorenz) curve", across, "Actual total")} | drawn


def _gains(line: Scored) -> tuple[Floats, Floats]:
    level = np.unique(-line.scores, return_inverse=True)[1]
    mass = np.ones(len(level)) if line.weight is None else line.weight
    taken, held = (np.r_[0, np.cumsum(np.bincount(level, x))] for x in (mass, mass * line.y))
    return taken / taken[-1], ratio(held, held[-1])


def _series(names: list[str]) -> charts.Chart:
    return charts.channel("series", "nominal", None, scale={"domain": names})


def _curves(
    curves: Mapping[str, tuple[Floats, Floats]], title: str, x_title: str, y_title: str
) -> charts.Chart:
    shares = {"axis": {"format": ".0%", "tickCount": 5}, "scale": {"domain": [0, 1]}}
    x = charts.channel("x", "quantitative", x_title, **shares)
    y = charts.channel("y", "quantitative", y_title, **shares)
    across, up = (np.concatenate(each).round(4) for each in zip(*curves.values(), strict=True))
    names = [name for name, curve in curves.items() for _ in curve[0]]
    lines = charts.layer(
        {"type": "line", "strokeWidth": 1.6},
        {"x": across, "y": up, "series": names},
        x=x,
        y=y,
        color=_series(list(curves)),
    )
    dashes = {"type": "line", "color": charts.GREY, "strokeDash": [4, 3], "strokeWidth": 1}
    chance = charts.layer(dashes, {"x": [0, 1], "y": [0, 1]}, x=x, y=y)
    return charts.layered(lines, chance, title=title, height=_SIDE - 30, width=_SIDE)


def _lift(lines: Mapping[str, Scored], outcome: str) -> dict[str, charts.Chart]:
    """Chart the outcome in each tenth of the rows. Tied scores stay together."""
    rows: list[tuple[float, float, str]] = []
    for name, (y, scores, weight) in lines.items():
        column = pd.Series(scores, copy=False)
        bins = quantile_bins(column, 10)
        codes = bins.codes(column)
        mass = np.bincount(codes, weight, len(bins))
        middles = (np.cumsum(mass) - mass / 2) / mass.sum()
        means = group_means(y, weight, codes, len(bins))
        counted = np.bincount(codes if weight is None else codes[weight > 0], minlength=len(bins))
        shown = np.flatnonzero(counted >= FEWEST_ROWS)
        rows += [(round(1 - middles[k], 4), means[k], name) for k in shown]
    if not rows:
        return {}
    across, up, names = zip(*rows, strict=True)
    is_rate = outcome == "Event rate"
    shares = {"axis": {"format": ".0%", "tickCount": 5}, "scale": {"domain": [0, 1]}}
    points = charts.layer(
        {"type": "line", "point": True, "strokeWidth": 1.6},
        {"x": across, "y": up, "series": names},
        x=charts.channel("x", "quantitative", "Deciles, highest prediction first", **shares),
        y=charts.channel(
            "y",
            "quantitative",
            outcome,
            axis={"format": "~%"} if is_rate else {},
            scale={"zero": is_rate},
        ),
        color=_series(list(dict.fromkeys(names))),
    )
    return {
        "lift": charts.layered(
            points, title="Lift: outcome by decile", height=_SIDE - 30, width=_SIDE
        )
    }
