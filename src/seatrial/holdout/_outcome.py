"""What was traded and earned, in the one form that rules and exported backtests both take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial._trading import Book, Stream, ledger_of
from seatrial.holdout._markets import Market
from seatrial.holdout._quotes import BadQuote


@dataclass(frozen=True, eq=False)
class Holding:
    """What was held in one market. The arrays are bars by legs."""

    market: Market
    held: Floats
    #: What each leg earns beyond cash, into the next bar.
    earned: Floats
    #: What the rule held when the prices were replaced, if it could be asked.
    blind: Floats | None = None
    #: Whether it was asked, and raised an error.
    balked: bool = False
    #: Faults in the untraded prices that moved the rule, by leg, and what it held without them.
    misread: Mapping[str, Sequence[BadQuote]] = field(default_factory=dict)
    mended: Floats | None = None

    def ledger(self) -> dict[str, Floats]:
        """Return the columns of a `Book`, and the return of ``holding`` the legs equally."""
        listed = self.market.listed
        equally = (self.earned * listed).sum(axis=1) / np.maximum(listed.sum(axis=1), 1)
        return {**ledger_of(self.held[:-1], self.earned), "holding": equally}


class Pool:
    """Averages over markets by date, so that correlated instruments count once.

    It takes the dates on which each market's returns end, and which of them are judged.
    """

    def __init__(self, timelines: Sequence[pd.Index[Any]], judged: Sequence[Bools]) -> None:
        self.dates, self.judged = reduce(pd.Index.union, timelines), judged
        self._places = [self.dates.get_indexer(each) for each in timelines]
        self._n_trading = self._total([np.ones(len(each)) for each in timelines])
        self._n_judged = self._total(judged)
        self._is_judged = self._n_judged > 0
        self.judged_dates = self.dates[self._is_judged]

    def mean(self, values: Sequence[Any]) -> Floats:
        """Return each date's mean over the markets that trade."""
        return self._total(values) / self._n_trading

    def judged_mean(self, values: Sequence[Floats]) -> Floats:
        """Return each of `judged_dates`' mean over the markets that are judged on it."""
        kept = [np.where(judged, x, 0.0) for x, judged in zip(values, self.judged, strict=True)]
        return self._total(kept)[self._is_judged] / self._n_judged[self._is_judged]

    def books(self, holdings: Sequence[Holding], fees: float) -> tuple[Book, Book]:
        """Return the book of every date, and that of the judged ones."""
        ledgers = [each.ledger() for each in holdings]
        columns = {name: [each[name] for each in ledgers] for name in ledgers[0]}
        whole = pd.DataFrame({name: self.mean(x) for name, x in columns.items()}, self.dates)
        judged = {name: self.judged_mean(x) for name, x in columns.items()}
        return Book(whole, fees), Book(pd.DataFrame(judged, self.judged_dates), fees)

    def _total(self, values: Sequence[Any]) -> Floats:
        total = np.zeros(len(self.dates))
        for places, each in zip(self._places, values, strict=True):
            total[places] += each
        return total


@dataclass(frozen=True, eq=False)
class Search:
    """The variants that were tried, in the order of the family's columns."""

    #: A row for each, and a column for each parameter, in words.
    settings: pd.DataFrame
    #: The position of the one on trial.
    chosen: int

    def label(self, position: int) -> str:
        row = self.settings.iloc[position]
        return ", ".join(f"{name}={value}" for name, value in row.items())


@dataclass(frozen=True, eq=False, kw_only=True)
class TradedCase:
    """A result on trial. ``docs/checks.md`` describes what users' checks are shown."""

    SHOWN: ClassVar[tuple[str, ...]] = (
        "prices",
        "positions",
        "portfolio",
        "held_out",
        "family",
        "periods_per_year",
        "trials",
    )

    #: The judged returns.
    stream: Stream
    #: The returns of ``rule`` and any ``holding`` on every bar, and the share that is ``held_out``.
    portfolio: pd.DataFrame
    #: The returns of ``rule`` and any ``holding`` on the judged bars.
    held_out: pd.DataFrame
    #: Whether ``holding`` is the user's benchmark, and not the instruments held equally.
    has_benchmark: bool = False
    book: Book | None = None
    markets: Sequence[Market] = ()
    holdings: Sequence[Holding] = ()
    #: Averages over the `holdings`.
    pool: Pool | None = None
    search: Search | None = None
    #: Whether the user said what cash earns, if only that it earns nothing.
    knows_cash: bool = False
    #: The kind of model that the rule came with, fitted on nobody knows which bars.
    stored_model: str | None = None

    @property
    def periods_per_year(self) -> float:
        return self.stream.periods_per_year

    @property
    def trials(self) -> int:
        return self.stream.trials

    @property
    def family(self) -> pd.DataFrame | None:
        return self.stream.family

    @property
    def prices(self) -> dict[str, pd.Series[float]]:
        return {
            leg.name: pd.Series(leg.prices, leg.timeline())
            for market in self.markets
            for leg in market.legs
        }

    @property
    def positions(self) -> dict[str, pd.Series[float]]:
        return {
            leg.name: pd.Series(each.held[each.market.priced[:, at], at], leg.timeline())
            for each in self.holdings
            for at, leg in enumerate(each.market.legs)
        }


def leg_names(case: TradedCase) -> list[str]:
    """Return the keys of findings that are about one instrument's prices."""
    return [leg.name for market in case.markets for leg in market.legs]
