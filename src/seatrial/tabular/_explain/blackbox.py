"""The engine for any model: build the altered rows, and call it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._parallel import parallel_map
from seatrial.tabular._explain.columns import join, locate, pick, rows_holding
from seatrial.tabular._explain.engine import Candidates, Grids, Pair, T
from seatrial.tabular._explain.feeding import Feed

# Enough rows to hide the cost of a call, which is higher for a frame, and few enough for a
# network's layers to stay in cache.
_ARRAY_BATCH, _FRAME_BATCH = 5000, 10_000
_RESPONSES_AT_ONCE = 1 << 20


class BlackBox:
    """An `Engine` that knows nothing of the model but its response."""

    def __init__(
        self, feed: Feed, X: pd.DataFrame, weight: Floats | None, n_jobs: int | None = None
    ) -> None:
        self._feed, self._X, self._weight, self._n_jobs = feed, X, weight, n_jobs
        self._source = locate(feed.response.model.features, X)[feed.source]

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self._feed.respond(self._feed.encode(frame))

    def dependence(
        self, grids: Grids, pairs: Mapping[Pair, Bools]
    ) -> tuple[dict[Any, Floats], dict[Pair, Floats]]:
        inputs, values = self._encode(self._X), self._encode(rows_holding(self._X, grids))
        singles = {(name,): np.ones(len(grid), dtype=bool) for name, grid in grids.items()}
        tasks = [(inputs, values, *wanted) for wanted in (*singles.items(), *pairs.items())]
        means = iter(self._map(BlackBox._grid_means, tasks))
        return {name: next(means) for name in grids}, {pair: next(means) for pair in pairs}

    def replaced(
        self, candidates: Mapping[Any, Candidates], summarise: Callable[[Any, Floats], T]
    ) -> dict[Any, T]:
        inputs = self._encode(self._X)
        others = {name: c.values for name, c in candidates.items() if c.values is not None}
        values = self._encode(rows_holding(self._X, others)) if others else None
        own = self._evaluate(inputs, np.arange(len(self._X)), inputs, {})
        tasks = [
            (inputs, values if name in others else inputs, own, name, each, summarise)
            for name, each in candidates.items()
        ]
        return dict(zip(candidates, self._map(BlackBox._summary, tasks), strict=True))

    def coalition_values(self, row: pd.DataFrame, coalitions: Bools) -> Floats:
        parents = self._encode(pd.DataFrame({name: join(self._X[name], row[name]) for name in row}))
        members = coalitions[:, self._source]
        step = max(1, 10 * _FRAME_BATCH // len(self._X))
        tasks = [(parents, members[at : at + step]) for at in range(0, len(members), step)]
        return np.concatenate(self._map(BlackBox._hybrid_means, tasks))

    def _encode(self, frame: pd.DataFrame) -> Any:
        inputs = self._feed.encode(frame)
        return inputs if isinstance(inputs, pd.DataFrame) else np.ascontiguousarray(inputs)

    def _map(self, method: Callable[..., T], tasks: list[Any]) -> list[T]:
        label = f"Calling {self._feed.response.model.name}"
        return parallel_map(_apply, tasks, shared=(method, self), n_jobs=self._n_jobs, label=label)

    def _means(self, responses: Floats) -> Floats:
        """Average each run of as many responses as there are rows."""
        by_copy = responses.reshape(-1, len(self._X))
        return np.asarray(np.average(by_copy, axis=1, weights=self._weight))

    def _grid_means(
        self, inputs: Any, values: Any, names: tuple[Any, ...], needed: Bools
    ) -> Floats:
        n_rows = len(self._X)
        means = np.zeros(needed.shape)
        cells = np.argwhere(needed)
        step = max(1, _RESPONSES_AT_ONCE // n_rows)
        for start in range(0, len(cells), step):
            points = tuple(cells[start : start + step].T)
            donors = {name: np.repeat(at, n_rows) for name, at in zip(names, points, strict=True)}
            rows = np.tile(np.arange(n_rows), len(points[0]))
            means[points] = self._means(self._evaluate(inputs, rows, values, donors))
        return means

    def _summary(
        self,
        inputs: Any,
        values: Any,
        own: Floats,
        name: Any,
        candidates: Candidates,
        summarise: Callable[[Any, Floats], T],
    ) -> T:
        index = candidates.index
        responses = np.repeat(own[None], len(index), axis=0)
        changed = np.full(index.shape, len(self._columns_of(name)) > 0)
        if candidates.values is None:
            codes = pd.factorize(self._X[name])[0]
            changed &= codes[index] != codes
        if changed.any():
            rows = np.nonzero(changed)[1]
            responses[changed] = self._evaluate(inputs, rows, values, {name: index[changed]})
        return summarise(name, responses)

    def _columns_of(self, name: Any) -> Ints:
        return np.flatnonzero(self._source == self._X.columns.get_loc(name))

    def _evaluate(self, inputs: Any, rows: Ints, values: Any, donors: Mapping[Any, Ints]) -> Floats:
        """Respond to some rows of `inputs`, with features taken from some rows of `values`."""
        changes = [(at, index) for name, index in donors.items() for at in self._columns_of(name)]
        if isinstance(inputs, np.ndarray):
            # A grid of fractions widens an array of whole numbers.
            inputs = inputs.astype(np.result_type(inputs, values), copy=False)
        responses = []
        for start in range(0, len(rows), step := batch_size(inputs)):
            part = slice(start, start + step)
            # A fresh copy each time, since a model may write to its input.
            batch = inputs.take(rows[part], axis=0)
            if isinstance(batch, np.ndarray):
                for position, index in changes:
                    batch[:, position] = values[:, position][index[part]]
            else:
                batch.index = pd.RangeIndex(len(batch))
                for position, index in changes:
                    batch.isetitem(position, pick(values.iloc[:, position], index[part]))
            responses.append(self._feed.respond(batch))
        return np.concatenate(responses)

    def _hybrid_means(self, parents: Any, coalitions: Bools) -> Floats:
        step = max(1, batch_size(parents) // len(self._X))
        responses, donors = [], np.arange(len(self._X))
        for start in range(0, len(coalitions), step):
            members = coalitions[start : start + step, None]
            responses.append(self._feed.respond(hybrids(parents, len(donors), donors, members)))
        return self._means(np.concatenate(responses))


def _apply(shared: tuple[Callable[..., T], BlackBox], arguments: tuple[Any, ...]) -> T:
    method, engine = shared
    return method(engine, *arguments)


def batch_size(inputs: Any) -> int:
    """Return how many rows to give the model at once."""
    return _ARRAY_BATCH if isinstance(inputs, np.ndarray) else _FRAME_BATCH


def hybrids(parents: Any, own: int, donors: Ints, members: Bools) -> Any:
    """Mix rows of `parents`: a coalition's columns from row `own`, and the others from a donor.

    `members` has shape (n_coalitions, 1 or n_donors, n_columns), and the donors vary fastest.
    """
    if isinstance(parents, np.ndarray):
        return np.where(members, parents[own], parents[donors]).reshape(-1, parents.shape[1])
    columns = {
        name: pick(column, np.where(members[:, :, at], own, donors).ravel())
        for at, (name, column) in enumerate(parents.items())
    }
    return pd.DataFrame(columns, copy=False)
