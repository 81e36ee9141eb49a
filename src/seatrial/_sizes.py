"""Limits on the size of a file, an analysis or an explanation, checked before memory is taken."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from seatrial._arguments import require_count
from seatrial._options import option

if TYPE_CHECKING:
    import pandas as pd

# In megabytes. Each limit holds at this value, and grows in proportion.
MAX_SIZE = 2_000
MAX_COLUMNS = 20_000

# A number takes this much memory, however briefly a file spells it.
_NUMBER_BYTES = 8
_LINE_CHARACTERS_PER_COLUMN = 500
_LINE_CHARACTERS_PER_MB = 5_000

MOST_BINS = 10_000
MOST_REPEATS = 10_000
MOST_TREES = 10_000
_MOST_NUMBERS = MAX_SIZE * 1_000_000 // _NUMBER_BYTES

MOST_POINTS = 1000
_MOST_POINTS_IN_ALL = 1_000_000
_MOST_CELLS = 65_536
_MOST_PAIRS = 200_000
_MOST_CELLS_IN_ALL = 20_000_000
_MOST_LOCAL_FEATURES = 5000
_MOST_MADE_DENSE = 200_000_000

_Grids = Collection["pd.Series[Any]"]


def require_size(
    size: int, limit: int, max_size: int, what: str, *, way_out: str = "", call: str = "TestSuite"
) -> None:
    """Refuse a size over its limit.

    `what` opens the message and states the size, `way_out` is a sentence on how to ask for less,
    and `call` is what takes `max_size`.
    """
    allowed = limit * require_count(max_size, "max_size") // MAX_SIZE
    if size > allowed:
        needed = -(-int(size) * MAX_SIZE // limit)
        advice = f"{way_out} Or raise" if way_out else "Raise"
        raise ValueError(
            f"{what}, and the limit is {allowed:,}. "
            f"{advice} the limit with {call}(..., max_size={needed:_})."
        )


def require_limited(
    value: Any, argument: str, limit: int, max_size: int, *, least: int = 1, call: str = "TestSuite"
) -> int:
    """Return an argument that is a whole number within a limit on size."""
    count = require_count(value, argument, least=least)
    require_size(count, limit, max_size, f"{argument}={count!r} is too many", call=call)
    return count


def require_room(n_numbers: int, max_size: int, what: str, *, way_out: str) -> None:
    """Refuse work that would hold too many numbers at once, though each argument is modest."""
    what = f"{what} take {n_numbers:,} numbers"
    require_size(n_numbers, _MOST_NUMBERS, max_size, what, way_out=way_out)


class Allowance:
    """The limit on what a table unpacks to, spent as its batches or parts are met."""

    class Exceeded(ValueError):
        """A table is too large."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._n_bytes = self._n_cells = 0

    def covers(self, n_cells: int) -> bool:
        """Tell whether so many more cells would be within the limit."""
        return (self._n_cells + n_cells) * _NUMBER_BYTES <= self._max_size * 1_000_000

    def spend(self, n_bytes: int, n_cells: int) -> None:
        """Count more bytes and cells, and refuse the table if either passes the limit."""
        self._n_bytes += n_bytes
        self._n_cells += n_cells
        require_unpacked(self._max_size, n_bytes=self._n_bytes, n_cells=self._n_cells)


def require_unpacked(max_size: int, *, n_bytes: int = 0, n_cells: int = 0) -> None:
    """Refuse a file that unpacks to more than the limit."""
    if max(n_bytes, n_cells * _NUMBER_BYTES) > max_size * 1_000_000:
        counting = f", at {_NUMBER_BYTES} bytes a cell" if n_cells * _NUMBER_BYTES > n_bytes else ""
        raise Allowance.Exceeded(
            f"it unpacks to more than the limit of {max_size:,} MB{counting}. "
            f"Raise the limit with {option('max_size')}, in megabytes."
        )


def require_width(max_columns: int, n_columns: int) -> None:
    """Refuse a file with more columns than the limit."""
    if n_columns > max_columns:
        raise ValueError(
            f"it has {n_columns:,} columns, and the limit is {max_columns:,}. "
            f"Raise the limit with {option('max_columns')}."
        )


def longest_line(max_size: int, max_columns: int) -> int:
    """Return the limit on the characters in a line or a cell, which either option raises."""
    by_columns = max(max_columns, MAX_COLUMNS) * _LINE_CHARACTERS_PER_COLUMN
    return max(by_columns, max_size * _LINE_CHARACTERS_PER_MB)


def require_resolution(value: Any, argument: str, max_size: int, *, least: int = 1) -> int:
    """Return the number of points that one feature's grid is to have."""
    return require_limited(value, argument, MOST_POINTS, max_size, least=least)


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
    sizes = [len(points) for points in grids]
    n_cells = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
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
    from scipy import sparse

    if sparse.issparse(encoded):
        n_rows, width = encoded.shape
        what = f"The pipeline makes {n_rows:,} × {width:,} sparse cells, which must be held dense"
        way_out = "Use fewer rows, or the explain_* methods."
        require_size(n_rows * width, _MOST_MADE_DENSE, max_size, what, way_out=way_out)
