"""What the checks of a trading rule read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from seatrial.holdout._backtest import Backtest
from seatrial.holdout._evaluation import Evaluation
from seatrial.holdout._outcome import TradedCase


@dataclass(frozen=True, eq=False, kw_only=True)
class StrategyCase(TradedCase):
    """One trading rule on trial."""

    SHOWN: ClassVar = (*TradedCase.SHOWN, "cells", "evaluation")

    backtest: Backtest

    @property
    def evaluation(self) -> Evaluation:
        return self.backtest.evaluation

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


def instrument_names(case: StrategyCase) -> tuple[str, ...]:
    """Return the keys of findings that are about one call of the rule."""
    return case.evaluation.instruments
