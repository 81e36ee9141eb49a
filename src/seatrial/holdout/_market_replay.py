"""Replaying a rule as it was written: on a market's own bars, with any size of position."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial._floats import as_vector
from seatrial._guard import tolerated
from seatrial.causality import ProbeReport, probe
from seatrial.holdout import _written
from seatrial.holdout._markets import Market
from seatrial.holdout._replay import BaseReplay
from seatrial.holdout._stand_ins import frozen_after
from seatrial.holdout._weights import as_weights


class MarketReplay(BaseReplay[Market]):
    """A rule whose positions are bars by legs."""

    def fitted(self, market: Market, n_bars: int) -> MarketReplay:
        """Return a fresh copy of the rule, fitted on the first bars."""
        with self._isolated.fresh() as rule:
            bars = market.as_given(market.first(n_bars))
            fitted = self._run(_written.fit, rule, bars, market, n_bars)
        return MarketReplay(fitted, self._tolerance)

    def require_instruments_apart(self, market: Market, weights: Floats) -> None:
        """Refuse a rule for one instrument's bars that was given a long table, and so mixes them.

        It treats the first instrument as it would alone, but only if that one's rows come first.
        """
        if market.owners is None:
            return
        own, mixes = np.flatnonzero(market.owners == 0), False
        with warnings.catch_warnings(action="ignore"), tolerated():
            alone = self._by_row(market, own)
            if np.ptp(alone) and self._first_change(alone, weights[market.steps[own], 0]):
                in_turn = self._by_row(market, np.argsort(market.owners, kind="stable"))
                mixes = not self._first_change(alone, in_turn)
        if mixes:
            raise ValueError(
                f"{self.name} was given one long table, and runs down its rows from one instrument "
                "into the next. Group them by instrument in the rule or, to call it on each in "
                "turn, give the prices as a mapping of name to bars."
            )

    def _by_row(self, market: Market, rows: Ints) -> Floats:
        """Return the weight of each of these rows, or raise if the rule gives no such thing."""
        with self._isolated.fresh() as rule:
            raw = _written.decide(rule, market.as_given(market.bars.iloc[rows].copy()))
        return np.nan_to_num(as_vector(raw, "The weights").reshape(len(rows)))

    def _call(self, market: Market, length: int) -> bytes:
        bars = market.first(length)
        n_rows = len(bars)
        with self._isolated.fresh() as rule:
            raw = self._run(_written.decide, rule, market.as_given(bars), market, length)
            return as_weights(raw, market, n_rows, self._label(market, length)).tobytes()

    def _check(self, raw: bytes, market: Market, length: int) -> Floats:
        return np.frombuffer(raw).reshape(length, -1)

    def _settle(self, prefix: Floats, full: Floats, market: Market) -> Floats:
        def weigh(bars: Any) -> Floats:
            with self._isolated.fresh() as rule:
                return _weigh(rule, bars, market)

        return _with_next_date(weigh, prefix, full, market, self._tolerance)

    def _search(self, market: Market, full: Floats, calls: int) -> ProbeReport:
        rule = _Probed(self.strategy, market, full, self._tolerance)
        time, asset = (None, None) if isinstance(market.bars, np.ndarray) else market.named
        return probe(rule.weights, market.bars, time=time, asset=asset, max_calls=calls)


def _weigh(rule: Any, bars: Any, market: Market) -> Floats:
    n_rows = len(bars)
    return as_weights(_written.decide(rule, market.as_given(bars)), market, n_rows, "The weights")


def _with_next_date(
    weigh: Callable[[Any], Floats], prefix: Floats, full: Floats, market: Market, tolerance: float
) -> Floats:
    """Ask again with the next date shown, if only the last bar of a prefix differs.

    A rule that trades at the end of each month takes the last bar that it sees for one. The
    calendar is known in advance, so that is no look-ahead.
    """
    n_bars = len(prefix)
    changed = np.abs(prefix - full[:n_bars]) > tolerance
    has_calendar = market.dates is not None and not isinstance(market.bars, np.ndarray)
    if has_calendar and n_bars < len(full) and changed[-1].any() and not changed[:-1].any():
        with tolerated():
            again = weigh(frozen_after(market, n_bars))[:n_bars]
            if (np.abs(again - full[:n_bars]) <= tolerance).all():
                return again
    return prefix


@dataclass(frozen=True)
class _Probed:
    """A rule with a result for each row, which does not change unless by over the tolerance."""

    rule: Any
    market: Market
    full: Floats
    tolerance: float

    def weights(self, bars: Any) -> Floats:
        market, rows = self.market, slice(len(bars))
        found = self._weigh(bars)
        found = _with_next_date(self._weigh, found, self.full, market, self.tolerance)
        known = self.full[: len(found)]
        found = np.where(np.abs(found - known) <= self.tolerance, known, found)
        if market.owners is None:
            return found[market.steps[rows]]
        return found[market.steps[rows], market.owners[rows]]

    def _weigh(self, bars: Any) -> Floats:
        return _weigh(self.rule, bars, self.market)
