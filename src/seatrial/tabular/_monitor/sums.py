"""What is kept of the rows: sums by period, which merge by addition."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seatrial._arrays import Bools, Floats, Integers, Ints
from seatrial.tabular._monitor.ladder import Ladder
from seatrial.tabular._monitor.repeats import Digest

_MOST_NEW_LEVELS = 100
_MOST_NOTES = 20


@dataclass(frozen=True, eq=False)
class Grouping:
    """The periods of a batch, and each row's position among them."""

    ordinals: list[int]
    codes: Ints

    def take(self, rows: Bools) -> Grouping:
        """Return the grouping of some rows, over the same periods."""
        return Grouping(self.ordinals, self.codes[rows])

    def total(self, values: Floats | None = None) -> Floats:
        """Count each period's rows, or add up their values."""
        return np.asarray(np.bincount(self.codes, values, len(self.ordinals)), dtype=np.float64)

    def count(self, rows: Bools | None) -> Floats:
        """Count some rows of each period."""
        return np.zeros(len(self.ordinals)) if rows is None else self.take(rows).total()

    def crossed(self, bins: Integers, n_bins: int, *values: Floats | None) -> Floats:
        """Add up values by period and bin, with shape (n_periods, n_values, n_bins)."""
        cells, size = self.codes * n_bins, len(self.ordinals) * n_bins
        cells += bins
        sums = [np.bincount(cells, each, size).reshape(-1, n_bins) for each in values]
        return np.stack(sums, axis=1, dtype=np.float64)

    def ladders(self, name: Hashable, keys: Ints, *values: Floats) -> dict[Any, Ladder]:
        """Return the ladder of each period that has rows, under (name, ordinal)."""
        order = np.argsort(self.codes.astype(np.min_scalar_type(len(self.ordinals))), kind="stable")
        rows = np.split(order, np.cumsum(self.total()[:-1]).astype(np.intp))
        sums = np.array(values)
        return {
            (name, ordinal): Ladder([(keys[own], sums.take(own, axis=1))])
            for ordinal, own in zip(self.ordinals, rows, strict=True)
            if len(own)
        }


@dataclass(eq=False)
class Sums:
    """The sums of any number of batches. Their size depends on the periods, not on the rows.

    Attributes
    ----------
    shapes : mapping
        The name and shape of each table in a period's row of `totals`, in order.
    ladders, new_levels, absent : mapping of (name, ordinal)
        `absent` holds the parts that lack a column.
    refusals : mapping of ordinal to str
        Why the model left some of a period's rows unscored.
    unreadable : mapping of str to str
        Each part that gave no sums, and why.
    contents : mapping of str
        Each part's digests by period, by which a repeat is known.
    """

    shapes: dict[Hashable, tuple[int, ...]] = field(default_factory=dict)
    totals: dict[int, Floats] = field(default_factory=dict)
    ladders: dict[tuple[Hashable, int], Ladder] = field(default_factory=dict)
    new_levels: dict[tuple[Hashable, int], Counter[str]] = field(default_factory=dict)
    absent: dict[tuple[Hashable, int], set[str]] = field(default_factory=dict)
    refusals: dict[int, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    contents: dict[str, dict[int, Digest]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    undated: int = 0

    def hold(self, ordinals: Sequence[int], tables: Mapping[Hashable, Floats]) -> None:
        """Take a batch's tables, each of which has a row for every period."""
        self.shapes = {name: table.shape[1:] for name, table in tables.items()}
        rows = np.hstack([table.reshape(len(ordinals), -1) for table in tables.values()])
        self.totals = dict(zip(ordinals, rows, strict=True))

    def tables(self, ordinals: Sequence[int]) -> dict[Hashable, Floats]:
        """Return the tables for some periods, with zeros for one that has no rows."""
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()])
        rows = np.array([self.totals.get(ordinal, np.zeros(ends[-1])) for ordinal in ordinals])
        pieces = zip(self.shapes.items(), np.split(rows, ends[:-1], axis=1), strict=True)
        return {name: piece.reshape(len(rows), *shape) for (name, shape), piece in pieces}

    def add(self, other: Sums) -> None:
        """Take in the sums of other rows."""
        self.shapes = self.shapes or other.shapes
        for ordinal, row in other.totals.items():
            self.totals[ordinal] = self.totals.get(ordinal, 0) + row
        for key, ladder in other.ladders.items():
            self.ladders.setdefault(key, Ladder()).add(ladder)
        for key, levels in other.new_levels.items():
            # The first in sorted order are the same, with whole counts, however batches come.
            both = self.new_levels.get(key, Counter()) + levels
            self.new_levels[key] = Counter(dict(sorted(both.items())[:_MOST_NEW_LEVELS]))
        for key, parts in other.absent.items():
            self.absent.setdefault(key, set()).update(parts)
        self.refusals = other.refusals | self.refusals
        self.unreadable |= other.unreadable
        self.contents |= other.contents
        self.notes = list(dict.fromkeys([*self.notes, *other.notes]))[:_MOST_NOTES]
        self.undated += other.undated
