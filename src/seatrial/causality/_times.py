"""Where a table keeps its times and its assets, and whether its rows are in order."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from seatrial._arrays import Ints
from seatrial._words import show_label

_NAMES_OF_TIME = ("date", "time", "datetime", "timestamp", "period")
_UNIT_BY_DIGITS: dict[int, Any] = {10: "s", 13: "ms", 16: "us", 19: "ns"}


def levels_of(index: pd.Index) -> list[pd.Index]:
    return [index.get_level_values(level) for level in range(index.nlevels)]


def as_times(labels: pd.Index, *, periods_at: Any = "end") -> pd.Index | None:
    """Return the labels as times, or None. An output for a period is due when the period ends."""
    if isinstance(labels, (pd.DatetimeIndex, pd.TimedeltaIndex)):
        return labels
    if isinstance(labels, pd.PeriodIndex):
        return labels.to_timestamp(how=periods_at)
    is_dates = labels.dtype.kind == "M" or labels.inferred_type in ("date", "datetime")
    return pd.DatetimeIndex(labels) if is_dates else None


def as_array(labels: pd.Index) -> np.ndarray:
    """Return labels as an array, with zoned times in UTC. Arrays compare across resolutions."""
    is_zoned = isinstance(labels, pd.DatetimeIndex) and labels.tz is not None
    return (pd.DatetimeIndex(labels).tz_convert(None) if is_zoned else labels).to_numpy()


def input_times(labels: pd.Index) -> pd.Index | None:
    """Return an input's labels as times, even if they are still text, as ``read_csv`` leaves them.

    >>> input_times(pd.Index(["13/03/2024"]))[0], input_times(pd.Index(["12/03/2024"]))
    (Timestamp('2024-03-13 00:00:00'), None)
    """
    if isinstance(labels, pd.CategoricalIndex):
        labels = pd.Index(np.asarray(labels), name=labels.name)
    if labels.dtype.kind in "iu" and _names_time(labels.name):
        return _from_digits(labels)
    if pd.api.types.infer_dtype(labels) == "string":
        return _parsed(labels)
    return as_times(labels, periods_at="start")


def _from_digits(numbers: pd.Index) -> pd.Index | None:
    """Read whole numbers such as 20240313, or counts of time since 1970."""
    dates = _parsed(numbers.astype(str))
    if dates is None and (unit := _UNIT_BY_DIGITS.get(len(str(numbers.max())))):
        return pd.DatetimeIndex(pd.to_datetime(numbers, unit=unit))
    return dates


def _parsed(text: pd.Index) -> pd.Index | None:
    """Return the dates, if one format fits them all and no other does."""
    written = text.dropna()
    if written.empty:
        return None
    day_first = [False] if written[0][:4].isdigit() else [False, True]
    with warnings.catch_warnings(action="ignore"):
        forms = {guess_datetime_format(written[0], dayfirst=each) or "" for each in day_first}
    readings = [
        pd.to_datetime(text, format=form, errors="coerce", utc="%z" in form)
        for form in forms
        if "%d" in form and "%Y" in form
    ]
    fitting = [reading for reading in readings if len(reading.dropna()) == len(written)]
    return fitting[0] if len(fitting) == 1 else None


def time_column(frame: pd.DataFrame) -> "pd.Series[Any] | None":
    """Return the column that tells the time, if the index does not."""
    if any(input_times(level) is not None for level in levels_of(frame.index)):
        return None
    columns = [column for _, column in frame.items() if column.dtype.kind in "iuOM"]
    read = ((column, input_times(pd.Index(column))) for column in columns)
    dated = [(column, times) for column, times in read if times is not None and times.nunique() > 1]
    if ordered := [column for column, times in dated if times.is_monotonic_increasing]:
        return max(ordered, key=pd.Series.nunique)
    if frame.index.nlevels > 1:
        return None
    keys = [column for column in columns if column.dtype.kind != "M"]
    for column, times in dated:
        # One asset after another, each in order.
        is_time = not times.hasnans and (_names_time(column.name) or not times.is_unique)
        if is_time and any(_rises_within(times, key) for key in keys):
            return column
    for key in keys:
        is_shared = _names_time(key.name) and not key.is_unique
        is_dated = any(key is column for column, _ in dated)
        if is_shared and not is_dated and key.is_monotonic_increasing:
            return key
    # Taken row by row, a file that is newest first would pass with all its windows reversed.
    for column, times in dated:
        if _names_time(column.name) or times.is_monotonic_decreasing:
            require_order(times, groups=[], sortable=True)
    return None


def asset_column(frame: pd.DataFrame, steps: Ints) -> Hashable:
    """Return the name of the column that tells apart the rows of one step, or None."""
    if frame.index.nlevels > 1 or steps.max() + 1 == len(steps):
        return None
    for name, column in frame.select_dtypes(["object", "string", "category", "integer"]).items():
        codes = pd.factorize(column.astype(str))[0]
        recurs = 2 * codes.max() < len(codes)
        if recurs and pd.MultiIndex.from_arrays([steps, codes]).is_unique:
            return name
    return None


def require_order(stamps: pd.Index, *, groups: list[pd.Index], sortable: bool) -> None:
    if stamps.hasnans:
        raise ValueError(f"data has no time in row {int(stamps.isna().argmax())}. Drop that row.")
    ranks = pd.Series(pd.factorize(stamps, sort=sortable)[0])
    # A panel may run through one asset after another, as long as each is in order.
    moves = ranks.groupby(list(groups)).diff() if groups else ranks.diff()
    if (backward := np.flatnonzero(moves < 0)).size:
        row = int(backward[0])
        raise ValueError(
            f"data must be in time order, but row {row} ({show_label(stamps[row])}) comes after "
            "a later time. Sort it, oldest first."
        )


def _names_time(name: Hashable) -> bool:
    return str(name).casefold() in _NAMES_OF_TIME


def _rises_within(times: pd.Index, key: "pd.Series[Any]") -> bool:
    moves = pd.Series(times).groupby(key.astype(str).to_numpy()).diff().dropna()
    return bool(2 * len(moves) > len(times) and (moves > pd.Timedelta(0)).all())
