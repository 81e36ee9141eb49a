"""What a fitted model says of the columns that it was fitted on."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from seatrial._words import listing

# What LightGBM, InterpretML and CatBoost call the columns of an array.
_MADE_UP_NAMES = ("Column_{}", "feature_{:04}", "{}")


def fitted_columns(estimator: Any, columns: Sequence[Any]) -> list[Any] | None:
    """Return the columns that a model names, in its own order, or None if it kept no names."""
    if (names := _listed_names(estimator)) is None:
        return None
    # The boosters keep names as text, and LightGBM turns their spaces into underscores.
    spellings = {re.sub(r"\s", "_", str(column)): column for column in columns}
    spellings |= {str(column): column for column in columns} | {name: name for name in columns}
    absent = [repr(name) for name in names if name not in spellings]
    if not absent:
        return [spellings[name] for name in names]
    if any(names == [*map(form.format, range(len(names)))] for form in _MADE_UP_NAMES):
        return None
    raise ValueError(
        f"{type(estimator).__name__} was fitted on {listing(absent)}, which the table does not "
        f"offer as a feature. It offers {listing(columns, most=12)}."
    )


def fitted_width(estimator: Any) -> int | None:
    """Return the number of columns that a model takes, if it says."""
    if (names := _listed_names(estimator)) is not None:
        return len(names)
    width = _first_of(estimator, "n_features_in_", "num_feature", "num_features")
    return None if width is None else int(width)


def _listed_names(estimator: Any) -> list[Any] | None:
    if type(estimator).__module__.startswith("statsmodels."):
        # Without a formula, it takes any frame by position, whatever the names.
        model = getattr(estimator, "model", None)
        design = None if hasattr(model, "formula") else getattr(model, "data", None)
        names = getattr(getattr(design, "orig_exog", None), "columns", None)
    else:
        names = _first_of(
            estimator, "feature_names_in_", "feature_names_", "feature_names", "feature_name"
        )
    return None if names is None else list(names)


def _first_of(estimator: Any, *attributes: str) -> Any:
    for attribute in attributes:
        if (value := getattr(estimator, attribute, None)) is not None:
            return value() if callable(value) else value
    return None
