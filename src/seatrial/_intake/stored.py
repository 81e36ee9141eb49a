"""A column that its file gave a type, as the type that its values would have in any other."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seatrial._intake.batches import is_text
from seatrial._intake.cells import as_numpy
from seatrial._intake.numbers import LARGEST_EXACT, TOO_LONG
from seatrial._intake.options import ReadOptions
from seatrial._options import option

_UTC = ("UTC", "Etc/UTC", "GMT", "+00:00", "Z")
_STRINGS = (pa.string(), pa.large_string())


def family(column: pa.Array) -> str | None:
    """Word what a column holds, as far as parts must agree on it, or None if it is empty."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if column.null_count == len(column):
        return None
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "numbers"
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        zone = getattr(kind, "tz", None)
        return f"times in {zone}" if zone else "dates"
    if pa.types.is_duration(kind):
        return "durations"
    if isinstance(kind, pa.ExtensionType):
        return str(kind.to_pandas_dtype())
    return "text" if is_text(kind) else "truth values" if kind == pa.bool_() else str(kind)


def decoded(chunk: pa.Array) -> pa.Array:
    """Return a column with each row's own value, in place of a code."""
    return chunk.dictionary_decode() if pa.types.is_dictionary(chunk.type) else chunk


def plain(
    name: str, chunks: Sequence[pa.Array], options: ReadOptions, notes: list[str]
) -> "pd.Series[Any] | pa.ChunkedArray":
    """Return a column with NumPy's types and no time zone or, if it is text, as Arrow holds it."""
    kind = chunks[0].type
    is_coded_text = pa.types.is_dictionary(kind) and kind.value_type in _STRINGS
    if is_coded_text and all(x.type == kind for x in chunks):
        return pa.chunked_array(chunks)
    try:
        return _plain(name, _united([decoded(chunk) for chunk in chunks]), options, notes)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise ValueError(f"column {name!r} cannot be read ({error}).") from None


def _united(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """Join runs of one family, which parts may store in several widths."""
    chunks = [x.cast(pa.timestamp("us")) if pa.types.is_date(x.type) else x for x in chunks]
    filled = [chunk for chunk in chunks if chunk.null_count < len(chunk)] or chunks[:1]
    kind = filled[0].type
    if any(chunk.type != kind for chunk in filled):
        schemas = [pa.schema([("values", chunk.type)]) for chunk in filled]
        kind = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.chunked_array(
        [x.cast(kind) if x.null_count < len(x) else pa.nulls(len(x), kind) for x in chunks], kind
    )


def _plain(
    name: str, column: pa.ChunkedArray, options: ReadOptions, notes: list[str]
) -> "pd.Series[Any] | pa.ChunkedArray":
    kind, types = column.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(name, _from_extension(column), options, notes)
    if kind in _STRINGS:
        return column
    if is_text(kind) or types.is_fixed_size_binary(kind):
        return _from_bytes(name, column, options.encoding)
    if types.is_timestamp(kind):
        return _moments(name, column, options.timezone, notes)
    if types.is_duration(kind):
        return pd.Series(as_numpy(column), copy=False)
    if column.null_count == len(column):
        return pd.Series(np.full(len(column), np.nan))
    if types.is_decimal(kind):
        column = _from_decimal(column)
        notes += [f"{TOO_LONG} in {name!r}"] if column.type in _STRINGS else []
        return _plain(name, column, options, notes)
    if types.is_boolean(kind) and column.null_count:
        return pd.Series(pd.BooleanDtype().__from_arrow__(column))  # type: ignore[attr-defined]
    if types.is_integer(kind) and column.null_count and not _is_exact(column):
        notes.append(f"{TOO_LONG} in {name!r}")
        return column.cast(pa.string())
    if types.is_boolean(kind) or types.is_integer(kind) or types.is_floating(kind):
        numbers = column.cast(pa.float32()) if types.is_float16(kind) else column
        return pd.Series(as_numpy(numbers), copy=False)
    return _as_text(column.to_pylist(), str)


def _as_text(values: Sequence[Any], spell: Any) -> pa.ChunkedArray:
    return pa.chunked_array([[None if x is None else spell(x) for x in values]], pa.string())


def _is_exact(numbers: pa.ChunkedArray) -> bool:
    return all(abs(end) < LARGEST_EXACT for end in pc.min_max(numbers).as_py().values())


def _from_extension(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    storage = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    match kind.extension_name:
        case "pandas.period":
            starts = kind.to_pandas_dtype().__from_arrow__(column).to_timestamp()
            return pa.chunked_array([pa.array(starts)])
        case "pandas.interval":
            spans = pd.Series(kind.to_pandas_dtype().__from_arrow__(column))
            return _as_text(spans.astype(object).where(spans.notna(), None).tolist(), str)
        case "arrow.uuid":
            return _as_text(storage.to_pylist(), lambda value: str(uuid.UUID(bytes=value)))
        case "arrow.bool8":
            return storage.cast(pa.bool_())
    return storage


def _from_bytes(name: str, column: pa.ChunkedArray, encoding: str | None) -> pa.ChunkedArray:
    with suppress(pa.ArrowInvalid, UnicodeError):
        if encoding is None:
            return column.cast(pa.large_binary()).cast(pa.large_string())
        return _as_text(column.to_pylist(), lambda value: value.decode(encoding))
    # Bytes of one length, as long as a hash, are a key.
    shortest, longest = pc.min_max(pc.binary_length(column)).as_py().values()
    if shortest == longest >= 8 or pa.types.is_fixed_size_binary(column.type):
        return _as_text(column.to_pylist(), bytes.hex)
    raise ValueError(
        f"column {name!r} holds bytes that are not {encoding or 'UTF-8'} text. "
        f"Give their encoding with {option('encoding')}, or leave it out."
    )


def _from_decimal(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return amounts as floats, and keys as integers or, if they are too long, as text."""
    # Arrow's own cast to a float may miss the nearest one.
    numbers = column.cast(pa.string()).cast(pa.float64())
    if column.type.scale > 0 and _is_exact(numbers):
        return numbers
    try:
        whole = column.cast(pa.decimal256(76, 0))
    except pa.ArrowInvalid:
        return numbers
    try:
        return whole.cast(pa.int64())
    except pa.ArrowInvalid:
        return whole.cast(pa.string())


def _moments(
    name: str, column: pa.ChunkedArray, timezone: str | None, notes: list[str]
) -> "pd.Series[Any]":
    kind = column.type
    stamps = column.cast(pa.timestamp("ns" if kind.unit == "ns" else "us", kind.tz))
    moments: pd.Series[Any] = pd.Series(as_numpy(stamps), copy=False)
    if kind.tz is None:
        return moments
    zone = timezone or pa.nulls(0, kind).to_pandas().dt.tz
    local: pd.Series[Any] = moments.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
    known = local.dropna()
    # Most programs store any zone as UTC, so that one says nothing of the local date.
    if timezone is None and kind.tz in _UTC and (known != known.dt.normalize()).any():
        raise ValueError(
            f"column {name!r} holds times in UTC, and their dates depend on the zone. "
            f"Give {option('timezone')}, such as America/New_York or UTC."
        )
    notes.append(f"converted times to {timezone or kind.tz}")
    return local
