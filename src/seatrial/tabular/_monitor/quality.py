"""Did each period's rows arrive, whole and with values that the baseline prepared the model for?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from seatrial._stats.counts import Excess, share_rise
from seatrial._stats.means import ALPHA
from seatrial._verdict import ALARMS
from seatrial._words import count, listing, percent
from seatrial.checks import Check, Finding, Limit, Status, declare, excess, finding, rule_out
from seatrial.tabular._checks.quality import FAULTS, QUALITY_LIMIT
from seatrial.tabular._core import quality
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._monitor import pictures
from seatrial.tabular._monitor.case import MonitorCase
from seatrial.tabular._monitor.repeats import find_repeats
from seatrial.tabular._monitor.telling import (
    Mark,
    Track,
    by_period,
    conclude_tracks,
    measured,
    observed,
    statuses,
    worst,
)
from seatrial.tabular._monitor.watch import KINDS, ColumnWatch

# Of this many usual rows, chance all but never leaves so small a share.
_THIN, _FEWEST_USUAL = 1 / 3, 60
_RECENT = 5


def score_key(columns: Any) -> str:
    """Return what a finding on rows without a score is called."""
    return "model score" if "score" in columns else "score"


@declare(QUALITY_LIMIT, keys=lambda case: None)
def data_quality(case: MonitorCase, limit: Limit) -> Check:
    """Count each period's gaps, wild values and new levels, and name what did not arrive."""
    tally = case.baseline.tally
    alpha = ALPHA / (len(case.now) * max(len(tally.watches), 1))
    tracks = {str(each.name): _faults(case, each, limit, alpha) for each in tally.watches}
    charts = pictures.most_moved(case, tracks, limit, "Rise in the share of faulty rows")
    for name in tally.columns:
        track = tracks.setdefault(str(name), {})
        # Outcomes are not due in the latest periods.
        for at in range(case.n_settled if name == case.target else len(case.now)):
            if lacking := case.lacking(name, at):
                track[at] = Mark(Finding("", Status.FAIL, f"The column {lacking}"), kind="absent")
            elif case.now["rows"][at]:
                track.setdefault(at, _SOUND)
    tracks[score_key(tally.columns)] = _unscored(case, limit)
    tracks[""] = _arrivals(case)
    marks = by_period(case, tracks)
    return conclude_tracks(
        case,
        "data_quality",
        tracks,
        first=list(_unplaced(case)),
        passed="No period holds anything that the baseline lacks",
        evidence={"periods": case.frame({"rise": observed(marks), "status": statuses(marks)})},
        charts=charts,
        method="The share of rows that are missing, far outside the baseline's range, or hold a "
        "special code or a new level, less the share that the baseline leads one to expect. "
        "Intervals allow for the number of periods and features.",
        advice="Trace these rows to their source, and mend or handle them before they are scored.",
        blind_spot="Wrong values within the usual range, and faults as common in the baseline.",
    )


_SOUND = Mark(Finding("", Status.PASS, "Every row arrived whole"), -np.inf)


def _unplaced(case: MonitorCase) -> Iterator[Finding]:
    """Yield the faults that belong to no period."""
    sums = case.now.sums
    for part, reason in sorted(sums.unreadable.items()):
        yield Finding(f"unreadable {part}", Status.FAIL, f"{part} was left out, as " + reason)
    for part, first, ordinals in find_repeats(sums.contents):
        periods = listing([case.calendar.label(ordinal) for ordinal in ordinals])
        detail = f"{part} repeats the rows of {first} for {periods}, so they were counted twice"
        yield Finding(f"copy {part}", Status.FAIL, detail)
    for part in _hollow(case):
        yield Finding(f"empty {part}", Status.WARN, f"{part} has no rows, so a period is missing")
    if sums.undated:
        detail = f"The time is missing in {count(sums.undated, 'row')}, which no check has seen"
        yield Finding("undated", Status.WARN, detail)


def _hollow(case: MonitorCase) -> list[str]:
    """Return the parts without rows, if each other is a period's own and no gap accounts for them.

    Where parts share their periods, as a cluster's output does, an empty one is routine.
    """
    sums = case.now.sums
    empty = [part for part, periods in sums.contents.items() if not periods]
    is_by_period = sum(map(len, sums.contents.values())) == len(sums.totals)
    n_gaps = np.count_nonzero(case.now["rows"] == 0)
    return empty if is_by_period and len(empty) > n_gaps and not sums.undated else []


def _arrivals(case: MonitorCase) -> Track:
    """Name the periods that have no rows, or far fewer than their like."""
    rows, track = case.now["rows"], {}
    phases = np.array([case.calendar.phase(ordinal) for ordinal in case.now.ordinals])
    for at, n_rows in enumerate(rows):
        like = np.flatnonzero((rows > 0) & (phases == phases[at]))
        earlier = like[like < at][-_RECENT:]
        track[at] = _SOUND if n_rows else _empty(case, at)
        # The last period may still be filling.
        if not n_rows or not len(earlier) or at == len(rows) - 1:
            continue
        # Neither a growing book nor a rush of renewals makes the other periods thin.
        usual = min(np.median(rows[earlier]), np.median(rows[like]))
        if usual >= _FEWEST_USUAL and n_rows < _THIN * usual:
            detail = f"It has {count(int(n_rows), 'row')}, where {usual:,.0f} are usual"
            track[at] = Mark(Finding("", Status.WARN, detail), kind="thin")
    return track


def _empty(case: MonitorCase, at: int) -> Mark:
    following = next(x for x in range(at, len(case.now)) if case.now["rows"][x])
    detail = f"There are no rows until {case.labels[following]}"
    return Mark(Finding("", Status.WARN, detail), kind="empty")


def _unscored(case: MonitorCase, limit: Limit) -> Track:
    """Judge the share of rows with no score. The baseline had none, so it is exact."""
    track, scorer = {}, case.baseline.tally.scorer
    for at, (n_rows, n_scored) in enumerate(zip(case.now["rows"], case.now["scored"], strict=True)):
        if n_rows == n_scored or any(case.lacking(name, at) for name in scorer.columns):
            track[at] = _SOUND
            continue
        wording = (
            f"There is no score for {n_rows - n_scored:,.0f} of {n_rows:,.0f} rows, a share of {{}}"
        )
        found = finding("", wording, 1 - n_scored / n_rows, None, limit)
        # The model's words may quote a cell. Only + and an alarm keep them out of what is stored.
        if found.status in ALARMS:
            reason = case.now.sums.refusals[case.now.ordinals[at]]
            found = replace(found, detail=f"{found.detail} (" + reason + ")")
        track[at] = measured(found)
    return track


def _faults(case: MonitorCase, watch: ColumnWatch, limit: Limit, alpha: float) -> Track:
    """Judge each period by the worst kind of fault in one feature."""
    rows = case.baseline.case.test
    usual = watch.sort(rows.frame[watch.name])[1]
    shares = dict(zip(KINDS, case.before["faults", watch.name][0] / len(rows), strict=False))
    if watch.expected.levels is not None:
        shares[quality.NEW_LEVEL] = watch.unseen
    # Only the baseline can show how such rows cluster: in a period, a cluster is the fault.
    inflation = {
        kind: [each.inflation(held.astype(float)) for each in case.baseline.designs]
        for kind, held in usual.items()
    }
    track = {}
    for at, (*counts, n_rows) in enumerate(case.now["faults", watch.name].astype(int).tolist()):
        marks = []
        for kind, n_faulty in zip(KINDS, counts, strict=True) if n_rows else ():
            if n_faulty or kind == quality.MISSING:
                first, second = inflation.get(kind, (1.0, 1.0))
                sizes = len(rows) / first, n_rows / second
                rise = _rise((shares[kind], n_faulty / n_rows), sizes, alpha)
                wording = (
                    f"{watch.name} {_fault(case, watch, kind, at)} in "
                    f"{n_faulty:,} of {count(n_rows, 'row')}, where the baseline suggests "
                    f"{percent(shares[kind])}: a rise in share of {{}}"
                )
                found = excess("", wording, rise.value, rise.interval, limit)
                found = rule_out(found, limit, rise.worst, (n_rows, "rows"))
                marks.append(measured(found, "" if found.status is Status.INCONCLUSIVE else kind))
        if marks:
            track[at] = worst(marks)
    return track


# Most features have no fault at all, and so share each period's bounds.
@lru_cache(maxsize=4096)
def _rise(shares: tuple[float, float], sizes: tuple[float, float], alpha: float) -> Excess:
    return share_rise(shares, sizes, alpha)


def _fault(case: MonitorCase, watch: ColumnWatch, kind: str, at: int) -> str:
    """Word a kind of fault, with the commonest new levels if enough rows hold them."""
    words = FAULTS[kind].replace("train", "baseline")
    if kind != quality.NEW_LEVEL:
        return words
    if watch.expected.levels is None:
        return "holds text for a number"
    levels = case.now.sums.new_levels.get((watch.name, case.now.ordinals[at]))
    named = [level for level, n in levels.most_common(3) if n >= FEWEST_ROWS] if levels else []
    return f"{words} ({listing(named)})" if named else words
