"""A model as a sum of terms, and what those terms amount to over a split."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial.tabular._core.metrics import weighted_mean_and_sd
from seatrial.tabular._explain.selection import effect_name

# The sorted positions of the features that a term depends on.
Term = tuple[int, ...]

INTERCEPT: Term = ()
REST: Term = (-1,)
REST_NAME = "(higher order)"

# 200 features have 19,900 pairs, too many to keep for every row.
_CELLS_KEPT = 1 << 23
_ROUNDING = 1e-12


class Additive(Protocol):
    """A model written as an intercept, main effects, pairs and a rest, on one scale."""

    features: list[Any]
    scale: str

    def terms(
        self, frame: pd.DataFrame, wanted: Collection[Term] | None = None
    ) -> Iterator[tuple[Term, Floats]]:
        """Yield each term once, with its value in every row.

        A term that the model lacks is left out, and so may be any that is not `wanted`.
        """


def term_name(term: Term, features: Sequence[Any]) -> Any:
    """Name a term: a feature's own name, "a & b", or the rest."""
    if term == REST:
        return REST_NAME
    return effect_name(tuple(features[j] for j in term))


@dataclass(frozen=True, eq=False)
class Survey:
    """A model's terms over some rows.

    Attributes
    ----------
    variances : dict
        The variance of each term that is not zero: main effects, pairs, then the rest.
    contributions : ndarray of shape (n_features + 1, n_rows)
        Each feature's main effect and half of each of its pairs. The rest comes last.
    values : dict or None
        Each term in each row, unless that would take too much memory.
    """

    model: Additive
    frame: pd.DataFrame
    weight: Floats | None
    intercept: float
    variances: dict[Term, float]
    contributions: Floats
    values: dict[Term, Floats] | None

    @classmethod
    def of(cls, model: Additive, frame: pd.DataFrame, weight: Floats | None) -> Survey:
        """Take the terms one at a time, so that only their summaries need be held."""
        contributions = np.zeros((len(model.features) + 1, len(frame)))
        variances, sizes, kept, intercept = {}, {}, {}, 0.0
        for term, values in model.terms(frame):
            sizes[term] = np.abs(values).max()
            if term == INTERCEPT:
                intercept = float(values[0])
                continue
            variances[term] = weighted_mean_and_sd(values, weight)[1] ** 2
            for j in term:
                contributions[j] += values / len(term)
            if len(variances) * len(frame) <= _CELLS_KEPT:
                kept[term] = values
        whole = kept if len(kept) == len(variances) else None
        least = _ROUNDING * max(sizes.values())
        order = sorted(variances, key=lambda term: (term == REST, len(term), term))
        real = {term: variances[term] for term in order if sizes[term] > least}
        return cls(model, frame, weight, intercept, real, contributions, whole)

    def effect_importance(self) -> pd.DataFrame:
        """Return each term's share of the terms' variances."""
        return self._shares(self.variances)

    def feature_importance(self) -> pd.DataFrame:
        """Return each feature's share of the contributions' variances."""
        spreads = {
            t: weighted_mean_and_sd(self.contributions[t], self.weight)[1] for t in self._singles()
        }
        return self._shares({term: spread**2 for term, spread in spreads.items()})

    def local_effects(self, row: int) -> tuple[pd.DataFrame, float]:
        """Return the terms in one row, and the intercept that completes their sum."""
        if self.values is None:
            found = {term: values[0] for term, values in self.model.terms(self.frame.iloc[[row]])}
        else:
            found = {term: values[row] for term, values in self.values.items()}
        amounts = {term: found.get(term, 0.0) for term in self.variances}
        return self._local(amounts, row), self.intercept

    def local_features(self, row: int, centred: bool) -> tuple[pd.DataFrame, float]:
        """Return the contributions in one row, and the intercept that completes their sum."""
        means = np.zeros(len(self.contributions))
        if centred:
            means = np.average(self.contributions, axis=1, weights=self.weight)
        amounts = self.contributions[:, row] - means
        table = self._local({term: amounts[term] for term in self._singles()}, row)
        return table, self.intercept + float(means.sum())

    def _singles(self) -> list[Term]:
        features: list[Term] = [(j,) for j in range(len(self.model.features))]
        return [*features, REST] if REST in self.variances else features

    def _names(self, terms: Collection[Term]) -> list[Any]:
        return [term_name(term, self.model.features) for term in terms]

    def _shares(self, variances: dict[Term, float]) -> pd.DataFrame:
        amounts = np.array(list(variances.values()))
        table = pd.DataFrame({"Name": self._names(variances), "Importance": shares(amounts)})
        return table.sort_values("Importance", ascending=False, kind="stable", ignore_index=True)

    def _local(self, amounts: dict[Term, float], row: int) -> pd.DataFrame:
        cells = [*row_values(self.frame, self.model.features, row), None]
        values = [cells[t[0]] if len(t) == 1 else tuple(cells[j] for j in t) for t in amounts]
        return pd.DataFrame(
            {
                "Name": self._names(amounts),
                "Importance": np.array(list(amounts.values())),
                "Values": pd.Series(values, dtype=object),
            }
        )


def shares(amounts: Floats) -> Floats:
    """Scale amounts to sum to 1. If there is nothing to share, each share is NaN."""
    return np.asarray(amounts / (amounts.sum() or np.nan))


def row_values(frame: pd.DataFrame, features: Sequence[Any], row: int) -> list[Any]:
    """Return one row's features as plain values, each of its own column's type."""
    return [frame[name].iloc[[row]].tolist()[0] for name in features]
