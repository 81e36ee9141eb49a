"""The published tests that need the benchmark's own objects. Each returns what it saw."""

from typing import Any

from seatrial.bench._api.context import current
from seatrial.bench._api.criteria import StoppingCriterion, metric_name
from seatrial.bench._worker.configuration import configurations, dataset_configurations, pose
from seatrial.bench._worker.entry import Entrant, enter
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import VALUE, Combination, Component, Fault, Row, Skip
from seatrial.bench._worker.problem import Problem, load_data
from seatrial.bench._worker.sampling import Budget, monitored_value, sampling_of

_PERTURBATIONS, _PERTURBATION_SCALE = 100, 1e-5
# A sum of many terms is exact only to some ulps.
_ROUNDING = 1e-14


def dataset_class(folder: Folder, dataset: Component) -> str:
    """Require a usable name, and a method ``get_data``."""
    found = folder.class_of(dataset)
    _require_name(found, dataset)
    if not callable(found.get_data):
        raise Fault(f"{dataset.file}: get_data must be a method.")
    return "It has a name and get_data."


def solver_class(folder: Folder, solver: Component) -> str:
    """Require a usable name, strategy, criterion and ``get_next``."""
    found = folder.class_of(solver)
    _require_name(found, solver)
    sampling_of(solver.file, found, None)
    if hasattr(found, "get_next"):
        instance = folder.build(solver, {})
        with folder.step(solver, "get_next(0)"):
            instance.get_next(0)
    return "Its name, strategy and criterion are valid."


def _require_name(found: type[Any], component: Component) -> None:
    name = getattr(found, "name", None)
    if not isinstance(name, str) or "/" in name:
        raise Fault(f"{component.file}: name must be a string without '/', not {name!r}.")


def dataset_data(folder: Folder, dataset: Component) -> dict[str, Any]:
    """Load a data set with its own test parameters."""
    chosen = next(dataset_configurations(folder, dataset))
    current.dataset, current.objective, current.solver = folder.label(dataset, chosen), "", ""
    return load_data(folder, dataset, chosen, folder.step)


def get_data(folder: Folder, dataset: Component) -> str:
    """Require ``get_data`` to return a dict."""
    return f"It returns {', '.join(map(str, dataset_data(folder, dataset))) or 'an empty dict'}."


def objective(folder: Folder, combination: Combination) -> str:
    """Require the objective to score its own trivial result."""
    row = _trivial_row(folder, combination)
    if row is None:
        raise Skip("The objective has no get_one_result.")
    return f"It returns {', '.join(map(metric_name, row))}."


def stopping_criterion(folder: Folder, combination: Combination, solver: Component) -> str:
    """Require the objective to return the metric that the solver's criterion monitors."""
    instance = folder.build(
        combination.objective, next(configurations(folder, combination)).objective
    )
    _, criterion = sampling_of(solver.file, folder.class_of(solver), instance)
    if criterion.key_to_monitor is None:
        return "Its criterion monitors no metric."
    row = _trivial_row(folder, combination)
    if row is None:
        return "Its criterion is valid. The metric cannot be looked up without get_one_result."
    if criterion.key_to_monitor_ not in row:
        monitored_value(criterion, row, solver.file)
    return f"The objective returns {criterion.key_to_monitor!r}."


def _trivial_row(folder: Folder, combination: Combination) -> Row | None:
    problem = pose(folder, combination, next(configurations(folder, combination)))
    with folder.step(combination.objective, "scoring get_one_result"):
        result = problem.one_result()
        return None if result is None else problem.evaluate(result)[-1]


def solver_run(folder: Folder, combination: Combination, solver: Component) -> str:
    """Require one short run and its evaluation. On a convex objective, require a minimum."""
    entry = enter(folder, combination, solver)
    convex = entry.problem.objective.is_convex
    strategy, criterion = sampling_of(solver.file, entry.solver, entry.problem.objective)
    if strategy in ("iteration", "callback"):
        stop_val: float = 5000 if convex else 2
    else:
        stop_val = 1e-10 if convex else 0.01
    curve = entry.curve(Budget(0, None, folder.patience), only=stop_val).sample()
    if convex:
        with folder.step(combination.objective, "scoring points near the result"):
            _require_minimum(entry, curve.result, criterion)
    return f"It ran to the stop value {stop_val:g}."


def _require_minimum(entry: Entrant, result: dict[str, Any], criterion: StoppingCriterion) -> None:
    import numpy as np

    if len(result) != 1:
        return
    [(name, array)] = result.items()
    if not isinstance(array, np.ndarray):
        return
    file = entry.component.file
    reached = _loss(entry.problem, result, criterion, file)
    rng = np.random.default_rng(0)
    for _ in range(_PERTURBATIONS):
        nearby = array + _PERTURBATION_SCALE * rng.standard_normal(array.shape)
        gain = reached - _loss(entry.problem, {name: nearby}, criterion, file)
        if gain > _ROUNDING * abs(reached):
            raise Fault(
                f"{file}: the objective is convex, but the result is no minimum. A random step "
                f"of size {_PERTURBATION_SCALE:g} improves {reached:.10g} by {gain:.3g}."
            )


def _loss(
    problem: Problem, result: dict[str, Any], criterion: StoppingCriterion, file: str
) -> float:
    row = problem.evaluate(result, file)[-1]
    value = float(row.get(criterion.key_to_monitor_ or VALUE, "nan"))
    return value if criterion.minimize else -value
