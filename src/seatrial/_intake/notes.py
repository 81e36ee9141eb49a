"""Notes that quote a cell, which the terminal may show and a stored document may not."""

from collections.abc import Iterable
from typing import Self


class Quoting(str):
    """A note that quotes a cell, with `stored`, its wording without that cell."""

    stored: str

    def __new__(cls, note: str, stored: str = "") -> Self:
        self = super().__new__(cls, note)
        self.stored = stored
        return self


def without_cells(note: str) -> str:
    """Return a note as it may be stored."""
    return note.stored if isinstance(note, Quoting) else note


def stored_notes(notes: Iterable[str]) -> list[str]:
    """Return notes as they may be stored. Those that then read alike are given once."""
    return list(dict.fromkeys(map(without_cells, notes)))
