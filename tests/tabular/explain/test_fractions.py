"""Whole numbers that a model must get as they are: codes, and narrow integers among float32."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVR
from xgboost import XGBRegressor


@pytest.fixture(scope="module")
def shops():
    """Sales that depend on a code for the branch, in no order, and on a count."""
    rng = np.random.default_rng(0)
    branch = rng.integers(0, 30, 600)
    X = pd.DataFrame({"branch": 100 + 7 * branch, "staff": rng.integers(1, 40, 600)})
    return X, (rng.normal(size=30)[branch] + branch / 5 + X["staff"] / 10).to_numpy()


def behind(*steps, final=None):
    columns = make_column_transformer((make_pipeline(*steps), ["branch"]), remainder="passthrough")
    return make_pipeline(columns, LinearRegression() if final is None else final)


def lgbm():
    return LGBMRegressor(
        n_estimators=10, min_data_per_group=5, min_child_samples=5, verbose=-1, n_jobs=1
    )


ONE_HOT = OneHotEncoder(handle_unknown="ignore")
CODED = {
    "one-hot": behind(ONE_HOT),
    "strict": behind(OneHotEncoder()),
    "as text": behind(FunctionTransformer(lambda X: X.astype(str)), ONE_HOT),
    "target": behind(TargetEncoder(target_type="continuous"), final=lgbm()),
    "wrapped": TransformedTargetRegressor(behind(ONE_HOT)),
    "histogram": HistGradientBoostingRegressor(max_iter=10, categorical_features=["branch"]),
    "lightgbm": lgbm(),
    "xgboost": XGBRegressor(n_estimators=5, feature_types=["c", "q"], enable_categorical=True),
}
PLAIN = {
    "smooth": make_pipeline(StandardScaler(), SVR()),
    "binned": behind(KBinsDiscretizer(25, encode="ordinal", strategy="uniform"), ONE_HOT),
    "forest": make_pipeline(StandardScaler(), RandomForestRegressor(3, random_state=0)),
    "lightgbm": lgbm(),
}


def mean_predictions(model, X, name, grid):
    return [model.predict(X.assign(**{name: value})).mean() for value in grid]


@pytest.mark.parametrize("kind", CODED)
def test_a_grid_over_codes_holds_only_codes(shops, make_suite, kind):
    X, y = shops
    options = {"categorical_feature": ["branch"]} if kind == "lightgbm" else {}
    model = clone(CODED[kind]).fit(X, y, **options)

    result = make_suite(model, X, y).explain_pdp(grid_resolution=8)

    grid, effect = result.value["branch"].values()
    assert len(grid) == 8
    assert set(grid) <= set(X["branch"])
    assert effect == pytest.approx(mean_predictions(model, X, "branch", grid))
    assert "reads 'branch' as codes" in result.notes["codes"]
    assert result.value["staff"]["Value"] == pytest.approx(np.linspace(1, 39, 8))


@pytest.mark.parametrize("kind", PLAIN)
def test_other_whole_numbers_keep_an_even_grid(shops, make_suite, kind):
    X, y = shops

    result = make_suite(clone(PLAIN[kind]).fit(X, y), X, y).explain_pdp("branch", grid_resolution=5)

    assert result.value["Value"] == pytest.approx(np.linspace(100, 303, 5))
    assert "codes" not in result.notes


def test_every_method_that_makes_up_values_keeps_to_the_codes(shops, make_suite):
    X = shops[0]
    suite = make_suite(clone(CODED["strict"]).fit(X, 2 * X["branch"] + X["staff"]), X)

    # LIME sets the row's own level against the others.
    centred = 2 * (X["branch"][0] - X["branch"].mean())
    assert suite.explain_lime().value["Effect"][0] == pytest.approx(centred, rel=0.05)
    assert suite.explain_hstatistic().value["branch"]["staff"] == pytest.approx(0, abs=1e-9)
    shape = suite.interpret_effects("branch", grid_size=9).value
    assert np.diff(shape["Effect"]) == pytest.approx(2 * np.diff(shape["Value"]), rel=1e-3)


@pytest.mark.parametrize("path", ["trees", "black-box"])
def test_narrow_integers_leave_a_scaler_in_single_precision(make_suite, force, path):
    rng = np.random.default_rng(0)
    flags = {f"flag{j}": (rng.random(300) < 0.4).astype(np.int8) for j in range(8)}
    age, ratio = rng.integers(20, 70, 300).astype(np.int8), rng.random(300).astype(np.float32)
    X = pd.DataFrame({**flags, "age": age, "ratio": ratio})
    model = make_pipeline(StandardScaler(), XGBRegressor(n_estimators=20, max_depth=3, n_jobs=1))
    model.fit(X, X @ np.r_[np.ones(8), 0.05, 1])

    curves = force(path, make_suite(model, X).explain_pdp, grid_resolution=4).value

    for name, curve in curves.items():
        as_stored = curve["Value"].astype(X[name].dtype)
        expected = mean_predictions(model, X, name, as_stored)
        assert curve["Effect"] == pytest.approx(expected, abs=1e-5), name
