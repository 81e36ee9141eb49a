"""How far chance can move a figure whose terms follow one another in time."""

import math

from scipy import special

from seatrial._arrays import Floats
from seatrial._stats.means import ALPHA

_FEWEST_INDEPENDENT_DATES = 8


def newey_west_lags(n_terms: int) -> int:
    """Return how many lags of serial correlation an error allows for."""
    return int(4 * (n_terms / 100) ** (2 / 9))


def newey_west_error(deviations: Floats, lags: int) -> float:
    """Return the standard error of a sum, from each term's deviation from what it should be.

    The weights are Bartlett's, and there is no correction for a small sample.

    Examples
    --------
    >>> import numpy as np
    >>> newey_west_error(np.array([3.0, -4.0]), lags=0)
    5.0
    """
    variance = deviations @ deviations
    for lag in range(1, lags + 1):
        variance += 2 * (1 - lag / (lags + 1)) * (deviations[lag:] @ deviations[:-lag])
    return math.sqrt(max(float(variance), 0.0))


def long_run_variance(values: Floats, lags: int) -> float:
    """Return the variance that independent values would need for their mean to vary as much."""
    if not len(values):
        return math.nan
    return newey_west_error(values - values.mean(), lags) ** 2 / len(values)


def t_of_mean(values: Floats, lags: int) -> float:
    """Return the mean over its Newey-West error, or NaN if the values do not vary."""
    variance = long_run_variance(values, lags)
    return float(values.mean()) / math.sqrt(variance / len(values)) if variance > 0 else math.nan


def paired_interval(
    differences: Floats, *, horizon: int = 1, alpha: float = ALPHA
) -> tuple[float, float] | None:
    """Bound the mean of one series less another, date by date, or return None for too few dates.

    Each difference spans `horizon` dates, and so overlaps its neighbours. The interval is on
    Student's t, and leaves `alpha` on either side.
    """
    n = len(differences)
    if n < _FEWEST_INDEPENDENT_DATES * horizon:
        return None
    mean, lags = float(differences.mean()), max(2 * (horizon - 1), newey_west_lags(n))
    margin = -float(special.stdtrit(n - 1, alpha)) * newey_west_error(differences - mean, lags) / n
    return mean - margin, mean + margin
