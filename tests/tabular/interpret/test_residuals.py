"""Reading a booster of the absolute residuals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from seatrial import Predictions


@pytest.fixture(scope="module")
def cornered():
    """The noise is six times as wide in a corner of a and b that holds 12% of the rows."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((2000, 4)), columns=list("abcd"))
    corner = (X["a"] > 0.654) & (X["b"] > 0.654)
    return X, (5 * X["c"] + rng.normal(0, np.where(corner, 3, 0.5))).to_numpy()


def test_the_corners_features_lead(make_suite, cornered):
    result = make_suite(LinearRegression(), *cornered).diagnose_residual_interpret("main")

    assert set(result.value["Feature Importance"]["Name"][:2]) == {"a", "b"}
    assert set(result.value["Effect Importance"]["Name"][:3]) == {"a", "b", "a & b"}
    assert sum(result.value["Feature Importance"]["Importance"]) == pytest.approx(1)
    assert result.get_figure_names() == ["feature_importance", "effect_importance"]


def test_the_inner_suite_has_the_same_splits(make_suite, cornered, total):
    (X, y), model = cornered, LinearRegression()
    suite = make_suite(model, X, y, X["d"])
    data = suite.get_dataset()
    data.set_raw_extra_data("oot", data.raw_data[:50])

    value = suite.diagnose_residual_interpret(n_estimators=10).value

    sizes, inner = np.abs(y - model.predict(X)), value["TestSuite"]
    for name, rows in [("train", slice(1500)), ("test", slice(1500, None)), ("oot", slice(50))]:
        features, target, weight = inner.get_dataset().get_X_y_data(name)
        assert np.column_stack([features, target, weight]) == pytest.approx(
            np.column_stack([X, sizes, X["d"]])[rows]
        )
    local = inner.interpret_local_fi("oot", 3).value
    assert total(local) == pytest.approx(
        pickle.loads(pickle.dumps(value["Model"])).predict(X[3:4])[0]
    )
    assert data.target_feature_name == "y"


def test_levels_are_summed_back_and_scores_may_cover_one_split(make_suite, loans):
    X, y = loans[0], loans[1]["number"]
    scores = np.where(X.index < 300, np.nan, y + 3 * (X["city"] == "Cork"))
    suite = make_suite(Predictions("f"), X.assign(f=scores), y, fit=False)

    importance = suite.diagnose_residual_interpret(n_estimators=10).value["Feature Importance"]

    assert (importance["Name"][0], importance["Importance"][0]) == ("city", pytest.approx(1))
    assert "f" not in importance["Name"]


def test_xgboosts_names_are_translated(make_suite, cornered):
    suite = make_suite(LinearRegression(), *cornered)
    given = {
        "eta": 0.3,
        "reg_lambda": 2,
        "max_bin": 256,
        "min_child_weight": 4.5,
        "colsample_bynode": 1,
    }

    result = suite.diagnose_residual_interpret(n_estimators=3, max_leaf_nodes=3, **given)

    expected = {
        "learning_rate": 0.3,
        "l2_regularization": 2,
        "max_bins": 255,
        "min_samples_leaf": 5,
        "max_features": 1.0,
        "max_iter": 3,
        "max_depth": 2,
        "max_leaf_nodes": 3,
    }
    assert expected.items() <= result.value["Model"][-1].get_params().items()
    with pytest.raises(ValueError, match="has no counterpart"):
        suite.diagnose_residual_interpret(subsample=0.5)
    with pytest.raises(ValueError, match="same setting"):
        suite.diagnose_residual_interpret(eta=0.1, learning_rate=0.2)


def test_xgboosts_other_options_are_honoured_or_change_nothing(make_suite, cornered):
    suite = make_suite(LinearRegression(), *cornered)
    idle = {"n_jobs": 4, "tree_method": "hist", "verbosity": 0, "subsample": 1.0, "gamma": None}
    shares = {"colsample_bytree": 0.8, "colsample_bynode": 0.5, "seed": 3, "max_leaves": 0}

    plain, same, sampled = (
        suite.diagnose_residual_interpret(n_estimators=3, **given) for given in ({}, idle, shares)
    )

    assert same.table.equals(plain.table)
    expected = {"max_features": 0.4, "random_state": 3, "max_leaf_nodes": None}
    assert expected.items() <= sampled.value["Model"][-1].get_params().items()
