"""From a call that shows a leak to its earliest row, its reach and its source."""

from collections.abc import Container, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from seatrial.causality._edits import Edit
from seatrial.causality._plans import DOWN, UP
from seatrial.causality._report import Leak
from seatrial.causality._runner import Runner
from seatrial.causality._search import Key, LeakSearch, Witness, earliest

_COLUMNS_TRIED_SINGLY = 8
_CALLS_PER_LEAK, _LIKELY_CUTS_TRIED = 70, 30


class _OutOfCalls(Exception):
    pass


class Locator:
    """Narrow down every leak. Each call is read for all of them, so alike leaks cost as one."""

    def __init__(self, runner: Runner, search: LeakSearch) -> None:
        self._runner, self._search, self._found = runner, search, dict(search.witnesses)
        self._moved: dict[Edit, dict[Key, Witness]] = {}
        self._values_only: set[Key] = set()

    def leaks(self) -> tuple[Leak, ...]:
        self._look_behind_whole_rows()
        keys = sorted(self._found, key=lambda key: (isinstance(key, str), key))
        # The calls may run out, so every leak gets its row before any gets its source.
        first = {key: self._earliest(key) for key in keys}
        reach = {key: self._reach(key, first[key]) for key in keys}
        return tuple(
            self._leak(key, first[key], reach[key], self._source(key, first[key])) for key in keys
        )

    def _look_behind_whole_rows(self) -> None:
        """Pick out the columns whose values leak, if rows that come and go mark the others too."""
        marked = [key for key, witness in self._found.items() if witness.whole_row]
        if not marked or len(self._found) == 1:
            return
        shock = Edit("scale", self._found[marked[0]].edit.cut, UP)
        by_value = {key: found for key, found in self._found.items() if not found.whole_row}
        by_value = self._read(shock, values_only=self._found) | by_value
        if len(by_value) < len(self._found):
            self._found |= by_value
            self._values_only = set(by_value)

    def _try(self, key: Key, edit: Edit) -> Witness | None:
        """Return the earliest row of a leaking column that an edit moves."""
        if edit not in self._moved:
            if not self._runner.spare:
                raise _OutOfCalls
            self._moved[edit] = self._read(edit, values_only=self._values_only)
        return self._moved[edit].get(key)

    def _read(self, edit: Edit, *, values_only: Container[Key]) -> dict[Key, Witness]:
        if (difference := self._runner.run(edit)) is None:
            return {}
        moved, width = {}, len(self._runner.baseline.columns)
        for at, column in enumerate(difference.columns):
            key = at if at < width else repr(column)
            if known := self._found.get(key):
                moved[key] = earliest(
                    difference, edit, column, known.threshold, at, values_only=key in values_only
                )
        return {key: found for key, found in moved.items() if found}

    def _tests(self, witness: Witness, cut: int) -> list[Edit]:
        """Return the test that showed the leak, moved to another cut, and one of the other sort."""
        is_short = witness.edit.kind == "truncate"
        other = Edit("scale", cut, UP) if is_short else Edit("truncate", cut)
        return [replace(witness.edit, cut=cut), other]

    def _earliest(self, key: Key) -> Witness:
        best, start = self._found[key], self._first_value(key)
        with suppress(_OutOfCalls):
            # Most leaks start as soon as the column has values.
            if start < best.step:
                best = self._first_moved(key, self._tests(best, start + 1)) or best
            # A sparse leak defeats bisection, but tends to show where the search looked.
            if start < best.step and self._runner.spare > _CALLS_PER_LEAK * len(self._found):
                cuts = [cut for cut in self._search.likely_cuts() if start < cut <= best.step]
                likely = [Edit("truncate", cut) for cut in cuts[:_LIKELY_CUTS_TRIED]]
                best = self._first_moved(key, likely) or best
            clean = start + 1
            while clean < best.step:
                cut = (clean + best.step + 1) // 2
                if found := self._first_moved(key, self._tests(best, cut)):
                    best = found
                else:
                    clean = cut
        return best

    def _first_moved(self, key: Key, edits: Sequence[Edit]) -> Witness | None:
        return next(filter(None, (self._try(key, edit) for edit in edits)), None)

    def _first_value(self, key: Key) -> int:
        baseline = self._runner.baseline
        if isinstance(key, str):
            return 0
        return max(0, int(baseline.steps[np.isnan(baseline.values[:, key]).argmin()]))

    def _moves(self, key: Key, witness: Witness, edits: Sequence[Edit]) -> bool:
        moved = (self._try(key, edit) for edit in edits)
        return any(found is not None and found.step <= witness.step for found in moved)

    def _reach(self, key: Key, witness: Witness) -> int:
        """Find the last cut that still moves the row: gallop, then bisect."""
        moving, last, stride = witness.edit.cut, self._runner.n_steps - 1, 1
        with suppress(_OutOfCalls):
            if moving < last and self._moves(key, witness, self._tests(witness, last)):
                moving = last
            still = last
            while moving + 1 < still:
                cut = min(moving + stride, (moving + still) // 2)
                if self._moves(key, witness, self._tests(witness, cut)):
                    moving, stride = cut, 2 * stride
                else:
                    still = cut
        return moving - witness.step

    def _source(self, key: Key, witness: Witness) -> tuple[Hashable, ...] | Literal["length"]:
        names = self._runner.timeline.columns
        everything = tuple(range(len(names)))
        cut, shown = max(1, witness.step + 1), witness.edit
        shocks = [Edit("scale", cut, UP), Edit("scale", cut, DOWN)]
        if shown.kind != "truncate":
            shocks = [shown, *shocks]
        found: list[int] = []
        with suppress(_OutOfCalls):
            for tests in (shocks, [Edit(kind, cut) for kind in ("hold", "blank", "redraw")]):
                found.extend(self._culprits(key, witness, everything, tests))
                if found:
                    break
            else:
                # Columns that move the row only together are all its source.
                return "length" if shown.kind == "truncate" else tuple(names)
        return tuple(names[position] for position in found)

    def _culprits(
        self, key: Key, witness: Witness, columns: tuple[int, ...], tests: list[Edit]
    ) -> Iterator[int]:
        """Yield the input columns that move the row, halving a wide input to save calls."""
        half = len(columns) // 2
        is_wide = len(self._runner.timeline.columns) > _COLUMNS_TRIED_SINGLY and half
        for group in [columns[:half], columns[half:]] if is_wide else [(at,) for at in columns]:
            edits = [replace(test, columns=group) for test in tests]
            if len(group) > 1:
                # Columns scaled alike keep their ratios, which may be all that is read.
                edits.append(Edit("redraw", tests[-1].cut, columns=group))
            if self._moves(key, witness, edits):
                yield from group if len(group) == 1 else self._culprits(key, witness, group, tests)

    def _leak(
        self,
        key: Key,
        witness: Witness,
        reach: int,
        source: tuple[Hashable, ...] | Literal["length"],
    ) -> Leak:
        is_token = isinstance(key, int) and self._runner.baseline.is_token[key]
        row = witness.row.item() if isinstance(witness.row, np.generic) else witness.row
        return Leak(
            column=witness.column,
            row=row,
            source=source,
            reach=reach,
            step=witness.step,
            cut=witness.edit.cut,
            test=witness.edit.kind,
            full_value=None if is_token else witness.expected,
            altered_value=None if is_token else witness.seen,
            whole_row=witness.whole_row,
        )
