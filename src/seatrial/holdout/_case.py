"""What the checks of a trading rule read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from seatrial.holdout._backtest import Backtest, InstrumentRun
from seatrial.holdout._evaluation import Evaluation
from seatrial.holdout._panel import Instrument
from seatrial.holdout._replay import Replay
from seatrial.holdout.metrics import price_returns
from seatrial.holdout.protocol import Strategy


@dataclass(frozen=True)
class StrategyCase:
    """One trading rule on trial. ``docs/checks.md`` describes what users' checks are shown."""

    SHOWN: ClassVar = (
        "prices",
        "positions",
        "portfolio",
        "held_out",
        "cells",
        "evaluation",
        "periods_per_year",
        "trials",
    )

    strategy: Strategy
    backtest: Backtest
    trials: int = 1

    @property
    def evaluation(self) -> Evaluation:
        return self.backtest.evaluation

    @property
    def periods_per_year(self) -> float:
        return self.evaluation.settings.periods_per_year

    @property
    def prices(self) -> dict[str, pd.Series[float]]:
        return {
            each.name: pd.Series(each.prices, each.timeline()) for each in self.backtest.instruments
        }

    @cached_property
    def positions(self) -> dict[str, pd.Series[float]]:
        """Found again on request, as keeping them would double the memory that a panel takes."""
        replay = Replay(self.strategy)
        return {
            each.name: pd.Series(replay.cut(each)[0], each.timeline())
            for each in self.backtest.instruments
        }

    @property
    def cells(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "instrument": cell.instrument,
                "period": cell.period,
                "train_sharpe": cell.train.sharpe,
                "test_sharpe": cell.test.sharpe,
                "test_return": cell.test.total_return,
                "test_max_drawdown": cell.test.max_drawdown,
                "test_trades": cell.test.n_trades,
            }
            for cell in self.evaluation.cells
        )

    @property
    def portfolio(self) -> pd.DataFrame:
        """The returns of ``rule`` and ``holding``, and the share of instruments ``held_out``."""
        return self._pooled[0]

    @property
    def held_out(self) -> pd.DataFrame:
        """The returns of ``rule`` and ``holding``, over held-out bars only."""
        return self._pooled[1]

    @cached_property
    def _pooled(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Average over instruments by date, so that correlated instruments count once."""
        bars = pd.concat(map(_bars, self.backtest.instruments, self.backtest.runs))
        held_out = bars.loc[bars["held_out"], ["rule", "holding"]]
        return bars.groupby(level=0).mean(), held_out.groupby(level=0).mean()


def instrument_names(case: StrategyCase) -> tuple[str, ...]:
    """Return the keys of findings that are about one instrument."""
    return case.evaluation.instruments


def _bars(instrument: Instrument, run: InstrumentRun) -> pd.DataFrame:
    held_out = np.zeros(len(instrument.prices) - 1, dtype=bool)
    for cell in run.cells:
        held_out[cell.split.test_start : cell.split.test_stop - 1] = True
    columns = {
        "rule": run.returns,
        "holding": price_returns(instrument.prices),
        "held_out": held_out,
    }
    # A return is dated by the bar on which it ends.
    return pd.DataFrame(columns, index=instrument.timeline()[1:])
