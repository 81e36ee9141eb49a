"""The engine for tree models: sweep the leaves, and never call the model.

Work is cut into the same pieces whatever the number of threads, and the pieces are added in
order, so the result does not depend on `n_jobs`.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._parallel import parallel_map
from seatrial.tabular._core.compiling import compiling
from seatrial.tabular._core.links import respond
from seatrial.tabular._explain.columns import locate, rows_holding
from seatrial.tabular._explain.engine import Candidates, Grids, Pair, T
from seatrial.tabular._explain.response import Response
from seatrial.tabular._trees.boxes import Boxes
from seatrial.tabular._trees.ensemble import Ensemble, TreeModel
from seatrial.tabular._trees.kernels import coalitions as hybrids
from seatrial.tabular._trees.kernels.boxes import compiled_boxes
from seatrial.tabular._trees.kernels.candidates import candidate_margins
from seatrial.tabular._trees.kernels.counts import summed_jumps
from seatrial.tabular._trees.kernels.descent import summed_leaves
from seatrial.tabular._trees.kernels.grid import Steps, grid_jumps, grid_steps
from seatrial.tabular._trees.kernels.pairs import PairSweep, find_testers
from seatrial.tabular._trees.kernels.rows import bitsets, row_table
from seatrial.tabular._trees.kernels.vectors import BLOCK, WORDS
from seatrial.tabular._trees.partition import Int32s, Partition, partition

# What one working array may hold.
_NUMBERS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class _Leaves:
    """One ensemble's boxes, and the value of each."""

    boxes: Boxes
    value: Floats

    @classmethod
    def of(cls, ensemble: Ensemble, parts: Partition) -> _Leaves:
        boxes = compiled_boxes(ensemble, parts)
        value = ensemble.value[boxes.leaf]
        # Multiples of one small power of two add without rounding, in any order. So rows that
        # reach the same leaves tie exactly, as AUC needs them to.
        n_trees = len(ensemble.roots)
        largest_sum = np.partition(np.abs(value), -n_trees)[-n_trees:].sum()
        unit = np.ldexp(1.0, np.frexp(largest_sum)[1] - 52)
        return cls(boxes, np.rint(value / unit) * unit)


@dataclass(frozen=True)
class _GridStates:
    """The distinct states of every feature's grid, and the pairs to be moved over them."""

    states: Int32s
    slots: Ints
    pairs: Ints

    @property
    def cell_start(self) -> Ints:
        """Where each pair's cells start, and the last ends, in a list that begins with slots."""
        n_cells = np.diff(self.slots)[self.pairs].prod(axis=1)
        return np.cumsum(np.r_[len(self.states), n_cells])

    def accumulate(self, own: Any, jumps: Floats) -> Floats:
        """Turn the jumps at each slot into sums of leaves, in place."""
        for first, end in itertools.pairwise(self.slots.tolist()):
            for slot in range(first, end):
                jumps[slot] += own if slot == first else jumps[slot - 1]
        return jumps


class Sweeps:
    """An `Engine` over trees that `Response.orient` has turned towards the response.

    Unless `may_compile`, a kernel that is not in the cache raises `NotCompiled`.
    """

    def __init__(
        self,
        trees: TreeModel,
        response: Response,
        X: pd.DataFrame,
        weight: Floats | None,
        n_jobs: int | None = None,
        *,
        may_compile: bool = True,
    ) -> None:
        self._trees, self._response, self._X, self._weight = trees, response, X, weight
        self._n_jobs, self._may_compile = n_jobs, may_compile
        self._position = {name: at for at, name in enumerate(X.columns)}
        self._source = locate(response.model.features, X)[trees.source]

    def predict(self, frame: pd.DataFrame) -> Floats:
        step = max(BLOCK, _NUMBERS_AT_ONCE // len(self._source))
        parts = [self._predict(frame.iloc[at : at + step]) for at in range(0, len(frame), step)]
        return np.concatenate(parts)

    def _predict(self, frame: pd.DataFrame) -> Floats:
        encoded = self._trees.encode(self._response.model.inputs(frame))

        def respond_to(rows: range) -> Floats:
            block = encoded[rows.start : rows.stop]
            return self._respond([summed_leaves(each, block) for each in self._trees.ensembles])

        return np.concatenate(self._map(respond_to, _pieces(len(frame), BLOCK)))

    def replaced(
        self, candidates: Mapping[Any, Candidates], summarise: Callable[[Any, Floats], T]
    ) -> dict[Any, T]:
        n_rows = len(self._X)
        others = {name: c.values for name, c in candidates.items() if c.values is not None}
        extra = [rows_holding(self._X, others)] if others else []
        parts, ensembles = self._prepare(self._X, *extra)
        depth = max(len(each.index) for each in candidates.values())

        def summaries(names: Sequence[Any]) -> list[T]:
            place = np.full(len(self._position), -1)
            states = np.zeros((len(names), n_rows, depth), dtype=np.int32)
            for at, name in enumerate(names):
                index, j = candidates[name].index, self._position[name]
                place[j] = at
                states[at, :, : len(index)] = parts.states[j, n_rows * (name in others) :][index.T]
            outputs = (len(ensembles),) if self._keeps_classes else ()
            responses = np.empty((len(names), depth, n_rows, *outputs))

            def fill(rows: range) -> None:
                table, block = row_table(parts, rows), slice(rows.start, rows.stop)
                sums = [
                    candidate_margins(each.boxes, each.value, table, place, states[:, block])
                    for each in ensembles
                ]
                responses[:, :, block] = self._respond(sums).swapaxes(1, 2)

            def summary(at: int) -> T:
                return summarise(names[at], responses[at, : len(candidates[names[at]].index)])

            self._map(fill, _pieces(n_rows, BLOCK))
            return self._map(summary, range(len(names)))

        names = list(candidates)
        step = max(1, _NUMBERS_AT_ONCE // (depth * max(n_rows, BLOCK) * len(ensembles)))
        groups = (summaries(names[at : at + step]) for at in range(0, len(names), step))
        return dict(zip(names, itertools.chain.from_iterable(groups), strict=True))

    def coalition_values(self, row: pd.DataFrame, coalitions: Bools) -> Floats:
        parts, ensembles = self._prepare(self._X, row)
        own_states, demands = parts.states[:, -1].copy(), hybrids.list_demands(coalitions)
        share = self._shares()

        def weighted_sum(rows: range) -> Floats:
            job = row_table(parts, rows), len(rows), own_states, demands, len(coalitions)
            sums = [hybrids.coalition_margins(each.boxes, each.value, *job) for each in ensembles]
            return np.einsum("r,rc->c", share[rows], self._respond(sums))  # type: ignore[no-any-return]

        return self._sum(weighted_sum, _pieces(len(self._X), hybrids.BACKGROUND_ROWS))

    def dependence(
        self, grids: Grids, pairs: Mapping[Pair, Bools]
    ) -> tuple[dict[Any, Floats], dict[Pair, Floats]]:
        parts, ensembles = self._prepare(self._X, rows_holding(self._X, grids))
        # Grid points that the trees cannot tell apart share a slot.
        points = {
            name: parts.states[self._position[name], len(self._X) :][: len(values)]
            for name, values in grids.items()
        }
        states = np.unique(np.concatenate(list(points.values())))
        slot = {name: np.searchsorted(states, each) for name, each in points.items()}
        positions = np.array([[self._position[name] for name in pair] for pair in pairs], np.intp)
        grid = _GridStates(
            states, np.searchsorted(states, parts.offsets), np.sort(positions.reshape(-1, 2))
        )
        with compiling(allowed=self._may_compile):
            steps = [grid_steps(each.boxes, states, parts.offsets) for each in ensembles]
        if self._trees.link == "identity":
            means = self._means_by_counting(parts, ensembles[0], steps[0], grid)
        else:
            means = self._means_by_row(parts, ensembles, steps, grid)

        joint = {}
        for pair, start, (j, k) in zip(pairs, grid.cell_start, grid.pairs, strict=False):
            in_order = self._position[pair[0]] == j
            first, second = pair if in_order else pair[::-1]
            width = grid.slots[k + 1] - grid.slots[k]
            cells = (slot[first] - grid.slots[j])[:, None] * width + slot[second] - grid.slots[k]
            joint[pair] = means[start + (cells if in_order else cells.T)]
        return {name: means[slot[name]] for name in grids}, joint

    def _means_by_row(
        self, parts: Partition, ensembles: list[_Leaves], steps: list[Steps], grid: _GridStates
    ) -> Floats:
        """Return the mean response at each slot, then in each cell, linking every row's margin."""
        share = self._shares()
        n_features = len(self._position)
        testers = [find_testers(each.boxes, n_features) for each in ensembles if len(grid.pairs)]

        def weighted_sums(rows: range) -> Floats:
            table = row_table(parts, rows)
            weight = np.zeros(BLOCK)
            weight[: len(rows)] = share[rows]

            def total(sums: list[Floats]) -> Floats:
                return np.einsum("...r,r->...", self._respond(sums), weight).ravel()  # type: ignore[no-any-return]

            swept, sweeps = [], []
            for at, leaves in enumerate(ensembles):
                swept.append(grid_jumps(leaves.boxes, leaves.value, table, steps[at]))
                if testers:
                    sweeps.append(
                        PairSweep(
                            leaves.boxes, leaves.value, testers[at], steps[at], table, *swept[at]
                        )
                    )
            if sweeps and self._trees.link == "logit":
                only = self._trees.ensembles[0]
                joint = [sweeps[0].probabilities(grid.pairs, only.scale, only.intercept, weight)]
            else:
                joint = [total([sweep.margins(pair) for sweep in sweeps]) for pair in grid.pairs]
            return np.concatenate([total([grid.accumulate(*each) for each in swept]), *joint])

        return self._sum(weighted_sums, _pieces(len(self._X), BLOCK), size=grid.cell_start[-1])

    def _means_by_counting(
        self, parts: Partition, leaves: _Leaves, steps: Steps, grid: _GridStates
    ) -> Floats:
        """Like `_means_by_row`, for the identity link."""
        start = grid.cell_start
        pair_at = np.full((len(self._position),) * 2 if len(grid.pairs) else (0, 0), -1)
        pair_at[tuple(grid.pairs.T)] = 1 + start[:-1]
        spans = _pieces(len(leaves.value), max(4096, len(leaves.value) // 16))

        def weighted_sums(rows: range) -> Floats:
            n_blocks = -(-len(rows) // BLOCK)
            with compiling(allowed=self._may_compile):
                table = row_table(parts, rows, n_blocks)
            # Every row is in one of the first feature's states.
            present = bitsets(n_blocks)
            present[:] = table.reshape(-1, n_blocks, WORDS)[parts.offsets[1]]
            weight = np.empty(0) if self._weight is None else self._weight[rows]
            job = steps, table, present, weight, pair_at, 1 + start[-1]
            return self._sum(
                lambda span: summed_jumps(leaves.boxes, leaves.value, span, *job), spans, start[-1]
            )

        most_blocks = np.clip(_NUMBERS_AT_ONCE // (WORDS * int(parts.offsets[-1])), 1, 16)
        sums = sum(map(weighted_sums, _pieces(len(self._X), BLOCK * int(most_blocks))))
        mean = np.divide(sums, len(self._X) if self._weight is None else self._weight.sum())
        own, jumps = mean[0], mean[1:]
        means = [grid.accumulate(own, jumps[: start[0]])]
        for (j, k), (first, end) in zip(grid.pairs, itertools.pairwise(start), strict=True):
            down, across = (means[0][grid.slots[i] : grid.slots[i + 1]] for i in (j, k))
            correction = jumps[first:end].reshape(len(down), -1).cumsum(axis=0).cumsum(axis=1)
            means.append((down[:, None] + across - own + correction).ravel())
        return self._respond([np.concatenate(means)])

    def _prepare(self, *frames: pd.DataFrame) -> tuple[Partition, list[_Leaves]]:
        """Partition the rows of the frames, one after another, and box the leaves."""
        encoded = [self._trees.encode(self._response.model.inputs(frame)) for frame in frames]
        # The ensembles of one model share their splits.
        ensembles = self._trees.ensembles
        parts = partition(ensembles[0], np.concatenate(encoded), self._source, len(self._position))
        with compiling(allowed=self._may_compile):
            return parts, [_Leaves.of(ensemble, parts) for ensemble in ensembles]

    @property
    def _keeps_classes(self) -> bool:
        return len(self._trees.ensembles) > 1 and self._response.output is None

    def _respond(self, margins: list[Floats]) -> Floats:
        """Return the response to each ensemble's sums of leaves, which are overwritten."""
        for ensemble, sums in zip(self._trees.ensembles, margins, strict=True):
            sums *= ensemble.scale
            sums += ensemble.intercept
        if len(margins) == 1:
            return respond(margins[0], self._trees.link)
        responses = respond(np.stack(margins), self._trees.link)
        output = self._response.output
        return np.moveaxis(responses, 0, -1) if output is None else responses[output]

    def _shares(self) -> Floats:
        weight = np.ones(len(self._X)) if self._weight is None else self._weight
        return weight / weight.sum()  # type: ignore[no-any-return]

    def _map(self, work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        def run(_: None, item: Any) -> T:
            with compiling(allowed=self._may_compile):
                return work(item)

        label = f"Reading the leaves of {self._response.model.name}"
        return parallel_map(run, items, shared=None, n_jobs=self._n_jobs, label=label, threads=True)

    def _sum(
        self, work: Callable[[range], Floats], pieces: list[range], size: int = 4096
    ) -> Floats:
        """Add up the results of the pieces, each of about `size` numbers, holding few at once."""
        n_groups = min(len(pieces), max(2, _NUMBERS_AT_ONCE // size))
        groups = [pieces[at::n_groups] for at in range(n_groups)]
        return np.asarray(sum(self._map(lambda group: sum(map(work, group)), groups)))


def _pieces(length: int, size: int) -> list[range]:
    return [range(at, min(at + size, length)) for at in range(0, length, size)]
