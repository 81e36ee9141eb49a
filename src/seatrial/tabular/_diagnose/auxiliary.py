"""Auxiliary models: fitted by a diagnosis to describe errors, and never the model on trial."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from seatrial._arrays import Floats
from seatrial.tabular._core.weights import fit_weight, prebinned


def seed_from(rng: np.random.Generator) -> int:
    """Draw a ``random_state`` for a scikit-learn estimator."""
    return int(rng.integers(2**31))


def fit_booster(
    X: Floats,
    y: NDArray[Any],
    weight: Floats | None,
    rng: np.random.Generator,
    *,
    classify: bool = False,
    **options: Any,
) -> Any:
    """Fit scikit-learn's histogram boosting for all its iterations."""
    kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    booster = kind(early_stopping=False, random_state=seed_from(rng), **options)
    if (weight := fit_weight(weight)) is not None:
        X = prebinned(X, weight, booster.max_bins)
    return booster.fit(X, y, sample_weight=weight)


def class_probabilities(classifier: Any, X: NDArray[Any], n_classes: int) -> Floats:
    """Predict every class, also those that the classifier's rows did not hold."""
    probabilities = np.zeros((len(X), n_classes))
    seen = classifier.classes_.astype(np.intp)
    probabilities[:, seen] = classifier.predict_proba(X) if len(seen) > 1 else 1.0
    return probabilities


def booster_splits(booster: Any) -> NDArray[Any]:
    """Return a record per split, with ``feature_idx``, ``num_threshold`` and ``gain``."""
    # scikit-learn has no public view of these trees; a test holds this one to their predictions.
    nodes = np.concatenate([tree.nodes for stage in booster._predictors for tree in stage])
    return np.asarray(nodes[nodes["is_leaf"] == 0])
