"""Outcomes and predictions as a test of bias counts them, row by row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from seatrial._arrays import Floats

LEAST_RISK = 1e-6


@dataclass(frozen=True, eq=False)
class Counting:
    """What is set against what in each row. It holds no rows, and so serves for any others.

    Attributes
    ----------
    complement : bool
        Whether to count the rows that lack the outcome.
    level : float or None
        The quantile that is predicted. One of the `common` outcomes within `tolerance` ties it.
    power, unit, dispersion : float
        An amount's variance is `dispersion` times that power of its prediction, in `unit`.
    """

    is_share: bool
    complement: bool = False
    level: float | None = None
    common: tuple[float, ...] = ()
    tolerance: float = 0.0
    power: float | None = None
    unit: float = 1.0
    dispersion: float = 1.0

    def pair(self, y: Floats, predicted: Floats) -> tuple[Floats, Floats, Floats | None]:
        """Return what was observed, what was expected, and which rows tie with a quantile."""
        if self.level is None:
            return (1 - y, 1 - predicted, None) if self.complement else (y, predicted, None)
        beyond = (y - predicted) * (-1 if self.level < 0.5 else 1)
        tied = np.abs(beyond) <= np.isin(y, self.common) * self.tolerance
        expected = np.full(len(y), min(self.level, 1 - self.level))
        return ((beyond > 0) & ~tied).astype(np.float64), expected, tied.astype(np.float64)

    def variance(self, expected: Floats, w: Floats | float) -> Floats:
        """Return the variance of each row's weighted outcome, if the model's form is right."""
        if self.is_share:
            risk = expected.clip(LEAST_RISK, 1 - LEAST_RISK)
            return np.asarray(w * w * risk * (1 - risk))
        if self.power is None:
            return np.broadcast_to(w * w * self.dispersion, len(expected))
        shape = np.maximum(expected / self.unit, 0.05) ** self.power
        return np.asarray(w * shape * self.dispersion)
