"""Clusters of rows whose errors an auxiliary model explains in the same way."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor

from seatrial._arrays import Floats, Integers, Ints
from seatrial._stats.means import group_means, ratio
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.weights import fit_weight
from seatrial.tabular._diagnose.auxiliary import booster_splits, fit_booster, seed_from
from seatrial.tabular._diagnose.medoids import k_medoids
from seatrial.tabular._diagnose.ranking import count_of, partition

# Trajectories and leaves take a value per row and tree, so only this many rows are held at once.
BLOCK = 50_000
_N_COMPONENTS = 10
_WORST_SHARE = 0.1


@dataclass(frozen=True)
class ClusterSettings:
    """How to cluster: ``method`` is ``"ltc"`` or ``"rf"``."""

    method: str
    n_clusters: int
    n_estimators: int
    max_depth: int
    kmedoids_method: str
    sample_size: int

    def fit(
        self, X: Floats, response: Floats, weight: Floats | None, rng: np.random.Generator
    ) -> TrajectoryClusters | ProximityClusters:
        kind = TrajectoryClusters if self.method == "ltc" else ProximityClusters
        return kind(self, X, response, weight, rng)


class TrajectoryClusters:
    """K-means on the principal components of each row's prediction after each boosting stage."""

    def __init__(
        self,
        settings: ClusterSettings,
        X: Floats,
        response: Floats,
        weight: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        self._booster = fit_booster(
            X,
            response,
            weight,
            rng,
            max_iter=settings.n_estimators,
            max_depth=settings.max_depth,
            min_samples_leaf=max(20, count_of(0.02, len(X))),
        )
        splits = booster_splits(self._booster)
        gains = np.bincount(splits["feature_idx"], splits["gain"], X.shape[1])
        self.gains = gains.astype(np.float64)

        rows = rng.permutation(len(X))[:BLOCK]
        paths, weight = self._trajectories(X[rows]), fit_weight(weight, rows)
        self._centre = np.average(paths, axis=0, weights=weight)
        covariance = np.atleast_2d(np.cov(paths, rowvar=False, ddof=0, aweights=weight))
        self._axes = np.linalg.eigh(covariance)[1][:, -_N_COMPONENTS:]
        n_clusters = min(settings.n_clusters, len(np.unique(paths[:, -1])))
        self._kmeans = KMeans(n_clusters, n_init=10, random_state=seed_from(rng))
        self._kmeans.fit((paths - self._centre) @ self._axes, sample_weight=weight)

    def label_block(self, X: Floats) -> Ints:
        components = (self._trajectories(X) - self._centre) @ self._axes
        return np.asarray(self._kmeans.predict(components), dtype=np.intp)

    def _trajectories(self, X: Floats) -> Floats:
        return np.column_stack(list(self._booster.staged_predict(X)))


class ProximityClusters:
    """K-medoids on the number of a forest's trees in which two rows part."""

    def __init__(
        self,
        settings: ClusterSettings,
        X: Floats,
        response: Floats,
        weight: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        self._forest = RandomForestRegressor(
            settings.n_estimators,
            max_depth=settings.max_depth,
            # Without a floor, trees spend their few splits on isolating single large errors.
            min_samples_leaf=max(5, count_of(0.005, min(len(X), BLOCK))),
            max_features=0.5,
            max_samples=min(len(X), BLOCK),
            random_state=seed_from(rng),
        ).fit(X, response, sample_weight=fit_weight(weight))
        trees = [each.tree_ for each in self._forest.estimators_]
        self.gains = np.sum(
            [tree.compute_feature_importances(normalize=False) for tree in trees], axis=0
        )

        leaves = self._forest.apply(X[rng.permutation(len(X))[: settings.sample_size]])
        distances = _partings(leaves, leaves)
        self._medoids = leaves[k_medoids(distances, settings.n_clusters, settings.kmedoids_method)]

    def label_block(self, X: Floats) -> Ints:
        return np.asarray(_partings(self._forest.apply(X), self._medoids).argmin(axis=1))


@dataclass(frozen=True)
class ClusterAssigner:
    """Give the cluster of each row of a frame, or of an array of the active features."""

    encoder: Encoder
    clusters: TrajectoryClusters | ProximityClusters

    def __call__(self, X: Any) -> Ints:
        features = list(self.encoder.features)
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X), columns=features)
        return assign(self.clusters, self.encoder.encode(frame))


def assign(clusters: TrajectoryClusters | ProximityClusters, X: Floats) -> Ints:
    """Return the cluster of each encoded row."""
    starts = range(0, len(X), BLOCK)
    return np.concatenate([clusters.label_block(X[start : start + BLOCK]) for start in starts])


def holdout_lift(
    settings: ClusterSettings,
    X: Floats,
    response: Floats,
    weight: Floats | None,
    rng: np.random.Generator,
) -> float:
    """Return how far the worst clusters of one half exceed the mean response on the other.

    Clusters fitted to errors look bad on their own rows even if the errors are noise. On fresh
    rows, noise gives 1.
    """
    fitting, held = partition(len(X), 0.5, rng)
    own_weight, held_weight = fit_weight(weight, fitting), fit_weight(weight, held)
    clusters = settings.fit(X[fitting], response[fitting], own_weight, rng)
    own, k = assign(clusters, X[fitting]), settings.n_clusters
    worst_first = np.argsort(-group_means(response[fitting], own_weight, own, k), kind="stable")
    covered = np.cumsum(np.bincount(own, minlength=k)[worst_first])
    worst = worst_first[: np.searchsorted(covered, count_of(_WORST_SHARE, len(own))) + 1]
    in_worst = np.isin(assign(clusters, X[held]), worst).astype(np.intp)
    lifted = group_means(response[held], held_weight, in_worst, 2)[1]
    return float(ratio(lifted, np.average(response[held], weights=held_weight)))


def _partings(leaves: Ints, others: Ints) -> Integers:
    counts = np.zeros((len(leaves), len(others)), dtype=np.min_scalar_type(leaves.shape[1]))
    compact = np.min_scalar_type(max(leaves.max(), others.max()))
    for mine, theirs in zip(
        leaves.T.astype(compact, "C"), others.T.astype(compact, "C"), strict=True
    ):
        counts += mine[:, np.newaxis] != theirs
    return counts
