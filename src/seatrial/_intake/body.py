"""Where a table ends, and its cells gathered by column, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seatrial._intake.cells import (
    Row,
    looks_like_label,
    looks_like_value,
    spells_total,
    tidied,
    tidy,
)
from seatrial._intake.header import HEAD_ROWS, Header, find_header, n_filled, note_skipped
from seatrial._intake.options import ReadOptions
from seatrial._options import option
from seatrial._words import count

# The numbers of some rows, and their cells by column.
Packed = tuple[NDArray[np.int64], list[pa.Array]]

_BATCH_ROWS = 1_000
_MOST_NOTE_ROWS = 50


@dataclass(frozen=True)
class RowRun:
    """Successive rows of one width, numbered from `first`, with each column in one array."""

    first: int
    table: pa.Table

    def cut(self, n_rows: int) -> "tuple[RowRun, RowRun]":
        """Return the first rows, and the others."""
        return RowRun(self.first, self.table[:n_rows]), RowRun(
            self.first + n_rows, self.table[n_rows:]
        )

    def rows(self) -> Iterator[Row]:
        """Yield the rows, without the spaces that follow a delimiter."""
        columns = (pc.ascii_ltrim(column, " ").to_pylist() for column in self.table.columns)
        return enumerate(map(list, zip(*columns, strict=True)), self.first)

    def holds(self, cells: list[str]) -> bool:
        """Tell whether a row has these cells, spaces aside."""
        rows = None
        for position, cell in enumerate(cells[: self.table.num_columns]):
            column = self.table[position].chunk(0)
            alike = pc.equal(tidied(column if rows is None else column.take(rows)), cell)
            if not alike.true_count:
                return False
            rows = pc.indices_nonzero(alike) if rows is None else rows.filter(alike)
        return True


class _Gatherer:
    """Checks rows against the header, and packs them by column."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.heading = header.lines[0][1] if header.lines else None
        self.first = self.last = self.n_rows = self.last_gap = 0

    def pack(self, rows: list[Row]) -> Iterator[Packed]:
        if not rows:
            return
        width, heading = self.header.shape.width, self.heading
        previous = self.last or rows[0][0]
        for position, (number, cells) in enumerate(rows):
            if number > previous + 1:
                self.last_gap = number
            previous = number
            near_gap = self.last_gap and number - self.last_gap < 3
            if len(cells) != width or near_gap or cells == heading:
                self._inspect(rows[position : position + 3], heading)
        numbers, lines = zip(*rows, strict=True)
        columns = [pa.array(cells, pa.string()) for cells in zip(*lines, strict=True)]
        yield self._counted(np.array(numbers, np.int64), columns)

    def pack_run(self, run: RowRun | None) -> Iterator[Packed]:
        if run is None:
            return
        near_gap = run.first > self.last + 1 or run.first - self.last_gap < 3
        uneven = run.table.num_columns != self.header.shape.width
        if uneven or (self.heading and run.holds(self.heading)):
            yield from self.pack(list(run.rows()))
            return
        if near_gap:
            opening, run = run.cut(3)
            yield from self.pack(list(opening.rows()))
        columns = [column.chunk(0) for column in run.table.columns]
        yield self._counted(np.arange(run.first, run.first + len(run.table)), columns)

    def _counted(self, numbers: NDArray[np.int64], columns: list[pa.Array]) -> Packed:
        self.first, self.last = self.first or int(numbers[0]), int(numbers[-1])
        self.n_rows += len(numbers)
        return numbers, columns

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


def find_table(
    rows: Iterator[Row | RowRun], options: ReadOptions, notes: list[str]
) -> tuple[Header, Iterator[Packed]]:
    """Return a table's header and its batches. What is left out is added to `notes`."""
    head, rest = _take(_filled(rows), HEAD_ROWS)
    if not head:
        raise ValueError(
            f"{option('skip_rows', options.skip_rows)} leaves no rows."
            if options.skip_rows
            else "it is empty."
        )
    header = find_header(_first_table(head, options), options)
    notes += [f"skipped {count(options.skip_rows, 'row')} at the top"] if options.skip_rows else []
    notes += header.notes
    data: Iterator[Row | RowRun] = chain(head[header.first_data :], rest)
    if options.rows is not None:
        data = _limited(data, options.rows, notes)
    return header, _batches(data, header, notes, find_end=options.rows is None)


def _filled(items: Iterable[Row | RowRun]) -> Iterator[Row | RowRun]:
    """Leave out the blank rows."""
    for item in items:
        if not isinstance(item, RowRun):
            # The first cell settles nearly every row. Its end does, since a number may be signed.
            if item[1] and (item[1][0][-1:].isalnum() or tidy("".join(item[1]))):
                yield item
        elif item.holds([""] * item.table.num_columns):
            yield from _filled(item.rows())
        else:
            yield item


def _take(items: Iterator[Row | RowRun], n_rows: int) -> tuple[list[Row], Iterator[Row | RowRun]]:
    """Return the first rows one by one, and the others as they were."""
    head: list[Row] = []
    while len(head) < n_rows and (item := next(items, None)) is not None:
        if isinstance(item, RowRun):
            opening, rest = item.cut(n_rows - len(head))
            head += opening.rows()
            items = chain([rest], items) if len(rest.table) else items
        else:
            head.append(item)
    return head, items


def _limited(
    items: Iterable[Row | RowRun], n_rows: int, notes: list[str]
) -> Iterator[Row | RowRun]:
    for item in items:
        first, size = (item.first, len(item.table)) if isinstance(item, RowRun) else (item[0], 1)
        if n_rows:
            yield item.cut(n_rows)[0] if isinstance(item, RowRun) else item
        if size > n_rows:
            notes.append(f"stopped before row {first + n_rows}")
            return
        n_rows -= size


def _batches(
    items: Iterable[Row | RowRun], header: Header, notes: list[str], *, find_end: bool
) -> Iterator[Packed]:
    """Pack the rows, always holding back enough of them to find the notes below the table."""
    gatherer = _Gatherer(header)
    run: RowRun | None = None
    held: list[Row] = []
    for item in items:
        if isinstance(item, RowRun) and len(item.table) > 2 * _MOST_NOTE_ROWS:
            yield from chain(gatherer.pack_run(run), gatherer.pack(held))
            run, held = item, []
            continue
        held += item.rows() if isinstance(item, RowRun) else [item]
        if len(held) > _BATCH_ROWS + _MOST_NOTE_ROWS:
            yield from chain(gatherer.pack_run(run), gatherer.pack(held[:-_MOST_NOTE_ROWS]))
            run, held = None, held[-_MOST_NOTE_ROWS:]
    if run is not None:
        run, end = run.cut(len(run.table) - _MOST_NOTE_ROWS)
        held = [*end.rows(), *held]
        yield from gatherer.pack_run(run)
    if find_end:
        notes += _drop_notes(held, header) + _drop_totals(held, gatherer.n_rows)
    yield from gatherer.pack(held)
    above = header.lines[-1][0] if header.lines else gatherer.first - 1
    if n_blank := gatherer.last - above - gatherer.n_rows:
        notes.append(f"skipped {count(n_blank, 'blank row')} inside the table")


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
