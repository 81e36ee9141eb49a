"""Another backtester's results, as the case that the checks read."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._options import option, option_name
from seatrial._series.frequency import TRADING_DAYS
from seatrial._series.frequency import periods_per_year as count_periods
from seatrial._stats.search import sharpe_ratios
from seatrial._trading import Book, Stream
from seatrial._words import count, quoted, show_label
from seatrial.holdout import _given
from seatrial.holdout._backtest import note_dropped_dates
from seatrial.holdout._markets import Market, read_markets
from seatrial.holdout._outcome import Holding, Pool, Search, TradedCase
from seatrial.holdout._weights import as_weights
from seatrial.io._interface import equity_heading

_FEWEST_RETURNS = 3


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

        search = family = returns = None
        if table is not None:
            excess = pd.DataFrame(cash.excess(table.to_numpy(), bars), bars, table.columns)
            search = self._choose(excess) if table.shape[1] > 1 else None
            family, returns = (
                excess if search else None,
                excess.iloc[:, search.chosen if search else 0],
            )
        traded = self._trading(market, returns, cash)
        book: Book | None = traded.get("book")
        if book is not None:
            returns = book.net()
        assert returns is not None
        if len(returns) < _FEWEST_RETURNS:
            raise ValueError(f"There are {count(len(returns), 'return')}, too few to judge.")

        judged = pd.DataFrame({"rule": returns})
        if self.benchmark is not None:
            series = _given.as_series(self.benchmark, "benchmark", self.time)
            # A benchmark made by pct_change has no return for the first bar of the same dates.
            series = series.mask(series.isna() & (series.index == returns.index[0]), 0.0)
            values = _given.on_bars(series, returns.index, "benchmark")
            judged["holding"] = cash.excess(values[:, None], returns.index)[:, 0]
            traded["benchmark"] = "the benchmark"
        elif "holding" in traded:
            judged["holding"] = traded["holding"]
        traded.pop("holding", None)
        trials = max(self.trials, 1 if family is None else family.shape[1])
        return TradedCase(
            stream=Stream(returns, periods, trials, family),
            portfolio=judged.assign(held_out=1.0),
            held_out=judged,
            markets=[market] if market else [],
            search=search,
            **traded,
        )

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
        table = _given.as_table(given, argument, self.time)
        heading = equity_heading(table.columns)
        # A sleeve of returns may be called "equity" too, but its values are not those of money.
        is_headed = heading is not None and table[heading].dropna().iloc[:1].ge(0.5).all()
        if is_headed or self.equity is not None:
            curve = _given.as_numbers(table[[heading]] if is_headed else table, argument)
            table = _returns_of(curve)
            if self.equity is None:
                self.notes.append(f"Took {quoted(heading)} as the equity curve.")
        else:
            table = _given.as_return_table(table, argument)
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
            prices = (
                pd.DataFrame(prices).add_prefix("") if np.ndim(prices) == 2 else pd.Series(prices)
            )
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
        self.notes.append(
            f"On trial is the best of {count(len(labels), 'column')}: {search.label(search.chosen)}."
        )
        return search

    def _trading(
        self, market: Market | None, returns: pd.Series[float] | None, cash: _given.RiskFree
    ) -> dict[str, Any]:
        """Return what positions and prices add to the case."""
        if self.positions is None and market is None:
            return {}
        positions = (
            None
            if self.positions is None
            else _given.as_table(self.positions, "positions", self.time)
        )
        if market is None:
            assert returns is not None and positions is not None
            held = _given.as_numbers(positions, "positions").fillna(0.0)
            # Each return pays for the trade of the bar before, which opened its position.
            sizes = held.diff().fillna(held).abs().sum(axis="columns")
            _given.on_bars(sizes, returns.index, "positions")
            traded = _given.on_bars(sizes.shift(fill_value=0.0), returns.index, "positions")
            return {"book": Book(pd.DataFrame({"gross_0": returns, "traded_0": traded}), self.fees)}

        timeline = market.timeline()
        weights, span = (
            (np.zeros(market.prices.shape), slice(None))
            if positions is None
            else self._weights(positions, market)
        )
        judged = np.zeros(len(market.moves), dtype=bool)
        if returns is None:
            judged[span] = True
        else:
            ends = _given.on_bars(
                pd.Series(np.arange(len(timeline), dtype=float), timeline), returns.index, "prices"
            ).astype(int)
            judged[ends[ends > 0] - 1] = True
            weights = self._as_earned(weights, market, returns.to_numpy()[ends > 0], ends[ends > 0])
        earned = market.moves.copy()
        earned[judged] = cash.excess(earned[judged], timeline[1:][judged])
        holding, pool = (
            Holding(market, market.hold(weights), earned),
            Pool([timeline[1:]], [judged]),
        )
        book = pool.books([holding], self.fees)[1]
        if returns is not None:
            ledger = book.ledger.reindex(timeline[ends], fill_value=0.0).set_axis(returns.index)
            # The backtester's own returns are judged, and a delay moves them by what it costs.
            beyond = returns - ledger["gross_0"]
            gross = {f"gross_{n}": ledger[f"gross_{n}"] + beyond for n in book.delays}
            book = replace(book, ledger=ledger.assign(**{**gross, "gross_0": returns}))
        found = {"holding": book.ledger["holding"]}
        return (
            found
            if positions is None
            else {**found, "book": book, "holdings": [holding], "pool": pool}
        )

    def _weights(self, positions: pd.DataFrame, market: Market) -> tuple[Floats, slice]:
        """Return the weights on the market's bars, and the bars that they span."""
        is_dated = isinstance(positions.index, pd.DatetimeIndex)
        is_unnamed = not isinstance(self.positions, pd.Series | Mapping) and not hasattr(
            self.positions, "columns"
        )
        if is_dated and market.dates is None:
            raise ValueError("positions cannot be lined up: give dates to every input or to none.")
        if len(market.legs) > 1 and isinstance(self.positions, pd.Series):
            raise ValueError(
                f"positions are one series, but there are {len(market.legs):,} instruments. Give "
                f"a frame with a column for each, or choose one in {option('prices')}."
            )
        if not is_dated:
            if len(positions) != len(market.prices):
                raise ValueError(
                    f"positions must be one per bar, but are {len(positions)} for "
                    f"{len(market.prices)} bars of prices. Give both their dates."
                )
            raw = (
                positions.to_numpy()
                if is_unnamed
                else positions.set_axis(
                    market.dates if market.dates is not None else market.bars.index
                )
            )
            return as_weights(raw, market, len(market.bars), "positions"), slice(None)
        assert market.dates is not None
        # Daily bars go by their written date, whatever the zone or the hour of each stamp.
        bars = market.timeline().get_indexer(_given.as_numbers(positions, "positions").index)
        inside = (bars >= 0) | positions.notna().any(axis="columns").to_numpy()
        positions, bars = positions[inside], bars[inside]
        if (bars >= 0).all():
            positions = positions.set_axis(market.dates[bars])
        weights = as_weights(positions, market, len(market.bars), "positions")
        return weights, slice(int(bars.min()), int(bars.max()) + 1)

    def _as_earned(self, weights: Floats, market: Market, returns: Floats, ends: Any) -> Floats:
        """Move positions back a bar if the returns show that each earned its own bar's move."""
        moves = market.moves[ends - 1]
        usual, own = (
            np.abs(returns - (weights[at] * moves).sum(axis=1)).sum() for at in (ends - 1, ends)
        )
        if own >= usual / 2:
            return weights
        self.notes.append(
            "The returns are those of each position over the bar of its own date, so it is taken "
            "as held from the close before."
        )
        return np.r_[weights[1:], weights[-1:]]


def _returns_of(curve: pd.DataFrame) -> pd.DataFrame:
    """Return the returns of an account's value. One that reaches nothing has lost it all."""
    values = curve.to_numpy()
    first = curve.bfill().iloc[0]
    if np.isinf(values).any() or not (first > 0).all():
        raise ValueError(
            "An equity curve must be finite and start above 0. If this is profit and loss, add "
            "the capital that earned it."
        )
    alive = curve.clip(lower=0.0).mask((curve <= 0).cummax().shift(fill_value=False))
    return alive / alive.ffill().shift() - 1.0
