"""How often decisions are made, and how many of them make a year."""

from __future__ import annotations

from typing import Any

import pandas as pd

from seatrial._series.returns import infer_periods_per_year
from seatrial.walkforward._dates import date_span

# Case matters: "ms" is milliseconds and "MS" the start of a month.
_PERIODS_PER_YEAR = {
    code: periods
    for periods, codes in {
        252: "B C",
        365: "D",
        52: "W",
        12: "M ME MS BM BME BMS CBM CBME CBMS WOM LWOM",
        4: "Q QE QS BQ BQE BQS",
        1: "A AS BA BAS Y YE YS BY BYE BYS",
    }.items()
    for code in codes.split()
}


def timing(dates: pd.DatetimeIndex, horizon: int) -> dict[str, Any]:
    """Return the entries of ``meta`` that describe an output's dates."""
    frequency = None
    if len(dates) >= 3:
        # The same as infer_freq, whose return type is changing from str to an offset.
        frequency = pd.DatetimeIndex(pd.Series(dates), freq="infer").freqstr
    return {"frequency": frequency} | ({"overlap": horizon - 1} if horizon > 1 else {})


def periods_per_year(dates: pd.Index[Any], meta: dict[str, Any], horizon: int) -> float:
    """Return the annualisation factor of an output, or raise if there is no safe one."""
    way_out = "Pass periods_per_year."
    if overlap := max(meta.get("overlap") or 0, horizon - 1):
        raise ValueError(
            f"Targets overlap by {overlap} rows, so the dates give no length of year. {way_out}"
        )
    if not isinstance(dates, pd.DatetimeIndex):
        raise ValueError(f"The output is not indexed by dates, so it has no frequency. {way_out}")
    frequency = meta.get("frequency") or timing(dates, 1)["frequency"]
    if frequency is None:
        if (periods := infer_periods_per_year(dates)) is None:
            raise ValueError(
                f"The {len(dates)} dates ({date_span(dates)}) have no regular frequency. {way_out}"
            )
        return periods
    code = frequency.partition("-")[0]
    if code not in _PERIODS_PER_YEAR:
        raise ValueError(f"The frequency {frequency!r} has no standard length of year. {way_out}")
    return _PERIODS_PER_YEAR[code]
