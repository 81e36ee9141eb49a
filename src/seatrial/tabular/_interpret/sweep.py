"""The compiled form of `rectangles.cover_points`, for grids too large to tabulate."""

from __future__ import annotations

import numpy as np

from seatrial._arrays import Floats, Ints
from seatrial.tabular._core.compiling import kernel


def sweep(
    across: Ints, down: Ints, amounts: Floats, x: Ints, y: Ints, width: int, height: int
) -> Floats:
    """Sweep from left to right, keeping the open rectangles in a Fenwick tree over the height."""
    # A column's edges come before its points, since a span holds its start and not its end.
    columns = np.concatenate([across.ravel(), x]).astype(np.min_scalar_type(width))
    events, totals = np.argsort(columns, kind="stable"), np.zeros(len(x))
    _sweep(events, down.ravel(), amounts, y, np.zeros(height + 1), totals)
    return totals


@kernel
def _sweep(
    events: Ints, down: Ints, amounts: Floats, y: Ints, partial: Floats, totals: Floats
) -> None:
    """Event 2i opens rectangle i and 2i + 1 closes it. The points are numbered after these."""
    for event in events:
        if event >= len(down):
            point = event - len(down)
            at = y[point] + 1
            while at:
                totals[point] += partial[at]
                at -= at & -at
            continue
        for end in range(2):
            amount = amounts[event >> 1] if end == event & 1 else -amounts[event >> 1]
            at = down[(event & ~1) + end] + 1
            while at < len(partial):
                partial[at] += amount
                at += at & -at
