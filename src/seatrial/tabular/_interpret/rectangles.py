"""Add up, at each of many points, the rectangles that cover it."""

from __future__ import annotations

import numpy as np

from seatrial._arrays import Floats, Integers, Ints

# A booster's table is never larger, so only a large forest waits for the compiler.
_LARGEST_TABLE = 1 << 21


def cover(spans: Integers, amounts: Floats, size: int) -> Floats:
    """Return, at each of ``range(size)``, the sum over the spans ``[lo, hi)`` that hold it."""
    steps = np.bincount(spans[:, 0], amounts, size + 1) - np.bincount(
        spans[:, 1], amounts, size + 1
    )
    return np.asarray(np.cumsum(steps[:-1]), dtype=np.float64)


def cover_points(
    across: Integers, down: Integers, amounts: Floats, x: Integers, y: Integers
) -> Floats:
    """Return, at each point (x, y), the sum over the rectangles that hold it.

    Rectangle i spans ``[across[i, 0], across[i, 1])`` by ``[down[i, 0], down[i, 1])``.
    """
    across, x, width = _compress(across, x)
    down, y, height = _compress(down, y)
    if width * height > _LARGEST_TABLE:
        from seatrial.tabular._interpret.sweep import sweep

        return np.asarray(sweep(across, down, amounts, x, y, width, height))
    corners = across[:, :, np.newaxis] * height + down[:, np.newaxis, :]
    signed = np.outer(amounts, [1.0, -1.0, -1.0, 1.0])
    table = np.bincount(corners.ravel(), signed.ravel(), width * height).reshape(width, height)
    return np.asarray(table.cumsum(axis=0).cumsum(axis=1).ravel()[x * height + y])


def _compress(spans: Integers, points: Integers) -> tuple[Ints, Ints, int]:
    """Renumber an axis so that it changes only where a span begins or ends."""
    is_edge = np.zeros(max(spans.max(), points.max()) + 1, dtype=np.intp)
    is_edge[spans] = 1
    rank = np.cumsum(is_edge)
    return rank[spans], rank[points], int(rank[-1]) + 1
