"""For a table that comes with no fitted model: a split, and a model to fit on it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

from seatrial._words import date_label
from seatrial.tabular._core.columns import as_numbers, kind_of

TEST_SHARE = 0.3

_FEWEST_TO_DIVIDE = 4
_ROWS_PER_LEAF = 500
_MOST_LEVELS = 255  # The most that the booster takes.


def split_rows(
    table: pd.DataFrame, *, time: Any, group: Any, stratify: Any, random_state: int
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Return 70% of the rows, the other 30%, and how they were parted.

    No moment of `time` and no `group` is on both sides. Rows keep their order.
    """
    positions = np.arange(len(table))
    by = time if time is not None else group
    if len(table) < 2 or (by is not None and table[by].nunique(dropna=False) < 2):
        raise ValueError(f"The table cannot be split: it has only one {by or 'row'}.")
    if time is not None:
        moments = np.sort(table[time].to_numpy())
        later = moments[moments > moments[0]]
        start = max(moments[int(len(moments) * (1 - TEST_SHARE))], later[0])
        tested = positions[table[time].to_numpy() >= start]
        how = f"by {time}, with the test rows from {date_label(table[time].iloc[tested].min())}"
    elif group is not None:
        splitter = GroupShuffleSplit(1, test_size=TEST_SHARE, random_state=random_state)
        [(_, tested)] = splitter.split(positions, groups=pd.factorize(table[group])[0])
        how = f"at random, keeping each {group} on one side"
    else:
        tested = _draw(positions, None if stratify is None else table[stratify], random_state)
        how = "at random"
    in_test = np.isin(positions, tested)
    return table[~in_test], table[in_test], how


def _draw(positions: np.ndarray, labels: pd.Series[Any] | None, random_state: int) -> np.ndarray:
    """Draw the test rows, from each class alike, so that no class is met first among them."""
    strata = None
    if labels is not None:
        codes = pd.factorize(labels)[0]
        # A class too small to divide stays in train.
        if (divisible := np.bincount(codes)[codes] >= _FEWEST_TO_DIVIDE).any():
            positions, strata = positions[divisible], codes[divisible]
    _, tested = train_test_split(
        positions, test_size=TEST_SHARE, random_state=random_state, stratify=strata
    )
    return np.asarray(tested)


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
            ("levels", make_pipeline(FunctionTransformer(_as_text), encoder), levels),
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


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(str)


def _as_floats(frame: pd.DataFrame) -> np.ndarray:
    return np.column_stack([as_numbers(column) for _, column in frame.items()])
