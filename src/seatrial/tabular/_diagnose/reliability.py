"""Split conformal prediction: intervals for a regressor, sets for a classifier."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats
from seatrial.tabular._core.conformal import conformal_quantile
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.metrics import true_class_probability
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose.auxiliary import fit_booster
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
    covered: Bools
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


@dataclass(frozen=True, eq=False)
class Calibration:
    """The rows and settings on which every model is calibrated and evaluated alike.

    A regression has an `encoder`, for the features from which its interval's width is learnt.
    """

    rows: Rows
    evaluated: Rows
    encoder: Encoder | None
    alpha: float
    max_depth: int
    random_state: int

    def apply(self, outputs: tuple[Floats, Floats]) -> Conformal:
        """Take a model's output on the calibration rows, and on the evaluated ones."""
        (own, f), rows, y = outputs, self.rows, self.evaluated.y
        if self.encoder is None:
            scores = 1 - true_class_probability(rows.y, own)
            return _sets(y, f, conformal_quantile(scores, self.alpha, rows.weight))
        band = ResidualBand(
            self.encoder.encode(rows.frame),
            rows.y - own,
            rows.weight,
            alpha=self.alpha,
            max_depth=self.max_depth,
            rng=np.random.default_rng(self.random_state),
        )
        return band.intervals(self.encoder.encode(self.evaluated.frame), y, f)


def _sets(y: NDArray[Any], f: Floats, quantile: float) -> Conformal:
    """Give each row the classes whose score is within the quantile."""
    members = 1 - (np.column_stack([1 - f, f]) if f.ndim == 1 else f) <= quantile
    width = members.sum(axis=1, dtype=np.float64)
    return Conformal(members, width, members[np.arange(len(y)), y], quantile)
