"""What an explanation may ask of a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import pandas as pd

from seatrial._arrays import Bools, Floats, Ints

T = TypeVar("T")
Pair = tuple[Any, Any]
Grids = Mapping[Any, "pd.Series[Any]"]


@dataclass(frozen=True)
class Candidates:
    """Values for one feature that differ from row to row.

    Attributes
    ----------
    index : ndarray of shape (n_candidates, n_rows)
        Positions in `values`.
    values : Series or None
        None stands for the feature's own column.
    """

    index: Ints
    values: pd.Series[Any] | None = None


class Engine(Protocol):
    """Evaluates one response on altered copies of some rows. Means use the rows' weights."""

    def predict(self, frame: pd.DataFrame) -> Floats:
        """Return the response to new rows."""

    def dependence(
        self, grids: Grids, pairs: Mapping[Pair, Bools]
    ) -> tuple[dict[Any, Floats], dict[Pair, Floats]]:
        """Return the mean response along each feature's grid, and over the grids of each pair.

        A pair's mask marks the cells that are needed. The others hold any finite value.
        """

    def replaced(
        self, candidates: Mapping[Any, Candidates], summarise: Callable[[Any, Floats], T]
    ) -> dict[Any, T]:
        """Return ``summarise(feature, responses)`` for each feature, changed on its own.

        The responses have shape (n_candidates, n_rows), and a last axis for many classes.
        """

    def coalition_values(self, row: pd.DataFrame, coalitions: Bools) -> Floats:
        """Return the mean response when each coalition's features are set to those of `row`."""
