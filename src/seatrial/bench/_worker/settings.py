"""The settings of a class that a selector chooses, and the runs that they make."""

import inspect
import warnings
from dataclasses import dataclass
from typing import Any

from seatrial._errors import require_choice
from seatrial.bench._api.grid import ParameterGrid, Parameters, label, require_combinations
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import Component, Row
from seatrial.bench._worker.values import plain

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
    #: Whether to make it even if it is in the cache.
    is_forced: bool = False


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
    spelt_out = {name: _spell_out(folder, component, name, overrides[name]) for name in overrides}
    return folder.grid(component).overridden(ParameterGrid.parse(spelt_out))


def _spell_out(folder: Folder, component: Component, name: str, values: list[Any]) -> list[Any]:
    """Put the values that the class declares in the place of the word ``all``."""
    if "all" not in values:
        return values
    with folder.step(component, f"get_all_parameter_values({name!r})"):
        declared = folder.class_of(component).get_all_parameter_values(name)
        every = ["all"] if declared is None or isinstance(declared, str) else list(declared)
    axes = (axis for axis in folder.grid(component).axes if axis.names == (name,))
    if declared is None and not any("'all'" in map(repr, axis.values) for axis in axes):
        warnings.warn(
            f"{component.name}: {name}=all is taken as the word 'all', since "
            "get_all_parameter_values lists no values for it.",
            stacklevel=1,
        )
    # A set's order would differ from one process to the next.
    if isinstance(declared, (set, frozenset)):
        every.sort(key=repr)
    return [each for value in values for each in (every if value == "all" else [value])]


def chosen_by(folder: Folder, setting: Setting) -> Parameters:
    """Return the parameters of a setting."""
    return _grid(folder, setting.component, setting.overrides).point(setting.position)
