"""Read scikit-learn's histogram boosting, gradient boosting, forests and single trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.links import Link
from seatrial.tabular._trees.ensemble import (
    LEAF,
    NUMERIC,
    Encoding,
    Ensemble,
    TreeModel,
    Unreadable,
    number_nodes,
    set_bits,
    subset_table,
)

_HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
KINDS = (*_HISTOGRAM, *_BOOSTING, *_FORESTS, *_TREES)

# The link of each loss, and what the raw score is multiplied by on its way there.
_LINKS: dict[str, tuple[Link, float]] = {
    "IdentityLink": ("identity", 1.0),
    "LogLink": ("log", 1.0),
    "LogitLink": ("logit", 1.0),
    "HalfLogitLink": ("logit", 2.0),
    "MultinomialLogit": ("softmax", 1.0),
}


def read(estimator: Any, sample: Any) -> TreeModel:
    """Read an estimator of one of the `KINDS`."""
    if isinstance(estimator, _HISTOGRAM):
        return _read_histogram(estimator)
    if isinstance(estimator, _BOOSTING):
        return _read_boosting(estimator)
    return _read_forest(estimator)


def _link(estimator: Any) -> tuple[Link, float]:
    name = type(estimator._loss.link).__name__
    if name not in _LINKS:
        raise Unreadable(f"its loss has an unknown link, {name}")
    return _LINKS[name]


def _by_class(whole: Ensemble, intercepts: Floats) -> tuple[Ensemble, ...]:
    """Part boosted trees, which take the classes in turn."""
    return tuple(
        replace(whole, roots=whole.roots[k :: len(intercepts)], intercept=float(intercept))
        for k, intercept in enumerate(intercepts)
    )


def _read_histogram(estimator: Any) -> TreeModel:
    predictors = [predictor for stage in estimator._predictors for predictor in stage]
    sizes = [len(predictor.nodes) for predictor in predictors]
    roots, first = number_nodes(sizes)
    # Joined as bytes: numpy copies records field by field, which is slow.
    nodes = np.frombuffer(
        b"".join(predictor.nodes.tobytes() for predictor in predictors), predictors[0].nodes.dtype
    )
    bitsets = [predictor.raw_left_cat_bitsets for predictor in predictors]
    first_subset = np.repeat(number_nodes([len(each) for each in bitsets])[0], sizes)
    order, levels = _histogram_columns(estimator)
    link, scale = _link(estimator)
    is_leaf = nodes["is_leaf"] > 0
    whole = Ensemble(
        roots=roots,
        left=np.where(is_leaf, LEAF, first + nodes["left"]),
        right=np.where(is_leaf, LEAF, first + nodes["right"]),
        column=order[nodes["feature_idx"]],
        threshold=nodes["num_threshold"].copy(),
        missing_left=nodes["missing_go_to_left"] > 0,
        subset=np.where(nodes["is_categorical"], first_subset + nodes["bitset_idx"], NUMERIC),
        subsets=subset_table([set_bits(words) for each in bitsets for words in each]),
        value=np.where(is_leaf, nodes["value"], 0.0),
        cover=nodes["count"].astype(np.float64),
        scale=scale,
    )
    return TreeModel(
        library="histogram boosting",
        ensembles=_by_class(whole, scale * estimator._baseline_prediction.ravel()),
        link=link,
        encoding=Encoding(levels=levels),
        source=np.arange(estimator.n_features_in_),
    )


def _histogram_columns(estimator: Any) -> tuple[Ints, dict[int, pd.Index]]:
    """Return the input column behind each of the trees' own, which put categories first."""
    if estimator.is_categorical_ is None:
        return np.arange(estimator.n_features_in_), {}
    categorical = np.flatnonzero(estimator.is_categorical_)
    categories = estimator._preprocessor.named_transformers_["encoder"].categories_
    levels = {
        int(position): pd.Index(known).dropna()
        for position, known in zip(categorical, categories, strict=True)
    }
    return np.r_[categorical, np.flatnonzero(~estimator.is_categorical_)], levels


def _read_boosting(estimator: Any) -> TreeModel:
    start = estimator.init_
    if not isinstance(start, str | DummyClassifier | DummyRegressor):
        raise Unreadable(f"it starts from another model, {type(start).__name__}")
    width = estimator.n_features_in_
    link, scale = _link(estimator)
    intercepts = estimator._raw_predict_init(np.zeros((1, width), np.float32)).ravel()
    structures = [stage.tree_ for stage in estimator.estimators_.ravel()]
    whole = _ensemble(structures, output=0, scale=scale * estimator.learning_rate)
    return TreeModel(
        library="gradient boosting",
        ensembles=_by_class(whole, scale * intercepts),
        link=link,
        encoding=Encoding(single_precision=True),
        source=np.arange(width),
    )


def _read_forest(estimator: Any) -> TreeModel:
    if estimator.n_outputs_ != 1:
        raise Unreadable("it predicts several targets")
    single = isinstance(estimator, _TREES)
    structures = [each.tree_ for each in ([estimator] if single else estimator.estimators_)]
    n_classes = estimator.n_classes_ if is_classifier(estimator) else 1
    first = _ensemble(structures, output=int(n_classes == 2), scale=1 / len(structures))
    others = range(1, n_classes) if n_classes > 2 else ()
    return TreeModel(
        library="decision tree" if single else "forest",
        ensembles=(first, *(replace(first, value=_values(structures, k)) for k in others)),
        link="identity",
        encoding=Encoding(single_precision=True),
        source=np.arange(estimator.n_features_in_),
    )


def _values(structures: Sequence[Any], output: int) -> Floats:
    return np.concatenate([each.value[:, 0, output] for each in structures])


def _ensemble(structures: Sequence[Any], *, output: int, scale: float) -> Ensemble:
    def gathered(name: str) -> Any:
        return np.concatenate([getattr(each, name) for each in structures])

    roots, first = number_nodes([each.node_count for each in structures])
    left = gathered("children_left")
    is_leaf = left < 0
    return Ensemble(
        roots=roots,
        left=np.where(is_leaf, LEAF, first + left),
        right=np.where(is_leaf, LEAF, first + gathered("children_right")),
        column=np.maximum(gathered("feature"), 0),
        threshold=gathered("threshold"),
        missing_left=gathered("missing_go_to_left") > 0,
        subset=np.broadcast_to(np.intp(NUMERIC), left.shape),
        subsets=subset_table([]),
        value=_values(structures, output),
        cover=gathered("weighted_n_node_samples"),
        scale=scale,
    )
