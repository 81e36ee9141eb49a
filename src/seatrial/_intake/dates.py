"""Dates as people write them. One format must fit a whole column, and no rival may."""

import re
from dataclasses import dataclass
from itertools import filterfalse, islice, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seatrial._intake.cells import Ambiguous, Cells, are_missing, spells_missing
from seatrial._intake.options import COUNTS, SERIAL_DAYS, UNIX_TIME, ReadOptions
from seatrial._options import option
from seatrial._pandas_versions import TEXT, parse_dates, text_column
from seatrial._quoting import Quoting

ISO = "ISO8601"
_CLOCK = r"(?:(?: +|[T:])\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?)?"
_MOMENT = r"\d:\d\d(?:\.\d+)?"
_ZONE = r"Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?"
_OFFSET = rf"({_MOMENT}) ?(?:{_ZONE})$"
_NAME = "[A-Za-z]{3,9}"
_CLOCKS = (
    *("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f"),
    *(" %I:%M %p", " %I:%M:%S %p", " %I:%M%p", " %I:%M:%S%p"),
    *(":%H:%M:%S", ":%H:%M:%S.%f"),  # As SAS writes them.
)
# The formats that each spelling may be in. Any two that fit and disagree make it ambiguous.
_SPELLINGS = {
    r"\d{4}-\d\d?-\d\d?": ["%Y-%m-%d"],
    r"\d{4}/\d\d?/\d\d?": ["%Y/%m/%d"],
    r"\d{4}\.\d\d\.\d\d": ["%Y.%m.%d"],
    r"\d\d?/\d\d?/\d{4}": ["%m/%d/%Y", "%d/%m/%Y"],
    r"\d\d?\.\d\d?\.\d{4}": ["%d.%m.%Y", "%m.%d.%Y"],
    r"\d\d?-\d\d?-\d{4}": ["%d-%m-%Y", "%m-%d-%Y"],
    r"\d\d?/\d\d?/\d\d": ["%m/%d/%y", "%d/%m/%y", "%y/%m/%d"],
    r"\d\d\.\d\d\.\d\d": ["%d.%m.%y", "%m.%d.%y", "%y.%m.%d"],
    rf"\d\d? {_NAME} \d{{4}}": ["%d %b %Y", "%d %B %Y"],
    rf"{_NAME} \d\d?, \d{{4}}": ["%b %d, %Y", "%B %d, %Y"],
    rf"{_NAME} \d\d? \d{{4}}": ["%b %d %Y", "%B %d %Y"],
    rf"{_NAME}, {_NAME} \d\d?, \d{{4}}": ["%A, %B %d, %Y", "%a, %b %d, %Y"],
    r"\d{4}年\d\d?月\d\d?日": ["%Y年%m月%d日"],
    rf"\d\d?-{_NAME}-\d{{4}}": ["%d-%b-%Y"],
    rf"\d\d?-{_NAME}-\d\d": ["%d-%b-%y"],
    r"\d\d[A-Za-z]{3}\d{4}": ["%d%b%Y"],
    r"\d\d[A-Za-z]{3}\d\d": ["%d%b%y"],
}
# These could as well be numbers or labels, so they count only where a date is expected.
_SPELLINGS_IF_EXPECTED = {
    r"(?:1[89]|20|21)\d{6}": ["%Y%m%d"],
    r"\d{4}-\d\d": ["%Y-%m"],
    rf"{_NAME} \d{{4}}": ["%b %Y", "%B %Y"],
    rf"{_NAME}-\d{{4}}": ["%b-%Y"],
    r"[A-Za-z]{3}\d{4}": ["%b%Y"],
    r"\d\d?/\d{4}": ["%m/%Y"],
    r"\d\d-\d\d-\d\d": ["%d-%m-%y", "%m-%d-%y", "%y-%m-%d"],
}
# This spares words and fractions a look at every spelling.
_MAY_BE_A_DATE = re.compile(r"(?=.*\d\d)(?!-?\d*\.\d+$).{6,44}")
_SAMPLE_CELLS = 24
_OPENING_CELLS = 200


@dataclass(frozen=True)
class Dates:
    """A column of dates, the format that they were written in, and what became of their zones."""

    values: pd.DatetimeIndex
    format: str
    notes: list[str]


def names_a_date(name: str) -> bool:
    """Tell whether a column's name says that it holds dates."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return not {"date", "dates", "datum", "datetime", "timestamp", "caldt"}.isdisjoint(words)


def period_of(form: str) -> str | None:
    """Return "M" or "Y" if a date format names only a month or a year."""
    codes = set(re.findall("%(.)", form))
    if not codes or codes - set("YymbB"):
        return None
    return "M" if codes & set("mbB") else "Y"


def read_dates(
    cells: Cells,
    options: ReadOptions,
    *,
    first: bool,
    named: bool,
    required: bool,
    hint: str | None,
) -> Dates | None:
    """Return a column's dates, or None if it holds something else.

    Parameters
    ----------
    first, named : bool
        Whether the column's place suggests dates, and whether its name or an option does.
    required : bool
        Whether the user named it as the dates, so that `options.date_format` must fit it.
    hint : str, optional
        The format that settles an ambiguity, since a file read alongside has it.
    """
    expected = first or named
    spellings = _SPELLINGS | (_SPELLINGS_IF_EXPECTED if expected else {})
    sample = _sample(cells)
    formats = _candidates(sample, spellings)
    given = options.date_format
    if given and not required:
        applies = named if given in COUNTS else expected or not _is_bare(given)
        given = given if applies and _parse(sample, given).notna().any() else None
    if not formats and not given:
        return None

    codes, distinct = cells.coded()
    present = ~are_missing(distinct)
    written, offsets = _split_offsets(pd.Index(text_column(distinct)), given)
    readings, misses = {}, {}
    for form in [given] if given else formats:
        readings[form] = _parse_with_midnights(written, form)
        misses[form] = present & readings[form].isna()
        if form == ISO and not misses[form].any():
            break  # It has no rival.
    fitting = [form for form in readings if not misses[form].any()]
    if not fitting:
        best = min(misses, key=lambda form: misses[form][codes].sum())
        bad = misses[best][codes]
        # A spreadsheet in another locale leaves a column in two formats, neither the greater.
        for form in set(formats) - misses.keys():
            misses[form] = present & _parse_with_midnights(written, form).isna()
        no_date = np.logical_and.reduce(list(misses.values()))[codes]
        mostly = 2 * no_date.sum() < present[codes].sum() and not _is_bare(best)
        if required or mostly:
            position = int(bad.argmax())
            raise ValueError(
                f"{cells.locate(position)}, which is not a date like {_shown(best)}. Mend "
                f"it, or give {option('date_format')}, {option('missing')} or {cells.keep_as_text}."
                + cells.edge_advice(position)
            )
        return None

    form = hint if hint in fitting else _only_reading(cells, codes, readings, fitting)
    values, centuries = (
        _place_years(cells, readings[form]) if "%y" in form else (readings[form], [])
    )
    if form == UNIX_TIME and options.timezone:
        offsets = pd.Index(["Z"] * len(values))
    values, zones = _apply_offsets(cells, values, offsets, options.timezone)
    return Dates(values.take(codes), form, centuries + zones)


def _sample(cells: Cells) -> list[str]:
    opening = cells.text[:_OPENING_CELLS].to_pylist()
    sample = list(islice(filterfalse(spells_missing, dict.fromkeys(opening)), _SAMPLE_CELLS))
    if not sample:
        sample = cells.distinct.filter(~are_missing(cells.distinct))[:_SAMPLE_CELLS].to_pylist()
    return sample


def _candidates(sample: list[str], spellings: dict[str, list[str]]) -> list[str]:
    """Return the formats that some of a column's first cells are in."""
    written = [re.sub(_OFFSET, r"\1", cell) for cell in filter(_MAY_BE_A_DATE.fullmatch, sample)]
    if not written:
        return []
    formats = []
    for spelling, days in spellings.items():
        pattern = re.compile(spelling + _CLOCK)
        if alike := [cell for cell in written if pattern.fullmatch(cell)]:
            clocks = _CLOCKS if any(":" in cell for cell in alike) else _CLOCKS[:1]
            timed = [day + clock for day in days for clock in clocks]
            if days == ["%Y-%m-%d"]:
                timed = [ISO] if _parse(alike, ISO).notna().all() else [ISO, *timed]
            formats += [form for form in timed if _parse(alike, form).notna().any()]
    return formats


def _is_bare(form: str) -> bool:
    """Tell whether dates in this format could be plain numbers."""
    return form in COUNTS or re.fullmatch(r"(%[YymdjHMS])+|%Y\.%m", form) is not None


def _shown(form: str) -> str:
    return "%Y-%m-%d" if form == ISO else form


def _parse(written: "list[str] | pd.Index[str]", form: str) -> pd.DatetimeIndex:
    if form == SERIAL_DAYS:
        days = pd.to_numeric(pd.Series(written, dtype=object), errors="coerce")
        # Spreadsheets count a 29 February 1900, so earlier numbers are a day out.
        seconds = (days.where(days.between(61, 110_000)) * 86_400).round()
        return pd.DatetimeIndex(pd.to_datetime(seconds, unit="s", origin="1899-12-30")).as_unit(
            "us"
        )
    if form == UNIX_TIME:
        counts = pd.to_numeric(pd.Series(written, dtype=object), errors="coerce")
        # A count's size gives its unit, for any time from March 1973 to 2191.
        per_second = 1000.0 ** ((np.log10(counts.where(counts.between(1e8, 1e19))) - 8) // 3)
        micros = (counts * (1e6 / per_second)).round()
        return pd.DatetimeIndex(pd.to_datetime(micros.where(micros < 7e15), unit="us")).as_unit(
            "us"
        )
    # pandas would read "now" and "today" in any format, and a bare year as an ISO date.
    shortest = 8 if form == ISO or form == "%Y%m%d" else 0
    text = pd.Index(written, dtype=TEXT)
    safe = text.where((text.str.len() >= shortest) & ~text.isin(["now", "today"]), "")
    try:
        return parse_dates(safe, form.removesuffix("%z").rstrip())
    except (ValueError, re.error) as error:
        raise ValueError(f"dates cannot be read with the format {form!r}: {error}") from None


def _parse_with_midnights(written: "pd.Index[str]", form: str) -> pd.DatetimeIndex:
    """Parse times, and the bare dates that some databases write for a midnight."""
    times, day = _parse(written, form), re.split("[ :]%[HI]", form)[0]
    if day == form or "%y" not in day.lower() or not times.hasnans:
        return times
    return times.where(times.notna(), _parse(written.where(times.isna(), ""), day))


def _split_offsets(
    cells: "pd.Index[str]", form: str | None
) -> "tuple[pd.Index[str], pd.Index[str] | None]":
    """Part each time from its offset, which is empty if it has none. Most columns have none."""
    text = pa.array(cells, pa.large_string())
    zoned = pc.match_substring_regex(text, _OFFSET)
    if not pc.any(zoned).as_py() or (form or "").endswith(("Z", "UTC", "GMT")):
        return cells, None
    written = pc.replace_substring_regex(text, _OFFSET, r"\1")
    offsets = pc.if_else(
        zoned, pc.replace_substring_regex(text, rf"^.*?{_MOMENT} ?({_ZONE})$", r"\1"), ""
    )
    return pd.Index(text_column(written)), pd.Index(text_column(offsets))


def _only_reading(
    cells: Cells, codes: np.ndarray, readings: dict[str, pd.DatetimeIndex], fitting: list[str]
) -> str:
    first = readings[fitting[0]]
    for rival in fitting[1:]:
        differ = (first.notna() & (first != readings[rival]))[codes]
        if differ.any():
            position = int(differ.argmax())
            one, other = (f"{r[codes[position]]:%d %B %Y}" for r in (first, readings[rival]))
            parts = "day and year" if rival.startswith("%y") else "day and month"
            raise Ambiguous(
                f"{parts} are ambiguous: {cells.locate(position)}, which is {one} or {other}. "
                f"Give {option('date_format', fitting[0])} or {option('date_format', rival)}."
            )
    return fitting[0]


def _place_years(cells: Cells, dates: pd.DatetimeIndex) -> tuple[pd.DatetimeIndex, list[str]]:
    """Give two-digit years their century.

    `strptime` starts at 1969, which would cut a series from 1950 to 1990 in two. So the years
    start after the widest gap in them that lies between 25 and 69.
    """
    years = np.unique(dates.dropna().year % 100)
    if not len(years):
        return dates, []
    gaps = pairwise([years[-1] - 100, *years, years[0] + 100])
    possible = [(high - low, high) for low, high in gaps if high > 25 and low < 69]
    width, first = max(possible)
    if width == 1:
        raise ValueError(
            f"{cells.locate(0)}, and its two-digit years may lie in either century. Save them "
            f"with four digits, or give {cells.keep_as_text}."
        )
    placed = dates.where(dates.year < 2000 + first, dates - pd.DateOffset(years=100))
    span = " to ".join(map(str, sorted({placed.min().year, placed.max().year})))
    return placed, [Quoting(f"took two-digit years as {span}", "gave two-digit years a century")]


def _apply_offsets(
    cells: Cells, written: pd.DatetimeIndex, offsets: "pd.Index[str] | None", timezone: str | None
) -> tuple[pd.DatetimeIndex, list[str]]:
    if offsets is None:
        return written, []
    known = written.dropna().unique()
    days = known.normalize()
    if (known == days).all() or (days.is_unique and timezone is None):
        return written, ["kept the written dates and dropped their offsets"]
    bare = written.notna() & (offsets == "")
    if bare.any():
        position = int(bare[cells.coded()[0]].argmax())
        raise ValueError(f"{cells.locate(position)}, with no offset, though other times have one.")
    # The clock repeats an hour each autumn, so written times would fall out of order.
    codes, distinct = offsets.factorize()
    moments = written - pd.to_timedelta([_minutes(each) for each in distinct], unit="min")[codes]
    zone = timezone or "UTC"
    local = moments.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return local, [f"converted times to {zone}"]


def _minutes(offset: str) -> int:
    digits = re.sub(r"\D", "", offset).ljust(4, "0")
    return (-1 if "-" in offset else 1) * (60 * int(digits[:2]) + int(digits[2:]))
