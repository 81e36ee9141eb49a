"""Checks on prices, positions and returns, which name the row at fault."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from seatrial._arrays import Floats
from seatrial._floats import as_vector

#: Turns a position in an array into words for a message, such as "row 7 (2020-01-10)".
Locate = Callable[[int], str]

POSITIVE, NON_NEGATIVE = "(0, inf)", "[0, inf)"

# Leaves room for the rounding of a rule that scales its positions to 1.
_LARGEST_POSITION = 1.0 + 1e-12


def _by_position(row: int) -> str:
    return f"row {row}"


def _extremes(values: Floats) -> tuple[float, float]:
    """Return the least and the greatest value, both NaN if any is."""
    # Quicker than min and max, and this runs several times for every instrument.
    return values.item(values.argmin()), values.item(values.argmax())


def as_prices(
    values: object, name: str = "prices", *, min_length: int = 1, locate: Locate = _by_position
) -> Floats:
    prices = as_vector(values, name, min_length=min_length)
    low, high = _extremes(prices)
    if not (low > 0 and high < math.inf):
        row = int(np.argmin((prices > 0) & (prices < math.inf)))
        raise ValueError(
            f"{name} must be finite and above 0, but {locate(row)} is {prices[row]:g}. "
            "Give price levels rather than returns, and mend or remove bad quotes."
        )
    return prices


def are_positions(values: Floats) -> bool:
    low, high = _extremes(values)
    return low >= -_LARGEST_POSITION and high <= _LARGEST_POSITION


def as_positions(
    values: object, name: str = "positions", *, min_length: int = 1, locate: Locate = _by_position
) -> Floats:
    positions = as_vector(values, name, min_length=min_length)
    if len(positions) and not are_positions(positions):
        row = int(np.argmin(np.abs(positions) <= _LARGEST_POSITION))
        advice = (
            "Use 0 for no position, as during a warm-up."
            if math.isnan(positions[row])
            else "Leverage is not modelled: scale the positions down."
        )
        raise ValueError(
            f"{name} must be finite and lie in [-1, 1], but {locate(row)} is {positions[row]}. "
            + advice
        )
    return positions


def as_positions_for(
    values: object, n_bars: int, name: str, locate: Locate = _by_position
) -> Floats:
    positions = as_vector(values, name, min_length=0)
    if (n := len(positions)) != n_bars:
        fault = f"{locate(n)} has none" if n < n_bars else f"there is no row {n_bars}"
        raise ValueError(f"{name} must be one per bar, but are {n} for {n_bars} bars: {fault}.")
    return as_positions(positions, name, min_length=0, locate=locate)


def as_returns(values: object, *, min_length: int = 1) -> Floats:
    returns = as_vector(values, "returns", min_length=min_length)
    valid = (returns > -1) & (returns < math.inf)
    if not valid.all():
        row = int(np.argmin(valid))
        raise ValueError(f"returns must be finite and above -1, but row {row} is {returns[row]:g}.")
    return returns
