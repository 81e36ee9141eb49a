"""Grids of parameters, and the names of their points."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MAX_GRID = 100_000

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Grid:
    """A product of axes. Each axis lists settings of the parameters that vary together.

    Examples
    --------
    >>> list(Grid.parse({"n, p": [(10, 2), (20, 5)], "rho": 0.5}))
    [{'n': 10, 'p': 2, 'rho': 0.5}, {'n': 20, 'p': 5, 'rho': 0.5}]
    """

    axes: tuple[list[Parameters], ...]

    @classmethod
    def parse(cls, parameters: object) -> "Grid":
        """Read a mapping of names to lists, in which a lone value is a list of one."""
        if not isinstance(parameters, Mapping):
            raise TypeError(f"parameters={parameters!r} must map names to lists of values.")
        return cls(tuple(_axis(key, values) for key, values in parameters.items()))

    @property
    def size(self) -> int:
        """The number of points, found without listing them."""
        return math.prod(map(len, self.axes))

    @property
    def first(self) -> Parameters:
        """The first value of every parameter."""
        return _merge(*(axis[0] for axis in self.axes))

    def __iter__(self) -> Iterator[Parameters]:
        return itertools.starmap(_merge, itertools.product(*self.axes))

    def point(self, position: int) -> Parameters:
        """Return the point that iteration gives at `position`."""
        settings = []
        for axis in reversed(self.axes):
            position, index = divmod(position, len(axis))
            settings.append(axis[index])
        return _merge(*reversed(settings))

    def overridden(self, other: "Grid") -> "Grid":
        """Return the grid in which the parameters of `other` take its values instead."""
        replaced = other.first
        kept = []
        for axis in self.axes:
            rest = [{k: v for k, v in each.items() if k not in replaced} for each in axis]
            # Without one of the names that varied together, settings may now coincide.
            shrunk = len(rest[0]) < len(axis[0])
            kept.append(list({repr(each): each for each in rest}.values()) if shrunk else rest)
        return Grid((*kept, *other.axes))

    def one_at_a_time(self) -> Iterator[Parameters]:
        """Yield the first point, then each other value of each axis beside first values."""
        yield self.first
        for axis in self.axes:
            yield from ({**self.first, **setting} for setting in axis[1:])


def _axis(key: object, values: object) -> list[Parameters]:
    if not isinstance(key, str):
        raise TypeError(f"The name of a parameter must be a string, not {key!r}.")
    names = [name.strip() for name in key.split(",")]
    listed: list[Any] = list(values) if isinstance(values, (list, tuple)) else [values]
    if not listed:
        raise ValueError(f"The parameter {key!r} has no values.")
    if len(names) == 1:
        return [{names[0]: value} for value in listed]
    if isinstance(values, tuple) and not isinstance(values[0], (list, tuple)):
        listed = [values]
    for value in listed:
        if not isinstance(value, (list, tuple)) or len(value) != len(names):
            raise ValueError(f"{key!r} takes tuples of {len(names)} values, not {value!r}.")
    return [dict(zip(names, value, strict=True)) for value in listed]


def _merge(*settings: Parameters) -> Parameters:
    return {name: value for setting in settings for name, value in setting.items()}


def label(name: str, parameters: Parameters, template: str | None = None) -> str:
    """Name one point of a grid.

    >>> label("GD", {"step": 0.1, "fast": True}), label("GD", {"step": 0.1}, "step {step}")
    ('GD[fast=True,step=0.1]', 'GD[step 0.1]')
    """
    if not parameters:
        return name
    if template is not None:
        return f"{name}[{template.format(**parameters)}]"
    return f"{name}[{','.join(f'{key}={parameters[key]}' for key in sorted(parameters))}]"


def require_size(size: int, limit: int, *, what: str) -> None:
    """Refuse more than `limit` combinations, before any is listed."""
    if size > limit:
        raise ValueError(
            f"{what} has {size:,} combinations, and the limit is {limit:,}. "
            "Choose fewer, or raise the limit with --max-grid (max_grid in Python)."
        )
