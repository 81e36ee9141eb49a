"""The mixtures of experts as estimators, and their interpretation."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from seatrial.models import MoEClassifier, MoERegressor
from seatrial.tabular._core.weights import prebinned

QUICK = {"n_clusters": 2, "n_estimators": 5, "learning_rate": 0.5}


@parametrize_with_checks([MoERegressor(**QUICK), MoEClassifier(**QUICK)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [MoERegressor, MoEClassifier])
def test_scikit_learn_check_of_column_names(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind(**QUICK))


@pytest.fixture(scope="module")
def holed(loans):
    X = loans[0]
    return X.assign(ratio=X["ratio"].mask(X["age"] > 62), city=X["city"].mask(X["age"] < 24))


@pytest.mark.parametrize("weighted", [False, True])
def test_one_cluster_is_a_single_booster(holed, loans, weighted):
    weight = loans[0]["age"] % 3 + 1 if weighted else None
    typed = holed.astype({"city": "category"})
    for ours, theirs, task, method in [
        (MoERegressor, HistGradientBoostingRegressor, "number", "predict"),
        (MoEClassifier, HistGradientBoostingClassifier, "classes", "predict_proba"),
    ]:
        mixture = ours(n_clusters=1, max_iter=10).fit(holed, loans[1][task], weight)
        booster = theirs(max_depth=2, max_iter=10).fit(typed, loans[1][task], weight)

        assert getattr(mixture, method)(holed) == pytest.approx(getattr(booster, method)(typed))


def test_the_mixture_is_built_as_defined():
    rng = np.random.default_rng(0)
    X, weight = np.sort(rng.normal(size=(240, 2)), axis=0), rng.uniform(0.5, 2, 240)
    X[:, 1] = rng.permutation(X[:, 1])
    y, centres = X[:, 0] * np.sign(X[:, 1]), np.array([-1.0, 0.2, 1.0])
    model = MoERegressor(
        centroids=centres[:, None], cluster_features=[1], cv=KFold(3), n_estimators=8
    )

    model.fit(X, y, weight)

    nearest, shape = np.abs(X[:, 1:] - centres).argmin(axis=1), {"max_depth": 2, "max_iter": 8}
    gate = HistGradientBoostingClassifier(min_samples_leaf=1, l2_regularization=1.0, **shape)
    calibrated = CalibratedClassifierCV(gate, cv=KFold(3), ensemble=False)
    gates = np.array(
        [
            calibrated.fit(X[:, 1:], nearest == k, weight / weight.mean()).predict_proba(X[:, 1:])[
                :, 1
            ]
            for k in range(3)
        ]
    )
    gates /= gates.sum(axis=0)
    assert model.predict_gates(X) == pytest.approx(gates.T)
    experts = [HistGradientBoostingRegressor(**shape).fit(X, y, weight * own) for own in gates]
    expected = sum(own * expert.predict(X) for own, expert in zip(gates, experts, strict=True))
    assert model.predict(X) == pytest.approx(expected, abs=1e-6)


def test_a_booster_fitted_on_prebinned_rows_treats_the_originals_alike():
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.lognormal(size=500), rng.integers(200, size=500), rng.integers(9, size=500)]
    )
    X[:3, 0] = np.nan, np.inf, -np.inf
    weight = rng.random(500)

    binned = prebinned(X, weight, max_bins=16)

    assert [len(set(column[1:])) for column in binned.T] == [16, 16, 9]
    booster = HistGradientBoostingRegressor(max_iter=20, max_bins=16, min_samples_leaf=1)
    booster.fit(binned, rng.normal(size=500), weight)
    assert booster.predict(X).tolist() == booster.predict(binned).tolist()


@pytest.mark.parametrize("n_present", [0, 1])
def test_a_column_that_is_all_but_empty(loans, n_present):
    X, y = loans[0], loans[1]["number"]
    X = X.assign(note=np.where(X.index < n_present, 1.0, np.nan))

    assert MoERegressor(**QUICK).fit(X, y).score(X, y) > 0.5


def test_experts_learn_what_one_shallow_booster_cannot():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 3)), columns=list("abc"))
    y = X["a"] * X["b"] * np.sign(X["c"])
    # Some slope in each regime gives greedy trees their first split.
    y += X["a"] * np.sign(X["c"])
    options = {"n_estimators": 40, "learning_rate": 0.3, "cluster_features": "c"}

    two, one = (MoERegressor(k, **options).fit(X[:900], y[:900]) for k in (2, 1))

    assert r2_score(y[900:], two.predict(X[900:])) > r2_score(y[900:], one.predict(X[900:])) + 0.2


def test_few_distinct_rows_are_still_told_apart():
    X = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 50, axis=0)
    y = X @ [1.0, 2.0]

    with pytest.warns(ConvergenceWarning, match="2 distinct points"):
        model = MoERegressor(3, cluster_features=[0], n_estimators=30, learning_rate=0.5).fit(X, y)

    assert model.predict(X) == pytest.approx(y, abs=0.01)
    assert model.predict_gates(X).max(axis=1).min() > 0.8


def test_centroids_can_be_given_back_and_new_levels_are_missing(holed, loans):
    y = loans[1]["number"]
    model = MoERegressor(cluster_features=["city", "age"], **QUICK).fit(holed, y)
    again = MoERegressor(
        centroids=model.centroids_[["age", "city"]], cluster_features=["city", "age"], **QUICK
    )

    assert again.fit(holed, y).centroids_.equals(model.centroids_)
    assert model.predict(holed.assign(city="Rome")) == pytest.approx(
        model.predict(holed.assign(city=None))
    )


def test_a_list_with_text_keeps_its_numbers(loans):
    X, y = loans[0], loans[1]["number"]
    rows = X.to_numpy().tolist()

    expected = MoERegressor(**QUICK).fit(X, y).predict(X)

    assert MoERegressor(**QUICK).fit(rows, y).predict(rows) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters=0"),
        ({"cv": 1}, "cv=1"),
        ({"cv": [([0], [1])]}, "every row"),
        ({"cluster_features": ["aeg"]}, "Did you mean 'age'"),
        ({"cluster_features": []}, "is empty"),
        ({"centroids": [[1.0, 2.0]]}, r"shape \(1, 2\)"),
        ({"centroids": [[40], [400]], "cluster_features": ["age"]}, r"centroids\[1\]"),
    ],
)
def test_bad_parameters_are_named(loans, options, message):
    with pytest.raises(ValueError, match=message):
        MoERegressor(**options).fit(loans[0], loans[1]["number"])


@pytest.fixture(scope="module")
def suite(make_suite, holed, loans):
    model = MoERegressor(
        3, cluster_features=["income", "age", "city"], n_estimators=10, max_depth=3
    )
    return make_suite(model, holed, loans[1]["number"], loans[0]["ratio"])


def test_gates_and_experts_add_up_to_the_prediction(make_suite, holed, loans, total):
    model = MoEClassifier(**QUICK)
    suite = make_suite(model, holed, loans[1]["binary"], positive_label="no")

    weights = suite.interpret_local_moe_weights(sample_index=6).value["Weight"]
    local = suite.interpret_local_fi(sample_index=6)

    assert sum(weights) == pytest.approx(1)
    chances = [expit(total(local.value[k])) for k in range(2)]
    assert np.dot(weights, chances) == pytest.approx(model.predict_proba(holed[306:307])[0, 0])
    assert local.get_figure_names() == ["0", "1"]
    assert local.table.loc[1, "Importance"].tolist() == local.value[1]["Importance"]


def test_cluster_analysis_scores_the_whole_mixture(suite, holed, loans):
    model, y, weight = suite.get_model(), loans[1]["number"][300:], loans[0]["ratio"][300:]
    cluster, f = model.predict_gates(holed[300:]).argmax(axis=1), model.predict(holed[300:])

    result = suite.interpret_moe_cluster_analysis(metric="MAE")

    for k, entry in result.value.items():
        own = cluster == k
        assert entry["score"] == pytest.approx(
            mean_absolute_error(y[own], f[own], sample_weight=weight[own])
        )
        assert entry["data_info"]["sample_idx1"].tolist() == np.flatnonzero(own).tolist()
        assert entry["size"] == own.sum()
        assert len(suite.get_dataset().data_drift_test(**entry["data_info"]).table) == 5


@pytest.mark.parametrize(
    "features", [("age",), ("city",), ("ratio",), ("age", "income"), ("city", "age")]
)
def test_the_average_weighs_experts_by_the_gates_partial_dependence(suite, holed, loans, features):
    experts = suite.interpret_effects(features, grid_size=4)
    axes = experts.value[0]["Value"] if len(features) == 2 else [experts.value[0]["Value"]]
    expected = np.zeros([len(axis) for axis in axes])
    for at in np.ndindex(expected.shape):
        rows = holed[300:].assign(
            **{n: axis[i] for n, axis, i in zip(features, axes, at, strict=True)}
        )
        gates = np.average(suite.get_model().predict_gates(rows), 0, loans[0]["ratio"][300:])
        expected[at] = gates @ [experts.value[k]["Effect"][at] for k in range(3)]

    result = suite.interpret_effects_moe_average(features, grid_size=4)

    assert expected.any()
    assert result.value["Effect"] == pytest.approx(expected, abs=1e-12)
    assert experts.get_figure_names() == ["0", "1", "2", "all"]


def test_a_mixture_behind_a_scaler(make_suite, loans, total):
    X, model = loans[0].drop(columns="city"), make_pipeline(StandardScaler(), MoERegressor(**QUICK))
    suite = make_suite(model, X, loans[1]["number"])

    local = suite.interpret_local_ei().value

    mixed = np.dot(
        suite.interpret_local_moe_weights().value["Weight"], [total(local[k]) for k in (0, 1)]
    )
    assert mixed == pytest.approx(model.predict(X[300:301])[0])
