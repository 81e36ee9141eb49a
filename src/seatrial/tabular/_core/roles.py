"""What a column must hold to serve as a target or as weights. `what` names it in a message."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Floats
from seatrial._words import count
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.labels import class_positions


def require_complete(column: pd.Series[Any], what: str) -> None:
    """Refuse a missing or infinite value."""
    numeric = kind_of(column) == "number"
    gaps = ~np.isfinite(as_numbers(column)) if numeric else column.isna().to_numpy()
    if gaps.any():
        raise ValueError(
            f"{what} is missing or infinite in {count(int(gaps.sum()), 'row')}, first at "
            f"position {gaps.argmax()}. Fill or drop them."
        )


def numbers_in(column: pd.Series[Any], what: str) -> Floats:
    """Return a column as floats, refusing one that holds anything else."""
    try:
        return as_numbers(column)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold numbers, not {column.dtype}: {error}.") from None


def outcomes_in(column: pd.Series[Any], classes: Sequence[Any] | None, what: str) -> NDArray[Any]:
    """Return a target as each label's position among the classes or, without any, as floats."""
    require_complete(column, what)
    if classes is None:
        return numbers_in(column, f"{what} of a regression")
    return class_positions(column, classes, what=what)


def weights_in(column: pd.Series[Any], what: str, *, is_whole: bool = True) -> Floats:
    """Return a column of finite weights, none negative, and not all zero if it `is_whole`."""
    weights = numbers_in(column, what)
    require_complete(pd.Series(weights, copy=False), what)
    if (weights < 0).any():
        raise ValueError(f"{what} is negative, first at position {np.argmax(weights < 0)}.")
    if is_whole and not weights.any():
        raise ValueError(f"{what} is zero in every row.")
    return weights


def rates_in(
    totals: Floats, column: pd.Series[Any], what: str, *, is_whole: bool = True
) -> tuple[Floats, Floats]:
    """Return each total over its exposure, and the exposures. No exposure must mean no total."""
    exposure = weights_in(column, what, is_whole=is_whole)
    if (stray := (exposure == 0) & (totals != 0)).any():
        raise ValueError(f"{what} is 0 where the target is not, at position {stray.argmax()}.")
    # A row of no exposure has no weight, and the overall rate suits any loss.
    rates = np.full(len(totals), totals.sum() / (exposure.sum() or 1))
    return np.divide(totals, exposure, out=rates, where=exposure > 0), exposure
