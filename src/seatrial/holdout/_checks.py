"""The checks of a strategy report."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from seatrial._stats.performance import ZTest, alpha_and_beta, probabilistic_sharpe
from seatrial._stats.serial import newey_west_lags
from seatrial._verdict import Check, Finding, Limit, Status
from seatrial._words import count, estimate, number, percent
from seatrial.holdout import _cautions, _charts
from seatrial.holdout._backtest import Backtest
from seatrial.holdout._evaluation import RuleVerdict
from seatrial.holdout._rules import describe_fault

_MOST_SHOWN = 15


@dataclass(frozen=True)
class Case:
    """What the checks read."""

    backtest: Backtest
    trials: int
    #: Returns averaged over instruments by date, over every bar and over held-out bars.
    portfolio: pd.DataFrame
    held_out: pd.DataFrame


def causality(case: Case, _: Limit) -> Check:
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


def parameter_budget(case: Case, limit: Limit) -> Check:
    budget = case.backtest.evaluation.budget
    paid = (
        f"{count(budget.n_trades, 'training trade')} for {count(budget.n_parameters, 'parameter')}"
    )
    if budget.n_parameters:
        paid += (
            f" make {number(budget.trades_per_parameter)} each, against a minimum of "
            f"{budget.min_trades_per_parameter:g}"
        )
    rule = replace(case.backtest.evaluation.rule("parameter_budget"), detail=paid)
    return replace(
        _from_rule(rule, limit, advice="Use fewer parameters, or more instruments or history."),
        evidence=budget.to_dict(),
        method="Changes of position in the training ranges, over the declared n_parameters.",
        blind_spot="n_parameters is the rule's own word.",
    )


def positive_sharpe(case: Case, limit: Limit) -> Check:
    evaluation = case.backtest.evaluation
    cells = pd.DataFrame(
        {
            "instrument": cell.instrument,
            "period": cell.period,
            "train_sharpe": cell.train.sharpe,
            "test_sharpe": cell.test.sharpe,
            "test_return": cell.test.total_return,
            "test_max_drawdown": cell.test.max_drawdown,
            "test_trades": cell.test.n_trades,
        }
        for cell in evaluation.cells
    ).round(4)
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


def sharpe_retention(case: Case, limit: Limit) -> Check:
    evaluation = case.backtest.evaluation
    rule = evaluation.rule("sharpe_retention")
    advice = "The training ranges are no guide to later results; simplify the rule or drop it."
    return replace(
        _from_rule(rule, limit, advice=advice),
        charts={"train_against_test": _charts.retention_chart(evaluation.cells, rule.threshold)},
        method="The mean held-out Sharpe ratio of the cells, over their mean training one.",
        blind_spot="A rule that was tuned on the held-out bars retains its Sharpe ratio too.",
    )


def luck(case: Case, limit: Limit) -> Check:
    returns = case.held_out["rule"].to_numpy()
    sharpe = probabilistic_sharpe(returns, case.backtest.evaluation.settings.periods_per_year)
    over = f"over {count(len(returns), 'bar')}"
    finding = (
        f"The held-out Sharpe ratio is {estimate(sharpe.value, sharpe.interval())} {over}"
        if sharpe.value or sharpe.error
        else f"The held-out returns do not vary {over}, so the Sharpe ratio is 0"
    )
    advice = "The result may be luck; it needs more history or unrelated instruments."
    check = _from_estimate("luck", sharpe, case, limit, finding=finding, advice=advice)
    return replace(
        check,
        evidence={"sharpe": sharpe.value, **check.evidence},
        charts={
            "equity": _charts.equity_chart(case.portfolio),
            "drawdown": _charts.drawdown_chart(case.portfolio),
        },
        method="Held-out net returns are averaged over instruments by date. The probabilistic "
        "Sharpe ratio gives p, and 1 − (1 − p)^trials is held to the limit. The threshold shown is "
        "the Sharpe ratio that would just pass, and the interval is 95%.",
        blind_spot=f"Variants tried beyond the {case.trials:,} declared, and returns that are "
        "autocorrelated, as those of stale prices are.",
    )


def beats_holding(case: Case, limit: Limit) -> Check:
    returns, holding = case.held_out["rule"].to_numpy(), case.held_out["holding"].to_numpy()
    alpha, beta = alpha_and_beta(
        returns, holding, case.backtest.evaluation.settings.periods_per_year
    )
    low, high = alpha.interval()
    finding = (
        f"Beyond a beta of {beta:z.2f} to holding the instruments equally, the rule earns "
        f"{alpha.value:z.1%} a year ({low:z.1%} to {high:z.1%})"
    )
    advice = "Nothing shows that the rule does better than a fixed position."
    check = _from_estimate("beats_holding", alpha, case, limit, finding=finding, advice=advice)
    return replace(
        check,
        evidence={"alpha": alpha.value, "beta": beta, **check.evidence},
        method="The same returns are regressed on those of holding the instruments equally. The "
        f"intercept is tested with Newey–West errors of {newey_west_lags(len(returns))} lags.",
        blind_spot="Exposure to anything but these instruments, and rare large losses.",
    )


def solvency(case: Case, _: Limit) -> Check:
    for rule in case.backtest.evaluation.failed_rules:
        if rule.name == "solvency":
            advice = "Check that price for a bad quote or a reverse split, then cut the position."
            return _from_rule(rule, Limit(), advice=advice)
    return Check("solvency", Status.PASS, "No position lost 100% or more in one bar.")


def tiny_trades(case: Case, limit: Limit) -> Check:
    advice = "Round the positions, and see whether the budget still holds."
    return _from_caution("tiny_trades", _cautions.tiny_trades(case.backtest), limit, advice=advice)


def opening_fees(case: Case, limit: Limit) -> Check:
    if not case.backtest.evaluation.settings.fees:
        return Check("opening_fees", Status.SKIP, "No fees are charged. Set fees to count costs.")
    advice = "The rule trades less than the cells say; do not read their trades as paid for."
    caution = _cautions.unpaid_openings(case.backtest)
    return _from_caution("opening_fees", caution, limit, advice=advice)


def duplicates(case: Case, _: Limit) -> Check:
    twins = _cautions.duplicates(case.backtest.instruments)
    check = Check(
        "duplicates",
        Status.PASS,
        "No instrument repeats another's returns.",
        observed=len(twins),
        evidence={"duplicates": twins},
        advice="Keep one of each.",
        blind_spot="Instruments that are alike without being the same, such as two index funds.",
    )
    return check.with_findings(
        Finding(name, Status.WARN, _cautions.describe_duplicate(name, original), len(twins))
        for name, original in twins.items()
    )


def _from_rule(rule: RuleVerdict, limit: Limit, *, advice: str) -> Check:
    status, threshold, detail = Status.PASS, rule.threshold, f"{_capitalise(rule.detail)}."
    if not rule.passed:
        status = Status.FAIL
    elif limit.warn is not None and rule.observed < limit.warn:
        status, threshold = Status.WARN, limit.warn
        detail += f" Under {limit.warn:g} is a warning."
    detail = _advise(detail, status, advice)
    return Check(rule.name, status, detail, rule.observed, threshold=threshold, advice=advice)


def _from_estimate(
    name: str, figure: ZTest, case: Case, limit: Limit, *, finding: str, advice: str
) -> Check:
    p_value = figure.p_value(case.trials)
    status = limit.grade(p_value)
    level = limit.threshold(status) or 0.0
    chance = f"p = {number(p_value, 2)}" if p_value >= 1e-4 else "p < 0.0001"
    detail = f"{finding}; {chance} with trials={case.trials}, against a limit of {level:g}."
    evidence = {
        "standard_error": figure.error,
        "p_value": figure.p_value(),
        "adjusted_p_value": p_value,
        "level": level,
        "trials": case.trials,
        "n_returns": len(case.held_out),
    }
    return Check(
        name,
        status,
        _advise(detail, status, advice),
        observed=figure.value,
        interval=figure.interval(),
        threshold=figure.hurdle(level, case.trials) if figure.error else None,
        evidence=evidence,
        advice=advice,
    )


def _from_caution(name: str, caution: _cautions.Caution, limit: Limit, *, advice: str) -> Check:
    status = limit.grade(caution.share)
    threshold = limit.threshold(status)
    detail = _advise(f"{caution.detail}. The limit is {percent(threshold or 0.0)}.", status, advice)
    return Check(name, status, detail, caution.share, threshold=threshold, advice=advice)


def _advise(detail: str, status: Status, advice: str) -> str:
    return detail if status is Status.PASS else f"{detail} {advice}"


def _capitalise(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


CHECKS: Mapping[str, Callable[[Case, Limit], Check]] = {
    "causality": causality,
    "parameter_budget": parameter_budget,
    "test_sharpe_positive": positive_sharpe,
    "sharpe_retention": sharpe_retention,
    "luck": luck,
    "beats_holding": beats_holding,
    "solvency": solvency,
    "tiny_trades": tiny_trades,
    "duplicates": duplicates,
    "opening_fees": opening_fees,
}
