"""A file of any format, split into columns."""

import gzip
import io
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._intake.body import gather_columns
from seatrial._intake.cells import END, Cells
from seatrial._intake.delimited import cell_limit, split_text
from seatrial._intake.options import ReadOptions
from seatrial._intake.workbook import split_sheet
from seatrial._options import option
from seatrial._sizes import require_unpacked

_BLOCK_BYTES = 1 << 20
_FAIR_SAMPLE_BYTES = 128 << 20
_MARGIN = 4
_ALL_BUT_CELL_ENDS = bytes(set(range(256)) - set(b",;|\t\n\r"))
_GZIP = b"\x1f\x8b"
# The fifth byte opens every Thrift header, and tells Parquet from a column named PAR1.
_PARQUET = b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Source:
    """A file's columns: text that awaits a type, or values that have one.

    Attributes
    ----------
    stored : collection of str
        Columns whose text stands for numbers that the file stores, and so has decimal points.
    delimiter : str or None
        That of a text file.
    """

    columns: dict[str, Cells | pd.Series]
    rows: NDArray[np.int64]
    notes: list[str]
    stored: Collection[str] = ()
    delimiter: str | None = None

    def cells(self, name: str) -> Cells:
        """Return a column as text."""
        column = self.columns[name]
        if isinstance(column, Cells):
            return column
        text = column.astype("str").fillna("").tolist()
        return Cells.of(name, (cell.replace(END, "\n") for cell in text), self.rows)


def open_source(path: Path, options: ReadOptions) -> Source:
    """Split a file into columns. Its first bytes, not its name, give its format."""
    with path.open("rb") as file:
        stream = file if file.seekable() else _hold(file, options)
        require_unpacked(options.max_size, n_bytes=stream.seek(0, io.SEEK_END))
        stream.seek(0)
        signature = stream.read(5)
        stream.seek(0)
        if signature == _PARQUET:
            if stream is not file:
                raise ValueError("Parquet cannot be read from a pipe. Save it to a file.")
            return _from_parquet(path, options)
        if signature.startswith(_WORKBOOKS):
            return _from_workbook(stream, options)
        if not signature.startswith(_GZIP):
            return _from_text(stream, stream, options)
        try:
            return _from_text(cast("IO[bytes]", gzip.GzipFile(fileobj=stream)), stream, options)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"its gzip stream is damaged or cut short ({error}).") from None


def _hold(pipe: IO[bytes], options: ReadOptions) -> IO[bytes]:
    held = io.BytesIO()
    while held.write(pipe.read(_BLOCK_BYTES)):
        require_unpacked(options.max_size, n_bytes=held.tell())
    held.seek(0)
    return held


def _from_text(text: IO[bytes], file: IO[bytes], options: ReadOptions) -> Source:
    _measure_text(text, file, options)
    with cell_limit(options):
        rows, delimiter = split_text(text, options)
        placed, notes = gather_columns(rows, options)
    columns = list(placed.values())
    if len(columns) == 1 and " " in columns[0].name and " " in columns[0][0]:
        notes.append(f"found no delimiter ({option('delimiter')} gives one)")
    elif len(columns) > 1 and delimiter != ",":
        notes.insert(0, f"delimiter {delimiter!r}")
    return Source({c.name: c for c in columns}, columns[0].rows, notes, delimiter=delimiter)


def _from_workbook(stream: IO[bytes], options: ReadOptions) -> Source:
    rows, stored, choice = split_sheet(stream, options)
    placed, notes = gather_columns(rows, options)
    columns = list(placed.values())
    names = {cells.name for position, cells in placed.items() if position in stored}
    return Source({c.name: c for c in columns}, columns[0].rows, choice + notes, names)


def _from_parquet(path: Path, options: ReadOptions) -> Source:
    # DuckDB takes a moment to load, and only this format needs it.
    from seatrial._intake.parquet import read_parquet

    frame, notes = read_parquet(path, options)
    columns: dict[str, Cells | pd.Series] = {str(name): column for name, column in frame.items()}
    return Source(columns, np.arange(1, len(frame) + 1), notes)


def _measure_text(text: IO[bytes], file: IO[bytes], options: ReadOptions) -> None:
    """Measure delimited text a block at a time, as it unpacks from a file, and rewind it."""
    file_size = file.seek(0, io.SEEK_END)
    file.seek(0)
    n_bytes = n_cells = 0
    while block := text.read(_BLOCK_BYTES):
        ends = block.translate(None, _ALL_BUT_CELL_ENDS)
        n_bytes += len(block)
        n_cells += len(ends) - ends.count(b"\r\n")
        require_unpacked(options.max_size, n_bytes=n_bytes, n_cells=n_cells)
        # Unpacking up to the limit takes seconds, which a file heading far past it is spared.
        if n_bytes >= _FAIR_SAMPLE_BYTES:
            require_unpacked(
                options.max_size, n_bytes=n_bytes * file_size // file.tell() // _MARGIN
            )
    text.seek(0)
