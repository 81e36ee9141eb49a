"""Protected and reference groups, read from a ``group_config``."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arguments import as_list
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._words import count
from seatrial.tabular._core.columns import as_numbers, factorize, kind_of
from seatrial.tabular._core.rows import Rows, data_info
from seatrial.tabular._core.slices import slice_by
from seatrial.tabular._core.special import Special, without_codes

_SIDES = ("protected", "reference")
_BOUNDS = {"lower": (operator.gt, operator.ge), "upper": (operator.lt, operator.le)}
_EXAMPLE = "{'Sex': {'feature': 'sex', 'protected': 'F', 'reference': 'M'}}"


@dataclass(frozen=True, eq=False)
class Group:
    """Each row's membership of the two sides: 0, 1 or a probability."""

    protected: Floats
    reference: Floats

    def weights(self, weight: Floats | None) -> tuple[Floats, Floats]:
        """Return each row's weight on the protected side, and on the reference side."""
        scale = 1.0 if weight is None else weight
        return self.protected * scale, self.reference * scale

    def data_info(self, split: Rows) -> dict[str, Any]:
        sides = split.rows[self.protected > 0.5], split.rows[self.reference > 0.5]
        return data_info(split.name, *sides, "Protected", "Reference")


def read_groups(
    config: Any, split: Rows, main: Rows, protected_special: Special
) -> dict[Any, Group]:
    """Return each group on `split`. A category must occur there or in `main`."""
    if not isinstance(config, Mapping) or not config:
        raise ValueError(f"group_config={config!r} must name each group, as in {_EXAMPLE}.")
    # A special code may be named as a level, but is no amount: -999 is not an age under 25.
    masked = replace(split, frame=split.masked)
    if split.protected is not None:
        masked = replace(masked, protected=without_codes(split.protected, protected_special))
    return {
        name: _read_group(f"group_config[{name!r}]", rule, split, masked, main)
        for name, rule in config.items()
    }


def _read_group(where: str, rule: Any, split: Rows, masked: Rows, main: Rows) -> Group:
    if not isinstance(rule, Mapping):
        raise ValueError(f"{where}={rule!r} must describe a group, as in {_EXAMPLE}.")
    for key in rule:
        require_choice(key, ("feature", *_SIDES, "by_weights"), argument=f"{where} key")
    needed = _SIDES if rule.get("by_weights") else ("feature", *_SIDES)
    if absent := [key for key in needed if key not in rule]:
        raise ValueError(f"{where} lacks {absent[0]!r}. It needs {', '.join(map(repr, needed))}.")
    if rule.get("by_weights"):
        return Group(*(_probabilities(split, rule[side], f"{where}[{side!r}]") for side in _SIDES))

    column = _column(split, rule["feature"], f"{where}['feature']")
    amounts = _column(masked, column.name, where)
    sides = []
    for side in _SIDES:
        argument = f"{where}[{side!r}]"
        if isinstance(rule[side], Mapping) and list(rule[side]) == ["slice"]:
            slices = slice_by(amounts, max_levels=None)
            require_choice(rule[side]["slice"], slices.names, argument=f"{argument}['slice']")
            sides.append((slices.codes == slices.names.index(rule[side]["slice"])).astype(float))
        elif isinstance(rule[side], Mapping):
            sides.append(_in_range(amounts, rule[side], argument))
        else:
            sides.append(_in_levels(column, as_list(rule[side]), main, argument))
    if shared := int(np.sum(sides[0] * sides[1])):
        raise ValueError(
            f"In {where}, the protected and reference groups overlap in {count(shared, 'row')}. "
            "Bounds include their own value unless lower_inclusive or upper_inclusive is False."
        )
    return Group(*sides)


def _columns(split: Rows) -> dict[Any, pd.DataFrame]:
    """Say which frame holds each column. The protected data wins."""
    frames = [split.frame] if split.protected is None else [split.frame, split.protected]
    return {name: frame for frame in frames for name in frame.columns}


def _column(split: Rows, name: Any, argument: str) -> pd.Series[Any]:
    frames = _columns(split)
    require_choice(name, frames, argument=argument)
    column: pd.Series[Any] = frames[name][name]
    return column


def _probabilities(split: Rows, name: Any, argument: str) -> Floats:
    column = _column(split, name, argument)
    if kind_of(column) != "number" and column.dtype.kind != "b":
        raise ValueError(f"{argument}={name!r} must hold probabilities, not {column.dtype}.")
    values = as_numbers(column)
    if len(outside := values[(values < 0) | (values > 1)]):
        raise ValueError(
            f"{argument}={name!r} must hold probabilities in [0, 1], not {outside[0]}."
        )
    return np.nan_to_num(values)


def _in_levels(column: pd.Series[Any], wanted: list[Any], main: Rows, argument: str) -> Floats:
    codes, levels = factorize(column)
    for level in wanted:
        if level not in levels:
            elsewhere = (
                factorize(_column(main, column.name, argument))[1]
                if column.name in _columns(main)
                else []
            )
            require_choice(level, dict.fromkeys([*elsewhere, *levels]), argument=argument)
    return np.array([*(level in wanted for level in levels), False], dtype=np.float64)[codes]


def _in_range(column: pd.Series[Any], bounds: Mapping[str, Any], argument: str) -> Floats:
    for key in bounds:
        known = [*_BOUNDS, *(f"{end}_inclusive" for end in _BOUNDS)]
        require_choice(key, known, argument=f"{argument} key")
    inside = column.notna().to_numpy(copy=True)
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.dtype.ordered:
        column = column.astype(object)
    for end, comparisons in _BOUNDS.items():
        if bounds.get(end) is not None:
            compare = comparisons[bool(bounds.get(f"{end}_inclusive", True))]
            try:
                inside[inside.copy()] = compare(column[inside], bounds[end])
            except TypeError:
                raise ValueError(
                    f"{argument}[{end!r}]={bounds[end]!r} cannot be compared with "
                    f"{column.name!r}, which holds {column.dtype}."
                ) from None
    return inside.astype(np.float64)
