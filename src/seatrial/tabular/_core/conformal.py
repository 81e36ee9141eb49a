"""The finite-sample quantile behind every conformal interval and set."""

from __future__ import annotations

import math

import numpy as np

from seatrial._arrays import Floats


def conformal_quantile(scores: Floats, alpha: float, weight: Floats | None = None) -> float:
    """Return the score that a new row stays within with probability at least ``1 - alpha``.

    Of m scores it is the ``ceil((m + 1)(1 - alpha))``-th smallest. With weights, the new row
    counts as the heaviest one. Too few scores give infinity, and no warning.

    Examples
    --------
    >>> conformal_quantile(np.arange(1.0, 20.0), 0.1)
    18.0
    >>> conformal_quantile(np.arange(1.0, 9.0), 0.1)
    inf
    """
    if weight is None:
        # The allowance stops 20 * 0.9 from rounding up to rank 19.
        rank = max(math.ceil((len(scores) + 1) * (1 - alpha) - 1e-9), 1)
        return float(np.partition(scores, rank - 1)[rank - 1]) if rank <= len(scores) else math.inf
    if not weight.any():
        return math.inf
    order = np.argsort(scores)
    # In units of the heaviest row, equal weights sum exactly and give the rank above.
    mass = np.cumsum(weight[order] / weight.max())
    at = np.searchsorted(mass, (mass[-1] + 1) * (1 - alpha) - 1e-9)
    return float(scores[order[at]]) if at < len(scores) else math.inf
