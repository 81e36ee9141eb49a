"""Cutting a view into training and test views."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from seatrial._arguments import require_count
from seatrial.walkforward._dates import date_span
from seatrial.walkforward._view import View

_View = TypeVar("_View", bound=View)


@dataclass(frozen=True)
class WalkForwardSplitter:
    """Folds that train on the past and test on the dates that follow.

    Sizes count calendar dates. An incomplete last fold is dropped. The splitter purges nothing:
    a training view's data ends with its calendar, so ``aligned`` leaves out unrealised targets.

    Parameters
    ----------
    min_train : int, default 60
        The size of the first training window.
    test_size : int, default 12
        The size of each test window, and the step between folds.
    expanding : bool, default True
        Whether training windows grow, or roll at `min_train` dates.
    embargo : int, default 0
        The dates skipped between a training window and its test window.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import WalkForwardSplitter
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = WalkForwardSplitter(min_train=2, test_size=1).split(view)
    >>> [(len(train.calendar), test.calendar[0].month) for train, test in folds][:2]
    [(2, 3), (3, 4)]
    """

    min_train: int = 60
    test_size: int = 12
    expanding: bool = True
    embargo: int = 0

    def __post_init__(self) -> None:
        require_count(self.min_train, "min_train")
        require_count(self.test_size, "test_size")
        require_count(self.embargo, "embargo", least=0)

    def split(self, view: _View) -> Iterator[tuple[_View, _View]]:
        """Yield the training view and the test view of each fold."""
        last_cut = _calendar_size(view) - self.embargo - self.test_size
        for cut in range(self.min_train, last_cut + 1, self.test_size):
            first_test = cut + self.embargo
            yield (
                _slice(view, 0 if self.expanding else cut - self.min_train, cut),
                _slice(view, first_test, first_test + self.test_size),
            )


def validation_split(view: _View, valid_size: int) -> tuple[_View, _View]:
    """Split a training view into one to fit on and one to tune on.

    Parameters
    ----------
    view : TimeSeriesView or CrossSectionView
    valid_size : int
        The number of calendar dates, taken from the end, to tune on.

    Returns
    -------
    fit, valid
        `fit` has the earlier dates, at least two, and its data ends with them.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> import pandas as pd
    >>> from seatrial.walkforward import validation_split
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.01, "b": 0.03}, dates))
    >>> [len(part.calendar) for part in validation_split(view, 4)]
    [8, 4]
    """
    size = _calendar_size(view)
    cut = size - require_count(valid_size, "valid_size")
    if cut < 2:
        raise ValueError(
            f"valid_size={valid_size} must leave at least 2 dates to fit on, but the view has "
            f"{size} ({date_span(view.calendar)})."
        )
    return _slice(view, 0, cut), _slice(view, cut, size)


def _calendar_size(view: View) -> int:
    if not isinstance(view, View):
        raise TypeError(
            f"view must be a TimeSeriesView or a CrossSectionView, not {type(view).__name__}."
        )
    return len(view.calendar)


def _slice(view: _View, start: int, stop: int) -> _View:
    """Return the ``between`` view of the calendar positions [start, stop)."""
    first = view._span.start
    return view._cut(view._span_of(first + start, first + stop - 1))
