"""The Sharpe ratio and the drawdown that every subject shares.

These functions take finite simple returns, oldest first, and do no validation: each subject
checks its own input and decides what an undefined figure means.
"""

from __future__ import annotations

import math

import numpy as np

from seatrial._arrays import Floats

_EPSILON = float(np.finfo(np.float64).eps)


def sample_sd(mean: float, squares: float, n: int) -> float:
    """Return the standard deviation (ddof 1) of ``n`` returns from their squared deviations.

    It is exactly 0 when it is only rounding.
    """
    sd = math.sqrt(squares / (n - 1))
    # A return is a price ratio less 1, so it is rounded on the scale of 1 and not of itself, and
    # their mean is rounded n times. The second bound spares tiny returns that really do vary.
    rounding = min(_EPSILON * (32.0 + n * abs(mean)), 1e-6 * abs(mean))
    return sd if sd > rounding else 0.0


def mean_and_sd(returns: Floats) -> tuple[float, float]:
    """Return the mean and the `sample_sd` of two or more returns.

    Examples
    --------
    >>> mean_and_sd(np.full(100, 0.001))[1]
    0.0
    """
    mean = float(returns.mean())
    return mean, sample_sd(mean, float(np.sum((returns - mean) ** 2)), len(returns))


def sharpe_of_moments(mean: float, sd: float, periods_per_year: float) -> float:
    """Return the annualised Sharpe ratio of a mean and a deviation, or NaN if the latter is 0."""
    return mean / sd * math.sqrt(periods_per_year) if sd else math.nan


def sharpe_ratio(returns: Floats, periods_per_year: float) -> float:
    """Return the annualised Sharpe ratio, or NaN with under two returns or no variation.

    Examples
    --------
    >>> round(sharpe_ratio(np.array([0.01, 0.03]), 2), 6)
    2.0
    """
    if len(returns) < 2:
        return math.nan
    return sharpe_of_moments(*mean_and_sd(returns), periods_per_year)


def equity(returns: Floats) -> Floats:
    """Return the value of one unit of capital after each return."""
    return (1.0 + returns).cumprod()


def drawdown(curve: Floats) -> Floats:
    """Return the fall from the running peak at each point of an `equity` curve, as a fraction.

    Examples
    --------
    >>> drawdown(equity(np.array([-0.5, 0.5])))
    array([0.5 , 0.25])
    """
    # Starting capital is a peak too, or a loss on the first bar would not count.
    return 1.0 - curve / np.maximum(np.maximum.accumulate(curve), 1.0)
