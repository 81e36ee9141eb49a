"""The Sharpe ratio, drawdown and annualisation that every subject shares.

These functions take finite simple returns, oldest first, and do no validation: each subject
checks its own input and decides what an undefined figure means.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]

_ROUNDING = 32 * float(np.finfo(np.float64).eps)

# Periods a year, and the shortest and longest step in days that holidays leave between them.
_COARSE_CALENDARS = ((52.0, 4, 10), (12.0, 25, 36), (4.0, 85, 97), (1.0, 358, 373))


def mean_and_sd(returns: Floats) -> tuple[float, float]:
    """Return the mean and the sample standard deviation (ddof 1) of two or more returns.

    The deviation is exactly 0 when it is only rounding.

    Examples
    --------
    >>> mean_and_sd(np.full(100, 0.001))[1]
    0.0
    """
    mean = float(returns.sum()) / len(returns)
    deviations = returns - mean
    sd = math.sqrt(float((deviations * deviations).sum()) / (len(returns) - 1))
    # A return is a price ratio less 1, so its rounding is on the scale of 1 + r and not of r.
    # The second test spares returns that are tiny throughout but really do vary.
    is_rounding = sd <= _ROUNDING * (1.0 + abs(mean)) and sd <= 1e-6 * abs(mean)
    return mean, 0.0 if is_rounding else sd


def sharpe_ratio(returns: Floats, periods_per_year: float, *, risk_free_rate: float = 0.0) -> float:
    """Return the annualised Sharpe ratio, or NaN with under two returns or no variation.

    ``risk_free_rate`` is annual, and is spread evenly over the periods.

    Examples
    --------
    >>> round(sharpe_ratio(np.array([0.01, 0.03]), 2), 6)
    2.0
    """
    if len(returns) < 2:
        return math.nan
    mean, sd = mean_and_sd(returns)
    if sd == 0.0:
        return math.nan
    return (mean - risk_free_rate / periods_per_year) / sd * math.sqrt(periods_per_year)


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
