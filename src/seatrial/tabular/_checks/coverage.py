"""Would intervals round the predictions hold everywhere, or only on average?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from seatrial._arrays import Bools, Floats
from seatrial._stats.means import ALPHA, group_means
from seatrial._verdict import rank
from seatrial._words import count, number, percent
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    conclude,
    declare,
    finding,
    forest,
    skip,
)
from seatrial.tabular._checks.case import ModelCase, deciles
from seatrial.tabular._core.conformal import conformal_quantile
from seatrial.tabular._core.metrics import true_class_probability
from seatrial.tabular._core.slices import Slicing

_NOMINAL = 0.9
_FEWEST_TEST_ROWS = 200
_FEWEST_SLICE_ROWS = 50
_SLICES_NAMED = 3


@dataclass(frozen=True, eq=False)
class _Candidate:
    column: object
    name: str
    rows: Bools
    finding: Finding
    surplus: float


@declare(Limit(warn=0.80, low_is_bad=True), keys=lambda case: case.test.frame.columns)
def coverage(case: ModelCase, limit: Limit) -> Check:
    """Size conformal intervals on half the test rows, and look for slices that they miss."""
    test = case.test
    if len(test) < _FEWEST_TEST_ROWS:
        return skip("coverage", f"It needs {_FEWEST_TEST_ROWS} test rows, and has {len(test)}.")
    if case.classes is not None and not case.model.has_probabilities:
        return skip("coverage", "The model gives labels, not probabilities.")
    slicings = case.slicings
    n_slices = sum(int(np.sum(np.bincount(each.codes) >= _FEWEST_SLICE_ROWS)) for each in slicings)
    if not n_slices:
        return skip("coverage", f"No feature has a slice of {_FEWEST_SLICE_ROWS} test rows.")

    covered, width = _cross_conformal(case)
    worst = [_worst_slice(case, each, covered, width, limit, ALPHA / n_slices) for each in slicings]
    ranking = sorted(
        filter(None, worst), key=lambda each: (rank(each.finding.status), each.surplus)
    )
    if not ranking:
        return skip("coverage", f"No slice of {_FEWEST_SLICE_ROWS} test rows has any weight.")
    distinct: list[_Candidate] = []
    for candidate in ranking:
        if len(distinct) < _SLICES_NAMED and not any(_alike(candidate, each) for each in distinct):
            distinct.append(candidate)

    findings, names = [each.finding for each in distinct], [each.name for each in distinct]
    title = f"Least covered slices, where {_NOMINAL:.0%} is promised"
    return conclude(
        "coverage",
        findings,
        passed="No slice is under-covered",
        ordered=True,
        evidence={
            "slices": names,
            "coverage": test.design.average(covered),
            "width": test.design.average(width),
            "explore": f"suite.diagnose_slicing_reliability(features={distinct[0].column!r}, "
            'method="verdict")',
        },
        charts={
            "slices": forest(findings, limit, labels=names, title=title, value_title="Coverage")
        },
        method="Conformal intervals or sets are sized on each half of the test rows and scored on "
        "the other, so they hold overall. Bounds are Clopper–Pearson's, and allow for "
        f"{count(n_slices, 'slice')}.",
        advice="Widen the intervals there, or model the spread as well as the mean.",
        blind_spot=f"Slices under {_FEWEST_SLICE_ROWS} rows or of two features, and any shortfall "
        "within the interval shown.",
    )


def _cross_conformal(case: ModelCase) -> tuple[Floats, Floats]:
    """Return whether each row is covered, and its interval's width or its set's size."""
    test, weight, rng = case.test, case.test.design.weight, case.rng()
    if case.classes is None:
        error = np.abs(test.y - test.predicted)
        codes, n_bins = deciles(test.predicted)
        unit = np.nan_to_num(group_means(error, weight, codes, n_bins))[codes]
        # Errors of rounding size are all alike.
        unit = np.maximum(unit, 1e-6 * case.bias_scale(0))
        scores = np.maximum(error / unit, 1e-3)
    else:
        class_scores = _adaptive_scores(test.predicted, rng)
        scores = true_class_probability(test.y, class_scores)

    first_half = rng.permutation(len(test)) < len(test) // 2
    reach = np.empty(len(test))
    for half in (first_half, ~first_half):
        weights = None if weight is None else weight[half]
        reach[~half] = conformal_quantile(scores[half], 1 - _NOMINAL, weights)
    width = 2 * reach * unit if case.classes is None else (class_scores <= reach[:, None]).sum(1)
    return (scores <= reach).astype(np.float64), np.asarray(width, dtype=np.float64)


def _adaptive_scores(f: Floats, rng: np.random.Generator) -> Floats:
    """Score each class by the probability of likelier ones, plus a random part of its own."""
    p = np.column_stack([1 - f, f]) if f.ndim == 1 else f
    order = np.argsort(-p, axis=1, kind="stable")
    ranked = np.take_along_axis(p, order, axis=1)
    scores = np.empty_like(p)
    np.put_along_axis(
        scores, order, ranked.cumsum(axis=1) - rng.random((len(p), 1)) * ranked, axis=1
    )
    return scores


def _worst_slice(
    case: ModelCase, slicing: Slicing, covered: Floats, width: Floats, limit: Limit, alpha: float
) -> _Candidate | None:
    design = case.test.design
    means = design.means(covered, slicing.codes, len(slicing), alpha)
    hits, misses = means.mean * means.size, (1 - means.mean) * means.size
    low = np.nan_to_num(special.betaincinv(hits, misses + 1, alpha), nan=0.0)
    high = np.nan_to_num(special.betaincinv(hits + 1, misses, 1 - alpha), nan=1.0)
    statuses = {
        code: limit.grade(means.mean[code], high[code]) if high[code] < _NOMINAL else Status.PASS
        for code in np.flatnonzero((means.rows >= _FEWEST_SLICE_ROWS) & ~np.isnan(means.mean))
    }
    if not statuses:
        return None
    surplus = (means.mean - _NOMINAL) * np.sqrt(means.size)
    code = min(statuses, key=lambda code: (rank(statuses[code]), surplus[code]))
    rows = slicing.codes == code
    size = number(design.take(rows).average(width[rows]))
    kind = f"intervals {size} wide" if case.classes is None else f"sets of {size} classes"
    wording = (
        f"Where {slicing.names[code]} ({count(int(rows.sum()), 'row')}), {percent(_NOMINAL)} "
        f"{kind} cover {{}}"
    )
    interval = low[code], high[code]
    found = finding(slicing.key, wording, means.mean[code], interval, limit, status=statuses[code])
    return _Candidate(slicing.columns[0], slicing.names[code], rows, found, surplus[code])


def _alike(first: _Candidate, second: _Candidate) -> bool:
    return bool((first.rows & second.rows).sum() > min(first.rows.sum(), second.rows.sum()) / 2)
