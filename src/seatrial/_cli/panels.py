"""Tables with one row per date and asset, turned into one column per asset."""

import pandas as pd

from seatrial._intake import ReadOptions, Table
from seatrial._intake.sizes import require_size
from seatrial._render.words import date_label


def widen(table: Table, reading: ReadOptions, *, asset: str, value: str) -> pd.DataFrame:
    """Return a dated long table as dates by assets, both sorted, with NaN where a row is absent."""
    names = table.frame[asset]
    if names.isna().any():
        raise ValueError(f"{table.where(int(names.isna().argmax()))} has no {asset!r}.")
    keys = pd.DataFrame({"date": table.frame[table.date], "asset": names.astype(str)})
    if (repeat := find_repeat(keys)) is not None:
        first, second = repeat
        date, name = keys.iloc[second]
        raise ValueError(
            f"{table.where(second)} repeats the date {date_label(date)} of {name!r}, from row "
            f"{table.rows[first]}. Keep one row for each."
        )
    n_dates, n_assets = keys.nunique()
    try:
        require_size(reading, n_cells=n_dates * n_assets)
    except ValueError as error:
        raise ValueError(
            f"{table.path}: as {n_dates:,} dates by {n_assets:,} values of {asset!r}, {error}"
        ) from None
    wide = keys.assign(value=numbers(table, value)).pivot(
        index="date", columns="asset", values="value"
    )
    return wide.rename_axis(index=table.date, columns=None)


def find_repeat(keys: pd.DataFrame) -> tuple[int, int] | None:
    """Return the positions of the first row that repeats another, that other one first."""
    repeats = keys.duplicated()
    if not repeats.any():
        return None
    second = int(repeats.argmax())
    return int((keys == keys.iloc[second]).all(axis="columns").argmax()), second


def numbers(table: Table, column: str) -> "pd.Series[float]":
    """Return a column as floats, or say that it holds something else."""
    values = table.frame[column]
    if values.dtype.kind not in "iuf" and values.notna().any():
        position = int(values.notna().argmax())
        raise ValueError(
            f"{table.where(position)}, column {column!r} holds {str(values.iloc[position])!r}, "
            "which was not read as a number."
        )
    return values.astype(float)


def numbers_the_rows(values: "pd.Series[float]") -> bool:
    """Tell whether a column only counts the rows, as a saved pandas index does."""
    counts = values.dtype.kind in "iu" and values.min() in (0, 1)
    return bool(counts and (values.diff().iloc[1:].abs() == 1).all() and values.is_unique)
