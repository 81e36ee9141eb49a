"""Which step of time each row belongs to, in the input and in an output."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Ints
from seatrial.causality._times import as_array, as_times, input_times, levels_of, require_order


class Clock:
    """The input's rows, grouped into steps that a cut never splits.

    Parameters
    ----------
    index : Index
        The rows' labels.
    column : Series, optional
        The rows' times, if the index holds none.

    Attributes
    ----------
    steps : ndarray of shape (n_rows,)
    labels : Index of shape (n_steps,)
    name : hashable
        The name of the level or the column that tells the time.
    """

    def __init__(self, index: pd.Index, column: "pd.Series[Any] | None" = None) -> None:
        self.index = index
        self.in_column = column is not None
        levels = levels_of(index) if column is None else [pd.Index(column)]
        read = [input_times(level) for level in levels]
        position = next((at for at, times in enumerate(read) if times is not None), 0)
        stamps, times = levels[position], read[position]
        self.name: Hashable = stamps.name
        if not self.in_column and (times is not None or len(levels) > 1):
            order = stamps if times is None else times
            require_order(order, groups=levels[:position], sortable=times is not None)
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
        levels = sorted(levels_of(index), key=lambda level: level.name != self.name)
        if self.times is not None:
            dated = (times for level in levels if (times := as_times(level)) is not None)
            if (times := next(dated, None)) is not None:
                return _place_among(self.times, times)
        if self.in_column and levels[0].name != self.name:
            return _look_up(levels, self.index, self.steps)
        if as_times(self.labels) is not None:
            return None
        numeric = all(each.dtype.kind in "iuf" for each in (self.labels, index))
        if numeric and self.labels.is_monotonic_increasing:
            return _place_among(self.labels, index)
        return _look_up(levels, self.labels, np.arange(self.n_steps))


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
