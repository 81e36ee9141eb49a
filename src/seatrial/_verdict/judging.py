"""From an estimate and its margin to a finding, and from findings to a check."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from seatrial._render import charts
from seatrial._verdict import ALARMS, Check, Finding, Limit, Status, rank
from seatrial._words import estimate, number

_ROWS_IN_A_CHART = 10
_HOPELESS = 1000
_TOO_SMALL = ", but the test set is too small to tell"


def finding(
    key: object,
    wording: str,
    value: float,
    interval: tuple[float, float] | None,
    limit: Limit,
    *,
    status: Status | None = None,
) -> Finding:
    """Judge one figure against a limit.

    It fails if the whole interval reaches the fail level, and warns if the figure reaches the warn
    level. It passes if the whole interval is short of both. Otherwise it is inconclusive, as it is
    if the figure is NaN or the limit has no level.

    Parameters
    ----------
    key : object
        What the finding is about, such as a column. A waiver names it as ``check:key``.
    wording : str
        A clause with no full stop. The figure replaces its last ``{}``, and the limit follows.
    value : float
    interval : (float, float) or None
        The range that chance leaves for the figure, or None if it is exact. An end that is NaN
        is taken to be infinite.
    limit : Limit
    status : Status, optional
        The outcome, for a check that has a rule of its own.

    Examples
    --------
    >>> from seatrial.checks import Limit, finding
    >>> found = finding("auc", "AUC is {}", 0.64, (0.58, 0.7), Limit(0.7, 0.6, low_is_bad=True))
    >>> print(found.status, found.detail)
    warn AUC is 0.64 (0.58 to 0.70), against a limit of 0.7
    """
    if not isinstance(limit, Limit):
        raise TypeError(f"limit must be a Limit, not {type(limit).__name__}.")
    value = float(value)
    if interval is not None:
        low, high = map(float, interval)
        interval = low, high
    shown, doubt = interval, ""
    if status is None:
        status, doubt = _judge(value, interval or (value, value), limit)
        shown = None if interval == (value, value) or math.isnan(value) else interval
    elif (status := Status(status)) is Status.PASS and limit.grade(value) is not Status.PASS:
        doubt = _TOO_SMALL
    threshold = limit.threshold(status)
    before, _, after = (wording if "{}" in wording else f"{wording}: {{}}").rpartition("{}")
    against = "" if threshold is None else f", against a limit of {number(threshold)}"
    detail = f"{before}{estimate(value, shown)}{after}{against}{doubt}"
    return Finding(str(key), status, detail, value, interval, threshold)


def _judge(value: float, interval: tuple[float, float], limit: Limit) -> tuple[Status, str]:
    """Return a status and, if it is inconclusive, the clause that says why."""
    low = -math.inf if math.isnan(interval[0]) else interval[0]
    high = math.inf if math.isnan(interval[1]) else interval[1]
    if low > high:
        raise ValueError(f"interval={interval!r} must be (low, high), or None.")
    if math.isnan(value):
        return Status.INCONCLUSIVE, ", which cannot be judged"
    if (level := limit.threshold(Status.PASS)) is None:
        return Status.INCONCLUSIVE, ", but the check has no limit to judge it by"
    # A resampled interval can miss its own figure, which chance must still allow.
    low, high = min(low, value), max(high, value)
    kindest, worst = (high, low) if limit.low_is_bad else (low, high)
    status = limit.grade(value, kindest)
    if status is not Status.PASS or limit.grade(worst) is Status.PASS:
        return status, ""
    reach = (high if level > value else low) - value
    more = more_data(_times(reach, level - value))
    return Status.INCONCLUSIVE, f", which the interval includes; {more} would settle it"


def scaled_limit(limit: Limit, factor: float) -> Limit:
    """Return the limit of an excess, with each level multiplied by `factor`."""
    warn, fail = (each and round(each * factor, 12) for each in (limit.warn, limit.fail))
    return Limit(warn, fail)


def drawn_levels(limit: Limit) -> dict[str, float]:
    """Return a limit's lines for a chart, which are one if the levels coincide."""
    return limit.levels if limit.warn is None or limit.warn != limit.fail else {"limit": limit.warn}


def grade_excess(value: float, low: float, limit: Limit) -> Status:
    """Fail if even the bound is material; warn if the estimate is, and is beyond chance."""
    return limit.grade(value, low) if low > 0 else Status.PASS


def excess(
    key: object, wording: str, value: float, interval: tuple[float, float], limit: Limit
) -> Finding:
    """Judge a figure that is 0 if nothing is wrong, such as a gap: it alarms only if it is not.

    This is `finding` for a check that tries many figures, some of them on few rows. Any whose
    interval reaches down to 0 passes, and says so if it is past the limit.

    Examples
    --------
    A gap past the limit passes while chance could explain it.

    >>> from seatrial.checks import Limit, excess
    >>> print(excess("north", "The gap is {}", 0.15, (-0.02, 0.32), Limit(0.1, 0.2)).status)
    pass
    >>> print(excess("north", "The gap is {}", 0.15, (0.12, 0.18), Limit(0.1, 0.2)).status)
    warn
    """
    if limit.low_is_bad:
        raise ValueError("An excess is bad when it is high. For low_is_bad, use finding.")
    is_known = not (math.isnan(value) or math.isnan(interval[0])) and limit.levels
    status = grade_excess(value, interval[0], limit) if is_known else None
    return finding(key, wording, value, interval, limit, status=status)


def rule_out(
    found: Finding,
    limit: Limit,
    worst: float,
    have: tuple[int, str] | None = None,
    *,
    sound: float = 0.0,
    fault: str = "",
    reach: float | None = None,
) -> Finding:
    """Keep a pass only if the data rule out a fault at the fail level, or at the only level.

    Parameters
    ----------
    found : Finding
        One that is not a pass is returned as it is.
    limit : Limit
    worst : float
        The worst figure that chance allows, such as a one-sided 95% bound. It needs no allowance
        for the number of figures that were tried, since every one of them must clear the limit.
    have : (int, str), optional
        How much data there is, and of what, such as ``(60, "test rows")``.
    sound : float, default=0
        The figure when nothing is wrong.
    fault : str, optional
        The fail level as the finding would word it. By default, its number.
    reach : float, optional
        How far chance moves a sound figure, if that is not the distance to `worst`.

    Examples
    --------
    >>> from seatrial.checks import Limit, excess, rule_out
    >>> limit = Limit(warn=0.1, fail=0.25)
    >>> found = excess("gap", "The gap is {}", 0.05, (-0.45, 0.55), limit)
    >>> print(rule_out(found, limit, 0.3, (60, "rows")).detail.partition("; ")[2])
    about 240 rows would settle it
    """
    level = limit.warn if limit.fail is None else limit.fail
    if found.status is not Status.PASS or level is None:
        return found
    fault = "that" if level == found.threshold else f"the fail level, {fault or number(level)},"
    if worst > level if limit.low_is_bad else worst < level:
        is_doubted = found.detail.endswith(_TOO_SMALL) and level != found.threshold
        return (
            replace(found, detail=found.detail + f"; {fault} is ruled out") if is_doubted else found
        )
    value = sound if found.observed is None else found.observed
    reach = abs(worst - value) if reach is None else reach
    # First, a sound figure must clear the level whichever way chance takes it.
    times = _times(2 * reach, level - sound)
    more = more_data(times if times > 1 else _times(reach, level - value), have)
    doubt = f"but {fault} cannot be ruled out; {more} would settle it"
    detail = f"{found.detail.removesuffix(_TOO_SMALL)}, {doubt}"
    return replace(found, status=Status.INCONCLUSIVE, detail=detail)


def _times(reach: float, room: float) -> float:
    """Return how many times the data shrink `reach` to `room`, as it falls with their root."""
    return (reach / room) * (reach / room) if room else math.inf


def more_data(times: float, have: tuple[int, str] | None = None) -> str:
    """Word some multiple of the data that there is, and never less than twice.

    >>> more_data(7.3, (60, "rows")), more_data(7.3), more_data(math.inf)
    ('about 440 rows', 'about 8 times the data', 'far more data')
    """
    if not times < _HOPELESS:
        return f"far more {'data' if have is None else have[1]}"
    if have is None:
        return f"about {math.ceil(max(times, 2)):,} times the data"
    return f"about {float(f'{max(times, 2) * max(have[0], 1):.2g}'):,.0f} {have[1]}"


def around(value: float, margin: float) -> tuple[float, float]:
    """Return a symmetric interval.

    Examples
    --------
    >>> from seatrial.checks import around
    >>> around(0.5, 0.25)
    (0.25, 0.75)
    """
    return value - margin, value + margin


def severity(found: Finding, limit: Limit) -> tuple[int, float]:
    """Return the key that puts the worst finding first: by status, then by its figure."""
    return rank(found.status), (found.observed or 0.0) * (1 if limit.low_is_bad else -1)


def worst_first(findings: Iterable[Finding], limit: Limit) -> list[Finding]:
    """Order findings by their severity.

    Examples
    --------
    >>> from seatrial.checks import Limit, finding, worst_first
    >>> limit = Limit(0.1, 0.25)
    >>> psi = {"age": 0.02, "income": 0.3, "debt": 0.15}
    >>> found = [finding(key, "PSI is {}", psi[key], None, limit) for key in psi]
    >>> [each.key for each in worst_first(found, limit)]
    ['income', 'debt', 'age']
    """
    return sorted(findings, key=lambda each: severity(each, limit))


def conclude(
    name: str,
    candidates: Iterable[Finding],
    *,
    passed: str,
    caveat: str = "",
    ordered: bool = False,
    **fields: Any,
) -> Check:
    """Return the check that some findings make. The worst of them sets its status.

    Parameters
    ----------
    name : str
        The check's name, which is its function's.
    candidates : iterable of Finding
        Every figure that was judged. Those that did not pass become the check's `findings`.
    passed : str
        What to say, with no full stop, if all of them pass. The nearest to its limit is told too.
    caveat : str, optional
        A sentence for a pass, on what was left out.
    ordered : bool, default=False
        Keep the candidates' order, worst first, in place of their distance from the limit.
    **fields
        Any of `evidence`, `charts`, `method`, `advice` and `blind_spot`, as for `Check`.

    Returns
    -------
    Check
        With no candidates nothing was judged, so it is inconclusive.

    Examples
    --------
    >>> from seatrial.checks import Limit, conclude, finding
    >>> psi = {"age": 0.02, "income": 0.3}
    >>> found = [finding(key, "PSI is {}", psi[key], None, Limit(0.1, 0.25)) for key in psi]
    >>> check = conclude("shift", found, passed="No feature has shifted")
    >>> print(check.status, [each.key for each in check.findings])
    fail ['income']
    """
    judged = list(candidates) if ordered else sorted(candidates, key=_clearance)
    if not judged:
        return inconclusive(name, f"There was no figure to judge. {caveat}".strip(), **fields)
    first = judged[0]
    doubt = " beyond chance, in a test set this small" if _TOO_SMALL in first.detail else ""
    headline = f"{passed.removesuffix('.')}{doubt}. {caveat}".strip()
    nearest = "Nearest to the limit: " if judged[1:] else ""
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
    return check.with_findings(each for each in judged if rank(each.status) < rank(Status.PASS))


def _clearance(found: Finding) -> tuple[int, float]:
    """Return the key that puts the furthest past its limit first, and then the nearest to it."""
    if found.observed is None or found.threshold is None or math.isnan(found.observed):
        return rank(found.status), math.inf
    distance = abs(found.observed - found.threshold)
    return rank(found.status), -distance if found.status in ALARMS else distance


def skip(name: str, reason: str) -> Check:
    """Return a check that does not apply, with a sentence that says why.

    Examples
    --------
    >>> from seatrial.checks import skip
    >>> print(skip("shift", "There are no train rows to compare with.").status)
    skip
    """
    return Check(name, Status.SKIP, reason)


def inconclusive(name: str, reason: str, **fields: Any) -> Check:
    """Return a check that applies but could not be judged. Say what data would settle it.

    Examples
    --------
    >>> from seatrial.checks import inconclusive
    >>> print(inconclusive("shift", "There are 12 test rows. It takes 100.").status)
    inconclusive
    """
    return Check(name, Status.INCONCLUSIVE, reason, **fields)


def forest(
    findings: Sequence[Finding],
    limit: Limit,
    *,
    title: str,
    value_title: str,
    labels: Sequence[str] | None = None,
) -> charts.Chart:
    """Draw the first findings with their intervals, against the limits.

    Examples
    --------
    >>> from seatrial.checks import Limit, conclude, finding, forest
    >>> limit = Limit(0.1, 0.25)
    >>> found = [finding("income", "PSI is {}", 0.3, (0.26, 0.34), limit)]
    >>> chart = forest(found, limit, title="Shift by feature", value_title="PSI")
    >>> list(conclude("shift", found, passed="Nothing has shifted", charts={"psi": chart}).charts)
    ['psi']
    """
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
        rules=drawn_levels(limit),
    )
