"""A view, as something that the look-ahead probe can cut and alter."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._series.axis import find_axis
from seatrial.causality._interface import Clock, Edit, Numbers
from seatrial.walkforward._blocks import Releases
from seatrial.walkforward._dates import counts_until
from seatrial.walkforward._futures import Alteration, alter_future, redraw_future
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._view import Span

_RETURNS, _FEATURES, _MEMBERSHIP = range(3)
_A_DAY = pd.Timedelta(days=1)


class ViewTimeline:
    """One step for each date of the view's data.

    Parameters
    ----------
    fixed_until : Timestamp, optional
        Edits that would change this date or an earlier one are refused, and cost no call. By
        default only the first date is fixed.
    """

    asset: Hashable = None

    def __init__(self, view: Any, *, fixed_until: pd.Timestamp | None = None) -> None:
        self._view = view
        self._earliest_cut = 1 if fixed_until is None else view._rows_until(fixed_until)
        self._is_panel = isinstance(view, CrossSectionView)
        self._dates = view._dates[: view._span.stop]
        self.clock = Clock(self._dates, find_axis(self._dates))
        self.columns: Sequence[Hashable] = ["returns", "features", "membership"][
            : 2 + self._is_panel
        ]
        steps = view._row_date if self._is_panel else np.arange(len(self._dates))
        self._returns = Numbers(view._returns.reshape(len(steps), -1), steps)
        # By the identity of their arrays, which is all that an alteration is told.
        self._features = {
            id(values): _Features(values, steps) for values, steps in self._feature_tables()
        }

    def numbers(self) -> Floats:
        view = self._view
        if not self._is_panel:
            return np.hstack([view._returns, view._features(self._dates)[0]])
        returns: Floats = view._widen(view._returns)
        return returns

    def build(self, edit: Edit) -> Any:
        view = self._view
        if edit.kind == "none":
            return view._replace()
        if edit.kind not in ("jitter", "comb") and edit.cut < self._earliest_cut:
            raise LookupError("That part of the past must stay as it is.")
        if edit.kind in ("hold", "blank"):
            raise LookupError("A view has no use for these: a redraw moves its gaps.")
        last_kept = self._dates[edit.cut - 1] if edit.cut else self._dates[0] - _A_DAY
        if edit.kind == "truncate":
            return view._cut(Span(min(view._span.start, edit.cut), edit.cut, last_kept))
        rng = np.random.default_rng(edit.seed)
        if edit.kind == "redraw" and edit.columns is None:
            return redraw_future(view, last_kept, rng)
        parts = (_RETURNS, _FEATURES) if edit.columns is None else edit.columns
        return alter_future(
            view,
            last_kept,
            returns=self._alter_returns(edit) if _RETURNS in parts else None,
            features=self._alter_features(edit) if _FEATURES in parts else None,
            membership=rng if _MEMBERSHIP in parts else None,
        )

    def _alter_returns(self, edit: Edit) -> Alteration:
        return lambda _, n_past: self._returns.altered(edit)[n_past:]

    def _alter_features(self, edit: Edit) -> Alteration:
        def alter(values: Floats, n_past: int) -> Floats:
            # A block of the user's own class arrives resolved, as a row for each of the last dates.
            steps = np.arange(len(self._dates) - len(values), len(self._dates))
            table = self._features.get(id(values)) or _Features(values, steps)
            return table.numbers.altered(edit, table.measured)[n_past:]

        return alter

    def _feature_tables(self) -> list[tuple[Floats, Ints]]:
        """Return each array of features, with the step at which each row becomes known."""
        view = self._view
        if self._is_panel:
            return [(view._features, view._row_date)]
        tables = []
        for block in view._blocks:
            if isinstance(block, Releases):
                released = counts_until(block._stamps, self._dates)
                rows = np.arange(len(block._values))
                tables.append((block._values, released.searchsorted(rows, side="right")))
        return tables


class _Features:
    def __init__(self, values: Floats, steps: Ints) -> None:
        self.numbers = Numbers(values, steps)
        self.measured = self.numbers.measured()
