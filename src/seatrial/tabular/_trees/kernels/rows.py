"""Rows as bits: which rows of a block pass a side of a box, and which reach a leaf."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from seatrial._arrays import Floats
from seatrial.tabular._core.compiling import helper, kernel
from seatrial.tabular._trees.boxes import Boxes
from seatrial.tabular._trees.kernels.vectors import (
    BLOCK,
    WORDS,
    Bits,
    busy_words,
    count_bits,
    load,
    lowest_bit,
    no_bits,
    store,
    word,
)
from seatrial.tabular._trees.partition import Int32s, Partition

Words = NDArray[np.int64]
RowList = NDArray[np.uint16]


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, dtype=np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


def bitsets(count: int) -> Words:
    """Return room for some `Bits`."""
    return aligned((count, WORDS), np.int64)


def row_list() -> RowList:
    """Return room for `list_rows`, which writes a little past the end."""
    return np.empty(BLOCK + 4, dtype=np.uint16)


def row_table(partition: Partition, rows: range, n_blocks: int = 1) -> Words:
    """Tabulate rows so that those in the states [lo, hi) are ``table[lo] ^ table[hi]``.

    With several blocks, block b of state s is at ``s * n_blocks + b``.
    """
    table = bitsets((int(partition.offsets[-1]) + 1) * n_blocks)
    _fill_table(partition.states, rows.start, len(rows), n_blocks, table)
    return table


@kernel
def _fill_table(states: Int32s, first_row: int, n_rows: int, n_blocks: int, table: Words) -> None:
    for feature in range(len(states)):
        for row in range(n_rows):
            at = (states[feature, first_row + row] + 1) * n_blocks + (row >> 9)
            table[at, (row >> 6) & 7] |= 1 << (row & 63)
    for at in range(n_blocks, len(table)):
        store(table, at, load(table, at) ^ load(table, at - n_blocks))


@helper
def passing(boxes: Boxes, table: Words, side: int | np.uint32) -> Bits:
    """Return the rows that lie within a side."""
    run, end = np.uint32(boxes.sides[side, 1]), np.uint32(boxes.sides[side, 2])
    rows = no_bits()
    while True:
        rows = rows ^ load(table, boxes.runs[run, 0]) ^ load(table, boxes.runs[run, 1])
        run = np.uint32(run + 1)
        if run == end:
            return rows


@helper
def reach(boxes: Boxes, table: Words, leaf: int, passed: Words) -> tuple[Bits, Bits]:
    """Return the rows that fail none of a leaf's sides, and those that fail at most one.

    The rows that pass each side are left in `passed`. Unused bits fail every side.
    """
    inside = close = ~no_bits()
    first = boxes.start[leaf]
    for k in range(boxes.start[leaf + 1] - first):
        rows = passing(boxes, table, np.uint32(boxes.side[np.uintp(first + k)]))
        store(passed, k, rows)
        close = (close & rows) | inside
        inside = inside & rows
    return inside, close


@helper
def list_rows(rows: Bits, out: RowList) -> int:
    """Write the positions of the set bits, and return how many there are."""
    count = 0
    busy = busy_words(rows)
    while busy:
        position = lowest_bit(busy)
        busy &= busy - 1
        bits = word(rows, position)
        at = count
        count += count_bits(bits)
        # Four at a time, needed or not, costs less than a mispredicted branch.
        while at < count:
            for _ in range(4):
                out[np.uintp(at)] = 64 * position + lowest_bit(bits)
                bits &= bits - 1
                at += 1
    return count


@helper
def add_to_rows(out: Floats, slot: int, rows: RowList, count: int, value: float) -> None:
    for i in range(count):
        out[np.uintp(slot), rows[i]] += value
