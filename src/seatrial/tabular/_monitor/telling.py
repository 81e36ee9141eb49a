"""From one judgement a period to a check, in which a lasting change is told once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from seatrial._verdict import ALARMS, Check, Finding, Status, rank
from seatrial._verdict.judging import conclude
from seatrial._words import count, listing, percent
from seatrial.tabular._monitor.case import NEARLY_ALL, MonitorCase

NOT_JUDGED = "not judged"
_LEAP = 3


@dataclass(frozen=True)
class Mark:
    """What was found of one thing in one period.

    Attributes
    ----------
    size : float or None
        How far it is from sound. None if it could not be measured.
    kind : str
        The kind of fault or of doubt. Marks of two kinds are never told as one. A doubt of no
        kind is for want of rows, and all such are.
    """

    found: Finding
    size: float | None = None
    kind: str = ""

    @property
    def severity(self) -> tuple[int, float]:
        """The key that puts the worst first."""
        return rank(self.found.status), -(self.size or 0.0)


# The marks of one thing, by the position of their period.
Track = dict[int, Mark]


def measured(found: Finding, kind: str = "") -> Mark:
    """Return the mark of a figure that is 0 if all is well."""
    return Mark(found, found.observed, kind)


def unjudged(reason: str, kind: str) -> Mark:
    """Return the mark of a period that could not be judged."""
    return Mark(Finding("", Status.INCONCLUSIVE, reason), kind=kind)


def worst(marks: Sequence[Mark]) -> Mark:
    """Return the first of the worst marks."""
    return min(marks, key=lambda mark: mark.severity)


def too_few(case: MonitorCase, at: int, n_rows: float, fewest: int) -> Mark | None:
    """Say so if a period has too few rows to judge."""
    if n_rows >= fewest:
        return None
    if not case.now["rows"][at]:
        return unjudged("There are no rows", "empty")
    return unjudged(f"It takes {fewest} rows to judge, and it has {n_rows:.0f}", "few")


def unscored(case: MonitorCase, at: int) -> Mark | None:
    """Say so if so many rows lack a score that the others cannot clear the period."""
    n_rows, n_scored = case.now["rows"][at], case.now["scored"][at]
    if n_scored >= NEARLY_ALL * n_rows:
        return None
    lacking = [case.lacking(name, at) for name in case.baseline.tally.scorer.columns]
    cause = next((f", as {each}" for each in lacking if each), "")
    return unjudged(
        f"{percent(1 - n_scored / n_rows)} of the rows have no score{cause}", "unscored"
    )


def unless_alarm(mark: Mark, doubt: Mark | None) -> Mark:
    """Let a doubt about a period's rows stand in the place of anything but an alarm."""
    return mark if doubt is None or mark.found.status in ALARMS else doubt


def _episodes(track: Track) -> Iterator[list[int]]:
    """Yield the alarms that belong to one change."""
    alarms: list[int] = []
    for at, mark in sorted(track.items()):
        if alarms and _ends(mark, [track[each] for each in alarms]):
            yield alarms
            alarms = []
        if mark.found.status in ALARMS:
            alarms.append(at)
    if alarms:
        yield alarms


def _ends(mark: Mark, alarms: Sequence[Mark]) -> bool:
    """Say whether a period is no part of the change that some earlier alarms tell of."""
    sizes = [math.inf if each.size is None else each.size for each in alarms]
    if mark.found.status not in ALARMS:
        # A figure near its limit alarms in some periods and not in others.
        return mark.size is not None and mark.size <= sizes[-1] / 2
    is_another_kind = bool(mark.kind) and any(each.kind not in ("", mark.kind) for each in alarms)
    # A waiver of a mild change must not hide a grave one, whether that leaps or creeps. A change
    # may fill only part of its first period, which therefore leaves more room.
    first = max(sizes[:2]) if sizes[1:] else _LEAP * sizes[0]
    return is_another_kind or (mark.size or 0.0) > _LEAP * first


def _runs(positions: Iterable[int]) -> list[list[int]]:
    """Return each run of consecutive periods."""
    runs = groupby(enumerate(sorted(positions)), key=lambda pair: pair[1] - pair[0])
    return [[at for _, at in run] for _, run in runs]


def _told(case: MonitorCase, name: str, track: Track, run: list[int]) -> Finding:
    """Tell some periods as one finding, under the first of them and with the worst's figures."""
    at = min(run, key=lambda at: track[at].severity)
    found, first, last = track[at].found, case.labels[run[0]], case.labels[run[-1]]
    when = first
    if len(run) > 1:
        when = f"Since {first}" if run[-1] == len(case.now) - 1 else f"From {first} to {last}"
        n_periods = run[-1] - run[0] + 1
        some = (
            f"{len(run)} of "
            if found.status is Status.INCONCLUSIVE and len(run) < n_periods
            else ""
        )
        when += f" ({some}{count(n_periods, case.calendar.period)})"
        when += f", {'as' if found.observed is None else 'worst'} in {case.labels[at]}"
    key = f"{first} {name}" if name else first
    return replace(found, key=key, detail=f"{when} – " + found.detail)


def _findings(case: MonitorCase, tracks: Mapping[str, Track]) -> list[Finding]:
    """Return the alarms and then the doubts, each from the earliest on."""
    found: list[tuple[Any, Finding]] = []
    doubts: dict[str, dict[int, list[str]]] = {}
    for name, track in tracks.items():
        episodes = list(_episodes(track))
        for run in episodes:
            status, size = worst([track[at] for at in run]).severity
            found.append(((status, run[0], size), _told(case, name, track, run)))
        for at, mark in track.items():
            is_told = mark.size is not None and any(x[0] < at < x[-1] for x in episodes)
            if mark.found.status is Status.INCONCLUSIVE and not is_told:
                doubts.setdefault(mark.kind, {}).setdefault(at, []).append(name)
    # Small periods leave many columns in doubt, and that too is told once.
    for kind, names in doubts.items():
        merged = {at: worst([tracks[name][at] for name in own]) for at, own in names.items()}
        for run in _runs(names) if kind else [sorted(names)]:
            name, *others = dict.fromkeys(name for at in run for name in names[at])
            told = _told(case, "" if others else name, merged, run)
            if others and kind not in ("empty", "few"):
                told = replace(told, detail=f"{told.detail} (in doubt: {listing([name, *others])})")
            found.append(((rank(told.status), run[0], 0.0), told))
    return [each for _, each in sorted(found, key=lambda each: each[0])]


def by_period(case: MonitorCase, tracks: Mapping[str, Track]) -> list[Mark | None]:
    """Return the worst mark of each period."""
    marks = ([x[at] for x in tracks.values() if at in x] for at in range(len(case.now)))
    return [worst(own) if own else None for own in marks]


def statuses(marks: Sequence[Mark | None]) -> list[str]:
    """Return each period's status, as a table holds it."""
    return [NOT_JUDGED if mark is None else mark.found.status.value for mark in marks]


def observed(marks: Sequence[Mark | None]) -> list[float]:
    """Return each period's judged figure, as a table holds it."""
    return [math.nan if x is None or x.found.observed is None else x.found.observed for x in marks]


def conclude_tracks(
    case: MonitorCase,
    name: str,
    tracks: Mapping[str, Track],
    *,
    advice: str,
    if_unsure: str | None = None,
    first: Sequence[Finding] | None = None,
    **fields: Any,
) -> Check:
    """Return the check that some tracks make. A track's name, if any, is that of its column.

    `first` are the findings that belong to no period. By default they say that rows were not seen.
    `advice` is for an alarm, and `if_unsure` for doubts alone.
    """
    if first is None:
        parts = sorted(case.now.sums.unreadable)
        unseen = f"The rows of {listing(parts, most=3)} could not be read, and were not judged"
        first = [Finding("unreadable", Status.INCONCLUSIVE, unseen)] if parts else []
    passes = [
        (mark.severity, column, at)
        for column, track in tracks.items()
        for at, mark in track.items()
        if mark.found.status is Status.PASS
    ]
    nearest = []
    if passes:
        _, column, at = min(passes)
        told = _told(case, column, tracks[column], [at])
        nearest = [replace(told, detail="Nearest to the limit: " + told.detail)]
    findings = [*first, *_findings(case, tracks)]
    if not any(each.status in ALARMS for each in findings):
        advice = if_unsure or "Supply what is lacking or, if rows are few, judge longer periods."
    return conclude(name, [*findings, *nearest], ordered=True, advice=advice, **fields)
