"""Parquet, Feather, Stata and SAS: files whose columns have types of their own."""

import re
import struct
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa

from seatrial._intake.batches import Batch, OpenTable, Traits
from seatrial._intake.cells import tidy
from seatrial._intake.columns import UNUSED
from seatrial._intake.extract import Extract
from seatrial._intake.feather import buffer_sizes
from seatrial._intake.formats import FEATHER, PARQUET, SAS, SAS_TRANSPORT, STATA, File
from seatrial._intake.header import require_distinct
from seatrial._intake.options import ReadOptions
from seatrial._intake.sas import open_data_set, open_transport
from seatrial._intake.stata import open_stata
from seatrial._intake.store import Pieces, Store, batch_rows
from seatrial._options import option
from seatrial._sizes import Allowance, require_unpacked, require_width
from seatrial._words import listing

_DAMAGE = (pa.ArrowException, OSError, EOFError, struct.error, LookupError, ValueError, TypeError)
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@contextmanager
def _faults(file: File) -> Iterator[None]:
    """Word whatever a library raises at a damaged file."""
    damage: tuple[type[Exception], ...] = _DAMAGE
    if file.format in (SAS, STATA):
        import pyreadstat

        damage += (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (MemoryError, Allowance.Exceeded):
        raise
    except damage as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ValueError(f"it cannot be read as {file.format} ({reason}).") from None


@contextmanager
def open_typed(
    file: File, options: ReadOptions, extract: Extract, allowance: Allowance | None = None
) -> Iterator[OpenTable]:
    """Open a file, and charge `allowance` with the size that it declares for the chosen columns."""
    if options.skip_rows or options.header_rows:
        raise ValueError(
            f"{option('skip_rows')} and {option('header_rows')} do not apply to {file.format}."
        )
    with ExitStack() as stack:
        with _faults(file):
            store = _OPENERS[file.format](file, options, stack)
        require_width(options.max_columns, len(store.names))
        notes = store.notes
        names, places = _columns(store, options, notes)
        read, needed = extract.choose(names)
        require_distinct(names, option("names") if options.names else "its schema", needed)
        uses, place = Counter(names), dict(zip(names, places, strict=True))
        kept = {name: place[name] for name in read if uses[name] == 1}
        nested = [name for name, at in kept.items() if _is_nested(store.schema, at)]
        for name in nested:
            if name in needed:
                raise ValueError(
                    f"column {name!r} holds lists or records. Flatten it or leave it out."
                )
            del kept[name]
        notes += [f"{UNUSED} in {listing([repr(name) for name in nested])}"] if nested else []
        if allowance is not None:
            with _faults(file):
                n_bytes, n_rows = store.size([at for at in kept.values() if isinstance(at, int)])
            allowance.spend(n_bytes, n_rows * len(kept))
        traits = Traits(names, typed=True, optional=set(kept) - needed)
        yield OpenTable(_batches(file, store, kept, options.rows), traits, notes)


def _columns(
    store: Store, options: ReadOptions, notes: list[str]
) -> tuple[list[str], list[int | range]]:
    """Return the columns' names, and each one's position or, if pandas left it out, its values."""
    found: list[tuple[str, int | range]] = []
    for position, name in enumerate(store.names):
        if _UNNAMED_INDEX.fullmatch(name) and pa.types.is_integer(store.schema.types[position]):
            notes.append("dropped the unnamed index of row numbers")
        else:
            found.append((tidy(name), position))
    for index in (store.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] is not None:
            name, values = (
                tidy(str(index["name"])),
                range(index["start"], index["stop"], index["step"]),
            )
            # A table that Arrow has filtered or cut still carries the range of the whole.
            if name not in dict(found) and len(values) == store.size([])[1]:
                found.append((name, values))
    if options.names is not None and len(options.names) != len(found):
        raise ValueError(
            f"{option('names')} gives {len(options.names)} names, but it has {len(found)} columns."
        )
    return list(options.names or [name for name, _ in found]), [place for _, place in found]


def _is_nested(schema: pa.Schema, place: int | range) -> bool:
    if isinstance(place, range) or not len(schema):
        return False
    kind = schema.field(place).type
    if getattr(kind, "extension_name", "") == "pandas.interval":
        return False
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def _batches(
    file: File, store: Store, kept: dict[str, int | range], most: int | None
) -> Iterator[Batch]:
    positions = sorted(place for place in kept.values() if isinstance(place, int))
    pieces, done = store.read(positions), 0
    while done != most:
        with _faults(file):
            piece = next(pieces, None)
        if piece is None:
            return
        n_rows = piece[0] if most is None else min(piece[0], most - done)
        held, rows = dict(zip(positions, piece[1], strict=True)), np.arange(done, done + n_rows)
        columns = {
            name: held[at][:n_rows] if isinstance(at, int) else pa.array(at.start + at.step * rows)
            for name, at in kept.items()
        }
        done += n_rows
        if n_rows:
            yield Batch(columns, rows + 1)


def _register_pandas_types() -> None:
    """Teach Arrow pandas' periods and intervals, which pandas does when it first converts one."""
    pa.array(pd.PeriodIndex([], freq="M").array)


def _parquet(file: File, options: ReadOptions, stack: ExitStack) -> Store:
    import pyarrow.parquet as pq

    _register_pandas_types()
    stream = stack.enter_context(pa.OSFile(str(file.path)))
    whole = pq.ParquetFile(stream)
    footer, schema = whole.metadata, whole.schema_arrow
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    # A nested column is stored as one for each of its leaves.
    ends = np.cumsum([0, *map(_n_leaves, schema.types)]).tolist()

    def leaves(positions: Sequence[int]) -> list[int]:
        return [leaf for at in positions for leaf in range(ends[at], ends[at + 1])]

    def size(positions: list[int]) -> tuple[int, int]:
        chunks = (group.column(leaf) for group in groups for leaf in leaves(positions))
        return sum(chunk.total_uncompressed_size for chunk in chunks), footer.num_rows

    def read(positions: list[int]) -> Pieces:
        chosen = leaves(positions)
        text = [at for at in chosen if footer.schema.column(at).physical_type == "BYTE_ARRAY"]
        encodings = {at: "".join(e for g in groups for e in g.column(at).encodings) for at in text}
        # A string that is stored once stays so until it has been measured. Arrow cannot do that
        # for strings that are stored as differences, so those come a few at a time.
        coded = [at for at, used in encodings.items() if "DICT" in used and "DELTA" not in used]
        delta = any("DELTA_BYTE" in used for used in encodings.values())
        reader = pq.ParquetFile(
            stream, metadata=footer, read_dictionary=coded, buffer_size=1 << 20, pre_buffer=False
        ).reader
        n_rows = batch_rows(len(positions), size(positions)[0] // max(footer.num_rows, 1))
        n_rows = min(n_rows, 1_000) if delta else n_rows
        for batch in reader.iter_batches(n_rows, range(len(groups)), chosen, use_threads=False):
            yield batch.num_rows, batch.columns

    return Store(schema.names, read, size, schema)


def _n_leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_n_leaves(kind.field(i).type) for i in range(kind.num_fields)) or 1


def _feather(file: File, options: ReadOptions, stack: ExitStack) -> Store:
    import pyarrow.dataset

    _register_pandas_types()
    stream = stack.enter_context(pa.OSFile(str(file.path)))
    schema = pa.ipc.open_file(stream).schema

    def stored(positions: list[int]) -> Iterator[pa.RecordBatch]:
        # A stored batch is unpacked whole, but for the columns that are left out.
        for sizes in buffer_sizes(file.path):
            require_unpacked(options.max_size, n_bytes=sum(sizes) * len(positions) // len(schema))
        chosen = pa.ipc.IpcReadOptions(included_fields=positions or [0], use_threads=False)
        reader = pa.ipc.open_file(stream, options=chosen)
        return map(reader.get_batch, range(reader.num_record_batches))

    def size(positions: list[int]) -> tuple[int, int]:
        n_rows = pyarrow.dataset.IpcFileFormat().make_fragment(stream).count_rows()
        require_unpacked(options.max_size, n_cells=n_rows * len(positions))
        # It does not declare the length of its text, which is unpacked and let go to be measured.
        text = sorted(at for at in positions if not pa.types.is_primitive(schema.types[at]))
        n_bytes = 0
        for batch in stored(text) if text else ():
            # Not nbytes, which an older Arrow cannot tell for the string views that Polars writes.
            n_bytes += batch.get_total_buffer_size()
            require_unpacked(options.max_size, n_bytes=n_bytes)
        return n_bytes, n_rows

    def read(positions: list[int]) -> Pieces:
        step = batch_rows(len(positions))
        for batch in stored(positions):
            for start in range(0, len(batch), step):
                piece = batch.slice(start, step)
                yield (
                    len(piece),
                    [_without_views(x, options) for x in piece.columns[: len(positions)]],
                )

    return Store(schema.names, read, size, schema)


def _without_views(column: pa.Array, options: ReadOptions) -> pa.Array:
    """Lay out Polars' text in the usual way, since few of Arrow's functions take its views."""
    if pa.types.is_dictionary(column.type):
        values = _without_views(column.dictionary, options)
        return pa.DictionaryArray.from_arrays(column.indices, values)
    if column.type not in (pa.string_view(), pa.binary_view()):
        return column
    # Each view opens with its length, and any number of them may show one string.
    lengths = np.frombuffer(column.buffers()[1], np.uint32, 4 * len(column), 16 * column.offset)
    require_unpacked(options.max_size, n_bytes=int(lengths[::4].sum()))
    return column.cast(pa.large_string() if column.type == pa.string_view() else pa.large_binary())


_OPENERS = {
    PARQUET: _parquet,
    FEATHER: _feather,
    STATA: open_stata,
    SAS: open_data_set,
    SAS_TRANSPORT: open_transport,
}
