"""The parameters that tests use, merged from the three levels of ``test_config``."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from seatrial.bench._api.context import current
from seatrial.bench._api.grid import MAX_GRID, Parameters
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import Combination, Component, Fault
from seatrial.bench._worker.problem import Problem, load_data
from seatrial.bench._worker.randomness import scramble_globals


@dataclass(frozen=True)
class Configuration:
    """The chosen parameters of the three components."""

    dataset: Parameters
    objective: Parameters
    solver: Parameters


def configurations(folder: Folder, combination: Combination) -> Iterator[Configuration]:
    """Yield the test configuration, and then its fallbacks from ``test_parameters``."""
    objective = _test_config(folder, combination.objective)
    solver = _test_config(folder, combination.solver) if combination.solver else {}
    imposed = _pop_entry(objective, "dataset", combination.objective)
    if combination.solver:
        imposed |= _pop_entry(solver, "dataset", combination.solver)
        objective |= _pop_entry(solver, "objective", combination.solver)
    imposed.pop("name", None)
    for dataset in dataset_configurations(folder, combination.dataset):
        yield Configuration(dataset | imposed, objective, solver)


def imposed_by_solver(folder: Folder, combination: Combination) -> Parameters:
    """Return the parameters of the objective that the solver's ``test_config`` asks for."""
    solver = combination.solver
    return _pop_entry(_test_config(folder, solver), "objective", solver) if solver else {}


def dataset_configurations(folder: Folder, dataset: Component) -> Iterator[Parameters]:
    """Yield the parameters with which a data set is tested by itself."""
    own = _test_config(folder, dataset)
    fallbacks = itertools.islice(folder.grid(dataset, "test_parameters"), MAX_GRID)
    return (fallback | own for fallback in fallbacks)


def _test_config(folder: Folder, component: Component) -> Parameters:
    return _as_dict(folder.class_of(component).test_config or {}, "test_config", component)


def _pop_entry(config: Parameters, key: str, component: Component) -> Parameters:
    return _as_dict(config.pop(key, {}), f"test_config[{key!r}]", component)


def _as_dict(value: object, what: str, component: Component) -> Parameters:
    if not isinstance(value, Mapping):
        raise Fault(f"{component.file}: {what} must be a dict of parameters, not {value!r}.")
    return dict(value)


def pose(folder: Folder, combination: Combination, configuration: Configuration) -> Problem:
    """Load the data afresh, and give them to a new objective."""
    current.dataset = folder.label(combination.dataset, configuration.dataset)
    current.objective = folder.label(combination.objective, configuration.objective)
    current.solver = (
        folder.label(combination.solver, configuration.solver) if combination.solver else ""
    )
    objective = folder.build(combination.objective, configuration.objective)
    data = load_data(folder, combination.dataset, configuration.dataset, folder.step)
    scramble_globals()
    return Problem.pose(combination.objective, objective, data, folder.step)
