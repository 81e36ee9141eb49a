"""A benchmark's folder, as the parent sees it: its files, and what each one defines."""

import re
from dataclasses import dataclass
from pathlib import Path

from seatrial._files import StrPath
from seatrial.bench._api.aliases import COMPATIBLE_VERSION
from seatrial.bench._child import Child, Crash
from seatrial.bench._worker import folder
from seatrial.bench._worker.messages import (
    USUAL_GOAL,
    VALUE,
    Component,
    Fault,
    Goal,
    Kind,
    spelling,
)

OBJECTIVE = "objective.py"


def locate(path: StrPath) -> Path:
    """Return the absolute path of a folder that holds a benchmark."""
    found = Path(path).resolve()
    if not found.is_dir():
        raise NotADirectoryError(f"{path} is not a folder. Name the one that holds {OBJECTIVE}.")
    if not (found / OBJECTIVE).is_file():
        raise FileNotFoundError(
            f"{found / OBJECTIVE} does not exist. A benchmark is a folder with {OBJECTIVE}, "
            "datasets/ and solvers/."
        )
    return found


def left_aside(path: Path) -> list[str]:
    """Name the files in a benchmark's folder that benchopt would act on, and seatrial does not."""
    notes = []
    if plots := [f"plots/{each.name}" for each in sorted(path.glob("plots/[!_.]*.py"))]:
        notes.append(f"Custom plots are not offered, so these are not drawn: {', '.join(plots)}.")
    if (path / "benchopt.yml").is_file():
        notes.append("benchopt.yml is not read. Put data_home and data_paths in config.yml.")
    return notes


def describe(child: Child, kind: Kind, file: str) -> Component:
    """Describe a file, even one whose import hangs or brings the process down."""
    try:
        return child.call(folder.describe, kind, file)
    except Crash as crash:
        return child.call(folder.describe, kind, file, str(crash))


@dataclass(frozen=True)
class Benchmark:
    """The components of a benchmark. Data sets and solvers are in order of name."""

    path: Path
    objective: Component
    datasets: tuple[Component, ...]
    solvers: tuple[Component, ...]

    @classmethod
    def survey(cls, child: Child) -> "Benchmark":
        """Import every file in `child`."""
        path = Path(child.settings.path)
        objective = describe(child, "objective", OBJECTIVE)
        return cls(path, objective, _gather(child, "dataset"), _gather(child, "solver"))

    @property
    def goal(self) -> Goal | None:
        """The column that the benchmark optimises and whether it is minimised, if it says."""
        if self.objective.monitors is not None:
            return self.objective.monitors
        # One solver that stops on its own duality gap does not speak for the benchmark.
        chosen = [each.monitors for each in self.solvers if each.monitors is not None]
        value = next((goal for goal in chosen if goal[0] == VALUE), USUAL_GOAL)
        usual = [value for each in self.solvers if _has_default_criterion(each, self.objective)]
        goals = [*usual, *chosen]
        return max(goals, key=lambda goal: (goals.count(goal), goal == value), default=None)

    def require_objective(self, *, hint: str = "") -> None:
        """Raise unless the objective imports. `hint` follows if a package is what it lacks."""
        if (failure := self.objective.failure) is not None:
            absent = failure.cause in ("package", "tool")
            raise ValueError(f"{failure.message}. {hint if absent else ''}".strip())

    def require_version(self) -> None:
        """Raise if the objective asks for a later interface than ours."""
        wanted = self.objective.literals.get("min_benchopt_version")
        if _release(wanted) > _release(COMPATIBLE_VERSION):
            raise Fault(
                f"{OBJECTIVE}: min_benchopt_version is {wanted}, and seatrial offers the "
                f"interface of benchopt {COMPATIBLE_VERSION}."
            )

    def test_dataset_names(self, solver: Component | None = None) -> tuple[str, ...]:
        """Return the names, as configured, of the data sets on which to test."""
        for component in (solver, self.objective):
            if component is not None and component.test_datasets is not None:
                if not component.test_datasets:
                    raise ValueError(f"{component.file}: test_config names no test data set.")
                return component.test_datasets
        default = self.datasets[0].name if len(self.datasets) == 1 else "simulated"
        named = self.objective.literals.get("test_dataset_name") or default
        return tuple(map(str, named)) if isinstance(named, (list, tuple)) else (str(named),)

    def find_dataset(self, name: str) -> Component | None:
        """Return the data set of that name, or else the only one."""
        found = [each for each in self.datasets if spelling(each.name) == spelling(name)]
        if not found and len(self.datasets) == 1:
            return self.datasets[0]
        return found[0] if found else None

    def groundwork(self, solver: Component | None = None) -> list[Component]:
        """Return the objective and the test data sets, whose requirements all may count on."""
        found = map(self.find_dataset, self.test_dataset_names(solver))
        return [self.objective, *filter(None, found)]


def _gather(child: Child, kind: Kind) -> tuple[Component, ...]:
    paths = sorted(Path(child.settings.path, f"{kind}s").glob("*.py"))
    names = [path.name for path in paths if not path.name.startswith((".", "template_"))]
    components = [describe(child, kind, f"{kind}s/{name}") for name in names]
    return tuple(sorted(components, key=lambda component: component.name.lower()))


def _has_default_criterion(solver: Component, objective: Component) -> bool:
    pair = (solver.literals, objective.literals)
    strategy = pair[0].get("sampling_strategy") or pair[1].get("sampling_strategy")
    unset = all(("stopping_criterion", None) in literals.items() for literals in pair)
    return unset and strategy != "run_once"


def _release(version: object) -> list[int]:
    numbers = re.match(r"[\d.]*", str(version).removeprefix("v"))
    return [int(part) for part in (numbers[0] if numbers else "").split(".") if part]
