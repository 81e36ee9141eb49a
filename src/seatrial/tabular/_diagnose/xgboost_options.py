"""XGBoost's keywords, as scikit-learn's histogram boosting takes them."""

import math
from collections.abc import Mapping
from typing import Any

from sklearn.ensemble import HistGradientBoostingRegressor

from seatrial._arguments import require_count, require_number
from seatrial._errors import require_choice

_COUNTERPARTS = {
    "eta": "learning_rate",
    "lambda": "l2_regularization",
    "max_bin": "max_bins",
    "max_leaves": "max_leaf_nodes",
    "min_child_weight": "min_samples_leaf",
    "objective": "loss",
    "reg_lambda": "l2_regularization",
    "seed": "random_state",
}
_LOSSES = {
    "reg:squarederror": "squared_error",
    "reg:absoluteerror": "absolute_error",
    "count:poisson": "poisson",
    "reg:gamma": "gamma",
}
_COLUMN_SHARES = ("colsample_bytree", "colsample_bylevel", "colsample_bynode")
# These say how XGBoost does its work or reports it, and not which model is wanted.
_WITHOUT_EFFECT = (
    "device enable_categorical eval_metric importance_type n_jobs nthread tree_method "
    "validate_parameters verbosity"
).split()
# These have no counterpart, so only the value at which they do nothing can be honoured.
_NEUTRAL_VALUES = {
    "alpha": 0,
    "booster": "gbtree",
    "gamma": 0,
    "grow_policy": "depthwise",
    "max_delta_step": 0,
    "min_split_loss": 0,
    "num_parallel_tree": 1,
    "reg_alpha": 0,
    "sampling_method": "uniform",
    "scale_pos_weight": 1,
    "subsample": 1,
}


def booster_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Translate keywords, scikit-learn's own or XGBoost's, for histogram boosting."""
    native = HistGradientBoostingRegressor().get_params()
    known = [*native, *_COUNTERPARTS, *_COLUMN_SHARES, *_WITHOUT_EFFECT, *_NEUTRAL_VALUES]
    options: dict[str, Any] = {}
    spelt: dict[str, str] = {}
    for name, value in given.items():
        require_choice(name, known, argument="xgb_kwargs")
        # To XGBoost, None means the default.
        if name in _WITHOUT_EFFECT or (value is None and name not in native):
            continue
        if name in _NEUTRAL_VALUES:
            if value != _NEUTRAL_VALUES[name]:
                raise ValueError(
                    f"{name}={value!r} has no counterpart in scikit-learn's histogram boosting, "
                    "which fits the errors. Leave it out."
                )
            continue
        own = "max_features" if name in _COLUMN_SHARES else _COUNTERPARTS.get(name, name)
        if own in spelt and not {name, spelt[own]} <= {*_COLUMN_SHARES}:
            raise ValueError(f"{spelt[own]} and {name} are the same setting. Give one of them.")
        spelt[own] = name
        if name in _COLUMN_SHARES:
            # The three multiply, to the share of the features that a split sees.
            options[own] = options.get(own, 1.0) * require_number(value, name, "(0, 1]")
        else:
            options[own] = _translated(name, value)
    return options


def _translated(name: str, value: Any) -> Any:
    match name:
        case "max_bin":
            # XGBoost's usual 256 is one more than there is room for.
            return min(require_count(value, name, least=2), 255)
        case "max_leaves":
            return require_count(value, name, least=0) or None
        case "min_child_weight":
            # Under squared error a leaf's weight is its number of rows.
            return max(1, math.ceil(require_number(value, name, "[0, inf)")))
        case "objective":
            require_choice(value, _LOSSES, argument=name)
            return _LOSSES[value]
    return value
