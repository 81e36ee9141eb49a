"""Charts of terms: their importances, their values in a row, and their shapes by expert."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._render import charts
from seatrial._render.charts import Chart
from seatrial._words import number
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.charts import ranked_bars, with_value
from seatrial.tabular._interpret.effects import EffectGrid
from seatrial.tabular._interpret.terms import REST_NAME


def importance_bars(table: pd.DataFrame, title: str, scale: str) -> Chart:
    """Shares of variance, by name."""
    axis = f"Share of the variance in the {scale}"
    return ranked_bars(table["Name"].tolist(), table["Importance"], title=title, value_title=axis)


def local_bars(table: pd.DataFrame, intercept: float, *, title: str, scale: str) -> Chart:
    """What each feature or term adds to one row's output. A feature's label gives its value."""
    labels = [
        name if name == REST_NAME or isinstance(value, tuple) else with_value(name, value)
        for name, value in zip(table["Name"], table["Values"], strict=True)
    ]
    total = number(intercept + table["Importance"].sum(), 4)
    axis = f"Part of the {scale}: from {number(intercept, 4)} to {total}"
    return ranked_bars(labels, table["Importance"], title=title, value_title=axis)


def expert_effects(
    split: Rows, grid: EffectGrid, values: Floats, scale: str, own: Sequence[Chart]
) -> Chart:
    """Every expert's main effect on shared axes or, for a pair, their `own` charts as panels."""
    if grid.is_pair:
        return two_abreast(own)
    parts = []
    for (name, points), curves in zip(grid.points.items(), values.swapaxes(0, 1), strict=True):
        n_experts, effects = len(curves), curves[:, : len(points)].ravel()
        experts = np.repeat([f"Expert {k}" for k in range(n_experts)], len(points))
        across, axis = points.tolist() * n_experts, f"Part of the {scale}"
        shared: dict[str, Any] = {"series": experts, "title": f"Main effects of {name}"}
        if split.has_levels(name):
            parts.append(
                charts.bar(across, effects, label_title=str(name), value_title=axis, **shared)
            )
        else:
            parts.append(charts.line(across, effects, x_title=str(name), y_title=axis, **shared))
    return two_abreast(parts)


def two_abreast(parts: Sequence[Chart]) -> Chart:
    """Set charts side by side, two to a row, each with its own scales."""
    if len(parts) == 1:
        return parts[0]
    shared = {name: parts[0][name] for name in ("$schema", "config")}
    inner = [{name: part[name] for name in part if name not in shared} for part in parts]
    return {**shared, "columns": 2, "concat": inner, "resolve": {"scale": {"color": "independent"}}}
