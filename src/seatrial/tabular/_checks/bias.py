"""How far outcomes stand from predictions in groups of rows, on the scale that suits the target.

Events and skewed amounts are judged as actual over expected. The bias is then the larger over the
smaller, less 1, so that ratios of 1.25 and 0.8 are both 0.25. Other targets are judged in their
standard deviations.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from seatrial._arrays import Floats, Integers
from seatrial._stats.means import CLEARING, ratio, z_score
from seatrial._verdict import Finding, Limit, Status
from seatrial._verdict.judging import grade_excess, rule_out
from seatrial._words import estimate, number, on_scale, percent
from seatrial.tabular._checks.case import NEEDS_PROBABILITIES, ModelCase
from seatrial.tabular._core.counting import LEAST_RISK, Counting
from seatrial.tabular._core.rows import Rows

_LEAST_SCALE = 1e-3


def no_bias_test(case: ModelCase) -> str | None:
    """Say why predictions need not match outcomes on average, if they need not."""
    if case.model.has_scores_only:
        return NEEDS_PROBABILITIES
    if case.classes is not None and not case.model.has_probabilities:
        return "The model gives labels, not probabilities."
    if case.loss.is_users and abs(case.best_constant - case.baseline)[0] > case.bias_scale(0) / 20:
        return "Your loss does not reward predicting the mean, so no bias can be told."
    return None


@dataclass(frozen=True, eq=False)
class Totals:
    """Weighted sums, one for each group. Those of a union of groups are their sums."""

    rows: Floats
    mass: Floats
    actual: Floats
    expected: Floats
    #: Outcomes that tie with a predicted quantile, and may count on either side of it.
    tied: Floats
    #: The variance of `actual`, as the group's rows show it and as all the rows imply it.
    seen: Floats
    implied: Floats

    def apply(self, change: Callable[[Floats], Floats]) -> Self:
        """Return the totals of other groups, given a function that makes them from these."""
        return type(self)(*(change(getattr(self, each.name)) for each in fields(self)))

    def without(self, part: Totals) -> Self:
        """Return what is left when some of the rows are taken out."""
        names = [each.name for each in fields(self)]
        return type(self)(*(getattr(self, name) - getattr(part, name) for name in names))


@dataclass(frozen=True, eq=False)
class Gaps:
    """Each group's bias, which is never negative, and its bounds.

    Attributes
    ----------
    size, low, high : ndarray
        NaN for a group with no weight.
    worst : ndarray
        The bound that a pass must keep under the limit.
    """

    bias: Bias
    totals: Totals
    alpha: float
    size: Floats
    low: Floats
    high: Floats
    worst: Floats

    @property
    def strength(self) -> Floats:
        """How many margins each bias is from 0."""
        return np.nan_to_num(ratio(self.size, self.size - self.low))

    def direction(self, code: int) -> str:
        """Return "under-predicts" or "over-predicts", and the class if that is not plain."""
        is_short = self.totals.actual[code] > self.totals.expected[code]
        side = "under" if is_short != self.bias.is_lower_tail else "over"
        return f"{side}-predicts{self.bias.subject}"

    def words(self, code: int) -> str:
        """Word a group's figures in the target's units, with its bias."""
        bias, totals = self.bias, self.totals.apply(lambda sums: sums[[code]])
        actual, expected = bias.means(totals)
        low, high = bias.bounds(totals, self.alpha)
        seen, said = bias.word(actual[0]), bias.word(expected[0])
        if not bias.is_relative:
            sign = 1 if actual[0] >= expected[0] else -1
            gap, *span = (
                sign * (each[0] - expected[0]) / bias.unit for each in (actual, low, high)
            )
            figure = f"a bias of {estimate(gap, sorted(span))} standard deviations"
        elif expected[0] > 0:
            share, *span = (each[0] / expected[0] for each in (actual, low, high))
            figure = f"actual over expected is {estimate(share, span)}"
        else:
            figure = "actual over expected has no bound"
        return f"{said} predicted and {seen} observed{bias.event}, so {figure}"

    def finding(self, code: int, key: object, opening: str, limit: Limit) -> Finding:
        """Judge one group. Its detail is `opening`, a colon, and its figures."""
        size, interval = float(self.size[code]), (float(self.low[code]), float(self.high[code]))
        status = grade_excess(size, interval[0], limit)
        threshold, against = limit.threshold(status), ""
        if threshold is not None:
            against = f", against a limit of {self.level(code, threshold)}"
        detail = f"{opening}: {self.words(code)}{against}"
        return Finding(str(key), status, detail, size, interval, threshold)

    def cleared(self, code: int, found: Finding, limit: Limit, have: tuple[int, str]) -> Finding:
        """Keep a group's pass only if it rules out a bias at the limit."""
        if found.status is not Status.PASS or not limit.levels:
            return found
        level = limit.warn if limit.fail is None else limit.fail
        fault = self.level(code, level or 0.0)
        reach = None
        if self.bias.is_relative and level and (expected := self.totals.expected[code]) > 0:
            # A ratio of few events has a long upper tail, which more events soon remove.
            error = np.sqrt(self.totals.implied[code]) / expected
            reach = z_score(CLEARING) * float(error * level / np.log1p(level))
        return rule_out(found, limit, float(self.worst[code]), have, fault=fault, reach=reach)

    def level(self, code: int, size: float) -> str:
        """Word a size of bias as `words` would, on the side where a group lies."""
        if not self.bias.is_relative:
            return number(size)
        is_over = self.totals.actual[code] >= self.totals.expected[code]
        return number(1 + size if is_over else 1 / (1 + size), 3 if is_over else 2)


class Bias:
    """One output of a model on some rows, ready to be judged in any groups of them.

    Of two outcomes the rarer is counted. For a quantile it is lying beyond the prediction.
    """

    def __init__(self, case: ModelCase, rows: Rows, k: int = 0) -> None:
        self.design, self.is_relative = rows.design, case.is_relative
        self.subject, self.event, self.is_lower_tail = "", "", False
        self._is_share = case.classes is not None or case.loss.level is not None
        counting = Counting(self._is_share)
        if case.loss.level is not None:
            counting = self._count_a_tail(case.loss.level, *rows.output(k))
        elif case.classes is not None:
            counting = self._count_the_rarer(case, k)
        self.observed, self.expected, tied = counting.pair(*rows.output(k))
        self._scale = case.bias_scale(k)
        self.unit = self.design.average(self.expected) if case.loss.level else self._scale
        if self.is_relative and not self._is_share:
            self.unit = case.test.design.average(case.test.y) or case.baseline[0]

        w = 1.0 if rows.weight is None else rows.weight
        self._tied = None if tied is None else tied * w
        self._freedom = np.inf if self._is_share else len(rows) - 1
        # A bias that all the rows share is no part of their scatter.
        shared = self.design.average(self.observed - self.expected)
        self._residual = self.observed - self.expected - shared
        if self.is_relative and not self._is_share:
            counting = replace(counting, power=min(case.loss.power or 1.5, 2), unit=self.unit)
            counting = replace(counting, dispersion=_dispersion(case, counting))
            self._freedom = int(np.count_nonzero(self.observed)) - 1
        elif not self._is_share:
            counting = replace(counting, dispersion=self.design.spread(self._residual))
        self.counting, self.variance = counting, counting.variance(self.expected, w)
        squares = (w * self._residual) ** 2
        self._summed = w * self.observed, w * self.expected, squares, self.variance

    def word(self, outcome: float) -> str:
        """Word a mean prediction or outcome."""
        return percent(outcome) if self._is_share else on_scale(outcome, self._scale)

    def by_group(self, codes: Integers, n_groups: int, alpha: float, *, floor: float = 0) -> Gaps:
        """Return each group's bias. The arguments are those of `totals` and `gaps`."""
        return self.gaps(self.totals(codes, n_groups, alpha), alpha, floor=floor)

    def totals(self, codes: Integers, n_groups: int, alpha: float) -> Totals:
        """Add up each group, with variances that allow for blocks at level `alpha`."""
        codes, w = codes.astype(np.intp, copy=False), self.design.weight

        def total(values: Floats | None) -> Floats:
            return np.asarray(np.bincount(codes, values, n_groups), dtype=np.float64)

        rows = total(None)
        mass = rows if w is None else total(w)
        actual, expected, squares, implied = map(total, self._summed)
        # Nor is a group's own bias.
        centre = np.nan_to_num(ratio(total(self._residual * (1 if w is None else w)), mass))
        if w is None:
            seen = squares - centre**2 * rows
        else:
            seen = squares - 2 * centre * total(w * w * self._residual) + centre**2 * total(w * w)
        if self.design.blockings:
            inflation = self.design.means(self._residual, codes, n_groups, alpha).inflation
            # A group is worth one row at least. Student's t would give one of two blocks so
            # vast a variance as to drown every union that it is part of.
            inflation = np.minimum(inflation, np.maximum(rows, 1))
            seen, implied = seen * inflation, implied * inflation
        tied = 0 * rows if self._tied is None else total(self._tied)
        return Totals(rows, mass, actual, expected, tied, np.maximum(seen, 0), implied)

    def gaps(
        self, totals: Totals, alpha: float, *, floor: float = 0, rest: Totals | None = None
    ) -> Gaps:
        """Return the bias of some groups.

        Parameters
        ----------
        alpha : float
            The level of each one-sided bound.
        floor : float, default=0
            A rate under this share of the overall one counts as that much, so that a large ratio
            of two negligible rates is no large bias.
        rest : Totals, optional
            The other rows, for each group. A bias that they share is then not the group's.
        """
        actual, expected = self.means(totals)
        benchmarks = [(expected, np.zeros(len(expected)))]
        if rest is not None:
            theirs, due = self.means(rest)
            error = np.nan_to_num(ratio(np.maximum(rest.seen, rest.implied), rest.mass**2))
            if self.is_relative:
                factor = np.nan_to_num(ratio(expected, due)).clip(0)
                benchmarks.append((np.where(due > 0, theirs * factor, expected), error * factor**2))
            else:
                benchmarks.append((expected + np.nan_to_num(theirs - due), error))

        def measure(level: float | None) -> tuple[Floats, Floats]:
            """Return the least and the most that the bias can be, whichever way it lies."""
            lows, highs = [], []
            for benchmark, doubt in benchmarks:
                ends = (actual, actual) if level is None else self.bounds(totals, level, doubt)
                low, high = (self._signed(end, benchmark, floor) for end in ends)
                lows.append(low)
                highs.append(high)
            low, high = np.array(lows), np.array(highs)
            least = np.maximum(low.min(axis=0), -high.max(axis=0))
            return least, np.maximum(high.min(axis=0), -low.max(axis=0))

        size = np.maximum(measure(None)[0], 0)
        return Gaps(self, totals, alpha, size, *measure(alpha), measure(CLEARING)[1])

    def means(self, totals: Totals) -> tuple[Floats, Floats]:
        """Return each group's mean outcome and mean prediction."""
        actual = np.clip(totals.expected, totals.actual, totals.actual + totals.tied)
        return ratio(actual, totals.mass), ratio(totals.expected, totals.mass)

    def bounds(
        self, totals: Totals, alpha: float, doubt: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        """Bound each group's mean outcome. `doubt` is the variance of what it is set against."""
        actual, expected = self.means(totals)
        seen, implied = (ratio(each, totals.mass**2) for each in (totals.seen, totals.implied))
        z = z_score(alpha)
        if np.isfinite(self._freedom):
            z = -special.stdtrit(max(self._freedom, 1), alpha)
        if not self.is_relative:
            margin = z * np.sqrt(np.maximum(seen, implied) + doubt + (1e-9 * self.unit) ** 2)
            return actual - margin, actual + margin
        # The total is taken for a Poisson count of steps, each as large as its variance demands.
        least = LEAST_RISK if self._is_share else _LEAST_SCALE * self.unit
        step = np.fmax(ratio(seen, actual), implied / np.maximum(expected, least))
        step = step + doubt / np.maximum(np.maximum(actual, expected), least) + 1e-18 * self.unit
        with np.errstate(invalid="ignore"):
            return step * _byar(actual / step, -z), step * _byar(actual / step + 1, z)

    def _signed(self, actual: Floats, expected: Floats, floor: float) -> Floats:
        if not self.is_relative:
            return (actual - expected) / self.unit
        least = max(floor, _LEAST_SCALE) * self.unit
        return np.asarray((actual - expected) / np.maximum(np.minimum(actual, expected), least))

    def _count_the_rarer(self, case: ModelCase, k: int) -> Counting:
        is_binary, name = case.test.n_outputs == 1, case.class_name(k)
        self.subject = "" if is_binary else f" class {name}"
        if complement := bool(case.baseline[k] > 0.5):
            self.subject = f" class {case.labels[0]}" if is_binary else f" classes but {name}"
            self.event = f" for{self.subject}"
        return Counting(is_share=True, complement=complement)

    def _count_a_tail(self, level: float, y: Floats, predicted: Floats) -> Counting:
        self.is_lower_tail = level < 0.5
        self.event = f" {'below' if self.is_lower_tail else 'above'} the predicted quantile"
        # A model of counts may give 1.001 where it means 1.
        codes, values = pd.factorize(y)
        common = tuple(values[np.bincount(codes) > max(len(y) / 100, 2)])
        tolerance = 0.05 * float(np.abs(y - predicted).mean())
        return Counting(is_share=True, level=level, common=common, tolerance=tolerance)


def _dispersion(case: ModelCase, counting: Counting) -> float:
    """Return the variance's factor, from every row: few may hold none of the large amounts."""
    found = []
    for rows in case.samples:
        if not np.isnan(rows.predicted).any():
            w = 1.0 if rows.weight is None else rows.weight
            error = rows.y - rows.predicted
            squares = (w * (error - rows.design.average(error))) ** 2
            found.append(squares.sum() / counting.variance(rows.predicted, w).sum())
    return float(max(found))


def _byar(count: Floats, z: float) -> Floats:
    """Return Byar's close approximation to an exact Poisson bound."""
    count = np.maximum(count, 1e-9)
    return np.asarray(count * np.maximum(1 - 1 / (9 * count) + z / (3 * np.sqrt(count)), 0) ** 3)
