"""The figures at the head of a tear sheet."""

from __future__ import annotations

import math

import numpy as np

from seatrial._series.returns import mean_and_sd
from seatrial._trading.streams import Book, Stream
from seatrial._verdict import Estimate


def headline_figures(stream: Stream, book: Book | None = None) -> dict[str, Estimate]:
    """Return a report's metrics. Turnover and the break-even cost need the book."""
    returns, periods, sharpe = np.asarray(stream.returns), stream.periods_per_year, stream.sharpe
    # In logarithms, since a rule that peeks can outgrow a float. A ruined one stays at nothing.
    with np.errstate(divide="ignore", over="ignore"):
        growth = np.log1p(np.maximum(returns, -1.0)).cumsum()
        cagr = np.expm1(growth[-1] * periods / len(returns))
    fall = 0.0 - np.expm1((growth - np.maximum.accumulate(np.maximum(growth, 0.0))).min())
    figures = {
        "sharpe": Estimate(
            sharpe.value, sharpe.interval() if 0 < sharpe.error < math.inf else None
        ),
        "cagr": Estimate(cagr),
        "volatility": Estimate(mean_and_sd(returns)[1] * math.sqrt(periods)),
        "max_drawdown": Estimate(fall),
    }
    if book is not None:
        figures["turnover"] = Estimate(book.turnover(periods))
        figures["break_even_cost"] = Estimate(book.break_even_cost)
    return figures
