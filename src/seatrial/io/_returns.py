"""Files of returns, with the features and the forecasts beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from seatrial._arguments import as_list, require_count
from seatrial._files import StrPath
from seatrial._intake import ReadOptions, Table, match_column, read_table
from seatrial._options import option
from seatrial._series.tables import oldest_first, when_known
from seatrial._series.units import require_risk_free
from seatrial._words import count, date_label, listing
from seatrial.io._panels import (
    measures,
    needing,
    numbers,
    refuse_repeats,
    widen,
    with_simple_returns,
)
from seatrial.io._reading import Notes, Reading, read_options

_RETURN_NAMES = ("ret", "return", "returns")
# These describe the layout of one file, so they do not pass to the files beside it.
_LAYOUT = ("sheet", "skip_rows", "rows", "header_rows", "names", "text")


@dataclass(frozen=True, eq=False, kw_only=True)
class Returns(Reading):
    """Returns, which `validate_estimator` and `walkforward.as_view` take as they are.

    Attributes
    ----------
    frame : DataFrame
        Simple returns as fractions, dates by assets, before any risk-free rate.
    risk_free : Series or None
        The rate, in the same unit.
    panel : DataFrame or None
        If one was asked for, the returns and then the characteristics, by date and asset.
    features, forecasts : DataFrame or None
        By date. Beside a panel, the features are by date and asset.
    lag : int or None
    horizon : int

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "returns.csv")
    ...     _ = path.write_text("date,ACME\\n2024-03-13,1.5%\\n2024-03-14,-0.2%")
    ...     found = io.read_returns(path)
    >>> found.frame["ACME"].tolist(), found.risk_free
    ([0.015, -0.002], None)
    """

    frame: pd.DataFrame = field(repr=False)
    risk_free: "pd.Series[float] | None" = field(repr=False)
    panel: pd.DataFrame | None = field(repr=False)
    features: pd.DataFrame | None = field(repr=False)
    forecasts: pd.DataFrame | None = field(repr=False)
    lag: int | None
    horizon: int


def read_returns(
    path: StrPath,
    *,
    date: str | None = None,
    asset: str | None = None,
    columns: str | Sequence[str] = (),
    percent: bool = False,
    log: bool = False,
    risk_free: str | None = None,
    features: StrPath | None = None,
    lag: int | None = None,
    panel: bool = False,
    chars: str | Sequence[str] = (),
    horizon: int = 1,
    forecasts: StrPath | None = None,
    **options: Any,
) -> Returns:
    """Read returns from a file with a column for each asset, or a row for each date and asset.

    Prices, gross returns, undeclared percentages and codes for a missing value are refused. A
    period such as ``202403`` is dated by its last day.

    Parameters
    ----------
    path : path
    date : str, optional
        The column of dates, if it is not plain.
    asset : str, optional
        The column that names the assets in a long file.
    columns : str or list of str, optional
        The columns of returns. By default, every column of numbers in a wide file.
    percent, log : bool, default False
        Whether the returns and the risk-free rate are in per cent, and logarithmic.
    risk_free : str, optional
        A wide file's column to subtract from the rest.
    features : path, optional
        Features, known on the date of their row.
    lag : int, optional
        Delay the features by this many rows of their own calendar. Without it, they must have a
        row for each date of the returns.
    panel : bool, default False
        Keep a long file long, for a `CrossSectionView`.
    chars : str or list of str, optional
        A long file's columns of characteristics. They imply `panel`.
    horizon : int, default 1
        The number of rows in a target.
    forecasts : path, optional
        Your own forecasts by origin, which `validate_estimator` takes as its `reference`.
    **options
        The table options, as for `read_table`. Those for rows, sheets and names hold only for
        `path`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial.io import read_returns
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "returns.csv")
    ...     _ = path.write_text("date,ACME\\n2024-03-13,1.5%\\n2024-03-14,-0.2%")
    ...     read_returns(path).frame["ACME"].tolist()
    [0.015, -0.002]
    """
    reading, columns, chars = read_options(options), as_list(columns), as_list(chars)
    _require_layout(asset, columns, risk_free, panel=panel or bool(chars))
    if lag is not None and features is None:
        raise ValueError(f"{option('lag')} delays {option('features')}, which is not given.")
    notes = Notes(
        reading,
        date=date,
        asset=asset,
        columns=columns,
        percent=percent,
        log=log,
        risk_free=risk_free,
        features=features and Path(features).name,
        lag=lag and require_count(lag, "lag", least=0),
        panel=panel,
        chars=chars,
        forecasts=forecasts and Path(forecasts).name,
    )
    usual = _RETURN_NAMES if asset else ()
    extract = needing(columns, also=[date, asset, risk_free, *chars], usual=usual)
    table = read_table(path, reading, date=date, extract=extract)
    table = notes.opened(when_known(oldest_first(table, asset=asset)))
    percent = percent or notes.in_percent(table)
    rate = long = None
    if asset is None:
        frame, rate = _wide(table, columns, risk_free, notes, percent=percent, log=log)
    else:
        asset = table.column(asset, argument="asset")
        chars = [table.column(name, argument="chars") for name in chars]
        value = _return_column(table, columns, [asset, *chars], notes)
        simple = with_simple_returns(table, [value], percent=percent, log=log, asset=asset)
        # This also finds repeated rows, and names them as the file does.
        frame = widen(simple, reading, asset=asset, value=value)
        if lone := [repr(name) for name, rows in frame.count().items() if rows == 1]:
            notes.add(table, f"only one return for {listing(lone)}", advice="Is a name misspelt?")
        if panel or chars:
            long = pd.concat(
                [_by_asset(simple, asset, [value]), _by_asset(table, asset, chars)], axis="columns"
            )

    def beside(other: StrPath) -> Table:
        shared = {name: value for name, value in options.items() if name not in _LAYOUT}
        dated = oldest_first(read_table(other, ReadOptions(**shared)))
        return notes.opened(when_known(dated, pd.DatetimeIndex(frame.index)))

    frame = _trim(frame, table, notes) if long is None else frame
    known = None
    if features is not None and long is not None:
        known = _characteristics(beside(features), str(asset), notes)
    elif features is not None:
        known = _by_date(beside(features), notes)
        if lag is None and len(absent := frame.index.difference(known.index)):
            raise ValueError(
                f"{features} has no row for {date_label(absent[0])}, a date of the returns. For "
                f"features on their own calendar give {option('lag')}, 0 if there is no delay."
            )
    return Returns(
        frame=frame,
        risk_free=rate,
        panel=long,
        features=known,
        forecasts=None if forecasts is None else _by_date(beside(forecasts), notes),
        lag=lag,
        horizon=require_count(horizon, "horizon"),
        **notes.close(),
    )


def _require_layout(
    asset: str | None, columns: Sequence[str], risk_free: str | None, *, panel: bool
) -> None:
    if panel and asset is None:
        raise ValueError(
            f"{option('panel')} and {option('chars')} need a long file: "
            f"name its assets with {option('asset')}."
        )
    if asset is not None and risk_free is not None:
        raise ValueError(
            f"{option('risk_free')} needs a wide file. In a long one, give excess returns."
        )
    if asset is not None and len(columns) > 1:
        raise ValueError(f"A long file has one column of returns: name one in {option('columns')}.")


def _wide(
    table: Table,
    columns: Sequence[str],
    risk_free: str | None,
    notes: Notes,
    *,
    percent: bool,
    log: bool,
) -> "tuple[pd.DataFrame, pd.Series[float] | None]":
    rate = risk_free and table.column(risk_free, argument="risk_free")
    named = [*dict.fromkeys(table.column(name, argument="columns") for name in columns)]
    _require_dates_in_order(table, f"For a long file, name its assets with {option('asset')}.")
    assets = named or _measures(table, [rate], notes)
    if not assets:
        raise ValueError(f"{table.path} has dates but no column of returns.")
    used = [*dict.fromkeys([*assets, rate])] if rate else assets
    frame = with_simple_returns(table, used, percent=percent, log=log).frame.set_index(table.date)
    if not rate:
        return frame[assets], None
    dates, name = pd.DatetimeIndex(frame.index), f"{table.path}: column {rate!r}"
    require_risk_free(frame[rate].to_numpy(), frame[assets].to_numpy(), dates, name)
    return frame[assets], frame[rate]


def _return_column(table: Table, columns: Sequence[str], taken: list[str], notes: Notes) -> str:
    if columns:
        return table.column(columns[0], argument="columns")
    others = _others(table, taken)
    fitting = [found for name in _RETURN_NAMES if (found := match_column(name, others))]
    if len(others) == 1:
        return others[0]
    if len(fitting) != 1:
        raise ValueError(
            f"{table.path}: name the column of returns with {option('columns')}. "
            f"It has {listing([repr(name) for name in table.frame.columns])}."
        )
    unused = listing([repr(name) for name in others if name != fitting[0]])
    advice = f"To keep a characteristic, use {option('chars')}."
    notes.add(table, f"returns are in {fitting[0]!r}; left out {unused}", advice=advice)
    return fitting[0]


def _characteristics(table: Table, asset: str, notes: Notes) -> pd.DataFrame:
    asset = table.column(asset, argument="asset")
    return _by_asset(table, asset, _measures(table, [asset], notes))


def _by_asset(table: Table, asset: str, columns: Sequence[str]) -> pd.DataFrame:
    """Return numbers of a long table, indexed by date and asset."""
    values = pd.DataFrame({name: numbers(table, name) for name in columns}, table.frame.index)
    return values.set_axis(pd.MultiIndex.from_frame(table.frame[[table.date, asset]]))


def _by_date(table: Table, notes: Notes) -> pd.DataFrame:
    """Return the numbers of a wide table, indexed by its dates."""
    _require_dates_in_order(table, "Keep one row for each date.")
    values = {name: numbers(table, name) for name in _measures(table, [], notes)}
    return pd.DataFrame(values, table.frame.index).set_axis(pd.Index(table.frame[table.date]))


def _trim(returns: pd.DataFrame, table: Table, notes: Notes) -> pd.DataFrame:
    """Drop the dates before the first return, as ``pct_change`` leaves one, and after the last."""
    earning = returns.dropna(how="all").index
    if earning.empty:
        raise ValueError(f"{table.path} has dates but no returns.")
    kept = returns.loc[earning[0] : earning[-1]]
    if n_empty := len(returns) - len(kept):
        notes.add(table, f"left out {count(n_empty, 'date')} with no return, at the ends")
    return kept


def _others(table: Table, taken: Sequence[str | None]) -> list[str]:
    return [name for name in table.frame.columns if name not in (table.date, *taken)]


def _measures(table: Table, taken: Sequence[str | None], notes: Notes) -> list[str]:
    """Return the other columns, less empty ones, text and a saved row index, and say so."""
    others = _others(table, taken)
    kept = [name for name in measures(table) if name in others]
    if unused := [repr(name) for name in others if name not in kept]:
        notes.add(table, f"left out {listing(unused)}, holding text, row numbers or nothing")
    return kept


def _require_dates_in_order(table: Table, if_repeated: str) -> None:
    refuse_repeats(table, way_out=if_repeated)
    dates = table.frame[table.date]
    if (early := dates < dates.shift()).any():
        row = int(early.argmax())
        raise ValueError(
            f"{table.where(row)}: the dates must be sorted, but {date_label(dates.iloc[row])} "
            f"comes after {date_label(dates.iloc[row - 1])}."
        )
