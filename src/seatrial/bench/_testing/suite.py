"""The tests of one benchmark, from opening its folder to deciding each case."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from seatrial._files import StrPath
from seatrial._parallel import count_workers, parallel_map
from seatrial.bench._benchmark import Benchmark, locate
from seatrial.bench._child import Child, Interpreter, require_timeout
from seatrial.bench._config import read_config
from seatrial.bench._testing import catalogue
from seatrial.bench._testing.cases import BenchmarkCase, CaseRunner, Pairing
from seatrial.bench._testing.hooks import Hooks
from seatrial.bench._testing.installer import Installer
from seatrial.bench._worker.messages import (
    PATIENCE,
    BenchmarkConfig,
    Component,
    Fault,
    Outcome,
    Skip,
)

# Small problems gain nothing from threads, whose sums also vary from run to run.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Options:
    """How to test. The attributes are the arguments of `validate_benchmark`."""

    install: bool = False
    env_name: str | None = None
    test_env: str | None = None
    recreate: bool = False
    timeout: float = PATIENCE

    def __post_init__(self) -> None:
        object.__setattr__(self, "timeout", require_timeout(self.timeout))


class BenchmarkSuite:
    """The cases of a benchmark, each decided when it is asked for."""

    def __init__(self, runner: CaseRunner, hooks: Hooks, options: Options) -> None:
        self._runner, self._hooks, self.options = runner, hooks, options
        self.benchmark = runner.benchmark
        tests = (*catalogue.PUBLISHED, *catalogue.FURTHER)
        self.cases = [case for test in tests for case in catalogue.list_cases(self.benchmark, test)]
        runner.cases = self.cases
        self.possible_sequels = catalogue.list_cases(self.benchmark, catalogue.NEVER_RUNS)

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: StrPath, options: Options) -> Iterator[Self]:
        """Load a benchmark. Its processes and throwaway environments end with the block."""
        folder = locate(path)
        settings = BenchmarkConfig(str(folder), patience=options.timeout)
        # A fault in config.yml is for its own test to report.
        with contextlib.suppress(ValueError):
            settings = replace(settings, **read_config(folder))
        name = options.test_env or options.env_name
        hooks = Hooks(folder, name)
        with contextlib.ExitStack() as stack:
            child = stack.enter_context(_start(settings, Interpreter()))
            benchmark = Benchmark.survey(child)
            installer = Installer(benchmark, settings, name, recreate=options.recreate)
            stack.callback(installer.close)
            if options.env_name is not None:
                child.close()
                home = installer
                if options.env_name != name:
                    home = Installer(
                        benchmark, settings, options.env_name, recreate=options.recreate
                    )
                child = stack.enter_context(_start(settings, _interpreter_of(home)))
                benchmark = Benchmark.survey(child)
            benchmark.require_objective(
                hint="Install its requirements, or pass --env-name to have an environment made."
            )
            runner = CaseRunner(benchmark, child, installer if options.install else None)
            yield cls(runner, hooks, options)

    def decide(self, case: BenchmarkCase) -> Outcome:
        """Return a case's outcome, carrying it out unless that is done or a hook forbids it."""
        if case.id not in self._runner.outcomes and not self._is_forestalled(case):
            self._runner.carry_out(case)
        return self._runner.outcomes[case.id]

    def _is_forestalled(self, case: BenchmarkCase) -> bool:
        """Consult the hooks, and keep the outcome if one imposes it."""
        runner, test = self._runner, case.test
        if test is catalogue.NEVER_RUNS or (
            catalogue.is_install(test) and runner.installer is None
        ):
            return False
        dataset = case.dataset_name and self.benchmark.find_dataset(case.dataset_name)
        components = [runner.component(case), *([dataset] if dataset else [])]
        imposed = self._hooks.consult(test.name, components, case.dataset_name)
        if imposed is None and test.follows is not None:
            inherited = self._hooks.consult(test.follows, components, case.dataset_name)
            imposed = inherited and Outcome("skip", f"As for {test.follows}: {inherited.detail}")
        if imposed is not None:
            runner.outcomes[case.id] = imposed
        elif test in (catalogue.IMPROVES, catalogue.OPTIMUM):
            self._bar_rivals(case.dataset_name, components[1:])
        return imposed is not None

    def _bar_rivals(self, name: str | None, dataset: list[Component]) -> None:
        """Note the solvers that the hooks would not have run, so that no other's test runs them."""
        for solver in self.benchmark.solvers:
            if self._hooks.consult("test_solver_run", [solver, *dataset], name) is not None:
                self._runner.barred.add((solver.file, name))

    def sequel(self, case: BenchmarkCase) -> BenchmarkCase | None:
        """Return the failure to add if `case` is a solver's last run, and it refused them all."""
        if case.test.name != catalogue.NEVER_RUNS.name or case.test is catalogue.NEVER_RUNS:
            return None
        runs = [each for each in self.cases if each.test is case.test and each.file == case.file]
        if case != runs[-1] or not all(each.id in self._runner.refused for each in runs):
            return None
        return next(each for each in self.possible_sequels if each.file == case.file)

    def spread(self, cases: Sequence[BenchmarkCase], n_jobs: int | None) -> None:
        """Decide cases ahead of time on several workers, if there are several: a file to each."""
        if count_workers(n_jobs) == 1:
            return
        runner = self._runner
        # Installs share an environment, so they take turns here.
        for case in cases:
            if catalogue.is_install(case.test):
                self.decide(case)
        # The test of the optimum compares solvers, so it is left to this process, which has all.
        cases = [case for case in cases if case.test is not catalogue.OPTIMUM]
        pending = [c for c in cases if c.id not in runner.outcomes and not self._is_forestalled(c)]
        by_file = itertools.groupby(sorted(pending, key=lambda c: c.file), key=lambda c: c.file)
        shared = (
            runner.benchmark,
            runner.child.settings,
            runner.child.interpreter,
            dict(runner.outcomes),
            runner.barred,
        )
        groups = [list(group) for _, group in by_file]
        for outcomes, refused in parallel_map(
            _carry_out, groups, shared=shared, n_jobs=n_jobs, label="Testing"
        ):
            runner.outcomes.update(outcomes)
            runner.refused.update(refused)


def _carry_out(
    shared: tuple[Benchmark, BenchmarkConfig, Interpreter, dict[str, Outcome], set[Pairing]],
    cases: list[BenchmarkCase],
) -> tuple[dict[str, Outcome], set[str]]:
    benchmark, settings, interpreter, decided, barred = shared
    locate(settings.path)
    with _start(settings, interpreter) as child:
        runner = CaseRunner(benchmark, child, None)
        runner.outcomes.update(decided)
        runner.barred.update(barred)
        return {case.id: runner.carry_out(case) for case in cases}, runner.refused


def _start(settings: BenchmarkConfig, interpreter: Interpreter) -> "contextlib.closing[Child]":
    return contextlib.closing(Child(settings, replace(interpreter, defaults=_ONE_THREAD)))


def _interpreter_of(installer: Installer) -> Interpreter:
    try:
        return installer.environment_for().interpreter
    except (Fault, Skip) as obstacle:
        raise RuntimeError(str(obstacle)) from None
