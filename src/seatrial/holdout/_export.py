"""Another backtester's results, as the case that the checks read."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._options import option_name
from seatrial._series.frequency import TRADING_DAYS
from seatrial._series.frequency import periods_per_year as count_periods
from seatrial._stats.search import sharpe_ratios
from seatrial._trading import Stream
from seatrial._words import count, listing, quoted, show_label
from seatrial.holdout import _given
from seatrial.holdout._backtest import note_dropped_dates
from seatrial.holdout._exported_trades import book_without_prices, implied_holding, trade
from seatrial.holdout._markets import Market, read_markets
from seatrial.holdout._outcome import Search, TradedCase
from seatrial.io._interface import equity_heading, is_field

_FEWEST_RETURNS = 3
# Fewer headings such as High and Low may be the names of variants.
_FIELDS_OF_A_BAR = 3


@dataclass
class Export:
    """The arguments of `validate_backtest`, and the notes that reading them leaves."""

    returns: Any
    equity: Any
    positions: Any
    prices: Any
    benchmark: Any
    risk_free: Any
    fees: float
    trials: int
    periods_per_year: float | None
    time: Hashable
    notes: list[str] = field(default_factory=list)
    recorded: dict[str, Any] = field(default_factory=dict)

    def case(self) -> TradedCase:
        table, market = self._read_returns(), self._read_market()
        if table is not None:
            bars = table.index
        elif market is not None and self.positions is not None:
            bars = market.timeline()[1:]
        else:
            raise ValueError("There is nothing to judge. Give returns, or positions with prices.")
        if self.fees and self.positions is None:
            raise ValueError(
                f"{option_name('fees')} are charged on turnover, which needs positions. Give "
                "those, or returns that are net of fees already."
            )
        dated = isinstance(bars, pd.DatetimeIndex) and count_periods(bars)
        periods = self.periods_per_year or dated or TRADING_DAYS
        cash = _given.RiskFree(self.risk_free, periods, self.time)
        self.notes += cash.notes
        self.recorded = {"periods_per_year": periods, "fees": self.fees, **cash.recorded}

        search = family = book = holding = pool = None
        returns: pd.Series[float] = pd.Series(np.nan, bars)
        if table is not None:
            excess = pd.DataFrame(cash.excess(table.to_numpy(), bars), bars, table.columns)
            if table.shape[1] > 1:
                search, family = self._choose(excess), excess
            returns = excess.iloc[:, search.chosen if search else 0]
        judged = pd.DataFrame({"rule": returns})
        if table is not None and market is not None:
            _require_no_weights(table, market)
        if market is not None:
            reported = None if table is None else returns
            holding, pool, book = trade(
                market, self.positions, reported, cash, self.time, self.notes
            )
            judged = pd.DataFrame({"rule": book.net(), "holding": book.ledger["holding"]})
        elif self.positions is not None:
            book = book_without_prices(self.positions, returns, self.time)
        if self.positions is None:
            book = None
            if holding and pool and table is not None:
                given = table.iloc[:, search.chosen if search else 0]
                holding = implied_holding(holding, pool, given)
            if holding:
                self.notes.append(
                    "Each return is the instrument's, held long, short or not at all, so "
                    "hindsight judges those positions."
                )
            else:
                pool = None
        if book is not None:
            book = replace(book, fees=self.fees)
            judged["rule"] = book.net()
        if len(judged) < _FEWEST_RETURNS:
            raise ValueError(f"There are {count(len(judged), 'return')}, too few to judge.")
        if self.benchmark is not None:
            judged["holding"] = self._read_benchmark(judged.index, cash)

        trials = max(self.trials, 1 if family is None else family.shape[1])
        return TradedCase(
            stream=Stream(judged["rule"], periods, trials, family),
            portfolio=judged.assign(held_out=1.0),
            held_out=judged,
            has_benchmark=self.benchmark is not None,
            book=book,
            markets=[market] if market else [],
            holdings=[holding] if holding else [],
            pool=pool,
            search=search,
            knows_cash=self.risk_free is not None,
        )

    def _read_benchmark(self, bars: pd.Index[Any], cash: _given.RiskFree) -> Floats:
        series = _given.as_series(self.benchmark, "benchmark", self.time)
        # One that was made by pct_change has no return for the first bar of the same dates.
        series = series.mask(series.isna() & (series.index == bars[0]), 0.0)
        return cash.excess(_given.on_bars(series, bars, "benchmark")[:, None], bars)[:, 0]

    def _read_returns(self) -> pd.DataFrame | None:
        if self.returns is not None and self.equity is not None:
            raise ValueError("Give returns or equity, not both.")
        given = self.returns if self.equity is None else self.equity
        if given is None:
            return None
        # The result of backtesting.py is a Series of statistics, with the curve among them.
        if isinstance(given, pd.Series) and given.dtype == object and "_equity_curve" in given:
            given = given["_equity_curve"]
        argument = "returns" if self.equity is None else "equity"
        table = _given.oldest_first_table(given, argument, self.time)
        heading = equity_heading(table.columns)
        # A sleeve of returns may be called "equity" too, but its values are not those of money.
        is_headed = heading is not None and table[heading].dropna().iloc[:1].ge(0.5).all()
        if not is_headed and sum(is_field(str(x)) for x in table.columns) >= _FIELDS_OF_A_BAR:
            raise ValueError(
                f"{listing([*map(quoted, table.columns)])} are an instrument's bars, not a "
                "backtest's results. Give the returns or the equity curve, and the bars as "
                f"{option_name('prices')}."
            )
        if is_headed or self.equity is not None:
            curve = _given.labelled_floats(table[[heading]] if is_headed else table, argument)
            table = _returns_of(curve)
            if self.equity is None:
                self.notes.append(f"Took {quoted(heading)} as the equity curve.")
        else:
            table = _given.as_return_table(table, argument, levered=True)
        known = table.dropna(how="all")
        if known.empty:
            raise ValueError(f"{argument} has no value.")
        if n_empty := len(table.loc[known.index[0] : known.index[-1]]) - len(known):
            self.notes.append(f"Dropped {count(n_empty, 'bar')} with no return.")
        if n_flat := int(known.isna().to_numpy().sum()):
            self.notes.append(f"Took {count(n_flat, 'missing return')} of the variants as 0.")
        return known.fillna(0.0)

    def _read_market(self) -> Market | None:
        if self.prices is None:
            return None
        prices = self.prices
        if isinstance(prices, np.ndarray | list):
            prices = pd.DataFrame(prices) if np.ndim(prices) == 2 else pd.Series(prices)
        [market] = read_markets(prices, together=True, time=self.time)
        self.notes += note_dropped_dates(market.legs)
        return market

    def _choose(self, family: pd.DataFrame) -> Search:
        labels = family.columns
        names = [str(name or f"level {at}") for at, name in enumerate(labels.names)]
        names = names if labels.nlevels > 1 or labels.name else ["variant"]
        settings = {
            x: list(map(show_label, labels.get_level_values(at))) for at, x in enumerate(names)
        }
        search = Search(pd.DataFrame(settings), int(sharpe_ratios(family.to_numpy()).argmax()))
        best = search.label(search.chosen)
        self.notes.append(f"On trial is the best of {count(len(labels), 'column')}: {best}.")
        return search


def _require_no_weights(table: pd.DataFrame, market: Market) -> None:
    """Refuse columns that are named for the instruments and barely change from bar to bar."""
    if table.shape[1] < 2 or not {*map(str, table.columns)} <= {x.name for x in market.legs}:
        return
    # Returns change by twice their variance, and this is an autocorrelation of 0.75.
    if table.diff().var().sum() < table.var().sum() / 2:
        raise ValueError(
            f"{listing([*map(quoted, table.columns)], most=3)} change too slowly to be returns, "
            f"and look like weights. Give them as {option_name('positions')}."
        )


def _returns_of(curve: pd.DataFrame) -> pd.DataFrame:
    """Return the returns of an account's value. One that reaches nothing has lost it all."""
    values = curve.to_numpy()
    first = curve.bfill().iloc[0]
    if (endless := np.isinf(values).any(axis=1)).any():
        bar = _given.name_label(curve.index, int(endless.argmax()))
        raise ValueError(f"An equity curve must be finite, but is not at {bar}.")
    if not (first > 0).all():
        raise ValueError(
            "An equity curve must start above 0. If this is profit and loss, add "
            "the capital that earned it."
        )
    alive = curve.clip(lower=0.0).mask((curve <= 0).cummax().shift(fill_value=False))
    return alive / alive.ffill().shift() - 1.0
