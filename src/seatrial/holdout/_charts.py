"""The charts of a strategy report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._render import charts
from seatrial._render.charts import Chart
from seatrial._series.returns import drawdown, equity
from seatrial.holdout._evaluation import CellResult

# Each point is in a page twice, drawn and stored, and a page should stay light enough to send.
_POINTS_IN_A_LINE = 250


def equity_chart(portfolio: pd.DataFrame, other: str = "Holding equally") -> Chart:
    """Draw the rule's equity beside any of holding, with the held-out spans shaded."""
    shown = charts.thin(len(portfolio), _POINTS_IN_A_LINE)
    names = {key: x for key, x in {"rule": "Rule", "holding": other}.items() if key in portfolio}
    values = np.concatenate([_curve(portfolio[key])[shown] for key in names])
    chart = charts.line(
        list(_axis(portfolio)[shown]) * len(names),
        values,
        series=np.repeat([*names.values()], len(shown)),
        title="Equity",
        x_title=_axis_title(portfolio),
        y_title="Value of 1 invested",
        log_y=bool(values.min() > 0 and values.max() > 10 * values.min()),
    )
    return _shade(chart, portfolio)


def yearly_chart(by_year: pd.DataFrame) -> Chart:
    """Draw each column's return in each year, side by side."""
    columns = {
        "year": np.tile(by_year.index, by_year.shape[1]),
        "value": 100 * by_year.to_numpy().ravel("F"),
        "series": np.repeat(by_year.columns, len(by_year)),
    }
    bars = charts.layer(
        {"type": "bar"},
        columns,
        x=charts.channel("year", "ordinal", None, axis={"labelAngle": 0, "labelOverlap": True}),
        y=charts.channel("value", "quantitative", "Return (%)"),
        xOffset={"field": "series", "sort": None},
        color=charts.channel("series", "nominal", None),
    )
    return charts.layered(bars, title="Returns by year", height=140, width=charts.WIDE)


def drawdown_chart(portfolio: pd.DataFrame) -> Chart:
    """Draw the rule's fall from its peak, with the held-out spans shaded."""
    falls = drawdown(_curve(portfolio["rule"]))
    # The deepest point of each stretch, since even thinning could step over the worst.
    stretches = np.array_split(np.arange(len(falls)), min(len(falls), _POINTS_IN_A_LINE))
    shown = [stretch[falls[stretch].argmax()] for stretch in stretches]
    chart = charts.line(
        _axis(portfolio)[shown],
        -100 * falls[shown],
        title="Drawdown",
        x_title=_axis_title(portfolio),
        y_title="Change from the peak (%)",
    )
    return _shade(chart, portfolio)


def retention_chart(cells: Sequence[CellResult], minimum: float) -> Chart:
    """Draw each cell's held-out Sharpe ratio against its training one, with the limit's line."""
    shown = [cells[position] for position in charts.thin(len(cells))]
    train = [cell.train.sharpe for cell in shown]
    sample = f", {len(shown)} of {len(cells):,} shown" if len(shown) < len(cells) else ""
    chart = charts.scatter(
        train,
        [cell.test.sharpe for cell in shown],
        series=[f"Period {cell.period}" for cell in shown],
        title=f"Sharpe ratio by cell{sample} (the line retains {minimum:.0%})",
        x_title="Training",
        y_title="Held out",
    )
    dots = chart["layer"][0]
    dots["mark"].update(size=55, opacity=0.75)
    ends = [min(0.0, *train), max(0.0, *train)]
    limit = charts.layer(
        {"type": "line", "color": charts.GREY, "strokeDash": [4, 3]},
        {"x": ends, "y": [minimum * end for end in ends]},
        x=dots["encoding"]["x"],
        y=dots["encoding"]["y"],
    )
    return {**chart, "layer": [dots, limit]}


def _curve(returns: pd.Series[float]) -> Floats:
    # A rule that peeks can outgrow a float, and a ruined one stays at nothing.
    with np.errstate(over="ignore", invalid="ignore"):
        curve = equity(np.maximum(returns.to_numpy(), -1.0))
    return np.minimum(np.nan_to_num(curve), 1e300)


def _axis(portfolio: pd.DataFrame) -> pd.Index[Any]:
    index = portfolio.index
    return index if isinstance(index, pd.DatetimeIndex) else index - index[0] + 1


def _axis_title(portfolio: pd.DataFrame) -> str:
    return "Date" if isinstance(portfolio.index, pd.DatetimeIndex) else "Bar"


def _shade(chart: Chart, portfolio: pd.DataFrame) -> Chart:
    """Shade the dates on which most instruments are held out, unless all are."""
    chart = {**chart, "width": charts.WIDE}
    if portfolio["held_out"].all():
        return chart
    shown = charts.thin(len(portfolio), 2000)
    held_out = portfolio["held_out"].to_numpy()[shown] > 0.5
    edges = np.flatnonzero(np.diff(held_out, prepend=False, append=False))
    axis = _axis(portfolio)[shown]
    spans = charts.layer(
        {"type": "rect", "color": charts.GREY, "opacity": 0.13, "tooltip": False},
        {"x": axis[edges[::2]], "until": axis[edges[1::2] - 1]},
        x=chart["layer"][0]["encoding"]["x"],
        x2={"field": "until"},
    )
    title = f"{chart['title']} (held-out spans shaded)"
    return {**chart, "title": title, "layer": [*chart["layer"], spans]}
