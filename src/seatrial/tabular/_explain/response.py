"""The output of a model that an explanation is about."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial.tabular._core.labels import sorted_labels
from seatrial.tabular._core.links import Link
from seatrial.tabular._core.model import BoundModel, declared_classes
from seatrial.tabular._trees.ensemble import TreeModel, Unreadable
from seatrial.tabular._trees.pipelines import split_pipeline
from seatrial.tabular._trees.reading import library_of

METHODS = ("auto", "decision_function", "predict_proba")

# These libraries give their raw scores through predict.
_RAW_SCORE_OPTIONS = {"lightgbm": "raw_score", "xgboost": "output_margin"}


@dataclass(frozen=True)
class Response:
    """A model's predictions, probabilities or decision function.

    Attributes
    ----------
    model : BoundModel
    is_decision : bool
        Whether to take the decision function rather than what `BoundModel.predict` gives.
    output : int or None
        With more than two classes, the position of the one to explain. None keeps them all.
    """

    model: BoundModel
    is_decision: bool = False
    output: int | None = None

    @classmethod
    def choose(cls, model: BoundModel, method: str = "auto", output: int | None = None) -> Response:
        """Resolve a ``response_method``, which concerns classifiers only."""
        require_choice(method, METHODS, argument="response_method")
        if model.classes is None:
            return cls(model)
        estimator = model.estimator
        can_decide = hasattr(estimator, "decision_function") or bool(_raw_option(estimator))
        if method != "auto" and not (
            can_decide if method == "decision_function" else model.has_probabilities
        ):
            raise ValueError(
                f"response_method={method!r} is not offered by {model.name}. Use 'auto'."
            )
        is_decision = method == "decision_function" or (can_decide and not model.has_probabilities)
        if is_decision and len(model.classes) > 2 and scores_pairs(estimator):
            raise ValueError(
                f"The decision function of {model.name} scores pairs of classes. Set its "
                "decision_function_shape to 'ovr', which needs no refit."
            )
        return cls(model, is_decision, output if len(model.classes) > 2 else None)

    @property
    def name(self) -> str:
        """What to call the response on an axis."""
        if self.model.classes is None:
            return "prediction"
        kind = "decision function for" if self.is_decision else "probability of"
        return f"{kind} class {self.label}"

    @property
    def label(self) -> Any:
        """The class that a classifier's response is about."""
        return (self.model.classes or ())[1 if self.output is None else self.output]

    def __call__(self, inputs: Any) -> Floats:
        """Return the response to rows that are in the form that `BoundModel.inputs` gives."""
        values = self._decide(inputs) if self.is_decision else self.model.predict_inputs(inputs)
        return values if self.output is None else values[:, self.output]

    def orient(self, trees: TreeModel) -> TreeModel:
        """Return the model's trees, with the order, sign and link that give this response."""
        link: Link = "identity" if self.is_decision else trees.link
        ensembles = trees.ensembles
        if len(ensembles) > 1:
            order = self._class_order()
            if None in order or len(order) != len(ensembles):
                raise Unreadable("its classes are not those of the data")
            if self.output is not None and link == "identity":
                order = [order[self.output]]
            ensembles = tuple(ensembles[k] for k in order if k is not None)
        elif self._class_order() == [1, 0]:
            is_share = link == "identity" and not self.is_decision
            ensembles = (ensembles[0].subtracted_from(1.0 if is_share else 0.0),)
        return replace(trees, ensembles=ensembles, link=link)

    def _class_order(self) -> list[int | None]:
        """Return where each class stands among the estimator's own."""
        classes = self.model.classes or []
        own = declared_classes(self.model.estimator) or sorted_labels(classes)
        return [own.index(label) if label in own else None for label in classes]

    def _decide(self, inputs: Any) -> Floats:
        estimator = self.model.estimator
        if hasattr(estimator, "decision_function"):
            output = estimator.decision_function(inputs)
        elif hasattr(estimator, "inplace_predict"):
            output = estimator.inplace_predict(inputs, predict_type="margin")
        else:
            steps, final = split_pipeline(estimator)
            inputs = inputs if steps is None else steps.transform(inputs)
            output = final.predict(inputs, **{_raw_option(final): True})
        scores = np.asarray(output, dtype=np.float64)
        order = self._class_order()
        n_columns = 1 if len(order) == 2 else len(order)
        if None in order or scores.size != len(scores) * n_columns or not np.isfinite(scores).all():
            raise ValueError(
                f"The decision function of {self.model.name} must give a finite score for each "
                "class of the data, or just one for two classes."
            )
        if n_columns > 1:
            return scores[:, np.array(order)]
        return scores.ravel() if order == [0, 1] else -scores.ravel()


def _raw_option(estimator: Any) -> str:
    return _RAW_SCORE_OPTIONS.get(library_of(split_pipeline(estimator)[1]), "")


def scores_pairs(estimator: Any) -> bool:
    """Say whether many classes are scored one against one. Three have as many pairs as classes."""
    return getattr(split_pipeline(estimator)[1], "decision_function_shape", None) == "ovo"
