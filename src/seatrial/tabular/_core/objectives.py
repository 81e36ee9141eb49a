"""The loss that a fitted regressor says it was trained for."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from seatrial.tabular._core.losses import Loss, as_loss

# Each library's names, in lower case. `{}` stands for the power or the level.
_SPELLINGS = {
    "squared": "squared_error friedman_mse regression regression_l2 l2 mse mean_squared_error "
    "rmse l2_root root_mean_squared_error reg:squarederror gaussian ols wls gls",
    "absolute": "absolute_error regression_l1 l1 mae mean_absolute_error reg:absoluteerror",
    "poisson": "poisson poissonregressor count:poisson negativebinomial negativebinomialp",
    "gamma": "gamma gammaregressor reg:gamma",
    "tweedie:3": "inversegaussian",
    "tweedie:{}": "tweedie tweedieregressor reg:tweedie",
    "quantile:{}": "quantile quantileregressor reg:quantileerror quantreg",
}
_LOSSES = {name: loss for loss, names in _SPELLINGS.items() for name in names.split()}
# Where wrappers keep the model that makes their predictions.
_INNER = ("best_estimator_", "final_estimator_", "_final_estimator")


def declared_loss(estimator: Any) -> Loss | None:
    """Return a regressor's objective, or None if it names none that `as_loss` knows."""
    while (inner := _inner(estimator)) is not None:
        estimator = inner
    # A user's subclass has the attributes of the library that it derives from.
    libraries = [each.__module__.partition(".")[0] for each in type(estimator).__mro__]
    for library, read in _READERS.items():
        if library in libraries:
            name, parameter = read(estimator)
            # Several quantiles at once, or a power between 0 and 1, are no loss of ours.
            with contextlib.suppress(KeyError, ValueError):
                return as_loss(_LOSSES[str(name).lower()].format(parameter))
            break
    return None


def _inner(estimator: Any) -> Any:
    if type(estimator).__name__ == "FrozenEstimator":
        return estimator.estimator
    found = (getattr(estimator, name, None) for name in _INNER)
    return next((each for each in found if each is not None), None)


def _lightgbm(estimator: Any) -> tuple[Any, Any]:
    params = getattr(estimator, "booster_", estimator).params
    name = params.get("objective", "regression")
    if name == "tweedie":
        return name, params.get("tweedie_variance_power", 1.5)
    return name, params.get("alpha", 0.9)


def _xgboost(estimator: Any) -> tuple[Any, Any]:
    booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
    objective = json.loads(booster.save_config())["learner"]["objective"]
    power = objective.get("tweedie_regression_param", {}).get("tweedie_variance_power")
    level = objective.get("quantile_loss_param", {}).get("quantile_alpha", "").strip("[]()")
    return objective["name"], power or level


def _catboost(estimator: Any) -> tuple[Any, Any]:
    name, _, rest = estimator.get_all_params().get("loss_function", "").partition(":")
    params = dict(pair.partition("=")[::2] for pair in rest.split(";"))
    return name, params.get("variance_power", params.get("alpha", 0.5))


def _statsmodels(results: Any) -> tuple[Any, Any]:
    model = getattr(results, "model", None)
    family = getattr(model, "family", model)
    return type(family).__name__, getattr(family, "var_power", getattr(results, "q", None))


def _scikit_learn(estimator: Any) -> tuple[Any, Any]:
    def first(*names: str) -> Any:
        found = (getattr(estimator, name, None) for name in names)
        return next((each for each in found if each is not None), None)

    kind = type(estimator).__name__
    if kind.lower() in _LOSSES:
        return kind, first("power", "quantile")
    is_least_squares = kind.startswith(("LinearRegression", "Ridge", "Lasso", "ElasticNet"))
    return "l2" if is_least_squares else first("loss", "criterion"), first("quantile", "alpha")


# The boosters' wrappers derive from scikit-learn's classes, so they come first.
_READERS = {
    "lightgbm": _lightgbm,
    "xgboost": _xgboost,
    "catboost": _catboost,
    "statsmodels": _statsmodels,
    "sklearn": _scikit_learn,
}
