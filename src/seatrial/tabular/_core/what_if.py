"""What a model makes of real rows when one column takes other values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats

_CELLS_IN_A_BATCH = 2_000_000


def responses(
    predict: Callable[[pd.DataFrame], Floats], frame: pd.DataFrame, values: pd.Series[Any]
) -> Floats:
    """Return the output for each of `values` (first axis) in each row (second axis).

    `values` is named after its column, and has that column's dtype.
    """
    n_rows, outputs = len(frame), []
    at_once = max(1, _CELLS_IN_A_BATCH // frame.size)
    for start in range(0, len(values), at_once):
        some = values.iloc[start : start + at_once]
        copies = frame.take(np.tile(np.arange(n_rows), len(some))).reset_index(drop=True)
        copies[values.name] = some.repeat(n_rows).reset_index(drop=True)
        outputs.append(predict(copies))
    output = np.concatenate(outputs)
    return output.reshape(len(values), n_rows, *output.shape[1:])
