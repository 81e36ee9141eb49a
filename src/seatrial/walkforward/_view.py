"""What the two views share: a calendar, and windows that cost no copy of the data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial.walkforward._dates import DateLike, as_timestamp, count_until, date_span
from seatrial.walkforward._inputs import ReturnType, read_only


class Span(NamedTuple):
    """Where a window lies in the view that it was cut from."""

    start: int  # The first row of the calendar.
    stop: int  # One past the last row of the data, and so of the calendar.
    end: pd.Timestamp | None = None  # The cut, for blocks, when it need not be a data date.


@dataclass(frozen=True, init=False, eq=False, repr=False)
class View(ABC):
    """Immutable data, of which the last rows are the calendar.

    Arrays are cut at the end of the view and locked. Public methods hand out copies, so that an
    estimator may edit what it is given and cannot reach the future through ``ndarray.base``.
    """

    _dates: pd.DatetimeIndex  # Uncut, as slicing an index costs more than the rest of a window.
    _clock: str  # What was taken for the time.
    _span: Span
    _horizon: int
    _return_type: ReturnType
    _lineage: object  # Shared by a view and all that is cut from it.

    def _begin(self, dates: pd.DatetimeIndex, horizon: int, return_type: ReturnType) -> None:
        self._set(
            _dates=dates,
            _span=Span(0, len(dates)),
            _horizon=require_count(horizon, "horizon"),
            _return_type=return_type,
            _lineage=object(),
        )

    @property
    def calendar(self) -> pd.DatetimeIndex:
        """The decision dates."""
        return self._dates[self._span.start : self._span.stop]

    @property
    def horizon(self) -> int:
        """The number of rows over which a target is earned."""
        return self._horizon

    @property
    def provenance(self) -> dict[str, str]:
        """How the returns were converted on entry, if they were."""
        return {"return_input": "log", "converted": "simple"} if self._return_type == "log" else {}

    @property
    def assets(self) -> list[str]:
        """The assets in the view's data."""
        return self._asset_index().tolist()

    def window(self, end: DateLike) -> Self:
        """Return the view as it was at `end`, with every date until then as its calendar."""
        end = self._clamp(end)
        return self._cut(Span(0, self._rows_until(end), end))

    def between(self, start: DateLike, end: DateLike) -> Self:
        """Return the view as it was at `end`, with the dates after `start` as its calendar."""
        end = self._clamp(end)
        stop = self._rows_until(end)
        return self._cut(Span(min(self._rows_until(start), stop), stop, end))

    def __repr__(self) -> str:
        calendar = self.calendar
        return (
            f"<{type(self).__name__}: {len(calendar)} dates ({date_span(calendar)}), "
            f"{len(self.assets)} assets, horizon {self.horizon}>"
        )

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        # Every fit copies the estimator, and one that holds a view must not copy its data.
        return self._replace()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickling unlocks arrays.
        self._set(**state)

    def _set(self, **fields: object) -> None:
        for value in fields.values():
            if isinstance(value, np.ndarray):
                read_only(value)
        vars(self).update(fields)

    def _replace(self, **fields: object) -> Self:
        """Return a copy with other fields. Arrays must be locked already, as slices of ours are."""
        view = object.__new__(type(self))
        vars(view).update(vars(self), **fields)
        return view

    def _clamp(self, end: DateLike) -> pd.Timestamp:
        end = as_timestamp(end, self._dates.tz)
        return end if self._span.end is None else min(end, self._span.end)

    def _rows_until(self, t: DateLike) -> int:
        return min(count_until(self._dates, t), self._span.stop)

    def _span_of(self, first: int, last: int) -> Span:
        """Return where the view lies as it was at row `last`, with a calendar from row `first`."""
        # Only blocks are cut by date, and a Timestamp is slow to make.
        return Span(first, last + 1, self._dates[last] if getattr(self, "_blocks", ()) else None)

    def _rows_through(self, part: View, row: int) -> int:
        """Count this view's rows up to the date at `row` of another, which may be cut from it."""
        return row + 1 if part._lineage is self._lineage else self._rows_until(part._dates[row])

    def _horizon_or(self, horizon: int | None) -> int:
        return self._horizon if horizon is None else require_count(horizon, "horizon")

    @abstractmethod
    def _cut(self, span: Span) -> Self:
        """Return the window at `span`, which ends no later than this view."""

    @abstractmethod
    def _asset_index(self) -> pd.Index[str]:
        """Return `assets` as an index that may be shared, and so must not reach the caller."""

    @abstractmethod
    def _wide_targets(self) -> Floats:
        """Return the target of each data date and each of `assets`."""
