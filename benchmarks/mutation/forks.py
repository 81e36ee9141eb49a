"""Run pytest in a fork that has its libraries loaded, so that a mutant costs about a second."""

import gc
import importlib
import multiprocessing
import os
import resource
import signal
import sys
import time
from collections import defaultdict
from importlib.machinery import SourceFileLoader

import coverage
import pytest

_OPTIONS = ["-x", "-q", "--tb=no", "--no-header", "-p", "no:cacheprovider", "-p", "no:seatrial"]
_MOST_BYTES = 6 << 30


def survey(paths, source):
    """Return each test's seconds and lines, and load the libraries that the tests load."""
    failure, seconds, lines, modules = _in_a_fork(_survey, paths, source)
    if failure:
        raise SystemExit(f"{failure} fails without a mutant.")
    for name in modules:
        importlib.import_module(name)
    gc.freeze()
    # A test that could not bear the fork or its limits would seem to kill every mutant.
    if failure := killer(None, sorted(seconds, key=seconds.get), seconds=seconds):
        raise SystemExit(f"Without a mutant, the fork meets {failure}.")
    return seconds, lines


def killer(mutant, tests, *, seconds):
    """Return the first of the tests to fail with the mutant in place, or None."""
    allowed = int(20 + 3 * sum(seconds[test] for test in tests))
    try:
        return _in_a_fork(_run_mutated, mutant, tests, allowed)
    except EOFError:
        return "a hang or a crash"


def _in_a_fork(work, *arguments):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    if not (child := os.fork()):
        try:
            os.setsid()
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            sender.send(work(*arguments))
        finally:
            os.killpg(0, signal.SIGKILL)
    sender.close()
    # Workers that the child started hold the pipe open, so its end cannot be awaited there.
    while not receiver.poll(0.05):
        if os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            os.killpg(child, signal.SIGKILL)
    try:
        return receiver.recv()
    finally:
        os.waitpid(child, 0)


class _FirstFailure:
    name = None

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.name = self.name or report.nodeid

    pytest_collectreport = pytest_runtest_logreport


def _run_mutated(mutant, tests, seconds):
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    signal.alarm(10 * seconds)
    if mutant is not None:
        get_code = SourceFileLoader.get_code
        SourceFileLoader.get_code = lambda loader, name: (
            mutant.compile() if loader.path == str(mutant.path) else get_code(loader, name)
        )
        try:
            importlib.import_module(mutant.module)
        except Exception:
            return "the import"
    failure = _FirstFailure()
    files = list(dict.fromkeys(test.partition("::")[0] for test in tests))
    code = pytest.main([*_OPTIONS, *files], plugins=[failure, _Only(tests)])
    return failure.name or (None if code == pytest.ExitCode.OK else f"pytest's exit {code}")


class _Only:
    """Keep the given tests, in the given order."""

    def __init__(self, tests):
        self.tests = tests

    def pytest_collection_modifyitems(self, items):
        by_name = {item.nodeid: item for item in items}
        items[:] = [by_name[test] for test in self.tests if test in by_name]


class _Tracer:
    """Credit each line to the test that ran it, and to each test of a fixture that ran it."""

    def __init__(self, source):
        self.coverage = coverage.Coverage(data_file=None, include=[f"{source}/*"])
        self.seconds, self.users, self.context = {}, defaultdict(set), ""

    def switch(self, context):
        previous, self.context = self.context, context
        self.coverage.switch_context(context)
        return previous

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        for context in (item.nodeid, *item.fixturenames):
            self.users[context].add(item.nodeid)
        self.switch(item.nodeid)
        start = time.process_time()
        result = yield
        self.seconds[item.nodeid] = time.process_time() - start
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef):
        if fixturedef.scope == "function":
            return (yield)
        previous = self.switch(fixturedef.argname)
        try:
            return (yield)
        finally:
            self.switch(previous)

    def lines(self):
        data = self.coverage.get_data()
        return {
            path: {
                line: {test for context in contexts for test in self.users[context]}
                for line, contexts in data.contexts_by_lineno(path).items()
            }
            for path in data.measured_files()
        }


def _survey(paths, source):
    failure, tracer = _FirstFailure(), _Tracer(source)
    with tracer.coverage.collect():
        pytest.main([*_OPTIONS, *paths], plugins=[failure, tracer])
    libraries = [
        name
        for name, module in sys.modules.items()
        if "site-packages" in str(vars(module).get("__file__"))
        and vars(module).get("__name__") == name
    ]
    return failure.name, tracer.seconds, tracer.lines(), libraries
