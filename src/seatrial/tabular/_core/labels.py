"""The classes of a target, and each row's position among them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Ints
from seatrial._errors import require_choice
from seatrial._quoting import Quoting
from seatrial._words import count, listing
from seatrial.tabular._core.columns import factorize

_MOST_CLASSES = 1000


def sorted_labels(labels: Iterable[Any]) -> list[Any]:
    """Return the distinct labels as plain values, in sorted order whatever their dtype's."""
    return factorize(pd.Series(list(labels), dtype=object))[1]


def require_class_count(n_classes: int, what: str) -> None:
    """Refuse too few classes, or too many. Whatever fits a classifier asks first."""
    if not 2 <= n_classes <= _MOST_CLASSES:
        raise ValueError(
            f"{what} has {count(n_classes, 'distinct value')}, and a "
            f"classification needs 2 to {_MOST_CLASSES:,}."
        )


def ordered_classes(labels: Iterable[Any], target: Any, positive_label: Any) -> list[Any]:
    """Return a classification's labels in sorted order, but of two the positive one second."""
    classes = sorted_labels(labels)
    require_class_count(len(classes), f"target={target!r}")
    if positive_label is not None:
        require_choice(positive_label, classes, argument="positive_label")
        if len(classes) == 2 and positive_label == classes[0]:
            classes.reverse()
    return classes


def class_positions(labels: pd.Series[Any], classes: Sequence[Any], *, what: str) -> Ints:
    """Return each label's position in `classes`, refusing a label that is not there."""
    codes, levels = factorize(labels)
    if (codes < 0).any():
        raise ValueError(f"{what} is missing at row position {np.argmax(codes < 0)}.")
    known = {label: position for position, label in enumerate(classes)}
    if strangers := [level for level in levels if level not in known]:
        shown = (
            f"{what} holds {listing([repr(label) for label in strangers])}, but the classes are "
            f"{listing([repr(label) for label in classes], most=12)}. Spell them the same way."
        )
        raise ValueError(Quoting(shown, f"{what} holds a label that is not one of the classes."))
    return np.array([known[level] for level in levels], dtype=np.intp)[codes]
