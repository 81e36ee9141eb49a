"""Rows with their target, weight and predictions, as every check and diagnosis gets them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatrial._arguments import require_count
from seatrial._arrays import Floats, Ints
from seatrial._stats.means import SamplingDesign
from seatrial.tabular._core.columns import cuts_by_level
from seatrial.tabular._core.metrics import row_scores
from seatrial.tabular._core.special import Special, holds_code, without_codes


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows:
    """All the rows of a named split, or some of them. Nothing here may be changed in place.

    Attributes
    ----------
    frame : DataFrame
        Every column of the data, indexed from 0.
    features : tuple
        The active columns, which make up ``X``.
    categorical : frozenset
        The categorical columns of ``frame``, active or not.
    outcomes : ndarray of shape (n,) or str
        `y` or, for rows that have none, the reason.
    predicted : ndarray of shape (n,) or (n, n_classes)
        The model's predictions, its probability of the second of two classes, or one column for
        each of more. NaN where no model has scored the rows.
    weight : ndarray of shape (n,) or None
    rows : ndarray of shape (n,)
        Each row's position within the named split: what results report.
    origin : ndarray of shape (n,)
        A number for each row that is the same in every split that holds the row.
    protected : DataFrame or None
        Group columns that are kept from the model.
    times : Series or None
        The time column, as dates or numbers.
    blockings : tuple of ndarray of shape (n,)
        Each way in which the rows fall into blocks that are not independent.
    special : mapping
        Each column's special codes. The model gets them as they are.
    """

    name: str
    frame: pd.DataFrame
    features: tuple[Any, ...] = ()
    categorical: frozenset[Any] = frozenset()
    outcomes: NDArray[Any] | str
    predicted: Floats
    weight: Floats | None = None
    rows: Ints
    origin: Ints
    protected: pd.DataFrame | None = None
    times: pd.Series[Any] | None = None
    blockings: tuple[Ints, ...] = ()
    special: Special = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def y(self) -> NDArray[Any]:
        """The target as floats or, for classification, each label's position among the classes."""
        if isinstance(self.outcomes, str):
            raise ValueError(self.outcomes)
        return self.outcomes

    @cached_property
    def X(self) -> pd.DataFrame:
        """The active columns, in their own dtypes."""
        return self.frame[list(self.features)]

    @cached_property
    def masked(self) -> pd.DataFrame:
        """`frame` with its special codes missing: what to bin, scale or compare."""
        return without_codes(self.frame, self.special)

    def amounts(self, name: Any) -> pd.Series[Any]:
        """Return a column in its own dtype, less the rows that hold a code. Levels all stay."""
        column: pd.Series[Any] = self.frame[name]
        if name not in self.special or self.has_levels(name):
            return column
        return column[~holds_code(column, self.special[name])]

    @cached_property
    def design(self) -> SamplingDesign:
        """The weights and blocks, from which standard errors follow."""
        return SamplingDesign(self.weight, self.blockings)

    @property
    def n_outputs(self) -> int:
        """One for regression and for two classes, and otherwise the number of classes."""
        return 1 if self.predicted.ndim == 1 else self.predicted.shape[1]

    def output(self, k: int) -> tuple[Floats, Floats]:
        """Return what was observed and what was predicted, for one class against the rest."""
        if self.predicted.ndim == 1:
            return self.y.astype(np.float64, copy=False), self.predicted
        return (self.y == k).astype(np.float64), self.predicted[:, k]

    def loss_of(self, f: Floats) -> Floats:
        """Return each row's squared error, for one prediction per row or one for all."""
        return row_scores("Brier", self.y, np.broadcast_to(f, self.predicted.shape))

    @cached_property
    def loss(self) -> Floats:
        """The model's squared error on each row."""
        return self.loss_of(self.predicted)

    @cached_property
    def constant(self) -> Floats:
        """The best single prediction for these rows: their mean, or their class shares."""
        return np.array([self.design.average(self.output(k)[0]) for k in range(self.n_outputs)])

    def has_levels(self, column: Any) -> bool:
        """Say whether to bin a column by level. Times that are many are cut into ranges."""
        return column in self.categorical and cuts_by_level(self.frame[column])

    def take(self, positions: Ints) -> Rows:
        """Return the rows at some positions."""
        return replace(
            self,
            frame=self.frame.take(positions).reset_index(drop=True),
            outcomes=self.outcomes if isinstance(self.outcomes, str) else self.y[positions],
            predicted=self.predicted[positions],
            weight=None if self.weight is None else self.weight[positions],
            rows=self.rows[positions],
            origin=self.origin[positions],
            protected=None
            if self.protected is None
            else self.protected.take(positions).reset_index(drop=True),
            times=None if self.times is None else self.times.take(positions).reset_index(drop=True),
            blockings=tuple(blocks[positions] for blocks in self.blockings),
        )

    def sample(self, sample_size: int | None, rng: np.random.Generator) -> Rows:
        """Return at most ``sample_size`` random rows, in their order. None means all."""
        if sample_size is None or require_count(sample_size, "sample_size") >= len(self):
            return self
        return self.take(np.sort(rng.choice(len(self), sample_size, replace=False)))

    def positions_in(self, other: Rows) -> Ints:
        """Return where each row stands in another split, or -1 if it is not there."""
        position = np.full(max(self.origin.max(), other.origin.max()) + 1, -1, dtype=np.intp)
        position[other.origin] = np.arange(len(other))
        return position[self.origin]

    def data_info(self, flagged: NDArray[Any], name: str) -> dict[str, Any]:
        """Set some rows, given by mask or position, against the remaining ones."""
        mask = np.zeros(len(self), dtype=bool)
        mask[flagged] = True
        return data_info(self.name, self.rows[mask], self.rows[~mask], name)


def data_info(
    dataset: str,
    flagged: Ints,
    others: Ints,
    name1: str,
    name2: str = "Remaining",
) -> dict[str, Any]:
    """Return the arguments with which ``DataSet.data_drift_test`` compares two sets of rows."""
    return {
        "dataset1": dataset,
        "dataset2": dataset,
        "sample_idx1": flagged,
        "sample_idx2": others,
        "name1": name1,
        "name2": name2,
    }
