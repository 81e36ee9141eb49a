"""Checks on the numbers and names that users pass, each naming the argument at fault."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from seatrial._options import option_name


class WrongType(TypeError, ValueError):
    """An argument of the wrong type. The interfaces that we offer differ on which to catch."""


def require_count(value: Any, argument: str, *, least: int = 1, most: int | None = None) -> int:
    """Return a whole number within the limits."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if is_whole and least <= value <= (math.inf if most is None else most):
        return int(value)
    limits = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise _refusal(value, argument, f"a whole number {limits}", has_right_type=is_whole)


def require_number(value: Any, argument: str, within: str = "(-inf, inf)") -> float:
    """Return a number in an interval written like ``"(0, 1]"``."""
    low, high = (float(limit) for limit in within[1:-1].split(","))
    if is_real := isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        above = number >= low if within[0] == "[" else number > low
        below = number <= high if within[-1] == "]" else number < high
        if above and below:
            return number
    raise _refusal(value, argument, f"a number in {within}", has_right_type=is_real)


def _refusal(value: object, argument: str, wanted: str, *, has_right_type: bool) -> ValueError:
    argument = option_name(argument)
    if has_right_type:
        return ValueError(f"{argument}={value!r} must be {wanted}.")
    return WrongType(f"{argument}={value!r} must be {wanted}, not {type(value).__name__}.")


def require_numbers(value: Any, argument: str, within: str) -> list[float]:
    """Return one number or several as a list, without repeats."""
    numbers = [require_number(item, argument, within) for item in as_list(value)]
    if not numbers:
        raise ValueError(f"{argument}={value!r} is empty. Give at least one number in {within}.")
    return list(dict.fromkeys(numbers))


def as_list(value: Any) -> list[Any]:
    """Return one item, or several, as a list. Text is one item."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]
