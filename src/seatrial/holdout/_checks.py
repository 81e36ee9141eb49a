"""The checks of a strategy report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seatrial._words import count, number
from seatrial.checks import Check, Finding, Limit, Status, declare
from seatrial.holdout import _cautions, _charts
from seatrial.holdout._case import StrategyCase, instrument_names
from seatrial.holdout._evaluation import RuleVerdict
from seatrial.holdout._result_checks import RESULT_CHECKS
from seatrial.holdout._rules import describe_fault
from seatrial.holdout.harness import evaluate

_MOST_SHOWN = 15

DEFAULTS: Mapping[str, Any] = evaluate.__kwdefaults__ or {}
# Each of these checks has its limit as an option of `evaluate` too.
OPTION_OF = {
    "parameter_budget": "min_trades_per_parameter",
    "test_sharpe_positive": "min_positive_test_fraction",
    "sharpe_retention": "min_sharpe_retention",
}


def _minimum(check: str) -> Limit:
    return Limit(fail=DEFAULTS[OPTION_OF[check]], low_is_bad=True)


@declare(keys=instrument_names)
def causality(case: StrategyCase, _: Limit) -> Check:
    backtest = case.backtest
    rule = backtest.evaluation.rule("causality")
    faults = [
        (instrument, run.fault)
        for instrument, run in zip(backtest.instruments, backtest.runs, strict=True)
        if run.fault is not None
    ]
    effort = "three cuts of each"
    if backtest.probed:
        effort += (
            f", and up to {sum(backtest.probed.values()):,} probing calls on {len(backtest.probed)}"
        )
    check = Check(
        rule.name,
        Status.PASS,
        f"{_capitalise(rule.detail)} ({effort}).",
        observed=rule.observed,
        threshold=rule.threshold,
        evidence={
            # The findings tell of every one.
            "faults": [{"instrument": i.name, **f.to_dict()} for i, f in faults[:_MOST_SHOWN]],
            "probe_calls": backtest.probed,
        },
        method="Fresh copies of the rule run on prices whose future is cut off or altered. No "
        "earlier position may change.",
        advice="No other figure here can be trusted until each position depends on its own and "
        "earlier prices alone.",
        blind_spot="Future prices that reach the rule from a file or a captured array, and values "
        "that were tuned in hindsight.",
    )
    return check.with_findings(
        Finding(
            each.name,
            Status.FAIL,
            _capitalise(f"{describe_fault(each, fault)}: {fault.witness()}"),
            rule.observed,
            threshold=rule.threshold,
        )
        for each, fault in faults
    )


@declare(_minimum("parameter_budget"))
def parameter_budget(case: StrategyCase, limit: Limit) -> Check:
    budget = case.evaluation.budget
    paid = (
        f"{count(budget.n_trades, 'training trade')} for {count(budget.n_parameters, 'parameter')}"
    )
    if budget.n_parameters:
        paid += (
            f" make {number(budget.trades_per_parameter)} each, against a minimum of "
            f"{budget.min_trades_per_parameter:g}"
        )
    rule = replace(case.evaluation.rule("parameter_budget"), detail=paid)
    return replace(
        _from_rule(rule, limit, advice="Use fewer parameters, or more instruments or history."),
        evidence=budget.to_dict(),
        method="Changes of position in the training ranges, over the declared n_parameters.",
        blind_spot="n_parameters is your own word, or a count of the rule's numeric defaults.",
    )


@declare(_minimum("test_sharpe_positive"), name="test_sharpe_positive")
def positive_sharpe(case: StrategyCase, limit: Limit) -> Check:
    evaluation = case.evaluation
    cells = case.cells.round(4)
    weakest = cells.nsmallest(_MOST_SHOWN, "test_sharpe").rename(
        columns=lambda name: name.replace("_", " ")
    )
    advice = "Any profit rests on a few instruments or periods; the evidence lists the weakest."
    return replace(
        _from_rule(evaluation.rule("test_sharpe_positive"), limit, advice=advice),
        evidence={
            "cells": cells.astype({"instrument": "category"}),
            "table": weakest.to_dict("records"),
        },
        method="A cell is one instrument in one period, scored on its held-out bars, net of fees.",
        blind_spot="Correlated instruments win and lose together, so cells are not independent.",
    )


@declare(_minimum("sharpe_retention"))
def sharpe_retention(case: StrategyCase, limit: Limit) -> Check:
    evaluation = case.evaluation
    rule = evaluation.rule("sharpe_retention")
    advice = "The training ranges are no guide to later results; simplify the rule or drop it."
    return replace(
        _from_rule(rule, limit, advice=advice),
        charts={"train_against_test": _charts.retention_chart(evaluation.cells, rule.threshold)},
        method="The mean held-out Sharpe ratio of the cells, over their mean training one.",
        blind_spot="A rule that was tuned on the held-out bars retains its Sharpe ratio too.",
    )


def solvency(case: StrategyCase, _: Limit) -> Check:
    for rule in case.evaluation.failed_rules:
        if rule.name == "solvency":
            advice = "Check that price for a bad quote or a reverse split, then cut the position."
            return _from_rule(rule, Limit(), advice=advice)
    return Check("solvency", Status.PASS, "No position lost 100% or more in one bar.")


def _from_rule(rule: RuleVerdict, limit: Limit, *, advice: str) -> Check:
    """Report a survival rule, which `evaluate` has judged: unlike a level, its minimum passes."""
    status, threshold, detail = Status.PASS, rule.threshold, f"{_capitalise(rule.detail)}."
    if not rule.passed:
        status = Status.FAIL
    elif limit.warn is not None and rule.observed < limit.warn:
        status, threshold = Status.WARN, limit.warn
        detail += f" Under {limit.warn:g} is a warning."
    detail = _advise(detail, status, advice)
    return Check(rule.name, status, detail, rule.observed, threshold=threshold, advice=advice)


def _advise(detail: str, status: Status, advice: str) -> str:
    return detail if status is Status.PASS else f"{detail} {advice}"


def _capitalise(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


CHECKS = (
    causality,
    parameter_budget,
    positive_sharpe,
    sharpe_retention,
    *RESULT_CHECKS,
    solvency,
    _cautions.tiny_trades,
    _cautions.duplicates,
    _cautions.opening_fees,
)
