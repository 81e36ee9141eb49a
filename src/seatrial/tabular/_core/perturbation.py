"""Noise added to features, to see how far predictions move."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.metrics import weighted_mean_and_sd
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.special import Special, holds_code


def add_normal_noise(
    frame: pd.DataFrame,
    scales: Mapping[Any, float],
    rng: np.random.Generator,
    *,
    bounds: Mapping[Hashable, tuple[float, float]] | None = None,
    special: Special | None = None,
) -> pd.DataFrame:
    """Return a copy with ``scale * N(0, 1)`` added to each named column.

    Integer columns become floats, unrounded. Missing, infinite and `special` values are kept.
    Noise takes no value outside its column's ``bounds``, nor further out than it already was.
    Generators in the same state give the same draws whatever the scales.
    """
    noisy = frame.copy(deep=False)
    for name, scale in scales.items():
        values = as_numbers(frame[name])
        moved = values + scale * rng.standard_normal(len(values))
        if bounds is not None and name in bounds:
            low, high = bounds[name]
            moved = np.clip(moved, np.minimum(low, values), np.maximum(high, values))
        if special and name in special:
            moved = np.where(holds_code(frame[name], special[name]), values, moved)
        noisy[name] = floats_like(frame[name], moved)
    return noisy


def floats_like(column: pd.Series[Any], values: Floats) -> pd.Series[Any]:
    """Wrap new values for a column, in its own dtype if that is a float."""
    floats = pd.Series(values, index=column.index, copy=False)
    if column.dtype.kind != "f":
        return floats
    typed = floats.astype(column.dtype)
    # Nullable dtypes may keep NaN apart from missing.
    return typed if isinstance(column.dtype, np.dtype) else typed.mask(floats.isna())


class Perturbation:
    """Noisy copies of a split's rows. A repeat's random draws are the same at every level.

    Numerical features get ``"normal"`` or ``"quantile"`` noise. Categorical ones are redrawn, as
    are `codes`, the numbers that a model looks up. Missing values, special codes and
    constant features never change.
    """

    def __init__(
        self,
        split: Rows,
        features: Sequence[Any],
        method: str,
        n_repeats: int,
        random_state: Any,
        *,
        codes: Collection[Any] = (),
    ) -> None:
        self.frame, self._special = split.X, split.special
        self._seeds = np.random.default_rng(random_state).integers(2**63, size=n_repeats)
        self._scales: dict[Any, float] = {}
        self._donors: dict[Any, _Redraw | _QuantileShift] = {}
        for name in features:
            column = split.masked[name]
            if split.has_levels(name) or name in codes:
                self._donors[name] = _Redraw(column)
            elif method == "quantile" or kind_of(column) != "number":
                # Dates and coded levels have an order, but no value between two observed ones.
                self._donors[name] = _QuantileShift(column)
            elif (sd := weighted_mean_and_sd(as_numbers(column), split.weight)[1]) > 0:
                self._scales[name] = sd

    @property
    def n_repeats(self) -> int:
        return len(self._seeds)

    def fractional_features(self) -> list[Any]:
        """List the features of whole numbers that normal noise turns into fractions."""
        columns = {name: as_numbers(self.frame[name]) for name in self._scales}
        return [name for name, v in columns.items() if np.array_equal(v, v.round(), equal_nan=True)]

    def apply(self, level: float, repeat: int) -> pd.DataFrame:
        """Return one noisy copy."""
        if level == 0:
            return self.frame
        rng = np.random.default_rng(self._seeds[repeat])
        scales = {name: level * sd for name, sd in self._scales.items()}
        noisy = add_normal_noise(self.frame, scales, rng, special=self._special)
        for name, donors in self._donors.items():
            noisy[name] = self.frame[name].take(donors(level, rng)).set_axis(noisy.index)
        return noisy


class _Redraw:
    """Give each row, with some probability, the level of a random row."""

    def __init__(self, column: pd.Series[Any]) -> None:
        self.n_rows = len(column)
        self.present = np.flatnonzero(column.notna())

    def __call__(self, level: float, rng: np.random.Generator) -> Ints:
        donors, n = np.arange(self.n_rows), len(self.present)
        redrawn, drawn = rng.random(n) < level, self.present[(rng.random(n) * n).astype(np.intp)]
        donors[self.present[redrawn]] = drawn[redrawn]
        return donors


class _QuantileShift:
    """Give each row the value of a row nearby in rank."""

    def __init__(self, column: pd.Series[Any]) -> None:
        values = as_numbers(column)
        self.n_rows = len(values)
        self.ranked = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        ordered = values[self.ranked]
        self.first_tied = np.searchsorted(ordered, ordered, side="left")
        self.n_tied = np.searchsorted(ordered, ordered, side="right") - self.first_tied

    def __call__(self, level: float, rng: np.random.Generator) -> Ints:
        donors, n = np.arange(self.n_rows), len(self.ranked)
        rank = self.first_tied + self.n_tied * rng.random(n) + level * n * rng.uniform(-1, 1, n)
        # Reflecting at the ends keeps the distribution. Clipping would pile rows on the extremes.
        reflected = n - np.abs(n - rank % (2 * n))
        donors[self.ranked] = self.ranked[np.minimum(reflected.astype(np.intp), n - 1)]
        return donors
