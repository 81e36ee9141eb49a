"""A trial as a pytest session, so that pytest's flags, output and exit codes apply."""

import hashlib
import os
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from seatrial._files import StrPath
from seatrial._verdict import Limits, Report
from seatrial._words import printable
from seatrial.bench._testing.cases import BenchmarkCase
from seatrial.bench._testing.installer import cache_folder
from seatrial.bench._testing.suite import BenchmarkSuite, Options
from seatrial.bench._testing.validate import open_trial, report_on, untested
from seatrial.bench._worker.messages import Outcome


class SessionResult(NamedTuple):
    """How a session ended. There is no report if it was interrupted, or ran no test."""

    exit_code: int
    report: Report | None = None
    #: Notes on the files whose code no test ran.
    untested: Sequence[str] = ()


def run_session(
    path: StrPath,
    arguments: Sequence[str],
    *,
    name: str | None,
    limits: Limits | None,
    waive: Mapping[str, str],
    n_jobs: int | None,
    **options: Any,
) -> SessionResult:
    """Do `validate_benchmark` under pytest, which takes the `arguments`."""
    with BenchmarkSuite.open(path, Options(**options)) as suite:
        trial = open_trial(suite, limits, waive)
        session = Session(suite, waive, n_jobs)
        code = session.run(arguments)
        if code == pytest.ExitCode.INTERRUPTED or not session.decided:
            return SessionResult(code)
        report = report_on(suite, trial, session.decided, name)
        return SessionResult(code, report, untested(suite, session.decided))


class Session:
    """A pytest plugin that collects a trial's cases in place of any file."""

    def __init__(
        self, suite: BenchmarkSuite, waivers: Mapping[str, str], n_jobs: int | None
    ) -> None:
        self.suite, self.waivers, self._n_jobs = suite, waivers, n_jobs
        self.decided: list[tuple[BenchmarkCase, Outcome]] = []

    def run(self, arguments: Sequence[str]) -> int:
        """Run pytest with the user's arguments, and return its exit code."""
        path = self.suite.benchmark.path
        cache = cache_folder() / "pytest" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
        # The settings, conftest files and plugins of whatever lies around are for other tests.
        isolated = ["-c", os.devnull, "--noconftest", "--disable-plugin-autoload", "--assert=plain"]
        placed = [f"--rootdir={path.parent}", "-o", f"cache_dir={cache}", "--no-header"]
        return int(pytest.main([*isolated, *placed, *arguments], plugins=[self]))

    def pytest_collection(self, session: pytest.Session) -> bool:
        if extra := session.config.option.file_or_dir:
            raise pytest.UsageError(f"Unexpected argument {extra[0]}. Select tests with -k.")
        path = self.suite.benchmark.path
        # An older pytest takes the first square bracket in an id for the start of its parameters.
        nodeid = printable(path.name).translate(str.maketrans("[]", "()"))
        # With no name of its own, it matches no -k expression.
        collector = _Collector.from_parent(session, name="", nodeid=nodeid, path=path, plugin=self)
        session.items = list(session.genitems(collector))
        hook = session.config.hook
        hook.pytest_collection_modifyitems(
            session=session, config=session.config, items=session.items
        )
        session.testscollected = len(session.items)
        hook.pytest_collection_finish(session=session)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not session.config.option.collectonly:
            cases = [item.case for item in session.items if isinstance(item, _Item)]
            self.suite.spread(cases, self._n_jobs)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        # A skip is about the benchmark's file, not about the line here that announced it.
        if isinstance(item, _Item) and isinstance(report.longrepr, tuple):
            file = self.suite.benchmark.path / item.case.file
            report.longrepr = (printable(file), 1, report.longrepr[2])
        return report


class _Collector(pytest.Collector):
    def __init__(self, *, plugin: Session, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.plugin = plugin

    def collect(self) -> Iterator["_Item"]:
        return map(self.item_for, self.plugin.suite.cases)

    def item_for(self, case: BenchmarkCase) -> "_Item":
        return _Item.from_parent(self, name=case.id, case=case, collector=self)


class _Item(pytest.Item):
    def __init__(self, *, case: BenchmarkCase, collector: _Collector, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.case, self._collector = case, collector

    def runtest(self) -> None:
        plugin = self._collector.plugin
        outcome = plugin.suite.decide(self.case)
        plugin.decided.append((self.case, outcome))
        sys.stdout.write(printable(outcome.output))
        if (sequel := plugin.suite.sequel(self.case)) is not None:
            self.session.items.insert(
                self.session.items.index(self) + 1, self._collector.item_for(sequel)
            )
            self.session.testscollected += 1
        detail = printable(outcome.detail)
        if outcome.status == "skip":
            pytest.skip(detail)
        if outcome.status == "xfail":
            pytest.xfail(detail)
        if outcome.status == "fail" and self.case.id in plugin.waivers:
            pytest.xfail(printable(f"Waived: {plugin.waivers[self.case.id]}"))
        if outcome.status in ("fail", "error"):
            pytest.fail(f"{detail}\n{printable(outcome.trace)}".rstrip(), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
