"""A column of text, before it has a type."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Ints
from seatrial._options import option

# A row's number in its file, and its cells.
Row = tuple[int, list[str]]

# Line ends inside cells become "\n" on reading, so this character is free to part them.
END = "\r"
# Stands in for a workbook's formula that was saved without its result.
UNCALCULATED = "#UNCALCULATED!"
_RUN_CHARACTERS = 32_000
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
    return _normalise(text).strip()


def _normalise(text: str) -> str:
    # Fixed-width exports pad with NUL.
    text = text.replace("\0", " ")
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")


def spells_missing(cell: str) -> bool:
    """Tell whether a cell would be missing among numbers or dates."""
    return cell.lower() in _SPELLINGS_OF_MISSING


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


@dataclass(frozen=True)
class Cells:
    """A column's cells, held in one string with `END` before and after each.

    One string is a tenth of the size of a list of them, and string methods then act on the
    whole column at the speed of C.
    """

    name: str
    joined: str
    rows: NDArray[np.int64]

    @classmethod
    def of(cls, name: str, blocks: Iterable[str], rows: NDArray[np.int64]) -> Self:
        """Gather and tidy cells, or runs of cells that are already joined by `END`."""
        joined = _normalise(END.join(["", *blocks, ""]))
        if not joined.isascii() or any(space in joined for space in " \t\n\v\f"):
            stripped = (END.join(map(str.strip, split(run))) for run in runs(joined))
            joined = END.join(["", *stripped, ""])
        return cls(name, joined, rows)

    def __getitem__(self, position: int) -> str:
        return self.joined.split(END, position + 2)[position + 1]

    @property
    def is_empty(self) -> bool:
        return len(self.joined) == len(self.rows) + 1

    def distinct(self) -> tuple[Ints, list[str]]:
        """Return each row's code, and the distinct cells in order of first appearance."""
        known: dict[str, int] = {}
        codes = []
        for run in runs(self.joined):
            local, cells = pd.factorize(np.array(split(run), dtype=object))
            codes.append(np.array([known.setdefault(cell, len(known)) for cell in cells])[local])
        return np.concatenate(codes), list(known)

    def without(self, spellings: Sequence[str]) -> Self:
        """Return the column with these cells emptied."""
        return type(self)(self.name, replace_cells(self.joined, spellings, ""), self.rows)

    def locate(self, position: int) -> str:
        """Say where a cell is and what it holds."""
        return f"row {self.rows[position]}, column {self.name!r} holds {quote(self[position])}"

    def edge_advice(self, position: int) -> str:
        """Say how to leave out a faulty first or last row, which may be no part of the data."""
        if position == 0:
            either = f"{option('header_rows')} or {option('skip_rows')}"
            return f" If that row belongs to the header, give {either}."
        if position == len(self.rows) - 1:
            return f" If the table ends above it, give {option('rows', position)}."
        return ""

    @property
    def keep_as_text(self) -> str:
        """The option that leaves this column alone."""
        return option("text", self.name)


def split(joined: str) -> list[str]:
    """Return the cells of a joined column."""
    return joined[1:-1].split(END)


def runs(joined: str) -> Iterator[str]:
    """Cut a joined column into shorter ones, since a list of all its cells would be huge."""
    start, last = 0, len(joined) - 1
    while start < last:
        end = joined.index(END, min(start + _RUN_CHARACTERS, last))
        yield joined[start : end + 1]
        start = end


def replace_cells(joined: str, spellings: Iterable[str], new: str) -> str:
    """Replace whole cells in a joined column."""
    for spelling in spellings:
        # Neighbours share an END, so one pass reaches only every other one.
        for _ in range(2):
            joined = joined.replace(f"{END}{spelling}{END}", f"{END}{new}{END}")
    return joined
