"""Users' numbers as arrays of floats, with NaN for every kind of missing value."""

from __future__ import annotations

from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._words import quoted

_FLOAT = np.dtype(np.float64)


def is_vector(values: object) -> TypeGuard[Floats]:
    """Tell whether `as_vector` has nothing to convert."""
    return type(values) is np.ndarray and values.ndim == 1 and values.dtype is _FLOAT


def as_vector(values: object, name: str, *, min_length: int = 1) -> Floats:
    """Return a 1-D float64 array, which may share memory with `values`.

    >>> as_vector([1, None, pd.NA], "x")
    array([ 1., nan, nan])
    """
    if is_vector(values) and len(values) >= min_length:
        return values
    try:
        array = np.asarray(values)
        # numpy would cast dates to numbers, and drop imaginary parts with only a warning.
        if array.dtype.kind in "cmM":
            raise TypeError(f"got {array.dtype}")
        if array.dtype.kind == "O":
            array = np.where(pd.isna(array), np.nan, array)
        array = array.astype(np.float64, copy=False)
        if isinstance(values, np.ma.MaskedArray):
            array = np.where(np.ma.getmaskarray(values), np.nan, array)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be numbers: {error}.") from None
    if array.ndim != 1:
        found = "None" if values is None else f"shape {array.shape}"
        raise ValueError(f"{name} must be one-dimensional, with one value a row; got {found}.")
    if len(array) < min_length:
        raise ValueError(f"{name} must have at least {min_length} value(s); got {len(array)}.")
    return array


def as_floats(table: pd.DataFrame | pd.Series[Any], *, argument: str) -> Floats:
    """Return a float64 copy of a frame or a series, in row order."""
    if isinstance(table, pd.Series):
        return as_vector(table.to_numpy(), argument, min_length=0).copy()
    # Asked for one array, pandas may cast the gap in a column of categories to a whole number.
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(table.dtypes)):
        return np.array(table.to_numpy(), dtype=np.float64, order="C")
    columns = [
        as_vector(column, f"Column {quoted(name)} of {argument}", min_length=0)
        for name, column in table.items()
    ]
    return np.array(columns, dtype=np.float64).T.reshape(table.shape).copy()
