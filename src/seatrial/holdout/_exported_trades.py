"""Another backtester's positions, lined up with its prices and the returns that it reports."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._trading import Book
from seatrial.holdout import _given
from seatrial.holdout._markets import Market
from seatrial.holdout._outcome import Holding, Pool
from seatrial.holdout._weights import as_weights

# How far a reported return may lie under the price's, by fees, and over it, by rounding.
_FEES, _ROUNDING = 0.004, 1e-4


def book_without_prices(positions: Any, returns: pd.Series[float], time: Hashable) -> Book:
    """Return the reported returns, each with the trade of the bar before, which opened it."""
    held = _given.labelled_floats(
        _given.oldest_first_table(positions, "positions", time), "positions"
    ).fillna(0.0)
    sizes = held.diff().fillna(held).abs().sum(axis="columns").shift(fill_value=0.0)
    traded = _given.on_bars(sizes, returns.index, "positions")
    return Book(pd.DataFrame({"gross_0": returns, "traded_0": traded}))


def trade(
    market: Market,
    positions: Any,
    reported: pd.Series[float] | None,
    cash: _given.RiskFree,
    time: Hashable,
    notes: list[str],
) -> tuple[Holding, Pool, Book]:
    """Return what was held, and its book before fees: on the bars of any `reported` returns."""
    timeline, judged = market.timeline(), np.zeros(len(market.moves), dtype=bool)
    weights, span = np.zeros(market.prices.shape), slice(None)
    if positions is not None:
        weights, span = _weights(positions, market, time)
    if reported is None:
        judged[span] = True
    else:
        numbered = pd.Series(np.arange(len(timeline), dtype=float), timeline)
        ends = _given.on_bars(numbered, reported.index, "prices").astype(np.intp)
        judged[ends[ends > 0] - 1] = True
        returns = np.asarray(reported)[ends > 0]
        if _earn_their_own_bar(weights, market, returns, ends[ends > 0]):
            weights = np.r_[weights[1:], weights[-1:]]
            notes.append(
                "The returns are those of each position over the bar of its own date, so it is "
                "taken as held from the close before."
            )
    earned = market.moves.copy()
    earned[judged] = cash.excess(earned[judged], timeline[1:][judged])
    holding, pool = Holding(market, market.hold(weights), earned), Pool([timeline[1:]], [judged])
    _, book = pool.books([holding], 0.0)
    if reported is None:
        return holding, pool, book
    _require_every_bar(ends, market)
    ledger = book.ledger.reindex(timeline[ends], fill_value=0.0).set_axis(reported.index)
    # The backtester's own returns are judged, and a delay moves them by what it costs.
    late = {
        f"gross_{n}": reported + (ledger[f"gross_{n}"] - ledger["gross_0"]) for n in book.delays
    }
    return holding, pool, Book(ledger.assign(**late))


def implied_holding(holding: Holding, pool: Pool, returns: pd.Series[float]) -> Holding | None:
    """Return the positions, if every return is one instrument's held long, short or not at all."""
    market, [judged] = holding.market, pool.judged
    if len(market.legs) > 1:
        return None
    sides, moves = np.array([0.0, 1.0, -1.0]), market.moves[judged]
    # A return on the first bar of the prices has no move to be held against.
    misses = np.asarray(returns)[len(returns) - len(moves) :, None] - moves * sides
    misses = np.where((misses >= -_FEES) & (misses <= _ROUNDING), np.abs(misses), np.inf)
    least = misses.min(axis=1)
    if np.isinf(least).any() or np.mean(least <= _ROUNDING) < 0.5:
        return None
    held = np.full(len(market.prices), np.nan)
    # A price that stands still says nothing of the position.
    held[:-1][judged] = np.where(moves[:, 0], sides[misses.argmin(axis=1)], np.nan)
    return replace(holding, held=np.asarray(pd.DataFrame(held).ffill().fillna(0.0)))


def _require_every_bar(ends: Ints, market: Market) -> None:
    """Refuse returns over longer bars than the prices', which no one move could be held against."""
    skips = np.diff(ends) > 1
    if skips.sum() > 0.05 * len(ends):
        raise ValueError(
            f"returns have no value for {market.locate(int(ends[skips.argmax()]) + 1)} of prices, "
            "nor for many more. Give both on the same bars."
        )


def _weights(positions: Any, market: Market, time: Hashable) -> tuple[Floats, slice]:
    """Return the weights on the market's bars, and the bars that they span."""
    table = _given.oldest_first_table(positions, "positions", time)
    span = slice(None)
    if isinstance(table.index, pd.DatetimeIndex):
        if market.dates is None:
            raise ValueError("positions cannot be lined up: give dates to every input or to none.")
        # Daily bars go by their written date, whatever the zone or the hour of each stamp.
        bars = market.timeline().get_indexer(_given.labelled_floats(table, "positions").index)
        # A position on a date with no price matters only if it is new.
        is_new = table.fillna(0).ne(table.fillna(0).shift(fill_value=0)).any(axis="columns")
        is_kept = (bars >= 0) | is_new.to_numpy()
        table, bars = table[is_kept], bars[is_kept]
        if not len(bars):
            raise ValueError("positions and prices have no date in common.")
        if (bars >= 0).all():
            table = table.set_axis(market.dates[bars])
        span = slice(int(bars.min()), int(bars.max()) + 1)
    elif len(table) != len(market.prices):
        raise ValueError(
            f"positions must be one per bar, but are {len(table)} for {len(market.prices)} bars "
            "of prices. Give both their dates."
        )
    else:
        table = table.set_axis(market.bars.index if market.dates is None else market.dates)
    raw: Any = table.iloc[:, 0] if isinstance(positions, pd.Series) else table
    if not (isinstance(positions, pd.Series | Mapping) or hasattr(positions, "columns")):
        raw = table.to_numpy()
    return as_weights(raw, market, len(market.bars), "positions"), span


def _earn_their_own_bar(weights: Floats, market: Market, returns: Floats, ends: Ints) -> bool:
    moves = market.moves[ends - 1]
    usual, own = (
        np.abs(returns - (weights[at] * moves).sum(axis=1)).sum() for at in (ends - 1, ends)
    )
    return bool(own < usual / 2)
