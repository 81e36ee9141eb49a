"""Mean margins over one-way and two-way grids, from counts of rows alone.

Under the identity link, averaging over rows commutes with the sum over leaves, so no row's own
margin is ever needed.
"""

from __future__ import annotations

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.compiling import helper, kernel
from seatrial.tabular._trees.boxes import Boxes
from seatrial.tabular._trees.kernels.grid import Steps
from seatrial.tabular._trees.kernels.rows import RowList, Words, bitsets, list_rows, row_list
from seatrial.tabular._trees.kernels.vectors import BLOCK, load, no_bits, store, tally, total
from seatrial.tabular._trees.partition import Int32s


def summed_jumps(
    boxes: Boxes,
    value: Floats,
    leaves: range,
    grid: Steps,
    table: Words,
    present: Words,
    weight: Floats,
    pair_at: Ints,
    size: int,
) -> Floats:
    """Return what some leaves add to the weighted sum, over rows, of each jump in the margin.

    Parameters
    ----------
    present : ndarray of shape (n_blocks, WORDS)
        The bits of `table` that stand for rows.
    weight : ndarray
        Empty if every row counts once.
    pair_at : ndarray of shape (n_features, n_features)
        Where in the result the cells of the pair (j, k), j < k, begin, or -1. Empty if no pair
        is wanted.

    Returns
    -------
    ndarray of shape (size,)
        The own margin, each slot's jump, and then the pairs' corrections.
    """
    n_features = len(grid.slots)
    sets, near = bitsets((n_features + _FAILING) * len(present)), np.empty(n_features)
    out = np.zeros(size)
    span = leaves.start, leaves.stop
    _sweep(boxes, value, *span, grid, table, present, weight, pair_at, sets, near, row_list(), out)
    return out


@helper
def _mass(sets: Words, a: int, b: int, n_blocks: int, weight: Floats, rows: RowList) -> float:
    """Return the weight of the rows that are in both of two sets."""
    if len(weight):
        mass = 0.0
        for block in range(n_blocks):
            both = load(sets, a * n_blocks + block) & load(sets, b * n_blocks + block)
            for i in range(list_rows(both, rows)):
                mass += weight[block * BLOCK + rows[i]]
        return mass
    counts = no_bits()
    for block in range(n_blocks):
        counts = tally(counts, load(sets, a * n_blocks + block) & load(sets, b * n_blocks + block))
    return float(total(counts))


# The sets of rows that fail no side and at most one; then those that fail each side.
_NONE, _ONE, _FAILING = 0, 1, 2


@kernel
def _sweep(
    boxes: Boxes,
    value: Floats,
    first_leaf: int,
    end_leaf: int,
    grid: Steps,
    table: Words,
    present: Words,
    weight: Floats,
    pair_at: Ints,
    sets: Words,
    near: Floats,
    rows: RowList,
    out: Floats,
) -> None:
    n = len(present)
    for leaf in range(first_leaf, end_leaf):
        v = value[leaf]
        if v == 0:
            continue
        sides = boxes.side[boxes.start[leaf] : boxes.start[leaf + 1]]
        _sort_rows(boxes, sides, table, present, sets)
        inside = _mass(sets, _NONE, _NONE, n, weight, rows)
        out[0] += v * inside
        for a in range(len(sides)):
            near[a] = _mass(sets, _ONE, _FAILING + a, n, weight, rows)
            side = sides[a]
            origin = 1 + grid.slots[boxes.sides[side, 0]]
            if origin <= grid.slots[boxes.sides[side, 0] + 1]:
                out[origin] -= v * inside
            for s in range(grid.start[2 * side], grid.start[2 * side + 1]):
                out[origin + grid.steps[s, 0]] += v * (inside + near[a]) * grid.steps[s, 1]
        if not len(pair_at):
            continue
        for a in range(len(sides)):
            for b in range(a):
                j, k = (a, b) if boxes.sides[sides[a], 0] < boxes.sides[sides[b], 0] else (b, a)
                second = boxes.sides[sides[k], 0]
                origin = pair_at[boxes.sides[sides[j], 0], second]
                if origin < 0:
                    continue
                width = grid.slots[second + 1] - grid.slots[second]
                far = _mass(sets, _FAILING + a, _FAILING + b, n, weight, rows)
                # The terms of (holds_j - passes_j) * (holds_k - passes_k), summed over rows.
                both = v * (inside + near[j] + near[k] + far)
                only_j, only_k = v * (inside + near[j]), v * (inside + near[k])
                out[origin] += v * inside
                t_first, t_end = grid.start[2 * sides[k]], grid.start[2 * sides[k] + 1]
                for t in range(t_first, t_end):
                    out[origin + grid.steps[t, 0]] -= only_k * grid.steps[t, 1]
                for s in range(grid.start[2 * sides[j]], grid.start[2 * sides[j] + 1]):
                    line, sign = origin + grid.steps[s, 0] * width, grid.steps[s, 1]
                    out[line] -= only_j * sign
                    for t in range(t_first, t_end):
                        out[line + grid.steps[t, 0]] += both * (sign * grid.steps[t, 1])


@helper
def _sort_rows(boxes: Boxes, sides: Int32s, table: Words, present: Words, sets: Words) -> None:
    """Fill `sets` for one leaf. Rows that fail more than two sides are in none of them."""
    n = len(present)
    for a in range(len(sides)):
        at = (_FAILING + a) * n
        first = boxes.sides[sides[a], 1]
        for run in range(first, boxes.sides[sides[a], 2]):
            lo, hi = boxes.runs[run, 0] * n, boxes.runs[run, 1] * n
            for block in range(n):
                failing = load(present, block) if run == first else load(sets, at + block)
                store(sets, at + block, failing ^ load(table, lo + block) ^ load(table, hi + block))
    for block in range(n):
        none = one = two = load(present, block)
        for a in range(len(sides)):
            passes = ~load(sets, (_FAILING + a) * n + block)
            two = (two & passes) | one
            one = (one & passes) | none
            none = none & passes
        store(sets, _NONE * n + block, none)
        store(sets, _ONE * n + block, one)
        for a in range(len(sides)):
            at = (_FAILING + a) * n + block
            store(sets, at, load(sets, at) & two)
