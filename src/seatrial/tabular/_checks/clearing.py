"""What a check that searches slices or periods must rule out before it passes."""

from __future__ import annotations

import numpy as np

from seatrial._arrays import Bools, Floats, Ints
from seatrial._words import count
from seatrial.tabular._core.slices import Slicing

# Somewhat under a quarter, so that a quartile with ties still stands alone.
CLEARED_SHARE = 0.2


def worst_part(badness: Floats, rows: Floats | Ints) -> Bools:
    """Pick the worst slices until they hold a fifth of the rows, as a fault may span several."""
    order = np.argsort(-badness, kind="stable")
    before = np.cumsum(rows[order]) - rows[order]
    members = np.zeros(len(rows), dtype=bool)
    members[order] = (before < CLEARED_SHARE * rows.sum()) & (rows[order] > 0)
    return members


def name_part(slicing: Slicing, members: Bools) -> str:
    """Word some slices, without naming any but a lone one: the others may hold few rows."""
    codes = np.flatnonzero(members)
    if len(codes) == 1:
        return slicing.names[int(codes[0])]
    return f"{slicing.key} is in its worst {count(len(codes), 'slice')}"
