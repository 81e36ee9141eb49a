"""How well scores put events above other rows: AUC, KS, average precision and their curves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatrial._arrays import Bools, Floats
from seatrial._stats.influence import Statistic, averaged, bessel, undefined
from seatrial._stats.means import ratio

_KS_CELLS, _KS_DRAWS = 512, 100


class Ranking:
    """Rows in order of their scores, highest first. Rows that share a score share a level.

    Examples
    --------
    >>> ranking = Ranking(np.array([0, 0, 1, 1]) == 1, np.array([0.1, 0.4, 0.4, 0.8]))
    >>> ranking.auc().value, ranking.ks_value
    (0.875, 0.5)
    """

    def __init__(self, is_event: Bools, scores: Floats, weight: Floats | None = None) -> None:
        self._is_event = is_event
        self._weight = np.ones(len(scores)) if weight is None else weight
        self._level = np.unique(-scores, return_inverse=True)[1]
        self._events, self._others = self._by_level(self._weight)
        self._n_events, self._n_others = float(self._events.sum()), float(self._others.sum())
        self.is_defined = self._n_events > 0 and self._n_others > 0
        #: The shares of the events, and of the other rows, at each level or above.
        self.hits = ratio(np.cumsum(self._events), self._n_events)
        self.false_alarms = ratio(np.cumsum(self._others), self._n_others)

    @property
    def taken(self) -> Floats:
        """The share of all rows at each level or above."""
        return np.cumsum(self._events + self._others) / (self._n_events + self._n_others)

    @property
    def ks_value(self) -> float:
        """The largest gap, either way, between the two classes' distributions of the score."""
        return float(np.abs(self.hits - self.false_alarms).max()) if self.is_defined else math.nan

    def auc(self) -> Statistic:
        """Return the AUC. Without weights, its variance is DeLong's."""
        if not self.is_defined:
            return undefined(len(self._level))
        below = 1 - self.false_alarms + self._others / (2 * self._n_others)
        above = self.hits - self._events / (2 * self._n_events)
        value = min(float((self._events * below).sum() / self._n_events), 1.0)
        return Statistic(value, self._terms(below - value, above - value))

    def ks(self) -> Statistic:
        """Return the KS statistic. Being a largest gap, it comes with an upward bias."""
        if not self.is_defined:
            return undefined(len(self._level))
        gaps = self.hits - self.false_alarms
        peak = int(np.abs(gaps).argmax())
        taken, sign = np.arange(len(gaps)) <= peak, math.copysign(1, gaps[peak])
        terms = self._terms(taken - self.hits[peak], self.false_alarms[peak] - taken)
        return Statistic(self.ks_value, sign * terms, self._ks_bias(gaps))

    def average_precision(self) -> Statistic:
        """Return the precision at each event's score, averaged over the events."""
        if not self.is_defined:
            return undefined(len(self._level))
        mass = np.cumsum(self._events + self._others)
        precision = np.nan_to_num(ratio(np.cumsum(self._events), mass))
        value = min(float((self._events * precision).sum() / self._n_events), 1.0)
        # A row changes the precision of every event at its level or below.
        sway = np.nan_to_num(ratio(self._events, mass))
        raised = np.cumsum((sway * (1 - precision))[::-1])[::-1]
        lowered = np.cumsum((sway * precision)[::-1])[::-1] * self._n_others / self._n_events
        return Statistic(value, self._terms(precision - value + raised, -lowered))

    def _by_level(self, values: Floats) -> tuple[Floats, Floats]:
        width = 2 * (int(self._level.max(initial=0)) + 1)
        totals = np.bincount(2 * self._level + self._is_event, values, width).astype(np.float64)
        return totals[1::2], totals[::2]

    def _terms(self, of_events: Floats, of_others: Floats) -> Floats:
        """Give each row its level's deviation, times its share of its class."""
        counted = self._is_event[self._weight > 0]
        n_events = int(np.count_nonzero(counted))
        of_events = of_events * bessel(n_events) / self._n_events
        of_others = of_others * bessel(len(counted) - n_events) / self._n_others
        by_row = np.where(self._is_event, of_events[self._level], of_others[self._level])
        return np.asarray(self._weight * by_row)

    def _ks_bias(self, gaps: Floats) -> float:
        """Add the sample's own noise to the curve once more, and see how far its peak rises."""
        ends = np.searchsorted(self.taken, np.arange(1, _KS_CELLS) / _KS_CELLS)
        ends = np.unique(np.r_[ends, np.abs(gaps).argmax(), len(gaps) - 1])
        rng, noise = np.random.default_rng(0), np.zeros((_KS_DRAWS, len(ends)))
        classes = (self.hits, self.false_alarms), (self._n_events, self._n_others)
        for squares, share, total in zip(self._by_level(self._weight**2), *classes, strict=True):
            steps = np.sqrt(np.diff(np.cumsum(squares)[ends], prepend=0)) / total
            walks = np.cumsum(rng.standard_normal(noise.shape) * steps, axis=1)
            noise += walks - walks[:, -1:] * share[ends]
        rise = np.abs(gaps[ends] + np.r_[noise, -noise]).max(axis=1).mean() - self.ks_value
        # At a smooth peak the bias grows as the noise's variance to the power 2/3.
        return max(float(rise), 0.0) / (2 ** (2 / 3) - 1)


def rankings(y: NDArray[Any], scores: Floats, weight: Floats | None) -> Iterator[Ranking]:
    """Rank class 1 against class 0 or, given a column for each class, each against the rest."""
    if scores.ndim == 1:
        yield Ranking(y == 1, scores, weight)
    else:
        yield from (Ranking(y == k, scores[:, k], weight) for k in range(scores.shape[1]))


def auc_of(y: NDArray[Any], scores: Floats, weight: Floats | None) -> Statistic:
    """Return the AUC or, of over two classes, the mean of each one's against the rest."""
    return averaged([ranking.auc() for ranking in rankings(y, scores, weight)])
