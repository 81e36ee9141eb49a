"""How one column differs between two sets of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Ints
from seatrial._render import charts
from seatrial._stats.means import ratio
from seatrial.tabular._core import drift
from seatrial.tabular._core.bins import Bins, LevelBins, fit_bins
from seatrial.tabular._core.columns import as_numbers

DISTANCES = ("PSI", "KS", "WD1")
_MOST_BINS_SHOWN = 30


@dataclass(frozen=True, eq=False)
class Shift:
    """Two samples of a column, and their counts (2 by bins) on one binning."""

    first: pd.Series[Any]
    second: pd.Series[Any]
    bins: Bins
    counts: Ints

    def distance(self, metric: str) -> float:
        """Return one of `DISTANCES`. KS and WD1 leave out missing values."""
        if metric == "PSI":
            return drift.psi(*self.counts)
        if isinstance(self.bins, LevelBins):
            return drift.total_variation(*self.counts[:, : self.bins.missing_code])
        measure = drift.ks_distance if metric == "KS" else drift.wasserstein_distance
        return measure(as_numbers(self.first), as_numbers(self.second))

    def chart(self, names: Sequence[str]) -> charts.Chart:
        """Set the two samples' shares side by side, in the fullest bins if there are many."""
        shares = ratio(self.counts, self.counts.sum(axis=1, keepdims=True))
        regular = np.arange(len(self.bins)) < self.bins.missing_code
        shown = np.flatnonzero(regular | self.counts.any(axis=0))
        title = f"Distribution of {self.first.name}"
        if len(shown) > _MOST_BINS_SHOWN:
            title += f" (fullest {_MOST_BINS_SHOWN} of {len(shown):,} bins)"
            fullest = np.argsort(-np.nansum(shares[:, shown], axis=0), kind="stable")
            shown = np.sort(shown[fullest[:_MOST_BINS_SHOWN]])
        return charts.bar(
            [self.bins.labels[code] for code in shown] * 2,
            shares[:, shown].ravel(),
            series=[name for name in names for _ in shown],
            title=title,
            label_title=str(self.first.name),
            value_title="Share of rows",
        )


def compare(
    first: pd.Series[Any], second: pd.Series[Any], method: str, n_bins: int, by_level: bool
) -> Shift:
    """Count both samples on bins that are fitted to the two together."""
    pooled = pd.concat([first, second], ignore_index=True)
    bins = fit_bins(pooled, method, n_bins, categorical=by_level)
    sides = np.split(bins.codes(pooled), [len(first)])
    counts = np.array([np.bincount(codes, minlength=len(bins)) for codes in sides])
    return Shift(first, second, bins, counts)


def summary_chart(scores: pd.Series[float], metric: str, names: Sequence[str]) -> charts.Chart:
    """Draw each column's distance, with the customary limits of PSI where they are in range."""
    limits = {"0.10": 0.1, "0.25": 0.25} if metric == "PSI" else {}
    return charts.bar(
        scores.index,
        scores,
        title=f"Drift: {names[0]} against {names[1]}",
        label_title="Column",
        value_title=metric,
        rules={label: at for label, at in limits.items() if at == 0.1 or scores.max() > 0.1},
    )
