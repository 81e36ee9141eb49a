"""Figures of effects: along one feature, over two, and at one row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._render import charts
from seatrial._render.charts import Chart
from seatrial._render.words import number
from seatrial.tabular._data.columns import kind_of
from seatrial.tabular._trees.ensemble import Floats

_MOST_CELLS_ACROSS = 40


def effect_chart(
    points: pd.Series[Any], effect: Floats, *, categorical: bool, title: str, effect_title: str
) -> Chart:
    """Draw a line along a numerical feature, or a bar for each level. `points` names the axis."""
    name = str(points.name)
    if categorical or kind_of(points) not in ("number", "datetime"):
        labels = _labels(points)
        return charts.bar(labels, effect, title=title, label_title=name, value_title=effect_title)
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


def contribution_chart(
    names: Sequence[Any], values: Sequence[Any], effects: Floats, *, title: str, effect_title: str
) -> Chart:
    """Draw each feature's effect at one row, the largest first, beside the row's value."""
    order = np.argsort(-np.abs(effects), kind="stable")
    labels = [f"{names[at]} = {_word(values[at])}" for at in order]
    return charts.bar(
        labels, effects[order], title=title, label_title=None, value_title=effect_title
    )


def _shown(points: pd.Series[Any]) -> Any:
    most = len(points) if kind_of(points) == "level" else _MOST_CELLS_ACROSS
    return charts.thin(len(points), most)


def _word(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    return number(value) if isinstance(value, float) else str(value)


def _labels(points: pd.Series[Any]) -> list[str]:
    """Word the points briefly, unless two would then read alike."""
    brief = [_word(point) for point in points]
    return brief if len(set(brief)) == len(brief) else [str(point) for point in points]
