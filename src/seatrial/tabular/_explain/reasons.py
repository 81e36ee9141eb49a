"""Reason codes: the features that count most against each row."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints

_ROWS_AT_ONCE = 1 << 15
# Beside a row's largest value, one this small is rounding, whatever its sign.
_ROUNDING = 1e-10
# A sampled value nearer to zero than this many standard errors may be one that helps.
_STANDARD_ERRORS = 3


def add_rivals(values: Floats, rivals: Iterable[tuple[Floats, float]]) -> None:
    """Turn the values of one class's score, in place, into effects on its log-odds.

    `rivals` yields the values and the baseline of each other class. A feature that lowers a class's
    score helps that class if it lowers the others' more. So its effect is the row's log-odds, less
    what they would be without its values. With two classes, that is the SHAP value itself.
    """
    whole, without = np.full(values.shape[1], -np.inf), np.full(values.shape, -np.inf)
    for theirs, baseline in rivals:
        score = baseline + theirs.sum(axis=0)
        np.logaddexp(whole, score, out=whole)
        np.logaddexp(without, np.subtract(score, theirs, out=theirs), out=without)
    without -= whole
    values += without


def rank_reasons(values: Floats, errors: Floats | None, top: int) -> tuple[Ints, Floats]:
    """Return each row's most negative features and their sizes, both of shape (top, n_rows).

    `values` has shape (n_features, n_rows). Where a row has no further reason, the feature is -1
    and the size NaN. Of two equal sizes, the earlier feature comes first.
    """
    features = np.full((top, values.shape[1]), -1)
    sizes = np.full(features.shape, np.nan)
    for start in range(0, values.shape[1], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        against = -values[:, rows]
        noise = _ROUNDING * np.abs(against).max(axis=0)
        if errors is not None:
            noise = noise + _STANDARD_ERRORS * errors[:, rows]
        against[against <= noise] = 0.0
        order = np.argsort(-against, axis=0, kind="stable")[:top]
        largest = np.take_along_axis(against, order, axis=0)
        features[: len(order), rows] = np.where(largest > 0, order, -1)
        sizes[: len(order), rows] = np.where(largest > 0, largest, np.nan)
    return features, sizes


def reasons_table(X: pd.DataFrame, features: Ints, sizes: Floats) -> pd.DataFrame:
    """Lay out what `rank_reasons` found, with each row's own value of each feature."""
    names = pd.Series([*X.columns, None], dtype=object).to_numpy()
    columns: dict[str, Any] = {}
    for rank, (chosen, size) in enumerate(zip(features, sizes, strict=True), start=1):
        cells = np.full(len(X), None)
        for j in np.unique(chosen[chosen >= 0]):
            rows = np.flatnonzero(chosen == j)
            cells[rows] = X.iloc[:, j].take(rows).astype(object).to_numpy()
        columns[f"Reason {rank}"] = pd.Series(names[chosen], dtype=object)
        columns[f"Value {rank}"] = pd.Series(cells, dtype=object)
        columns[f"Size {rank}"] = size
    return pd.DataFrame(columns, copy=False)
