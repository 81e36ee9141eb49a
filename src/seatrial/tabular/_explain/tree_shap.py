"""Exact SHAP values of a tree model's margin, in pieces of bounded size.

The pieces are the same whatever the number of threads, and are added in order, so the result does
not depend on `n_jobs`.
"""

from __future__ import annotations

import itertools

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._parallel import parallel_map
from seatrial._progress import track
from seatrial._sizes import require_size
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.columns import locate
from seatrial.tabular._explain.response import Response
from seatrial.tabular._explain.shapley import background_shares
from seatrial.tabular._trees.ensemble import Ensemble, TreeModel
from seatrial.tabular._trees.partition import Partition, partition

# What one working array may hold. More rows at once share more of their patterns.
_NUMBERS_AT_ONCE = 1 << 22
_MOST_ROWS_AT_ONCE = 125_000
_MOST_BUNCHES = 8
# Each is an hour or two. The rows of a small tree are grouped, and so cost far less.
_MOST_VISITS, _MOST_VISITS_IF_SMALL, _SMALL_TREE = 200 * 10**9, 2 * 10**12, 65


def tree_values(
    trees: TreeModel,
    response: Response,
    X: pd.DataFrame,
    background: Rows | None,
    n_jobs: int | None,
) -> tuple[Floats, float]:
    """Return values of shape (n_features, n_rows), and the baseline that completes their sum.

    `trees` are oriented to the response. Without a background, the values are path-dependent.
    """
    # Importing numba takes a second, which other models should not pay.
    from seatrial.tabular._trees.kernels.patterns import shapley_sums

    model = response.model
    ensemble = _ensemble_of(trees, response)
    source, depth = locate(model.features, X)[trees.source], len(ensemble.tiers()) - 1
    widest = max(len(source), X.shape[1], depth)
    step = int(np.clip(_NUMBERS_AT_ONCE // widest, 64, _MOST_ROWS_AT_ONCE))
    # Each bunch of trees is one thread's task, with sums of its own.
    n_bunches = np.clip(2 * _NUMBERS_AT_ONCE // (min(step, len(X)) * X.shape[1]), 2, _MOST_BUNCHES)
    bunches = np.array_split(ensemble.roots, min(n_bunches // 2 * 2, len(ensemble.roots)))

    def sweep(shared: tuple[Partition, Floats], roots: Ints) -> tuple[Floats, float]:
        return shapley_sums(ensemble, roots, depth, *shared)

    others, shares = X.iloc[:0], np.empty(0)
    if background is not None:
        others, shares = background.X, background_shares(background)
    # The values are linear in the background, so that can be taken in pieces too.
    pieces = list(itertools.product(range(0, len(X), step), range(0, len(others) or 1, step)))
    label = f"Reading the leaves of {model.name}"
    values, mean = np.zeros(X.shape[::-1]), 0.0
    for row, other in track(pieces, label if len(pieces) > 1 else None):
        frames = X.iloc[row : row + step], others.iloc[other : other + step]
        encoded = np.concatenate([trees.encode(model.inputs(each)) for each in frames if len(each)])
        shared = partition(ensemble, encoded, source, X.shape[1]), shares[other : other + step]
        for sums, part in parallel_map(
            sweep, bunches, shared=shared, n_jobs=n_jobs, label=label, threads=True
        ):
            values[:, row : row + step] += sums
            mean += 0.0 if row else part
    values *= ensemble.scale
    return values, ensemble.intercept + ensemble.scale * mean


def _ensemble_of(trees: TreeModel, response: Response) -> Ensemble:
    return trees.ensembles[(response.output or 0) if len(trees.ensembles) > 1 else 0]


def require_time(trees: TreeModel, response: Response, n_rows: int, max_size: int) -> None:
    """Refuse a job that would take hours."""
    ensemble = _ensemble_of(trees, response)
    n_trees = len(ensemble.roots)
    n_leaves = (sum(map(len, ensemble.tiers())) + n_trees) // 2
    limit = _MOST_VISITS_IF_SMALL if n_leaves <= _SMALL_TREE * n_trees else _MOST_VISITS
    what = f"{n_rows:,} rows and {n_leaves:,} leaves make {n_rows * n_leaves:,} pairs to work out"
    way_out = "Explain fewer rows with sample_size=."
    require_size(n_rows * n_leaves, limit, max_size, what, way_out=way_out)
