"""The ways in which the probe changes its input."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from seatrial._arrays import Bools, Floats, Ints

Kind = Literal["none", "truncate", "scale", "redraw", "hold", "blank", "comb", "jitter"]

# Whole numbers up to here may be flags or codes, which code compares exactly.
_LARGEST_CODE = 1000
# A column of whole numbers with this few distinct ones per row holds codes.
_CODE_SHARE = 0.05
# A factor of 1.4 on a signed column also adds twice its largest magnitude, for one step.
_KICK = 5.0


@dataclass(frozen=True)
class Edit:
    """One change to the input.

    Attributes
    ----------
    kind : str
        From step `cut` on, "truncate" drops the rows, "scale" multiplies them by `amount`,
        "redraw" fills them with values drawn from the whole column, "hold" repeats the last
        earlier row and "blank" makes them missing. "comb" multiplies the steps in `teeth`, and
        "jitter" moves every value by up to `amount` times itself, or by a few ulps if that is 0.
    columns : tuple of int, optional
        The positions of the input columns to change. By default, all that hold measurements.
    """

    kind: Kind
    cut: int = 0
    amount: float = 1.0
    columns: tuple[int, ...] | None = None
    teeth: tuple[int, ...] = ()
    seed: int = 0


UNCHANGED = Edit("none")


class Numbers:
    """Numeric input columns of one type, as a matrix whose rows lie at `steps`."""

    def __init__(self, values: Floats, steps: Ints, dtype: DTypeLike = np.float64) -> None:
        self.values, self.steps = values, steps
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self._finite = np.isfinite(values)
        known = np.where(self._finite, values, 0.0)
        lowest = known.min(axis=0, initial=0.0)
        self._signed = lowest < 0
        self._kick = _KICK * np.abs(known).max(axis=0, initial=0.0) * self._signed
        # Returns stay above -100%, or a logarithm would put NaN in what honest code sums.
        self._least = np.where(lowest > -1, np.minimum(lowest, -0.9), -np.inf)

    def measured(self) -> Bools:
        """Mark the columns that are not counters or codes, by which rows may be grouped."""
        return np.array([not _is_key(column) for column in self.values.T], dtype=bool)

    def altered(self, edit: Edit, chosen: Bools | None = None) -> Floats:
        """Return a copy with the edit applied to the `chosen` columns, or to all."""
        with np.errstate(all="ignore"):
            moved = self._move(edit)
        if self.dtype.kind in "iu":
            # Away from the old value, so that a small factor still changes a small count.
            moved = np.where(moved > self.values, np.ceil(moved), np.floor(moved))
            moved = np.clip(moved, np.iinfo(self.dtype).min, min(np.iinfo(self.dtype).max, 2**62))
        return moved if chosen is None else np.where(chosen, moved, self.values)

    def _move(self, edit: Edit) -> Floats:
        if edit.kind == "jitter":
            return self._jittered(edit.amount)
        rows = np.isin(self.steps, edit.teeth) if edit.kind == "comb" else self.steps >= edit.cut
        moved = self.values.copy()
        if edit.kind == "redraw":
            moved[rows] = self._redrawn(rows, edit.seed)
        moved[rows] *= edit.amount
        if edit.kind != "redraw" and self._signed.any():
            # A factor makes prices jump, but leaves returns with their sign and usual size.
            soonest = self.steps.min(where=rows, initial=np.iinfo(np.intp).max)
            first = rows if edit.kind == "comb" else self.steps == soonest
            moved[first] += (edit.amount - 1) * self._kick
        moved[rows] = np.maximum(moved[rows], self._least)
        return moved

    def _redrawn(self, rows: Bools, seed: int) -> Floats:
        rng = np.random.default_rng(seed)
        old = self.values[rows]
        drawn = np.take_along_axis(self.values, rng.integers(len(rows), size=old.shape), axis=0)
        drawn *= np.where(self._signed, rng.choice([-1.0, 1.0], size=old.shape), 1.0)
        return np.where(self._finite[rows] & np.isfinite(drawn), drawn, old)

    def _jittered(self, amount: float) -> Floats:
        values = self.values
        if self.dtype.kind != "f":
            return values.copy()
        # A hash of the value, not a draw, so that ties stay ties.
        hashed = np.ascontiguousarray(values).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        hashed = (hashed ^ (hashed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        direction = hashed / 2.0**63 - 1
        direction[(values == np.round(values)) & (np.abs(values) <= _LARGEST_CODE)] = 0
        size = amount or 4 * float(np.finfo(self.dtype).eps)
        return np.asarray(values * (1 + size * direction))


def _is_key(column: Floats) -> bool:
    if not (column == np.round(column)).all():
        return False
    return bool((np.diff(column) >= 0).all()) or len(np.unique(column)) <= _CODE_SHARE * len(column)
