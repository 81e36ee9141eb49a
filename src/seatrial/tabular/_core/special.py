"""Special codes: values such as -999 that stand for "unknown", and are not amounts."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list
from seatrial._arrays import Bools, Floats
from seatrial._errors import require_choice
from seatrial._words import listing
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.disclosure import FEWEST_ROWS, WITHHELD

Special = Mapping[Any, tuple[Any, ...]]

# 99, -9998, 999.9, 888 and their like. Surveys count down from the nines for each reason.
_NINES = re.compile(r"9+[5-9](\.9+)?|9\.99+|77+|88+")
_MOST_CODES = 6
_FEWEST_VALUES = 4
# With no more values than this, a column may be a list of labels, in which gaps mean nothing.
_MANY_VALUES = 20
# How far a code stands from the amounts, in units of their range.
_GAP_OF_NINES, _GAP_OF_ANY = 0.5, 5.0
_LEAST_SHARE = 0.005


def special_codes(
    frames: Sequence[pd.DataFrame], names: Iterable[Any], given: Mapping[Any, Any] | None
) -> dict[Any, tuple[Any, ...]]:
    """Return the codes that are given and, for the other named columns, those that are found."""
    codes = given_codes(given, frames[-1])
    for name in names:
        if name not in codes:
            # Each table by itself, or a shift in one could close the gap in the other.
            found = {code for frame in frames if name in frame for code in find_codes(frame[name])}
            codes[name] = tuple(sorted(found))
    return {name: own for name, own in codes.items() if own}


def given_codes(given: Mapping[Any, Any] | None, frame: pd.DataFrame) -> dict[Any, tuple[Any, ...]]:
    """Check the argument ``special``, and return each column's codes as a tuple."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(f"special={given!r} must map columns to codes, as in {{'age': [-999]}}.")
    codes = {name: tuple(as_list(own)) for name, own in given.items()}
    for name, own in codes.items():
        require_choice(name, frame.columns, argument="special")
        kind = kind_of(frame[name])
        if own and kind in ("datetime", "timedelta"):
            raise ValueError(f"special names {name!r}, which holds times. Make its codes missing.")
        if kind == "number" and not all(isinstance(code, Real) for code in own):
            raise ValueError(f"special[{name!r}]={list(own)!r} must be numbers, as the column is.")
    return codes


def find_codes(column: pd.Series[Any]) -> tuple[float, ...]:
    """Return the values at either end of a column that stand apart from it as codes do.

    Examples
    --------
    >>> find_codes(pd.Series([*range(18, 60), -999, -999, 9999]))
    (-999.0, 9999.0)
    """
    if kind_of(column) != "number":
        return ()
    numbers = as_numbers(column)
    numbers = numbers[np.isfinite(numbers)]
    # Nearly every measurement is settled here, without sorting it.
    if not len(numbers) or not any(
        _has_nines(end) or np.count_nonzero(numbers == end) > 1
        for end in (numbers.min(), numbers.max())
    ):
        return ()
    values, rows = np.unique(numbers, return_counts=True)
    most = min(_MOST_CODES, len(values))
    splits = [(low, high) for low in range(most + 1) for high in range(most + 1)]
    # The most codes first, since one that is left in stretches the range of the amounts.
    for low, high in sorted(splits, key=sum, reverse=True):
        stop = len(values) - high
        if stop - low >= _FEWEST_VALUES and _are_codes(values, rows, low, stop):
            return tuple(np.r_[values[:low], values[stop:]].tolist())
    return ()


def _has_nines(value: float) -> bool:
    # Seven digits hide the noise of a float32, but a whole number keeps all of its own.
    digits = f"{abs(value):.0f}" if value % 1 == 0 else f"{abs(value):.7g}"
    return bool(_NINES.fullmatch(digits))


def _are_codes(values: Floats, rows: Any, start: int, stop: int) -> bool:
    """Say whether every value outside ``values[start:stop]`` is a code beside those inside."""
    least, most = values[start], values[stop - 1]
    many = stop - start > _MANY_VALUES
    common = max(FEWEST_ROWS, _LEAST_SHARE * rows.sum())
    for at in (*range(start), *range(stop, len(values))):
        value, held = values[at], rows[at]
        gap = max(least - value, value - most) / (most - least)
        wrong_sign = value < 0 <= least and value % 1 == 0
        if _has_nines(value):
            # A lone 97 may be an age, and a lone 999 a price.
            is_code = wrong_sign or gap >= (_GAP_OF_NINES if held >= FEWEST_ROWS else _GAP_OF_ANY)
        elif wrong_sign and value > -10:
            # A scale that merely dips below zero has its steps there, and no pile.
            is_apart = least - values[start - 1] > 1 or held >= 3 * rows[start]
            is_code = is_apart and held >= common and (many or (value <= -7 and gap >= 1))
        else:
            # Zero is a real amount, however far the others are from it.
            is_code = many and value != 0 and held >= common and gap >= _GAP_OF_ANY
        if not is_code:
            return False
    return True


def holds_code(column: pd.Series[Any], codes: Collection[Any]) -> Bools:
    """Say which rows hold one of the codes."""
    if kind_of(column) != "number":
        return column.isin(codes).to_numpy(dtype=bool)
    wanted = np.array(list(codes), dtype=np.float64)
    # A code such as 999.9 is another number in single precision.
    single = getattr(column.dtype, "numpy_dtype", column.dtype) == np.float32
    return np.isin(as_numbers(column), wanted.astype(np.float32) if single else wanted)


def without_codes(frame: pd.DataFrame, special: Special) -> pd.DataFrame:
    """Return the frame with its codes missing. Only the columns that have some are copied."""
    masked = frame.copy(deep=False)
    for name, codes in special.items():
        if name in frame.columns:
            column: Any = frame[name]
            # Whole numbers would become floats, and a level would be named 3.0.
            whole = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu"
            typed = column.convert_dtypes() if whole else column
            masked[name] = typed.mask(holds_code(column, codes))
    return masked


def code_label(code: Any, columns: Iterable[pd.Series[Any]]) -> str:
    """Word a code, unless so few rows hold it that it may be somebody's own value."""
    if 0 < sum(int(holds_code(column, [code]).sum()) for column in columns) < FEWEST_ROWS:
        return WITHHELD
    if not isinstance(code, float) or not math.isfinite(code):
        return str(code)
    return f"{code:.0f}" if code % 1 == 0 else f"{code:.7g}"


def code_labels(special: Special, frames: Sequence[pd.DataFrame]) -> dict[str, list[str]]:
    """Word each column's codes."""
    labels = {}
    for name, codes in special.items():
        columns: list[Any] = [frame[name] for frame in frames if name in frame]
        labels[str(name)] = [code_label(code, columns) for code in codes]
    return labels


def codes_note(special: Special, frames: Sequence[pd.DataFrame]) -> str:
    """Say which codes were treated as missing."""
    each = [f"{name} ({', '.join(own)})" for name, own in code_labels(special, frames).items()]
    return f"Special codes count as missing in {listing(each, most=12)}."
