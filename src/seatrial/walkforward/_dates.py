"""Taking dates from the time axis, and comparing them whatever their resolution."""

from __future__ import annotations

import datetime as dt
from typing import TypeVar

import numpy as np
import pandas as pd

from seatrial._arrays import Ints
from seatrial._series.axis import find_axis
from seatrial._words import date_label

DateLike = dt.date | np.datetime64 | str

_Table = TypeVar("_Table", pd.DataFrame, "pd.Series[float]")


class Undated(TypeError):
    """A table has no dates."""


def date_span(dates: pd.DatetimeIndex) -> str:
    """Spell the first and last of `dates` for a message."""
    return f"{date_label(dates[0])} to {date_label(dates[-1])}" if len(dates) else "no dates"


def on_dates(table: _Table, *, argument: str) -> tuple[_Table, str]:
    """Return a table indexed by its dates, with a period on its last day, and its clock."""
    # An index of distinct stamps is the whole clock, and there may be thousands of columns.
    is_stamped = isinstance(table.index, pd.DatetimeIndex) and table.index.is_unique
    searched = table.index if is_stamped else table
    axis = find_axis(searched, argument=argument, need_dates=True, periods_at="end")
    if axis is None:
        raise Undated(
            f"{argument} must have a DatetimeIndex or a column of dates, not "
            f"{type(table.index).__name__} alone. Date each row by the day on which it is known."
        )
    return table.drop(columns=list(axis.columns)).set_axis(axis.times), axis.clock


def require_timeline(dates: pd.Index[pd.Timestamp], *, argument: str) -> pd.DatetimeIndex:
    """Return `dates` if they are sorted and unique, as numeraire requires; else name the fault."""
    index = pd.DatetimeIndex(dates)
    _refuse_nat(index, argument)
    ticks = _ticks(index)
    if (backward := ticks[1:] <= ticks[:-1]).any():
        row = int(backward.argmax())
        before, date = date_label(index[row]), date_label(index[row + 1])
        fault = "is repeated" if before == date else f"comes after {before}"
        raise ValueError(f"The dates of {argument} must be sorted and unique, but {date} {fault}.")
    return index


def as_stamps(
    table: pd.DataFrame, column: str, *, argument: str, zoned: bool = False
) -> tuple[pd.DatetimeIndex, str]:
    """Return the dates in a column, with a period on its last day, and their clock."""
    name = f"{argument} column {column!r}"
    axis = find_axis(table, time=column, argument=argument, periods_at="end")
    if axis is None or (stamps := axis.dates) is None:
        raise TypeError(f"{name} must hold dates, not {table[column].dtype} numbers.")
    if stamps.tz is not None and not zoned:
        raise TypeError(
            f"{name} is tz-aware ({stamps.tz}). Give tz-naive stamps on the clock of the returns, "
            "so that a time zone cannot move a release across a decision."
        )
    _refuse_nat(stamps, name)
    return stamps, axis.clock


def as_timestamp(t: DateLike, tz: dt.tzinfo | None) -> pd.Timestamp:
    """Return `t` as a timestamp comparable with dates in zone `tz`."""
    if isinstance(t, pd.Timestamp):
        stamp = t
    elif isinstance(t, DateLike):
        stamp = pd.Timestamp(t)
    else:
        raise TypeError(f"Expected a date, not {t!r}.")
    if not isinstance(stamp, pd.Timestamp):
        raise ValueError(f"Expected a date, but {t!r} is missing (NaT).")
    if isinstance(t, str) and stamp.tz is None:
        stamp = stamp.tz_localize(tz)
    _require_same_clock(stamp.tz, tz)
    return stamp


def count_until(stamps: pd.DatetimeIndex, t: DateLike) -> int:
    """Count the sorted `stamps` that are at or before `t`."""
    stamp = as_timestamp(t, stamps.tz)
    try:
        # Rounding down to the stamps' resolution keeps "at or before" exact.
        tick = stamp.as_unit(stamps.unit).asm8.view(np.int64)
    except pd.errors.OutOfBoundsDatetime:
        return len(stamps) if stamp.year > 1970 else 0
    return int(_ticks(stamps).searchsorted(tick, side="right"))


def counts_until(stamps: pd.DatetimeIndex, dates: pd.DatetimeIndex) -> Ints:
    """Do `count_until` for each of `dates`."""
    _require_same_clock(dates.tz, stamps.tz)
    try:
        ticks = _ticks(dates.as_unit(stamps.unit))
    except pd.errors.OutOfBoundsDatetime:  # Such as the year 9999 beside nanoseconds.
        return np.array([count_until(stamps, date) for date in dates], dtype=np.intp)
    return _ticks(stamps).searchsorted(ticks, side="right")


def positions_in(timeline: pd.DatetimeIndex, dates: pd.DatetimeIndex) -> Ints:
    """Return where each of `dates` is in a sorted `timeline`, or -1 where it is not."""
    if not len(timeline) or (timeline.tz is None) != (dates.tz is None):
        return np.full(len(dates), -1, dtype=np.intp)
    if dates.unit != timeline.unit:
        try:
            return timeline.get_indexer(dates)
        except pd.errors.OutOfBoundsDatetime:  # Single timestamps compare whatever their units.
            return timeline.astype(object).get_indexer(dates.astype(object))
    known, wanted = _ticks(timeline), _ticks(dates)
    found = known.searchsorted(wanted, side="right") - 1
    return np.where(known[found] == wanted, found, -1)


def _ticks(dates: pd.DatetimeIndex) -> np.typing.NDArray[np.int64]:
    return dates.asi8


def _refuse_nat(dates: pd.DatetimeIndex, argument: str) -> None:
    if dates.hasnans:
        raise ValueError(
            f"{argument} has a missing date (NaT) at position {dates.isna().argmax()}."
        )


def _require_same_clock(one: dt.tzinfo | None, other: dt.tzinfo | None) -> None:
    if (one is None) != (other is None):
        raise TypeError(
            f"Cannot compare tz-naive dates with tz-aware ones ({one or other}). "
            "Give all of them a time zone, or none."
        )
