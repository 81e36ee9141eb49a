"""Do rows that look alike have other outcomes in test than in train?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._stats.counts import Excess, beyond_chance
from seatrial._stats.means import ALPHA, ratio
from seatrial._verdict import ALARMS
from seatrial._words import count
from seatrial.checks import (
    Check,
    Finding,
    Limit,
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
from seatrial.tabular._core import distances
from seatrial.tabular._core.bins import level_bins, tie_aware_bins
from seatrial.tabular._core.columns import has_few_values
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose.relation import Relation, outcomes

_WHOLE = "relation"
_MOST_ROWS, _EVENTS_KEPT = 100_000, 2_000
_FEWEST_ROWS, _FEWEST_IN_A_BIN = 30, 5
_BINS, _MOST_LEVELS = 5, 12
_MOST_FINDINGS = 3
# Where features explain next to nothing, a change is set against this share of the variance.
_LEAST_EXPLAINED = 0.05
_STEADY_PSI = 0.1

# A feature, or None and the position of an output of the small model; and each side's bins of it.
_Key = tuple[Any, int]
_Cuts = dict[_Key, list[Ints]]


@dataclass(frozen=True, eq=False)
class _Change:
    """The test rows' mean residual less the train rows', in each bin of one column."""

    gaps: Floats
    size: Excess


@dataclass(frozen=True, eq=False)
class _Comparison:
    """The train and test rows, the variance that a change is set against, and each test's level."""

    sides: list[Rows]
    scale: float
    alpha: float

    def inflation(self, residuals: list[Floats]) -> list[float]:
        return [
            max(side.design.inflation(column) for column in own.T)
            for side, own in zip(self.sides, residuals, strict=True)
        ]

    def changes(
        self, residuals: list[Floats], inflation: list[float], cuts: _Cuts
    ) -> dict[_Key, _Change]:
        return {
            key: change
            for key, codes in cuts.items()
            if (change := _change(self, residuals, inflation, codes, key[0]))
        }


@declare(Limit(warn=0.10, fail=0.50), keys=lambda case: [*case.test.frame.columns, _WHOLE])
def concept_drift(case: ModelCase, limit: Limit) -> Check:
    """Compare train and test outcomes among rows with like features."""
    if case.train is None:
        return skip("concept_drift", NEEDS_TRAIN)
    if not case.features:
        return skip("concept_drift", "The table has no features.")
    too_few = f"It needs {_FEWEST_ROWS} train and {_FEWEST_ROWS} test rows that look alike."
    if min(map(len, case.samples)) < _FEWEST_ROWS:
        return inconclusive("concept_drift", too_few)
    rarest = np.clip(case.size[0] / len(case.test), 1e-9, 1)
    sides = [
        side.sample(max(_MOST_ROWS, int(_EVENTS_KEPT / rarest)), case.rng())
        for side in case.samples
    ]
    observed = outcomes(sides, classify=case.classes is not None)
    expected = [case.relation.predict(side) for side in sides]
    residuals = [y - f for y, f in zip(observed, expected, strict=True)]
    scale = _explained(np.concatenate(observed), np.concatenate(expected))
    cuts = {(name, 0): _cut([side.masked[name] for side in sides]) for name in case.features} | {
        (None, k): _cut([pd.Series(f[:, k]) for f in expected]) for k in range(expected[0].shape[1])
    }
    comparison = _Comparison(sides, scale, ALPHA / len(cuts))
    inflation = comparison.inflation(residuals)
    detached = _detached(case, comparison, observed, cuts, limit)

    findings: list[Finding] = []
    shown: list[Finding] = []
    while len(findings) < _MOST_FINDINGS and scale > 0:
        changes = comparison.changes(residuals, inflation, cuts)
        judged = {
            _judge(case, key[0], max(change.size, detached.get(key, change.size)), limit): key
            for key, change in changes.items()
        }
        ranked = worst_first(judged, limit)
        shown = shown or ranked
        alarming = [each for each in ranked if each.status in ALARMS]
        if not alarming:
            break
        # Its change leaves the residuals, so that columns which merely follow it are not blamed.
        findings.append(first := max(alarming, key=lambda each: each.observed or 0.0))
        key = judged[first]
        residuals[1] = residuals[1] - changes[key].gaps[cuts[key][1]]
        cuts = {other: codes for other, codes in cuts.items() if other[0] != key[0]}
        if key[0] is None:
            break
    if not shown:
        return inconclusive("concept_drift", too_few)
    chart = forest(shown, limit, title="Change in the relation", value_title="Share of explained")
    return conclude(
        "concept_drift",
        findings or shown[:1],
        passed="The target relates to the features as it did",
        ordered=True,
        evidence={
            "columns": [each.key for each in findings if each.key != _WHOLE],
            "explore": "suite.diagnose_accuracy_table()",
        },
        charts={"columns": chart} if findings else {},
        method=f"A small model is fitted on train and test alike. On {len(sides[0]):,} train and "
        f"{len(sides[1]):,} test rows, its mean residuals are compared in bins of each feature and "
        "of its own prediction. Their squared gap, beyond chance, is set against the variance that "
        "it explains. The model on trial plays no part, so its overfitting cannot be the cause.",
        advice="This is no overfitting. Check that the column and the target are defined as they "
        "were, and else refit on recent rows.",
        blind_spot="Test rows unlike any in train, and a change only in how two features interact.",
    )


def _detached(
    case: ModelCase, comparison: _Comparison, observed: list[Floats], cuts: _Cuts, limit: Limit
) -> dict[_Key, Excess]:
    """Find a column that has come apart from the target and from its kin, as by a wrong join.

    A fit to both sides would lean on the kin and see nothing. So the target's own mean by bin must
    have changed, in bins that kept their shares, and a fit to train alone must suffer by it.
    """

    def alarms(key: _Key, size: Excess) -> bool:
        return _judge(case, key[0], size, limit).status in ALARMS

    if comparison.scale == 0:
        return {}
    steady = {key: codes for key, codes in cuts.items() if key[0] is not None and _steady(codes)}
    marginal = comparison.changes(observed, comparison.inflation(observed), steady)
    moved = {key: change.size for key, change in marginal.items() if alarms(key, change.size)}
    if not moved:
        return {}
    key, sides = max(moved, key=moved.__getitem__), comparison.sides
    on_train = Relation(sides[:1], observed[:1], case.rng())
    residuals = [y - on_train.predict(side) for y, side in zip(observed, sides, strict=True)]
    changes = comparison.changes(residuals, comparison.inflation(residuals), {key: cuts[key]})
    size = min(changes[key].size, moved[key]) if changes else None
    return {key: size} if size and alarms(key, size) else {}


def _steady(codes: list[Ints]) -> bool:
    """Say whether a column's bins hold about the same shares of both sides."""
    n_bins = max(int(own.max()) for own in codes) + 1
    counts = (np.bincount(own, minlength=n_bins) + 0.5 for own in codes)
    return distances.psi(*counts) < _STEADY_PSI


def _explained(y: Floats, f: Floats) -> float:
    # A rare event has a large variance for its mean, of which even a good model explains little.
    unit = np.minimum(y.var(axis=0), np.where(y.min(axis=0) >= 0, 5 * y.mean(axis=0) ** 2, np.inf))
    return float(max(f.var(axis=0).sum(), _LEAST_EXPLAINED * unit.sum()) if y.var() else 0)


def _cut(columns: list[pd.Series[Any]]) -> list[Ints]:
    both = pd.concat(columns, ignore_index=True)
    few = has_few_values(both, _BINS)
    bins = level_bins(both, max_levels=_MOST_LEVELS) if few else tie_aware_bins(both, _BINS)
    return np.split(bins.compact_codes(both).astype(np.int8), [len(columns[0])])


def _change(
    comparison: _Comparison,
    residuals: list[Floats],
    inflation: list[float],
    codes: list[Ints],
    name: Any,
) -> _Change | None:
    """Measure a change over the bins that both sides fill, or return None if there are too few."""
    sides, scale, alpha = comparison.sides, comparison.scale, comparison.alpha
    n_bins = max(int(own.max()) for own in codes) + 1
    means = [
        [side.design.independent.means(column, own, n_bins) for column in values.T]
        for side, values, own in zip(sides, residuals, codes, strict=True)
    ]
    sizes = np.array([own[0].size for own in means])
    filled = (sizes >= _FEWEST_IN_A_BIN).all(axis=0)
    if filled.sum() < 1 + (name is not None):
        return None
    mean = np.array([[each.mean[filled] for each in own] for own in means])
    variance = np.array([[each.variance[filled] for each in own] for own in means])
    n = sizes[:, None, filled]
    # A side's own variance is too small in a bin where it happened to get no event.
    pooled = (n * variance).sum(axis=0) / n.sum(axis=0)
    units = np.reshape(inflation, (2, 1, 1)) / (n - 1)
    noise = np.maximum((units * variance).sum(axis=0), units.sum(axis=0) * pooled)
    # Bins count as the rows of their thinner side do, so those that one side barely has fade out.
    weight = 1 / (1 / n).sum(axis=0)
    weight /= weight.sum()
    gaps, chance = mean[1] - mean[0], weight * noise
    if name is not None:
        # A change in level is no column's fault.
        gaps = gaps - (weight * gaps).sum(axis=1, keepdims=True)
        chance = chance * (1 - weight)
    unit = float(ratio((chance * weight * noise).sum(), chance.sum()))
    if not unit > 0:
        return None
    distance = float((weight * gaps**2).sum())
    every = np.zeros((n_bins, len(gaps)))
    every[filled] = gaps.T
    return _Change(every, beyond_chance(distance / scale, unit / scale, chance.sum() / unit, alpha))


def _judge(case: ModelCase, name: Any, size: Excess, limit: Limit) -> Finding:
    what = "its features as a whole" if name is None else name
    wording = (
        f"On {count(len(case.test), 'test row')}, the relation of {case.target} to {what} differs "
        "from train's by {} of the explained variance"
    )
    found = excess(_WHOLE if name is None else name, wording, size.value, size.interval, limit)
    return rule_out(found, limit, size.worst, case.size)
