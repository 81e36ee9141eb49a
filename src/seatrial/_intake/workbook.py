"""A sheet of a workbook, as rows of text."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from seatrial._errors import require_choice
from seatrial._intake.cells import Row
from seatrial._intake.options import ReadOptions
from seatrial._intake.table import match_column
from seatrial._intake.xlsx import Archive, Faults
from seatrial._options import option
from seatrial._sizes import require_width
from seatrial._words import listing

_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, ParseError, LookupError)


def split_sheet(
    stream: IO[bytes], options: ReadOptions
) -> tuple[Iterator[Row], set[int], list[str]]:
    """Split the sheet that holds the table.

    Returns
    -------
    rows : iterator of Row
    stored : set of int
        The columns in which the workbook stores fractions as numbers, filled as `rows` is read.
    notes : list of str
    """
    faults: dict[str, Faults] = {}

    def load(name: str) -> CalamineSheet:
        faults[name] = archive.inspect(name) if archive else {}
        return book.get_sheet_by_name(name, load_merged_cells=False)

    try:
        archive = Archive(stream, options) if stream.read(2) == b"PK" else None
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets]
        shown = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        given = options.sheet
        sheet = _find_table(shown, load) if given is None else load(_name(str(given), names, shown))
    except _DAMAGE as error:
        raise ValueError(f"it cannot be opened as a workbook ({error}).") from None
    require_width(options.max_columns, sheet.width)
    labels = {name: repr(name) if name in shown else f"{name!r} (hidden)" for name in names}
    if given is None and min(sheet.width, sheet.height) < 2 and len(shown) < len(names):
        _require_numbers(sheet, [label for name, label in labels.items() if name not in shown])
    others = listing([label for name, label in labels.items() if name != sheet.name])
    notes = [f"read sheet {labels[sheet.name]}, not {others}"] if others else []
    stored: set[int] = set()
    return _rows(sheet, faults[sheet.name], stored, options.skip_rows or 0), stored, notes


def _require_numbers(sheet: CalamineSheet, hidden: list[str]) -> None:
    """Refuse a cover sheet that stands before hidden ones."""
    if all(isinstance(value, str) for row in sheet.to_python() for value in row):
        raise ValueError(
            f"no visible sheet holds a table. Choose {sheet.name!r} or one of {listing(hidden)} "
            f"with {option('sheet')}."
        )


def _name(given: str, names: list[str], shown: list[str]) -> str:
    """Return the sheet of a name, or at a position among the tabs that a user sees."""
    if (name := match_column(given, names)) is not None:
        return name
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return [*shown, *(name for name in names if name not in shown)][int(given) - 1]
    require_choice(given, names, argument="sheet")
    return given


def _find_table(names: list[str], load: Callable[[str], CalamineSheet]) -> CalamineSheet:
    """Return the first sheet that is more than a column of notes, unless a later one is larger."""
    sheets = [load(name) for name in names]
    if not sheets:
        raise ValueError(f"it has no visible worksheet. Name one with {option('sheet')}.")
    largest = max(sheets, key=lambda sheet: sheet.width * sheet.height)
    first = next((sheet for sheet in sheets if min(sheet.width, sheet.height) > 1), largest)
    if first is not largest:
        raise ValueError(
            f"sheets {first.name!r} and {largest.name!r} may each be the table. "
            f"Choose one with {option('sheet')}."
        )
    return first


def _rows(sheet: CalamineSheet, faults: Faults, stored: set[int], skipped: int) -> Iterator[Row]:
    if sheet.start is None:
        return
    # Rows are given from the top of the sheet, but cells from the first column in use.
    left = sheet.start[1]
    for number, values in enumerate(sheet.iter_rows(), start=1):
        if number <= skipped:
            continue
        cells = []
        for position, value in enumerate(values):
            if isinstance(value, float):
                if value.is_integer() and abs(value) < 1e15:
                    value = int(value)
                else:
                    stored.add(position)
            elif isinstance(value, str) and "\r" in value:
                value = value.replace("\r\n", "\n").replace("\r", "\n")
            cells.append(str(value))
        for column, fault in faults.get(number, {}).items():
            if 0 <= column - 1 - left < len(cells):
                cells[column - 1 - left] = fault
        yield number, cells
