"""SHAP and LIME."""

import numpy as np
import pandas as pd
import pytest
import shap
from lime.lime_tabular import LimeTabularExplainer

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
