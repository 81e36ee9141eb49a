"""Train and test splits, from a scikit-learn splitter."""

import inspect
import itertools
from collections.abc import Mapping, Sequence
from typing import Any


def choose_fold(cv: Any, arrays: Sequence[Any], metadata: Mapping[str, Any], position: int) -> Any:
    """Return the fold at `position`, wrapping round."""
    folds = itertools.cycle(cv.split(*_taken_by(cv, arrays, metadata), **metadata))
    fold = next(itertools.islice(folds, position, None), None)
    if fold is None:
        raise ValueError(f"cv={cv!r} gives no folds.")
    return fold


def count_folds(cv: Any, arrays: Sequence[Any], metadata: Mapping[str, Any]) -> int:
    """Return the number of folds, which for leave-one-out depends on the arrays being split."""
    taken = _taken_by(cv, arrays, metadata)
    given = taken if _accepts(cv.get_n_splits, taken, metadata) else ()
    return int(cv.get_n_splits(*given, **metadata))


def _taken_by(cv: Any, arrays: Sequence[Any], metadata: Mapping[str, Any]) -> Sequence[Any]:
    # A splitter takes X, y and groups at most, and the metadata may already give the last two.
    while len(arrays) > 1 and not _accepts(cv.split, arrays, metadata):
        arrays = arrays[:-1]
    return arrays


def _accepts(method: Any, arrays: Sequence[Any], metadata: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(method).bind(*arrays, **metadata)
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
