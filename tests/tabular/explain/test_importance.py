import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from seatrial.tabular._explain import importance


@pytest.mark.parametrize(
    ("name", "scoring", "weighted"),
    [
        ("lightgbm-regression", "neg_mean_squared_error", False),
        ("lightgbm-regression", "neg_mean_squared_error", True),
        ("tree", "roc_auc", False),
        ("tree", "roc_auc", True),
        ("lightgbm-classes", "roc_auc_ovr", False),
    ],
)
def test_pfi_is_within_four_standard_errors_of_scikit_learns(
    zoo, make_suite, name, scoring, weighted
):
    estimator, X, y = zoo(name)
    weight = np.exp(X["smooth"].to_numpy()) if weighted else None
    ours = make_suite(estimator, X, y, weight).explain_pfi(n_repeats=60)
    theirs = permutation_importance(
        estimator, X, y, scoring=scoring, n_repeats=10, sample_weight=weight, random_state=0
    )
    error = theirs.importances.std(axis=1, ddof=1) * np.sqrt(1 / 10 + 1 / 60)
    assert ours.value["Name"] == list(X)
    assert np.all(np.abs(ours.value["Raw"] - theirs.importances_mean) <= 4 * error)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([-2, -0.1, -0.0, 0, 1e-300, 0.1, 1]))))
def test_the_quick_auc_counts_ties_as_halves(pairs):
    y, scores = np.array([(False, 0.1), (True, 0.3), *pairs]).T
    responses = np.array([np.zeros(len(y)), scores, -scores])
    expected = [0.5 - roc_auc_score(y, each) for each in responses[1:]]
    np.testing.assert_allclose(
        importance._worsening("AUC", y, None, "", responses), expected, atol=1e-12
    )


def test_an_unused_feature_scores_zero_and_a_harmful_one_is_shown_as_zero(normal, formula_suite):
    X = normal(300, "abc")
    value = formula_suite(lambda X: X.a + X.b, X, y=X.a - X.b).explain_pfi().value
    assert value["Raw"][1] < 0 == value["Raw"][2]
    assert value["Importance"] == [value["Raw"][0], 0, 0]


def test_a_classifier_with_no_probabilities_is_ranked_by_its_decision_function(normal, make_suite):
    X = normal(300, "ab")
    y = np.where(X.a > 0, "yes", "no")
    suite = make_suite(LinearSVC().fit(X, y), X, y)
    assert suite.explain_pfi().value["Raw"] == pytest.approx([0.5, 0], abs=0.04)
    assert suite.explain_pdp("a").value["Effect"].min() < -1


def test_auc_is_undefined_on_rows_of_one_class(zoo, make_suite):
    estimator, X, y = zoo("tree")
    assert np.isnan(make_suite(estimator, X[y == 1], y[y == 1]).explain_pfi().value["Raw"]).all()


def test_repeats_taken_in_batches_give_the_same_result(zoo, make_suite, monkeypatch):
    suite = make_suite(*zoo("tree"))
    whole = suite.explain_pfi(n_repeats=5).value
    monkeypatch.setattr(importance, "_RESPONSES_AT_ONCE", 800)
    assert suite.explain_pfi(n_repeats=5).value == whole
