"""What the model would have scored without some rows, or on other predictions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from seatrial._arrays import Bools
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.metrics import score
from seatrial.tabular._core.rows import Rows


def scores(case: ModelCase, rows: Rows) -> dict[str, float]:
    """Return skill under the model's own loss and, for two classes, AUC. Empty if too few rows."""
    if len(rows) < FEWEST_ROWS or np.ptp(rows.y) == 0:
        return {}
    if rows.weight is not None and not rows.weight.any():
        return {}
    found = {}
    if not case.model.has_scores_only and (base := rows.design.average(case.constant_losses(rows))):
        found["skill"] = 1 - rows.design.average(case.losses(rows)) / base
    if case.classes is not None and rows.n_outputs == 1:
        found = {"AUC": score("AUC", rows.y, case.ranking(rows), rows.weight), **found}
    return found


def score_without(case: ModelCase, rows: Rows, flagged: Bools) -> tuple[str, dict[str, float]]:
    """Word the score of `rows` without the flagged ones, and return its figures too."""
    # The features are not needed again, unless a decision function must read them.
    lean = replace(rows, frame=rows.frame[[]]) if case.model.has_probabilities else rows
    clean = scores(case, lean.take(np.flatnonzero(~flagged))) if flagged.any() else {}
    return compare(clean, scores(case, rows), "without those rows", "with them"), clean


def compare(clean: dict[str, float], whole: dict[str, float], without: str, with_it: str) -> str:
    """Word the first figure that two scores share, or nothing."""
    name = next((name for name in clean if name in whole), None)
    if name is None:
        return ""
    title = name[0].upper() + name[1:]
    return f"{title} is {clean[name]:z.2f} {without} and {whole[name]:z.2f} {with_it}."
