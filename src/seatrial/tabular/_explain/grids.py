"""The values at which a feature's effect is measured."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list, require_number
from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.columns import as_numbers, factorize, kind_of
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.columns import pick


def require_percentiles(percentiles: Any) -> tuple[float, float]:
    """Return a lower and a higher share, both in [0, 1]."""
    shares = [require_number(share, "percentiles", "[0, 1]") for share in as_list(percentiles)]
    if len(shares) != 2 or shares[0] >= shares[1]:
        raise ValueError(f"percentiles={percentiles!r} must be two increasing numbers in [0, 1].")
    return shares[0], shares[1]


def require_values(grids: Iterable[pd.Series[Any]]) -> None:
    """Refuse a joint effect of a feature whose grid is empty."""
    for points in grids:
        if points.empty:
            raise ValueError(f"{points.name!r} is missing in every row, so it has no joint effect.")


def levels(column: pd.Series[Any]) -> tuple[Ints, pd.Series[Any]]:
    """Return each row's level (-1 for missing), and the levels in the column's own dtype."""
    codes = factorize(column)[0]
    seen, first = np.unique(codes, return_index=True)
    return codes, pick(column, first[seen >= 0])


def dependence_grid(
    column: pd.Series[Any],
    categorical: bool,
    resolution: int,
    percentiles: tuple[float, float] = (0, 1),
    *,
    observed: bool = False,
) -> pd.Series[Any]:
    """Return the levels, or the distinct values if few, or else evenly spaced values.

    If `observed`, these move to the nearest values that occur. Missing is no grid point, so a
    column with nothing else has an empty grid.
    """
    if categorical:
        return levels(column)[1]
    numbers = as_numbers(column)
    finite = numbers[np.isfinite(numbers)]
    # The head settles it for nearly every measurement.
    if len(np.unique(finite[: 4 * resolution])) < resolution:
        distinct = np.unique(finite)
        if len(distinct) < resolution:
            return _observed(column, numbers, distinct)
    whole_range = percentiles == (0, 1)
    ends = (finite.min(), finite.max()) if whole_range else np.quantile(finite, percentiles)
    points = np.linspace(ends[0], ends[1], resolution)
    if observed or kind_of(column) != "number":
        # Dates and coded levels have an order, but need have no value between two observed ones.
        distinct = np.unique(finite)
        return _observed(column, numbers, distinct[np.unique(nearest(distinct, points))])
    # A column of floats keeps its precision, in which neighbouring points may coincide.
    dtype: Any = column.dtype if column.dtype.kind == "f" else np.dtype(np.float64)
    return pd.Series(pd.array(points, dtype=dtype).unique(), name=column.name)


def quantile_edges(column: pd.Series[Any], n_bins: int) -> pd.Series[Any]:
    """Return the distinct quantiles that cut a column into bins, each an observed value."""
    numbers = as_numbers(column)
    ordered = np.sort(numbers[np.isfinite(numbers)])
    # The inverted distribution function, in whole numbers: ceil(k * n / n_bins), from one.
    ranks = np.maximum(-(-np.arange(n_bins + 1) * len(ordered) // n_bins) - 1, 0)
    return _observed(column, numbers, np.unique(ordered[ranks]) if len(ordered) else ordered)


def snap(rows: Rows, name: Any, grid: pd.Series[Any]) -> Ints:
    """Return each row's nearest grid point, the lower of two, or -1 if it is missing."""
    if rows.has_levels(name):
        return factorize(rows.frame[name])[0]
    numbers = as_numbers(rows.masked[name])
    return np.where(np.isnan(numbers) | grid.empty, -1, nearest(as_numbers(grid), numbers))


def nearest(points: Floats, numbers: Floats) -> Ints:
    """Return the position of each number's nearest among sorted points, the lower of two."""
    return np.searchsorted(points[:-1] / 2 + points[1:] / 2, numbers, side="left")


def _observed(column: pd.Series[Any], numbers: Floats, wanted: Floats) -> pd.Series[Any]:
    """Return, in the column's own dtype, those of its values that are the wanted numbers."""
    holders = np.flatnonzero(np.isin(numbers, wanted))
    first = np.unique(numbers[holders], return_index=True)[1]
    return pick(column, holders[first])
