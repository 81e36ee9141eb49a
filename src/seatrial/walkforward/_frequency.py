"""How often decisions are made, and how many of them make a year."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Ints
from seatrial._series.frequency import periods_per_year
from seatrial.walkforward._dates import date_span


def stride_of(rows: Ints, horizon: int) -> int:
    """Return the usual number of rows from one decision to the next, up to the horizon."""
    if horizon == 1 or len(rows) < 2:
        return 1
    short, usual = np.quantile(np.diff(rows), [0.1, 0.5], method="lower")
    # Months differ a little in length. Gaps that differ far more have flat dates in them.
    return min(horizon, int(short if 2 * short <= usual else usual))


def timing(dates: pd.DatetimeIndex, horizon: int, stride: int = 1) -> dict[str, Any]:
    """Return the entries of ``meta`` that describe an output's dates."""
    frequency = None
    if len(dates) >= 3:
        # The same as infer_freq, whose return type is changing from str to an offset.
        frequency = pd.DatetimeIndex(pd.Series(dates), freq="infer").freqstr
    return {"frequency": frequency} | ({"overlap": horizon - stride} if horizon > 1 else {})


def decisions_per_target(output: Any) -> float:
    """Return how many of an output's dates one target spans: 1 unless targets overlap."""
    overlap = output.meta.get("overlap", output.horizon - 1) or 0
    horizon = max(output.horizon, overlap + 1)
    return float(horizon / (horizon - overlap))


def overlap_lags(output: Any) -> int:
    """Return how many later targets share a return with any one."""
    return math.ceil(decisions_per_target(output)) - 1


def length_of_year(output: Any, dates: pd.Index[Any], given: float | None = None) -> float:
    """Return how many of an output's targets, end to end, make a year, or raise if that is unknown.

    A `given` number may count a year's targets, decisions or rows, and the dates show which.
    """
    span = decisions_per_target(output)
    horizon = max(output.horizon, span)
    if given and horizon == 1:
        return given
    if not isinstance(dates, pd.DatetimeIndex):
        if given:
            return given / horizon
        raise ValueError(
            "The output is not indexed by dates, so it has no frequency. Pass periods_per_year."
        )
    frequency = output.meta.get("frequency") or timing(dates, 1)["frequency"]
    regular = not given and "flat_dates" not in output.meta
    decisions = periods_per_year(dates, frequency=frequency, regular=regular)
    if given:
        if not decisions:
            return given / horizon
        readings = (given, given / span, given / horizon)
        return float(min(readings, key=lambda each: abs(math.log(each * span / decisions))))
    if decisions is None:
        raise ValueError(
            f"The {len(dates)} dates ({date_span(dates)}) have no regular frequency. "
            "Pass periods_per_year."
        )
    return decisions / span
