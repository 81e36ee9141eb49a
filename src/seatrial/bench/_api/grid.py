"""Grids of parameters, and the names of their points."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MAX_GRID = 100_000

Parameters = dict[str, Any]


@dataclass(frozen=True)
class _Axis:
    """Parameters that vary together. With several `names`, each of the `values` is a tuple."""

    names: tuple[str, ...]
    values: Sequence[Any]

    def setting(self, index: int) -> Parameters:
        value = self.values[index]
        return dict(zip(self.names, value if self.names[1:] else [value], strict=True))

    def without(self, dropped: Parameters) -> "_Axis":
        names = tuple(name for name in self.names if name not in dropped)
        if names == self.names:
            return self
        settings = map(self.setting, range(len(self.values)))
        rest = ([setting[name] for name in names] for setting in settings)
        # Without one of the names that varied together, settings may now coincide.
        distinct = {repr(each): each for each in rest}.values()
        return _Axis(names, [each if names[1:] else each[0] for each in distinct])


@dataclass(frozen=True)
class ParameterGrid:
    """A product of axes, whose points are made only when they are asked for.

    Examples
    --------
    >>> list(ParameterGrid.parse({"n, p": [(10, 2), (20, 5)], "rho": 0.5}))
    [{'n': 10, 'p': 2, 'rho': 0.5}, {'n': 20, 'p': 5, 'rho': 0.5}]
    """

    axes: tuple[_Axis, ...]

    @classmethod
    def parse(cls, parameters: object) -> "ParameterGrid":
        """Read a mapping of names to lists, in which a lone value is a list of one."""
        if not isinstance(parameters, Mapping):
            raise TypeError(f"parameters={parameters!r} must map names to lists of values.")
        return cls(tuple(_axis(key, values) for key, values in parameters.items()))

    @property
    def size(self) -> int:
        """The number of points, found without listing them."""
        return math.prod(len(axis.values) for axis in self.axes)

    @property
    def first(self) -> Parameters:
        """The first value of every parameter."""
        return self.point(0)

    def __iter__(self) -> Iterator[Parameters]:
        return map(self.point, range(self.size))

    def point(self, position: int) -> Parameters:
        """Return the point that iteration gives at `position`."""
        settings = []
        for axis in reversed(self.axes):
            position, index = divmod(position, len(axis.values))
            settings.append(axis.setting(index))
        return {name: value for setting in reversed(settings) for name, value in setting.items()}

    def overridden(self, other: "ParameterGrid") -> "ParameterGrid":
        """Return the grid in which the parameters of `other` take its values instead."""
        replaced = other.first
        kept = (axis for axis in self.axes if set(axis.names) - set(replaced))
        return ParameterGrid((*(axis.without(replaced) for axis in kept), *other.axes))

    def one_at_a_time(self, most: int) -> Iterator[Parameters]:
        """Yield the first point with one axis varied, over `most` of its values from end to end."""
        for axis in self.axes:
            last = len(axis.values) - 1
            for index in sorted({step * last // (most - 1) for step in range(most)}):
                yield {**self.first, **axis.setting(index)}


def _axis(key: object, values: object) -> _Axis:
    if not isinstance(key, str):
        raise TypeError(f"The name of a parameter must be a string, not {key!r}.")
    names = tuple(name.strip() for name in key.split(","))
    listed = values if isinstance(values, (list, tuple)) else [values]
    if not listed:
        raise ValueError(f"The parameter {key!r} has no values.")
    if len(names) == 1:
        return _Axis(names, listed)
    if isinstance(values, tuple) and not isinstance(values[0], (list, tuple)):
        listed = [values]
    for value in listed:
        if not isinstance(value, (list, tuple)) or len(value) != len(names):
            raise ValueError(f"{key!r} takes tuples of {len(names)} values, not {value!r}.")
    return _Axis(names, listed)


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


def require_combinations(size: int, limit: int, *, what: str) -> None:
    """Refuse more than `limit` combinations, before any is listed."""
    if size > limit:
        raise ValueError(
            f"{what} has {size:,} combinations, and the limit is {limit:,}. "
            "Choose fewer, or raise the limit with --max-grid (max_grid in Python)."
        )
