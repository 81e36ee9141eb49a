"""Charts by period: grids of statuses, and figures with their intervals and limits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seatrial._render import charts
from seatrial._render.charts import Chart
from seatrial._verdict import ALARMS, Check, Limit
from seatrial._verdict.judging import drawn_levels
from seatrial.tabular._checks.bias import Gaps
from seatrial.tabular._monitor.case import MonitorCase
from seatrial.tabular._monitor.telling import NOT_JUDGED, Mark, Track, statuses, worst

_COLOURS = {
    "fail": charts.RED,
    "warn": "#e8a317",
    "inconclusive": "#7cc3cd",
    "pass": "#cfe6d6",
    NOT_JUDGED: "#eceef1",
}
_POINTS = _COLOURS | {"pass": charts.BLUE, NOT_JUDGED: charts.GREY}
# For readers who cannot tell the colours apart, and for print.
_SIGNS = {"fail": "✕", "warn": "!", "inconclusive": "?"}
_MOST_SIGNED, _MOST_LABELS = 70, 12
_FEATURES_LISTED, _FEATURES_DRAWN = 15, 3
_HEIGHT, _ROW, _MARGIN = 150, 20, 110
_Span = tuple[float, float, float]
_NONE: _Span = (np.nan, np.nan, np.nan)


def _periods(case: MonitorCase) -> Chart:
    step = -(-len(case.labels) // _MOST_LABELS)
    axis = {"labelAngle": 0, "values": case.labels[::step], "labelOverlap": "greedy"}
    scale = {"type": "band", "domain": case.labels, "paddingInner": 0, "paddingOuter": 0}
    return charts.channel(
        "period", "ordinal", None, axis=axis | {"labelSeparation": 8}, scale=scale
    )


def _colour(colours: Mapping[str, str], **legend: Any) -> Chart:
    scale = {"domain": list(colours), "range": list(colours.values())}
    return charts.channel("status", "nominal", None, scale=scale, legend=legend or None)


def _grid(case: MonitorCase, cells: Mapping[str, Sequence[str]], title: str) -> Chart:
    columns = {
        "period": case.labels * len(cells),
        "name": [name for name in cells for _ in case.labels],
        "status": [status for own in cells.values() for status in own],
    }
    margin = {"minExtent": _MARGIN, "labelLimit": 160, "ticks": False, "domain": False}
    at = {"x": _periods(case), "y": charts.channel("name", "nominal", None, axis=margin)}
    is_roomy = len(case.labels) <= _MOST_SIGNED
    mark = {"type": "rect", "stroke": "white", "strokeWidth": 1.5 if is_roomy else 0}
    layers = [charts.layer(mark, columns, **at, color=_colour(_COLOURS, columns=3))]
    if is_roomy:
        signs = columns | {"sign": [_SIGNS.get(status, "") for status in columns["status"]]}
        size = {"expr": f"min(11, width / {len(case.labels)})"}
        layers.append(
            charts.layer({"type": "text", "fontSize": size}, signs, **at, text={"field": "sign"})
        )
    return charts.layered(*layers, title=title, height=_ROW * len(cells), width=charts.WIDE)


def overview(case: MonitorCase, checks: Sequence[Check]) -> Chart:
    """Draw the status of each check that has one in each period."""
    cells = {
        x.name: list(x.evidence["periods"]["status"]) for x in checks if "periods" in x.evidence
    }
    return _grid(case, cells, f"Each check by {case.calendar.period}, before any waiver")


def _through_time(
    case: MonitorCase,
    marks: Sequence[Mark | None],
    spans: Sequence[_Span],
    title: str,
    unit: str,
    rules: charts.Rules,
    *others: Chart,
) -> Chart:
    value, low, high = np.transpose(spans)
    # An interval of few rows must not flatten the rest.
    if len(known := np.r_[value[np.isfinite(value)], list(rules.values())]):
        reach = 2 * np.ptp(known) or 1.0
        low, high = np.clip([low, high], known.min() - reach, known.max() + reach)
    # A warning's name gives way where it would overprint another's.
    room = np.ptp(np.r_[known, low[np.isfinite(low)], high[np.isfinite(high)]]) / 14 if rules else 0
    rules = {
        " " * len(name)
        if "warn" in name and sum(abs(at - x) < room for x in rules.values()) > 1
        else name: at
        for name, at in rules.items()
    }
    x = _periods(case)
    y = charts.channel(
        "value", "quantitative", unit, scale={"zero": False}, axis={"tickCount": 5, "minExtent": 40}
    )
    columns = {"period": case.labels, "value": value, "status": statuses(marks)}
    size = 45 if len(marks) <= _MOST_SIGNED else 12
    colour = _colour(_POINTS)
    return charts.layered(
        charts.layer({"type": "line", "color": charts.GREY, "strokeWidth": 1}, columns, x=x, y=y),
        charts.layer(
            {"type": "rule", "strokeWidth": 2 if size > 12 else 1, "opacity": 0.5},
            columns | {"value": low, "high": high},
            x=x,
            y=y,
            y2={"field": "high"},
            color=colour,
        ),
        charts.layer(
            {"type": "circle", "size": size, "opacity": 1}, columns, x=x, y=y, color=colour
        ),
        *others,
        *charts.rule_layers(rules, "y"),
        title=title,
        height=_HEIGHT,
        width=charts.WIDE,
    )


def _span(mark: Mark | None) -> _Span:
    if mark is None or (value := mark.found.observed) is None:
        return _NONE
    low, high = mark.found.interval or (value, value)
    return value, low, high


def judged(
    case: MonitorCase, marks: Sequence[Mark | None], limit: Limit, title: str, unit: str
) -> Chart:
    """Draw the figure that was judged in each period, with its interval and its limits."""
    return _through_time(case, marks, list(map(_span, marks)), title, unit, drawn_levels(limit))


def most_moved(
    case: MonitorCase, tracks: Mapping[str, Track], limit: Limit, unit: str
) -> dict[str, Chart]:
    """Draw the features that moved most: a grid of many, and the first few through time."""
    peaks = {name: worst(list(track.values())) for name, track in tracks.items() if track}
    names = sorted(peaks, key=lambda name: peaks[name].severity)[:_FEATURES_LISTED]
    marks = {name: [tracks[name].get(at) for at in range(len(case.now))] for name in names}
    alarming = [name for name in names if peaks[name].found.status in ALARMS]
    drawn = {}
    if alarming[1:]:
        title = f"The {len(alarming)} of {len(tracks):,} features that moved most"
        drawn["features"] = _grid(case, {x: statuses(marks[x]) for x in alarming}, title)
    for name in alarming[:_FEATURES_DRAWN] or names[:1]:
        title = name if alarming else f"{name}, which came nearest to the limit"
        drawn[f"periods of {name}"] = judged(case, marks[name], limit, title, unit)
    return drawn


def skill(
    case: MonitorCase, marks: Sequence[Mark | None], limit: Limit, usual: float, scale: float
) -> dict[str, Chart]:
    """Draw the AUC or a regression's Gini. The limits are shares of `scale`, lost from `usual`."""
    is_auc, figures = case.classes is not None, case.now.figures

    def shown(gini: Any) -> Any:
        return (1 + np.minimum(gini, 1)) / 2 if is_auc else np.minimum(gini, 1)

    lost, least, most = np.transpose(list(map(_span, marks)))
    gini = figures["gini"]
    spans = np.column_stack([gini, gini - (most - lost) * scale, gini + (lost - least) * scale])
    rules = {name: shown(usual - level * scale) for name, level in drawn_levels(limit).items()}
    rules = {"baseline": shown(usual), **rules} if np.isfinite(usual) else {}
    title, others = "How well outcomes are ranked", []
    if np.isfinite(expected := figures.get("expected_auc", np.full(1, np.nan))).any():
        title += ". Diamonds are the AUC expected of calibrated scores"
        mark = {"type": "point", "shape": "diamond", "color": charts.BLACK, "strokeWidth": 1}
        y = {"field": "value", "type": "quantitative"}
        columns = {"period": case.labels, "value": expected}
        others.append(charts.layer(mark, columns, x=_periods(case), y=y))
    elif not np.isfinite(gini).any():
        return {}
    unit = "AUC" if is_auc else "Gini"
    return {
        "periods": _through_time(case, marks, shown(spans).tolist(), title, unit, rules, *others)
    }


def bias(
    case: MonitorCase, marks: Sequence[Mark | None], gaps: Mapping[int, Gaps], limit: Limit
) -> Chart:
    """Draw each period's overall bias, on either side of none."""
    spans = [_NONE] * len(marks)
    for at, own in gaps.items():
        actual, expected = own.bias.means(own.totals)
        ends = np.concatenate([actual, *own.bias.bounds(own.totals, own.alpha)])
        with np.errstate(divide="ignore", invalid="ignore"):
            figures = ends / expected if own.bias.is_relative else (ends - expected) / own.bias.unit
        spans[at] = tuple(figures)
    first, rules = case.baseline.biases[0], dict[str, float]()
    for name, level in drawn_levels(limit).items():
        over, under = (1 + level, 1 / (1 + level)) if first.is_relative else (level, -level)
        rules |= {name: over, f"{name} ": under}
    unit = "Actual over expected" if first.is_relative else "Bias in standard deviations"
    subject = ", in each period's worst class" if case.baseline.biases[1:] else first.event
    return _through_time(case, marks, spans, f"Outcomes against predictions{subject}", unit, rules)
