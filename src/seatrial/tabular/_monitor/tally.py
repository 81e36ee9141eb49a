"""From one batch of rows to its sums. A `Tally` is all that a worker knows of the baseline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats, Ints
from seatrial._options import option
from seatrial.tabular._core import quality
from seatrial.tabular._core.bins import Bins
from seatrial.tabular._core.columns import kind_of
from seatrial.tabular._core.counting import Counting
from seatrial.tabular._core.roles import outcomes_in, rates_in, weights_in
from seatrial.tabular._core.special import Special, code_label, without_codes
from seatrial.tabular._monitor.ladder import Scale
from seatrial.tabular._monitor.periods import UNDATED
from seatrial.tabular._monitor.scoring import ScoredBatch, Scorer
from seatrial.tabular._monitor.sums import Grouping, Sums
from seatrial.tabular._monitor.watch import KINDS, ColumnWatch


@dataclass(frozen=True, eq=False)
class OutputTally:
    """How to add up one output of the model: a class against the rest, or an amount."""

    bins: Bins
    scale: Scale
    #: None if predictions need not match outcomes on average.
    counting: Counting | None


@dataclass(frozen=True, eq=False)
class Tally:
    """What to count in each batch.

    Attributes
    ----------
    numbers : mapping
        The columns that held numbers in the baseline, and whether in single precision.
    groups : mapping
        The bins of each protected column.
    unit_weight, centre : float
        The baseline's mean weight and mean prediction, which keep the sums well scaled.
    outcome_scale : Scale or None
        For a regression's target.
    """

    scorer: Scorer
    watches: list[ColumnWatch]
    outputs: list[OutputTally]
    numbers: dict[Any, bool]
    groups: dict[Any, Bins]
    special: Special
    target: Any
    weight: Any
    exposure: Any
    unit_weight: float
    centre: float
    outcome_scale: Scale | None

    @property
    def features(self) -> list[ColumnWatch]:
        """The watches of the model's features."""
        return [each for each in self.watches if each.is_feature]

    @property
    def columns(self) -> list[Any]:
        """The columns that a batch should have, though without one it can still be counted."""
        names = [*(each.name for each in self.watches), *self.scorer.columns, *self.groups]
        return list(dict.fromkeys([*names, *([] if self.target is None else [self.target])]))

    @property
    def wanted(self) -> list[Any]:
        """Those, and the columns that the model is given and does not read."""
        return [*self.columns, *self.scorer.unread]

    def __call__(self, frame: pd.DataFrame, ordinals: Ints, part: str) -> Sums:
        """Add up the rows of one batch, given the period of each."""
        is_dated = ordinals != UNDATED
        sums = Sums(undated=len(frame) - int(is_dated.sum()))
        if sums.undated:
            frame, ordinals = frame[is_dated], ordinals[is_dated]
        if not len(frame):
            return sums
        codes, held = pd.factorize(ordinals)
        by = Grouping(held.tolist(), codes)
        frame, strays = self._as_in_baseline(frame)
        absent = [name for name in self.columns if name not in frame.columns]
        sums.absent = {(name, ordinal): {part} for name in absent for ordinal in by.ordinals}

        tables: dict[Hashable, Floats] = {"rows": by.total()}
        faults = {
            each.name: _count_feature(each, frame, strays.get(each.name), by, tables, sums)
            for each in self.watches
        }
        scored = self.scorer(frame, faults, strays)
        if scored.refusal:
            unscored = np.unique(ordinals[~scored.rows]).tolist()
            sums.refusals = dict.fromkeys(unscored, scored.refusal)
        is_known, y, w = self._outcomes(frame)
        tables["labelled"], tables["scored"] = by.count(is_known), by.count(scored.rows)
        tables["weight"], tables["weight labelled"] = by.total(w), by.total(w * is_known)
        if not scored.rows.all():
            frame, by = frame[scored.rows], by.take(scored.rows)
            is_known, y, w = is_known[scored.rows], y[scored.rows], w[scored.rows]
        for k in range(len(self.outputs)):
            self._count_output(k, scored, is_known, y, w, by, tables, sums)
        for name, bins in self.groups.items():
            tables["groups", name] = self._count_groups(name, bins, frame, scored, w, by)
        sums.hold(by.ordinals, tables)
        return sums

    def _as_in_baseline(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[Any, Bools]]:
        """Make numbers of the columns that were so, and find the rows that hold something else."""
        frame, strays = frame.copy(deep=False), {}
        for name, is_single in self.numbers.items():
            if name not in frame.columns:
                continue
            if kind_of(column := frame[name]) != "number":
                plain = column if column.dtype.kind == "b" else column.astype("str")
                frame[name] = pd.to_numeric(plain, errors="coerce").astype(np.float64)
                strays[name] = (frame[name].isna() & column.notna()).to_numpy()
            if is_single and frame[name].dtype == np.float64:
                frame[name] = frame[name].astype(np.float32)
        return frame, strays

    def _outcomes(self, frame: pd.DataFrame) -> tuple[Bools, Floats, Floats]:
        """Return which rows have an outcome, the outcomes (0 for the others) and the weights."""
        is_known, y, w = np.zeros(len(frame), bool), np.zeros(len(frame)), np.ones(len(frame))
        if self.target is not None and self.target in frame.columns:
            is_known = frame[self.target].notna().to_numpy()
            known = frame[self.target] if is_known.all() else frame[self.target][is_known]
            classes = self.scorer.model.classes
            y[is_known] = outcomes_in(known, classes, option("target", self.target))
        if self.weight is not None:
            w = weights_in(frame[self.weight], option("weight", self.weight), is_whole=False)
        if self.exposure is not None:
            named = option("exposure", self.exposure)
            y, exposed = rates_in(y, frame[self.exposure], named, is_whole=False)
            w = w * exposed
        return is_known, y, w / self.unit_weight

    def _count_output(
        self,
        k: int,
        scored: ScoredBatch,
        is_known: Bools,
        y: Floats,
        w: Floats,
        by: Grouping,
        tables: dict[Hashable, Floats],
        sums: Sums,
    ) -> None:
        output, predicted, ranks = self.outputs[k], scored.predicted[:, k], scored.ranks[:, k]
        shown = ranks * self.scorer.sign
        bins, n_bins = output.bins.compact_codes(pd.Series(shown, copy=False)), len(output.bins)
        tables["score", k] = by.crossed(bins, n_bins, None, shown)
        if len(self.outputs) > 1:
            y = (y == k).astype(np.float64)
        keys, mass = output.scale.keys(ranks), w * is_known
        if self.outcome_scale is None:
            events = mass * y
            sums.ladders |= by.ladders(k, keys, events, mass - events, w * predicted, w)
            moments = [events * w, (mass - events) * w]
        else:
            own, centred = by.take(is_known), (y - self.centre)[is_known]
            v, total = w[is_known], w[is_known] * centred
            sums.ladders |= own.ladders(k, keys[is_known], v, total, v * v, v * total, total**2)
            sums.ladders |= own.ladders("outcome", self.outcome_scale.keys(y[is_known]), v, total)
            moments = [mass * np.abs(y - predicted), mass * (y - self.centre) ** 2]
        moments = [mass, mass * y, mass * predicted, mass * (y - predicted) ** 2, *moments]
        tables["moments", k] = np.column_stack([by.total(each) for each in moments])
        if output.counting is not None:
            observed, expected, tied = output.counting.pair(y, predicted)
            error = mass * (observed - expected)
            tables["bias", k] = by.crossed(
                bins,
                n_bins,
                *(is_known.astype(np.float64), mass, mass * observed, mass * expected),
                0 * mass if tied is None else mass * tied,
                output.counting.variance(expected, mass),
                *(error**2, mass * error, mass**2),
            )

    def _count_groups(
        self,
        name: Any,
        bins: Bins,
        frame: pd.DataFrame,
        scored: ScoredBatch,
        w: Floats,
        by: Grouping,
    ) -> Floats:
        """Add up rows, w and w², and then each label's weight, or w p and w p² for amounts."""
        classes = self.scorer.model.classes
        if classes is None:
            centred = scored.predicted[:, 0] - self.centre
            values = [w * centred, w * centred**2]
        else:
            values = [w * (scored.decisions == at) for at in range(len(classes))]
        if name not in frame.columns:
            return np.zeros((len(by.ordinals), 3 + len(values), len(bins)))
        column = without_codes(frame, self.special)[name] if name in self.special else frame[name]
        codes = bins.compact_codes(column)
        return by.crossed(codes, len(bins), None, w, w * w, *values)


def _count_feature(
    watch: ColumnWatch,
    frame: pd.DataFrame,
    strays: Bools | None,
    by: Grouping,
    tables: dict[Hashable, Floats],
    sums: Sums,
) -> dict[str, Bools]:
    """Add a feature's tables, and return its faulty rows."""
    name, n_periods = watch.name, len(by.ordinals)
    is_there = name in frame.columns
    codes, faults = watch.sort(frame[name]) if is_there else (None, {})
    if strays is not None and strays.any():
        faults[quality.MISSING] = faults[quality.MISSING] & ~strays
    if (is_new := faults.get(quality.NEW_LEVEL)) is not None:
        pairs = zip(by.codes[is_new].tolist(), frame[name][is_new].tolist(), strict=True)
        for (at, level), n_rows in Counter(pairs).items():
            found = sums.new_levels.setdefault((name, by.ordinals[at]), Counter())
            found[code_label(level, [])] += n_rows
    counted = dict(faults)
    if strays is not None:
        counted[quality.NEW_LEVEL] = strays if is_new is None else strays | is_new
    # The last is the number of rows that have the column at all.
    tables["faults", name] = np.column_stack(
        [*(by.count(counted.get(kind)) for kind in KINDS), tables["rows"] * is_there]
    )
    if watch.bins is not None:
        n_bins = len(watch.bins)
        tables["bins", name] = (
            np.zeros((n_periods, n_bins))
            if codes is None
            else by.crossed(codes, n_bins, None)[:, 0]
        )
    return faults
