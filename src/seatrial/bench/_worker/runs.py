"""Real runs: sample one solver on one problem."""

import functools
import os
import pickle
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seatrial.bench._api.base import BaseSolver
from seatrial.bench._api.context import current
from seatrial.bench._api.splits import count_folds
from seatrial.bench._worker.entry import Entrant
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import PATIENCE, Component, Fault, Goal
from seatrial.bench._worker.optimum import find_witness
from seatrial.bench._worker.problem import Problem, Stepper, load_data
from seatrial.bench._worker.sampling import Budget, Curve, require_agreement
from seatrial.bench._worker.settings import Task, chosen_by
from seatrial.bench._worker.settling import Descent, Effort, follow
from seatrial.bench._worker.stamps import digest
from seatrial.bench._worker.values import changed, checksums

_COMPARED_REPETITIONS = 5


@dataclass(frozen=True)
class Orders:
    """What all the runs of one command share. `outputs` is for files worth keeping."""

    budget: Budget
    seed: int
    goal: Goal | None = None
    outputs: str = ""


@dataclass(frozen=True)
class Ending:
    """How a curve ended. The first three attributes are those of `Curve`."""

    status: str
    reason: str = ""
    trouble: str = ""
    final: bytes | None = None
    descent: Descent | None = None


def run(folder: Folder, task: Task, orders: Orders) -> Ending:
    """Sample a curve, and say how it ended.

    The parent hears of each point at once, so that a solver that must be stopped loses no more
    than the point in hand.
    """
    step, budget = _begin(folder, task, orders), orders.budget
    problem = _pose(folder, task, step)
    objective = problem.objective
    if hasattr(getattr(objective, "cv", None), "get_n_splits"):
        with step(task.objective.component, "cv.get_n_splits"):
            n_folds = count_folds(objective.cv, objective._split_arrays, objective.cv_metadata)
        folder.watch.send("folds", n_folds)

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
    # Repetitions may have other data, but each descent holds a whole result in memory.
    is_compared = task.repetition < _COMPARED_REPETITIONS
    descent = Descent.of(task.solver.label, curve, orders.goal) if is_compared else None
    with step(task.objective.component, "save_final_results"):
        # What has diverged may be more than that method can take.
        final = None if curve.status == "diverged" else objective.save_final_results(**curve.result)
        packed = None if final is None else pickle.dumps(final)
    return Ending(curve.status, curve.reason, curve.trouble, packed, descent)


def data_digest(folder: Folder, task: Task, orders: Orders) -> str:
    """Load a run's data, and return their digest."""
    _data(folder, task, _begin(folder, task, orders))
    return last_data(folder, task)[0]


def last_data(folder: Folder, task: Task) -> tuple[str, float]:
    """Return the digest of the data in use, and the seconds that a new process needs for them."""
    seconds = folder.ready_after[task.dataset.component.file] + folder.kept["seconds"]
    return digest(folder.kept["data"][2]), seconds


def wrong_place(
    folder: Folder, task: Task, orders: Orders, own: Descent, rivals: list[Descent], effort: Effort
) -> str:
    """Return the finding if a run's solver settles where it could still improve, else ""."""
    step, component = _begin(folder, task, orders), task.solver.component
    problem = _pose(folder, task, step)
    with step(task.objective.component, "scoring points near a result"):
        witness = find_witness(problem, own, rivals, orders.goal)
    if witness is not None and not own.has_settled(witness.gap) and not own.is_final:
        solver = folder.build(component, chosen_by(folder, task.solver))
        problem.hand_to(component, solver, step)
        own = follow(Entrant(folder, component, solver, problem, {}), own.name, orders.goal, effort)
        with step(task.objective.component, "scoring points near a result"):
            witness = find_witness(problem, own, rivals, orders.goal) if own.is_comparable else None
    if witness is None or not own.has_settled(witness.gap):
        return ""
    return witness.accuse(component.file, own, orders.goal)


def _begin(folder: Folder, task: Task, orders: Orders) -> Stepper:
    current.base_seed, current.repetition = orders.seed, task.repetition
    current.dataset, current.objective = task.dataset.label, task.objective.label
    current.solver = task.solver.label
    current.outputs = Path(orders.outputs or os.environ["SEATRIAL_SCRATCH"])
    return functools.partial(_step, folder, orders.budget)


def _pose(folder: Folder, task: Task, step: Stepper) -> Problem:
    objective = folder.build(task.objective.component, chosen_by(folder, task.objective))
    return Problem.pose(task.objective.component, objective, _data(folder, task, step), step)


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
        chosen, started = chosen_by(folder, task.dataset), time.monotonic()
        try:
            data = load_data(folder, task.dataset.component, chosen, step, prepare=True)
        except Fault as fault:
            # A download that fails is slow to fail, and every solver would wait for it.
            if not seeds:
                folder.kept["failure"] = task.dataset, fault
            raise
        sums = checksums(data)
        folder.kept["seconds"] = time.monotonic() - started
    folder.kept["data"] = task.dataset, data, sums
    return dict(data)


def _ready_solver(folder: Folder, task: Task, problem: Problem, step: Stepper) -> Any:
    """Return a solver that has its problem and is warm."""
    component, key = task.solver.component, (task.dataset, task.objective, task.solver)
    kept_key, solver = folder.kept.pop("solver", (None, None))
    if kept_key != key:
        solver = folder.build(component, chosen_by(folder, task.solver))
    problem.hand_to(component, solver, step)
    if kept_key != key:
        with step(component, "warm_up"):
            solver.warm_up()
    # Each repetition gets a new instance, except where that would mean warming up again.
    if type(solver).warm_up is not BaseSolver.warm_up:
        folder.kept["solver"] = key, solver
    return solver
