"""K-medoids on a square matrix of whole-number distances, whose sums are exact."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from seatrial._arrays import Integers, Ints


def k_medoids(distances: Integers, k: int, method: str) -> Ints:
    """Return up to k medoids: fewer only if every row already coincides with one.

    ``"pam"`` makes the best swap of a medoid for another row until none helps. ``"alternate"``
    moves each medoid to the centre of its own cluster until none moves.
    """
    medoids = _greedy_start(distances, k)
    step = _best_swap if method == "pam" else _recentre
    while len(medoids) > 1:
        moved = step(distances, medoids)
        if _cost(distances, moved) >= _cost(distances, medoids):
            break
        medoids = moved
    return medoids


def _cost(distances: Integers, medoids: Ints) -> int:
    return int(distances[medoids].min(axis=0).sum(dtype=np.int64))


def _capped_sums(distances: Integers, cap: Integers) -> NDArray[np.int64]:
    """Return the rows' total distance if each may choose between its cap and each candidate."""
    return np.asarray(np.minimum(distances, cap[:, np.newaxis]).sum(axis=0, dtype=np.int64))


def _greedy_start(distances: Integers, k: int) -> Ints:
    medoids: list[np.intp] = []
    nearest = np.full(len(distances), max(distances.max(), 1), dtype=distances.dtype)
    while len(medoids) < k and nearest.any():
        medoids.append(_capped_sums(distances, nearest).argmin())
        nearest = np.minimum(nearest, distances[medoids[-1]])
    return np.array(medoids)


def _best_swap(distances: Integers, medoids: Ints) -> Ints:
    owner = distances[medoids].argmin(axis=0)
    nearest, second = np.sort(distances[medoids], axis=0)[:2]
    # A cluster's cost with each candidate added, if its own medoid stays and if it goes.
    members = [owner == m for m in range(len(medoids))]
    stays = np.array([_capped_sums(distances[rows], nearest[rows]) for rows in members])
    goes = np.array([_capped_sums(distances[rows], second[rows]) for rows in members])
    costs = stays.sum(axis=0) - stays + goes
    leaving, entering = np.unravel_index(costs.argmin(), costs.shape)
    swapped = medoids.copy()
    swapped[leaving] = entering
    return swapped


def _recentre(distances: Integers, medoids: Ints) -> Ints:
    owner = distances[medoids].argmin(axis=0)
    moved = medoids.copy()
    for m in np.unique(owner):
        rows = np.flatnonzero(owner == m)
        moved[m] = rows[distances[np.ix_(rows, rows)].sum(axis=0, dtype=np.int64).argmin()]
    return moved
