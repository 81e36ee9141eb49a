"""From an estimate and its margin to a finding, and from findings to a check."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from seatrial._render import charts
from seatrial._verdict import ALARMS, Check, Finding, Limit, Status, rank
from seatrial._words import estimate, number

_ROWS_IN_A_CHART = 10
_TOO_SMALL = ", but the test set is too small to tell"


def grade(value: float, low: float, limit: Limit) -> Status:
    """Fail if even the bound is material; warn if the estimate is, and is beyond chance."""
    status = limit.grade(value, low)
    return status if low > 0 else Status.PASS


def finding(
    key: object,
    wording: str,
    value: float,
    interval: tuple[float, float],
    limit: Limit,
    *,
    status: Status | None = None,
) -> Finding:
    """Judge a figure. `wording` is followed by the limit, and its last ``{}`` is the figure."""
    value, interval = float(value), (float(interval[0]), float(interval[1]))
    status = status or grade(value, interval[0], limit)
    threshold = limit.threshold(status)
    before, _, after = wording.rpartition("{}")
    detail = f"{before}{estimate(value, interval)}{after}"
    if threshold is not None:
        detail += f", against a limit of {number(threshold)}"
    if status is Status.PASS and limit.grade(value) is not Status.PASS:
        detail += _TOO_SMALL
    return Finding(str(key), status, detail, value, interval, threshold)


def around(value: float, margin: float) -> tuple[float, float]:
    """Return a symmetric interval."""
    return value - margin, value + margin


def severity(found: Finding, limit: Limit) -> tuple[int, float]:
    """Return the key that puts the worst finding first: by status, then by its figure."""
    return rank(found.status), (found.observed or 0.0) * (1 if limit.low_is_bad else -1)


def worst_first(findings: Iterable[Finding], limit: Limit) -> list[Finding]:
    """Order findings by their severity."""
    return sorted(findings, key=lambda each: severity(each, limit))


def conclude(
    name: str, candidates: Sequence[Finding], *, passed: str, caveat: str = "", **fields: Any
) -> Check:
    """Return a check with the candidates that alarm.

    If none does, it says `passed` with any `caveat` on what was left out, and tells the first
    candidate, which came nearest.
    """
    first = candidates[0]
    doubt = " beyond chance, in a test set this small" if _TOO_SMALL in first.detail else ""
    headline = f"{passed}{doubt}. {caveat}".strip()
    nearest = "Nearest to the limit: " if candidates[1:] else ""
    check = Check(
        name,
        Status.PASS,
        f"{headline} {nearest}{first.detail}.",
        first.observed,
        first.interval,
        first.threshold,
        headline=headline,
        **fields,
    )
    return check.with_findings(each for each in candidates if each.status in ALARMS)


def skip(name: str, reason: str) -> Check:
    """Return a check that does not apply."""
    return Check(name, Status.SKIP, reason)


def forest(
    findings: Sequence[Finding],
    limit: Limit,
    *,
    title: str,
    value_title: str,
    labels: Sequence[str] | None = None,
) -> charts.Chart:
    """Draw the first findings with their intervals, against the limits."""
    shown = findings[:_ROWS_IN_A_CHART]
    values = [each.observed or 0.0 for each in shown]
    spans = [each.interval or (value, value) for each, value in zip(shown, values, strict=True)]
    return charts.forest(
        [each.key for each in shown] if labels is None else labels[: len(shown)],
        values,
        *zip(*spans, strict=True),
        statuses=[each.status for each in shown],
        title=title,
        value_title=value_title,
        rules=limit.levels if limit.warn != limit.fail else {"limit": limit.levels["warn"]},
    )
