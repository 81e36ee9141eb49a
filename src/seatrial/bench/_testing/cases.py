"""What tests work with: the child process, the installer, and what has been learnt so far."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from seatrial.bench._benchmark import Benchmark, describe
from seatrial.bench._child import Child, Crash
from seatrial.bench._testing.installer import Installer
from seatrial.bench._worker import examination, further
from seatrial.bench._worker.messages import Combination, Component, Fault, Outcome, Refusal, Skip
from seatrial.bench._worker.settling import Descent, Effort

Scope = Literal["benchmark", "objective", "dataset", "solver", "solver and dataset"]
#: A solver's file, and the name of a test data set.
Pairing = tuple[str, str | None]


@dataclass(frozen=True)
class Test:
    """A kind of test.

    Attributes
    ----------
    scope : str
        What there is one case for. "objective" means one for each test data set.
    body : callable
        Returns what it saw, or raises `Fault` or `Skip`.
    follows : str, optional
        A test on the same components that must not have failed, and whose hook applies here too.
    """

    __test__ = False

    name: str
    scope: Scope
    body: Callable[["CaseRunner", "BenchmarkCase"], str]
    method: str
    follows: str | None = None


@dataclass(frozen=True)
class BenchmarkCase:
    """One test of one thing. `suffix` is the part of its id in brackets."""

    test: Test
    file: str
    dataset_name: str | None = None
    suffix: str = ""

    @property
    def id(self) -> str:
        """The name under which pytest and the report list it."""
        return self.test.name + self.suffix


class CaseRunner:
    """Carries out cases, each once."""

    def __init__(self, benchmark: Benchmark, child: Child, installer: Installer | None) -> None:
        self.benchmark, self.child, self.installer = benchmark, child, installer
        self.cases: list[BenchmarkCase] = []
        self.outcomes: dict[str, Outcome] = {}
        # The cases that were skipped because the solver itself turned the problem down.
        self.refused: set[str] = set()
        # The files and test data sets that a hook keeps from being run together.
        self.barred: set[Pairing] = set()
        # Where each solver ends on each problem, or why that is not known.
        self.descents: dict[tuple[str, str, Effort], Descent | str] = {}
        self._hanging: set[str] = set()
        self._examinations: dict[str, dict[str, Outcome] | Fault | Skip] = {}

    def carry_out(self, case: BenchmarkCase) -> Outcome:
        """Run a case's body, and keep the outcome."""
        try:
            outcome = Outcome.of(functools.partial(self._run, case))
        except (RuntimeError, ValueError, OSError) as error:
            outcome = Outcome("error", f"The test could not run on {case.file}: {error}")
        self.outcomes[case.id] = replace(outcome, output=self.child.take_output())
        return self.outcomes[case.id]

    def _run(self, case: BenchmarkCase) -> str:
        earlier = self.outcomes.get(f"{case.test.follows}{case.suffix}")
        if earlier is not None and earlier.status == "fail":
            raise Skip(f"{case.test.follows} fails.")
        try:
            return case.test.body(self, case)
        except Refusal:
            self.refused.add(case.id)
            raise
        except Crash as crash:
            if crash.hung_for is not None:
                self._hanging.add(crash.file)
            raise

    def component(self, case: BenchmarkCase) -> Component:
        """Return what a case is about, as it is now."""
        benchmark = self.benchmark
        everything = (benchmark.objective, *benchmark.datasets, *benchmark.solvers)
        return next(each for each in everything if each.file == case.file)

    def usable(self, component: Component) -> Component:
        """Return a component whose code can be run, or skip."""
        if component.failure is not None:
            raise Skip(f"The {component.kind} {component.name} is not installed.")
        # One wait is enough.
        if component.file in self._hanging:
            raise Skip(f"{component.file} hangs, as an earlier test shows.")
        return component

    def failed(
        self, solver: Component, tests: Sequence[str], dataset_name: str | None = None
    ) -> str | None:
        """Return the first of some ``test_solver_*`` that a solver has failed so far."""
        for case in self.cases:
            is_meant = case.file == solver.file and dataset_name in (None, case.dataset_name)
            if is_meant and case.test.name.removeprefix("test_solver_") in tests:
                outcome = self.outcomes.get(case.id)
                if outcome is not None and outcome.status == "fail":
                    return case.test.name
        return None

    def combination(self, case: BenchmarkCase) -> Combination:
        """Return the components that a case puts together."""
        subject = self.component(case)
        dataset = self.benchmark.find_dataset(str(case.dataset_name))
        if dataset is None:
            known = ", ".join(each.name for each in self.benchmark.datasets) or "none"
            raise Fault(
                f"{subject.file} is tested on a data set named {case.dataset_name!r}, and "
                f"datasets/ has {known}. Name one in test_config['dataset']['name']."
            )
        solver = subject if subject.kind == "solver" else None
        return Combination(self.usable(self.benchmark.objective), self.usable(dataset), solver)

    def examination(self, case: BenchmarkCase) -> dict[str, Outcome]:
        """Return the answers about a solver on a data set, sampling it only once."""
        if case.suffix not in self._examinations:
            solver = self.usable(self.component(case))
            try:
                self._examinations[case.suffix] = self.child.call(
                    examination.examine, self.combination(case), solver, self.benchmark.goal
                )
            except (Fault, Skip) as verdict:
                self._examinations[case.suffix] = verdict
        answers = self._examinations[case.suffix]
        if isinstance(answers, Exception):
            raise answers
        return answers

    @functools.cached_property
    def packages(self) -> dict[str, str]:
        """The packages where the tests run, with their versions."""
        return self.child.call(further.installed_packages)

    def reload(self) -> None:
        """Look again at what did not import, after something was installed where the tests run."""
        self.child.close()
        vars(self).pop("packages", None)

        def renew(each: Component) -> Component:
            curable = each.failure is not None and each.failure.cause != "crash"
            return describe(self.child, each.kind, each.file) if curable else each

        datasets, solvers = map(renew, self.benchmark.datasets), map(renew, self.benchmark.solvers)
        self.benchmark = replace(self.benchmark, datasets=tuple(datasets), solvers=tuple(solvers))
