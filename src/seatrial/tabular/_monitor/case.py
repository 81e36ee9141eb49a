"""Everything that the checks by period share: the baseline, and the sums of each period."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial._stats.means import ratio
from seatrial._words import listing
from seatrial.tabular._core.disclosure import FEWEST_ROWS
from seatrial.tabular._monitor.baseline import MonitorBaseline
from seatrial.tabular._monitor.ladder import Skill, amount_skill, event_skill
from seatrial.tabular._monitor.periods import Calendar
from seatrial.tabular._monitor.sums import Sums

# If all that is still unknown turns out well, the rate is overstated by 5%: half a warning.
NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False)
class Periods:
    """The sums of some periods, and the figures that they give. Arrays have a row for each."""

    baseline: MonitorBaseline
    sums: Sums
    ordinals: list[int]

    def __len__(self) -> int:
        return len(self.ordinals)

    @cached_property
    def _tables(self) -> dict[Hashable, Floats]:
        return self.sums.tables(self.ordinals)

    def __getitem__(self, name: Hashable) -> Floats:
        return self._tables[name]

    @cached_property
    def is_complete(self) -> Bools:
        """Whether nearly all of a period's outcomes are known."""
        return np.array([self.known([at]) >= NEARLY_ALL for at in range(len(self))])

    def known(self, positions: list[int]) -> float:
        """Return the share of some periods' outcomes that is known: by rows or, if less, weight."""
        pairs = ("labelled", "rows"), ("weight labelled", "weight")
        sums = [[self[name][positions].sum() for name in pair] for pair in pairs]
        return min((float(part / whole) for part, whole in sums if whole), default=0.0)

    @cached_property
    def n_paired(self) -> Floats:
        """How many of a period's rows surely have both a score and an outcome."""
        return np.maximum(self["labelled"] + self["scored"] - self["rows"], 0)

    @cached_property
    def is_told(self) -> Bools:
        """Whether its outcomes are known, and so many that a figure gives none away."""
        return self.is_complete & (self.n_paired >= FEWEST_ROWS)

    def skill(self, k: int, at: int) -> Skill:
        """Return how well one output ranked a period's outcomes."""
        if not self.is_told[at]:
            return Skill()
        ladder = self._ladder(k, at)
        if self.baseline.case.classes is None:
            return amount_skill(ladder, self._ladder("outcome", at))
        totals, squares = ladder[:2].sum(axis=1), self["moments", k][at, -2:]
        sizes = np.nan_to_num(ratio(totals**2, squares))
        return event_skill(ladder[0], ladder[1], (sizes[0], sizes[1]))

    def _ladder(self, name: Hashable, at: int) -> Floats:
        return self.sums.ladders[name, self.ordinals[at]].compact()

    @cached_property
    def skills(self) -> list[list[Skill]]:
        """Each period's skill in each output."""
        outputs = range(len(self.baseline.tally.outputs))
        return [[self.skill(k, at) for k in outputs] for at in range(len(self))]

    def _expected_gini(self, at: int) -> float:
        """Count each row as an event by its probability, and as none by the rest."""
        if not self.baseline.case.model.has_probabilities or self["scored"][at] < FEWEST_ROWS:
            return np.nan
        ladders = (self._ladder(k, at) for k in range(len(self.baseline.tally.outputs)))
        return _mean([event_skill(each[2], each[3] - each[2]).gini for each in ladders])

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """The figures that describe each period. NaN where its outcomes cannot be told."""
        case, tally = self.baseline.case, self.baseline.tally
        gini = np.array([_mean([each.gini for each in own]) for own in self.skills])
        moments = np.where(self.is_told[:, None], self["moments", 0], np.nan)
        actual, expected, squared, *others = ratio(moments[:, 1:], moments[:, :1]).T
        balance = {
            "actual": actual,
            "expected": expected,
            "actual_over_expected": ratio(actual, expected),
        }
        if case.classes is None:
            spread = others[1] - (actual - tally.centre) ** 2
            r2 = 1 - ratio(squared, np.where(spread > 1e-12 * others[1], spread, 0))
            return {"gini": gini, "rmse": np.sqrt(squared), "mae": others[0], "r2": r2, **balance}
        hoped = np.array([self._expected_gini(at) for at in range(len(self))])
        ranked = {"auc": (1 + gini) / 2, "expected_auc": (1 + hoped) / 2, "gini": gini}
        is_plain = case.model.has_probabilities and len(tally.outputs) == 1
        return ranked | ({"brier": squared, **balance} if is_plain else {})


def _mean(values: list[float]) -> float:
    known = [value for value in values if not np.isnan(value)]
    return float(np.mean(known)) if known else np.nan


@dataclass(frozen=True, eq=False)
class MonitorCase:
    """One model through time.

    Attributes
    ----------
    before : Periods
        The baseline, as one period.
    now : Periods
        The current rows, from their first period to their last.
    """

    # What users' checks see, as docs/monitoring.md describes.
    SHOWN: ClassVar = ("periods", "features", "target", "protected", "classes")

    baseline: MonitorBaseline
    calendar: Calendar
    before: Periods
    now: Periods

    @cached_property
    def labels(self) -> list[str]:
        """The name of each period."""
        return [self.calendar.label(ordinal) for ordinal in self.now.ordinals]

    @property
    def features(self) -> list[Any]:
        return [each.name for each in self.baseline.tally.features]

    @property
    def target(self) -> Any:
        return self.baseline.tally.target

    @property
    def protected(self) -> list[Any]:
        return self.baseline.case.protected

    @property
    def classes(self) -> list[Any] | None:
        return self.baseline.case.classes

    @property
    def periods(self) -> pd.DataFrame:
        """Each period's size and figures."""
        return self.frame({"labelled": self.now["labelled"].astype(np.int64)} | self.now.figures)

    def frame(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """Return a table by period, which opens with the number of rows."""
        rows = {"rows": self.now["rows"].astype(np.int64)}
        return pd.DataFrame({**rows, **columns}, pd.Index(self.labels, name="period"))

    @cached_property
    def n_settled(self) -> int:
        """How many periods there are up to the last whose outcomes are known."""
        return int(np.flatnonzero(self.now.is_complete).max(initial=-1)) + 1

    def lacking(self, name: Any, at: int) -> str:
        """Word which parts of a period lack a column, if any do."""
        parts = sorted(self.now.sums.absent.get((name, self.now.ordinals[at]), ()))
        return f"{name} is absent from {listing(parts, most=3)}" if parts else ""
