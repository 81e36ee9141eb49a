"""Noise added to features, to see how far predictions move."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial.tabular._data.columns import as_numbers


def add_normal_noise(
    frame: pd.DataFrame,
    scales: Mapping[Any, float],
    rng: np.random.Generator,
    *,
    bounds: Mapping[Hashable, tuple[float, float]] | None = None,
) -> pd.DataFrame:
    """Return a copy with ``scale * N(0, 1)`` added to each named column.

    Integer columns become floats, unrounded. Missing and infinite values stay as they are.
    Noise takes no value outside its column's ``bounds``, nor further out than it already was.
    Generators in the same state give the same draws whatever the scales.
    """
    noisy = frame.copy(deep=False)
    for name, scale in scales.items():
        values = as_numbers(frame[name])
        moved = values + scale * rng.standard_normal(len(values))
        if bounds is not None and name in bounds:
            low, high = bounds[name]
            moved = np.clip(moved, np.minimum(low, values), np.maximum(high, values))
        noisy[name] = floats_like(frame[name], moved)
    return noisy


def floats_like(column: pd.Series[Any], values: NDArray[np.float64]) -> pd.Series[Any]:
    """Wrap new values for a column, in its own dtype if that is a float."""
    floats = pd.Series(values, index=column.index, copy=False)
    if column.dtype.kind != "f":
        return floats
    typed = floats.astype(column.dtype)
    # Nullable dtypes may keep NaN apart from missing.
    return typed if isinstance(column.dtype, np.dtype) else typed.mask(floats.isna())
