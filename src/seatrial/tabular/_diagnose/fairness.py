"""Fairness metrics: the protected side over, or less, the reference side."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Integers
from seatrial._stats.means import group_means, ratio
from seatrial.tabular._core.bins import Bins
from seatrial.tabular._core.columns import as_numbers
from seatrial.tabular._core.metrics import GroupScorer, overall, weighted_mean_and_sd
from seatrial.tabular._core.perturbation import floats_like
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._diagnose.groups import Group

PARITY = {"AIR": 1.0, "PR": 1.0, "RR": 1.0, "SMD": 0.0}


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What a model gives each row, and what the row proved to be.

    Attributes
    ----------
    f : ndarray
        One score a row.
    sign : {1, -1}
        1 if a higher score is favourable.
    granted : ndarray of bool
        Whether the predicted label is the favourable one. Unused in regression.
    deserved : callable
        Gives the same of the true label, which only some metrics need and only some rows have.
    """

    f: Floats
    sign: int
    granted: Bools
    deserved: Callable[[], Bools]
    weight: Floats | None

    def scorer(self, metric: str, group: Group) -> GroupScorer:
        """Return ``scores(codes, n)`` for any segments. SMD's unit is the whole split's spread."""
        sides = group.weights(self.weight)
        if metric == "SMD":
            unit = self.sign * weighted_mean_and_sd(self.f, self.weight)[1] / 100

            def difference(codes: Integers, n: int) -> Floats:
                protected, reference = (group_means(self.f, side, codes, n) for side in sides)
                return ratio(protected - reference, unit)

            return difference
        if metric == "AIR":
            averaged, among = self.granted, np.ones_like(self.granted)
        elif metric == "PR":
            averaged, among = self.deserved(), self.granted
        else:
            averaged, among = self.granted, self.deserved()
        values = averaged.astype(np.float64)
        return lambda codes, n: ratio(
            *(group_means(values, side * among, codes, n) for side in sides)
        )

    def score(self, metric: str, group: Group) -> float:
        return overall(self.scorer(metric, group), len(self.f))


def with_bin_means(rows: Rows, name: Any, bins: Bins) -> pd.Series[Any]:
    """Replace each finite value with the weighted mean of its bin. Special codes stay."""
    column, masked, weight = rows.frame[name], rows.masked[name], rows.weight
    values, codes = as_numbers(column), bins.codes(masked)
    finite = np.isfinite(as_numbers(masked))
    own_weight = None if weight is None else weight[finite]
    means = group_means(values[finite], own_weight, codes[finite], len(bins))
    # Rounding must not carry a bin of equal values across a tree's threshold.
    least, greatest = np.full(len(bins), np.inf), np.full(len(bins), -np.inf)
    np.minimum.at(least, codes[finite], values[finite])
    np.maximum.at(greatest, codes[finite], values[finite])
    replaced = np.minimum(np.maximum(means, least), greatest)[codes]
    return floats_like(column, np.where(finite & ~np.isnan(replaced), replaced, values))
