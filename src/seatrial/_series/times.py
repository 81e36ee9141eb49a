"""Reading one column as times, however they are spelt."""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from seatrial._arrays import Floats, Ints
from seatrial._intake.cells import Ambiguous, Cells
from seatrial._intake.dates import ISO, names_a_date, period_of, read_dates
from seatrial._intake.options import ReadOptions

Labels: TypeAlias = "pd.Index[Any] | pd.Series[Any]"
Edge = Literal["start", "end"]

_NAMES_OF_TIME = frozenset(
    {"date", "datetime", "timestamp", "time", "period", "year", "quarter", "month", "week", "day"}
    | {"step", "yr", "fyear", "fiscalyear", "yearmonth", "yyyymm", "yyyymmdd"}
)
_FIRST_YEAR, _LAST_YEAR = 1700, 2199
_DIGITS = {
    6: ("YYYYMM", "%Y%m"),
    8: ("YYYYMMDD", "%Y%m%d"),
    10: ("YYYYMMDDHH", "%Y%m%d%H"),
    12: ("YYYYMMDDHHMM", "%Y%m%d%H%M"),
    14: ("YYYYMMDDHHMMSS", "%Y%m%d%H%M%S"),
}
_UNIX_UNITS: tuple[Any, ...] = ("s", "ms", "us", "ns")
# About one number in eight is a YYYYMM by chance, so this many in a column are no accident.
_ENOUGH_DATES = 12
_OPENING_ROWS = 2_000
_NUMERAL = r"\d+|\d{4}\.\d\d?"
_CONVERT = "Convert them with pandas.to_datetime"


@dataclass(frozen=True)
class Times:
    """A column's times, and how they were spelt.

    Attributes
    ----------
    values : Index
        Dates, with NaT where one is missing; or durations or numbers, which give only an order.
    spelling : str
        Such as "dates", "YYYYMM" or "Unix time".
    period : str or None
        The pandas code of the span that each value names, if that is longer than a day.
    """

    values: pd.Index[Any]
    spelling: str
    period: str | None = None

    def at(self, edge: Edge) -> pd.Index[Any]:
        """Return the values, with each period as its first or its last day."""
        if edge == "start" or self.period is None:
            return self.values
        spans = pd.DatetimeIndex(self.values).to_period(self.period)
        return spans.to_timestamp(how="end").normalize()


def plain_name(name: Hashable) -> str:
    """Return a heading's letters and digits in lower case, so that ``<DATE>`` is ``date``."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def names_time(name: Hashable) -> bool:
    """Tell whether a heading is just a word for the time."""
    return name == "t" or plain_name(name) in _NAMES_OF_TIME  # T is a ticker.


def in_order(values: Labels) -> bool:
    """Tell whether values only rise, or only fall."""
    return values.is_monotonic_increasing or values.is_monotonic_decreasing


def may_count_time(values: Labels) -> bool:
    """Tell whether whole numbers run in order, as a spreadsheet's days do and prices do not."""
    return values.dtype.kind in "iu" and in_order(values) and values.nunique() >= _ENOUGH_DATES


def typed_times(labels: pd.Index[Any]) -> Times | None:
    """Return labels that are times by their type, with no text or numbers read."""
    if isinstance(labels, pd.DatetimeIndex):
        return Times(labels, "dates")
    if isinstance(labels, pd.PeriodIndex):
        is_long = labels.freqstr.lstrip("0123456789")[0] in "WMQY"
        return Times(labels.to_timestamp(), "periods", labels.freqstr if is_long else None)
    if labels.dtype.kind == "m":
        return Times(pd.TimedeltaIndex(labels), "durations")
    if labels.dtype.kind == "M":
        return Times(pd.DatetimeIndex(labels), "dates")
    if labels.dtype == object and pd.api.types.infer_dtype(labels) in ("date", "datetime"):
        zones = {getattr(label, "tzinfo", None) for label in labels.dropna()}
        return Times(pd.to_datetime(labels, utc=len(zones) > 1), "dates")
    return None


def as_array(labels: pd.Index[Any]) -> np.ndarray:
    """Return labels as an array, with zoned times in UTC. Arrays compare across resolutions."""
    is_zoned = isinstance(labels, pd.DatetimeIndex) and labels.tz is not None
    return (pd.DatetimeIndex(labels).tz_convert(None) if is_zoned else labels).to_numpy()


def read_times(labels: Labels, *, expected: bool = False, as_written: bool = False) -> Times | None:
    """Return a column's dates, or None if it holds something else.

    Parameters
    ----------
    labels : Series or Index
    expected : bool, default False
        Whether the user said that these are times. If neither they nor the name says so, numbers
        are dates only if they also run as dates do.
    as_written : bool, default False
        Whether daily text whose offset changes keeps its written dates, rather than moving to UTC.

    Raises
    ------
    ValueError
        If it holds dates that have two readings, or mostly dates.

    Examples
    --------
    >>> read_times(pd.Index(["1990Q1", "1990Q2"])).values.strftime("%Y-%m-%d").tolist()
    ['1990-01-01', '1990-04-01']
    >>> read_times(pd.Index([201001, 201002, 201003])).spelling, read_times(pd.Index([7, 8]))
    ('YYYYMM', None)
    """
    # Without the dtype, pandas 2 warns that it infers one.
    index: pd.Index[Any] = pd.Index(labels, dtype=object if labels.dtype == object else None)
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(np.asarray(index), name=index.name)
    if typed := typed_times(index):
        return typed
    expected = expected or names_time(index.name) or names_a_date(str(index.name))
    if not all(map(_could_be_a_date, index[:1].dropna())):
        return None
    if index.dtype.kind in "iuf" and not _in_range_of_dates(index):
        return None
    present = index.dropna()
    if present.empty or not _could_be_a_date(present[0]):
        return None
    if not expected and index.dtype.kind in "iuf" and _wanders(present.to_numpy(float)):
        return None
    if len(present) > _OPENING_ROWS and _rules_out_dates(present[:_OPENING_ROWS], expected):
        return None
    codes, distinct = _factorized(index)
    if pd.api.types.infer_dtype(distinct) == "string":
        found = _from_text(pd.Index(distinct.str.strip(), name=index.name), expected, as_written)
    elif distinct.infer_objects().dtype.kind in "iuf":
        found = _from_numbers(pd.Index(distinct.tolist()), expected)
    else:
        return None
    if found is None:
        return None
    values = found.values.take(codes, allow_fill=True, fill_value=np.nan)
    return replace(found, values=values.rename(index.name))


def _rules_out_dates(opening: pd.Index[Any], expected: bool) -> bool:
    """Know keys, amounts and words from a column's first rows, with no need to hash them all."""
    # A few numbers tell nothing, since it is as a run that they look like dates.
    first = opening[0]
    is_worded = isinstance(first, str) and not re.fullmatch(_NUMERAL, first.strip())
    is_varied = opening.dtype != object and 2 * opening.nunique() > len(opening)
    try:
        return (is_varied or (is_worded and not expected)) and (
            read_times(opening, expected=expected) is None
        )
    except ValueError:
        return False  # A later row may tell the day from the month.


def _factorized(labels: Labels) -> tuple[Ints, pd.Index[Any]]:
    codes, distinct = labels.factorize()
    return codes, pd.Index(distinct)


def _could_be_a_date(label: object) -> bool:
    """Spare nearly every column of prices or words a closer look."""
    if isinstance(label, str):
        return re.search(r"\d\d", label) is not None
    return isinstance(label, (int, float, np.number)) and bool(label == 0 or label >= _FIRST_YEAR)


def _in_range_of_dates(numbers: pd.Index[Any]) -> bool:
    """Tell whether numbers reach no lower than years, or as high as Unix times."""
    values = np.asarray(numbers)
    return bool(
        len(values) and (np.fmin.reduce(values) >= _FIRST_YEAR or np.fmax.reduce(values) >= 1e8)
    )


def _wanders(values: Floats) -> bool:
    """Tell prices near 2,000 from years, since they fill a range as evenly but move both ways."""
    if not _are_years(values) or not (moves := np.diff(values)).any():
        return False
    tick = 1.5 * np.abs(moves[moves != 0]).min()
    ups, downs = (np.count_nonzero((way > 0) & (way < tick)) for way in (moves, -moves))
    return bool(10 * min(ups, downs) > max(ups, downs))


def _from_text(text: pd.Index[str], expected: bool, as_written: bool) -> Times | None:
    if text.str.fullmatch(_NUMERAL).all():
        return _from_numbers(pd.Index(pd.to_numeric(text.to_series())), expected)
    if found := _from_period_text(text):
        return found
    if text.str.match(r"\d{4}-\d\d-\d\d|\d{8}T").all():
        # The reader drops zones, which a frame's times must keep.
        for utc in (False,) if as_written else (False, True):
            try:
                # Of mixed offsets pandas 2 only warns, and gives objects.
                with warnings.catch_warnings(action="error", category=FutureWarning):
                    return Times(pd.to_datetime(text, format=ISO, utc=utc), "ISO dates")
            except (ValueError, FutureWarning):
                continue
    cells = Cells.of(str(text.name), [pa.array(text.tolist(), pa.string())], np.arange(len(text)))
    try:
        dates = read_dates(cells, ReadOptions(), first=True, named=True, required=False, hint=None)
    except Ambiguous:
        raise ValueError(f"holds dates such as {text[0]!r} with two readings. {_CONVERT}") from None
    except ValueError:
        with warnings.catch_warnings(action="ignore"):
            odd = int(pd.to_datetime(text, errors="coerce", utc=True).isna().argmax())
        raise ValueError(f"holds {text[odd]!r} among dates in another format. {_CONVERT}") from None
    if dates is None:
        return None
    return Times(dates.values, f"dates like {dates.format}", period_of(dates.format))


def _from_period_text(text: pd.Index[str]) -> Times | None:
    plain = text.str.upper().str.replace(r"^FY ?", "", regex=True)
    if plain.str.fullmatch(r"\d{4}").all():
        return _from_numbers(pd.Index(plain.astype("int64")), expected=True)
    plain = plain.str.replace(r"^(\d)Q(?=[-/ ]?\d{4}$)", r"Q\1", regex=True)
    year_first = plain.str.replace(r"^(Q\d)[-/ ]?(\d{4})$", r"\2\1", regex=True)
    parts = year_first.str.extract(r"^(\d{4})[-:/ ]?([QMW])(\d\d?)$")
    if parts.isna().any(axis=None) or parts[1].nunique() > 1:
        return None
    return from_periods(parts[0].to_numpy(float), parts[2].to_numpy(float), parts[1].iloc[0])


def from_periods(years: Floats, numbers: Floats, period: str) -> Times | None:
    """Return the numbered weeks ("W"), months ("M") or quarters ("Q") of years, if all exist."""
    spelling, most = {"W": ("ISO weeks", 53), "M": ("months", 12), "Q": ("quarters", 4)}[period]
    if not (_are_years(years) and np.isin(numbers, np.arange(1, most + 1)).all()):
        return None
    months = 0 if period == "W" else (numbers - 1) * (12 // most)
    days = np.asarray(12 * (years - 1970) + months).astype("int64").astype("datetime64[M]")
    starts = pd.DatetimeIndex(days.astype("datetime64[us]"))
    if period == "W":
        # Week 1 is the one that holds 4 January.
        starts += pd.to_timedelta(3 - (starts.day_of_week + 3) % 7 + 7 * (numbers - 1), unit="D")
    return Times(starts, spelling, period)


def _are_years(values: Floats) -> bool:
    return bool(((values >= _FIRST_YEAR) & (values < _LAST_YEAR + 1)).all())


def _from_numbers(distinct: pd.Index[Any], expected: bool) -> Times | None:
    values = distinct.to_numpy(float)
    if not np.isfinite(values).all():
        return None
    ordered = len(values) > 2 and in_order(distinct)
    likely = expected or ordered or len(values) >= _ENOUGH_DATES
    if _are_years(values):
        return _from_years(values, expected, likely)
    whole = bool((values % 1 == 0).all())
    spelling, form = _DIGITS.get(len(f"{values[0]:.0f}"), ("", ""))
    width = len(spelling)
    # Eight digits that all make dates are no accident, however few they are.
    if whole and form and (likely or width == 8) and _are_years(values // 10 ** (width - 4)):
        dates = pd.to_datetime(distinct.astype("int64").astype(str), format=form, errors="coerce")
        if not dates.hasnans:
            return Times(dates, spelling, "M" if width == 6 else None)
    return _from_unix(distinct, expected, ordered, whole)


def _from_years(values: Floats, expected: bool, likely: bool) -> Times | None:
    years, parts = np.divmod(values, 1)
    steps = np.diff(np.sort(values))
    regular = expected or (len(values) > 2 and np.ptp(steps) < 0.02 and steps[0] <= 1)
    if not parts.any():
        found = from_periods(years, parts + 1, "M") if regular else None
        return found and Times(found.values, "years", "Y")
    if likely and (found := from_periods(years, (100 * parts).round(6), "M")):
        return replace(found, spelling="YYYY.MM")
    # As R writes the time of a monthly or quarterly series: 1990.25 is April.
    if regular and np.allclose(12 * parts, (12 * parts).round(), atol=0.06):
        period, n = ("M", 12) if (4 * parts % 1).any() else ("Q", 4)
        found = from_periods(years, (n * parts).round() + 1, period)
        return found and replace(found, spelling="fractions of years")
    return None


def _from_unix(counts: pd.Index[Any], expected: bool, ordered: bool, whole: bool) -> Times | None:
    # A count's size gives its unit, for any time from March 1973 to 2191.
    power = int((np.log10(max(float(counts.max()), 1.0)) - 8) // 3)
    if not 0 <= power < len(_UNIX_UNITS) or counts.max() >= 7e9 * 1000**power:
        return None
    seconds = counts.to_numpy(float) / 1000**power
    on_the_minute = len(seconds) > 2 and not (seconds % 60).any()
    # Populations and running totals rise too, but seldom stay within these years.
    ticks = ordered and (whole or power == 0) and seconds.min() > 9e8 and seconds.max() < 2.5e9
    if not (expected or on_the_minute or ticks):
        return None
    numbers = counts.astype("int64") if whole else counts
    return Times(pd.DatetimeIndex(pd.to_datetime(numbers, unit=_UNIX_UNITS[power])), "Unix time")


def read_time_of_day(labels: Labels) -> pd.TimedeltaIndex | None:
    """Return times such as ``09:30``, ``4:00 PM`` or ``93000`` as the time since midnight."""
    codes, distinct = _factorized(labels)
    if distinct.empty or (codes < 0).any():
        return None
    if distinct.dtype.kind == "m":
        spans = pd.TimedeltaIndex(labels)
        return spans if (spans.days == 0).all() else None
    text = distinct.astype(str).str.strip()
    forms = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p"]
    if text.str.fullmatch(r"\d{1,6}").all():
        width = 2 * -(-max(map(len, text)) // 2)
        text, forms = text.str.zfill(width), ["%H%M%S"[:width]]
    elif not re.match(r"\d\d?:\d\d", text[0]):
        return None
    read = pd.to_datetime(text, format=forms[0], errors="coerce")
    for form in forms[1:]:
        read = read.where(read.notna(), pd.to_datetime(text, format=form, errors="coerce"))
    return None if read.hasnans else (read - read.normalize()).take(codes)
