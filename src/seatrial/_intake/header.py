"""Where a table starts, and what its columns are called."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from seatrial._intake.cells import Row, looks_like_label, looks_like_value, quote, tidy
from seatrial._intake.options import ReadOptions
from seatrial._options import option
from seatrial._quoting import Quoting

HEAD_ROWS = 120
_MOST_TITLE_ROWS = 60
_SAMPLE_ROWS = 15


class NoRows(ValueError):
    """A file has names and no data, as one part of a table may."""


@dataclass(frozen=True)
class Shape:
    """What the first rows of a table have in common."""

    width: int
    n_used: int
    value_columns: tuple[int, ...]

    def is_record(self, cells: list[str]) -> bool:
        """Tell whether a row has numbers or dates, and no words, where the table has them."""
        held = self._held(cells)
        return any(map(looks_like_value, held)) and not any(map(looks_like_label, held))

    def is_heading(self, cells: list[str]) -> bool:
        """Tell whether a row has words, and nothing else, where the table has numbers or dates."""
        held = self._held(cells)
        return not any(map(looks_like_value, held)) and any(map(looks_like_label, held))

    def names_columns(self, cells: list[str]) -> bool:
        """Tell whether a row is a heading with several names, and not a record with a gap."""
        return self.is_heading(cells) and len(set(filter(looks_like_label, self._held(cells)))) > 1

    def _held(self, cells: list[str]) -> list[str]:
        return [cells[j].strip() for j in self.value_columns if j < len(cells)]


@dataclass(frozen=True)
class Header:
    """The names of the columns, empty where the file gives none, and the rows they came from."""

    names: list[str]
    shape: Shape
    lines: list[Row]
    first_data: int
    notes: list[str]


def n_filled(cells: list[str]) -> int:
    """Count the cells that hold something."""
    return sum(1 for cell in cells if cell.strip())


def note_skipped(rows: list[Row], why: str) -> str:
    """Give the numbers of rows that were left out, and how the first begins."""
    first, last = rows[0][0], rows[-1][0]
    opening = quote(next(cell.strip() for cell in rows[0][1] if cell.strip()))
    which = f"row {first}" if first == last else f"rows {first} to {last}"
    return Quoting(f"skipped {which} ({opening}) {why}", f"skipped {which} {why}")


def find_header(head: list[Row], options: ReadOptions) -> Header:
    """Find the header among a file's first rows, none of which is blank."""
    head = [(number, [tidy(cell) for cell in cells]) for number, cells in head]
    shape = _shape(head)
    headless = options.names is not None and options.header_rows is None
    start = 0
    if options.skip_rows is None:
        start = _first_record(head, shape) if headless else _first_heading(head, shape, options)
    depth = options.header_rows or _depth(head[start:], shape, options)
    lines = head[start : start + depth]
    if start + depth >= len(head):
        # A lone row of numbers is data without a header, which must not pass for an empty part.
        lone_record = options.names is None and shape.is_record(head[-1][1])
        raise (ValueError if lone_record else NoRows)("it has no rows of data.")

    notes = [note_skipped(head[:start], "above the table")] if start else []
    if depth > 1:
        notes.append(f"joined the names in rows {lines[0][0]} to {lines[-1][0]}")
    if options.names is not None:
        names = _given_names(options, shape)
    else:
        names = _join(lines, shape.width)
        if options.header_rows is None:
            notes += _check_is_header(lines[0], shape)
    return Header(names, shape, lines, start + depth, notes)


def require_distinct(names: Sequence[str], source: str, needed: Collection[str]) -> None:
    """Refuse a needed name that two columns share."""
    for name, count in Counter(names).items():
        if count > 1 and name in needed:
            places = " and ".join(str(j + 1) for j, other in enumerate(names) if other == name)
            raise ValueError(
                f"{source} repeats the name {quote(name)}, in columns {places}. Rename one, or "
                f"give {option('header_rows')} if the names take more than one row."
            )


def _shape(head: list[Row]) -> Shape:
    widths = Counter(len(cells) for _, cells in head)
    # A short table may have more lines of notes than rows, so wider rows count for more.
    width = max(widths, key=lambda n: widths[n] * min(n, 4))
    even = [cells for _, cells in head if len(cells) == width]
    # Titles come first and notes last, so the middle of the sample is the table.
    middle = even[len(even) // 2 :][:_SAMPLE_ROWS]
    value_columns = tuple(
        j
        for j, column in enumerate(zip(*middle, strict=True))
        if sum(map(looks_like_value, column)) > sum(map(looks_like_label, column))
    )
    return Shape(width, sum(map(any, zip(*even, strict=True))), value_columns)


def _first_record(head: list[Row], shape: Shape) -> int:
    for position, (_, cells) in enumerate(head):
        in_shape = len(cells) == shape.width and (
            n_filled(cells) > 1 or not shape.is_heading(cells)
        )
        if in_shape or any(map(looks_like_value, cells)):
            return position
    return 0


def _first_heading(head: list[Row], shape: Shape, options: ReadOptions) -> int:
    rows = [cells for _, cells in head[:_MOST_TITLE_ROWS]]
    start = next((i for i, cells in enumerate(rows) if _spans_table(cells, shape)), 0)
    # Lines such as "Exported, 2024-03-13" are as wide as a narrow table's header.
    for position in range(start + 1, len(rows)):
        above, cells = rows[position - 1], rows[position]
        even = len(above) == shape.width
        complete = n_filled(above) == shape.n_used and shape.is_record(above)
        if even and (n_filled(above) > 2 or complete):
            break
        after_gap = head[position][0] > head[position - 1][0] + 1
        fuller = n_filled(cells) > max(map(n_filled, rows[start:position]))
        fits = len(cells) == shape.width and _spans_table(cells, shape)
        if fits and shape.is_heading(cells) and (after_gap or fuller or not even):
            start = position
    # The upper rows of a deep header are as sparse as titles, so count back from the data.
    depth = options.header_rows or 1
    while start and any(map(shape.is_record, rows[start + 1 : start + depth])):
        start -= 1
    return start


def _spans_table(cells: list[str], shape: Shape) -> bool:
    n_names = n_filled(cells)
    if n_names == 1 and cells[0].startswith(("# ", "```")):
        return False
    # A column of row labels often has no name.
    return 2 * n_names > shape.n_used or (not cells[0] and n_names + 1 == shape.n_used)


def _depth(rows: list[Row], shape: Shape, options: ReadOptions) -> int:
    """Count the header's rows."""
    cells = [cells for _, cells in rows[:3]]
    if options.names is not None:
        given = [name.casefold() for name in options.names]
        return int([cell.casefold() for cell in cells[0]] == given)
    # pandas, and so yfinance, writes two levels of names and then the index's name on its own.
    if len(cells) == 3 and shape.width > 1 and all(cells[1]) and not any(cells[2][1:]):
        return 3 if shape.is_heading(cells[1]) and shape.is_heading(cells[2]) else 1
    return 1


def _given_names(options: ReadOptions, shape: Shape) -> list[str]:
    names = [tidy(name) for name in options.names or ()]
    if not shape.n_used <= len(names) <= shape.width:
        raise ValueError(
            f"{option('names')} gives {len(names)} names, but it has {shape.width} columns."
        )
    return names + [""] * (shape.width - len(names))


def _join(lines: list[Row], width: int) -> list[str]:
    levels = []
    for number, cells in lines:
        # Separators that trail only the header, or only the data, change nothing.
        if any(cells[width:]):
            raise ValueError(
                f"rows differ in width: row {number} has {len(cells)} fields, and most have "
                f"{width}. If it is not the header, give {option('skip_rows')}."
            )
        levels.append((cells + [""] * width)[:width])
    names = _stack(levels)
    if len(set(names)) < len(names):
        # A merged cell leaves its name in the first of the columns that it spans.
        for level in levels[:-1]:
            for j in range(2, width):
                level[j] = level[j] or level[j - 1]
        names = _stack(levels)
    return names


def _stack(levels: list[list[str]]) -> list[str]:
    first, *others = ([part for part in parts if part] for parts in zip(*levels, strict=True))
    # The first column's upper cells name the levels, such as Price and Ticker.
    return ["".join(first[-1:]), *(" ".join(parts) for parts in others)]


def _check_is_header(line: Row, shape: Shape) -> list[str]:
    number, cells = line
    values = [cell for cell in cells if looks_like_value(cell)]
    unnamed_index = not cells[0] and 0 in shape.value_columns and all(cells[1:])
    if not shape.is_record(cells):
        return []
    if unnamed_index or _counts_up(values):
        return [f"took the numbers in row {number} for column names"]
    raise ValueError(
        f"row {number} looks like data, not a header: it holds {quote(values[0])}. Give the "
        f"column names with {option('names', ['a', 'b', 'c'])}, or {option('header_rows', 1)} if "
        "that row does name them."
    )


def _counts_up(cells: list[str]) -> bool:
    """Tell whether cells are positions from 0, or successive years."""
    if len(cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steady = all(b == a + 1 for a, b in pairwise(numbers))
    return steady and (numbers[0] == 0 or 1900 <= numbers[0] <= 2100)
