"""Compiled passes over a million rows. Importing this module imports numba."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from seatrial._arrays import Floats, Integers, Ints
from seatrial.tabular._core.compiling import helper, kernel

# Each group's running totals: over all rows so far, and within the latest run of tied scores.
_AREA = _RUN = 0
_UP, _DOWN = 1, 2
_DIGIT_BITS = 11


def sort_scores(f: Floats) -> tuple[NDArray[np.int32], Floats]:
    """Return the order of some scores, and the scores in that order."""
    # Probabilities sort as their bits do, of which the first two are 0. Each gives up its low
    # half to carry its row number through a radix sort, which leaves a merge sort little to mend.
    keys = np.ascontiguousarray(f, dtype=np.float64).view(np.int64) << 2 & -(2**32)
    keys |= np.arange(len(f))
    spare, place = np.empty_like(keys), np.empty(2**_DIGIT_BITS, dtype=np.intp)
    for shift in range(32, 64, _DIGIT_BITS):
        _radix_pass(keys, shift, place, spare)
        keys, spare = spare, keys
    order = keys.astype(np.int32)
    rough = f.take(order)
    mended = np.argsort(rough, kind="stable")
    return order.take(mended), rough.take(mended)


def sort_by_code(codes: Integers, rows: Ints, n_groups: int) -> list[NDArray[np.int32]]:
    """Return the rows of each group, by counting sort."""
    ordered, ends = np.empty(len(codes), dtype=np.int32), np.zeros(n_groups, dtype=np.intp)
    _counting_sort(codes, rows, ordered, ends)
    return np.split(ordered, ends[:-1])


def count_pairs(codes: Integers, order: Integers, run: Integers, signed: Floats, n: int) -> Floats:
    """Return each group's weight of correctly ordered pairs, and of all pairs.

    `order` lists the rows by rising score. In that order, `run` numbers each set of rows that
    share a score (0 for a row alone), and `signed` is the weight, negated for class 0.
    """
    sums, ties = np.zeros((n, 3)), np.zeros((n, 3))
    _count_pairs(codes, order, run, signed, np.empty_like(codes), sums, ties)
    area, up, down = sums.T
    return np.array([area, up * down])


@kernel
def _radix_pass(keys: Integers, shift: int, place: Ints, ordered: Integers) -> None:
    last = len(place) - 1
    for digit in range(len(place)):
        place[digit] = 0
    for i in range(len(keys)):
        place[np.uintp((np.uint64(keys[i]) >> np.uint64(shift)) & np.uint64(last))] += 1
    _counts_to_starts(place)
    for i in range(len(keys)):
        at = np.uintp((np.uint64(keys[i]) >> np.uint64(shift)) & np.uint64(last))
        ordered[np.uintp(place[at])] = keys[i]
        place[at] += 1


@helper
def _counts_to_starts(place: Ints) -> None:
    start = 0
    for i in range(len(place)):
        start, place[i] = start + place[i], start


@kernel
def _counting_sort(codes: Integers, rows: Ints, ordered: NDArray[np.int32], place: Ints) -> None:
    for i in range(len(codes)):
        place[codes[i]] += 1
    _counts_to_starts(place)
    for i in range(len(codes)):
        ordered[np.uintp(place[codes[i]])] = rows[i]
        place[codes[i]] += 1


@kernel
def _count_pairs(
    codes: Integers,
    order: Integers,
    run: Integers,
    signed: Floats,
    group: Integers,
    sums: Floats,
    ties: Floats,
) -> None:
    # Scattered reads take half the time in a loop of their own. Unsigned indices spare the test
    # for negative ones.
    for i in range(len(order)):
        group[i] = codes[np.uintp(order[i])]
    for i in range(len(order)):
        g = np.uintp(group[i])
        positive = (abs(signed[i]) + signed[i]) / 2
        negative = positive - signed[i]
        area = positive * sums[g, _DOWN]
        if run[i]:
            if ties[g, _RUN] != run[i]:
                ties[g, _RUN], ties[g, _UP], ties[g, _DOWN] = run[i], 0.0, 0.0
            # A pair that shares a score counts for half, whichever of the two comes first.
            area += (negative * ties[g, _UP] - positive * ties[g, _DOWN]) / 2
            ties[g, _UP] += positive
            ties[g, _DOWN] += negative
        sums[g, _AREA] += area
        sums[g, _UP] += positive
        sums[g, _DOWN] += negative
