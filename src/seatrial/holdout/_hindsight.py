"""The check for knowledge of the future that came by another road than the prices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from seatrial._arrays import Bools, Floats
from seatrial._series.frequency import TRADING_DAYS
from seatrial._stats.performance import mean_test
from seatrial._words import estimate, number
from seatrial.checks import Check, Finding, Limit, Status, declare
from seatrial.holdout._outcome import Holding, Pool, TradedCase

#: The Sharpe ratio that is beyond belief for one instrument's daily bars.
_BELIEVABLE = Limit(warn=3.0, fail=6.0)
#: The correlation with real returns of positions that never saw them.
_FOLLOWING = Limit(warn=0.05, fail=0.3)
#: How much more often the side is right than the prices' own persistence explains.
_TIMING = Limit(warn=0.12, fail=0.2)
# An accusation of cheating must be far beyond chance.
_CHANCE, _ERRORS = 1e-5, 4.0


@declare(_BELIEVABLE, keys=("replaced_prices", "alignment", "sharpe", "stored_model"))
def hindsight(case: TradedCase, limit: Limit) -> Check:
    """Look for positions that know their returns, and for a Sharpe ratio beyond belief."""
    judged = [_believable(case, limit)]
    if case.pool is not None:
        signs = _following(case.holdings, case.pool), _alignment(case.holdings, case.pool)
        judged += [each for each in signs if each is not None]
    first = judged[0]
    check = Check(
        "hindsight",
        Status.PASS,
        ". ".join(each.detail for each in judged) + ".",
        first.observed,
        first.interval,
        first.threshold,
        evidence={each.key: each.observed for each in judged},
        headline=f"{first.detail}.",
        method="The rule runs again on shuffled bars, where its positions must not correlate with "
        "the real returns. Positions and trades must not be on the right side of just the next "
        "return far more often than the last return is. The Sharpe ratio's interval is held to a "
        "limit that grows with the bars in a year and with diversification.",
        advice="Look for positions that are one bar early, a model that was fitted on these "
        "bars, or stored results."
        + ("" if case.knows_cash else " If the returns are mostly interest, give risk_free."),
        blind_spot="A little foresight, which looks like skill, and values tuned in hindsight.",
    )
    alarms = [each for each in judged if each.status is not Status.PASS]
    if case.stored_model:
        detail = (
            f"The rule comes with a fitted {case.stored_model}, so no bar is known to be held out "
            "from it. Fit it in a method fit(bars) of the rule"
        )
        alarms.append(Finding("stored_model", Status.INCONCLUSIVE, detail))
    # Each sign alone may have an innocent cause. Two do not.
    if len(alarms) > 1:
        alarms = [replace(each, status=Status.FAIL) for each in alarms]
    is_accused = any(each.key == "replaced_prices" for each in alarms)
    if not is_accused and any(each.balked for each in case.holdings):
        detail = (
            "The rule raises an error on shuffled bars, as one that looks up stored results would. "
            "Let it take any prices"
        )
        alarms.append(Finding("replaced_prices", Status.INCONCLUSIVE, detail))
    return check.with_findings(alarms)


def _believable(case: TradedCase, limit: Limit) -> Finding:
    sharpe, periods = case.stream.sharpe, case.periods_per_year
    scale = max((periods / TRADING_DAYS) ** 0.25, 2 / 3) * _breadth(case)
    status = limit.grade(sharpe.interval()[0] / scale)
    threshold = scale * (limit.threshold(status) or 0.0)
    verdict = "is not believable" if status is not Status.PASS else "is believable"
    detail = (
        f"A Sharpe ratio of {estimate(sharpe.value, sharpe.interval())} {verdict} at {periods:g} "
        f"bars a year, where the limit is {number(threshold, 2)}"
    )
    return Finding("sharpe", status, detail, sharpe.value, sharpe.interval(), threshold)


def _breadth(case: TradedCase) -> float:
    """Return the factor by which spreading over instruments has raised the Sharpe ratio."""
    if case.pool is None or not (whole := case.stream.returns.std()):
        return 1.0
    apart = [
        (each.held[:-1] * each.earned)[judged].std(axis=0)
        for each, judged in zip(case.holdings, case.pool.judged, strict=True)
    ]
    most = math.sqrt(max(sum(np.count_nonzero(each) for each in apart), 1))
    return float(np.clip(np.mean([each.sum() for each in apart]) / whole, 1.0, most))


def _centred(values: Floats, judged: Bools) -> Floats:
    return np.asarray(values - values[judged].mean(axis=0))


def _following(holdings: Sequence[Holding], pool: Pool) -> Finding | None:
    if all(each.blind is None for each in holdings):
        return None
    pairs = [
        (
            _centred((0 * each.held if each.blind is None else each.blind)[:-1], judged),
            _centred(each.market.moves, judged),
        )
        for each, judged in zip(holdings, pool.judged, strict=True)
    ]
    products, held, moved = (
        pool.judged_mean([(pair[one] * pair[other]).sum(axis=1) for pair in pairs])
        for one, other in [(0, 1), (0, 0), (1, 1)]
    )
    # Centring a constant leaves only rounding.
    varies = held.mean() > 1e-20 and moved.mean() > 1e-24
    correlation = products.sum() / math.sqrt(held.sum() * moved.sum()) if varies else 0.0
    is_sure = varies and mean_test(products).p_value() < _CHANCE
    status = _FOLLOWING.grade(correlation) if is_sure else Status.PASS
    verb = "do not follow" if status is Status.PASS else "still follow"
    detail = (
        f"With the prices replaced, the positions {verb} the real future, with a correlation of "
        f"{correlation:z.2f}"
    )
    return Finding(
        "replaced_prices", status, detail, correlation, None, _FOLLOWING.threshold(status)
    )


def _alignment(holdings: Sequence[Holding], pool: Pool) -> Finding | None:
    signs = [np.sign(each.market.moves) for each in holdings]

    def right(sides: Sequence[Floats], later: Callable[[Floats], Floats]) -> tuple[float, float]:
        """Return how often the sides are those of the returns, by size, and the error of that."""
        calls = [side * later(sign) for side, sign in zip(sides, signs, strict=True)]
        net = pool.judged_mean([each.sum(axis=1) for each in calls])
        mass = pool.judged_mean([np.abs(each).sum(axis=1) for each in calls]).sum()
        if mass < 1e-9:
            return 0.5, math.inf
        return 0.5 + net.sum() / mass / 2, math.sqrt(net @ net) / mass / 2

    def same(sign: Floats) -> Floats:
        return sign

    def next_bar(sign: Floats) -> Floats:
        return np.concatenate([sign[1:], 0 * sign[:1]])

    # Stale and bouncing prices let anybody guess the next side from the last.
    persistence = 0.5 + abs(right(signs, next_bar)[0] - 0.5)
    found = []
    for what, sides in {
        "positions": [_centred(x.held[:-1], j) for x, j in zip(holdings, pool.judged, strict=True)],
        "trades": [np.diff(each.held[:-1], axis=0, prepend=0.0) for each in holdings],
    }.items():
        share, error = right(sides, same)
        usual = max(persistence, right(sides, next_bar)[0])
        surely = share - usual - _ERRORS * error
        status = _TIMING.grade(share - usual, surely) if surely > 0 else Status.PASS
        detail = f"{share:.0%} of the {what} are on the side of the very next return"
        if status is not Status.PASS:
            detail += f", where {usual:.0%} would be usual, as if they were a bar early"
        threshold = usual + (_TIMING.threshold(status) or 0.0)
        found.append(
            (
                status is not Status.PASS,
                surely,
                Finding("alignment", status, detail, share, None, threshold),
            )
        )
    _, surely, worst = max(found, key=lambda each: each[:2])
    return worst if math.isfinite(surely) else None
