"""Which step of time each row belongs to, in the input and in an output."""

from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Ints
from seatrial._series.axis import ROW_ORDER, Axis
from seatrial._series.times import as_array, read_times, typed_times


class Clock:
    """The input's rows, grouped into steps that a cut never splits.

    Parameters
    ----------
    index : Index
        The rows' labels.
    axis : Axis, optional
        The rows' times. Without it, each run of equal labels is a step.

    Attributes
    ----------
    steps : ndarray of shape (n_rows,)
    labels : Index of shape (n_steps,)
    times : Index of shape (n_steps,) or None
        The steps' dates or durations.
    name : hashable
        The name of the level or the column that tells the time.
    columns : tuple of hashable
        The columns that tell it, in whole or in part.
    """

    def __init__(self, index: pd.Index, axis: Axis | None = None) -> None:
        self.index = index
        self.columns = axis.columns if axis else ()
        self.description = axis.clock if axis else ROW_ORDER
        labels = axis.labels if axis else index
        self.name: Hashable = labels.name
        self.in_column = self.name in self.columns
        self._parts = axis.parts if axis else ()
        if axis is None:
            codes = pd.factorize(index, use_na_sentinel=False)[0]
            self.steps: Ints = np.r_[0, np.cumsum(codes[1:] != codes[:-1])]
        else:
            self.steps = pd.factorize(axis.times, sort=True)[0]
        firsts = np.unique(self.steps, return_index=True)[1]
        self.labels = labels[firsts]
        self.times = axis.times[firsts] if axis and axis.times.dtype.kind in "mM" else None
        self.n_steps = len(firsts)

    def dates_in(self, output: pd.DataFrame) -> pd.Index | None:
        """Return the input's times, if an output keeps them as columns."""
        names = [part.name for part in self._parts] or ["index" if self.name is None else self.name]
        if not all(name in output for name in names):
            return None
        columns = dict(output.items())
        kept = [pd.Index(columns[name]) for name in names]
        return self._joined(kept) if self._parts else kept[0]

    def _joined(self, parts: list[pd.Index]) -> pd.Index | None:
        """Return the times of rows that spell each part as the input does, if all rows do."""
        keys = pd.MultiIndex.from_arrays(self._parts)
        firsts = ~keys.duplicated()
        rows = keys[firsts].get_indexer(pd.MultiIndex.from_arrays(parts))
        return self.labels[self.steps[firsts][rows]] if (rows >= 0).all() else None

    def place(self, index: pd.Index) -> tuple[Ints, Bools] | None:
        """Return each output row's step, and whether it is stamped between that and the next.

        Return None if the labels have nothing to do with the input's.
        """
        if index.equals(self.index):
            return self.steps, np.zeros(len(index), dtype=bool)
        if self._parts and not self.in_column and index.equals(self.index[-len(index) :]):
            # The labels alone lack the time of day, but these are the rows after a warm-up.
            return self.steps[-len(index) :], np.zeros(len(index), dtype=bool)
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        levels.sort(key=lambda level: level.name != self.name)
        if self.times is not None and (times := self._due(levels)) is not None:
            return _place_among(self.times, times)
        if self.in_column and levels[0].name != self.name:
            return _look_up(levels, self.index, self.steps)
        if self.times is not None and typed_times(self.labels):
            return None
        numeric = all(each.dtype.kind in "iuf" for each in (self.labels, index))
        if numeric and self.labels.is_monotonic_increasing:
            return _place_among(self.labels, index)
        return _look_up(levels, self.labels, np.arange(self.n_steps))

    def _due(self, levels: list[pd.Index]) -> pd.Index | None:
        """Return when each output row is due, which for a period is when it ends."""
        named = {level.name: level for level in levels}
        if self._parts and all(part.name in named for part in self._parts):
            return self._joined([named[part.name] for part in self._parts])
        if self._parts and self.name in named:
            with suppress(ValueError):  # Grouped by the date or the year alone.
                if times := read_times(named[self.name], expected=True):
                    return times.at("end")
        for level in levels:
            if isinstance(level, pd.PeriodIndex):
                return level.to_timestamp(how="end")
            if times := typed_times(level):
                return times.values
        return None


def _place_among(grid: pd.Index, stamps: pd.Index) -> tuple[Ints, Bools] | None:
    if (getattr(grid, "tz", None) is None) != (getattr(stamps, "tz", None) is None):
        return None
    if grid.dtype.kind in "mM" and stamps.dtype.kind != grid.dtype.kind:
        return None
    known, asked = as_array(grid), as_array(stamps)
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
