"""The one table in which every evaluator reports."""

from __future__ import annotations

from numbers import Real
from typing import Any, Final

import numpy as np
import pandas as pd

from seatrial.walkforward._outputs import Output

RESULT_COLUMNS: Final = (
    "run_id",
    "method",
    "date",
    "metric",
    "value",
    "universe",
    "capability",
    "protocol",
    "config_hash",
    "data_vintage",
)

_COUNT_COLUMNS = ("n_obs", "n_dropped")


def result_rows(output: Output, date: Any, metric: Any, value: Any, **extra: float) -> pd.DataFrame:
    """Return scores with the labels of their run. Each argument is one value, or one for each."""
    row = {
        "run_id": output.run_id,
        "method": output.method,
        "date": date,
        "metric": metric,
        "value": np.atleast_1d(value).astype(np.float64),
        "universe": output.universe,
        "capability": output.capability,
        "protocol": getattr(output, "protocol", "walk_forward"),
        "config_hash": output.config_hash,
        "data_vintage": output.data_vintage,
    }
    return pd.DataFrame(row | extra)


def validate_result(df: pd.DataFrame) -> None:
    """Raise ValueError unless `df` has the `RESULT_COLUMNS`, and its counts are counts.

    ``n_obs`` and ``n_dropped`` are optional and may be null, as they are when the rows of several
    evaluators are stacked.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> import pandas as pd
    >>> from seatrial.walkforward import validate_result
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.01, "b": 0.03}, dates))
    >>> splitter = wf.WalkForwardSplitter(min_train=6, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, splitter, method="1/N")
    >>> validate_result(wf.MeanReturnEvaluator().evaluate(output))
    """
    if not isinstance(df, pd.DataFrame):
        raise TypeError(f"df must be a DataFrame, not {type(df).__name__}.")
    if absent := [name for name in RESULT_COLUMNS if name not in df.columns]:
        raise ValueError(f"The result is missing the columns {absent}.")
    for name in df.columns.intersection(list(_COUNT_COLUMNS)):
        for label, value in df[name].dropna().items():
            if not _is_count(value):
                raise ValueError(
                    f"{name} must be a finite, non-negative whole number, "
                    f"but row {label!r} has {value!r}."
                )


def _is_count(value: object) -> bool:
    if isinstance(value, bool | np.bool_) or not isinstance(value, Real):
        return False
    return float(value).is_integer() and float(value) >= 0
