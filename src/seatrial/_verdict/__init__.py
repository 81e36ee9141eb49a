"""What every trial ends in: checks, their limits and waivers, and the report."""

from seatrial._verdict.check import ALARMS, WAIVABLE, Check, Finding, Status, Waiver, rank
from seatrial._verdict.estimate import Estimate
from seatrial._verdict.parameters import describe_arguments, describe_object, show_object
from seatrial._verdict.provenance import fingerprint
from seatrial._verdict.report import Report
from seatrial._verdict.runner import attempt, run_checks
from seatrial._verdict.terms import Limit, Limits, Terms, Waivers

__all__ = [
    "ALARMS",
    "WAIVABLE",
    "Check",
    "Estimate",
    "Finding",
    "Limit",
    "Limits",
    "Report",
    "Status",
    "Terms",
    "Waiver",
    "Waivers",
    "attempt",
    "describe_arguments",
    "describe_object",
    "fingerprint",
    "rank",
    "run_checks",
    "show_object",
]
