"""The search for leaking columns."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from seatrial.causality import _plans
from seatrial.causality._baseline import Difference
from seatrial.causality._comb import PASSES, Comb
from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.causality._events import in_turn
from seatrial.causality._runner import Runner
from seatrial.causality._tolerance import Judge

# Shares of the calls that the search may use. With nothing to locate yet, it goes on for longer.
_SEARCH_SHARE, _FRUITLESS_SHARE = 0.75, 0.9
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


def earliest(
    difference: Difference, edit: Edit, column: Hashable, threshold: float, position: int
) -> Witness | None:
    """Return the earliest row of a column that differs by more than `threshold`."""
    moved = np.flatnonzero(difference.gaps[:, position] > threshold)
    if not moved.size:
        return None
    at = int(moved[difference.steps[moved].argmin()])
    values = float(difference.expected[at, position]), float(difference.seen[at, position])
    return Witness(column, threshold, edit, int(difference.steps[at]), difference.rows[at], *values)


class Search:
    """Take the plans in turn until every column is convicted or the calls are used."""

    def __init__(self, runner: Runner, judge: Judge) -> None:
        self._runner, self._judge = runner, judge
        self._undecided = np.ones(len(runner.baseline.columns), dtype=bool)
        self._comb: Comb | None = None
        self._tried = set(runner.opening)
        self.witnesses: dict[Key, Witness] = {}
        self.evidence: dict[Key, tuple[Difference, int]] = {}
        self.likely_cuts: list[int] = []

    def run(self, rng: np.random.Generator, first: list[Edit], *, redraw_every: int) -> None:
        runner = self._runner
        if runner.max_calls >= _CALLS_FOR_A_REPEAT:
            self._judge.repeat()
        for edit, difference in runner.opening.items():
            self._examine(edit, difference, repeatable=False)
        plans = [self._new(plan) for plan in self._plans(rng, redraw_every)]
        edits = chain(self._new(iter(first)), in_turn(plans))
        while self._goes_on() and (edit := next(edits, UNCHANGED)) is not UNCHANGED:
            self._try(edit)

    def _plans(self, rng: np.random.Generator, redraw_every: int) -> list[Iterator[Edit]]:
        runner, n_steps = self._runner, self._runner.n_steps
        spread = _plans.spread(n_steps, rng, redraw_every=redraw_every)
        chosen = [
            list(_plans.edges(n_steps)),
            list(_plans.input_events(runner.timeline, rng)),
            list(_plans.output_events(runner.baseline, rng)),
        ]
        self.likely_cuts = sorted({edit.cut for plan in chosen for edit in plan[:_LIKELY_EDITS]})
        plans = [*map(iter, chosen), spread]
        if n_steps <= runner.max_calls // 3:
            prefixes = _plans.every_prefix(n_steps)
            plans += [prefixes] * 3
        if runner.max_calls >= _CALLS_FOR_A_COMB:
            combs = self._combs()
            plans += [combs] * 2
        return plans

    def _combs(self) -> Iterator[Edit]:
        for spacing, factor in PASSES:
            self._comb = Comb(self._runner.n_steps, spacing, factor, self._undecided)
            yield from self._comb.edits()

    def _new(self, plan: Iterator[Edit]) -> Iterator[Edit]:
        for edit in plan:
            is_possible = edit.kind == "comb" or 0 < edit.cut < self._runner.n_steps
            if is_possible and edit not in self._tried:
                self._tried.add(edit)
                yield edit

    def _goes_on(self) -> bool:
        share = _SEARCH_SHARE if self.witnesses else _FRUITLESS_SHARE
        runner = self._runner
        return bool(self._undecided.any()) and runner.calls < max(2, share * runner.max_calls)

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
                if len(self.evidence) < _LEAKS_DRAWN:
                    self.evidence.setdefault(key, (difference, position))
                self._undecided[position : position + 1] = False
