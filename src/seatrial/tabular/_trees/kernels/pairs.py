"""Margins as two features move over a grid together.

The joint margin is the row's own, plus the change from moving each feature alone, plus a
correction from just the leaves that test both.
"""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.compiling import helper, kernel
from seatrial.tabular._trees.boxes import Boxes
from seatrial.tabular._trees.kernels.grid import Steps
from seatrial.tabular._trees.kernels.rows import (
    RowList,
    Words,
    add_to_rows,
    aligned,
    list_rows,
    passing,
    row_list,
)
from seatrial.tabular._trees.kernels.vectors import BLOCK, no_bits, power_of_two
from seatrial.tabular._trees.partition import Int32s

_LN2 = math.log(2)


class Testers(NamedTuple):
    """The leaves that test each feature: j's are ``leaf[start[j]:start[j + 1]]``, by `side`."""

    start: Ints
    leaf: Int32s
    side: Int32s


def find_testers(boxes: Boxes, n_features: int) -> Testers:
    feature = boxes.sides[boxes.side, 0].astype(np.min_scalar_type(n_features))
    order = np.argsort(feature, kind="stable")
    leaf = np.repeat(np.arange(len(boxes.leaf), dtype=np.int32), np.diff(boxes.start))
    start = np.r_[0, np.cumsum(np.bincount(feature, minlength=n_features))]
    return Testers(start, leaf[order], boxes.side[order])


class PairSweep:
    """One block of rows, ready to be moved over the grid of any pair of features."""

    def __init__(
        self,
        boxes: Boxes,
        value: Floats,
        testers: Testers,
        grid: Steps,
        table: Words,
        own: Floats,
        jumps: Floats,
    ) -> None:
        self._sizes = np.diff(grid.slots)
        self._model = boxes, value, testers, grid, table, own, jumps
        self._side_of = np.full(len(value), -1, dtype=np.int32)
        self._shared = np.empty(len(value) + 1, dtype=np.int32)

    def margins(self, pair: Ints) -> Floats:
        """Return the margins, with shape (first's grid, second's grid, BLOCK)."""
        cells, _ = self._run(pair.reshape(1, 2), 0.0, 0.0, np.empty(0))
        return cells.reshape(*self._sizes[pair], BLOCK)

    def probabilities(self, pairs: Ints, scale: float, intercept: float, weight: Floats) -> Floats:
        """Return the weighted sum of logistic responses in each cell, one pair after another."""
        return self._run(pairs, scale, intercept, weight)[1]

    def _run(
        self, pairs: Ints, scale: float, intercept: float, weight: Floats
    ) -> tuple[Floats, Floats]:
        n_cells = self._sizes[pairs].prod(axis=1)
        cells = aligned((n_cells.max(), BLOCK), np.float64)
        running = aligned((self._sizes[pairs].max() + 1, BLOCK), np.float64)
        sums = np.empty(n_cells.sum())
        scratch = self._side_of, self._shared, row_list(), running
        _sweep(*self._model, pairs, scale, intercept, weight, *scratch, cells, sums)
        return cells, sums


@kernel
def _sweep(
    boxes: Boxes,
    value: Floats,
    testers: Testers,
    grid: Steps,
    table: Words,
    own: Floats,
    jumps: Floats,
    pairs: Ints,
    scale: float,
    intercept: float,
    weight: Floats,
    side_of: Int32s,
    shared: Int32s,
    rows: RowList,
    running: Floats,
    cells: Floats,
    sums: Floats,
) -> None:
    """Fill `sums` or, given no weights, leave one pair's margins in `cells`."""
    done = 0
    for p in range(len(pairs)):
        j, k = pairs[p, 0], pairs[p, 1]
        height, width = grid.slots[j + 1] - grid.slots[j], grid.slots[k + 1] - grid.slots[k]
        for at in range(testers.start[j], testers.start[j + 1]):
            side_of[testers.leaf[at]] = testers.side[at]
        n_shared = 0
        for at in range(testers.start[k], testers.start[k + 1]):
            shared[n_shared] = at
            n_shared += side_of[testers.leaf[at]] >= 0
        for i in range(n_shared):
            leaf, second = testers.leaf[shared[i]], testers.side[shared[i]]
            _correct(
                boxes, grid, table, leaf, side_of[leaf], second, value[leaf], width, rows, cells
            )
        for at in range(testers.start[j], testers.start[j + 1]):
            side_of[testers.leaf[at]] = -1

        # running[h] becomes the margin at (g, h), and `across` the step from g - 1 to g.
        across = running[width]
        for h in range(width):
            _add(running[h], running[h - 1] if h else own, jumps[grid.slots[k] + h])
        for g in range(height):
            for h in range(width):
                cell, margin = cells[g * width + h], running[h]
                _add(across, across if h else jumps[grid.slots[j] + g], cell)
                if len(weight):
                    sums[done] = _advance(margin, across, cell, scale, intercept, weight)
                    done += 1
                else:
                    for row in range(BLOCK):
                        margin[row] += across[row]
                        cell[row] = margin[row]


@helper
def _correct(
    boxes: Boxes,
    grid: Steps,
    table: Words,
    leaf: int,
    first: int,
    second: int,
    value: float,
    width: int,
    rows: RowList,
    cells: Floats,
) -> None:
    """Add the product of two sides' steps, for the rows that pass the leaf's other sides."""
    others = ~no_bits()
    for at in range(boxes.start[leaf], boxes.start[leaf + 1]):
        side = boxes.side[at]
        if side != first and side != second:
            others = others & passing(boxes, table, side)
    in_first, in_second = passing(boxes, table, first), passing(boxes, table, second)
    for case in range(4):
        a, b = 2 * first + (case >> 1), 2 * second + (case & 1)
        if grid.start[a] == grid.start[a + 1] or grid.start[b] == grid.start[b + 1]:
            continue
        chosen = (in_first if case >> 1 else ~in_first) & (in_second if case & 1 else ~in_second)
        count = list_rows(others & chosen, rows)
        if not count:
            continue
        for s in range(grid.start[a], grid.start[a + 1]):
            for t in range(grid.start[b], grid.start[b + 1]):
                cell = grid.steps[s, 0] * width + grid.steps[t, 0]
                add_to_rows(cells, cell, rows, count, value * (grid.steps[s, 1] * grid.steps[t, 1]))


@helper
def _add(out: Floats, a: Floats, b: Floats) -> None:
    for row in range(BLOCK):
        out[row] = a[row] + b[row]


@partial(helper, fastmath={"reassoc", "contract", "nnan", "nsz"})
def _advance(
    margin: Floats, step: Floats, cell: Floats, scale: float, intercept: float, weight: Floats
) -> float:
    """Move the margins one step, clear the cell, and sum the weighted logistic responses."""
    total = 0.0
    for row in range(BLOCK):
        margin[row] += step[row]
        cell[row] = 0.0
        # exp(-x) = 2**k * exp(r), and exp(r) = (even + odd) / (even - odd) to 1e-15 by Padé's
        # [5/5] approximant. Unlike a call to exp, this vectorises.
        power = min(max((intercept + scale * margin[row]) * (-1 / _LN2), -1000.0), 1000.0)
        k = np.floor(power + 0.5)
        r = (power - k) * _LN2
        square = r * r
        even = 1 + square * (1 / 9 + square * (1 / 1008))
        odd = r * (1 / 2 + square * (1 / 72 + square * (1 / 30240)))
        total += weight[row] * (even - odd) / (even - odd + power_of_two(k) * (even + odd))
    return total
