"""Limits on the size of explanations and interpretations. Each grows with ``max_size``."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from seatrial.tabular._sizes import require_size

MOST_POINTS = 1000
_MOST_POINTS_IN_ALL = 1_000_000
_MOST_CELLS = 65_536
_MOST_PAIRS = 200_000
_MOST_CELLS_IN_ALL = 20_000_000
_MOST_LOCAL_FEATURES = 5000
_MOST_MADE_DENSE = 200_000_000

_Grids = Collection["pd.Series[Any]"]


def require_points(grids: _Grids, max_size: int, argument: str) -> None:
    """Refuse a batch of single effects that is too large. `argument` sets a grid's size."""
    n_points = sum(map(len, grids))
    what = f"The grids have {n_points:,} points in all"
    way_out = f"Name fewer features=, or lower {argument}."
    require_size(n_points, _MOST_POINTS_IN_ALL, max_size, what, way_out=way_out)


def require_cells(grids: _Grids, max_size: int, argument: str) -> int:
    """Return the number of cells in the grid of two features, unless it is too large."""
    first, second = grids
    shape = f"{len(first):,} × {len(second):,}"
    what = f"The grid of {first.name!r} and {second.name!r} has {shape} cells"
    way_out = f"Lower {argument}, or leave out a feature with many levels."
    require_size(len(first) * len(second), _MOST_CELLS, max_size, what, way_out=way_out)
    return len(first) * len(second)


def require_pairs(n_features: int, max_size: int) -> None:
    """Refuse too many features for the H-statistic."""
    n_pairs = math.comb(n_features, 2)
    what = f"{n_features:,} features make {n_pairs:,} pairs"
    require_size(n_pairs, _MOST_PAIRS, max_size, what, way_out="Name fewer features=.")


def require_cells_of_pairs(grids: _Grids, max_size: int) -> int:
    """Return the number of cells in the grids of all pairs, unless any or all are too large."""
    require_cells(sorted(grids, key=len)[-2:], max_size, "grid_resolution")
    sizes = np.array([len(points) for points in grids])
    n_cells = int(sizes.sum() ** 2 - sizes @ sizes) // 2
    what = f"The pairs of {len(grids):,} features have {n_cells:,} grid cells"
    way_out = "Name fewer features=, or lower grid_resolution."
    require_size(n_cells, _MOST_CELLS_IN_ALL, max_size, what, way_out=way_out)
    return n_cells


def require_levels(points: pd.Series[Any], max_size: int) -> None:
    """Refuse more levels than ALE can put in order."""
    what = f"{points.name!r} has {len(points):,} levels for ALE to put in order"
    require_size(len(points), MOST_POINTS, max_size, what, way_out="Leave it out with features=.")


def require_local_features(n_features: int, max_size: int) -> None:
    """Refuse too many features for LIME or SHAP, whose regressions grow with their square."""
    what = f"The model takes {n_features:,} features"
    require_size(n_features, _MOST_LOCAL_FEATURES, max_size, what)


def require_sparse_cells(encoded: Any, max_size: int) -> None:
    """Refuse to make a large sparse matrix dense."""
    if sparse.issparse(encoded):
        n_rows, width = encoded.shape
        what = f"The pipeline makes {n_rows:,} × {width:,} sparse cells, which must be held dense"
        way_out = "Use fewer rows, or the explain_* methods."
        require_size(n_rows * width, _MOST_MADE_DENSE, max_size, what, way_out=way_out)
