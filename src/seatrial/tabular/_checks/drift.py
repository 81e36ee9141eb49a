"""Do the test rows come from the same population as the train rows?"""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._render import charts
from seatrial._stats.counts import Excess
from seatrial._stats.means import ALPHA
from seatrial._verdict import ALARMS
from seatrial._words import count, listing, number, on_scale, percent
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    conclude,
    declare,
    excess,
    forest,
    inconclusive,
    rule_out,
    skip,
    worst_first,
)
from seatrial.tabular._checks.case import NEEDS_TRAIN, ModelCase
from seatrial.tabular._core.bins import sorted_quantiles
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.drift import Shift, design_effect, psi_beyond_chance, verdict_shift
from seatrial.tabular._diagnose.relation import Relation

DRIFT_LIMIT = Limit(warn=0.10, fail=0.25)
_MOST_SMOOTHED = 100_000
_COLUMNS_DRAWN = 3
_BINS_DRAWN = 14
# In interquartile ranges. A normal column that shifts enough to warn moves its median by 0.23.
_TELLING_MOVE = 0.15


def _score_key(case: ModelCase) -> str:
    return "model score" if "score" in (*case.features, case.target) else "score"


@declare(DRIFT_LIMIT, keys=lambda case: [*case.test.frame.columns, _score_key(case)])
def drift(case: ModelCase, limit: Limit) -> Check:
    """Compare each feature, the target and the score between train and test, by PSI."""
    train, test = case.train, case.test
    if train is None:
        return skip("drift", NEEDS_TRAIN)
    calendar = case.calendar
    columns = [*case.features, case.target]
    n_scores = 0 if np.isnan(train.predicted).all() else test.n_outputs
    alpha = ALPHA / (len(columns) - len(calendar) + n_scores)

    psi: dict[str, float] = {}
    judged, drawn = [], {}

    def judge(key: Any, what: str, bins: Shift) -> None:
        psi[str(key)] = max(bins.psi, psi.get(str(key), 0.0))
        if key not in calendar and len(bins.labels) > 1:
            judged.append(found := _judge(case, key, what, bins, limit, alpha))
            if found.status in ALARMS:
                drawn[found] = _shares_chart(bins)

    for name in columns:
        what = f"The target {name}" if name == case.target else str(name)
        judge(name, what, verdict_shift(train.masked[name], test.masked[name]))
    scores = [_score_shift(case, k, limit, alpha) for k in range(n_scores)]
    if scores:
        judge(_score_key(case), *max(scores, key=lambda each: each[1].psi))
    if not judged:
        return inconclusive("drift", "It needs about 20 rows a side, to fill two bins of a column.")

    findings = worst_first(judged, limit)
    figures = {
        "columns": forest(findings, limit, title="Drift by column", value_title="PSI beyond chance")
    }
    for found in [each for each in findings if each in drawn][:_COLUMNS_DRAWN]:
        figures[f"shares of {found.key}"] = drawn[found]
    excused = (
        f"Listed but not judged, since they follow {case.time}: {listing(calendar)}."
        if calendar
        else ""
    )
    reach = max(each.interval[1] for each in findings if each.interval)
    return conclude(
        "drift",
        findings,
        passed="No column has drifted",
        ordered=True,
        caveat=excused,
        evidence={
            "psi": psi,
            "not_judged": calendar,
            "explore": 'dataset.data_drift_test(psi_method="verdict")',
        },
        charts=figures,
        method="The population stability index (PSI) over train deciles or levels, less what "
        f"chance gives {len(train):,} and {len(test):,} rows. {excused}".strip(),
        advice="Find out which population the model will meet, and refit or retest on it.",
        blind_spot=f"PSI could be as high as {number(reach, 2)}. Columns are compared one by one, "
        "so a joint change is seen only if it moves the score.",
    )


def _score_shift(case: ModelCase, k: int, limit: Limit, alpha: float) -> tuple[str, Shift]:
    """Return the shift in one output of the model, and what to call it."""
    what = "The score" if case.test.n_outputs == 1 else f"The score of class {case.class_name(k)}"

    def shift(sides: Iterable[Floats]) -> Shift:
        return verdict_shift(*(pd.Series(each, name="score", copy=False) for each in sides))

    own = shift(side.output(k)[1] for side in case.samples)
    if len(own.labels) < 2 or not case.features:
        return what, own
    size = _size(case, own, alpha)
    if limit.grade(size.worst) is Status.PASS or size.low <= 0:
        return what, own
    # A forest scores its own train rows more boldly than any others, though nothing has moved.
    # A smooth copy of it, fitted on both sides alike, shifts only if the features do.
    sides = [side.sample(_MOST_SMOOTHED, case.rng()) for side in case.samples]
    ranks = pd.Series(np.concatenate([side.output(k)[1] for side in sides])).rank(pct=True)
    copy = Relation(sides, np.split(ranks.to_numpy()[:, None], [len(sides[0])]), case.rng())
    smooth = shift(copy.predict(side)[:, 0] for side in sides)
    if smooth.psi < own.psi / 2:
        return f"{what}, smoothed and ranked,", smooth
    return what, own


def _size(case: ModelCase, bins: Shift, alpha: float) -> Excess:
    # A sample of the rows has no blocks to go by.
    inflation = [
        design_effect(side.design, codes, len(bins.labels)) if len(side) == len(codes) else 1.0
        for side, codes in zip(case.samples, bins.codes, strict=True)
    ]
    return psi_beyond_chance(bins.counts, alpha, inflation)


def _judge(
    case: ModelCase, key: Any, what: str, bins: Shift, limit: Limit, alpha: float
) -> Finding:
    size, n_rows = _size(case, bins, alpha), len(bins.codes[1])
    moved = _what_moved(*bins.samples, bins)
    wording = f"{what} has PSI {{}} beyond chance on {count(n_rows, 'test row')} ({moved})"
    found = excess(key, wording, size.value, size.interval, limit)
    return rule_out(found, limit, size.worst, (len(case.test), "test rows"))


def _what_moved(before: pd.Series[Any], after: pd.Series[Any], bins: Shift) -> str:
    shares = bins.shares
    most = int(np.argmax(np.abs(shares[1] - shares[0])))
    old_share, new_share = map(percent, shares[:, most])
    gaps = before.isna().to_numpy(), after.isna().to_numpy()
    # By its rows and not by its label, since a level may well be called "Missing".
    gap_codes = np.concatenate([codes[gap] for codes, gap in zip(bins.codes, gaps, strict=True)])
    has_values = np.bincount(gap_codes, minlength=len(bins.labels)) < bins.counts.sum(axis=0)
    changes = []
    if has_values[most]:
        changes.append(f"share of {bins.labels[most]} from {old_share} to {new_share}")
    if kind_of(before) == kind_of(after) == "number" and not has_few_values(before):
        changes = _quartiles_moved(as_numbers(before), as_numbers(after)) or changes
    elif new_levels := list(compress(bins.labels, has_values & (bins.counts[0] == 0))):
        changes.append(f"new in test: {listing(new_levels, most=3)}")
    old_gaps, new_gaps = (gap.mean() for gap in gaps)
    if abs(new_gaps - old_gaps) >= 0.02 or not changes:
        changes.append(f"missing from {percent(old_gaps)} to {percent(new_gaps)}")
    return ", ".join(changes)


def _quartiles_moved(*sides: Floats) -> list[str]:
    """Tell the median and the spread, where they moved enough to explain a drift."""
    if not all(np.isfinite(side).any() for side in sides):
        return []
    lower, median, upper = np.transpose(
        [sorted_quantiles(np.sort(side[np.isfinite(side)]), (0.25, 0.5, 0.75)) for side in sides]
    )
    spread = upper - lower
    moved = {"median": median, "interquartile range": spread}
    before = spread[0] or spread[1] or np.abs(median).max() or 1.0
    # In other units, train's scale would round the test rows' figures to 0.
    after = min(spread[1] or before, before)

    def word(value: float, scale: float) -> str:
        # A median is some row's value, so it gets only the digits that show a telling move.
        return on_scale(round(value, -math.floor(math.log10(scale * _TELLING_MOVE / 3))), scale)

    return [
        f"{what} from {word(old, before)} to {word(new, after)}"
        for what, (old, new) in moved.items()
        if abs(new - old) > _TELLING_MOVE * spread[0]
    ]


def _shares_chart(bins: Shift) -> charts.Chart:
    most_moved = np.argsort(-np.abs(bins.shares[1] - bins.shares[0]))[:_BINS_DRAWN]
    return bins.bars(["train", "test"], np.sort(most_moved))
