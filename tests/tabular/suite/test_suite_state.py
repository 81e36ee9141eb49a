"""What a suite remembers, how it reads models, and what it refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, mean_squared_error, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from seatrial import DataSet, Predictions, TestSuite, validate_model

SEX = {"Sex": {"feature": "sex", "protected": "F", "reference": "M"}}


class Counting:
    def __init__(self, model):
        self.model, self.rows = model, 0
        self.classes_, self.feature_names_in_ = model.classes_, model.feature_names_in_

    def predict_proba(self, X):
        self.rows += len(X)
        return self.model.predict_proba(X)


def auc(suite, split="test"):
    return suite.diagnose_accuracy_table(split, split, "AUC").value["AUC"][split]


def test_a_call_predicts_each_split_once(make_suite, loans):
    frame, model = loans[0], Counting(loans[1])

    make_suite(frame, model).diagnose_slicing_overfit()

    # Up to 256 more are tried when the model is bound to the data.
    assert len(frame) <= model.rows <= len(frame) + 256


def test_predictions_are_forgotten_when_data_or_model_change(make_suite, loans):
    frame, X = loans[0], loans[0][["a", "b"]]
    model = make_pipeline(LogisticRegression()).fit(X, frame["y"])
    suite = make_suite(frame, model)
    before = auc(suite)

    model.fit(X, 1 - frame["y"])
    assert auc(suite) == pytest.approx(1 - before, abs=1e-3)
    suite.set_model(loans[1])
    suite.get_dataset().set_test_idx(np.arange(1000, 1200))
    expected = roc_auc_score(frame["y"][1000:], loans[1].predict_proba(X[1000:])[:, 1])
    assert auc(suite) == pytest.approx(expected)
    assert auc(pickle.loads(pickle.dumps(suite))) == pytest.approx(expected)
    suite.set_dataset(make_suite(frame.assign(y=1 - frame["y"])[-400:]).get_dataset())
    assert auc(suite) == pytest.approx(1 - expected)
    assert suite.get_model() is loans[1]


def test_a_result_records_its_call(make_suite, loans):
    frame, model = loans
    suite = make_suite(frame, model, [model, clone(model).fit(frame[["a"]], frame["y"])])

    result = suite.diagnose_residual_analysis("y", sample_size=50)

    assert (result.key, result.func) == ("diagnose_residual", "diagnose_residual_analysis")
    assert (result.data, result.model) == ("sample", "LogisticRegression")
    assert (result.inputs["sample_size"], result.inputs["dataset"]) == (50, "test")
    rows = frame[600:].iloc[result.table.index]
    residual = rows["y"] - model.predict_proba(rows[["a", "b"]])[:, 1]
    assert result.value["Residual"] == pytest.approx(residual.to_numpy())
    assert result.value["Value"].tolist() == rows["y"].tolist()
    assert suite.compare_accuracy_table().model == ["LogisticRegression", "LogisticRegression_2"]


def test_accuracy_table_on_an_extra_weighted_split(make_suite, noisy):
    frame, model = noisy(lambda X: 1, n=300)
    frame["w"] = np.arange(300) % 4
    suite = make_suite(frame[:200], model, weight="w")
    suite.get_dataset().set_raw_extra_data("oot", frame[200:])
    train, oot = (
        mean_squared_error(rows["y"], model.predict(rows[[*"abcd"]]), sample_weight=rows["w"])
        for rows in (frame[:100], frame[200:])
    )

    result = suite.diagnose_accuracy_table(test_dataset="oot")

    assert list(result.table.columns) == ["MSE", "MAE", "R2"]
    assert list(result.table.index) == ["train", "oot", "GAP"]
    assert result.value["MSE"] == pytest.approx({"train": train, "oot": oot, "GAP": oot - train})


@pytest.mark.parametrize("positive", [None, "bad", "good"])
def test_text_labels_and_a_model_fitted_on_an_array(make_suite, loans, positive):
    frame = loans[0][["b", "a"]].assign(y=np.where(loans[0]["y"], "bad", "good"))
    X = frame[["b", "a"]].to_numpy()
    model = LogisticRegression().fit(X, frame["y"])
    expected = f1_score(frame["y"][600:], model.predict(X[600:]), pos_label=positive or "good")

    table = make_suite(frame, model, positive_label=positive).diagnose_accuracy_table().table

    assert table.loc["test", "F1"] == pytest.approx(expected)


def test_the_model_settles_an_inferred_task(make_suite, loans):
    frame = loans[0][["a"]].assign(y=pd.qcut(loans[0]["b"], 8, labels=False))
    classifier = LogisticRegression().fit(frame[["a"]], frame["y"])
    regressor = LinearRegression().fit(frame[["a"]], frame["y"] // 3)
    suite = make_suite(frame, classifier)

    assert "AUC" in suite.diagnose_accuracy_table().value
    assert "MSE" in make_suite(frame // 3, regressor).diagnose_accuracy_table().value
    with pytest.raises(ValueError, match=r"8 classes.*positive_label"):
        suite.diagnose_residual_analysis("a")
    suite.get_dataset().set_task_type("Regression")
    with pytest.raises(ValueError, match="LogisticRegression is a classifier"):
        suite.diagnose_accuracy_table()


def test_a_classifier_without_probabilities_is_noted(make_suite, loans):
    model = LinearSVC().fit(loans[0][["a", "b"]], loans[0]["y"])

    assert "gave labels" in make_suite(loans[0], model).diagnose_accuracy_table().notes["scores"]


def test_predictions_stand_in_for_a_model_and_are_never_features(make_suite, loans):
    frame, model = loans
    scored = frame.assign(p=model.predict_proba(frame[["a", "b"]])[:, 1], rival=0.5)
    suite = make_suite(scored, Predictions("p"), [Predictions("p"), Predictions("rival")])

    found = suite.diagnose_slicing_accuracy().table

    pd.testing.assert_frame_equal(found, make_suite(frame, model).diagnose_slicing_accuracy().table)
    assert suite.compare_accuracy_table().value["Predictions_2"]["AUC"]["test"] == 0.5
    for call in (suite.diagnose_robustness, lambda: suite.diagnose_mitigate_unfair_binning(SEX)):
        with pytest.raises(ValueError, match="must call the model"):
            call()


def test_a_large_split_is_predicted_in_batches_and_a_fault_keeps_its_row(monkeypatch, make_suite):
    class Root:
        def predict(self, X):
            return np.where(X[:, 0] == 0, np.nan, X[:, 0] ** 0.5)

    monkeypatch.setattr("seatrial.tabular._suite.base._BATCH", 70)
    x = np.arange(600.0, 0, -1)
    frame = pd.DataFrame({"x": x, "y": x**0.5})

    assert make_suite(frame, Root()).diagnose_accuracy_table().value["MSE"]["test"] == 0
    with pytest.raises(ValueError, match="row position 299"):
        make_suite(frame.assign(x=x - 1), Root()).diagnose_accuracy_table()


def test_validate_is_the_verdict_on_the_suites_data(make_suite, loans):
    frame, model = loans
    suite = make_suite(frame.drop(columns="sex"), model, weight="w", inactive="holed")
    suite.get_dataset().set_protected_data(frame["sex"])
    table = frame.drop(columns="holed")
    options = {"protected": ["sex"], "favorable_label": 1}

    report = suite.validate(**options)

    expected = validate_model(model, table[:600], table[600:], target="y", weight="w", **options)
    assert [check.detail for check in report.checks] == [check.detail for check in expected.checks]
    drift = suite.get_dataset().data_drift_test(psi_method="verdict").value["Distance_Scores"]
    assert drift == pytest.approx({name: report["drift"].evidence["psi"][name] for name in drift})


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("diagnose_accuracy_table", {"metric": "MSE"}, "'MSE' does not fit classification.*'AUC'"),
        ("diagnose_accuracy_table", {"metric": ("AUC", "auc")}, "metric='auc'.*mean 'AUC'"),
        ("compare_accuracy_table", {"test_dataset": "oot"}, "test_dataset='oot'.*'train', 'test'"),
        ("diagnose_residual_analysis", {}, "features=None.*use_prediction"),
        ("diagnose_residual_analysis", {"features": "z"}, "features='z' is not one of 'a', 'b'"),
        ("diagnose_reliability", {"alpha": 90}, r"alpha=90 .*\(0, 1\)"),
        ("diagnose_reliability", {"test_size": 1}, "test_size=1 "),
        ("diagnose_reliability", {"random_state": -1}, "random_state=-1 "),
        ("diagnose_robustness", {"perturb_features": "y"}, "perturb_features='y' is not one of"),
        ("diagnose_robustness", {"noise_levels": (0.1, -1)}, "noise_levels=-1"),
        ("diagnose_robustness", {"perturb_method": "raw"}, "perturb_method='raw'.*'quantile'"),
        ("diagnose_resilience", {"method": "worst"}, "method='worst'.*'hard-sample'"),
        ("diagnose_resilience", {"alphas": (0, 1)}, "alphas=0 "),
        ("diagnose_residual_cluster", {"response_type": "abs"}, "response_type='abs'.*'pi_width'"),
        ("diagnose_residual_cluster", {"response_kwargs": {"x": 1}}, "response_kwargs key='x'"),
        ("diagnose_weakness_region", {"mi_n_splits": 1}, "mi_n_splits=1 .* at least 2"),
        ("diagnose_slicing_accuracy", {"features": ("a", "b", "w")}, "a batch of single ones"),
        (
            "diagnose_slicing_accuracy",
            {"features": (("a", "b"), ("a", "w"))},
            "two different names",
        ),
        ("diagnose_slicing_accuracy", {"features": ("a", "z")}, "features='z' is not one of"),
        ("diagnose_slicing_accuracy", {"bins": 10**6}, "bins=1000000 .* limit is 10,000"),
        ("diagnose_slicing_accuracy", {"features": ("a", "b"), "bins": 999}, "limit is 100,000"),
        ("diagnose_slicing_accuracy", {"method": "precompute"}, "bins=10 does not fit"),
        ("diagnose_slicing_accuracy", {"method": "precompute", "bins": {"a": [0]}}, "for 'b'"),
        ("diagnose_slicing_overfit", {"method": "precompute", "bins": {"sex": [0]}}, "categorical"),
        ("diagnose_slicing_accuracy", {"features": "y", "method": "auto-xgb1"}, "only active"),
        ("diagnose_slicing_reliability", {"metric": "AUC"}, "metric='AUC'.*'width', 'coverage'"),
        ("diagnose_slicing_robustness", {"noise_levels": (0.1, 0.2)}, "must be a number"),
        ("compare_slicing_accuracy", {"features": ("a", "b")}, "must name one feature"),
        ("diagnose_fairness", {"group_config": SEX, "metric": "AUC"}, "metric='AUC'.*'AIR'"),
        ("diagnose_fairness", {"group_config": SEX, "favorable_label": 2}, "favorable_label=2"),
    ],
)
def test_a_bad_argument_raises_before_any_split_is_predicted(
    make_suite, loans, method, arguments, message
):
    model = Counting(loans[1])

    with pytest.raises(ValueError, match=message):
        getattr(make_suite(loans[0], model), method)(**arguments)

    assert model.rows <= 256


def test_what_is_absent_or_mismatched_is_named(make_suite, loans):
    frame, model = loans
    cases = {
        "has no data": TestSuite(model=model),
        "has no model": make_suite(frame),
        "for the compare_": make_suite(frame, models=[model, model]),
        "is empty": TestSuite(DataSet(), model),
        "holds 2, but the classes": make_suite(frame.assign(y=frame["y"] + 1), model),
        "positive_label='yes'": make_suite(frame, model, positive_label="yes"),
        "fitted on 'a'": make_suite(frame, model, inactive="a"),
    }
    for message, suite in cases.items():
        with pytest.raises(ValueError, match=message):
            suite.diagnose_accuracy_table()
    with pytest.raises(TypeError, match="must be a DataSet, not DataFrame"):
        TestSuite(frame, model)


def test_a_suite_shows_its_data_and_models(loans, make_suite):
    frame, model = loans

    assert repr(TestSuite()) == "TestSuite(None, model=None, models=[], name='testsuite')"
    shown = repr(make_suite(frame, model, {"champion": model}))
    assert shown.endswith("test 600), model='champion', models=['champion'], name='testsuite')")
