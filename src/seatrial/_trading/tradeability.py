"""Whether a profit outlives a late fill and a realistic cost."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from seatrial._render import charts
from seatrial._stats.performance import mean_test, sharpe_terms, sharpe_test
from seatrial._trading.streams import Book
from seatrial._words import count, number
from seatrial.checks import Check, Finding, Limit, Status

#: The share of the Sharpe ratio that is left one bar late.
TRADEABILITY = Limit(warn=0.5, low_is_bad=True)
TRADEABILITY_KEYS = ("delay", "cost")

# About half the spread of the most liquid shares. It stands in for fees that were not given.
_LEAST_COST = 0.0001
# Lenient, since the fall must also be past the limit, and a late return is a noisy one.
_CHANCE = 0.1


def tradeability(book: Book, periods_per_year: float, limit: Limit) -> Check:
    """Give the Sharpe ratio at each delay and the break-even cost, and judge both."""
    sharpes = {
        delay: sharpe_test(np.asarray(book.net(delay)), periods_per_year).value
        for delay in book.delays
    }
    cost = book.break_even_cost
    check = Check(
        "tradeability",
        Status.SKIP,
        "There is no profit, even before fees, for a delay or a cost to take away.",
        evidence={
            "sharpe": sharpes[0],
            **{f"sharpe_delay_{delay}": sharpes[delay] for delay in book.delays[1:]},
            "break_even_cost": cost,
            "turnover": book.turnover(periods_per_year),
            "fees": book.fees,
        },
        method="Every position is taken one and two bars late, net of the same fees. The "
        "break-even cost is the profit before fees over the turnover.",
        advice="A profit that needs the very price that gave its signal may be the bid-ask "
        "bounce or a stale quote. Try prices at which you could deal, and set fees.",
        blind_spot="Market impact, the cost of borrowing, and limits on size.",
    )
    if not cost:
        return check
    findings = [_cost(cost, book.fees)]
    if len(sharpes) > 1:
        check = replace(check, charts={"delay": _chart(sharpes)})
        if sharpes[0] > 0:
            findings.insert(0, _delay(book, sharpes, limit))
    first, told = findings[0], ". ".join(each.detail for each in findings)
    unknown = "" if len(sharpes) > 1 else " Give prices to try a delay too."
    check = replace(
        check,
        status=Status.PASS,
        detail=f"{told}.{unknown}",
        observed=first.observed,
        threshold=first.threshold,
    )
    alarms = [each for each in findings if each.status is not Status.PASS]
    if [each.key for each in alarms] == ["cost"]:
        check = replace(check, advice="Trade less often, or where it costs less.")
    return check.with_findings(alarms)


def _delay(book: Book, sharpes: dict[int, float], limit: Limit) -> Finding:
    kept = sharpes[1] / sharpes[0]
    status, doubt = limit.grade(kept), ""
    threshold = limit.threshold(status)
    if status is not Status.PASS:
        prompt, late = (np.nan_to_num(sharpe_terms(np.asarray(book.net(n)), 1.0)) for n in (0, 1))
        if max(mean_test(prompt).p_value(), mean_test(prompt - late).p_value()) > _CHANCE:
            status, doubt = Status.INCONCLUSIVE, ", but chance could explain the fall"
    detail = (
        f"The Sharpe ratio of {sharpes[0]:z.2f} is {sharpes[1]:z.2f} one bar late and "
        f"{sharpes[2]:z.2f} two bars late, so one bar keeps {kept:z.0%}, against a limit of "
        f"{threshold or 0.0:.0%}{doubt}"
    )
    return Finding("delay", status, detail, kept, threshold=threshold)


def _cost(cost: float, fees: float) -> Finding:
    least = fees or _LEAST_COST
    against = f"{'fees' if fees else 'a least likely cost'} of {number(1e4 * least)} bp"
    detail = (
        f"The profit is gone at a cost of {number(1e4 * cost)} bp, against {against}"
        if math.isfinite(cost)
        else "Nothing is traded on these bars, so no cost takes the profit"
    )
    return Finding("cost", Status.WARN if cost <= least else Status.PASS, detail, cost, None, least)


def _chart(sharpes: dict[int, float]) -> charts.Chart:
    return charts.bar(
        [f"{count(delay, 'bar')} late" if delay else "On time" for delay in sharpes],
        sharpes.values(),
        title="Sharpe ratio when every trade is late",
        label_title=None,
        value_title="Sharpe ratio, net of fees",
    )
