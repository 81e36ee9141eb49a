"""One part of a table, read a batch at a time in bounded memory."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from seatrial._intake.alike import common_habits
from seatrial._intake.batches import BATCH_CELLS, Batch
from seatrial._intake.cells import Ambiguous
from seatrial._intake.columns import Habits
from seatrial._intake.extract import Extract, matching
from seatrial._intake.formats import File, identified
from seatrial._intake.header import NoRows
from seatrial._intake.opening import open_part
from seatrial._intake.options import ReadOptions
from seatrial._intake.parts import Part
from seatrial._intake.read import naming, type_source
from seatrial._intake.source import Source, assemble
from seatrial._intake.table import Table, match_column
from seatrial._options import option
from seatrial._sizes import require_unpacked
from seatrial._words import listing


class MissingColumns(ValueError):
    """A part lacks columns that were asked for, which `names` lists."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


def scan(
    part: Part,
    options: ReadOptions | None = None,
    *,
    columns: Sequence[str] | None = None,
    optional: Sequence[str] = (),
    time: str | None = None,
) -> Iterator[Table]:
    """Yield a part's rows in batches, typed by the rules that `read_table` follows.

    Each batch is typed on its own cells, but a date format or a decimal mark holds for all. The
    limit on size holds for a batch.

    Parameters
    ----------
    part : Part
        One of those that `list_parts` gives.
    options : ReadOptions, optional
    columns, optional : sequence of str, optional
        The columns to read, and those to read if the part has them. They come spelt as here.
    time : str, optional
        A column that may hold dates or numbers.

    Raises
    ------
    ValueError
        With the part's path, if it cannot be read. If it lacks a column, it is `MissingColumns`.
    """
    options, wanted = options or ReadOptions(), [*(columns or ()), *optional]

    def choose(names: Sequence[str]) -> list[str]:
        if absent := [name for name in columns or () if match_column(name, names) is None]:
            raise MissingColumns(f"it lacks {listing([repr(name) for name in absent])}.", absent)
        return matching(wanted, names)

    extract = Extract(read=None if columns is None else choose)

    def typed(source: Source, habits: Habits | None) -> tuple[Table, Habits]:
        text = matching(options.text, source.columns)
        return type_source(part.path, source, options, text, habits, time=time, whole=False)

    def look_ahead(file: File) -> Iterator[Habits]:
        for source in _sources(part, file, options, extract):
            for name in source.columns:
                with suppress(Ambiguous):
                    yield typed(replace(source, columns={name: source.columns[name]}), None)[1]

    with naming(part.path):
        try:
            with identified(part.path, options, limited=False) as file:
                habits = Habits()
                for source in _sources(part, file, options, extract):
                    try:
                        table, shown = typed(source, habits)
                    except Ambiguous:
                        habits = common_habits([habits, *look_ahead(file)])
                        table, shown = typed(source, habits)
                    habits = _kept_up(habits, shown, table)
                    spelt = {match_column(name, source.columns): name for name in wanted}
                    yield replace(table, frame=table.frame.rename(columns=spelt))
        except OSError as error:
            raise ValueError(f"it cannot be read ({error.strerror or error}).") from None


def _sources(part: Part, file: File, options: ReadOptions, extract: Extract) -> Iterator[Source]:
    with suppress(NoRows), open_part(part, file, options, extract) as opened:
        for held in _grouped(opened.batches, options):
            yield assemble(held, list(held[0].columns), opened.traits, options, opened.notes)


def _grouped(batches: Iterator[Batch], options: ReadOptions) -> Iterator[list[Batch]]:
    """Group batches to a useful size. The last few rows join the rest, to be typed with them."""
    ready: list[Batch] = []
    held: list[Batch] = []
    n_bytes = n_cells = 0
    for batch in batches:
        held.append(batch)
        n_bytes, n_cells = n_bytes + batch.n_bytes, n_cells + batch.n_cells
        require_unpacked(options.max_size, n_bytes=n_bytes)
        if 2 * n_cells >= BATCH_CELLS or n_bytes >= 16 * BATCH_CELLS:
            if ready:
                yield ready
            ready, held, n_bytes, n_cells = held, [], 0, 0
    if ready or held:
        yield ready + held


def _kept_up(habits: Habits, shown: Habits, table: Table) -> Habits:
    """Add a batch's habits to those of the rows above it, unless they differ."""
    for name, form in shown.date_formats.items():
        before = habits.date_formats.get(name, form)
        if before != form and before[:2] != form[:2]:
            raise ValueError(
                f"from {table.row(0)} on, column {name!r} holds dates like {form}, and above it "
                f"like {before}. Use one format, or give {option('date_format')}."
            )
    if habits.decimal and shown.decimal not in (None, habits.decimal):
        raise ValueError(f"decimal marks are mixed: it changes at or after {table.row(0)}.")
    return Habits(habits.decimal or shown.decimal, {**shown.date_formats, **habits.date_formats})
