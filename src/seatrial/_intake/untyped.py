"""Delimited text and workbooks, as batches of named columns that await a type."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

from seatrial._intake.batches import Batch, OpenTable, Traits
from seatrial._intake.body import Packed, RowRun, find_table
from seatrial._intake.cells import Cells, Row
from seatrial._intake.delimited import Lines, cell_limit, split_text
from seatrial._intake.downloads import Download, recognise
from seatrial._intake.extract import Extract
from seatrial._intake.formats import File
from seatrial._intake.header import Header, require_distinct
from seatrial._intake.options import ReadOptions
from seatrial._intake.quotes import quoted_numbers, require_own_rows
from seatrial._options import option


@contextmanager
def open_text(file: File, options: ReadOptions, extract: Extract) -> Iterator[OpenTable]:
    """Open delimited text."""
    download = recognise(file, options)
    with file.open() as (stream, _), cell_limit(options):
        lines = Lines(stream, options)
        rows, delimiter = split_text(lines, download.options)
        sample = lines.peek()

        def inspect(header: Header, packed: Packed) -> None:
            if lines.has_quotes:
                require_own_rows(packed, header, delimiter, options.text)

        opened, places = _open(rows, download, extract, inspect)
        quoted = quoted_numbers(sample, delimiter) if lines.has_quotes else ()
        opened.traits.quoted = {name for position, name in enumerate(places) if position in quoted}
        first = next(opened.batches)
        names = opened.traits.headings
        if len(names) > 1 and delimiter != ",":
            opened.notes.insert(0, f"delimiter {delimiter!r}")
        elif len(names) == 1 and " " in names[0]:
            cells = [column[0].as_py().strip() for column in first.columns.values()]
            if any(" " in cell for cell in cells):
                opened.notes.append(f"found no delimiter ({option('delimiter')} gives one)")
        opened.traits.delimiter = delimiter
        yield replace(opened, batches=chain([first], opened.batches))


@contextmanager
def open_workbook(file: File, options: ReadOptions, extract: Extract) -> Iterator[OpenTable]:
    """Open the sheet of a workbook that holds the table."""
    # Only this format needs its parser.
    from seatrial._intake.workbook import split_sheet

    with file.open() as (stream, _):
        rows, stored, notes = split_sheet(stream, options)
    opened, names = _open(rows, Download(options, notes=notes), extract)
    # The parser holds the whole sheet anyway, and a column's stored numbers may come late.
    batches = list(opened.batches)
    opened.traits.stored = {name for position, name in enumerate(names) if position in stored}
    opened.traits.formulas = True
    yield replace(opened, batches=iter(batches))


def _open(
    rows: Iterator[Row | RowRun],
    download: Download,
    extract: Extract,
    inspect: Callable[[Header, Packed], None] = lambda *_: None,
) -> tuple[OpenTable, list[str]]:
    """Open the table among some rows, and give the name of the column at each position."""
    options, notes = download.options, list(download.notes)
    header, packed = find_table(rows, options, notes)
    numbers, first = next(packed)
    blank = {
        position
        for position, name in enumerate(header.names)
        if not name and Cells.of("", [first[position]], numbers).is_empty
    }
    names = _names(_numbered(header.names) if download.repeats else header.names, blank)
    read, needed = extract.choose(names)
    source = option("names") if options.names else f"row {header.lines[-1][0]}"
    require_distinct(names, source, needed)
    uses, positions = Counter(names), {name: position for position, name in enumerate(names)}
    kept = {name: positions[name] for name in read if uses[name] == 1}
    headings = [name for position, name in enumerate(names) if position not in blank]
    traits = Traits(
        headings,
        unnamed={names[position] for position in blank},
        optional=set(kept) - needed,
        witnesses=[
            Cells.of(name, [column], numbers)
            for name, column in zip(names, first, strict=True)
            if name not in kept
        ],
        formats={headings[0]: download.date_format} if download.date_format else {},
        in_percent=download.in_percent,
    )

    def batches() -> Iterator[Batch]:
        for each in chain([(numbers, first)], packed):
            _require_headings(header, each)
            inspect(replace(header, names=names), each)
            batch = Batch({name: each[1][position] for name, position in kept.items()}, each[0])
            yield download.without_codes(batch)

    return OpenTable(batches(), traits, notes), names


def _names(given: Sequence[str], blank: set[int]) -> list[str]:
    """Name each column that has no heading for its place. Those that open blank count last."""
    names = list(given)
    order = sorted(range(len(names)), key=blank.__contains__)
    for place, position in enumerate(order, start=1):
        if not names[position]:
            name = f"column{place}"
            while name in given:
                name += "_"
            names[position] = name
    return names


def _numbered(names: Sequence[str]) -> list[str]:
    uses: Counter[str] = Counter()
    numbered = []
    for name in names:
        uses[name] += 1
        numbered.append(f"{name} ({uses[name]})" if name and uses[name] > 1 else name)
    return numbered


def _require_headings(header: Header, packed: Packed) -> None:
    """Refuse data beyond the end of the header."""
    numbers, columns = packed
    for number, cells in header.lines[-1:]:
        for name, column in list(zip(header.names, columns, strict=True))[len(cells) :]:
            if not name and not Cells.of(name, [column], numbers).is_empty:
                raise ValueError(
                    f"rows differ in width: the header in row {number} has {len(cells)} fields, "
                    f"and the data have {header.shape.width}. Look for unquoted separators, "
                    f"or name every column with {option('header_rows', 1)} and "
                    f"{option('names', ['a', 'b', 'c'])}."
                )
