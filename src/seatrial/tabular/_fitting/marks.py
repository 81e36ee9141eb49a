"""Marks that saving left on a model's tables, which could pass for faults."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import pandas as pd

from seatrial._intake import Table
from seatrial._intake.cells import quote
from seatrial._pandas_versions import as_text, holds_text
from seatrial.tabular._core.fitted import fitted_columns
from seatrial.tabular._core.model import declared_classes

# What the reader calls a first column that has no name.
SAVED_INDEX = "column1"
# A value that fewer rows hold may be absent from the other file by chance.
_FEWEST_ROWS = 10
# Their models take the category dtype, and refuse text.
_BOOSTERS = ("lightgbm", "xgboost")


def has_saved_index(frame: pd.DataFrame) -> bool:
    """Tell whether a table opens with the unnamed row numbers that pandas and R write."""
    if frame.columns[0] != SAVED_INDEX or "column2" in frame:
        return False
    return frame[SAVED_INDEX].dtype.kind == "i" and frame[SAVED_INDEX].is_unique


def rival_spellings(tables: Sequence[Table], columns: Sequence[str]) -> list[str]:
    """Word the columns in which each of two files has a common value that the other lacks.

    Another letter case, language or encoding leaves this trace, as do zeros lost from codes.
    """
    notes = []
    for name in columns if len(tables) == 2 else ():
        if not all(name in table.frame and holds_text(table.frame[name]) for table in tables):
            continue
        train, test = (table.frame[name].value_counts() for table in tables)
        own = [train[~train.index.isin(test.index)], test[~test.index.isin(train.index)]]
        if all(len(counts) and counts.iloc[0] >= _FEWEST_ROWS for counts in own):
            notes.append(
                f"In {name!r}, only {tables[0].path.name} has {quote(own[0].index[0])} and "
                f"only {tables[1].path.name} has {quote(own[1].index[0])}. If the files spell "
                "or encode their values differently, save both alike."
            )
    return notes


def with_own_types(
    model: Any, frames: list[pd.DataFrame], target: str | None
) -> list[pd.DataFrame]:
    """Restore what a file cannot record: which columns are categories, which labels are text."""
    types: dict[Any, Any] = {}
    if type(model).__module__.partition(".")[0] in _BOOSTERS:
        coded = _fitted_as_categories(model, frames[0].drop(columns=target or []))
        for name, column in frames[0].items():
            if (holds_text(column) and name != target) or name in coded:
                # Train levels first, in the order that fitting gave their codes.
                seen = (sorted(frame[name].dropna().unique()) for frame in frames if name in frame)
                types[name] = pd.CategoricalDtype(list(dict.fromkeys(chain(*seen))))
    frames = [
        frame.astype({name: types[name] for name in types if name in frame}) for frame in frames
    ]
    if all(isinstance(label, str) for label in declared_classes(model) or [None]):
        for frame in frames:
            if target in frame:
                frame[target] = as_text(frame[target])
    return frames


def _fitted_as_categories(model: Any, features: pd.DataFrame) -> list[Any]:
    """Return the columns that a booster was given with the category dtype."""
    if hasattr(model, "__sklearn_is_fitted__") and not model.__sklearn_is_fitted__():
        return []
    names = fitted_columns(model, list(features.columns)) or []
    if hasattr(model, "feature_types"):
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        kinds = zip(names, booster.feature_types or (), strict=False)
        return [name for name, kind in kinds if kind == "c"]
    # LightGBM keeps each such column's levels, but not its name.
    lists = getattr(getattr(model, "booster_", model), "pandas_categorical", None) or []
    values = {name: set(features[name].dropna().unique()) for name in names if lists}
    found = []
    for levels in map(set, lists):
        overlap = {name: len(own & levels) / len(own | levels) for name, own in values.items()}
        if overlap and overlap[name := max(overlap, key=overlap.__getitem__)] > 0:
            found.append(name)
            del values[name]
    return found
