"""Turning a dict of arrays or a dated frame into checked instruments."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seatrial._arrays import Floats, Ints
from seatrial._frames import as_frame
from seatrial._series.returns import infer_periods_per_year
from seatrial._words import date_label
from seatrial.holdout._arguments import as_prices, as_vector

Panel: TypeAlias = "Mapping[str, ArrayLike] | pd.DataFrame | pd.Series[Any]"

_YEAR = pd.Timedelta(days=365.25)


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
        if self.dates is None:
            rows = np.arange(len(self.prices)) if self.rows is None else self.rows
            return pd.Index(rows - (self.n_rows or len(self.prices)))
        days = self.dates.tz_localize(None).normalize()
        if days.is_unique:
            return days.as_unit("us")  # One unit for all, and one that holds any year.
        return self.dates if self.dates.tz is None else self.dates.tz_convert(None)

    def periods_per_year(self) -> float:
        """Return the usual figure for the calendar, else the bars seen in a year; 252 undated."""
        if self.dates is None:
            return 252.0
        years = (self.dates[-1] - self.dates[0]) / _YEAR
        return infer_periods_per_year(self.dates) or float(f"{(len(self.dates) - 1) / years:.3g}")


def read_panel(panel: Panel) -> list[Instrument]:
    """Check a panel and return its instruments, in order. The caller's data is not changed."""
    instruments = [_instrument(name, values) for name, values in _columns(panel)]
    if not instruments:
        raise ValueError("panel has no instruments.")
    dated = {each.dates is not None: each.name for each in instruments}
    if len(dated) > 1:
        raise ValueError(
            f"{dated[True]!r} has dates and {dated[False]!r} has none, so they cannot be lined "
            "up. Give dates to every instrument or to none."
        )
    return instruments


def _columns(panel: object) -> Iterable[tuple[str, object]]:
    if isinstance(panel, Mapping):
        for name in panel:
            if not isinstance(name, str):
                raise TypeError(f"panel keys must be instrument names as str; got {name!r}.")
        return panel.items()
    if isinstance(panel, pd.Series):
        return [("prices" if panel.name is None else str(panel.name), panel)]
    if isinstance(panel, pd.DataFrame):
        return _frame_columns(panel)
    try:
        frame = as_frame(panel, argument="panel")
    except TypeError:
        raise TypeError(
            "panel must be a mapping of instrument name to prices, or a frame with one column per "
            f"instrument; got {type(panel).__name__}."
        ) from None
    return _frame_columns(frame)


def _frame_columns(frame: pd.DataFrame) -> list[tuple[str, object]]:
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
    frame = frame.set_axis(names, axis="columns")
    labels = [name for name in names if _holds_labels(frame[name])]
    if len(labels) == 1 and pd.api.types.is_numeric_dtype(frame.index):
        frame = frame.set_index(labels[0])
    elif labels:
        raise TypeError(
            f"Each column of panel is an instrument, so {labels[-1]!r} must hold prices. Drop it "
            "or, if the table has a row for each date and instrument, pivot it."
        )
    return [(str(name), column) for name, column in frame.items()]


def _holds_dates(values: pd.Series[Any] | pd.Index[Any]) -> bool:
    return pd.api.types.infer_dtype(values) in {"datetime64", "datetime", "date", "period"}


def _holds_labels(values: pd.Series[Any]) -> bool:
    is_text = pd.api.types.infer_dtype(values) in {"string", "categorical"}
    return is_text or _holds_dates(values) or _numbered_days(values) is not None


def _numbered_days(values: pd.Series[Any] | pd.Index[Any]) -> pd.DatetimeIndex | None:
    """Read whole numbers that are all YYYYMMDD, which would pass for prices or row numbers."""
    if values.dtype.kind in "iu" and not values.hasnans and values.min() >= 10**7:
        days = pd.to_datetime(pd.Index(values).astype(str), format="%Y%m%d", errors="coerce")
        return None if days.hasnans else days
    return None


def _instrument(name: str, values: object) -> Instrument:
    label = f"The prices of {name!r}"
    if not isinstance(values, pd.Series):
        return _undated(name, label, as_vector(values, label))
    prices = as_vector(values.to_numpy(na_value=np.nan) if values.hasnans else values, label)
    dates = _dates(name, values.index)
    return _undated(name, label, prices) if dates is None else _dated(name, label, prices, dates)


def _dates(name: str, index: pd.Index[Any]) -> pd.DatetimeIndex | None:
    if index.nlevels > 1:
        raise ValueError(
            f"The index of {name!r} has several levels. Unstack it to one column per instrument."
        )
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if _holds_dates(index):
        return pd.DatetimeIndex(index)
    if pd.api.types.is_numeric_dtype(index) or pd.api.types.is_timedelta64_dtype(index):
        return _numbered_days(index)
    try:
        return pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601"))
    except ValueError:
        raise ValueError(
            f"The rows of {name!r} are labelled with text such as {index[0]!r}, so their order in "
            "time is unknown. Convert the labels with pandas.to_datetime."
        ) from None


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
    rows = rows[dates[rows].argsort(kind="stable")]
    own = dates[rows]
    if not own.is_unique:
        second = int(np.argmax(own[1:] == own[:-1])) + 1
        raise ValueError(
            f"{name!r} repeats the date {date_label(own[second])}, in row {rows[second - 1]} and "
            f"row {rows[second]}. Keep one price per date."
        )
    empty = dates[np.isnan(prices)].difference(own)
    n_dropped = int(np.count_nonzero((empty > own[0]) & (empty < own[-1])))
    instrument = Instrument(name, prices[rows], own, rows, len(prices), n_dropped)
    as_prices(instrument.prices, label, locate=instrument.locate)
    return instrument
