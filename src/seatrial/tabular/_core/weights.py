"""Prepare weighted rows for a fit."""

from __future__ import annotations

from typing import Any

import numpy as np

from seatrial._arrays import Floats


def prebinned(X: Floats, weight: Floats | None, max_bins: int = 255) -> Floats:
    """Return a matrix to fit on, in which no column has more than `max_bins` values.

    Each value moves to the nearest of its column's weighted quantiles. The booster then cuts
    midway between those, so it treats the original rows exactly as it treats these. That spares
    histogram boosting its search for weighted bins, which sorts each column once per bin.
    """
    X = X.copy()
    shares = (np.arange(max_bins) + 0.5) / max_bins
    for column in X.T:
        known, finite = ~np.isnan(column), np.isfinite(column)
        if len(np.unique(column[known])) <= max_bins:
            continue
        own = weight[finite] if weight is not None and weight[finite].any() else None
        kept = np.unique(np.quantile(column[finite], shares, weights=own, method="inverted_cdf"))
        column[known] = kept[np.searchsorted((kept[:-1] + kept[1:]) / 2, column[known])]
    return X


def fit_weight(weight: Floats | None, rows: Any = slice(None)) -> Floats | None:
    """Return some rows' weights with a mean of 1, so that their unit changes no fit."""
    if weight is None:
        return None
    chosen = weight[rows]
    return None if not len(chosen) or np.ptp(chosen) == 0 else chosen / chosen.mean()
