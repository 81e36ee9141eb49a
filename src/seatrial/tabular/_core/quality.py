"""What a column held in the rows that a model knows, and which other rows break with that."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial.tabular._core.columns import as_numbers, factorize, has_few_values, kind_of
from seatrial.tabular._core.special import holds_code

MISSING, HIGH, LOW, NEW_LEVEL, NEW_CODE = "missing", "high", "low", "level", "code"

# The usual range leaves out this share at each end, so that one wild row does not widen it.
_TAIL = 0.001
# Far is beyond that range by this much of its width or, under a positive one, by this factor.
_MARGIN, _FACTOR = 0.5, 2


@dataclass(frozen=True, eq=False)
class Expected:
    """The levels of a column that has few, or else the range beyond which a number is far out.

    Attributes
    ----------
    codes : tuple
        Its special codes, whether or not the known rows hold them.
    """

    levels: frozenset[Any] | None
    fences: tuple[float, float] | None
    codes: tuple[Any, ...]

    @classmethod
    def fit(cls, column: pd.Series[Any], codes: Collection[Any] = ()) -> Expected:
        amounts = column[~holds_code(column, codes)] if codes else column
        if kind_of(column) in ("datetime", "timedelta") or not amounts.notna().any():
            return cls(None, None, tuple(codes))
        if kind_of(column) == "level" or (has_few_values(amounts) and _repeats(amounts)):
            return cls(frozenset(factorize(amounts)[1]), None, tuple(codes))
        return cls(None, _fences(as_numbers(amounts)), tuple(codes))

    def faults(self, column: pd.Series[Any]) -> dict[str, Bools]:
        """Return the rows with each kind of fault that the column can have. No row has two."""
        found = {MISSING: column.isna().to_numpy()}
        plain = np.ones(len(column), dtype=bool)
        if self.codes:
            found[NEW_CODE] = holds_code(column, self.codes)
            plain = ~found[NEW_CODE]
        if self.levels is not None:
            own, levels = factorize(column)
            is_new = np.array([*(level not in self.levels for level in levels), False])
            found[NEW_LEVEL] = is_new[own] & plain
        elif self.fences is not None and kind_of(column) == "number":
            values = as_numbers(column)
            found[LOW] = (values < self.fences[0]) & plain
            found[HIGH] = (values > self.fences[1]) & plain
        elif self.fences is not None:
            found[NEW_LEVEL] = ~found[MISSING] & plain
        return found


def _repeats(column: pd.Series[Any]) -> bool:
    """Say whether few values are all that there are, and not all that so few rows could show."""
    return bool(column.count() >= 3 * column.nunique())


def _fences(values: Floats) -> tuple[float, float] | None:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return None
    low, high = np.quantile(finite, [_TAIL, 1 - _TAIL], overwrite_input=True)
    margin = _MARGIN * (high - low)
    # An amount in thousands is near zero by the range, and a negative one just below it.
    floor = low / _FACTOR if low >= 0 else -np.inf
    return float(max(low - margin, floor)), float(high + margin)


def unseen_share(column: pd.Series[Any]) -> float:
    """Return the share of further rows that would bring a new level, after Good and Turing."""
    codes = pd.factorize(column)[0]
    return float(np.count_nonzero(np.bincount(codes[codes >= 0]) == 1) / len(codes))
