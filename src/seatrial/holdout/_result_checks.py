"""The checks that any traded result gets, whether a rule or a backtester made it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from seatrial import _trading
from seatrial._options import option_name
from seatrial._stats.performance import alpha_and_beta
from seatrial._stats.serial import newey_west_lags
from seatrial.checks import Check, Limit, Status, declare, skip
from seatrial.holdout._hindsight import hindsight
from seatrial.holdout._outcome import TradedCase
from seatrial.holdout._price_quality import price_quality
from seatrial.holdout._selection import selection

# A year's interest that cash has often paid, and the volatility under which it decides a result.
_DEAR_CASH, _CASH_LIKE = 0.05, 0.03


@declare(_trading.LUCK)
def luck(case: TradedCase, limit: Limit) -> Check:
    check = _trading.luck(case.stream, limit)
    if check.status is Status.PASS and not case.knows_cash and _may_be_interest(case, limit):
        advice = f"Give {option_name('risk_free')}, as 0 if the returns are beyond cash already."
        detail = (
            f"{check.detail} But the returns are so steady that interest of {_DEAR_CASH:.0%} a "
            f"year or less would explain them. {advice}"
        )
        return replace(check, status=Status.INCONCLUSIVE, detail=detail, advice=advice)
    return check


def _may_be_interest(case: TradedCase, limit: Limit) -> bool:
    """Tell whether the capital in use moves as little as cash, and earns no more than it may."""
    stream, invested = case.stream, 1.0
    if case.pool is not None:
        invested = case.pool.judged_mean([x.held[:-1].sum(axis=1) for x in case.holdings]).mean()
    if stream.returns.std() * np.sqrt(case.periods_per_year) >= _CASH_LIKE * invested:
        return False
    beyond = stream.returns - invested * _DEAR_CASH / case.periods_per_year
    trials = int(stream.independent_trials(limit.threshold(Status.PASS) or 0.0))
    net = replace(stream, returns=beyond, trials=trials, family=None)
    return _trading.luck(net, limit).status is not Status.PASS


@declare(Limit(warn=0.05))
def beats_holding(case: TradedCase, limit: Limit) -> Check:
    if "holding" not in case.held_out:
        return skip("beats_holding", "There is nothing to compare with. Give benchmark or prices.")
    returns, holding = case.held_out["rule"].to_numpy(), case.held_out["holding"].to_numpy()
    alpha, beta = alpha_and_beta(returns, holding, case.periods_per_year)
    other = "the benchmark" if case.has_benchmark else "holding the instruments equally"
    low, high = alpha.interval()
    finding = (
        f"Beyond a beta of {beta:z.2f} to {other}, the rule earns "
        f"{alpha.value:z.1%} a year ({low:z.1%} to {high:z.1%})"
    )
    advice = "Nothing shows that the rule does better than a fixed position."
    check = _trading.judge_significance(
        "beats_holding", alpha, case.stream, limit, finding=finding, advice=advice
    )
    return replace(
        check,
        evidence={"alpha": alpha.value, "beta": beta, **check.evidence},
        method=f"The same returns are regressed on those of {other}. The intercept is "
        f"tested with Newey–West errors of {newey_west_lags(len(returns))} lags.",
        blind_spot="Exposure to anything but these instruments, and rare large losses.",
    )


@declare(_trading.TRADEABILITY, keys=_trading.TRADEABILITY_KEYS)
def tradeability(case: TradedCase, limit: Limit) -> Check:
    if case.book is None:
        return skip("tradeability", "The trades are not known. Give positions and prices.")
    return _trading.tradeability(case.book, case.periods_per_year, limit)


RESULT_CHECKS = (luck, selection, beats_holding, hindsight, tradeability, price_quality)
