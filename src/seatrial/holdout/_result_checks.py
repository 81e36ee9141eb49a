"""The checks that any traded result gets, whether a rule or a backtester made it."""

from __future__ import annotations

from dataclasses import replace

from seatrial import _trading
from seatrial._arguments import require_number
from seatrial._stats.performance import alpha_and_beta
from seatrial._stats.serial import newey_west_lags
from seatrial._verdict import Trial
from seatrial.checks import Check, Limit, declare, skip
from seatrial.holdout._hindsight import hindsight
from seatrial.holdout._outcome import TradedCase
from seatrial.holdout._price_quality import price_quality
from seatrial.holdout._selection import selection


@declare(_trading.LUCK)
def luck(case: TradedCase, limit: Limit) -> Check:
    return _trading.luck(case.stream, limit)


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


def require_levels(trial: Trial) -> None:
    """Refuse a significance level that is no probability."""
    for name in ("luck", "beats_holding"):
        for level in trial.limit(name).levels.values():
            require_number(level, f"limits[{name!r}]", "(0, 1)")


RESULT_CHECKS = (luck, selection, beats_holding, hindsight, tradeability, price_quality)
