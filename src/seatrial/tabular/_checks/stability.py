"""Does the model work as well in every period of the test rows?"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._render import charts
from seatrial._stats.means import ALPHA, group_means, narrowed, ratio, z_score
from seatrial._verdict import ALARMS
from seatrial._words import count
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    around,
    conclude,
    declare,
    excess,
    inconclusive,
    rule_out,
    skip,
    worst_first,
)
from seatrial.tabular._checks.bias import Bias, no_bias_test
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._checks.clearing import CLEARED_SHARE
from seatrial.tabular._core.bins import level_bins, quantile_bins
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.edges import rounded_labels

SKILL_LIMIT = Limit(warn=0.25, fail=0.50)
_MOST_PERIODS, _PARTS = 24, 12
_FEWEST_ROWS, _FEWEST_EVENTS = 30, 5
_RUNS_NAMED = 3
# A fall in ranking skill is a share of the other periods' skill, or of this if that is less.
LEAST_SKILL = 0.1


@dataclass(frozen=True, eq=False)
class _Runs:
    """The periods, and every run of consecutive ones that leaves enough rows to compare with."""

    codes: Ints
    names: list[str]
    starts: Ints
    stops: Ints

    def inside(self, sums: Floats | Ints) -> Floats:
        running = np.r_[0, np.cumsum(sums)]
        return np.asarray(running[self.stops] - running[self.starts])

    def outside(self, sums: Floats | Ints) -> Floats:
        return np.asarray(sums.sum() - self.inside(sums))

    @property
    def rows(self) -> Floats:
        return self.inside(np.bincount(self.codes).astype(np.float64))

    @property
    def must_clear(self) -> Ints:
        shares = self.rows / len(self.codes)
        return np.flatnonzero(np.minimum(shares, 1 - shares) >= min(CLEARED_SHARE, shares.max()))

    def words(self, run: int, time: Any) -> str:
        first, last = self.names[self.starts[run]], self.names[self.stops[run] - 1]
        span = f"is {first}" if first == last else f"is from {first} to {last}"
        return f"{time} {span} ({count(int(self.rows[run]), 'row')})"


@declare(SKILL_LIMIT, keys=["skill", "bias"])
def stability(case: ModelCase, limit: Limit) -> Check:
    """Compare each run of periods with the others, in how well it is ranked and in its bias."""
    test = case.test
    if test.times is None:
        return skip("stability", "No time column was named. Give time=, or --time.")
    if test.times.nunique() < 2:
        return skip("stability", f"The test rows all have the same {case.time}.")
    runs = _runs(*_periods(test.times))
    if not len(runs.starts):
        return inconclusive("stability", f"It needs two periods of {_FEWEST_ROWS} test rows.")
    outputs = range(test.n_outputs if no_bias_test(case) is None else 0)
    alpha = ALPHA / (len(runs.starts) * (1 + 2 * len(outputs)))
    skill, by_period = _skill(case, runs, limit, alpha)
    biases = worst_first((_bias(case, runs, k, limit, alpha) for k in outputs), limit)
    table = _table(case, runs, by_period)
    chart = charts.line(
        [row["period"] for row in table],
        [row[_skill_name(case)] for row in table],
        title="Ranking skill by period",
        x_title=str(case.time),
        y_title=_skill_name(case),
        points=True,
    )
    return conclude(
        "stability",
        [*skill, *biases[:1]],
        passed=f"The model holds up across {count(len(runs.names), 'period')}",
        evidence={"table": table, "explore": "suite.diagnose_accuracy_table()"},
        charts={"periods": chart},
        method="Every run of consecutive periods is set against the others. Skill is the "
        f"{_skill_name(case)} within each period, which a change in the level of the target "
        "leaves alone. A bias that all periods share is left to the calibration check.",
        advice="Find out what changed then: a feed, a definition or the population.",
        blind_spot="A fault in a stretch too short to show it, or in the whole test set.",
    )


def _periods(times: pd.Series[Any]) -> tuple[Ints, list[str]]:
    """Cut dates by the finest calendar unit that gives few periods, and numbers by their rank."""
    keys = None
    names: list[str] = []
    if kind_of(times) == "datetime":
        local = pd.DatetimeIndex(times).tz_localize(None)
        hours, distinct = pd.factorize(local.floor("h"), sort=True)
        for unit in ("h", "D", "W", "M", "Q", "Y"):
            codes, periods = pd.factorize(pd.DatetimeIndex(distinct).to_period(unit), sort=True)
            # Midnights are days, and the first days of months are months.
            if 2 <= len(periods) <= _MOST_PERIODS and len(names) in (0, len(periods)):
                keys, names = codes[hours], [str(period) for period in periods]
    if keys is None:
        if has_few_values(times, _MOST_PERIODS):
            bins = level_bins(times)
            keys, names = bins.codes(times), bins.labels
        else:
            ranges = quantile_bins(times, _PARTS)
            keys, names = ranges.codes(times), rounded_labels(ranges, as_numbers(times))
    # A period too small to name joins the one before it.
    named = np.bincount(keys, minlength=len(names)) >= FEWEST_ROWS
    merged = np.maximum(np.cumsum(named) - 1, 0)
    return merged[keys], [name for name, kept in zip(names, named, strict=True) if kept]


def _runs(codes: Ints, names: list[str]) -> _Runs:
    starts, stops = np.triu_indices(len(names) + 1, 1)
    rows = _Runs(codes, names, starts, stops).rows
    kept = np.minimum(rows, len(codes) - rows) >= _FEWEST_ROWS
    return _Runs(codes, names, starts[kept], stops[kept])


def _skill_name(case: ModelCase) -> str:
    return "rank correlation" if case.classes is None else "Gini"


def _centred_ranks(values: Floats, codes: Ints, weight: Floats | None) -> Floats:
    ranks = as_numbers(pd.Series(values).groupby(codes).rank(pct=True))
    return np.asarray(
        ranks - np.nan_to_num(group_means(ranks, weight, codes, codes.max() + 1))[codes]
    )


def _skill(
    case: ModelCase, runs: _Runs, limit: Limit, alpha: float
) -> tuple[list[Finding], Floats]:
    """Judge the slope of the predictions' ranks on the outcomes', which for an event is Gini."""
    test, codes = case.test, runs.codes
    ranking = case.ranking(test).reshape(len(test), -1)
    products, squares = np.zeros((2, len(test)))
    for k in range(test.n_outputs):
        outcome = _centred_ranks(test.output(k)[0], codes, test.weight)
        score = _centred_ranks(ranking[:, k], codes, test.weight)
        products, squares = products + outcome * score, squares + outcome**2
    w = 1.0 if test.weight is None else test.weight
    top, bottom = np.bincount(codes, w * products), np.bincount(codes, w * squares)
    by_period = ratio(top, bottom)
    error = products - np.nan_to_num(by_period)[codes] * squares
    # Per unit of outcome, since a period with few events cannot show its own noise.
    usual = ratio(((w * error) ** 2).sum(), (w * w * squares).sum())
    noise = np.fmax(
        np.bincount(codes, (w * error) ** 2), usual * np.bincount(codes, w * w * squares)
    )
    noise *= test.design.inflation(error)

    own, rest = (ratio(part(top), part(bottom)) for part in (runs.inside, runs.outside))
    own_noise, rest_noise = (
        ratio(part(noise), part(bottom) ** 2) for part in (runs.inside, runs.outside)
    )
    scale = np.fmax(rest, LEAST_SKILL)
    lost = (rest - own) / scale
    margin = z_score(alpha) * np.sqrt(own_noise + rest_noise) / scale
    if case.classes is not None or case.size[1] != "test rows":
        is_event = test.y != np.median(test.y)
        events = np.bincount(codes, is_event)
        margin[np.minimum(runs.inside(events), runs.outside(events)) < _FEWEST_EVENTS] = np.inf
    margin, lost = np.where(np.isnan(lost + margin), np.inf, margin), np.nan_to_num(lost)
    worst = lost + narrowed(margin, alpha)

    def judge(run: int) -> Finding:
        wording = (
            f"Where {runs.words(run, case.time)}, the {_skill_name(case)} is {own[run]:z.2f}, "
            f"against {rest[run]:z.2f} in the other periods: the share of skill lost is {{}}"
        )
        return excess("skill", wording, lost[run], around(lost[run], margin[run]), limit)

    if found := list(islice(_alarms(runs, judge, ratio(lost, margin), lost - margin), _RUNS_NAMED)):
        return found, by_period
    run = _least_clear(runs, worst)
    return [rule_out(judge(run), limit, worst[run], case.size)], by_period


def _bias(case: ModelCase, runs: _Runs, k: int, limit: Limit, alpha: float) -> Finding:
    test, n_periods = case.test, len(runs.names)
    # A period holds too few blocks of its own, so their effect is taken from all the periods.
    bias = Bias(case, replace(test, blockings=()), k)
    residual = bias.observed - bias.expected
    centres = np.nan_to_num(group_means(residual, test.weight, runs.codes, n_periods))
    inflation = test.design.inflation(residual - centres[runs.codes])
    totals = bias.totals(runs.codes, n_periods, alpha)
    totals = replace(totals, seen=totals.seen * inflation, implied=totals.implied * inflation)
    gaps = bias.gaps(totals.apply(runs.inside), alpha, rest=totals.apply(runs.outside))

    def judge(run: int) -> Finding:
        opening = f"The model {gaps.direction(run)} where {runs.words(run, case.time)}"
        return gaps.finding(run, "bias", opening, limit)

    if found := next(_alarms(runs, judge, gaps.strength, gaps.low), None):
        return found
    run = _least_clear(runs, gaps.worst)
    return gaps.cleared(run, judge(run), limit, case.size)


def _alarms(
    runs: _Runs, judge: Callable[[int], Finding], strength: Floats, low: Floats
) -> Iterator[Finding]:
    """Yield alarms that share no period. The furthest from chance marks a fault's own periods."""
    named = np.zeros(len(runs.names), dtype=bool)
    for run in np.argsort(-np.nan_to_num(strength), kind="stable"):
        periods = named[runs.starts[run] : runs.stops[run]]
        if low[run] > 0 and not periods.any() and (found := judge(run)).status in ALARMS:
            periods[:] = True
            yield found


def _least_clear(runs: _Runs, worst: Floats) -> int:
    among = runs.must_clear if len(runs.must_clear) else np.arange(len(worst))
    return int(among[np.argmax(np.nan_to_num(worst[among], nan=np.inf))])


def _table(case: ModelCase, runs: _Runs, skills: Floats) -> list[dict[str, Any]]:
    test = case.test
    columns = {_skill_name(case): skills}
    if test.n_outputs == 1 and not case.model.has_scores_only:
        for title, values in zip(("actual", "expected"), test.output(0), strict=True):
            columns[title] = group_means(values, test.weight, runs.codes, len(runs.names))
    rows = np.bincount(runs.codes)
    return [
        {"period": name, "rows": int(rows[code])}
        | {title: float(values[code]) for title, values in columns.items()}
        for code, name in enumerate(runs.names)
    ]
