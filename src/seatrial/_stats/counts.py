"""How far chance can move shares and distances, from counts alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from seatrial._arrays import Floats
from seatrial._stats.means import CLEARING, z_score


class Excess(NamedTuple):
    """A figure that is 0 if nothing is wrong.

    `low` and `high` bound it at the level of an alarm, and `worst` at the level of a pass.
    """

    value: float
    low: float
    high: float
    worst: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high


def wilson(shares: ArrayLike, sizes: ArrayLike, z: float) -> tuple[Floats, Floats]:
    """Return Wilson's lower and upper bounds on some shares. A size may be an effective one."""
    p, n = np.asarray(shares, np.float64), np.asarray(sizes, np.float64)
    centre = (p * n + z**2 / 2) / (n + z**2)
    reach = z * np.sqrt(p * (1 - p) * n + z**2 / 4) / (n + z**2)
    return centre - reach, centre + reach


def share_rise(shares: ArrayLike, sizes: ArrayLike, alpha: float) -> Excess:
    """Return the second share less the first, with Newcombe's bounds."""
    p = np.asarray(shares, np.float64)
    value = float(p[1] - p[0])

    def bounds(z: float) -> tuple[float, float]:
        low, high = wilson(p, sizes, z)
        down, up = np.hypot(p[1] - low[1], high[0] - p[0]), np.hypot(high[1] - p[1], p[0] - low[0])
        return value - float(down), value + float(up)

    return Excess(value, *bounds(z_score(alpha)), bounds(z_score(CLEARING))[1])


def ratio_bounds(rates: Floats, sizes: Floats, z: float) -> tuple[float, float]:
    """Bound the first rate over the second, by combining their Wilson bounds.

    These are the log-ratio bounds in large groups. Those grow without limit as a group's count
    nears zero, and would pass a model that selects nobody from a group of 30.
    """
    most = _highest_ratio(rates[::-1], sizes[::-1], z)
    return 1 / most, _highest_ratio(rates, sizes, z)


def _highest_ratio(rates: Floats, sizes: Floats, z: float) -> float:
    if rates[1] == 0 or not sizes.all():
        return np.inf
    low, high = wilson(rates, sizes, z)
    above, below = high[0] * (2 * rates[0] - high[0]), low[1] * (2 * rates[1] - low[1])
    return float((rates.prod() + np.sqrt(max(rates.prod() ** 2 - above * below, 0))) / below)


def beyond_chance(distance: float, unit: float, freedom: float, alpha: float) -> Excess:
    """Take out of a squared distance what chance gives it: `unit` times a chi-squared variable."""
    value, scaled = distance - unit * freedom, distance / unit

    def margin(level: float) -> float:
        # Chance adds its own spread, and in a real shift it also stretches the one that is there.
        spread = unit * (special.chdtri(freedom, level) - freedom)
        return float(np.hypot(spread, z_score(level) * 2 * np.sqrt(unit * max(value, 0))))

    def true_distance(share_below: float) -> float:
        """Return the one under which this share of samples would show less than `distance`."""
        return unit * float(special.chndtrinc(scaled, freedom, share_below))

    low, worst = distance - unit * float(special.chdtri(freedom, alpha)), 0.0
    if scaled > 1e6:
        low, worst = value - margin(alpha), value + margin(CLEARING)
    else:
        low = true_distance(1 - alpha) if low > 0 else low
        worst = true_distance(CLEARING) if special.chdtr(freedom, scaled) > CLEARING else worst
    return Excess(value, low, value + margin(alpha), worst)
