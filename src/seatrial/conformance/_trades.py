"""An estimator's weights as trades, which are judged as a rule's are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from seatrial import _trading
from seatrial._verdict import Estimate
from seatrial.checks import Check, Limit, declare, skip
from seatrial.conformance._case import EstimatorCase
from seatrial.walkforward._interface import decisions_per_target, length_of_year
from seatrial.walkforward.capabilities import TO_WEIGHTS

_NO_WEIGHTS = "There are no weights out of sample to trade."


@dataclass(frozen=True)
class Trading:
    """The user's options, and the outputs by capability, which the score fills in."""

    outputs: Mapping[str, Any]
    periods_per_year: float | None
    trials: int
    fees: float

    def figures(self, case: EstimatorCase) -> dict[str, Estimate]:
        """Return the headline figures of the weights, net of fees."""
        if TO_WEIGHTS not in self.outputs:
            return {}
        stream, book = self.replay(case)
        if len(stream.returns) < 2:
            return {}
        figures = _trading.headline_figures(stream, book)
        if self._rows_a_year() is None:
            return {"sharpe_per_period": figures["sharpe"], "max_drawdown": figures["max_drawdown"]}
        return figures

    def replay(self, case: EstimatorCase) -> tuple[_trading.Stream, _trading.Book]:
        """Return the returns and the trades, with a bar for each row of the view."""
        output = self.outputs[TO_WEIGHTS]
        weights, earned = output.scoring_weights(), case.returns.shift(-1)
        if isinstance(weights, pd.Series):
            weights = weights.unstack(fill_value=0).rename(columns=str)
        if output.horizon > 1:
            # Decisions that are held at the same time share the capital.
            shared = weights.rolling(round(decisions_per_target(output)), min_periods=1).mean()
            weights = shared.reindex(
                earned.index, method="ffill", limit=output.horizon - 1
            ).dropna()
        book, year = _trading.Book.of(weights, earned, self.fees), self._rows_a_year()
        called = "Sharpe ratio" if year else "Sharpe ratio per period"
        return _trading.Stream(book.net(), year or 1.0, self.trials, called=called), book

    def _rows_a_year(self) -> float | None:
        output = self.outputs[TO_WEIGHTS]
        try:
            year = length_of_year(output, output.strategy_returns().index, self.periods_per_year)
        except ValueError:
            return None
        return float(year * output.horizon)


@declare(_trading.LUCK, needs="no_lookahead")
def luck(case: EstimatorCase, limit: Limit, *, trading: Trading) -> Check:
    if TO_WEIGHTS not in trading.outputs:
        return skip("luck", _NO_WEIGHTS)
    return _trading.luck(trading.replay(case)[0], limit)


@declare(_trading.TRADEABILITY, keys=_trading.TRADEABILITY_KEYS, needs="no_lookahead")
def tradeability(case: EstimatorCase, limit: Limit, *, trading: Trading) -> Check:
    if TO_WEIGHTS not in trading.outputs:
        return skip("tradeability", _NO_WEIGHTS)
    stream, book = trading.replay(case)
    return _trading.tradeability(book, stream.periods_per_year, limit)
