"""The state of a TestSuite, and what its topic mixins share."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import numpy as np
import pandas as pd

from seatrial._arguments import as_list, require_count
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._guard import guard
from seatrial._parallel import count_workers, parallel_map
from seatrial._progress import track
from seatrial._sizes import MAX_SIZE
from seatrial._words import listing
from seatrial.tabular._checks.loss_choice import choose_loss
from seatrial.tabular._core.labels import sorted_labels
from seatrial.tabular._core.losses import Loss
from seatrial.tabular._core.metrics import RANK_METRICS, Metric
from seatrial.tabular._core.model import BoundModel
from seatrial.tabular._core.readings import LABELS, read, reading_of
from seatrial.tabular._core.releases import describe_releases, kept_releases
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._suite.binding import Binding
from seatrial.tabular._suite.cutoff import Cutoff
from seatrial.tabular._suite.dataset import DataSet
from seatrial.tabular._suite.metrics import as_recorded, choose_metric
from seatrial.tabular._suite.result import ValidationResult

Suite = TypeVar("Suite", bound="SuiteBase")
Arguments = ParamSpec("Arguments")
T = TypeVar("T")

_BATCH = 100_000
_RANKS_ONLY = (
    "Predictions with a scale only rank the rows. They serve validate, and methods whose metric= "
    f"is one of {listing(RANK_METRICS)}."
)


class SuiteBase:
    """The data and the models. Mixins add methods, and keep no state of their own."""

    # Only the copy that `_one_call` gives has one.
    _binding: Binding

    def __init__(
        self,
        dataset: DataSet | None = None,
        model: Any = None,
        models: Sequence[Any] | Mapping[str, Any] | None = None,
        name: str = "testsuite",
        *,
        positive_label: Any = None,
        cutoff: float | None = None,
        special: Mapping[Any, Any] | None = None,
        n_jobs: int | None = None,
        max_size: int = MAX_SIZE,
    ) -> None:
        count_workers(n_jobs)
        self.name = name
        self.n_jobs = n_jobs
        self.max_size = require_count(max_size, "max_size")
        self._positive_label = positive_label
        self._special = special
        self._dataset: DataSet | None = None
        self._estimator = model
        self._compared = _by_name(models)
        estimators = [model, *self._compared.values()]
        self._cutoff = None if cutoff is None else Cutoff.given(cutoff, estimators)
        if dataset is not None:
            self.set_dataset(dataset)

    def get_dataset(self) -> DataSet | None:
        """Return the data set."""
        return self._dataset

    def set_dataset(self, dataset: DataSet) -> None:
        """Replace the data set."""
        if not isinstance(dataset, DataSet):
            raise TypeError(
                f"dataset must be a DataSet, not {type(dataset).__name__}. Make one with "
                "DataSet(name), then load_dataframe."
            )
        self._dataset = dataset

    def get_model(self) -> Any:
        """Return the model, as it was given."""
        return self._estimator

    def set_model(self, model: Any) -> None:
        """Replace the model. The suite's ``cutoff`` keeps its unit."""
        self._estimator = model
        if self._cutoff is not None:
            self._cutoff = self._cutoff.settled_by(model)

    def __repr__(self) -> str:
        model = None if self._estimator is None else self._model_name()
        models, name = list(self._compared), self.name
        return f"TestSuite({self._dataset!r}, {model=}, {models=}, {name=})"

    @contextlib.contextmanager
    def _one_call(self, *, scored: bool, **stated: Any) -> Iterator[Self]:
        """Give the copy on which a public method runs, so that all it remembers dies with it.

        `scored` says whether the method sets the model against the target, or only reads it.
        `stated` are a verdict's ``task``, ``exposure`` and ``loss``, which bear on the binding.
        """
        estimators = [self._estimator, *self._compared.values()]
        present = [estimator for estimator in estimators if estimator is not None]
        with guard():
            call = copy.copy(self)
            call._binding = Binding(
                self._data,
                present,
                self._positive_label,
                scored=scored,
                special=self._special,
                **stated,
            )
            yield call

    @property
    def _data(self) -> DataSet:
        if self._dataset is None:
            raise ValueError("This suite has no data. Pass dataset=, or call set_dataset.")
        return self._dataset

    @property
    def _classes(self) -> list[Any] | None:
        """The labels in the order of ``Rows.y`` and of probabilities; None for regression."""
        return self._binding.classes

    def _split(self, name: str, argument: str = "dataset") -> Rows:
        return self._binding.split(name, argument)

    def _both(self, train_dataset: str, test_dataset: str) -> tuple[Rows, Rows]:
        train = self._split(train_dataset, "train_dataset")
        return train, self._split(test_dataset, "test_dataset")

    def _train_or(self, split: Rows) -> Rows:
        """Return the train split to fit an auxiliary step on or, if there is none, `split`."""
        return self._split("train") if "train" in self._data._frames else split

    def _model(self) -> BoundModel:
        """Return the model on trial."""
        if self._estimator is None and len(self._compared) == 1:
            return self._models()[0]
        if self._estimator is None:
            hint = " The models= are for the compare_* methods." if self._compared else ""
            raise ValueError(f"This suite has no model. Pass model=, or call set_model.{hint}")
        return self._binding.models({self._model_name(): self._estimator})[0]

    def _model_name(self) -> str:
        names = [name for name, each in self._compared.items() if each is self._estimator]
        return names[0] if names else type(self._estimator).__name__

    def _models(self) -> list[BoundModel]:
        """Return the models to compare: those of ``models``, or else the one on trial."""
        if not self._compared and self._estimator is None:
            raise ValueError("This suite has no models to compare. Pass models=.")
        return self._binding.models(self._compared) if self._compared else [self._model()]

    def _require_callable(self, model: BoundModel, purpose: str) -> None:
        if not model.can_predict:
            raise ValueError(
                f"{purpose} must call the model, and Predictions holds only its scores. "
                "Pass the model itself."
            )

    def _metric(
        self, given: Any, rows: Rows, argument: str = "metric", *, classes: list[Any] | None = None
    ) -> Metric:
        """Return the metric that an argument stands for, by default among the suite's classes."""

        def own_loss() -> Loss:
            model = self._models()[0] if self._estimator is None else self._model()
            return choose_loss(
                None, model, [replace(rows, predicted=self._predict(model, rows))], []
            )

        return choose_metric(given, classes or self._classes, rows, argument, own_loss)

    def _remember(self, model: BoundModel, key: Any, compute: Callable[[], T]) -> T:
        """Return ``compute()``, worked out once in this call."""
        memo = self._binding.memo(model)
        if key not in memo:
            memo[key] = compute()
        return cast(T, memo[key])

    def _predict(self, model: BoundModel, split: Rows, metric: Metric | None = None) -> Floats:
        """Return a copy of the model's output on some or all rows of a split, predicted once.

        Given a metric, it is what that reads: the model's labels, or its decision function.
        """
        decides = self._cutoff is not None and reading_of(metric, model) == LABELS
        if model.has_scores_only and metric not in RANK_METRICS and not decides:
            raise ValueError(_RANKS_ONLY)
        whole = self._split(split.name)
        key = ("predictions", split.name)
        f = self._remember(model, key, lambda: _predict(whole.frame, model))
        key = (f"reading {reading_of(metric, model)}", split.name)
        own = self._remember(model, key, lambda: self._read(model, whole.frame, f, metric))
        return own[split.rows]

    def _read(
        self, model: BoundModel, frame: pd.DataFrame, f: Floats, metric: Metric | None
    ) -> Floats:
        """Turn the predictions for any rows into what a metric reads."""
        if self._cutoff is not None and model.classes is None:
            raise ValueError(f"cutoff={self._cutoff.value!r} means nothing for a regression.")
        if self._cutoff is not None and metric is not None:
            self._positive_class()  # Of many classes, a cutoff needs one to be named.
        reading = reading_of(metric, model)
        cutoff = self._cutoff_for(model) if reading == LABELS else None
        return read(reading, model, frame, f, cutoff, self._positive_label)

    def _cutoff_for(self, model: BoundModel) -> float | None:
        return None if self._cutoff is None else self._cutoff.value_for(model)

    def _predict_each(
        self, models: Sequence[BoundModel], split: Rows, metric: Metric | None = None
    ) -> dict[str, Floats]:
        """Like `_predict` for several models, by name, spread over the workers."""
        binding, key = self._binding, ("predictions", split.name)
        new = [model for model in models if key not in binding.memo(model)]
        if len(new) > 1:
            frame = self._split(split.name).frame
            outputs = parallel_map(
                _predict, new, shared=frame, n_jobs=self.n_jobs, label="Predicting"
            )
            for model, output in zip(new, outputs, strict=True):
                binding.memo(model)[key] = output
        return {model.name: self._predict(model, split, metric) for model in models}

    def _positive_class(self) -> int:
        """Return the position among the classes of the one whose probability is the score."""
        classes = self._classes or []
        if len(classes) <= 2:
            return 1
        if self._positive_label is None:
            raise ValueError(
                f"This needs one score a row, and there are {len(classes)} classes. Pass "
                f"TestSuite(..., positive_label=) one of {listing([*map(repr, classes)], most=12)}."
            )
        return classes.index(self._positive_label)

    def _one_score(self, f: Floats) -> Floats:
        """Reduce a model's output to one number a row."""
        return f if f.ndim == 1 else f[:, self._positive_class()]

    def _one_target(self, split: Rows) -> Floats:
        """Return what `_one_score` predicts: the target, or 1 for the positive class."""
        if self._classes is None:
            return split.y
        return np.asarray(split.y == self._positive_class(), dtype=np.float64)

    def _residual(self, model: BoundModel, split: Rows) -> Floats:
        return self._one_target(split) - self._one_score(self._predict(model, split))

    def _features(
        self, features: Any, split: Rows, argument: str = "features", *, inactive: bool = False
    ) -> list[Any]:
        """Return the named features, or every active one for None. `inactive` allows any column."""
        if features is None:
            return list(split.features)
        names = as_list(features)
        for name in names:
            require_choice(
                name, split.frame.columns if inactive else split.features, argument=argument
            )
        if not names:
            raise ValueError(f"{argument}={features!r} names no feature. None means all.")
        return list(dict.fromkeys(names))


def recorded(
    method: Callable[Concatenate[Suite, Arguments], ValidationResult],
) -> Callable[Concatenate[Suite, Arguments], ValidationResult]:
    """Run a method afresh, and fill in its result's data, model, inputs, func and missing key."""
    signature = inspect.signature(method)
    scored = method.__name__.startswith(("compare_", "diagnose_"))

    @functools.wraps(method)
    def record(
        suite: Suite, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> ValidationResult:
        if (seed := kwargs.get("random_state")) is not None:
            require_count(seed, "random_state", least=0)
        with suite._one_call(scored=scored) as running:
            result = method(running, *args, **kwargs)
            compares = method.__name__.startswith("compare_")
            models = running._models() if compares else [running._model()]
            classes = running._classes
            notes = result.notes | suite._data._target_notes | _model_notes(models, scored)
            notes |= suite._data._special_notes(running._binding.special)
            if "group_config" in signature.parameters:
                notes |= suite._data._protected_notes(running._binding.protected_special)
        call = signature.bind(suite, *args, **kwargs)
        call.apply_defaults()
        inputs: dict[str, Any] = {}
        for name, value in list(call.arguments.items())[1:]:
            gathered = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            given = as_recorded(value) if name.endswith("metric") else value
            inputs |= given if gathered else {name: given}
        if "favorable_label" in inputs and classes is not None:
            label = classes[favoured_class(classes, inputs["favorable_label"])]
            notes["favorable_label"] = f"{label!r} was taken as the favourable label"
        return replace(
            result,
            key=result.key or method.__name__,
            data=suite._data.name,
            model=[model.name for model in models] if compares else models[0].name,
            inputs=inputs,
            func=method.__name__,
            notes=notes,
        )

    return record


def favoured_class(classes: list[Any] | None, favorable_label: Any) -> int:
    """Return the favourable class's position among the classes; for regression, 0 or 1."""
    classes = classes or [0, 1]
    if favorable_label not in classes and favorable_label in range(len(classes)):
        favorable_label = sorted_labels(classes)[int(favorable_label)]
    require_choice(favorable_label, classes, argument="favorable_label")
    return classes.index(favorable_label)


def _model_notes(models: Sequence[BoundModel], scored: bool) -> dict[str, str]:
    notes = {}
    if saved := [each for model in models for each in kept_releases(model.estimator)]:
        notes["release"] = " ".join(describe_releases(saved))
    labels_only = [model.name for model in models if model.classes and not model.has_probabilities]
    if labels_only and scored:
        notes["scores"] = f"{listing(labels_only)} gave labels, taken as probabilities of 0 and 1"
        if any(model.has_decision_function for model in models):
            notes["scores"] += ". AUC reads the decision function, where there is one"
    return notes


def warn(message: str) -> None:
    """Warn at the user's own call, however deep in the suite the cause is found."""
    frames = [frame for frame, _ in traceback.walk_stack(inspect.currentframe())]
    ours = takewhile(lambda frame: frame.f_globals.get("__package__") == __package__, frames)
    warnings.warn(message, stacklevel=len(list(ours)) + 1)


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Join one table per model, under a first level of columns that names the model."""
    return pd.concat(tables, axis="columns")


def _predict(frame: pd.DataFrame, model: BoundModel) -> Floats:
    """Predict a large split in batches, which bounds the copies that the model makes of it."""
    if len(frame) > 2 * _BATCH and model.can_predict:
        # On a failure, the whole split is tried, so that the message counts rows from its start.
        with contextlib.suppress(ValueError):
            starts = track(range(0, len(frame), _BATCH), "Predicting")
            return np.concatenate([model.predict(frame.iloc[at : at + _BATCH]) for at in starts])
    return model.predict(frame)


def _by_name(models: Sequence[Any] | Mapping[str, Any] | None) -> dict[str, Any]:
    """Name each model after its class, with a number on each further one of a class."""
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    if models is not None and not isinstance(models, (list, tuple)):
        raise TypeError(
            f"models must be a list, or a mapping of names to models, not {type(models).__name__}."
        )
    named: dict[str, Any] = {}
    for model in models or ():
        name, number = type(model).__name__, 1
        while name in named:
            number += 1
            name = f"{type(model).__name__}_{number}"
        named[name] = model
    return named
