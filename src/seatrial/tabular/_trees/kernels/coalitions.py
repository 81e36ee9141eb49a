"""Margins of hybrids: a coalition's features from one row, and the rest from a background row.

For one background row, a leaf asks that some features be in the coalition and others out. Many
leaves ask the same, so their values are merged before they are added to the coalitions.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats
from seatrial.tabular._core.compiling import helper, kernel
from seatrial.tabular._trees.boxes import Boxes
from seatrial.tabular._trees.kernels.rows import Words, aligned, bitsets, passing
from seatrial.tabular._trees.kernels.vectors import (
    BLOCK,
    WORDS,
    add_where,
    load,
    load_sums,
    store,
    store_sums,
    word,
)
from seatrial.tabular._trees.partition import Int32s

BACKGROUND_ROWS = 64

_PATTERNS = 1024
_BUCKETS = 8 * _PATTERNS


class Demands(NamedTuple):
    """What a side can ask of a coalition: 0 is nothing, 2j + 1 feature j in, and 2j + 2 out.

    Attributes
    ----------
    met : ndarray of shape (n_demands * n_blocks, WORDS)
        The coalitions that meet each demand, as bits.
    code : ndarray of shape (n_demands,)
        Random numbers whose exclusive or names a set of demands. Two of a row's thousand sets
        share a name about once in 10**13 rows.
    """

    met: Words
    code: Words


def list_demands(coalitions: Bools) -> Demands:
    """Prepare coalitions, given with shape (n_coalitions, n_features)."""
    n_coalitions, n_features = coalitions.shape
    n_blocks = -(-n_coalitions // BLOCK)
    flags = np.zeros((2 * n_features + 1, n_blocks * BLOCK), dtype=bool)
    flags[0, :n_coalitions] = True
    flags[1::2, :n_coalitions], flags[2::2, :n_coalitions] = coalitions.T, ~coalitions.T
    met = bitsets(len(flags) * n_blocks)
    met[:] = np.packbits(flags, bitorder="little").view("<i8").reshape(-1, WORDS)
    return Demands(met, np.r_[0, np.random.default_rng(0).integers(2**63, size=2 * n_features)])


class _Patterns(NamedTuple):
    """A hash table from a set of demands to the coalitions that meet it and its summed value."""

    bucket: Int32s
    name: Words
    value: Floats
    met: Words


class _Scratch(NamedTuple):
    """Working space.

    Attributes
    ----------
    asks : ndarray of shape (n_sides, 2)
        The background rows for which each side makes a demand, and that demand.
    reachable : ndarray of shape (n_leaves,)
        The background rows of which some hybrid reaches each leaf.
    leaves, made : ndarray
        One row's leaves, and one leaf's demands.
    """

    asks: Words
    reachable: Words
    leaves: Int32s
    made: NDArray[np.uintp]


def coalition_margins(
    boxes: Boxes,
    value: Floats,
    table: Words,
    n_rows: int,
    own_states: Int32s,
    demands: Demands,
    n_coalitions: int,
) -> Floats:
    """Return margins of shape (n_rows, n_coalitions), for up to `BACKGROUND_ROWS` of a table."""
    n_blocks = len(demands.met) // len(demands.code)
    patterns = _Patterns(
        bucket=np.full(_BUCKETS, -1, dtype=np.int32),
        name=np.empty(_PATTERNS, dtype=np.int64),
        value=np.empty(_PATTERNS),
        met=bitsets(_PATTERNS * n_blocks),
    )
    out = aligned((n_rows, -(-n_coalitions // 64) * 64), np.float64)
    scratch = _Scratch(
        asks=np.empty((len(boxes.sides), 2), dtype=np.int64),
        reachable=np.empty(len(value), dtype=np.int64),
        leaves=np.empty(len(value) + 1, dtype=np.int32),
        made=np.empty(len(own_states) + 1, dtype=np.uintp),
    )
    _sweep(boxes, value, table, own_states, demands, patterns, scratch, out)
    return out[:, :n_coalitions]


@kernel
def _sweep(
    boxes: Boxes,
    value: Floats,
    table: Words,
    own_states: Int32s,
    demands: Demands,
    patterns: _Patterns,
    scratch: _Scratch,
    out: Floats,
) -> None:
    asks, reachable, leaves, made = scratch
    for side in range(len(boxes.sides)):
        feature, own_passes = boxes.sides[side, 0], False
        for run in range(boxes.sides[side, 1], boxes.sides[side, 2]):
            own_passes |= boxes.runs[run, 0] <= own_states[feature] < boxes.runs[run, 1]
        rows = word(passing(boxes, table, side), 0)
        asks[side, 0], asks[side, 1] = ~rows if own_passes else rows, 2 * feature + 2 - own_passes
    # No hybrid passes a side that both of its parents fail.
    for leaf in range(len(value)):
        rows, at = -1 if value[leaf] else 0, boxes.start[leaf]
        while rows and at < boxes.start[leaf + 1]:
            rows &= asks[boxes.side[at], 0] | -(asks[boxes.side[at], 1] & 1)
            at += 1
        reachable[leaf] = rows

    n_blocks = len(demands.met) // len(demands.code)
    for row in range(len(out)):
        n_leaves = 0
        for leaf in range(len(value)):
            leaves[np.uintp(n_leaves)] = leaf
            n_leaves += (reachable[leaf] >> row) & 1
        count = 0
        for i in range(n_leaves):
            # Unsigned positions spare numba its test for a negative index.
            reached = np.uint32(leaves[i])
            n_made = name = 0
            for at in range(np.uintp(boxes.start[reached]), np.uintp(boxes.start[reached + 1])):
                asker = np.uint32(boxes.side[at])
                is_made = (asks[asker, 0] >> row) & 1
                made[np.uintp(n_made)] = asks[asker, 1] * n_blocks
                name ^= demands.code[np.uintp(asks[asker, 1])] & -is_made
                n_made += is_made
            slot = name & (_BUCKETS - 1)
            while patterns.bucket[slot] >= 0 and patterns.name[patterns.bucket[slot]] != name:
                slot = (slot + 1) & (_BUCKETS - 1)
            if patterns.bucket[slot] < 0:
                patterns.bucket[slot], patterns.name[count], patterns.value[count] = count, name, 0
                for block in range(n_blocks):
                    met = load(demands.met, block)
                    for k in range(n_made):
                        met = met & load(demands.met, np.intp(made[k]) + block)
                    store(patterns.met, block * _PATTERNS + count, met)
                count += 1
            patterns.value[patterns.bucket[slot]] += value[reached]
            if count == _PATTERNS:
                _flush(patterns, count, out[row])
                count = 0
        _flush(patterns, count, out[row])


@helper
def _flush(patterns: _Patterns, count: int, out: Floats) -> None:
    """Add each pattern's value to the coalitions that meet it, and empty the table."""
    for group in range(len(out) // 64):
        first, position = np.uintp(group // WORDS * _PATTERNS), np.uintp(group % WORDS)
        sums = load_sums(out, 64 * group)
        for p in range(count):
            sums = add_where(sums, patterns.met[first + np.uintp(p), position], patterns.value[p])
        store_sums(out, 64 * group, sums)
    for slot in range(_BUCKETS):
        patterns.bucket[slot] = -1
