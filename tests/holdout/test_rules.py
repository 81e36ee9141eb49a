import math

import numpy as np
import pytest

from seatrial.holdout import (
    BudgetVerdict,
    Evaluation,
    LookaheadError,
    NondeterminismError,
    RuleVerdict,
    _rules,
    parameter_budget,
)
from seatrial.holdout._panel import Instrument

INSTRUMENTS = [Instrument(name, np.ones(9), rows=np.arange(9) + (name == "c")) for name in "abc"]


def test_causality_passes_when_no_instrument_has_a_fault():
    assert _rules.causality(INSTRUMENTS, [None] * 3) == RuleVerdict(
        "causality", True, 3, 3, "no position changed with later prices on 3 instruments"
    )


def test_causality_counts_clean_instruments_and_names_the_others():
    faults = [LookaheadError(4, 5, 0, 1), None, NondeterminismError(2, (0, 1))]
    detail = "look-ahead on a at bar 4; non-deterministic positions on c at bar 2 (row 3)"

    assert _rules.causality(INSTRUMENTS, faults) == RuleVerdict("causality", False, 1, 3, detail)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((150, 3), BudgetVerdict(150, 3, 50, 50, 150, True)),
        ((99, 2), BudgetVerdict(99, 2, 50, 49.5, 100, False)),
        ((0, 4, 2.5), BudgetVerdict(0, 4, 2.5, 0, 10, False)),
        ((0, 0), BudgetVerdict(0, 0, 50, math.inf, 0, True)),
    ],
)
def test_the_budget_is_trades_for_each_parameter(arguments, expected):
    assert parameter_budget(*arguments) == expected


@pytest.mark.parametrize(
    ("trades", "passed", "words"),
    [
        (20, True, "pass: 20 trades / 4 parameters = 5.00"),
        (9, False, "fail: 9 trades / 4 parameters = 2.25"),
    ],
)
def test_the_budget_as_a_rule_gives_its_figures(trades, passed, words):
    detail = f"{words} each, against a minimum of 2.5 (10 trades)"

    assert _rules.within_budget(parameter_budget(trades, 4, 2.5)) == RuleVerdict(
        "parameter_budget", passed, trades / 4, 2.5, detail
    )


@pytest.mark.parametrize(("minimum", "passed"), [(0.39, True), (0.4, True), (0.41, False)])
def test_only_a_held_out_sharpe_ratio_above_zero_wins(make_cell, minimum, passed):
    cells = [make_cell(1, test) for test in (0.01, 2, 0, -1, math.nan)]
    detail = f"Sharpe is positive in 2/5 held-out cells (0.400), against a minimum of {minimum:.3f}"

    assert _rules.positive_sharpe(cells, minimum) == RuleVerdict(
        "test_sharpe_positive", passed, 0.4, minimum, detail
    )


@pytest.mark.parametrize(("minimum", "passed"), [(0.74, True), (0.75, True), (0.76, False)])
def test_retention_is_a_ratio_of_means(make_cell, minimum, passed):
    cells = [make_cell(1.25, 0.25), make_cell(-0.25, 0.5)]
    detail = (
        "mean Sharpe is 0.375 held out and 0.500 in training, so it retains 0.750, against a "
        f"minimum of {minimum}0"
    )

    assert _rules.sharpe_retention(cells, minimum) == RuleVerdict(
        "sharpe_retention", passed, 0.75, minimum, detail
    )


@pytest.mark.parametrize("train", [0, -1])
def test_without_a_gain_in_training_nothing_is_retained(make_cell, train):
    verdict = _rules.sharpe_retention([make_cell(train, -2)], 0.5)

    assert (verdict.passed, verdict.observed) == (False, 0)
    assert verdict.detail.endswith(f"{train}.000 in training, which leaves nothing to retain")


def test_solvency_is_a_rule_only_when_it_fails():
    detail = (
        "ruined by a position that lost 100% or more in one bar, on a at bar 0; c at bar 7 (row 8)"
    )

    assert _rules.ruin(INSTRUMENTS, [None] * 3) == []
    assert _rules.ruin(INSTRUMENTS, [0, None, 7]) == [RuleVerdict("solvency", False, 1, 3, detail)]


@pytest.fixture
def make_evaluation(make_cell, make_settings):
    def make(*passes, instrument="ACME"):
        rules = tuple(RuleVerdict(f"r{i}", ok, 1.0, 2.0, "why") for i, ok in enumerate(passes))
        cells = (make_cell(1.5, -0.25, instrument), make_cell(math.nan, 12.0, "B", period=1))
        settings, budget = make_settings(gap=1, fees=0.0005), parameter_budget(4, 0)
        names = (instrument, "B")
        return Evaluation("Trend", 0, settings, cells, rules, budget, all(passes), names)

    return make


def test_the_text_gives_settings_cells_rules_and_verdict(make_evaluation):
    assert make_evaluation(False, True, False).format_text().splitlines() == [
        "seatrial holdout report: Trend",
        "  declared parameters : 0",
        "  instruments         : 2 (ACME, B)",
        "  walk-forward periods: 1",
        "  train fraction      : 0.40 (held out 0.60)",
        "  embargo gap         : 1 bars",
        "  periods per year    : 4",
        "  fees per turnover   : 0.0005",
        "",
        "  instrument     period  train_shp  test_shp  test_ret  test_mdd  test_trd",
        "  ACME                0      1.500    -0.250    -0.123     0.250         3",
        "  B                   1        nan    12.000    -0.123     0.250         3",
        "",
        "  rules",
        "  [FAIL] r0                    why",
        "  [pass] r1                    why",
        "  [FAIL] r2                    why",
        "",
        "  verdict: REJECTED (failing rules: r0, r2)",
    ]


def test_a_long_name_widens_the_table_of_a_survivor(make_evaluation):
    lines = make_evaluation(True, instrument="Deutsche Pfandbriefbank").format_text().splitlines()

    assert len({len(line) for line in lines[9:12]}) == 1
    assert lines[-1] == "  verdict: SURVIVED"


def test_a_rule_is_found_by_name(make_evaluation):
    evaluation = make_evaluation(True, False)

    assert evaluation.rule("r1") is evaluation.rules[1]
    with pytest.raises(KeyError, match=r"There is no rule 'r2'\. The rules are r0, r1\."):
        evaluation.rule("r2")


def test_the_document_is_keyed_by_field_and_holds_only_json(make_evaluation):
    evaluation = make_evaluation(True)
    cell = evaluation.cells[1]

    document = evaluation.to_dict()

    assert document.pop("cells")[1] == {
        "instrument": "B",
        "period": 1,
        "train_range": [0, 4],
        "test_range": [5, 11],
        "gap": 1,
        "train": vars(cell.train) | {"sharpe": None},
        "test": vars(cell.test),
    }
    assert document == {
        "strategy": "Trend",
        "n_parameters": 0,
        "settings": vars(evaluation.settings),
        "rules": [{"name": "r0", "passed": True, "observed": 1, "threshold": 2, "detail": "why"}],
        "budget": vars(evaluation.budget) | {"trades_per_parameter": None},
        "survived": True,
        "instruments": ["ACME", "B"],
    }
