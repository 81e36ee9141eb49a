"""Sums in the order of a score, in bounded memory, and the rank statistics that they give."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from seatrial._arrays import Floats, Ints

_MOST_RUNGS = 8192
_KNOTS = 33
# Beyond the logit of any float between 0 and 1.
_LARGEST_LOGIT = 750


@dataclass(frozen=True, eq=False)
class Scale:
    """Turns scores into whole numbers in the same order, whose leading bits part them evenly.

    The baseline's quantiles spread out the scores where they crowd. The bits of a float then give
    every other score a place, however far it strays from the baseline's range.
    """

    knots: Floats
    is_probability: bool

    @classmethod
    def fit(cls, scores: Floats, *, is_probability: bool = False) -> Scale:
        values = _logit(scores) if is_probability else scores
        knots = np.unique(np.quantile(values, np.linspace(0, 1, _KNOTS)))
        return cls(
            knots if len(knots) > 1 else knots + np.array([0, 1 + abs(knots[0])]), is_probability
        )

    def keys(self, scores: Floats) -> Ints:
        values = _logit(scores) if self.is_probability else scores
        knots = self.knots
        beyond = (values - values.clip(knots[0], knots[-1])) / np.median(np.diff(knots))
        # From 64 to 128, floats are evenly spaced.
        places = np.interp(values, knots, 64.0 + np.arange(len(knots))) + beyond
        bits = places.view(np.int64)
        return np.asarray(bits ^ ((bits >> 63) & np.iinfo(np.int64).max))


def _logit(p: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(p / (1 - p)).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT))


@dataclass(eq=False)
class Ladder:
    """Several sums for each distinct key. Of too many keys, the last bits are dropped.

    It drops as few bits as will do, so the result does not depend on the order of the rows.
    """

    #: Keys, and their sums with shape (n_sums, n_keys).
    pieces: list[tuple[Ints, Floats]] = field(default_factory=list)
    dropped: int = 0

    def add(self, other: Ladder) -> None:
        """Take in the sums of other rows."""
        self.pieces += other.pieces
        self.dropped = max(self.dropped, other.dropped)
        if sum(len(keys) for keys, _ in self.pieces) > 2 * _MOST_RUNGS:
            self.compact()

    def compact(self) -> Floats:
        """Join the pieces, and return their sums from the lowest key to the highest."""
        keys = np.concatenate([keys for keys, _ in self.pieces])
        order = np.argsort(keys)
        keys = keys[order]
        # Neighbours part at the highest bit in which they differ.
        steps = (keys[1:] ^ keys[:-1]).view(np.uint64)
        if len(steps) >= _MOST_RUNGS:
            needed = int(np.partition(steps, -_MOST_RUNGS)[-_MOST_RUNGS]).bit_length()
            self.dropped = max(self.dropped, needed)
        starts = np.flatnonzero(np.r_[True, steps >> np.uint64(self.dropped) > 0])
        sums = np.concatenate([sums for _, sums in self.pieces], axis=1).take(order, axis=1)
        self.pieces = [(keys[starts], np.add.reduceat(sums, starts, axis=1))]
        return self.pieces[0][1]


class Skill(NamedTuple):
    """A Gini coefficient and its variance, which is in proportion to `scarcity`."""

    gini: float = np.nan
    variance: float = np.nan
    scarcity: float = np.nan


def _places(mass: Floats) -> Floats:
    """Return the share of the mass below each rung, with half of its own."""
    return np.asarray((np.cumsum(mass) - mass / 2) / mass.sum())


def event_skill(events: Floats, others: Floats, sizes: tuple[float, float] = (2, 2)) -> Skill:
    """Return twice the AUC less 1, with DeLong's variance for classes of these effective sizes."""
    if not (events.sum() > 0 and others.sum() > 0):
        return Skill()
    sides = (events, _places(others)), (others, 1 - _places(events))
    auc = float(np.average(sides[0][1], weights=events))
    variance = sum(
        float(np.average((places - auc) ** 2, weights=mass)) / max(size - 1, 1e-9)
        for (mass, places), size in zip(sides, sizes, strict=True)
    )
    return Skill(2 * auc - 1, 4 * variance, 1 / sizes[0] + 1 / sizes[1])


def amount_skill(by_score: Floats, by_outcome: Floats) -> Skill:
    """Return the normalised Gini: how outcomes covary with the score's rank, over with their own.

    Each ladder holds sums of w and w y, and `by_score` also those of w², w² y and w² y².
    """
    mass, total, squared, first, second = by_score
    if np.count_nonzero(by_outcome[0]) < 2:
        return Skill()
    mean, ranks = total.sum() / mass.sum(), _places(mass) - 0.5
    best = (by_outcome[1] - mean * by_outcome[0]) @ (_places(by_outcome[0]) - 0.5)
    gini = float((total - mean * mass) @ ranks / best)
    noise = (second - 2 * mean * first + mean**2 * squared) @ ranks**2 / best**2
    # This is exact for a score with no skill, and errs on the wide side for a good one.
    return Skill(gini, float(noise * max(1 - gini**2, 0)), float(squared.sum() / mass.sum() ** 2))
