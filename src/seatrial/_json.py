"""Results as strict JSON documents, and back again.

What JSON lacks is written as an object with a ``"$type"`` key. Nothing is ever pickled, and
decoding runs no code from the document. pandas is imported only where a table is met.
"""

import datetime
import enum
import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

FORMAT = 2
MAX_NESTING = 100
_TAG = "$type"

Document = dict[str, Any]


@dataclass(frozen=True)
class Placeholder:
    """Stands in a stored result for a live object, such as a model or a function."""

    kind: str

    def __repr__(self) -> str:
        return f"<{self.kind}: a live object, which was not stored>"


def dumps(document: Any) -> str:
    """Return an encoded document as strict JSON text, unless it could not be opened again."""
    if _nesting(document) > MAX_NESTING:
        raise ValueError(f"A result nested more than {MAX_NESTING} levels deep cannot be stored.")
    return json.dumps(document, allow_nan=False, separators=(",", ":"))


def loads(text: str | bytes, *, source: str) -> Document:
    """Parse a stored document, refusing what this release cannot open whole."""
    too_deep = f"{source} is nested more than {MAX_NESTING} levels deep."
    try:
        document = json.loads(text)
    except RecursionError:
        raise ValueError(too_deep) from None
    except ValueError as error:
        raise ValueError(f"{source} is not JSON: {error}.") from None
    if _nesting(document) > MAX_NESTING:
        raise ValueError(too_deep)
    require_format(document, source=source)
    return dict(document)


def require_format(document: object, *, source: str) -> None:
    """Raise unless `document` is a result in a format that this release reads."""
    version = document.get("format") if isinstance(document, Mapping) else None
    if type(version) is not int or version < 1:
        raise ValueError(f"{source} is not a seatrial result: it has no format number.")
    if version > FORMAT:
        raise ValueError(
            f"{source} is in format {version}, which is newer than this release reads "
            f"(format {FORMAT}). Upgrade seatrial."
        )


def _nesting(document: object) -> int:
    depth, level = 0, [document]
    while level := [node for node in level if isinstance(node, (dict, list))]:
        depth += 1
        level = [
            child for node in level for child in (node.values() if isinstance(node, dict) else node)
        ]
    return depth


def encode(value: Any) -> Any:
    """Return `value` in JSON's own types, such that `decode` gives it back.

    Examples
    --------
    >>> encode({"gap": float("inf"), "rows": [1, 2]})
    {'gap': {'$type': 'float', 'value': 'inf'}, 'rows': [1, 2]}
    """
    match value:
        case enum.Enum():
            return encode(value.value)
        case np.datetime64() | np.timedelta64():
            return _tagged("scalar", dtype=str(value.dtype), value=int(value.astype(np.int64)))
        case float() | np.floating():
            number = float(value)
            return number if math.isfinite(number) else _tagged("float", value=repr(number))
        case np.generic():
            return encode(value.item())
        case None | bool() | int() | str():
            return value
        case list() | range():
            return [encode(item) for item in value]
        case tuple():
            return _tagged("tuple", items=encode(list(value)))
        case set() | frozenset():
            return _tagged("set", items=encode(sorted(value, key=repr)))
        case Mapping() if _TAG not in value and all(isinstance(key, str) for key in value):
            return {str(key): encode(item) for key, item in value.items()}
        case Mapping():
            return _tagged("mapping", items=[encode(list(pair)) for pair in value.items()])
        case np.ndarray():
            return _encode_array(value)
        case _ if type(value).__module__.partition(".")[0] == "pandas":
            return _encode_pandas(value)
        case datetime.datetime():
            return _tagged("datetime", value=value.isoformat())
        case datetime.date():
            return _tagged("date", value=value.isoformat())
        case datetime.timedelta():
            return _tagged("duration", parts=[value.days, value.seconds, value.microseconds])
        case os.PathLike():
            return os.fspath(value)
        case Placeholder():
            return _tagged("placeholder", kind=value.kind)
    return _tagged("placeholder", kind=type(value).__name__)


def _tagged(tag: str, **fields: Any) -> Document:
    return {_TAG: tag, **fields}


def _encode_array(array: np.ndarray) -> Document:
    flat = array.ravel()
    if flat.dtype.kind in "mM":
        flat = flat.astype(np.int64)
    plain = flat.dtype.kind in "biuU" or (flat.dtype.kind == "f" and np.isfinite(flat).all())
    values = flat.tolist() if plain else encode(flat.tolist())
    return _tagged("array", dtype=str(array.dtype), shape=list(array.shape), values=values)


def _encode_pandas(value: Any) -> Document:
    import pandas as pd

    match value:
        case pd.DataFrame():
            data = [_encode_column(column) for _, column in value.items()]
            labels = {"index": encode(value.index), "columns": encode(value.columns)}
            return _tagged("frame", **labels, data=data)
        case pd.Series():
            labels = {"index": encode(value.index), "name": encode(value.name)}
            return _tagged("series", **labels, data=_encode_column(value))
        case pd.MultiIndex():
            levels = [encode(value.get_level_values(level)) for level in range(value.nlevels)]
            return _tagged("multi-index", levels=levels)
        case pd.RangeIndex():
            bounds = [value.start, value.stop, value.step]
            return _tagged("range-index", bounds=bounds, name=encode(value.name))
        case pd.Index():
            return _tagged("index", data=_encode_column(value), name=encode(value.name))
        case pd.Categorical():
            levels, codes = encode(value.categories), value.codes.tolist()
            return _tagged("categorical", levels=levels, codes=codes, ordered=bool(value.ordered))
        case pd.api.extensions.ExtensionArray():
            return _tagged("extension", dtype=str(value.dtype), values=encode(list(value)))
        case pd.Timestamp():
            zone = None if value.tz is None else str(value.tz)
            return _tagged("timestamp", value=encode(value.to_datetime64()), zone=zone)
        case pd.Timedelta():
            return _tagged("timedelta", value=encode(value.to_timedelta64()))
        case pd.Period():
            return _tagged("period", ordinal=value.ordinal, frequency=value.freqstr)
        case pd.Interval():
            return _tagged("interval", ends=encode([value.left, value.right]), closed=value.closed)
        case _ if value is pd.NA or value is pd.NaT:
            return _tagged("missing", value="NA" if value is pd.NA else "NaT")
    return _tagged("placeholder", kind=type(value).__name__)


def _encode_column(column: Any) -> Any:
    return encode(column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array)


def decode(node: Any) -> Any:
    """Rebuild the value that `encode` was given. Live objects return as placeholders."""
    if isinstance(node, list):
        return [decode(item) for item in node]
    if not isinstance(node, dict):
        return node
    fields = {key: decode(item) for key, item in node.items()}
    tag = fields.pop(_TAG, None)
    if tag is None:
        return fields
    try:
        return _DECODERS[tag](**fields) if tag in _DECODERS else _decode_pandas(tag, fields)
    except (TypeError, ValueError, LookupError, OverflowError, AttributeError) as error:
        raise ValueError(f"The document holds a damaged {tag!r}: {error}") from error


def _decode_array(dtype: str, shape: list[int], values: list[Any]) -> np.ndarray:
    if np.dtype(dtype).kind == "O":
        # Unlike np.array, this keeps a tuple or a list as one element.
        return np.fromiter(values, dtype=object, count=len(values)).reshape(shape)
    # Text is as wide as it needs, so that a stated width cannot claim gigabytes.
    text = np.dtype(dtype).kind in "USV"
    return np.array(values, dtype=str if text else dtype).reshape(shape)


_DECODERS: dict[str, Callable[..., Any]] = {
    "float": lambda value: float(value),
    "scalar": lambda dtype, value: np.array(value, dtype=dtype)[()],
    "tuple": lambda items: tuple(items),
    "set": lambda items: set(items),
    "mapping": lambda items: dict(items),
    "array": _decode_array,
    "datetime": lambda value: datetime.datetime.fromisoformat(value),
    "date": lambda value: datetime.date.fromisoformat(value),
    "duration": lambda parts: datetime.timedelta(*parts),
    "placeholder": Placeholder,
}


def _decode_pandas(tag: str, fields: Document) -> Any:
    import pandas as pd

    from seatrial._pandas_versions import text_column

    # Each constructor is told the dtype, or it would infer one from an array of objects.
    def frame(index: Any, columns: Any, data: list[Any]) -> pd.DataFrame:
        series = {place: pd.Series(cells, dtype=cells.dtype) for place, cells in enumerate(data)}
        table = pd.DataFrame(series, index=range(len(index)))
        return table.set_axis(index).set_axis(columns, axis="columns")

    decoders: dict[str, Callable[..., Any]] = {
        "frame": frame,
        "series": lambda index, name, data: pd.Series(data, index, data.dtype, name),
        "multi-index": lambda levels: pd.MultiIndex.from_arrays(levels),
        "range-index": lambda bounds, name: pd.RangeIndex.from_range(range(*bounds), name),
        "index": lambda data, name: pd.Index(data, dtype=data.dtype, name=name),
        "categorical": lambda levels, codes, ordered: pd.Categorical.from_codes(
            codes, levels, ordered
        ),
        "extension": lambda dtype, values: (
            text_column(values).values if dtype == "str" else pd.array(values, dtype=dtype)
        ),
        "timestamp": lambda value, zone: pd.DatetimeIndex([value], tz="UTC").tz_convert(zone)[0],
        "timedelta": lambda value: pd.Timedelta(value),
        "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
        "interval": lambda ends, closed: pd.Interval(ends[0], ends[1], closed),
        "missing": lambda value: {"NA": pd.NA, "NaT": pd.NaT}[value],
    }
    return decoders[tag](**fields)
