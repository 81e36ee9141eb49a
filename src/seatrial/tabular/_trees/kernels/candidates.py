"""Margins when one feature takes values that differ from row to row, as in PFI and ALE."""

from __future__ import annotations

import numpy as np

from seatrial._arrays import Floats, Ints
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
from seatrial.tabular._trees.kernels.vectors import BLOCK, LANES, add_by_range, load
from seatrial.tabular._trees.partition import Int32s


def candidate_margins(
    boxes: Boxes, value: Floats, table: Words, place: Ints, candidates: Int32s
) -> Floats:
    """Return a block's margins with each candidate state in place of the row's own.

    `candidates` and the result have shape (n_varied, n_rows, n_candidates). `place` gives each
    feature's position along the first axis, or -1.
    """
    n_varied, n_rows, n_candidates = candidates.shape
    shape = (n_varied, BLOCK, -(-n_candidates // LANES) * LANES)
    padded, changes = aligned(shape, np.int32), aligned(shape, np.float64)
    padded[:, :n_rows, :n_candidates] = candidates
    own = np.zeros((1, BLOCK))
    scratch = bitsets(len(place)), row_list(), row_list()
    _sweep(boxes, value, table, place, padded, *scratch, own, changes)
    return changes[:, :n_rows, :n_candidates] + own[0, :n_rows, None]  # type: ignore[no-any-return]


@kernel
def _sweep(
    boxes: Boxes,
    value: Floats,
    table: Words,
    place: Ints,
    candidates: Int32s,
    passed: Words,
    inside_rows: RowList,
    near_rows: RowList,
    own: Floats,
    changes: Floats,
) -> None:
    width = candidates.shape[2]
    for leaf in range(len(value)):
        v = value[leaf]
        inside, close = reach(boxes, table, leaf, passed)
        n_inside = list_rows(inside, inside_rows)
        add_to_rows(own, 0, inside_rows, n_inside, v)
        first = boxes.start[leaf]
        for k in range(boxes.start[leaf + 1] - first):
            side = boxes.side[first + k]
            origin = place[boxes.sides[side, 0]] * BLOCK * width
            if origin < 0:
                continue
            n_near = list_rows(close & ~load(passed, k), near_rows)
            # A row in the leaf gives its value up, and gets it back from the run it lands in.
            lost = v
            for run in range(boxes.sides[side, 1], boxes.sides[side, 2]):
                lo, hi = boxes.runs[run, 0], boxes.runs[run, 1]
                for lane in range(origin, origin + width, LANES):
                    for i in range(n_inside):
                        at = lane + inside_rows[i] * width
                        add_by_range(changes, candidates, at, lo, hi, v - lost, -lost)
                    for i in range(n_near):
                        at = lane + near_rows[i] * width
                        add_by_range(changes, candidates, at, lo, hi, v, 0.0)
                lost = 0.0
