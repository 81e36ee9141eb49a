"""The one rule for whether a target holds classes or amounts, and for which classes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from seatrial._errors import require_choice
from seatrial._options import option
from seatrial._words import listing
from seatrial.tabular._core.columns import as_numbers, factorize, has_few_values, kind_of
from seatrial.tabular._core.labels import ordered_classes, sorted_labels
from seatrial.tabular._core.losses import LossArgument, as_loss
from seatrial.tabular._core.model import Predictions, declared_classes

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")


def declared_task(estimator: Any) -> str | None:
    """Return the task that a model says it is for, fitted or not."""
    if declared_classes(estimator) is not None or hasattr(estimator, "predict_proba"):
        return CLASSIFICATION
    if isinstance(estimator, Predictions) and estimator.scale is not None:
        return CLASSIFICATION
    tags = estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None
    kind = getattr(tags, "estimator_type", None)
    return {"classifier": CLASSIFICATION, "regressor": REGRESSION}.get(str(kind))


def stated_task(task: str | None, estimator: Any, exposure: Any, loss: LossArgument) -> str | None:
    """Return the task as the options settle it: with an exposure, small counts are no classes."""
    if exposure is None:
        own = None if loss is None else as_loss(loss)
        is_for_amounts = own is not None and bool(own.power or own.level)
        return task or (REGRESSION if is_for_amounts and not declared_task(estimator) else None)
    if CLASSIFICATION in (task, declared_task(estimator)):
        raise ValueError(
            f"{option('exposure', exposure)} is for a model of rates, and this is a classifier. "
            f"To weigh its rows, give {option('weight')}."
        )
    return task or REGRESSION


def find_task(
    targets: Sequence[pd.Series[Any]],
    estimators: Sequence[Any] = (),
    *,
    task: str | None = None,
    most_codes: int = 12,
) -> str | None:
    """Return the task that was given, else the one that a model declares, else the target's.

    Parameters
    ----------
    targets : sequence of Series
        The target column of each table that has one, that of the train rows first.
    most_codes : int, default=12
        Up to this many whole numbers may be classes or counts, for which None is returned.
    """
    require_choice(task, (None, *TASKS), argument="task")
    declared = [declared_task(estimator) for estimator in estimators]
    if stated := task or next((each for each in TASKS if each in declared), None):
        return stated
    if not targets:
        return REGRESSION
    # A third value among the test rows is a stray label, and must not make amounts of two classes.
    if kind_of(targets[0]) == "level" or targets[0].nunique() == 2:
        return CLASSIFICATION
    if not all(has_few_values(target, most_codes) for target in targets):
        return REGRESSION
    n_labels = len(_labels(targets))
    if n_labels == 2:
        return CLASSIFICATION
    codes = all(
        kind_of(target) == "number" and not (as_numbers(target.dropna()) % 1).any()
        for target in targets
    )
    return None if codes and 2 < n_labels <= most_codes else REGRESSION


def find_classes(
    targets: Sequence[pd.Series[Any]],
    estimators: Sequence[Any],
    *,
    task: str | None,
    positive_label: Any,
    bind: Callable[[Any, list[Any]], object],
) -> list[Any] | None:
    """Return the sorted labels, but of two the positive one second. None means regression.

    Where `find_task` cannot tell, the numbers are classes if every model's output fits them:
    ``bind(estimator, classes)`` must raise ValueError for one whose output does not.
    """
    task = find_task(targets, estimators, task=task)
    if task is None:
        try:
            for estimator in estimators:
                bind(estimator, _labels(targets))
        except ValueError:
            task = REGRESSION
    if task == REGRESSION:
        if positive_label is not None:
            raise ValueError(f"positive_label={positive_label!r} means nothing for a regression.")
        return None

    name = targets[0].name if targets else None
    classes = labels = _labels(targets)
    for estimator in estimators:
        declared = declared_classes(estimator) or []
        if len(declared) > 1 and (strangers := [x for x in labels if x not in declared]):
            raise ValueError(
                f"The target {name!r} holds {listing([*map(repr, strangers)])}, but the classes "
                f"of {type(estimator).__name__} are {listing([*map(repr, declared)], most=12)}. "
                "Is it the right column, and are they spelt alike?"
            )
        classes = [*classes, *declared]
    # One class alone still has its place if it is 0 or 1.
    return ordered_classes([0, 1] if set(classes) < {0, 1} else classes, name, positive_label)


def _labels(targets: Sequence[pd.Series[Any]]) -> list[Any]:
    return sorted_labels(label for target in targets for label in factorize(target)[1])
