"""A classifier's curves and confusion matrix, all weighted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from seatrial._arrays import Floats
from seatrial._render.charts import Chart
from seatrial.tabular._core.metrics import predicted_labels
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose import plots


def roc(split: Rows, f: Floats, classes: Sequence[Any]) -> Chart:
    """Draw the ROC curve of class 1, or of each class against the rest."""
    curves = {}
    for label, actual, scores in _contests(split, f, classes):
        false_rate, true_rate, _ = roc_curve(actual, scores, sample_weight=split.weight)
        curves[f"Class {label}: AUC {auc(false_rate, true_rate):.3f}"] = false_rate, true_rate
    return plots.paths(
        curves,
        title=f"ROC curve on {split.name}",
        x_title="False positive rate",
        y_title="True positive rate",
        reference=([0, 1], [0, 1]),
    )


def precision_recall(split: Rows, f: Floats, classes: Sequence[Any]) -> Chart:
    """Draw precision against recall, over the share of class 1 if there are two classes."""
    curves, reference = {}, None
    for label, actual, scores in _contests(split, f, classes):
        precision, recall, _ = precision_recall_curve(actual, scores, sample_weight=split.weight)
        # The last point is a convention, and belongs to no cutoff.
        curves[f"Class {label}"] = recall[:-1], precision[:-1]
        if f.ndim == 1:
            reference = [0, 1], [np.average(actual, weights=split.weight)] * 2
    title = f"Precision and recall on {split.name}"
    return plots.paths(
        curves, title=title, x_title="Recall", y_title="Precision", reference=reference
    )


def confusion(split: Rows, f: Floats, classes: Sequence[Any], rows: str | None = None) -> Chart:
    """Draw the count, or the weight, of each pair of true and predicted class."""
    k = len(classes)
    return plots.marked_grid(
        list(classes) * k,
        [label for label in classes for _ in classes],
        np.bincount(split.y * k + predicted_labels(f), split.weight, k * k).astype(np.float64),
        title=f"Confusion matrix on {rows or split.name}",
        x_title="Predicted class",
        y_title="True class",
        value_title="Rows" if split.weight is None else "Weight",
    )


def _contests(split: Rows, f: Floats, classes: Sequence[Any]) -> Iterator[tuple[Any, Any, Floats]]:
    """Yield each class that has rows both in it and outside it, with its truth and its scores."""
    for k in [1] if f.ndim == 1 else range(len(classes)):
        if np.bincount(split.y == k, split.weight, 2).all():
            yield classes[k], split.y == k, f if f.ndim == 1 else f[:, k]
