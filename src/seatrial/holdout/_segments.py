"""Every figure of a segment from one compiled scan, equal to the last bit to `metrics`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from seatrial._returns import Floats, sample_sd, sharpe_of_moments

from ._evaluation import SegmentMetrics
from .metrics import TRADE_TOLERANCE, annualize_growth

#: A change in position this small is jitter, not a decision.
TINY_TRADE = 1e-5


_Sums = tuple[float, float, float, float, int, int, float, int, int]


def score_segment(
    positions: Floats, returns: Floats, start: int, stop: int, periods_per_year: float
) -> tuple[SegmentMetrics, int]:
    """Score bars [start, stop), entered from flat, and count the tiny trades among them.

    After a loss of 100% or more, nothing is left to compound.
    """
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
    return metrics, tiny


@functools.cache
def _compiled(function: Callable[..., _Sums]) -> Callable[..., _Sums]:
    import numba

    compiled: Callable[..., _Sums] = numba.njit(cache=True, error_model="numpy")(function)
    return compiled


def _scan(positions: Floats, returns: Floats, start: int, stop: int) -> _Sums:
    earned, held = returns[start : stop - 1], positions[start:stop]
    total, growth, peak, trough, wins, active = 0.0, 1.0, 1.0, 1.0, 0, 0
    for bar in range(len(earned)):
        r = earned[bar]
        total += r
        growth *= max(1.0 + r, 0.0)
        peak = max(peak, growth)
        trough = min(trough, growth / peak)
        wins += r > 0.0
        active += r != 0.0
    mean, squares, turnover = total / len(earned), 0.0, abs(held[0])
    trades, large = int(turnover > TRADE_TOLERANCE), int(turnover >= TINY_TRADE)
    for bar in range(len(earned)):
        squares += (earned[bar] - mean) * (earned[bar] - mean)
        change = abs(held[bar + 1] - held[bar])
        turnover += change
        trades += change > TRADE_TOLERANCE
        large += change >= TINY_TRADE
    return mean, squares, growth, trough, wins, active, turnover, trades, trades - large
