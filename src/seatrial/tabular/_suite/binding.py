"""A suite's models bound to its data: the task, the classes, and all that is remembered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seatrial._errors import require_choice
from seatrial._render.words import listing
from seatrial.tabular._data.dataset import DataSet
from seatrial.tabular._data.labels import ordered_classes
from seatrial.tabular._data.model import Model, declared_classes, declared_task, score_columns
from seatrial.tabular._data.split import Split
from seatrial.tabular._data.store import CLASSIFICATION, REGRESSION


class Binding:
    """What holds until the data changes, or a model is replaced or refitted.

    Attributes
    ----------
    classes : list or None
        None for regression. Of two classes, the positive one is second.
    """

    def __init__(self, data: DataSet, estimators: Sequence[Any], positive_label: Any) -> None:
        self._data, self._estimators = data, estimators
        self._version = data._version
        self._fitted = [part for estimator in estimators for part in _fitted_parts(estimator)]
        self._lengths = _lengths(self._fitted)
        self._scores = {name for each in estimators for name in score_columns(each)}
        self._splits: dict[str, Split] = {}
        self._models: dict[tuple[int, str], Model] = {}
        self._memos: dict[int, dict[Any, Any]] = {}
        if data._target in self._scores:
            raise ValueError(
                f"{data._target!r} holds the predictions, so cannot be the target, which is the "
                "last column by default. Call set_target on the data set."
            )
        self.classes = self._find_classes(positive_label) if self._is_classification() else None
        if positive_label is not None and self.classes is None:
            raise ValueError(f"positive_label={positive_label!r} does not apply to regression.")

    def is_current(self) -> bool:
        fitted = [part for estimator in self._estimators for part in _fitted_parts(estimator)]
        same_fit = list(map(id, fitted)) == list(map(id, self._fitted))
        same_size = _lengths(fitted) == self._lengths
        return same_fit and same_size and self._version == self._data._version

    def split(self, name: str, argument: str) -> Split:
        self._data._frame(name, argument)
        if name not in self._splits:
            split = self._data._split(name, self.classes, argument)
            features = tuple(each for each in split.features if each not in self._scores)
            self._splits[name] = replace(split, features=features)
        return self._splits[name]

    def model(self, estimator: Any, name: str) -> Model:
        if (id(estimator), name) not in self._models:
            data, own = self._data, score_columns(estimator)
            for column in own:
                require_choice(column, data._main.columns, argument="predictions")
            offered = [each for each in data._features if each not in self._scores] + own
            # Scores made elsewhere often cover only the test rows.
            table = data._frame("test" if own and "test" in data._frames else "main")[offered]
            model = Model(estimator, table, self.classes, prefer_array=True)
            model.name = name
            self._models[id(estimator), name] = model
        return self._models[id(estimator), name]

    def memo(self, model: Model) -> dict[Any, Any]:
        return self._memos.setdefault(id(model.estimator), {})

    def _is_classification(self) -> bool:
        """Follow the task that the user set, else what the models are, else the target."""
        classifiers = [each for each in self._estimators if declared_task(each) == "classification"]
        if self._data._task == REGRESSION and classifiers:
            raise ValueError(
                f"The task is Regression, but {type(classifiers[0]).__name__} is a classifier. "
                "Call set_task_type('Classification') on the data set."
            )
        if self._data._task is not None or classifiers:
            return self._data._task != REGRESSION
        if "regression" in map(declared_task, self._estimators):
            return False
        if self._data.task_type != CLASSIFICATION:
            return False
        # One column of scores for three or four numbers predicts their size.
        labels = self._data._labels()
        numbers = all(isinstance(label, (int, float)) for label in labels)
        return not (self._scores and numbers and len(labels) > 2)

    def _find_classes(self, positive_label: Any) -> list[Any]:
        labels = classes = self._data._labels()
        for estimator in self._estimators:
            declared = declared_classes(estimator) or []
            if len(declared) > 1 and (strangers := [x for x in labels if x not in declared]):
                raise ValueError(
                    f"The target {self._data._target!r} holds {listing([*map(repr, strangers)])}, "
                    f"but the classes of {type(estimator).__name__} are "
                    f"{listing([*map(repr, declared)], most=12)}. Is it the right column?"
                )
            classes = [*classes, *declared]
        # One class alone still has its place if it is 0 or 1.
        if set(classes) < {0, 1}:
            classes = [0, 1]
        return ordered_classes(classes, self._data._target, positive_label)


def _lengths(parts: list[Any]) -> list[int]:
    """Measure the lists among some fitted parts, which a warm start extends in place."""
    return [len(part) for part in parts if isinstance(part, list)]


def _fitted_parts(estimator: Any, depth: int = 3) -> Iterator[Any]:
    """Yield the objects that fitting replaces, by scikit-learn's naming and the boosters'."""
    for name, part in getattr(estimator, "__dict__", {}).items():
        learnt = name.endswith("_") or name in ("_Booster", "_predictors")
        if learnt and not np.isscalar(part):
            yield part
        if depth and (name == "steps" or hasattr(type(part), "fit")):
            for inner in part if isinstance(part, list) else [part]:
                yield from _fitted_parts(
                    inner[-1] if isinstance(inner, tuple) else inner, depth - 1
                )
