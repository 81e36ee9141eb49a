"""Turning a dict of arrays or a dated frame into checked instruments."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seatrial._arrays import Bools, Floats, Ints
from seatrial._floats import as_vector
from seatrial._frames import as_frame
from seatrial._options import option
from seatrial._pandas_versions import joinable
from seatrial._series.axis import ROW_ORDER, Axis, find_axis
from seatrial._series.frequency import line_up
from seatrial._series.panels import require_no_panel
from seatrial._series.times import may_count_time
from seatrial._words import date_label
from seatrial.holdout._arguments import as_prices

Panel: TypeAlias = "Mapping[str, ArrayLike] | pd.DataFrame | pd.Series[Any]"

_LABELS = {"string", "categorical", "datetime64", "datetime", "date", "period", "time"}


@dataclass(frozen=True)
class Instrument:
    """The prices of one instrument over its own span, oldest first, with no gaps."""

    name: str
    prices: Floats
    dates: pd.DatetimeIndex | None = None
    #: Where each bar sits in the caller's data, if not at its own position.
    rows: Ints | None = None
    #: The length of the caller's data, if it had empty rows.
    n_rows: int | None = None
    #: Dates inside the span that had no price.
    n_dropped: int = 0
    #: What was taken for the time.
    clock: str = ROW_ORDER
    #: The `timeline`, if other instruments stamp the same weeks or months differently.
    shared: pd.DatetimeIndex | None = None

    def locate(self, bar: int) -> str:
        """Say where a bar is in the caller's data."""
        row = bar if self.rows is None else self.rows[bar]
        return f"row {row}" if self.dates is None else f"row {row} ({date_label(self.dates[bar])})"

    def name_bar(self, bar: int) -> str:
        """Name a bar as the strategy counts it, and as the caller's data does."""
        if self.dates is not None:
            return f"bar {bar} ({date_label(self.dates[bar])})"
        moved = self.rows is not None and self.rows[bar] != bar
        return f"bar {bar} ({self.locate(bar)})" if moved else f"bar {bar}"

    def timeline(self) -> pd.Index[Any]:
        """Return labels for the bars that line up across instruments.

        Undated bars count back from the last row, which is -1. Daily bars go by their written
        date, since exchanges in different zones stamp the same day differently.
        """
        if self.shared is not None:
            return self.shared
        if self.dates is None:
            rows = np.arange(len(self.prices)) if self.rows is None else self.rows
            return pd.Index(rows - (self.n_rows or len(self.prices)))
        return shared_labels(self.dates)


def shared_labels(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Return the written dates of daily bars, and the universal times of shorter ones."""
    days = dates if dates.tz is None else dates.tz_localize(None)
    days = days if days.is_normalized else days.normalize()
    if days.is_unique:
        return joinable(days.as_unit("us"))  # One unit for all, and one that holds any year.
    return joinable(dates if dates.tz is None else dates.tz_convert(None))


def read_panel(panel: Panel, *, time: Hashable = None, asset: Hashable = None) -> list[Instrument]:
    """Check a panel and return its instruments, in order. The caller's data is not changed."""
    if isinstance(panel, Mapping):
        if asset is not None:
            raise ValueError(f"{option('asset')} names a column, so panel must be a frame.")
        instruments = [_from_mapping(name, values, time) for name, values in panel.items()]
    else:
        instruments = _from_frame(_as_frame(panel), time, asset)
    return lined_up(instruments)


def lined_up(instruments: list[Instrument]) -> list[Instrument]:
    """Return the instruments with one label for the bars of each week or month."""
    if not instruments:
        raise ValueError("panel has no instruments.")
    dated = {each.dates is not None: each.name for each in instruments}
    if len(dated) > 1:
        raise ValueError(
            f"{dated[True]!r} has dates and {dated[False]!r} has none, so they cannot be lined "
            "up. Give dates to every instrument or to none."
        )
    if False in dated:
        return instruments
    shared = line_up([pd.DatetimeIndex(each.timeline()) for each in instruments])
    return [replace(each, shared=own) for each, own in zip(instruments, shared, strict=True)]


def _from_mapping(name: object, values: object, time: Hashable) -> Instrument:
    if not isinstance(name, str):
        raise TypeError(f"panel keys must be instrument names as str; got {name!r}.")
    if not isinstance(values, pd.Series):
        return _undated(name, _label(name), as_vector(values, _label(name)))
    return _instrument(name, values, _axis(values, repr(name), time, None))


def _as_frame(panel: object) -> pd.DataFrame:
    if isinstance(panel, pd.Series):
        return panel.to_frame("prices" if panel.name is None else panel.name)
    if isinstance(panel, pd.DataFrame):
        return panel
    try:
        return as_frame(panel, argument="panel")
    except TypeError:
        raise TypeError(
            "panel must be a mapping of instrument name to prices, or a frame with one column per "
            f"instrument; got {type(panel).__name__}."
        ) from None


def _from_frame(frame: pd.DataFrame, time: Hashable, asset: Hashable) -> list[Instrument]:
    if frame.columns.nlevels > 1:
        raise ValueError(
            "panel has several levels of columns. Select one price per instrument, "
            "as in frame['Close']."
        )
    names = [str(name) for name in frame.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"panel has more than one column named {repeated[0]!r}.")
    if {"high", "low", "close"} <= {name.lower() for name in names}:
        raise ValueError(
            "panel looks like the open, high, low and close of one instrument, but each column "
            "is taken as an instrument. Select one, as in frame[['Close']]."
        )
    axis = _axis(frame, "panel", time, asset)
    if axis is None and time is None:
        require_no_panel(frame, argument="panel")
    frame = frame.drop(columns=list(axis.columns if axis else ()))
    # Whole prices can tell apart the rows of a repeated date too, but name no instrument.
    if axis and len(axis.assets) == 1:
        [owners] = axis.assets
        if asset is not None or owners.name not in frame or owners.dtype.kind not in "iu":
            return _from_long(frame.drop(columns=[owners.name], errors="ignore"), axis, owners)
    for name, column in frame.items():
        if pd.api.types.infer_dtype(column) in _LABELS or (axis and name in axis.others):
            raise TypeError(
                f"Each column of panel is an instrument, so {name!r} must hold prices. Drop it or, "
                f"if the table has a row for each date and instrument, name it with "
                f"{option('asset')}."
            )
        if axis is None and time is None and may_count_time(column):
            raise ValueError(
                f"{name!r} holds whole numbers in order, which may be dates, not prices. Convert "
                f"it to dates, or name it with {option('time')}."
            )
    return [_instrument(str(name), column, axis) for name, column in frame.items()]


def _from_long(frame: pd.DataFrame, axis: Axis, owners: pd.Index[Any]) -> list[Instrument]:
    if frame.shape[1] != 1:
        raise ValueError(
            f"panel has a row for each time and instrument, so it needs one column of prices "
            f"beside them, not {frame.shape[1]}. Select it."
        )
    if owners.hasnans:
        raise ValueError(f"panel has no instrument in row {owners.isna().argmax()}.")
    prices = frame.iloc[:, 0].reset_index(drop=True)
    if axis.dates is None:
        wide = prices.set_axis(pd.MultiIndex.from_arrays([axis.times, owners])).unstack()
        return [
            replace(_instrument(str(name), column, None), clock=axis.clock)
            for name, column in wide.items()
        ]
    return [
        _instrument(str(name), prices.where(owners == name), axis, own=owners == name)
        for name in owners.unique()
    ]


def _axis(table: Any, argument: str, time: Hashable, asset: Hashable) -> Axis | None:
    axis = find_axis(table, time=time, asset=asset, argument=argument, as_written=True)
    if axis is None and time is None:
        require_numbered(table.index, argument)
    return axis


def require_numbered(rows: pd.Index[Any], argument: str) -> None:
    """Refuse the labels of a table with no clock, unless they are numbers."""
    if len(rows) and not pd.api.types.is_numeric_dtype(rows):
        raise ValueError(
            f"The rows of {argument} are labelled with text such as {rows[0]!r}, so their "
            "order in time is unknown. Convert the labels with pandas.to_datetime."
        )


def _label(name: str) -> str:
    return f"The prices of {name!r}"


def _instrument(
    name: str, values: pd.Series[Any], axis: Axis | None, own: Bools | None = None
) -> Instrument:
    """Return the instrument in a column or, in a long table, in its `own` rows of it."""
    label = _label(name)
    prices = as_vector(values, label)
    if axis is None:
        return _undated(name, label, prices)
    if axis.dates is not None:
        dates = axis.dates if own is None else pd.DatetimeIndex(axis.dates.where(own))
        return replace(_dated(name, label, prices, dates), clock=axis.clock)
    axis.require_order(repr(name))
    if not axis.times.is_unique:
        raise ValueError(f"{name!r} repeats a time of {axis.clock}. Keep one price for each.")
    return replace(_undated(name, label, prices), clock=axis.clock)


def _priced_rows(label: str, prices: Floats) -> Ints:
    rows = np.flatnonzero(~np.isnan(prices))
    if not len(rows):
        raise ValueError(f"{label} are all missing.")
    return rows


def _undated(name: str, label: str, prices: Floats) -> Instrument:
    if not (math.isnan(prices[0]) or math.isnan(prices[-1])):
        return Instrument(name, as_prices(prices, label))
    priced = _priced_rows(label, prices)
    span = np.arange(priced[0], priced[-1] + 1)
    instrument = Instrument(name, prices[span], rows=span, n_rows=len(prices))
    as_prices(instrument.prices, label, locate=instrument.locate)
    return instrument


def _dated(name: str, label: str, prices: Floats, dates: pd.DatetimeIndex) -> Instrument:
    rows = _priced_rows(label, prices)
    if (undated := rows[dates.isna()[rows]]).size:
        raise ValueError(f"{name!r} has a price but no date in row {undated[0]}.")
    own = dates if len(rows) == len(dates) else dates[rows]
    if not own.is_monotonic_increasing:
        rows = rows[own.argsort(kind="stable")]
        own = dates[rows]
    if not own.is_unique:
        second = int(np.argmax(own[1:] == own[:-1])) + 1
        raise ValueError(
            f"{name!r} repeats the date {date_label(own[second])}, in row {rows[second - 1]} and "
            f"row {rows[second]}. Keep one price per date."
        )
    n_dropped = 0
    if len(own) < len(dates):
        empty = dates[np.isnan(prices)].difference(own)
        n_dropped = int(np.count_nonzero((empty > own[0]) & (empty < own[-1])))
    instrument = Instrument(name, prices[rows], own, rows, len(prices), n_dropped)
    as_prices(instrument.prices, label, locate=instrument.locate)
    return instrument
