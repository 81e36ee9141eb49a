"""Finding a table's times and assets: the one owner of what its clock is."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Ints
from seatrial._errors import require_choice
from seatrial._intake.dates import names_a_date
from seatrial._intake.options import SERIAL_DAYS, UNIX_TIME
from seatrial._options import option
from seatrial._series.times import (
    Edge,
    Times,
    from_periods,
    in_order,
    names_time,
    plain_name,
    read_time_of_day,
    read_times,
)
from seatrial._words import date_label, listing

ROW_ORDER = "the order of the rows"
_PERIODS = {"month": "M", "quarter": "Q", "week": "W"}
_PARTS_OF_DAY = ("time", "timeofday", "hour", "minute")


@dataclass(frozen=True, eq=False)
class Axis:
    """When each row of a table is, and whose.

    Attributes
    ----------
    times : Index of shape (n_rows,)
        Dates; or numbers or durations, which give only an order. NaT is a missing date.
    labels : Index of shape (n_rows,)
        The same as the table spells them, under the name of their column or level.
    columns : tuple
        The columns that tell the time, and so are no data. It is empty if the index does.
    others : tuple
        Further columns that hold dates.
    parts : tuple of Index
        The columns or levels that each hold a part of the time, if several do. `labels` are then
        stamps.
    clock : str
        What was taken for the time, as a report says it.
    period : str or None
        The pandas code of the span that each time names, if that is longer than a day.
    """

    times: pd.Index[Any]
    labels: pd.Index[Any]
    columns: tuple[Hashable, ...]
    others: tuple[Hashable, ...]
    parts: tuple[pd.Index[Any], ...]
    clock: str
    period: str | None
    _find_assets: Callable[[], list[_Field]]

    @cached_property
    def assets(self) -> list[pd.Index[Any]]:
        """The column or levels that tell apart the rows of one time, each under its name."""
        return [field.labels for field in self._find_assets()]

    @property
    def dates(self) -> pd.DatetimeIndex | None:
        """The times, if they are dates."""
        return self.times if isinstance(self.times, pd.DatetimeIndex) else None

    @property
    def newest_first(self) -> bool:
        """Whether the rows run backwards."""
        return self.times.is_monotonic_decreasing and not self.times.is_monotonic_increasing

    def require_order(self, argument: str) -> None:
        """Refuse rows that are not oldest first, overall or within each asset."""
        if self.times.is_monotonic_increasing and not self.times.hasnans:
            return
        if self.times.hasnans:
            row = int(self.times.isna().argmax())
            raise ValueError(f"{argument} has no time in row {row}. Drop that row.")
        if (backward := _backward(self.times, self.assets)).size:
            row = int(backward[0])
            raise ValueError(
                f"{argument} must be in time order, but row {row} ({date_label(self.times[row])}) "
                f"comes after a later time. Sort it, oldest first, or if {self.clock} is not its "
                f"time, give {option('time')}."
            )


@dataclass(frozen=True, eq=False)
class _Field:
    """A column or a level of the index."""

    labels: pd.Index[Any]
    in_index: bool

    @property
    def name(self) -> Hashable:
        return self.labels.name

    def __str__(self) -> str:
        if self.in_index:
            return "the index" if self.name is None else f"the index {self.name!r}"
        return f"column {self.name!r}"


def find_axis(
    table: pd.DataFrame | pd.Series[Any] | pd.Index[Any],
    *,
    time: Hashable = None,
    asset: Hashable = None,
    argument: str = "data",
    time_option: str = "time",
    need_dates: bool = False,
    periods_at: Edge = "start",
    as_written: bool = False,
) -> Axis | None:
    """Return a table's time axis, or None if nothing in it could be the time.

    Parameters
    ----------
    table : DataFrame, Series or Index
        Of a series, only the index is looked at.
    time, asset : hashable, optional
        The name of a column or of a level, or an unnamed level's position. ``time=False`` says
        that the table has no clock but the order of its rows.
    argument, time_option : str
        What messages call the table, and the caller's option for `time`.
    need_dates : bool, default False
        Whether to refuse what settles only the order: a counter, or two equally good columns.
    periods_at : {"start", "end"}, default "start"
        The day that stands for a week, a month, a quarter or a year.
    as_written : bool, default False
        As for `read_times`.

    Raises
    ------
    ValueError
        If something could be the time but cannot be read, or the clock cannot be told.

    Examples
    --------
    >>> bars = pd.DataFrame({"Date": [20240304] * 2, "Time": ["09:30", "10:30"], "x": [1.0, 2.0]})
    >>> axis = find_axis(bars)
    >>> axis.clock, str(axis.times[1])
    ("column 'Date' (YYYYMMDD) with column 'Time'", '2024-03-04 10:30:00')
    """
    if time is False:
        return None
    fields = _fields(table)
    named = None if asset is None else _named(fields, asset, "asset")
    fields = [field for field in fields if field is not named]
    search = _Search(fields, argument, time_option, need_dates, as_written)
    chosen = search.choose(named) if time is None else search.take(time)
    if chosen is None:
        return None
    field, times = chosen
    if need_dates and not isinstance(times.values, pd.DatetimeIndex):
        raise search.unreadable(field)
    rest = [each for each in fields if each is not field]
    joined, parts = _join_parts(times, rest, calendar=time is None)
    rest = [each for each in rest if each not in parts]
    values = joined.at(periods_at).rename(field.name)
    if time is None and joined.spelling == "years" and not values.is_unique:
        search.require_known_years(field, rest)
    clock = str(field) if times.spelling == "dates" else f"{field} ({times.spelling})"
    return Axis(
        values,
        values if parts else field.labels,
        tuple(each.name for each in (field, *parts) if not each.in_index),
        tuple(each.name for each in rest if not each.in_index and each in search.dated),
        tuple(each.labels for each in (field, *parts) if parts),
        f"{clock} with {listing(parts)}" if parts else clock,
        joined.period,
        lambda: [named] if named else _assets(values, rest),
    )


def shared_times(
    tables: Sequence[pd.DataFrame], time: Hashable, *, argument: str
) -> tuple[list[pd.Series[Any]], str]:
    """Return the times of each table and their clock, from a column or level that all have.

    They are read as one, or a counter that reaches 1990 in one table would be years in it alone.
    """
    parts = []
    for table in tables:
        wanted = [name for name in table if name == time or plain_name(name) in _PARTS_OF_DAY]
        parts.append(table[wanted].reset_index(drop=True) if time in table else table[wanted])
    find = partial(find_axis, time=time, argument=argument)
    try:
        axis = find(pd.concat(parts))
    except ValueError:
        # Each table may spell its dates in its own way.
        own = [find(part, need_dates=True) for part in parts]
        axis = find(pd.concat(pd.DataFrame({time: each.times}) for each in own if each))
    if axis is None or axis.times.hasnans:
        raise ValueError(f"In {argument}, {option('time', time)} does not give every row a time.")
    ends = np.cumsum([0, *map(len, tables)])
    return [pd.Series(axis.times[start:stop]) for start, stop in pairwise(ends)], axis.clock


def _fields(table: pd.DataFrame | pd.Series[Any] | pd.Index[Any]) -> list[_Field]:
    index = table if isinstance(table, pd.Index) else table.index
    levels = [_Field(index.get_level_values(at), True) for at in range(index.nlevels)]
    columns = table.items() if isinstance(table, pd.DataFrame) else ()
    # An index cannot hold half-precision floats, and they cannot hold a time.
    return levels + [_Field(pd.Index(x), False) for _, x in columns if x.dtype != np.float16]


def _named(fields: Sequence[_Field], name: Hashable, argument: str) -> _Field:
    known = {at if each.name is None else each.name: each for at, each in enumerate(fields)}
    require_choice(name, list(known), argument=argument)
    return known[name]


class _Search:
    """Chooses the field that tells the time."""

    def __init__(
        self, fields: list[_Field], argument: str, keyword: str, need_dates: bool, as_written: bool
    ) -> None:
        self.fields, self.argument, self.keyword = fields, argument, keyword
        self.need_dates, self.as_written = need_dates, as_written
        self.dated: dict[_Field, Times] = {}
        self.faults: dict[_Field, str] = {}

    def take(self, name: Hashable) -> tuple[_Field, Times]:
        field = _named(self.fields, name, self.keyword)
        self._read(field, expected=True)
        return self._as_time(field)

    def choose(self, asset: _Field | None) -> tuple[_Field, Times] | None:
        levels = [field for field in self.fields if field.in_index]
        for field in self.fields:
            # The rows of a slice are numbered, and those numbers may look like years.
            if field.name is not None or not isinstance(field.labels, pd.RangeIndex):
                self._read(field)
        if dated := [field for field in levels if field in self.dated]:
            return self._as_time(max(dated, key=self._rank))
        for field in self.fields:
            if self._is_meant(field) and not any(names_time(each.name) for each in self.dated):
                return self._as_time(field)
        # One date on every row, as of an export, is no clock unless it is called one.
        varying = [field for field, times in self.dated.items() if _varies(times.values)]
        if dated := varying or [field for field in self.dated if names_time(field.name)]:
            return self._as_time(self._best(dated))
        for field in (*self.faults, *self._counters()):
            return self._as_time(field)
        if asset is not None and asset.in_index and len(levels) == 1:
            return self._as_time(levels[0])
        if asset is None and len(levels) == 1:
            return None
        if asset is None and _counts_before_names(levels):
            return self._as_time(levels[0])
        raise ValueError(
            f"{self.argument} is a panel, but which column or level is its time cannot be told. "
            f"Name it with {option(self.keyword)}."
        )

    def _read(self, field: _Field, *, expected: bool = False) -> None:
        try:
            times = read_times(field.labels, expected=expected, as_written=self.as_written)
        except ValueError as error:
            self.faults[field] = str(error)
            return
        # A column of durations is a measurement, unless it is called the time.
        if times and (times.values.dtype.kind == "M" or field.in_index or expected):
            self.dated[field] = times

    def _is_meant(self, field: _Field) -> bool:
        """Tell whether a field that holds no readable dates was surely meant to."""
        if field in self.faults:
            return field.in_index or names_time(field.name)
        is_date = plain_name(field.name) in ("date", "datetime", "timestamp")
        return is_date and field not in self.dated

    def _as_time(self, field: _Field) -> tuple[_Field, Times]:
        if field in self.dated:
            return field, self.dated[field]
        labels = field.labels
        if isinstance(labels, pd.CategoricalIndex):
            plain = labels.categories.dtype.kind in "iuf" or not labels.ordered
            labels = pd.Index(np.asarray(labels) if plain else labels.codes)
        if labels.dtype.kind not in "iufm":
            raise self.unreadable(field)
        return field, Times(labels, "steps")

    def unreadable(self, field: _Field) -> ValueError:
        [first] = field.labels[:1].tolist() or [None]
        fault = f"holds {first!r}, which is not a date in a known format"
        if self.keyword == "date":  # Only the readers of files call it so, and take a format.
            fault += (
                f". Give {option('date_format')}, such as '%Y%m' for 202403, {SERIAL_DAYS!r} for a "
                f"spreadsheet's day numbers, or {UNIX_TIME!r} for Unix time"
            )
        else:
            fault += ". Convert it to dates, or to numbers that count the time"
        return ValueError(f"In {self.argument}, {field} {self.faults.get(field, fault)}.")

    def _rank(self, field: _Field) -> tuple[bool, bool]:
        # Bare years may be the numbers of firms, or their vintages.
        return self.dated[field].spelling != "years", names_time(field.name)

    def _best(self, dated: list[_Field]) -> _Field:
        """Choose among columns of dates: by name, then by order, then the finest."""
        if len(dated) == 1:
            return dated[0]
        values = {field: self.dated[field].values for field in dated}
        called = [field for field in dated if names_time(field.name)]
        ordered = [field for field in dated if in_order(values[field])]
        finer = [f for f in dated if any(_refines(values[f], values[each]) for each in called)]
        pool = finer or ordered or [f for f in dated if self._runs_by_asset(f)] or dated
        most = max(values[field].nunique() for field in pool)
        best = [field for field in pool if values[field].nunique() == most]
        best = [field for field in best if field in called] or best
        same_order = all(values[field].is_monotonic_increasing for field in best)
        if all(values[field].equals(values[best[0]]) for field in best) or (
            same_order and not self.need_dates
        ):
            return best[0]
        raise ValueError(
            f"In {self.argument}, {listing([repr(field.name) for field in best])} all hold dates. "
            f"Choose one with {option(self.keyword)}."
        )

    def _runs_by_asset(self, field: _Field) -> bool:
        times = self._as_time(field)[1].values
        assets = _assets(times, [each for each in self.fields if each is not field])
        return bool(assets) and not _backward(times, [each.labels for each in assets]).size

    def _counters(self) -> Iterator[_Field]:
        """Yield the fields that are called the time and count it, with no calendar."""
        for field in self.fields:
            labels = field.labels
            if not (names_time(field.name) or names_a_date(str(field.name))):
                continue
            # A column called time may be a duration.
            counts = labels.dtype.kind in "ium" or (
                labels.dtype.kind == "f" and plain_name(field.name) in ("time", "period", "step")
            )
            if field.in_index or (
                counts and labels.nunique() > 1 and (in_order(labels) or self._runs_by_asset(field))
            ):
                yield field

    def require_known_years(self, field: _Field, rest: Sequence[_Field]) -> None:
        """Refuse years that many rows share, unless they are surely the whole clock."""
        if not names_time(field.name) or any(names_time(each.name) for each in rest):
            raise ValueError(
                f"In {self.argument}, {field} holds years, but whether they are its time cannot "
                f"be told. Name the time with {option(self.keyword)}."
            )


def _varies(times: pd.Index[Any]) -> bool:
    return bool(times.min() < times.max())


def _refines(fine: pd.Index[Any], coarse: pd.Index[Any]) -> bool:
    """Tell whether each of one column's times falls on the other's date, or in its year."""
    one, other = (pd.DatetimeIndex(each).tz_localize(None) for each in (fine, coarse))
    units = ("datetime64[us]", "datetime64[D]", "datetime64[M]", "datetime64[Y]")
    return fine is coarse or any((one.to_numpy(u) == other.to_numpy()).all() for u in units)


def _counts_before_names(levels: Sequence[_Field]) -> bool:
    """Tell whether rising numbers come first, and words that cannot count follow."""
    first, *rest = (level.labels for level in levels)
    return first.dtype.kind in "iuf" and first.is_monotonic_increasing and all(map(are_names, rest))


def are_names(labels: pd.Index[Any]) -> bool:
    """Tell whether labels are words that cannot count the time."""
    return not labels.unique().astype(str).str.contains(r"\d").all()


def _join_parts(
    times: Times, rest: Sequence[_Field], *, calendar: bool
) -> tuple[Times, list[_Field]]:
    """Add to a year its month and day, and to a date its time of day, from other fields."""
    if not isinstance(times.values, pd.DatetimeIndex) or times.values.hasnans or times.values.empty:
        return times, []
    by_name = {plain_name(field.name): field for field in rest}
    counts = {name: field for name, field in by_name.items() if field.labels.dtype.kind in "iuf"}
    parts = []
    for name, period in _PERIODS.items():
        if calendar and times.period == "Y" and name in counts:
            years = pd.DatetimeIndex(times.values).year.to_numpy(float)
            if found := from_periods(years, counts[name].labels.to_numpy(float), period):
                times, parts = found, [counts[name]]
    dates = pd.DatetimeIndex(times.values)
    if calendar and times.period == "M" and "day" in counts:
        days = counts["day"].labels.to_numpy(float)
        if ((days >= 1) & (days <= dates.days_in_month)).all():
            dates += pd.to_timedelta(days - 1, unit="D")
            times, parts = Times(dates, "dates"), [*parts, counts["day"]]
    if times.period is not None or not dates.is_normalized:
        return times, parts
    clocks = [by_name[name] for name in _PARTS_OF_DAY[:-1] if name in by_name]
    unnamed = [field for field in rest if ":" in str(field.labels[0])]
    if not clocks and unnamed and not dates.is_unique:
        clocks = unnamed
    for field in clocks:
        if (since_midnight := read_time_of_day(field.labels)) is not None:
            parts.append(field)
            if field is counts.get("hour") and "minute" in counts:
                since_midnight += pd.to_timedelta(counts["minute"].labels, unit="min")
                parts.append(counts["minute"])
            moments = dates.tz_localize(None) + since_midnight
            return Times(moments.tz_localize(dates.tz), "dates"), parts
    return times, parts


def _assets(times: pd.Index[Any], rest: Sequence[_Field]) -> list[_Field]:
    """Return the other levels of a panel's index, or the column that does their job."""
    if times.is_unique and in_order(times):
        return []
    if levels := [field for field in rest if field.in_index and not field.labels.is_unique]:
        return levels
    for field in rest:
        if field.labels.dtype.kind not in "iuOU":
            continue
        codes = label_codes(field.labels)
        recurs = 2 * codes.max() < len(codes)
        apart = recurs and pd.MultiIndex.from_arrays([times, codes]).is_unique
        # Where no rows share a time, only their order can show whose they are.
        if apart and not (times.is_unique and _backward(times, [field.labels]).size):
            return [field]
    return []


def label_codes(labels: pd.Index[Any]) -> Ints:
    """Number the distinct labels from 0, in the order in which they appear."""
    # Objects may be lists, which cannot be hashed.
    return (labels.astype(str) if labels.dtype == object else labels).factorize()[0]


def _backward(times: pd.Index[Any], assets: Sequence[pd.Index[Any]]) -> Ints:
    """Return the rows that come after a later time of the same asset."""
    if times.is_monotonic_increasing:
        return np.empty(0, dtype=np.intp)
    ranks = pd.Series(times.factorize(sort=True)[0])
    moves = ranks.groupby([label_codes(each) for each in assets]).diff() if assets else ranks.diff()
    # Assets of one row each are in order whatever their times.
    return np.flatnonzero((moves if moves.count() else ranks.diff()) < 0)
