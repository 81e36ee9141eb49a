"""Do outcomes happen as often, or run as high, as the model says?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial._render import charts
from seatrial._stats.means import ALPHA, CLEARING, group_means, z_score
from seatrial._verdict import ALARMS, rank
from seatrial._verdict.judging import grade_excess, scaled_limit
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
from seatrial.tabular._checks.bias import Bias, Gaps, Totals, no_bias_test
from seatrial.tabular._checks.case import ModelCase, deciles
from seatrial.tabular._core.disclosure import FEWEST_ROWS

BIAS_LIMIT = Limit(warn=0.10, fail=0.25)
# The bars of one decile are a guide for the eye; the verdict rests on all ten together.
_CHART_ALPHA = 0.025
# A band is the worst of many, so it may stray this many times as far as the whole.
_BAND_LENIENCE = 4
_BAND_FLOOR = 0.1
_FEWEST_BAND_ROWS = 30
_CLEARED_BAND = 0.25
_ADVICE = "Recalibrate on held-out rows, and look for resampling or weights in training."


@dataclass(frozen=True, eq=False)
class _Curve:
    finding: Finding
    predicted: Floats
    observed: Floats
    margin: Floats
    rows: Ints
    #: The bias that the limit allows.
    allowance: float


def _keys(case: ModelCase) -> dict[Any, Any]:
    """Let a waiver name a rare class, though its finding does not."""
    stored = case.labels or [case.target]
    return dict(zip([*stored, *(case.classes or stored)], stored * 2, strict=True))


@declare(BIAS_LIMIT, keys=_keys)
def calibration(case: ModelCase, limit: Limit) -> Check:
    """Compare predicted with observed: overall, by decile, and in each band of deciles."""
    if reason := no_bias_test(case):
        return skip("calibration", reason)
    if len(case.test) == 1:
        # The mean outcome would be that row's own.
        return inconclusive("calibration", "One test row shows nothing. It takes some hundreds.")
    outputs = range(case.test.n_outputs)
    judged = [_judge(case, k, limit) for k in outputs]
    findings = worst_first(judged, limit)
    worst = _curve(case, judged.index(findings[0]), findings[0], limit)
    scale = "as actual over expected" if case.is_relative else "in standard deviations"
    drawn = "bars are 95% intervals, and the band is the bias that the limit allows overall"
    if case.loss.level:
        drawn = "the band joins 95% intervals"
    return conclude(
        "calibration",
        findings,
        passed="Predictions do not stray from outcomes",
        ordered=True,
        evidence={
            "predicted": worst.predicted.tolist(),
            "observed": worst.observed.tolist(),
            "rows": worst.rows.tolist(),
            "explore": "suite.diagnose_residual_analysis(use_prediction=True)",
        },
        charts=_tail_chart(case) if case.loss.level else {"reliability": _chart(case, worst)},
        method=f"Bias is judged {scale}: overall, on average over the deciles of the prediction "
        "beyond what chance gives, and in each run of deciles, which may stray "
        f"{_BAND_LENIENCE} times as far. In the chart, {drawn}.",
        advice=_ADVICE if findings[0].status in ALARMS else "",
        blind_spot="Errors that cancel within a decile, and any bias within the interval shown.",
    )


def _judge(case: ModelCase, k: int, limit: Limit) -> Finding:
    """Return the worst of an output's three findings. Of equals, the plainest speaks."""
    test, bias = case.test, Bias(case, case.test, k)
    key = case.target if case.classes is None else case.class_name(k)
    of_class = "" if test.n_outputs == 1 else f" for class {key}"
    # Two sides, of three figures.
    alpha = ALPHA / (4 * test.n_outputs)
    whole = bias.by_group(np.zeros(len(test), np.intp), 1, alpha)
    by_decile = bias.totals(*deciles(test.output(k)[1]), alpha)
    found = judge_bias(whole, by_decile, key, of_class, limit, case.size, alpha)
    return min(found, key=lambda each: rank(each.status))


def judge_bias(
    whole: Gaps,
    by_decile: Totals,
    key: Any,
    of_class: str,
    limit: Limit,
    have: tuple[int, str],
    alpha: float,
) -> list[Finding]:
    """Judge some rows' bias from their sums: overall, and at level `alpha` by band and decile."""
    bias = whole.bias
    opening = f"In {count(int(whole.totals.rows[0]), 'row')}{of_class}"
    found = [whole.cleared(0, whole.finding(0, key, opening, limit), limit, have)]
    totals = by_decile.apply(lambda sums: sums[by_decile.mass > 0])
    if len(totals.mass) > 1:
        found += _worst_band(have, bias, totals, key, of_class, limit, alpha)
        opening = f"{opening}: {whole.words(0)}"
        found.append(_by_decile(have, bias, totals, key, opening, limit, alpha))
    return found


def _worst_band(
    have: tuple[int, str],
    bias: Bias,
    totals: Totals,
    key: Any,
    of_class: str,
    limit: Limit,
    alpha: float,
) -> list[Finding]:
    """Judge every run of deciles, since the safest may hold too few events one by one."""
    limit = scaled_limit(limit, _BAND_LENIENCE)
    starts, ends = np.triu_indices(len(totals.rows) + 1, 1)
    member = (starts[:, None] <= np.arange(len(totals.rows))) & (
        np.arange(len(totals.rows)) < ends[:, None]
    )
    runs = totals.apply(lambda sums: member @ sums)
    gaps = bias.gaps(runs, alpha / len(starts), floor=_BAND_FLOOR)
    share = runs.rows / totals.rows.sum()
    tested = np.flatnonzero((runs.rows >= _FEWEST_BAND_ROWS) & (share < 1))
    if not len(tested):
        return []
    ranks = [rank(grade_excess(gaps.size[at], gaps.low[at], limit)) for at in tested]
    at = int(tested[np.lexsort((-gaps.strength[tested], np.array(ranks)))[0]])
    is_alarm = grade_excess(gaps.size[at], gaps.low[at], limit) in ALARMS
    if not is_alarm and len(wide := tested[share[tested] >= _CLEARED_BAND]):
        at = int(wide[gaps.worst[wide].argmax()])
    elif not is_alarm:
        return []

    below = totals.rows[: starts[at]].sum() / totals.rows.sum()
    if starts[at] == 0 or ends[at] == len(totals.rows):
        band = f"the {'highest' if starts[at] else 'lowest'} {share[at]:.0%}"
    else:
        band = f"percentiles {100 * below:.0f} to {100 * (below + share[at]):.0f}"
    opening = f"In {band} of predictions{of_class} ({count(int(runs.rows[at]), 'row')})"
    return [gaps.cleared(at, gaps.finding(at, key, opening, limit), limit, have)]


def _by_decile(
    have: tuple[int, str],
    bias: Bias,
    totals: Totals,
    key: Any,
    opening: str,
    limit: Limit,
    alpha: float,
) -> Finding:
    """Judge the mean absolute gap, which sees predictions that are too spread or too flat."""
    actual, expected = bias.means(totals)
    share = totals.mass / totals.mass.sum()
    unit = bias.unit
    if bias.is_relative:
        unit = max(min(actual @ share, expected @ share), unit / 1000)
    # Errors are read off the bounds, which know of blocks, skew and small counts.
    errors = [
        np.subtract(*bias.bounds(totals, level)[::-1]) / (2 * z_score(level)) * share / unit
        for level in (alpha, CLEARING)
    ]
    gap = float(np.abs(actual - expected) @ share / unit)
    # The size of a normal error has this mean, and the rest of its variance.
    value = gap - np.sqrt(2 / np.pi) * errors[0].sum()
    margin = z_score(alpha) * np.linalg.norm(errors[0])
    scale = "of the overall rate" if bias.is_relative else "standard deviations"
    wording = f"{opening}. By decile, the mean gap is {{}} {scale}"
    value = max(value, 0.0)
    found = excess(key, wording, value, around(value, margin), limit)
    worst = gap + z_score(CLEARING) * np.linalg.norm(errors[1])
    return rule_out(found, limit, float(worst), have)


def _curve(case: ModelCase, k: int, found: Finding, limit: Limit) -> _Curve:
    design = case.test.design
    observed, predicted = case.test.output(k)
    codes, n_bins = deciles(predicted)
    codes = _points(codes, n_bins, design.weight)
    used = np.bincount(codes, design.weight, n_bins) > 0
    centres = group_means(predicted, design.weight, codes, n_bins)
    bars = design.means(observed - predicted, codes, n_bins, _CHART_ALPHA)
    expected_variance = 0.0 if case.classes is None else centres * (1 - centres)
    is_amount = case.classes is None and case.is_relative
    unit = design.average(observed) if is_amount else case.bias_scale(k)
    return _Curve(
        finding=found,
        predicted=centres[used],
        observed=(centres + bars.mean)[used],
        margin=bars.margin(expected_variance)[used],
        rows=bars.rows[used],
        allowance=(limit.threshold(found.status) or 0.0) * unit,
    )


def _points(codes: Ints, n_bins: int, weight: Floats | None) -> Ints:
    """Join neighbouring deciles for the chart, until no point is the outcome of a few rows."""
    rows = np.bincount(codes if weight is None else codes[weight > 0], minlength=n_bins)
    points = np.zeros(n_bins, dtype=np.intp)
    point = held = 0
    for code in range(n_bins):
        if held >= FEWEST_ROWS and rows[code:].sum() >= FEWEST_ROWS:
            point, held = point + 1, 0
        points[code] = point
        held += rows[code]
    return points[codes]


def _tail_chart(case: ModelCase) -> dict[str, charts.Chart]:
    """Draw the share of outcomes beyond a predicted quantile, by decile of that prediction."""
    test, bias = case.test, Bias(case, case.test)
    codes, n_bins = deciles(test.output(0)[1])
    codes = _points(codes, n_bins, test.weight)
    totals = bias.totals(codes, n_bins, _CHART_ALPHA)
    used = totals.mass > 0
    if used.sum() < 2:
        return {}
    totals = totals.apply(lambda sums: sums[used])
    low, high = np.clip(bias.bounds(totals, _CHART_ALPHA), 0, 1)
    chart = charts.line(
        group_means(test.output(0)[1], test.weight, codes, n_bins)[used],
        bias.means(totals)[0],
        title=f"Outcomes{bias.event}",
        x_title="Mean prediction in the decile",
        y_title="Share of rows",
        band=(low, high),
        rules={"due": bias.unit},
        points=True,
    )
    return {"reliability": chart}


def _chart(case: ModelCase, curve: _Curve) -> charts.Chart:
    bounds = (-np.inf, np.inf) if case.classes is None else (0, 1)
    scale = {"zero": case.classes is not None}
    x = charts.channel("x", "quantitative", "Mean prediction in the decile", scale=scale)
    y = charts.channel("y", "quantitative", "Mean outcome", scale=scale)
    low, high = np.clip([curve.observed - curve.margin, curve.observed + curve.margin], *bounds)
    points = {"x": curve.predicted, "y": curve.observed}
    bars = {"x": curve.predicted, "y": low, "high": high}
    # Deciles of like size lie close together, where their counts would overprint.
    fewest, most = curve.rows.min(), curve.rows.max()
    labels = [f"{rows:,}" if most > 2 * fewest else "" for rows in curve.rows]
    sizes = f"{most:,}" if most == fewest else f"{fewest:,} to {most:,}"
    tops = {"x": curve.predicted, "y": high, "rows": labels}
    along = np.clip(
        np.linspace(
            curve.predicted[0] - curve.allowance, curve.predicted[-1] + curve.allowance, 20
        ),
        *bounds,
    )
    band_low, band_high = np.clip([along - curve.allowance, along + curve.allowance], *bounds)
    band = {"x": along, "y": band_low, "high": band_high}
    upper = {"field": "high"}
    label = {
        "type": "text",
        "angle": 270,
        "align": "left",
        "dx": 4,
        "fontSize": 9,
        "color": charts.GREY,
    }
    subject = "" if case.classes is None else f" for class {curve.finding.key}"
    return charts.layered(
        charts.layer({"type": "line", "point": True, "color": charts.BLUE}, points, x=x, y=y),
        charts.layer({"type": "rule", "color": charts.BLUE}, bars, x=x, y=y, y2=upper),
        charts.layer(label, tops, x=x, y=y, text={"field": "rows"}),
        charts.layer(
            {"type": "area", "color": charts.GREY, "opacity": 0.15}, band, x=x, y=y, y2=upper
        ),
        charts.layer(
            {"type": "line", "color": charts.GREY, "strokeDash": [4, 3], "strokeWidth": 1},
            {"x": along, "y": along},
            x=x,
            y=y,
        ),
        title=f"Predicted against observed{subject}, {sizes} rows a point",
    )
