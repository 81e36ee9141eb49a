"""Bad data, changed relations, a shifted score and bad periods."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import confint_proportions_2indep

import seatrial


def keys(check):
    return [each.key for each in check.findings if each.status in ("warn", "fail")]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("d", 400.0, "far above"),
        ("d", -999.0, "code (-999)"),
        ("d", 0.0, "code (0)"),
        ("d", np.nan, "missing"),
        ("region", "isles", "new level (isles)"),
    ],
)
def test_a_fault_in_two_percent_of_rows_is_named(world, name, value, words):
    w = world(n=1000)
    w.test.loc[::50, name] = value + w.rng.random(20) if value == 400 else value

    check = w.check("data_quality")

    assert keys(check) == [name]
    assert words in check.detail
    # Five columns share the check's 0.002.
    bounds = confint_proportions_2indep(20, 1000, 0, 1000, method="newcomb", alpha=2 * 0.002 / 5)
    assert (check.observed, *check.interval) == pytest.approx((0.02, *bounds))


def test_gaps_codes_and_rare_levels_that_train_has_as_often_are_no_fault(world):
    w = world(n=1000)
    w.alter(lambda t: t.assign(d=t.d.mask(t.index % 9 == 0).mask(t.index % 7 == 0, -999)))
    w.alter(lambda t: t.assign(region=w.rng.zipf(1.5, len(t)).astype(str)))

    assert not keys(w.check("data_quality"))


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_changed_relation_is_blamed_on_its_column(world, task):
    w = world(task, n=1500)
    w.alter(lambda t: t.assign(d=t.b + t.d))
    w.test = w.redraw_target(w.test, w.mean(w.test.assign(b=-w.test.b)))

    assert keys(w.check("concept_drift")) == ["b"]


def test_a_column_that_came_apart_is_blamed_though_its_twin_still_serves(world):
    w = world(n=1000)
    w.alter(lambda t: t.assign(d=t.a + w.rng.normal(0, 0.05, len(t))))
    w.test["d"] *= -1

    assert keys(w.check("concept_drift")) == ["d"]


def test_a_change_in_level_is_no_columns_fault(world):
    w = world(n=1000)
    w.test["y"] += 1

    assert keys(w.check("concept_drift")) == ["relation"]


def test_a_shifted_population_is_drift_of_the_score_and_not_of_the_relation(world):
    w = world(n=1500)
    w.test = w.redraw_target(w.test.assign(a=w.test.a + 0.8))

    report = w.trial()

    assert "score" in keys(report["drift"])
    assert report["concept_drift"].status == "pass"


def test_a_forest_that_knows_its_train_rows_by_heart_has_only_overfitted(world):
    w = world("binary", n=1000)
    forest = RandomForestClassifier(15, random_state=0).fit(w.train[list("abcd")], w.train.y)

    report = seatrial.validate_model(forest, w.train, w.test, target="y")

    assert keys(report["overfit"])
    assert not keys(report["drift"]) + keys(report["concept_drift"])


@pytest.fixture
def year(world):
    w = world("binary", n=4000, intercept=-1)
    days = pd.to_timedelta(w.rng.integers(365, size=4000), "D")
    return w.test.assign(date=pd.Timestamp("2023-01-01") + days, p=w.mean(w.test))


def stability(rows):
    scores = seatrial.Predictions("p")
    return seatrial.validate_model(scores, None, rows, target="y", time="date")["stability"]


def test_each_month_has_its_gini_and_few_rows_settle_nothing(year):
    check = stability(year)

    months = year.groupby(year.date.dt.month)
    assert check.status == "pass"
    assert [row["Gini"] for row in check.evidence["table"]] == pytest.approx(
        [2 * roc_auc_score(rows.y, rows.p) - 1 for _, rows in months]
    )
    assert stability(year[:150]).status == "inconclusive"


@pytest.mark.parametrize(
    ("key", "spoil"), [("skill", lambda p: p[::-1]), ("bias", lambda p: p / 2)]
)
def test_the_months_in_which_a_model_went_wrong_are_named(year, key, spoil):
    late = year.date >= "2023-11-01"
    year.loc[late, "p"] = spoil(year.p[late].to_numpy())

    check = stability(year)

    assert keys(check) == [key]
    assert "from 2023-11 to 2023-12" in check.detail


def test_the_verdict_treats_codes_as_missing_through_every_door(world, tmp_path):
    w = world(n=600)
    w.alter(lambda t: t.assign(d=(t.d + 9).mask(t.index % 3 == 0), p=w.mean(t)))

    def psi(code, **options):
        for side, rows in (("train", w.train), ("test", w.test)):
            rows.fillna({"d": code}).to_csv(tmp_path / f"{side}.csv", index=False)
        files = tmp_path / "train.csv", tmp_path / "test.csv"
        scores = seatrial.Predictions("p")
        report = seatrial.validate_model_files(scores, *files, target="y", **options)
        return report["drift"].evidence["psi"]["d"]

    assert psi(-999) == psi(0, special={"D": ["0"]}) == psi(np.nan) != psi(0)


def test_a_period_that_is_biased_in_one_of_several_classes_names_it_once():
    table = pd.DataFrame({"month": np.arange(1800) // 300, "u": 1 / 3, "v": 1 / 3, "w": 1 / 3})
    table["y"] = [*"uvw" * 500, *"uvwwwwwwww" * 30]
    scores = seatrial.Predictions({label: label for label in "uvw"})

    check = seatrial.validate_model(scores, None, table, target="y", time="month")["stability"]

    assert keys(check) == ["bias"]
    assert check.detail.count("class ") == 1
