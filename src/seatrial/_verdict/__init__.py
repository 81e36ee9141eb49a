"""What every trial ends in: checks, their limits and waivers, and the report."""

from seatrial._verdict.check import ALARMS, WAIVABLE, Check, Finding, Status, Waiver, rank
from seatrial._verdict.declaration import Checks, Declaration, declare
from seatrial._verdict.estimate import Estimate
from seatrial._verdict.limit import Limit, Limits
from seatrial._verdict.parameters import describe_arguments, describe_object, show_object
from seatrial._verdict.provenance import describe_judged, digest_numbers, fingerprint
from seatrial._verdict.report import Report
from seatrial._verdict.section import Section
from seatrial._verdict.trial import Summary, Trial, Waivers

__all__ = [
    "ALARMS",
    "WAIVABLE",
    "Check",
    "Checks",
    "Declaration",
    "Estimate",
    "Finding",
    "Limit",
    "Limits",
    "Report",
    "Section",
    "Status",
    "Summary",
    "Trial",
    "Waiver",
    "Waivers",
    "declare",
    "describe_arguments",
    "describe_judged",
    "describe_object",
    "digest_numbers",
    "fingerprint",
    "rank",
    "show_object",
]
