"""The arguments that ask for a further check: challengers, a grade, and monotone columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from seatrial._errors import require_choice
from seatrial._options import option
from seatrial._words import count
from seatrial.tabular._checks.case import Challenger
from seatrial.tabular._core.columns import kind_of
from seatrial.tabular._core.labels import sorted_labels
from seatrial.tabular._core.model import BoundModel, Predictions, score_columns
from seatrial.tabular._core.task import CLASSIFICATION, declared_task

_MOST_GRADES = 100
_YES, _RARE = ("1", "y", "yes", "t", "true"), 0.4


def require_names(given: Any) -> dict[str, Any]:
    """Return the challengers as they were given, each under its name as text."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(
            f"challengers must map each name to a model or Predictions, not {type(given).__name__}."
        )
    named = {str(name): rival for name, rival in given.items()}
    if len(named) < len(given):
        raise ValueError(f"challengers has names that read alike: {list(given)!r}.")
    return named


def named_challengers(given: Any) -> dict[str, Any]:
    """Return the challengers by name. A column's name stands for the predictions in it."""
    return {k: Predictions(x) if isinstance(x, str) else x for k, x in require_names(given).items()}


def challenger_columns(given: Any) -> list[Any]:
    """Return the columns in which challengers' predictions stand."""
    return [name for each in named_challengers(given).values() for name in score_columns(each)]


def score_challenger(
    name: str,
    rival: Any,
    test: pd.DataFrame,
    classes: list[Any] | None,
    bind: Callable[[Any], BoundModel],
) -> Challenger:
    """Predict the test rows with a challenger, or refuse it by name."""
    try:
        if classes is None and declared_task(rival) == CLASSIFICATION:
            raise ValueError("It is a classifier, and this task is regression.")
        if isinstance(rival, list) or hasattr(rival, "__array__"):
            test, rival = _as_columns(np.asarray(rival), len(test), classes)
            model = BoundModel(rival, test, classes)
        else:
            model = bind(rival)
        predicted = model.predict(test)
        return Challenger(model, predicted, model.ranks(test, predicted))
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"The challenger {name!r} cannot be used. " + str(error)) from error


def _as_columns(
    values: np.ndarray, n_rows: int, classes: list[Any] | None
) -> tuple[pd.DataFrame, Predictions]:
    if classes is not None and values.shape == (n_rows, len(classes)):
        # As predict_proba gives them.
        return pd.DataFrame(values), Predictions(
            {x: k for k, x in enumerate(sorted_labels(classes))}
        )
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"Its predictions have shape {values.shape}, and the test table has "
            f"{count(n_rows, 'row')}. Give one a row, or one for each class in sorted order."
        )
    return pd.DataFrame({"challenger": values.ravel()}), Predictions("challenger")


def require_same_order(given: Any, test: Any) -> None:
    """Refuse predictions whose index shows them to be the test rows in another order."""
    for name, rival in require_names(given).items():
        if not isinstance(rival, pd.Series | pd.DataFrame) or not isinstance(test, pd.DataFrame):
            continue
        own = rival.index
        # A fresh index only counts the rows, and says nothing of which they are.
        is_labelled = not own.equals(pd.RangeIndex(len(own))) and len(own) == len(test)
        if is_labelled and not own.equals(test.index) and own.isin(test.index).all():
            raise ValueError(
                f"The challenger {name!r} has the test table's index in another order, and rows "
                "are paired by position. Reorder it with .loc[test.index]."
            )


def require_event(
    target: pd.Series[Any], classes: list[Any] | None, grade: Any, models: Iterable[Any]
) -> None:
    """Refuse to let the alphabet make "good" the default, for grades or for points."""
    has_points = any(
        isinstance(x, Predictions) and x.scale == "points" and not isinstance(x.columns, Mapping)
        for x in models
    )
    if classes is None or len(classes) != 2 or (grade is None and not has_points):
        return
    event = classes[1]
    if isinstance(event, str) and event.lower() not in _YES and (target == event).mean() > _RARE:
        asked = option("scale", "points") if grade is None else option("grade", grade)
        raise ValueError(
            f"{asked} needs to know which class of {target.name!r} is the default, and the last in "
            f"the alphabet is too common to be it. Name it with {option('positive_label')}."
        )


def require_grade(grade: Any, test: pd.DataFrame, target: Any, classes: list[Any] | None) -> None:
    """Refuse a column that cannot hold the rating grades of this task."""
    named = option("grade", grade)
    if grade == target:
        raise ValueError(f"{named} cannot also be the target.")
    if classes is None or len(classes) != 2:
        raise ValueError(f"{named} needs a target of two classes, such as default or not.")
    if (n_grades := test[grade].nunique()) > _MOST_GRADES:
        raise ValueError(
            f"{named} has {n_grades:,} values, too many for rating grades. Band it into at most "
            f"{_MOST_GRADES}."
        )


def read_monotone(given: Any, model: BoundModel, test: pd.DataFrame, target: Any) -> dict[Any, int]:
    """Return each column's direction, 1 or -1, or refuse the entry by name."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(f"monotone={given!r} must map each column to 1 or -1.")
    if given and len(model.classes or ()) > 2:
        raise ValueError(f"{option('monotone')} needs a regression, or a target of two classes.")
    for name, direction in given.items():
        require_choice(name, [x for x in test.columns if x != target], argument="monotone")
        where = f"In {option('monotone')}, {name!r}"
        is_number = isinstance(direction, int | float | np.number) and direction is not True
        if not is_number or direction not in (1, -1):
            raise ValueError(
                f"{where} has the direction {direction!r}. Give 1 if the prediction must rise "
                "with it, or -1 if it must fall."
            )
        if name not in model.features:
            raise ValueError(f"{where} is not one of the model's inputs.")
        column: Any = test[name]
        dtype = column.dtype
        if not (kind_of(column) == "number" or dtype.kind == "b" or getattr(dtype, "ordered", 0)):
            raise ValueError(
                f"{where} holds {dtype}, which has no direction. It must hold numbers or ordered "
                "categories."
            )
    return {name: int(direction) for name, direction in given.items()}
