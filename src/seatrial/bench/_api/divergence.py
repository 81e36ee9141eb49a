"""Whether a curve is running away, judged on its own scale so that units do not matter."""

import itertools
import math
from collections.abc import Sequence

_BLOW_UP = 1e5
# A start that breaks the constraints gets over 10,000 iterations in which to meet them.
_MOST_INFINITE = 25


def divergence(losses: Sequence[float]) -> str:
    """Return how the latest loss shows that the curve has diverged, or "" if it does not.

    >>> divergence([9e12, 2e12, 2.1e12]), divergence([2e-12, 3e-6])
    ('', 'over 100,000 times its own scale worse than its best')
    """
    last, best = losses[-1], min(losses)
    if math.isnan(last):
        return "NaN"
    if best == math.inf:
        return "still infinite" if len(losses) >= _MOST_INFINITE else ""
    if last == math.inf:
        return "infinite"
    if last - best > _BLOW_UP * _scale(losses):
        return f"over {_BLOW_UP:,.0f} times its own scale worse than its best"
    return ""


def is_undecided(losses: Sequence[float]) -> bool:
    """Tell whether a curve that gains nothing is infinite or climbing, rather than at rest."""
    if losses[-1] == math.inf:
        return True
    rises = [after - before for before, after in itertools.pairwise(losses[-3:])]
    is_speeding_up = len(rises) == 2 and 0 < rises[0] * (1 + 1e-6) < rises[1]
    return is_speeding_up and losses[-1] - min(losses) > _scale(losses)


def _scale(losses: Sequence[float]) -> float:
    sizes = [abs(loss) for loss in losses if loss and math.isfinite(loss)]
    return max(sizes[0], abs(min(losses))) if sizes else 0.0
