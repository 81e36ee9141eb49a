"""Each change is named in its own period, once, and can be waived."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from seatrial import Report
from seatrial.checks import Limit, conclude, finding


def shift_score(rows, rng):
    score = expit(logit(rows["pd"]) + 0.6)
    return rows.assign(pd=score, default=rng.binomial(1, score))


def some(rows, rng, share):
    return rng.random(len(rows)) < share


CHANGES = {
    "score": (shift_score, {"score_drift": ["2024-04"]}),
    "mix": (
        lambda x, rng: x.assign(
            region=rng.choice(["north", "south", "west"], len(x), p=[0.25, 0.3, 0.45])
        ),
        {"feature_drift": ["2024-04 region"]},
    ),
    "cents": (
        lambda x, rng: x.assign(income=x["income"].mask(some(x, rng, 0.03), 100 * x["income"])),
        {"data_quality": ["2024-04 income"]},
    ),
    "by the month": (
        lambda x, rng: x.assign(income=x["income"].mask(some(x, rng, 0.03), x["income"] / 12)),
        {"data_quality": ["2024-04 income"]},
    ),
    "level": (
        lambda x, rng: x.assign(region=x["region"].mask(some(x, rng, 0.014), "east")),
        {"data_quality": ["2024-04 region"]},
    ),
    "gaps": (
        lambda x, rng: x.assign(risk=x["risk"].mask(some(x, rng, 0.1))),
        {"data_quality": ["2024-04 risk"], "feature_drift": ["2024-04 risk"]},
    ),
    "shuffled": (
        lambda x, rng: x.assign(default=rng.permutation(x["default"])),
        {"discrimination": ["2024-04"], "calibration": ["2024-04"]},
    ),
    "defaults": (
        lambda x, rng: x.assign(default=rng.binomial(1, (1.5 * x["pd"]).clip(upper=1))),
        {"calibration": ["2024-04"]},
    ),
}


def changed(current, rows, change):
    return pd.concat([current[~rows], change(current[rows], np.random.default_rng(2))])


def test_a_stable_book_passes_every_check_in_every_period(monitor, current):
    report = monitor(current, protected="sex", cutoff=0.2)

    assert [check.status for check in report] == ["pass"] * 6
    assert all(set(check.evidence["periods"]["status"]) == {"pass"} for check in report)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_named_in_its_own_month_and_nothing_else_is(
    monitor, current, month, found, name
):
    change, expected = CHANGES[name]

    assert found(monitor(changed(current, month == "2024-04", change))) == expected


@pytest.mark.parametrize("name", ["score", "gaps", "defaults"])
def test_a_lasting_change_is_told_once(monitor, current, month, found, name):
    change, expected = CHANGES[name]

    report = monitor(changed(current, month >= "2024-04", change))

    assert found(report) == expected
    statuses = report[next(iter(expected))].evidence["periods"]["status"]
    assert statuses.isin(["warn", "fail"]).tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize(("between", "months"), [(0.009, ["02"]), (0.0, ["02", "04"])])
def test_a_change_ends_only_when_a_period_is_back_to_normal(
    monitor, current, month, found, between, months
):
    share = month.map({"2024-02": 0.014, "2024-03": between, "2024-04": 0.014})
    current["income"] = current["income"].mask(current.index % 1000 < 1000 * share)

    assert found(monitor(current))["data_quality"] == [f"2024-{each} income" for each in months]


def test_a_far_worse_change_is_not_hidden_in_a_mild_one(monitor, current, month, found):
    current["risk"] += 0.4 * (month >= "2024-02") + 1.0 * (month >= "2024-05")

    report = monitor(current, waive={"feature_drift:2024-02 risk": "A campaign."})

    assert found(report)["feature_drift"] == ["2024-05 risk"]


def test_another_kind_of_fault_is_not_hidden_in_the_first(monitor, current, month, found):
    few = current.index % 30 == 0
    current.loc[few & (month == "2024-02"), "income"] = np.nan
    current.loc[few & (month == "2024-03"), "income"] *= 100

    report = monitor(current, waive={"data_quality:2024-02 income": "Known."})

    assert found(report)["data_quality"] == ["2024-03 income"]


@pytest.mark.parametrize(
    ("key", "left"),
    [
        ("2024-02", ["2024-05 income"]),
        ("income", ["2024-02 risk"]),
        ("2024-05 income", ["2024-02 income", "2024-02 risk"]),
    ],
)
def test_a_waiver_names_a_period_a_column_or_both(monitor, current, month, found, key, left):
    current.loc[month.isin(["2024-02", "2024-05"]), "income"] *= 1.5
    current.loc[month == "2024-02", "risk"] += 0.5
    waive = {f"feature_drift:{key}": "A campaign.", "feature_drift:2023-01": "Long ago."}

    report = monitor(current, waive=waive)

    assert sorted(found(report)["feature_drift"]) == left
    assert report.provenance["unused_waivers"] == ["feature_drift:2023-01"]


@pytest.mark.parametrize(
    "target",
    [
        "feature_drift:incme",
        "feature_drift:2024-02 incme",
        "calibration:income",
        "score_drift:2024Q1",
    ],
)
def test_a_waiver_that_no_finding_could_match_is_refused_before_the_scan(monitor, target):
    with pytest.raises(ValueError, match="waive"):
        monitor("no such file.csv", waive={target: "Why not."})


def test_limits_move_the_alarms(monitor, current, month, found):
    shifted = changed(current, month == "2024-04", shift_score)

    assert found(monitor(shifted, limits={"score_drift": 0.5})) == {}


def test_defaults_that_are_reported_first_raise_no_alarm(monitor, current, month, found):
    is_late = (month >= "2024-05") & (current["default"] == 0) & (current.index % 3 > 0)

    report = monitor(current.assign(default=current["default"].mask(is_late)))

    periods = report["discrimination"].evidence["periods"]
    assert report.status == "pass"
    assert periods["auc"].isna().tolist() == [False] * 4 + [True] * 2
    assert periods["labelled"].tolist() == (~is_late).groupby(month).sum().tolist()
    assert periods["expected_auc"].between(0.74, 0.79).all()
    assert "2024-05 to 2024-06" in report["calibration"].detail
    assert "changed relation" in report["discrimination"].detail


def test_outcomes_that_are_overdue_or_all_unknown_give_no_pass(monitor, current, month, found):
    overdue = monitor(current.assign(default=current["default"].mask(month == "2024-02")))
    unknown = monitor(current.drop(columns="default"))

    assert found(overdue, "inconclusive") == {
        x: ["2024-02"] for x in ("discrimination", "calibration")
    }
    assert [check.status for check in unknown][-2:] == ["inconclusive"] * 2
    assert found(unknown) == {}


def test_with_no_target_the_expected_auc_is_still_shown(monitor, baseline, current):
    tables = {"baseline": baseline.drop(columns="default"), "target": None}

    report = monitor(current.drop(columns="default"), **tables)

    assert [check.status for check in report] == ["pass"] * 3 + ["skip"] * 3
    pd.testing.assert_series_equal(
        *(
            x["discrimination"].evidence["periods"]["expected_auc"]
            for x in (report, monitor(current))
        )
    )


def test_a_group_that_loses_out_is_named_with_its_period(monitor, current, month, found):
    current.loc[(month == "2024-03") & (current["sex"] == "F"), "pd"] **= 0.6

    report = monitor(current, protected="sex", cutoff=0.3, favorable_label=0)

    march = current[month == "2024-03"]
    rates = (march["pd"] <= 0.3).groupby(march["sex"]).mean()
    assert found(report)["fairness"] == ["2024-03 sex"]
    assert report["fairness"].observed == pytest.approx(rates["F"] / rates["M"])


def test_small_periods_are_inconclusive_and_told_once(monitor, loans, found):
    report = monitor(loans(1, rows=40))

    assert found(report) == {}
    assert report["feature_drift"].status == report["calibration"].status == "inconclusive"
    assert len(report["feature_drift"].findings) == 1


def test_columns_that_tell_the_time_are_watched_only_for_gaps(
    monitor, baseline, current, month, found
):
    def dated(rows):
        return rows.assign(
            month=rows["day"].dt.month, opened=rows["day"], key=rows["risk"].astype(str)
        )

    current = dated(current)
    current.loc[month == "2024-02", "key"] = None

    report = monitor(current, baseline=dated(baseline))

    assert found(report) == {"data_quality": ["2024-02 key"]}
    assert report["feature_drift"].evidence["not_judged"] == ["month", "opened", "key"]


def test_rows_of_one_customer_are_not_taken_to_be_independent(monitor, loans, found):
    def repeated(seed, *arguments):
        customers = loans(seed, *arguments, rows=60).rename_axis("customer").reset_index()
        return customers.loc[customers.index.repeat(30)].assign(
            day=lambda x: x["day"].dt.to_period("M")
        )

    before, after = repeated(0, "2023-01", 12), repeated(1)

    judged = {"score_drift", "feature_drift", "calibration"}
    assert judged <= set(found(monitor(after, baseline=before, drop="customer")))
    assert not judged & set(found(monitor(after, baseline=before, group="customer")))


def test_a_users_check_sees_the_figures_by_period(monitor, current):
    def low_auc(case, limit):
        auc = case.periods["auc"]
        each = [finding(period, "AUC is {}", value, None, limit) for period, value in auc.items()]
        return conclude("low_auc", each, passed="The AUC holds")

    report = monitor(current, checks={low_auc: Limit(fail=0.9, low_is_bad=True)})

    assert report["low_auc"].status == "fail"
    assert report["low_auc"].observed == report["discrimination"].evidence["periods"]["auc"].min()


def test_a_report_is_stored_whole_and_without_rare_values(monitor, current, month):
    current.loc[current.index[month == "2024-04"][:60], "region"] = ["east"] * 51 + ["Smith"] * 9
    report = monitor(current)

    text = json.dumps(report.to_dict())
    loaded = Report.from_dict(json.loads(text))

    assert "east" in text
    assert "Smith" not in text
    for check in report:
        if check.status != "skip":
            pd.testing.assert_frame_equal(
                check.evidence["periods"], loaded[check.name].evidence["periods"]
            )


def test_a_period_of_a_few_rows_gives_no_outcome_away(monitor, current, month):
    report = monitor(current[(month < "2024-06") | (current.index % 3000 < 9)])

    for name in ("score_drift", "discrimination", "calibration"):
        last = report[name].evidence["periods"].iloc[-1]
        assert last.drop(["rows", "labelled", "status"], errors="ignore").isna().all()
        assert last["status"] == "inconclusive"


def test_the_page_draws_every_chart_and_keeps_names_as_text(
    monitor, baseline, current, month, tmp_path
):
    current.loc[month > "2024-03", ["income", "risk"]] *= 2
    names = {"income": "<b>{pay}</b>"}
    tables = {"baseline": baseline.rename(columns=names), "protected": "sex", "cutoff": 0.2}

    monitor(current.rename(columns=names), **tables).save(tmp_path / "page.html")

    page = (tmp_path / "page.html").read_text()
    assert 'class="undrawn"' not in page
    assert page.count("<figure") >= 8
    assert "<b>{pay}" not in page
    assert "2024-04 &lt;b&gt;{pay}" in page


@pytest.mark.parametrize(
    ("shifts", "first_grave"), [([0.4, 2, 2, 2, 2], "03"), ([0.4, 0.45, 0.6, 0.9, 1.2], "05")]
)
def test_a_waived_change_that_leaps_at_once_or_creeps_is_told_again(
    monitor, current, found, shifts, first_grave
):
    current["risk"] += np.repeat([0, *shifts], 3_000)

    report = monitor(current, waive={"feature_drift:2024-02": "A campaign."})

    assert found(report)["feature_drift"] == [f"2024-{first_grave} risk"]


def test_a_change_that_begins_in_the_middle_of_a_month_is_told_once(monitor, current, found):
    current["risk"] += 1.0 * (current["day"] >= "2024-02-15")

    assert found(monitor(current))["feature_drift"] == ["2024-02 risk"]


@pytest.mark.parametrize("spoilt", ["female", None])
def test_a_protected_column_that_the_model_does_not_read_is_watched_for_faults(
    monitor, baseline, current, month, found, spoilt
):
    model = LogisticRegression().fit(baseline[["risk"]], baseline["default"])
    current.loc[(month >= "2024-04") & (current["sex"] == "F"), "sex"] = spoilt

    report = monitor(current, model, protected="sex")

    assert found(report) == {"data_quality": ["2024-04 sex"]}
    assert report.provenance["features"] == ["risk"]


@pytest.mark.parametrize(
    ("kept", "thin"),
    [
        ([1, 1, 0.2, 1, 1, 1], ["2024-03"]),
        ([1, 1, 1, 1, 0.2, 0.2], ["2024-05"]),
        ([1, 1, 1, 1, 1, 0.1], []),
        ([0.05, 0.1, 0.2, 0.5, 1, 1], []),
        ([1, 0.15, 0.15, 0.15, 0.15, 0.15], []),
    ],
)
def test_a_period_that_lost_most_of_its_rows_is_named(monitor, current, found, kept, thin):
    report = monitor(current[current.index % 3_000 < 3_000 * np.repeat(kept, 3_000)])

    assert found(report).get("data_quality", []) == thin


def test_quiet_weekends_are_not_thin(monitor, loans, found):
    rows = loans(1, n_months=1, rows=6_000)
    rows = rows[(rows["day"].dt.day_of_week < 5) | (rows.index % 10 == 0)]

    assert found(monitor(rows, period="day")) == {}


@pytest.mark.parametrize(
    ("noise", "bias", "spread", "expected"),
    [(3, 0, 1, ["2024-04"]), (1, 0, 1, []), (1, 0.5, 1, []), (1, 0, 0.3, [])],
)
def test_a_close_fit_whose_errors_grow_is_named(
    monitor, baseline, current, month, found, noise, bias, spread, expected
):
    rng, late = np.random.default_rng(3), month >= "2024-04"
    baseline = baseline.assign(pd=baseline["risk"], default=rng.normal(baseline["risk"], 0.15))
    current["pd"] = current["risk"] * np.where(late, spread, 1)
    current["default"] = rng.normal(current["pd"] + bias * late, 0.15 * np.where(late, noise, 1))

    check = monitor(current, baseline=baseline, task="regression")["discrimination"]

    assert found([check]).get("discrimination", []) == expected
    if expected:
        assert check.observed == pytest.approx(1 - 1 / noise, abs=0.04)


def test_each_period_has_its_ratio_and_its_rise_in_faults(monitor, current, month):
    current.loc[(month == "2024-03") & (current.index % 10 == 0), "income"] = np.nan

    report = monitor(current, protected="sex", cutoff=0.3, favorable_label=0)

    rates = (current["pd"] <= 0.3).groupby([month, current["sex"]]).mean().unstack()
    periods = report["fairness"].evidence["periods"]
    np.testing.assert_allclose(periods["ratio"], rates.min(axis=1) / rates.max(axis=1))
    rise = report["data_quality"].evidence["periods"]["rise"]
    np.testing.assert_allclose(rise, [0, 0, 0.1, 0, 0, 0], atol=0.002)


@pytest.mark.parametrize("key", ["2024-3", "2024-W09", "2024Q1 income"])
def test_a_misspelt_period_in_a_waiver_is_shown_its_form(monitor, current, key):
    with pytest.raises(ValueError, match="month like 2024-09"):
        monitor(current, waive={f"feature_drift:{key}": "A campaign."})


def test_a_few_heavy_rows_that_await_their_outcomes_keep_a_period_waiting(
    monitor, baseline, current, month, found
):
    baseline, current = (x.assign(w=np.where(x.index % 25, 1, 30)) for x in (baseline, current))
    is_open = (month == "2024-06") & (current["w"] > 1) & (current["default"] == 0)
    current["default"] = current["default"].mask(is_open)

    report = monitor(current, baseline=baseline, weight="w")

    assert found(report) == {}
    assert report["calibration"].evidence["periods"]["status"].iloc[-1] == "not judged"


def test_a_serial_number_is_no_drift_but_an_amount_in_whole_units_is(
    monitor, baseline, current, found
):
    baseline = baseline.assign(loan=baseline.index, income=baseline["income"].round())
    current = current.assign(loan=current.index + 10**4, income=(1.5 * current["income"]).round())

    report = monitor(current, baseline=baseline)

    assert found(report) == {"feature_drift": ["2024-01 income"]}
    assert report["feature_drift"].evidence["not_judged"] == ["loan"]
