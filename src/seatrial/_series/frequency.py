"""How many bars make a year, and which bars of two calendars are the same one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

_YEAR, _DAY = pd.Timedelta(days=365.25), pd.Timedelta(days=1)
TRADING_DAYS = 252.0

# Each period's count in a year, and the shortest and longest step in days that holidays leave.
_PERIODS = {"W": (52.0, 4, 10), "M": (12.0, 25, 36), "Q": (4.0, 85, 97), "Y": (1.0, 358, 373)}

# Case matters: "ms" is milliseconds and "MS" the start of a month.
_OF_CODE = {
    code: float(periods)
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


def periods_per_year(
    dates: pd.DatetimeIndex, *, frequency: str | None = None, regular: bool = False
) -> float | None:
    """Return the bars in a year of sorted dates, or None if they do not show it.

    It is 252, 365, 52, 12, 4 or 1 on such a calendar, whatever its holidays. Under a year of
    intraday bars counts as a session's bars times a year's sessions. On any other calendar it is
    the bars seen in a year, to three digits.

    Parameters
    ----------
    dates : DatetimeIndex
    frequency : str, optional
        A pandas code that is known to describe the dates. One for those six calendars decides.
    regular : bool, default False
        Whether dates that follow no calendar give None, as numeraire refuses them.

    Examples
    --------
    >>> [periods_per_year(pd.date_range("2020", periods=60, freq=f)) for f in ("B", "ME", "2W")]
    [252.0, 12.0, 26.1]
    """
    if known := _OF_CODE.get((frequency or "").partition("-")[0]):
        return known
    if len(dates) < 2 + regular or dates[0] == dates[-1]:
        return None
    days = _days(dates)
    steps = np.diff(days).astype(np.int64)
    if steps.min() < 1:
        usual = _by_sessions(dates, days)
    elif not (usual := _usual_count(days)) and regular and not frequency:
        typical = np.median(steps)
        if np.mean(np.abs(steps - typical) <= 0.3 * typical) < 0.9:
            return None
    return usual or float(f"{(len(dates) - 1) / ((dates[-1] - dates[0]) / _YEAR):.3g}")


def _days(dates: pd.DatetimeIndex) -> np.ndarray:
    return dates.tz_localize(None).to_numpy().astype("datetime64[D]")


def _usual_count(days: np.ndarray) -> float | None:
    steps = np.diff(days).astype(np.int64)
    if len(steps) < 2:
        return None
    if np.quantile(steps, 0.5, method="lower") == 1:
        # A long closure says nothing about the working week.
        bars_a_week = 7.0 / steps[steps <= 7].mean()
        if 4.2 <= bars_a_week <= 5.4 or (np.is_busday(days).all() and bars_a_week >= 3.5):
            return TRADING_DAYS
        return 365.0 if bars_a_week >= 6.3 else None
    period = _period(days)
    return _PERIODS[period][0] if period else None


def _period(days: np.ndarray) -> str | None:
    steps = np.diff(days).astype(np.int64)
    for period, (count, shortest, longest) in _PERIODS.items():
        fitting = steps[(steps >= shortest) & (steps <= longest)]
        # Holidays move bars without adding any, so bars of four days or four weeks do not fit.
        expected = len(fitting) * _YEAR.days / count
        is_whole = abs(fitting.sum() - expected) <= 0.05 * expected + 3
        if len(steps) > 1 and len(fitting) >= 0.9 * len(steps) and is_whole:
            return period
    return None


def _by_sessions(dates: pd.DatetimeIndex, days: np.ndarray) -> float | None:
    """Annualise a short sample, whose span holds too few of a year's nights and weekends."""
    span, gaps = dates[-1] - dates[0], pd.Series(dates[1:] - dates[:-1])
    sessions, bars = np.unique(days, return_counts=True)
    never_closes = span >= _DAY - gaps.max() and gaps.max() <= 2 * gaps.median()
    is_sparse = len(sessions) > 3 and np.median(np.diff(sessions).astype(np.int64)) > 1
    if span >= _YEAR or never_closes or is_sparse:
        return None
    # The first and the last session may be cut short.
    a_session = float(np.median(bars[1:-1]) if len(bars) > 2 else bars.max())
    every_day = len(np.unique(sessions.astype(np.int64) % 7)) == 7
    return a_session * (365.0 if every_day else TRADING_DAYS)


def line_up(calendars: Sequence[pd.DatetimeIndex]) -> list[pd.DatetimeIndex]:
    """Restamp sorted calendars, so that the bars of one week, month, quarter or year are equal.

    Each takes the latest stamp that any such calendar gives its period. Others are unchanged.

    Examples
    --------
    >>> starts, ends = (pd.date_range("2020-01-01", periods=3, freq=f) for f in ("MS", "ME"))
    >>> line_up([starts, ends])[0].day.tolist()
    [31, 29, 31]
    """
    lined_up = list(calendars)
    if all(dates.equals(calendars[0]) for dates in calendars):
        return lined_up
    alike: defaultdict[str, dict[int, pd.PeriodIndex]] = defaultdict(dict)
    for at, dates in enumerate(calendars):
        if dates.tz is None and (period := _period(_days(dates))):
            alike[period][at] = dates.to_period(period)
    for spans in alike.values():
        # Bars 30 days apart may share a month, and are then not that month's.
        spans = {at: own for at, own in spans.items() if own.is_unique}
        if len(spans) > 1:
            stamps = pd.concat(pd.Series(calendars[at], own) for at, own in spans.items())
            latest = stamps.groupby(level=0).max()
            for at, own in spans.items():
                lined_up[at] = pd.DatetimeIndex(latest[own], name=calendars[at].name)
    return lined_up
