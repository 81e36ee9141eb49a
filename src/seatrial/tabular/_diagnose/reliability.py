"""Split conformal prediction: intervals for a regressor, sets for a classifier."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatrial.tabular._diagnose.auxiliary import fit_booster
from seatrial.tabular._diagnose.conformal import conformal_quantile
from seatrial.tabular._diagnose.metrics import Floats, true_class_probability
from seatrial.tabular._diagnose.ranking import partition


@dataclass(frozen=True, eq=False)
class Conformal:
    """What conformal prediction says of each evaluated row.

    Attributes
    ----------
    bounds : ndarray
        Each row's lower and upper end or, for a classifier, which classes its set holds.
    quantile : float
        Infinite if there were too few calibration rows.
    """

    bounds: NDArray[Any]
    width: Floats
    covered: NDArray[np.bool_]
    quantile: float


class ResidualBand:
    """Conformalised quantile regression of the residual.

    Half the calibration rows fit its two quantiles, and the other half correct them.
    """

    def __init__(
        self,
        X: Floats,
        residual: Floats,
        weight: Floats | None,
        *,
        alpha: float,
        max_depth: int,
        rng: np.random.Generator,
    ) -> None:
        self.scoring, fitting = partition(len(X), 0.5, rng)
        fit_on = X[fitting], residual[fitting], None if weight is None else weight[fitting]
        self.models = [
            fit_booster(*fit_on, rng, loss="quantile", quantile=level, max_depth=max_depth)
            for level in (alpha / 2, 1 - alpha / 2)
        ]
        low, high = self._quantiles(X[self.scoring]).T
        scores = np.maximum(low - residual[self.scoring], residual[self.scoring] - high)
        self.quantile = conformal_quantile(
            scores, alpha, None if weight is None else weight[self.scoring]
        )

    def intervals(self, X: Floats, y: Floats, f: Floats) -> Conformal:
        """Put an interval around each prediction. An inverted one is empty."""
        offsets = self._quantiles(X) + np.array([-self.quantile, self.quantile])
        low, high = offsets.T
        covered = (low <= y - f) & (y - f <= high)
        bounds = f[:, np.newaxis] + offsets
        return Conformal(bounds, np.maximum(high - low, 0), covered, self.quantile)

    def _quantiles(self, X: Floats) -> Floats:
        # Separately fitted quantiles can cross.
        return np.sort(np.column_stack([model.predict(X) for model in self.models]), axis=1)


def set_quantile(y: NDArray[Any], f: Floats, weight: Floats | None, alpha: float) -> float:
    """Calibrate prediction sets on one minus the probability of the true class."""
    return conformal_quantile(1 - true_class_probability(y, f), alpha, weight)


def prediction_sets(y: NDArray[Any], f: Floats, quantile: float) -> Conformal:
    """Give each row the classes whose score is within the quantile."""
    members = 1 - (np.column_stack([1 - f, f]) if f.ndim == 1 else f) <= quantile
    width = members.sum(axis=1, dtype=np.float64)
    return Conformal(members, width, members[np.arange(len(y)), y], quantile)
