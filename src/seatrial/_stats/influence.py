"""Intervals and tests for any smooth statistic, from each row's share of its error.

Summing those shares' squares is the sandwich estimate. Unlike an effective sample size, it holds
where the weights follow the outcome or its variance, as sampling fractions and exposures do.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from seatrial._arrays import Floats
from seatrial._stats.means import SamplingDesign

# The one-sided level of a 95% interval.
_USUAL = 0.025
# Beyond this skewness of the estimate, Hall's cubic has no inverse within a 95% interval.
_MOST_SKEW = 0.4


@dataclass(frozen=True, eq=False)
class Statistic:
    """A figure, with what is needed to bound it.

    Attributes
    ----------
    terms : ndarray of shape (n_rows,)
        Each row's weight times the figure's derivative in that weight. They sum to 0.
    bias : float
        How far above the truth the figure lies on average.
    """

    value: float
    terms: Floats
    bias: float = 0.0

    def __sub__(self, other: Statistic) -> Statistic:
        """Return the difference of two figures on the same rows, which pairs them."""
        return Statistic(self.value - other.value, self.terms - other.terms, self.bias - other.bias)

    def __truediv__(self, other: Statistic) -> Statistic:
        if not other.value:
            return undefined(len(self.terms))
        share = self.value / other.value
        return Statistic(share, (self.terms - share * other.terms) / other.value)

    def margin(self, design: SamplingDesign, alpha: float = _USUAL) -> float:
        """Return how far chance could have moved the figure, at one-sided level `alpha`."""
        return max(
            -float(special.stdtrit(freedom, alpha)) * error
            for error, freedom, _ in self._errors(design)
        )

    def interval(self, design: SamplingDesign, alpha: float = _USUAL) -> tuple[float, float]:
        """Return the symmetric interval about the figure less its bias. It holds the figure."""
        centre, margin = self.value - self.bias, self.margin(design, alpha)
        return min(centre - margin, self.value), max(centre + margin, self.value)

    def skewed_interval(self, design: SamplingDesign) -> tuple[float, float]:
        """Return a 95% interval for a mean or a ratio that a few large rows may sway.

        A sample that lacks its share of those rows is both too low and too sure. Hall's (1992)
        transformation takes that skewness out of the t statistic.
        """
        ends = []
        for error, freedom, totals in self._errors(design):
            scaled = totals / error if 0 < error < math.inf else np.zeros(1)
            skew = float(np.clip((scaled * scaled * scaled).sum(), -_MOST_SKEW, _MOST_SKEW))
            reach = special.stdtrit(freedom, _USUAL) * np.array([-1.0, 1.0])
            if abs(skew) > 1e-6:
                reach = 3 * (np.cbrt(1 + skew * (reach - skew / 6)) - 1) / skew
            ends.append(self.value - error * reach)
        low, high = max(
            ends, key=lambda pair: pair[1] - pair[0] if np.isfinite(pair[0]) else np.inf
        )
        return float(low), float(high)

    def p_value(self, design: SamplingDesign) -> float:
        """Return the two-sided chance of a figure this far from 0, if the truth were 0."""
        if math.isnan(self.value):
            return math.nan
        return max(
            2 * float(special.stdtr(freedom, -abs(self.value) / error))
            if error
            else float(self.value == 0)
            for error, freedom, _ in self._errors(design)
        )

    def _errors(self, design: SamplingDesign) -> Iterator[tuple[float, float, Floats]]:
        """Give the standard error, its degrees of freedom and its terms, by rows and by blocks."""
        yield math.sqrt((self.terms * self.terms).sum()), math.inf, self.terms
        for blocks in design.blockings:
            totals = np.bincount(blocks, self.terms)[np.bincount(blocks) > 0].astype(np.float64)
            n = len(totals)
            error = math.sqrt((totals * totals).sum() * n / (n - 1)) if n > 1 else math.inf
            yield error, max(n - 1, 1), totals


def undefined(n_rows: int) -> Statistic:
    """Return a figure that these rows do not have."""
    return Statistic(math.nan, np.full(n_rows, math.nan))


def mean_of(values: Floats, weight: Floats | None) -> Statistic:
    """Return a weighted mean.

    Examples
    --------
    >>> mean = mean_of(np.array([1.0, 2.0, 6.0]), None)
    >>> mean.value, round(mean.margin(SamplingDesign()), 2)
    (3.0, 2.99)
    """
    shares = np.ones(len(values)) if weight is None else weight
    n_rows = int(np.count_nonzero(shares))
    if not n_rows:
        return undefined(len(values))
    shares, values = shares / shares.sum(), np.where(shares > 0, values, 0)
    mean = float((shares * values).sum())
    return Statistic(mean, shares * (values - mean) * bessel(n_rows))


def bessel(n_rows: int) -> float:
    """Return the factor that makes up for measuring deviations from the rows' own mean."""
    return math.sqrt(n_rows / (n_rows - 1)) if n_rows > 1 else math.nan


def averaged(statistics: Sequence[Statistic]) -> Statistic:
    """Return the mean of those figures that are defined, such as one for each class."""
    defined = [each for each in statistics if not math.isnan(each.value)]
    if len(defined) < 2:
        return (defined or statistics)[0]
    # A class of one row has no variance to give, and must not cost the others theirs.
    terms = sum((np.nan_to_num(each.terms) for each in defined), np.zeros(1)) / len(defined)
    value, bias = np.mean([(each.value, each.bias) for each in defined], axis=0)
    return Statistic(float(value), terms, float(bias))
