"""Two made-up cases whose truth is known, for trying the methods of `TestSuite`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from seatrial._errors import require_choice
from seatrial.tabular._mixture.estimators import MoERegressor
from seatrial.tabular._suite.dataset import DataSet
from seatrial.tabular._suite.suite import TestSuite

__all__ = ["loan_suite", "rent_suite"]

_ROWS = 2_000


def rent_suite(model: str = "linear") -> TestSuite:
    """Return a suite on the rents of made-up flats, 1,000 to train and 1,000 to test.

    The rent is ``8 * area - 4 * age + 4 * area * central``, and ``floor`` does not matter. The
    noise has a standard deviation of 20, but of 150 where ``age`` is 40 or more.

    Parameters
    ----------
    model : {"linear", "boosted", "tree", "network", "mixture"}, default="linear"
        The model on trial. The suite always compares ``"linear"``, which misses the interaction,
        with ``"boosted"``.

    Examples
    --------
    >>> from seatrial.examples import rent_suite
    >>> rent_suite().get_dataset().feature_names
    ['area', 'age', 'central', 'floor']
    """
    network = MLPRegressor(
        hidden_layer_sizes=(4,), learning_rate_init=0.5, n_iter_no_change=3, random_state=0
    )
    models = {
        "linear": LinearRegression(),
        "boosted": HistGradientBoostingRegressor(max_depth=2, max_iter=40, learning_rate=0.4),
        "tree": DecisionTreeRegressor(max_depth=2, random_state=0),
        "network": make_pipeline(StandardScaler(), network),
        "mixture": MoERegressor(
            centroids=[[10], [40]], cluster_features=["age"], n_estimators=20, learning_rate=0.4
        ),
    }
    require_choice(model, models, argument="model")
    rng = np.random.default_rng(0)
    area, age = rng.integers(30, 131, _ROWS), rng.integers(0, 50, _ROWS)
    central, floor = rng.integers(0, 2, _ROWS), rng.integers(0, 10, _ROWS)
    rent = 8 * area - 4 * age + 4 * area * central + rng.normal(0, np.where(age < 40, 20, 150))
    features = {"area": area, "age": age, "central": central, "floor": floor}
    flats = pd.DataFrame({**features, "rent": rent}, dtype=float)
    return _suite("rents", flats, list(features), models, model, "boosted")


def loan_suite() -> TestSuite:
    """Return a suite on made-up loans, 1,000 to train and 1,000 to test.

    The log-odds of ``default`` are ``(debt - income + 15) / 8``. No model reads ``sex``, but
    ``"F"`` earns 10 less than ``"M"`` on average. The model on trial is ``"linear"``, a logistic
    regression. It is compared with ``"tree"``, which is unpruned and overfits.

    Examples
    --------
    >>> from seatrial.examples import loan_suite
    >>> loan_suite().get_dataset().feature_names
    ['income', 'debt']
    """
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], _ROWS)
    income, debt = rng.normal(np.where(sex == "F", 45, 55), 10), rng.uniform(10, 50, _ROWS)
    default = (rng.random(_ROWS) < expit((debt - income + 15) / 8)).astype(int)
    loans = pd.DataFrame({"income": income, "debt": debt, "sex": sex, "default": default})
    models = {"linear": LogisticRegression(), "tree": DecisionTreeClassifier(random_state=0)}
    return _suite("loans", loans, ["income", "debt"], models, "linear", "tree")


def _suite(
    name: str,
    table: pd.DataFrame,
    features: list[str],
    models: dict[str, Any],
    on_trial: str,
    rival: str,
) -> TestSuite:
    """Fit the models that are needed on the first half of a table that ends in its target."""
    train, test, target = table[: _ROWS // 2], table[_ROWS // 2 :], table.columns[-1]
    data = DataSet(name)
    data.load_dataframe_train_test(train, test)
    data.set_target(target)
    data.set_active_features(features)
    for each in {on_trial, "linear", rival}:
        models[each].fit(train[features], train[target])
    return TestSuite(data, models[on_trial], {each: models[each] for each in ("linear", rival)})
