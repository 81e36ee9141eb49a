"""The model that is fitted to a table that comes with none."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

from seatrial._pandas_versions import as_text
from seatrial.tabular._core.columns import as_numbers, kind_of
from seatrial.tabular._core.losses import Loss

_ROWS_PER_LEAF = 500
_MOST_LEVELS = 255  # The most that the booster takes.


def reference_booster(
    X: pd.DataFrame, y: pd.Series[Any], *, classify: bool, random_state: int
) -> Pipeline:
    """Return an unfitted booster that stops early, and takes text, dates and gaps as they are."""
    filled = [name for name in X.columns if X[name].notna().any()]
    levels = [name for name in filled if kind_of(X[name]) == "level"]
    numbers = [name for name in filled if name not in levels]
    encoder = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=_MOST_LEVELS
    )
    columns = ColumnTransformer(
        [
            ("levels", make_pipeline(FunctionTransformer(as_text), encoder), levels),
            ("numbers", FunctionTransformer(_as_floats), numbers),
        ]
    )
    # Stopping early holds out a tenth of the rows, stratified, which needs two of each class.
    sizes = y.value_counts() if classify else pd.Series([len(y)])
    stop_early = sizes.min() >= 2 and len(y) >= 10 * max(len(sizes), 2)
    booster = (HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor)(
        categorical_features=list(range(len(levels))) or None,
        early_stopping=bool(stop_early),
        max_iter=300 if stop_early else 30,
        # At the defaults it learns small tables and rare classes by heart, and is tried for that.
        max_leaf_nodes=min(max(len(y) // _ROWS_PER_LEAF, 4), 31),
        l2_regularization=10.0,
        random_state=random_state,
    )
    return Pipeline([("columns", columns), ("booster", booster)])


def objective_for(loss: Loss) -> dict[str, Any]:
    """Return the parameters with which the booster aims at what a loss rewards."""
    if loss.level is not None:
        return {"loss": "quantile", "quantile": loss.level}
    return {"loss": "gamma" if loss.power >= 2 else "poisson"} if loss.power else {}


def _as_floats(frame: pd.DataFrame) -> np.ndarray:
    return np.column_stack([as_numbers(column) for _, column in frame.items()])
