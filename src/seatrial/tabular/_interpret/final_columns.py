"""The columns that a pipeline feeds its model, named and measured as the user knows them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from seatrial._arrays import Floats, Ints
from seatrial._errors import require_choice
from seatrial._sizes import require_sparse_cells
from seatrial.tabular._core.bins import MISSING
from seatrial.tabular._core.columns import as_numbers, factorize
from seatrial.tabular._interpret.opened import Opened
from seatrial.tabular._trees.ensemble import feature_matrix


@dataclass(frozen=True)
class Column:
    """A column of which the model sees ``slope * value + offset``.

    The value of a "number" is its feature in raw units, and that of a "level" is 1 where the
    feature has that level. Any "other" stays as the pipeline made it.
    """

    name: Any
    kind: Literal["number", "level", "other"]
    slope: float = 1.0
    offset: float = 0.0
    level: Any = None


class FinalColumns:
    """The columns of a model's final estimator.

    They are told apart by what the pipeline does to real rows, so any scaler or encoder will do.
    """

    def __init__(self, opened: Opened) -> None:
        self.opened = opened
        self.source: Ints = opened.final_source
        if opened.steps is None:
            self.columns = [Column(opened.features[j], "number") for j in self.source]
        else:
            self.columns = _describe_all(opened)
        self.names = [column.name for column in self.columns]
        self.slope = np.array([column.slope for column in self.columns])
        self.offset = np.array([column.offset for column in self.columns])

    def values(self, frame: pd.DataFrame) -> Floats:
        """Return the columns in the user's units, with gaps as the pipeline fills them."""
        seen = self.opened.final_inputs(frame)
        require_sparse_cells(seen, self.opened.max_size)
        return np.asarray((feature_matrix(seen) - self.offset) / self.slope)

    def means(self, frame: pd.DataFrame, weight: Floats | None) -> Floats:
        """Return the mean of each of `values`, leaving a sparse encoding sparse."""
        share = np.full(len(frame), 1 / len(frame)) if weight is None else weight / weight.sum()
        return np.asarray((_seen(self.opened, frame).T @ share - self.offset) / self.slope)

    def contributions(self, frame: pd.DataFrame, coefficients: Floats) -> Iterator[Floats]:
        """Yield each feature's `values` times their coefficients, likewise."""
        seen, weights = _seen(self.opened, frame), coefficients / self.slope
        for j in range(len(self.opened.features)):
            own = np.flatnonzero(self.source == j)
            yield seen[:, own] @ weights[own] - self.offset[own] @ weights[own]

    def select(self, name: Any, argument: str) -> Ints:
        """Return the positions of a feature's columns, or of the one column of that name."""
        features = self.opened.features
        require_choice(name, dict.fromkeys([*features, *self.names]), argument=argument)
        if name not in features:
            return np.array([self.names.index(name)])
        if features.index(name) not in self.source:
            raise ValueError(f"{argument}={name!r} has no coefficient: the model does not take it.")
        return np.flatnonzero(self.source == features.index(name))

    def by_feature(self, amounts: Floats) -> Floats:
        """Sum an amount per column back to the features."""
        return np.asarray(np.bincount(self.source, amounts, len(self.opened.features)), float)


def _seen(opened: Opened, frame: pd.DataFrame) -> Any:
    inputs = opened.final_inputs(frame)
    if sparse.issparse(inputs):
        return sparse.csc_array(inputs, dtype=np.float64)
    return feature_matrix(inputs)


def _describe_all(opened: Opened) -> list[Column]:
    seen, source = _seen(opened, opened.rows), opened.final_source
    try:
        taken = [str(opened.features[j]) for j in opened.source]
        given = list(opened.steps.get_feature_names_out(taken))
    except (AttributeError, TypeError, ValueError):
        given = [f"{opened.features[j]} [{i}]" for i, j in enumerate(source)]
    described: dict[int, Column] = {}
    for j in np.unique(source):
        own, raw = np.flatnonzero(source == j), opened.rows[opened.features[j]]
        # One row of each value says all, and keeps a feature of many levels cheap.
        rows = np.flatnonzero(~raw.duplicated())
        block, raw = seen[:, own][rows], raw.iloc[rows]
        numbers = _numbers(raw)
        for at, i in enumerate(own.tolist()):
            made = feature_matrix(block[:, [at]]).ravel()
            described[i] = _describe(raw, numbers, made, given[i], alone=len(own) == 1)
    columns = [described[i] for i in range(len(source))]
    # A feature that enters twice has no one slope, so each column keeps the pipeline's name.
    uses = Counter(column.name for column in columns)
    return [
        column if uses[column.name] == 1 else Column(name, "other")
        for column, name in zip(columns, given, strict=True)
    ]


def _describe(
    raw: pd.Series[Any], numbers: Floats, seen: Floats, given: str, *, alone: bool
) -> Column:
    """Say what a column is, from the values of its feature and what the model sees for each."""
    level, number = _as_level(raw, seen), _as_number(raw.name, numbers, seen)
    # With two values a number is also a level, and only its name shows how it was encoded.
    if level and number and _names_level(given, raw.name, level.level):
        return level
    name = f"{raw.name} (transformed)" if alone or given == str(raw.name) else given
    return number or level or Column(name, "other")


def _names_level(name: str, feature: Any, level: Any) -> bool:
    spelling = re.escape(str(level).removesuffix(".0"))
    return not name.endswith(str(feature)) and bool(re.search(rf"_{spelling}(\.0)?$", name))


def _numbers(raw: pd.Series[Any]) -> Floats:
    try:
        return as_numbers(raw)
    except (TypeError, ValueError):
        return np.full(len(raw), np.nan)


def _as_number(name: Any, values: Floats, seen: Floats) -> Column | None:
    present = np.isfinite(values) & np.isfinite(seen)
    values, seen = values[present], seen[present]
    if not len(values) or np.ptp(values) == 0:
        return None
    low, high = values.argmin(), values.argmax()
    slope = (seen[high] - seen[low]) / (values[high] - values[low])
    error = np.abs(seen[low] + slope * (values - values[low]) - seen).max()
    # A scaler keeps single precision if it is given that.
    if slope == 0 or error > 1e-6 * np.abs(seen).max():
        return None
    return Column(name, "number", slope, seen[low] - slope * values[low])


def _as_level(raw: pd.Series[Any], seen: Floats) -> Column | None:
    low, high = seen.min(), seen.max()
    on = seen == high
    if not low < high or not (on | (seen == low)).all():
        return None
    levels = factorize(raw[on])[1]
    if len(levels) > 1:
        return None
    level = levels[0] if levels else MISSING
    return Column(f"{raw.name}={level}", "level", high - low, low, level)
