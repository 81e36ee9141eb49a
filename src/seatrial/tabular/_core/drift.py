"""How one column differs between two sets of rows, for the checks and the suite alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seatrial._arrays import Floats, Ints
from seatrial._render import charts
from seatrial._stats.counts import Excess, beyond_chance
from seatrial._stats.means import SamplingDesign, ratio
from seatrial.tabular._core import distances
from seatrial.tabular._core.bins import Bins, RangeBins, fit_bins, level_bins, tie_aware_bins
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.edges import rounded_labels

DISTANCES = ("PSI", "KS", "WD1")
_LEAST_EXPECTED = 5
# Without the half row, one bin that is empty by chance would outweigh all the others.
EMPTY_BIN = 0.5
MOST_LEVELS = 100
_MOST_BINS_SHOWN = 30


@dataclass(frozen=True, eq=False)
class Shift:
    """Two samples of one column, on the same bins.

    Attributes
    ----------
    codes : pair of ndarray
        Each row's position in `labels`.
    n_regular : int
        How many bins come before those for missing values and unknown levels.
    least_count : float
        What an empty bin counts as in PSI.
    """

    samples: tuple[pd.Series[Any], pd.Series[Any]]
    labels: list[str]
    codes: Sequence[Ints]
    n_regular: int
    by_level: bool = False
    least_count: float = 0

    @cached_property
    def counts(self) -> Ints:
        """The rows of each sample in each bin, with shape (2, n_bins)."""
        return np.array([np.bincount(side, minlength=len(self.labels)) for side in self.codes])

    @property
    def shares(self) -> Floats:
        return ratio(self.counts, self.counts.sum(axis=1, keepdims=True))

    @property
    def psi(self) -> float:
        """The population stability index."""
        return distances.psi(*np.maximum(self.counts, self.least_count))

    def distance(self, metric: str) -> float:
        """Return one of `DISTANCES`. KS and WD1 leave out missing values."""
        if metric == "PSI":
            return self.psi
        if self.by_level:
            return distances.total_variation(*self.counts[:, : self.n_regular])
        first, second = map(as_numbers, self.samples)
        measure = distances.ks_distance if metric == "KS" else distances.wasserstein_distance
        return measure(first, second)

    def chart(self, names: Sequence[str]) -> charts.Chart:
        """Set the two samples' shares side by side, in the fullest bins if there are many."""
        regular = np.arange(len(self.labels)) < self.n_regular
        shown = np.flatnonzero(regular | self.counts.any(axis=0))
        column, note = str(self.samples[0].name), ""
        if len(shown) > _MOST_BINS_SHOWN:
            note = f" (fullest {_MOST_BINS_SHOWN} of {len(shown):,} bins)"
            fullest = np.argsort(-np.nansum(self.shares[:, shown], axis=0), kind="stable")
            shown = np.sort(shown[fullest[:_MOST_BINS_SHOWN]])
        return self.bars(names, shown, label_title=column, note=note)

    def bars(
        self, names: Sequence[str], shown: Ints, *, label_title: str | None = None, note: str = ""
    ) -> charts.Chart:
        """Draw the two samples' shares of some bins."""
        return charts.bar(
            [self.labels[code] for code in shown] * 2,
            self.shares[:, shown].ravel(),
            series=[name for name in names for _ in shown],
            title=f"Distribution of {self.samples[0].name}{note}",
            label_title=label_title,
            value_title="Share of rows",
        )


def psi_beyond_chance(counts: Ints, alpha: float, inflation: ArrayLike = 1.0) -> Excess:
    """Return the PSI of two rows of bin counts, less what chance gives samples of their sizes.

    `inflation` is how many times more each side's shares vary than independent rows' would.
    """
    unit = float(np.sum(np.asarray(inflation) / counts.sum(axis=1)))
    psi = distances.psi(*np.maximum(counts, EMPTY_BIN))
    return beyond_chance(psi, unit, counts.shape[1] - 1, alpha)


def design_effect(design: SamplingDesign, codes: Ints, n_bins: int) -> float:
    """Return how many times more the bins' shares vary than independent rows would make them."""
    effect = 1.0
    for blocks in design.blockings:
        n_blocks = int(blocks.max()) + 1
        table = np.bincount(blocks * n_bins + codes, minlength=n_blocks * n_bins).reshape(
            -1, n_bins
        )
        table = table[:, table.any(axis=0)]
        shares = table.sum(axis=0) / len(codes)
        spread = ((table - np.outer(table.sum(axis=1), shares)) ** 2).sum(axis=0)
        if len(shares) > 1:
            # Rao and Scott's first-order correction of the chi-squared law.
            total = np.sum(spread / shares) * n_blocks / (n_blocks - 1)
            effect = max(effect, total / (len(codes) * (len(shares) - 1)))
    return effect


def pooled_shift(
    first: pd.Series[Any], second: pd.Series[Any], method: str, n_bins: int, by_level: bool
) -> Shift:
    """Count both samples on bins that are fitted to the two together."""
    pooled = pd.concat([first, second], ignore_index=True)
    bins = fit_bins(pooled, method, n_bins, categorical=by_level)
    codes = np.split(bins.codes(pooled), [len(first)])
    return Shift((first, second), bins.labels, codes, bins.missing_code, by_level)


def verdict_shift(first: pd.Series[Any], second: pd.Series[Any]) -> Shift:
    """Cut at the first sample's deciles, or by level, so that PSI follows a chi-squared law.

    Rare bins are pooled, by `pool_rare`.
    """
    if has_few_values(first) or kind_of(second) == "level":
        both = pd.concat([first, second], ignore_index=True)
        bins: Bins = level_bins(both, max_levels=MOST_LEVELS)
        names = bins.labels
    else:
        bins = tie_aware_bins(first, 10).covering(second)
        names = rounded_labels(bins, np.r_[as_numbers(first), as_numbers(second)])
    codes = bins.codes(first), bins.codes(second)
    counts = np.array([np.bincount(side, minlength=len(bins)) for side in codes])
    labels, recode = pool_rare(counts, bins, names)
    recoded = recode[codes[0]], recode[codes[1]]
    return Shift((first, second), labels, recoded, len(labels), least_count=EMPTY_BIN)


def pool_rare(counts: Ints, bins: Bins, names: list[str]) -> tuple[list[str], Ints]:
    """Pool the bins that expect under five rows of the smaller of two samples.

    A bin that is left alone thus holds ten rows or more, and so may be named in a verdict.
    Returns the labels that remain, and each bin's position among them.
    """
    sizes = counts.sum(axis=1)
    expected = counts.sum(axis=0) * sizes.min() / sizes.sum()
    rare = expected < _LEAST_EXPECTED
    if not isinstance(bins, RangeBins):
        # Which of many equally rare levels got a bin is arbitrary, so they join those that did not.
        rare[bins.other_code] = True
    if 0 < expected[rare].sum() < _LEAST_EXPECTED:
        rare[np.argmin(np.where(rare, np.inf, expected))] = True
    labels = [label for label, pooled in zip(names, rare, strict=True) if not pooled]
    recode = np.where(rare, len(labels), np.cumsum(~rare) - 1)
    if pooled := [names[code] for code in np.flatnonzero(rare & (expected > 0))]:
        labels.append(pooled[0] if len(pooled) == 1 else f"({len(pooled)} bins pooled)")
    return labels, recode
