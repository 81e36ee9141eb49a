"""What pandas 2 and pandas 3 do differently, done alike.

pandas 2 keeps text as objects, spells a missing value "nan" when it casts to text, parses dates
into nanoseconds, and lets a shallow copy write through to its original. Its options are the user's,
so none is set here.
"""

from __future__ import annotations

import contextlib
from datetime import datetime
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

Labelled = TypeVar("Labelled", pd.DataFrame, "pd.Series[Any]")
Labels = TypeVar("Labels", bound="pd.Index[Any]")
Values = TypeVar("Values", pd.DataFrame, "pd.Series[Any]", "pd.Index[Any]")

# Models and their column selectors expect text in the type that this pandas gives it.
TEXT: Any = pd.Series([""]).dtype
_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
# Four digits that may be a year which nanoseconds since 1970 cannot count to.
_FAR_YEAR = r"0\d{3}|1[0-6]\d\d|2[2-9]\d\d|[3-9]\d{3}"


def own_copy(table: Labelled) -> Labelled:
    """Return a copy whose changes cannot reach `table`: a lazy one, where pandas has those."""
    return table.copy(deep=not _COPIES_ON_WRITE)


def joinable(labels: Labels) -> Labels:
    """Drop the frequency of dates, with which pandas 2.2 joins them as if in nanoseconds."""
    is_regular = isinstance(labels, pd.DatetimeIndex) and labels.freq is not None
    return type(labels)(labels, freq=None) if is_regular else labels  # type: ignore[call-overload]


def as_text(values: Values) -> Values:
    """Spell each value, and leave a missing one missing.

    >>> as_text(pd.Series([1.5, None])).tolist()
    ['1.5', nan]
    """
    return values.astype(str).where(values.notna(), np.nan)


def text_column(cells: list[Any] | pa.Array | pa.ChunkedArray) -> pd.Series[Any]:
    """Return strings as a column of text, with NaN for each that is missing."""
    if isinstance(TEXT, pd.StringDtype):
        return pd.Series(pd.array(cells, dtype=TEXT), copy=False)
    # Arrow's conversion makes one object of equal strings.
    objects = np.array(cells if isinstance(cells, list) else cells.to_pandas(), dtype=object)
    objects[pd.isna(objects)] = np.nan
    return pd.Series(objects, dtype=object, copy=False)


def holds_text(column: pd.Series[Any]) -> bool:
    """Say whether a column is text, in the type that this pandas gives it."""
    return column.dtype == TEXT and pd.api.types.infer_dtype(column.dropna()) in ("string", "empty")


def parse_dates(text: pd.Index[str], form: str) -> pd.DatetimeIndex:
    """Read dates of any year, in this pandas' own unit if it holds them. NaT marks what is no date.

    >>> parse_dates(pd.Index(["9999-12-31", "soon"]), "ISO8601").year.tolist()
    [9999.0, nan]
    """
    parsed = pd.to_datetime(text, format=form, errors="coerce", cache=False)
    if parsed.unit != "ns":
        return parsed.as_unit("us")
    missed = np.flatnonzero(parsed.isna())
    if parsed.tz is not None or not missed.size:
        return parsed
    stamps, is_far = parsed.to_numpy().astype("datetime64[us]"), False
    for at in missed[text[missed].str.contains(_FAR_YEAR, na=False)]:
        with contextlib.suppress(ValueError):
            cell = text[at]
            far = (
                datetime.fromisoformat(cell) if form == "ISO8601" else datetime.strptime(cell, form)
            )
            if not pd.Timestamp.min.year < far.year < pd.Timestamp.max.year:
                stamps[at], is_far = far, True
    return pd.DatetimeIndex(stamps) if is_far else parsed
