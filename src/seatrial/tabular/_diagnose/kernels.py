"""Compiled passes over a million rows. Importing this module imports numba."""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray


@numba.njit(cache=True, nogil=True)
def sort_by_code(
    codes: NDArray[Any], rows: NDArray[np.intp], n_groups: int
) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Return the rows in order of their codes, by counting sort, and where each group ends."""
    counts = np.zeros(n_groups, dtype=np.intp)
    for code in codes:
        counts[code] += 1
    next_place = np.cumsum(counts) - counts
    ordered = np.empty(len(codes), dtype=np.int32)
    for i in range(len(codes)):
        ordered[next_place[codes[i]]] = rows[i]
        next_place[codes[i]] += 1
    return ordered, next_place


@numba.njit(cache=True, nogil=True)
def auc_by_group(
    group: NDArray[Any], ranked: NDArray[np.float64], signed: NDArray[np.float64], n_groups: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each group's weight of correctly ordered pairs, and of all pairs.

    Rows come in order of their scores, `ranked`. `signed` is a row's weight, negated for class 0.
    """
    area, up, down = np.zeros(n_groups), np.zeros(n_groups), np.zeros(n_groups)
    tied_up, tied_down = np.zeros(n_groups), np.zeros(n_groups)
    last = np.full(n_groups, np.nan)
    for i in range(len(group)):
        g = group[i]
        positive, negative = max(signed[i], 0.0), max(-signed[i], 0.0)
        tied = 1.0 if ranked[i] == last[g] else 0.0
        earlier_up, earlier_down = tied * tied_up[g], tied * tied_down[g]
        area[g] += positive * (down[g] - earlier_down / 2) + negative * earlier_up / 2
        tied_up[g], tied_down[g] = earlier_up + positive, earlier_down + negative
        up[g] += positive
        down[g] += negative
        last[g] = ranked[i]
    return area, up * down
