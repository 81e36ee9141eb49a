"""Figures of effects: along one feature, over two, and at one row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._render import charts
from seatrial._render.charts import Chart
from seatrial._words import number
from seatrial.tabular._core.columns import kind_of

_MOST_BARS = 50
_MOST_CELLS_ACROSS = 40


def effect_chart(
    points: pd.Series[Any], effect: Floats, *, categorical: bool, title: str, effect_title: str
) -> Chart:
    """Draw a line along a numerical feature, or a bar for each level. `points` names the axis."""
    name = str(points.name)
    if categorical or kind_of(points) not in ("number", "datetime"):
        shown = np.arange(len(points))
        if len(points) > _MOST_BARS:
            shown = np.sort(_largest(effect - np.median(effect)))
            title += f" (the {len(shown)} most unusual of {len(points):,} levels)"
        labels = _labels(points.iloc[shown])
        return charts.bar(
            labels, effect[shown], title=title, label_title=name, value_title=effect_title
        )
    return charts.line(
        points.tolist(),
        effect.tolist(),
        title=title,
        x_title=name,
        y_title=effect_title,
        points=len(points) <= 40,
    )


def joint_effect_chart(
    first: pd.Series[Any],
    second: pd.Series[Any],
    effect: Floats,
    *,
    title: str,
    effect_title: str,
    diverging: bool = False,
) -> Chart:
    """Draw a heat map, `first` across and `second` upwards. A fine grid of numbers is thinned."""
    across, up = _shown(first), _shown(second)[::-1]
    x, y = _labels(first.iloc[across]), _labels(second.iloc[up])
    chart = charts.heatmap(
        np.repeat(x, len(y)),
        np.tile(y, len(x)),
        effect[np.ix_(across, up)].ravel(),
        title=title,
        x_title=str(first.name),
        y_title=str(second.name),
        value_title=effect_title,
        diverging=diverging,
    )
    # Above the colour bar, a title as long as these would be cut short.
    chart["layer"][0]["encoding"]["color"]["legend"] |= {"titleOrient": "right", "titleLimit": 300}
    return chart


def ranked_bars(labels: Sequence[Any], values: Any, *, title: str, value_title: str) -> Chart:
    """Draw the longest bars, longest first, with a title that says if any are left out."""
    values = np.asarray(values, dtype=np.float64)
    shown = _largest(values)
    if len(shown) < len(values):
        title += f" (largest {len(shown)} of {len(values):,})"
    names = [labels[i] for i in shown]
    return charts.bar(names, values[shown], title=title, label_title=None, value_title=value_title)


def with_value(name: Any, value: Any) -> str:
    """Label a feature's bar with its value in one row."""
    return f"{name} = {_word(value, digits=4)}"


def _largest(values: Floats) -> Ints:
    return np.argsort(-np.abs(values), kind="stable")[:_MOST_BARS]


def _shown(points: pd.Series[Any]) -> Any:
    most = len(points) if kind_of(points) == "level" else _MOST_CELLS_ACROSS
    return charts.thin(len(points), most)


def _word(value: Any, digits: int = 3) -> str:
    if pd.isna(value):
        return "missing"
    return number(value, digits) if isinstance(value, float) else str(value)


def _labels(points: pd.Series[Any]) -> list[str]:
    """Word the points briefly, unless two would then read alike."""
    brief = [_word(point) for point in points]
    return brief if len(set(brief)) == len(brief) else [str(point) for point in points]
