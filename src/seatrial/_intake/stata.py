"""Stata's files, whose numbers may be codes for labels."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import pandas as pd
import pyarrow as pa

from seatrial._intake.formats import File
from seatrial._intake.options import ReadOptions
from seatrial._intake.store import Pieces, Store, batch_rows, share_of_bytes, to_arrow
from seatrial._words import listing

_Labels = dict[str, dict[Any, str]]


def open_stata(file: File, options: ReadOptions, stack: ExitStack) -> Store:
    """Open a ``.dta`` file."""
    reader = stack.enter_context(pd.read_stata(file.path, iterator=True, compression=None))
    names, notes = list(reader.variable_labels()), list[str]()

    def frames(columns: list[str]) -> Iterator[pd.DataFrame]:
        step = batch_rows(len(names))
        chunks = pd.read_stata(
            file.path, chunksize=step, columns=columns, convert_categoricals=False, compression=None
        )
        stack.enter_context(chunks)
        while True:
            # As objects, the rows that share a long string do not each hold a copy.
            with pd.option_context("future.infer_string", False):
                frame = next(chunks, None)
            if frame is None:
                return
            yield frame

    def read(positions: list[int]) -> Pieces:
        chosen = [names[at] for at in positions]
        labels = _labels(file, names, chosen) if reader.value_labels() else {}
        if amounts := _amounts(frames(list(labels)), labels):
            listed = listing([repr(name) for name in amounts])
            notes.append(f"kept the numbers in {listed}, where only some have labels")
        labels = {name: x for name, x in labels.items() if name not in amounts}
        for frame in frames(chosen or names[:1]):
            yield len(frame), [_labelled(frame[name], labels.get(name)) for name in chosen]

    return Store(names, read, lambda at: (share_of_bytes(file, at, names), 0), notes=notes)


def _labels(file: File, names: list[str], chosen: list[str]) -> _Labels:
    """Return each column's labels. pandas does not say which set of them a column takes."""
    import pyreadstat

    _, meta = pyreadstat.read_dta(file.path, metadataonly=True, output_format="dict")
    found = (meta.variable_value_labels.get(name) for name in meta.column_names)
    return {name: x for name, x in zip(names, found, strict=True) if x and name in chosen}


def _amounts(frames: Iterable[pd.DataFrame], labels: _Labels) -> list[str]:
    """Name the columns whose numbers are no codes, such as ages with one label, "89 or older"."""
    seen: dict[str, set[Any]] = {name: set() for name in labels}
    for frame in frames if labels else ():
        for name, values in seen.items():
            # With twice as many values as labels, a column is settled.
            if len(values) <= 2 * len(labels[name]):
                values.update(frame[name].dropna().unique())
    return [name for name, x in seen.items() if len(x) > 2 * len(x & labels[name].keys())]


def _labelled(column: "pd.Series[Any]", labels: dict[Any, str] | None) -> pa.Array:
    if labels is None:
        return to_arrow(column)
    return to_arrow(column.astype("category"), lambda code: labels.get(code) or f"{code:.15g}")
