"""Interventional SHAP values in closed form, for linear models and EBMs."""

from __future__ import annotations

import copy
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial.tabular._explain.columns import join
from seatrial.tabular._interpret.linear import Linear
from seatrial.tabular._interpret.opened import Opened, kind_of_model
from seatrial.tabular._trees.ensemble import Unreadable
from seatrial.tabular._trees.probing import varied_rows

_NUMBERS_AT_ONCE = 1 << 22
_TRAIN_ROWS = 1000

# The values of some rows as a function of them, the baseline, and the name of the scale.
_Form = tuple[Callable[[pd.DataFrame], Floats], float, str]


def closed_values(
    opened: Opened, X: pd.DataFrame, background: pd.DataFrame, share: Floats
) -> tuple[Floats, float, str]:
    """Return values of shape (n_features, n_rows), their baseline, and the name of their scale."""
    opened = _on_few_rows(opened, X, background)
    form = _linear if kind_of_model(opened.estimator) == "linear" else _boosting_machine
    explain, baseline, scale = form(opened, background, share)
    values = np.empty(X.shape[::-1])
    width = max(X.shape[1], len(getattr(opened.final, "term_features_", opened.final_source)))
    for start in range(0, len(X), step := max(1, _NUMBERS_AT_ONCE // width)):
        values[:, start : start + step] = explain(X.iloc[start : start + step])
    if not np.isfinite(values.sum()):
        raise Unreadable("it does not accept the missing or infinite values in these rows")
    return values, baseline, scale


def _on_few_rows(opened: Opened, *frames: pd.DataFrame) -> Opened:
    """Have the model read on rows that show what it does to these, without holding them all."""
    parts = [opened.rows.iloc[:: 1 + len(opened.rows) // _TRAIN_ROWS]]
    parts += [varied_rows(opened.final_inputs, frame) for frame in frames]
    columns = {name: functools.reduce(join, [part[name] for part in parts]) for name in parts[0]}
    return replace(opened, rows=pd.DataFrame(columns))


def _linear(opened: Opened, background: pd.DataFrame, share: Floats) -> _Form:
    model = Linear(opened)

    def terms(rows: pd.DataFrame) -> Floats:
        return np.array(list(model.design.contributions(rows, model.coefficients)))

    others = terms(background)
    # Measured from one background row, a term that never varies is exactly 0.
    means = others[:, :1] + ((others - others[:, :1]) @ share)[:, None]
    return lambda rows: terms(rows) - means, model.intercept + float(means.sum()), model.scale


def _boosting_machine(opened: Opened, background: pd.DataFrame, share: Floats) -> _Form:
    machine = opened.final
    intercepts = np.ravel(machine.intercept_)
    output, sign = opened.output(len(intercepts))
    # A copy whose scores are their own positions tells the cell of each term that a row is in.
    numbered = copy.copy(machine)
    numbered.term_scores_ = [
        np.arange(each.size, dtype=np.float64).reshape(each.shape) for each in machine.term_scores_
    ]

    def cells(rows: pd.DataFrame) -> Ints:
        positions = np.atleast_3d(numbered.eval_terms(opened.final_inputs(rows)))[:, :, 0]
        return np.asarray(positions.T, dtype=np.intp) // len(intercepts)

    baseline, tables = sign * intercepts[output], []
    for term, (columns, held) in enumerate(
        zip(machine.term_features_, cells(background), strict=True)
    ):
        scores = machine.term_scores_[term]
        scores = sign * (scores[..., output] if scores.ndim > len(columns) else scores)
        mass = np.bincount(held, share, scores.size).astype(np.float64).reshape(scores.shape)
        baseline += (mass * scores).sum()
        owners = opened.final_source[list(columns)]
        tables += [(term, *each) for each in _term_values(scores, mass, owners)]

    def explain(rows: pd.DataFrame) -> Floats:
        values, held = np.zeros(rows.shape[::-1]), cells(rows)
        for term, feature, table in tables:
            values[feature] += table[held[term]]
        return values

    return explain, float(baseline), opened.scale(machine.link_)


def _term_values(scores: Floats, mass: Floats, owners: Ints) -> Iterator[tuple[int, Floats]]:
    """Yield each feature of a term, with its Shapley value in each of the term's cells.

    `mass` is the background's share in each cell, and `owners` has the feature of each axis.
    """
    players = sorted(set(owners.tolist()))

    def worth(coalition: tuple[int, ...]) -> Floats:
        inside = np.isin(owners, coalition)
        kept, averaged = (tuple(np.flatnonzero(each).tolist()) for each in (inside, ~inside))
        weighted = scores * mass.sum(axis=kept, keepdims=True)
        return np.asarray(weighted.sum(axis=averaged, keepdims=True))

    for player in players:
        others = [each for each in players if each != player]
        table = np.zeros(scores.shape)
        for size in range(len(players)):
            for coalition in itertools.combinations(others, size):
                gain = worth((*coalition, player)) - worth(coalition)
                table += gain / (len(players) * math.comb(len(others), size))
        yield player, table.ravel()
