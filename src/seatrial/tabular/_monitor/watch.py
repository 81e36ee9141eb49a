"""One column as the baseline had it, against which the same column of any batch is counted."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Integers
from seatrial.tabular._core import quality
from seatrial.tabular._core.bins import Bins, LevelBins, level_bins, tie_aware_bins
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.drift import MOST_LEVELS
from seatrial.tabular._core.edges import rounded_labels
from seatrial.tabular._core.special import holds_code

KINDS = (quality.MISSING, quality.HIGH, quality.LOW, quality.NEW_LEVEL, quality.NEW_CODE)
# Text of which this share is unique is a key or a remark, and its levels mean nothing.
_MOST_UNIQUE = 0.5


@dataclass(frozen=True, eq=False)
class ColumnWatch:
    """A column's bins and its usual values.

    Attributes
    ----------
    bins : Bins or None
        None for a column that must move on, such as a date or a key. Only its gaps count.
    unseen : float
        The share of further rows that would bring a new level, though nothing had changed.
    is_feature : bool
        False for a protected column that the model does not read. Only its faults count.
    """

    name: Any
    bins: Bins | None
    expected: quality.Expected
    unseen: float = 0.0
    is_feature: bool = True

    @classmethod
    def fit(cls, column: pd.Series[Any], codes: Collection[Any], *, moves_on: bool) -> ColumnWatch:
        kind = kind_of(column)
        is_key = kind == "level" and quality.unseen_share(column) > _MOST_UNIQUE
        if moves_on or is_key or kind in ("datetime", "timedelta"):
            return cls(column.name, None, quality.Expected(None, None, ()))
        expected = quality.Expected.fit(column, codes)
        unseen = 0.0 if expected.levels is None else quality.unseen_share(column)
        amounts = column[~holds_code(column, codes)] if codes else column
        return cls(column.name, drift_bins(amounts), expected, unseen)

    def sort(self, column: pd.Series[Any]) -> tuple[Integers | None, dict[str, Bools]]:
        """Return each row's bin, and the rows with each kind of fault."""
        if self.bins is None:
            return None, self.expected.faults(column)
        rows = None
        if self._is_usual(column):
            return self.bins.compact_codes(column), {}
        if isinstance(self.bins, LevelBins):
            # Text is hashed once, and all else is done on its few distinct values.
            rows, distinct = pd.factorize(column, use_na_sentinel=False)
            column = pd.Series(distinct)
        codes, faults = self.bins.compact_codes(column), self.expected.faults(column)
        if quality.NEW_CODE in faults:
            codes = np.where(faults[quality.NEW_CODE], self.bins.missing_code, codes)
        faults = {kind: held for kind, held in faults.items() if held.any()}
        if rows is None:
            return codes, faults
        return codes[rows], {kind: held[rows] for kind, held in faults.items()}

    def _is_usual(self, column: pd.Series[Any]) -> bool:
        """Clear most batches of numbers by their ends, which any missing value makes NaN."""
        fences = self.expected.fences
        if fences is None or self.expected.codes or column.dtype.kind not in "iuf":
            return False
        values = as_numbers(column)
        return bool(fences[0] <= values.min() and values.max() <= fences[1])


def drift_bins(column: pd.Series[Any]) -> Bins:
    """Return the bins of the verdict's PSI, from the baseline alone."""
    if has_few_values(column) and (kind_of(column) == "level" or column.notna().any()):
        return level_bins(column, max_levels=MOST_LEVELS)
    bins = tie_aware_bins(column, 10)
    return replace(bins, names=rounded_labels(bins, as_numbers(column)))
