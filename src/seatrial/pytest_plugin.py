"""The pytest plugin. It loads with every pytest run, so it imports nothing heavy until used."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from seatrial._verdict import Report

__all__: list[str] = []

_UNSENT = pytest.StashKey[list[dict[str, Any]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("seatrial").addoption(
        "--seatrial-html",
        metavar="FILE",
        help="Gather the reports given to the trial fixture into one page.",
    )


def pytest_configure(config: pytest.Config) -> None:
    path = config.getoption("seatrial_html")
    # Under pytest-xdist the workers send their reports, and only the controller writes.
    if path is not None and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Page(config, path))


@pytest.fixture
def trial(request: pytest.FixtureRequest) -> Callable[..., Report]:
    """Give it a seatrial report: unless that passed, the test fails with the findings.

    With ``strict=True`` a warning or an inconclusive check fails the test too. The report is
    returned.
    """
    from seatrial._console import encodable
    from seatrial._errors import CheckFailed
    from seatrial._verdict import Report

    def judge(report: Report, *, strict: bool = False) -> Report:
        if not isinstance(report, Report):
            raise TypeError(f"trial takes a seatrial.Report, not {type(report).__name__}.")
        if request.config.getoption("seatrial_html") is not None:
            request.node.stash.setdefault(_UNSENT, []).append(report.to_dict())
        try:
            report.raise_for_status(strict=strict)
        except CheckFailed as failure:
            # For one character that the terminal lacks, pytest would escape the line breaks too.
            findings = encodable(str(failure), sys.__stdout__)
            raise pytest.fail.Exception(findings, pytrace=False) from None
        return report

    return judge


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    outcome = yield
    if documents := item.stash.get(_UNSENT, None):
        # An attribute of the test's outcome travels with it between processes.
        outcome.seatrial_reports, item.stash[_UNSENT] = documents, []
    return outcome


class _Page:
    """Collects the reports of a run, and writes them at its end."""

    def __init__(self, config: pytest.Config, path: str) -> None:
        from seatrial._files import require_writable
        from seatrial._verdict.withdrawal import withdraw

        self.path = config.invocation_params.dir / path
        self.by_test: dict[str, list[dict[str, Any]]] = {}
        try:
            require_writable(self.path)
            withdraw(self.path, "test run")
        except OSError as error:
            raise pytest.UsageError(f"--seatrial-html: {error}") from None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for document in getattr(report, "seatrial_reports", []):
            provenance = {"test": report.nodeid, **document["provenance"]}
            self.by_test.setdefault(report.nodeid, []).append(document | {"provenance": provenance})

    def pytest_sessionfinish(self) -> None:
        from seatrial._files import write_whole
        from seatrial._render import as_page

        documents = [document for test in sorted(self.by_test) for document in self.by_test[test]]
        write_whole(self.path, as_page(*documents))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.write_sep("-", f"seatrial page: {self.path}")
