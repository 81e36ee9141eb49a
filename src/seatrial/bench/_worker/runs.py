"""Real runs: list a class's settings, and sample one solver on one problem."""

import functools
import inspect
import pickle
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from seatrial._errors import require_choice
from seatrial.bench._api.base import BaseSolver
from seatrial.bench._api.context import current
from seatrial.bench._api.grid import ParameterGrid, Parameters, label, require_combinations
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import PATIENCE, Component, Fault, Row
from seatrial.bench._worker.problem import Problem, Stepper, load_data
from seatrial.bench._worker.sampling import Budget, Curve, require_agreement
from seatrial.bench._worker.values import changed, checksums, plain

_PREFIXES = {"dataset": "p_dataset_", "objective": "p_obj_", "solver": "p_solver_"}


@dataclass(frozen=True)
class Setting:
    """A point of a grid. Its values may be any objects, so it goes by its `position`.

    Attributes
    ----------
    overrides : dict
        The parameters that a selector gave.
    columns : dict
        The values, as they appear in the results.
    """

    component: Component
    overrides: Parameters
    position: int
    label: str
    columns: Row
    description: str = ""

    @property
    def full_label(self) -> str:
        """The name with every parameter, whatever ``parameter_template`` leaves out."""
        prefix = _PREFIXES[self.component.kind]
        point = {name.removeprefix(prefix): value for name, value in self.columns.items()}
        return label(self.component.name, point)


@dataclass(frozen=True)
class Task:
    """One repetition of one solver on one problem."""

    dataset: Setting
    objective: Setting
    solver: Setting
    repetition: int = 0


def list_settings(
    folder: Folder, component: Component, overrides: Parameters, max_grid: int
) -> list[Setting]:
    """List the points of a class's grid. An override under the key "" is for a sole parameter."""
    declared = folder.grid(component).first
    known = list(declared)
    if "" in overrides:
        if len(known) != 1:
            raise ValueError(
                f"{component.name} has {len(known)} parameters, so say which is meant, as in "
                f"{component.name}[name=value]."
            )
        overrides = {known[0]: overrides[""]}
    for name in ParameterGrid.parse(overrides).first:
        require_choice(name, known, argument=f"{component.name}: parameter")
    grid = _grid(folder, component, overrides)
    require_combinations(grid.size, max_grid, what=f"The grid of {component.file}")
    for point in ParameterGrid.parse(overrides):
        _require_flags(component, point, declared)
    prefix = _PREFIXES[component.kind]
    description = inspect.cleandoc(folder.class_of(component).__doc__ or "")
    return [
        Setting(
            component,
            overrides,
            position,
            folder.name_point(component, point),
            {prefix + name: plain(value) for name, value in point.items()},
            description,
        )
        for position, point in enumerate(grid)
    ]


def _require_flags(component: Component, point: Parameters, declared: Parameters) -> None:
    """Refuse ``fast=false``: it is a bare word, and Python takes any word for true."""
    for name, value in point.items():
        is_word = isinstance(value, str) and value.lower() in ("true", "false")
        if is_word and isinstance(declared[name], bool):
            raise ValueError(f"{component.name}: write {name}={value.title()}, not {value!r}.")


def _grid(folder: Folder, component: Component, overrides: Parameters) -> ParameterGrid:
    return folder.grid(component).overridden(ParameterGrid.parse(overrides))


def _chosen(folder: Folder, setting: Setting) -> Parameters:
    return _grid(folder, setting.component, setting.overrides).point(setting.position)


def run(folder: Folder, task: Task, budget: Budget, seed: int) -> tuple[str, bytes | None]:
    """Sample a curve, and return its status and its final results.

    The parent hears of each point at once, so that a solver that must be stopped loses no more
    than the point in hand.
    """
    current.base_seed, current.repetition = seed, task.repetition
    current.dataset, current.objective = task.dataset.label, task.objective.label
    current.solver = task.solver.label
    step = functools.partial(_step, folder, budget)
    objective = folder.build(task.objective.component, _chosen(folder, task.objective))
    problem = Problem.pose(task.objective.component, objective, _data(folder, task, step), step)
    if hasattr(getattr(objective, "cv", None), "get_n_splits"):
        with step(task.objective.component, "cv.get_n_splits"):
            folder.watch.send("folds", int(objective.cv.get_n_splits(**objective.cv_metadata)))

    file = task.solver.component.file
    pristine = checksums(problem.arguments)
    solver = _ready_solver(folder, task, problem, step)
    folder.watch.send("strategy", require_agreement(file, solver, objective))

    def report(curve: Curve) -> bool:
        folder.watch.send("point", curve.points[-1])
        return False

    curve = Curve(folder.watch, file, solver, problem, budget, on_point=report).sample()
    curve.require_callback()
    for path in changed(pristine, checksums(problem.arguments)):
        folder.watch.send("edited", path)
    with step(task.objective.component, "save_final_results"):
        final = objective.save_final_results(**curve.result)
        return curve.status, None if final is None else pickle.dumps(final)


def _step(
    folder: Folder, budget: Budget, component: Component, action: str
) -> AbstractContextManager[None]:
    """Watch a step outside the curve. Only a solver's is limited: real data can take hours."""
    if component.kind != "solver" or budget.timeout is None:
        return folder.watch.step(component.file, action, None)
    return folder.watch.step(component.file, action, budget.timeout + PATIENCE)


def _data(folder: Folder, task: Task, step: Stepper) -> dict[str, Any]:
    """Return the last run's data if they are surely the same, and else load them."""
    failed, reason = folder.kept.get("failure", (None, None))
    if failed == task.dataset:
        raise reason
    setting, data, sums = folder.kept.pop("data", (None, {}, {}))
    seeds = current.dataset_seeds
    same_seeds = all(current.seed("dataset", uses) == seed for uses, seed in seeds.items())
    intact = setting == task.dataset and None not in sums.values() and checksums(data) == sums
    if not (intact and same_seeds):
        # Let go of the old data before the new arrive.
        del data
        seeds.clear()
        chosen = _chosen(folder, task.dataset)
        try:
            data = load_data(folder, task.dataset.component, chosen, step, prepare=True)
        except Fault as fault:
            # A download that fails is slow to fail, and every solver would wait for it.
            if not seeds:
                folder.kept["failure"] = task.dataset, fault
            raise
        sums = checksums(data)
    folder.kept["data"] = task.dataset, data, sums
    return dict(data)


def _ready_solver(folder: Folder, task: Task, problem: Problem, step: Stepper) -> Any:
    """Return a solver that has its problem and is warm."""
    component, key = task.solver.component, (task.dataset, task.objective, task.solver)
    kept_key, solver = folder.kept.pop("solver", (None, None))
    if kept_key != key:
        solver = folder.build(component, _chosen(folder, task.solver))
    problem.hand_to(component, solver, step)
    if kept_key != key:
        with step(component, "warm_up"):
            solver.warm_up()
    # Each repetition gets a new instance, except where that would mean warming up again.
    if type(solver).warm_up is not BaseSolver.warm_up:
        folder.kept["solver"] = key, solver
    return solver
