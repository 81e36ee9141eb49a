"""Telling a panel by its shape, where no name or date gives it away."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from seatrial._options import option
from seatrial._series.axis import are_names, label_codes


def require_no_panel(table: pd.DataFrame, *, argument: str) -> None:
    """Refuse a table with no clock whose rows are keyed by two fields, such as a person and a wave.

    Either could be the time, and the order of the rows is not.

    Examples
    --------
    >>> survey = pd.DataFrame({"id": [7, 7, 7, 9, 9, 9], "wave": [1, 2, 3, 1, 2, 3]})
    >>> require_no_panel(survey, argument="data")
    Traceback (most recent call last):
    ValueError: data has one row for each 'id' and 'wave', as a panel does, ...
    """
    fields = [table.index, *(pd.Index(x) for _, x in table.items() if x.dtype != np.float16)]
    keys = [key for key in map(_Key, filter(_may_label, fields)) if key.recurs]
    for one, other in combinations(keys, 2):
        if not one.makes_a_panel_with(other):
            continue
        if one.labels is table.index and one.counts and are_names(other.labels):
            return  # The index is the time, as it would be as the first of two levels.
        names = ["label of its index" if k.name is None else repr(k.name) for k in (one, other)]
        raise ValueError(
            f"{argument} has one row for each {' and '.join(names)}, as a panel does, but which "
            f"is its time cannot be told. Name it with {option('time')}. For one series with its "
            "rows in order, add a column 'step' that counts them."
        )


def _may_label(values: pd.Index[Any]) -> bool:
    if values.dtype.kind == "f":  # Stata and R save whole numbers as floats.
        return bool((values.dropna() == np.floor(values.dropna())).all())
    return values.dtype.kind in "iuOU"


class _Key:
    """A column, or the index, that may name a panel's assets or count its times."""

    def __init__(self, labels: pd.Index[Any]) -> None:
        self.labels, self.name = labels, labels.name
        self.codes = label_codes(labels) + 1  # A missing label is one more label.
        self.size = int(self.codes.max(initial=0))
        self.recurs = 2 <= self.size <= len(labels) / 2
        self.same_as_last = np.diff(self.codes) == 0
        self.in_blocks = np.count_nonzero(~self.same_as_last) < self.size
        self.counts = labels.dtype.kind in "iuf" and labels.is_monotonic_increasing

    def makes_a_panel_with(self, other: _Key) -> bool:
        n_rows, n_cells = len(self.codes), self.size * other.size
        if n_cells < n_rows:
            return False
        # Sparse pairs may be distinct by chance, so they must also be stored as a panel is.
        if n_cells > 2 * n_rows and not (self._sorts(other) or other._sorts(self)):
            return False
        return len(pd.unique(self.codes * (other.size + 1) + other.codes)) == n_rows

    def _sorts(self, inner: _Key) -> bool:
        """Tell whether this comes in blocks, in each of which `inner` only rises or only falls."""
        if not self.in_blocks:
            return False
        values = inner.labels if inner.labels.dtype.kind in "iuf" else inner.labels.astype(str)
        moves = np.diff(values.factorize(sort=True)[0])[self.same_as_last]
        return bool((moves > 0).all() or (moves < 0).all())
