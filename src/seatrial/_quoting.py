"""Text that the terminal may show and a stored document may not: a cell, or others' message."""

from collections.abc import Iterable
from typing import Any, Self


class Quoting(str):
    """Text that quotes something, with `stored`, its wording without that.

    Both wordings survive ``+``, ``str`` and being an exception's message. An f-string loses one.

    >>> note = "The sheet " + Quoting("has 'Smith'", "has a name") + "."
    >>> note, without_quotes(note)
    ("The sheet has 'Smith'.", 'The sheet has a name.')
    """

    stored: str

    def __new__(cls, text: str, stored: str = "") -> Self:
        self = super().__new__(cls, str.__str__(text))
        self.stored = stored
        return self

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> "Quoting":
        return Quoting(str.__add__(self, other), self.stored + without_quotes(other))

    def __radd__(self, other: str) -> "Quoting":
        return Quoting(str.__add__(other, self), without_quotes(other) + self.stored)


def without_quotes(text: str) -> str:
    """Return text as it may be stored."""
    return text.stored if isinstance(text, Quoting) else text


def stored_notes(notes: Iterable[str]) -> list[str]:
    """Return notes as they may be stored. Those that then read alike are given once."""
    return list(dict.fromkeys(map(without_quotes, notes)))


def as_stored(node: Any) -> Any:
    """Return a copy of a document in JSON's own types, with each text as it may be stored."""
    if isinstance(node, dict):
        return {key: as_stored(item) for key, item in node.items()}
    if isinstance(node, list):
        return [as_stored(item) for item in node]
    return without_quotes(node)
