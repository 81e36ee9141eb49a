"""Distances between two samples of one column. An empty side gives NaN."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from seatrial._arrays import Floats

# Added to every count, so that a bin that is empty on one side has a finite logarithm.
_SMOOTHING = 1e-6


def psi(counts1: ArrayLike, counts2: ArrayLike) -> float:
    """Return the population stability index of two sets of bin counts.

    Examples
    --------
    >>> round(psi([50, 30, 20], [20, 30, 50]), 6)
    0.549774
    """
    counts = np.array([counts1, counts2], dtype=np.float64)
    if not counts.sum(axis=1).all():
        return np.nan
    # Dropping unused bins makes the figure independent of how many a binning reserves.
    smoothed = counts[:, counts.any(axis=0)] + _SMOOTHING
    p, q = smoothed / smoothed.sum(axis=1, keepdims=True)
    return float(np.sum((p - q) * np.log(p / q)))


def total_variation(counts1: ArrayLike, counts2: ArrayLike) -> float:
    """Return half the summed gap between the shares of two sets of bin counts."""
    counts = np.array([counts1, counts2], dtype=np.float64)
    if not counts.sum(axis=1).all():
        return np.nan
    p, q = counts / counts.sum(axis=1, keepdims=True)
    return float(np.abs(p - q).sum() / 2)


def js_divergence(counts1: ArrayLike, counts2: ArrayLike) -> float:
    """Return the Jensen-Shannon divergence of two sets of bin counts, in bits."""
    counts = np.array([counts1, counts2], dtype=np.float64)
    if not counts.sum(axis=1).all():
        return np.nan
    shares = counts / counts.sum(axis=1, keepdims=True)
    return float(rel_entr(shares, shares.mean(axis=0)).sum() / (2 * np.log(2)))


def ks_distance(
    a: Floats, b: Floats, weight_a: Floats | None = None, weight_b: Floats | None = None
) -> float:
    """Return the largest gap between two empirical distribution functions, NaN left out."""
    _, gaps = _cdf_gaps(a, b, weight_a, weight_b)
    return float(gaps.max()) if len(gaps) else np.nan


def wasserstein_distance(a: Floats, b: Floats) -> float:
    """Return the area between two empirical distribution functions, NaN left out."""
    points, gaps = _cdf_gaps(a, b, None, None)
    if not len(gaps):
        return np.nan
    # No gap over an infinite stretch adds no area.
    apart = gaps[:-1] > 0
    return float(np.sum(gaps[:-1][apart] * np.diff(points)[apart]))


def _cdf_gaps(
    a: Floats, b: Floats, weight_a: Floats | None, weight_b: Floats | None
) -> tuple[Floats, Floats]:
    (a, mass_a), (b, mass_b) = _cumulative(a, weight_a), _cumulative(b, weight_b)
    if not (mass_a[-1] > 0 and mass_b[-1] > 0):
        return np.empty(0), np.empty(0)
    points = np.union1d(a, b)
    below_a = mass_a[np.searchsorted(a, points, side="right")] / mass_a[-1]
    below_b = mass_b[np.searchsorted(b, points, side="right")] / mass_b[-1]
    return points, np.abs(below_a - below_b)


def _cumulative(values: Floats, weight: Floats | None) -> tuple[Floats, Floats]:
    """Return the sorted values, and the weight of the first 0, 1, 2, ... of them."""
    present = ~np.isnan(values)
    if weight is None:
        return np.sort(values[present]), np.arange(present.sum() + 1.0)
    order = np.argsort(values[present])
    return values[present][order], np.r_[0.0, np.cumsum(weight[present][order])]
