"""AUC for many groupings of the same rows: sort once, then one pass for each grouping."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from seatrial._arrays import Bools, Floats, Integers

PairCounter = Callable[[Integers, int], Floats]

# Below this many rows, NumPy has finished before a compiled kernel is loaded.
KERNEL_ROWS = 200_000


def pair_counter(positive: Bools, f: Floats, weight: Floats | None) -> PairCounter:
    """Return ``count(codes, n_groups)``: each group's weight of concordant pairs, and of all pairs.

    A pair is one positive row and one negative. If they share a score, it is half concordant.
    """
    prepared: PairCounter | None = None

    def count(codes: Integers, n: int) -> Floats:
        nonlocal prepared
        if not len(codes):
            return np.zeros((2, n))
        if prepared is None:
            # One overall figure does not repay loading the kernels.
            prepare = _compiled if n > 1 and len(f) >= KERNEL_ROWS else _plain
            prepared = prepare(np.where(positive, 1.0, -1.0) * (1 if weight is None else weight), f)
        return prepared(codes.astype(np.min_scalar_type(n), copy=False), n)

    return count


def _compiled(signed: Floats, f: Floats) -> PairCounter:
    from seatrial.tabular._core import kernels

    order, ranked = kernels.sort_scores(f)
    differs = np.r_[True, ranked[1:] != ranked[:-1], True]
    alone = differs[:-1] & differs[1:]
    run, signed = np.cumsum(differs[:-1], dtype=np.int32) * ~alone, signed.take(order)
    return lambda codes, n: kernels.count_pairs(codes, order, run, signed, n)


def _plain(signed: Floats, f: Floats) -> PairCounter:
    order = np.argsort(f)
    ranked, signed = f[order], signed[order]

    def count(codes: Integers, n: int) -> Floats:
        group = codes[order]
        by_group = np.argsort(group, kind="stable") if n > 1 else slice(None)
        group, score, mass = group[by_group], ranked[by_group], signed[by_group]
        # A run is the rows of one group that share a score.
        runs = np.flatnonzero(np.r_[True, (score[1:] != score[:-1]) | (group[1:] != group[:-1])])
        up = np.add.reduceat(np.maximum(mass, 0), runs)
        down = np.add.reduceat(np.maximum(-mass, 0), runs)
        group = group[runs]
        all_up, all_down = np.bincount(group, up, n), np.bincount(group, down, n)
        beaten = np.cumsum(down) - down / 2 - (np.cumsum(all_down) - all_down)[group]
        return np.array([np.bincount(group, up * beaten, n), all_up * all_down], dtype=np.float64)

    return count
