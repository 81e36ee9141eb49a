"""The terms of a trial: each check's limit, and the alarms that are waived."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeVar

from seatrial._errors import require_choice
from seatrial._verdict.check import ALARMS, Check, Finding, Status, Waiver
from seatrial._verdict.provenance import environment
from seatrial._verdict.report import Report

Limits = Mapping[str, float | Sequence[float]]
Waivers = Mapping[str, str]
Outcome = TypeVar("Outcome", Check, Finding)


@dataclass(frozen=True)
class Limit:
    """Where a check warns and where it fails. A level that is None does not exist."""

    warn: float | None = None
    fail: float | None = None
    low_is_bad: bool = False

    @property
    def levels(self) -> dict[str, float]:
        """The levels that exist, by name."""
        levels = {"warn": self.warn, "fail": self.fail}
        return {name: level for name, level in levels.items() if level is not None}

    def grade(self, estimate: float, bound: float | None = None) -> Status:
        """Fail if `bound` reaches the fail level, and warn if `estimate` reaches the warn level.

        `bound` is the kindest value that chance allows. It defaults to the estimate.
        """
        if self._reaches(estimate if bound is None else bound, self.fail):
            return Status.FAIL
        return Status.WARN if self._reaches(estimate, self.warn) else Status.PASS

    def threshold(self, status: Status) -> float | None:
        """Return the level that `status` crossed, or else the first that would be crossed."""
        return self.fail if status is Status.FAIL or self.warn is None else self.warn

    def _reaches(self, value: float, level: float | None) -> bool:
        return level is not None and (value <= level if self.low_is_bad else value >= level)

    def _set_to(self, given: object, *, argument: str) -> Self:
        if isinstance(given, (list, tuple)) and len(given) == 2 and all(map(_is_number, given)):
            warn, fail = map(float, given)
            if not self._reaches(fail, warn):
                raise ValueError(f"{argument}={given!r} fails before it warns. Give (warn, fail).")
            return replace(self, warn=warn, fail=fail)
        if not isinstance(given, Real) or not _is_number(given):
            raise ValueError(f"{argument}={given!r} must be a number, or a (warn, fail) pair.")
        level = float(given)
        if self.warn is None:
            return replace(self, fail=level)
        # One number is where alarms begin, so it takes the fail level along if it passes it.
        return replace(
            self, warn=level, fail=level if self._reaches(level, self.fail) else self.fail
        )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


class Terms:
    """The limits and waivers of one trial, checked before any work is done.

    Parameters
    ----------
    defaults : mapping of str to Limit or None
        Every check's name, with its default limit if it has one.
    limits, waive : mapping, optional
        The user's arguments of the same names.
    finding_keys : mapping of str to collection of str, optional
        The keys that a check's findings can have, where they are known beforehand. A waiver of
        any other is a slip of the pen, and raises.
    """

    def __init__(
        self,
        defaults: Mapping[str, Limit | None],
        *,
        limits: Limits | None = None,
        waive: Waivers | None = None,
        finding_keys: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._defaults = {name: limit for name, limit in defaults.items() if limit is not None}
        self._limits = dict(self._defaults)
        for name, given in _entries(limits, argument="limits"):
            if name in defaults and name not in self._defaults:
                raise ValueError(f"limits names {name!r}, a check that has no limit to set.")
            require_choice(name, self._defaults, argument="limits")
            self._limits[name] = self._limits[name]._set_to(given, argument=f"limits[{name!r}]")

        self._waivers = dict(_entries(waive, argument="waive"))
        for target, reason in self._waivers.items():
            name, colon, key = (target, "", "") if target in defaults else target.partition(":")
            require_choice(name, defaults, argument="waive")
            if colon and finding_keys is not None and name in finding_keys:
                require_choice(key, finding_keys[name], argument=f"waive: {name}")
            if not isinstance(reason, str) or not reason.strip():
                raise ValueError(f"waive[{target!r}]={reason!r} must give the reason, as text.")

    def limit(self, name: str) -> Limit:
        """Return the limit in force for a check."""
        return self._limits.get(name, Limit())

    def report(
        self, subject: str, name: str, checks: Iterable[Check], provenance: Mapping[str, Any]
    ) -> Report:
        """Apply the waivers, and record the limits, the versions and the date."""
        judged = tuple(self._waive(check) for check in checks)
        used = {check.name for check in judged if check.waiver} | {
            f"{check.name}:{finding.key}"
            for check in judged
            for finding in check.findings
            if finding.waiver
        }
        changed = {key: limit for key, limit in self._defaults.items() if limit != self.limit(key)}
        recorded = {
            **provenance,
            "limits": {key: limit.levels for key, limit in self._limits.items()},
            "changed_limits": {
                key: {"default": default.levels, "used": self.limit(key).levels}
                for key, default in changed.items()
            },
            "waivers": self._waivers,
            "unused_waivers": [target for target in self._waivers if target not in used],
            **environment(),
        }
        return Report(subject, name, judged, recorded)

    def _waive(self, check: Check) -> Check:
        findings = [self._excuse(each, f"{check.name}:{each.key}") for each in check.findings]
        if any(finding.waiver for finding in findings):
            check = check.with_findings(findings)
        return self._excuse(check, check.name)

    def _excuse(self, outcome: Outcome, target: str) -> Outcome:
        # An error is no alarm: a check that did not run has shown nothing that could be accepted.
        if target not in self._waivers or outcome.status not in ALARMS:
            return outcome
        waiver = Waiver(self._waivers[target], outcome.status)
        return replace(outcome, status=Status.WAIVED, waiver=waiver)


def _entries(mapping: object, *, argument: str) -> list[tuple[str, Any]]:
    if mapping is None:
        return []
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{argument}={mapping!r} must be a mapping whose keys are check names.")
    return [(str(name), value) for name, value in mapping.items()]
