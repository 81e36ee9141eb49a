"""One way to call any model, and to read scores that were made elsewhere."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats, Ints
from seatrial._errors import require_choice
from seatrial._guard import guard
from seatrial._options import option
from seatrial._quoting import Quoting
from seatrial._words import count, listing
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.fitted import fitted_columns, fitted_width
from seatrial.tabular._core.labels import class_positions, sorted_labels
from seatrial.tabular._core.statsmodels_fits import Purpose, StatsmodelsFit, is_statsmodels

SCALES = ("points", "score")
_METHODS = ("predict", "predict_proba")
_TRIAL_ROWS = 256
_SPOT_ROWS = 5_000
_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")
# Room for probabilities that were saved with two decimals.
_ROUNDING_PER_CLASS = 0.0051


@dataclass(frozen=True)
class Predictions:
    """Scores that were made elsewhere and stand in the table, to use in place of a model.

    Parameters
    ----------
    columns : column name, or mapping of class to column name
        One column holds a regression's predictions or, for two classes, the probability of
        class 1: the `positive_label`, or else the second in sorted order. A mapping gives each
        class's column of probabilities.
    scale : {"points", "score"}, optional
        For one column that only ranks two classes. More ``"points"`` are safer: class 1 is less
        likely. A higher ``"score"`` makes it likelier.

    Examples
    --------
    >>> from seatrial import Predictions
    >>> Predictions({"bad": "p_bad", "good": "p_good"})
    Predictions(columns={'bad': 'p_bad', 'good': 'p_good'})
    """

    columns: Hashable | Mapping[Any, Hashable]
    scale: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_choice(self.scale, (None, *SCALES), argument="scale")
        if self.scale and isinstance(self.columns, Mapping) and len(self.columns) != 1:
            raise ValueError(f"scale={self.scale!r} is for one column, and not one for each class.")

    def __repr__(self) -> str:
        scale = f", scale={self.scale!r}" if self.scale else ""
        return f"Predictions(columns={self.columns!r}{scale})"


def score_columns(estimator: Any) -> list[Any]:
    """Return the columns in which `Predictions` stand. A real model has none."""
    if not isinstance(estimator, Predictions):
        return []
    columns = estimator.columns
    return list(columns.values()) if isinstance(columns, Mapping) else [columns]


def declared_classes(estimator: Any) -> list[Any] | None:
    """Return the classes that a model names, in the order of its probabilities."""
    if isinstance(estimator, Predictions):
        return list(estimator.columns) if isinstance(estimator.columns, Mapping) else None
    classes = getattr(estimator, "classes_", None)
    # CatBoost's regressors have an empty list of them.
    return None if classes is None else np.asarray(classes, dtype=object).tolist() or None


class BoundModel:
    """A fitted model, or `Predictions`, bound to the columns of a table.

    Parameters
    ----------
    estimator : object with ``predict`` or ``predict_proba``, or Predictions
    table : DataFrame
        Every column that the model may read. Its first rows are predicted at once, so that a
        model which does not fit the table is refused here.
    classes : sequence or None
        The labels, in the order that `predict` should use. None for regression.
    optional : sequence of sequences of column names
        Columns that a model with no feature names may not know, to withhold in this order.
    prefer_array : bool, default=False
        What to offer first to an object that says nothing of its inputs.
    purpose : Purpose, optional
        What a statsmodels fit needs to be read rightly.

    Attributes
    ----------
    name : str
    features : list
        The columns that the model is given, in its own order. For `Predictions`, all but theirs.
    can_predict : bool
        False for `Predictions`, which cannot score altered rows.
    names_its_inputs : bool
        Whether `features` came from the model itself.
    has_probabilities : bool
        False for regression, and for a classifier that gives only labels.
    has_decision_function : bool
        Whether a classifier has one, and no probabilities.
    has_scores_only : bool
        Whether it is `Predictions` with a scale. `predict` then gives numbers that rise with the
        chance of class 1, and that no loss can read.
    takes_array : bool
    precision : float
        The machine epsilon of the model's own output.
    """

    def __init__(
        self,
        estimator: Any,
        table: pd.DataFrame,
        classes: Sequence[Any] | None,
        *,
        optional: Sequence[Sequence[Any]] = (),
        prefer_array: bool = False,
        purpose: Purpose | None = None,
    ) -> None:
        self.estimator = estimator
        self.name = type(estimator).__name__
        self.classes = None if classes is None else list(classes)
        self.can_predict = not isinstance(estimator, Predictions)
        self.has_scores_only = not self.can_predict and estimator.scale is not None
        if self.has_scores_only and len(classes or ()) != 2:
            raise ValueError(f"{option('scale', estimator.scale)} needs a target of two classes.")
        named = fitted_columns(estimator, list(table.columns))
        self._fit = None
        if purpose is not None and is_statsmodels(estimator):
            self._fit = StatsmodelsFit(estimator, purpose, classifies=classes is not None)
            named = named and list(dict.fromkeys([*named, *self._fit.columns]))
        self.names_its_inputs = named is not None
        self.has_probabilities = False
        self.precision = float(np.finfo(np.float64).eps)
        if self.can_predict and not any(hasattr(estimator, each) for each in _METHODS):
            raise TypeError(f"model must have a predict method, and this {self.name} has none.")

        # Many rows are needed only to tell labels from probabilities by their values.
        n_rows = 8 if hasattr(estimator, "predict_proba") else _TRIAL_ROWS
        trial_rows = table.iloc[:n_rows] if self.can_predict else table
        self._trial_rows = table.iloc[:_TRIAL_ROWS]
        failures = []
        for form in [(named, False)] if named else self._forms(table, optional, prefer_array):
            self.features, self.takes_array = form
            try:
                output = self._output(trial_rows)
                break
            except ValueError as failure:
                failures.append(failure)
        else:
            raise failures[0]
        if output.dtype.kind == "f":
            self.precision = float(np.finfo(output.dtype).eps)
        self.has_probabilities = self.classes is not None and self._are_probabilities(output)
        self.has_decision_function = (
            self.classes is not None
            and not self.has_probabilities
            and hasattr(estimator, "decision_function")
            # Among over two classes, these would be the scores of pairs.
            and (len(self.classes) == 2 or _decision_shape(estimator) != "ovo")
        )
        try:
            self._as_scores(output)
        except ValueError as error:
            if len(trial_rows) == len(table):
                raise
            raise ValueError(f"On the first {n_rows} rows: {error}") from None

    def inputs(self, frame: pd.DataFrame) -> Any:
        """Return the rows as the estimator takes them."""
        own = frame[self.features]
        if not self.takes_array:
            return own
        if not all(dtype.kind in "iufb" for dtype in own.dtypes):
            # Text and categories keep their dtypes; names would only draw a warning.
            return own.set_axis(range(own.shape[1]), axis="columns")
        if len(set(own.dtypes)) == 1 and isinstance(own.dtypes.iloc[0], np.dtype):
            return own.to_numpy(copy=True)
        return own.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)

    def predict(self, frame: pd.DataFrame) -> Floats:
        """Return predictions, the probability of class 1, or one column per class if over two.

        A classifier with no probabilities gives 1 to its label. Non-finite output raises.
        """
        return self._as_scores(self._output(frame))

    def ranks(self, frame: pd.DataFrame, predicted: Floats | None = None) -> Floats:
        """Return what orders the rows best: a lone decision function, or else the predictions."""
        if self.classes is None or not self.has_decision_function:
            return self.predict(frame) if predicted is None else predicted
        with guard(f"{self.name} could not score these columns"):
            scores = np.array(self.estimator.decision_function(self.inputs(frame)), np.float64)
        own = declared_classes(self.estimator) or sorted_labels(self.classes)
        if scores.size == len(frame):
            scores = np.column_stack([-scores.ravel(), scores.ravel()])
        _refuse(np.isnan(scores), scores, f"{self.name} gave a missing score")
        ranked = np.zeros((len(frame), len(self.classes)))
        ranked[:, [self.classes.index(label) for label in own]] = scores
        return np.ascontiguousarray(ranked[:, 1]) if len(self.classes) == 2 else ranked

    def decide(
        self,
        frame: pd.DataFrame,
        predicted: Floats,
        cutoff: float | None = None,
        positive_label: Any = None,
    ) -> Ints:
        """Return the position of each row's class: the model's own label, if there is no cutoff.

        Of over two classes, a cutoff sets `positive_label` against the likeliest of the others.
        """
        if cutoff is None and self.has_own_labels and not self._takes_likeliest(frame, predicted):
            return self._labels(frame)
        if self.has_scores_only:
            if cutoff is None:
                raise ValueError(f"Scores make no decisions without a {option('cutoff')}.")
            # The cutoff itself is on the side that the column's class is not on.
            sign = -1 if self.estimator.scale == "points" else 1
            is_named = sign * self._orientation * predicted > sign * cutoff
            return np.asarray(is_named == (self._orientation == sign), dtype=np.intp)
        if predicted.ndim == 1:
            return (predicted > (0.5 if cutoff is None else cutoff)).astype(np.intp)
        if cutoff is None or positive_label is None:
            return np.asarray(predicted.argmax(axis=1))
        positive = (self.classes or []).index(positive_label)
        others = np.where(np.arange(predicted.shape[1]) == positive, -1.0, predicted)
        return np.where(predicted[:, positive] > cutoff, positive, others.argmax(axis=1))

    @cached_property
    def has_own_labels(self) -> bool:
        """Whether it gives labels beside its probabilities, as a tuned threshold would."""
        if not self.classes or not all(hasattr(self.estimator, each) for each in _METHODS):
            return False
        try:
            self._labels(self._trial_rows)
        except ValueError:  # Its predict gives something else, such as the probabilities again.
            return False
        return True

    @property
    def _orientation(self) -> int:
        """1 if a column of scores rises with the chance of class 1, and -1 if it falls."""
        named = declared_classes(self.estimator) or (self.classes or [])[1:]
        labels = pd.Series(named, dtype=object)
        [position] = class_positions(labels, self.classes or [], what="Predictions")
        return 1 if (position == 1) == (self.estimator.scale == "score") else -1

    def _takes_likeliest(self, frame: pd.DataFrame, predicted: Floats) -> bool:
        """Spare a large table a second prediction, if a library's model just takes the likeliest.

        Any other threshold shows in the closest calls on either side.
        """
        library = type(self.estimator).__module__.partition(".")[0]
        if len(frame) <= _SPOT_ROWS * 4 or library not in _LIBRARIES or predicted.ndim == 2:
            return False
        lead = predicted - 0.5
        closest = [np.where(side, np.abs(lead), 1).argmin() for side in (lead > 0, lead <= 0)]
        rows = np.r_[closest, np.random.default_rng(0).integers(len(frame), size=_SPOT_ROWS)]
        return bool((self._labels(frame.take(rows)) == (lead[rows] > 0)).all())

    def _labels(self, frame: pd.DataFrame) -> Ints:
        with guard(f"{self.name} could not label these rows"):
            labels = np.asarray(self.estimator.predict(self.inputs(frame))).reshape(len(frame))
        what = f"The output of {self.name}"
        return class_positions(pd.Series(labels), self.classes or [], what=what)

    def unscored(self, frame: pd.DataFrame) -> Floats | None:
        """Return NaN for each row if `Predictions` leave a table out, as often the train rows."""
        if self.can_predict or frame.filter(score_columns(self.estimator)).notna().any(axis=None):
            return None
        n_classes = len(self.classes or ())
        return np.full((len(frame), n_classes) if n_classes > 2 else len(frame), np.nan)

    def predict_inputs(self, inputs: Any) -> Floats:
        """Like `predict`, for rows that are already in the form that `inputs` gives."""
        return self._as_scores(self._call(inputs))

    def _forms(
        self, table: pd.DataFrame, optional: Sequence[Sequence[Any]], prefer_array: bool
    ) -> list[tuple[list[Any], bool]]:
        """List the columns, and array or frame, that a model with no names may take, in turn."""
        columns = list(table.columns)
        if not self.can_predict:
            scores = score_columns(self.estimator)
            for name in scores:
                require_choice(name, columns, argument="predictions")
            return [([name for name in columns if name not in scores], False)]

        choices = [columns]
        for withheld in filter(None, optional):
            choices.append([name for name in choices[-1] if name not in withheld])
        if (width := fitted_width(self.estimator)) is None:
            return [(each, array) for array in (prefer_array, not prefer_array) for each in choices]
        if fitting := [(each, True) for each in choices if len(each) == width]:
            return fitting[:1]
        raise ValueError(
            f"{self.name} was fitted on {count(width, 'unnamed column')}, but the table offers "
            f"{len(columns)}: {listing(columns, most=12)}. Keep only its own, in their order."
        )

    def _output(self, frame: pd.DataFrame) -> NDArray[Any]:
        if self.can_predict:
            return self._call(self.inputs(frame))
        names = score_columns(self.estimator)
        for name in names:
            require_choice(name, frame.columns, argument="predictions")
        holds_labels = kind_of(frame[names[0]]) == "level" and not self.has_scores_only
        if self.classes is not None and holds_labels and len(names) == 1:
            return np.asarray(frame[names[0]], dtype=object)
        for name in names:
            if kind_of(frame[name]) != "number":
                raise ValueError(
                    f"predictions={name!r} must hold numbers, not {frame[name].dtype}."
                )
        scores = np.column_stack([as_numbers(frame[name]) for name in names])
        return scores[:, 0] if len(names) == 1 else scores

    def _call(self, inputs: Any) -> NDArray[Any]:
        estimator = self.estimator
        with guard(f"{self.name} could not predict on these columns"):
            if self.classes is not None and hasattr(estimator, "predict_proba"):
                output = np.array(estimator.predict_proba(inputs))
            elif hasattr(estimator, "inplace_predict"):  # XGBoost's own Booster.
                output = np.array(estimator.inplace_predict(inputs))
            elif self._fit is not None:
                output = np.array(self._fit.predict(inputs))
            else:
                output = np.array(estimator.predict(inputs, **_on_the_targets_scale(estimator)))
        if output.ndim not in (1, 2) or len(output) != len(inputs):
            rows = count(len(inputs), "row")
            raise ValueError(f"{self.name} returned an array of shape {output.shape} for {rows}.")
        return output[:, 0] if output.shape[1:] == (1,) else output

    def _are_probabilities(self, output: NDArray[Any]) -> bool:
        if self.has_scores_only:
            return False
        if output.ndim == 2 or hasattr(self.estimator, "predict_proba"):
            return True
        if self.can_predict and declared_classes(self.estimator) is not None:
            return False
        # With one output and nothing declared, only its values can tell.
        return output.dtype.kind == "f" and not set(output.tolist()) <= set(self.classes or ())

    def _as_scores(self, output: NDArray[Any]) -> Floats:
        source = self.name if self.can_predict else f"predictions={self.estimator.columns!r}"
        if self.has_scores_only:
            _refuse(~np.isfinite(output), output, f"{source} gave a missing or infinite score")
            return np.asarray(self._orientation * output, dtype=np.float64)
        if self.classes is not None and not self.has_probabilities and not self._is_score(output):
            labels = class_positions(
                pd.Series(output), self.classes, what=f"The output of {source}"
            )
            return (
                labels.astype(float)
                if len(self.classes) == 2
                else np.eye(len(self.classes))[labels]
            )
        try:
            scores = output.astype(np.float64, copy=False)
        except (TypeError, ValueError):
            given = Quoting(repr(output.flat[0]), "something else")
            raise ValueError(f"{source} gave " + given + " where a number is due.") from None
        _refuse(~np.isfinite(scores), scores, f"{source} gave a missing or infinite prediction")
        if self.classes is None:
            if scores.ndim == 2:
                raise ValueError(f"{source} gave {scores.shape[1]} outputs a row for one target.")
            return scores
        outside = (scores < -1e-6) | (scores > 1 + 1e-6)
        hint = ""
        if not self.can_predict and len(self.classes) == 2:
            scales = (option("scale", each) for each in SCALES)
            hint = f" If it only ranks, give {' or '.join(scales)}."
        _refuse(outside, scores, f"{source} gave a probability outside [0, 1]", hint)
        return self._by_class(scores.clip(0, 1), self.classes, source)

    def _is_score(self, output: NDArray[Any]) -> bool:
        """Say whether 0 and 1 mean the same as labels and as probabilities."""
        return output.dtype.kind == "f" and self.classes == [0, 1]

    def _by_class(self, scores: Floats, classes: list[Any], source: str) -> Floats:
        own = declared_classes(self.estimator) if self._fit is None else self._fit.classes
        if own is None:
            own = sorted_labels(classes) if self.can_predict else classes
        if scores.ndim == 1 and len(classes) == 2:
            if len(own) == 1:
                own = [*(label for label in classes if label != own[0]), *own]
            scores = np.column_stack([1 - scores, scores])
        if scores.shape[1:] != (len(own),):
            raise ValueError(
                f"{source} must give one probability for each of the classes "
                f"{listing([repr(label) for label in classes], most=12)}."
            )
        totals = scores.sum(axis=1)
        astray = np.abs(totals - 1) > _ROUNDING_PER_CLASS * len(own)
        _refuse(astray, totals, f"{source} gave probabilities whose sum is not 1")
        if own != classes:
            places = class_positions(
                pd.Series(own, dtype=object), classes, what=f"{source}.classes_"
            )
            given, scores = scores, np.zeros((len(scores), len(classes)))
            scores[:, places] = given
        return np.ascontiguousarray(scores[:, 1]) if len(classes) == 2 else scores


def _decision_shape(estimator: Any) -> str | None:
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    return getattr(final, "decision_function_shape", None)


def _on_the_targets_scale(estimator: Any) -> dict[str, str]:
    """Return the keyword without which CatBoost may give margins."""
    if not type(estimator).__module__.startswith("catboost."):
        return {}
    loss = estimator.get_all_params().get("loss_function", "").partition(":")[0]
    if loss in ("Poisson", "Tweedie"):
        return {"prediction_type": "Exponent"}
    is_classifier = loss in ("Logloss", "CrossEntropy", "MultiClass")
    return {"prediction_type": "Probability"} if is_classifier else {}


def _refuse(bad: Bools, values: Floats, problem: str, hint: str = "") -> None:
    if bad.any():
        rows = np.flatnonzero(bad.reshape(len(bad), -1).any(axis=1))
        first = Quoting(f": the first is {values[bad][0]:.6g}, at row position {rows[0]}")
        raise ValueError(f"{problem} in {count(len(rows), 'row')}" + first + f".{hint}")
