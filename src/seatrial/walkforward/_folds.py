"""Reading a splitter's folds, refusing those that leak, and running a model on each."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from seatrial._arrays import Ints
from seatrial._parallel import count_workers, parallel_map
from seatrial._verdict import show_object
from seatrial._words import date_label
from seatrial.walkforward._dates import date_span, positions_in
from seatrial.walkforward._emitted import PanelCells, PlacedFrame
from seatrial.walkforward._fitting import blame, fit_for, fresh_copy, require_estimator
from seatrial.walkforward._protocols import Estimator, Splitter
from seatrial.walkforward._spot_checks import Predict, SpotCheck, choose_cuts
from seatrial.walkforward._view import Span, View

Emitted = TypeVar("Emitted", PlacedFrame, PanelCells)

# Checks what a model returned for a test view, and places it in the whole view.
Reader = Callable[[object, Any, Any, str], Emitted]


class Fold(NamedTuple):
    train: View
    test: View


@dataclass(frozen=True)
class FixedFolds:
    """A splitter that replays folds, for when the real one may be read only once."""

    folds: Sequence[Fold]
    # False only where look-ahead is probed apart, or is the point, as it is in sample.
    spot_checked: bool = True

    @classmethod
    def read(
        cls, splitter: Splitter, view: View, method: str, *, spot_checked: bool = True
    ) -> FixedFolds:
        is_exempt = isinstance(splitter, FixedFolds) and not splitter.spot_checked
        return cls(_read_folds(splitter, view, method), spot_checked and not is_exempt)

    def split(self, view: View) -> Sequence[Fold]:
        return self.folds


def _read_folds(splitter: Splitter, view: View, method: str) -> list[Fold]:
    """Call ``split`` once, and return its folds if each tests new dates after its training data."""
    if isinstance(splitter, str) or not isinstance(splitter, Splitter):
        raise TypeError(f"splitter must have split(view), which {show_object(splitter)} lacks.")
    folds = [Fold(train, test) for train, test in splitter.split(view)]
    if not folds:
        raise ValueError(
            f"{method}: too little history: {show_object(splitter)} makes no folds from "
            f"{len(view.calendar)} dates ({date_span(view.calendar)})."
        )
    tested_by = np.zeros(view._span.stop, dtype=np.intp)
    for number, fold in enumerate(folds, start=1):
        where = f"{method}: fold {number}"
        rows = _test_rows(fold, view, where)
        if (is_taken := tested_by[rows] > 0).any():
            row = rows[is_taken][0]
            raise ValueError(
                f"{where} overlaps fold {tested_by[row]}: both test "
                f"{date_label(view._dates[row])}, and a duplicate date would be scored twice."
            )
        tested_by[rows] = number
    return folds


def _test_rows(fold: Fold, view: View, where: str) -> Ints:
    for part in fold:
        if not isinstance(part, View):
            raise TypeError(f"{where} must be a pair of views, but holds a {type(part).__name__}.")
    start, stop, _ = fold.test._span
    is_cut_from_view = fold.train._lineage is fold.test._lineage is view._lineage
    if is_cut_from_view and fold.train._span.stop <= start and stop <= view._span.stop:
        return np.arange(start, stop)
    calendar = fold.test.calendar
    rows = positions_in(view._dates, calendar)
    if (strays := (rows < 0) | (rows >= view._span.stop)).any():
        stray = int(strays.argmax())
        raise ValueError(f"{where} tests {date_label(calendar[stray])}, which is not in the view.")
    seen = fold.train._span.stop
    if len(calendar) and seen and fold.train._dates[seen - 1] >= calendar[0]:
        raise ValueError(
            f"{where} trains on its test dates: its training data runs to "
            f"{date_label(fold.train._dates[seen - 1])}, and it tests {date_span(calendar)}."
        )
    return rows


def tested_rows(folds: Sequence[Fold], view: View) -> Ints:
    """Return the positions in `view` of the dates that any fold tests, in order."""
    return np.sort(np.concatenate([_test_rows(fold, view, "") for fold in folds]))


def fold_counts(folds: Sequence[Fold], view: View) -> dict[str, int]:
    """Return, for ``meta``, the number of folds and of dates left over after the last."""
    ends = [view._rows_through(test, test._span.stop - 1) for _, test in folds if test._span.stop]
    tested = max(ends, default=view._span.start)
    return {"n_folds": len(folds), "dropped_tail_dates": view._span.stop - tested}


class _Task(NamedTuple):
    number: int
    train: Span | View
    test: Span | View
    cuts: list[int]


@dataclass(frozen=True)
class FoldJob(Generic[Emitted]):
    """All that folds share, which goes to each worker once."""

    estimator: Estimator
    view: View
    method: str
    capability: str
    read: Reader[Emitted]
    point_in_time: bool = False

    def run(self, schedule: FixedFolds, n_jobs: int) -> list[Emitted]:
        """Return what the model emits, fold by fold."""
        require_estimator(self.estimator, self.method)
        if count_workers(n_jobs) > 1:
            fresh_copy(self.estimator, self.method)  # A worker's error would lose its cause.
        folds = schedule.folds
        cuts: list[list[int]] = [[]] * len(folds)
        if schedule.spot_checked and not self.point_in_time:
            cuts = choose_cuts([test for _, test in folds])
        tasks = [
            _Task(at + 1, self._pack(train), self._pack(test), cuts[at])
            for at, (train, test) in enumerate(folds)
        ]
        results = parallel_map(
            FoldJob[Emitted]._run_fold, tasks, shared=self, n_jobs=n_jobs, label="Folds"
        )
        planned, compared = sum(map(len, cuts)), sum(count for _, count in results)
        if 2 * compared < planned:
            warnings.warn(
                f"{self.method}: only {compared} of {planned} spot checks for look-ahead could be "
                "made, as the model is random, or refuses a shorter test view. Seed it, or pass "
                "point_in_time=True.",
                stacklevel=4,
            )
        return [emitted for result, _ in results for emitted in result]

    def _pack(self, part: View) -> Span | View:
        """Send a window of the shared view as its position, and any other view whole."""
        is_window = part._lineage is self.view._lineage and part._span.stop <= self.view._span.stop
        return part._span if is_window else part

    def _unpack(self, part: Span | View) -> View:
        return self.view._cut(part) if isinstance(part, Span) else part

    def _run_fold(self, task: _Task) -> tuple[list[Emitted], int]:
        """Return a fold's output, and the number of spot checks that it passed."""
        train, test = self._unpack(task.train), self._unpack(task.test)
        fit = partial(fit_for, self.capability, self.estimator, train, self.method)
        try:
            predict = fit()
            if self.point_in_time:
                start, stop, _ = test._span
                return [self._decide_at(row, predict, test) for row in range(start, stop)], 0
            emitted = self._ask(predict, test)
            if not task.cuts:
                return [emitted], 0
            check = SpotCheck(self.view, test, self.capability, emitted, self._ask, fit)
            return [emitted], check.run(predict, task.cuts)
        except Exception as error:
            trained, tested = date_span(train.calendar), date_span(test.calendar)
            blame(error, f"fold {task.number} of {self.method}: train {trained}, test {tested}")
            raise

    def _ask(self, predict: Predict, test: View) -> Emitted:
        return self.read(predict(test), self.view, test, self.method)

    def _decide_at(self, row: int, predict: Callable[[View], Any], test: View) -> Emitted:
        """Keep the decision for one date, made on the test view as it was on that date."""
        date = test._dates[row]
        known = test._cut(Span(test._span.start, row + 1, date))
        emitted = predict(known)
        self.read(emitted, self.view, known, self.method)
        latest = emitted[emitted.index.get_level_values(0) == date]
        return self.read(latest, self.view, known, self.method)
