"""Would intervals round the predictions hold everywhere, or only on average?"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import special

from seatrial._arrays import Bools, Floats
from seatrial._stats.means import ALPHA, CLEARING, Means, group_means
from seatrial._verdict import rank
from seatrial._verdict.judging import more_data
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
    inconclusive,
    rule_out,
    skip,
)
from seatrial.tabular._checks.case import NEEDS_PROBABILITIES, ModelCase, deciles
from seatrial.tabular._checks.clearing import name_part, worst_part
from seatrial.tabular._checks.exposure import as_totals
from seatrial.tabular._core.conformal import conformal_quantile
from seatrial.tabular._core.metrics import true_class_probability
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.slices import Slicing

_NOMINAL = 0.9
_FEWEST_TEST_ROWS = 200
_FEWEST_SLICE_ROWS = 50
_SLICES_NAMED = 3
# About what it takes to clear a few features' quartiles.
_ROWS_TO_CLEAR = 1_000
_ROWS_PER_BAND = 80


@dataclass(frozen=True, eq=False)
class _Candidate:
    column: object
    name: str
    rows: Bools
    finding: Finding
    surplus: float
    #: The lower bound of the slicing's least covered part, and its finding.
    doubt: tuple[float, Finding]


@declare(Limit(warn=0.80, low_is_bad=True), keys=lambda case: case.test.frame.columns)
def coverage(case: ModelCase, limit: Limit) -> Check:
    """Size conformal intervals on half the test rows, and look for slices that they miss."""
    test, slicings = as_totals(case, case.test), case.slicings
    if case.model.has_scores_only:
        return skip("coverage", NEEDS_PROBABILITIES)
    if case.classes is not None and not case.model.has_probabilities:
        return skip("coverage", "The model gives labels, not probabilities.")
    n_slices = sum(int(np.sum(np.bincount(each.codes) >= _FEWEST_SLICE_ROWS)) for each in slicings)
    if slicings and len(test) < _FEWEST_TEST_ROWS:
        more = more_data(_ROWS_TO_CLEAR / len(test), (len(test), "test rows"))
        fact = f"{count(len(test), 'test row')} cannot size intervals and test them too"
        return inconclusive("coverage", f"{fact}; {more} would settle it.")
    if not n_slices:
        return skip("coverage", f"No feature has a slice of {_FEWEST_SLICE_ROWS} test rows.")

    covered, width = _cross_conformal(case)
    worst = [
        _worst_slice(case, test, each, covered, width, limit, ALPHA / n_slices) for each in slicings
    ]
    ranking = sorted(
        filter(None, worst), key=lambda each: (rank(each.finding.status), each.surplus)
    )
    if not ranking:
        return inconclusive(
            "coverage", f"No slice of {_FEWEST_SLICE_ROWS} test rows has any weight."
        )
    distinct: list[_Candidate] = []
    for candidate in ranking:
        if len(distinct) < _SLICES_NAMED and not any(_alike(candidate, each) for each in distinct):
            distinct.append(candidate)

    findings, names = [each.finding for each in distinct], [each.name for each in distinct]
    is_alarm = findings[0].status is not Status.PASS
    _, doubt = min((each.doubt for each in ranking), key=lambda each: each[0])
    title = f"Least covered slices, where {_NOMINAL:.0%} is promised"
    return conclude(
        "coverage",
        findings if is_alarm or doubt.status is Status.PASS else [doubt],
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
        f"{count(n_slices, 'slice')}. A pass clears each feature's worst fifth of the rows.",
        advice="Widen the intervals there, or model the spread as well as the mean." * is_alarm,
        blind_spot=f"Slices under {_FEWEST_SLICE_ROWS} rows or of two features, and any shortfall "
        "within the interval shown.",
    )


def _cross_conformal(case: ModelCase) -> tuple[Floats, Floats]:
    """Return whether each row is covered, and its interval's width or its set's size."""
    test = as_totals(case, case.test)
    weight, rng, bands = test.weight, case.rng(), np.zeros(len(test), np.intp)
    if case.classes is None:
        error = np.abs(test.y - test.predicted)
        codes, n_bins = deciles(test.predicted)
        unit = np.nan_to_num(group_means(error, weight, codes, n_bins))[codes]
        # Errors of rounding size are all alike.
        unit = np.maximum(unit, 1e-6 * case.bias_scale(0))
        scores = np.maximum(error / unit, 1e-3)
        if case.is_relative:
            # The errors of counts and costs change their shape with the prediction, too.
            rows = np.bincount(codes)
            bands = ((np.cumsum(rows) - rows // 2) // _ROWS_PER_BAND + 1)[codes]
            bands[np.bincount(bands)[bands] < _ROWS_PER_BAND // 2] = 0
    else:
        class_scores = _adaptive_scores(test.predicted, rng)
        scores = true_class_probability(test.y, class_scores)

    first_half = rng.permutation(len(test)) < len(test) // 2
    reach = np.empty(len(test))
    for band, half in itertools.product(np.unique(bands), (first_half, ~first_half)):
        # The rows of small bands are sized on all the rows.
        sizing = half & (bands == band) if band else half
        weights = None if weight is None else weight[sizing]
        reach[~half & (bands == band)] = conformal_quantile(scores[sizing], 1 - _NOMINAL, weights)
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
    case: ModelCase,
    test: Rows,
    slicing: Slicing,
    covered: Floats,
    width: Floats,
    limit: Limit,
    alpha: float,
) -> _Candidate | None:
    design = test.design
    means = design.means(covered, slicing.codes, len(slicing), alpha)
    low, high = _bounds(means.mean, means.size, alpha)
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
    return _Candidate(
        slicing.columns[0],
        slicing.names[code],
        rows,
        found,
        surplus[code],
        _doubt(slicing, means, limit),
    )


def _bounds(share: Floats, size: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Return Clopper and Pearson's bounds."""
    hits, misses = share * size, (1 - share) * size
    low = np.nan_to_num(special.betaincinv(hits, misses + 1, alpha), nan=0.0)
    return low, np.nan_to_num(special.betaincinv(hits + 1, misses, 1 - alpha), nan=1.0)


def _doubt(slicing: Slicing, means: Means, limit: Limit) -> tuple[float, Finding]:
    """Bound the coverage of a slicing's least covered part, which a pass must clear."""
    members = worst_part(-means.mean, means.rows * ~np.isnan(means.mean))
    rows = means.rows[members]
    share, size = np.average(means.mean[members], weights=rows), means.size[members].sum()
    low, high = map(float, _bounds(np.asarray(share), np.asarray(size), CLEARING))
    wording = (
        f"Where {name_part(slicing, members)} ({count(int(rows.sum()), 'row')}), coverage is {{}}"
    )
    found = finding(slicing.key, wording, share, (low, high), limit, status=Status.PASS)
    have = int(means.rows.sum()), "test rows"
    return low, rule_out(found, limit, low, have, sound=_NOMINAL)


def _alike(first: _Candidate, second: _Candidate) -> bool:
    return bool((first.rows & second.rows).sum() > min(first.rows.sum(), second.rows.sum()) / 2)
