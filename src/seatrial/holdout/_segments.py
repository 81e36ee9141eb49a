"""Every figure of a segment, equal to the last bit to those of `metrics`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from seatrial._arrays import Floats
from seatrial._series.returns import drawdown, equity, sample_sd, sharpe_of_moments, total
from seatrial.holdout._evaluation import SegmentMetrics
from seatrial.holdout.metrics import TRADE_TOLERANCE, annualize_growth, trade_sizes

#: A change in position this small is jitter, not a decision.
TINY_TRADE = 1e-5

# Loading numba takes about a second, which ordinary panels never earn back.
_BARS_WORTH_COMPILING = 1_000_000

_Sums = tuple[float, float, float, float, int, int, float, int, int]
Scan = Callable[[Floats, Floats, int, int], _Sums]


def choose_scan(n_bars: int) -> Scan:
    """Return the quicker way to add up the segments of a panel. Both give the same bits."""
    return _compiled() if n_bars >= _BARS_WORTH_COMPILING else _scan_in_numpy


def score_segment(
    scan: Scan, positions: Floats, returns: Floats, start: int, stop: int, periods_per_year: float
) -> tuple[SegmentMetrics, int]:
    """Score bars [start, stop), entered from flat, and count the tiny trades among them.

    After a loss of 100% or more, nothing is left to compound.
    """
    mean, squares, growth, fall, wins, active, turnover, trades, tiny = scan(
        positions, returns, start, stop
    )
    n = stop - start - 1
    sd = sample_sd(mean, squares, n)
    metrics = SegmentMetrics(
        n + 1,
        trades,
        growth - 1.0,
        annualize_growth(growth, n, periods_per_year),
        sd * math.sqrt(periods_per_year),
        sharpe_of_moments(mean, sd, periods_per_year) if sd else 0.0,
        fall,
        wins / active if active else math.nan,
        turnover,
    )
    return metrics, tiny


def _scan_in_numpy(positions: Floats, returns: Floats, start: int, stop: int) -> _Sums:
    earned, sizes = returns[start : stop - 1], trade_sizes(positions[start:stop])
    mean = total(earned) / len(earned)
    # A rule that peeks can outgrow a float.
    with np.errstate(over="ignore", invalid="ignore"):
        curve = equity(np.maximum(earned, -1.0))
        fall = float(np.fmax.reduce(drawdown(curve)))
    wins, active, trades, large = (
        int(np.count_nonzero(marks))
        for marks in (earned > 0, earned != 0, sizes > TRADE_TOLERANCE, sizes >= TINY_TRADE)
    )
    squares = total((earned - mean) ** 2)
    return mean, squares, curve.item(-1), fall, wins, active, total(sizes), trades, trades - large


@functools.cache
def _compiled() -> Scan:
    import numba

    compiled: Scan = numba.njit(cache=True, error_model="numpy")(_scan_in_a_loop)
    return compiled


def _scan_in_a_loop(positions: Floats, returns: Floats, start: int, stop: int) -> _Sums:
    earned, held = returns[start : stop - 1], positions[start:stop]
    gained, growth, peak, trough = 0.0, 1.0, 1.0, 1.0
    turnover = abs(held[0])
    # Sums and products wait on their last step, so they share a loop and overlap.
    for bar in range(len(earned)):
        gained += earned[bar]
        turnover += abs(held[bar + 1] - held[bar])
        growth *= max(1.0 + earned[bar], 0.0)
        peak = max(peak, growth)
        trough = min(trough, growth / peak)
    mean, squares = gained / len(earned), 0.0
    for bar in range(len(earned)):
        squares += (earned[bar] - mean) * (earned[bar] - mean)
    # Counts are alone in theirs, so that it can be vectorised.
    wins, active = 0, 0
    trades, large = int(abs(held[0]) > TRADE_TOLERANCE), int(abs(held[0]) >= TINY_TRADE)
    for bar in range(len(earned)):
        change = abs(held[bar + 1] - held[bar])
        wins += earned[bar] > 0.0
        active += earned[bar] != 0.0
        trades += change > TRADE_TOLERANCE
        large += change >= TINY_TRADE
    return mean, squares, growth, 1.0 - trough, wins, active, turnover, trades, trades - large
