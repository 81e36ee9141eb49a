"""LIME: a ridge regression on draws around one row (Ribeiro, Singh and Guestrin, 2016)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.columns import as_numbers, factorize, kind_of
from seatrial.tabular._core.metrics import weighted_mean_and_sd
from seatrial.tabular._core.perturbation import floats_like
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.special import holds_code
from seatrial.tabular._explain.columns import join, pick
from seatrial.tabular._explain.engine import Engine
from seatrial.tabular._explain.fractions import keeps_single_precision
from seatrial.tabular._explain.grids import nearest
from seatrial.tabular._trees.ensemble import Unreadable

N_DRAWS = 5000
_KERNEL_WIDTH = 0.75
_PENALTY = 1.0


@dataclass(frozen=True)
class _Draws:
    """One feature's draws, the first being the row's own value.

    Attributes
    ----------
    offset : ndarray
        How far each draw is from the row: in standard deviations, or -1 for another level.
    unit : float
        That standard deviation, or 1.
    own, mean : float
        The row's coded value, and its mean on train.
    """

    values: pd.Series[Any]
    offset: Floats
    unit: float = 1.0
    own: float = 0.0
    mean: float = 0.0


class Neighbourhood:
    """Draws around a row, on the scale of the train split."""

    def __init__(self, row: pd.DataFrame, train: Rows, rng: np.random.Generator) -> None:
        self._draws = {name: _draw(row[name], train, rng) for name in row.columns}

    def responses(self, engine: Engine) -> Floats:
        """Return the model's response to each draw."""
        frame = pd.DataFrame({name: each.values for name, each in self._draws.items()})
        try:
            return engine.predict(frame)
        except Unreadable:
            raise
        except ValueError as error:
            raise ValueError(
                "The model refused LIME's draws, which are normal and so may leave a feature's "
                f"range. explain_shap uses only observed values. {error}"
            ) from error

    def fit(self, responses: Floats, *, centered: bool) -> tuple[Floats, Floats]:
        """Return each feature's coefficient, per raw unit, and its effect."""
        draws = self._draws.values()
        design = np.column_stack([each.offset for each in draws])
        width = _KERNEL_WIDTH**2 * design.shape[1]
        weight = np.exp(-np.einsum("ij,ij->i", design, design) / (2 * width))
        design -= np.average(design, axis=0, weights=weight)
        weighted = design.T * weight
        gram = weighted @ design + _PENALTY * np.eye(design.shape[1])
        slopes = np.linalg.solve(gram, weighted @ (responses - responses[0]))
        coefficient = slopes / [each.unit for each in draws]
        return coefficient, coefficient * [each.own - centered * each.mean for each in draws]


def _draw(own: pd.Series[Any], train: Rows, rng: np.random.Generator) -> _Draws:
    column = train.frame[own.name]
    codes = () if train.has_levels(own.name) else train.special.get(own.name, ())
    fixed = _Draws(pick(own, np.zeros(N_DRAWS, np.intp)), np.zeros(N_DRAWS))
    if own.isna().item() or (codes and holds_code(own, codes).item()):
        return fixed
    if train.has_levels(own.name):
        return _draw_levels(own, column, train.weight, rng) or fixed
    x, numbers = as_numbers(own)[0], as_numbers(train.masked[own.name])
    mean, sd = weighted_mean_and_sd(numbers, train.weight)
    if not (sd > 0 and np.isfinite(x)):
        return fixed
    offset = np.r_[0.0, rng.standard_normal(N_DRAWS - 1)]
    if kind_of(column) == "number" and not keeps_single_precision(train.X, own.name):
        return _Draws(floats_like(fixed.values, x + sd * offset), offset, sd, x, mean)
    # Dates, ordered levels and narrow integers move to the nearest value that train has.
    finite = np.flatnonzero(np.isfinite(numbers))
    distinct, first = np.unique(numbers[finite], return_index=True)
    donors = finite[first[nearest(distinct, x + sd * offset[1:])]]
    values = join(own, pick(column, donors))
    return _Draws(values, (as_numbers(values) - x) / sd, sd, x, mean)


def _draw_levels(
    own: pd.Series[Any], column: pd.Series[Any], weight: Floats | None, rng: np.random.Generator
) -> _Draws | None:
    pool = join(own, column)
    codes = factorize(pool)[0]
    mass = (codes[1:] >= 0) * (1.0 if weight is None else weight)
    if not mass.any():
        return None
    share = mass / mass.sum()
    donors = np.r_[0, 1 + rng.choice(len(column), N_DRAWS - 1, p=share)]
    same = codes == codes[0]
    return _Draws(pick(pool, donors), same[donors] - 1.0, own=1.0, mean=float(share @ same[1:]))
