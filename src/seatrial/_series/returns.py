"""The Sharpe ratio, drawdown and annualisation that every subject shares.

These functions take finite simple returns, oldest first, and do no validation: each subject
checks its own input and decides what an undefined figure means.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from seatrial._arrays import Floats

if TYPE_CHECKING:
    import pandas as pd


_EPSILON = float(np.finfo(np.float64).eps)

# Periods a year, and the shortest and longest step in days that holidays leave between them.
_COARSE_CALENDARS = ((52.0, 4, 10), (12.0, 25, 36), (4.0, 85, 97), (1.0, 358, 373))


def total(values: Floats) -> float:
    """Add values strictly left to right, so that a compiled loop can match to the last bit."""
    return float(values.cumsum()[-1])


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
    mean = total(returns) / len(returns)
    return mean, sample_sd(mean, total((returns - mean) ** 2), len(returns))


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


def newey_west_lags(n_returns: int) -> int:
    """Return how many lags of serial correlation a standard error allows for."""
    return int(4 * (n_returns / 100) ** (2 / 9))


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


def infer_periods_per_year(dates: pd.DatetimeIndex) -> float | None:
    """Return 252, 365, 52, 12, 4 or 1 for sorted dates on such a calendar, otherwise None.

    Holidays and the odd closure are allowed for. Intraday bars, multiples such as every second
    day, and fewer than three dates give None.
    """
    if len(dates) < 3:
        return None
    days = dates.tz_localize(None).to_numpy().astype("datetime64[D]")
    steps = np.diff(days).astype(np.int64)
    if steps.min() < 1:
        return None
    if np.quantile(steps, 0.5, method="lower") == 1:
        # A long closure says nothing about the working week.
        bars_a_week = 7.0 / steps[steps <= 7].mean()
        weekdays_only = np.is_busday(days).all()
        if 4.2 <= bars_a_week <= 5.4 or (weekdays_only and bars_a_week >= 3.5):
            return 252.0
        return 365.0 if bars_a_week >= 6.3 else None
    for periods, shortest, longest in _COARSE_CALENDARS:
        if np.mean((steps >= shortest) & (steps <= longest)) >= 0.9:
            return periods
    return None
