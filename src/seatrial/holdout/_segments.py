"""Every figure of a segment in two compiled passes, equal to the last bit to `metrics`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from seatrial._returns import Floats, sample_sd, sharpe_of_moments

from ._evaluation import SegmentMetrics
from .metrics import TRADE_TOLERANCE, annualize_growth

#: A change in position this small is jitter, not a decision.
TINY_TRADE = 1e-5


class Segment(NamedTuple):
    metrics: SegmentMetrics
    n_tiny_trades: int


def score_segment(
    positions: Floats, returns: Floats, start: int, stop: int, periods_per_year: float
) -> Segment:
    """Score bars [start, stop), entered from flat. A loss of everything leaves nothing."""
    mean, squares, growth, trough, wins, active, turnover, trades, tiny = _compiled(_scan)(
        positions, returns, start, stop
    )
    n = stop - start - 1
    sd = sample_sd(mean, squares, n)
    metrics = SegmentMetrics(
        n_bars=n + 1,
        n_trades=trades,
        total_return=growth - 1.0,
        annualized_return=annualize_growth(growth, n, periods_per_year),
        annualized_volatility=sd * math.sqrt(periods_per_year),
        sharpe=sharpe_of_moments(mean, sd, periods_per_year) if sd else 0.0,
        max_drawdown=1.0 - trough,
        hit_rate=wins / active if active else math.nan,
        turnover=turnover,
    )
    return Segment(metrics, tiny)


@functools.cache
def _compiled(function: Callable[..., _Sums]) -> Callable[..., _Sums]:
    import numba

    compiled: Callable[..., _Sums] = numba.njit(cache=True, error_model="numpy")(function)
    return compiled


_Sums = tuple[float, float, float, float, int, int, float, int, int]


def _scan(positions: Floats, returns: Floats, start: int, stop: int) -> _Sums:
    earned = returns[start : stop - 1]
    total, growth, peak, trough, wins, active = 0.0, 1.0, 1.0, 1.0, 0, 0
    for r in earned:
        total += r
        growth *= max(1.0 + r, 0.0)
        peak = max(peak, growth)
        trough = min(trough, growth / peak)
        wins += r > 0.0
        active += r != 0.0
    mean, squares = total / len(earned), 0.0
    for r in earned:
        squares += (r - mean) * (r - mean)
    held, turnover, trades, tiny = 0.0, 0.0, 0, 0
    for position in positions[start:stop]:
        change = abs(position - held)
        held = position
        turnover += change
        trades += change > TRADE_TOLERANCE
        tiny += (change > TRADE_TOLERANCE) & (change < TINY_TRADE)
    return mean, squares, growth, trough, wins, active, turnover, trades, tiny
