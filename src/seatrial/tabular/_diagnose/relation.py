"""How the target depends on the features, by a small model that knows no train from test.

It is fitted on both alike, so whatever it overfits, it overfits on both sides.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.bins import Bins, RangeBins, level_bins, tie_aware_bins
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.rows import Rows

_MOST_ROWS = 20_000
_BINS = 48
_MOST_OUTPUTS = 5
_TAIL = 0.002


class Relation:
    """A linear fit of some values on binned features, and a small booster of what that leaves."""

    def __init__(
        self, sides: Sequence[Rows], values: Sequence[Floats], rng: np.random.Generator
    ) -> None:
        share = _MOST_ROWS / sum(map(len, sides))
        chosen = [np.flatnonzero(rng.random(len(side)) < share) for side in sides]
        names = list(sides[0].features)
        parts = [side.masked[names].iloc[at] for side, at in zip(sides, chosen, strict=True)]
        frame = pd.concat(parts, ignore_index=True)
        y = np.concatenate([own[at] for own, at in zip(values, chosen, strict=True)])
        self._bins = {name: _bins(frame[name]) for name in names}
        is_range = np.array([isinstance(bins, RangeBins) for bins in self._bins.values()])
        # Trees could tell the sides apart by a serial number, and learn each one's relation.
        self._shared = np.array([not _tells_sides([part[n] for part in parts]) for n in names])
        codes = self._codes(frame)
        # Each bin stands for its rank, or a level for its mean, which gives trees an order too.
        self._tables = [
            np.repeat(np.arange(len(bins))[:, None], y.shape[1], axis=1)
            if ranged
            else _shrunk_means(own, len(bins), y)
            for bins, ranged, own in zip(self._bins.values(), is_range, codes, strict=True)
        ]
        self._fits = [self._fit(self._matrix(codes, k), y[:, k], rng) for k in range(y.shape[1])]

    def predict(self, rows: Rows) -> Floats:
        """Return the expected values, with a column for each."""
        codes, columns = self._codes(rows.masked), []
        for k, (intercept, slopes, booster) in enumerate(self._fits):
            X = self._matrix(codes, k)
            columns.append(intercept + X @ slopes + booster.predict(self._for_trees(X, slopes)))
        return np.column_stack(columns)

    def _codes(self, frame: pd.DataFrame) -> list[Ints]:
        return [bins.codes(frame[name]) for name, bins in self._bins.items()]

    def _matrix(self, codes: list[Ints], k: int) -> Floats:
        pairs = zip(self._tables, codes, strict=True)
        return np.column_stack([table[own, k] for table, own in pairs]).astype(np.float64)

    def _for_trees(self, X: Floats, slopes: Floats) -> Floats:
        shared = X[:, self._shared]
        return np.column_stack([shared, shared @ slopes[self._shared]])

    def _fit(self, X: Floats, y: Floats, rng: np.random.Generator) -> tuple[float, Floats, Any]:
        # Imported here, so that the verdict on one file of scores does not wait for scikit-learn.
        from seatrial.tabular._diagnose.auxiliary import fit_booster

        centre, scale = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1.0)
        Z = (X - centre) / scale
        slopes = np.linalg.solve(Z.T @ Z + 10 * np.eye(Z.shape[1]), Z.T @ (y - y.mean())) / scale
        intercept = float(y.mean() - centre @ slopes)
        booster = fit_booster(
            self._for_trees(X, slopes),
            y - intercept - X @ slopes,
            None,
            rng,
            max_iter=int(np.clip(len(y) // 200, 10, 40)),
            learning_rate=0.25,
            max_leaf_nodes=6,
            min_samples_leaf=30,
            max_bins=63,
        )
        return intercept, slopes, booster


def outcomes(sides: Sequence[Rows], *, classify: bool) -> list[Floats]:
    """Return each side's target as columns: the commonest classes, or an amount less its tails."""
    y = np.concatenate([side.y for side in sides])
    if not classify:
        low, high = np.quantile(y, [_TAIL, 1 - _TAIL], method="nearest")
        # An amount that is nearly always zero is all tail.
        ends = (low, high) if np.mean((low < y) & (y < high)) > 0.05 else (None, None)
        return [np.clip(side.y, *ends)[:, None] for side in sides]
    commonest = np.argsort(-np.bincount(y), kind="stable")[:_MOST_OUTPUTS]
    classes = np.array([1]) if sides[0].n_outputs == 1 else commonest
    return [(side.y[:, None] == classes).astype(np.float64) for side in sides]


def _bins(column: pd.Series[Any]) -> Bins:
    if kind_of(column) == "level":
        return level_bins(column, max_levels=_BINS)
    return tie_aware_bins(column, _BINS)


def _tells_sides(columns: Sequence[pd.Series[Any]]) -> bool:
    """Say whether one side's values all come before the other's."""
    if any(kind_of(column) == "level" or not column.notna().any() for column in columns):
        return False
    spans = [(np.nanmin(values), np.nanmax(values)) for values in map(as_numbers, columns)]
    return bool(max(low for low, _ in spans) > min(high for _, high in spans))


def _shrunk_means(codes: Ints, n_bins: int, y: NDArray[Any]) -> Floats:
    rows = np.bincount(codes, minlength=n_bins)
    totals = np.column_stack([np.bincount(codes, own - own.mean(), n_bins) for own in y.T])
    return np.asarray(totals / (rows[:, None] + 10))
