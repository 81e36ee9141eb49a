"""A suite's models bound to its data: the task, the classes, and what one call works out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from seatrial._errors import require_choice
from seatrial.tabular._core.losses import LossArgument
from seatrial.tabular._core.model import BoundModel, score_columns
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.special import Special
from seatrial.tabular._core.statsmodels_fits import Purpose
from seatrial.tabular._core.task import (
    CLASSIFICATION,
    REGRESSION,
    declared_task,
    find_classes,
    stated_task,
)
from seatrial.tabular._suite.dataset import DataSet
from seatrial.tabular._suite.guessed import objection


class Binding:
    """What holds for one call of a suite's method.

    It must not outlive the call: a model can change in ways that nothing on the object shows.

    Attributes
    ----------
    classes : list or None
        None for regression. Of two classes, the positive one is second.
    """

    def __init__(
        self,
        data: DataSet,
        estimators: Sequence[Any],
        positive_label: Any,
        *,
        scored: bool,
        task: str | None = None,
        exposure: Any = None,
        loss: LossArgument = None,
        special: Mapping[Any, Any] | None = None,
    ) -> None:
        self._data, self._estimators, self._scored = data, estimators, scored
        self._exposure, self._given_codes = exposure, special
        self._scores = {name for each in estimators for name in score_columns(each)}
        codes = data._special(special)
        self.special = {name: own for name, own in codes.items() if name not in self._scores}
        self._splits: dict[str, Rows] = {}
        self._models: dict[tuple[int, str], BoundModel] = {}
        self._memos: dict[int, dict[Any, Any]] = {}
        self._vetted: set[tuple[BoundModel, ...]] = set()
        with self._naming_a_guess():
            if data._target in self._scores:
                raise ValueError(
                    f"{data._target!r} holds the predictions, so cannot be the target."
                )
            on_trial = next(iter(estimators), None)
            self.classes = find_classes(
                data._targets,
                estimators,
                task=stated_task(task or self._task(), on_trial, exposure, loss),
                positive_label=positive_label,
                bind=self._bind,
            )

    @cached_property
    def protected_special(self) -> Special:
        """The special codes of the protected data, which only a fairness group reads."""
        return self._data._protected_special(self._given_codes)

    def split(self, name: str, argument: str) -> Rows:
        self._data._frame(name, argument)
        if name not in self._splits:
            with self._naming_a_guess():
                split = self._data._split(name, self.classes, argument)
            features = tuple(each for each in split.features if each not in self._scores)
            self._splits[name] = replace(split, features=features, special=self.special)
        return self._splits[name]

    def models(self, estimators: Mapping[str, Any]) -> list[BoundModel]:
        """Bind some models by name, refusing a guessed target that none of them can have."""
        with self._naming_a_guess():
            models = tuple(self._model(estimator, name) for name, estimator in estimators.items())
            if self._data._target_is_guessed and models not in self._vetted:
                self._vet_target(models)
                self._vetted.add(models)
        return list(models)

    def memo(self, model: BoundModel) -> dict[Any, Any]:
        return self._memos.setdefault(id(model.estimator), {})

    def _model(self, estimator: Any, name: str) -> BoundModel:
        if (id(estimator), name) not in self._models:
            model = self._bind(estimator, self.classes)
            model.name = name
            self._models[id(estimator), name] = model
        return self._models[id(estimator), name]

    def _bind(self, estimator: Any, classes: list[Any] | None) -> BoundModel:
        data, own = self._data, score_columns(estimator)
        for column in own:
            require_choice(column, data._main.columns, argument="predictions")
        offered = [each for each in data._features if each not in self._scores] + own
        train = self._rows(estimator, "train")
        # A guessed target has its own, better worded, vetting.
        is_scored = self._scored and not data._target_is_guessed
        purpose = Purpose(data._target, train, self._exposure, is_scored)
        table = self._rows(estimator, "main")[offered]
        return BoundModel(estimator, table, classes, prefer_array=True, purpose=purpose)

    def _rows(self, estimator: Any, preferred: str) -> pd.DataFrame:
        # Scores made elsewhere often cover only the test rows.
        name = "test" if score_columns(estimator) else preferred
        return self._data._frame(name if name in self._data._frames else "main")

    def _vet_target(self, models: Sequence[BoundModel]) -> None:
        data, objections = self._data, []
        features = [name for name in data._features if name not in self._scores]
        for model in models:
            # On its train rows, neither overfitting nor drift hides what a model was fitted to.
            rows = self._rows(model.estimator, "train")
            found = objection(model, rows, data._target, features, scored=self._scored)
            if found is None:
                return
            objections.append(found)
        raise ValueError(" ".join(objections))

    @contextmanager
    def _naming_a_guess(self) -> Iterator[None]:
        """Where the data and a model do not fit, a guessed target is the likeliest cause."""
        try:
            yield
        except ValueError as error:
            if note := self._data._target_notes.get("target"):
                error.args = (f"{error} {note}",)
            raise

    def _task(self) -> str | None:
        """Return the task that was set on the data, unless a classifier contradicts it."""
        task = self._data._task and self._data._task.lower()
        classifiers = [each for each in self._estimators if declared_task(each) == CLASSIFICATION]
        if task == REGRESSION and classifiers:
            raise ValueError(
                f"The task is Regression, but {type(classifiers[0]).__name__} is a classifier. "
                "Call set_task_type('Classification') on the data set."
            )
        return task
