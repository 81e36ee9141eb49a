"""Users' tables as pandas frames, and the columns that options name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
from narwhals.stable.v2.dependencies import is_polars_dataframe

from seatrial._errors import require_choice
from seatrial._options import option_name
from seatrial._words import listing


def as_frame(table: Any, *, argument: str, keep_index: bool = False) -> pd.DataFrame:
    """Return a pandas, Polars or Arrow table as a pandas frame with a fresh index.

    Nothing done to the result reaches the original. With `keep_index`, a frame is returned as it
    is, for a caller that reads its index and checks its names.
    """
    # Arrow remembers the index of the frame that it came from. Polars has none.
    if keep_index and hasattr(type(table), "to_pandas") and not is_polars_dataframe(table):
        table = table.to_pandas()
    if not isinstance(table, pd.DataFrame):
        table = _from_other_library(table, argument)
    frame: pd.DataFrame = table
    if keep_index:
        return frame
    repeated = table.columns[table.columns.duplicated()].unique()
    if len(repeated):
        names = listing([repr(name) for name in repeated])
        raise ValueError(f"{argument} has more than one column named {names}. Rename or drop them.")
    return frame.reset_index(drop=True)


def require_columns(
    frame: pd.DataFrame, needed: Mapping[str, Iterable[Hashable]], *, argument: str
) -> None:
    """Require the columns that each option names to be in a frame exactly once."""
    present: Counter[Hashable] = Counter(frame.columns)
    for option, names in needed.items():
        for name in names:
            where = f"A column is missing. In {argument}, {option_name(option)}"
            require_choice(name, present, argument=where)
            if present[name] > 1:
                raise ValueError(f"{argument} has {present[name]} columns named {name!r}.")


def _from_other_library(table: Any, argument: str) -> pd.DataFrame:
    wrapped = nw.from_native(table, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if not isinstance(wrapped, nw.DataFrame):
        kind = type(table).__name__
        raise TypeError(f"{argument} must be a pandas or Polars data frame, not {kind}.")
    # Column by column, since to_pandas orders an Enum and makes objects of booleans with gaps.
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
