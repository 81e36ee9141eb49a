"""Is there a part of the data where the model errs more, or errs one way?"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seatrial._arrays import Bools, Floats
from seatrial._stats.means import ALPHA, SamplingDesign, group_means
from seatrial._verdict import rank
from seatrial._verdict.judging import grade_excess
from seatrial._words import count, number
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
    skip,
)
from seatrial.tabular._checks.case import ModelCase, deciles
from seatrial.tabular._core.slices import Slicing

_FEWEST_ROWS = 30
_LEAST_SHARE = 0.02
_FEATURES_PAIRED = 8
_SLICES_NAMED = 3
_NEAREST_SHOWN = 5


@dataclass(frozen=True, eq=False)
class _Measure:
    """A figure per row whose mean over a slice is judged: excess loss, or one output's residual."""

    values: Floats
    limit: Limit
    output: int | None = None
    expected_variance: Floats | None = None


@dataclass(frozen=True, eq=False)
class _Candidate:
    slicing: Slicing
    code: int
    measure: _Measure
    effect: float
    margin: float
    strength: float
    searched: Bools

    @property
    def size(self) -> float:
        return self.effect if self.measure.output is None else abs(self.effect)

    @property
    def status(self) -> Status:
        return grade_excess(self.size, self.size - self.margin, self.measure.limit)

    @property
    def rows(self) -> Bools:
        """The slice's rows on which it was measured: those that no earlier finding took."""
        return np.asarray((self.slicing.codes == self.code) & self.searched)


def _keys(case: ModelCase) -> list[Any]:
    pairs = itertools.combinations(map(str, case.features), 2)
    return [*case.test.frame.columns, *map(" & ".join, pairs)]


@declare(Limit(warn=0.25, fail=0.50), keys=_keys)
def weak_slices(case: ModelCase, limit: Limit) -> Check:
    """Search quartiles, levels and their pairs for excess loss and for bias."""
    n_rows = len(case.test)
    fewest = max(_FEWEST_ROWS, int(np.ceil(_LEAST_SHARE * n_rows)))
    singles, sizes = [], []
    for slicing in case.slicings:
        rows = np.bincount(slicing.codes)
        if n_slices := np.count_nonzero((rows >= fewest) & (rows < n_rows)):
            singles.append(slicing)
            sizes.append(int(n_slices))
    if not singles:
        return skip("weak_slices", f"No feature has a slice of {fewest} test rows or more.")

    # Every pair counts, since those that are searched are chosen on these same rows.
    possible = sum(sizes) + (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
    # Excess loss is one test, and each output's bias is two.
    alpha = ALPHA / (possible * (1 + 2 * case.test.n_outputs))
    confidence = _confidence(case)

    def search(rows: Bools) -> list[_Candidate]:
        measures = _measures(case, rows, confidence[rows], limit)
        return _search(case.test.design.take(rows), singles, measures, rows, fewest, alpha)

    # Each slice that is named leaves the search, so that its neighbours do not repeat it.
    remaining = np.ones(n_rows, dtype=bool)
    counted = True if case.test.design.weight is None else case.test.design.weight > 0
    ranking = first_ranking = search(remaining)
    named: list[_Candidate] = []
    while ranking and ranking[0].status is not Status.PASS:
        named.append(ranking[0])
        remaining = remaining & ~ranking[0].rows
        if len(named) == _SLICES_NAMED or np.sum(remaining & counted) < 2 * fewest:
            break
        ranking = search(remaining)
    if not first_ranking:
        return skip("weak_slices", "Each slice lies within one block of time or one group.")

    shown = named or _nearest(first_ranking)
    findings = [_finding(case, candidate) for candidate in shown]
    labels = [_name(candidate) for candidate in shown]
    chart = forest(
        findings,
        limit,
        labels=labels,
        title="Weak slices" if named else "The slices nearest to an alarm",
        value_title=f"Bias over {case.bias_unit}, or excess over the overall loss",
    )
    typical = float(np.median([candidate.margin for candidate in first_ranking]))
    return conclude(
        "weak_slices",
        findings,
        passed="No slice is weak",
        ordered=True,
        evidence={
            "slices": labels,
            "slices_counted": possible,
            "explore": f"suite.diagnose_slicing_accuracy(features={_features(shown[0])}, "
            'method="verdict")',
        },
        charts={"slices": chart},
        method=f"Each slice of {fewest:,} rows or more is tested for bias beyond the overall one, "
        "and for loss beyond what its predictions imply. Only bias can fail. Intervals allow for "
        f"{possible:,} possible slices, and each finding is measured without the rows of the last.",
        advice="Add what the model lacks for these rows, or do not rely on it there.",
        blind_spot=f"An effect under about {number(typical, 2)} in a typical slice; any slice "
        f"under {fewest:,} rows, or of three features or more.",
    )


def _measures(case: ModelCase, rows: Bools, confidence: Floats, limit: Limit) -> list[_Measure]:
    design, loss = case.test.design.take(rows), case.test.loss[rows]
    outputs = [(y[rows], f[rows]) for y, f in map(case.test.output, range(case.test.n_outputs))]
    probabilities = case.model.has_probabilities
    # A decile of rare events spans very different risks, so first remove each row's own.
    surplus = loss - (sum(f * (1 - f) for _, f in outputs) if probabilities else 0)
    codes, n_bins = deciles(confidence)
    excess = surplus - np.nan_to_num(group_means(surplus, design.weight, codes, n_bins))[codes]
    # A model that is exact but for rounding has no loss to speak of.
    overall = max(design.average(loss), 1e-12 * case.bias_scale(0) ** 2)
    measures = [_Measure(excess / overall, replace(limit, fail=None))]
    # The best hard labels are biased wherever one class is merely likelier.
    if probabilities or case.classes is None:
        for k, (observed, f) in enumerate(outputs):
            scale = case.bias_scale(k)
            expected = f * (1 - f) / scale**2 if probabilities else None
            measures.append(_Measure((observed - f) / scale, limit, k, expected))
    return measures


def _confidence(case: ModelCase) -> Floats:
    """Return the prediction whose deciles hold rows that should be equally hard."""
    model, f = case.model, case.test.predicted
    if (
        case.classes
        and not model.has_probabilities
        and hasattr(model.estimator, "decision_function")
    ):
        f = np.asarray(model.estimator.decision_function(model.inputs(case.test.frame)), float)
        return f if f.ndim == 1 else np.diff(np.sort(f)[:, -2:]).ravel()
    if f.ndim == 1:
        return f
    return np.asarray(f.max(axis=1) if model.has_probabilities else f.argmax(axis=1), float)


def _search(
    design: SamplingDesign,
    singles: list[Slicing],
    measures: list[_Measure],
    remaining: Bools,
    fewest: int,
    alpha: float,
) -> list[_Candidate]:
    """Return the worst slice of each slicing by each measure, worst first."""
    moments = [(design.average(each.values), design.spread(each.values)) for each in measures]

    def candidates(slicing: Slicing) -> Iterator[_Candidate]:
        codes = slicing.codes[remaining].astype(np.intp)
        for measure, (overall, floor) in zip(measures, moments, strict=True):
            expected = measure.expected_variance
            means = design.means(measure.values, codes, len(slicing), alpha)
            own = (
                floor
                if expected is None
                else group_means(expected, design.weight, codes, len(slicing))
            )
            margin = means.margin(np.maximum(np.fmax(floor, own), 1e-18))
            effect = means.mean - overall
            # Of two slices that mirror each other, blame the one that is wrong in itself.
            blame = effect if measure.output is None else np.minimum(abs(effect), abs(means.mean))
            tested = (means.rows >= fewest) & (means.rows < len(codes)) & np.isfinite(margin)
            found = [
                _Candidate(
                    slicing,
                    int(code),
                    measure,
                    effect[code],
                    margin[code],
                    blame[code] / margin[code],
                    remaining,
                )
                for code in np.flatnonzero(tested)
            ]
            yield from sorted(found, key=_severity)[:1]

    ranking = sorted(itertools.chain(*map(candidates, singles)), key=_severity)
    telling = list(dict.fromkeys(candidate.slicing for candidate in ranking))[:_FEATURES_PAIRED]
    for first, second in itertools.combinations([each for each in singles if each in telling], 2):
        ranking += candidates(first.crossed(second))
    return sorted(ranking, key=_severity)


def _severity(candidate: _Candidate) -> tuple[int, float]:
    return rank(candidate.status), -candidate.strength


def _nearest(ranking: list[_Candidate]) -> list[_Candidate]:
    """Return the first candidates in order, with each slice under its worse measure alone."""
    by_name: dict[str, _Candidate] = {}
    for candidate in ranking[:_NEAREST_SHOWN]:
        by_name.setdefault(_name(candidate), candidate)
    return list(by_name.values())


def _name(candidate: _Candidate) -> str:
    return candidate.slicing.names[candidate.code]


def _features(candidate: _Candidate) -> str:
    columns = candidate.slicing.columns
    return repr(columns[0] if len(columns) == 1 else columns)


def _finding(case: ModelCase, candidate: _Candidate) -> Finding:
    inside, k = case.test.take(np.flatnonzero(candidate.rows)), candidate.measure.output
    whole = len(inside) == np.count_nonzero(candidate.slicing.codes == candidate.code)
    rows = count(len(inside), "row") + ("" if whole else " outside the slices found before it")
    where = f"where {_name(candidate)} ({rows})"
    if k is None:
        own, overall = inside.design.average(inside.loss), case.test.design.average(case.test.loss)
        wording = (
            f"Errors are larger {where}: squared error is {number(own)}, and {number(overall)} "
            "overall, an excess of {} of the overall loss"
        )
    else:
        observed, predicted = (case.word(inside.design.average(each)) for each in inside.output(k))
        direction = "under-predicts" if candidate.effect > 0 else "over-predicts"
        of_class = "" if inside.n_outputs == 1 else f" class {case.class_name(k)}"
        wording = (
            f"The model {direction}{of_class} {where}: {predicted} predicted and {observed} "
            f"observed, a net bias of {{}} of {case.bias_unit}"
        )
    interval = around(candidate.size, candidate.margin)
    return excess(candidate.slicing.key, wording, candidate.size, interval, candidate.measure.limit)
