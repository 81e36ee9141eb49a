"""Exact Shapley values of many rows, at a cost that grows with rows plus background rows.

A leaf's share depends only on which of its path's features a row fails. So each leaf works out each
pattern of failures that occurs once. See Zern, Broelemann and Kasneci (AAAI 2023), and Nadel and
Wettenstein (AAAI 2026). Nor does a leaf visit every row: a tree is taken in sections of a few
splits, and the rows that a section treats alike form one group.

The trees are walked, not boxed: a leaf that no row can reach still counts by its cover.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats, Ints
from seatrial.tabular._core.compiling import helper, kernel
from seatrial.tabular._trees.ensemble import LEAF, Ensemble
from seatrial.tabular._trees.kernels.rows import Words
from seatrial.tabular._trees.kernels.shares import (
    Background,
    Masks,
    Quadrature,
    by_background,
    by_cover,
)
from seatrial.tabular._trees.partition import Int32s, Partition

# Longer sections make more groups, and shorter ones more passes over the rows.
_SPLITS_IN_A_SECTION = 10
# A row's decisions in a larger tree do not fit one word, so each row is a group of its own.
_MOST_SPLITS = 64
# On a longer path nearly every group has a pattern of its own, so none is looked up.
_MOST_SLOTS_MERGED = 18
_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)


class _Trees(NamedTuple):
    left: Ints
    right: Ints
    value: Floats
    cover: Floats
    test: Int32s
    tests: Int32s
    runs: Int32s


class _Splits(NamedTuple):
    """One tree's splits, each a bit, numbered depth first.

    Attributes
    ----------
    place : ndarray of shape (n_nodes,)
        The number of each split and, for a leaf, that of its parent.
    above : ndarray of shape (_MOST_SPLITS,)
        The splits on the way to each.
    decisions : ndarray of shape (2, n_rows)
        The splits that send each row left.
    """

    place: NDArray[np.uint8]
    above: Words
    decisions: Masks


class _Groups(NamedTuple):
    """One section's groups: those of the rows, and then those of the background.

    Attributes
    ----------
    bucket, key, home : ndarray
        A hash table from decisions to a group, and each group's decisions and bucket.
    of, share : ndarray
        Each row's group, and each group's weight in the background.
    used : ndarray of shape (n_features,)
        The features met so far. Only their rows of `sums` are filled.
    sums : ndarray of shape (n_features, n_rows)
    """

    bucket: Int32s
    key: Words
    home: Masks
    of: Masks
    share: Floats
    used: Bools
    sums: Floats


class _Path(NamedTuple):
    """The way from the root to the node in hand.

    Attributes
    ----------
    steps : ndarray of shape (depth + 1, 4)
        Each node, the children visited, its feature's slot, and the slots in use before it.
    feature, cover : ndarray of shape (n_slots,)
    failed : ndarray of shape (n_words, n_rows)
        Each group's pattern.
    cover_before, failed_before : ndarray
        What each node changed, to be put back.
    """

    steps: Ints
    feature: Ints
    cover: Floats
    failed: Masks
    cover_before: Floats
    failed_before: Masks


class _Patterns(NamedTuple):
    """One leaf's distinct patterns, the one that each group has, and each one's values."""

    seen: Int32s
    distinct: Masks
    of: Masks
    values: Floats


def shapley_sums(
    ensemble: Ensemble, roots: Ints, depth: int, parts: Partition, share: Floats
) -> tuple[Floats, float]:
    """Return the Shapley values of some trees' sum, with shape (n_features, n_rows), and its mean.

    The partition's last rows are the background, one for each weight in `share`. Without any, an
    absent feature follows the training data down the tree.
    """
    n_features, n = parts.states.shape
    n_slots = min(depth, n_features)
    n_words = n_slots // 32 + 1
    nodes = ensemble.left, ensemble.right, ensemble.value, ensemble.cover
    splits = _Splits(
        place=np.zeros(len(ensemble.left), np.uint8),
        above=np.zeros(_MOST_SPLITS, np.int64),
        decisions=np.empty((2, n), np.uint32),
    )
    groups = _Groups(
        bucket=np.full(2 << n.bit_length(), -1, np.int32),
        key=np.empty(n, np.int64),
        home=np.empty(n, np.uint32),
        of=np.empty(n, np.uint32),
        share=np.empty(n),
        used=np.zeros(n_features, bool),
        sums=np.empty((n_features, n)),
    )
    path = _Path(
        steps=np.empty((depth + 2, 4), np.intp),
        feature=np.empty(n_slots, np.intp),
        cover=np.ones(n_slots),
        failed=np.zeros((n_words, n), np.uint32),
        cover_before=np.empty(depth),
        failed_before=np.empty((depth, n), np.uint32),
    )
    patterns = _Patterns(
        seen=np.full(1 << min(n_slots, _MOST_SLOTS_MERGED), -1, np.int32),
        distinct=np.empty((n_words, n), np.uint32),
        of=np.empty(n, np.uint32),
        values=np.empty((n_slots + 3, n)),
    )
    out = np.zeros((n_features, n - len(share)))
    trees = _Trees(*nodes, parts.test, parts.tests, parts.runs)
    rooms = Quadrature.room(n_slots, n), Background.room(n_slots, len(share))
    roots = np.ascontiguousarray(roots)
    return out, _sweep(
        trees, roots, parts.states, share, splits, groups, path, patterns, *rooms, out
    )


@kernel
def _sweep(
    trees: _Trees,
    roots: Ints,
    states: Int32s,
    share: Floats,
    splits: _Splits,
    groups: _Groups,
    path: _Path,
    patterns: _Patterns,
    quadrature: Quadrature,
    background: Background,
    out: Floats,
) -> float:
    n_rows, steps, mean = out.shape[1], path.steps, 0.0
    for root in roots:
        n_splits = _decide(trees, root, states, steps, splits)
        is_grouped = 0 < n_splits <= _MOST_SPLITS
        n_sections = -(-n_splits // _SPLITS_IN_A_SECTION) if is_grouped else 1
        for section in range(n_sections):
            # A section has the leaves of its own splits, and needs the splits above them too.
            own = needed = -1
            if is_grouped:
                first, last = (
                    (n_splits * section) // n_sections,
                    n_splits * (section + 1) // n_sections,
                )
                own = ((1 << (last - first)) - 1) << first
                needed = own | splits.above[first]
            n_groups = _group(splits.decisions, is_grouped, needed, 0, n_rows, groups, 0)
            end = _group(
                splits.decisions, is_grouped, needed, n_rows, len(groups.of), groups, n_groups
            )
            for j in range(n_groups, end):
                groups.share[j] = 0.0
            for j in range(len(share)):
                groups.share[groups.of[n_rows + j]] += share[j]

            depth = n_slots = 0
            steps[0, 0], steps[0, 1] = root, 0
            while depth >= 0:
                node = steps[depth, 0]
                is_leaf, place = trees.left[node] == LEAF, np.int64(splits.place[node])
                if not is_leaf and (needed >> place) & 1:
                    place = place if is_grouped else np.int64(-1)
                    n_slots = _turn(trees, states, place, groups, end, path, depth, n_slots)
                    depth += 1 if steps[depth, 1] <= 2 else -1
                    continue
                depth -= 1
                if is_leaf and (own >> place) & 1 and trees.value[node]:
                    job = trees.value[node], n_slots, n_groups, end
                    mean += _share_leaf(*job, groups, path, patterns, quadrature, background)

            for feature in range(len(states)):
                if groups.used[feature]:
                    groups.used[feature] = False
                    _add_picked(out[feature], groups.sums[feature], groups.of)
    return mean


@helper
def _share_leaf(
    value: float,
    n_slots: int,
    n_groups: int,
    end: int,
    groups: _Groups,
    path: _Path,
    patterns: _Patterns,
    quadrature: Quadrature,
    background: Background,
) -> float:
    """Add a leaf's Shapley values to the groups' sums, and return its part of the mean."""
    n_patterns = _merge(path.failed, n_slots, 0, n_groups, patterns, 0)
    distinct, values = patterns.distinct, patterns.values
    if end > n_groups:
        last = _merge(path.failed, n_slots, n_groups, end, patterns, n_patterns)
        for j in range(last - n_patterns):
            background.share[j] = 0.0
        for j in range(n_groups, end):
            background.share[patterns.of[j] - n_patterns] += value * groups.share[j]
        mean = by_background(distinct, n_patterns, last, n_slots, background, values)
    else:
        mean = by_cover(distinct, n_patterns, path.cover[:n_slots], value, quadrature, values)
    for slot in range(n_slots):
        _add_picked(groups.sums[path.feature[slot], :n_groups], values[slot], patterns.of)
    return mean


@helper
def _add_picked(sums: Floats, values: Floats, picks: Masks) -> None:
    for i in range(len(sums)):
        sums[i] += values[picks[i]]


@helper
def _flip_if_left(trees: _Trees, node: int, states: Int32s, bit: np.uint32, words: Masks) -> None:
    """Flip a bit in the word of each row that a split sends left."""
    test = trees.tests[trees.test[node]]
    own = states[test[0]]
    for run in range(test[1], test[2]):
        low, high = trees.runs[run, 0], trees.runs[run, 1]
        for i in range(len(words)):
            words[i] ^= bit if (low <= own[i]) & (own[i] < high) else np.uint32(0)


@helper
def _decide(trees: _Trees, root: int, states: Int32s, stack: Ints, splits: _Splits) -> int:
    """Note every row's decision at each split of a tree, and count them, up to one too many."""
    for i in range(states.shape[1]):
        splits.decisions[0, i] = splits.decisions[1, i] = 0
    stack[0, 0], stack[0, 1], top, count = root, 0, 1, 0
    while top:
        top -= 1
        node, above = stack[top, 0], stack[top, 1]
        if trees.left[node] == LEAF:
            continue
        if count == _MOST_SPLITS:
            return count + 1
        words = splits.decisions[count >> 5]
        _flip_if_left(trees, node, states, np.uint32(1 << (count & 31)), words)
        splits.place[node], splits.above[count] = count, above
        for child in (trees.right[node], trees.left[node]):
            stack[top, 0], stack[top, 1], splits.place[child] = child, above | 1 << count, count
            top += 1
        count += 1
    return count


@helper
def _group(
    decisions: Masks,
    is_grouped: bool,
    needed: int,
    first: int,
    end: int,
    groups: _Groups,
    n_before: int,
) -> int:
    """Group some rows by their decisions at some splits, and return the number of groups so far."""
    bucket, keys, homes, of = groups.bucket, groups.key, groups.home, groups.of
    if not is_grouped:
        for row in range(first, end):
            of[row] = row
        return end
    count, wrap = n_before, len(bucket) - 1
    for at in range(np.uintp(first), np.uintp(end)):
        key = (np.int64(decisions[1, at]) << 32 | np.int64(decisions[0, at])) & needed
        home = np.uint32(((key ^ key >> 29) * _GOLDEN >> 40) & wrap)
        while bucket[home] >= 0 and keys[np.uint32(bucket[home])] != key:
            home = np.uint32((home + 1) & wrap)
        if bucket[home] < 0:
            bucket[home], keys[count], homes[count] = count, key, home
            count += 1
        of[at] = bucket[home]
    for group in range(n_before, count):
        bucket[homes[group]] = -1
    return count


@helper
def _turn(
    trees: _Trees,
    states: Int32s,
    place: Any,
    groups: _Groups,
    n_groups: int,
    path: _Path,
    depth: int,
    n_slots: int,
) -> int:
    """Go to a split's next child or, after both, undo it. Return the number of slots in use.

    `place` is the split's bit in the groups' keys, or -1 if each row is a group.
    """
    step = path.steps[depth]
    node, n_visited = step[0], step[1]
    step[1] += 1
    if n_visited == 0:
        feature, slot = trees.tests[trees.test[node], 0], 0
        while slot < n_slots and path.feature[slot] != feature:
            slot += 1
        step[2], step[3] = slot, n_slots
        path.feature[slot], path.cover_before[depth] = feature, path.cover[slot]
        if not groups.used[feature]:
            groups.used[feature] = True
            for i in range(n_groups):
                groups.sums[feature, i] = 0.0
    slot = step[2]
    failed, before = path.failed[slot >> 5, :n_groups], path.failed_before[depth]
    if n_visited == 2:
        path.cover[slot] = path.cover_before[depth]
        for i in range(n_groups):
            failed[i] = before[i]
        return int(step[3])

    left, right, bit = trees.left[node], trees.right[node], np.uint32(1 << (slot & 31))
    if n_visited == 0:
        for i in range(n_groups):
            before[i] = failed[i]
    # The right child is failed by the rows that go left, and the left one by all but those.
    start = np.uint32(0) if n_visited else bit
    if place >= 0:
        for i in range(n_groups):
            failed[i] = before[i] | (start ^ bit if (groups.key[i] >> place) & 1 else start)
    else:
        for i in range(n_groups):
            failed[i] = start
        _flip_if_left(trees, node, states, bit, failed)
        for i in range(n_groups):
            failed[i] |= before[i]
    child, both = right if n_visited else left, trees.cover[left] + trees.cover[right]
    path.cover[slot] = path.cover_before[depth] * (trees.cover[child] / both if both else 0.5)
    path.steps[depth + 1, 0], path.steps[depth + 1, 1] = child, 0
    return int(max(step[3], slot + 1))


@helper
def _merge(
    failed: Masks, n_slots: int, first: int, end: int, patterns: _Patterns, n_before: int
) -> int:
    """List the distinct patterns of some groups, and return the number of patterns so far."""
    seen, distinct, of, _ = patterns
    if n_slots > _MOST_SLOTS_MERGED:
        for group in range(first, end):
            of[group] = group
            for position in range(len(failed)):
                distinct[position, group] = failed[position, group]
        return end
    count = n_before
    for at in range(np.uintp(first), np.uintp(end)):
        pattern = failed[0, at]
        if seen[pattern] < 0:
            seen[pattern], distinct[0, count] = count, pattern
            count += 1
        of[at] = seen[pattern]
    for i in range(n_before, count):
        seen[distinct[0, i]] = -1
    return count
