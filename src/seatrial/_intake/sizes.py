"""Limits on size, checked before a file is held in memory."""

import io
from typing import IO

from seatrial._intake.options import ReadOptions

BLOCK_BYTES = 1 << 20
# A number takes this much memory, however briefly the file spells it.
_CELL_BYTES = 8
_FAIR_SAMPLE_BYTES = 128 << 20
_MARGIN = 4
_LINE_CHARACTERS_PER_COLUMN = 500
_LINE_CHARACTERS_PER_MB = 5_000
_ALL_BUT_CELL_ENDS = bytes(set(range(256)) - set(b",;|\t\n\r"))


def require_size(options: ReadOptions, *, n_bytes: int = 0, n_cells: int = 0) -> None:
    """Refuse a file that unpacks to more than the limit."""
    if max(n_bytes, n_cells * _CELL_BYTES) > options.max_size * 1_000_000:
        counting = f", at {_CELL_BYTES} bytes a cell" if n_cells * _CELL_BYTES > n_bytes else ""
        raise ValueError(
            f"it unpacks to more than the limit of {options.max_size:,} MB{counting}. "
            "Raise the limit with --max-size MB."
        )


def require_width(options: ReadOptions, n_columns: int) -> None:
    """Refuse a table with more columns than the limit."""
    if n_columns > options.max_columns:
        raise ValueError(
            f"it has {n_columns:,} columns, and the limit is {options.max_columns:,}. "
            "Raise the limit with --max-columns N."
        )


def longest_line(options: ReadOptions) -> int:
    """Return the limit on the characters in a line or a cell, which either option raises."""
    return max(
        max(options.max_columns, ReadOptions.max_columns) * _LINE_CHARACTERS_PER_COLUMN,
        options.max_size * _LINE_CHARACTERS_PER_MB,
    )


def require_text_size(text: IO[bytes], file: IO[bytes], options: ReadOptions) -> None:
    """Measure delimited text a block at a time, as it unpacks from a file, and rewind it."""
    file_size = file.seek(0, io.SEEK_END)
    file.seek(0)
    n_bytes = n_cells = 0
    while block := text.read(BLOCK_BYTES):
        ends = block.translate(None, _ALL_BUT_CELL_ENDS)
        n_bytes += len(block)
        n_cells += len(ends) - ends.count(b"\r\n")
        require_size(options, n_bytes=n_bytes, n_cells=n_cells)
        # Unpacking up to the limit takes seconds, which a file heading far past it is spared.
        if n_bytes >= _FAIR_SAMPLE_BYTES:
            require_size(options, n_bytes=n_bytes * file_size // file.tell() // _MARGIN)
    text.seek(0)
