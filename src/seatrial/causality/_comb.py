"""Look for a leak at a lone row, by moving many rows in one call.

An honest output starts to differ at a moved row, never just before one. Moving every 48th row, once
for each offset, touches them all in 48 calls. Earlier moved rows echo too, so the comb only points:
a suspect row is convicted by an ordinary cut.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seatrial._arrays import Bools, Floats
from seatrial.causality._baseline import Difference
from seatrial.causality._edits import Edit
from seatrial.causality._events import by_step

# The second pass goes the other way, for leaks behind a sign. It has another spacing, so that no
# window's far end falls just before a moved row both times.
PASSES = ((48, 1.12), (41, 0.88))
_FARTHEST = 8
_QUIET_ROWS, _RISE = 4, 4.0
_SMALLEST = 1e-13
_CONFIRMED = 12


class _Flag(NamedTuple):
    step: int
    distance: int
    column: int
    rise: float


class Comb:
    """One pass: the calls to make, and then the cuts that their results suggest."""

    def __init__(self, n_steps: int, spacing: int, factor: float, undecided: Bools) -> None:
        self._n_steps, self._spacing, self._factor = n_steps, spacing, factor
        self._undecided = undecided
        self._flags: list[_Flag] = []
        self._times_moved = np.zeros((n_steps, len(undecided)), dtype=np.uint8)

    def edits(self) -> Iterator[Edit]:
        for first in range(1, min(self._spacing + 1, self._n_steps)):
            teeth = tuple(range(first, self._n_steps, self._spacing))
            yield Edit("comb", amount=self._factor, teeth=teeth)
        for flag in self._suspects():
            yield Edit("scale", flag.step + flag.distance, self._factor)
            yield Edit("truncate", flag.step + 1)

    def record(self, edit: Edit, difference: Difference) -> None:
        """Flag the rows just before a moved one where the difference, or its change, leaps."""
        inside = difference.steps >= 0
        gaps = np.nan_to_num(difference.gaps[inside, : len(self._undecided)], posinf=1.0)
        sizes = np.nan_to_num(by_step(gaps, difference.steps[inside], self._n_steps))
        self._times_moved += sizes > _SMALLEST
        teeth, span = np.array(edit.teeth), _FARTHEST + _QUIET_ROWS + 1
        padded = np.vstack([np.zeros((span, sizes.shape[1])), sizes])
        approach = padded[teeth[:, None] + np.arange(span)]
        rise = np.maximum(_rise(approach[:, 1:]), _rise(np.abs(np.diff(approach, axis=1))))
        # A difference that ends is an echo dying away.
        is_flagged = (rise > _RISE) & (approach[:, -_FARTHEST:] > _SMALLEST) & self._undecided
        for tooth, offset, column in np.argwhere(is_flagged)[:1000].tolist():
            distance = _FARTHEST - offset
            step = edit.teeth[tooth] - distance
            self._flags.append(_Flag(step, distance, column, rise[tooth, offset, column]))

    def _suspects(self) -> list[_Flag]:
        flags = [flag for flag in self._flags if self._undecided[flag.column]]
        usual = Counter((flag.column, flag.distance) for flag in flags)

        def doubt(flag: _Flag) -> tuple[float, ...]:
            # The far end of a window shows at one distance everywhere, and a row that sits on a
            # threshold moves whichever earlier row does.
            is_everywhere = usual[flag.column, flag.distance] > self._n_steps / 8
            moved = int(self._times_moved[flag.step, flag.column])
            return (
                is_everywhere,
                flag.distance,
                usual[flag.column, flag.distance],
                moved,
                -flag.rise,
            )

        best = {(flag.step, flag.distance): flag for flag in sorted(flags, key=doubt)}
        return list(best.values())[:_CONFIRMED]


def _rise(series: Floats) -> Floats:
    """Return each of the last rows over the largest of the few before it, along axis 1."""
    before = sliding_window_view(series[:, :-1], _QUIET_ROWS, axis=1).max(axis=-1)
    rise: Floats = series[:, _QUIET_ROWS:] / np.maximum(before, _SMALLEST / _RISE)
    return rise
