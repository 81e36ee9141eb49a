"""Rows grouped by one column's quartiles or levels, or by two columns'."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Integers
from seatrial._errors import require_choice
from seatrial.tabular._core.bins import Bins, LevelBins, fit_bins
from seatrial.tabular._core.columns import as_numbers, has_few_values
from seatrial.tabular._core.edges import rounded_labels

# A slice must hold 2% of the rows, so no more levels than this can count.
_MOST_LEVELS = 50


@dataclass(frozen=True, eq=False)
class Slicing:
    """A division of the rows. `codes` gives each row's position in `names`."""

    columns: tuple[Any, ...]
    codes: Integers
    names: list[str]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def key(self) -> str:
        """The name by which a finding on these columns is waived."""
        return " & ".join(map(str, self.columns))

    def crossed(self, other: Slicing) -> Slicing:
        """Return the slices that two divisions make together."""
        codes = self.codes.astype(np.int32) * len(other) + other.codes
        names = [f"{first} and {second}" for first in self.names for second in other.names]
        return Slicing((*self.columns, *other.columns), codes, names)


def slice_by(column: pd.Series[Any], *, max_levels: int | None = _MOST_LEVELS) -> Slicing:
    """Divide rows by quartile or level, named in the data's units. Missing is a slice too."""
    bins = _bins(column, max_levels)
    if isinstance(bins, LevelBins):
        names = [f"{column.name} = {label}" for label in bins.labels]
        names[bins.other_code] = f"{column.name} is a rare level"
    else:
        labels = rounded_labels(bins, as_numbers(column))
        names = [f"{column.name} {'in ' if label[0] == '[' else ''}{label}" for label in labels]
    names[bins.missing_code] = f"{column.name} is missing"
    return Slicing((column.name,), bins.compact_codes(column), names)


def _bins(column: pd.Series[Any], max_levels: int | None) -> Bins:
    return fit_bins(
        column, "quantile", 4, categorical=has_few_values(column), max_levels=max_levels
    )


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
        bins = _bins(frame[name], None)
        if isinstance(bins, LevelBins):
            require_choice(value, bins.levels, argument=f"For {name}, reference")
        elif isinstance(value, str):
            raise ValueError(f"For {name}, reference={value!r} must be one of its values.")
        groups[name] = int(bins.codes(pd.Series([value]))[0])
    return groups
