"""Find the columns of whole numbers to which a model must not be given fractions."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._trees.readers.sklearn import KINDS
from seatrial.tabular._trees.reading import library_of

_TRIAL_ROWS = 40
# In units of the precision of the model's output.
_ROUNDING = 100


def keeps_single_precision(X: pd.DataFrame, name: Any) -> bool:
    """Say whether a column is of narrow integers, among narrow floats.

    Fractions would widen it, and a scaler would then work on every column in double precision.
    That moves values across the thresholds that sit on them.
    """
    own = X[name].dtype
    if own.kind not in "iu" or getattr(own, "itemsize", 8) > 2:
        return False
    return any(dtype in (np.float16, np.float32) for dtype in X.dtypes)


def read_as_codes(model: BoundModel, X: pd.DataFrame, names: Iterable[Any]) -> list[Any]:
    """Return those of some columns whose numbers the model looks up as levels."""
    position = {name: at for at, name in enumerate(model.features)}
    numbers = [name for name in names if name in position and kind_of(X[name]) == "number"]
    declared = _declared_categories(model.estimator) if numbers else []
    if declared is None:
        return [name for name in numbers if _acts_as_codes(model, X, name)]
    return [name for name in numbers if position[name] in declared]


def _declared_categories(estimator: Any) -> list[int] | None:
    """Return the positions of a bare tree model's categorical columns; None for other models."""
    if library_of(estimator) == "lightgbm":
        dumped = getattr(estimator, "booster_", estimator).dump_model(num_iteration=1)
        flags = [dumped["feature_infos"].get(n, {}).get("values") for n in dumped["feature_names"]]
    elif library_of(estimator) == "xgboost":
        flags = [kind == "c" for kind in estimator.feature_types or ()]
    elif isinstance(estimator, KINDS):
        mask = getattr(estimator, "is_categorical_", None)
        flags = [] if mask is None else list(mask)
    else:
        return None
    return [position for position, flag in enumerate(flags) if flag]


def _acts_as_codes(model: BoundModel, X: pd.DataFrame, name: Any) -> bool:
    """Judge by a model's output, so that any wrapper or encoder will do.

    One that looks whole numbers up refuses the values between them, or gives the answer for an
    unknown level on both sides of a known one.
    """
    numbers = as_numbers(X[name])
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if len(distinct) < 3 or (distinct % 1).any():
        return False
    inner = np.flatnonzero((distinct[0] < numbers) & (numbers < distinct[-1]))
    chosen = np.random.default_rng(0).permutation(inner)[:_TRIAL_ROWS]
    rank = np.searchsorted(distinct, numbers[chosen])
    midway = (distinct[:-1] + distinct[1:]) / 2
    moved = X.take(np.tile(chosen, 2))
    dtype = np.float32 if keeps_single_precision(X, name) else np.float64
    moved[name] = midway[np.r_[rank - 1, rank]].astype(dtype)
    with warnings.catch_warnings():
        # These rows are ours, so what the model says about them is no news to the user.
        warnings.simplefilter("ignore")
        try:
            beside = model.predict(moved).reshape(2, len(chosen), -1)
        except ValueError:
            return True
    own = model.predict(X.take(chosen)).reshape(len(chosen), -1)
    return _stands_out(own, *beside, noise=_ROUNDING * model.precision * np.abs(own).max())


def _stands_out(own: Floats, below: Floats, above: Floats, *, noise: float) -> bool:
    """Say whether rows differ from two equal neighbours more often than the neighbours differ."""
    sloping = (np.abs(above - below) > noise).any(axis=1)
    peaked = ~sloping & (np.abs(own - below) > noise).any(axis=1)
    return bool(peaked.sum() > sloping.sum())
