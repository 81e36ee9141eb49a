"""What the reader needs of each library that opens a file with types."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from seatrial._intake.batches import BATCH_CELLS
from seatrial._intake.formats import File

_BATCH_BYTES = 64 << 20

Pieces = Iterator[tuple[int, list[pa.Array]]]


@dataclass(frozen=True)
class Store:
    """A library's handle on a file.

    Attributes
    ----------
    read : callable
        Takes the positions of some columns, and yields a number of rows and those columns.
    size : callable
        Takes the same, and gives the bytes and the rows that the file declares, or zeros.
    schema : Schema
        That of a format which Arrow reads.
    notes : list of str
        What was assumed. It may grow as the file is read.
    """

    names: list[str]
    read: Callable[[list[int]], Pieces]
    size: Callable[[list[int]], tuple[int, int]]
    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    notes: list[str] = field(default_factory=list)


def batch_rows(width: int, row_bytes: int = 0) -> int:
    """Return how many rows to read at once."""
    return max(min(BATCH_CELLS // max(width, 8), _BATCH_BYTES // max(row_bytes, 1)), 1)


def share_of_bytes(file: File, positions: Sequence[int], names: Sequence[str]) -> int:
    """Estimate the size of some columns of a file that does not declare it."""
    return file.path.stat().st_size * len(positions) // max(len(names), 1)


def to_arrow(column: "pd.Series[Any]", spell: Callable[[Any], Any] = lambda x: x) -> pa.Array:
    """Convert a column, holding each distinct object once, as `spell` writes it."""
    if column.dtype.kind != "O":
        return pa.array(column)
    codes, distinct = column.factorize()
    values = pa.array(list(map(spell, distinct)), None if len(distinct) else pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)
