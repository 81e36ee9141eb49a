"""Whatever the function returns, as a labelled matrix of numbers."""

import numbers
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial._frames import as_frame
from seatrial._pandas_versions import joinable


@dataclass(frozen=True)
class Output:
    """A copy of one call's result.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
        Missing values are NaN. Text, dates and other objects are replaced by tokens.
    is_token : ndarray of shape (n_columns,)
        The columns of tokens, which are either equal or not.
    index : Index or None
        The rows' labels, unless the result was an array.
    dates, assets : Index or None
        The result's columns with the names of the input's times and assets, if it has them.
    """

    values: Floats
    is_token: Bools
    columns: list[Hashable]
    index: pd.Index | None
    dates: pd.Index | None = None
    assets: pd.Index | None = None


def read_output(
    result: Any,
    find_dates: Callable[[pd.DataFrame], pd.Index | None] | None = None,
    asset: Hashable = None,
) -> Output | None:
    """Copy a result, or return None if it is empty. A result with no rows is a ``TypeError``."""
    if result is None:
        return None
    if isinstance(result, np.ndarray) and result.dtype.kind in "biuf" and result.ndim:
        values = np.ma.filled(result.astype(np.float64), np.nan)
        if not values.size:
            return None
        values = np.asarray(values).reshape(len(values), -1)
        width = values.shape[1]
        return Output(values, np.zeros(width, dtype=bool), list(range(width)), None)
    frame, is_labelled = _as_frame(result)
    if frame.empty:
        return None
    columns: list[Hashable] = list(frame.columns.tolist())
    dates = find_dates(frame) if find_dates else None
    assets = pd.Index(frame.iloc[:, columns.index(asset)]) if asset in columns else None
    return Output(*as_matrix(frame), columns, frame.index if is_labelled else None, dates, assets)


def _as_frame(result: Any) -> tuple[pd.DataFrame, bool]:
    """Return a result as a frame, and whether its row labels are its own."""
    if isinstance(result, (pd.Series, pd.DataFrame)):
        return (result.to_frame() if isinstance(result, pd.Series) else result), True
    if isinstance(nw.from_native(result, pass_through=True), (nw.DataFrame, nw.LazyFrame)):
        return as_frame(result, argument="The result"), False
    if isinstance(result, Mapping):
        return _side_by_side(result)
    if _is_several(result):
        names = getattr(result, "_fields", range(len(result)))
        return _side_by_side(dict(zip(names, result, strict=True)))
    if hasattr(result, "toarray"):
        result = result.toarray()
    array = np.asarray(result)
    if array.ndim == 0:
        raise TypeError(f"a single {type(result).__name__}, and not one row for each time")
    flat = array.reshape(len(array), -1) if array.ndim > 2 else array
    return pd.DataFrame(flat), False


def _is_several(result: Any) -> bool:
    """Tell several results, such as a line and its signal, from a list of rows."""
    if not isinstance(result, (tuple, list)) or not result:
        return False
    if isinstance(result, tuple):
        return all(map(np.ndim, result))
    return all(isinstance(part, (pd.Series, pd.DataFrame)) for part in result)


def _side_by_side(parts: Mapping[Any, Any]) -> tuple[pd.DataFrame, bool]:
    if not parts:
        return pd.DataFrame(), False
    read = {key: _as_frame(part) for key, part in parts.items()}
    longest = max(len(frame) for frame, _ in read.values())
    labelled = [frame.index for frame, is_labelled in read.values() if is_labelled]
    index = next((labels for labels in labelled if len(labels) == longest), None)
    rows = pd.RangeIndex(longest) if index is None else index
    # The longest part sets the order of the rows, wherever it comes.
    frames = [pd.DataFrame(index=rows)]
    for key, (frame, is_labelled) in read.items():
        names = [key] if frame.shape[1] == 1 else [(key, name) for name in frame.columns]
        named = frame.set_axis(pd.Index(names, tupleize_cols=False), axis=1)
        keeps_labels = is_labelled and index is not None
        frames.append(named if keeps_labels else named.set_axis(rows[longest - len(frame) :]))
    joined = pd.concat([x.set_axis(joinable(x.index)) for x in frames], axis=1, sort=False)
    if not joined.index[:longest].equals(rows):  # pandas 2 sorts regular dates all the same.
        joined = joined.reindex(rows.append(joined.index.difference(rows, sort=False)))
    return joined, index is not None


def as_matrix(frame: pd.DataFrame) -> tuple[Floats, Bools]:
    """Return a copy of a frame as numbers, and which of its columns became tokens."""
    is_token = np.zeros(frame.shape[1], dtype=bool)
    if all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes.to_numpy()
    ):
        return frame.to_numpy(dtype=np.float64, copy=True), is_token
    values = np.empty(frame.shape)
    for position, (_, column) in enumerate(frame.items()):
        values[:, position], is_token[position] = _as_numbers(column)
    return values, is_token


def _as_numbers(column: "pd.Series[Any]") -> tuple[Floats, bool]:
    kind = column.dtype.kind
    if kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan), False
    if kind == "c":
        # One number that moves with either part, and rounds as they do.
        return column.to_numpy().real + np.pi * column.to_numpy().imag, False
    if kind in "mM":
        unit = "datetime64[us]" if kind == "M" else "timedelta64[us]"
        return np.where(column.isna(), np.nan, column.to_numpy(dtype=unit).view(np.int64)), True
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # Cells that cannot be hashed, such as lists.
        codes, distinct = pd.factorize(column.map(repr, na_action="ignore"))
    cells = distinct.tolist()
    # Code -1 marks a missing value, and picks the last entry.
    tokens = np.array([*map(_token, cells), np.nan])
    return tokens[codes], not all(map(_is_number, cells))


def _is_number(cell: object) -> bool:
    return isinstance(cell, (numbers.Real, np.bool_))


def _token(cell: Any) -> float:
    if _is_number(cell):
        return float(cell)
    if isinstance(cell, pd.Timestamp):
        return float(cell.as_unit("us").asm8.view(np.int64))
    # An object with no notion of equality hashes by its address, which no two calls share.
    kind: Any = type(cell)
    return float(hash(kind if kind.__hash__ is object.__hash__ else cell) % 2**52 + 1)
