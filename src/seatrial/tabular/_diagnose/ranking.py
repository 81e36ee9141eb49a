"""Random partitions and top fractions of rows. They count rows, whatever the weights."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from seatrial._arrays import Floats, Ints


def count_of(share: float, n: int) -> int:
    """Return the size of a fraction of n, rounded up.

    Examples
    --------
    >>> count_of(0.07, 100), count_of(0.1, 11)  # In floats, 0.07 * 100 exceeds 7.
    (7, 2)
    """
    return math.ceil(share * n - 1e-9)


def highest_first(values: Floats, rng: np.random.Generator) -> Ints:
    """Order positions by falling value, with ties at random and NaN last."""
    shuffled = rng.permutation(len(values))
    return shuffled[np.argsort(-values[shuffled], kind="stable")]


def top_fraction(values: Floats, share: float, rng: np.random.Generator) -> Ints:
    """Return the positions of the highest values."""
    return highest_first(values, rng)[: count_of(share, len(values))]


def partition(n: int, share: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return a random fraction of n positions, and the rest, each sorted."""
    chosen = rng.permutation(n) < count_of(share, n)
    return np.flatnonzero(chosen), np.flatnonzero(~chosen)


def folds(n: int, n_folds: int, rng: np.random.Generator) -> Iterator[tuple[Ints, Ints]]:
    """Yield the fitting and the held-out positions of each random fold."""
    if n < 2:
        raise ValueError(f"Out-of-fold scores need at least 2 rows; there is {n}.")
    fold = rng.permutation(n) % n_folds
    for k in range(min(n_folds, n)):
        yield np.flatnonzero(fold != k), np.flatnonzero(fold == k)
