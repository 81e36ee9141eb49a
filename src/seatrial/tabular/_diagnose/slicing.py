"""The ways in which the suite chooses a feature's bins."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatrial._arguments import as_list
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._sizes import MOST_BINS, MOST_TREES, require_limited
from seatrial.tabular._core import bins as binning
from seatrial.tabular._core.bins import Bins
from seatrial.tabular._core.columns import as_numbers
from seatrial.tabular._core.encoding import Encoder
from seatrial.tabular._core.rows import Rows
from seatrial.tabular._core.slices import verdict_bins
from seatrial.tabular._diagnose.auxiliary import booster_splits, fit_booster

METHODS = ("uniform", "quantile", "auto-xgb1", "precompute", "verdict")


class Binner:
    """Bins a split's features by one of `METHODS`. Bad settings raise here, before any work.

    ``residual`` is called only by ``"auto-xgb1"``, whose stumps predict its size.
    ``"verdict"`` cuts where the checks do, given the ``judged`` rows: by default, `split`.
    """

    def __init__(
        self,
        split: Rows,
        features: Sequence[Any],
        method: str,
        bins: int | Mapping[Any, Any],
        n_estimators: int,
        residual: Callable[[], Floats],
        *,
        max_size: int,
        argument: str = "method",
        judged: Rows | None = None,
    ) -> None:
        require_choice(method, METHODS, argument=argument)
        self._split, self._method, self._residual = split, method, residual
        self._judged = split if judged is None else judged
        if isinstance(bins, Mapping) != (method == "precompute"):
            raise ValueError(
                f"bins={bins!r} does not fit {argument}={method!r}. 'precompute' takes a mapping "
                "of features to their edges, and the other methods take a number of bins."
            )
        if isinstance(bins, Mapping):
            self._given = _given_bins(split, features, bins)
        else:
            self._n_bins = require_limited(bins, "bins", MOST_BINS, max_size)
        if method == "auto-xgb1":
            self._n_estimators = require_limited(n_estimators, "n_estimators", MOST_TREES, max_size)
            if inactive := [name for name in features if name not in split.features]:
                raise ValueError(
                    f"{argument}='auto-xgb1' bins only active features, and {inactive[0]!r} is "
                    "not one. Use 'uniform', 'quantile' or 'precompute'."
                )

    def bins(self, feature: Any) -> Bins:
        if self._method == "verdict":
            return verdict_bins(self._judged.masked[feature])
        column, by_level = self._split.masked[feature], self._split.has_levels(feature)
        if by_level or self._method in ("uniform", "quantile"):
            n_bins = 0 if by_level else self._n_bins
            return binning.fit_bins(column, self._method, n_bins, categorical=by_level)
        if self._method == "precompute":
            return self._given[feature]
        return binning.cut_bins(column, self._learnt_cuts(feature))

    @cached_property
    def _stumps(self) -> tuple[Encoder, Floats, NDArray[Any]]:
        encoder = Encoder.of(self._split)
        X = encoder.encode(self._split.frame)
        booster = fit_booster(
            X,
            np.abs(self._residual()),
            self._split.weight,
            np.random.default_rng(0),
            max_depth=1,
            max_iter=self._n_estimators,
            max_bins=min(max(self._n_bins, 2), 255),
        )
        return encoder, X, booster_splits(booster)

    def _learnt_cuts(self, feature: Any) -> Floats:
        """Return cuts in the feature's own units that part its rows as the stumps do."""
        encoder, X, splits = self._stumps
        column = np.searchsorted(encoder.sources, encoder.features.index(feature))
        thresholds = np.unique(splits["num_threshold"][splits["feature_idx"] == column])
        raw = as_numbers(self._split.masked[feature])
        values, first = np.unique(raw[np.isfinite(raw)], return_index=True)
        above = np.searchsorted(X[np.isfinite(raw), column][first], thresholds, side="right")
        above = above[(above > 0) & (above < len(values))]
        return np.asarray((values[above - 1] + values[above]) / 2)


def _given_bins(split: Rows, features: Sequence[Any], edges: Mapping[Any, Any]) -> dict[Any, Bins]:
    for name in edges:
        require_choice(name, split.frame.columns, argument="bins")
        if split.has_levels(name):
            raise ValueError(
                f"bins gives edges for {name!r}, which is categorical. Leave it out, or call "
                f"set_feature_type({name!r}, 'numerical') on the data set."
            )
    numerical = [name for name in features if not split.has_levels(name)]
    if absent := [name for name in numerical if name not in edges]:
        raise ValueError(f"bins has no edges for {absent[0]!r}. It has them for {list(edges)!r}.")
    return {name: binning.edge_bins(split.masked[name], as_list(edges[name])) for name in numerical}
