"""Trees of any depth as a purified functional ANOVA."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._progress import track
from seatrial._sizes import require_sparse_cells
from seatrial.tabular._interpret.leaves import Leaves
from seatrial.tabular._interpret.opened import Opened
from seatrial.tabular._interpret.purification import purify
from seatrial.tabular._interpret.terms import INTERCEPT, REST, Term
from seatrial.tabular._trees.ensemble import LEAF, NUMERIC
from seatrial.tabular._trees.partition import partition
from seatrial.tabular._trees.reading import read_trees

# A forest cuts a feature so finely that a bin holds one train row. The "means" of a pair are then
# its own values, and would pass into the main effects as noise. So bins beyond these numbers are
# pooled. Purifying costs the cube of the number, hence the lower one where pairs are many.
_MOST_BINS, _MOST_BINS_IF_WIDE, _WIDE = 1024, 260, 32
_POOLS, _ROWS_PER_POOL = 256, 32


@dataclass(frozen=True)
class _Bins:
    """The bin of each state, or -1 if it has no weight, and of each train row."""

    of_state: Ints
    of_row: Ints

    def spread(self, shifts: Floats) -> Floats:
        """Turn a value per bin into one per state, with 0 where there is no weight."""
        return np.append(shifts, 0.0)[self.of_state]


class TreeTerms:
    """The terms of a tree model, defined against the train rows.

    The result at a row does not depend on the other rows that are evaluated with it.
    """

    def __init__(self, opened: Opened, weight: Floats | None) -> None:
        self.features = opened.features
        self._opened = opened
        reading = read_trees(opened.estimator, opened.inputs(opened.rows), probe_steps=True)
        self._trees = replace(reading, steps=None)
        self._source = opened.source[self._trees.source]
        self.scale = opened.scale(self._trees.link)

        output, sign = opened.output(len(self._trees.ensembles))
        trees = self._trees.ensembles[output]
        if sign < 0:
            trees = trees.subtracted_from(1.0 if self._trees.link == "identity" else 0.0)
        self._ensemble = trees

        train = opened.rows
        weight = np.ones(len(train)) if weight is None else weight / weight.mean()
        # Rows too light to alter any sum would only strain the purification.
        self._counted = weight > 1e-100
        self._train, self._weight = train, weight[self._counted]
        self._n_cuts = self._count_cuts()

    def terms(
        self, frame: pd.DataFrame, wanted: Collection[Term] | None = None
    ) -> Iterator[tuple[Term, Floats]]:
        # The train rows are encoded afresh, since a mixture would keep a copy for every expert.
        train, encoded = self._encode(self._train)[self._counted], self._encode(frame)
        stacked, n_train = np.vstack([train, encoded]), len(train)
        del train
        missing = np.isnan(stacked[:n_train])
        states = partition(self._ensemble, stacked, self._source, len(self.features))
        leaves = Leaves(self._ensemble, states, self._weight)
        del stacked, states

        bins = [self._bins(j, leaves, missing) for j in range(len(self.features))]
        mains = [leaves.main_effect(j) for j in range(len(self.features))]
        at = leaves.states[:, n_train:]
        constant, total = leaves.constant, np.zeros(len(frame))
        for (j, k), values in self._pairs(leaves, wanted):
            moved = purify(values[:n_train], bins[j].of_row, bins[k].of_row, self._weight)
            into_j, into_k = bins[j].spread(moved[0]), bins[k].spread(moved[1])
            mains[j] += into_j
            mains[k] += into_k
            pure = values[n_train:] - into_j[at[j]] - into_k[at[k]]
            total += pure
            yield (j, k), pure

        for j, (main, shares) in enumerate(zip(mains, leaves.shares, strict=True)):
            constant += main @ shares
            if wanted is None or (j,) in wanted:
                centred = main[at[j]] - main @ shares
                total += centred
                yield (j,), centred
        if wanted is None:
            yield INTERCEPT, np.full(len(frame), constant)
            if leaves.has_rest:
                yield REST, self._ensemble.margin(np.ascontiguousarray(encoded)) - constant - total

    def _encode(self, frame: pd.DataFrame) -> Floats:
        inputs = self._opened.final_inputs(frame)
        require_sparse_cells(inputs, self._opened.max_size)
        return self._trees.encode(inputs)

    def _pairs(
        self, leaves: Leaves, wanted: Collection[Term] | None
    ) -> Iterator[tuple[tuple[int, int], Floats]]:
        """Yield, once each, the pairs that are wanted or that feed a wanted main effect."""
        n_features = len(self.features)
        pending = np.full((n_features, n_features), wanted is None)
        for term in wanted or ():
            pending[term[0], term[1] if len(term) == 2 else slice(None)] = True
        np.fill_diagonal(pending, False)
        for j in track(range(n_features), "Purifying"):
            for k, values in leaves.pairs(j, pending[j]):
                yield (min(j, k), max(j, k)), values
            pending[pending[j], j] = False

    def _count_cuts(self) -> list[int]:
        trees = self._ensemble
        splits = np.flatnonzero((trees.left != LEAF) & (trees.subset == NUMERIC))
        owner, cuts = self._source[trees.column[splits]], trees.threshold[splits]
        return [len(np.unique(cuts[owner == j])) for j in range(len(self.features))]

    def _bins(self, feature: int, leaves: Leaves, missing: Bools) -> _Bins:
        shares, train = leaves.shares[feature], leaves.states[feature, : len(missing)]
        occupied = shares > 0
        most = _MOST_BINS if len(self.features) <= _WIDE else _MOST_BINS_IF_WIDE
        if max(self._n_cuts[feature], occupied.sum()) <= most:
            of_state = np.where(occupied, np.cumsum(occupied) - 1, -1)
            return _Bins(of_state, of_state[train])
        n_pools = np.clip(len(train) // _ROWS_PER_POOL, 1, _POOLS)
        pool = np.minimum((np.cumsum(shares) - shares / 2) * n_pools, n_pools - 1).astype(np.intp)
        pool[train[missing[:, self._source == feature].any(axis=1)]] = n_pools
        used = np.unique(pool[occupied])
        of_state = np.maximum(np.searchsorted(used, pool, side="right") - 1, 0)
        return _Bins(of_state, of_state[train])
