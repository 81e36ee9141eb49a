"""Trace each column that a pipeline produces back to the one column it came from."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import FeatureUnion, Pipeline

from seatrial._arrays import Ints
from seatrial.tabular._trees.ensemble import Unreadable
from seatrial.tabular._trees.probing import probe_sources

_ONE_TO_ONE = (
    preprocessing.Binarizer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)
_EVENLY_EXPANDING = (preprocessing.SplineTransformer, preprocessing.TargetEncoder)


def split_pipeline(estimator: Any) -> tuple[Pipeline | None, Any]:
    """Return a model's transformers, if it has any, and its final estimator.

    Searches, frozen estimators, thresholds and nested pipelines are opened on the way.
    """
    steps: list[Any] = []
    while True:
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
            estimator = getattr(estimator, "estimator_", estimator.estimator)
        elif isinstance(estimator, Pipeline):
            steps += [step for _, step in estimator.steps[:-1] if _transforms(step)]
            estimator = estimator.steps[-1][1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            named = [(f"step{position}", step) for position, step in enumerate(steps)]
            return (_FittedSteps(named) if steps else None), estimator


class _FittedSteps(Pipeline):  # type: ignore[misc]
    """Steps cut from a fitted pipeline, the last of which may have no state to show for it."""

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _transforms(step: Any) -> bool:
    # Resamplers act only during fitting.
    return hasattr(step, "transform") and not hasattr(step, "fit_resample")


def trace_sources(steps: Pipeline | None, X: Any, *, probe: bool = False) -> Ints:
    """Return, for each column that `steps` make of `X`, the position of its source column.

    Parameters
    ----------
    steps : Pipeline or None
    X : DataFrame or ndarray
        Real rows, as the pipeline takes them.
    probe : bool
        Whether a step of unknown kind may be traced by shuffling each column of `X` in turn.
        That shows how the step treats these rows, and proves nothing about others.

    Raises
    ------
    Unreadable
        If a step mixes columns, or may do so.
    """
    sources = np.arange(X.shape[1])
    if steps is None:
        return sources
    try:
        return _trace(steps, sources)
    except Unreadable:
        if not probe:
            raise
    is_frame = isinstance(X, pd.DataFrame)
    return probe_sources(
        lambda rows: steps.transform(rows if is_frame else rows.to_numpy()), pd.DataFrame(X)
    )


def _trace(step: Any, sources: Ints) -> Ints:
    """Return the sources of a step's outputs, given those of its inputs."""
    if isinstance(step, FrozenEstimator):
        return _trace(step.estimator, sources)
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            sources = _trace(inner, sources)
        return sources
    if isinstance(step, ColumnTransformer):
        return _trace_columns(step, sources)
    if isinstance(step, FeatureUnion):
        parts = [part for _, part in step.transformer_list if part != "drop"]
        return np.concatenate([_trace(part, sources) for part in parts])
    if not _transforms(step):
        return sources
    # A subclass defined elsewhere may do anything.
    inputs = _inputs(step, len(sources)) if type(step).__module__.startswith("sklearn.") else None
    if inputs is None:
        raise Unreadable(f"its step {type(step).__name__} may mix columns")
    return sources[inputs]


def _trace_columns(step: Any, sources: Ints) -> Ints:
    traced = np.empty(max(span.stop for span in step.output_indices_.values()), dtype=np.intp)
    for name, part, _ in step.transformers_:
        span = step.output_indices_[name]
        if span.stop > span.start:
            given = sources[step._transformer_to_input_indices[name]]
            # Whatever is made from one column belongs to it.
            traced[span] = given[0] if (given == given[0]).all() else _trace(part, given)
    return traced


def _inputs(step: Any, width: int) -> Ints | None:
    """Return the input behind each output of one of scikit-learn's own transformers."""
    each = np.arange(width)
    if isinstance(step, _ONE_TO_ONE):
        return each
    if isinstance(step, preprocessing.FunctionTransformer):
        elementwise = isinstance(step.func, np.ufunc) and step.func.signature is None
        return each if step.func is None or elementwise else None
    if isinstance(step, preprocessing.OneHotEncoder):
        return np.repeat(each, step._n_features_outs)
    if isinstance(step, preprocessing.KBinsDiscretizer):
        return each if step.encode == "ordinal" else np.repeat(each, step.n_bins_)
    if isinstance(step, _EVENLY_EXPANDING):
        return np.repeat(each, len(step.get_feature_names_out()) // width)
    if isinstance(step, SelectorMixin):
        return np.flatnonzero(step.get_support())
    if isinstance(step, MissingIndicator):
        return np.asarray(step.features_)
    if isinstance(step, SimpleImputer):
        kept = each if step.keep_empty_features else each[pd.notna(step.statistics_)]
        return np.append(kept, step.indicator_.features_) if step.add_indicator else kept
    return None
