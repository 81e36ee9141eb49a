"""What a backtester exported: returns or an equity curve, and whatever stands beside them."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list
from seatrial._files import StrPath
from seatrial._intake import Extract, Table, matching, read_table
from seatrial._options import option
from seatrial._series.tables import oldest_first
from seatrial._series.times import in_order
from seatrial._words import listing
from seatrial.io._panels import (
    measures,
    names_the_clock,
    numbers,
    refuse_repeats,
    with_simple_returns,
)
from seatrial.io._price_columns import best_close
from seatrial.io._reading import Notes, Reading, read_options

# Headings without case, spaces or punctuation.
_EQUITY = "equity equitycurve nav netassetvalue portfoliovalue accountvalue balance".split()
_STRATEGY = """strategy strategyreturn strategyreturns strategyret stratret stratreturn
    stratreturns portfolioreturn portfolioreturns""".split()
_NET = "netreturn netreturns".split()
_RETURNS = "return returns ret".split()
_POSITIONS = "position positions weight".split()
_BENCHMARK = "benchmark benchmarkreturn benchmarkreturns".split()
_RISK_FREE = "rf riskfree".split()


@dataclass(frozen=True, eq=False, kw_only=True)
class BacktestFile(Reading):
    """A backtester's results, which `validate_backtest` takes as they are.

    Attributes
    ----------
    returns : DataFrame or None
        Simple returns as fractions, with a column for each variant.
    equity : DataFrame or None
        In their place, the value of the account.
    positions : DataFrame or None
    prices, benchmark, risk_free : Series or None
        The last two are returns for each bar.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial.io import read_backtest
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "run.csv")
    ...     _ = path.write_text("date,return\\n2024-03-13,1.5%\\n2024-03-14,-0.2%")
    ...     found = read_backtest(path)
    >>> found.returns.shape, found.equity
    ((2, 1), None)
    """

    returns: pd.DataFrame | None = field(repr=False)
    equity: pd.DataFrame | None = field(repr=False)
    positions: pd.DataFrame | None = field(repr=False)
    prices: "pd.Series[float] | None" = field(repr=False)
    benchmark: "pd.Series[float] | None" = field(repr=False)
    risk_free: "pd.Series[float] | None" = field(repr=False)


def equity_heading(headings: Iterable[Hashable]) -> Hashable:
    """Return the heading that names an equity curve, or None.

    >>> equity_heading(["Equity", "DrawdownPct"]), equity_heading(["fast", "slow"])
    ('Equity', None)
    """
    heading: Hashable = _headed(headings, _EQUITY)
    return heading


def read_backtest(
    path: StrPath | None = None,
    *,
    date: str | None = None,
    columns: str | Sequence[str] = (),
    percent: bool = False,
    log: bool = False,
    benchmark: str | None = None,
    risk_free: str | None = None,
    positions: StrPath | None = None,
    **options: Any,
) -> BacktestFile:
    """Read the returns or the equity curve of a backtest, or of each variant that was tried.

    Columns headed position, close, benchmark or rf are taken as such. Of the rest, one headed
    strategy, returns or equity is on trial, and otherwise each is a variant. A column that holds
    the close's own returns is left out.

    Parameters
    ----------
    path : path, optional
        It may be left out if `positions` is given.
    date : str, optional
        The column of dates, if it is not plain.
    columns : str or list of str, optional
        The columns of returns or of equity.
    percent, log : bool, default False
        Whether the file's returns are in per cent, and logarithmic.
    benchmark, risk_free : str, optional
        The column of a benchmark's returns or levels, and that of the rate for each bar.
    positions : path, optional
        A file of positions, with a column for each instrument.
    **options
        The table options, as for `read_table`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial.io import read_backtest
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "run.csv")
    ...     _ = path.write_text("date,return\\n2024-03-13,1.5%\\n2024-03-14,-0.2%")
    ...     read_backtest(path).returns["return"].tolist()
    [0.015, -0.002]
    """
    reading, columns = read_options(options), as_list(columns)
    beside = {"benchmark": benchmark, "risk_free": risk_free}
    notes = Notes(reading, date=date, columns=columns, percent=percent, log=log, **beside)

    def read_positions(file: StrPath, date: str | None = None) -> pd.DataFrame:
        other = _dated(notes.opened(read_table(file, reading, date=date)))
        return _frame(other, measures(other))

    if path is None:
        if not positions or columns or benchmark or risk_free or percent or log:
            raise ValueError(
                f"Give a file of returns or of equity, or else {option('positions')} with no "
                "option that is about such a file."
            )
        absent: dict[str, Any] = dict.fromkeys(["returns", "equity", "prices", *beside])
        return BacktestFile(positions=read_positions(positions, date), **absent, **notes.close())
    extract = _extract(columns, [date, benchmark, risk_free])
    table = _dated(notes.opened(read_table(path, reading, date=date, extract=extract)))
    percent = percent or notes.in_percent(table)
    named = [table.column(name, argument="columns") for name in columns]
    free = [name for name in measures(table) if name not in named]
    roles = {
        "benchmark": _headed(free, _BENCHMARK),
        "risk_free": _headed(free, _RISK_FREE),
        "positions": None if positions else _headed(free, _POSITIONS),
        **{role: table.column(name, argument=role) for role, name in beside.items() if name},
    }
    close, is_traded = best_close(free), bool(positions or roles["positions"])
    free = [name for name in free if name not in roles.values()]
    headed = _main(free)
    if close and (is_traded or named or headed):
        roles["prices"] = close
        free = [x for x in free if x != close and not _are_returns_of(table, x, close)]
    taken = {role: name for role, name in roles.items() if name}
    main = _main(free)
    if headed and not (main or named or is_traded):
        raise ValueError(
            f"{table.path}: {headed!r} holds the returns of {close!r} itself. Choose the "
            f"strategy's with {option('columns')}, or head its positions Position."
        )
    tried = named or ([main] if main else [] if headed else free)
    if not tried and not (is_traded and close):
        raise ValueError(f"{table.path} has no column of returns or of equity.")
    is_equity = bool(tried) and all(_is_level(numbers(table, name)) for name in tried)

    said = [f"{role.replace('_', '-')} from {name!r}" for role, name in taken.items()]
    if tried:
        kind = "equity" if is_equity else "returns"
        said.insert(0, f"{kind} from {listing([repr(name) for name in tried], most=3)}")
    notes.add(table, f"took {'; '.join(said)}")
    used = {table.date, *tried, *taken.values()}
    if left := [repr(name) for name in table.frame if name not in used]:
        notes.add(table, f"left out {listing(left)}", advice=f"To choose, use {option('columns')}.")

    def returns(names: list[str]) -> pd.DataFrame:
        return _frame(
            with_simple_returns(table, names, percent=percent, log=log, levered=True), names
        )

    series = {role: _frame(table, [name])[name] for role, name in taken.items()}
    for role in beside.keys() & taken.keys():
        is_level = role == "benchmark" and _is_level(series[role])
        series[role] = (
            series[role].pct_change(fill_method=None)
            if is_level
            else returns([taken[role]]).iloc[:, 0]
        )
    held = series["positions"].to_frame() if "positions" in series else None
    if positions:
        held = read_positions(positions)
    return BacktestFile(
        returns=returns(tried) if tried and not is_equity else None,
        equity=_frame(table, tried) if is_equity else None,
        positions=held,
        prices=series.get("prices"),
        benchmark=series.get("benchmark"),
        risk_free=series.get("risk_free"),
        **notes.close(),
    )


def _extract(columns: Sequence[str], given: list[str | None]) -> Extract:
    """Tell by the headings which columns the trial depends on. No other can refuse the file."""

    def need(names: Sequence[str]) -> list[str]:
        def headed(known: Sequence[str]) -> list[str]:
            return [name for name in names if _headed([name], known)]

        close = best_close(names)
        # Beside a close, a column headed returns may be the instrument's, and another on trial.
        mains = headed(_NET + _STRATEGY + _EQUITY + ([] if close else _RETURNS))
        tried = (
            matching(columns, names) if columns else mains + headed(_RETURNS) if mains else names
        )
        beside = headed(_BENCHMARK + _RISK_FREE + _POSITIONS) + matching([*given, close], names)
        return [*tried, *beside, *filter(names_the_clock, names)]

    return Extract(need=need)


def _main(headings: Sequence[str]) -> str | None:
    ranked = (_headed(headings, known) for known in (_NET, _STRATEGY, _RETURNS, _EQUITY))
    return next(filter(None, ranked), None)


def _are_returns_of(table: Table, name: str, close: str) -> bool:
    """Tell whether a column is a close's own returns, simple or logarithmic, in any unit."""
    frame = _frame(table, [name, close])
    with np.errstate(all="ignore"):
        simple = frame[close].pct_change(fill_method=None)
        misses = (
            (frame[name] / unit - own).abs().max()
            for own in (simple, np.log1p(simple))
            for unit in (1, 100)
        )
        # Wide enough for returns that were saved to four decimals.
        return any(miss < 1e-4 for miss in misses)


def _headed(headings: Iterable[Any], known: Sequence[str]) -> Any:
    return next((x for x in headings if re.sub(r"[\W_]", "", str(x).casefold()) in known), None)


def _dated(table: Table) -> Table:
    has_text = any(column.dtype.kind not in "iuf" for _, column in table.frame.items())
    # Day numbers would pass for an equity curve that never falls.
    may_be_dates = (_may_be_dates(table.frame[name]) for name in measures(table))
    table = oldest_first(table, required=has_text or any(may_be_dates))
    if table.date is not None:
        refuse_repeats(table, way_out="Keep one row for each date.")
    return table


def _may_be_dates(values: "pd.Series[float]") -> bool:
    counts = values.dtype.kind != "f" and len(values) > 2 and values.is_unique
    return names_the_clock(str(values.name)) or (counts and in_order(pd.Index(values)))


def _frame(table: Table, columns: Sequence[str]) -> pd.DataFrame:
    frame = pd.DataFrame({name: numbers(table, name) for name in columns})
    if table.date is None:
        return frame
    return frame.set_axis(pd.DatetimeIndex(table.frame[table.date])).sort_index()


def _is_level(values: "pd.Series[float]") -> bool:
    """Tell an account's value from returns, and from 1 plus a return, which has no memory."""
    known = values[np.isfinite(values)].to_numpy()
    if len(known) < 3 or known[0] < 0.5 or (known < 0).any():
        return False
    return bool(np.diff(known).std() <= known.std() or np.median(known) > 1.5)
