"""Trace steps of unknown kind by what they do to real rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from seatrial._arrays import Floats, Ints
from seatrial.tabular._trees.ensemble import Unreadable

Transform = Callable[[pd.DataFrame], Any]

_RANDOM_ROWS, _FIRST_VALUES = 2000, 200
_NUMBERS_AT_ONCE = 1 << 22


def probe_sources(transform: Transform, frame: pd.DataFrame) -> Ints:
    """Return the column behind each output, by seeing which move when each column is shuffled."""
    frame = varied_rows(transform, frame)
    # Each row takes the value of the one before it, so that even a lone level has to move.
    frame = frame.take(np.random.default_rng(0).permutation(len(frame))).reset_index(drop=True)
    before = _comparable(transform(frame))
    sources = np.full(before.shape[1], -1)
    for position in range(frame.shape[1]):
        shuffled = frame.copy()
        shuffled.isetitem(position, frame.iloc[np.arange(len(frame)) - 1, position].array)
        moved = _differences(_comparable(transform(shuffled)), before).sum(axis=0) > 0
        if (sources[moved] >= 0).any():
            pair = frame.columns[[sources[moved].max(), position]]
            raise Unreadable(f"its pipeline mixes the columns {pair[0]!r} and {pair[1]!r}")
        sources[moved] = position
    # An output that never moves is a constant, which any column can carry.
    return sources.clip(min=0)


def varied_rows(transform: Transform, frame: pd.DataFrame) -> pd.DataFrame:
    """Return a few rows, among which every output varies that does so in the whole frame."""
    if len(frame) <= _RANDOM_ROWS:
        return frame
    drawn = np.random.default_rng(0).permutation(len(frame))[:_RANDOM_ROWS]
    firsts = [np.flatnonzero(~column.duplicated())[:_FIRST_VALUES] for _, column in frame.items()]
    kept = [np.unique(np.concatenate([drawn, *firsts]))]
    made = _comparable(transform(frame.iloc[kept[0]]))
    first = made[[0]]

    def changes(outputs: Any, columns: Any) -> Any:
        return _differences(outputs, first[:, columns][np.zeros(outputs.shape[0], np.intp)])

    still = np.flatnonzero(changes(made, slice(None)).sum(axis=0) == 0)
    step = max(_RANDOM_ROWS, _NUMBERS_AT_ONCE // made.shape[1])
    for start in range(0, len(frame), step):
        if not len(still):
            break
        piece = _comparable(transform(frame.iloc[start : start + step]))
        rows, columns = changes(piece[:, still], still).nonzero()
        moved, at = np.unique(columns, return_index=True)
        kept.append(start + rows[at])
        still = np.delete(still, moved)
    return frame.iloc[np.unique(np.concatenate(kept))].reset_index(drop=True)


def _differences(after: Any, before: Any) -> Any:
    return abs(after - before) > 1e-12 * abs(before)


def _comparable(made: Any) -> Any:
    """Return outputs as finite numbers. They are sparse, since many levels make them wide."""
    if not sparse.issparse(made):
        made = np.column_stack([_numbers(column) for _, column in pd.DataFrame(made).items()])
    numbers = sparse.csr_array(made, dtype=np.float64, copy=True)
    np.nan_to_num(numbers.data, copy=False, nan=1e300, posinf=2e300, neginf=-2e300)
    return numbers


def _numbers(column: pd.Series[Any]) -> Floats:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    return np.asarray(pd.util.hash_pandas_object(column, index=False), dtype=np.float64)
