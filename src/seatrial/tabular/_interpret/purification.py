"""Move out of a pair whatever either of its features could carry alone (Lengerich et al., 2020)."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from seatrial._arrays import Floats, Ints


def purify(values: Floats, first: Ints, second: Ints, weight: Floats) -> tuple[Floats, Floats]:
    """Return what to take from each row and column of a pair to leave all their means at zero.

    A cell weighs as much as the train rows in it, plus the product of its marginal shares.
    Moving row and column means in turn converges to this answer, but slowly where the features
    are correlated, so the limit is solved for.

    Parameters
    ----------
    values : ndarray of shape (n_train,)
        The pair at each train row. Under the product of the marginals it must already have zero
        row and column means, as the pairs of `tree_terms` do, so its table is never needed.
    first, second : ndarray of shape (n_train,)
        Each row's bins, numbered from 0. Every bin must have some weight.
    weight : ndarray of shape (n_train,)

    Returns
    -------
    rows, columns : ndarray
        The rows take the overall mean, and the columns are centred.
    """
    shape = first.max() + 1, second.max() + 1
    cells = np.bincount(first * shape[1] + second, weight, shape[0] * shape[1]).reshape(shape)
    cells = cells + np.outer(cells.sum(axis=1), cells.sum(axis=0)) / weight.sum() ** 2
    row_sums, column_sums = (
        np.bincount(own, weight * values).astype(np.float64) for own in (first, second)
    )
    if shape[0] >= shape[1]:
        rows, columns = _solve(cells, row_sums, column_sums)
    else:
        columns, rows = _solve(cells.T, column_sums, row_sums)
    mean = np.average(columns, weights=cells.sum(axis=0))
    return rows + mean, columns - mean


def _solve(cells: Floats, row_sums: Floats, column_sums: Floats) -> tuple[Floats, Floats]:
    """Fit row and column effects by weighted least squares, eliminating the rows."""
    row_mass, column_mass = cells.sum(axis=1), cells.sum(axis=0)
    scaled = cells / np.sqrt(row_mass)[:, np.newaxis]
    # A constant could pass from rows to columns unseen; the last term holds it still.
    system = np.diag(column_mass) - scaled.T @ scaled
    system += np.outer(column_mass, column_mass / column_mass.sum())
    factor = linalg.cho_factor(system, check_finite=False)
    columns = linalg.cho_solve(factor, column_sums - (row_sums / row_mass) @ cells)
    return (row_sums - cells @ columns) / row_mass, columns
