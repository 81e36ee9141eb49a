"""Rows divided by one column's bins or by two columns', for the checks and the suite alike."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Integers, Ints
from seatrial._errors import require_choice
from seatrial.tabular._core.auc import KERNEL_ROWS
from seatrial.tabular._core.bins import Bins, LevelBins, fit_bins
from seatrial.tabular._core.columns import as_numbers, has_few_values
from seatrial.tabular._core.edges import rounded_labels
from seatrial.tabular._core.rows import Rows

# A slice must hold 2% of the rows, so no more levels than this can count.
_MOST_LEVELS = 50


@dataclass(frozen=True, eq=False)
class Slicing:
    """Each row's cell in the grid of one column's bins, or several columns'.

    Attributes
    ----------
    shape : tuple of int
        How many of each column's bins are in the grid. Unused last ones may be left out.
    rows : ndarray or None
        The numbers by which `members` knows the rows, if not their positions.
    """

    columns: tuple[Any, ...]
    bins: tuple[Bins, ...]
    shape: tuple[int, ...]
    codes: Integers
    rows: Ints | None = None

    def __len__(self) -> int:
        return math.prod(self.shape)

    @property
    def key(self) -> str:
        """The name by which a finding on these columns is waived."""
        return " & ".join(map(str, self.columns))

    def crossed(self, other: Slicing) -> Slicing:
        """Return the slices that two divisions of the same rows make together."""
        return Slicing(
            self.columns + other.columns,
            self.bins + other.bins,
            self.shape + other.shape,
            self.codes.astype(np.intp) * len(other) + other.codes,
            self.rows,
        )

    @cached_property
    def members(self) -> list[NDArray[np.int32]]:
        """Each slice's rows."""
        rows = np.arange(len(self.codes)) if self.rows is None else self.rows
        if len(rows) >= KERNEL_ROWS:
            from seatrial.tabular._core.kernels import sort_by_code

            return sort_by_code(self.codes, rows, len(self))
        ordered = rows[np.argsort(self.codes, kind="stable")].astype(np.int32)
        return np.split(ordered, np.cumsum(np.bincount(self.codes, minlength=len(self)))[:-1])

    @property
    def sizes(self) -> Ints:
        return np.array([len(rows) for rows in self.members])

    @cached_property
    def names(self) -> list[str]:
        """Each slice in words, such as ``x = 3 and age < 30``."""
        return list(map(" and ".join, self._cells(map(_phrases, self.columns, self.bins))))

    @cached_property
    def labels(self) -> list[tuple[Any, ...]]:
        """Each slice's bin, as text, for each column."""
        return self._cells(bins.labels for bins in self.bins)

    @cached_property
    def levels(self) -> list[tuple[Any, ...]]:
        """`labels`, with each level as its own value."""
        return self._cells(
            [*bins.levels, *bins.labels[-2:]] if isinstance(bins, LevelBins) else bins.labels
            for bins in self.bins
        )

    @cached_property
    def definitions(self) -> list[tuple[Any, ...]]:
        """Each slice's level or exact edges, or None if missing, for each column."""
        return self._cells(bins.segments for bins in self.bins)

    def _cells(self, axes: Iterable[Sequence[Any]]) -> list[tuple[Any, ...]]:
        return list(product(*(axis[:n] for axis, n in zip(axes, self.shape, strict=True))))


def verdict_bins(
    column: pd.Series[Any], *, max_levels: int | None = _MOST_LEVELS, n_bins: int = 4
) -> Bins:
    """Return the bins of the checks: the levels of a column that has few, or else its quartiles."""
    bins = fit_bins(
        column, "quantile", n_bins, categorical=has_few_values(column), max_levels=max_levels
    )
    if isinstance(bins, LevelBins):
        return bins
    return replace(bins, names=rounded_labels(bins, as_numbers(column)))


def slice_by(
    column: pd.Series[Any], *, max_levels: int | None = _MOST_LEVELS, n_bins: int = 4
) -> Slicing:
    """Divide rows by their `verdict_bins`. Missing is a slice too."""
    bins = verdict_bins(column, max_levels=max_levels, n_bins=n_bins)
    return Slicing((column.name,), (bins,), (len(bins),), bins.compact_codes(column))


def slice_alike(bins: Mapping[Any, Bins], *splits: Rows) -> list[Slicing]:
    """Divide each split by the same grid of columns' bins, which further splits stretch."""
    by_column = []
    for name, own in bins.items():
        for other in splits[1:]:
            own = own.covering(other.masked[name])
        codes = [own.compact_codes(split.masked[name]) for split in splits]
        used = max(own.missing_code, *(int(each.max()) + 1 for each in codes))
        sides = zip(codes, splits, strict=True)
        by_column.append([Slicing((name,), (own,), (used,), each, s.rows) for each, s in sides])
    return [reduce(Slicing.crossed, side) for side in zip(*by_column, strict=True)]


def _phrases(column: Any, bins: Bins) -> list[str]:
    if isinstance(bins, LevelBins):
        phrases = [f"{column} = {label}" for label in bins.labels]
        phrases[bins.other_code] = f"{column} is a rare level"
    else:
        phrases = [f"{column} {'in ' if label[0] == '[' else ''}{label}" for label in bins.labels]
    phrases[bins.missing_code] = f"{column} is missing"
    return phrases


def reference_groups(frame: pd.DataFrame, protected: list[Any], reference: Any) -> dict[Any, int]:
    """Return the slice that `reference` names in each protected column that has one.

    A mapping gives a value per column, and a single value serves every column that holds it. In
    a column cut at its quartiles, a value stands for its quartile.
    """
    if reference is None:
        return {}
    if not protected:
        raise ValueError(f"reference={reference!r} needs a protected column.")
    if not isinstance(reference, Mapping):
        holders = [name for name in protected if frame[name].isin([reference]).any()]
        by_level = [name for name in holders if has_few_values(frame[name])]
        reference = dict.fromkeys(by_level or holders or protected[:1], reference)
    groups = {}
    for name, value in reference.items():
        require_choice(name, protected, argument="reference: column")
        bins = verdict_bins(frame[name], max_levels=None)
        if isinstance(bins, LevelBins):
            require_choice(value, bins.levels, argument=f"For {name}, reference")
        elif isinstance(value, str):
            raise ValueError(f"For {name}, reference={value!r} must be one of its values.")
        groups[name] = int(bins.codes(pd.Series([value]))[0])
    return groups
