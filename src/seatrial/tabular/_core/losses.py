"""The losses by which a model can be judged, row by row."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from seatrial._arrays import Floats
from seatrial._guard import guard
from seatrial._options import option
from seatrial.tabular._core.metrics import row_scores

LossArgument = str | Callable[..., Any] | None

_SPELLINGS = "'squared', 'absolute', 'log', 'poisson', 'gamma', 'tweedie:1.5', 'quantile:0.9'"
_ROWS_FOR_A_CONSTANT = 5_000
_LEAST_MEAN = 1e-100
# These return a mean, and are too slow to call for each row.
_SCIKIT_LEARN = {
    "mean_squared_error": "squared",
    "brier_score_loss": "squared",
    "mean_absolute_error": "absolute",
    "log_loss": "log",
    "mean_poisson_deviance": "poisson",
    "mean_gamma_deviance": "gamma",
    "mean_tweedie_deviance": "tweedie:{power}",
    "mean_pinball_loss": "quantile:{alpha}",
}


@dataclass(frozen=True, eq=False)
class Loss:
    """A figure for each row that is lower where the prediction is better.

    Attributes
    ----------
    name : str
        As ``loss=`` spells it, or the name of the user's function.
    title : str
        As a sentence does.
    power : float or None
        The Tweedie power of a deviance: 0 for squared error, 1 for Poisson and 2 for gamma.
    level : float or None
        The quantile that a model aims at, if it does not aim at the mean.
    is_users : bool
        Whether it is the user's function, of which nothing else is known.
    """

    name: str
    title: str
    function: Callable[[NDArray[Any], Floats], Floats]
    power: float | None = None
    level: float | None = None
    is_users: bool = False

    def __call__(self, y: NDArray[Any], f: Floats) -> Floats:
        """Return each row's loss, for `y` and `f` as `Rows` holds them."""
        return self.function(y, f)

    def constant(self, y: NDArray[Any], weight: Floats | None) -> float:
        """Return the one number that predicts these targets with the least loss."""
        if self.level is not None:
            return float(np.quantile(y, self.level, weights=weight, method="inverted_cdf"))
        mean = float(np.average(y, weights=weight))
        if not self.is_users or y.min() == y.max():
            return mean
        from scipy.optimize import minimize_scalar

        rows = np.random.default_rng(0).permutation(len(y))[:_ROWS_FOR_A_CONSTANT]

        def cost(value: float, rows: Any = rows) -> float:
            losses = self(y[rows], np.full(len(y[rows]), value))
            return float(losses.sum() if weight is None else losses @ weight[rows])

        low, high = float(y.min()), float(y.max())
        found = minimize_scalar(cost, bounds=(low, high), options={"xatol": 1e-7 * (high - low)})
        return min(mean, float(found.x), key=partial(cost, rows=slice(None)))

    def objection(self, y: NDArray[Any], f: Floats) -> str | None:
        """Say what a deviance needs that these targets and predictions lack."""
        if not self.power:
            return None
        if self.power >= 2 and y.min() <= 0:
            return "a target above 0"
        if y.min() < 0:
            return "a target of 0 or more"
        return "predictions above 0" if ((f < 0) | ((f == 0) & (y > 0))).any() else None


def _deviance(power: float, y: NDArray[Any], f: Floats) -> Floats:
    f = np.maximum(f, _LEAST_MEAN)
    if power == 1:
        half = special.xlogy(y, y / f) - y + f
    elif power == 2:
        half = np.log(f / y) + y / f - 1
    else:
        a, b = 1 - power, 2 - power
        half = y**b / (a * b) - y * f**a / a + f**b / b
    return np.asarray(2 * half, dtype=np.float64)


def _pinball(level: float, y: NDArray[Any], f: Floats) -> Floats:
    return np.asarray(np.maximum(level * (y - f), (level - 1) * (y - f)), dtype=np.float64)


SQUARED = Loss("squared", "squared error", partial(row_scores, "Brier"), power=0)
LOG = Loss("log", "log loss", partial(row_scores, "LogLoss"))
_NAMED = {
    "squared": SQUARED,
    "log": LOG,
    "absolute": Loss("absolute", "absolute error", partial(row_scores, "MAE"), level=0.5),
    "poisson": Loss("poisson", "Poisson deviance", partial(_deviance, 1), power=1),
    "gamma": Loss("gamma", "gamma deviance", partial(_deviance, 2), power=2),
}


def as_loss(given: str | Callable[..., Any]) -> Loss:
    """Return the loss that a name or a function of ``(y_true, y_pred)`` stands for.

    Examples
    --------
    >>> as_loss("quantile:0.75")(np.array([1.0, 5.0]), np.array([3.0, 3.0]))
    array([0.5, 1.5])
    """
    if callable(given):
        return _from_function(given)
    kind, colon, text = str(given).strip().lower().partition(":")
    if not colon and kind in _NAMED:
        return _NAMED[kind]
    if kind not in ("tweedie", "quantile"):
        raise ValueError(f"{option('loss', given)} must be {_SPELLINGS} or a function.")
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if kind == "quantile" and 0 < value < 1:
        title = f"pinball loss at {value:g}"
        return Loss(f"quantile:{value:g}", title, partial(_pinball, value), level=value)
    if kind == "tweedie" and value in (0, 1, 2):
        return _NAMED[("squared", "poisson", "gamma")[int(value)]]
    if kind == "tweedie" and 1 < value < math.inf:
        title = f"Tweedie deviance of power {value:g}"
        return Loss(f"tweedie:{value:g}", title, partial(_deviance, value), power=value)
    needed = "level between 0 and 1" if kind == "quantile" else "power of 0, or of 1 or more"
    example = "quantile:0.9" if kind == "quantile" else "tweedie:1.5"
    raise ValueError(f"{option('loss', given)} needs a {needed}, as in {example!r}.")


def _from_function(function: Callable[..., Any]) -> Loss:
    inner = getattr(function, "func", function)
    name = str(getattr(inner, "__name__", type(inner).__name__))
    if getattr(inner, "__module__", "").startswith("sklearn.") and name in _SCIKIT_LEARN:
        keywords = {"power": 0, "alpha": 0.5} | getattr(function, "keywords", {})
        return as_loss(_SCIKIT_LEARN[name].format(**keywords))
    title = "your loss" if name == "<lambda>" else name
    return Loss(name, title, partial(_call, function, name), is_users=True)


def _call(function: Callable[..., Any], name: str, y: NDArray[Any], f: Floats) -> Floats:
    """Return the user's loss on each row, whether it gives those or their mean."""
    with guard(f"The loss {name} failed"):
        losses = np.asarray(function(y.copy(), f.copy()), dtype=np.float64)
        mean = None if losses.ndim else float(losses)
        if mean is not None:
            rows = zip(y[:, None].copy(), f[:, None].copy(), strict=True)
            losses = np.array([function(*row) for row in rows], dtype=np.float64)
    if losses.shape != y.shape or not np.isfinite(losses).all():
        raise ValueError(f"The loss {name} must give one finite number for each row.")
    if mean is not None and not math.isclose(mean, losses.mean(), rel_tol=1e-6, abs_tol=1e-12):
        raise ValueError(
            f"The loss {name} is not a mean over the rows. Return each row's loss instead."
        )
    return losses
