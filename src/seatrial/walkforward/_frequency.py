"""How often decisions are made, and how many of them make a year."""

from __future__ import annotations

from typing import Any

import pandas as pd

from seatrial._series.frequency import periods_per_year
from seatrial.walkforward._dates import date_span


def timing(dates: pd.DatetimeIndex, horizon: int) -> dict[str, Any]:
    """Return the entries of ``meta`` that describe an output's dates."""
    frequency = None
    if len(dates) >= 3:
        # The same as infer_freq, whose return type is changing from str to an offset.
        frequency = pd.DatetimeIndex(pd.Series(dates), freq="infer").freqstr
    return {"frequency": frequency} | ({"overlap": horizon - 1} if horizon > 1 else {})


def length_of_year(dates: pd.Index[Any], meta: dict[str, Any], horizon: int) -> float:
    """Return the annualisation factor of an output, or raise if there is no safe one."""
    way_out = "Pass periods_per_year."
    if overlap := max(meta.get("overlap") or 0, horizon - 1):
        raise ValueError(
            f"Targets overlap by {overlap} rows, so the dates give no length of year. {way_out}"
        )
    if not isinstance(dates, pd.DatetimeIndex):
        raise ValueError(f"The output is not indexed by dates, so it has no frequency. {way_out}")
    frequency = meta.get("frequency") or timing(dates, 1)["frequency"]
    if (periods := periods_per_year(dates, frequency=frequency, regular=True)) is None:
        raise ValueError(
            f"The {len(dates)} dates ({date_span(dates)}) have no regular frequency. {way_out}"
        )
    return periods
