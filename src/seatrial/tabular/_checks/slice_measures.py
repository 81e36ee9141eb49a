"""The two things that can be wrong in a slice: its bias, and its loss."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import special

from seatrial._arrays import Bools, Floats, Integers
from seatrial._stats.means import group_means, narrowed
from seatrial._words import number
from seatrial.checks import Finding, Limit, Status, around, excess, rule_out
from seatrial.tabular._checks.bias import Bias, Gaps, Totals, no_bias_test
from seatrial.tabular._checks.case import ModelCase, deciles
from seatrial.tabular._checks.clearing import CLEARED_SHARE, worst_part
from seatrial.tabular._checks.exposure import as_totals
from seatrial.tabular._core.losses import LOG, SQUARED
from seatrial.tabular._core.rows import Rows

_RATE_FLOOR = 0.25


@dataclass(frozen=True, eq=False)
class Scan:
    """One measure of each slice of a slicing.

    Attributes
    ----------
    size, low, high : ndarray
        The effect and its bounds. NaN where it cannot be measured.
    finding : function of a slice's code, the finding's key, and words for where the slice is
    doubts : list
        The large parts that a pass must clear: their bounds, their slices, and their findings as
        functions of a key and words.
    """

    limit: Limit
    rows: Floats
    size: Floats
    low: Floats
    high: Floats
    finding: Callable[[int, str, str], Finding]
    doubts: Callable[[], list[tuple[float, Bools, Callable[[str, str], Finding]]]]


class Measure(Protocol):
    def scan(self, codes: Integers, n_slices: int, alpha: float) -> Scan: ...


def measures(case: ModelCase, rows: Rows, limit: Limit) -> list[Measure]:
    """Return all that can be measured on some of the test rows."""
    # The best hard labels are biased wherever one class is merely likelier.
    outputs = () if no_bias_test(case) else range(rows.n_outputs)
    return [_ExcessLoss(case, rows, limit), *(_SliceBias(case, rows, k, limit) for k in outputs)]


class _SliceBias:
    """Bias that shows both in the slice by itself and against the other rows."""

    def __init__(self, case: ModelCase, rows: Rows, k: int, limit: Limit) -> None:
        self._bias, self._limit, self._have = Bias(case, rows, k), limit, case.size

    def scan(self, codes: Integers, n_slices: int, alpha: float) -> Scan:
        totals = self._bias.totals(codes, n_slices, alpha)

        def judge(own: Totals) -> Gaps:
            rest = totals.apply(lambda sums: sums.sum(keepdims=True)).without(own)
            return self._bias.gaps(own, alpha, floor=_RATE_FLOOR, rest=rest)

        def doubt(order: Floats) -> tuple[float, Bools, Callable[[str, str], Finding]]:
            members = worst_part(order, totals.rows)
            part = judge(totals.apply(lambda sums: sums[members].sum(keepdims=True)))

            def word(key: str, where: str) -> Finding:
                found = part.finding(0, key, where.replace("where", "Where", 1), self._limit)
                # Slices that were pooled for being the worst cannot raise an alarm.
                found = replace(found, status=Status.PASS)
                return part.cleared(0, found, self._limit, self._have)

            return float(part.worst[0]), members, word

        def finding(code: int, key: str, where: str) -> Finding:
            opening = f"The model {gaps.direction(code)} {where}"
            return gaps.finding(code, key, opening, self._limit)

        gaps = judge(totals)
        signed = gaps.size * np.sign(totals.actual - totals.expected)
        return Scan(
            self._limit,
            totals.rows,
            gaps.size,
            gaps.low,
            gaps.high,
            finding,
            lambda: [doubt(signed), doubt(-signed)],
        )


class _ExcessLoss:
    """Loss beyond that of other rows with like predictions, over the overall loss."""

    def __init__(self, case: ModelCase, rows: Rows, limit: Limit) -> None:
        rows = as_totals(case, rows)
        self._case, self._design, self._limit = case, rows.design, limit
        self._loss = case.losses(rows)
        # A decile of rare events spans very different risks, so first remove each row's own.
        surplus = self._loss - _implied_loss(case, rows)
        codes, n_bins = deciles(_confidence(case, rows))
        surplus = surplus - np.nan_to_num(group_means(surplus, rows.weight, codes, n_bins))[codes]
        self._overall = rows.design.average(self._loss)
        # A model that is exact but for rounding has no loss to speak of.
        least = 1e-12 * case.known.design.average(case.constant_losses(case.known))
        self._excess = surplus / (max(self._overall, least) or 1.0)
        self._variance = max(rows.design.spread(self._excess), 1e-18)

    def scan(self, codes: Integers, n_slices: int, alpha: float) -> Scan:
        means = self._design.means(self._excess, codes, n_slices, alpha)
        margin, limit = means.margin(self._variance), replace(self._limit, fail=None)
        size = np.where(np.isfinite(margin), means.mean, np.nan)

        def finding(code: int, key: str, where: str, opening: str = "Errors are larger") -> Finding:
            own = group_means(self._loss, self._design.weight, codes, n_slices)[code]
            wording = (
                f"{opening} {where}: {self._case.loss.title} is {number(own)}, and "
                f"{number(self._overall)} overall, an excess of {{}} of the overall loss"
            )
            return excess(key, wording, size[code], around(size[code], margin[code]), limit)

        def doubt(code: int) -> tuple[float, Bools, Callable[[str, str], Finding]]:
            worst = float(size[code] + narrowed(margin[code], alpha))

            def word(key: str, where: str) -> Finding:
                found = finding(code, key, where, "Errors may be larger")
                return rule_out(found, self._limit, worst, self._case.size)

            return worst, np.arange(n_slices) == code, word

        share = means.rows / len(codes)
        large = np.flatnonzero((share >= CLEARED_SHARE) & (share < 1) & ~np.isnan(size))
        return Scan(
            limit,
            means.rows.astype(np.float64),
            size,
            size - margin,
            size + margin,
            finding,
            lambda: [doubt(int(code)) for code in large],
        )


def _implied_loss(case: ModelCase, rows: Rows) -> Floats | float:
    """Return the loss that each row would have on average, if its probabilities were true."""
    if not case.model.has_probabilities:
        return 0.0
    f = rows.predicted
    shares = np.column_stack([1 - f, f]) if f.ndim == 1 else f
    if case.loss is LOG:
        return np.asarray(special.entr(shares).sum(axis=1))
    if case.loss is SQUARED:
        return f * (1 - f) if f.ndim == 1 else 1 - (f * f).sum(axis=1)
    return sum(share * case.loss(np.full(len(f), k), f) for k, share in enumerate(shares.T))


def _confidence(case: ModelCase, rows: Rows) -> Floats:
    """Return the prediction whose deciles hold rows that should be equally hard."""
    f = case.ranking(rows)
    if f.ndim == 1:
        return f
    if case.model.has_decision_function:
        return np.diff(np.sort(f)[:, -2:]).ravel()
    return np.asarray(f.max(axis=1) if case.model.has_probabilities else f.argmax(axis=1), float)
