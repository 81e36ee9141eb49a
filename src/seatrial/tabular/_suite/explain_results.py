"""Pack each kind of explanation into its value, table and figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._render import charts
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.charts import (
    effect_chart,
    joint_effect_chart,
    ranked_bars,
    with_value,
)
from seatrial.tabular._explain.engine import Grids
from seatrial.tabular._explain.paths import Notes
from seatrial.tabular._explain.response import Response
from seatrial.tabular._explain.selection import effect_name
from seatrial.tabular._suite.result import ValidationResult

_MOST_PAIRS_DRAWN = 30


def importance_result(
    names: Sequence[Any], raw: Floats, metric: str, notes: Notes
) -> ValidationResult:
    shown = np.maximum(raw, 0)
    value = {"Name": list(names), "Importance": shown.tolist(), "Raw": raw.tolist()}
    chart = ranked_bars(
        names,
        shown,
        title="Permutation feature importance",
        value_title=f"{'Fall' if metric == 'AUC' else 'Rise'} in {metric} when shuffled",
    )
    return ValidationResult(
        value=value, table=pd.DataFrame(value), options={None: chart}, notes=notes
    )


def effects_result(
    rows: Rows,
    grids: Grids,
    effects: Mapping[Any, Floats],
    notes: Notes,
    title: str,
    effect_title: str,
    *,
    is_batch: bool,
) -> ValidationResult:
    """Pack one feature's effect or, with a ``Feature`` column in the table, a batch of them."""
    values = {name: {"Value": grids[name].to_numpy(), "Effect": effects[name]} for name in grids}
    options = {
        name: effect_chart(
            grid,
            effects[name],
            categorical=rows.has_levels(name),
            title=f"{title} of {name}",
            effect_title=effect_title,
        )
        for name, grid in grids.items()
    }
    if not is_batch:
        [value] = values.values()
        return ValidationResult(
            value=value, table=pd.DataFrame(value), options=options, notes=notes
        )
    table = pd.DataFrame(
        {
            "Feature": [name for name, grid in grids.items() for _ in range(len(grid))],
            "Value": [point for grid in grids.values() for point in grid.tolist()],
            "Effect": np.concatenate([effects[name] for name in grids]),
        }
    )
    return ValidationResult(value=values, table=table, options=options, notes=notes)


def joint_effect_result(
    grids: Grids,
    effect: Floats,
    notes: Notes,
    title: str,
    effect_title: str,
    *,
    diverging: bool = False,
) -> ValidationResult:
    """Pack a pair's effect. The table has the first feature down, and the second across."""
    first, second = grids.values()
    name = effect_name(tuple(grids))
    chart = joint_effect_chart(
        first,
        second,
        effect,
        title=f"{title} of {name}",
        effect_title=effect_title,
        diverging=diverging,
    )
    return ValidationResult(
        value={"Value": [first.to_numpy(), second.to_numpy()], "Effect": effect},
        table=pd.DataFrame(effect, index=pd.Index(first), columns=pd.Index(second)),
        options={name: chart},
        notes=notes,
    )


def interaction_result(names: Sequence[Any], statistics: Floats, notes: Notes) -> ValidationResult:
    value = {
        name: {other: h for other, h in zip(names, line, strict=True) if other != name}
        for name, line in zip(names, statistics.tolist(), strict=True)
    }
    first, second = np.triu_indices(len(names), 1)
    strongest = np.argsort(-statistics[first, second], kind="stable")[:_MOST_PAIRS_DRAWN]
    part = f": the top {len(strongest)} of {len(first):,} pairs" * (len(first) > len(strongest))
    chart = charts.bar(
        [effect_name((names[first[at]], names[second[at]])) for at in strongest],
        statistics[first, second][strongest],
        title=f"H-statistic{part}",
        label_title=None,
        value_title="Share of the joint effect that is interaction (H²)",
    )
    table = pd.DataFrame(statistics, index=list(names), columns=list(names))
    return ValidationResult(value=value, table=table, options={None: chart}, notes=notes)


def attribution_result(
    method: str, row: Rows, effect: Floats, response: Response, notes: Notes, **more: Any
) -> ValidationResult:
    """Pack the effects at one row, and any `more` entries of the value."""
    names = list(row.features)
    own = [row.X[name].tolist()[0] for name in names]
    value = {"Name": names, "Value": own, "Effect": effect.tolist(), **more}
    chart = ranked_bars(
        list(map(with_value, names, own)),
        effect,
        title=f"{method} for row {row.rows[0]} of {row.name}",
        value_title=f"Effect on the {response.name}",
    )
    table = pd.DataFrame(value)
    return ValidationResult(value=value, table=table, options={None: chart}, notes=notes)
