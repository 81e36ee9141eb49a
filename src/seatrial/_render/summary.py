"""The order and the headline that every form of a report shares."""

from seatrial._json import Document
from seatrial._words import count, listing

_VERBS = {
    "error": "could not run",
    "fail": "failed",
    "warn": "warned",
    "inconclusive": "inconclusive",
    "waived": "waived",
    "pass": "passed",
    "skip": "skipped",
}


def ordered_checks(report: Document) -> list[Document]:
    """Return a report's checks, worst first."""
    return [check for status in _VERBS for check in report["checks"] if check["status"] == status]


def reasons(report: Document) -> str:
    """Return one sentence that says why the report has its status."""
    if all(check["status"] == "skip" for check in report["checks"]):
        return "Nothing was tested."
    clauses = []
    for status, verb in _VERBS.items():
        names = [check["name"] for check in report["checks"] if check["status"] == status]
        if names:
            who = len(names) if status in ("pass", "skip") else listing(names, most=12)
            clauses.append(f"{who} {verb}")
    return f"Of {count(len(report['checks']), 'check')}, {'; '.join(clauses)}."


def tally(report: Document) -> str:
    """Return `reasons` as counts alone, for a page that lists the checks just below."""
    statuses = [check["status"] for check in report["checks"]]
    if set(statuses) <= {"skip"}:
        return reasons(report)
    clauses = [f"{statuses.count(s)} {verb}" for s, verb in _VERBS.items() if s in statuses]
    return f"Of {count(len(statuses), 'check')}: {', '.join(clauses)}."


def is_status(cell: object) -> bool:
    """Say whether a table's cell is the name of a status."""
    return isinstance(cell, str) and cell in _VERBS


def waivers(check: Document) -> list[str]:
    """Return a sentence for each waiver in a check, with the status that it set aside."""
    waived = [(f" for {each['key']}", each["waiver"]) for each in check["findings"]]
    if check["waiver"] not in [waiver for _, waiver in waived]:
        waived.insert(0, ("", check["waiver"]))
    return [
        f"Waived{scope} (was {waiver['status']}): {waiver['reason']}"
        for scope, waiver in waived
        if waiver
    ]
