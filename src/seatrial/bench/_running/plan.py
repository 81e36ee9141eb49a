"""Turn selectors into the settings to run."""

import collections
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from seatrial.bench._api.grid import require_combinations
from seatrial.bench._benchmark import Benchmark
from seatrial.bench._child import Child
from seatrial.bench._requirements import excuse_import
from seatrial.bench._running.ending import Run
from seatrial.bench._running.selectors import Selector
from seatrial.bench._worker import further
from seatrial.bench._worker.messages import Component, Fault, Goal
from seatrial.bench._worker.settings import Setting, Task, list_settings


@dataclass(frozen=True)
class Plan:
    """The first repetition of each run, the files that cannot be run, and what is monitored."""

    tasks: list[Task]
    left_out: list[Run]
    goal: Goal | None


@dataclass
class Planner:
    """Lists settings, and keeps a `Run` for each file that is chosen but cannot be run."""

    benchmark: Benchmark
    child: Child
    max_grid: int
    left_out: list[Run] = field(default_factory=list)

    def plan(
        self,
        datasets: Sequence[Selector],
        objectives: Sequence[Selector],
        solvers: Sequence[Selector],
        *,
        forced: Sequence[Selector],
        n_repetitions: int,
    ) -> Plan:
        """List the runs, with those on the same data side by side."""
        grids = [
            self._settings(self.benchmark.datasets, datasets, "data set"),
            self._settings([self.benchmark.objective], objectives, "objective"),
            self._settings(self.benchmark.solvers, solvers, "solver"),
        ]
        require_combinations(
            math.prod(map(len, grids)) * n_repetitions, self.max_grid, what="This run"
        )
        again = self._settings(self.benchmark.solvers, forced, "solver") if forced else []
        known = [(each.component.file, each.columns) for each in again]
        tasks = [
            Task(
                data, objective, solver, is_forced=(solver.component.file, solver.columns) in known
            )
            for data, objective, solver in itertools.product(*grids)
        ]
        return Plan(tasks, self.left_out, self.benchmark.goal)

    def _settings(
        self, components: Sequence[Component], selectors: Sequence[Selector], what: str
    ) -> list[Setting]:
        """Return the settings that the selectors choose, each once. No selector chooses all."""
        if not components:
            raise ValueError(f"{self.benchmark.path} has no {what}.")
        chosen: dict[tuple[str, str], Setting] = {}
        for selector in selectors or [Selector("*", {})]:
            for component in selector.choose(components, what):
                for setting in self._expand(component, selector):
                    values = repr(sorted(setting.columns.items()))
                    chosen.setdefault((component.file, values), setting)
        _require_distinct_labels(list(chosen.values()))
        return _tell_apart(list(chosen.values()))

    def _expand(self, component: Component, selector: Selector) -> list[Setting]:
        try:
            if component.failure is None:
                overrides = selector.overrides
                return self.child.call(list_settings, component, overrides, self.max_grid)
            packages = self.child.call(further.installed_packages)
            excuse = excuse_import(component, [self.benchmark.objective], packages)
            # To ask for it by name and get nothing is a failure. Under a pattern it is not.
            status = "skipped" if "*" in selector.pattern else "crashed"
            detail = f"{component.file} is not installed. {excuse}"
        except Fault as fault:
            status, detail = "crashed", str(fault)
        names = {"dataset": "", "objective": "", "solver": "", component.kind: component.name}
        run = Run(names["dataset"], names["objective"], names["solver"], 0, status, detail)
        if run not in self.left_out:
            self.left_out.append(run)
        return []


def _tell_apart(settings: list[Setting]) -> list[Setting]:
    """Name settings in full where a ``parameter_template`` would merge their curves."""
    uses = collections.Counter(each.label for each in settings)
    return [
        replace(each, label=each.full_label) if uses[each.label] > 1 else each for each in settings
    ]


def _require_distinct_labels(settings: list[Setting]) -> None:
    files = collections.defaultdict(list)
    for setting in settings:
        files[setting.label].append(setting.component.file)
    for label, sources in files.items():
        if len(set(sources)) > 1:
            raise ValueError(
                f"{' and '.join(dict.fromkeys(sources))} have the same name, {label!r}, so their "
                "results could not be told apart."
            )
