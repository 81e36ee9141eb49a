"""Margins of new rows: a block of rows goes down each tree together, as bits."""

from __future__ import annotations

import numpy as np

from seatrial._arrays import Bools, Floats, Ints
from seatrial.tabular._core.compiling import helper, kernel
from seatrial.tabular._trees.ensemble import LEAF, NUMERIC, Ensemble
from seatrial.tabular._trees.kernels.rows import (
    RowList,
    Words,
    add_to_rows,
    aligned,
    bitsets,
    list_rows,
    row_list,
)
from seatrial.tabular._trees.kernels.vectors import (
    BLOCK,
    Bits,
    at_most,
    busy_words,
    load,
    lowest_bit,
    no_bits,
    store,
    tally,
    total,
    with_word,
    word,
)

# The larger child waits while the smaller goes on, so the rows halve with each entry.
_STACK = BLOCK.bit_length() + 1


def summed_leaves(trees: Ensemble, encoded: Floats) -> Floats:
    """Return the sum of the leaves that each of up to `BLOCK` encoded rows reaches."""
    columns = aligned((encoded.shape[1], BLOCK), np.float64)
    columns[:, : len(encoded)] = encoded.T
    out = np.zeros((1, BLOCK))
    _descend(
        np.ascontiguousarray(trees.roots),
        trees.left,
        trees.right,
        trees.column,
        trees.threshold,
        trees.missing_left,
        trees.subset if len(trees.subsets) else np.empty(0, dtype=np.intp),
        trees.subsets,
        trees.value,
        columns,
        np.empty(_STACK, dtype=np.intp),
        bitsets(_STACK),
        row_list(),
        out,
    )
    return out[0, : len(encoded)]


@kernel
def _descend(
    roots: Ints,
    left: Ints,
    right: Ints,
    column: Ints,
    threshold: Floats,
    missing_left: Bools,
    subset: Ints,
    subsets: Bools,
    value: Floats,
    columns: Floats,
    waiting: Ints,
    waiting_rows: Words,
    listed: RowList,
    out: Floats,
) -> None:
    for root in roots:
        node, rows, top = root, ~no_bits(), 0
        while True:
            if left[node] == LEAF:
                add_to_rows(out, 0, listed, list_rows(rows, listed), value[node])
                if not top:
                    break
                top -= 1
                node, rows = waiting[top], load(waiting_rows, top)
                continue
            x = columns[column[node]]
            if len(subset) and subset[node] != NUMERIC:
                lefts = _members(rows, x, subsets[subset[node]], missing_left[node], listed)
            else:
                lefts = _below(rows, x, threshold[node], missing_left[node])
            n_left, n_rows = total(tally(no_bits(), lefts)), total(tally(no_bits(), rows))
            if n_left in (0, n_rows):
                node = left[node] if n_left else right[node]
                continue
            left_first = 2 * n_left <= n_rows
            smaller = lefts if left_first else rows ^ lefts
            waiting[top] = right[node] if left_first else left[node]
            store(waiting_rows, top, rows ^ smaller)
            node, rows, top = left[node] if left_first else right[node], smaller, top + 1


@helper
def _below(rows: Bits, x: Floats, threshold: float, missing_left: bool) -> Bits:
    lefts, busy = no_bits(), busy_words(rows)
    while busy:
        position = lowest_bit(busy)
        busy &= busy - 1
        lefts = with_word(lefts, position, at_most(x, 64 * position, threshold, missing_left))
    return lefts & rows


@helper
def _members(rows: Bits, x: Floats, members: Bools, missing_left: bool, listed: RowList) -> Bits:
    lefts = no_bits()
    for i in range(list_rows(rows, listed)):
        row = np.intp(listed[i])
        if -1 < x[row] < len(members):
            goes_left = members[int(x[row])]
        else:
            goes_left = missing_left and np.isnan(x[row])
        lefts = with_word(lefts, row >> 6, word(lefts, row >> 6) | np.intp(goes_left) << (row & 63))
    return lefts
