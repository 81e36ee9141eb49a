"""Whatever a rule returns or a backtester exports, as one weight for each bar and leg."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._floats import as_floats, as_vector
from seatrial._frames import as_frame
from seatrial._series.axis import find_axis
from seatrial._words import count, listing, quoted, show_label
from seatrial.holdout._markets import Market, is_table


def as_weights(raw: Any, market: Market, n_rows: int, label: str) -> Floats:
    """Return new weights for the bars of the market's first rows, with 0 for NaN.

    Labelled weights go by their labels. They may start late or end early, and are flat there.
    """
    n_bars = int(market.steps[n_rows - 1]) + 1
    if is_table(raw):
        raw = as_frame(raw, argument=label, keep_index=True)
    if isinstance(raw, pd.DataFrame) and any(key in raw for key in market.keys):
        raw = _without_keys(raw, market, n_rows)
    index = raw.index if isinstance(raw, pd.Series | pd.DataFrame) else None
    is_one_column = np.ndim(raw) != 2 or (market.owners is not None and np.shape(raw)[1] == 1)

    if is_one_column and market.owners is not None and not _is_stacked(index, market):
        values = as_vector(raw if np.ndim(raw) != 2 else np.asarray(raw)[:, 0], label, min_length=0)
        rows = _rows(index, len(values), market, n_rows, label)
        weights = np.zeros((n_bars, len(market.legs)))
        weights[market.steps[rows], market.owners[rows]] = values
    else:
        if is_one_column and len(market.legs) > 1 and _is_stacked(index, market):
            raw = pd.DataFrame(raw).iloc[:, 0].unstack()
            index = raw.index
        matrix = _matrix(raw, market, label)
        bars = _bars(index, len(matrix), market, n_rows, label)
        weights = _placed(matrix, bars, market, n_bars, label)
    if not np.isfinite(weights).all():
        if np.isinf(weights).any():
            bar, leg = np.argwhere(np.isinf(weights))[0]
            raise ValueError(
                f"{label} must be finite, but that of {market.legs[leg].name!r} in "
                f"{market.locate(bar)} is {weights[bar, leg]}. Use 0 or NaN for no position."
            )
        weights[np.isnan(weights)] = 0.0
    return weights


def _without_keys(raw: pd.DataFrame, market: Market, n_rows: int) -> pd.DataFrame:
    """Drop the columns of times, which label the rows if the index does not."""
    values = raw.drop(columns=list(market.keys), errors="ignore")
    if market.owners is not None and values.shape[1] == 1 and len(raw) == n_rows:
        return values
    axis = find_axis(raw, time=market.named[0], argument="the weights", as_written=True)
    return values if axis is None or axis.dates is None else values.set_axis(axis.dates)


def _is_stacked(index: pd.Index[Any] | None, market: Market) -> bool:
    return index is not None and index.nlevels == 2 and market.bars.index.nlevels == 1


def _matrix(raw: Any, market: Market, label: str) -> Floats:
    """Return a column for each leg. One that a frame leaves out is flat."""
    names = [leg.name for leg in market.legs]
    shown = listing([repr(name) for name in names])
    if np.ndim(raw) != 2:
        values = as_vector(raw, label, min_length=0)
        if len(names) > 1:
            raise ValueError(
                f"{label} are one series, but there are {len(names):,} instruments: {shown}. Give "
                "a frame with a column for each or, to call a rule on each instrument in turn, "
                "give the prices as a mapping of name to bars."
            )
        return values[:, None]
    frame = pd.DataFrame(raw)
    if not isinstance(raw, pd.DataFrame) or len(names) == frame.shape[1] == 1:
        if frame.shape[1] != len(names):
            raise ValueError(
                f"{label} have shape {frame.shape}, for {count(len(names), 'instrument')}."
            )
        frame = frame.set_axis(names, axis="columns")
    legs = pd.Index(names).get_indexer(pd.Index([str(name) for name in frame.columns]))
    if (legs < 0).any():
        raise ValueError(
            f"{label} have a column {quoted(frame.columns[int(legs.argmin())])}, which is no "
            f"instrument. The prices are those of {shown}."
        )
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"{label} have more than one column {quoted(repeated)}.")
    matrix = np.zeros((len(frame), len(names)))
    matrix[:, legs] = as_floats(frame, argument=label)
    return matrix


def _is_unlabelled(index: pd.Index[Any] | None, market: Market) -> bool:
    """Tell a Series that was made from an array, beside rows that have labels of another kind."""
    if index is None or isinstance(market.bars, np.ndarray):
        return True
    is_default = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
    return is_default and not isinstance(market.bars.index, pd.RangeIndex)


def _rows(index: Any, length: int, market: Market, n_rows: int, label: str) -> Ints:
    """Return the row of the bars that each weight belongs to."""
    own = None if _is_unlabelled(index, market) else market.bars.index[:n_rows]
    if (
        own is None
        or index.equals(own)
        or (length == n_rows and index.equals(pd.RangeIndex(length)))
    ):
        if length != n_rows:
            fault = f"there is no row {n_rows}"
            if length < n_rows:
                fault = f"{market.locate(market.steps[length])} has none"
            raise ValueError(
                f"{label} must be one per bar, but are {length} for {n_rows} bars: {fault}."
            )
        return np.arange(n_rows)
    if not own.is_unique:
        raise ValueError(f"{label} must keep the index and the order of the rows that were given.")
    return _find(index, own, label)


def _bars(index: Any, length: int, market: Market, n_rows: int, label: str) -> Ints:
    n_bars = int(market.steps[n_rows - 1]) + 1
    if isinstance(index, pd.DatetimeIndex) and market.dates is not None:
        own = market.dates[:n_bars]
        return np.arange(n_bars) if index.equals(own) else _find(index, own, label)
    if market.owners is None:
        return market.steps[_rows(index, length, market, n_rows, label)]
    if _is_unlabelled(index, market) and length == n_bars:
        return np.arange(n_bars)
    # The rule has pivoted the table, so its labels are the times as the table spells them.
    axis = find_axis(market.bars.iloc[:n_rows], time=market.named[0], as_written=True)
    spelt = pd.Index(range(n_rows)) if axis is None else axis.labels
    return _find(index, spelt[np.searchsorted(market.steps, np.arange(n_bars))], label)


def _find(index: pd.Index[Any], own: pd.Index[Any], label: str) -> Ints:
    if index.has_duplicates:
        raise ValueError(f"{label} repeat {show_label(index[index.duplicated()][0])}.")
    found = own.get_indexer(index) if index.nlevels == own.nlevels else np.full(len(index), -1)
    if (found < 0).any():
        raise ValueError(
            f"{label} have a row for {show_label(index[int(found.argmin())])}, which the prices "
            "have not. Put them on the same dates, as with reindex(bars.index, method='ffill')."
        )
    return found


def _placed(matrix: Floats, bars: Ints, market: Market, n_bars: int, label: str) -> Floats:
    weights = np.zeros((n_bars, matrix.shape[1]))
    weights[bars] = matrix
    if len(bars) in (0, n_bars):
        return weights
    for bar in np.setdiff1d(np.arange(bars.min(), bars.max()), bars):
        # A rule may drop the dates on which some market was shut. Elsewhere, who can tell?
        if market.priced[bar].all():
            raise ValueError(
                f"{label} skip {market.locate(bar)}. Say what is held there: "
                "reindex(bars.index) is flat, and method='ffill' keeps the last position."
            )
        weights[bar] = weights[bar - 1]
    return weights
