"""When a portfolio is rebalanced, on a calendar that may be finer than its decisions."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from seatrial._errors import require_choice
from seatrial._words import date_label
from seatrial.walkforward._dates import counts_until, date_span, require_timeline


@dataclass(frozen=True, eq=False)
class RebalanceSchedule:
    """The dates of decisions, and the rows of returns that each one earns.

    Attributes
    ----------
    data_calendar, signal_dates : DatetimeIndex
    spans : tuple of (int, int)
        For each signal, the first row after it, and one past the last row that it holds for.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import RebalanceSchedule
    >>> RebalanceSchedule.from_rule(pd.bdate_range("2020-01-01", "2020-03-10")).spans
    ((23, 43), (43, 50))
    """

    data_calendar: pd.DatetimeIndex
    signal_dates: pd.DatetimeIndex
    spans: tuple[tuple[int, int], ...]

    @classmethod
    def from_signals(
        cls, data_calendar: pd.DatetimeIndex, signal_dates: pd.DatetimeIndex
    ) -> RebalanceSchedule:
        """Return the schedule of these decisions, less any that no return follows."""
        calendar = require_timeline(data_calendar, argument="data_calendar")
        signals = require_timeline(signal_dates, argument="signal_dates")
        starts = counts_until(calendar, signals)
        if not (is_followed := starts < len(calendar)).any():
            raise ValueError(
                f"No return ({date_span(calendar)}) follows any signal ({date_span(signals)})."
            )
        signals, starts = signals[is_followed], starts[is_followed]
        if len(clashes := np.flatnonzero(np.diff(starts) == 0)):
            first, second = map(date_label, signals[clashes[0] :][:2])
            raise ValueError(
                f"The signals of {first} and {second} have no return between them. Keep one."
            )
        return cls(calendar, signals, tuple(pairwise([*starts.tolist(), len(calendar)])))

    @classmethod
    def from_rule(
        cls, data_calendar: pd.DatetimeIndex, rule: str = "month_end"
    ) -> RebalanceSchedule:
        """Return the schedule that decides on the calendar's last date in each month."""
        require_choice(rule, ("month_end",), argument="rule")
        calendar = require_timeline(data_calendar, argument="data_calendar")
        months = calendar.year * 12 + calendar.month
        return cls.from_signals(calendar, calendar[~months.duplicated(keep="last")])
