"""The call in a check's evidence shows the slice that the check names."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from seatrial import DataSet, Predictions, TestSuite

N = 3000
RNG = np.random.default_rng(0)
AMOUNT = RNG.lognormal(size=N)
EIGHT = RNG.integers(0, 8, N)
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, N), unit="D")
# Each feature, and the rows on which the model is wrong.
KINDS = {
    "eight levels": (EIGHT, EIGHT == 3),
    "text": (np.array(list("abcdefgh"))[EIGHT], EIGHT == 3),
    "amount": (AMOUNT, np.quantile(AMOUNT, 0.75) <= AMOUNT),
    "missing": (np.where(EIGHT == 3, np.nan, AMOUNT), EIGHT == 3),
    "dates": (DAYS, DAYS.to_series().quantile(0.25) > DAYS),
    "rare levels": (
        np.where(EIGHT == 3, np.arange(N) + 50, np.arange(N) % 50).astype(str),
        EIGHT == 3,
    ),
}


def make_suite(model=None, **columns):
    data = DataSet("made")
    data.load_dataframe(pd.DataFrame(columns))
    data.set_target("y")
    data.set_train_idx(np.arange(500))
    data.set_test_idx(np.arange(500, N))
    return TestSuite(data, model or Predictions("p"))


def explore(suite, name, **options):
    check = suite.validate(**options)[name]
    return check, eval(check.evidence["explore"], {"suite": suite, "dataset": suite.get_dataset()})


def in_words(entry, suffix=""):
    feature, segment = entry[f"Feature{suffix}"], str(entry[f"Segment{suffix}"])
    special = {"Missing": "is missing", "Other": "is a rare level"}
    link = {"[": "in ", "<": "", ">": ""}.get(segment[0], "= ")
    return f"{feature} {special.get(segment, link + segment)}"


def sizes(finding):
    return [int(n.replace(",", "")) for n in re.findall(r"\(([\d,]+) rows\)", finding.detail)]


def noise():
    return np.random.default_rng(1).normal(size=N)


@pytest.mark.parametrize("kind", KINDS)
def test_the_weak_slice_is_the_worst_segment(kind):
    x, wrong = KINDS[kind]
    suite = make_suite(x=x, p=noise()[::-1], y=noise()[::-1] + noise() + 3 * wrong)
    check, result = explore(suite, "weak_slices")
    worst = result.value[0]

    assert in_words(worst) == check.evidence["slices"][0]
    assert [worst["Size"]] == sizes(check.findings[0])
    assert np.mean(wrong[500:][worst["Sample_ID"]]) > 0.9


@pytest.mark.parametrize("end", [np.argmin, np.argmax])
def test_a_fault_that_a_quartile_would_dilute_is_found_in_its_decile(end):
    rng = np.random.default_rng(3)
    age, rate = rng.uniform(18, 88, 40_000), rng.uniform(0.2, 0.6, 40_000)
    wrong = abs(age - age[end(age)]) < 7
    data = DataSet("policies")
    claims = rng.binomial(1, rate / 2 * (1 + 0.5 * wrong))
    data.load_dataframe(pd.DataFrame({"age": age, "p": rate / 2, "y": claims}))
    data.set_target("y")
    data.set_test_idx(np.arange(len(age)))

    check, result = explore(TestSuite(data, Predictions("p")), "weak_slices")

    assert (check.status, check.findings[0].key) == ("warn", "age")
    assert check.observed == pytest.approx(0.5, abs=0.12)
    shown = max(result.value, key=lambda entry: wrong[entry["Sample_ID"]].mean())
    assert [shown["Size"]] == sizes(check.findings[0]) == [4000]


def test_a_weak_pair_is_the_worst_cell():
    wrong = (EIGHT == 3) & KINDS["amount"][1]
    suite = make_suite(x=EIGHT, z=AMOUNT, p=noise()[::-1], y=noise()[::-1] + noise() + 5 * wrong)
    check, result = explore(suite, "weak_slices")
    worst = result.value[0]

    assert f"{in_words(worst, 1)} and {in_words(worst, 2)}" == check.evidence["slices"][0]
    assert [worst["Size"]] == sizes(check.findings[0])


@pytest.mark.parametrize("kind", ["eight levels", "amount"])
def test_the_undercovered_slice_is_a_segment_with_its_evaluated_rows(kind):
    x, wrong = KINDS[kind]
    suite = make_suite(x=x, p=noise()[::-1], y=noise()[::-1] + noise() * (1 + 5 * wrong))
    check, result = explore(suite, "coverage")
    [entry] = [each for each in result.value if in_words(each) == check.evidence["slices"][0]]

    assert np.mean(wrong[500:][entry["Sample_ID"]]) > 0.9
    assert entry["Size"] == pytest.approx(sizes(check.findings[0])[0] / 2, rel=0.15)


@pytest.mark.parametrize("kind", ["text", "amount", "missing"])
def test_the_disfavoured_group_has_the_same_rows_and_ratio(kind):
    x, wrong = KINDS[kind]
    p = 1 / (1 + np.exp(2 * wrong - noise()))
    y = np.where(np.random.default_rng(2).random(N) < p, "yes", "no")
    check, result = explore(make_suite(x=x, p=p, y=y), "fairness", protected="x")
    shown, found = result.value["x"], check.findings[0]

    assert [len(shown["data_info"][f"sample_idx{side}"]) for side in (1, 2)] == sizes(found)
    assert shown["fairness_metric"] == pytest.approx(found.observed)


def test_drift_has_the_same_figures_and_bins():
    x = EIGHT + 2 * (np.arange(N) >= 500)
    suite = make_suite(DummyRegressor().fit(pd.DataFrame({"x": x}), noise()), x=x, y=noise())
    check, result = explore(suite, "drift")

    assert result.value["Distance_Scores"] | {"score": 0} == check.evidence["psi"]
    assert (
        result.options["density", "x"]["layer"][0]["data"]
        == check.charts["shares of x"]["layer"][0]["data"]
    )
