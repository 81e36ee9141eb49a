"""Interventional Shapley values: exact for few features, and Kernel SHAP for more.

The regression is that of Lundberg and Lee (2017).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.columns import join

MOST_FEATURES_ENUMERATED = 11
_EXTRA_COALITIONS = 2048


def background_shares(background: Rows) -> Floats:
    """Return each background row's part in the baseline."""
    weight = np.ones(len(background)) if background.weight is None else background.weight
    return np.asarray(weight / weight.sum(), dtype=np.float64)


def can_matter(row: pd.DataFrame, background: pd.DataFrame, taken: Collection[Any]) -> Bools:
    """Mark the features that the model takes, and in which the row is unlike some background row.

    The others have a Shapley value of 0, where sampled coalitions would leave them some noise.
    """

    def varies(name: Any) -> bool:
        column = background[name]
        return column.nunique(dropna=False) > 1 or join(column, row[name]).nunique(dropna=False) > 1

    return np.array([name in taken and varies(name) for name in row.columns])


def choose_coalitions(n_features: int, rng: np.random.Generator) -> tuple[Bools, Floats]:
    """Return coalitions and their regression weights. The first is empty and the second full.

    Sizes are listed whole, from the outside in, while their share of the budget allows. The rest
    is drawn from the Shapley kernel. Every coalition comes with its complement.
    """
    d = n_features
    budget = math.inf if d <= MOST_FEATURES_ENUMERATED else d + _EXTRA_COALITIONS // 2
    # A pair is a coalition and its complement, and goes by the size of the smaller.
    mass = {s: (d - 1) / (s * (d - s)) / (1 + (2 * s == d)) for s in range(1, d // 2 + 1)}
    halves, weights = [np.zeros((0, d), dtype=bool)], [np.zeros(0)]
    for size in list(mass):
        n_pairs = math.comb(d, size) // (1 + (2 * size == d))
        # Every single feature is always listed, which makes the regression determinate.
        if size > 1 and n_pairs > budget * mass[size] / sum(mass.values()):
            break
        # At half size, those that hold the first feature come first, and pair with the others.
        members = list(itertools.islice(itertools.combinations(range(d), size), n_pairs))
        listed = np.zeros((n_pairs, d), dtype=bool)
        np.put_along_axis(listed, np.array(members), True, axis=1)
        halves.append(listed)
        weights.append(np.full(n_pairs, mass.pop(size) / n_pairs))
        budget -= n_pairs
    if mass:
        drawn, times = _draw_pairs(d, mass, int(budget), rng)
        halves.append(drawn)
        weights.append(times * sum(mass.values()) / times.sum())
    half, weight = np.concatenate(halves), np.concatenate(weights)
    ends = np.repeat([[False], [True]], d, axis=1)
    return np.concatenate([ends, half, ~half]), np.r_[0.0, 0.0, weight, weight]


def _draw_pairs(
    d: int, mass: dict[int, float], n_pairs: int, rng: np.random.Generator
) -> tuple[Bools, Floats]:
    """Draw until there are `n_pairs` different pairs, and count how often each came up."""
    chance = np.array(list(mass.values())) / sum(mass.values())
    drawn = np.zeros((0, d), dtype=bool)
    while True:
        sizes = rng.choice(list(mass), size=2 * n_pairs, p=chance)
        members = rng.permuted(np.arange(d) < sizes[:, None], axis=1)
        # A pair is named by its half that lacks the first feature.
        drawn = np.concatenate([drawn, members ^ members[:, :1]])
        packed = np.packbits(drawn, axis=1)
        names = packed.view(f"V{packed.shape[1]}").ravel()
        _, first, which = np.unique(names, return_index=True, return_inverse=True)
        if len(first) >= n_pairs:
            n_draws = np.sort(first)[n_pairs - 1] + 1
            times = np.bincount(which[:n_draws], minlength=len(first))
            return drawn[first[times > 0]], times[times > 0].astype(np.float64)


def shapley_values(coalitions: Bools, weights: Floats, values: Floats) -> Floats:
    """Fit the coalitions' values by effects that add up to the full value less the empty one.

    With every coalition listed, the solution is exactly the Shapley value.
    """
    if not coalitions.shape[1]:
        return np.empty(0)
    gain = values - values[0]
    # The constraint is met by solving for all effects but the last.
    last = coalitions[:, -1].astype(np.float64)
    design = coalitions[:, :-1] - last[:, None]
    weighted = design.T * weights
    effects = np.linalg.solve(weighted @ design, weighted @ (gain - last * gain[1]))
    return np.r_[effects, gain[1] - effects.sum()]  # type: ignore[no-any-return]
