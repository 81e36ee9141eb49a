"""SHAP values of many rows for any model, by trying orders in which the features could join.

Each background row turns into the row, one feature at a time, in some random orders and in their
reverses. An order and its reverse are exact for interactions of two features, and every order adds
up to the prediction. All rows get the same orders, so equal rows get equal values.
"""

from __future__ import annotations

from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._parallel import count_workers, parallel_map
from seatrial._sizes import require_size
from seatrial._words import count
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.blackbox import batch_size, hybrids
from seatrial.tabular._explain.columns import join
from seatrial.tabular._explain.feeding import Feed
from seatrial.tabular._explain.shapley import background_shares, choose_coalitions, shapley_values

# Up to this many features, every coalition costs at most three times what the orders do.
_MOST_ENUMERATED = 6
_FEWEST_ORDERS = 1000
_MOST_ROWS_IN_A_TASK, _PREDICTIONS_IN_A_TASK = 64, 500_000
_MOST_PREDICTIONS, _MOST_MINUTES = 1_000_000_000, 60
_WAY_OUT = "Explain fewer rows with sample_size=, or lower baseline_sample_size."


class Sampler:
    """A model's response, against one background. Its players are the model's own features."""

    def __init__(self, feed: Feed, background: Rows, rng: np.random.Generator) -> None:
        self._feed, self._features = feed, feed.response.model.features
        self._background, self._share = background.X[self._features], background_shares(background)
        self._seed = int(rng.integers(2**63))
        # Two orders for each background row are the fewest that show their own error.
        self._n_repeats = max(2, -(-_FEWEST_ORDERS // len(background)))
        d = len(self._features)
        self.is_exact = d <= _MOST_ENUMERATED
        self._cost = len(background) * (2**d if self.is_exact else 2 * self._n_repeats * (d - 1))

    def values(
        self, X: pd.DataFrame, n_jobs: int | None, max_size: int
    ) -> tuple[Floats, Floats, float]:
        """Return values and standard errors, each (n_players, n_rows), and the baseline."""
        self._require_time(X, n_jobs, max_size)
        step = int(np.clip(_PREDICTIONS_IN_A_TASK // self._cost, 1, _MOST_ROWS_IN_A_TASK))
        tasks = [X.iloc[at : at + step][self._features] for at in range(0, len(X), step)]
        label = f"Calling {self._feed.response.model.name}"
        parts = parallel_map(Sampler._explain, tasks, shared=self, n_jobs=n_jobs, label=label)
        values, errors = np.concatenate(parts, axis=2)
        baseline = self._share @ self._feed.respond(self._feed.encode(self._background))
        return values, errors, float(baseline)

    def _require_time(self, X: pd.DataFrame, n_jobs: int | None, max_size: int) -> None:
        total = len(X) * self._cost
        what = (
            f"{self._feed.response.model.name} must be sampled. For {count(len(X), 'row')}, that "
            f"takes {total:,} predictions"
        )
        require_size(total, _MOST_PREDICTIONS, max_size, what, way_out=_WAY_OUT)
        parents = self._parents(X.iloc[:1])
        donors = np.arange(min(self._cost, batch_size(parents))) % len(self._share)
        nobody = np.zeros((1, 1, len(self._features)), dtype=bool)
        started = perf_counter()
        self._respond(parents, 0, donors, nobody)
        seconds = (perf_counter() - started) * total / len(donors) / count_workers(n_jobs)
        what = f"{what}. They would need about {seconds / 60:,.0f} minutes"
        require_size(int(seconds / 60), _MOST_MINUTES, max_size, what, way_out=_WAY_OUT)

    def _parents(self, rows: pd.DataFrame) -> Any:
        """Return the background and then the rows, ready for the feed's second stage."""
        joined = {name: join(column, rows[name]) for name, column in self._background.items()}
        return self._feed.encode(pd.DataFrame(joined))

    def _respond(self, parents: Any, row: int, donors: Ints, members: Bools) -> Floats:
        """Respond to `hybrids` of a row, for coalitions of shape (n, 1 or n_donors, n_players)."""
        own, step = len(self._share) + row, max(1, batch_size(parents) // len(donors))
        batches = (
            members[at : at + step, :, self._feed.source] for at in range(0, len(members), step)
        )
        responses = [self._feed.respond(hybrids(parents, own, donors, each)) for each in batches]
        return np.concatenate(responses).reshape(len(members), len(donors))

    def _explain(self, rows: pd.DataFrame) -> Floats:
        parents, (n_rows, d) = self._parents(rows), rows.shape
        values, variances = np.zeros((2, d, n_rows))
        if self.is_exact:
            coalitions, weights = choose_coalitions(d, np.random.default_rng(self._seed))
            donors = np.arange(len(self._share))
            for row in range(n_rows):
                means = self._respond(parents, row, donors, coalitions[:, None]) @ self._share
                values[:, row] = shapley_values(coalitions, weights, means)
            return np.stack([values, variances])

        ends = self._feed.respond(parents.copy())
        for donors, turns in self._orders(batch_size(parents)):
            each = np.repeat(donors, 2 * self._n_repeats)
            members = turns < np.arange(1, d)[:, None, None]
            for row in range(n_rows):
                own = np.full(len(each), ends[len(self._share) + row])
                chain = np.vstack([ends[each], self._respond(parents, row, each, members), own])
                gains = np.take_along_axis(np.diff(chain, axis=0).T, turns, axis=1)
                paired = gains.reshape(len(donors), self._n_repeats, 2, d).mean(axis=2)
                values[:, row] += self._share[donors] @ paired.mean(axis=1)
                variances[:, row] += self._share[donors] ** 2 @ paired.var(axis=1, ddof=1)
        return np.stack([values, np.sqrt(variances / self._n_repeats)])

    def _orders(self, n_predictions: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield some background rows, and each player's turn in each of their orders."""
        rng, d = np.random.default_rng(self._seed), len(self._features)
        step = max(1, n_predictions // (2 * self._n_repeats * (d - 1)))
        for first in range(0, len(self._share), step):
            donors = np.arange(first, min(first + step, len(self._share)))
            turns = rng.permuted(np.tile(np.arange(d), (len(donors) * self._n_repeats, 1)), axis=1)
            yield donors, np.stack([turns, d - 1 - turns], axis=1).reshape(-1, d)
