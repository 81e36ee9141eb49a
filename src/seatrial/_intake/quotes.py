"""What quotes tell beyond where a cell ends: that numbers are text, or that rows are lost."""

import csv
import re
from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc

from seatrial._intake.body import Packed
from seatrial._intake.cells import characters, quote
from seatrial._intake.extract import matching
from seatrial._intake.header import Header
from seatrial._options import option

_NUMBER = r"-?\d+(?:\.\d+)?"
# The parser drops quotes, so this is put inside those that a number follows.
_MARK = "\x01"


def quoted_numbers(sample: list[str], delimiter: str) -> set[int]:
    """Return the columns whose numbers are all in quotes, if those of another column are bare."""
    marked = (re.sub(rf'"(?={_NUMBER}")', f'"{_MARK}', line) for line in sample)
    quoted: set[int] = set()
    bare: set[int] = set()
    for cells in csv.reader(marked, delimiter=delimiter, skipinitialspace=True):
        for position, cell in enumerate(cells):
            if re.fullmatch(f"{_MARK}?{_NUMBER}", cell):
                (quoted if cell[0] == _MARK else bare).add(position)
    return quoted - bare if bare else set()


def require_own_rows(packed: Packed, header: Header, delimiter: str, text: Collection[str]) -> None:
    """Refuse a cell that stray quotes made of several rows, unless its column is named as text."""
    (numbers, columns), shape, spared = packed, header.shape, matching(text, header.names)
    for position, (name, column) in enumerate(zip(header.names, columns, strict=True)):
        if name in spared or characters(column)[0].min(initial=255) > ord("\n"):
            continue
        n_breaks, n_marks = (np.asarray(pc.count_substring(column, x)) for x in ("\n", delimiter))
        for at in np.flatnonzero((n_marks > 0) & (n_marks == n_breaks * (shape.width - 1))):
            cells = [each[at].as_py() for each in columns]
            rows = [line.split(delimiter) for line in cells[position].split("\n")]
            rows[0][:0] = cells[:position]
            rows[-1] += cells[position + 1 :]
            # Gaps would fit any table, so the cell itself must hold some of the values.
            inside = [*rows[-1][:position], "", *rows[0][position + 1 :]]
            if all(len(row) == shape.width and shape.is_record(row) for row in (*rows, inside)):
                raise ValueError(
                    f"row {numbers[at]}, column {name!r} holds {quote(cells[position])}, which "
                    f"looks like {len(rows)} rows between two stray quotes. Mend them or, if it "
                    f"is one cell, give {option('text', name)}."
                )
