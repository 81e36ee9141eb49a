"""One file of any format, measured or opened as batches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from seatrial._intake.batches import Batch, OpenTable
from seatrial._intake.extract import Extract
from seatrial._intake.formats import BLOCK_BYTES, TEXT, WORKBOOK, File
from seatrial._intake.header import NoRows
from seatrial._intake.options import ReadOptions
from seatrial._intake.parts import Part
from seatrial._intake.typed import open_typed
from seatrial._intake.untyped import open_text, open_workbook
from seatrial._sizes import Allowance, require_unpacked

_FAIR_SAMPLE_BYTES = 128 << 20
_MARGIN = 4


@contextmanager
def open_part(
    part: Part, file: File, options: ReadOptions, extract: Extract
) -> Iterator[OpenTable]:
    """Open a file, with the columns that its folders give beside its own."""
    chosen: list[str] = []
    opener = {TEXT: open_text, WORKBOOK: open_workbook}.get(file.format, open_typed)
    with opener(file, options, _within(part, extract, chosen)) as opened:
        traits = opened.traits
        added = {key: x for key, x in part.partitions.items() if key not in traits.headings}
        traits.headings = [*traits.headings, *added]
        traits.partitions = set(added)

        def completed(batch: Batch) -> Batch:
            given = {key: pa.repeat(value, len(batch.rows)) for key, value in added.items()}
            held = batch.columns | given
            return Batch({name: held[name] for name in chosen if name in held}, batch.rows)

        yield replace(opened, batches=map(completed, opened.batches))


def _within(part: Part, extract: Extract, chosen: list[str]) -> Extract:
    """Choose among a file's columns and its folders', and leave the choice in `chosen`."""
    needed: set[str] = set()

    def read(names: Sequence[str]) -> list[str]:
        own = set(names)
        chosen[:], wanted = extract.choose([*names, *(x for x in part.partitions if x not in own)])
        needed.update(wanted)
        return [name for name in chosen if name in own]

    return Extract(read=read, need=lambda _: list(needed))


def measure(
    part: Part, file: File, options: ReadOptions, extract: Extract, allowance: Allowance
) -> None:
    """Charge what the chosen columns will become, in little memory. A workbook measures itself."""
    if file.format == TEXT:
        share = 1.0
        if extract.read is not None:
            with suppress(NoRows), open_part(part, file, options, extract) as opened:
                kept = sum(column.nbytes for column in next(opened.batches).columns.values())
                others = sum(cells.text.nbytes for cells in opened.traits.witnesses)
                share = kept / max(kept + others, 1)
        _measure_text(file, options, share, allowance)
    elif file.format != WORKBOOK:
        with open_typed(file, options, _within(part, extract, []), allowance):
            pass


def _measure_text(file: File, options: ReadOptions, share: float, allowance: Allowance) -> None:
    size = file.path.stat().st_size
    if file.packing is None:
        require_unpacked(options.max_size, n_bytes=int(share * size))
    ends = f",;|\t\n{options.delimiter or ''}".encode()
    n_bytes = 0
    with file.open() as (text, packed):
        while block := text.read(BLOCK_BYTES):
            data = np.frombuffer(block, np.uint8)
            n_cells = sum(int(np.count_nonzero(data == end)) for end in set(ends) if end in block)
            # A file that opens well inside the limit is only counted as it is read.
            if not (n_bytes or file.packing) and allowance.covers(
                n_cells * size * 5 // (4 * len(block))
            ):
                allowance.spend(int(share * size), int(share * n_cells * size / len(block)))
                return
            allowance.spend(int(share * len(block)), int(share * n_cells))
            n_bytes += len(block)
            # Unpacking up to the limit takes seconds, which a file heading far past it is spared.
            if n_bytes >= _FAIR_SAMPLE_BYTES:
                heading_for = int(share * n_bytes * size / packed.tell())
                require_unpacked(options.max_size, n_bytes=heading_for // _MARGIN)
