"""Calling the model on one batch, some of whose rows it may refuse."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._words import listing
from seatrial.tabular._core.columns import as_numbers, coded_like
from seatrial.tabular._core.model import BoundModel, score_columns

_ROWS_TRIED = 16


class ScoredBatch(NamedTuple):
    """The model's outputs on those `rows` that it scored, with one column for each output."""

    rows: Bools
    predicted: Floats
    ranks: Floats
    decisions: Ints
    #: Why it did not score the others.
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class Scorer:
    """The model, and how the baseline's rows were given to it.

    Attributes
    ----------
    unread : list
        The columns that it is given and does not read, which a batch may therefore lack.
    categories : mapping
        The dtype of each column that held categories, which a file does not record.
    decides : bool
        Whether its decisions are needed.
    sign : int
        -1 if a column of scores falls as its `ranks` rise.
    """

    model: BoundModel
    unread: list[Any]
    categories: dict[Any, pd.CategoricalDtype]
    decides: bool
    cutoff: float | None
    positive_label: Any
    sign: int

    @property
    def columns(self) -> list[Any]:
        """The columns that scoring needs."""
        given = score_columns(self.model.estimator) or self.model.features
        return [name for name in given if name not in self.unread]

    def __call__(
        self,
        frame: pd.DataFrame,
        faults: Mapping[Any, Mapping[str, Bools]],
        strays: Mapping[Any, Bools],
    ) -> ScoredBatch:
        """Score all the rows that can be, so that one bad value does not cost a whole batch.

        `faults` are each feature's unusual rows, and `strays` those with text for a number.
        """
        rows = np.ones(len(frame), dtype=bool)
        if absent := [repr(name) for name in self.columns if name not in frame.columns]:
            return self._score(frame, ~rows, f"There is no column {listing(absent)}.")
        refusal = ""
        for name in self.columns:
            if name in strays and strays[name].any():
                rows, refusal = rows & ~strays[name], f"{name!r} holds text for a number."
        try:
            return self._score(frame, rows, refusal)
        except ValueError as error:
            refusal = str(error) if self.model.can_predict else "It is missing or out of range."
        try:
            return self._score(frame, rows & ~self._refused(frame, faults), refusal)
        except ValueError:
            return self._score(frame, np.zeros(len(frame), dtype=bool), refusal)

    def _refused(self, frame: pd.DataFrame, faults: Mapping[Any, Mapping[str, Bools]]) -> Bools:
        """Return the rows with a score that is none, or a kind of fault that the model refuses."""
        refused = np.zeros(len(frame), dtype=bool)
        if not self.model.can_predict:
            for name in self.columns:
                scores = as_numbers(frame[name])
                refused |= ~np.isfinite(scores)
                if self.model.has_probabilities:
                    refused |= (scores < 0) | (scores > 1)
            return refused
        suspects = [rows for own in faults.values() for rows in own.values() if rows.any()]
        n_faults = np.sum(suspects, axis=0)
        for rows in suspects:
            # Rows with another fault too would put the blame on the wrong one.
            purest = np.flatnonzero(rows & (n_faults == n_faults[rows].min()))
            try:
                self.model.predict(self._inputs(frame.take(purest[:_ROWS_TRIED])))
            except ValueError:
                refused |= rows
        return refused

    def _score(self, frame: pd.DataFrame, rows: Bools, refusal: str) -> ScoredBatch:
        model, decisions = self.model, np.full(rows.sum(), -1)
        if not rows.any():
            none = np.empty((0, len(model.classes or [None])))
            return ScoredBatch(rows, none, none, decisions, refusal)
        inputs = self._inputs(frame if rows.all() else frame[rows].reset_index(drop=True))
        predicted = model.predict(inputs)
        ranks = model.ranks(inputs, predicted)
        if self.decides:
            decisions = model.decide(inputs, predicted, self.cutoff, self.positive_label)
        shape = len(inputs), -1
        return ScoredBatch(rows, predicted.reshape(shape), ranks.reshape(shape), decisions, refusal)

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Give categories the baseline's codes, with any new levels after them."""
        if absent := [name for name in self.unread if name not in frame.columns]:
            frame = frame.reindex(columns=[*frame.columns, *absent])
        frame = frame.copy(deep=False)
        for name, dtype in self.categories.items():
            frame[name] = coded_like(frame[name], dtype)
        return frame
