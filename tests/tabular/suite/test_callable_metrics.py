"""Functions and scikit-learn's scorers as metrics, against scikit-learn called by hand."""

import inspect
import json
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer, make_scorer

from seatrial import DataSet, TestSuite, ValidationResult

FEATURES = ["a", "g"]
GROUPS = {"g": {"feature": "g", "protected": 0, "reference": 1}}


def build(labels=None, *, weighted=False, **options):
    """Return a suite, its test rows and its model. The noise grows with `g`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=600), "g": rng.integers(0, 3, 600)})
    frame["y"] = frame.a + rng.normal(size=600) * (0.2 + frame.g)
    if labels:
        frame["y"] = np.array(labels)[pd.qcut(frame.y, len(labels), labels=False)]
    else:
        frame["y"] += 20
    frame["w"] = rng.integers(0, 4, 600).astype(float)
    model = (LogisticRegression() if labels else LinearRegression()).fit(frame[FEATURES], frame.y)
    data = DataSet("made")
    data.load_dataframe(frame if weighted else frame.drop(columns="w"))
    data.set_target("y")
    if weighted:
        data.set_sample_weight("w")
    data.set_train_idx(np.arange(300))
    data.set_test_idx(np.arange(300, 600))
    return TestSuite(data, model, **options), frame[300:].reset_index(drop=True), model


def on_test(suite, metric):
    return suite.diagnose_accuracy_table(metric=metric).table.loc["test"]


REGRESSION = ["neg_median_absolute_error", "neg_mean_poisson_deviance", "r2", "explained_variance"]
BINARY = ["roc_auc", "average_precision", "neg_brier_score", "f1", "recall"]
ANY_CLASSES = ["neg_log_loss", "matthews_corrcoef", "balanced_accuracy", "f1_macro"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (None, REGRESSION),
        ([0, 1], BINARY + ANY_CLASSES),
        (["no", "yes"], ["roc_auc", *ANY_CLASSES]),
        (["c", "a", "b"], ["roc_auc_ovr", *ANY_CLASSES]),
    ],
)
def test_a_scorer_gives_its_own_figures_and_order_on_slices(labels, names, weighted):
    suite, test, model = build(labels, weighted=weighted)
    for name in names:
        scorer = get_scorer(name)
        expected = {
            level: scorer(model, rows[FEATURES], rows.y, sample_weight=rows.w if weighted else None)
            for level, rows in test[test.w >= weighted].groupby("g")
        }
        table = suite.diagnose_slicing_accuracy("g", metric=scorer).table

        assert list(table.Segment) == sorted(expected, key=expected.get), name
        sign = -1 if name.startswith("neg_") else 1
        assert list(sign * table.iloc[:, 3]) == pytest.approx(sorted(expected.values())), name


def squared_score(y_true, y_proba):
    return np.mean((y_true - y_proba) ** 2)


def hits(y_true, y_pred):
    return np.mean(y_true == y_pred)


def gini(y_true, y_pred):
    return 2 * metrics.roc_auc_score(y_true, y_pred) - 1


@pytest.mark.parametrize(
    ("labels", "positive"), [([0, 1], None), ([0, 1], 0), ([1, 2], None), (["no", "yes"], "no")]
)
def test_plain_functions_agree_with_the_built_in_metrics(labels, positive):
    suite, _, _ = build(labels, positive_label=positive)
    twins = [
        ("AUC", metrics.roc_auc_score),
        ("AUC", get_scorer("roc_auc")),
        ("LogLoss", metrics.log_loss),
        ("Brier", metrics.brier_score_loss),
        ("Brier", squared_score),
        ("Recall", metrics.recall_score),
        ("F1", get_scorer("f1")),
        ("ACC", hits),
    ]
    for ours, theirs in twins:
        own, given = (suite.diagnose_slicing_accuracy("g", metric=m).table for m in (ours, theirs))
        pd.testing.assert_frame_equal(given.set_axis(own.columns, axis=1), own)
    area, found = on_test(suite, ["AUC", gini])
    assert found == pytest.approx(2 * area - 1)


def test_a_bound_positive_label_is_obeyed():
    suite, test, model = build(["no", "yes"])
    bound = partial(metrics.average_precision_score, pos_label="no")

    assert on_test(suite, bound).item() == pytest.approx(
        bound(test.y, model.predict_proba(test[FEATURES])[:, 0])
    )


def test_a_list_keeps_functions_of_one_name_apart_and_is_stored():
    suite, test, model = build([0, 1])
    half, double = (partial(metrics.fbeta_score, beta=beta) for beta in (0.5, 2))
    result = suite.diagnose_accuracy_table(metric=["AUC", hits, half, double])
    reloaded = ValidationResult.from_dict(json.loads(json.dumps(result.to_dict())))

    names = ["AUC", "hits", "fbeta_score(beta=0.5)", "fbeta_score(beta=2)"]
    assert list(reloaded.table) == reloaded.inputs["metric"] == names
    assert reloaded.value == result.value
    assert result.value[names[3]]["test"] == double(test.y, model.predict(test[FEATURES]))


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        (name, argument)
        for name, method in inspect.getmembers(TestSuite, inspect.isfunction)
        for argument in ["performance_metric" if "mitigate" in name else "metric"]
        if name.startswith(("diagnose_", "compare_"))
        and argument in inspect.signature(method).parameters
        and not name.endswith(("fairness", "reliability"))
    ],
)
@pytest.mark.filterwarnings("ignore:Normal noise")
def test_every_method_treats_a_function_as_its_built_in_twin(name, argument):
    suite, _, _ = build([0, 1], weighted=True)
    small = {
        "features": "a",
        "group_config": GROUPS,
        "n_repeats": 2,
        "bins": 3,
        **dict.fromkeys(["n_estimators", "geometry_num_trees", "mi_n_estimators"], 3),
        "geometry_max_iters": 0,
    }
    method = getattr(suite, name)
    options = {key: small[key] for key in inspect.signature(method).parameters if key in small}
    own, given = (method(**options, **{argument: m}) for m in ("Brier", metrics.brier_score_loss))
    stored = json.dumps(given.to_dict()).replace("brier_score_loss", "Brier")
    twin = ValidationResult.from_dict(json.loads(stored))

    assert twin.inputs == own.inputs
    tables = [
        each.table["Performance"] if "mitigate" in name else each.table for each in (twin, own)
    ]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(
    "metric", [metrics.roc_auc_score, metrics.matthews_corrcoef, metrics.recall_score]
)
def test_an_undefined_slice_is_nan_and_never_weak(metric):
    suite, _, _ = build([0, 1])
    table = suite.diagnose_slicing_accuracy("y", metric=metric).table.set_index("Segment")

    assert np.isnan(table.loc[0, metric.__name__])
    assert not table.loc[0, "Weak"]


def test_a_figure_with_no_better_end_is_reported_but_not_ranked():
    def mean_error(y_true, y_pred):
        return np.mean(y_true - y_pred)

    suite, test, model = build()

    assert on_test(suite, mean_error).item() == mean_error(test.y, model.predict(test[FEATURES]))
    with pytest.raises(ValueError, match="greater_is_better"):
        suite.diagnose_slicing_accuracy("g", metric=mean_error)
    scorer = make_scorer(mean_error, greater_is_better=False)
    assert suite.diagnose_slicing_accuracy(
        "g", metric=scorer
    ).table.mean_error.is_monotonic_decreasing


def test_a_scorer_that_rewards_error_is_obeyed_with_a_warning():
    suite, _, _ = build()
    with pytest.warns(UserWarning, match="greater_is_better=True"):
        result = suite.diagnose_slicing_accuracy("g", metric=make_scorer(metrics.max_error))

    assert list(result.table.Segment) == [0, 1, 2]


@pytest.mark.parametrize(
    ("labels", "weighted", "metric", "error", "cause"),
    [
        (None, True, metrics.max_error, ValueError, "sample_weight"),
        (None, False, metrics.f1_score, ValueError, "f1_score failed"),
        (None, False, get_scorer("neg_log_loss"), ValueError, "predict_proba"),
        (None, False, lambda y, f: y - f, ValueError, "one number"),
        (None, False, lambda model, X, y: 0, TypeError, "y_true, y_pred"),
        (None, False, lambda y, f: sys.exit(0), RuntimeError, "end the run"),
        ([0, 1], False, metrics.hinge_loss, ValueError, "decision_function"),
        ([0, 1], False, lambda y, f: np.mean((y - f) ** 2), ValueError, "response_method"),
    ],
)
def test_a_metric_that_cannot_be_scored_names_the_cause(labels, weighted, metric, error, cause):
    suite, _, _ = build(labels, weighted=weighted)
    with pytest.raises(error, match=cause):
        suite.diagnose_slicing_accuracy("g", metric=metric)


def test_a_function_cannot_change_what_the_next_one_reads():
    def spoiler(y_true, y_pred):
        y_true[:] = y_pred[:] = 0
        return 0

    suite, _, _ = build()

    assert on_test(suite, [spoiler, "MSE"])["MSE"] == on_test(suite, "MSE").item()
