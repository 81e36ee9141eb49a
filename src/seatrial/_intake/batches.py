"""What the reader of every format gives: batches of Arrow columns, and how to take them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seatrial._intake.cells import Cells

BATCH_CELLS = 2_000_000
_TEXT_TYPES = {x.id for x in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())}


@dataclass(frozen=True)
class Batch:
    """Some rows, with their numbers in the file."""

    columns: dict[str, pa.Array]
    rows: NDArray[np.int64]

    @property
    def n_cells(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def n_bytes(self) -> int:
        """The size of the text, in which a string stored once counts for each row that uses it."""
        return sum(map(_text_bytes, self.columns.values()))

    def take(self, kept: NDArray[np.bool_]) -> "Batch":
        """Return some of the rows."""
        at = pa.array(np.flatnonzero(kept))
        return Batch({name: x.take(at) for name, x in self.columns.items()}, self.rows[kept])


def is_text(kind: pa.DataType) -> bool:
    """Tell whether a type holds strings or bytes of any length."""
    return kind.id in _TEXT_TYPES


def _text_bytes(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and is_text(column.type.value_type):
        return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0)
    return int(column.nbytes - 4 * len(column)) if is_text(column.type) else 0


@dataclass
class Traits:
    """What a file tells of its columns, besides their cells.

    Attributes
    ----------
    headings : list of str
        All its columns, read or not.
    typed : bool
        Whether it stores types, so that its text is no number.
    delimiter : str or None
        That of a text file.
    stored : set of str
        Columns whose text stands for numbers that the file stores, and so has decimal points.
    unnamed : set of str
        Columns without a heading, which are left out if they are empty.
    partitions : set of str
        Columns that its folders give, as text.
    optional, quoted, witnesses, formats, formulas
        As for `Brief`.
    in_percent : bool
        As for `Table`.
    """

    headings: list[str]
    typed: bool = False
    delimiter: str | None = None
    stored: set[str] = field(default_factory=set)
    unnamed: set[str] = field(default_factory=set)
    partitions: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)
    quoted: set[str] = field(default_factory=set)
    witnesses: Sequence[Cells] = ()
    formats: Mapping[str, str] = field(default_factory=dict)
    formulas: bool = False
    in_percent: bool = False

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Return the same for columns under other names."""
        return replace(
            self,
            headings=[names.get(name, name) for name in self.headings],
            stored={names.get(name, name) for name in self.stored},
            optional={names.get(name, name) for name in self.optional},
            quoted={names.get(name, name) for name in self.quoted},
            formats={names.get(name, name): form for name, form in self.formats.items()},
        )


@dataclass
class OpenTable:
    """A file that is being read. Its traits and notes are complete once the batches have ended."""

    batches: Iterator[Batch]
    traits: Traits
    notes: list[str]
