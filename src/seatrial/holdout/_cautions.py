"""Three ways in which the figures flatter a rule without failing it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from seatrial._verdict import ALARMS
from seatrial._words import percent
from seatrial.checks import Check, Finding, Limit, Status, declare, skip
from seatrial.holdout._backtest import Backtest
from seatrial.holdout._case import StrategyCase
from seatrial.holdout._outcome import leg_names
from seatrial.holdout._panel import Instrument
from seatrial.holdout._segments import TINY_TRADE

_JITTER = Limit(warn=0.10)
_UNPAID = Limit(warn=0.05)

# Wide enough for a copy of the prices that went through float32.
_SAME_PRICES = 1e-6


@declare(_JITTER)
def tiny_trades(case: StrategyCase, limit: Limit) -> Check:
    """Measure the share of training trades that are only jitter."""
    return _tiny_trades(case.backtest, limit)


@declare(_UNPAID)
def opening_fees(case: StrategyCase, limit: Limit) -> Check:
    """Measure the share of counted turnover that paid no fee."""
    return _opening_fees(case.backtest, limit)


@declare(keys=leg_names)
def duplicates(case: StrategyCase, _: Limit) -> Check:
    """Find instruments whose returns repeat another's."""
    return _duplicates([leg for market in case.markets for leg in market.legs])


def _tiny_trades(backtest: Backtest, limit: Limit) -> Check:
    n_tiny = sum(run.n_tiny_train_trades for run in backtest.runs)
    n_trades = backtest.evaluation.budget.n_trades
    share = n_tiny / max(n_trades, 1)
    found = (
        f"{n_tiny:,} of {n_trades:,} training trades ({percent(share)}) are tiny, moving the "
        f"position by under {TINY_TRADE:g}; such jitter counts towards the parameter budget"
    )
    advice = "Round the positions, and see whether the budget still holds."
    return _judge_share("tiny_trades", share, limit, found, advice)


def _opening_fees(backtest: Backtest, limit: Limit) -> Check:
    if not backtest.evaluation.settings.fees:
        return skip("opening_fees", "No fees are charged. Set fees to count costs.")
    counted = sum(cell.train.turnover + cell.test.turnover for cell in backtest.evaluation.cells)
    share = sum(run.unpaid_turnover for run in backtest.runs) / counted if counted else 0.0
    found = (
        f"{percent(share)} of the counted turnover pays no fee: each segment counts an opening "
        "trade from flat, but fees follow the continuous positions"
    )
    advice = "The rule trades less than the cells say; do not read their trades as paid for."
    return _judge_share("opening_fees", share, limit, found, advice)


def _duplicates(instruments: Sequence[Instrument]) -> Check:
    twins = find_twins(instruments)
    check = Check(
        "duplicates",
        Status.PASS,
        "No instrument repeats another's returns.",
        observed=len(twins),
        evidence={"duplicates": twins},
        advice="Keep one of each.",
        blind_spot="Instruments that are alike without being the same, such as two index funds.",
    )
    wording = "{!r} is a duplicate of {!r}, so its trades and cells count twice"
    return check.with_findings(
        Finding(name, Status.WARN, wording.format(name, original), len(twins))
        for name, original in twins.items()
    )


def caution_messages(backtest: Backtest) -> list[str]:
    """Return what `evaluate` warns of: these checks' alarms, and an unpaid fee however small."""
    alarms = [_tiny_trades(backtest, _JITTER), _duplicates(backtest.instruments)]
    messages = [each.detail for each in alarms if each.status in ALARMS]
    unpaid = _opening_fees(backtest, _UNPAID)
    return [*messages, unpaid.detail] if unpaid.observed else messages


def _judge_share(name: str, share: float, limit: Limit, found: str, advice: str) -> Check:
    status = limit.grade(share)
    threshold = limit.threshold(status)
    detail = f"{found}. The limit is {percent(threshold or 0.0)}."
    detail += "" if status is Status.PASS else f" {advice}"
    return Check(name, status, detail, share, threshold=threshold, advice=advice)


def find_twins(instruments: Sequence[Instrument]) -> dict[str, str]:
    """Map each instrument whose returns repeat an earlier one's to that earlier one."""
    found: dict[str, str] = {}
    # Twins have the same length and total growth, so few pairs need comparing in full.
    originals: defaultdict[tuple[int, int], list[Instrument]] = defaultdict(list)
    for each in instruments:
        if (n := len(each.prices)) < 2:
            continue
        growth = round((math.log(each.prices[-1]) - math.log(each.prices[0])) / _SAME_PRICES)
        rivals = [one for step in (-1, 0, 1) for one in originals.get((n, growth + step), ())]
        if twin := next((rival for rival in rivals if _same(rival, each)), None):
            found[each.name] = twin.name
        else:
            originals[n, growth].append(each)
    return found


def _same(one: Instrument, other: Instrument) -> bool:
    ratio = one.prices / other.prices
    return bool(np.ptp(ratio) <= _SAME_PRICES * ratio[0])
