"""The reference page has a row for every check, under its subject, with its default limit."""

import re
from pathlib import Path

import pytest

from seatrial._verdict.declaration import declaration_of
from seatrial.bench._testing import catalogue
from seatrial.causality import _validate as causality
from seatrial.conformance import _trades
from seatrial.conformance import _validate as conformance
from seatrial.holdout import _checks as strategy
from seatrial.tabular import _checks as model
from seatrial.tabular._monitor import verdict as monitor

PAGE = (Path(__file__).parents[2] / "docs/reference.md").read_text("utf-8")
ON_REQUEST = (model.challenger, model.grades, model.monotonicity)
DECLARED = {
    "A model": (*model._CHECKS, *ON_REQUEST),
    "A model in use": monitor._CHECKS,
    "A trading rule": strategy.CHECKS,
    "A function of time": causality._CHECKS,
    "An estimator": (conformance.out_of_sample, _trades.luck, _trades.tradeability),
}
NAMES = {
    subject: {declaration_of(check).name for check in checks}
    for subject, checks in DECLARED.items()
}
NAMES["An estimator"] |= set(conformance.CHECKS)
NAMES["A benchmark"] = {test.name for test in (*catalogue.PUBLISHED, *catalogue.FURTHER)}


def rows(subject):
    """Map each name in the subject's tables of checks to the cells of its row."""
    section = PAGE.split(f"\n## {subject}\n")[1].split("\n## ")[0]
    tables = re.findall(r"^\| (?:Check|Test) \|.*\n((?:\|.*\n)+)", section, re.M)
    cells = [line.split("|")[1:] for line in "".join(tables).splitlines()]
    return {name: row for row in cells for name in re.findall(r"`(\w+)`", row[0])}


@pytest.mark.parametrize("subject", NAMES)
def test_the_page_lists_the_checks_of_a_subject_and_no_others(subject):
    assert set(rows(subject)) == NAMES[subject]


@pytest.mark.parametrize("subject", ["A model", "A model in use", "A trading rule"])
def test_the_page_gives_the_default_limits(subject):
    for declared in map(declaration_of, DECLARED[subject]):
        if declared.limit is None or callable(declared.limit):
            continue
        shown = rows(subject)[declared.name][2].replace("p = ", "").replace("2/3", str(2 / 3))
        levels = [None if "none" in level else float(level) for level in shown.split("/")]

        assert levels == [declared.limit.warn, declared.limit.fail], declared.name
