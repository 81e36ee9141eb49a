"""Tell a leak from rounding.

Honest code does not always repeat its past to the last bit: a matrix product, a Fourier
transform or a centred sum rounds differently when later rows change. A fixed tolerance either
convicts such code or misses small leaks, so each column's own noise is measured instead, and
doubtful differences are settled by experiment. All sizes are shares of the column's scale.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from seatrial._arrays import Bools, Floats
from seatrial.causality._baseline import Difference
from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.causality._runner import Runner

ULP = float(np.finfo(np.float64).eps)
NEGLIGIBLE = 16 * ULP
_IGNORED_FLOORS, _DOSED_FLOORS, _CERTAIN_FLOORS = 32, 300, 1000
_MATERIAL, _GROSS = 1e-4, 0.1
_SMALL_DOSE, _DOSES = 1 + 1e-6, (1.03, 0.97)
# Two shocks this far apart round differently even in float32, but leak nearly the same.
_TWIN, _TWIN_RATIO = 1 + 1e-4, 30
_DIFFUSE_SHARE = 0.05
_PARDON = 8
_MOST_REPEATS, _CALLS_PER_REPEAT = 8, 50
# A few float32 ulps, and the largest response to a few float64 ulps that is still rounding.
_COARSE_JITTER, _LARGEST_ROUNDING = 2.0**-21, 1e-5
_WELL_CONDITIONED = 1e-11


class Judge:
    """Decide which columns of a difference are leaks, with further calls where they help."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._width = len(runner.baseline.columns)
        self._randomness = np.zeros(self._width)
        self.has_repeated = False
        self._repeats_due = min(_MOST_REPEATS, 1 + runner.max_calls // _CALLS_PER_REPEAT)
        # The columns whose rounding itself grew with a dose, where doses settle nothing.
        self._erratic = np.zeros(self._width, dtype=bool)
        # What was examined and found to be rounding, for shorter and for altered input.
        self._pardoned = {is_short: np.zeros(self._width) for is_short in (True, False)}

    @property
    def unrepeatable(self) -> Bools:
        """The columns that differed between identical calls by more than rounding does."""
        return self._randomness > _LARGEST_ROUNDING

    @property
    def floor(self) -> Floats:
        """Each column's noise."""
        return np.maximum(self._rounding, self._randomness)

    def repeat(self) -> None:
        """Run the real data again, and count any change as noise."""
        if (again := self._runner.run_whole(UNCHANGED)) is not None:
            self.has_repeated = True
            self._randomness = np.maximum(self._randomness, again.worst[: self._width])

    def convict(
        self, edit: Edit, difference: Difference, undecided: Bools, *, repeatable: bool = True
    ) -> list[int]:
        """Return the positions of the leaking columns, among the undecided and any new ones."""
        worst = difference.worst[: self._width]
        strays = self._width + np.flatnonzero(difference.worst[self._width :])
        is_short = edit.kind == "truncate"
        suspects = undecided & (worst > NEGLIGIBLE)
        if not suspects.any():
            return [*strays]
        stands_out = self._stands_out(difference)
        suspects &= stands_out | (worst > self._pardoned[is_short])
        suspects &= worst > _IGNORED_FLOORS * self.floor
        if not suspects.any():
            return [*strays]
        # A large shock magnifies rounding too, so size alone convicts only on a prefix.
        is_plain = (worst > _MATERIAL) if is_short else stands_out
        guilty = suspects & is_plain & (worst > _CERTAIN_FLOORS * self.floor)
        guilty |= self._grows_with_dose(edit, difference, suspects & ~guilty)
        if is_short:
            guilty |= self._grows_with_length(edit, worst, suspects & ~guilty)
        acquitted = suspects & ~guilty & np.isfinite(worst)
        self._pardoned[is_short][acquitted] = _PARDON * worst[acquitted]
        if guilty.any():
            self._rule_out_chance(edit if repeatable else None, difference)
        return [*np.flatnonzero(guilty & (worst > _IGNORED_FLOORS * self.floor)), *strays]

    def threshold(self, column: int, gap: float) -> float:
        """Return the size above which a row counts as moved, in a column convicted on `gap`."""
        if column >= self._width:
            return 0.0
        return min(max(NEGLIGIBLE, _DOSED_FLOORS * float(self.floor[column])), gap / 2, _GROSS)

    def _stands_out(self, difference: Difference) -> Bools:
        """Mark gross changes in a few rows of many. Rounding is spread over all of them."""
        worst = np.minimum(difference.worst[: self._width], 1.0)
        is_local = self._share_above(difference, worst / _CERTAIN_FLOORS) < _DIFFUSE_SHARE
        n_rows = np.isfinite(difference.expected[:, : self._width]).sum(axis=0)
        return np.asarray((worst > _GROSS) & is_local & (n_rows * _DIFFUSE_SHARE > 1))

    def _rule_out_chance(self, edit: Edit | None, difference: Difference) -> None:
        """Repeat both calls, since a random function may have agreed with itself by luck."""
        for _ in range(self._repeats_due):
            self.repeat()
        self._repeats_due = 1
        if edit is not None and (again := self._runner.run(edit)) is not None:
            first, second = difference.worst[: self._width], again.worst[: self._width]
            with np.errstate(invalid="ignore"):
                change = np.where(first == second, 0.0, np.abs(first - second))
            self._randomness = np.maximum(self._randomness, change)

    def _grows_with_dose(self, edit: Edit, difference: Difference, doubtful: Bools) -> Bools:
        """Move the future a little and a lot: a leak grows with the dose, and rounding does not."""
        guilty = np.zeros(self._width, dtype=bool)
        if not doubtful.any():
            return guilty
        noise = self.floor
        if (small := self._runner.run(Edit("scale", edit.cut, _SMALL_DOSE))) is not None:
            # A response in a few rows only is a step, as when a tie breaks.
            is_diffuse = self._share_above(small, 0.0) >= _DIFFUSE_SHARE
            noise = np.maximum(noise, np.where(is_diffuse, small.worst[: self._width], 0.0))
        rounds = np.zeros(self._width, dtype=bool)
        for dose in (Edit("scale", edit.cut, amount) for amount in _DOSES):
            if (doubtful & ~guilty).any() and (large := self._runner.run(dose)) is not None:
                guilty |= self._is_response(dose, large, doubtful & ~guilty, noise)
                rounds |= large.worst[: self._width] > 0
        if edit.kind != "truncate":
            # Some leaks wait for a large move. Where rounding follows the future, one could
            # magnify it without limit, so there it proves nothing.
            guilty |= self._is_response(edit, difference, doubtful & ~guilty & ~rounds, noise)
        return guilty

    def _is_response(self, dose: Edit, change: Difference, columns: Bools, noise: Floats) -> Bools:
        grew = columns & (change.worst[: self._width] > _DOSED_FLOORS * noise)
        if (grew & ~self._erratic).any():
            self._erratic |= grew & ~self._is_steady(dose, change)
        return grew & ~self._erratic

    def _is_steady(self, dose: Edit, response: Difference) -> Bools:
        """Mark the columns that answer an almost equal dose almost equally, as noise would not."""
        if not self._runner.spare:
            return response.worst[: self._width] > _GROSS
        twin = self._runner.run(replace(dose, amount=dose.amount * _TWIN))
        if twin is None or len(twin.gaps) != len(response.gaps):
            return np.ones(self._width, dtype=bool)
        first, second = (np.minimum(each.gaps[:, : self._width], 1e9) for each in (response, twin))
        return np.asarray(first.sum(axis=0) > _TWIN_RATIO * np.abs(first - second).sum(axis=0))

    def _grows_with_length(self, edit: Edit, worst: Floats, doubtful: Bools) -> Bools:
        """Drop one step only: a slight dependence on length shows in most rows, but far less."""
        shortest = Edit("truncate", self._runner.n_steps - 1)
        slight = self._runner.run(shortest, before=edit.cut) if doubtful.any() else None
        if slight is None:
            return np.zeros(self._width, dtype=bool)
        is_general = self._share_above(slight, _IGNORED_FLOORS * self.floor) >= 0.5
        return doubtful & is_general & (worst > _TWIN_RATIO * slight.worst[: self._width])

    def _share_above(self, difference: Difference, level: Floats | float) -> Floats:
        moved = (difference.gaps[:, : self._width] > level).sum(axis=0)
        known = np.isfinite(difference.expected[:, : self._width]).sum(axis=0)
        # One row is never diffuse, however short the past.
        share: Floats = np.where(moved > 1, moved, 0) / np.maximum(known, 1)
        return share

    @cached_property
    def _rounding(self) -> Floats:
        """Measure how much each column rounds. Code that repeats itself exactly never asks."""
        floor: Floats = np.full(self._width, ULP)
        if (fine := self._response(0.0)) is None:
            return floor
        largest = np.fmax.reduce(np.abs(fine), axis=0, initial=0.0)
        floor = np.maximum(floor, np.where(largest <= _LARGEST_ROUNDING, largest, 0.0))
        floor = np.maximum(floor, self._roughness(fine))
        # Code that works in float32 ignores that jitter. Its rounding is what remains of the
        # response to three larger ones, once a third difference has removed the smooth part.
        coarse = [self._response(multiple * _COARSE_JITTER) for multiple in (1, 2, 3)]
        if coarse[0] is None or coarse[1] is None or coarse[2] is None:
            return floor
        hidden = np.minimum(self._roughness(coarse[2] - 3 * coarse[1] + 3 * coarse[0]), _MATERIAL)
        return np.where(floor < _WELL_CONDITIONED, np.maximum(floor, hidden / 4), floor)

    def _response(self, amount: float) -> Floats | None:
        """Return the signed change in each cell when the whole input is jittered."""
        baseline = self._runner.baseline
        difference = self._runner.run(
            Edit("jitter", amount=amount), before=baseline.clock.n_steps + 1
        )
        if difference is None:
            return None
        with np.errstate(invalid="ignore"):
            change = difference.seen[: len(baseline.values), : self._width] - baseline.values
        return np.where(np.isfinite(change) & ~baseline.is_token, change / baseline.scale, np.nan)

    def _roughness(self, response: Floats) -> Floats:
        """Return the usual change from row to row, which a flipped comparison does not raise."""
        with np.errstate(invalid="ignore"):
            is_moving = np.diff(self._runner.baseline.values, axis=0) != 0
        changes = np.abs(np.diff(response, axis=0))
        usable = is_moving & np.isfinite(changes)
        columns = (column[rows] for column, rows in zip(changes.T, usable.T, strict=True))
        return np.array([np.median(column) if column.size else 0.0 for column in columns])
