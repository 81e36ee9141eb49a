"""The bin counts behind the verdict's drift figure, on which PSI follows a chi-squared law."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seatrial._arrays import Ints
from seatrial.tabular._core.bins import Bins, RangeBins, cut_bins, level_bins, quantile_cuts
from seatrial.tabular._core.columns import as_numbers, has_few_values, kind_of
from seatrial.tabular._core.drift import psi
from seatrial.tabular._core.edges import rounded_labels

_LEAST_EXPECTED = 5
_MOST_LEVELS = 100


@dataclass(frozen=True, eq=False)
class SharedBins:
    """Two samples of one column, cut at the first one's deciles or by level.

    Attributes
    ----------
    codes : pair of ndarray
        Each row's position in `labels`.
    counts : ndarray of shape (2, n_bins)
    """

    labels: list[str]
    codes: tuple[Ints, Ints]
    counts: Ints

    @property
    def psi(self) -> float:
        """The population stability index. An empty bin counts as half a row."""
        # Otherwise one bin that is empty by chance would outweigh all the others.
        return psi(*np.maximum(self.counts, 0.5))


def share_bins(first: pd.Series[Any], second: pd.Series[Any]) -> SharedBins:
    """Bin two samples alike, pooling the bins that expect under five rows of the smaller.

    A bin that is left alone thus holds ten rows or more, and so may be named in a verdict.
    """
    if has_few_values(first) or kind_of(second) == "level":
        both = pd.concat([first, second], ignore_index=True)
        bins: Bins = level_bins(both, max_levels=_MOST_LEVELS)
        names = bins.labels
    else:
        bins = tie_aware_bins(first, 10).covering(second)
        names = rounded_labels(bins, np.r_[as_numbers(first), as_numbers(second)])
    codes = bins.codes(first), bins.codes(second)
    totals = sum(np.bincount(side, minlength=len(bins)) for side in codes)
    expected = np.asarray(totals) * min(len(first), len(second)) / (len(first) + len(second))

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
    recoded = recode[codes[0]], recode[codes[1]]
    counts = np.array([np.bincount(side, minlength=len(labels)) for side in recoded])
    return SharedBins(labels, recoded, counts)


def tie_aware_bins(column: pd.Series[Any], n_bins: int, *, cuts: ArrayLike = ()) -> RangeBins:
    """Cut at the quantiles and at `cuts`, and set apart each value that would fill a bin alone.

    Quantiles alone put the zeros of an amount in one bin with its smallest other values, though
    zero or not is often all that matters.
    """
    values = as_numbers(column)
    ordered = np.sort(values[~np.isnan(values)])
    edges = np.r_[ordered[:1], quantile_cuts(ordered, n_bins), ordered[-1:]]
    ends = np.asarray(np.searchsorted(ordered, edges, side="right"))
    heavy = (ends - np.searchsorted(ordered, edges)) * n_bins >= len(ordered)
    following = ordered[ends[heavy & (ends < len(ordered))]]
    return cut_bins(column, np.r_[edges[1:-1], edges[heavy], following, cuts])
