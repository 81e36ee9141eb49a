"""The search for leaking columns."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from seatrial.causality import _plans
from seatrial.causality._baseline import Difference
from seatrial.causality._comb import PASSES, Comb
from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.causality._events import in_turn
from seatrial.causality._runner import Runner
from seatrial.causality._tolerance import Judge

# What the search leaves for locating: a share of the calls, more for each leak, up to a share.
_KEPT_BACK, _CALLS_PER_LEAK, _MOST_KEPT = 0.1, 30, 0.4
_CALLS_FOR_A_REPEAT = 4
_CALLS_FOR_A_COMB = 160
_LIKELY_EDITS = 100
_LEAKS_DRAWN = 4

# A column's position or, if the full run lacks it, its name.
Key = int | str


@dataclass(frozen=True)
class Witness:
    """A call that shows a leak: its edit, and the earliest row of one column that it moved."""

    column: Hashable
    threshold: float
    edit: Edit
    step: int
    row: Hashable
    expected: float
    seen: float
    whole_row: bool


def earliest(
    difference: Difference,
    edit: Edit,
    column: Hashable,
    threshold: float,
    position: int,
    *,
    values_only: bool = False,
) -> Witness | None:
    """Return the earliest row of a column that differs by more than `threshold`."""
    is_moved = difference.gaps[:, position] > threshold
    moved = np.flatnonzero(is_moved & ~difference.unmatched if values_only else is_moved)
    if not moved.size:
        return None
    at = int(moved[difference.steps[moved].argmin()])
    values = float(difference.expected[at, position]), float(difference.seen[at, position])
    step, row = int(difference.steps[at]), difference.rows[at]
    return Witness(column, threshold, edit, step, row, *values, bool(difference.unmatched[at]))


class LeakSearch:
    """Take the plans in turn until every column is convicted or the calls are used."""

    def __init__(self, runner: Runner, judge: Judge, rng: np.random.Generator) -> None:
        self._runner, self._judge, self._rng = runner, judge, rng
        self._undecided = np.ones(len(runner.baseline.columns), dtype=bool)
        self._comb: Comb | None = None
        self._tried = set(runner.opening)
        self.witnesses: dict[Key, Witness] = {}
        self.evidence: dict[Key, tuple[Difference, int]] = {}

    def run(self, first: Iterable[Edit], *, redraw_every: int) -> None:
        if self._runner.max_calls >= _CALLS_FOR_A_REPEAT:
            self._judge.repeat()
        for edit, difference in self._runner.opening.items():
            self._examine(edit, difference, repeatable=False)
        edits = chain(self._new(first), self._planned(redraw_every))
        while self._goes_on() and (edit := next(edits, UNCHANGED)) is not UNCHANGED:
            self._try(edit)

    def likely_cuts(self) -> list[int]:
        """Return, in order, the cuts at the edges and at the most unusual events."""
        return sorted({edit.cut for plan in self._aimed for edit in plan[:_LIKELY_EDITS]})

    @cached_property
    def _aimed(self) -> list[list[Edit]]:
        runner = self._runner
        return [
            list(_plans.edges(runner.n_steps)),
            list(_plans.input_events(runner.timeline, self._rng)),
            list(_plans.output_events(runner.baseline, self._rng)),
        ]

    def _planned(self, redraw_every: int) -> Iterator[Edit]:
        n_steps, max_calls = self._runner.n_steps, self._runner.max_calls
        spread = _plans.spread(n_steps, self._rng, redraw_every=redraw_every)
        plans = [self._new(plan) for plan in (*self._aimed, spread)]
        # A plan that is listed several times gets as many turns.
        if n_steps <= max_calls // 3:
            plans += [self._new(_plans.every_prefix(n_steps))] * 3
        if max_calls >= _CALLS_FOR_A_COMB:
            plans += [self._new(self._combs())] * 2
        yield from in_turn(plans)

    def _combs(self) -> Iterator[Edit]:
        for spacing, factor in PASSES:
            self._comb = Comb(self._runner.n_steps, spacing, factor, self._undecided)
            yield from self._comb.edits()

    def _new(self, plan: Iterable[Edit]) -> Iterator[Edit]:
        for edit in plan:
            is_possible = edit.kind == "comb" or 0 < edit.cut < self._runner.n_steps
            if is_possible and edit not in self._tried:
                self._tried.add(edit)
                yield edit

    def _goes_on(self) -> bool:
        max_calls, n_leaks = self._runner.max_calls, len(self.witnesses)
        kept = min(_KEPT_BACK * max_calls + _CALLS_PER_LEAK * n_leaks, _MOST_KEPT * max_calls)
        return bool(self._undecided.any()) and self._runner.calls < max(2, max_calls - kept)

    def _try(self, edit: Edit) -> None:
        if edit.kind != "comb":
            self._examine(edit, self._runner.run(edit))
        elif self._comb and (difference := self._runner.run_whole(edit)):
            self._comb.record(edit, difference)

    def _examine(self, edit: Edit, difference: Difference | None, repeatable: bool = True) -> None:
        if difference is None:
            return
        width = len(self._undecided)
        for position in self._judge.convict(
            edit, difference, self._undecided, repeatable=repeatable
        ):
            column = difference.columns[position]
            threshold = self._judge.threshold(position, float(difference.worst[position]))
            if witness := earliest(difference, edit, column, threshold, position):
                key = int(position) if position < width else repr(column)
                self.witnesses.setdefault(key, witness)
                # A row that comes and goes looks the same in every column.
                is_news = not (witness.whole_row and self.evidence)
                if is_news and len(self.evidence) < _LEAKS_DRAWN:
                    self.evidence.setdefault(key, (difference, position))
                self._undecided[position : position + 1] = False
