"""Is there a part of the data where the model errs more, or errs one way?"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arrays import Bools
from seatrial._stats.means import ALPHA
from seatrial._verdict import rank
from seatrial._verdict.judging import grade_excess, more_data
from seatrial._words import count, number
from seatrial.checks import (
    Check,
    Finding,
    Limit,
    Status,
    conclude,
    declare,
    forest,
    inconclusive,
    skip,
)
from seatrial.tabular._checks.case import NEEDS_PROBABILITIES, ModelCase
from seatrial.tabular._checks.clearing import name_part
from seatrial.tabular._checks.slice_measures import Scan, measures
from seatrial.tabular._core.bins import RangeBins
from seatrial.tabular._core.slices import Slicing, slice_by

_FEWEST_ROWS = 30
_LEAST_SHARE = 0.02
_FEATURES_PAIRED = 8
_SLICES_NAMED = 3
_DECILES = 10
_NEAREST_SHOWN = 5
# About what it takes to clear the quartiles of a regression.
_ROWS_TO_START = 400


@dataclass(frozen=True, eq=False)
class _Candidate:
    slicing: Slicing
    code: int
    scan: Scan
    searched: Bools

    @property
    def status(self) -> Status:
        return grade_excess(self.scan.size[self.code], self.scan.low[self.code], self.scan.limit)

    @property
    def margin(self) -> float:
        return float(self.scan.size[self.code] - self.scan.low[self.code])

    @property
    def name(self) -> str:
        return self.slicing.names[self.code]

    @property
    def rows(self) -> Bools:
        """The slice's rows on which it was measured: those that no earlier finding took."""
        return np.asarray((self.slicing.codes == self.code) & self.searched)

    def finding(self) -> Finding:
        n_rows = int(self.scan.rows[self.code])
        whole = n_rows == np.count_nonzero(self.slicing.codes == self.code)
        rows = count(n_rows, "row") + ("" if whole else " outside the slices found before it")
        return self.scan.finding(self.code, self.slicing.key, f"where {self.name} ({rows})")


def _keys(case: ModelCase) -> list[Any]:
    pairs = itertools.combinations(map(str, case.features), 2)
    return [*case.test.frame.columns, *map(" & ".join, pairs)]


@declare(Limit(warn=0.25, fail=0.50), keys=_keys)
def weak_slices(case: ModelCase, limit: Limit) -> Check:
    """Search quartiles, levels, their pairs and then deciles for excess loss and for bias."""
    if case.model.has_scores_only:
        return skip("weak_slices", NEEDS_PROBABILITIES)
    n_rows = len(case.test)
    fewest = max(_FEWEST_ROWS, int(np.ceil(_LEAST_SHARE * n_rows)))
    singles, sizes = [], []
    for slicing in case.slicings:
        rows = np.bincount(slicing.codes)
        if n_slices := np.count_nonzero((rows >= fewest) & (rows < n_rows)):
            singles.append(slicing)
            sizes.append(int(n_slices))
    if not singles:
        return _without_slices(case, f"No feature has a slice of {fewest} test rows or more")

    # Every pair counts, since those that are searched are chosen on these same rows.
    possible = sum(sizes) + (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
    # Excess loss is one test, and each output's bias is two.
    alpha = ALPHA / (possible * (1 + 2 * case.test.n_outputs))

    # Each slice that is named leaves the search, so that its neighbours do not repeat it.
    remaining = np.ones(n_rows, dtype=bool)
    counted = True if case.test.weight is None else case.test.weight > 0
    ranking = first_ranking = _search(case, singles, remaining, fewest, limit, alpha)
    named: list[_Candidate] = []
    while ranking and ranking[0].status is not Status.PASS:
        named.append(ranking[0])
        remaining = remaining & ~ranking[0].rows
        if len(named) == _SLICES_NAMED or np.sum(remaining & counted) < 2 * fewest:
            break
        ranking = _search(case, singles, remaining, fewest, limit, alpha)
    if not first_ranking:
        return inconclusive("weak_slices", "No slice spans enough blocks of time or groups.")
    binning = "verdict"
    if not named and (named := _weak_decile(case, ranking, fewest, limit, alpha, possible)):
        binning = "quantile"

    shown = named or _nearest(first_ranking)
    findings = [candidate.finding() for candidate in shown]
    labels = [candidate.name for candidate in shown]
    scale = "Larger over smaller of actual and expected, less 1" if case.is_relative else "Bias"
    chart = forest(
        findings,
        limit,
        labels=labels,
        title="Weak slices" if named else "The slices nearest to an alarm",
        value_title=f"{scale}, or excess loss",
    )
    typical = float(np.median([candidate.margin for candidate in first_ranking]))
    columns = shown[0].slicing.columns
    return conclude(
        "weak_slices",
        findings if named else [*_doubt(singles, first_ranking), *findings],
        passed="No slice is weak",
        ordered=True,
        evidence={
            "slices": labels,
            "slices_counted": possible,
            "explore": "suite.diagnose_slicing_accuracy("
            f'features={columns[0] if len(columns) == 1 else columns!r}, method="{binning}")',
        },
        charts={"slices": chart},
        method=f"Each slice of {fewest:,} rows or more is tested for bias that the other rows do "
        "not share, and for loss beyond what its predictions imply. Only bias can fail. Intervals "
        f"allow for {possible:,} possible slices, and each finding is measured without the rows "
        "of the last. If none is weak, the likeliest features' deciles are tried too. A pass "
        "clears each feature's worst fifth of the rows.",
        advice="Add what the model lacks for these rows, or do not rely on it there." * bool(named),
        blind_spot=f"An effect under about {number(typical, 2)} in a typical slice; any slice "
        f"under {fewest:,} rows, or of three features or more.",
    )


def _without_slices(case: ModelCase, fact: str) -> Check:
    n_rows = len(case.test)
    if n_rows >= _ROWS_TO_START or not any(np.ptp(each.codes) for each in case.slicings):
        return skip("weak_slices", f"{fact}.")
    more = more_data(_ROWS_TO_START / n_rows, (n_rows, "test rows"))
    return inconclusive("weak_slices", f"{fact}; it would take {more}, or more of a rare event.")


def _weak_decile(
    case: ModelCase,
    ranking: list[_Candidate],
    fewest: int,
    limit: Limit,
    alpha: float,
    possible: int,
) -> list[_Candidate]:
    """Return the worst decile that raises an alarm. A quartile dilutes the oldest drivers."""
    if len(case.test) < _DECILES * fewest:
        return []
    ranged = [
        each.columns[0]
        for each in dict.fromkeys(candidate.slicing for candidate in ranking)
        if len(each.bins) == 1 and isinstance(each.bins[0], RangeBins)
    ]
    deciles = [
        slice_by(case.test.masked[name], n_bins=_DECILES) for name in ranged[:_FEATURES_PAIRED]
    ]
    alpha *= possible / (possible + _DECILES * len(ranged))
    every = np.ones(len(case.test), dtype=bool)
    found = _search(case, deciles, every, fewest, limit, alpha, paired=0) if deciles else []
    return [each for each in found[:1] if each.status is not Status.PASS]


def _search(
    case: ModelCase,
    singles: list[Slicing],
    remaining: Bools,
    fewest: int,
    limit: Limit,
    alpha: float,
    paired: int = _FEATURES_PAIRED,
) -> list[_Candidate]:
    """Return the worst slice of each slicing by each measure, worst first."""
    rows = case.test if remaining.all() else case.test.take(np.flatnonzero(remaining))
    measured = measures(case, rows, limit)

    def candidates(slicing: Slicing) -> Iterator[_Candidate]:
        codes = slicing.codes[remaining].astype(np.intp)
        for measure in measured:
            scan = measure.scan(codes, len(slicing), alpha)
            tested = (scan.rows >= fewest) & (scan.rows < len(codes)) & ~np.isnan(scan.size)
            found = [_Candidate(slicing, int(at), scan, remaining) for at in np.flatnonzero(tested)]
            yield from sorted(found, key=_severity)[:1]

    ranking = sorted(itertools.chain(*map(candidates, singles)), key=_severity)
    telling = list(dict.fromkeys(candidate.slicing for candidate in ranking))[:paired]
    for first, second in itertools.combinations([each for each in singles if each in telling], 2):
        ranking += candidates(first.crossed(second))
    return sorted(ranking, key=_severity)


def _severity(candidate: _Candidate) -> tuple[int, float]:
    size, margin = candidate.scan.size[candidate.code], candidate.margin
    return rank(candidate.status), -size / margin if margin else -size


def _nearest(ranking: list[_Candidate]) -> list[_Candidate]:
    """Return the first candidates in order, with each slice under its worse measure alone."""
    by_name: dict[str, _Candidate] = {}
    for candidate in ranking[:_NEAREST_SHOWN]:
        by_name.setdefault(candidate.name, candidate)
    return list(by_name.values())


def _doubt(singles: list[Slicing], ranking: list[_Candidate]) -> list[Finding]:
    """Return the finding of the large part that is furthest from being cleared, if any is not."""
    doubts = [
        (worst, each.slicing, members, word)
        for each in ranking
        if each.slicing in singles
        for worst, members, word in each.scan.doubts()
        if not np.isnan(worst)
    ]
    if not doubts:
        return []
    _, slicing, members, word = max(doubts, key=lambda each: each[0])
    rows = count(int(members[slicing.codes].sum()), "row")
    found = word(slicing.key, f"where {name_part(slicing, members)} ({rows})")
    return [found] if found.status is Status.INCONCLUSIVE else []
