"""Train and test splits, from a scikit-learn splitter."""

import inspect
import itertools
from collections.abc import Mapping, Sequence
from typing import Any


def choose_fold(cv: Any, arrays: Sequence[Any], metadata: Mapping[str, Any], position: int) -> Any:
    """Return the fold at `position`, wrapping round."""
    signature = inspect.signature(cv.split)
    # A splitter takes X, y and groups at most, and the metadata may already give the last two.
    offered = list(arrays)
    while len(offered) > 1 and not _accepts(signature, offered, metadata):
        offered.pop()
    folds = itertools.cycle(cv.split(*offered, **metadata))
    for fold in itertools.islice(folds, position, None):
        return fold
    raise ValueError(f"cv={cv!r} gives no folds.")


def _accepts(signature: inspect.Signature, arrays: list[Any], metadata: Mapping[str, Any]) -> bool:
    try:
        signature.bind(*arrays, **metadata)
    except TypeError:
        return False
    return True


def take_rows(array: Any, rows: Any) -> Any:
    """Select rows by position, whatever the index of a frame may be."""
    if array is None:
        return None
    if isinstance(array, (list, tuple)):
        return [array[row] for row in rows]
    return getattr(array, "iloc", array)[rows]
