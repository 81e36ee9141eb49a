"""A model opened for reading: its kind, its pipeline, and the output that is of interest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import BaseDecisionTree

from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.links import margin_name
from seatrial.tabular._mixture.estimators import Mixture
from seatrial.tabular._trees.ensemble import Unreadable
from seatrial.tabular._trees.pipelines import split_pipeline, trace_sources
from seatrial.tabular._trees.reading import find_reader

Kind = Literal["linear", "tree", "ensemble", "ebm", "network", "mixture"]

KINDS: dict[Kind, str] = {
    "linear": "a linear model",
    "tree": "a single decision tree",
    "ensemble": "a tree ensemble",
    "ebm": "an explainable boosting machine",
    "network": "a ReLU network",
    "mixture": "a mixture of experts",
}
# How many train rows a reading must reproduce.
ROWS_CHECKED = 500


def kind_of_model(estimator: Any) -> Kind | None:
    """Say how a model, or the last step of a pipeline, can be read."""
    final = split_pipeline(estimator)[1]
    if isinstance(final, Mixture):
        return "mixture"
    if isinstance(final, BaseDecisionTree):
        return "tree"
    if isinstance(final, MLPClassifier | MLPRegressor):
        return "network" if final.activation == "relu" else None
    if hasattr(final, "eval_terms") and hasattr(final, "term_features_"):
        return "ebm"
    try:
        find_reader(final)
    except Unreadable:
        return "linear" if hasattr(final, "coef_") and hasattr(final, "intercept_") else None
    return "ensemble"


@dataclass(frozen=True, eq=False)
class Opened:
    """An estimator, and the way from the user's table to it.

    Attributes
    ----------
    estimator : fitted estimator or pipeline
    features : list
        The table's features, of which the estimator may take only some.
    inputs : callable
        Turns a frame into what the estimator takes.
    source : ndarray
        For each column of `inputs`, the position of its feature.
    rows : DataFrame
        The train rows, on which a pipeline is traced and a reading is checked.
    target : int or None
        The position of the class of interest among the estimator's own. None for regression.
    max_size : int
        The suite's option, which scales the limits on size.
    """

    estimator: Any
    features: list[Any]
    inputs: Callable[[pd.DataFrame], Any]
    source: Ints
    rows: pd.DataFrame
    target: int | None
    max_size: int

    @cached_property
    def steps(self) -> Any:
        return split_pipeline(self.estimator)[0]

    @cached_property
    def final(self) -> Any:
        return split_pipeline(self.estimator)[1]

    @cached_property
    def final_source(self) -> Ints:
        """For each column that the final estimator takes, the position of its feature."""
        return self.source[trace_sources(self.steps, self.inputs(self.rows), probe=True)]

    def final_inputs(self, frame: pd.DataFrame) -> Any:
        """Return rows as the final estimator takes them."""
        inputs = self.inputs(frame)
        return inputs if self.steps is None else self.steps.transform(inputs)

    def output(self, n_outputs: int) -> tuple[int, float]:
        """Return which of the model's raw outputs is of interest, and with which sign."""
        if n_outputs > 1 and self.target is not None:
            return self.target, 1.0
        # A lone output speaks for the second of two classes.
        return 0, -1.0 if self.target == 0 else 1.0

    def scale(self, link: str) -> str:
        """Name the scale on which the terms of a model with this link add up."""
        return margin_name(link, self.target is not None)


def reproduces(ours: Floats, theirs: Any) -> bool:
    """Say whether our reading gives a model's own output, which may be in single precision."""
    theirs = np.asarray(theirs, dtype=np.float64).reshape(len(ours), -1)
    if theirs.shape[1] == 2 and ours.shape[1] == 1:
        theirs = theirs[:, 1:]
    if ours.shape != theirs.shape:
        return False
    return bool(np.abs(ours - theirs).max() <= 1e-4 * np.abs(theirs).max() + 1e-12)
