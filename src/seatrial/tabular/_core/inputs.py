"""Find which of the columns that a model is given can move its predictions."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.model import BoundModel

# A few rows settle nearly every column. The rest may matter only in a corner.
_ROWS = (64, 4096)


def columns_read(
    model: BoundModel, frames: Sequence[pd.DataFrame], names: Sequence[Any]
) -> list[Any]:
    """Return the columns that change some prediction when they get other rows' values.

    In doubt a column counts as read: if it is constant, or if the model objects.
    """
    rng = np.random.default_rng(0)
    share = _ROWS[-1] // len(frames)
    parts = [frame.take(rng.permutation(len(frame))[:share]) for frame in frames]
    unread = list(names)
    with warnings.catch_warnings():
        # These rows are ours, so what the model says about them is no news to the user.
        warnings.simplefilter("ignore")
        for n_rows in _ROWS:
            for part in parts:
                unread = _unmoved(model, part[:n_rows].reset_index(drop=True), part, unread, rng)
    unread = [name for name in unread if all(_varies(part[name]) for part in parts)]
    return [name for name in names if name not in unread]


def _unmoved(
    model: BoundModel,
    rows: pd.DataFrame,
    donors: pd.DataFrame,
    names: list[Any],
    rng: np.random.Generator,
) -> list[Any]:
    def output(frame: pd.DataFrame) -> Floats:
        return model.ranks(frame) if model.has_decision_function else model.predict(frame)

    def moves(changed: list[Any]) -> bool:
        altered = rows.copy(deep=False)
        try:
            for name in changed:
                # Each distinct value is as likely, so that a rare level gets its turn.
                values = donors[name].drop_duplicates()
                altered[name] = values.take(rng.integers(len(values), size=len(rows))).array
            return not np.allclose(output(altered), before, rtol=16 * model.precision, atol=0)
        except (TypeError, ValueError):
            return True

    if not names:
        return []
    try:
        before = output(rows)
    except ValueError:
        return []
    return [name for name in names if not moves([name])] if moves(names) else names


def _varies(column: pd.Series[Any]) -> bool:
    return column.nunique(dropna=False) > 1
