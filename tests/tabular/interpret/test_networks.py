"""Local linear models, against the network's own output and its finite differences."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from sklearn.compose import make_column_transformer
from sklearn.metrics import mean_squared_error, roc_auc_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SMALL = {
    "hidden_layer_sizes": (4, 3),
    "max_iter": 30,
    "learning_rate_init": 0.03,
    "random_state": 1,
}


def scaled(net):
    columns = make_column_transformer((OneHotEncoder(), ["city"]), remainder=StandardScaler())
    return make_pipeline(columns, net)


def design(X, names):
    return pd.get_dummies(X, prefix_sep="=", dtype=float)[names].to_numpy()


@pytest.mark.parametrize(
    ("net", "task", "label", "margin"),
    [
        (MLPRegressor(**SMALL), "number", None, lambda m, X: m.predict(X)),
        (MLPRegressor(loss="poisson", **SMALL), "count", None, lambda m, X: np.log(m.predict(X))),
        (MLPClassifier(**SMALL), "binary", None, lambda m, X: logit(m.predict_proba(X)[:, 1])),
        (MLPClassifier(**SMALL), "binary", "no", lambda m, X: logit(m.predict_proba(X)[:, 0])),
    ],
)
def test_each_rows_model_gives_the_output(make_suite, loans, total, net, task, label, margin):
    X, model = loans[0], scaled(net)
    suite = make_suite(model, X, loans[1][task], positive_label=label)
    value = suite.interpret_llm_pc().value
    members = suite.interpret_llm_profile("age").value["sample_idx_by_llms"]
    rows, expected = design(X[300:], value["Names"]), margin(model, X[300:])

    assert len(members) > 3
    assert sorted(np.concatenate(members)) == list(range(100))
    for own, (bias, *weights) in zip(members, value["Bias & Weights"], strict=True):
        assert bias + rows[own] @ weights == pytest.approx(expected[own], abs=1e-8)
    assert value["STD_DEV"][0] == pytest.approx(expected[members[0]].std(ddof=1))

    local = suite.interpret_local_linear_fi(sample_index=5).value
    nudged = X[305:306].assign(income=X["income"][305] + 0.01)
    assert total(local) == pytest.approx(expected[5])
    slope = (margin(model, nudged)[0] - expected[5]) / 0.01
    assert local["Coefficients"][0] == pytest.approx(slope, rel=1e-5)


def test_regions_are_the_patterns_of_units(make_suite, loans):
    X, model = loans[0], scaled(MLPRegressor(**SMALL))
    suite = make_suite(model, X, loans[1]["number"])
    net = model[-1]
    first = model[0].transform(X[300:]) @ net.coefs_[0] + net.intercepts_[0]
    second = first.clip(0) @ net.coefs_[1] + net.intercepts_[1]
    patterns = pd.DataFrame(np.hstack([first, second]) > 0)

    value = suite.interpret_llm_violin().value

    assert value["count_llms"].tolist() == patterns.value_counts().tolist()
    variances = design(X[300:], value["feature_names"]).var(axis=0)
    squares = value["count_llms"] @ value["all_bias_weight"][:, 1:] ** 2 * variances
    assert value["feature_importance"] == pytest.approx(squares / squares.sum())


@pytest.mark.parametrize("task", ["number", "binary"])
def test_the_summary_scores_each_model_locally_and_globally(make_suite, loans, task):
    X, y, weight = loans[0], loans[1][task], loans[0]["ratio"].to_numpy()
    net = MLPRegressor(**SMALL) if task == "number" else MLPClassifier(**SMALL)
    suite = make_suite(scaled(net), X, y, weight)
    name, metric = ("MSE", mean_squared_error) if task == "number" else ("AUC", roc_auc_score)
    y = y if task == "number" else (y == "yes").astype(float)

    table = suite.interpret_llm_summary("main").table

    value = suite.interpret_llm_pc("main").value
    members = suite.interpret_llm_profile(dataset="main").value["sample_idx_by_llms"]
    assert list(table) == [
        "Count",
        "Response Mean",
        "Response Std",
        f"Local {name}",
        f"Global {name}",
    ]
    for k, own in enumerate(members):
        bias, *weights = value["Bias & Weights"][k]
        f = bias + design(X, value["Names"]) @ weights
        defined = task == "number" or len(set(y[own])) == 2
        local = metric(y[own], f[own], sample_weight=weight[own]) if defined else np.nan
        spread = np.cov(y[own], aweights=weight[own], ddof=0) * len(own)
        expected = [
            len(own),
            np.average(y[own], weights=weight[own]),
            np.sqrt(spread / (len(own) - 1)) if len(own) > 1 else np.nan,
            local,
            metric(y, f, sample_weight=weight),
        ]
        assert table.iloc[k].tolist() == pytest.approx(expected, nan_ok=True, abs=1e-7)


def test_three_classes_give_one_model_each(make_suite, loans, total):
    X, y, model = loans[0], loans[1]["classes"], scaled(MLPClassifier(**SMALL))
    model.fit(X, y)
    suites = [make_suite(model, X, y, fit=False, positive_label=label) for label in model.classes_]

    scores = [total(suite.interpret_local_linear_fi("main", 9).value) for suite in suites]

    assert softmax(scores) == pytest.approx(model.predict_proba(X[9:10])[0])
    own = suites[1].interpret_llm_profile(dataset="main").value["sample_idx_by_llms"][0]
    expected = roc_auc_score(y[own] == "low", model.predict_proba(X.iloc[own])[:, 1])
    assert suites[1].interpret_llm_summary("main").table["Local AUC"][0] == pytest.approx(expected)


def test_a_network_with_no_hidden_layer_has_one_region(make_suite, loans, total):
    X, model = loans[0], scaled(MLPClassifier(hidden_layer_sizes=(), max_iter=5))
    suite = make_suite(model, X, loans[1]["binary"])

    assert suite.interpret_llm_summary().table["Count"].tolist() == [100]
    margin = total(suite.interpret_local_linear_fi().value)
    assert expit(margin) == pytest.approx(model.predict_proba(X[300:301])[0, 1])
