"""Accumulated local effects (Apley and Zhu, 2020)."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from seatrial._arrays import Floats, Ints
from seatrial._sizes import require_levels
from seatrial.tabular._core.columns import as_numbers, factorize
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.columns import pick
from seatrial.tabular._explain.engine import Candidates, Engine, Grids
from seatrial.tabular._explain.grids import levels, quantile_edges

_SHARES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class AleAxis:
    """A feature's bin edges or ordered levels, and each row's bin or level (-1 to leave out)."""

    points: pd.Series[Any]
    codes: Ints
    categorical: bool

    @classmethod
    def of(cls, rows: Rows, name: Any, n_bins: int, max_size: int) -> AleAxis:
        if not rows.has_levels(name):
            return cls.between(rows.masked[name], quantile_edges(rows.amounts(name), n_bins))
        codes, points = levels(rows.X[name])
        order = _level_order(rows, codes, points, max_size)
        rank = np.r_[np.argsort(order), -1]
        return cls(pick(points, order), rank[codes], categorical=True)

    @classmethod
    def between(cls, column: pd.Series[Any], edges: pd.Series[Any]) -> AleAxis:
        """Cut into the bins ``(edges[k], edges[k + 1]]``, the first closed."""
        numbers = as_numbers(column)
        bins = np.searchsorted(as_numbers(edges)[1:-1], numbers, side="left")
        return cls(edges, np.where(np.isfinite(numbers), bins, -1), categorical=False)

    def candidates(self) -> Candidates:
        """Return each row's two edges or, for levels, the one before, its own and the next."""
        shifts = np.arange(-1 if self.categorical else 0, 2)[:, None]
        return Candidates(np.clip(self.codes + shifts, 0, len(self.points) - 1), self.points)


def local_effects(
    engine: Engine, axes: dict[Any, AleAxis], weight: Floats | None
) -> dict[Any, Floats]:
    """Return each feature's centred accumulated effect at its edges or levels."""
    moving = {name: axis.candidates() for name, axis in axes.items() if len(axis.points) > 1}
    steps = engine.replaced(moving, _differences) if moving else {}
    return {
        name: _accumulate(axis, steps[name], weight)
        if name in moving
        else np.zeros(len(axis.points))
        for name, axis in axes.items()
    }


def _differences(name: Any, responses: Floats) -> Floats:
    return np.diff(responses, axis=0)


def _accumulate(axis: AleAxis, steps: Floats, weight: Floats | None) -> Floats:
    counted = axis.codes >= 0
    codes, mass = axis.codes[counted], np.ones(counted.sum()) if weight is None else weight[counted]
    n_groups = len(axis.points) - (not axis.categorical)
    size = np.bincount(codes, mass, n_groups)
    sums = [np.bincount(codes, mass * each[counted], n_groups) for each in steps]
    if axis.categorical:
        # Each step is taken by the rows of the two levels that it joins.
        effect = np.cumsum(np.r_[0, _means(sums[1][:-1] + sums[0][1:], size[:-1] + size[1:])])
        return np.asarray(effect - _means(size @ effect, size.sum()))
    effect = np.cumsum(np.r_[0, _means(sums[0], size)])
    return np.asarray(effect - _means(size @ _midpoints(effect), size.sum()))


def _means(sums: Any, sizes: Any) -> Floats:
    """Divide, taking no step where no weight lies."""
    return np.asarray(sums / np.where(sizes > 0, sizes, np.inf))


def _midpoints(values: Floats) -> Floats:
    return (values[:-1] + values[1:]) / 2


def _level_order(rows: Rows, codes: Ints, points: pd.Series[Any], max_size: int) -> Ints:
    """Put levels whose rows look alike in the other features next to one another."""
    n_levels, others = len(points), [other for other in rows.features if other != points.name]
    if n_levels < 3 or not others or getattr(points.dtype, "ordered", False):
        return np.arange(n_levels)
    require_levels(points, max_size)
    distance = np.zeros((n_levels, n_levels))
    for other in others:
        distance += _distances(rows.X[other], rows.has_levels(other), codes, n_levels)
    # The first coordinate of classical scaling.
    centring = np.eye(n_levels) - 1 / n_levels
    coordinate = np.linalg.eigh(-centring @ distance**2 @ centring)[1][:, -1].round(10)
    # An eigenvector's sign is arbitrary, so go the way that is nearer to sorted order.
    return np.argsort(coordinate * (-1 if coordinate @ np.arange(n_levels) < 0 else 1), stable=True)


def _distances(column: pd.Series[Any], categorical: bool, codes: Ints, n_levels: int) -> Floats:
    """Return the total variation, or KS distance, of a column between every two levels' rows."""
    if categorical:
        values = factorize(column)[0] + 1
        counted = codes >= 0
    else:
        numbers = as_numbers(column)
        values = np.unique(numbers, return_inverse=True)[1]
        counted = (codes >= 0) & ~np.isnan(numbers)
    codes, values = codes[counted], values[counted]
    size = np.bincount(codes, minlength=n_levels)[:, None]
    distance, below = np.zeros((n_levels, n_levels)), np.zeros((n_levels, 1))
    width = max(1, _SHARES_AT_ONCE // n_levels)
    for start in range(0, values.max(initial=-1) + 1, width):
        here = (start <= values) & (values < start + width)
        span = min(width, values.max() + 1 - start)
        counts = np.bincount(codes[here] * span + values[here] - start, minlength=n_levels * span)
        shares = _means(counts.reshape(n_levels, span), size)
        if categorical:
            distance += cdist(shares, shares, "cityblock") / 2
        else:
            cumulative = below + shares.cumsum(axis=1)
            distance = np.maximum(distance, cdist(cumulative, cumulative, "chebyshev"))
            below = cumulative[:, -1:]
    return distance


def joint_local_effects(engine: Engine, rows: Rows, edges: Grids) -> Floats:
    """Return the accumulated effect of two numerical features, less both main effects."""
    weight = rows.weight
    axes = [AleAxis.between(column, edges[name]) for name, column in rows.masked[[*edges]].items()]
    shape = len(axes[0].points) - 1, len(axes[1].points) - 1
    if 0 in shape:
        return np.zeros((shape[0] + 1, shape[1] + 1))
    mass = (axes[0].codes >= 0) * (axes[1].codes >= 0) * (1.0 if weight is None else weight)
    counted = np.flatnonzero(mass)
    if not len(counted):
        first, second = edges
        raise ValueError(f"No row has a value for both {first!r} and {second!r}.")
    X, bins = rows.X.iloc[counted].reset_index(drop=True), [axis.codes[counted] for axis in axes]

    change = np.zeros(len(counted))
    for corner in itertools.product((0, 1), repeat=2):
        moved = X.copy(deep=False)
        for (name, points), codes, upper in zip(edges.items(), bins, corner, strict=True):
            moved[name] = pick(points, codes + upper)
        change += (-1) ** sum(corner) * engine.predict(moved)

    cell = np.ravel_multi_index(bins, shape)
    size: Any = np.bincount(cell, mass[counted], shape[0] * shape[1]).reshape(shape)
    sums = np.bincount(cell, mass[counted] * change, size.size).reshape(shape)
    local = _fill_empty(_means(sums, size), size > 0, [as_numbers(axis.points) for axis in axes])
    return _remove_main_effects(np.pad(local.cumsum(axis=0).cumsum(axis=1), (1, 0)), size)


def _fill_empty(local: Floats, filled: Any, edges: Sequence[Floats]) -> Floats:
    """Give each empty cell the value of the nearest filled one."""
    scaled = [_midpoints(each) / np.ptp(each) for each in edges]
    centres = np.stack(np.meshgrid(*scaled, indexing="ij"), axis=-1)
    return np.asarray(local[filled][KDTree(centres[filled]).query(centres)[1]])


def _remove_main_effects(surface: Floats, size: Floats) -> Floats:
    def main_effect(values: Floats, mass: Floats) -> Floats:
        steps = _midpoints(np.diff(values, axis=0).T).T
        return np.cumsum(np.r_[0, _means((mass * steps).sum(axis=1), mass.sum(axis=1))])

    surface = surface - main_effect(surface, size)[:, None] - main_effect(surface.T, size.T)
    return np.asarray(surface - np.average(_midpoints(_midpoints(surface).T).T, weights=size))
