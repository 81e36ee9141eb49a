"""One verdict of a demonstration, with the fault that was planted in its subject."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from seatrial._verdict import ALARMS, Report
from seatrial._words import as_columns, listing


class Example(NamedTuple):
    report: Report
    planted: str | None


def example(report: Report, *, planted: str | None = None, source: str | None = None) -> Example:
    """Add to a report's notes what was planted, and where its data come from."""
    notes = [planted and f"The planted fault: {planted}.", source, *report.provenance["notes"]]
    provenance = {**report.provenance, "notes": [note for note in notes if note]}
    return Example(replace(report, provenance=provenance), planted)


def summary_table(examples: Iterable[Example]) -> str:
    """Set each verdict, and the checks that raised an alarm, beside what was planted."""
    rows = [("On trial", "Planted fault", "Verdict", "Alarms")]
    for report, planted in examples:
        alarms = listing([check.name for check in report if check.status in ALARMS], most=1)
        name = f"{report.subject}: {report.name}"
        rows.append((name, planted or "none", report.status.upper(), alarms))
    return f"{as_columns(rows)}\n\nWhere nothing was planted, an alarm is a finding on real data."
