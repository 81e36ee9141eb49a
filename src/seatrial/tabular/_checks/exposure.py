"""Rates turned back into totals, for checks that ask how far single rows scatter."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._core.columns import as_numbers
from seatrial.tabular._core.rows import Rows


def as_totals(case: ModelCase, rows: Rows) -> Rows:
    """Undo the division by exposure: a briefly exposed row's rate is wild in any model."""
    if case.exposure is None or rows.weight is None:
        return rows
    exposure = as_numbers(rows.frame[case.exposure])
    exposure = np.where(exposure > 0, exposure, 1.0)
    weight = rows.weight / exposure
    return replace(
        rows,
        outcomes=rows.y * exposure,
        predicted=rows.predicted * exposure,
        weight=weight / weight.mean(),
    )
