"""SHAP and LIME."""

import itertools

import numpy as np
import pandas as pd
import pytest
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.svm import SVR

from seatrial.tabular._explain.shapley import choose_coalitions, shapley_values


@pytest.mark.parametrize("path", ["trees", "black-box"])
def test_shap_is_kernel_explainers_with_every_coalition(zoo, make_suite, force, path):
    estimator, X, y = zoo("lightgbm-zero-missing")
    X, y = X[:40], y[:40]

    def probability(rows):
        return estimator.predict_proba(pd.DataFrame(rows, columns=X.columns))[:, 1]

    explainer = shap.KernelExplainer(probability, X.to_numpy())
    theirs = explainer.shap_values(X.to_numpy()[3], nsamples=2 ** X.shape[1], l1_reg=0)
    ours = force(path, make_suite(estimator, X, y).explain_shap, sample_index=3).value
    np.testing.assert_allclose(ours["Effect"], theirs, rtol=0, atol=1e-12)
    assert ours["Baseline"] == pytest.approx(explainer.expected_value)


@pytest.mark.parametrize("d", [1, 2, 3, 10, 11, 12, 13, 23, 200])
def test_coalitions_are_distinct_and_come_in_pairs(d):
    coalitions, weights = choose_coalitions(d, np.random.default_rng(0))
    expected = 2**d if d <= 11 else 2 + 2 * d + 2048
    assert len({row.tobytes() for row in coalitions}) == len(coalitions) == expected
    assert {row.tobytes() for row in ~coalitions} == {row.tobytes() for row in coalitions}
    # The Shapley kernel, summed over the coalitions of each size.
    sizes = np.arange(1, d)
    assert weights.sum() == pytest.approx(np.sum((d - 1) / (sizes * (d - sizes))))


@pytest.mark.parametrize(("d", "tolerance"), [(6, 1e-12), (11, 1e-12), (12, 0.02), (30, 0.05)])
def test_a_game_that_needs_five_players_shares_its_prize_among_them(d, tolerance):
    coalitions, weights = choose_coalitions(d, np.random.default_rng(0))
    values = 7 + coalitions[:, :5].all(axis=1) + 2.0 * coalitions[:, -1]
    effects = shapley_values(coalitions, weights, values)
    np.testing.assert_allclose(effects, [0.2] * 5 + [0] * (d - 6) + [2], rtol=0, atol=tolerance)
    assert effects.sum() == pytest.approx(3)


def test_baseline_shap_and_a_weighted_background(normal, formula_suite):
    X = normal(30, "ab")
    weight = np.arange(30.0)
    suite = formula_suite(lambda X: 2 * X.a + X.b, X, weight=weight)
    one = suite.explain_shap(sample_index=4, baseline_sample_index=0).value
    np.testing.assert_allclose(one["Effect"], [2, 1] * (X.iloc[4] - X.iloc[0]))
    many = suite.explain_shap(sample_index=4).value
    np.testing.assert_allclose(many["Effect"], [2, 1] * (X.iloc[4] - np.average(X, 0, weight)))


def test_lime_is_within_a_tenth_of_the_lime_package(normal, formula_suite):
    def curved(X):
        return np.tanh(X.a) + X.a * X.b / 20 + (X.c - 5) ** 2

    X = normal(500, "abcd") * [1, 10, 0.5, 2] + 5 * np.array([0, 1, 1, 0])
    explainer = LimeTabularExplainer(
        X.to_numpy(),
        mode="regression",
        discretize_continuous=False,
        sample_around_instance=True,
        feature_selection="none",
        random_state=0,
    )
    explanation = explainer.explain_instance(
        X.to_numpy()[2], lambda rows: curved(pd.DataFrame(rows, columns=X.columns)).to_numpy()
    )
    theirs = np.array([slope for _, slope in sorted(explanation.local_exp[1])])
    ours = formula_suite(curved, X).explain_lime(sample_index=2).value["Coefficient"] * X.std(
        ddof=0
    )
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=0.1 * np.abs(theirs).max())


@pytest.mark.parametrize("centered", [True, False])
def test_lime_recovers_a_linear_model_with_levels_and_missing_values(
    normal, formula_suite, centered
):
    X = (normal(200, "ab") * 10 + 3).assign(town=np.resize(["x", "y", "z", "y"], 200), same=1.5)
    X.loc[0, "b"] = np.nan
    suite = formula_suite(lambda X: 2 * X.a + X.b.fillna(0) + 30 * (X.town == "x"), X)
    value = suite.explain_lime(centered=centered).value
    distance = np.array([X.a[0] - centered * X.a.mean(), 0, 1 - centered / 4, 0])
    # The ridge penalty shrinks each slope by about one part in a thousand.
    np.testing.assert_allclose(value["Coefficient"], [2, 0, 30, 0], rtol=3e-3)
    np.testing.assert_allclose(value["Effect"], distance * [2, 0, 30, 0], rtol=3e-3)
    assert value["Value"][2:] == ["x", 1.5]


@pytest.mark.parametrize("method", ["explain_shap", "explain_lime"])
def test_a_feature_that_the_model_does_not_take_has_no_effect(normal, make_suite, method):
    X = normal(60, list("abcdefghijklmn"))
    model = SVR().fit(X[list("hgfedc")], X["c"] * X["d"] * X["e"])

    def effects(table):
        return getattr(make_suite(model, table, X["a"]), method)().value["Effect"]

    assert effects(X) == pytest.approx([0, 0, *effects(X[list("cdefgh")]), *[0] * 6], abs=1e-12)


@pytest.mark.parametrize("path", ["trees", "black-box"])
@pytest.mark.parametrize("n_unlike", [0, 1, 5])
def test_a_feature_that_the_baseline_shares_has_no_effect(
    normal, make_suite, force, path, n_unlike
):
    X = normal(200, range(16))
    X.iloc[0, -1] = np.nan
    X.iloc[0, :n_unlike], X.iloc[1, :n_unlike] = 1.5, -1.5
    X.iloc[1, n_unlike:] = X.iloc[0, n_unlike:]
    model = ExtraTreesRegressor(8, random_state=0).fit(X, X.iloc[:, :5].prod(axis=1))
    suite = make_suite(model, X)

    effect = force(path, suite.explain_shap, baseline_sample_index=1).value["Effect"]

    # The definition: each feature's gain on joining, averaged over every order of joining.
    orders = np.array(list(itertools.permutations(range(n_unlike))), dtype=int)
    joined = np.pad(orders, [(0, 0), (0, 16 - n_unlike)], constant_values=16)
    steps = joined[:, None] < np.arange(n_unlike + 1)[:, None]
    hybrids = np.where(steps, X.iloc[0], X.iloc[1]).reshape(-1, 16)
    gains = np.diff(model.predict(hybrids).reshape(len(orders), -1))
    expected = np.take_along_axis(gains, orders, axis=1).mean(axis=0)
    assert effect == pytest.approx([*expected, *[0] * (16 - n_unlike)], abs=1e-12)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_lime_says_when_its_draws_leave_the_models_range(normal, formula_suite):
    suite = formula_suite(lambda X: np.log(X["a"]), np.exp(normal(50, ["a", "b"])))
    with pytest.raises(ValueError, match=r"refused LIME's draws.*explain_shap"):
        suite.explain_lime()
