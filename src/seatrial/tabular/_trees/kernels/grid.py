"""Margins as one feature moves along a grid that all rows share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from seatrial._arrays import Floats
from seatrial.tabular._core.compiling import kernel
from seatrial.tabular._trees.boxes import Boxes
from seatrial.tabular._trees.kernels.rows import (
    RowList,
    Words,
    add_to_rows,
    aligned,
    bitsets,
    list_rows,
    reach,
    row_list,
)
from seatrial.tabular._trees.kernels.vectors import BLOCK, load
from seatrial.tabular._trees.partition import Int32s


class Steps(NamedTuple):
    """Where along its feature's grid each side starts or stops holding.

    Attributes
    ----------
    slots : ndarray of shape (n_features + 1,)
        Feature j's grid is the slots ``slots[j]:slots[j + 1]``, in the order of their states.
    start : ndarray of shape (2 * n_sides + 1,)
        The entries ``start[2 * s + c]:start[2 * s + c + 1]`` of `steps` belong to side s, for a
        row whose own value fails it (c = 0) or passes it (c = 1).
    steps : ndarray of shape (n_steps, 2)
        A point of the feature's grid, and +1 or -1. Their running sum is the change from c.
    """

    slots: Int32s
    start: Int32s
    steps: Int32s


def grid_steps(boxes: Boxes, grid_states: Int32s, offsets: Int32s) -> Steps:
    """Return the steps for a grid, given as the increasing states of all features together."""
    slot_of = np.cumsum(np.bincount(grid_states + 1, minlength=offsets[-1] + 1), dtype=np.int32)
    n_sides = len(boxes.sides)
    steps = Steps(
        slots=slot_of[offsets],
        start=np.zeros(2 * n_sides + 1, dtype=np.int32),
        steps=np.empty((4 * len(boxes.runs) + n_sides + 1, 2), dtype=np.int32),
    )
    _fill_steps(boxes, slot_of, steps)
    return steps


@kernel
def _fill_steps(boxes: Boxes, slot_of: Int32s, out: Steps) -> None:
    count = 0
    for side in range(len(boxes.sides)):
        feature = boxes.sides[side, 0]
        origin, end = out.slots[feature], out.slots[feature + 1]
        for passes in range(2):
            first = count
            if passes and origin < end:
                out.steps[count, 0], out.steps[count, 1] = 0, -1
                count += 1
            for edge in range(2 * boxes.sides[side, 1], 2 * boxes.sides[side, 2]):
                slot = slot_of[boxes.runs[edge >> 1, edge & 1]]
                if count > first and out.steps[count - 1, 0] == slot - origin:
                    count -= 1  # Signs alternate, so two steps at one point cancel.
                elif slot < end:
                    out.steps[count, 0], out.steps[count, 1] = slot - origin, 1 - 2 * (edge & 1)
                    count += 1
            out.start[2 * side + passes + 1] = count


def grid_jumps(boxes: Boxes, value: Floats, table: Words, steps: Steps) -> tuple[Floats, Floats]:
    """Return a block's own margins, and how each jumps at each slot.

    A row's margin at a grid point is its own plus the feature's jumps up to that point.
    """
    out = aligned((steps.slots[-1] + 1, BLOCK), np.float64)
    _sweep(boxes, value, table, steps, bitsets(len(steps.slots)), row_list(), row_list(), out)
    return out[-1], out[:-1]


@kernel
def _sweep(
    boxes: Boxes,
    value: Floats,
    table: Words,
    grid: Steps,
    passed: Words,
    inside_rows: RowList,
    near_rows: RowList,
    out: Floats,
) -> None:
    for leaf in range(len(value)):
        v = value[leaf]
        inside, close = reach(boxes, table, leaf, passed)
        n_inside = list_rows(inside, inside_rows)
        add_to_rows(out, len(out) - 1, inside_rows, n_inside, v)
        first = boxes.start[leaf]
        for k in range(boxes.start[leaf + 1] - first):
            side = boxes.side[first + k]
            origin = grid.slots[boxes.sides[side, 0]]
            begin, middle = grid.start[2 * side], grid.start[2 * side + 1]
            if begin < middle:
                n_near = list_rows(close & ~load(passed, k), near_rows)
                for step in range(begin, middle):
                    slot, change = origin + grid.steps[step, 0], v * grid.steps[step, 1]
                    add_to_rows(out, slot, near_rows, n_near, change)
            for step in range(middle, grid.start[2 * side + 2]):
                slot, change = origin + grid.steps[step, 0], v * grid.steps[step, 1]
                add_to_rows(out, slot, inside_rows, n_inside, change)
