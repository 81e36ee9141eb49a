"""Checking the caller's tables, and turning them into private arrays."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Floats, Ints
from seatrial._errors import require_choice
from seatrial._floats import as_floats
from seatrial._series.units import require_no_code
from seatrial._words import show_label

Rows = slice | Ints  # A slice where possible, as it selects without copying.
ReturnType = Literal["simple", "log"]

_Array = TypeVar("_Array", bound=NDArray[Any])


def read_only(array: _Array) -> _Array:
    """Lock `array`, which windows and threads are about to share."""
    array.flags.writeable = False
    return array


def as_features(table: pd.DataFrame, *, argument: str) -> Floats:
    """Do `as_floats`, and refuse a code for a missing value."""
    values = as_floats(table, argument=argument)

    def locate(row: int, column: int) -> str:
        return f"In {argument}, {table.columns[column]!r} at {show_label(table.index[row])}"

    require_no_code(values, locate)
    return values


def unique_names(labels: Iterable[object], *, argument: str) -> pd.Index[str]:
    """Return labels as strings, refusing two that are spelt alike, such as 1 and "1"."""
    names = pd.Index([str(label) for label in labels], dtype=str)
    if not names.is_unique:
        raise ValueError(
            f"{argument} has the duplicate label {names[names.duplicated()][0]!r}; "
            "labels are compared as str and must be unique."
        )
    return names


def column_list(columns: Iterable[Hashable], *, argument: str) -> list[Hashable]:
    """Return a list of column names; a bare string would be read letter by letter."""
    if isinstance(columns, str):
        raise TypeError(f"{argument}={columns!r} must be a list of columns, such as [{columns!r}].")
    return list(columns)


def simple_returns(values: Floats, return_type: ReturnType) -> Floats:
    """Return `values` as simple returns."""
    require_choice(return_type, ("simple", "log"), argument="return_type")
    return np.expm1(values) if return_type == "log" else values
