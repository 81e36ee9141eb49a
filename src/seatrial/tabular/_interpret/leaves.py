"""Expand a sum of leaves into a constant, main effects and pairs, as if features were independent.

A leaf is its value times one indicator per feature on its path. Write each indicator as
``q + (I - q)``, where q is its train mean, and multiply out: the products with no, one and two
factors ``I - q`` are the leaf's part in the constant, the main effects and the pairs.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from seatrial._arrays import Bools, Floats, Integers, Ints
from seatrial.tabular._interpret.rectangles import cover, cover_points
from seatrial.tabular._trees.boxes import Boxes, leaf_boxes
from seatrial.tabular._trees.ensemble import Ensemble
from seatrial.tabular._trees.partition import Partition

_NODES_TO_COMPILE = 200_000
# Stands for a mean of zero, so that a leaf's product can still be divided by any of its factors.
_NEXT_TO_NOTHING = 1e-40


class Leaves:
    """An ensemble's leaves over the states of some rows, the first of which are the train rows.

    Attributes
    ----------
    states : ndarray of shape (n_features, n_rows)
        Each feature's states are numbered from 0.
    shares : list of ndarray
        The train share of each state of each feature.
    constant : float
    has_rest : bool
        Whether any leaf depends on more than two features.
    """

    def __init__(self, ensemble: Ensemble, partition: Partition, weight: Floats) -> None:
        self._boxes = boxes = _boxes(ensemble, partition)
        self._offsets = partition.offsets
        self.states = partition.states - partition.offsets[:-1, np.newaxis]
        self.shares = [
            np.bincount(states[: len(weight)], weight, size) / weight.sum()
            for states, size in zip(self.states, np.diff(partition.offsets), strict=True)
        ]
        self.has_rest = bool(np.diff(boxes.start).max() > 2)
        self._feature = boxes.sides[:, 0].astype(np.min_scalar_type(len(self.states)))
        self._path_features = self._feature[boxes.side]
        self._means = self._side_means()
        # With 64-bit row starts, SciPy would make a 64-bit copy of every path.
        start = boxes.start.astype(np.int32) if len(boxes.side) < 2**31 else boxes.start
        shape = len(boxes.leaf), len(boxes.sides)
        self._paths = sparse.csr_array((np.ones(len(boxes.side)), boxes.side, start), shape=shape)

        values = ensemble.scale * ensemble.value[boxes.leaf]
        # Each tree's leaves cover every row, so a common level can be kept out of the sums,
        # where a target far from zero would cost digits.
        level = values.mean()
        self._products = (values - level) * np.exp(self._paths @ np.log(self._means))
        self._alone = self._paths.T @ self._products / self._means
        self.constant = ensemble.intercept + level * len(ensemble.roots) + self._products.sum()

    def main_effect(self, feature: int) -> Floats:
        """Return a feature's main effect in each of its states."""
        sides = np.flatnonzero(self._feature == feature)
        effect = self._cover(feature, sides, self._alone[sides])
        return np.asarray(effect - effect @ self.shares[feature])

    def pairs(self, feature: int, partners: Bools) -> Iterator[tuple[int, Floats]]:
        """Yield each of the `partners` that shares a leaf with `feature`, and the pair by row."""
        places = np.flatnonzero(self._path_features == feature)
        if not len(places) or not partners.any():
            return
        leaves = np.searchsorted(self._boxes.start, places, side="right") - 1
        entries = self._boxes.side[places], leaves.astype(np.int32)
        own = sparse.csr_array((self._products[leaves], entries), shape=self._paths.shape[::-1])
        # The product gathers all the leaves that lie beneath the same two sides.
        joint = (own @ self._paths).tocoo()
        other = self._feature[joint.col]
        order = np.argsort(other, kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(other))[:-1])
        for partner, chosen in enumerate(groups):
            if len(chosen) and partners[partner]:
                first, second, amounts = joint.row[chosen], joint.col[chosen], joint.data[chosen]
                yield partner, self._pair(feature, partner, first, second, amounts)

    def _pair(self, j: int, k: int, first: Integers, second: Integers, products: Floats) -> Floats:
        q_first, q_second = self._means[first], self._means[second]
        owner, across = self._spans(j, first)
        part, down = self._spans(k, second[owner])
        amounts = (products / q_first / q_second)[owner[part]]
        both = cover_points(across[part], down, amounts, self.states[j], self.states[k])
        only_j = self._cover(j, first, products / q_first)[self.states[j]]
        only_k = self._cover(k, second, products / q_second)[self.states[k]]
        return np.asarray(both - only_j - only_k + products.sum())

    def _cover(self, feature: int, sides: Integers, amounts: Floats) -> Floats:
        owner, spans = self._spans(feature, sides)
        return cover(spans, amounts[owner], len(self.shares[feature]))

    def _spans(self, feature: int, sides: Integers) -> tuple[Ints, Integers]:
        """Return the runs of some sides of a feature, and each run's position in `sides`."""
        _, first, end = self._boxes.sides[sides].T
        counts = end - first
        owner = np.repeat(np.arange(len(sides)), counts)
        runs = np.arange(len(owner)) + (end - np.cumsum(counts))[owner]
        return owner, self._boxes.runs[runs] - self._offsets[feature]

    def _side_means(self) -> Floats:
        means = np.empty(len(self._feature))
        for feature, shares in enumerate(self.shares):
            sides = np.flatnonzero(self._feature == feature)
            owner, spans = self._spans(feature, sides)
            below = np.r_[0.0, np.cumsum(shares)]
            means[sides] = np.bincount(owner, below[spans[:, 1]] - below[spans[:, 0]], len(sides))
        return np.maximum(means, _NEXT_TO_NOTHING)


def _boxes(ensemble: Ensemble, partition: Partition) -> Boxes:
    if len(ensemble.left) < _NODES_TO_COMPILE:
        return leaf_boxes(ensemble, partition)
    from seatrial.tabular._trees.kernels.boxes import compiled_boxes

    return compiled_boxes(ensemble, partition)
