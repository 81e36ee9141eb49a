"""One table, parted into train and test rows."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from seatrial._series.axis import shared_times
from seatrial._words import date_label

TEST_SHARE = 0.3

_FEWEST_TO_DIVIDE = 4


def split_rows(
    table: pd.DataFrame, *, time: Any, group: Any, stratify: Any, random_state: int
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Return 70% of the rows, the other 30%, and how they were parted.

    No moment of `time` and no `group` is on both sides. Rows keep their order.
    """
    positions = np.arange(len(table))
    by = time if time is not None else group
    if time is not None:
        [times], _ = shared_times([table], time, argument="the table")
    keys = times if time is not None else positions if group is None else table[group]
    if pd.Series(keys).nunique(dropna=False) < 2:
        raise ValueError(f"The table cannot be split: it has only one {by or 'row'}.")
    if time is not None:
        moments = times.sort_values(ignore_index=True)
        later = moments[moments > moments[0]]
        start = max(moments[int(len(moments) * (1 - TEST_SHARE))], later.iloc[0])
        tested = positions[times >= start]
        how = f"by {time}, with the test rows from {date_label(start)}"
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
