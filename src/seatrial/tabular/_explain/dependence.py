"""Partial dependence (Friedman, 2001), and the H-statistic (Friedman and Popescu, 2008)."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial.tabular._explain.engine import Engine, Grids, Pair

_POINTS_AT_ONCE = 4096
# A joint effect this small, beside the response itself, is rounding even in float64.
_NEGLIGIBLE = 1e-12


def partial_dependence(engine: Engine, grids: Grids) -> dict[Any, Floats]:
    """Return the mean response with each feature, in turn, set to each point of its grid."""
    effects = {name: np.empty(0) for name in grids}
    names = [name for name, grid in grids.items() if len(grid)]
    batch = np.cumsum([len(grids[name]) for name in names]) // _POINTS_AT_ONCE
    for number in np.unique(batch):
        chosen = itertools.compress(names, batch == number)
        effects |= engine.dependence({name: grids[name] for name in chosen}, {})[0]
    return effects


def joint_dependence(engine: Engine, grids: Grids) -> Floats:
    """Return the mean response over the grids of two features, the first along axis 0."""
    first, second = grids
    needed = np.ones((len(grids[first]), len(grids[second])), dtype=bool)
    return engine.dependence(grids, {(first, second): needed})[1][first, second]


def h_statistics(
    engine: Engine,
    grids: Grids,
    snapped: Mapping[Any, Ints],
    weight: Floats | None,
    precision: float,
) -> Floats:
    """Return the squared H-statistic of every pair of features, with NaN on the diagonal.

    `snapped` gives each row's grid point, or -1 for a missing value, which leaves the row out of
    that feature's pairs. `precision` is the machine epsilon of the model's output.
    """
    masses: dict[Pair, Any] = {}
    for j, k in itertools.combinations(grids, 2):
        shape = len(grids[j]) + 1, len(grids[k]) + 1
        cell = (snapped[j] + 1) * shape[1] + snapped[k] + 1
        mass = np.bincount(cell, weight, shape[0] * shape[1]).reshape(shape)[1:, 1:]
        if mass.any():
            masses[j, k] = mass
    statistics = np.full((len(grids), len(grids)), np.nan)
    if not masses:
        return statistics
    single, joint = engine.dependence(
        {name: grid for name, grid in grids.items() if len(grid)},
        {pair: mass > 0 for pair, mass in masses.items()},
    )
    position = {name: at for at, name in enumerate(grids)}
    for (j, k), mass in masses.items():
        share = _interaction_share(joint[j, k], single[j], single[k], mass, precision)
        statistics[position[j], position[k]] = statistics[position[k], position[j]] = share
    return statistics


def _interaction_share(
    joint: Floats, first: Floats, second: Floats, mass: Floats, precision: float
) -> float:
    occupied = mass > 0
    share = mass[occupied] / mass.sum()

    def variance(table: Floats) -> float:
        return float(share @ (table[occupied] - share @ table[occupied]) ** 2)

    whole = variance(joint)
    if whole <= (max(_NEGLIGIBLE, precision) * np.abs(joint[occupied]).max()) ** 2:
        return 0.0
    return variance(joint - first[:, None] - second) / whole
