"""The figures and words of `beats_baseline` and `overfit`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score

from seatrial._verdict import Limit
from seatrial.tabular._checks.skill import beats_baseline, overfit, skill


def with_skill(value, n=100):
    """Return rows whose target is ±1 and whose errors are all alike, so that skill is certain."""
    y = np.resize([1.0, -1.0], n)
    return {"y": y, "f": y * (1 - np.sqrt(1 - value)), "x": 0}


def half_known(n):
    """Return rows of which half are predicted exactly: skill 0.5, with an error of 0.5 / √n."""
    y = np.resize([1.0, -1.0], n)
    return {"y": y, "f": y * (np.arange(n) < n // 2)}


def drawn(chart):
    return [layer["data"]["values"] for layer in chart["layer"]]


@pytest.fixture
def baseline(make_case, limit_of):
    def check(*tables, task="regression", **options):
        return beats_baseline(make_case(*tables, task=task, **options), limit_of(beats_baseline))

    return check


@pytest.fixture
def gap(make_case, limit_of):
    def check(test, train, limit=None):
        return overfit(make_case(test, train, task="regression"), limit or limit_of(overfit))

    return check


def test_skill_is_r_squared_and_its_error_the_delta_methods(baseline):
    rng = np.random.default_rng(0)
    f = rng.normal(3, 2, size=50)
    y = f + rng.normal(size=50)
    losses = np.array([(y - f) ** 2, (y - y.mean()) ** 2])
    own, constant = losses.mean(axis=1)
    gradient = np.array([-1 / constant, own / constant**2])
    margin = stats.norm.isf(0.01) * np.sqrt(gradient @ np.cov(losses, ddof=0) @ gradient / 50)
    r2 = r2_score(y, f)

    check = baseline({"y": y, "f": f})

    assert check.observed == pytest.approx(r2, abs=1e-10)
    assert check.interval == pytest.approx((r2 - margin, r2 + margin))
    assert check.evidence == {
        "skill": check.observed,
        "loss": pytest.approx(own),
        "baseline_loss": pytest.approx(constant),
        "auc": None,
        "explore": "suite.diagnose_accuracy_table()",
    }


def test_a_pass_gives_the_skill_and_the_least_that_it_could_be(baseline):
    check = baseline(half_known(100))

    assert check.status == "pass"
    assert "over the test mean is 0.50 (0.38 to 0.62)" in check.detail
    assert check.blind_spot.startswith("Skill could be as low as 0.38, and")
    assert "one-sided 99% bounds" in check.method
    assert check.charts == {}


def test_the_baseline_is_the_train_mean_if_there_is_one(baseline):
    check = baseline(with_skill(0.0), {"y": [0.0, 2.0], "f": 0.0, "x": 0})

    assert check.observed == pytest.approx(0.5)
    assert "over the train mean" in check.detail


@pytest.mark.parametrize(
    ("value", "status"),
    [
        (-0.5, "fail"),
        (0, "fail"),
        (4e-11, "fail"),
        (1e-10, "warn"),
        (0.01, "warn"),
        (0.011, "pass"),
    ],
)
def test_no_skill_fails_and_a_sliver_warns(baseline, value, status):
    check = baseline(with_skill(value))

    assert check.status == status
    assert "could be 0" not in check.detail
    assert check.advice.startswith("Look for features that carry signal")


def test_no_skill_is_not_written_as_minus_zero(baseline):
    assert str(baseline(with_skill(-1e-13)).observed) == "0.0"


def test_skill_whose_bound_reaches_zero_is_inconclusive_and_asks_for_rows(baseline):
    # The bound is 0.5 - 2.33 × 0.5 / √n, which passes zero between four rows and six.
    few, more = baseline(half_known(4)), baseline(half_known(6))

    assert (few.status, more.status) == ("inconclusive", "pass")
    assert "could be 0; about 8 test rows" in few.detail


def test_a_doubt_draws_the_skill_against_both_limits(baseline):
    check = baseline(half_known(4))
    chart = check.charts["skill"]
    [dot], [span], rules, _ = drawn(chart)

    assert dot == {"label": "skill", "value": 0.5, "status": "inconclusive"}
    assert (span["value"], span["high"]) == pytest.approx(check.interval)
    assert rules == [{"at": 0.01, "label": "warn"}, {"at": 0, "label": "fail"}]
    assert chart["title"] == "Skill on the test rows"


def test_nothing_beats_a_baseline_that_is_exact(make_case):
    test = make_case(
        {"y": [1.0, 1.0], "f": 2.0}, {"y": [0.0, 2.5], "f": 2.0}, task="regression"
    ).test

    assert skill(test, test.loss, np.array([1.0])) == (0, np.inf)


def test_a_classifier_is_given_its_weighted_auc(baseline):
    rows = {"y": [0, 0, 1, 1], "f": [0.1, 0.6, 0.4, 0.9], "w": [1, 3, 1, 1]}

    check = baseline(rows, task="classification", weight="w")

    assert check.evidence["auc"] == pytest.approx(
        roc_auc_score(rows["y"], rows["f"], sample_weight=rows["w"])
    )
    assert "AUC is 0.625" in check.detail


def test_one_class_in_the_test_rows_has_no_auc_to_give(baseline):
    check = baseline({"y": [0, 0], "f": 0.1}, {"y": [0, 1], "f": 0.1}, task="classification")

    assert "AUC" not in check.detail
    assert check.observed == pytest.approx(1 - np.log(0.9) / np.log(0.5))


def test_the_gap_combines_both_errors(gap):
    test = half_known(400) | {"x": 0}
    train = pd.concat([pd.DataFrame(each) for each in (half_known(800), with_skill(1, 800))])
    train_margin, test_margin = stats.norm.isf(0.002) * np.sqrt([0.75 * 0.25 / 1600, 0.25 / 400])
    margin = np.sqrt(train_margin**2 + test_margin**2)

    check = gap(test, train)

    assert check.interval == pytest.approx((0.25 - margin, 0.25 + margin))
    assert check.detail == (
        "Skill is 0.75 on 1,600 train rows and 0.50 on 400 test rows: a gap of 0.25 (0.17 to "
        "0.33), against a limit of 0.1. Quote the test score only, and see whether a simpler "
        "model matches it."
    )
    assert (check.evidence["train_skill"], check.evidence["test_skill"]) == (0.75, 0.5)
    assert check.blind_spot.startswith("The gap could be as large as 0.33. ")
    assert check.method.startswith("Train skill less test skill")

    dots, spans, rules, _ = drawn(check.charts["gap"])
    assert [tuple(dot.values()) for dot in dots] == [("train", 0.75, "pass"), ("test", 0.5, "warn")]
    assert [span["value"] for span in spans] == pytest.approx(
        [0.75 - train_margin, 0.5 - test_margin]
    )
    assert [span["high"] for span in spans] == pytest.approx(
        [0.75 + train_margin, 0.5 + test_margin]
    )
    assert rules == [{"at": 0.65, "label": "limit"}]


@pytest.mark.parametrize(("on_test", "status"), [(1, "pass"), (0.701, "pass"), (0.699, "warn")])
def test_a_gap_of_a_tenth_warns_and_only_then_is_drawn(gap, on_test, status):
    check = gap(with_skill(on_test), with_skill(0.8))

    assert (check.status, bool(check.charts)) == (status, status == "warn")
    assert check.headline == "Little skill is lost on unseen rows."


def test_a_gap_fails_only_if_a_fail_limit_is_set(gap):
    assert gap(with_skill(-1), with_skill(1)).status == "warn"
    assert gap(with_skill(-1), with_skill(1), Limit(0.1, 0.5)).status == "fail"


@pytest.mark.parametrize(
    ("train", "reason"),
    [
        (None, "There is no train set to compare with."),
        ({"y": [0.0, 1.0], "x": 0}, "The train table has no predictions."),
    ],
)
def test_the_gap_needs_predictions_for_train_rows(gap, train, reason):
    check = gap(with_skill(0.5), train)

    assert (check.name, check.status, check.detail) == ("overfit", "skip", reason)


def test_no_limit_lets_a_constant_pass(make_case):
    case = make_case(with_skill(0), task="regression")

    check = beats_baseline(case, Limit(warn=-1, fail=-1, low_is_bad=True))

    assert (check.observed, check.status) == (0, "inconclusive")


def test_a_raised_limit_is_held_against_the_estimate(make_case):
    case = make_case(half_known(100), task="regression")

    assert beats_baseline(case, Limit(0.55, 0, low_is_bad=True)).status == "warn"
    assert beats_baseline(case, Limit(0.45, 0, low_is_bad=True)).status == "pass"


def test_labels_are_judged_by_their_gini_and_not_as_probabilities(baseline):
    y = np.arange(2000) % 10 == 0
    labels = np.where(np.arange(2000) % 70 < 20, ~y, y)

    check = baseline({"y": y * 1, "f": labels * 1}, task="classification")

    assert (check.status, check.observed) == (
        "pass",
        pytest.approx(2 * roc_auc_score(y, labels) - 1),
    )
