"""Numbers as people write them.

A column is judged by the shapes of its cells, such as ``$9,999.99``. A million cells have a
handful of shapes, so the rules can be thorough and still quick.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seatrial._arrays import Ints
from seatrial._intake.cells import Cells, are_missing, characters, with_nulls

MARKS = (".", ",")
_CURRENCIES = "$€£¥₹₩₽₺₪¢"
_TO_ASCII = dict(zip("０１２３４５６７８９．，－＋％−–’", "0123456789.,-+%--'", strict=True))
_INFINITY = r"[-+]?(?i:inf(?:inity)?)"
_WITH_UNIT = re.compile(r"-?(?:[A-Z]{3} ?-?[09][9.,' ]*|[09][9.,' ]*(?:[KMB]|[A-Z]{3}|kr|zł))")
_INTEGER = re.compile("-?[09]+")
_LETTERED_KEY = re.compile("(?=.{6})[09]+E[09]+")
LARGEST_EXACT = 2**53
TOO_LONG = "kept numbers too long to hold exactly as text"
_OPENING_CELLS = 1_000
_MOST_WORDS = 200
_IN_NO_NUMBER = r"(?i)[a-dghj-mo-suvwxz_/:@]|9[fint]|[fint]9|9-[09]+-"


@cache
def _grammar(decimal: str) -> re.Pattern[str]:
    point, other = re.escape(decimal), re.escape("," if decimal == "." else ".")
    grouped = [rf"9{{1,3}}(?:{mark}999)+" for mark in (other, " ", "'")]
    if decimal == ".":
        grouped.append("9{1,2}(?:,99)+,999")  # Lakhs and crores.
    whole = f"(?:{'|'.join(grouped)}|[09]9*)"
    digits = rf"(?:{whole}(?:{point}9*)?|{point}9+)"
    money = f"[{_CURRENCIES}]"
    amount = rf"(?:{digits}(?:[eE][-+]?[09]+| ?%| ?{money})?|{money} ?{digits})"
    # "100,-" is a round price and not a debit, so a final minus must follow a digit.
    return re.compile(
        rf"[-+]?{amount}|{money} ?[-+]{digits}|\({amount}\)|{money} ?\({digits}\)"
        rf"|(?:{whole}|{whole}?{point}9+)-|{_INFINITY}"
    )


@dataclass(frozen=True)
class Numerals:
    """A column seen as numbers.

    Attributes
    ----------
    shapes : frozenset of str
        The shapes of the cells that are not missing. In a shape, 0 stands for a zero that opens a
        number and 9 for any other digit. Of plain words and of bare numbers, only the first few
        may be here.
    gaps : frozenset of str
        The spellings of a missing value that occur.
    parsed : ndarray, optional
        The numbers, if the survey has read them.
    """

    cells: Cells
    shapes: frozenset[str]
    gaps: frozenset[str]
    parsed: NDArray[Any] | None = None

    @cached_property
    def text(self) -> pa.ChunkedArray:
        """The cells, with the ASCII form of any digit or sign."""
        return pa.chunked_array(map(_to_ascii, self.cells.text.chunks), pa.string())

    @cached_property
    def _fitting(self) -> dict[str, frozenset[str]]:
        """The shapes that are numbers, for each decimal mark."""
        return {mark: frozenset(filter(_grammar(mark).fullmatch, self.shapes)) for mark in MARKS}

    @property
    def marks(self) -> tuple[str, ...]:
        """The decimal marks with which every cell is a number."""
        return tuple(mark for mark in MARKS if len(self._fitting[mark]) == len(self.shapes))

    @property
    def depends_on_mark(self) -> bool:
        return any(mark in shape for shape in self.shapes for mark in MARKS)

    @property
    def is_code(self) -> bool:
        """Whether a cell such as 007 has zeros that a number would lose."""
        return any(re.fullmatch("09+", shape) for shape in self._fitting["."])

    @property
    def are_keys(self) -> bool:
        """Whether the cells are digits of one length, but for an E that only some have."""
        lettered = set(filter(_LETTERED_KEY.fullmatch, self.shapes))
        alike = {shape.replace("E", "9").replace("0", "9") for shape in self.shapes}
        return 0 < len(lettered) < len(self.shapes) and len(alike) == 1

    @property
    def would_merge(self) -> bool:
        """Whether cells that differ, as 250.1 and 250.10 do, are one number other than zero."""
        if not (self.depends_on_mark and "." in self.marks):
            return False
        numbers = pd.to_numeric(self.cells.distinct.to_pandas(), errors="coerce")
        return not numbers[numbers.abs() > 0].is_unique

    @property
    def in_percent(self) -> bool:
        return any("%" in shape for shape in self.shapes)

    @property
    def has_units(self) -> bool:
        """Whether the cells are amounts such as CHF 12.50 or 1.25M, which are left as text."""
        return all(map(_WITH_UNIT.fullmatch, self.shapes)) and self.depends_on_mark

    def unfit(self, marks: Iterable[str]) -> frozenset[str]:
        """Return the shapes that are numbers with none of these decimal marks."""
        return self.shapes.difference(*(self._fitting[mark] for mark in marks))

    def positions(self, shapes: Iterable[str]) -> Ints:
        """Return the positions of the cells that have one of these shapes."""
        return np.flatnonzero(self._have(shapes))

    def numbers_and_words(self) -> tuple[Ints, Ints]:
        """Return the positions of the cells that are numbers with either mark, and of the words."""
        is_number = self._have(self.shapes - self.unfit(MARKS))
        return np.flatnonzero(is_number), np.flatnonzero(~is_number & ~are_missing(self.text))

    def _have(self, shapes: Iterable[str]) -> NDArray[np.bool_]:
        each = pa.chunked_array(map(_shapes_of_chunk, self.text.chunks))
        return np.asarray(pc.is_in(each, pa.array(shapes, pa.string())))

    def example(self) -> str:
        """Locate a cell whose value depends on the decimal mark."""
        marked = [shape for shape in self.shapes if any(mark in shape for mark in MARKS)]
        telling = [shape for shape in marked if not all(shape in self._fitting[m] for m in MARKS)]
        return self.cells.locate(self.positions(telling or marked)[0])

    def values(self, decimal: str) -> NDArray[np.float64 | np.int64] | None:
        """Return the numbers, or None for whole numbers too long to hold exactly."""
        self._require_one_unit()
        used, numbers = set().union(*self.shapes), self.parsed
        if used.isdisjoint(f"{decimal}eEiI%") and not self.gaps:
            try:
                return _parsed(self._plain(decimal), np.int64) if numbers is None else numbers
            except pa.ArrowInvalid:
                return None
        if numbers is None:
            numbers = _parsed(self._plain(decimal), np.float64)
        largest = max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
        if np.isinf(largest) and used.isdisjoint("iI"):
            return None
        if largest >= LARGEST_EXACT:
            return None if used.isdisjoint(f"{decimal}eEiI%") else numbers
        # 12 and 12.0 are one value, so the type follows the values and not their spelling.
        whole = all((some == np.rint(some)).all() for some in (numbers[:100], numbers))
        return numbers.astype(np.int64) if whole else numbers

    def _plain(self, decimal: str) -> pa.ChunkedArray:
        """Return the column as Python would write it."""
        text = with_nulls(self.text, self.gaps)
        if any(shape.endswith("-") for shape in self.shapes):
            text = pc.replace_substring_regex(text, "^(.+)-$", r"-\1")
        # Moving the exponent keeps 1.1% exact, as dividing by 100 would not.
        swaps = dict.fromkeys(f"{_CURRENCIES} ')+.,".replace(decimal, ""), "")
        swaps |= {"(": "-", "%": "e-2"} | ({",": "."} if decimal == "," else {})
        used = set().union(*self.shapes)
        for old, new in swaps.items():
            if old in used:
                text = pc.replace_substring(text, old, new)
        return text

    def _require_one_unit(self) -> None:
        # Spreadsheets leave the sign off a zero, and a bare amount is in the column's currency.
        shapes = sorted(self.shapes - {"0"})
        units = {s: "".join(c for c in s if c in f"{_CURRENCIES}%") for s in shapes}
        kinds = sorted(set(units.values()) - (set() if self.in_percent else {""}))
        if len(kinds) > 1:
            one, other = (self.positions(s for s in shapes if units[s] == k)[0] for k in kinds[:2])
            raise ValueError(
                f"{self.cells.locate(one)}, but {self.cells.locate(other)}, in another unit. "
                f"Use one unit, or keep the column as text with {self.cells.keep_as_text}."
            )

    def describe(self) -> list[str]:
        """Say which signs were read as part of the numbers."""
        used = set().union(*self.shapes)
        said = {
            "read % as hundredths": self.in_percent,
            "dropped the currency sign": not used.isdisjoint(_CURRENCIES),
            "read brackets as a minus": "(" in used,
            "read a final dash as a minus": any(shape.endswith("-") for shape in self.shapes),
        }
        return [phrase for phrase, applies in said.items() if applies]


def survey(cells: Cells) -> Numerals:
    """Find the shapes of a column's cells."""
    text = cells.text
    opening = text[:_OPENING_CELLS]
    first = _shaped(cells, opening.chunks)
    if len(opening) == len(text):
        return first
    whole = not first.gaps and all(map(_INTEGER.fullmatch, first.shapes))
    if whole or first.marks == (".",):
        with suppress(pa.ArrowInvalid):
            parsed = _parsed(with_nulls(text, first.gaps), np.int64 if whole else np.float64)
            # Every cell is a number like the first few, so a bare one has nothing to add.
            telling = [*opening.chunks, *filterfalse(_is_bare, text.chunks)]
            return replace(_shaped(cells, telling), parsed=parsed)
    # Where cells repeat, it is quicker to shape only those that differ.
    repeats = len(opening.unique()) < _OPENING_CELLS // 10
    return _shaped(cells, [cells.distinct] if repeats else text.chunks)


def _shaped(cells: Cells, chunks: Iterable[pa.Array]) -> Numerals:
    shapes = pa.chunked_array(_shapes_of_chunk(_to_ascii(x)).unique() for x in chunks).unique()
    missing = are_missing(shapes)
    present = ~missing
    if len(shapes) > _MOST_WORDS:
        # A column of keys has as many shapes as rows.
        words = present & np.asarray(pc.match_substring_regex(shapes, _IN_NO_NUMBER))
        present[np.flatnonzero(words)[_MOST_WORDS:]] = False
    kept, gaps = (frozenset(shapes.filter(which).to_pylist()) for which in (present, missing))
    return Numerals(cells, kept, gaps)


def _is_bare(chunk: pa.Array) -> bool:
    """Tell whether numbers are written with digits, a point and a minus, and no zero as padding."""
    data, edges = characters(chunk)
    if not len(data) or data.min() < ord("-") or data.max() > ord("9"):
        return False
    starts = edges[:-1]
    opens_with_zero = (data.take(starts, mode="clip") == ord("0")) & (np.diff(edges) > 1)
    return bool((data.take(starts.compress(opens_with_zero) + 1) == ord(".")).all())


def _parsed(text: pa.ChunkedArray, dtype: type[np.number]) -> NDArray[Any]:
    """Convert a chunk at a time, so that the numbers are held once. A null becomes NaN."""
    numbers, kind, start = np.empty(len(text), dtype), pa.from_numpy_dtype(dtype), 0
    for chunk in text.chunks:
        numbers[start : start + len(chunk)] = chunk.cast(kind).to_numpy(zero_copy_only=False)
        start += len(chunk)
    return numbers


def _to_ascii(chunk: pa.Array) -> pa.Array:
    data, _ = characters(chunk)
    if data.max(initial=0) < 128:
        return chunk
    whole = data.tobytes().decode()
    for old, new in _TO_ASCII.items():
        if old in whole:
            chunk = pc.replace_substring(chunk, old, new)
    return chunk


def _shapes_of_chunk(chunk: pa.Array) -> pa.Array:
    data, edges = characters(chunk)
    is_digit = data - np.uint8(ord("0")) < 10
    # A number opens at the start of a cell, or after a sign, a bracket or a currency.
    opens = np.zeros(len(data) + 2, bool)
    opens[1:-1] = (data == ord("-")) | (data == ord("+")) | (data == ord("("))
    money = (data == ord("$")) | (data >= 128)
    if money.any():
        opens[1:-1] |= money
        opens[2:-1] |= money[:-1] & (data[1:] == ord(" "))
    opens[edges.astype(np.intp)] = True
    is_digit &= ~(opens[:-2] & (data == ord("0")))
    shaped = np.maximum(data, is_digit.view(np.uint8) * np.uint8(ord("9")))
    return pa.StringArray.from_buffers(len(chunk), pa.py_buffer(edges), pa.py_buffer(shaped))
