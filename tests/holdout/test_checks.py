import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from seatrial._stats.performance import ZTest
from seatrial._verdict import Limit
from seatrial._verdict.declaration import declaration_of
from seatrial.holdout import RuleVerdict, _charts, _checks
from seatrial.holdout._case import StrategyCase
from seatrial.holdout._checks import CHECKS as TABLE
from seatrial.holdout.synthetic import PeekingRule

PRICES = np.array([64, 70, 84, 76, 80, 104, 83, 92, 115, 109.0])
HELD = [1, 0, 1, 1, 1, -1, 1, 0.5, 0, 0]
CHECKS = {declaration_of(check).name: check for check in TABLE}
LEVEL = Limit(fail=0.05)


@pytest.fixture
def make_case(make_backtest, scripted):
    def make(held=HELD, panel=None, *, n_parameters=1, trials=1, **options):
        strategy = held if hasattr(held, "positions") else scripted(held, n_parameters)
        backtest = make_backtest(strategy, panel or {"a": PRICES}, **options)
        return StrategyCase(strategy, backtest, trials)

    return make


def with_evaluation(case, **changes):
    evaluation = replace(case.backtest.evaluation, **changes)
    return replace(case, backtest=replace(case.backtest, evaluation=evaluation))


def figures(check):
    return check.status, check.observed, check.threshold


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_bears_its_name_and_explains_itself(make_case, name):
    check = CHECKS[name](make_case(fees=0.001), Limit(warn=0.05))

    assert check.name == name
    assert bool(check.advice) == (name != "solvency")
    assert bool(check.method) == (name in list(CHECKS)[:6])
    assert bool(check.blind_spot) == (name in [*list(CHECKS)[:6], "duplicates"])


@pytest.mark.parametrize(
    ("probed", "effort"),
    [({}, ""), ({"a": 700, "b": 500}, ", and up to 1,200 probing calls on 2")],
)
def test_a_causal_rule_passes_with_the_effort_spent_on_it(make_case, probed, effort):
    case = make_case(panel=dict.fromkeys("abc", PRICES))

    check = _checks.causality(
        replace(case, backtest=replace(case.backtest, probed=probed)), Limit()
    )

    assert figures(check) == ("pass", 3, 3)
    assert check.detail == (
        f"No position changed with later prices on 3 instruments (three cuts of each{effort})."
    )
    assert check.evidence == {"faults": [], "probe_calls": probed}


def test_a_leak_fails_with_its_witness(make_case):
    check = _checks.causality(make_case(PeekingRule(), {"flat": np.ones(10), "a": PRICES}), Limit())

    assert figures(check) == ("fail", 1, 2)
    assert [finding.key for finding in check.findings] == ["a"]
    assert check.detail == (
        "Look-ahead on a at bar 2: the position is -1 on the whole series, but 0 with only the "
        f"first 3 bars. {check.advice}"
    )
    assert check.evidence["faults"] == [
        {
            "instrument": "a",
            "error": "LookaheadError",
            "index": 2,
            "prefix_length": 3,
            "prefix_value": 0,
            "full_value": -1,
        }
    ]


def test_every_leak_is_a_finding_and_fifteen_are_evidence(make_case):
    names = list("abcdefghijklmnop")

    check = _checks.causality(make_case(PeekingRule(), dict.fromkeys(names, PRICES)), Limit())

    assert [finding.key for finding in check.findings] == names
    assert [fault["instrument"] for fault in check.evidence["faults"]] == names[:15]


@pytest.mark.parametrize(
    ("n_parameters", "status", "ratio", "words"),
    [
        (0, "pass", math.inf, "0 parameters."),
        (1, "pass", 3, "1 parameter make 3 each, against a minimum of 2."),
        (
            2,
            "fail",
            1.5,
            "2 parameters make 1.5 each, against a minimum of 2. Use fewer parameters, or more "
            "instruments or history.",
        ),
    ],
)
def test_the_budget_is_told_in_trades(make_case, n_parameters, status, ratio, words):
    case = make_case(n_parameters=n_parameters)

    check = _checks.parameter_budget(case, Limit())

    assert figures(check) == (status, ratio, 2)
    assert check.detail == f"3 training trades for {words}"
    assert check.evidence == case.backtest.evaluation.budget.to_dict()


@pytest.mark.parametrize("name", ["test_sharpe_positive", "sharpe_retention"])
@pytest.mark.parametrize(
    ("observed", "status", "threshold", "detail"),
    [
        (0.4, "fail", 0.5, "So it is. {}"),
        (0.5, "warn", 0.8, "So it is. Under 0.8 is a warning. {}"),
        (0.8, "pass", 0.5, "So it is."),
    ],
)
def test_a_rule_warns_between_its_two_levels(make_case, name, observed, status, threshold, detail):
    rule = RuleVerdict(name, observed >= 0.5, observed, 0.5, "so it is")
    limit = Limit(warn=0.8, fail=0.5, low_is_bad=True)

    check = CHECKS[name](with_evaluation(make_case(), rules=(rule,)), limit)

    assert figures(check) == (status, observed, threshold)
    assert check.detail == detail.format(check.advice)


def test_the_evidence_has_every_cell_and_lists_the_fifteen_weakest(make_case, make_cell):
    cells = [make_cell(1 / 3, -period, period=period) for period in range(17)]

    evidence = _checks.positive_sharpe(with_evaluation(make_case(), cells=cells), Limit()).evidence

    assert evidence["cells"]["test_sharpe"].tolist() == list(range(0, -17, -1))
    assert [row["period"] for row in evidence["table"]] == list(range(16, 1, -1))
    assert evidence["table"][0] == {
        "instrument": "ACME",
        "period": 16,
        "train sharpe": 0.3333,
        "test sharpe": -16,
        "test return": -0.1235,
        "test max drawdown": 0.25,
        "test trades": 3,
    }


def test_the_charts_draw_what_was_judged(make_case):
    case = make_case()

    assert _checks.sharpe_retention(case, Limit()).charts == {
        "train_against_test": _charts.retention_chart(case.backtest.evaluation.cells, 0.25)
    }
    assert _checks.luck(case, LEVEL).charts == {
        "equity": _charts.equity_chart(case.portfolio),
        "drawdown": _charts.drawdown_chart(case.portfolio),
    }


def test_beats_holding_gives_alpha_and_beta(make_case, monkeypatch):
    monkeypatch.setattr(_checks, "alpha_and_beta", lambda *_: (ZTest(0.1, 0.1), 0.456))

    check = _checks.beats_holding(make_case(), Limit(warn=0.05))

    assert figures(check) == ("warn", 0.1, pytest.approx(0.1 * stats.norm.ppf(0.95)))
    assert (check.evidence["alpha"], check.evidence["beta"]) == (0.1, 0.456)
    assert check.detail == (
        "Beyond a beta of 0.46 to holding the instruments equally, the rule earns 10.0% a year "
        f"(-9.6% to 29.6%); p = 0.16 with trials=1, against a limit of 0.05. {check.advice}"
    )
    assert "errors of 2 lags" in check.method


def test_beats_holding_regresses_the_rule_on_holding(make_case):
    holding = PRICES[5:] / PRICES[4:-1] - 1
    line = stats.linregress(holding, holding * HELD[4:-1])

    check = _checks.beats_holding(make_case(), Limit(warn=0.05))

    assert check.observed == pytest.approx(4 * line.intercept)
    assert check.evidence["beta"] == pytest.approx(line.slope)


def test_solvency_passes_whichever_other_rules_fail(make_case):
    check = _checks.solvency(make_case([-1] * 10), Limit())

    assert (check.status, check.detail) == ("pass", "No position lost 100% or more in one bar.")


def test_ruin_fails_solvency_and_names_the_bar(make_case):
    check = _checks.solvency(make_case([-1] * 10, {"a": np.repeat([1, 2], 5)}), Limit())

    assert figures(check) == ("fail", 0, 1)
    assert check.detail == (
        "Ruined by a position that lost 100% or more in one bar, on a at bar 4. Check that price "
        "for a bad quote or a reverse split, then cut the position."
    )


@pytest.mark.parametrize("name", ["tiny_trades", "opening_fees"])
@pytest.mark.parametrize(
    ("limit", "status", "threshold"),
    [
        (Limit(warn=0.6), "pass", 0.6),
        (Limit(warn=0.4), "warn", 0.4),
        (Limit(warn=0.1, fail=0.4), "fail", 0.4),
        (Limit(warn=0.0), "warn", 0),
    ],
)
def test_a_caution_is_graded_by_its_share(make_case, name, limit, status, threshold):
    # One training trade of two is tiny, and one opening of two pays no fee.
    check = CHECKS[name](make_case([1] + [1 - 1e-9] * 9, fees=0.001), limit)
    advice = "" if status == "pass" else f" {check.advice}"

    assert figures(check) == (status, pytest.approx(0.5), threshold)
    assert "50%" in check.detail
    assert check.detail.endswith(f". The limit is {threshold:.0%}.{advice}")


def test_opening_fees_are_skipped_without_fees(make_case):
    assert figures(CHECKS["opening_fees"](make_case(), Limit(warn=0.05))) == ("skip", None, None)


def test_distinct_instruments_pass(make_case):
    check = CHECKS["duplicates"](make_case(panel={"a": PRICES, "b": PRICES + 1}), Limit())

    assert (check.status, check.observed, check.evidence) == ("pass", 0, {"duplicates": {}})


def test_each_duplicate_is_a_finding(make_case):
    check = CHECKS["duplicates"](make_case(panel=dict.fromkeys("abc", PRICES)), Limit())

    assert (check.status, check.observed) == ("warn", 2)
    assert [finding.key for finding in check.findings] == ["b", "c"]
    assert check.evidence == {"duplicates": {"b": "a", "c": "a"}}
    assert check.detail.endswith(
        "'c' is a duplicate of 'a', so its trades and cells count twice. Keep one of each."
    )
