"""Gini, KS, average precision and deviance as a suite's metrics."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LinearRegression, PoissonRegressor

import seatrial


def suite_of(table, model, weight=None):
    data = seatrial.DataSet("loans")
    data.load_dataframe(table)
    data.set_target("y")
    if weight:
        data.set_sample_weight(weight)
    data.set_train_idx(np.arange(300))
    data.set_test_idx(np.arange(300, len(table)))
    return seatrial.TestSuite(data, model)


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    x = rng.normal(size=700).round(1)
    y = (rng.random(700) < expit(x)).astype(int)
    region = rng.choice(["north", "south"], 700)
    return pd.DataFrame({"x": x, "region": region, "p": expit(x), "y": y})


def test_a_classifiers_figures_match_other_libraries(loans):
    table = loans.assign(w=np.arange(700) % 3 + 1)
    test, repeated = table[300:], table[300:].loc[table[300:].index.repeat(table.w[300:])]
    suite = suite_of(table, seatrial.Predictions("p"), weight="w")

    found = suite.diagnose_accuracy_table(metric=["gini", "KS", "average_precision", "Deviance"])

    assert found.table.loc["test"].to_dict() == pytest.approx(
        {
            "Gini": 2 * metrics.roc_auc_score(test.y, test.p, sample_weight=test.w) - 1,
            "KS": stats.ks_2samp(*(part.p for _, part in repeated.groupby("y"))).statistic,
            "AP": metrics.average_precision_score(test.y, test.p, sample_weight=test.w),
            "Deviance": 2 * metrics.log_loss(test.y, test.p, sample_weight=test.w),
        }
    )


def test_points_serve_the_metrics_that_only_rank(loans):
    table = loans.assign(p=600 - 20 * loans.x)
    suite = suite_of(table, seatrial.Predictions("p", scale="points"))

    sliced = suite.diagnose_slicing_accuracy(features="region", metric="AP").table
    overall = suite.diagnose_accuracy_table(metric="AUC").table

    by_region = [
        metrics.average_precision_score(t.y, t.x) for _, t in table[300:].groupby("region")
    ]
    assert sorted(sliced["AP"]) == pytest.approx(sorted(by_region))
    assert overall.loc["test", "AUC"] == pytest.approx(
        metrics.roc_auc_score(table.y[300:], table.x[300:])
    )
    for metric in ("Brier", None, ["AUC", "F1"]):
        with pytest.raises(ValueError, match="only rank"):
            suite.diagnose_accuracy_table(metric=metric)


def test_a_regressions_deviance_is_that_of_its_own_loss(loans):
    table = pd.DataFrame({"x": loans.x, "y": np.random.default_rng(1).poisson(np.exp(loans.x))})
    model, test = PoissonRegressor().fit(table[["x"]], table.y), table[300:]
    suite, predicted = suite_of(table, model), model.predict(test[["x"]])

    found = suite.diagnose_accuracy_table(metric=["deviance", "Deviance:tweedie:1.5"]).table

    assert found.loc["test"].tolist() == pytest.approx(
        [metrics.mean_tweedie_deviance(test.y, predicted, power=power) for power in (1, 1.5)]
    )
    with pytest.raises(ValueError, match="'Gini' does not fit regression"):
        suite.diagnose_accuracy_table(metric="Gini")
    suite.set_model(LinearRegression().fit(table[["x"]], table.y))
    with pytest.raises(ValueError, match="predictions above 0"):
        suite.diagnose_accuracy_table(metric="Deviance:poisson")
