"""Reliability, robustness and resilience."""

import warnings

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from mapie.classification import SplitConformalClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from seatrial import Predictions


@pytest.mark.parametrize("n_classes", [2, 4])
def test_prediction_sets_are_mapies(make_suite, loans, n_classes):
    frame = loans[0][["a", "b"]].assign(y=pd.qcut(loans[0].eval("a + w"), n_classes, labels=False))
    X = frame[["a", "b"]]
    model = LogisticRegression().fit(X[:600], frame["y"][:600])

    result = make_suite(frame, model).diagnose_reliability(test_size=201 / 600)

    interval = result.value["interval"]
    evaluated = 600 + interval["Sample_ID"]
    rest = np.setdiff1d(np.arange(600, 1200), evaluated)
    peer = SplitConformalClassifier(model, 0.9, conformity_score="lac", prefit=True)
    peer.conformalize(X.iloc[rest], frame["y"].iloc[rest])
    sets = peer.predict_set(X.iloc[evaluated])[1][:, :, 0]
    assert interval["Set"].tolist() == [tuple(np.flatnonzero(own)) for own in sets]
    covered = sets[np.arange(201), frame["y"].iloc[evaluated]]
    assert result.table.loc[0].to_dict() == pytest.approx(
        {"Avg.Width": sets.sum(axis=1).mean(), "Avg.Coverage": covered.mean()}
    )
    unreliable = interval["Sample_ID"][sets.sum(axis=1) != 1]
    assert result.value["data_info"]["sample_idx1"].tolist() == unreliable.tolist()


def test_intervals_cover_and_widen_where_the_noise_does(make_suite, noisy):
    coverages, ratios = [], []
    for seed in range(20):
        frame, model = noisy(lambda X: np.where(X["b"] > 0, 2, 0.5), seed=seed)
        result = make_suite(frame, model).diagnose_reliability(random_state=seed)
        interval = result.value["interval"]
        loud = frame["b"].to_numpy()[2000 + interval["Sample_ID"]] > 0
        coverages.append(interval["Actual"].between(interval["Lower"], interval["Upper"]).mean())
        ratios.append(interval["Width"][loud].mean() / interval["Width"][~loud].mean())

    assert np.mean(coverages) == pytest.approx(0.9, abs=0.015)
    assert np.mean(ratios) > 2
    assert result.table["Avg.Coverage"].item() == pytest.approx(coverages[-1])
    widths = interval.set_index("Sample_ID")["Width"]
    widest, others = (widths[result.value["data_info"][f"sample_idx{side}"]] for side in (1, 2))
    assert (len(widest), len(others)) == (100, 900)
    assert widest.min() >= others.max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train_dataset": "train"}, "600 of the calibration rows .* in the train split"),
        ({"test_dataset": "main"}, "also evaluated"),
        ({"alpha": 0.001}, "too few for alpha=0.001"),
    ],
)
def test_a_void_guarantee_warns_at_the_callers_line(make_suite, loans, arguments, message):
    with pytest.warns(UserWarning, match=message) as caught:
        make_suite(*loans).diagnose_reliability(**arguments)

    assert [warning.filename for warning in caught] == [__file__]


def test_normal_noise_raises_least_squares_mse_by_the_known_amount(make_suite, noisy):
    frame, model = noisy(lambda X: 0.5, n=2000)
    expected = 0.3**2 * np.sum(model.coef_**2 * frame[[*"abcd"]][:1000].var(ddof=0))
    suite = make_suite(frame, model)

    result = suite.diagnose_robustness("train", n_repeats=200, noise_levels=(0.3,))

    table = result.table
    assert (table.index.name, table.columns.name, list(table)) == (
        "Repeats",
        "Noise Level",
        [0, 0.3],
    )
    assert set(table[0.0]) == {suite.diagnose_accuracy_table().value["MSE"]["train"]}
    assert result.value[0.3]["score"] - table[0.0][0] == pytest.approx(expected, rel=0.05)


def test_non_robust_rows_are_those_whose_prediction_moves_most(make_suite):
    class Hinge:
        def predict(self, X):
            return np.maximum(X[:, 0], 0)

    x = np.tile(np.r_[np.linspace(-9, -5, 80), np.linspace(5, 9, 20)], 2)
    suite = make_suite(pd.DataFrame({"x": x, "y": x}), Hinge())

    info = suite.diagnose_robustness(threshold=0.2).value[0.1]["data_info"]

    assert (info["name1"], info["sample_idx1"].tolist()) == ("Non-robust", list(range(80, 100)))


def test_normal_noise_on_whole_numbers_warns(make_suite, loans):
    with pytest.warns(UserWarning, match="whole numbers of 'a'.*quantile"):
        make_suite(loans[0].round({"a": 0}), loans[1]).diagnose_robustness(n_repeats=1)


def test_noisy_rows_score_the_same_from_the_trees_as_from_the_model(make_suite, loans, monkeypatch):
    frame = loans[0].astype({"sex": "category"})
    model = LGBMClassifier(n_estimators=10, verbose=-1).fit(frame.drop(columns="y"), frame["y"])
    results = []
    for path in ("trees", "black-box"):
        monkeypatch.setenv("SEATRIAL_EXPLAIN_PATH", path)
        results.append(make_suite(frame, model).diagnose_robustness(metric="LogLoss", n_repeats=3))

    assert [result.notes["path"] for result in results] == ["trees", "black box"]
    pd.testing.assert_frame_equal(results[0].table, results[1].table, rtol=1e-9)


def test_worst_sample_takes_the_largest_residuals(make_suite, noisy):
    frame, model = noisy(lambda X: 1, n=200)
    squares = np.sort((frame["y"] - model.predict(frame[[*"abcd"]]))[100:] ** 2)[::-1]

    result = make_suite(frame, model).diagnose_resilience()

    assert list(result.value) == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
    assert result.table["MSE"].tolist() == pytest.approx(
        [squares[:k].mean() for k in range(10, 101, 10)]
    )
    assert result.table["MSE"].is_monotonic_decreasing


@pytest.mark.parametrize("method", ["worst-sample", "worst-cluster", "outer-sample", "hard-sample"])
def test_a_noisy_blob_ranks_first_in_nested_subsets(make_suite, method):
    rng = np.random.default_rng(0)
    blob = np.arange(600) % 10 == 0
    frame = pd.DataFrame(rng.normal(size=(600, 2)) + 9 * blob[:, None], columns=["a", "b"])
    frame = frame.assign(p=0.0, y=rng.normal(size=600) * np.where(blob, 30, 0.5))
    suite = make_suite(frame, Predictions("p"))

    value = suite.diagnose_resilience(method=method, alphas=(0.1, 0.35, 1), n_clusters=3).value

    top, more, _ = (set(own["data_info"]["sample_idx1"]) for own in value.values())
    assert np.mean([blob[row] for row in top]) > 0.6
    assert top < more
    assert (len(top), len(more)) == (30, 105)
    assert value[1]["score"] == pytest.approx(np.mean(frame["y"][300:] ** 2))


@pytest.mark.parametrize("method", ["worst-cluster", "hard-sample"])
def test_rankings_do_not_peek_at_a_rows_own_residual(make_suite, noisy, method):
    suite = make_suite(*noisy(lambda X: 1, n=1600))

    table = suite.diagnose_resilience("train", method, alphas=(0.2, 1), n_clusters=1).table

    # Choosing by the residual itself gives over 3.
    assert table["MSE"][0.2] / table["MSE"][1] < 1.4


@pytest.mark.filterwarnings("ignore:Normal noise")
def test_a_one_hot_code_gets_no_noise_and_its_binning_draws_a_warning(make_suite):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"hour": rng.integers(12, size=400), "sex": rng.integers(2, size=400)})
    frame["y"] = np.sin(frame["hour"]) + rng.normal(scale=0.1, size=400)
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    suite = make_suite(frame, model.fit(frame[["hour"]], frame["y"]))
    groups = {"sex": {"feature": "sex", "protected": 0, "reference": 1}}

    undeclared = suite.diagnose_robustness(n_repeats=1).table
    with pytest.warns(UserWarning, match="reads 'hour' as codes"):
        suite.diagnose_mitigate_unfair_binning(groups, bins=3)
    suite.get_dataset().set_feature_type("hour", "categorical")
    with warnings.catch_warnings(action="error"):
        declared = suite.diagnose_robustness(n_repeats=1).table
        suite.diagnose_mitigate_unfair_binning(groups, bins=3)
    pd.testing.assert_frame_equal(undeclared, declared)
