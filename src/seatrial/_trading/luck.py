"""Whether chance could have given a Sharpe ratio, in as many tries as were made."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from seatrial._arguments import require_number
from seatrial._stats.performance import ZTest, expected_best, probabilistic_sharpe, sharpe_test
from seatrial._stats.search import sharpe_ratios
from seatrial._trading.streams import Stream
from seatrial._verdict import Trial
from seatrial._words import count, date_label, estimate, number
from seatrial.checks import Check, Limit, Status

LUCK = Limit(fail=0.05)

_ADVICE = "The result may be luck; it needs more history or unrelated instruments."
_NO_PROFIT = "There is no profit to tell from luck."


def luck(stream: Stream, limit: Limit) -> Check:
    """Test the Sharpe ratio against zero. The limit is a significance level."""
    returns, sharpe = stream.returns.to_numpy(), stream.sharpe
    over = f"over {count(len(returns), 'bar')}"
    finding = (
        f"The {stream.called} is {estimate(sharpe.value, sharpe.interval())} {over}"
        if sharpe.value or sharpe.error
        else f"The returns do not vary {over}, so the {stream.called} is 0"
    )
    runner_up = np.sort(returns)[-2:][0]
    capped = sharpe_test(np.minimum(returns, runner_up), stream.periods_per_year)
    # A huge gain also swells the deviation, so capping it can raise the ratio.
    tested = max(sharpe, capped, key=ZTest.p_value)
    if tested is capped and capped.value < 0.9 * sharpe.value > 0:
        is_dated = stream.returns.index.dtype.kind == "M"
        when = f", {date_label(stream.returns.idxmax())}," if is_dated else ""
        finding += f", or {capped.value:z.2f} with its best bar{when} cut to the next best"
    advice = _ADVICE if sharpe.value > 0 else _NO_PROFIT
    check = judge_significance("luck", tested, stream, limit, finding=finding, advice=advice)
    confidence = _published_ratios(stream)
    detail = check.detail
    if stream.family is not None and confidence:
        said = f" The deflated Sharpe ratio is {confidence['deflated_sharpe']:.2f}."
        detail = detail.removesuffix(f" {advice}") + said
        detail += "" if check.status is Status.PASS else f" {advice}"
    return replace(
        check,
        detail=detail,
        observed=sharpe.value,
        interval=sharpe.interval(),
        evidence={
            "sharpe": sharpe.value,
            "sharpe_with_best_bar_capped": capped.value,
            **check.evidence,
            **confidence,
        },
        method="The Sharpe ratio of the net returns is tested on Student's t, with an error that "
        "allows for skew, fat tails and autocorrelation, and again with the best return cut to "
        "the next best. With p the weaker result, 1 − (1 − p)^trials is held to the limit; a "
        "bootstrap says how many independent trials a family of variants is worth. The threshold "
        "is the Sharpe ratio that would just pass, and the interval is 95%.",
        blind_spot=f"Variants tried beyond the {stream.trials:,} declared, and rare losses that "
        "these bars never met.",
    )


def judge_significance(
    name: str, figure: ZTest, stream: Stream, limit: Limit, *, finding: str, advice: str
) -> Check:
    """Return the check that a figure of the stream is above zero, given the search behind it."""
    trials = stream.independent_trials(limit.threshold(Status.PASS) or 0.0)
    p_value = figure.p_value(trials)
    status = limit.grade(p_value)
    level = limit.threshold(status) or 0.0
    chance = f"p = {number(p_value, 2)}" if p_value >= 1e-4 else "p < 0.0001"
    search = f"trials={stream.trials}"
    if stream.family is not None:
        search = f"{count(stream.trials, 'variant')}, worth {number(trials, 2)} independent"
    detail = f"{finding}; {chance} with {search}, against a limit of {level:g}."
    return Check(
        name,
        status,
        detail if status is Status.PASS else f"{detail} {advice}",
        observed=figure.value,
        interval=figure.interval(),
        threshold=figure.hurdle(level, trials) if figure.error else None,
        evidence={
            "standard_error": figure.error,
            "p_value": figure.p_value(),
            "adjusted_p_value": p_value,
            "level": level,
            "trials": stream.trials,
            "effective_trials": trials,
            "n_returns": len(stream.returns),
        },
        advice=advice,
    )


def require_significance_levels(trial: Trial, *checks: str) -> None:
    """Refuse a limit of these checks that is no probability."""
    for name in checks:
        for level in trial.limit(name).levels.values():
            require_number(level, f"limits[{name!r}]", "(0, 1)")


def _published_ratios(stream: Stream) -> dict[str, float]:
    """Return the probabilistic and deflated Sharpe ratios, which take bars as independent."""
    returns = stream.returns.to_numpy()
    if not stream.sharpe.error:
        return {}
    standardised = (returns - returns.mean()) / returns.std()
    moments = (
        stream.sharpe.value / math.sqrt(stream.periods_per_year),
        len(returns),
        float(np.mean(standardised**3)),
        float(np.mean(standardised**4)),
    )
    # Without a family, the variants are taken to scatter as null ratios do.
    variance = 1 / (len(returns) - 1)
    if stream.family is not None and stream.family.shape[1] > 1:
        variance = float(sharpe_ratios(stream.family.to_numpy()).var(ddof=1))
    return {
        "probabilistic_sharpe": probabilistic_sharpe(*moments),
        "deflated_sharpe": probabilistic_sharpe(*moments, expected_best(stream.trials, variance)),
    }
