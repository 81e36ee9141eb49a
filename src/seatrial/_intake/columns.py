"""The type of each column: dates, numbers, truth values or text."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from seatrial._intake.cells import (
    UNCALCULATED,
    Ambiguous,
    Cells,
    quote,
    spells_missing,
    spells_total,
    with_nulls,
)
from seatrial._intake.dates import ISO, names_a_date, read_dates
from seatrial._intake.numbers import MARKS, TOO_LONG, Numerals, survey
from seatrial._intake.options import SERIAL_DAYS, ReadOptions
from seatrial._options import option
from seatrial._pandas_versions import text_column
from seatrial._quoting import Quoting, without_quotes
from seatrial._words import listing

_TRUTH = {"true": True, "false": False}
# Excel writes truth values in its own language, and in capitals.
_LOCAL_TRUTHS = (("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("VERDADERO", "FALSO"), ("VERO", "FALSO"))
_MOST_CATEGORIES = 5_000
UNUSED = "left out what is unreadable and not needed"


@dataclass(frozen=True)
class Habits:
    """How a file writes its values, as far as it shows."""

    decimal: str | None = None
    date_formats: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Brief:
    """What is known of a file's columns before their cells are read.

    Attributes
    ----------
    date, time : str or None
        The column that must hold dates, and one that may.
    text : collection of str
        Columns that stay text.
    no_numbers, stored : collection of str
        Columns that the file itself types as text, and as numbers.
    usual_decimal : str or None
        The decimal mark that the delimiter implies, where no number shows one.
    habits : Habits
        Those of the files read alongside.
    formats : mapping
        The date formats that the file's maker is known to use, by column.
    optional : collection of str
        Columns that are left out if they cannot be read.
    quoted : collection of str
        Columns whose numbers are in quotes, in a file that leaves other numbers bare.
    witnesses : sequence of Cells
        The first cells of the columns that are not read, which may yet show the decimal mark.
    formulas : bool
        Whether the file is a workbook.
    """

    options: ReadOptions
    date: str | None = None
    time: str | None = None
    text: Collection[str] = ()
    no_numbers: Collection[str] = ()
    stored: Collection[str] = ()
    usual_decimal: str | None = None
    habits: Habits = Habits()
    formats: Mapping[str, str] = field(default_factory=dict)
    optional: Collection[str] = ()
    quoted: Collection[str] = ()
    witnesses: Sequence[Cells] = ()
    formulas: bool = False


class Typist:
    """Types the columns of one file, and keeps a note of each assumption."""

    def __init__(self, columns: Sequence[Cells], brief: Brief, *, first: str) -> None:
        self._brief = brief
        self._first = first
        self._assumed: defaultdict[str, list[str]] = defaultdict(list)
        self._remarks: list[str] = []
        self._date_formats: dict[str, str] = {}
        self._decimal: str | None = None
        self._undated: dict[str, ValueError] = {}
        self.categories: dict[str, list[str]] = {}
        read = {}
        for cells in columns:
            with self._unless_optional(cells):
                read[cells.name] = self._read(cells.without(brief.options.missing))
        self._require_clock()
        numeric = [column for column in read.values() if isinstance(column, Numerals)]
        self._written = [column for column in numeric if column.cells.name not in brief.stored]
        self._choose_decimal([c for c in self._written if c.cells.name not in brief.optional])
        self.percentages = {column.cells.name for column in numeric if column.in_percent}
        self.values = {name: x for name, x in read.items() if not isinstance(x, Numerals)}
        for column in numeric:
            with self._unless_optional(column.cells):
                self.values[column.cells.name] = self._numbers(column)

    @contextmanager
    def _unless_optional(self, cells: Cells) -> Iterator[None]:
        try:
            yield
        except ValueError:
            if cells.name not in self._brief.optional:
                raise
            self._assume(UNUSED, cells)

    def _require_clock(self) -> None:
        """Refuse unreadable dates that may be the ones that date the rows."""
        for name, fault in self._undated.items():
            if self._brief.date is None and (name == self._first or not self._date_formats):
                raise fault

    @property
    def habits(self) -> Habits:
        return Habits(self._decimal, self._date_formats)

    @property
    def notes(self) -> list[str]:
        assumed = [
            Quoting(f"{what} in {listing(names)}", f"{without_quotes(what)} in {listing(names)}")
            for what, names in self._assumed.items()
        ]
        return [*assumed, *self._remarks]

    def _assume(self, what: str, cells: Cells) -> None:
        self._assumed[what].append(repr(cells.name))

    def _read(self, cells: Cells) -> Any:
        """Return a column's values, or its `Numerals`, which wait for the decimal mark."""
        if self._brief.formulas and (position := pc.index(cells.text, UNCALCULATED).as_py()) >= 0:
            raise ValueError(
                f"{cells.place(position)} holds a formula with no saved result. "
                "Open the workbook in a spreadsheet program and save it again."
            )
        if cells.name in self._brief.text:
            return self._text(cells)
        if (dates := self._dates(cells)) is not None:
            return dates
        if cells.name in self._brief.no_numbers:
            return self._text(cells)
        numerals = survey(cells)
        if numerals.is_code:
            if not numerals.unfit(MARKS):
                self._assume("kept leading zeros as text", cells)
            return self._text(cells)
        if numerals.are_keys or (cells.name in self._brief.quoted and numerals.would_merge):
            self._assume("kept codes that look like numbers as text", cells)
            return self._text(cells)
        if numerals.marks:
            return numerals
        if meanings := _truth_values(numerals.shapes):
            codes, distinct = cells.coded()
            truth = pd.array(list(map(meanings.get, distinct.to_pylist())), "boolean")[codes]
            return truth if numerals.gaps else truth.to_numpy(bool)
        self._require_mostly_text(numerals)
        if numerals.has_units:
            self._assume("kept numbers with units as text", cells)
        return self._text(cells)

    def _dates(self, cells: Cells) -> pd.DatetimeIndex | None:
        brief, name = self._brief, cells.name
        known = brief.formats.get(name)
        try:
            dates = read_dates(
                cells,
                replace(brief.options, date_format=known) if known else brief.options,
                first=name == self._first,
                named=name in (brief.date, brief.time, *brief.formats) or names_a_date(name),
                required=name == brief.date,
                hint=brief.habits.date_formats.get(name),
            )
        except ValueError as fault:
            self._undated[name] = fault
            raise
        if dates is None:
            return None
        self._date_formats[name] = dates.format
        form = "ISO" if dates.format == ISO else dates.format
        for what in (f"read dates as {form}", *dates.notes):
            self._assume(what, cells)
        return dates.values

    def _require_mostly_text(self, numerals: Numerals) -> None:
        cells, words = numerals.cells, numerals.unfit(MARKS)
        if not words:
            point, comma = (numerals.positions(numerals.unfit(mark))[0] for mark in MARKS)
            raise ValueError(
                f"decimal marks are mixed: {cells.locate(point)}, but {cells.locate(comma)}. "
                f"Use one mark, or give {cells.keep_as_text}."
            )
        if words == numerals.shapes:
            return
        numbers, odd = numerals.numbers_and_words()
        if cells.starts:
            firsts = [before for _, before in cells.starts]
            holders = (set(np.searchsorted(firsts, cells.rows[at])) for at in (odd, numbers))
            if set.isdisjoint(*holders):
                raise ValueError(
                    f"its parts disagree: {cells.locate(numbers[0])}, but {cells.locate(odd[0])}. "
                    f"Save them alike, or give {cells.keep_as_text}."
                )
        if len(numbers) <= len(odd):
            self._assume("kept numbers among words as text", cells)
            return
        raise ValueError(
            f"{cells.locate(odd[0])}, among numbers. Mend it, read it as missing with "
            f"{option('missing', cells[odd[0]][:40])}, or keep the column as text with "
            f"{cells.keep_as_text}." + cells.edge_advice(odd[0])
        )

    def _choose_decimal(self, columns: list[Numerals]) -> None:
        brief = self._brief
        marked = [column for column in columns if column.depends_on_mark]
        given = brief.options.decimal or {",": ".", ".": ","}.get(brief.options.thousands or "")
        shown = {c.marks[0]: c for c in reversed(marked) if len(c.marks) == 1}
        if given:
            for mark in set(shown) - {given}:
                raise ValueError(
                    f"{shown[mark].example()}, which is no number if the decimal mark is "
                    f"{given!r}. Check {option('decimal')}, or give "
                    f"{shown[mark].cells.keep_as_text}."
                )
        elif len(shown) > 1:
            raise ValueError(
                f"decimal marks are mixed: {shown['.'].example()}, but {shown[','].example()}. "
                f"Use one mark, or keep one of these columns as text with {option('text')}."
            )
        self._decimal = given or next(iter(shown), None)
        if not marked:
            return
        self._decimal = self._decimal or self._implied_decimal(marked)
        self._remarks.append(f"decimal mark {self._decimal!r}")

    def _implied_decimal(self, marked: list[Numerals]) -> str:
        """Return the decimal mark of columns that fit both, from what else the files show."""
        brief = self._brief
        commas = [c for c in marked if any("," in shape for shape in c.shapes)]
        if implied := brief.habits.decimal or (None if commas else brief.usual_decimal):
            return implied
        seen = [*self._written, *map(survey, brief.witnesses)]
        shown = {c.marks[0] for c in seen if c.depends_on_mark and len(c.marks) == 1}
        if len(shown) != 1:
            raise Ambiguous(
                f"the decimal mark is ambiguous: {(commas or marked)[0].example()}, where the "
                "mark may part decimals or thousands. "
                f"Give {option('decimal', '.')} or {option('decimal', ',')}."
            )
        return shown.pop()

    def _numbers(self, numerals: Numerals) -> Any:
        cells = numerals.cells
        decimal = "." if cells.name in self._brief.stored else self._decimal
        # Only a column that is not needed can depend on a mark which is still unknown.
        decimal = decimal or (
            self._implied_decimal([numerals]) if numerals.depends_on_mark else "."
        )
        if unfit := numerals.unfit(decimal):
            raise ValueError(
                f"{cells.locate(numerals.positions(unfit)[0])} as text, among stored numbers. "
                f"Mend it, or give {cells.keep_as_text}."
            )
        if cells.name in self._brief.stored and self._decimal != ".":
            for shape in sorted(s for s in numerals.shapes - numerals.unfit(",") if "," in s):
                raise ValueError(
                    f"{cells.locate(numerals.positions([shape])[0])} as text, where the comma may "
                    "part decimals or thousands. Mend it or, for thousands, give "
                    f"{option('decimal', '.')}."
                )
        values = numerals.values(decimal)
        if values is None:
            self._assume(TOO_LONG, cells)
            return self._text(cells)
        for what in numerals.describe():
            self._assume(what, cells)
        if _may_be_day_numbers(cells.name, values):
            see = option("date_format", SERIAL_DAYS)
            self._assume(f"kept possible day numbers (see {see})", cells)
        return mask_missing(values, self._brief.options)

    def _text(self, cells: Cells) -> Any:
        # Keys need not all be hashed to know that they are no categories.
        opening = cells.text[: 4 * _MOST_CATEGORIES].unique()
        known = opening if len(opening) > _MOST_CATEGORIES else cells.distinct
        distinct = known[: _MOST_CATEGORIES + 1].to_pylist()
        if len(distinct) <= _MOST_CATEGORIES:
            self.categories[cells.name] = list(filter(None, distinct))
            if twins := _near_twins(distinct):
                note = f"kept {quote(twins[0])} and {quote(twins[1])} apart"
                self._assume(Quoting(note, "kept nearly equal spellings apart"), cells)
        for cell in distinct:
            if cell and (spells_missing(cell) or (spells_total(cell) and "total" in cell.lower())):
                stored = "kept a word for a gap or a total as a category"
                self._assume(Quoting(f"kept {quote(cell)} as a category", stored), cells)
        is_full = len(distinct) <= _MOST_CATEGORIES and "" not in distinct
        return text_column(cells.text if is_full else with_nulls(cells.text, [""]))


def mask_missing(values: np.ndarray, options: ReadOptions) -> np.ndarray:
    """Blank the numbers that `options.missing` names, however the file spells them."""
    codes = []
    for spelling in options.missing:
        with suppress(ValueError):
            codes.append(float(spelling.replace(",", ".") if options.decimal == "," else spelling))
    if not codes:
        return values
    coded = np.isin(
        values, np.array(codes, dtype=values.dtype if values.dtype.kind == "f" else float)
    )
    return np.where(coded, np.nan, values) if coded.any() else values


def _truth_values(words: frozenset[str]) -> dict[str, bool]:
    """Map words to truth values, or return nothing unless all are such, in one language."""
    if all(word.lower() in _TRUTH for word in words):
        return {word: _TRUTH[word.lower()] for word in words}
    return next(({yes: True, no: False} for yes, no in _LOCAL_TRUTHS if words <= {yes, no}), {})


def _may_be_day_numbers(name: str, values: np.ndarray) -> bool:
    """Tell whether numbers look like a spreadsheet's dates that lost their format."""
    if names_a_date(name):
        return bool((values > 20_000).any() and not (values > 60_000).any())  # 1954 to 2064
    recent = values.dtype.kind == "i" and values.min() > 36_500 and values.max() < 50_000
    return bool(recent and len(values) >= 10 and (values % 10).any())


def _near_twins(distinct: list[str]) -> tuple[str, str] | None:
    """Find two categories that differ only in letter case, width or a final full stop."""
    seen: dict[str, str] = {}
    for cell in distinct:
        key = unicodedata.normalize("NFKC", cell).casefold().removesuffix(".").replace("’", "'")
        if not spells_missing(cell) and seen.setdefault(key, cell) != cell:
            return seen[key], cell
    return None
