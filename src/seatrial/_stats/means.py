"""How far chance can move a mean, given weights and rows that are not independent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from seatrial._arrays import Floats, Integers, Ints

# Each check's one-sided chance of a false alarm, which it divides among its comparisons.
ALPHA = 0.002
# Its one-sided chance of passing a fault that is just at its limit.
CLEARING = 0.05


def ratio(numerator: Any, denominator: Any) -> Floats:
    """Divide, giving NaN for a zero denominator."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator), np.float64)


def group_means(values: Floats, weight: Floats | None, codes: Integers, n_groups: int) -> Floats:
    """Return each group's weighted mean."""
    totals = np.bincount(codes, values if weight is None else values * weight, n_groups)
    return ratio(totals, np.bincount(codes, weight, n_groups))


def z_score(alpha: float) -> float:
    """Return the normal quantile that leaves `alpha` above it."""
    return float(-special.ndtri(alpha))


def narrowed(margin: Any, alpha: float = ALPHA) -> Any:
    """Turn a margin at level `alpha` into the one with which a pass must clear its limit."""
    return margin * z_score(CLEARING) / z_score(alpha)


@dataclass(frozen=True, eq=False)
class Means:
    """One mean per group of rows.

    Attributes
    ----------
    rows : ndarray
        How many rows each group has.
    size : ndarray
        How many independent, equally weighted rows it is worth.
    inflation : ndarray
        The factor, at least 1, by which blocks reduced that size.
    """

    mean: Floats
    variance: Floats
    rows: Ints
    size: Floats
    inflation: Floats
    z: float

    def margin(self, least_variance: ArrayLike = 0.0) -> Floats:
        """Return how far chance could have moved each mean: infinitely far with one row."""
        variance = np.maximum(self.variance, least_variance)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.size > 1, self.z * np.sqrt(variance / self.size), np.inf)


@dataclass(frozen=True, eq=False)
class SamplingDesign:
    """The weights of a sample's rows, and the ways in which they fall into dependent blocks."""

    weight: Floats | None = None
    blockings: tuple[Ints, ...] = ()

    def take(self, rows: NDArray[Any]) -> SamplingDesign:
        """Return the design of some of the rows."""
        weight = None if self.weight is None else self.weight[rows]
        return SamplingDesign(weight, tuple(blocks[rows] for blocks in self.blockings))

    @property
    def independent(self) -> SamplingDesign:
        """The same weights, with no blocks."""
        return SamplingDesign(self.weight)

    def inflation(self, values: Floats) -> float:
        """Return how many times the blocks raise the variance of the mean of all the rows."""
        if not self.blockings:
            return 1.0
        return float(self.means(values, np.zeros(len(values), np.intp), 1).inflation[0])

    def average(self, values: NDArray[Any]) -> float:
        """Return the weighted mean."""
        return float(np.average(values, weights=self.weight))

    def spread(self, values: NDArray[Any]) -> float:
        """Return the weighted variance."""
        return self.average((values - self.average(values)) ** 2)

    def margin(self, values: Floats, alpha: float = ALPHA) -> float:
        """Return how far chance could have moved the mean of all the rows."""
        return float(self.means(values, np.zeros(len(values), np.intp), 1, alpha).margin()[0])

    def means(self, values: Floats, codes: Integers, n_groups: int, alpha: float = ALPHA) -> Means:
        """Return each group's weighted mean, with what is needed to bound it at level `alpha`."""
        codes = codes.astype(np.intp, copy=False)
        mean = group_means(values, self.weight, codes, n_groups)
        deviation = values - np.nan_to_num(mean)[codes]
        variance = group_means(deviation**2, self.weight, codes, n_groups)
        rows = np.bincount(codes, minlength=n_groups)
        if self.weight is None:
            mass = size = rows.astype(np.float64)
        else:
            mass = np.asarray(np.bincount(codes, self.weight, n_groups), np.float64)
            size = np.nan_to_num(ratio(mass**2, np.bincount(codes, self.weight**2, n_groups)))
            deviation *= self.weight

        z, inflation = z_score(alpha), np.ones(n_groups)
        for blocks in self.blockings:
            reach = _block_margin(deviation, codes, n_groups, blocks, alpha)
            as_if_independent = z * mass * np.sqrt(ratio(variance, size))
            inflation = np.fmax(inflation, ratio(reach, as_if_independent) ** 2)
            # One block bounds nothing, even if its values agree and leave no variance to inflate.
            inflation[np.isinf(reach)] = np.inf
        return Means(mean, variance, rows, size / inflation, inflation, z)


def _block_margin(
    deviation: Floats,
    codes: Ints,
    n_groups: int,
    blocks: Ints,
    alpha: float,
) -> Floats:
    """Bound each group's total by the spread of its blocks' totals, on Student's t."""
    width = int(blocks.max()) + 1
    cells = codes * width + blocks
    totals = np.bincount(cells, deviation, n_groups * width).reshape(n_groups, width)
    n_blocks = np.count_nonzero(np.bincount(cells, None, totals.size).reshape(totals.shape), axis=1)
    freedom = np.maximum(n_blocks - 1, 1)
    error = np.sqrt((totals**2).sum(axis=1) * n_blocks / freedom)
    return np.where(n_blocks > 1, -special.stdtrit(freedom, alpha) * error, np.inf)
