"""What a stream of returns is worth to an investor. Every figure is for one period."""

from __future__ import annotations

import math

from numpy.typing import ArrayLike

from seatrial._arguments import require_count, require_number
from seatrial._series.returns import mean_and_sd
from seatrial.walkforward._statistics.samples import paired_returns


def certainty_equivalent(returns: ArrayLike, gamma: float = 1.0, *, ddof: int = 0) -> float:
    """Return the mean less `gamma` / 2 times the variance, or NaN with under two known returns.

    Examples
    --------
    >>> from seatrial.walkforward import certainty_equivalent
    >>> round(certainty_equivalent([-0.1, 0.3], gamma=3), 9)
    0.04
    """
    gamma, ddof = require_number(gamma, "gamma"), require_count(ddof, "ddof", least=0)
    (known,) = paired_returns(returns=returns, any_unit=False)
    return float(known.mean() - gamma / 2 * known.var(ddof=ddof)) if len(known) > 1 else math.nan


def return_loss(candidate: ArrayLike, benchmark: ArrayLike, *, ddof: int = 0) -> float:
    """Return how much more `candidate` would have to earn to match the benchmark's Sharpe ratio.

    Both are excess returns, and periods that either lacks are left out. It is NaN if the benchmark
    does not vary. `ddof` is that of both deviations, and so cancels.

    References
    ----------
    DeMiguel, Garlappi and Uppal (2009), "Optimal versus naive diversification", Review of Financial
    Studies.

    Examples
    --------
    >>> from seatrial.walkforward import return_loss
    >>> round(return_loss([0.02, 0.0], [0.03, 0.01]), 9)
    0.01
    """
    require_count(ddof, "ddof", least=0)
    ours, theirs = paired_returns(candidate=candidate, benchmark=benchmark, any_unit=True)
    if len(ours) < 2:
        return math.nan
    (mean, sd), (their_mean, their_sd) = mean_and_sd(ours), mean_and_sd(theirs)
    return their_mean / their_sd * sd - mean if their_sd else math.nan


def performance_fee(candidate: ArrayLike, benchmark: ArrayLike, gamma: float) -> float:
    """Return the most that an investor would pay each period to hold `candidate` instead.

    Utility is r − `gamma` r² / 2, of total returns and not excess ones. Periods that either series
    lacks are left out. It is NaN if no fee or subsidy could make the two equally good.

    References
    ----------
    Fleming, Kirby and Ostdiek (2001), "The economic value of volatility timing", Journal of
    Finance.

    Examples
    --------
    >>> from seatrial.walkforward import performance_fee
    >>> round(performance_fee([0.03, 0.01], [0.02, 0.0], gamma=3), 9)
    0.01
    """
    gamma = require_number(gamma, "gamma", "[0, inf)")
    ours, theirs = paired_returns(candidate=candidate, benchmark=benchmark, any_unit=False)
    if len(ours) < 2:
        return math.nan
    gain = float((ours - theirs - gamma / 2 * (ours**2 - theirs**2)).mean())
    if not gamma:
        return gain
    # The fee solves gamma / 2 × fee² + slope × fee = gain, where more money is still better.
    slope = 1 - gamma * float(ours.mean())
    discriminant = slope**2 + 2 * gamma * gain
    return (math.sqrt(discriminant) - slope) / gamma if discriminant >= 0 else math.nan
