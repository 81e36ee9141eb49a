import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression

from seatrial.tabular._explain.grids import dependence_grid, nearest


@pytest.mark.parametrize("path", ["trees", "black-box"])
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("features", [("smooth",), ("count",), ("grade",), ("rounded", "smooth")])
def test_pdp_is_scikit_learns_brute_force(zoo, make_suite, force, path, method, features):
    estimator, X, y = zoo("histogram")
    X, weight = X.astype({"count": float}), np.exp(X["smooth"].to_numpy())
    options = {"grid_resolution": 14 if len(features) == 1 else 4, "response_method": method}
    ours = force(path, make_suite(estimator, X, y, weight).explain_pdp, features, **options).value
    theirs = partial_dependence(
        estimator,
        X,
        features,
        method="brute",
        percentiles=(0, 1),
        sample_weight=weight,
        categorical_features=["grade"],
        **options,
    )
    np.testing.assert_allclose(np.squeeze(ours["Value"]), np.squeeze(theirs["grid_values"]))
    np.testing.assert_allclose(ours["Effect"], theirs["average"][0], rtol=0, atol=1e-12)


def test_pdp_of_one_class_among_three(zoo, make_suite):
    estimator, X, y = zoo("lightgbm-classes")
    value = make_suite(estimator, X, y, positive_label=0).explain_pdp("smooth").value
    expected = [estimator.predict_proba(X.assign(smooth=x))[:, 0].mean() for x in value["Value"]]
    np.testing.assert_allclose(value["Effect"], expected)
    with pytest.raises(ValueError, match="positive_label"):
        make_suite(estimator, X, y).explain_pdp("smooth")


def test_a_grid_of_fractions_is_not_cut_short_in_an_array_of_whole_numbers(make_suite):
    class Unnamed:
        def predict(self, X):
            return X[:, 0] * 1.0

    X = pd.DataFrame({"a": np.arange(10), "b": np.arange(10)})
    value = make_suite(Unnamed(), X, X.a + 0.5).explain_pdp("a", grid_resolution=3).value
    assert value["Effect"].tolist() == [0, 4.5, 9]


@pytest.mark.parametrize(
    ("values", "percentiles", "expected"),
    [
        ([3, 1, np.nan, 1, np.inf], (0, 1), [1, 3]),
        ([0, 1, 2, 8], (0, 1), [0, 4, 8]),
        (np.arange(101), (0.1, 0.5), [10, 30, 50]),
        ([0] * 98 + [1, 2], (0.1, 0.5), [0]),
        ([np.nan], (0, 1), []),
    ],
)
def test_grids(values, percentiles, expected):
    assert dependence_grid(pd.Series(values), False, 3, percentiles).tolist() == expected


def test_a_row_midway_snaps_to_the_lower_point():
    numbers = np.array([-9, 1, 1.01, 3, 9])
    assert nearest(np.array([0, 2, 4]), numbers).tolist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda X: X.a + X.b**2, 0),
        (lambda X: X.a * X.b, 1),
        (lambda X: X.a + X.b + X.a * X.b, 1 / 3),
        (lambda X: X.c + 1e6, 0),
    ],
)
def test_h_squared_of_known_functions(normal, formula_suite, function, expected):
    result = formula_suite(function, normal(5000, "abc")).explain_hstatistic(("a", "b"))
    assert result.value["a"]["b"] == result.value["b"]["a"] == pytest.approx(expected, abs=0.03)


def test_h_is_its_definition_with_weights_levels_and_missing_values(zoo, make_suite):
    estimator, X, y = zoo("lightgbm")
    X, y = X[:120], y[:120]
    weight = np.exp(X["smooth"].to_numpy())
    suite = make_suite(estimator, X, y, weight)
    joint = suite.explain_pdp(("holed", "colour"), grid_resolution=5).value
    (points, colours), both = joint["Value"], (X["holed"].notna() & X["colour"].notna()).to_numpy()
    j = [np.abs(points - x).argmin() for x in X["holed"][both]]
    k = [list(colours).index(colour) for colour in X["colour"][both]]
    first, second = (
        suite.explain_pdp(n, grid_resolution=5).value["Effect"] for n in ("holed", "colour")
    )
    jk, j, k = (
        each - np.average(each, weights=weight[both])
        for each in (joint["Effect"][j, k], first[j], second[k])
    )
    table = suite.explain_hstatistic(("holed", "colour"), grid_resolution=5).table
    expected = weight[both] @ (jk - j - k) ** 2 / (weight[both] @ jk**2)
    np.testing.assert_allclose(table, [[np.nan, expected], [expected, np.nan]])


def test_the_rounding_of_single_precision_is_no_interaction(normal, make_suite):
    X = normal(300, list("abcd")).astype(np.float32)
    model = LinearRegression().fit(X, 10_000 + X["a"])

    statistics = make_suite(model, X).explain_hstatistic().table

    assert np.nanmax(statistics) < 1e-6
