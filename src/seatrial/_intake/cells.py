"""A column of text, before it has a type."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seatrial._arrays import Ints
from seatrial._options import option

# A row's number in its file, and its cells.
Row = tuple[int, list[str]]
# Rows are numbered on through a table's parts. These are each part's name and the number before it.
Starts = tuple[tuple[str, int], ...]

# Stands in for a workbook's formula that was saved without its result.
UNCALCULATED = "#UNCALCULATED!"
# A dash is not among them, since accountants write it for zero.
_SPELLINGS_OF_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?", ".", r"\n"}
    # Bloomberg's, and #N/A as Excel writes it in German, in Spanish or Italian, and in Dutch.
    | {"#n/a n/a", "#n/a field not applicable", "#nv", "#n/d", "#n/b"}
)
_TOTAL = re.compile(
    r"((grand |sub-?)?total[se]?|total g[eé]n[eé]ral|sum|summe|somme|gesamt(ergebnis|summe)?"
    r"|average|mean) ?:?",
    re.IGNORECASE,
)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z]|\d\d?$)"
)
_VALUE = re.compile(
    rf"(?=.*\d)(?:(?![;|\t])[\W\d]|(?<=\d)(?:e(?=[-+\d])|t(?=\d)|z$)|(?:[ap]m|utc)$|{_MONTH})+"
    "|true|false|-?inf",
    re.IGNORECASE,
)


def tidy(text: str) -> str:
    """Return text without padding, with plain spaces, and in one Unicode normal form."""
    # Fixed-width exports pad with NUL.
    text = text.replace("\0", " ")
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")
    return text.strip()


def spells_missing(cell: str) -> bool:
    """Tell whether a cell would be missing among numbers or dates."""
    return cell.lower() in _SPELLINGS_OF_MISSING


def are_missing(cells: pa.Array) -> NDArray[np.bool_]:
    """Mark the cells that would be missing among numbers or dates."""
    return np.asarray(pc.is_in(pc.ascii_lower(cells), pa.array(_SPELLINGS_OF_MISSING)))


def spells_total(cell: str) -> bool:
    """Tell whether a cell is the label of a row that sums up others."""
    return _TOTAL.fullmatch(cell.strip()) is not None


def looks_like_value(cell: str) -> bool:
    """Tell, roughly, a number, date or truth value from a word. This finds the table's edges."""
    return len(cell) < 50 and _VALUE.fullmatch(cell) is not None


def looks_like_label(cell: str) -> bool:
    """Tell whether a cell would be out of place among numbers or dates."""
    return not spells_missing(cell) and not looks_like_value(cell)


def quote(cell: str) -> str:
    """Return a cell as messages show it."""
    return repr(cell if len(cell) <= 60 else f"{cell[:57]}...")


class Ambiguous(ValueError):
    """A column has two readings; a file that is read alongside may settle which."""


def part_and_row(number: int, starts: Starts) -> tuple[str, int]:
    """Return the part that a row of a table in parts lies in, and its number there."""
    name, before = starts[bisect_left(starts, number, key=lambda start: start[1]) - 1]
    return name, number - before


def name_row(number: int, starts: Starts) -> str:
    """Word a row's place in its file."""
    return "row {1} of {0}".format(*part_and_row(number, starts)) if starts else f"row {number}"


def characters(chunk: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """Return the bytes of some cells, end to end, and the offsets that part them."""
    _, offsets, data = chunk.buffers()
    edges = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    held = np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]]
    return held, edges - edges[0] if edges[0] else edges


def with_nulls(text: pa.ChunkedArray, spellings: Collection[str]) -> pa.ChunkedArray:
    """Return cells with a null for each of these spellings. No text is copied."""

    def masked(chunk: pa.Array) -> pa.Array:
        known = reduce(pc.and_, (pc.not_equal(chunk, each) for each in spellings))
        data, edges = map(pa.py_buffer, characters(chunk))
        return pa.StringArray.from_buffers(len(chunk), edges, data, known.buffers()[1])

    return pa.chunked_array(map(masked, text.chunks), text.type) if spellings else text


def as_numpy(numbers: pa.ChunkedArray) -> NDArray[Any]:
    """Copy numbers into one array that can be written to, with NaN for a null."""
    pieces = [chunk.to_numpy(zero_copy_only=False) for chunk in numbers.chunks]
    dtype = np.result_type(*{piece.dtype for piece in pieces})
    # Arrow's allocator reuses what the last column left, where NumPy's would ask for fresh memory.
    room = np.frombuffer(pa.allocate_buffer(len(numbers) * dtype.itemsize), dtype)
    return np.concatenate(pieces, out=room)


def tidied(chunk: pa.Array) -> pa.Array:
    """Do as `tidy` does to each cell, though most columns need only a glance."""
    data, edges = characters(chunk)
    low, high = data.min(initial=255), data.max(initial=0)
    if low > ord(" ") and high < 128:
        return chunk
    if low == 0 or (high >= 128 and tidy(text := f"|{data.tobytes().decode()}|") != text):
        coded = chunk.dictionary_encode()
        distinct = pa.array(map(tidy, coded.dictionary.to_pylist()), pa.string())
        return distinct.take(coded.indices)
    # Most spaces stand between words, and trimming would copy the column for nothing.
    ends = data.take(np.concatenate([edges[:-1], edges[1:] - 1]), mode="clip")
    return chunk if high < 128 and ends.min() > ord(" ") else pc.utf8_trim_whitespace(chunk)


def _gathered(chunks: Iterable[pa.Array]) -> pa.ChunkedArray:
    text = (chunk.cast(pa.string()) for chunk in chunks if len(chunk))
    filled = (chunk.fill_null("") if chunk.null_count else chunk for chunk in text)
    return pa.chunked_array(map(tidied, filled), pa.string())


@dataclass(frozen=True)
class Cells:
    """A column's cells. Arrow holds them, so that a rule acts on all at the speed of C.

    Where the file stores each string once, `abridged` is the column without most of its repeats.
    """

    name: str
    text: pa.ChunkedArray
    rows: NDArray[np.int64]
    starts: Starts = ()
    abridged: pa.ChunkedArray | None = None

    @classmethod
    def of(
        cls, name: str, chunks: Sequence[pa.Array], rows: NDArray[np.int64], starts: Starts = ()
    ) -> Self:
        """Gather and tidy runs of cells. A null becomes an empty cell."""
        is_coded = all(pa.types.is_dictionary(chunk.type) for chunk in chunks)
        # Codes are much quicker to hash than the strings that they stand for.
        abridged = (
            _gathered(x.dictionary.take(x.indices.unique()) for x in chunks) if is_coded else None
        )
        return cls(name, _gathered(chunks), rows, starts, abridged)

    def __getitem__(self, position: int) -> str:
        return str(self.text[int(position)].as_py())

    @property
    def is_empty(self) -> bool:
        return not any(len(characters(chunk)[0]) for chunk in self.text.chunks)

    @cached_property
    def distinct(self) -> pa.Array:
        """The distinct cells, in order of first appearance."""
        return (self.text if self.abridged is None else self.abridged).unique()

    def coded(self) -> tuple[Ints, pa.Array]:
        """Return each row's position among the distinct cells, and those."""
        chunks = self.text.dictionary_encode().chunks
        return np.concatenate([chunk.indices.to_numpy() for chunk in chunks]), chunks[-1].dictionary

    def without(self, spellings: Sequence[str]) -> Self:
        """Return the column with these cells emptied."""
        if not spellings:
            return self
        emptied = pc.if_else(pc.is_in(self.text, pa.array(spellings)), "", self.text)
        return replace(self, text=emptied, abridged=None)

    def place(self, position: int) -> str:
        """Say where a cell is."""
        return f"{name_row(self.rows[position], self.starts)}, column {self.name!r}"

    def locate(self, position: int) -> str:
        """Say where a cell is and what it holds."""
        return f"{self.place(position)} holds {quote(self[position])}"

    def edge_advice(self, position: int) -> str:
        """Say how to leave out a faulty first or last row, which may be no part of the data."""
        if position == 0:
            either = f"{option('header_rows')} or {option('skip_rows')}"
            return f" If that row belongs to the header, give {either}."
        if position == len(self.rows) - 1 and not self.starts:
            return f" If the table ends above it, give {option('rows', position)}."
        return ""

    @property
    def keep_as_text(self) -> str:
        """The option that leaves this column alone."""
        return option("text", self.name)
