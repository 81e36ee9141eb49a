"""Each period's figures, against scikit-learn on that period's rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from seatrial import Predictions, validate_model


def by_month(rows, figure):
    return [figure(own) for _, own in rows.groupby(rows["day"].dt.to_period("M"))]


def periods(report, check="discrimination"):
    return report[check].evidence["periods"]


@pytest.mark.parametrize("weight", [None, "income"])
def test_a_classifiers_figures(monitor, current, weight):
    report = monitor(current, weight=weight)

    def each(metric):
        return by_month(
            current, lambda x: metric(x["default"], x["pd"], sample_weight=x.get(weight))
        )

    def expected_auc(rows):
        w = 1 if weight is None else rows[weight]
        twice = np.repeat([1, 0], len(rows)), np.tile(rows["pd"], 2)
        return metrics.roc_auc_score(
            *twice, sample_weight=np.r_[w * rows["pd"], w * (1 - rows["pd"])]
        )

    def balance(y, p, sample_weight):
        return np.average(y, weights=sample_weight) / np.average(p, weights=sample_weight)

    assert periods(report).index.tolist() == [f"2024-0{n}" for n in range(1, 7)]
    assert periods(report)["auc"].tolist() == pytest.approx(each(metrics.roc_auc_score), abs=1e-12)
    assert periods(report)["expected_auc"].tolist() == pytest.approx(
        by_month(current, expected_auc)
    )
    calibration = periods(report, "calibration")
    assert calibration["brier"].tolist() == pytest.approx(each(metrics.brier_score_loss))
    assert calibration["actual_over_expected"].tolist() == pytest.approx(each(balance))


SCORES = {
    "as before": lambda p: p,
    "tied": lambda p: p.round(1),
    "all above the baseline": lambda p: 1 - (1 - p) / 1e6,
    "all below it": lambda p: p / 1e9,
    "in a narrow band": lambda p: 0.3 + p / 1e7,
    "to the limits of a float": lambda p: expit(30 * logit(p)),
    "a third beyond it": lambda p: p.mask(p > 0.3, 0.9999 + p / 1e4),
}


@pytest.mark.parametrize("name", SCORES)
def test_the_auc_of_many_rows_holds_wherever_the_scores_go(monitor, loans, name):
    rows = loans(3, n_months=1, rows=40_000)
    rows["pd"] = SCORES[name](rows["pd"])

    auc = periods(monitor(rows))["auc"].item()

    assert auc == pytest.approx(metrics.roc_auc_score(rows["default"], rows["pd"]), abs=1e-4)


def test_the_interval_of_lost_skill_is_delongs(monitor, baseline, loans):
    def delong(rows):
        events, others = (rows["pd"][rows["default"] == label].to_numpy() for label in (1, 0))
        wins = (events[:, None] > others) + (events[:, None] == others) / 2
        variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
        return wins.mean(), variance

    before, after = baseline[:2_000].drop(columns="day"), loans(1, n_months=1, rows=1_000)
    after["default"] = np.random.default_rng(0).permutation(after["default"])
    (old, old_variance), (new, new_variance) = delong(before), delong(after)

    check = monitor(after, baseline=before)["discrimination"]

    margin = stats.norm.isf(0.002) * np.sqrt(old_variance + new_variance)
    assert check.interval == pytest.approx((old - new + np.array([-margin, margin])) / (old - 0.5))


def test_one_period_has_the_psi_and_the_bias_of_the_verdict(monitor, baseline, loans):
    rows = loans(1, n_months=1).assign(risk=lambda x: x["risk"] - 0.6)
    rows["pd"] = expit(1.2 * rows["risk"] - 1.2)
    before = baseline.drop(columns="day")

    report = monitor(rows, baseline=before)
    verdict = validate_model(Predictions("pd"), before, rows.drop(columns="day"), target="default")

    psi = report["feature_drift"].evidence["psi"].iloc[0].to_dict()
    psi["score"] = periods(report, "score_drift")["psi"].item()
    assert psi == pytest.approx({name: verdict["drift"].evidence["psi"][name] for name in psi})
    assert report["calibration"].observed == pytest.approx(verdict["calibration"].observed)
    assert report["calibration"].interval == pytest.approx(verdict["calibration"].interval)


@pytest.mark.parametrize(
    ("period", "form"),
    [("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("quarter", None), ("year", "%Y")],
)
def test_periods_are_cut_by_the_local_calendar(monitor, loans, period, form):
    rows = loans(1, "2024-12", n_months=2, rows=600)
    local = pd.date_range("2024-12-27 23:30", "2025-01-08", periods=len(rows), tz="America/Lima")
    names = local.strftime(form) if form else local.strftime("%YQ") + local.quarter.astype(str)

    report = monitor(rows.drop(columns="day").set_index(local.rename("day")), period=period)

    assert periods(report)["rows"].to_dict() == names.value_counts().to_dict()


@pytest.mark.parametrize(
    "spell", [lambda x: x.strftime("%d/%m/%Y"), lambda x: 100 * x.year + x.month]
)
def test_dates_may_be_text_or_numbers(monitor, current, spell):
    report = monitor(current.assign(day=spell(current["day"].dt)))

    pd.testing.assert_frame_equal(periods(report), periods(monitor(current)))


def amounts(rows, seed, skewed):
    rng = np.random.default_rng(seed)
    mean = np.exp(5 + rows["risk"] / 2) if skewed else 1e9 + rows["risk"]
    y = rng.gamma(2, mean / 2) if skewed else mean + rng.normal(size=len(rows))
    return rows.assign(pd=mean, default=y)


@pytest.mark.parametrize("skewed", [False, True])
def test_a_regression(monitor, baseline, current, month, found, skewed):
    rows = amounts(current, 1, skewed)
    second, fifth = month == "2024-02", month == "2024-05"
    rows.loc[second, "default"] = rows["default"][second].to_numpy()[::-1]
    rows.loc[fifth, "default"] += 0.4 * rows["pd"] if skewed else 0.5

    report = monitor(rows, baseline=amounts(baseline, 0, skewed), protected="sex")

    def gini(y, p):
        return np.cov(y - y.mean(), p.rank())[0, 1] / np.cov(y - y.mean(), y.rank())[0, 1]

    oracles = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
    for name, metric in (oracles | {"r2": metrics.r2_score, "gini": gini}).items():
        expected = by_month(rows, lambda x, metric=metric: metric(x["default"], x["pd"]))
        assert periods(report)[name].tolist() == pytest.approx(expected, rel=1e-5)
    assert found(report) == {"discrimination": ["2024-02"], "calibration": ["2024-02", "2024-05"]}


def test_a_regressions_gap_between_groups(monitor, baseline, current, month):
    rows = amounts(current, 1, False)
    rows.loc[(month == "2024-03") & (rows["sex"] == "F"), "pd"] -= 0.5

    check = monitor(rows, baseline=amounts(baseline, 0, False), protected="sex")["fairness"]

    march = rows[month == "2024-03"]
    gap = march.groupby("sex")["pd"].mean().diff()["M"] / march["pd"].std(ddof=0)
    assert (check.findings[0].key, check.observed) == ("2024-03 sex", pytest.approx(gap, rel=1e-5))


def test_a_rate_is_judged_over_its_exposure(monitor, baseline, current, month, found):
    def claims(rows, factor):
        rng = np.random.default_rng(0)
        years = rng.uniform(0.1, 2, len(rows))
        return rows.assign(years=years, default=rng.poisson(years * rows["pd"] * factor))

    rows = claims(current, 1 + (month == "2024-03") / 2)

    report = monitor(rows, baseline=claims(baseline, 1), exposure="years")

    balance = by_month(rows, lambda x: x["default"].sum() / (x["pd"] @ x["years"]))
    assert periods(report, "calibration")["actual_over_expected"].tolist() == pytest.approx(balance)
    assert found(report) == {"calibration": ["2024-03"]}


def test_a_quantile_is_judged_by_the_rows_beyond_it(monitor, baseline, current, month, found):
    before, rows = (
        amounts(x, seed, False).assign(pd=lambda x: x["pd"] + stats.norm.ppf(0.9))
        for seed, x in enumerate([baseline, current])
    )
    rows.loc[month == "2024-03", "default"] += 0.4

    report = monitor(rows, baseline=before, loss="quantile:0.9")

    beyond = (rows["default"] > rows["pd"])[month == "2024-03"].mean()
    assert found(report) == {"calibration": ["2024-03"]}
    assert report["calibration"].observed == pytest.approx(beyond / 0.1 - 1)


def test_three_classes(monitor, baseline, current, month, found):
    def graded(rows):
        chances = softmax(np.outer(rows["risk"], [-1, 0, 1]), axis=1).cumsum(axis=1)
        drawn = (np.random.default_rng(len(rows)).random((len(rows), 1)) > chances).sum(axis=1)
        return rows.assign(default=np.take(["a", "b", "c"], drawn))

    before, rows = graded(baseline), graded(current)
    rows.loc[month == "2024-03", "default"] = rows["default"][month == "2024-03"].to_numpy()[::-1]
    model = LogisticRegression().fit(before[["risk"]], before["default"])

    report = monitor(rows, model, before)

    def auc(x):
        return metrics.roc_auc_score(
            x["default"], model.predict_proba(x[["risk"]]), multi_class="ovr"
        )

    assert periods(report)["auc"].tolist() == pytest.approx(by_month(rows, auc))
    assert found(report) == {"discrimination": ["2024-03"], "calibration": ["2024-03"]}


def test_scores_that_only_rank(monitor, baseline, current):
    before, rows = (x.assign(pd=600 - 50 * x["risk"]) for x in (baseline, current))
    machine = LinearSVC().fit(before[["risk"]], before["default"])
    auc = by_month(rows, lambda x: metrics.roc_auc_score(x["default"], x["risk"]))

    points, margins = (
        monitor(rows, x, before) for x in (Predictions("pd", scale="points"), machine)
    )

    for report in (points, margins):
        assert periods(report)["auc"].tolist() == pytest.approx(auc)
        assert periods(report)["expected_auc"].isna().all()
        assert report["calibration"].status == "skip"
    means = by_month(rows, lambda x: x["pd"].mean())
    assert periods(points, "score_drift")["mean_score"].tolist() == pytest.approx(means)


def test_the_positive_label_is_the_one_that_the_column_scores(monitor, baseline, current):
    before, rows = (
        x.assign(default=x["default"].map({0: "good", 1: "bad"})) for x in (baseline, current)
    )

    report = monitor(rows, baseline=before, positive_label="bad")

    pd.testing.assert_frame_equal(periods(report), periods(monitor(current)))
