"""Which period a row belongs to, and what that period is called."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Ints
from seatrial._errors import require_choice
from seatrial._options import option
from seatrial._series.times import read_times

UNDATED = int(np.iinfo(np.int64).min)

# Each period's pandas code, and the form of its name. Shortest first.
_PERIODS = {
    "day": ("D", r"\d{4}-\d\d-\d\d"),
    "week": ("W", r"\d{4}-W[0-5]\d"),
    "month": ("M", r"\d{4}-(0[1-9]|1[0-2])"),
    "quarter": ("Q", r"\d{4}Q[1-4]"),
    "year": ("Y", r"\d{4}"),
}
# A stray date such as 9999-12-31 must not bring millions of empty periods with it.
_LONGEST_GAP = 60
_WORKING_WEEK = 5


@dataclass(frozen=True)
class Calendar:
    """Time cut into days, ISO weeks, months, quarters or years, each known by an ordinal."""

    period: str

    def __post_init__(self) -> None:
        require_choice(self.period, _PERIODS, argument="period")

    def ordinals(self, column: pd.Series[Any]) -> Ints:
        """Return each row's period by its local date, or `UNDATED`."""
        if not column.notna().any():
            return np.full(len(column), UNDATED)
        named = option("time", column.name)
        try:
            times = read_times(column, expected=True, as_written=True)
        except ValueError as error:
            raise ValueError(f"{named} {error}.") from None
        if times is None or not isinstance(times.values, pd.DatetimeIndex):
            raise ValueError(
                f"{named} must hold dates, such as 2024-09-30, 202409 or 2024Q3. For another form "
                f"in a file, such as a spreadsheet's day numbers, give {option('date_format')}."
            )
        codes = [code for code, _ in _PERIODS.values()]
        if times.period and (own := codes.index(times.period[0])) > codes.index(self._code):
            longer = list(_PERIODS)[own]
            raise ValueError(f"{named} holds whole {longer}s. Give {option('period', longer)}.")
        days = times.values.tz_localize(None).to_numpy().astype("datetime64[D]")
        rows, distinct = pd.factorize(days.view(np.int64))
        dates = pd.DatetimeIndex(distinct.view("datetime64[D]"))
        return np.asarray(dates.to_period(self._code).asi8[rows])

    def label(self, ordinal: int) -> str:
        """Name a period as ``2024-09-30``, ``2024-W40``, ``2024-09``, ``2024Q3`` or ``2024``."""
        period = pd.Period(ordinal=ordinal, freq=self._code)
        if self.period != "week":
            return str(period)
        year, week, _ = period.start_time.isocalendar()
        return f"{year}-W{week:02}"

    def is_label(self, text: str) -> bool:
        """Say whether text has the form of a period's name."""
        return re.fullmatch(_PERIODS[self.period][1], text) is not None

    def span(self, held: Collection[int]) -> list[int]:
        """Return the periods that hold rows, and the empty ones between them.

        A long gap is given by its first period. Weekends are left out if none holds a row.
        """
        ordered = sorted(held)
        empty = [
            ordinal
            for before, after in pairwise(ordered)
            for ordinal in range(
                before + 1, after if after - before <= _LONGEST_GAP else before + 2
            )
        ]
        if self.period == "day" and not any(map(_is_weekend, ordered)):
            empty = [ordinal for ordinal in empty if not _is_weekend(ordinal)]
        return sorted([*ordered, *empty])

    def phase(self, ordinal: int) -> int:
        """Return what periods of like size share: the weekday, if they are days."""
        return ordinal % 7 if self.period == "day" else 0

    @property
    def _code(self) -> str:
        return _PERIODS[self.period][0]


def _is_weekend(day: int) -> bool:
    return pd.Period(ordinal=day, freq="D").day_of_week >= _WORKING_WEEK
