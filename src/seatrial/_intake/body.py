"""Where a table ends, and its cells gathered by column."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from seatrial._intake.cells import (
    END,
    Cells,
    Row,
    looks_like_label,
    looks_like_value,
    spells_total,
    tidy,
)
from seatrial._intake.header import HEAD_ROWS, Header, find_header, n_filled, note_skipped
from seatrial._intake.options import ReadOptions
from seatrial._options import option
from seatrial._words import count

# Small batches stay in the processor's cache, and are freed before the garbage collector runs.
_BATCH_ROWS = 120
_MOST_NOTE_ROWS = 50


@dataclass
class _Gatherer:
    """Checks rows against the header, and packs them by column a batch at a time."""

    header: Header
    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    batches: list[list[str]] = field(default_factory=list)
    last_gap: int = 0

    def add(self, rows: list[Row]) -> None:
        width = self.header.shape.width
        heading = self.header.lines[0][1] if self.header.lines else None
        previous = self.numbers[-1] if self.numbers else rows[0][0]
        for position, (number, cells) in enumerate(rows):
            if number > previous + 1:
                self.last_gap = number
            previous = number
            near_gap = self.last_gap and number - self.last_gap < 3
            if len(cells) != width or near_gap or cells == heading:
                self._inspect(rows[position : position + 3], heading)
        numbers, lines = zip(*rows, strict=True)
        self.numbers.extend(numbers)
        self.batches.append(list(map(END.join, zip(*lines, strict=True))))

    def _inspect(self, rows: list[Row], heading: list[str] | None) -> None:
        """Refuse the first of these rows if it is uneven or opens a second table."""
        shape = self.header.shape
        number, cells = rows[0]
        for later, others in rows if len(cells) != shape.width else rows[:1]:
            repeated = others == heading and (shape.width > 1 or shape.value_columns)
            if repeated or (self.last_gap and shape.names_columns(others)):
                raise ValueError(
                    f"a second table or a repeated header starts at row {later}. Read one table "
                    f"with {option('skip_rows')} and {option('rows')}."
                )
        if len(cells) != shape.width:
            raise ValueError(
                f"rows differ in width: row {number} has "
                f"{count(len(cells), 'field')}, not {shape.width}. Look there for an unquoted "
                f"separator or a file cut short; if the table ends above it, give {option('rows')}."
            )


def gather_columns(rows: Iterator[Row], options: ReadOptions) -> tuple[dict[int, Cells], list[str]]:
    """Return the columns of the table, by position, and notes on what was left out."""
    # The first cell settles it for nearly every row. Its end does, since a number may be signed.
    filled = (row for row in rows if row[1] and (row[1][0][-1:].isalnum() or tidy("".join(row[1]))))
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise ValueError(
            f"{option('skip_rows', options.skip_rows)} leaves no rows."
            if options.skip_rows
            else "it is empty."
        )
    header = find_header(_first_table(head, options), options)
    data = chain(head[header.first_data :], filled)
    gatherer = _Gatherer(header)
    notes = [f"skipped {count(options.skip_rows, 'row')} at the top"] if options.skip_rows else []
    notes += header.notes

    held: list[Row] = []
    wanted = islice(data, options.rows)
    while batch := list(islice(wanted, _BATCH_ROWS)):
        if len(held) > _MOST_NOTE_ROWS:
            gatherer.add(held[:-_MOST_NOTE_ROWS])
        held = held[-_MOST_NOTE_ROWS:] + batch
    if options.rows is None:
        notes += _drop_notes(held, header) + _drop_totals(held, len(gatherer.numbers))
    elif (following := next(data, None)) is not None:
        notes.append(f"stopped before row {following[0]}")
    gatherer.add(held)

    numbers = np.array(gatherer.numbers, dtype=np.int64)
    above = header.lines[-1][0] if header.lines else numbers[0] - 1
    if n_blank := int(numbers[-1] - above) - len(numbers):
        notes.append(f"skipped {count(n_blank, 'blank row')} inside the table")
    return _name_columns(gatherer, numbers), notes


def _first_table(head: list[Row], options: ReadOptions) -> list[Row]:
    """Leave out what follows the table, lest it sway the search for the header."""
    if options.rows is None or options.skip_rows is None:
        return head
    return head[: options.rows + (options.header_rows or 3)]


def _drop_notes(rows: list[Row], header: Header) -> list[str]:
    """Remove the notes that follow the last row of data."""
    end = len(rows)
    while end > 1 and len(rows) - end < _MOST_NOTE_ROWS and _may_be_note(rows[end - 1][1], header):
        end -= 1
    # A lone word in a text column may be a record, or a record cut short, unless it stands apart.
    while end < len(rows) and not (
        rows[end][0] > rows[end - 1][0] + 1 or _must_be_note(rows[end][1], header)
    ):
        end += 1
    dropped = rows[end:]
    del rows[end:]
    return [note_skipped(dropped, "below the table")] if dropped else []


def _may_be_note(cells: list[str], header: Header) -> bool:
    shape = header.shape
    filled = [cell.strip() for cell in cells if cell.strip()]
    if not looks_like_label(filled[0]) or not shape.value_columns:
        return len(cells) == 1 < shape.width and not looks_like_value(filled[0])
    if len(cells) == shape.width and len(filled) > 1:
        return False
    return len(filled) == 1 or filled[0].endswith(":") or not any(map(looks_like_value, filled))


def _must_be_note(cells: list[str], header: Header) -> bool:
    shape = header.shape
    opening = next(cell.strip() for cell in cells if cell.strip())
    if shape.n_used == 1:
        return opening.startswith(("# ", "```"))
    if shape.is_heading(cells) and (n_filled(cells) == 1 or " " in opening):
        return True
    return len(cells) == 1 and (opening.startswith(("#", "```")) or opening.count(" ") > 1)


def _drop_totals(rows: list[Row], n_earlier: int) -> list[str]:
    """Remove the last rows if they call themselves totals, and no others do."""
    totals = [spells_total(next(filter(str.strip, cells))) for _, cells in rows]
    end = totals.index(True) if any(totals) else 0
    if end < 2 or not all(totals[end:]) or len(rows) - end > 3 or len(rows[-1][1]) == 1:
        return []
    note = note_skipped(
        rows[end:], f"as a total ({option('rows', n_earlier + len(rows))} keeps it)"
    )
    del rows[end:]
    return [note]


def _name_columns(gatherer: _Gatherer, numbers: np.ndarray) -> dict[int, Cells]:
    header = gatherer.header
    blocks = list(zip(*gatherer.batches, strict=True))[::-1]
    gatherer.batches.clear()
    columns: dict[int, Cells] = {}
    for position, name in enumerate(header.names):
        fallback = f"column{len(columns) + 1}"
        while not name and fallback in header.names:
            fallback += "_"
        cells = Cells.of(name or fallback, blocks.pop(), numbers)
        if not name and cells.is_empty:
            continue
        for number, names in header.lines[-1:]:
            if position >= len(names) and not name:
                raise ValueError(
                    f"rows differ in width: the header in row {number} has {len(names)} fields, "
                    f"and the data have {header.shape.width}. Look for unquoted separators, "
                    f"or name every column with {option('header_rows', 1)} and "
                    f"{option('names', ['a', 'b', 'c'])}."
                )
        columns[position] = cells
    return columns
