"""Which step of time each row belongs to, in the input and in an output."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from seatrial.causality._edits import Bools, Ints
from seatrial.causality._report import show_label

_NAMES_OF_TIME = ("date", "time", "datetime", "timestamp", "period")


class Clock:
    """The input's rows, grouped into steps that a cut never splits.

    Parameters
    ----------
    index : Index
        The rows' labels.
    column : Series, optional
        The rows' times, for use if the index holds none.

    Attributes
    ----------
    steps : ndarray of shape (n_rows,)
    labels : Index of shape (n_steps,)
    name : hashable
        The name of the level or the column that tells the time.
    """

    def __init__(self, index: pd.Index, column: "pd.Series[Any] | None" = None) -> None:
        self.index = index
        levels = _levels(index)
        position = next((i for i, level in enumerate(levels) if _as_times(level) is not None), 0)
        self.in_column = column is not None and _as_times(levels[position]) is None
        stamps = pd.Index(column) if column is not None and self.in_column else levels[position]
        self.name: Hashable = stamps.name
        times = _as_times(stamps, periods_at="start")
        if not self.in_column and (times is not None or len(levels) > 1):
            _require_order(stamps, groups=levels[:position], sortable=times is not None)
        if times is None:
            codes = pd.factorize(stamps, use_na_sentinel=False)[0]
            self.steps: Ints = np.r_[0, np.cumsum(codes[1:] != codes[:-1])]
        else:
            self.steps = pd.factorize(times, sort=True)[0]
        firsts = np.unique(self.steps, return_index=True)[1]
        self.labels = stamps[firsts]
        self.times = None if times is None else times[firsts]
        self.n_steps = len(firsts)

    def place(self, index: pd.Index) -> tuple[Ints, Bools] | None:
        """Return each output row's step, and whether it is stamped between that and the next.

        Return None if the labels have nothing to do with the input's.
        """
        if index.equals(self.index):
            return self.steps, np.zeros(len(index), dtype=bool)
        levels = sorted(_levels(index), key=lambda level: level.name != self.name)
        if self.times is not None:
            dated = (times for level in levels if (times := _as_times(level)) is not None)
            if (times := next(dated, None)) is not None:
                return _place_among(self.times, times)
        if self.in_column and levels[0].name != self.name:
            return _look_up(levels, self.index, self.steps)
        if self.times is not None:
            return None
        numeric = all(each.dtype.kind in "iuf" for each in (self.labels, index))
        if numeric and self.labels.is_monotonic_increasing:
            return _place_among(self.labels, index)
        return _look_up(levels, self.labels, np.arange(self.n_steps))


def time_column(frame: pd.DataFrame) -> "pd.Series[Any] | None":
    """Return the column that tells the time, as in a long table that has no index."""
    columns = [column for _, column in frame.items()]
    dates = [column for column in columns if column.dtype.kind == "M" and column.nunique() > 1]
    if ordered := [column for column in dates if column.is_monotonic_increasing]:
        return max(ordered, key=pd.Series.nunique)
    if frame.index.nlevels > 1:
        return None
    keys = [column for column in columns if column.dtype.kind in "iuO"]
    for column in dates:
        # One asset after another, each in order.
        is_shared = not column.hasnans and not column.is_unique
        if is_shared and any(_rises_within(column, key) for key in keys):
            return column
    named = (key for key in keys if str(key.name).casefold() in _NAMES_OF_TIME)
    return next((key for key in named if key.is_monotonic_increasing and not key.is_unique), None)


def _rises_within(times: "pd.Series[Any]", key: "pd.Series[Any]") -> bool:
    moves = times.groupby(key.astype(str).to_numpy()).diff().dropna()
    return bool(2 * len(moves) > len(times) and (moves > pd.Timedelta(0)).all())


def _levels(index: pd.Index) -> list[pd.Index]:
    return [index.get_level_values(level) for level in range(index.nlevels)]


def _as_times(labels: pd.Index, *, periods_at: Any = "end") -> pd.Index | None:
    """Return the labels as times, or None. An output for a period is due when the period ends."""
    if isinstance(labels, (pd.DatetimeIndex, pd.TimedeltaIndex)):
        return labels
    if isinstance(labels, pd.PeriodIndex):
        return labels.to_timestamp(how=periods_at)
    is_dates = labels.dtype.kind == "M" or labels.inferred_type in ("date", "datetime")
    return pd.DatetimeIndex(labels) if is_dates else None


def _require_order(stamps: pd.Index, *, groups: list[pd.Index], sortable: bool) -> None:
    if stamps.hasnans:
        raise ValueError(f"data has no time in row {int(stamps.isna().argmax())}. Drop that row.")
    ranks = pd.Series(pd.factorize(stamps, sort=sortable)[0])
    # A panel may run through one asset after another, as long as each is in order.
    moves = ranks.groupby(list(groups)).diff() if groups else ranks.diff()
    if (backward := np.flatnonzero(moves < 0)).size:
        row = int(backward[0])
        raise ValueError(
            f"data must be in time order, but row {row} ({show_label(stamps[row])}) comes after "
            "a later time. Sort it, oldest first."
        )


def _place_among(grid: pd.Index, stamps: pd.Index) -> tuple[Ints, Bools] | None:
    if (getattr(grid, "tz", None) is None) != (getattr(stamps, "tz", None) is None):
        return None
    if grid.dtype.kind in "mM":
        if stamps.dtype.kind != grid.dtype.kind:
            return None
        # As arrays, which compare across resolutions without complaint.
        known, asked = grid.values, stamps.values
    else:
        known, asked = grid.to_numpy(), stamps.to_numpy()
    steps = np.searchsorted(known, asked, side="right") - 1
    return steps, known[steps] != asked


def _look_up(levels: list[pd.Index], labels: pd.Index, steps: Ints) -> tuple[Ints, Bools] | None:
    if not labels.is_unique:
        return None
    # Grouped results put the groups' keys in front of the input's own labels.
    last_first = levels[::-1]
    for level in sorted(last_first, key=lambda level: level.name != labels.name):
        found = labels.get_indexer(level)
        if (found >= 0).all():
            return steps[found], np.zeros(len(level), dtype=bool)
    return None
