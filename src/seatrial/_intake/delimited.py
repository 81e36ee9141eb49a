"""Delimited text, split into rows of cells.

The standard library's parser says how a row splits. Unlike a sniffing reader it keeps blank lines,
so row numbers are the file's own, and it stops at a stray quote instead of trying other dialects.
Arrow splits a block of lines in its place where no parser could differ: the rows are equally wide,
and quotes enclose whole cells.
"""

import csv
import io
import re
from codecs import BOM_UTF8
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from seatrial._intake.body import RowRun
from seatrial._intake.cells import Row, looks_like_value
from seatrial._intake.options import ReadOptions
from seatrial._options import option
from seatrial._sizes import longest_line, require_width

# Commas come last: if another mark splits the rows as well, the commas are decimal.
_DELIMITERS = "\t;|,"
_BLOCK_BYTES = 1 << 22
_PIECE_CHARACTERS = 1 << 16
_BLOCK_LINES = 200
# Arrow splits faster what fits in the processor's cache.
_CACHED_BYTES = 1 << 19
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000
_LONE_COMMA_NUMBER = re.compile(r"\s*([-+]?\d+(,\d+)?%?)?\s*")


class Lines:
    """A file's text, by the line or in blocks of whole lines."""

    def __init__(self, stream: IO[bytes], options: ReadOptions) -> None:
        self.has_quotes = False
        self._encoding = options.encoding
        self._longest = longest_line(options.max_size, options.max_columns)
        self._text = io.TextIOWrapper(stream, encoding=options.encoding or "utf-8-sig")
        # A named encoding leaves the byte-order mark in place.
        self.waiting = deque(filter(None, [self._read(0).removeprefix("\ufeff")]))

    def __iter__(self) -> Iterator[str]:
        while line := self.waiting.popleft() if self.waiting else self._read(0):
            yield line

    def block(self, size: int) -> bytes:
        """Return about so many bytes that are not yet waiting, as whole lines of UTF-8."""
        # Small pieces stay in the processor's cache, and in memory that is already mapped.
        block = io.BytesIO()
        while (room := size - block.tell()) > 0 and (
            piece := self._read(min(room, _PIECE_CHARACTERS))
        ):
            block.write(piece.encode())
        return block.getvalue()

    def _read(self, size: int) -> str:
        """Return so many characters, and the rest of their last line."""
        try:
            block, rest = self._text.read(size), self._text.readline(self._longest)
        except UnicodeError:
            raise ValueError(
                f"it is not {self._encoding or 'UTF-8'} text. "
                f"Give its encoding with {option('encoding')}: "
                "Excel on Windows writes cp1252, or utf-16 for 'Unicode Text'."
            ) from None
        if len(rest) == self._longest:
            raise ValueError(
                f"it has a line of over {self._longest:,} characters. "
                f"Raising {option('max_size')} or {option('max_columns')} raises it."
            )
        self.has_quotes = self.has_quotes or '"' in block or '"' in rest
        return block + rest

    def peek(self) -> list[str]:
        """Return the next lines, which stay to be read."""
        sample, size = [], 0
        for line in islice(self, _SAMPLE_LINES):
            sample.append(line)
            size += len(line)
            if size > _SAMPLE_CHARACTERS and len(sample) > 2:
                break
        self.waiting.extendleft(reversed(sample))
        return sample


def split_text(lines: Lines, options: ReadOptions) -> tuple[Iterator[Row | RowRun], str]:
    """Return the numbered rows that follow any skipped ones, and the delimiter."""
    skipped = options.skip_rows or 0
    deque(islice(lines, skipped), maxlen=0)
    sample = lines.peek()
    if sample and "\0" in sample[0].rstrip("\0\n"):
        raise ValueError(
            "it is not plain text. If it is UTF-16, give "
            f"{option('encoding', 'utf-16-le')} or 'utf-16-be'."
        )
    delimiter = options.delimiter or _choose_delimiter(sample, options)
    return _rows(lines, delimiter, skipped, options), delimiter


@contextmanager
def cell_limit(options: ReadOptions) -> Iterator[None]:
    """Let a cell be as long as a line. The parser's limit is global, so it is put back."""
    # The parser keeps it in a C long, which has 32 bits on Windows.
    before = csv.field_size_limit(
        min(longest_line(options.max_size, options.max_columns), 2**31 - 1)
    )
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _choose_delimiter(sample: list[str], options: ReadOptions) -> str:
    lines = [line for line in sample if line.strip()]
    if not options.names and lines and "," not in lines[0]:
        lone = all(_LONE_COMMA_NUMBER.fullmatch(line) for line in lines[1:])
        if lone and any("," in line for line in lines):
            return ";"  # One named column with decimal commas.
    splits = {delimiter: _even_rows(lines, delimiter) for delimiter in _DELIMITERS}
    best = max(splits, key=lambda delimiter: _n_lines(splits[delimiter]))
    if not splits[best]:
        return ","
    # Commas in a title may tip the count, though another mark parts the header and the values.
    for delimiter, rows in splits.items():
        headed = len(rows) > max(1, len(splits[best]) / 2) and not _n_values(rows[0])
        if best == "," and headed and _n_values(rows[-1]) >= max(1, _n_values(splits[best][-1])):
            return delimiter
    return best


def _n_lines(rows: list[list[str]]) -> int:
    """Count lines and not rows, or a mark that only cuts up cells of many lines would win."""
    return sum(1 + "".join(cells).count("\n") for cells in rows)


def _n_values(cells: list[str]) -> int:
    return sum(looks_like_value(cell.strip()) for cell in cells)


def _even_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """Return the rows that a delimiter splits into the same number of cells, two or more."""
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = max(widths, key=lambda n: (widths[n], n), default=None)
    even = [row for row in rows if len(row) == width and not _cuts_a_quote(row[0])]
    # The sample may end inside a cell of many lines.
    if even and len(rows[-1]) < len(even[0]) and "".join(rows[-1]).endswith("\n"):
        even.append(rows[-1])
    # A mark that turns up in a few cells of a single column is no delimiter.
    return even if even and 3 * len(even) > len(rows) - rows.index(even[0]) else []


def _cuts_a_quote(cell: str) -> bool:
    """Tell whether a row's first cell ends inside a quoted cell of comma-separated text."""
    return ',"' in cell and cell.count('"') % 2 == 1


def _quotes_whole_cells(data: bytes, delimiter: str) -> bool:
    """Tell whether each pair of quotes opens and closes at a cell's edge, or at another pair."""
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    is_edge = np.isin(np.arange(256), list(f'{delimiter}\n"'.encode()))
    # At either end of the block, the quote stands in for its own neighbour.
    outside = (text.take(at, mode="clip") for at in (quotes[::2] - 1, quotes[1::2] + 1))
    return len(quotes) % 2 == 0 and all(is_edge.take(each).all() for each in outside)


def _even_run(data: bytes, delimiter: str, width: int) -> pa.Table | None:
    """Split a block of lines, if its rows are all this wide and plainly written."""
    if delimiter == " " or not delimiter.isascii() or b"\0" in data or data.startswith(BOM_UTF8):
        return None
    quoted = b'"' in data
    if quoted and not _quotes_whole_cells(data, delimiter):
        return None
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=max(_CACHED_BYTES, len(data) // 8), column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    # These arrays are kept. Arrow's own allocator would reserve much more than they need.
    return table.combine_chunks(pa.system_memory_pool())


def _rows(
    lines: Lines, delimiter: str, skipped: int, options: ReadOptions
) -> Iterator[Row | RowRun]:
    longest = longest_line(options.max_size, options.max_columns)
    size = min(_BLOCK_LINES * max(map(len, lines.waiting), default=0), longest // 2)
    # The strict parser takes padding after a closing quote for a fault.
    padding = re.compile(rf'"(?<!"") +(?={re.escape(delimiter)}|$)')
    unpadded = (padding.sub('"', line) if '" ' in line else line for line in lines)
    parser = csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True)
    number, width = skipped, 1
    try:
        while True:
            while lines.waiting:
                cells = next(parser)
                number, width = number + 1, len(cells) or width
                if width > options.max_columns:
                    require_width(options.max_columns, width)
                yield number, cells
            if not (block := lines.block(max(size, _BLOCK_BYTES))):
                return
            if len(block) > longest or (table := _even_run(block, delimiter, width)) is None:
                lines.waiting.extend(io.StringIO(block.decode()))
            else:
                yield RowRun(number + 1, table)
                number += len(table)
    except csv.Error as error:
        if "field limit" in str(error):
            way_out = (
                f"if the cell is that long, raising {option('max_size')} raises this limit too"
            )
        else:
            way_out = (
                f"if the row is above the table, give {option('skip_rows')}, and if spaces part "
                f"the cells, {option('delimiter', ' ')}"
            )
        raise ValueError(
            f"row {number + 1} cannot be split into cells ({error}). Look there for a stray or "
            f"unclosed quote; {way_out}."
        ) from None
