"""A mixture's experts as models in their own right, and the dependence of its gates."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._progress import track
from seatrial.tabular._interpret.opened import Opened
from seatrial.tabular._mixture.gates import Gate, gate_shares
from seatrial.tabular._trees.boxes import leaf_boxes
from seatrial.tabular._trees.partition import partition
from seatrial.tabular._trees.reading import read_trees

_CELLS_AT_ONCE = 1 << 19


def experts(mixture: Opened) -> list[Opened]:
    """Return each expert, reached from the user's table as the mixture reaches it."""

    def inputs(frame: pd.DataFrame) -> Floats:
        return _matrix(mixture, frame)

    return [
        replace(mixture, estimator=expert, inputs=inputs, source=mixture.final_source)
        for expert in mixture.final.experts_
    ]


def gates(mixture: Opened, frame: pd.DataFrame) -> Floats:
    """Return each expert's share of each row, with shape (n_rows, n_experts)."""
    return np.asarray(mixture.final.predict_gates(mixture.final_inputs(frame)))


def gate_dependence(
    mixture: Opened,
    rows: pd.DataFrame,
    weight: Floats | None,
    grid: pd.DataFrame,
    varied: Collection[int],
) -> Floats:
    """Return the gates' partial dependence, with shape (n_experts, n_grid_rows).

    Each row of `grid` lends its `varied` features to every one of `rows`. A pair's grid makes
    50 million such rows, too many to predict, but a gate's margins there are a matrix product.
    """
    if not mixture.final.gates_:
        return np.ones((1, len(grid)))
    matrix = np.vstack([_matrix(mixture, rows), _matrix(mixture, grid)])
    factors = [
        _factors(gate, matrix, len(rows), mixture.final_source, varied)
        for gate in mixture.final.gates_
    ]
    weight = np.ones(len(rows)) if weight is None else weight
    totals = np.zeros((len(factors), len(grid)))
    step = max(1, _CELLS_AT_ONCE // totals.size)
    for start in track(range(0, len(rows), step), "Averaging the gates"):
        block = slice(start, start + step)
        log_odds = np.array([by_row[block] @ by_point for by_row, by_point in factors])
        totals += weight[block] @ gate_shares(log_odds)
    return np.asarray(totals / weight.sum())


def _matrix(mixture: Opened, frame: pd.DataFrame) -> Floats:
    return np.asarray(mixture.final.expert_inputs(mixture.final_inputs(frame)))


def _factors(
    gate: Gate, matrix: Floats, n_rows: int, source: Ints, varied: Collection[int]
) -> tuple[Floats, Floats]:
    """Return two matrices whose product is a gate's log-odds, by row and by grid point."""
    inputs = matrix[:, gate.columns]
    trees = read_trees(gate.booster, inputs[:n_rows])
    [ensemble] = trees.ensembles
    parts = partition(ensemble, trees.encode(inputs), source[gate.columns], source.max() + 1)
    boxes = leaf_boxes(ensemble, parts)

    everywhere = np.ones(len(matrix) - n_rows, dtype=bool)
    # Leaves that hold the same grid points share a term of the product.
    terms = {everywhere.tobytes(): np.full(n_rows, gate.slope * ensemble.intercept + gate.offset)}
    for leaf, start, end in zip(boxes.leaf, boxes.start, boxes.start[1:], strict=False):
        by_row = np.full(n_rows, gate.slope * ensemble.scale * ensemble.value[leaf])
        by_point = everywhere.copy()
        for feature, first, last in boxes.sides[boxes.side[start:end]]:
            states = parts.states[feature]
            held = np.searchsorted(boxes.runs[first:last].ravel(), states, side="right") % 2 == 1
            if feature in varied:
                by_point &= held[n_rows:]
            else:
                by_row *= held[:n_rows]
        terms[by_point.tobytes()] = terms.get(by_point.tobytes(), 0.0) + by_row
    points = np.array([np.frombuffer(key, dtype=bool) for key in terms], dtype=np.float64)
    return np.column_stack(list(terms.values())), points
