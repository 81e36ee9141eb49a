"""The returns on trial, and the trading behind them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._stats.performance import ZTest, sharpe_test
from seatrial._stats.search import effective_trials

DELAYS = (0, 1, 2)


@dataclass(frozen=True, eq=False)
class Stream:
    """Finite net returns, oldest first, and the search that they came from.

    Attributes
    ----------
    trials : int
        The variants that were tried, this one and any `family` included.
    family : DataFrame, optional
        The returns of variants on the same bars, this one among them.
    called : str
        What messages call its Sharpe ratio.
    """

    returns: pd.Series[float]
    periods_per_year: float
    trials: int = 1
    family: pd.DataFrame | None = None
    called: str = "Sharpe ratio"
    _trials_at: dict[float, float] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def sharpe(self) -> ZTest:
        return sharpe_test(np.asarray(self.returns), self.periods_per_year)

    def independent_trials(self, level: float) -> float:
        """Return what the search is worth. Variants outside the family count in full."""
        if self.family is None:
            return self.trials
        if level not in self._trials_at:
            family, chosen = self.family.to_numpy(), np.asarray(self.returns)
            self._trials_at[level] = effective_trials(family, chosen, level)
        return self._trials_at[level] + max(self.trials - self.family.shape[1], 0)


def ledger_of(
    weights: Floats, earned: Floats, delays: tuple[int, ...] = DELAYS
) -> dict[str, Floats]:
    """Return what is earned before fees, and what is traded, on each bar at each delay.

    Both arrays are bars by assets, and a row of `weights` earns that row of `earned`. The book
    opens from flat.
    """
    traded = np.abs(np.diff(weights, axis=0, prepend=0.0)).sum(axis=1)
    ledger = {}
    for delay in delays:
        idle, kept = np.zeros(min(delay, len(weights))), slice(max(len(weights) - delay, 0))
        ledger[f"gross_{delay}"] = np.r_[idle, (weights[kept] * earned[delay:]).sum(axis=1)]
        ledger[f"traded_{delay}"] = np.r_[idle, traded[kept]]
    return ledger


@dataclass(frozen=True, eq=False)
class Book:
    """The columns of `ledger_of` by date, and the cost of a unit of turnover.

    Without the assets' returns, only the columns for no delay are known.
    """

    ledger: pd.DataFrame
    fees: float = 0.0

    @classmethod
    def of(cls, weights: pd.DataFrame, earned: pd.DataFrame, fees: float = 0.0) -> Book:
        """Return the book of weights that earn the same rows of `earned`. NaN is 0 in both."""
        held, returns = (
            x.fillna(0.0).to_numpy(float) for x in (weights, earned.reindex_like(weights))
        )
        return cls(pd.DataFrame(ledger_of(held, returns), weights.index), fees)

    @property
    def delays(self) -> list[int]:
        return [delay for delay in DELAYS if f"gross_{delay}" in self.ledger]

    def net(self, delay: int = 0) -> pd.Series[float]:
        """Return the returns after fees, had every trade been made so many bars late."""
        return self.ledger[f"gross_{delay}"] - self.fees * self.ledger[f"traded_{delay}"]

    def turnover(self, periods_per_year: float) -> float:
        """Return how many times the capital is traded in a year."""
        return float(self.ledger["traded_0"].mean()) * periods_per_year

    @property
    def break_even_cost(self) -> float:
        """The fee at which the mean return is 0. It is 0 if there is no profit even without."""
        profit, traded = map(float, self.ledger[["gross_0", "traded_0"]].sum())
        if profit <= 0:
            return 0.0
        return profit / traded if traded else math.inf
