"""Read files as the commands do, with the same guards, and keep what was assumed."""

from seatrial._intake import Table
from seatrial.io._backtests import BacktestFile, read_backtest
from seatrial.io._prices import Prices, read_prices
from seatrial.io._reading import Reading, provenance_of
from seatrial.io._returns import Returns, read_returns
from seatrial.io._tables import TimeSeries, read_series, read_table

__all__ = [
    "BacktestFile",
    "Prices",
    "Reading",
    "Returns",
    "Table",
    "TimeSeries",
    "provenance_of",
    "read_backtest",
    "read_prices",
    "read_returns",
    "read_series",
    "read_table",
]
