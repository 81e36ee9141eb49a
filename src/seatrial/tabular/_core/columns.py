"""One view of a pandas column, whatever its dtype: as numbers, or as levels."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Floats, Ints

Kind = Literal["number", "datetime", "timedelta", "level"]

# A column of numbers with fewer distinct values than this is read as codes for categories.
FEW_LEVELS = 5
_FEW_TIMES = 12

_INFERRED: dict[str, Kind] = {
    "integer": "number",
    "floating": "number",
    "mixed-integer-float": "number",
    "decimal": "number",
    "date": "datetime",
    "datetime": "datetime",
    "timedelta": "timedelta",
}
_DTYPE_KINDS: dict[str, Kind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "M": "datetime",
    "m": "timedelta",
}


def kind_of(column: pd.Series[Any]) -> Kind:
    """Say what a column holds. Text, booleans and the category dtype are levels."""
    if column.dtype == object:
        return _INFERRED.get(pd.api.types.infer_dtype(column, skipna=True), "level")
    if isinstance(column.dtype, pd.ArrowDtype) and pd.api.types.is_numeric_dtype(column.dtype):
        return "number"  # Arrow decimals have no NumPy kind.
    return _DTYPE_KINDS.get(column.dtype.kind, "level")


def is_retyped(first: pd.Series[Any], second: pd.Series[Any]) -> bool:
    """Say whether one sample of a column holds text where the other holds numbers or times."""
    return any(
        kind_of(text) == "level" != kind_of(other)
        and other.notna().any()
        and any(isinstance(level, str) for level in text.unique())
        for text, other in ((first, second), (second, first))
    )


def has_order(column: pd.Series[Any]) -> bool:
    """Say whether a column's values have an order of their own, which the alphabet is not."""
    return kind_of(column) != "level" or bool(getattr(column.dtype, "ordered", False))


def has_few_values(column: pd.Series[Any], most: int = 12) -> bool:
    """Say whether a column holds levels, or so few numbers that each deserves its own bin."""
    if kind_of(column) == "level":
        return True
    # The head settles it for nearly every measurement, without hashing a million rows.
    return column.iloc[:1000].nunique() <= most and column.nunique() <= most


def is_categorical(column: pd.Series[Any]) -> bool:
    """Say whether a column holds levels, or fewer than five distinct numbers or times."""
    return has_few_values(column, FEW_LEVELS - 1)


def as_numbers(column: pd.Series[Any]) -> Floats:
    """Return a column as floats, with NaN for missing. The result may be a read-only view.

    Times become microseconds (since 1970 in UTC, for dates), which floats hold exactly.
    """
    kind = kind_of(column)
    if kind in ("datetime", "timedelta"):
        plain = column.astype(object) if isinstance(column.dtype, pd.ArrowDtype) else column
        times: NDArray[Any]
        if kind == "datetime":
            stamps = pd.DatetimeIndex(pd.to_datetime(plain, utc=True))
            times = stamps.tz_localize(None).as_unit("us").to_numpy()
        else:
            times = pd.TimedeltaIndex(pd.to_timedelta(plain)).as_unit("us").to_numpy()
        return np.where(np.isnat(times), np.nan, times.view(np.int64))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb":
        return np.asarray(column.to_numpy(), dtype=np.float64)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def factorize(column: pd.Series[Any]) -> tuple[Ints, list[Any]]:
    """Return each row's code (-1 for missing) and the levels in use, as plain values.

    Levels are sorted; those of a category dtype keep that dtype's order.
    """
    codes, uniques = pd.factorize(column)
    levels = [level.item() if isinstance(level, np.generic) else level for level in uniques]
    # Arrow and nullable floats can hold a NaN that pandas does not count as missing.
    present = [i for i, level in enumerate(levels) if level == level]
    if isinstance(column.dtype, pd.CategoricalDtype):
        position = column.dtype.categories.get_indexer(pd.Index(levels, dtype=object))
        order = sorted(present, key=position.__getitem__)
    else:
        try:
            order = sorted(present, key=levels.__getitem__)
        except TypeError:  # Numbers among text.
            order = sorted(present, key=lambda i: str(levels[i]))
    rank = np.full(len(levels) + 1, -1, dtype=np.intp)
    rank[order] = np.arange(len(order))
    return rank[codes], [levels[i] for i in order]


def coded_like(column: pd.Series[Any], dtype: pd.CategoricalDtype) -> pd.Series[Any]:
    """Return a column as categories with the codes of `dtype`, and any new levels after them."""
    if new := [level for level in factorize(column)[1] if level not in dtype.categories]:
        dtype = pd.Categorical([], dtype=dtype).add_categories(new).dtype
    # Between unordered categories with the same levels, astype would keep the old codes.
    return column.astype(object).astype(dtype)


def cuts_by_level(column: pd.Series[Any]) -> bool:
    """Say whether a categorical column is best binned by level. Many times make ranges instead."""
    return kind_of(column) not in ("datetime", "timedelta") or column.nunique() <= _FEW_TIMES
