"""Users' own checks, through every door."""

import json
import os
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression

import seatrial
from seatrial._cli import main
from seatrial.checks import Check, Finding, Limit, conclude, declare, finding, skip
from seatrial.holdout.synthetic import MomentumRule
from seatrial.walkforward import TimeSeriesView
from seatrial.walkforward.baselines import HistoricalMean

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(120, 2)), columns=["a", "b"])
TABLE["y"] = 5 * TABLE["a"] + 3 * RNG.normal(size=120)
TRAIN, TEST = TABLE[:60], TABLE[60:]
MODEL = LinearRegression().fit(TRAIN[["a", "b"]], TRAIN["y"])
MONTHS = pd.date_range("2000-01-31", periods=120, freq="ME", name="date")
RETURNS = pd.DataFrame(RNG.normal(0, 0.02, (120, 2)), MONTHS, ["A", "B"])
PRICES = 100 * (1 + RETURNS).cumprod()


def changes(prices):
    return prices.diff()


def on_suite(**options):
    data = seatrial.DataSet()
    data.load_dataframe_train_test(TRAIN, TEST)
    data.set_target("y")
    return seatrial.TestSuite(data, MODEL).validate(**options)


DOORS = {
    "model": partial(seatrial.validate_model, MODEL, TRAIN, TEST, target="y"),
    "suite": on_suite,
    "strategy": partial(seatrial.validate_strategy, MomentumRule(3), PRICES, probe_calls=0),
    "causality": partial(seatrial.validate_causality, changes, PRICES, max_calls=10),
    "estimator": partial(
        seatrial.validate_estimator,
        HistoricalMean(),
        lambda: TimeSeriesView(RETURNS[:12]),
        max_calls=5,
    ),
}
every_door = pytest.mark.parametrize("door", DOORS)


def tail_error(case, limit):
    worst = abs(case.test.y - case.test.predicted).max()
    found = finding("worst", "The worst error is {}", worst, (worst, worst), limit)
    return conclude("tail_error", [found], passed="No error is extreme")


@declare(Limit(warn=1, fail=10), keys=["low", "high"])
def sizes(case, limit):
    found = [finding(key, "{}", size, None, limit) for key, size in [("low", 2), ("high", 6)]]
    return conclude("sizes", found, passed="Small")


def seen_through(door, read, **options):
    def look(case, limit):
        return Check("look", "pass", "Seen.", evidence={"seen": read(case)})

    check = DOORS[door](checks=[look], **options)["look"]
    assert check.status == "pass", check.detail
    return check.evidence["seen"]


@pytest.mark.parametrize("door", ["model", "suite"])
def test_a_check_judges_the_models_own_errors(door):
    worst = (TEST["y"] - MODEL.predict(TEST[["a", "b"]])).abs().max()

    check = DOORS[door](checks={tail_error: Limit(warn=5)})["tail_error"]

    assert (check.status, check.observed, check.threshold) == ("warn", pytest.approx(worst), 5)


@every_door
def test_limits_and_waivers_reach_a_users_check(door):
    report = DOORS[door](checks=[sizes], limits={"sizes": (1, 5)}, waive={"sizes:high": "Known."})

    check = report.checks[-1]
    assert (check.name, check.status, check.observed) == ("sizes", "warn", 2)
    assert vars(check.findings[1].waiver) == {"reason": "Known.", "status": "fail"}
    assert report.provenance["changed_limits"]["sizes"]["used"] == {"warn": 1, "fail": 5}
    assert list(report.provenance["added_checks"]) == ["sizes"]


@pytest.mark.parametrize(
    ("door", "target"),
    [
        ("model", "drift:c"),
        ("model", "sizes:middle"),
        ("strategy", "causality:C"),
        ("strategy", "luck:A"),
        ("causality", "no_lookahead:C"),
        ("causality", "determinism:A"),
        ("estimator", "no_lookahead:A"),
    ],
)
def test_a_waiver_of_a_finding_that_cannot_exist_raises(door, target):
    with pytest.raises(ValueError, match=f"waive: {target.partition(':')[0]}="):
        DOORS[door](checks=[sizes], waive={target: "Why."})


@pytest.mark.parametrize(
    ("door", "target"),
    [("model", "drift:a"), ("strategy", "duplicates:B"), ("causality", "no_lookahead:A")],
)
def test_one_that_could_exist_is_listed_as_unused(door, target):
    assert DOORS[door](waive={target: "Why."}).provenance["unused_waivers"] == [target]


def test_a_check_without_a_limit_is_inconclusive_until_it_has_one_or_is_waived():
    run = partial(DOORS["model"], checks=[tail_error])

    assert run()["tail_error"].status == "inconclusive"
    assert run(limits={"tail_error": 100})["tail_error"].status == "pass"
    assert run(waive={"tail_error:worst": "Later."})["tail_error"].waiver.status == "inconclusive"


@every_door
def test_everything_that_a_case_shows_can_be_read_and_none_of_it_set(door):
    def read(case):
        with pytest.raises(AttributeError, match="read-only"):
            case.anything = 1
        parts = [getattr(case, name) for name in dir(case)]
        if door in ("model", "suite"):
            parts += [getattr(case.test, name) for name in dir(case.test)]
        return len(parts)

    assert seen_through(door, read) >= 4


def test_a_rules_case_holds_its_prices_and_positions():
    prices, held = seen_through("strategy", lambda case: (case.prices["B"], case.positions["B"]))

    np.testing.assert_array_equal(prices, PRICES["B"])
    np.testing.assert_array_equal(held, MomentumRule(3).positions(PRICES["B"].to_numpy()))


def test_a_functions_case_holds_its_output():
    pd.testing.assert_frame_equal(seen_through("causality", lambda c: c.output), PRICES.diff())


def test_an_estimators_case_runs_it_out_of_sample():
    forecasts = seen_through("estimator", lambda case: case.backtest().forecasts)

    np.testing.assert_allclose(forecasts.iloc[0], RETURNS[: forecasts.index[0]].mean())


def test_a_check_can_spoil_neither_the_data_nor_the_next_check():
    def vandal(case, limit):
        case.test.frame.loc[:, "a"] = 0.0
        case.features.clear()
        case.test.y[:] = 0

    def witness(case, limit):
        np.testing.assert_array_equal(case.test.frame["a"], TABLE["a"][60:])
        return skip("witness", f"{case.features}")

    before = TEST.copy()

    report = DOORS["model"](checks=[vandal, witness])

    assert (report["vandal"].status, report["witness"].detail) == ("error", "['a', 'b']")
    pd.testing.assert_frame_equal(TEST, before)


def refuse():
    raise seatrial.CheckFailed("Unsound.")


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        (lambda: 1 / 0, "error", "ZeroDivisionError"),
        (lambda: sys.exit(0), "error", "SystemExit"),
        (lambda: None, "error", "returned NoneType"),
        (lambda: finding("k", "{}", 1, None, Limit(2)), "error", "returned Finding"),
        (lambda: skip("determinism", ""), "error", "called 'determinism'"),
        (lambda: Check("odd", "pass", "", observed="high"), "error", "must be numbers"),
        (lambda: Check("odd", "pass", "", charts={"a": 1}), "error", "charts"),
        (lambda: Check("odd", "pass", "", advice=None), "error", "text"),
        (lambda: Check("odd", "waived", ""), "error", "waive="),
        (lambda: Check("odd", "pass", "", findings=(Finding("k", "fail", "Bad"),)), "fail", "Bad"),
        (refuse, "fail", "Unsound."),
    ],
)
def test_a_check_that_goes_wrong_says_how_and_spares_the_others(body, status, told):
    report = DOORS["causality"](checks=[declare(name="odd")(lambda case, limit: body()), sizes])

    assert [check.status for check in report] == ["pass", "pass", status, "warn"]
    assert told in report["odd"].detail


def determinism(case, limit): ...


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ([determinism], "seatrial's own"),
        ([sizes, sizes], "another of yours"),
        ([lambda case, limit: None], "<lambda>"),
        ([changes], r"\(case, limit\)"),
        (sizes, "must be a list"),
        ({"sizes": Limit(1)}, "not a function"),
        ({sizes: Limit(warn=0.7, fail=0.6)}, "low_is_bad"),
        ({sizes: Limit(warn=np.nan)}, "numbers"),
    ],
)
def test_bad_checks_raise_before_any_work(checks, message):
    with pytest.raises((TypeError, ValueError), match=message):
        seatrial.validate_causality(pytest.fail, PRICES, checks=checks)


def test_a_check_is_in_every_form(tmp_path):
    report = DOORS["causality"](checks=[sizes])

    for name in ("r.html", "r.xml", "r.json"):
        report.save(tmp_path / name)
        assert "sizes" in (tmp_path / name).read_text("utf-8")
    assert "sizes" in str(report)
    assert seatrial.Report.load(tmp_path / "r.json")["sizes"] == report["sizes"]


@pytest.mark.parametrize("door", ["model", "strategy", "causality", "estimator"])
def test_checks_are_spread_over_workers(door):
    def where(case, limit):
        return Check("where", "pass", "", observed=os.getpid())

    report = DOORS[door](checks=[where, declare(name="two")(lambda *_: skip("two", ""))], n_jobs=2)

    assert report["where"].observed not in (None, os.getpid())


@pytest.mark.parametrize(
    "command",
    [
        "model table.csv --target y --predictions a",
        "strategy seatrial.holdout.synthetic:MomentumRule prices.csv --probe-calls 0",
        "causality policy.py:changes prices.csv --max-calls 10",
        "estimator seatrial.walkforward.baselines:HistoricalMean returns.csv",
    ],
)
def test_each_command_takes_a_check(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    TABLE.to_csv("table.csv", index=False)
    PRICES.to_csv("prices.csv")
    RETURNS[:12].to_csv("returns.csv")
    (tmp_path / "policy.py").write_text(
        "from seatrial.checks import *\n"
        "def changes(prices): return prices.diff()\n"
        "def six(case, limit):\n"
        "    return conclude('six', [finding('k', '{}', 6, None, limit)], passed='Fine')\n"
    )
    flags = ["--check", "policy.py:six", "--limit", "six=1,5", "--json", "-"]

    done = CliRunner().invoke(main, [*command.split(), *flags], catch_exceptions=False)

    assert done.exit_code == 1, done.output
    check = json.loads(done.stdout)["checks"][-1]
    assert (check["name"], check["status"], check["observed"]) == ("six", "fail", 6)
