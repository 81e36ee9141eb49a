"""A table of any format, in one file or many, gathered into columns."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from seatrial._intake.batches import Batch, OpenTable, Traits
from seatrial._intake.cells import Cells, Starts
from seatrial._intake.columns import UNUSED
from seatrial._intake.extract import Extract
from seatrial._intake.formats import File, identified
from seatrial._intake.header import NoRows
from seatrial._intake.opening import measure, open_part
from seatrial._intake.options import ReadOptions
from seatrial._intake.parts import Part, list_parts
from seatrial._intake.sampling import Reservoir
from seatrial._intake.stored import family, plain
from seatrial._intake.table import spelt_like
from seatrial._pandas_versions import as_text
from seatrial._quoting import Quoting
from seatrial._sizes import Allowance
from seatrial._words import count, listing


@dataclass(frozen=True)
class Source:
    """A table's columns: text that awaits a type, or values that have one."""

    columns: dict[str, Cells | pd.Series]
    rows: NDArray[np.int64]
    notes: list[str]
    traits: Traits
    starts: Starts = ()
    n_scanned: int | None = None

    def cells(self, name: str) -> Cells:
        """Return a column as text."""
        column = self.columns[name]
        if isinstance(column, Cells):
            return column
        text = pa.chunked_array(pa.array(as_text(column), pa.large_string()))
        return Cells.of(name, text.chunks, self.rows, self.starts)


def open_source(path: Path, options: ReadOptions, extract: Extract) -> Source:
    """Gather a file, or the parts in a folder or of a pattern, within the limit on size."""
    parts, whole = list_parts(path), extract.sample is None
    alone = parts[0].path == path
    gathering = _Gathering(options, extract)
    with ExitStack() as stack:
        files, declared = [], Allowance(options.max_size)
        for part in parts:
            with _naming(part, alone):
                files.append(stack.enter_context(identified(part.path, options, limited=whole)))
                if whole and options.rows is None:
                    measure(part, files[-1], options, extract, declared)
        for part, file in zip(parts, files, strict=True):
            with _naming(part, alone):
                gathering.add(part, file)
    return gathering.source(alone=alone)


@contextmanager
def _naming(part: Part, alone: bool) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if alone or isinstance(error, Allowance.Exceeded):
            raise
        raise ValueError(f"part {part.name}: {error}") from None


@dataclass
class _Gathering:
    """Holds the batches of a table's parts, or a sample of them, and sees that the parts agree."""

    options: ReadOptions
    extract: Extract
    batches: list[Batch] = field(default_factory=list)
    starts: list[tuple[str, int]] = field(default_factory=list)
    notes: dict[str, list[str]] = field(default_factory=dict)
    families: dict[str, tuple[str, str]] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    traits: Traits | None = None
    n_rows: int = 0
    last_row: int = 0

    def __post_init__(self) -> None:
        size, max_size = self.extract.sample, self.options.max_size
        self.allowance = Allowance(max_size)
        self.reservoir = None if size is None else Reservoir(size, self.extract.seed, max_size)

    def add(self, part: Part, file: File) -> None:
        before, renames = self.last_row, None
        try:
            with open_part(part, file, self.options, self.extract) as opened:
                for batch in opened.batches:
                    if renames is None:
                        renames = self._admit(part, opened, list(batch.columns))
                    columns = {renames.get(name, name): x for name, x in batch.columns.items()}
                    self._hold(part, Batch(columns, batch.rows + before))
        except NoRows:
            pass
        for note in ["found no rows"] if renames is None else dict.fromkeys(opened.notes):
            self.notes.setdefault(note, []).append(part.name)

    def _admit(self, part: Part, opened: OpenTable, names: list[str]) -> dict[str, str]:
        """Require a part to be laid out as the first, and return the first's spelling of names."""
        self.starts.append((part.name, self.last_row))
        traits, first = opened.traits, self.starts[0][0]
        if self.traits is None:
            self.traits, self.names = traits, names
            return {}
        if (mine := _layout(traits)) != (theirs := _layout(self.traits)):
            raise ValueError(f"it is {mine}, but {first} is {theirs}. Save all parts alike.")
        renames = spelt_like(names, self.names)
        held, known = dict.fromkeys(renames.get(x, x) for x in names), dict.fromkeys(self.names)
        self.traits.stored |= traits.renamed(renames).stored
        self.traits.unnamed |= traits.unnamed
        loose = self.traits.unnamed | self.traits.optional | traits.optional
        for verb, one, other in (("lacks", known, held), ("has", held, known)):
            if odd := [repr(name) for name in one if name not in other and name not in loose]:
                raise ValueError(f"it {verb} {listing(odd)}, unlike {first}. Save all parts alike.")
        self.names = list(known | held)
        return renames

    def _hold(self, part: Part, batch: Batch) -> None:
        for name, column in batch.columns.items():
            if (kind := family(column)) is not None:
                known, holder = self.families.setdefault(name, (kind, part.name))
                if kind != known:
                    raise ValueError(
                        f"column {name!r} holds {kind}, but {known} in {holder}. "
                        "Save all parts alike, or leave it out."
                    )
        self.n_rows, self.last_row = self.n_rows + len(batch.rows), int(batch.rows[-1])
        if self.reservoir is None:
            self.allowance.spend(batch.n_bytes, batch.n_cells)
            self.batches.append(batch)
        else:
            self.reservoir.add(batch)

    def source(self, *, alone: bool) -> Source:
        if self.traits is None:
            raise ValueError("it has no rows of data.")
        notes = [] if alone else [f"joined {count(len(self.starts), 'part')}"]
        for note, parts in self.notes.items():
            everywhere = len(parts) == len(self.starts) and parts[0] == self.starts[0][0]
            # A part's folders may be named for the values in it.
            where = Quoting(f" in {listing(parts, most=3)}", f" in {count(len(parts), 'part')}")
            notes.append(note if everywhere else note + where)
        batches = self.batches if self.reservoir is None else self.reservoir.batches()
        n_kept = sum(len(batch.rows) for batch in batches)
        if n_kept < self.n_rows:
            notes.append(
                f"a random sample from {self.n_rows:,} rows, with seed {self.extract.seed}"
            )
        starts = () if alone else tuple(self.starts)
        source = assemble(batches, self.names, self.traits, self.options, notes, starts)
        return replace(source, n_scanned=self.n_rows) if n_kept < self.n_rows else source


def _layout(traits: Traits) -> str:
    if traits.delimiter is not None and len(traits.headings) > 1:
        return f"text parted by {traits.delimiter!r}"
    return "a file with types" if traits.typed else "a workbook" if traits.formulas else "text"


def assemble(
    batches: Sequence[Batch],
    names: Sequence[str],
    traits: Traits,
    options: ReadOptions,
    notes: Sequence[str] = (),
    starts: Starts = (),
) -> Source:
    """Join batches into columns. They are emptied as it goes, so that no column is held twice."""
    rows, notes = np.concatenate([batch.rows for batch in batches]), list(notes)
    columns: dict[str, Cells | pd.Series] = {}
    for name in names:
        chunks = [
            batch.columns.pop(name) if name in batch.columns else pa.nulls(len(batch.rows))
            for batch in batches
        ]
        if traits.typed and name not in traits.partitions:
            try:
                values = plain(name, chunks, options, notes)
            except ValueError:
                if name not in traits.optional:
                    raise
                notes.append(f"{UNUSED} in {name!r}")
                continue
            if isinstance(values, pd.Series):
                columns[name] = values
                continue
            chunks = values.chunks
        cells = Cells.of(name, chunks, rows, starts)
        if name not in traits.unnamed or not cells.is_empty:
            columns[name] = cells
    if not columns:
        raise ValueError("no column is left to read.")
    return Source(columns, rows, list(dict.fromkeys(notes)), traits, starts)
