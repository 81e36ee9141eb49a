"""Pass the data to the objective, its problem to a solver, and the result back."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from seatrial.bench._api.grid import Parameters
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import Component, Fault, Refusal, Row, Skip
from seatrial.bench._worker.values import checksums, plain
from seatrial.bench._worker.watch import blame

# Watches a call into a component. Tests and runs allow it different times.
Stepper = Callable[[Component, str], AbstractContextManager[None]]


def require_dict(value: object, file: str, method: str, receiver: str) -> dict[str, Any]:
    """Return `value`, which is about to be passed on as keyword arguments."""
    if not isinstance(value, Mapping):
        raise Fault(
            f"{file}: {method} must return a dict, whose keys are the arguments of {receiver}. "
            f"It returned {type(value).__name__}."
        )
    return dict(value)


def load_data(
    folder: Folder, dataset: Component, chosen: Parameters, step: Stepper, *, prepare: bool = False
) -> dict[str, Any]:
    """Return what a new instance of a data set gives."""
    instance = folder.build(dataset, chosen)
    if prepare:
        with step(dataset, "prepare"):
            instance.prepare()
    with step(dataset, "get_data"):
        data = instance.get_data()
    return require_dict(data, dataset.file, "get_data", "set_data")


def _ask_skip(
    component: Component, instance: Any, arguments: dict[str, Any], step: Stepper
) -> tuple[bool, str]:
    with step(component, "skip"):
        answer = instance.skip(**arguments)
        if isinstance(answer, (tuple, list)) and len(answer) == 2:
            return bool(answer[0]), str(answer[1])
    raise Fault(
        f"{component.file}: skip must return a flag and a reason, such as (False, None). "
        f"It returned {answer!r}."
    )


def _plain_metric(value: Any) -> Any:
    """Return a metric as plain data. An array of one entry, such as ``r.T @ r``, is a number."""
    is_single = hasattr(value, "item") and math.prod(getattr(value, "shape", [0])) == 1
    return plain(value.item() if is_single else value)


def _parameters_of(objective: Any) -> dict[str, object]:
    """Return an objective's parameters in a form that compares, and in which 1 is 1.0."""
    values = {name: getattr(objective, name, None) for name in objective._chosen}
    return {name: checksums([value]) for name, value in values.items()}


@dataclass
class Problem:
    """An objective that has its data, with the `arguments` that it gives to solvers."""

    file: str
    objective: Any
    data: dict[str, Any]
    arguments: dict[str, Any]

    @classmethod
    def pose(
        cls, component: Component, objective: Any, data: dict[str, Any], step: Stepper
    ) -> "Problem":
        """Give the data to the objective, or raise `Skip` if it turns them down."""
        skipped, reason = _ask_skip(component, objective, data, step)
        if skipped:
            raise Skip(f"The objective skips these data: {reason}")
        before = _parameters_of(objective)
        with step(component, "set_data"):
            objective.set_data(**data)
        for name, after in _parameters_of(objective).items():
            if after != before[name]:
                raise Fault(f"{component.file}: set_data changes the parameter {name!r}.")
        with step(component, "get_objective"):
            arguments = objective.get_objective()
        arguments = require_dict(arguments, component.file, "get_objective", "set_objective")
        return cls(component.file, objective, data, arguments)

    def hand_to(self, component: Component, solver: Any, step: Stepper) -> None:
        """Give the problem to a solver, or raise `Refusal` if it turns it down."""
        solver._objective = self.objective
        skipped, reason = _ask_skip(component, solver, self.arguments, step)
        if skipped:
            raise Refusal(f"The solver skips this problem: {reason}")
        with step(component, "set_objective"):
            solver.set_objective(**self.arguments)

    def one_result(self) -> dict[str, Any] | None:
        """Return the objective's trivial result, if it offers one."""
        with blame(self.file, "get_one_result"):
            try:
                result = self.objective.get_one_result()
            except NotImplementedError:
                return None
        if result is None:
            return None
        return require_dict(result, self.file, "get_one_result", "evaluate_result")

    def evaluate(self, result: dict[str, Any], source: str | None = None) -> list[Row]:
        """Score the result of the solver in the file `source`, or else the trivial one."""
        whose = "its result" if source else "the result of get_one_result"
        with blame(source or self.file, f"evaluate_result, given {whose},"):
            scored = self.objective.evaluate_result(**result)
            listed = scored if isinstance(scored, list) else [scored]
            named = [row if isinstance(row, Mapping) else {"value": row} for row in listed]
            rows = [{str(key): _plain_metric(value) for key, value in row.items()} for row in named]
        if scored is None or not rows or not all(rows):
            raise Fault(f"{self.file}: evaluate_result returned {scored!r}, which has no metric.")
        if any("name" in row for row in rows):
            raise Fault(f"{self.file}: evaluate_result may not return the key 'name'.")
        return [{f"objective_{key}": value for key, value in row.items()} for row in rows]
