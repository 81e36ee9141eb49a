"""What the explain_* and interpret_* methods share: their rows, and the grids of effects."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._sizes import require_points, require_resolution
from seatrial._words import listing
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain import paths
from seatrial.tabular._explain.engine import Engine, T
from seatrial.tabular._explain.fractions import keeps_single_precision, read_as_codes
from seatrial.tabular._explain.grids import dependence_grid
from seatrial.tabular._explain.paths import Job, Notes
from seatrial.tabular._explain.response import Response
from seatrial.tabular._suite.base import SuiteBase


class ExplainBase(SuiteBase):
    """Choose what to explain of the model, and the quickest way to compute it."""

    def _on_best_path(
        self, work: Callable[[Engine], T], job: Job, response: Response, rows: Rows
    ) -> tuple[T, Notes]:
        return paths.run(
            work,
            job,
            response,
            rows.X,
            rows.weight,
            n_jobs=self.n_jobs,
            known_rows=self._split(rows.name).X,
            remember=partial(self._remember, response.model),
        )


def to_explain(
    suite: SuiteBase, purpose: str, output: int | None, method: str = "auto"
) -> Response:
    """Return the model's response for one class, or for all if `output` is None."""
    model = suite._model()
    suite._require_callable(model, purpose)
    return Response.choose(model, method, output)


def sampled_rows(
    suite: SuiteBase,
    dataset: str,
    size: int | None,
    rng: np.random.Generator,
    argument: str = "dataset",
) -> Rows:
    rows = suite._split(dataset, argument).sample(size, rng)
    if rows.weight is not None and not rows.weight.any():
        raise ValueError(f"The {len(rows):,} rows drawn from {rows.name!r} all have weight 0.")
    return rows


def feature_grids(
    suite: SuiteBase,
    rows: Rows,
    names: Iterable[Any],
    size: Any,
    argument: str,
    percentiles: tuple[float, float] = (0, 1),
) -> tuple[dict[Any, pd.Series[Any]], Notes]:
    """Return each feature's grid, and a note of any that are not evenly spaced after all."""
    size = require_resolution(size, argument, suite.max_size, least=2)
    grids = {
        name: dependence_grid(rows.amounts(name), rows.has_levels(name), size, percentiles)
        for name in names
    }
    require_points(grids.values(), suite.max_size, argument)
    # A shorter grid is of the feature's own values already.
    spaced = [name for name, grid in grids.items() if len(grid) == size]
    coded, notes = coded_features(suite, suite._split(rows.name), spaced)
    for name in spaced:
        if name in coded or keeps_single_precision(rows.X, name):
            column, categorical = rows.amounts(name), rows.has_levels(name)
            grids[name] = dependence_grid(column, categorical, size, percentiles, observed=True)
    return grids, notes


def coded_features(suite: SuiteBase, split: Rows, names: Iterable[Any]) -> tuple[list[Any], Notes]:
    """Return those of some numerical features that the model reads as codes, and a note."""
    model = suite._model()
    coded = read_as_codes(model, split.X, [n for n in names if not split.has_levels(n)])
    note = (
        f"{model.name} reads {listing([*map(repr, coded)], most=12)} as codes, so only "
        "observed values were used. Call set_feature_type(name, 'categorical') on the data "
        "set to treat them as levels everywhere."
    )
    return coded, {"codes": note} if coded else {}


def row_position(split: Rows, position: Any, argument: str = "sample_index") -> int:
    """Return the position of one row of a split."""
    return require_count(position, argument, least=0, most=len(split) - 1)
