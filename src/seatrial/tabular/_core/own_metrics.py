"""A user's function, or a scikit-learn scorer, as a metric.

A scorer declares which way is better and what it reads. A plain function is tried on made-up
predictions to find out, since its name can mislead: a ``brier_score`` is a loss.
"""

from __future__ import annotations

import inspect
import math
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arguments import as_list
from seatrial._arrays import Floats, Integers
from seatrial._guard import guard, tolerated
from seatrial.tabular._core.labels import sorted_labels
from seatrial.tabular._core.metrics import GroupScorer, predicted_labels

_TRIED_ROWS = 200
# How far made-up predictions lie from the truth, on the way to wrong ones.
_NEAR, _FAR = 0.01, 0.9
_UNDEFINED = (ValueError, ArithmeticError, IndexError)


class OwnMetric:
    """``function(y_true, y_pred)``, scored as the package's own metrics are.

    `classes` is None for regression. `targets` gives the scale of a regression's made-up rows.
    """

    def __init__(self, given: Any, classes: Sequence[Any] | None, targets: NDArray[Any]) -> None:
        self._function, self._keywords = _unwrap(given)
        self.name = _name(self._function)
        self._scorer = given if _is_scorer(given) else None
        self._classes, self._targets = classes, targets
        self._parameters = _parameters(self._function, self._keywords)
        self.reads_probabilities = self._reads_probabilities()

    def __str__(self) -> str:
        return self.name

    @cached_property
    def higher_is_worse(self) -> bool:
        """Which way to rank. It raises for a figure that has no better end, such as a bias."""
        rises = self._rises_with_error(self.reads_probabilities)
        if self._scorer is not None:
            declared = bool(self._scorer._sign < 0)
            if rises == {not declared}:
                warnings.warn(
                    f"The scorer has greater_is_better={not declared}, so by {self.name} good "
                    "predictions rank below bad ones.",
                    stacklevel=2,
                )
            return declared
        if len(rises) != 1:
            raise ValueError(
                f"This ranks by {self.name}, which neither always rises nor always falls as "
                f"predictions worsen. Pass make_scorer({self.name}, greater_is_better=...)."
            )
        return rises.pop()

    def group_scorer(self, y: NDArray[Any], f: Floats, weight: Floats | None) -> GroupScorer:
        """Return ``scores(codes, n_groups)``, with NaN for a group on which it is undefined."""
        counted = np.arange(len(y)) if weight is None else np.flatnonzero(weight > 0)
        if weight is not None and "sample_weight" not in self._parameters:
            if len(np.unique(weight[counted])) > 1:
                raise ValueError(
                    f"The rows have weights, and {self.name} has no sample_weight parameter. "
                    "Give it one, or use a data set without weights."
                )
            weight = None

        def value(rows: Integers) -> float:
            own = None if weight is None else weight[rows]
            return self._value(y[rows], f[rows], own, self.reads_probabilities)

        @cache
        def overall() -> float:
            with guard(f"The metric {self.name} failed"):
                return value(counted)

        def of_group(rows: Integers) -> float:
            if not len(rows) or self._cannot_tell(y[rows]):
                return np.nan
            if len(rows) == len(counted):
                return overall()
            with guard(f"The metric {self.name} failed"):
                try:
                    return value(rows)
                except _UNDEFINED:
                    return np.nan

        def scores(codes: Integers, n: int) -> Floats:
            # A function that fails on all the rows is broken, and not undefined on some.
            if len(counted):
                overall()
            ordered = counted[np.argsort(codes[counted], kind="stable")]
            ends = np.cumsum(np.bincount(codes[counted], minlength=n))[:-1]
            return np.array([of_group(rows) for rows in np.split(ordered, ends)])

        return scores

    def _value(
        self, y: NDArray[Any], f: Floats, weight: Floats | None, probabilities: bool
    ) -> float:
        # Imported here, so that a verdict on stored scores does not load scikit-learn.
        from sklearn.exceptions import UndefinedMetricWarning

        actual, predicted, offered = self._arguments(y, f, probabilities)
        # Left to itself, R2 makes up a 0 or a 1 for a constant target.
        offered["force_finite"] = False
        keywords = {key: each for key, each in offered.items() if key in self._parameters}
        keywords |= self._keywords
        if (own := self._parameters.get("sample_weight")) and (
            weight is not None or own.default is own.empty
        ):
            keywords["sample_weight"] = np.ones(len(y)) if weight is None else weight
        with warnings.catch_warnings(record=True, action="always") as caught:
            found = np.asarray(self._function(actual, predicted, **keywords))
        if found.ndim or found.dtype.kind not in "biuf":
            raise TypeError(f"it must return one number, not {found.dtype} of shape {found.shape}")
        undefined = any(issubclass(each.category, UndefinedMetricWarning) for each in caught)
        if undefined or ("force_finite" in keywords and np.isinf(found)):
            return np.nan
        return float(found)

    def _arguments(
        self, y: NDArray[Any], f: Floats, probabilities: bool
    ) -> tuple[NDArray[Any], NDArray[Any], dict[str, Any]]:
        """Return the target, the prediction, and the keywords that explain them."""
        if self._classes is None:
            return y.copy(), f.copy(), {}
        y, classes = y.astype(np.intp), list(self._classes)
        names_classes = self._scorer is not None or {"pos_label", "labels"} & set(self._keywords)
        if probabilities and not names_classes:
            classes = list(range(len(classes)))
        labels = pd.Series(classes).to_numpy()
        offered = {"pos_label": classes[1]} if len(classes) == 2 else {}
        if not probabilities:
            return labels[y], labels[predicted_labels(f)], offered
        # As in scikit-learn, a lone column is of `pos_label`, or else of the greater label.
        ordered = offered["labels"] = sorted_labels(classes)
        if f.ndim == 2:
            return labels[y], f.copy(), offered
        positive = self._keywords.get("pos_label")
        if positive is None:
            positive = classes[1] if "pos_label" in self._parameters else ordered[1]
        return labels[y], f.copy() if positive == classes[1] else 1 - f, offered

    def _reads_probabilities(self) -> bool:
        second = [*self._parameters, "", ""][1]
        if self._scorer is not None:
            methods = as_list(self._scorer._response_method)
        else:
            methods = ["decision_function" if "decision" in second else "predict"]
        if not {"predict", "predict_proba"} & set(methods) or (
            self._classes is None and "predict" not in methods
        ):
            held = "predictions" if self._classes is None else "labels or probabilities"
            raise ValueError(f"{self.name} needs {methods[0]}, and a metric here gets {held}.")
        if self._classes is None:
            return False
        if self._scorer is not None:
            return bool(next(each for each in methods if "predict" in each) == "predict_proba")
        if re.search("prob|score", second):
            return True
        if getattr(self._function, "__module__", "").startswith("sklearn."):
            return "log_loss" in self.name
        if re.search("label|class", second) or not self._rises_with_error(True):
            return False
        # One that only ranks them, or cuts them itself, loses nothing by getting probabilities.
        y, truth, wrong = self._made_up()
        near, nearer = (self._tried(y, truth + s * (wrong[0] - truth), True) for s in (0.02, 0.01))
        if near == nearer:
            return True
        raise ValueError(
            f"{self.name} could be meant for labels or for probabilities. Pass make_scorer("
            f"{self.name}, response_method='predict' or 'predict_proba', greater_is_better=...)."
        )

    def _rises_with_error(self, probabilities: bool) -> set[bool]:
        """Say, for each way of being wrong that moves the figure, whether it goes up."""
        y, truth, wrong = self._made_up()
        rises = set()
        for each in wrong:
            near, far = (
                self._tried(y, truth + s * (each - truth), probabilities) for s in (_NEAR, _FAR)
            )
            if not (math.isnan(near) or math.isnan(far) or math.isclose(near, far)):
                rises.add(far > near)
        return rises

    def _made_up(self) -> tuple[NDArray[Any], Floats, list[Floats]]:
        """Return targets, their perfect predictions, and wrong ones: opposite, and one-sided."""
        if self._classes is None:
            shares = np.linspace(0, 1, _TRIED_ROWS)
            y = np.quantile(self._targets, shares, method="nearest")
            return y, y, [y[::-1], np.full_like(y, y[0]), np.full_like(y, y[-1])]
        k = len(self._classes)
        y = np.arange(k * math.ceil(_TRIED_ROWS / k + 1)) % k
        wrong = [(y + 1) % k, np.zeros_like(y), np.full_like(y, k - 1)]
        return y, self._certain(y), [self._certain(each) for each in wrong]

    def _certain(self, positions: NDArray[Any]) -> Floats:
        k = len(self._classes or ())
        return positions.astype(np.float64) if k == 2 else np.eye(k)[positions.astype(np.intp)]

    def _cannot_tell(self, y: NDArray[Any]) -> bool:
        """Say whether, on rows of one class, all right scores as all wrong, as Matthews' does."""
        if self._classes is None or (y != y[0]).any():
            return False
        right, wrong = (
            self._tried(y, self._certain(each), self.reads_probabilities)
            for each in (y, (y + 1) % len(self._classes))
        )
        return right == wrong

    def _tried(self, y: NDArray[Any], f: Floats, probabilities: bool) -> float:
        """Return the figure on made-up rows, which the function is free to refuse."""
        with tolerated():
            return self._value(y, f, None, probabilities)
        return np.nan


def describe(given: Any) -> str:
    """Name a callable metric with the keywords that were bound to it: ``fbeta_score(beta=2)``."""
    function, keywords = _unwrap(given)
    plain = [f"{key}={each!r}" for key, each in keywords.items() if np.isscalar(each)]
    return f"{_name(function)}({', '.join(plain)})" if plain else _name(function)


def _is_scorer(given: Any) -> bool:
    # scikit-learn gives its scorers no public type, and no public way to their parts.
    return all(hasattr(given, part) for part in ("_score_func", "_sign", "_response_method"))


def _unwrap(given: Any) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the function inside a scorer or a partial, and the keywords that those bind."""
    if _is_scorer(given):
        function, keywords = _unwrap(given._score_func)
        return function, keywords | given._kwargs
    if isinstance(given, partial):
        function = partial(given.func, *given.args) if given.args else given.func
        return function, dict(given.keywords)
    return given, {}


def _name(function: Any) -> str:
    named = function.func if isinstance(function, partial) else function
    return str(getattr(named, "__name__", type(named).__name__))


def _parameters(
    function: Callable[..., Any], keywords: dict[str, Any]
) -> dict[str, inspect.Parameter]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Compiled functions may have none.
        return {}
    weights = {"sample_weight": None} if "sample_weight" in signature.parameters else {}
    try:
        signature.bind(None, None, **keywords | weights)
    except TypeError as error:
        raise TypeError(
            f"A metric is called as function(y_true, y_pred), which {_name(function)} cannot be: "
            f"{error}. Bind any other argument with functools.partial."
        ) from None
    return dict(signature.parameters)
