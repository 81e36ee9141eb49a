"""A look inside a zipped workbook, for what its parser does not tell.

The parser holds a sheet's whole rectangle in memory, however few cells are filled, and gives
errors such as ``#DIV/0!`` and formulas without a saved result as empty cells.
"""

import posixpath
import zipfile
from collections import defaultdict
from functools import cache
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

from seatrial._intake.cells import UNCALCULATED
from seatrial._intake.options import ReadOptions
from seatrial._sizes import require_unpacked, require_width

# What to show in a cell, by row number and column number.
Faults = dict[int, dict[int, str]]

_PARSED_CELL_BYTES = 32
# One stray cell can make a tiny file take gigabytes, so a nearly empty sheet is refused sooner.
_SPARSE_SHARE = 0.01
_SPARSE_FACTOR = 4


class Archive:
    """A zipped workbook that is within the limit on size."""

    def __init__(self, stream: IO[bytes], options: ReadOptions) -> None:
        self._zip = zipfile.ZipFile(stream)
        self._options = options
        self._spent = sum(member.file_size for member in self._zip.infolist())
        require_unpacked(options.max_size, n_bytes=self._spent)
        if (damaged := self._zip.testzip()) is not None:
            raise zipfile.BadZipFile(f"{damaged} is damaged")
        self._parts = self._sheet_parts()
        self._lengths = self._string_lengths()

    def inspect(self, sheet: str) -> Faults:
        """Refuse a sheet that is too large to parse, or return its faulty cells."""
        scan = _Scan(self._lengths)
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = scan.start
        parser.EndElementHandler = scan.end
        parser.CharacterDataHandler = scan.text.append
        with self._zip.open(self._parts[sheet]) as part:
            parser.ParseFile(part)
        n_cells = scan.height * scan.width
        factor = _SPARSE_FACTOR if scan.n_filled < _SPARSE_SHARE * n_cells else 1
        self._spent += scan.n_characters + factor * n_cells * _PARSED_CELL_BYTES
        try:
            require_width(self._options.max_columns, scan.width)
            require_unpacked(self._options.max_size, n_bytes=self._spent)
        except ValueError as error:
            extent = f"Sheet {sheet!r} reaches row {scan.height:,} and column {scan.width:,}."
            raise ValueError(f"{error} {extent}") from None
        return scan.faults

    def _sheet_parts(self) -> dict[str, str]:
        links = ElementTree.fromstring(self._zip.read("xl/_rels/workbook.xml.rels"))
        targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
        book = ElementTree.fromstring(self._zip.read("xl/workbook.xml"))
        return {
            sheet.attrib["name"]: posixpath.normpath(posixpath.join("/xl", targets[link]))[1:]
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for key, link in sheet.attrib.items()
            if key.endswith("}id") and link in targets
        }

    def _string_lengths(self) -> list[int]:
        """Measure the shared strings, each of which the parser copies into every cell using it."""
        if "xl/sharedStrings.xml" not in self._zip.namelist():
            return []
        lengths = []
        with self._zip.open("xl/sharedStrings.xml") as part:
            for _, element in ElementTree.iterparse(part):
                if element.tag.endswith("}si"):
                    lengths.append(sum(map(len, element.itertext())))
                    element.clear()
        return lengths


class _Scan:
    """Follows a sheet's XML, in which cells and rows need not state their own places."""

    def __init__(self, lengths: list[int]) -> None:
        self.faults: Faults = defaultdict(dict)
        self.text: list[str] = []
        self.height = self.width = self.n_filled = self.n_characters = 0
        self._lengths = lengths
        self._row = self._column = 0
        self._kind = self._value = ""
        self._has_formula = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.text.clear()
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._kind, self._value, self._has_formula = attributes.get("t", ""), "", False
            self._column += 1
            if address := attributes.get("r"):
                letters = address.rstrip("0123456789")
                self._row, self._column = int(address[len(letters) :]), _column_number(letters)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "f":
            self._has_formula = True

    def end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        if tag in ("v", "t"):
            self._value = "".join(self.text)
        elif tag == "c":
            self._end_cell()

    def _end_cell(self) -> None:
        if self._value or self._kind in ("str", "inlineStr"):
            self.n_filled += 1
            self.height, self.width = max(self.height, self._row), max(self.width, self._column)
        if self._kind == "s" and self._value:
            self.n_characters += self._lengths[int(self._value)]
        elif self._kind == "e":
            self.faults[self._row][self._column] = self._value
        elif self._has_formula and not self._value and self._kind != "str":
            self.faults[self._row][self._column] = UNCALCULATED


@cache
def _column_number(letters: str) -> int:
    return sum((ord(c) - ord("A") + 1) * 26**k for k, c in enumerate(reversed(letters.upper())))
