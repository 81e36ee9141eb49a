"""The engine for any model: build the altered rows, and call it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from seatrial._parallel import parallel_map
from seatrial.tabular._explain.engine import Candidates, Grids, Mask, Pair, T
from seatrial.tabular._explain.response import Response
from seatrial.tabular._trees.ensemble import Floats, Ints

# Enough to hide the cost of a call, and few enough for a network's layers to stay in cache.
_BATCH = 5000
_RESPONSES_AT_ONCE = 1 << 20

# For each feature to change, some values and the position among them for each evaluation.
_Changes = Mapping[Any, tuple["pd.Series[Any]", Ints]]


class BlackBox:
    """An `Engine` that knows nothing of the model but its response."""

    def __init__(
        self, response: Response, X: pd.DataFrame, weight: Floats | None, n_jobs: int | None = None
    ) -> None:
        self._response, self._X, self._weight, self._n_jobs = response, X, weight, n_jobs
        self._position = {name: at for at, name in enumerate(response.model.features)}
        inputs = response.model.inputs(X)
        self._inputs = inputs if isinstance(inputs, pd.DataFrame) else np.ascontiguousarray(inputs)

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self._response(self._response.model.inputs(frame))

    def dependence(
        self, grids: Grids, pairs: Mapping[Pair, Mask]
    ) -> tuple[dict[Any, Floats], dict[Pair, Floats]]:
        needed = {(name,): np.ones(len(grid), dtype=bool) for name, grid in grids.items()}
        tasks = [
            ({name: grids[name] for name in names}, cells)
            for names, cells in (*needed.items(), *pairs.items())
        ]
        means = self._map(BlackBox._grid_means, tasks)
        return dict(zip(grids, means, strict=False)), dict(
            zip(pairs, means[len(grids) :], strict=True)
        )

    def replaced(
        self, candidates: Mapping[Any, Candidates], summarise: Callable[[Any, Floats], T]
    ) -> dict[Any, T]:
        own = self._evaluate(np.arange(len(self._X)), {})
        tasks = [(name, each, own, summarise) for name, each in candidates.items()]
        return dict(zip(candidates, self._map(BlackBox._summary, tasks), strict=True))

    def coalition_values(self, row: pd.DataFrame, coalitions: Mask) -> Floats:
        step = max(1, 20 * _BATCH // len(self._X))
        model = self._response.model
        members = coalitions[:, self._X.columns.get_indexer(pd.Index(model.features))]
        parents = model.inputs(pd.concat([self._X, row], ignore_index=True))
        tasks = [(parents, members[at : at + step]) for at in range(0, len(members), step)]
        return np.concatenate(self._map(BlackBox._hybrid_means, tasks))

    def _map(self, method: Callable[[BlackBox, Any], T], tasks: list[Any]) -> list[T]:
        label = f"Calling {self._response.model.name}"
        return parallel_map(method, tasks, shared=self, n_jobs=self._n_jobs, label=label)

    def _means(self, responses: Floats) -> Floats:
        """Average each run of as many responses as there are rows."""
        by_copy = responses.reshape(-1, len(self._X))
        return np.asarray(np.average(by_copy, axis=1, weights=self._weight))

    def _grid_means(self, task: tuple[Grids, Mask]) -> Floats:
        grids, needed = task
        n_rows = len(self._X)
        means = np.zeros(needed.shape)
        cells = np.argwhere(needed)
        step = max(1, _RESPONSES_AT_ONCE // n_rows)
        for start in range(0, len(cells), step):
            points = tuple(cells[start : start + step].T)
            changes = {
                name: (grid, np.repeat(along, n_rows))
                for (name, grid), along in zip(grids.items(), points, strict=True)
            }
            rows = np.tile(np.arange(n_rows), len(points[0]))
            means[points] = self._means(self._evaluate(rows, changes))
        return means

    def _summary(self, task: tuple[Any, Candidates, Floats, Callable[[Any, Floats], T]]) -> T:
        name, candidates, own, summarise = task
        index, column = candidates.index, self._X[name]
        responses = np.repeat(own[None], len(index), axis=0)
        if candidates.values is None:
            values, codes = column, pd.factorize(column)[0]
            changed = codes[index] != codes
        else:
            values, changed = candidates.values, np.ones(index.shape, dtype=bool)
        if name in self._position and changed.any():
            changes = {name: (values, index[changed])}
            responses[changed] = self._evaluate(np.nonzero(changed)[1], changes)
        return summarise(name, responses)

    def _evaluate(self, rows: Ints, changes: _Changes) -> Floats:
        """Return the response to some rows, which may repeat, with some features changed."""
        inputs = self._inputs
        columns = {
            self._position[name]: (self._as_input(values), index)
            for name, (values, index) in changes.items()
            if name in self._position
        }
        if isinstance(inputs, np.ndarray):
            # A grid of fractions widens an array of whole numbers.
            dtype = np.result_type(inputs, *(values for values, _ in columns.values()))
            inputs = inputs.astype(dtype, copy=False)
        responses = []
        for start in range(0, len(rows), _BATCH):
            part = slice(start, start + _BATCH)
            # A fresh copy each time, since a model may write to its input.
            batch = inputs.take(rows[part], axis=0)
            for position, (values, index) in columns.items():
                if isinstance(batch, np.ndarray):
                    batch[:, position] = values[index[part]]
                else:
                    batch.isetitem(position, _column(values, index[part], batch.index))
            if isinstance(batch, pd.DataFrame):
                batch.index = pd.RangeIndex(len(batch))
            responses.append(self._response(batch))
        return np.concatenate(responses)

    def _as_input(self, values: pd.Series[Any]) -> Any:
        if isinstance(self._inputs, pd.DataFrame):
            return values
        if isinstance(values.dtype, np.dtype):
            return values.to_numpy()
        return values.to_numpy(np.float64, na_value=np.nan)

    def _hybrid_means(self, task: tuple[Any, Mask]) -> Floats:
        """Mix the last of the parents, which is the row to explain, into each of the others."""
        parents, coalitions = task
        n_rows = len(self._X)
        step = max(1, _BATCH // n_rows)
        responses = []
        for start in range(0, len(coalitions), step):
            members = coalitions[start : start + step, None, :]
            if isinstance(parents, np.ndarray):
                batch = np.where(members, parents[-1], parents[:-1]).reshape(-1, parents.shape[1])
            else:
                donors = np.where(members.T, n_rows, np.arange(n_rows)[:, None])
                batch = _hybrids(parents, donors.transpose(0, 2, 1).reshape(len(donors), -1))
            responses.append(self._response(batch))
        return self._means(np.concatenate(responses))


def _column(values: pd.Series[Any], positions: Ints, index: pd.Index) -> pd.Series[Any]:
    # The dtype is named, or pandas would turn a column of objects into one of strings.
    return pd.Series(values.array.take(positions), index=index, dtype=values.dtype, copy=False)


def _hybrids(parents: pd.DataFrame, donors: Ints) -> pd.DataFrame:
    """Take each column's values from its own list of rows."""
    index = pd.RangeIndex(donors.shape[1])
    columns = {
        name: _column(column, rows, index)
        for (name, column), rows in zip(parents.items(), donors, strict=True)
    }
    return pd.DataFrame(columns, copy=False)
