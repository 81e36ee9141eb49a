"""Dated tables as one column of numbers for each asset."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from seatrial._intake import Extract, ReadOptions, Table, matching
from seatrial._options import option
from seatrial._series.times import plain_name
from seatrial._series.units import require_returns
from seatrial._sizes import require_unpacked
from seatrial._words import date_label


def names_the_clock(heading: str) -> bool:
    """Tell whether a heading is one that the dates of a table's rows usually have."""
    return plain_name(heading) in ("date", "datetime", "timestamp", "time")


def needing(
    columns: Sequence[str], *, also: Collection[str | None], usual: Collection[str] = ()
) -> Extract:
    """Let only these columns, and those named as the time, refuse a file.

    Given none, those with a `usual` heading stand in for them, and failing that all may refuse it.
    The others are still read where they can be, since any of them may turn out to hold the dates.
    """

    def need(names: Sequence[str]) -> list[str]:
        main = matching(columns, names) if columns else matching(usual, names) or names
        return [*main, *matching(also, names), *filter(names_the_clock, names)]

    return Extract(need=need)


def widen(table: Table, reading: ReadOptions, *, asset: str, value: str) -> pd.DataFrame:
    """Return a dated long table as dates by assets, both sorted, with NaN where a row is absent."""
    names = table.frame[asset]
    if names.isna().any():
        raise ValueError(f"{table.where(int(names.isna().argmax()))} has no {asset!r}.")
    names = names.astype(str)
    (rows, dates), (columns, assets) = (
        x.factorize(sort=True) for x in (table.frame[table.date], names)
    )
    n_dates, n_assets = len(dates), len(assets)
    try:
        require_unpacked(reading.max_size, n_cells=n_dates * n_assets)
    except ValueError as error:
        raise ValueError(
            f"{table.path}: as {n_dates:,} dates by {n_assets:,} values of {asset!r}, {error}"
        ) from None
    taken = np.zeros((n_assets, n_dates), bool)
    taken[columns, rows] = True
    if np.count_nonzero(taken) < len(names):
        refuse_repeats(table, names, way_out="Keep one row for each.")
    wide = np.full(taken.shape, np.nan)
    wide[columns, rows] = numbers(table, value)
    return pd.DataFrame(wide.T, pd.Index(dates, name=table.date), assets, copy=False)


def refuse_repeats(table: Table, assets: "pd.Series[str] | None" = None, *, way_out: str) -> None:
    """Refuse a date that comes twice or, given the assets of some rows, twice for one of them."""
    keys = table.frame[[table.date]].set_axis(["date"], axis="columns")
    if assets is not None:
        keys = keys.loc[assets.index].assign(asset=assets)
    if (repeats := keys.duplicated()).any():
        second = keys.index[repeats][0]
        first = keys.index[(keys == keys.loc[second]).all(axis="columns")][0]
        whose = "" if assets is None else f" of {assets[second]!r}"
        if 1 <= keys["date"][second].hour <= 3:
            way_out += (
                " If the clocks went back then, and the times have a zone, give "
                f"{option('timezone', 'UTC')} instead."
            )
        raise ValueError(
            f"{table.where(second)} repeats the date {date_label(keys['date'][second])}{whose}, "
            f"from {table.row(first)}. {way_out}"
        )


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


def with_simple_returns(
    table: Table,
    columns: list[str],
    *,
    percent: bool,
    log: bool,
    asset: str | None = None,
    levered: bool = False,
) -> Table:
    """Turn columns into simple returns, and refuse numbers that are something else."""
    if percent and (signed := [name for name in columns if name in table.percentages]):
        raise ValueError(
            f"{table.path}: the % signs in {signed[0]!r} are already read as hundredths, "
            f"so leave out {option('percent')}."
        )

    def locate(row: int | None, column: int) -> str:
        return f"{table.path if row is None else table.where(row)}, column {columns[column]!r}"

    values = np.column_stack([numbers(table, name) for name in columns])
    dates = pd.DatetimeIndex(table.frame[table.date] if table.date else []).unique().sort_values()
    assets = None if asset is None else table.frame[asset].factorize()[0]
    require_returns(values, dates, locate, log=log, percent=percent, assets=assets, levered=levered)
    fractions = values / 100 if percent else values
    simple = pd.DataFrame(np.expm1(fractions) if log else fractions, table.frame.index, columns)
    return replace(table, frame=table.frame.drop(columns=columns).join(simple))


def measures(table: Table) -> list[str]:
    """Return the columns of numbers, but for empty ones and those that only count the rows."""
    return [
        str(name)
        for name, values in table.frame.items()
        if values.dtype.kind in "iuf" and values.notna().any() and not _numbers_the_rows(values)
    ]


def _numbers_the_rows(values: "pd.Series[float]") -> bool:
    """Tell whether a column only counts the rows, as a saved pandas index does."""
    counts = values.dtype.kind in "iu" and values.min() in (0, 1)
    return bool(counts and (values.diff().iloc[1:].abs() == 1).all() and values.is_unique)
