"""The output on the real data, and how another output differs from it."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._outputs import Output
from seatrial.causality._clock import Clock
from seatrial.causality._edits import Edit

_SCALE_PERCENTILE = 90


@dataclass(frozen=True)
class Difference:
    """Two outputs, cell by cell. The baseline's rows and columns come first, then any others.

    Attributes
    ----------
    gaps : ndarray of shape (n_rows, n_columns)
        How far apart they are, as a share of the column's scale. It is infinite between a value
        and a missing one, and between unequal tokens.
    unmatched : ndarray of shape (n_rows,)
        The rows that only one of the outputs has.
    """

    columns: list[Hashable]
    rows: pd.Index
    steps: Ints
    expected: Floats
    seen: Floats
    gaps: Floats
    unmatched: Bools

    @cached_property
    def worst(self) -> Floats:
        """Each column's largest gap."""
        return np.asarray(self.gaps.max(axis=0, initial=0.0))


class Baseline:
    """The output on the real data, with its rows in time order."""

    def __init__(self, output: Output, clock: Clock) -> None:
        self.clock, self.columns, self.is_token = clock, output.columns, output.is_token
        self._by_dates = self._has_usable_dates(output)
        self._by_position = not self._by_dates and not self._has_usable_labels(output)
        # Rows without labels are either the input's rows or its steps. Any shortfall is warm-up.
        self._per_step = len(output.values) == clock.n_steps
        self.dropped = 0
        if self._by_position and not self._per_step:
            self.dropped = max(0, len(clock.steps) - len(output.values))

        # Rows that share a label go by their asset, since a sort need not keep their order.
        own = output.dates if self._by_dates else output.index
        repeats = (
            not self._by_position and own is not None and own.nlevels == 1 and own.has_duplicates
        )
        self._by_asset = repeats and output.assets is not None
        labels = self._labels(output, clock.n_steps)
        placed = self._place(labels)
        if placed is None:
            raise ValueError("The output's dates cannot be compared with those of the input.")
        order = np.argsort(placed[0], kind="stable")
        self.steps, self._between = placed[0][order], placed[1][order]
        self._labels_in_order, self._keys = labels[order], _numbered(labels)[order]
        self.rows = self._shown(self._labels_in_order)
        self.values = output.values[order]
        self.scale = np.array([_scale(column) for column in self.values.T])

    def compare(self, output: Output, edit: Edit, *, before: int) -> Difference | None:
        """Compare the rows at steps under `before`. None means that they cannot be lined up."""
        n_steps = edit.cut if edit.kind == "truncate" else self.clock.n_steps
        if self._is_overlong(output, n_steps):
            return None
        labels = self._labels(output, n_steps)
        n_past = int(np.searchsorted(self.steps, before))
        expected, steps, rows = self.values[:n_past], self.steps[:n_past], self.rows[:n_past]
        values, columns = output.values, self.columns
        if len(labels) >= n_past and labels.equals(self._labels_in_order[: len(labels)]):
            seen, unmatched, excused = values[:n_past], np.zeros(n_past, dtype=bool), None
        else:
            aligned = self._align_rows(labels, values, n_past, before, edit)
            if aligned is None:
                return None
            seen, unmatched, excused, strays, stray_steps = aligned
            expected = np.vstack([expected, np.full((len(strays), len(columns)), np.nan)])
            steps, rows = np.r_[steps, stray_steps], rows.append(self._shown(strays))
        if output.columns == columns or self._is_renamed(output):
            gaps = self._gaps(expected, seen, self.is_token | output.is_token)
            if edit.kind in ("scale", "redraw") and gaps.any():
                # One overflow in a made-up future can spread through a whole transform.
                gaps[:, np.isnan(output.values).all(axis=0)] = 0
        else:
            expected, seen, columns = self._align_columns(expected, seen, output.columns)
            gaps = self._gaps(expected, seen, self.is_token)
        if excused is not None:
            gaps[np.flatnonzero(excused)] = 0
        return Difference(columns, rows, steps, expected, seen, gaps, unmatched)

    def _has_usable_dates(self, output: Output) -> bool:
        """Return whether rows with no labels of their own carry the input's times in a column."""
        dates = output.dates
        if dates is None or not (output.index is None or _is_default(output.index)):
            return False
        if dates.dtype.kind == "M":
            return self.clock.place(dates) is not None
        is_timed = self.clock.in_column or self.clock.times is not None
        return is_timed and bool(dates.isin(self.clock.labels).all())

    def _has_usable_labels(self, output: Output) -> bool:
        index = output.index
        if index is None:
            return False
        if _is_default(index) and not _is_default(self.clock.index):
            return False
        if self.clock.place(index) is not None:
            return True
        if len(index) in (len(self.clock.steps), self.clock.n_steps):
            return False
        raise ValueError(
            f"The output's labels, such as {index[0]!r}, are not times of the input. The function "
            "must return rows in time, each labelled with the time at which it is known."
        )

    def _is_overlong(self, output: Output, n_steps: int) -> bool:
        """Spot unlabelled rows that outnumber the input, as from a kernel longer than the data."""
        if not self._by_position:
            return False
        unseen = (
            self.clock.n_steps - n_steps if self._per_step else (self.clock.steps >= n_steps).sum()
        )
        return bool(len(output.values) > len(self.values) - unseen)

    def _labels(self, output: Output, n_steps: int) -> pd.Index:
        """Return what identifies each row of an output made from the first `n_steps` steps."""
        n_rows = len(output.values)
        if not self._by_position:
            labels = output.dates if self._by_dates else output.index
            if labels is None:
                return pd.RangeIndex(n_rows)
            if self._by_asset and output.assets is not None:
                return pd.MultiIndex.from_arrays([labels, output.assets])
            return labels
        if self._per_step:
            return pd.RangeIndex(n_rows)
        given = np.flatnonzero(self.clock.steps < n_steps)[self.dropped :]
        beyond = len(self.clock.steps) + np.arange(max(0, n_rows - len(given)))
        return pd.Index(np.r_[given[:n_rows], beyond])

    def _place(self, labels: pd.Index) -> tuple[Ints, Bools] | None:
        if not self._by_position:
            return self.clock.place(self._shown(labels))
        known = np.arange(self.clock.n_steps) if self._per_step else self.clock.steps
        # Rows beyond the input's, as in a full convolution, are nobody's past.
        steps = np.r_[known, self.clock.n_steps][np.minimum(labels, len(known))]
        return steps, np.zeros(len(labels), dtype=bool)

    def _shown(self, labels: pd.Index) -> pd.Index:
        if not self._by_position:
            return labels.get_level_values(0) if self._by_asset else labels
        known = self.clock.labels if self._per_step else self.clock.index
        return known[np.minimum(labels, len(known) - 1)]

    def _align_rows(
        self, labels: pd.Index, values: Floats, n_past: int, before: int, edit: Edit
    ) -> tuple[Floats, Bools, Bools, pd.Index, Ints] | None:
        """Return the values in the baseline's order, unmatched and excused rows, and new rows."""
        if labels.nlevels != self._labels_in_order.nlevels:
            return None
        keys, known = _numbered(labels), self._keys
        if keys.nlevels != known.nlevels:
            keys = _numbered(labels, always=True)
            known = _numbered(self._labels_in_order, always=True)
        found = known.get_indexer(keys)
        is_past = (found >= 0) & (found < n_past)
        seen = np.full((n_past, values.shape[1]), np.nan)
        seen[found[is_past]] = values[is_past]
        # A row stamped after the last time given, such as a weekend's, may come with the next.
        last = edit.cut - 1 if edit.kind == "truncate" else self.clock.n_steps
        absent = np.ones(n_past, dtype=bool)
        absent[found[is_past]] = False
        excused = absent & self._between[:n_past] & (self.steps[:n_past] == last)

        strays = np.flatnonzero(found < 0)
        placed = self._place(labels[strays]) if strays.size else (strays, strays < 0)
        if placed is None:
            return None
        steps, between = placed
        counts = (steps < before) & ~(between & (steps == last))
        strays = strays[counts]
        unmatched = np.r_[absent, np.ones(len(strays), dtype=bool)]
        return np.vstack([seen, values[strays]]), unmatched, excused, labels[strays], steps[counts]

    def _is_renamed(self, output: Output) -> bool:
        """Return whether this is the same lone series, whose name no row depends on."""
        return len(self.columns) == len(output.columns) == 1 and 0 in self.columns + output.columns

    def _align_columns(
        self, expected: Floats, seen: Floats, columns: list[Hashable]
    ) -> tuple[Floats, Floats, list[Hashable]]:
        positions = {key: at for at, key in enumerate(_column_keys(self.columns))}
        found = np.array([positions.get(key, -1) for key in _column_keys(columns)])
        strays = np.flatnonzero(found < 0)
        # A column that one run lacks may be missing, zero or false in the other.
        ours = np.where(expected == 0, 0.0, np.nan)
        ours[:, found[found >= 0]] = seen[:, found >= 0]
        return (
            np.hstack([expected, np.where(seen[:, strays] == 0, 0.0, np.nan)]),
            np.hstack([ours, seen[:, strays]]),
            [*self.columns, *(columns[stray] for stray in strays)],
        )

    def _gaps(self, expected: Floats, seen: Floats, is_token: Bools) -> Floats:
        differs = (expected != seen) & ~(np.isnan(expected) & np.isnan(seen))
        gaps = np.zeros(expected.shape)
        if differs.any():
            n_known = len(self.scale)
            with np.errstate(all="ignore"):
                sizes = np.abs(seen - expected)
                sizes[:, :n_known] /= np.where(is_token, 0.0, self.scale)
            sizes[np.isnan(sizes)] = np.inf
            np.copyto(gaps, sizes, where=differs)
        return gaps


def _is_default(index: pd.Index | None) -> bool:
    return index is not None and index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))


def _numbered(labels: pd.Index, *, always: bool = False) -> pd.Index:
    """Return unique keys: the labels, each with the number of its earlier repeats if need be."""
    if labels.is_unique and not always:
        return labels
    codes = pd.Series(pd.factorize(labels, use_na_sentinel=False)[0])
    levels = [labels.get_level_values(level) for level in range(labels.nlevels)]
    return pd.MultiIndex.from_arrays([*levels, codes.groupby(codes).cumcount().to_numpy()])


def _column_keys(columns: list[Hashable]) -> Iterator[tuple[str, int]]:
    """Yield unique keys under which NaN equals NaN, and 1 equals 1.0."""
    repeats: Counter[str] = Counter()
    for column in columns:
        name = repr(float(column) if isinstance(column, int) else column)
        repeats[name] += 1
        yield name, repeats[name]


def _scale(column: Floats) -> float:
    sizes = np.abs(column[np.isfinite(column) & (column != 0)])
    return float(np.percentile(sizes, _SCALE_PERCENTILE)) if sizes.size else 1.0
