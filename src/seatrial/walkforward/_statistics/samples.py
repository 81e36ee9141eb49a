"""Reading the series that a statistic is given, on the periods that they share."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seatrial._arrays import Floats
from seatrial._floats import as_vector
from seatrial._frames import as_frame
from seatrial._series.frequency import line_up
from seatrial._series.units import require_no_code, require_no_prices, require_returns
from seatrial._stats.means import ratio
from seatrial._words import show_label
from seatrial.walkforward._dates import Undated, on_dates
from seatrial.walkforward._inputs import as_features

_FEWEST_DATES_TO_DOUBT = 24


def one_series(values: ArrayLike, argument: str) -> Floats:
    """Return a series, or a table's only column, as floats."""
    array = np.asanyarray(values)
    vector = as_vector(array[:, 0] if array.shape[1:] == (1,) else array, argument, min_length=0)
    require_no_code(vector[:, None], lambda row, _: f"{argument} at position {row}")
    return vector


def paired(**series: ArrayLike) -> list[Floats]:
    """Return series of one length, on the periods where all are finite."""
    vectors = {name: one_series(values, name) for name, values in series.items()}
    if len({len(vector) for vector in vectors.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(vector)}" for name, vector in vectors.items())
        raise ValueError(f"The series must cover the same periods, but {lengths}.")
    labelled = [(name, each.index) for name, each in series.items() if isinstance(each, pd.Series)]
    for name, index in labelled[1:]:
        if not index.equals(labelled[0][1]):
            raise ValueError(
                f"{labelled[0][0]} and {name} have different labels. Align them or, to pair them "
                "by position, pass arrays."
            )
    known = np.isfinite(list(vectors.values())).all(axis=0)
    return [vector[known] for vector in vectors.values()]


def paired_returns(*, any_unit: bool, **series: ArrayLike) -> list[Floats]:
    """Do `paired` for returns. Prices are refused, and so is per cent unless `any_unit` will do."""
    vectors = paired(**series)
    names, values = list(series), np.column_stack(vectors)
    if any_unit:
        require_no_prices(values, lambda column: names[column])
    else:

        def locate(row: int | None, column: int) -> str:
            return names[column] if row is None else f"A value in {names[column]}"

        require_returns(values, pd.DatetimeIndex([]), locate, log=False)
    return vectors


def as_returns_table(table: Any, argument: str) -> pd.DataFrame:
    """Do `as_dated_floats` for returns in any unit, refusing prices."""
    frame = as_dated_floats(table, argument)
    require_no_prices(frame.to_numpy(), lambda at: f"In {argument}, {frame.columns[at]!r}")
    return frame


def as_dated_floats(table: Any, argument: str) -> pd.DataFrame:
    """Return a Series or a frame as floats, on its dates if it has any, and in order."""
    if isinstance(table, pd.Series):
        table = table.to_frame()
    frame = as_frame(table, argument=argument, keep_index=True)
    if not isinstance(frame.index, pd.DatetimeIndex):
        with suppress(Undated):  # Rows may also be joined by any other label.
            frame = on_dates(frame, argument=argument)[0]
    if frame.index.has_duplicates:
        repeated = show_label(frame.index[frame.index.duplicated()][0])
        raise ValueError(f"{argument} must have one row for each date, but repeats {repeated}.")
    frame = pd.DataFrame(as_features(frame, argument=argument), frame.index, frame.columns)
    # Lags need the rows in order of time, which labels such as "Jan 2020" do not give.
    return frame.sort_index() if frame.index.dtype.kind in "Miuf" else frame


def joined(
    returns: pd.DataFrame, factors: pd.DataFrame, *, argument: str = "factors"
) -> tuple[Floats, Floats]:
    """Return the rows of two dated frames that share a date on which every factor is known.

    Bars of one week or month are the same bar, whichever day stamps each.
    """
    dates = [returns.index, factors.index]
    if all(isinstance(index, pd.DatetimeIndex) for index in dates):
        dates = [*line_up([pd.DatetimeIndex(index) for index in dates])]
    rows = dates[1].get_indexer(dates[0])
    if not (rows >= 0).any():
        ours, theirs = (
            f"{show_label(index[0])} to {show_label(index[-1])}" if len(index) else "none"
            for index in dates
        )
        raise ValueError(f"The returns ({ours}) and {argument} ({theirs}) have no date in common.")
    y, x = returns.to_numpy()[rows >= 0], factors.to_numpy()[rows[rows >= 0]]
    known = np.isfinite(x).all(axis=1)
    return y[known], x[known]


def misdating(y: Floats, x: Floats, argument: str) -> tuple[int, str] | None:
    """Return the shift of `x` that explains the returns `y` far better than none, and the signs."""
    if len(y) < _FEWEST_DATES_TO_DOUBT + 4 * x.shape[1]:
        return None
    now = _explained(y, x)
    for shift, moved in ((-1, _explained(y[:-1], x[1:])), (1, _explained(y[1:], x[:-1]))):
        if moved > max(0.3, 4 * now):
            fault, mend = ("late", "earlier") if shift < 0 else ("early", "later")
            return shift, (
                f"rows of {argument} look one date {fault}. They explain {now:.0%} of the "
                f"strategy's variance, and a row {mend} {moved:.0%}."
            )
    return None


def _explained(y: Floats, x: Floats) -> float:
    y, x = y - y.mean(), x - x.mean(axis=0)
    return float(ratio(y @ x @ np.linalg.lstsq(x, y)[0], y @ y))
