"""Do the rating grades default as predicted, in their order, with the rows spread among them?"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._render import charts
from seatrial._stats import grades as backtests
from seatrial._stats.means import ALPHA, CLEARING, group_means, ratio
from seatrial._verdict import ALARMS, rank
from seatrial._words import count, number, p_value, show_label
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    conclude,
    declare,
    finding,
    inconclusive,
    rule_out,
)
from seatrial.tabular._checks.case import ModelCase
from seatrial.tabular._core.columns import factorize, has_order
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._core.rows import Rows

_ORDER, _CONCENTRATION = "order", "concentration"
_RECALIBRATE = "Recalibrate a grade that is too optimistic."
_ADVICE = {
    _ORDER: "Merge the grades that are out of order, or redraw their bounds.",
    _CONCENTRATION: "Split the largest grade.",
}
_LARGEST_SHARE = Limit(warn=0.5)
# A pass rules a fault out in any run of grades that holds this share of the rows.
_SHARE_CLEARED = 0.25
_CHART_ALPHA = 0.025


@dataclass(frozen=True, eq=False)
class _Tally:
    """Figures for each group of rows, safest first.

    `size` is how many plain rows its weights are worth, and `blocked_size` allows for blocks too.
    """

    names: list[str]
    rows: Ints
    events: Ints
    share: Floats
    observed: Floats
    predicted: Floats
    size: Floats
    blocked_size: Floats

    def bounds(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the least and the greatest rate of each group that chance allows."""
        size = self.blocked_size
        return backtests.jeffreys_bounds(self.observed * size, size, alpha)


def _keys(case: ModelCase) -> list[str]:
    levels = [x for rows in case.samples for x in rows.frame.get(case.grade, pd.Series()).unique()]
    return [*map(show_label, levels), _ORDER, _CONCENTRATION]


@declare(Limit(warn=1.2, fail=1.5), keys=_keys)
def grades(case: ModelCase, limit: Limit) -> Check:
    """Backtest each grade's default rate, and test the grades' order and concentration."""
    test, has_rates = case.test, case.model.has_probabilities
    codes, levels, n_small = _graded(case)
    if not levels:
        return inconclusive("grades", f"No grade has {FEWEST_ROWS} test rows. Test on more.")
    if (codes < 0).any():
        test, codes = test.take(np.flatnonzero(codes >= 0)), codes[codes >= 0]
    tally = _tally(test, codes, list(map(show_label, levels)), has_rates)
    counts = tally.observed * tally.size, tally.size, tally.predicted
    frame = pd.DataFrame(
        {
            "rows": tally.rows,
            "events": tally.events,
            "predicted": tally.predicted,
            "observed": tally.observed,
            "binomial_p": backtests.binomial_p(*counts),
            "jeffreys_p": backtests.jeffreys_p(*counts),
        },
        index=pd.Index(levels, name="grade"),
    )
    statistics = dict.fromkeys(["hosmer_lemeshow", "spiegelhalter"], (math.nan, math.nan))
    findings = [*_order(tally), _concentration(tally)]
    caveat = f"{count(n_small, 'grade')} of under {FEWEST_ROWS} rows went untested. " * bool(
        n_small
    )
    own: list[Finding] = []
    if has_rates:
        statistics = {
            "hosmer_lemeshow": backtests.hosmer_lemeshow(*counts),
            "spiegelhalter": backtests.spiegelhalter(*case.test.output(0), case.test.weight),
        }
        own = _backtests(tally, limit, len(levels))
        ranked = sorted(zip(own, frame["jeffreys_p"], strict=True), key=lambda each: each[1])
        findings = [*(each for each, _ in ranked), *findings]
        if all(each.status is Status.PASS for each in own):
            findings += _unresolved(test, codes, tally, limit)
    else:
        caveat += "Without probabilities, there is no predicted rate to backtest."
    herfindahl = float((tally.share**2).sum())
    return conclude(
        "grades",
        findings,
        passed="The grades are in order, and none holds most of the rows"
        + ". No grade defaults materially more than predicted" * has_rates,
        caveat=caveat.strip(),
        ordered=True,
        evidence={
            "grades": frame,
            **{name: value for name, (value, _) in statistics.items()},
            **{f"{name}_p": p for name, (_, p) in statistics.items()},
            "herfindahl": herfindahl,
            "table": _table(tally, frame, own),
            "summary": _summary(statistics, len(levels), herfindahl),
        },
        charts=_charts(tally),
        method="The binomial and Jeffreys p-values are one-sided, against too many defaults, and "
        "unadjusted. They, Hosmer–Lemeshow and Spiegelhalter's test take defaults to be "
        "independent: where defaults are correlated, as in a downturn, the p-values are too small. "
        "An alarm needs Jeffreys' bound to exclude the predicted rate, allowing for the number of "
        "grades and for any time or group that was given. Grades that are plain text are ranked by "
        "their mean prediction. Bars are 95% intervals.",
        advice=" ".join(
            dict.fromkeys(_ADVICE.get(x.key, _RECALIBRATE) for x in findings if x.status in ALARMS)
        ),
        blind_spot="A fault in grades that together hold under a quarter of the rows. A grade that "
        "is too cautious raises no alarm here.",
    )


def _graded(case: ModelCase) -> tuple[Ints, list[Any], int]:
    """Return each row's grade, the grades from the safest, and how many are too small (code -1)."""
    test, column = case.test, case.test.frame[case.grade]
    codes, levels = factorize(column)
    rows = np.bincount(codes if test.weight is None else codes[test.weight > 0], None, len(levels))
    kept = np.flatnonzero(rows >= FEWEST_ROWS)
    risk = group_means(case.ranking(test), test.weight, codes, len(levels))[kept]
    if not has_order(column):
        # The alphabet would put A before AA.
        kept = kept[np.argsort(risk, kind="stable")]
    elif (
        np.argsort(np.argsort(risk, kind="stable")) * (np.arange(len(kept)) * 2 + 1 - len(kept))
    ).sum() < 0:
        kept = kept[::-1]
    position = np.full(len(levels), -1)
    position[kept] = np.arange(len(kept))
    return position[codes], [levels[k] for k in kept], len(levels) - len(kept)


def _tally(test: Rows, codes: Ints, names: list[str], has_rates: bool) -> _Tally:
    n, (y, f) = len(names), test.output(0)
    weight = np.ones(len(y)) if test.weight is None else test.weight
    mass, rows = np.bincount(codes, weight, n), np.bincount(codes, minlength=n)
    observed = group_means(y, test.weight, codes, n)
    # The rows that would give the rate its variance: under sampling by outcome, Kish's is far off.
    scatter = np.bincount(codes, (weight * (y - observed[codes])) ** 2, n)
    size = ratio(observed * (1 - observed) * mass**2, scatter)
    size = np.where(size > 0, size, mass**2 / np.bincount(codes, weight**2, n))
    size = rows.astype(np.float64) if test.weight is None else size
    inflation = np.minimum(test.design.means(y, codes, n).inflation, rows)
    return _Tally(
        names=names,
        rows=rows,
        events=np.bincount(codes[y == 1], minlength=n),
        share=np.asarray(mass / mass.sum(), np.float64),
        observed=observed,
        predicted=group_means(f, test.weight, codes, n) if has_rates else np.full(n, np.nan),
        size=size,
        blocked_size=size / inflation,
    )


def _rate(share: float) -> str:
    return f"{share:.2%}" if share < 0.1 else f"{share:.1%}"


def _backtests(tally: _Tally, limit: Limit, n_tests: int) -> list[Finding]:
    findings = []
    lows, highs = tally.bounds(ALPHA / n_tests)
    for k, name in enumerate(tally.names):
        # A rate of 0 is wrong beyond any limit once there is a default.
        value, low, high = np.array([tally.observed[k], lows[k], highs[k]]) / max(
            tally.predicted[k], 1e-9
        )
        wording = (
            f"Grade {name} has {count(int(tally.events[k]), 'default')} in "
            f"{count(int(tally.rows[k]), 'row')}, {_rate(tally.observed[k])} against a predicted "
            f"{_rate(tally.predicted[k])}: actual over expected is {{}}"
        )
        status = limit.grade(value, low) if low > 1 else Status.PASS
        findings.append(finding(name, wording, value, (low, high), limit, status=status))
    return findings


def _unresolved(test: Rows, codes: Ints, tally: _Tally, limit: Limit) -> list[Finding]:
    """Judge runs of neighbouring grades, since a safe grade alone seldom has defaults enough."""
    runs = _runs(tally.share)
    findings = []
    for first, last in runs:
        name = " to ".join(dict.fromkeys(tally.names[k] for k in (first, last)))
        outside = (codes < first) | (codes > last)
        names = [name, "the rest"][: 1 + int(outside.any())]
        pooled = _tally(test, outside.astype(np.intp), names, has_rates=True)
        found = _backtests(pooled, limit, len(runs))[0]
        worst = float(ratio(pooled.bounds(CLEARING)[1], pooled.predicted)[0])
        found = rule_out(found, limit, worst, (len(test), "test rows"), sound=1.0)
        findings.append((rank(found.status), -worst, replace(found, key=tally.names[first])))
    # The runs overlap, so one speaks for all.
    return [min(findings, key=lambda each: each[:2])[2]]


def _runs(shares: Floats) -> list[tuple[int, int]]:
    """Return the shortest run that must be cleared from each grade on, and up to each grade."""
    edges = np.r_[0, np.cumsum(shares)]
    least, n = _SHARE_CLEARED - 1e-9, len(shares)
    lasts = np.searchsorted(edges, edges[:-1] + least) - 1
    firsts = np.searchsorted(edges, edges[1:] - least, side="right") - 1
    runs = {
        *zip(range(n), lasts.tolist(), strict=True),
        *zip(firsts.tolist(), range(n), strict=True),
    }
    return sorted((first, last) for first, last in runs if first >= 0 and last < n)


def _order(tally: _Tally) -> list[Finding]:
    """Find the safer grade that most clearly defaults more than a riskier one."""
    safer, riskier = np.triu_indices(len(tally.names), 1)
    if not len(safer):
        return []
    rate, (low, high) = tally.observed, tally.bounds(ALPHA / len(safer))
    gaps = rate[safer] - rate[riskier]
    # Newcombe's way to join the bounds of two rates.
    margins = np.hypot((rate - low)[safer], (high - rate)[riskier])
    k = int(np.argmax(np.nan_to_num(ratio(gaps, margins))))
    a, b = safer[k], riskier[k]
    if not gaps[k] > margins[k]:
        return []
    detail = (
        f"The grades are out of order: {tally.names[a]} is rated safer than {tally.names[b]}, but "
        f"{_rate(rate[a])} of it defaults, against {_rate(rate[b])}"
    )
    interval = (
        float(gaps[k] - margins[k]),
        float(gaps[k] + np.hypot(high[a] - rate[a], rate[b] - low[b])),
    )
    return [Finding(_ORDER, Status.WARN, detail, float(gaps[k]), interval, 0.0)]


def _concentration(tally: _Tally) -> Finding:
    k = int(tally.share.argmax())
    share = float(tally.share[k])
    size = np.array([tally.blocked_size.sum()])
    low, high = (float(x[0]) for x in backtests.jeffreys_bounds(share * size, size, ALPHA))
    status = _LARGEST_SHARE.grade(low)
    wording = f"Grade {tally.names[k]} is the largest, with a share of the rows of {{}}"
    return finding(_CONCENTRATION, wording, share, (low, high), _LARGEST_SHARE, status=status)


def _summary(statistics: dict[str, tuple[float, float]], n_grades: int, herfindahl: float) -> str:
    spread = (
        f"The Herfindahl index is {herfindahl:.3f}, where equal grades would give "
        f"{1 / n_grades:.3f}."
    )
    (chi, chi_p), (z, z_p) = statistics.values()
    if math.isnan(chi):
        return spread
    return (
        f"Hosmer–Lemeshow is {number(chi)} on {n_grades} degrees of freedom "
        f"(p {p_value(chi_p, '= ')}), and Spiegelhalter's z is {z:z.2f} (p {p_value(z_p, '= ')}). "
        f"These tests take defaults to be independent. {spread}"
    )


def _table(tally: _Tally, frame: pd.DataFrame, findings: list[Finding]) -> list[dict[str, str]]:
    table = []
    for k, name in enumerate(tally.names):
        row = {
            "grade": name,
            "rows": f"{tally.rows[k]:,}",
            "share": f"{tally.share[k]:.1%}",
            "defaults": f"{tally.events[k]:,}",
            "default rate": _rate(tally.observed[k]),
        }
        if findings:
            row |= {
                "predicted (PD)": _rate(tally.predicted[k]),
                "actual / expected": f"{findings[k].observed:.2f}",
                "binomial p": p_value(frame["binomial_p"].iloc[k]),
                "Jeffreys p": p_value(frame["jeffreys_p"].iloc[k]),
                "alarm": "none" if findings[k].status is Status.PASS else findings[k].status.value,
            }
        table.append(row)
    return table


def _charts(tally: _Tally) -> dict[str, charts.Chart]:
    names, (low, high) = tally.names, tally.bounds(_CHART_ALPHA)
    x = charts.channel(
        "x", "ordinal", "Grade, safest first", axis={"labelAngle": 0, "labelOverlap": True}
    )
    y = charts.channel("y", "quantitative", "Default rate", axis={"format": "~%"})
    lines = {"actual": tally.observed, "predicted": tally.predicted}
    lines = {name: rates for name, rates in lines.items() if not np.isnan(rates).all()}
    colours = {"domain": list(lines), "range": [charts.BLACK, charts.PALETTE[1]][: len(lines)]}
    points = charts.layer(
        {"type": "line", "point": True, "strokeWidth": 1.2},
        {
            "x": names * len(lines),
            "y": np.concatenate(list(lines.values())),
            "series": [name for name in lines for _ in names],
        },
        x=x,
        y=y,
        color=charts.channel("series", "nominal", None, scale=colours),
    )
    spans: dict[str, Any] = {"x": names, "y": low, "high": high}
    bars = charts.layer(
        {"type": "rule", "color": charts.BLACK}, spans, x=x, y=y, y2={"field": "high"}
    )
    shares = charts.layer(
        {"type": "bar", "color": charts.BLUE},
        {"x": names, "y": tally.share},
        x=x,
        y={**y, "title": "Share of the rows"},
    )
    return {
        "rates": charts.layered(points, bars, title="Default rate by grade", height=200),
        "shares": charts.layered(shares, title="Concentration", height=200),
    }
