"""The survival rules and the cautions, as checks."""

import math

import numpy as np
import pytest
from scipy import stats

from seatrial import validate_strategy
from seatrial.holdout.synthetic import PeekingRule

PRICES = np.array([64, 70, 84, 76, 80, 104, 83, 92, 115, 109.0])
HELD = [1, 0, 1, 1, 1, -1, 1, 0.5, 0, 0]
OPTIONS = {"n_periods": 1, "train_fraction": 0.4, "periods_per_year": 4, "probe_calls": 0}


@pytest.fixture
def trial(scripted):
    def run(held=HELD, panel=None, **options):
        strategy = held if hasattr(held, "positions") else scripted(held)
        return validate_strategy(strategy, panel or {"a": PRICES}, **OPTIONS | options)

    return run


def figures(check):
    return check.status, check.observed, check.threshold


def test_a_leak_fails_with_its_witness(trial):
    check = trial(PeekingRule(), {"flat": np.ones(10), "a": PRICES})["causality"]

    assert figures(check) == ("fail", 1, 2)
    assert [finding.key for finding in check.findings] == ["a"]
    [fault] = check.evidence["faults"]
    assert list(fault.values()) == ["a", "LookaheadError", 2, 3, 0, -1]


def test_every_leak_is_a_finding_and_fifteen_are_evidence(trial):
    names = list("abcdefghijklmnop")

    check = trial(PeekingRule(), dict.fromkeys(names, PRICES))["causality"]

    assert [finding.key for finding in check.findings] == names
    assert [fault["instrument"] for fault in check.evidence["faults"]] == names[:15]


@pytest.mark.parametrize(
    ("n_parameters", "status", "ratio"), [(0, "pass", math.inf), (1, "pass", 3), (2, "fail", 1.5)]
)
def test_the_budget_is_trades_over_parameters(trial, n_parameters, status, ratio):
    report = trial(n_parameters=n_parameters, min_trades_per_parameter=2)

    assert figures(report["parameter_budget"]) == (status, ratio, 2)


@pytest.mark.parametrize(
    ("levels", "status", "threshold"),
    [((5, 4), "fail", 4), ((4, 3), "warn", 4), ((3, 2), "pass", 2)],
)
def test_a_survival_rule_warns_between_its_two_levels(trial, levels, status, threshold):
    check = trial(limits={"parameter_budget": levels})["parameter_budget"]

    assert figures(check) == (status, 3, threshold)


def test_the_evidence_has_every_cell_and_lists_the_fifteen_weakest(trial, walk):
    evidence = trial(panel={str(n): walk(n, 10) for n in range(17)})[
        "test_sharpe_positive"
    ].evidence

    sharpes = evidence["cells"]["test_sharpe"].tolist()
    assert len(sharpes) == 17
    assert [row["test sharpe"] for row in evidence["table"]] == sorted(sharpes)[:15]


def test_beats_holding_regresses_the_rule_on_holding(trial):
    holding = PRICES[5:] / PRICES[4:-1] - 1
    line = stats.linregress(holding, holding * HELD[4:-1])

    check = trial()["beats_holding"]

    assert (check.observed, check.evidence["beta"]) == pytest.approx(
        (4 * line.intercept, line.slope)
    )


def test_only_ruin_fails_solvency_and_it_names_the_bar(trial):
    check = trial([-1] * 10, {"a": np.repeat([1, 2], 5)})["solvency"]

    assert figures(check) == ("fail", 0, 1)
    assert "bar 4" in check.detail
    assert trial([-1] * 10)["solvency"].status == "pass"


@pytest.mark.parametrize("name", ["tiny_trades", "opening_fees"])
@pytest.mark.parametrize(
    ("limit", "status", "threshold"),
    [(0.6, "pass", 0.6), (0.4, "warn", 0.4), ((0.1, 0.4), "fail", 0.4)],
)
def test_a_caution_is_graded_by_its_share(trial, name, limit, status, threshold):
    # One training trade of two is tiny, and one opening of two pays no fee.
    check = trial([1] + [1 - 1e-9] * 9, fees=0.001, limits={name: limit})[name]

    assert figures(check) == (status, pytest.approx(0.5), threshold)


def test_each_duplicate_is_a_finding(trial):
    check = trial(panel={**dict.fromkeys("abc", PRICES), "d": PRICES + 1})["duplicates"]

    assert (check.status, [finding.key for finding in check.findings]) == ("warn", ["b", "c"])
