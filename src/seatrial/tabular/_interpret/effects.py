"""A term's shape: its value at each point of a grid."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._explain.engine import Grids
from seatrial.tabular._interpret.terms import Additive, Term


@dataclass(frozen=True, eq=False)
class EffectGrid:
    """The effects that a user asked for, and rows on which to read them.

    Attributes
    ----------
    points : mapping of feature to Series
    frame : DataFrame
        Every cell of a pair's grid or, for main effects, all their grids side by side: a term
        takes no notice of the other columns.
    terms : list of tuple
    """

    points: Grids
    frame: pd.DataFrame
    terms: list[Term]
    is_batch: bool

    @classmethod
    def of(
        cls, split: Rows, effects: Sequence[tuple[Any, ...]], points: Grids, *, is_batch: bool
    ) -> EffectGrid:
        lengths = [len(grid) for grid in points.values()]
        if len(effects[0]) == 1:
            positions = [np.arange(max(1, *lengths)) % max(1, length) for length in lengths]
        else:
            positions = list(np.indices(lengths).reshape(2, -1))
        frame = split.X.iloc[np.zeros_like(positions[0])].reset_index(drop=True)
        for (name, grid), chosen in zip(points.items(), positions, strict=True):
            if len(grid):
                frame[name] = grid.iloc[chosen].reset_index(drop=True)
        terms = [tuple(sorted(map(split.features.index, effect))) for effect in effects]
        return cls(points, frame, terms, is_batch)

    @property
    def is_pair(self) -> bool:
        return len(self.terms[0]) == 2

    def read(self, model: Additive) -> Floats:
        """Return each term in each row of `frame`. One that the model lacks is zero."""
        found = {t: values for t, values in model.terms(self.frame, self.terms) if t in self.terms}
        return np.array([found.get(term, np.zeros(len(self.frame))) for term in self.terms])


def as_pair(features: Any, known: Sequence[Any]) -> Any:
    """Let a pair be asked for by the name that results give it."""
    if not isinstance(features, str) or features in known or " & " not in features:
        return features
    pairs = itertools.permutations(known, 2)
    return next(((a, b) for a, b in pairs if f"{a} & {b}" == features), features)
