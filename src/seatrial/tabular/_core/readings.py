"""What each metric reads of a classifier: its probabilities, its labels or its ranking."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.metrics import RANK_METRICS, Metric
from seatrial.tabular._core.model import BoundModel

#: Stand-ins for whatever reads labels or ranks without being a metric, such as a chart.
LABELS, RANKS = "ACC", "AUC"

_READS_LABELS = frozenset({"ACC", "F1", "Precision", "Recall"})


def reading_of(metric: Metric | None, model: BoundModel) -> str | None:
    """Return `LABELS` or `RANKS`, or None if the metric reads the predictions as they are."""
    if metric is None or model.classes is None:
        return None
    if isinstance(metric, str):
        reads_labels, reads_ranks = metric in _READS_LABELS, metric in RANK_METRICS
    else:
        reads_labels, reads_ranks = not metric.reads_probabilities, "auc" in str(metric).lower()
    if reads_labels:
        return LABELS
    # scikit-learn's AUC takes any scores for two classes, but only probabilities for more.
    takes_scores = isinstance(metric, str) or len(model.classes) == 2
    return RANKS if reads_ranks and takes_scores and model.has_decision_function else None


def read(
    reading: str | None,
    model: BoundModel,
    frame: pd.DataFrame,
    predicted: Floats,
    cutoff: float | None,
    positive_label: Any,
) -> Floats:
    """Return one reading in the shape of `predicted`. A label is a probability of 1."""
    if reading is None:
        return predicted
    if reading == RANKS:
        return model.ranks(frame, predicted)
    labels = model.decide(frame, predicted, cutoff, positive_label)
    return labels.astype(np.float64) if predicted.ndim == 1 else np.eye(predicted.shape[1])[labels]
