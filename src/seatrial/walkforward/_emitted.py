"""Checking what a model returns, and placing it in the view by label.

Nothing is dropped here, so a bad label cannot hide in rows that a driver would not score.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._floats import as_floats
from seatrial._words import date_label
from seatrial.walkforward._dates import date_span, positions_in
from seatrial.walkforward._inputs import Rows
from seatrial.walkforward._panel import KEY_NAMES, CrossSectionView
from seatrial.walkforward._view import View


class PlacedFrame(NamedTuple):
    """A frame, as positions in a view's data dates and in its assets."""

    rows: Ints
    columns: Ints
    values: Floats


class PanelCells(NamedTuple):
    """Weights on a panel, as positions in its rows."""

    rows: Rows
    values: Floats
    as_text: bool  # Whether the model spelt its assets as str.
    name: Hashable


def positions_of(names: pd.Index[str]) -> dict[str, int]:
    """Return the position of each name."""
    return {name: position for position, name in enumerate(names.tolist())}


def read_forecast(
    forecast: object, assets: Mapping[str, int], method: str, own: pd.Index[str] | None = None
) -> Floats:
    """Return a forecast in the order of `assets`, with NaN for those that it omits.

    A forecast on `own`, the view's index of those assets, needs no look-up.
    """
    source = f"{method}: forecast"
    if not isinstance(forecast, pd.Series):
        raise TypeError(f"{source} must return a Series by asset, not {type(forecast).__name__}.")
    if forecast.index.is_(own):
        return as_floats(forecast, argument=source)
    values = np.full(len(assets), np.nan)
    values[_locate_assets(forecast.index, assets, source)] = as_floats(forecast, argument=source)
    return values


def read_expected_returns(table: object, view: View, test: View, method: str) -> PlacedFrame:
    """Place a date × asset frame, emitted for the view `test`, in `view`."""
    return _read_frame(table, view, test.calendar, f"{method}: expected_returns")


def read_weights(table: object, view: View, test: View, method: str) -> PlacedFrame:
    """Like `read_expected_returns`, but every value must be finite."""
    source = f"{method}: to_weights"
    grid = _read_frame(table, view, test.calendar, source)
    if not np.isfinite(grid.values).all():
        row, column = np.argwhere(~np.isfinite(grid.values))[0]
        asset, date = view.assets[grid.columns[column]], date_label(view._dates[grid.rows[row]])
        raise _non_finite(source, grid.values[row, column], f"the asset {asset!r} on {date}")
    return grid


def read_panel_weights(
    weights: object, view: CrossSectionView, test: CrossSectionView, method: str
) -> PanelCells:
    """Place weights by (date, asset), emitted for the view `test`, in a panel."""
    source = f"{method}: to_weights"
    if isinstance(weights, pd.Series | pd.DataFrame) and not len(weights):
        # A model that abstains need not name the levels of its empty index.
        name = weights.name if isinstance(weights, pd.Series) else None
        return PanelCells(np.empty(0, dtype=np.intp), np.empty(0), False, name)
    series, keys = _as_keyed_series(weights, source)
    if test._lineage is view._lineage and keys.is_(test._handed_out):
        rows: Rows = test._calendar_rows()
        labels = view._labels
    else:
        rows, labels = _locate_keys(keys, view, test.calendar, source), keys.levels[1]
    values = as_floats(series, argument=source)
    if not (finite := np.isfinite(values)).all():
        raise _non_finite(source, values[finite.argmin()], _key(keys, int(finite.argmin())))
    return PanelCells(rows, values, labels.inferred_type == "string", series.name)


def _locate_keys(
    keys: Any, view: CrossSectionView, calendar: pd.DatetimeIndex, source: str
) -> Rows:
    (dates, labels), (date_codes, label_codes) = keys.levels, keys.codes
    if min(date_codes.min(), label_codes.min()) < 0:
        raise ValueError(f"{source} returned a key with a missing date or asset.")
    # Levels are short, so labels are looked up once each and not once a row.
    used = np.bincount(date_codes, minlength=len(dates)) > 0
    positions = np.zeros(len(dates), dtype=np.intp)
    positions[used] = _locate_dates(dates[used], view, calendar, source)
    codes = label_codes
    if labels.dtype != view._labels.dtype or not labels.equals(view._labels):
        known = positions_of(view._names)
        codes = np.array([known.get(str(label), -1) for label in labels.tolist()], np.intp)[codes]

    rows = view._find(positions.take(date_codes), codes)
    if not isinstance(rows, slice):
        if (strays := rows < 0).any():
            cell = int(strays.argmax())
            raise ValueError(f"{source} returned {_key(keys, cell)}, not in that date's universe.")
        if (row := _first_repeat(rows)) is not None:
            repeated = _key(keys, int(np.argmax(rows == row)))
            raise ValueError(f"{source} returned duplicate weights for {repeated}.")
    return rows


def _key(keys: Any, cell: int) -> str:
    date, asset = keys[cell]
    return f"the asset {str(asset)!r} on {date_label(date)}"


def _as_keyed_series(weights: object, source: str) -> tuple[pd.Series[Any], Any]:
    if isinstance(weights, pd.DataFrame) and weights.shape[1] == 1:
        weights = weights.iloc[:, 0]
    if not isinstance(weights, pd.Series):
        raise TypeError(
            f"{source} must return a Series or a one-column DataFrame on a panel, not this "
            f"{type(weights).__name__}."
        )
    if list(weights.index.names) != KEY_NAMES:
        raise TypeError(
            f"{source} must return a MultiIndex named {KEY_NAMES}, not {list(weights.index.names)}."
        )
    return weights, weights.index


def _read_frame(table: object, view: View, calendar: pd.DatetimeIndex, source: str) -> PlacedFrame:
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"{source} must return a date × asset DataFrame, not {type(table).__name__}."
        )
    if not len(table):  # A model that abstains need not give its empty index a type.
        table = table.set_axis(calendar[:0])
    rows = _locate_dates(table.index, view, calendar, source)
    if (row := _first_repeat(rows)) is not None:
        raise ValueError(f"{source} returned the duplicate date {date_label(view._dates[row])}.")
    assets = view._asset_index()
    if table.columns.equals(assets):
        columns = np.arange(len(assets))
    else:
        columns = np.array(_locate_assets(table.columns, positions_of(assets), source), np.intp)
    return PlacedFrame(rows, columns, as_floats(table, argument=source))


def _locate_dates(
    dates: pd.Index[Any], view: View, calendar: pd.DatetimeIndex, source: str
) -> Ints:
    if not isinstance(dates, pd.DatetimeIndex):
        raise TypeError(
            f"{source} must return its dates as a DatetimeIndex, not {type(dates).__name__}."
        )
    if (strays := positions_in(calendar, dates) < 0).any():
        row = int(strays.argmax())
        raise ValueError(
            f"{source} returned the date {date_label(dates[row])}, which is outside the test "
            f"calendar ({date_span(calendar)})."
        )
    return positions_in(view._dates, dates)


def _locate_assets(labels: pd.Index[Any], assets: Mapping[str, int], source: str) -> list[int]:
    found: dict[str, int] = {}
    for name in map(str, labels.tolist()):
        if name not in assets:
            raise ValueError(
                f"{source} returned the unknown asset {name!r}: it is not in the view."
            )
        if name in found:
            raise ValueError(
                f"{source} returned the duplicate asset {name!r}; labels are compared as str."
            )
        found[name] = assets[name]
    return list(found.values())


def _first_repeat(rows: Ints) -> int | None:
    ordered = np.sort(rows, kind="stable")
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    return int(repeats[0]) if len(repeats) else None


def _non_finite(source: str, value: float, where: str) -> ValueError:
    return ValueError(
        f"{source} returned the non-finite weight {value} for {where}. Hold 0, or omit the date."
    )
