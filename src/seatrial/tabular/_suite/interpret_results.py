"""Pack each kind of interpretation into its value, table and figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.selection import effect_name
from seatrial.tabular._interpret.charts import importance_bars, local_bars, two_abreast
from seatrial.tabular._interpret.effects import EffectGrid
from seatrial.tabular._suite.explain_results import effects_result, joint_effect_result
from seatrial.tabular._suite.result import ValidationResult


def global_result(table: pd.DataFrame, scale: str, title: str) -> ValidationResult:
    return ValidationResult(
        value=table.to_dict("list"),
        table=table,
        options={None: importance_bars(table, title, scale)},
        notes={"scale": scale},
    )


def local_result(table: pd.DataFrame, intercept: float, scale: str, title: str) -> ValidationResult:
    return ValidationResult(
        value={**table.to_dict("list"), "Intercept": intercept},
        table=table,
        options={None: local_bars(table, intercept, title=title, scale=scale)},
        notes={"scale": scale},
    )


def shape_result(
    split: Rows, grid: EffectGrid, values: Floats, scale: str, title: str
) -> ValidationResult:
    """Pack what `grid` has read, laid out as partial dependence is, with details added."""
    notes, axis = {"scale": scale}, f"Part of the {scale}"
    if grid.is_pair:
        surface = values.reshape([len(points) for points in grid.points.values()])
        result = joint_effect_result(grid.points, surface, notes, title, axis, diverging=True)
        described = [(tuple(grid.points), result.value)]
    else:
        pairs = zip(grid.points.items(), values, strict=True)
        curves = {name: own[: len(points)] for (name, points), own in pairs}
        result = effects_result(
            split, grid.points, curves, notes, title, axis, is_batch=grid.is_batch
        )
        entries = result.value if grid.is_batch else dict.fromkeys(curves, result.value)
        described = [((name,), entry) for name, entry in entries.items()]
    for names, entry in described:
        entry["Details"] = {
            "name": effect_name(names),
            "features": list(names),
            "types": ["categorical" if split.has_levels(name) else "numerical" for name in names],
            "scale": scale,
        }
    return result


def by_expert(results: Sequence[ValidationResult]) -> ValidationResult:
    """Join the experts' results, each under its number, with one figure each."""
    options = {}
    for k, result in enumerate(results):
        own = [
            {**each, "title": f"{each['title']}, expert {k}"} for each in result.options.values()
        ]
        options[str(k)] = two_abreast(own)
    return replace(
        results[0],
        value={k: result.value for k, result in enumerate(results)},
        table=pd.concat({k: result.table for k, result in enumerate(results)}, names=["Expert"]),
        options=options,
    )
