"""Users' tables as pandas frames, aligned by position."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd

from seatrial._words import listing


def as_frame(table: Any, *, argument: str) -> pd.DataFrame:
    """Return a pandas, Polars or Arrow table as a pandas frame with a fresh index.

    pandas copies on write, so nothing done to the result reaches the original.
    """
    if not isinstance(table, pd.DataFrame):
        table = _from_other_library(table, argument)
    repeated = table.columns[table.columns.duplicated()].unique()
    if len(repeated):
        names = listing([repr(name) for name in repeated])
        raise ValueError(f"{argument} has more than one column named {names}. Rename or drop them.")
    frame: pd.DataFrame = table.reset_index(drop=True)
    return frame


def _from_other_library(table: Any, argument: str) -> pd.DataFrame:
    wrapped = nw.from_native(table, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if not isinstance(wrapped, nw.DataFrame):
        kind = type(table).__name__
        raise TypeError(f"{argument} must be a pandas or Polars data frame, not {kind}.")
    # Column by column, since to_pandas would need pyarrow.
    return pd.DataFrame({column.name: _to_pandas(column) for column in wrapped.iter_columns()})


def _to_pandas(column: Any) -> pd.Series[Any]:
    dtype = column.dtype
    if dtype == nw.Boolean and column.null_count():
        return pd.Series(column.to_list(), dtype="boolean")
    values: pd.Series[Any] = pd.Series(column.to_numpy())
    if isinstance(dtype, nw.Enum):
        return values.astype(pd.CategoricalDtype(list(dtype.categories)))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        return pd.Series(pd.DatetimeIndex(values, tz="UTC").tz_convert(dtype.time_zone))
    return values.astype("category") if dtype == nw.Categorical else values
