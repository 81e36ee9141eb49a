"""A shallow booster fitted to the size of a model's errors."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.weights import fit_weight, prebinned


def fit_residual_model(
    train: Rows, split: Rows, sizes: Floats, options: Mapping[str, Any]
) -> Pipeline:
    """Fit a booster to `sizes` on the encoded matrix of `split`, as a pipeline on raw features."""
    # One encoder to a feature shows any reader of the pipeline that no column mixes features.
    encoders = [
        Encoder(train.X[[name]], train.categorical, train.weight) for name in train.features
    ]
    parts = [
        (f"feature{j}", FunctionTransformer(partial(_encode, encoder)), [j])
        for j, encoder in enumerate(encoders)
    ]
    encode = ColumnTransformer(parts)
    booster = HistGradientBoostingRegressor(early_stopping=False, random_state=0)
    booster.set_params(**options)
    matrix, weight = encode.fit_transform(split.X), fit_weight(split.weight)
    if weight is not None:
        matrix = prebinned(
            matrix, weight, require_count(booster.max_bins, "max_bins", least=2, most=255)
        )
    return Pipeline([("encode", encode), ("boost", booster.fit(matrix, sizes, weight))])


def _encode(encoder: Encoder, column: Any) -> Floats:
    return encoder.encode(pd.DataFrame(column).set_axis(list(encoder.features), axis="columns"))
