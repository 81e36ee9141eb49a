"""The outcome of one check."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, Self

from seatrial._console import prints_anywhere
from seatrial._json import Document, decode, encode
from seatrial._quoting import Quoting, without_quotes
from seatrial._words import listing

_FINDINGS_TOLD_IN_FULL = 3


class Status(StrEnum):
    """How a check or a trial came out. Members are listed worst first.

    A pass rules a fault out. `INCONCLUSIVE` says that the data could not have shown one at the
    limit, or that a check which was asked for could not be judged. `SKIP` is only for what does
    not apply.
    """

    ERROR = "error"
    FAIL = "fail"
    WARN = "warn"
    INCONCLUSIVE = "inconclusive"
    WAIVED = "waived"
    PASS = "pass"
    SKIP = "skip"


ALARMS = (Status.FAIL, Status.WARN)
# What a strict trial does not accept unless it is waived. An error has shown nothing to accept.
WAIVABLE = (*ALARMS, Status.INCONCLUSIVE)


def rank(status: Status) -> int:
    """Return a sort key that puts the worst status first."""
    return list(Status).index(status)


@dataclass(frozen=True)
class Waiver:
    """Why an alarm or an inconclusive outcome was accepted, and the status that it had."""

    reason: str
    status: Status


@dataclass(frozen=True)
class Finding:
    """One cause of a check's alarm, which can be waived by itself as ``check:key``.

    Attributes
    ----------
    key : str
        What the finding is about, such as a column.
    detail : str
        A clause that gives the figure, its interval and the limit.
    status, observed, interval, threshold, waiver
        As for `Check`.
    """

    key: str
    status: Status
    detail: str
    observed: float | None = None
    interval: tuple[float, float] | None = None
    threshold: float | None = None
    waiver: Waiver | None = None


@prints_anywhere
@dataclass(frozen=True)
class Check:
    """The outcome of one check, with its evidence.

    Attributes
    ----------
    name : str
        A stable name, by which limits and waivers refer to the check.
    status : Status
    detail : str
        What was found: the figure, its interval, the limit and the next step.
    observed : float or None
        The statistic that was judged.
    interval : (float, float) or None
        The range that chance leaves for `observed`.
    threshold : float or None
        The limit that `observed` crossed, or else the first that it would cross.
    evidence : mapping
        The figures and tables behind the status.
    charts : mapping of str to dict
        Vega-Lite descriptions, by name.
    findings : tuple of Finding
        The separate causes of an alarm, worst first.
    headline : str
        A few words that stand for a pass's detail in a page's first table.
    method : str
        How the statistic was made.
    advice : str
        What to do about an alarm.
    blind_spot : str
        What a pass could have missed.
    waiver : Waiver or None
        The `reason` for which the alarm was accepted, and its original `status`.
    """

    name: str
    status: Status
    detail: str
    observed: float | None = None
    interval: tuple[float, float] | None = None
    threshold: float | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict, repr=False)
    charts: Mapping[str, Document] = field(default_factory=dict, repr=False)
    findings: tuple[Finding, ...] = field(default=(), repr=False, kw_only=True)
    headline: str = field(default="", repr=False, kw_only=True)
    method: str = field(default="", repr=False, kw_only=True)
    advice: str = field(default="", repr=False, kw_only=True)
    blind_spot: str = field(default="", repr=False, kw_only=True)
    waiver: Waiver | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "status", Status(self.status))

    def with_findings(self, findings: Iterable[Finding]) -> Self:
        """Return the check as its findings make it: the worst sets the status and the figures.

        The detail tells the findings and ends with `advice`. With no findings, nothing changes.
        """
        ordered = tuple(sorted(findings, key=lambda finding: rank(finding.status)))
        if not ordered:
            return self
        worst = ordered[0]
        standing = [finding for finding in ordered if finding.waiver is None] or ordered
        shown = f"{_tell(standing, str)}. {self.advice}".strip()
        stored = f"{_tell(standing, without_quotes)}. {self.advice}".strip()
        return replace(
            self,
            status=worst.status,
            detail=shown if shown == stored else Quoting(shown, stored),
            observed=worst.observed,
            interval=worst.interval,
            threshold=worst.threshold,
            findings=ordered,
            waiver=worst.waiver,
        )


def _tell(findings: Sequence[Finding], word: Callable[[str], str]) -> str:
    clauses = [word(finding.detail) for finding in findings[:_FINDINGS_TOLD_IN_FULL]]
    if rest := findings[_FINDINGS_TOLD_IN_FULL:]:
        clauses.append(f"Also {listing([finding.key for finding in rest], most=12)}")
    return ". ".join(clauses)


def to_document(outcome: Check | Finding) -> Document:
    """Return a check or a finding in JSON's own types."""
    values = {entry.name: getattr(outcome, entry.name) for entry in fields(outcome)}
    values["interval"] = outcome.interval and list(outcome.interval)
    values["waiver"] = outcome.waiver and vars(outcome.waiver)
    findings = values.pop("findings", None)
    document: Document = encode(values)
    if findings is not None:
        document["findings"] = [to_document(finding) for finding in findings]
    return document


def from_document(document: Document) -> Check:
    """Rebuild the check that `to_document` was given."""
    values = _revive(decode(document))
    findings = tuple(Finding(**_revive(finding)) for finding in values.pop("findings"))
    return Check(**values, findings=findings)


def _revive(values: Document) -> Document:
    waiver, interval = values["waiver"], values["interval"]
    return {
        **values,
        "status": Status(values["status"]),
        "interval": interval and tuple(interval),
        "waiver": waiver and Waiver(waiver["reason"], Status(waiver["status"])),
    }
