"""Columns that must differ across a time split, because they only tell the time."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.columns import as_numbers, factorize, kind_of
from seatrial.tabular._core.rows import Rows

_MOST_ROWS = 20_000
# A column that is fixed on each date fits any field until that field has come round this often.
_FEWEST_REPEATS = 20


def follows_the_calendar(train: Rows, test: Rows, time: Any, rng: np.random.Generator) -> list[Any]:
    """Return the features that are monotone in the time column, or set by one of its fields."""
    if train.times is None or test.times is None:
        return []
    times = pd.concat([train.times, test.times], ignore_index=True)
    rows = np.sort(rng.permutation(len(times))[:_MOST_ROWS])
    times = times.iloc[rows]
    moments, fields = as_numbers(times), _fields(times)
    found = []
    for name in test.features:
        column = pd.concat([train.frame[name], test.frame[name]], ignore_index=True).iloc[rows]
        values = (
            factorize(column)[0].astype(float) if kind_of(column) == "level" else as_numbers(column)
        )
        if np.isnan(values).any() or values.min() == values.max():
            continue
        if (
            name == time
            # A glance rules out most columns, and spares them the sorting.
            or all(_monotone(values[::step], moments[::step]) for step in (100, 1))
            or any(_sets(field, values) for field in fields)
        ):
            found.append(name)
    return found


def _fields(times: pd.Series[Any]) -> list[np.ndarray]:
    if kind_of(times) != "datetime":
        return []
    dates = pd.DatetimeIndex(times)
    # Not the hour: every day has all of them, so a change in their mix is news.
    named = [dates.year, dates.month, dates.day, dates.day_of_week, dates.day_of_year]
    fields = [*named, dates.isocalendar().week, 32 * dates.month + dates.day]
    n_days = dates.normalize().nunique()
    return [
        np.asarray(field, dtype=np.intp)
        for field in fields
        if n_days - field.nunique() >= min(_FEWEST_REPEATS, n_days / 2)
    ]


def _monotone(values: Floats, moments: Floats) -> bool:
    return any(
        bool((ordered[1:] >= ordered[:-1]).all())
        for signed in (values, -values)
        for ordered in [signed[np.lexsort((signed, moments))]]
    )


def _sets(field: np.ndarray, values: Floats) -> bool:
    """Say whether rows that share the field's value all share the column's."""
    value_of = np.empty(field.max() + 1)
    value_of[field] = values
    return bool((value_of[field] == values).all())
