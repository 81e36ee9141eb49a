"""Rearranging columns without changing their dtypes, on which a model may depend."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Ints
from seatrial.tabular._core.columns import coded_like


def locate(names: Sequence[Any], X: pd.DataFrame) -> Ints:
    """Return the position of each name among a frame's columns."""
    return np.array([X.columns.get_loc(name) for name in names], dtype=np.intp)


def pick(column: pd.Series[Any], positions: Ints) -> pd.Series[Any]:
    """Return a column's values at some positions, indexed from 0."""
    # The dtype is named, or pandas would turn a column of objects into one of strings.
    return pd.Series(column.array.take(positions), dtype=column.dtype, name=column.name, copy=False)


def join(first: pd.Series[Any], second: pd.Series[Any]) -> pd.Series[Any]:
    """Return one column after another. Category columns stay so, even if their levels differ."""
    differ = second.dtype == "category" and first.dtype != second.dtype
    if differ and isinstance(first.dtype, pd.CategoricalDtype):
        second = coded_like(second, first.dtype)
        first = first.astype(second.dtype)
    return pd.concat([first, second], ignore_index=True)


def rows_holding(X: pd.DataFrame, values: Mapping[Any, pd.Series[Any]]) -> pd.DataFrame:
    """Return rows like those of `X`, in which the named columns begin with the given values."""
    length = max(len(each) for each in values.values())
    columns = {name: values[name] if name in values else X[name] for name in X}
    padded = {name: pick(each, np.arange(length) % len(each)) for name, each in columns.items()}
    return pd.DataFrame(padded, copy=False)
