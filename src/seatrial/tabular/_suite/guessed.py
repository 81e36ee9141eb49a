"""Whether a target that nobody named is plainly not the one that a model predicts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.model import BoundModel, score_columns
from seatrial.tabular._core.roles import outcomes_in

_FEWEST_ROWS, _MOST_ROWS = 20, 2000
# Each costs a call of the model. A target stands near one end of a wide table.
_RIVALS_AT_EACH_END = 25
# Less than this share of the variance is no sign that a column is the target.
_SOME_SKILL = 0.01


class _Agreement(NamedTuple):
    """How predictions follow a column: R2 or the Brier skill, and a correlation with its z."""

    skill: float
    correlation: float
    z: float


def objection(
    model: BoundModel, rows: pd.DataFrame, target: Any, features: Sequence[Any], *, scored: bool
) -> str | None:
    """Say why `target` cannot be what the model predicts, or return None if it may be.

    A model that is merely useless draws no objection, since showing that is a suite's job. Unless
    the model is to be `scored`, only a column that it predicts in place of `target` counts.
    """
    if len(rows) < _FEWEST_ROWS:
        return None
    if len(rows) > _MOST_ROWS:
        rows = rows.sample(_MOST_ROWS, random_state=0)
    predicted = model.predict(rows)
    own = _agreement(predicted, rows[target], model.classes)
    if not own.skill < _SOME_SKILL:  # NaN too: a constant column settles nothing.
        return None

    regression = model.classes is None
    follows = own.correlation > 0.5 if regression else own.z > 2
    # Class weights spoil a Brier score, and a sound score may follow an unread flag more closely.
    others = list(rows.columns.drop([target, *model.features]))
    unread = others if regression or not follows else []
    scores = score_columns(model.estimator)
    candidates = [(name, predicted) for name in unread if name not in scores]
    if not model.can_predict and (regression or not follows):
        candidates += [(name, predicted) for name in model.features]
    elif model.can_predict and not model.names_its_inputs:
        candidates += _with_target_as_input(model, rows, {*features, target}, target)

    rivals = {}
    for name, output in candidates:
        with contextlib.suppress(ValueError):  # The column holds other things than it predicts.
            rival = _agreement(output, rows[name], model.classes)
            if rival.skill > _SOME_SKILL and rival.z > max(own.z, 4):
                rivals[name] = rival.skill
    measure = "R2" if regression else "Brier skill"
    finding = f"{model.name} does not predict {target!r} ({measure} {own.skill:.2f})"
    if rivals:
        best = max(rivals, key=rivals.__getitem__)
        return f"{finding}, but does predict {best!r} ({rivals[best]:.2f})."
    plain = own.skill < -1 if regression else _is_sure(model, predicted, rows[target])
    return f"{finding}." if scored and plain and not follows else None


def _is_sure(model: BoundModel, predicted: Floats, labels: pd.Series[Any]) -> bool:
    """Say whether a classifier's scores vary so much that its own target would have to follow."""
    enough = len(labels) - labels.value_counts().max() >= _FEWEST_ROWS
    return bool(model.has_probabilities and enough and predicted.std(axis=0).max() > 0.25)


def _with_target_as_input(
    model: BoundModel, rows: pd.DataFrame, columns: set[Any], target: Any
) -> Iterator[tuple[Any, Floats]]:
    """Yield what a model with no column names would predict, were each feature the target."""
    table = rows[[name for name in rows.columns if name in columns]]
    names = list(table.columns.drop(target))
    for name in dict.fromkeys(names[:_RIVALS_AT_EACH_END] + names[-_RIVALS_AT_EACH_END:]):
        others = table.drop(columns=[name])
        with contextlib.suppress(ValueError):
            _outcomes(rows[name], model.classes)
            rebound = BoundModel(
                model.estimator, others, model.classes, prefer_array=model.takes_array
            )
            yield name, rebound.predict(others)


def _outcomes(column: pd.Series[Any], classes: Sequence[Any] | None) -> Floats:
    """Return a column in the shape of a model's predictions."""
    y = outcomes_in(column, classes, f"The target {column.name!r}")
    return y.astype(float) if classes is None or len(classes) == 2 else np.eye(len(classes))[y]


def _agreement(
    predicted: Floats, column: pd.Series[Any], classes: Sequence[Any] | None
) -> _Agreement:
    actual = _outcomes(column, classes)
    y, f = actual - actual.mean(axis=0), predicted - predicted.mean(axis=0)
    if not np.ptp(actual, axis=0).any():
        return _Agreement(np.nan, np.nan, np.nan)
    with np.errstate(all="ignore"):
        skill = 1 - np.sum((actual - predicted) ** 2) / np.sum(y**2)
        correlation = np.nan_to_num(np.sum(y * f) / np.sqrt(np.sum(y**2) * np.sum(f**2)))
    return _Agreement(float(skill), float(correlation), float(correlation * len(y) ** 0.5))
