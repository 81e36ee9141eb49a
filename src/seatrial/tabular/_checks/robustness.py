"""Does a little noise in the inputs cost the model much of its worth?"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._stats.means import CLEARING
from seatrial._verdict import ALARMS
from seatrial._words import count, listing, number
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    around,
    conclude,
    declare,
    excess,
    forest,
    rule_out,
    skip,
)
from seatrial.tabular._checks.case import NEEDS_MODEL, ModelCase
from seatrial.tabular._core.bins import sorted_quantiles
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.perturbation import add_normal_noise
from seatrial.tabular._core.rows import Rows

_NOISE = 0.05
_IQR_OF_A_NORMAL = 1.349
_LEAST_GAIN = 0.05
_MOST_ROWS = 100_000
_MOST_ROWS_PER_FEATURE = 2_000
_ADVICE = "Smooth or regularise the model, or make sure that these inputs are exact."

# For each column, the noise's standard deviation and the range that it stays within.
_Noise = dict[Any, tuple[float, tuple[float, float]]]


@declare(Limit(warn=0.10, fail=0.30), keys=["noise"])
def robustness(case: ModelCase, limit: Limit) -> Check:
    """Measure the loss that noise adds, against what the model gains on the baseline."""
    if not case.model.can_predict:
        return skip("robustness", NEEDS_MODEL)
    noise = _noise(case)
    if not noise:
        return skip("robustness", "No numeric feature has over 20 values and a spread to perturb.")
    test, rng = case.test, case.rng()
    gains = _blind_losses(case, test) - case.losses(test)
    least = _LEAST_GAIN * test.design.average(_blind_losses(case, test))
    gain = max(test.design.average(gains), least)

    def judge(key: object, wording: str, sample: Rows, noisy: Floats) -> Finding:
        rise = (case.loss(sample.y, noisy) - case.losses(sample)) / gain
        value = sample.design.average(rise)
        found = excess(key, wording, value, around(value, sample.design.margin(rise)), limit)
        # The gain is an estimate too. This is Fieller's test of the ratio at the limit.
        own = (_blind_losses(case, sample) - case.losses(sample)) / gain if gain > least else 0
        level = max(limit.levels.values(), default=0)
        worst = value + sample.design.margin(rise - level * own, CLEARING)
        return rule_out(found, limit, worst, case.size)

    few = test.sample(_MOST_ROWS_PER_FEATURE, rng)
    alone = {name: _predict_noisy(case, few, {name: noise[name]}, rng) for name in noise}
    movement = {name: float(np.mean((noisy - few.predicted) ** 2)) for name, noisy in alone.items()}
    ranked = sorted(movement, key=lambda name: -movement[name])
    sensitive = [name for name in ranked[:3] if movement[name] > 0.1 * movement[ranked[0]]]

    rows = test.sample(_MOST_ROWS, rng)
    sampled = " sampled" if len(rows) < len(test) else ""
    culprits = f" (most through {listing(sensitive)})" if sensitive else ""
    wording = (
        f"Slight noise in {count(len(noise), 'feature')}{culprits} costs {{}} of the model's gain "
        f"on the baseline, on {count(len(rows), 'row')}{sampled}"
    )
    found = judge("noise", wording, rows, _predict_noisy(case, rows, noise, rng))
    each = [judge(f"{name} alone", "{}", few, alone[name]) for name in ranked[:5]]
    chart = forest(
        [found, *each],
        limit,
        labels=["all features", *(alone.key for alone in each)],
        title="Loss added by noise",
        value_title="Share of the model's gain on the baseline",
    )
    return conclude(
        "robustness",
        [found],
        passed="Slight noise costs little",
        evidence={
            "most_sensitive": sensitive,
            "rows": len(rows),
            "explore": f"suite.diagnose_robustness(noise_levels={_NOISE})",
        },
        charts={} if found.status is Status.PASS else {"noise": chart},
        method=f"Normal noise of {_NOISE:.0%} of each feature's robust standard deviation, within "
        f"its train range. Single features are tried on {count(len(few), 'row')}.",
        advice=_ADVICE if found.status in ALARMS else "",
        blind_spot=f"The cost could be as high as {number((found.interval or (0, 0))[1], 2)}. "
        "Categories, codes, counts with few values and deliberate attacks are not tried.",
    )


def _blind_losses(case: ModelCase, rows: Rows) -> Floats:
    """Return the loss without a model: a constant's or, for hard labels, that of shuffled ones."""
    if case.classes is None or case.model.has_probabilities or case.loss.is_users:
        return case.constant_losses(rows)
    shares = np.average(case.test.predicted, axis=0, weights=case.test.weight)
    return rows.loss_of(shares) + float(np.sum(shares * (1 - shares)))


def _noise(case: ModelCase) -> _Noise:
    noise, whole = {}, []
    # By name, so that a feature gets the same draws wherever its column stands.
    for name in sorted(case.features, key=str):
        column = case.known.masked[name]
        if kind_of(column) != "number" or name == case.group or has_few_values(column, 20):
            continue
        amounts = as_numbers(column)
        amounts = np.sort(amounts[np.isfinite(amounts)])
        least, lower, upper, most = sorted_quantiles(amounts, (0, 0.25, 0.75, 1))
        if upper > lower:
            noise[name] = (_NOISE * (upper - lower) / _IQR_OF_A_NORMAL, (least, most))
            if np.array_equal(amounts, np.rint(amounts)):
                whole.append(name)
    if not whole:
        return noise
    # Imported here, so that a verdict on stored scores does not load scikit-learn.
    from seatrial.tabular._explain.fractions import read_as_codes

    codes = read_as_codes(case.model, case.known.frame, whole)
    return {name: own for name, own in noise.items() if name not in codes}


def _predict_noisy(
    case: ModelCase, sample: Rows, noise: _Noise, rng: np.random.Generator
) -> Floats:
    scales = {name: scale for name, (scale, _) in noise.items()}
    bounds = {name: span for name, (_, span) in noise.items()}
    noisy = add_normal_noise(sample.frame, scales, rng, bounds=bounds, special=sample.special)
    for name in noise:
        # The model is owed its own dtypes, and a count cannot take a value between two others.
        if pd.api.types.is_integer_dtype(dtype := sample.frame[name].dtype):
            noisy[name] = noisy[name].round().astype(dtype)
    return case.model.predict(noisy)
