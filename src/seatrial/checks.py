"""What it takes to write a check. seatrial's own checks are made of the same pieces.

A check is a function of a case and a `Limit` that returns a `Check`. Give it to a trial with
``checks=``, or to a command with ``--check``.

Examples
--------
>>> @declare(Limit(warn=5), keys=["worst"])
... def tail_error(case, limit):
...     worst = abs(case.test.y - case.test.predicted).max()
...     found = finding("worst", "The worst error is {}", worst, None, limit)
...     return conclude("tail_error", [found], passed="No error is extreme")
"""

from seatrial._verdict import Check, Finding, Limit, Status, declare
from seatrial._verdict.judging import (
    around,
    conclude,
    excess,
    finding,
    forest,
    inconclusive,
    rule_out,
    skip,
    worst_first,
)

__all__ = [
    "Check",
    "Finding",
    "Limit",
    "Status",
    "around",
    "conclude",
    "declare",
    "excess",
    "finding",
    "forest",
    "inconclusive",
    "rule_out",
    "skip",
    "worst_first",
]
