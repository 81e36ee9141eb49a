"""Weighted accuracy metrics, overall or for many groups of rows at once.

``y`` holds targets or, for a classifier, class positions. ``f`` holds predictions, the
probability of class 1, or (for more than two classes) one column of probabilities per class.
An undefined figure is NaN.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats, Integers, Ints
from seatrial._stats.means import group_means, ratio
from seatrial._stats.ranking import Ranking
from seatrial.tabular._core.auc import pair_counter

GroupScorer = Callable[[Integers, int], Floats]

REGRESSION_METRICS = ("MSE", "MAE", "R2")
CLASSIFICATION_METRICS = ("AUC", "ACC", "F1", "LogLoss", "Precision", "Recall", "Brier")
RANK_METRICS = ("AUC", "Gini", "KS", "AP")
HIGHER_IS_WORSE = frozenset({"MSE", "MAE", "LogLoss", "Brier", "Deviance", "Width"})

# Differences this small are rounding, and a tie is never a weakness.
_TIE = 1e-12


class CallableMetric(Protocol):
    """A metric that is not one of ours. As text, it is its name."""

    reads_probabilities: bool

    @property
    def higher_is_worse(self) -> bool: ...

    def group_scorer(self, y: NDArray[Any], f: Floats, weight: Floats | None) -> GroupScorer: ...


Metric = str | CallableMetric


def score(metric: Metric, y: NDArray[Any], f: Floats, weight: Floats | None = None) -> float:
    """Return one metric over all rows.

    Examples
    --------
    >>> score("AUC", np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.4, 0.8]))
    0.875
    """
    return overall(group_scorer(metric, y, f, weight), len(y))


def group_scorer(
    metric: Metric, y: NDArray[Any], f: Floats, weight: Floats | None = None
) -> GroupScorer:
    """Prepare the rows once, and return ``scores(codes, n_groups)`` for any grouping of them."""
    if not isinstance(metric, str):
        return metric.group_scorer(y, f, weight)
    if metric == "R2":
        return lambda codes, n: _r2(y, f, weight, codes, n)
    if metric == "Gini":
        areas = group_scorer("AUC", y, f, weight)
        return lambda codes, n: 2 * areas(codes, n) - 1
    if metric not in (*RANK_METRICS, "F1", "Precision", "Recall"):
        return mean_scorer(row_scores(metric, y, f), weight)
    labels = predicted_labels(f)
    per_class = [
        _rank_scorer(metric, y == k, f if f.ndim == 1 else f[:, k], weight)
        if metric in RANK_METRICS
        else _rate_scorer(metric, y == k, labels == k, weight)
        for k in ([1] if f.ndim == 1 else range(f.shape[1]))
    ]
    return lambda codes, n: defined_mean(np.array([scores(codes, n) for scores in per_class]))


def row_scores(metric: str, y: NDArray[Any], f: Floats) -> Floats:
    """Return what MSE, MAE, Brier, LogLoss, ACC or a classifier's Deviance averages."""
    match metric:
        case "MSE" | "Brier" if f.ndim == 1:
            return np.asarray((y - f) ** 2, dtype=np.float64)
        case "Brier":
            return np.asarray(np.einsum("ij,ij->i", f, f) - 2 * true_class_probability(y, f) + 1)
        case "MAE":
            return np.asarray(np.abs(y - f), dtype=np.float64)
        case "ACC":
            return np.asarray(predicted_labels(f) == y, dtype=np.float64)
        case "Deviance":
            return 2 * row_scores("LogLoss", y, f)
        case "LogLoss":
            eps = np.finfo(np.float64).eps
            return np.asarray(-np.log(np.clip(true_class_probability(y, f), eps, 1 - eps)))
    raise ValueError(f"{metric} is not an average over rows.")


def predicted_labels(f: Floats) -> Ints:
    """Return each row's most probable class. An even chance of two classes gives class 0."""
    return (f > 0.5).astype(np.intp) if f.ndim == 1 else f.argmax(axis=1)


def true_class_probability(y: NDArray[Any], f: Floats) -> Floats:
    """Return the probability that each row gave to its own class."""
    if f.ndim == 1:
        return np.where(y == 1, f, 1 - f)
    return np.asarray(f[np.arange(len(y)), y.astype(np.intp)])


def overall(scores: GroupScorer, n_rows: int) -> float:
    """Apply a group scorer to all rows as one group."""
    return float(scores(np.zeros(n_rows, dtype=np.uint8), 1)[0])


def mean_scorer(values: Floats, weight: Floats | None) -> GroupScorer:
    """Return a group scorer that averages a figure per row."""
    if weight is not None:
        # A row of no weight counts for nothing, even if its figure is infinite.
        values = np.where(weight > 0, values, 0)
    return lambda codes, n: group_means(values, weight, codes, n)


def weighted_mean(values: NDArray[Any], weight: Floats | None) -> float:
    """Return the weighted mean, or NaN if no row has weight."""
    return overall(mean_scorer(values.astype(np.float64), weight), len(values))


def weighted_mean_and_sd(values: Floats, weight: Floats | None) -> tuple[float, float]:
    """Return the weighted mean and standard deviation (ddof 0) of the finite values."""
    counted = np.isfinite(values) if weight is None else np.isfinite(values) & (weight > 0)
    if not counted.any():
        return np.nan, np.nan
    values, weight = values[counted], None if weight is None else weight[counted]
    # Measured from one of the values, a constant's spread is exactly zero.
    shifted = values - values[0]
    offset = np.average(shifted, weights=weight)
    variance = np.average((shifted - offset) ** 2, weights=weight)
    return float(values[0] + offset), float(np.sqrt(variance))


def defined_mean(values: Floats) -> Floats:
    """Average over the first axis, leaving out NaN."""
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))


def badness(metric: Metric, values: Any) -> Floats:
    """Sign a metric's values, or its gaps, so that higher is worse."""
    is_loss = metric in HIGHER_IS_WORSE if isinstance(metric, str) else metric.higher_is_worse
    return np.asarray(values, dtype=np.float64) * (1 if is_loss else -1)


def is_worse(metric: Metric, values: Any, threshold: float) -> Bools:
    """Say which values are worse than the threshold. Ties and NaN are not."""
    with np.errstate(invalid="ignore"):  # Two infinite widths.
        return np.asarray(badness(metric, values) - badness(metric, threshold) > _TIE)


def order_by_badness(metric: Metric, values: Any) -> Ints:
    """Return the order from worst to best, with NaN last."""
    return np.argsort(-badness(metric, values), kind="stable")


def _r2(y: Floats, f: Floats, weight: Floats | None, codes: Integers, n: int) -> Floats:
    # Measured from one of its own targets, a constant group's spread is exactly zero.
    anchor = np.zeros(n)
    counted = slice(None) if weight is None else weight > 0
    anchor[codes[counted]] = y[counted]
    shifted = y - anchor[codes]
    centred = shifted - group_means(shifted, weight, codes, n)[codes]
    spread = group_means(centred**2, weight, codes, n)
    return 1 - ratio(group_means((y - f) ** 2, weight, codes, n), spread)


def _rate_scorer(metric: str, actual: Bools, called: Bools, weight: Floats | None) -> GroupScorer:
    outcome = 2 * actual + called

    def scores(codes: Integers, n: int) -> Floats:
        cells = np.bincount(4 * codes.astype(np.intp) + outcome, weight, 4 * n).reshape(n, 4)
        _, false_alarms, misses, hits = cells.T
        errors = {"Precision": false_alarms, "Recall": misses, "F1": (false_alarms + misses) / 2}
        return ratio(hits, hits + errors[metric])

    return scores


def _rank_scorer(metric: str, positive: Bools, f: Floats, weight: Floats | None) -> GroupScorer:
    if metric == "AUC":
        count = pair_counter(positive, f, weight)
        return lambda codes, n: ratio(*count(codes, n))

    def of_group(rows: Ints) -> float:
        ranking = Ranking(positive[rows], f[rows], None if weight is None else weight[rows])
        return ranking.ks_value if metric == "KS" else ranking.average_precision().value

    def scores(codes: Integers, n: int) -> Floats:
        ends = np.cumsum(np.bincount(codes, minlength=n))[:-1]
        return np.array([of_group(rows) for rows in np.split(np.argsort(codes), ends)])

    return scores
