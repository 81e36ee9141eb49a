"""Write each leaf as a box: one set of states for each source feature on its path."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seatrial._arrays import Ints
from seatrial.tabular._trees.ensemble import LEAF, Ensemble
from seatrial.tabular._trees.partition import Int32s, Partition


class Boxes(NamedTuple):
    """The leaves that the partition's states can reach, tree by tree.

    Attributes
    ----------
    leaf : ndarray of shape (n_leaves,)
        Each leaf's node in the ensemble.
    start : ndarray of shape (n_leaves + 1,)
        Leaf i has the sides ``side[start[i]:start[i + 1]]``, each on another feature.
    side : ndarray
        Rows of `sides`, which neighbouring leaves share.
    sides : ndarray of shape (n_sides, 3)
        The feature, and the first and end rows of `runs`, of each side.
    runs : ndarray of shape (n_runs, 2)
        A side holds the states ``[lo, hi)`` of each of its runs: some, but never all.
    """

    leaf: Int32s
    start: Ints
    side: Int32s
    sides: Int32s
    runs: Int32s


def leaf_boxes(
    ensemble: Ensemble, partition: Partition, fill: Callable[..., tuple[int, ...]] | None = None
) -> Boxes:
    """Return the boxes of an ensemble's leaves. `fill` may be `fill_boxes`, compiled."""
    n_nodes = len(ensemble.left)
    n_leaves = np.count_nonzero(ensemble.left == LEAF)
    # Enough for most models. Very deep trees, or many sets of categories, take another try.
    room = 1
    while True:
        boxes = Boxes(
            leaf=np.empty(n_leaves, dtype=np.int32),
            start=np.zeros(n_leaves + 1, dtype=np.intp),
            side=np.empty(room * 14 * n_leaves, dtype=np.int32),
            sides=np.empty((n_nodes, 3), dtype=np.int32),
            runs=np.empty((room * 2 * n_nodes + 8, 2), dtype=np.int32),
        )
        n_reached, n_sides, n_runs = (fill or fill_boxes)(
            np.ascontiguousarray(ensemble.roots),
            ensemble.left,
            ensemble.right,
            partition.test,
            partition.tests,
            partition.runs,
            partition.offsets,
            np.empty((room * 1024, 3), dtype=np.int32),
            np.empty((2, len(partition.offsets)), dtype=np.int32),
            *boxes,
        )
        if n_reached >= 0:
            return Boxes(
                boxes.leaf[:n_reached],
                boxes.start[: n_reached + 1],
                boxes.side[: boxes.start[n_reached]],
                boxes.sides[:n_sides],
                boxes.runs[:n_runs],
            )
        room *= 2


def fill_boxes(
    roots: Ints,
    left: Ints,
    right: Ints,
    test: Int32s,
    tests: Int32s,
    test_runs: Int32s,
    offsets: Int32s,
    stack: Int32s,
    scratch: Int32s,
    leaf: Int32s,
    start: Ints,
    side: Int32s,
    sides: Int32s,
    runs: Int32s,
) -> tuple[int, int, int]:
    """Walk each tree depth first, and return the counts written, or -1 if room ran out.

    This runs as it stands on small models and is compiled for large ones, so it calls nothing.
    """
    # The side in force for each feature, and the features that have one, in order.
    current, path = scratch[0], scratch[1]
    for feature in range(len(current)):
        current[feature] = -1
    n_leaves = n_sides = n_runs = n_path = 0
    for root in roots:
        # An entry puts a side (or none) in force for a feature, then visits a node (or none).
        stack[0, 0], stack[0, 1], stack[0, 2] = root, -1, -1
        top = 1
        while top:
            top -= 1
            node, feature, chosen = stack[top, 0], stack[top, 1], stack[top, 2]
            if feature >= 0:
                if current[feature] < 0:
                    path[n_path] = feature
                    n_path += 1
                elif chosen < 0:
                    n_path -= 1
                current[feature] = chosen
            if node < 0:
                continue
            if left[node] == LEAF:
                at = start[n_leaves]
                if at + n_path > len(side):
                    return -1, 0, 0
                for k in range(n_path):
                    side[at + k] = current[path[k]]
                leaf[n_leaves] = node
                n_leaves += 1
                start[n_leaves] = at + n_path
                continue

            feature, first, end = tests[test[node], 0], tests[test[node], 1], tests[test[node], 2]
            held = current[feature]
            held_first, held_end = (sides[held, 1], sides[held, 2]) if held >= 0 else (0, 1)
            most_runs = n_runs + 2 * (held_end - held_first + end - first + 1)
            if most_runs > len(runs) or top + 3 > len(stack):
                return -1, 0, 0
            begin = middle = n_runs
            for going_right in range(2):
                middle = n_runs
                for r in range(held_first, held_end):
                    low = runs[r, 0] if held >= 0 else offsets[feature]
                    high = runs[r, 1] if held >= 0 else offsets[feature + 1]
                    # The left child takes the test's runs, and the right the gaps around them.
                    for t in range(first, end + going_right):
                        if going_right:
                            lo = max(low, test_runs[t - 1, 1]) if t > first else low
                            hi = min(high, test_runs[t, 0]) if t < end else high
                        else:
                            lo, hi = max(low, test_runs[t, 0]), min(high, test_runs[t, 1])
                        if lo < hi:
                            runs[n_runs, 0], runs[n_runs, 1] = lo, hi
                            n_runs += 1
            if middle in (begin, n_runs):
                # Every state goes one way, so the split adds nothing to the box.
                stack[top, 0], stack[top, 1] = right[node] if middle == begin else left[node], -1
                top += 1
                n_runs = begin
                continue
            sides[n_sides, 0], sides[n_sides, 1], sides[n_sides, 2] = feature, begin, middle
            sides[n_sides + 1, 0], sides[n_sides + 1, 1] = feature, middle
            sides[n_sides + 1, 2] = n_runs
            stack[top, 0], stack[top, 1], stack[top, 2] = -1, feature, held
            stack[top + 1, 0], stack[top + 1, 1] = right[node], feature
            stack[top + 2, 0], stack[top + 2, 1] = left[node], feature
            stack[top + 1, 2], stack[top + 2, 2] = n_sides + 1, n_sides
            top += 3
            n_sides += 2
    return n_leaves, n_sides, n_runs
