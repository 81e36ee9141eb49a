"""Ways to rank rows from the most to the least adverse."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from seatrial._arrays import Floats, Ints
from seatrial._progress import track
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.metrics import Metric, order_by_badness, true_class_probability
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.weights import fit_weight
from seatrial.tabular._diagnose.auxiliary import class_probabilities, fit_booster, seed_from
from seatrial.tabular._diagnose.ranking import folds, top_fraction

_HARD_SHARE = 0.3
_N_FOLDS = 5


def cluster_labels(train: Rows, split: Rows, n_clusters: int, rng: np.random.Generator) -> Ints:
    """Assign rows to the k-means clusters of the train split."""
    encoder = Encoder.of(train)
    kmeans = KMeans(n_clusters, n_init=10, random_state=seed_from(rng))
    kmeans.fit(encoder.encode(train.frame), sample_weight=fit_weight(train.weight))
    return np.asarray(kmeans.predict(encoder.encode(split.frame)), dtype=np.intp)


def cluster_adversity(metric: Metric, scores: Floats, labels: Ints) -> Floats:
    """Give each row a figure that is higher the worse its cluster scores, and lowest for NaN."""
    place = np.argsort(order_by_badness(metric, scores))
    return -place[labels].astype(np.float64)


def squared_mahalanobis(train: Rows, split: Rows) -> Floats:
    """Return each row's squared distance from the train centre, in the directions that vary."""
    encoder = Encoder.of(train)
    X = encoder.encode(train.frame)
    covariance = np.atleast_2d(np.cov(X, rowvar=False, ddof=0, aweights=train.weight))
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > 1e-10 * variances.max()
    centre = np.average(X, axis=0, weights=train.weight)
    scores = (encoder.encode(split.frame) - centre) @ axes[:, kept]
    return np.asarray((scores**2 / variances[kept]).sum(axis=1))


def hardness(train: Rows, split: Rows, n_classes: int, rng: np.random.Generator) -> Floats:
    """Return each row's chance of being among those that an auxiliary booster gets most wrong.

    ``n_classes`` is 0 for regression. No booster scores a row that it was fitted on.
    """
    encoder = Encoder.of(train)
    X_train, X = encoder.encode(train.frame), encoder.encode(split.frame)
    in_train = split.positions_in(train)
    seen = in_train >= 0
    f = np.empty((len(split), n_classes) if n_classes else len(split))
    if seen.any():
        f[seen] = _out_of_fold(X_train, train.y, train.weight, n_classes, rng)[in_train[seen]]
    if not seen.all():
        f[~seen] = _fit_predict(X_train, train.y, train.weight, X[~seen], n_classes, rng)
    error = 1 - true_class_probability(split.y, f) if n_classes else np.abs(split.y - f)
    hard = np.zeros(len(split), dtype=np.intp)
    hard[top_fraction(error, _HARD_SHARE, rng)] = 1
    return _out_of_fold(X, hard, split.weight, 2, rng)[:, 1]


def _out_of_fold(
    X: Floats, y: NDArray[Any], weight: Floats | None, n_classes: int, rng: np.random.Generator
) -> Floats:
    f = np.empty((len(y), n_classes) if n_classes else len(y))
    for fitting, held in track(list(folds(len(y), _N_FOLDS, rng)), "Finding hard rows"):
        fold_weight = fit_weight(weight, fitting)
        f[held] = _fit_predict(X[fitting], y[fitting], fold_weight, X[held], n_classes, rng)
    return f


def _fit_predict(
    X: Floats,
    y: NDArray[Any],
    weight: Floats | None,
    X_new: Floats,
    n_classes: int,
    rng: np.random.Generator,
) -> Floats:
    booster = fit_booster(X, y, weight, rng, classify=n_classes > 0, max_iter=100, max_depth=5)
    if n_classes:
        return class_probabilities(booster, X_new, n_classes)
    return np.asarray(booster.predict(X_new))
