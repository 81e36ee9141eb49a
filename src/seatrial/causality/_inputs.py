"""The input, and altered copies of it."""

import copy
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial._frames import as_frame
from seatrial._outputs import as_matrix
from seatrial._series.axis import find_axis
from seatrial._series.panels import require_no_panel
from seatrial.causality._clock import Clock
from seatrial.causality._edits import Edit, Numbers

_FEWEST_STEPS = 2
# From here on a float cannot hold every whole number.
_INEXACT = 2**53


class Timeline(Protocol):
    """Anything in time order that the probe can cut and alter."""

    clock: Clock
    columns: Sequence[Hashable]
    #: The column that tells apart the rows of one step, or None.
    asset: Hashable

    def build(self, edit: Edit) -> Any:
        """Return a copy with the edit applied, which shares no writable memory with the rest."""

    def numbers(self) -> Floats:
        """Return a matrix with a row for each of the clock's, in which to look for events."""


class TableInput:
    """An array, a series or a frame."""

    def __init__(self, data: Any, time: Hashable = None, asset: Hashable = None) -> None:
        self._original = data
        self.frame = frame = _as_frame(data)
        if frame.shape[1] == 0 or len(frame) < _FEWEST_STEPS:
            raise ValueError(f"data has shape {np.shape(data)}; it needs 2 rows and a column.")
        axis = find_axis(frame, time=time, asset=asset)
        if axis:
            axis.require_order("data")
        elif time is None:
            require_no_panel(frame, argument="data")
        self.clock = Clock(frame.index, axis)
        if self.clock.n_steps < _FEWEST_STEPS:
            raise ValueError("data has one time only, so there is no later row to depend on.")
        self.columns: Sequence[Hashable] = frame.columns.tolist()
        shares_steps = self.clock.n_steps < len(frame) and frame.index.nlevels == 1
        found = [each.name for each in axis.assets] if axis and shares_steps else []
        self.asset: Hashable = next((name for name in found if name in self.columns), None)
        self._keys = (*self.clock.columns, asset)
        self._dtypes = frame.dtypes.tolist()
        # Arrays join into a frame faster than series do, but only numbers keep their dtype.
        self._cells = [
            column.to_numpy() if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else column
            for dtype, (_, column) in zip(self._dtypes, frame.items(), strict=True)
        ]
        self._blocks = _numeric_blocks(frame, self.clock)
        self._measured = self._measurements()
        self._is_sorted = bool((np.diff(self.clock.steps) >= 0).all())

    def numbers(self) -> Floats:
        return as_matrix(self.frame)[0]

    def build(self, edit: Edit) -> Any:
        if edit.kind in ("none", "truncate"):
            return self._shortened(edit.cut if edit.kind == "truncate" else self.clock.n_steps)
        if edit.kind in ("hold", "blank"):
            return self._like_original(self._replaced(edit))
        chosen = self._measured
        if edit.columns is not None:
            chosen = np.isin(np.arange(len(chosen)), edit.columns)
        return self._moved(edit, chosen)

    def _shortened(self, cut: int) -> Any:
        steps = self.clock.steps
        rows = slice(int(np.searchsorted(steps, cut))) if self._is_sorted else steps < cut
        if isinstance(self._original, np.ndarray):
            return self._original[rows].copy()
        frame = self.frame.iloc[rows].copy()
        if isinstance(frame.index, pd.MultiIndex):
            # Its levels would still list the dates and the assets to come.
            frame.index = frame.index.remove_unused_levels()
        return self._like_original(frame)

    def _moved(self, edit: Edit, chosen: Bools) -> Any:
        is_one_block = bool(self._blocks) and len(self._blocks[0][0]) == len(chosen)
        if is_one_block and isinstance(self._original, np.ndarray):
            values = self._blocks[0][1].altered(edit, chosen)
            return values.astype(self._original.dtype).reshape(self._original.shape)
        cells: dict[int, Any] = {}
        for positions, block in self._blocks:
            if not chosen[positions].any():
                continue
            values = block.altered(edit)
            if is_one_block and chosen.all() and self._dtypes[0] is block.dtype:
                return self._labelled(values.astype(block.dtype, copy=False))
            for at in np.flatnonzero(chosen[positions]):
                dtype, column = self._dtypes[positions[at]], values[:, at]
                is_plain = isinstance(dtype, np.dtype)
                cells[positions[at]] = column.astype(dtype) if is_plain else pd.array(column, dtype)
        kept = (at for at in range(len(chosen)) if at not in cells)
        cells.update({at: self._cells[at].copy() for at in kept})
        return self._labelled(dict(sorted(cells.items())))

    def _labelled(self, cells: Any) -> Any:
        frame = pd.DataFrame(cells, index=self.frame.index.view(), copy=False)
        frame.columns, frame.attrs = self.frame.columns.view(), copy.deepcopy(self.frame.attrs)
        return self._like_original(frame)

    def _replaced(self, edit: Edit) -> pd.DataFrame:
        frame, later = self.frame.copy(), self.clock.steps >= edit.cut
        for position in edit.columns or ():
            column = frame.iloc[:, position]
            kept = column.mask(later)
            if edit.kind == "hold":
                kept = column.mask(later, kept.ffill()).astype(column.dtype)
            frame.isetitem(position, kept.array)
        return frame

    def _like_original(self, frame: pd.DataFrame) -> Any:
        original = self._original
        if isinstance(original, np.ndarray):
            return frame.to_numpy(copy=True).reshape(-1, *original.shape[1:])
        if isinstance(original, pd.Series):
            series = frame.iloc[:, 0]
            series.name = original.name
            return series
        return frame

    def _measurements(self) -> Bools:
        """Mark the columns to move: the measurements or, with none, whatever is numeric."""
        numeric, measured = np.zeros((2, len(self.columns)), dtype=bool)
        for positions, block in self._blocks:
            numeric[positions] = True
            measured[positions] = block.measured()
        is_key = np.array([name is not None and name in self._keys for name in self.columns])
        chosen: Bools = (measured if (measured & ~is_key).any() else numeric) & ~is_key
        return chosen


class ForeignTable(TableInput):
    """A Polars or Arrow frame, which the function gets in its own kind and with its own types."""

    def __init__(self, data: nw.DataFrame[Any], time: Hashable, asset: Hashable) -> None:
        self._foreign = data
        super().__init__(as_frame(data.to_native(), argument="data"), time, asset)

    def build(self, edit: Edit) -> Any:
        if edit.kind == "truncate":
            return self._foreign.filter((self.clock.steps < edit.cut).tolist()).to_native()
        altered = super().build(edit)
        moved = [name for name in self.frame if not altered[name].equals(self.frame[name])]
        columns = [self._column(self.frame[name], altered[name]) for name in moved]
        return self._foreign.with_columns(columns).to_native()

    def _column(self, before: "pd.Series[Any]", after: "pd.Series[Any]") -> nw.Series[Any]:
        """Return a column in which the untouched cells are the original's, nulls included."""
        original = self._foreign.get_column(str(before.name))
        make = partial(nw.new_series, original.name, backend=original.implementation)
        is_kept = (after == before).fillna(False) | (after.isna() & before.isna())
        cells = after.round() if original.dtype.is_integer() else after
        values = make(cells.astype(object).where(cells.notna(), None).tolist()).cast(original.dtype)
        return original.zip_with(make(is_kept.tolist()), values)


def as_timeline(data: Any, time: Hashable = None, asset: Hashable = None) -> TableInput:
    """Wrap what the user passed, or say why it cannot be probed."""
    foreign = nw.from_native(data, pass_through=True, eager_only=True)
    if isinstance(foreign, nw.DataFrame) and not isinstance(data, pd.DataFrame):
        return ForeignTable(foreign, time, asset)
    if isinstance(data, (list, tuple)):
        data = np.asarray(data)
    if not isinstance(data, (np.ndarray, pd.Series, pd.DataFrame)) or np.ndim(data) == 0:
        raise TypeError(
            "data must be an array, a pandas Series, or a pandas, Polars or Arrow frame, "
            f"not {type(data).__name__}."
        )
    return TableInput(data, time, asset)


def _as_frame(data: Any) -> pd.DataFrame:
    if not isinstance(data, np.ndarray):
        frame: pd.DataFrame = data.to_frame() if isinstance(data, pd.Series) else data
        return frame.copy()
    return pd.DataFrame(data.reshape(len(data), -1) if data.ndim > 2 else data, copy=True)


def _numeric_blocks(frame: pd.DataFrame, clock: Clock) -> list[tuple[list[int], Numbers]]:
    by_type: dict[Any, list[int]] = {}
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "f" or (dtype.kind in "iu" and _fits_floats(frame.iloc[:, position])):
            by_type.setdefault(dtype, []).append(position)
    blocks = []
    for dtype, positions in by_type.items():
        values = frame.iloc[:, positions].to_numpy(dtype=np.float64, na_value=np.nan)
        plain = dtype if isinstance(dtype, np.dtype) else getattr(dtype, "numpy_dtype", np.float64)
        blocks.append((positions, Numbers(values, clock.steps, plain)))
    return blocks


def _fits_floats(column: "pd.Series[Any]") -> bool:
    """Tell counts from hashes and sentinels, whose earlier rows an edit would round."""
    return bool(np.abs(column.to_numpy(dtype=np.float64, na_value=0.0)).max() < _INEXACT)
