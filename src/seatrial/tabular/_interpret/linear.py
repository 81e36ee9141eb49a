"""Linear models, and the local reading of anything that is linear around a row."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.links import respond
from seatrial.tabular._explain.response import scores_pairs
from seatrial.tabular._interpret.final_columns import FinalColumns
from seatrial.tabular._interpret.opened import ROWS_CHECKED, Opened, reproduces
from seatrial.tabular._interpret.terms import INTERCEPT, Term, row_values
from seatrial.tabular._trees.ensemble import Unreadable, feature_matrix


class Linear:
    """A linear model, with its coefficients in the user's units."""

    def __init__(self, opened: Opened) -> None:
        self.features = opened.features
        self.design = design = FinalColumns(opened)
        weights = np.atleast_2d(feature_matrix(opened.final.coef_))
        if weights.shape[1] != len(design.columns):
            raise Unreadable("it does not have one coefficient for each of its columns")
        if len(weights) > 1 and scores_pairs(opened.final):
            raise Unreadable("its coefficients are for pairs of classes")
        intercepts = np.ravel(opened.final.intercept_) + weights @ design.offset
        weights = weights * design.slope

        rows = opened.rows.iloc[:ROWS_CHECKED]
        self.scale = _scale(opened, rows, design.values(rows) @ weights.T + intercepts)
        output, sign = opened.output(len(weights))
        self.coefficients: Floats = sign * weights[output]
        self.intercept = float(sign * intercepts[output])

    def terms(
        self, frame: pd.DataFrame, wanted: Collection[Term] | None = None
    ) -> Iterator[tuple[Term, Floats]]:
        yield INTERCEPT, np.full(len(frame), self.intercept)
        for j, values in enumerate(self.design.contributions(frame, self.coefficients)):
            yield (j,), values

    def at(self, values: Floats) -> tuple[Floats, float]:
        """Return the coefficients and intercept that hold at one row of the design."""
        return self.coefficients, self.intercept


def _scale(opened: Opened, rows: pd.DataFrame, margins: Floats) -> str:
    """Name the scale of `margins`, by finding the output of the model that they give."""
    estimator, inputs = opened.estimator, opened.inputs(rows)
    has_odds = hasattr(estimator, "predict_proba") and margins.shape[1] == 1
    if has_odds and reproduces(respond(margins, "logit"), estimator.predict_proba(inputs)):
        return opened.scale("logit")
    if hasattr(estimator, "decision_function"):
        if reproduces(margins, estimator.decision_function(inputs)):
            return "class score" if margins.shape[1] > 1 else "decision score"
    elif not hasattr(estimator, "classes_"):
        predictions = estimator.predict(inputs)
        if reproduces(margins, predictions):
            return opened.scale("identity")
        if margins.max() < 700 and reproduces(np.exp(margins), predictions):
            return opened.scale("log")
    raise Unreadable("its coefficients do not give its own predictions")


def local_linear(
    design: FinalColumns,
    coefficients: Floats,
    intercept: float,
    frame: pd.DataFrame,
    row: int,
    centre: Floats,
) -> tuple[pd.DataFrame, float]:
    """Split a linear model's output at one row among the features, measuring from `centre`."""
    values = design.values(frame.iloc[[row]])[0]
    features = design.opened.features
    table = pd.DataFrame(
        {
            "Name": features,
            "Importance": design.by_feature(coefficients * (values - centre)),
            "Values": pd.Series(row_values(frame, features, row), dtype=object),
            "Coefficients": [
                _coefficient(design, j, coefficients, values) for j in range(len(features))
            ],
        }
    )
    return table, intercept + float(coefficients @ centre)


def _coefficient(design: FinalColumns, feature: int, coefficients: Floats, values: Floats) -> float:
    """Return a number's slope, or the coefficient of the row's own level, or else NaN."""
    own = np.flatnonzero(design.source == feature)
    slopes = [i for i in own if design.columns[i].kind != "level"]
    if not slopes:
        return float(coefficients[own] @ values[own])
    return float(coefficients[slopes[0]]) if len(slopes) == 1 else np.nan
