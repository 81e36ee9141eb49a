"""What every trial ends in: checks, their limits and waivers, and the report."""

from seatrial._verdict.check import Check, Finding, Status, Waiver
from seatrial._verdict.provenance import describe_object, fingerprint
from seatrial._verdict.report import Report
from seatrial._verdict.runner import attempt, run_checks
from seatrial._verdict.terms import Limit, Limits, Terms, Waivers

__all__ = [
    "Check",
    "Finding",
    "Limit",
    "Limits",
    "Report",
    "Status",
    "Terms",
    "Waiver",
    "Waivers",
    "attempt",
    "describe_object",
    "fingerprint",
    "run_checks",
]
