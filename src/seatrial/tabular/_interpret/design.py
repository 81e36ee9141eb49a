"""The columns that a pipeline feeds its model, named and measured as the user knows them."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from seatrial._errors import require_choice
from seatrial.tabular._data.columns import as_numbers, factorize
from seatrial.tabular._diagnose.binning import MISSING
from seatrial.tabular._interpret.subject import Subject
from seatrial.tabular._trees.ensemble import Encoding, Floats, Ints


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


class Design:
    """The columns of a subject's final estimator.

    They are told apart by what the pipeline does to real rows, so any scaler or encoder will do.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.source: Ints = subject.final_source
        if subject.steps is None:
            self.columns = [Column(subject.features[j], "number") for j in self.source]
        else:
            self.columns = _describe_all(subject)
        self.names = [column.name for column in self.columns]
        self.slope = np.array([column.slope for column in self.columns])
        self.offset = np.array([column.offset for column in self.columns])

    def values(self, frame: pd.DataFrame) -> Floats:
        """Return the columns in the user's units, with gaps as the pipeline fills them."""
        return np.asarray((_seen(self.subject, frame) - self.offset) / self.slope)

    def select(self, name: Any, argument: str) -> Ints:
        """Return the positions of a feature's columns, or of the one column of that name."""
        features = self.subject.features
        require_choice(name, dict.fromkeys([*features, *self.names]), argument=argument)
        if name not in features:
            return np.array([self.names.index(name)])
        if features.index(name) not in self.source:
            raise ValueError(f"{argument}={name!r} has no coefficient: the model does not take it.")
        return np.flatnonzero(self.source == features.index(name))

    def by_feature(self, amounts: Floats) -> Floats:
        """Sum an amount per column back to the features."""
        return np.asarray(np.bincount(self.source, amounts, len(self.subject.features)), float)


def _seen(subject: Subject, frame: pd.DataFrame) -> Floats:
    return Encoding()(subject.final_inputs(frame))


def _describe_all(subject: Subject) -> list[Column]:
    seen, source = _seen(subject, subject.rows), subject.final_source
    try:
        taken = [str(subject.features[j]) for j in subject.source]
        given = list(subject.steps.get_feature_names_out(taken))
    except (AttributeError, TypeError, ValueError):
        given = [f"{subject.features[j]} [{i}]" for i, j in enumerate(source)]
    columns = []
    for i, j in enumerate(source):
        feature = subject.features[j]
        raw = subject.rows[feature]
        alone = np.count_nonzero(source == j) == 1 or given[i] == str(feature)
        other = Column(f"{feature} (transformed)" if alone else given[i], "other")
        level, number = _as_level(raw, seen[:, i]), _as_number(raw, seen[:, i])
        # With two values a number is also a level, and only its name shows how it was encoded.
        if level and number and _names_level(given[i], feature, level.level):
            number = None
        columns.append(number or level or other)
    # A feature that enters twice has no one slope, so each column keeps the pipeline's name.
    uses = Counter(column.name for column in columns)
    return [
        column if uses[column.name] == 1 else Column(name, "other")
        for column, name in zip(columns, given, strict=True)
    ]


def _names_level(name: str, feature: Any, level: Any) -> bool:
    spelling = re.escape(str(level).removesuffix(".0"))
    return not name.endswith(str(feature)) and bool(re.search(rf"_{spelling}(\.0)?$", name))


def _as_number(raw: pd.Series[Any], seen: Floats) -> Column | None:
    try:
        values = as_numbers(raw)
    except (TypeError, ValueError):
        return None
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
    return Column(raw.name, "number", slope, seen[low] - slope * values[low])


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
