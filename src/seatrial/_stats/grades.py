"""Backtests of probabilities of default, all of which take defaults to be independent.

Counts may be fractions: weighted rows come as the number of plain rows that they are worth.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from seatrial._arrays import Floats
from seatrial._stats.means import ratio


def binomial_p(events: Floats, size: Floats, predicted: Floats) -> Floats:
    """Return the chance of this many events or more, if the predicted rate were right.

    Examples
    --------
    >>> binomial_p(np.array([0, 2]), np.array([2, 2]), np.array([0.5, 0.5]))
    array([1.  , 0.25])
    """
    tail = special.betainc(np.where(events > 0, events, 1), size - events + 1, predicted)
    return np.where((events > 0) | np.isnan(predicted), tail, 1.0)


def jeffreys_p(events: Floats, size: Floats, predicted: Floats) -> Floats:
    """Return the posterior chance, under Jeffreys' prior, of a rate below the predicted one."""
    return np.asarray(special.betainc(events + 0.5, size - events + 0.5, predicted))


def jeffreys_bounds(events: Floats, size: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Return the least and the greatest rate that Jeffreys' test allows, each at level `alpha`."""
    a, b = events + 0.5, size - events + 0.5
    low, high = special.betaincinv(a, b, alpha), special.betaincinv(a, b, 1 - alpha)
    return np.where(events > 0, low, 0.0), np.where(events < size, high, 1.0)


def hosmer_lemeshow(events: Floats, size: Floats, predicted: Floats) -> tuple[float, float]:
    """Return the statistic and its p-value. On unseen rows, each grade is a degree of freedom."""
    gaps = (events - size * predicted) ** 2
    parts = ratio(gaps, size * predicted * (1 - predicted))
    # A rate of 0 or 1 is right exactly, or infinitely wrong.
    statistic = float(np.where(np.isnan(parts), np.where(gaps > 0, np.inf, gaps), parts).sum())
    return statistic, float(special.chdtrc(len(size), statistic))


def spiegelhalter(y: Floats, predicted: Floats, weight: Floats | None) -> tuple[float, float]:
    """Return the z of the Brier score against what the rows' own rates imply, and two-sided p."""
    lever = (1 - 2 * predicted) * (1 if weight is None else weight)
    spread = math.sqrt((lever**2 * predicted * (1 - predicted)).sum())
    z = float(ratio((lever * (y - predicted)).sum(), spread))
    return z, 2 * float(special.ndtr(-abs(z)))
