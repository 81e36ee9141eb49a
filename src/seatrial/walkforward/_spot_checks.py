"""Catching a model that reads the later rows of its test fold."""

from __future__ import annotations

import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from seatrial._arrays import Floats
from seatrial._guard import ExitAttempt
from seatrial._words import apart, date_label
from seatrial.causality import LookaheadError
from seatrial.walkforward._emitted import PanelCells, PlacedFrame
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._view import View
from seatrial.walkforward.capabilities import CORE_METHODS, TO_PRICING

Predict = Callable[[View], object]
Placed = PlacedFrame | PanelCells

# A peek on a tenth of the dates escapes 40 cuts 1.5% of the time. A lone asset's peek may leave
# half of its decisions as they were, which a cross-section's does not, and so needs more.
_CUTS_OF_A_PANEL, _CUTS_OF_A_SERIES = 40, 96
# As a share of the largest output. float32 rounds differently in batches of another size.
_ROUNDING = 1e-5
_REPEATS, _ABOVE_NOISE = 4, 8


def choose_cuts(tests: Sequence[View]) -> list[list[int]]:
    """Return, for each test view, the rows at which to cut it. Its last row hides nothing."""
    rows = [np.arange(test._span.start, test._span.stop - 1) for test in tests]
    folds, pool = np.repeat(range(len(rows)), [len(each) for each in rows]), np.concatenate(rows)
    most = _CUTS_OF_A_PANEL if isinstance(tests[0], CrossSectionView) else _CUTS_OF_A_SERIES
    # One at random in each stretch: a fixed stride could step over every Friday or December.
    edges = np.linspace(0, len(pool), min(most, len(pool)) + 1).round().astype(np.intp)
    cuts: list[list[int]] = [[] for _ in tests]
    for at in np.random.default_rng(0).integers(edges[:-1], edges[1:]):
        cuts[folds[at]].append(int(pool[at]))
    return cuts


@dataclass(frozen=True)
class SpotCheck:
    """One fold's output, held against the same model's on the test view as it was earlier.

    Attributes
    ----------
    ask : callable
        Runs a model's method on a view, and places its output in `view`.
    refit : callable
        Fits another copy of the estimator to the fold's training view.
    """

    view: View
    test: View
    capability: str
    emitted: Placed
    ask: Callable[[Predict, View], Placed]
    refit: Callable[[], Predict]

    def run(self, predict: Predict, cuts: Sequence[int]) -> int:
        """Raise `LookaheadError` on a difference, or return how many cuts could be compared."""
        compared, needs_its_calendar = 0, False
        with _unobtrusively():
            for row in cuts:
                # A decision that can be made again from its own date alone needs no longer call.
                if not needs_its_calendar and self._gap(predict, row, row) <= _ROUNDING:
                    compared += 1
                    continue
                needs_its_calendar = True
                gap = self._gap(predict, self.test._span.start, row)
                if gap > _ROUNDING and not self._is_settled_by_new_models(row):
                    break
                compared += not np.isnan(gap)
        return compared

    def _is_settled_by_new_models(self, row: int) -> bool:
        """Tell a peek from state or chance: raise, clear the model, or return False for neither."""
        first, last = self.test._span.start, self.test._span.stop - 1
        answers = self._answers(self.refit(), first, row)
        if answers is None:
            return False
        if (gap := (gaps := _gaps(*answers)).max(initial=0.0)) <= _ROUNDING:
            return True
        for _ in range(_REPEATS):
            if not _ABOVE_NOISE * self._gap(self.refit(), first, last) < gap:
                return False
        at = int(np.argmax(gaps > gap / _ABOVE_NOISE))
        date, asset = self._locate(first, at)
        whole, cut = apart(*(float(answer[at]) for answer in answers))
        raise LookaheadError(
            f"Look-ahead in {CORE_METHODS[self.capability]}: its output for {asset!r} on {date} is "
            f"{whole} on the whole test fold, but {cut} when the fold ends on "
            f"{date_label(self.test._dates[row])}. Use only the rows up to each date, or pass "
            "point_in_time=True to score the model on what it could have known."
        )

    def _gap(self, predict: Predict, first: int, last: int) -> float:
        answers = self._answers(predict, first, last)
        return np.nan if answers is None else float(_gaps(*answers).max(initial=0.0))

    def _answers(self, predict: Predict, first: int, last: int) -> tuple[Floats, Floats] | None:
        """Return the fold's output and that on these rows alone, unless the model refuses them."""
        known = self.test._cut(self.test._span_of(first, last))
        try:
            again = self.ask(predict, known)
        except ExitAttempt:
            raise
        except Exception:
            return None
        dates = (
            self.view._rows_through(self.test, first) - 1,
            self.view._rows_through(self.test, last),
        )
        return self._spread(self.emitted, *dates), self._spread(again, *dates)

    def _spread(self, placed: Placed, start: int, stop: int) -> Floats:
        """Return a value for each cell of these dates, with what is omitted as it is scored."""
        view: Any = self.view
        if isinstance(placed, PanelCells):
            return _spread_cells(placed, int(view._offsets[start]), int(view._offsets[stop]))
        omitted = np.nan if self.capability == TO_PRICING else 0.0
        table = np.full((stop - start, len(view._asset_index())), omitted)
        kept = (placed.rows >= start) & (placed.rows < stop)
        table[placed.rows[kept, None] - start, placed.columns] = placed.values[kept]
        if isinstance(view, CrossSectionView):
            # A frame has cells for assets that are not listed yet. They are never scored.
            rows = slice(view._offsets[start], view._offsets[stop])
            return table[view._row_date[rows] - start, view._columns_of(rows)]
        return table.ravel()

    def _locate(self, first: int, cell: int) -> tuple[str, str]:
        view, start = self.view, self.view._rows_through(self.test, first) - 1
        if isinstance(view, CrossSectionView):
            return view._describe(view._offsets[start] + cell)[::-1]
        row, column = divmod(cell, len(view.assets))
        return date_label(view._dates[start + row]), view.assets[column]


def _spread_cells(cells: PanelCells, start: int, stop: int) -> Floats:
    rows = cells.rows
    if isinstance(rows, slice) and rows.start <= start and stop <= rows.stop:
        return cells.values[start - rows.start : stop - rows.start]
    rows, weights = np.r_[rows], np.zeros(stop - start)
    kept = (rows >= start) & (rows < stop)
    weights[rows[kept] - start] = cells.values[kept]
    return weights


def _gaps(one: Floats, other: Floats) -> Floats:
    """Return each difference as a share of the largest value, and 1 where only one is finite."""
    if np.array_equal(one, other):
        return np.zeros(0)
    both = np.array([one, other])
    finite = np.isfinite(both)
    both[~finite] = 0.0
    gaps = np.abs(both[0] - both[1]) / (np.abs(both).max() or 1.0)
    return np.where(finite[0] == finite[1], gaps, 1.0)


@contextmanager
def _unobtrusively() -> Iterator[None]:
    """Keep extra calls from warning, and from using up the random numbers of later folds."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
