"""The encoded matrix, on which distances are measured and auxiliary models are fitted."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial.tabular._core.bins import LevelBins, level_bins
from seatrial.tabular._core.columns import as_numbers, cuts_by_level
from seatrial.tabular._core.metrics import weighted_mean_and_sd
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.special import Special, without_codes

# Rarer levels share one column, or an identifier would make the matrix square.
MAX_LEVELS = 64


@dataclass(frozen=True)
class _Standardised:
    """Missing values take the median, and infinite ones the nearest finite value."""

    median: float
    least: float
    greatest: float
    mean: float = 0.0
    sd: float = 1.0
    width = 1

    @classmethod
    def fit(cls, column: pd.Series[Any], weight: Floats | None) -> _Standardised:
        values = as_numbers(column)
        finite = values[np.isfinite(values)]
        if not len(finite):
            return cls(0.0, 0.0, 0.0)
        fills = float(np.median(finite)), finite.min(), finite.max()
        mean, sd = weighted_mean_and_sd(cls(*fills).encode(column)[:, 0], weight)
        return cls(*fills, mean, sd if sd > 0 else 1.0)

    def encode(self, column: pd.Series[Any]) -> Floats:
        filled = np.nan_to_num(
            as_numbers(column), nan=self.median, neginf=self.least, posinf=self.greatest
        )
        return ((filled - self.mean) / self.sd)[:, np.newaxis]


@dataclass(frozen=True, eq=False)
class _OneHot:
    bins: LevelBins
    used: Ints

    @classmethod
    def fit(cls, column: pd.Series[Any]) -> _OneHot:
        bins = level_bins(column, max_levels=MAX_LEVELS)
        return cls(bins, np.flatnonzero(np.bincount(bins.codes(column))))

    @property
    def width(self) -> int:
        return len(self.used)

    def encode(self, column: pd.Series[Any]) -> Bools:
        return np.asarray(self.bins.codes(column)[:, np.newaxis] == self.used)


class Encoder:
    """Standardise numerical features and one-hot encode categorical ones, as on one frame.

    Attributes
    ----------
    features : tuple
    sources : ndarray of shape (n_columns,)
        For each encoded column, the position of its feature.
    numerical : ndarray of shape (n_columns,)
        Which encoded columns are standardised numbers.
    """

    def __init__(
        self,
        X: pd.DataFrame,
        categorical: Collection[Any],
        weight: Floats | None = None,
        special: Special | None = None,
    ) -> None:
        if not X.shape[1]:
            raise ValueError("The data set has no active features. See set_active_features.")
        self.features, self._special = tuple(X.columns), special or {}
        self._parts = [
            _OneHot.fit(column)
            if name in categorical and cuts_by_level(column)
            else _Standardised.fit(column, weight)
            for name, column in without_codes(X, self._special).items()
        ]
        widths = [part.width for part in self._parts]
        self.sources = np.repeat(np.arange(len(widths)), widths)
        self.numerical = np.repeat([isinstance(p, _Standardised) for p in self._parts], widths)

    @classmethod
    def of(cls, split: Rows) -> Encoder:
        """Fit on a split's active features."""
        return cls(split.X, split.categorical, split.weight, split.special)

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Return the encoded matrix of any frame that holds the features."""
        frame = without_codes(frame, self._special)
        pairs = zip(self.features, self._parts, strict=True)
        return np.hstack([part.encode(frame[name]) for name, part in pairs], dtype=np.float64)

    def shares_by_feature(self, amounts: Floats) -> Floats:
        """Sum an amount per encoded column back to the features, as shares of the total."""
        totals = np.bincount(self.sources, amounts, len(self.features))
        return np.asarray(totals / (totals.sum() or 1.0))
