"""Delimited text, split into rows of cells.

The standard library's parser does the splitting. Unlike a sniffing reader it keeps blank lines,
so row numbers are the file's own, and it stops at a stray quote instead of trying other dialects.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO

from seatrial._intake.cells import Row, looks_like_value
from seatrial._intake.options import ReadOptions
from seatrial._options import option
from seatrial._sizes import longest_line, require_width

# Commas come last: if another mark splits the rows as well, the commas are decimal.
_DELIMITERS = "\t;|,"
_BLOCK_CHARACTERS = 16_000
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000
_LONE_COMMA_NUMBER = re.compile(r"\s*([-+]?\d+(,\d+)?%?)?\s*")


def split_text(stream: IO[bytes], options: ReadOptions) -> tuple[Iterator[Row], str]:
    """Return the numbered rows that follow any skipped ones, and the delimiter."""
    skipped = options.skip_rows or 0
    lines = islice(chain.from_iterable(map(io.StringIO, _blocks(stream, options))), skipped, None)
    sample = _take_sample(lines)
    if sample and "\0" in sample[0].rstrip("\0\n"):
        raise ValueError(
            "it is not plain text. If it is UTF-16, give "
            f"{option('encoding', 'utf-16-le')} or 'utf-16-be'."
        )
    delimiter = options.delimiter or _choose_delimiter(sample, options)
    return _rows(chain(sample, lines), delimiter, skipped, options), delimiter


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


def _blocks(stream: IO[bytes], options: ReadOptions) -> Iterator[str]:
    """Yield the text in runs of whole lines."""
    longest = longest_line(options.max_size, options.max_columns)
    text = io.TextIOWrapper(stream, encoding=options.encoding or "utf-8-sig")
    try:
        # A named encoding leaves the byte-order mark in place.
        block = text.read(_BLOCK_CHARACTERS).removeprefix("\ufeff")
        while block:
            if len(rest := text.readline(longest)) == longest:
                raise ValueError(
                    f"it has a line of over {longest:,} characters. "
                    f"Raising {option('max_size')} or {option('max_columns')} raises it."
                )
            yield block + rest
            block = text.read(_BLOCK_CHARACTERS)
    except UnicodeError:
        raise ValueError(
            f"it is not {options.encoding or 'UTF-8'} text. "
            f"Give its encoding with {option('encoding')}: "
            "Excel on Windows writes cp1252, or utf-16 for 'Unicode Text'. "
            "If it is compressed other than by gzip, unpack it."
        ) from None
    finally:
        text.close()


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(sample) > 2:
            break
    return sample


def _choose_delimiter(sample: list[str], options: ReadOptions) -> str:
    lines = [line for line in sample if line.strip()]
    if not options.names and lines and "," not in lines[0]:
        lone = all(_LONE_COMMA_NUMBER.fullmatch(line) for line in lines[1:])
        if lone and any("," in line for line in lines):
            return ";"  # One named column with decimal commas.
    splits = {delimiter: _even_rows(lines, delimiter) for delimiter in _DELIMITERS}
    best = max(splits, key=lambda delimiter: len(splits[delimiter]))
    if not splits[best]:
        return ","
    # Commas in a title may tip the count, though another mark parts the header and the values.
    for delimiter, rows in splits.items():
        headed = len(rows) > max(1, len(splits[best]) / 2) and not _n_values(rows[0])
        if best == "," and headed and _n_values(rows[-1]) >= max(1, _n_values(splits[best][-1])):
            return delimiter
    return best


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
    # A mark that turns up in a few cells of a single column is no delimiter.
    return even if even and 3 * len(even) > len(rows) - rows.index(even[0]) else []


def _cuts_a_quote(cell: str) -> bool:
    """Tell whether a row's first cell ends inside a quoted cell of comma-separated text."""
    return ',"' in cell and cell.count('"') % 2 == 1


def _rows(
    lines: Iterable[str], delimiter: str, skipped: int, options: ReadOptions
) -> Iterator[Row]:
    # The strict parser takes padding after a closing quote for a fault.
    padding = re.compile(rf'"(?<!"") +(?={re.escape(delimiter)}|$)')
    unpadded = (padding.sub('"', line) if '" ' in line else line for line in lines)
    number = skipped
    try:
        for cells in csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            if len(cells) > options.max_columns:
                require_width(options.max_columns, len(cells))
            yield number, cells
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
