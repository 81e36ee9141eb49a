"""Do outcomes happen as often, or run as high, as the model says?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial._render import charts
from seatrial._stats.means import ALPHA, group_means, z_score
from seatrial._words import count, number
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    around,
    conclude,
    declare,
    excess,
    skip,
    worst_first,
)
from seatrial.tabular._checks.case import ModelCase, deciles
from seatrial.tabular._core.disclosure import FEWEST_ROWS

_SIMULATIONS = 200
# The bars of one decile are a guide for the eye; the verdict rests on all ten together.
_CHART_ALPHA = 0.025


@dataclass(frozen=True, eq=False)
class _Curve:
    finding: Finding
    predicted: Floats
    observed: Floats
    margin: Floats
    rows: Ints
    allowance: float


def _keys(case: ModelCase) -> dict[Any, Any]:
    """Let a waiver name a rare class, though its finding does not."""
    stored = case.labels or [case.target]
    return dict(zip([*stored, *(case.classes or stored)], stored * 2, strict=True))


@declare(Limit(warn=0.10, fail=0.25), keys=_keys)
def calibration(case: ModelCase, limit: Limit) -> Check:
    """Compare predicted with observed over the deciles of the prediction."""
    if case.classes is not None and not case.model.has_probabilities:
        return skip("calibration", "The model gives labels, not probabilities.")
    if len(case.test) == 1:
        # The mean outcome would be that row's own.
        return skip("calibration", "It needs more than one test row.")
    rng = case.rng()
    curves = [_curve(case, k, limit, rng) for k in range(case.test.n_outputs)]
    findings = worst_first((curve.finding for curve in curves), limit)
    worst = next(curve for curve in curves if curve.finding is findings[0])
    reach = max(each.interval[1] for each in findings if each.interval)
    explore = "diagnose_residual_analysis(use_prediction=True)"
    return conclude(
        "calibration",
        findings,
        passed="Predictions do not stray from outcomes",
        ordered=True,
        evidence={
            "predicted": worst.predicted.tolist(),
            "observed": worst.observed.tolist(),
            "rows": worst.rows.tolist(),
            "explore": f"suite.{explore}",
        },
        charts={"reliability": _chart(case, worst)},
        method="The mean absolute gap between predicted and observed over the deciles of the "
        f"prediction, less what {_SIMULATIONS} simulations of a calibrated model show, over "
        f"{case.bias_unit}. In the chart, bars are 95% intervals, and the band "
        "is the gap that the limit allows on average.",
        advice="Recalibrate on held-out rows, and look for resampling or weights in training.",
        blind_spot=f"The gap could be as large as {number(reach, 2)} of {case.bias_unit}.",
    )


def _curve(case: ModelCase, k: int, limit: Limit, rng: np.random.Generator) -> _Curve:
    test, design = case.test, case.test.design
    observed, predicted = test.output(k)
    codes, n_bins = deciles(predicted)
    alpha = ALPHA / test.n_outputs
    residual = design.means(observed - predicted, codes, n_bins, alpha)
    mass = np.bincount(codes, design.weight, n_bins)
    used = mass > 0
    share = mass[used] / mass.sum()

    def simulate() -> Floats:
        draws = rng.random(len(test))
        if case.classes is None:
            noise = np.copysign(observed - predicted, draws - 0.5)
        else:
            noise = (draws < predicted) - predicted
        return group_means(noise, design.weight, codes, n_bins)[used]

    # The simulated rows are independent, so widen each decile's noise as its blocks demand.
    widening = np.sqrt(np.minimum(residual.inflation, residual.rows))[used]
    chance = np.abs([simulate() for _ in range(_SIMULATIONS)]) @ (share * widening)
    scale = case.bias_scale(k)
    value = (np.abs(residual.mean[used]) @ share - chance.mean()) / scale
    margin = z_score(alpha) * chance.std(ddof=1) / scale

    subject = "The model" if test.n_outputs == 1 else f"For class {case.class_name(k)}, the model"
    wording = (
        f"{subject} predicts {case.word(design.average(predicted))} on average; "
        f"{case.word(design.average(observed))} observed in {count(len(test), 'row')}. By decile, "
        f"the gap is {{}} of {case.bias_unit}"
    )
    key = case.target if case.classes is None else case.class_name(k)
    found = excess(key, wording, value, around(value, margin), limit)
    codes = _points(codes, n_bins, design.weight)
    used = np.bincount(codes, design.weight, n_bins) > 0
    centres = group_means(predicted, design.weight, codes, n_bins)
    bars = design.means(observed - predicted, codes, n_bins, _CHART_ALPHA)
    expected_variance = 0.0 if case.classes is None else centres * (1 - centres)
    return _Curve(
        finding=found,
        predicted=centres[used],
        observed=(centres + bars.mean)[used],
        margin=bars.margin(expected_variance)[used],
        rows=bars.rows[used],
        allowance=(found.threshold or 0.0) * scale,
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
