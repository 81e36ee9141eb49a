"""Series that stand beside the prices, such as returns and rates, put on the same bars."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import require_number
from seatrial._arrays import Floats
from seatrial._floats import as_floats
from seatrial._frames import as_frame
from seatrial._options import option_name
from seatrial._series.axis import find_axis
from seatrial._series.frequency import line_up
from seatrial._series.units import require_returns, require_risk_free
from seatrial._words import date_label, quoted
from seatrial.holdout._panel import require_numbered, shared_labels

# A rate of half a year's capital is far likelier to be in per cent.
_DEAREST_ANNUAL_RATE = 0.5
# What is left of a price ratio after its own rate is taken away.
_ROUNDING = 1e-14
# Stands in for the dates of undated bars, which are taken to be daily.
_SOME_TRADING_DAYS = pd.bdate_range("2001-01-01", periods=20)


def oldest_first_table(given: Any, argument: str, time: Hashable = None) -> pd.DataFrame:
    """Return a table oldest first, indexed by its dates or else by its row numbers."""
    if isinstance(given, pd.Series):
        frame = given.to_frame(argument if given.name is None else given.name)
    elif isinstance(given, pd.DataFrame | Mapping):
        frame = pd.DataFrame(given)
    elif hasattr(given, "columns"):
        frame = as_frame(given, argument=argument)
    elif np.ndim(given) in (1, 2):
        frame = pd.DataFrame(np.asarray(given))
    else:
        raise TypeError(
            f"{argument} must be a series, a frame or an array, not {type(given).__name__}."
        )
    if frame.empty:
        raise ValueError(f"{argument} is empty.")
    # Under several levels, a column's label is a setting of the parameters and never a time.
    is_plain = frame.columns.nlevels == 1
    clock = frame if is_plain else frame.index
    named = time if time is False or time in [*frame.columns, *frame.index.names] else None
    axis = find_axis(clock, time=named, argument=argument, as_written=True)
    if axis is None or axis.dates is None:
        if axis is not None:
            axis.require_order(argument)
        elif time is not False:
            require_numbered(frame.index, argument)
        return frame.drop(columns=list(axis.columns if axis else ())).reset_index(drop=True)
    if axis.dates.hasnans:
        raise ValueError(f"{argument} has no date in row {axis.dates.isna().argmax()}.")
    if axis.dates.has_duplicates:
        repeated = date_label(axis.dates[axis.dates.duplicated()][0])
        raise ValueError(f"{argument} repeats the date {repeated}. Keep one row for each.")
    frame = frame.drop(columns=list(axis.columns)) if axis.columns else frame
    return frame.set_axis(axis.dates).sort_index()


def labelled_floats(table: pd.DataFrame, argument: str) -> pd.DataFrame:
    """Return an `oldest_first_table` as floats, its bars labelled as in `Instrument.timeline`."""
    if any(dtype != np.float64 for dtype in table.dtypes):
        table = pd.DataFrame(as_floats(table, argument=argument), table.index, table.columns)
    dated = isinstance(table.index, pd.DatetimeIndex)
    labels = shared_labels(pd.DatetimeIndex(table.index)) if dated else range(-len(table), 0)
    return table.set_axis(labels)


def as_return_table(table: pd.DataFrame, argument: str, *, levered: bool = False) -> pd.DataFrame:
    """Return `labelled_floats` of a table, unless they are prices, percentages or codes."""
    frame = labelled_floats(table, argument)

    def locate(row: int | None, column: int) -> str:
        whose = f"Column {quoted(frame.columns[column])} of {argument}"
        whose = whose if frame.shape[1] > 1 else argument
        return whose if row is None else f"{whose} at {name_label(frame.index, row)}"

    require_returns(frame.to_numpy(), _dates(frame.index), locate, log=None, levered=levered)
    return frame


def as_series(given: Any, argument: str, time: Hashable = None) -> pd.Series[float]:
    """Return one series of returns."""
    table = oldest_first_table(given, argument, time)
    if table.shape[1] != 1:
        raise ValueError(f"{argument} must be one series, but has {table.shape[1]} columns.")
    return as_return_table(table, argument).iloc[:, 0]


def on_bars(series: pd.Series[float], bars: pd.Index[Any], argument: str) -> Floats:
    """Return the series' value for each bar, or name the first bar that has none."""
    own = series.index
    if isinstance(own, pd.DatetimeIndex) != isinstance(bars, pd.DatetimeIndex):
        raise ValueError(f"{argument} cannot be lined up: give dates to every input or to none.")
    wanted = bars
    if isinstance(own, pd.DatetimeIndex):
        own, wanted = line_up([own, pd.DatetimeIndex(bars)])
    values: Floats = np.asarray(series.set_axis(own).reindex(wanted))
    if (absent := np.isnan(values)).any():
        raise ValueError(
            f"{argument} has no value for {name_label(bars, int(absent.argmax()))}. "
            "Give one for every bar."
        )
    return values


def name_label(labels: pd.Index[Any], row: int) -> str:
    return date_label(labels[row]) if isinstance(labels, pd.DatetimeIndex) else f"row {row}"


class RiskFree:
    """What cash earns: nothing, an annual rate spread evenly, or a rate for each bar."""

    def __init__(self, given: Any, periods_per_year: float, time: Hashable = None) -> None:
        self._rate: float | pd.Series[float] = 0.0
        #: What the report records, and says.
        self.recorded: dict[str, Any] = {}
        self.notes: list[str] = []
        if given is None:
            return
        if isinstance(given, Real | str):
            annual = require_number(given, "risk_free")
            if abs(annual) >= _DEAREST_ANNUAL_RATE:
                raise ValueError(
                    f"{option_name('risk_free')}={annual:g} is {annual:.0%} a year. Give a "
                    "fraction, such as 0.04, or a series with the rate for each bar."
                )
            self._rate, self.recorded = annual / periods_per_year, {"risk_free": annual}
            said = f"{100 * annual:g}% a year"
        else:
            self._rate, self.recorded = as_series(given, "risk_free", time), {"risk_free": "by bar"}
            said = "the rate given for each bar"
        self.notes = [f"Returns are in excess of cash, which earns {said}."]

    def excess(self, returns: Floats, bars: pd.Index[Any]) -> Floats:
        """Return what a table of returns, which end on these bars, earns beyond cash."""
        if not self.recorded:
            return returns
        if isinstance(self._rate, float):
            excess = returns - self._rate
        else:
            rates = on_bars(self._rate, bars, "risk_free")
            dates = _dates(bars) if isinstance(bars, pd.DatetimeIndex) else _SOME_TRADING_DAYS
            require_risk_free(rates, returns, dates, "risk_free")
            excess = returns - rates[:, None]
        return np.where(np.abs(excess) < _ROUNDING, 0.0, excess)


def _dates(labels: pd.Index[Any]) -> pd.DatetimeIndex:
    return labels if isinstance(labels, pd.DatetimeIndex) else pd.DatetimeIndex([])
