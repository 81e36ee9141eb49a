"""A suite that has been used gives the figures of the model as it is now."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.metrics import mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 2)), columns=["a", "b"])
FRAME = X.assign(y=2 * X["a"] + RNG.normal(size=200))


def in_place():
    model = LinearRegression().fit(X, X["b"])
    return model, lambda: np.copyto(model.coef_, [2, 0])


def slots():
    class Slopes:
        __slots__ = ("slopes",)

        def predict(self, rows):
            return np.asarray(rows) @ self.slopes

    model = Slopes()
    model.slopes = np.array([0, 1.0])
    return model, lambda: setattr(model, "slopes", np.array([2.0, 0]))


def remote():
    # Nothing on the client changes, and the server changes its answer for one row alone.
    server = {"bump": 0}

    class Client:
        def predict(self, rows):
            a = np.asarray(rows)[:, 0]
            return a + server["bump"] * (a == X["a"].iloc[-1])

    return Client(), lambda: server.update(bump=50)


def partial_fit():
    model = make_pipeline(StandardScaler(), SGDRegressor(random_state=0)).fit(X, X["b"])
    return model, lambda: model[-1].partial_fit(model[0].transform(X), FRAME["y"])


def warm_start():
    model = GradientBoostingRegressor(n_estimators=2, max_depth=1, warm_start=True).fit(X, X["b"])
    return model, lambda: model.set_params(n_estimators=5).fit(X, FRAME["y"])


def lightgbm_update():
    lightgbm = pytest.importorskip("lightgbm")
    booster = lightgbm.Booster({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, FRAME["y"]))
    booster.update()
    return booster, booster.update


def xgboost_update():
    xgboost = pytest.importorskip("xgboost")
    rows = xgboost.DMatrix(X, FRAME["y"], nthread=1)
    booster = xgboost.train({"nthread": 1, "max_depth": 2}, rows, 1)
    return booster, lambda: booster.update(rows, 1)


@pytest.mark.parametrize(
    "make", [in_place, slots, remote, partial_fit, warm_start, lightgbm_update, xgboost_update]
)
def test_figures_follow_a_changed_model(make_suite, make):
    model, change = make()
    suite = make_suite(FRAME, model, {"it": model, "other": LinearRegression().fit(X, X["a"])})
    before = suite.diagnose_accuracy_table().value["MSE"]["test"]
    suite.compare_accuracy_table()

    change()

    predict = getattr(model, "inplace_predict", model.predict)
    expected = mean_squared_error(FRAME["y"][100:], predict(X[100:]))
    assert expected != pytest.approx(before)
    assert suite.diagnose_accuracy_table().value["MSE"]["test"] == pytest.approx(expected)
    assert suite.compare_accuracy_table().value["it"]["MSE"]["test"] == pytest.approx(expected)


@pytest.mark.parametrize("make", [in_place, warm_start])
def test_readings_follow_a_changed_model(make_suite, make):
    model, change = make()
    suite = make_suite(FRAME, model)
    before = suite.interpret_local_fi().table
    suite.get_main_effects()

    change()

    fresh = make_suite(FRAME, model)
    assert not fresh.interpret_local_fi().table.equals(before)
    pd.testing.assert_frame_equal(
        suite.interpret_local_fi().table, fresh.interpret_local_fi().table
    )
    assert suite.get_main_effects() == fresh.get_main_effects()


def test_a_refit_may_change_the_columns_that_a_model_reads(make_suite):
    model = LinearRegression().fit(X[["b"]], FRAME["y"])
    suite = make_suite(FRAME, model)
    suite.diagnose_accuracy_table()

    model.fit(X[["a"]], FRAME["y"])

    expected = mean_squared_error(FRAME["y"][100:], model.predict(X[["a"]][100:]))
    assert suite.diagnose_accuracy_table().value["MSE"]["test"] == pytest.approx(expected)
