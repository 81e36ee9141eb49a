"""The gates of a mixture of experts: each says how surely a row belongs to one cluster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

from seatrial._arrays import Bools, Floats, Ints
from seatrial.tabular._core.links import respond

Splits = Sequence[tuple[Ints, Ints]]

# With fewer rows on either side, held-out scores say too little to calibrate on.
_ROWS_TO_CALIBRATE = 10


@dataclass(frozen=True)
class Gate:
    """The log-odds of belonging to one cluster: a booster's margin on some columns, calibrated."""

    booster: Any
    columns: list[int]
    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def fit(
        cls,
        booster: Any,
        columns: list[int],
        inputs: Floats,
        inside: Bools,
        weight: Floats | None,
        splits: Splits,
    ) -> Gate:
        """Fit on all rows, and calibrate on the held-out scores of `splits` if they allow it."""

        def can_fit(rows: Ints) -> bool:
            return len(set(inside[rows])) == 2 and not np.isnan(inputs[rows]).all(axis=0).any()

        if not splits or not all(can_fit(rows) for rows, _ in splits):
            return cls(booster.fit(inputs, inside, weight), columns)
        calibration = CalibratedClassifierCV(booster, method="sigmoid", cv=splits, ensemble=False)
        [fitted] = calibration.fit(inputs, inside, weight).calibrated_classifiers_
        [sigmoid] = fitted.calibrators
        return cls(fitted.estimator, columns, -float(sigmoid.a_), -float(sigmoid.b_))

    def log_odds(self, matrix: Floats) -> Floats:
        margin = self.booster.decision_function(matrix[:, self.columns])
        return np.asarray(self.slope * margin + self.offset)


def calibration_splits(inside: Bools, folds: int | Ints, random_state: Any) -> Splits:
    """Split by a number of folds, or by each row's fold. A tiny cluster gets no splits."""
    fewest = min(inside.sum(), (~inside).sum())
    if fewest < _ROWS_TO_CALIBRATE:
        return []
    if isinstance(folds, np.ndarray):
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
    splitter = StratifiedKFold(min(folds, fewest), shuffle=True, random_state=random_state)
    return list(splitter.split(inside, inside))


def gate_shares(log_odds: Floats) -> Floats:
    """Turn the gates' log-odds, one gate to each entry of the first axis, into shares of 1."""
    chances = respond(log_odds, "logit")
    chances += np.finfo(np.float64).tiny
    chances /= chances.sum(axis=0)
    return chances
