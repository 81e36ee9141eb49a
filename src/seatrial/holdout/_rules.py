"""The survival rules."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from seatrial._words import count
from seatrial.holdout._evaluation import CellResult, RuleVerdict
from seatrial.holdout._faults import Fault, LookaheadError
from seatrial.holdout._panel import Instrument
from seatrial.holdout.budget import BudgetVerdict


def describe_fault(instrument: Instrument, fault: Fault) -> str:
    kind = "look-ahead" if isinstance(fault, LookaheadError) else "non-deterministic positions"
    return f"{kind} on {instrument.name} at {instrument.name_bar(fault.index)}"


def causality(instruments: Sequence[Instrument], faults: Sequence[Fault | None]) -> RuleVerdict:
    found = [
        describe_fault(instrument, fault)
        for instrument, fault in zip(instruments, faults, strict=True)
        if fault is not None
    ]
    n = len(instruments)
    detail = (
        "; ".join(found) or f"no position changed with later prices on {count(n, 'instrument')}"
    )
    return RuleVerdict("causality", not found, float(n - len(found)), float(n), detail)


def within_budget(budget: BudgetVerdict) -> RuleVerdict:
    ratio, minimum = budget.trades_per_parameter, budget.min_trades_per_parameter
    return RuleVerdict("parameter_budget", budget.passed, ratio, minimum, budget.describe())


def positive_sharpe(cells: Sequence[CellResult], minimum: float) -> RuleVerdict:
    winners = sum(cell.test.sharpe > 0 for cell in cells)
    share = winners / len(cells)
    detail = (
        f"Sharpe is positive in {winners}/{len(cells)} held-out cells ({share:.3f}), "
        f"against a minimum of {minimum:.3f}"
    )
    return RuleVerdict("test_sharpe_positive", share >= minimum, share, minimum, detail)


def sharpe_retention(cells: Sequence[CellResult], minimum: float) -> RuleVerdict:
    train = fmean([cell.train.sharpe for cell in cells])
    test = fmean([cell.test.sharpe for cell in cells])
    kept = test / train if train > 0 else 0.0
    outcome = (
        f"so it retains {kept:.3f}, against a minimum of {minimum:.3f}"
        if train > 0
        else "which leaves nothing to retain"
    )
    detail = f"mean Sharpe is {test:.3f} held out and {train:.3f} in training, {outcome}"
    return RuleVerdict("sharpe_retention", kept >= minimum, kept, minimum, detail)


def ruin(instruments: Sequence[Instrument], bars: Sequence[int | None]) -> list[RuleVerdict]:
    """Return the failed ``solvency`` rule if a bar lost everything, and otherwise no rule."""
    ruined = [
        f"{instrument.name} at {instrument.name_bar(bar)}"
        for instrument, bar in zip(instruments, bars, strict=True)
        if bar is not None
    ]
    if not ruined:
        return []
    detail = f"ruined by a position that lost 100% or more in one bar, on {'; '.join(ruined)}"
    n = len(instruments)
    return [RuleVerdict("solvency", False, float(n - len(ruined)), float(n), detail)]
