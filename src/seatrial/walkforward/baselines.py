"""The simple rules that a new method has to beat.

The weight rules are recomputed at every date from the returns up to that date, so their fit
learns nothing and their results do not depend on the folds.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial._errors import require_choice
from seatrial._words import date_label
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward.capabilities import TO_FORECAST, TO_WEIGHTS

__all__ = [
    "EqualWeight",
    "HistoricalMean",
    "MeanVariance",
    "MinVariance",
    "equal_weights",
    "mean_variance_weights",
    "minimum_variance_weights",
]

_Normalization = Literal["budget", "none"]


def equal_weights(n: int) -> Floats:
    """Return 1/n for each of `n` assets.

    Examples
    --------
    >>> from seatrial.walkforward.baselines import equal_weights
    >>> equal_weights(4)
    array([0.25, 0.25, 0.25, 0.25])
    """
    return np.full(require_count(n, "n"), 1.0 / n)


def minimum_variance_weights(cov: ArrayLike) -> Floats:
    """Return the weights that sum to 1 and have the least variance under covariance `cov`.

    Examples
    --------
    >>> from seatrial.walkforward.baselines import minimum_variance_weights
    >>> minimum_variance_weights([[1.0, 0.0], [0.0, 4.0]])
    array([0.8, 0.2])
    """
    cov = np.atleast_2d(cov)
    if cov.shape == (1, 1):
        return np.ones(1)
    return mean_variance_weights(np.ones(len(cov)), cov)


def mean_variance_weights(
    mu: ArrayLike, cov: ArrayLike, *, normalization: _Normalization = "budget"
) -> Floats:
    """Return the inverse of `cov` times `mu`, scaled to sum to 1 unless `normalization` is "none".

    Where the unscaled weights have a negative sum, scaling reverses every position.

    References
    ----------
    Markowitz (1952), "Portfolio selection", Journal of Finance.

    Examples
    --------
    >>> import numpy as np
    >>> from seatrial.walkforward.baselines import mean_variance_weights
    >>> mean_variance_weights(np.array([0.03, 0.01]), np.eye(2)).round(3).tolist()
    [0.75, 0.25]
    """
    require_choice(normalization, ("budget", "none"), argument="normalization")
    mu, cov = np.atleast_1d(mu).astype(np.float64), np.atleast_2d(cov).astype(np.float64)
    if mu.ndim != 1 or cov.shape != (len(mu), len(mu)):
        raise ValueError(f"cov must be square and match mu, not {cov.shape} beside {mu.shape}.")
    if not (np.isfinite(mu).all() and np.isfinite(cov).all()):
        raise ValueError("mu and cov must be finite.")
    weights: Floats = np.linalg.solve(cov, mu)
    if normalization == "none":
        return weights
    if weights.sum() == 0:
        raise ValueError("The weights sum to 0 and cannot be scaled; use normalization='none'.")
    return weights / float(weights.sum())


class _Baseline:
    def fit(self, view: TimeSeriesView) -> Self:
        """Return the rule itself, which has nothing to learn."""
        self._require_series(view)
        return self

    def _require_series(self, view: object) -> None:
        if not isinstance(view, TimeSeriesView):
            raise TypeError(
                f"{type(self).__name__} needs a TimeSeriesView, not {type(view).__name__}."
            )


@dataclass(eq=False)
class EqualWeight(_Baseline):
    """Hold 1/N of each asset, from the first date.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward.baselines import EqualWeight
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.02, 0, 0.02, 0], "b": [0.03, 0.03, -0.01, -0.01]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> EqualWeight().fit(view).to_weights(view).iloc[-1].round(3).tolist()
    [0.5, 0.5]
    """

    def capabilities(self) -> set[str]:
        """Return ``{"to_weights"}``."""
        return {TO_WEIGHTS}

    def to_weights(self, view: TimeSeriesView) -> pd.DataFrame:
        """Return the weights for each calendar date."""
        self._require_series(view)
        calendar, assets = view.calendar, view._assets.view()
        weights = np.tile(equal_weights(len(assets)), (len(calendar), 1))
        return pd.DataFrame(weights, calendar, assets, copy=False)


@dataclass(eq=False, kw_only=True)
class _MomentRule(_Baseline, ABC):
    window: int | None = None
    min_obs: int | None = None
    skipna: bool = False

    def __post_init__(self) -> None:
        for argument, value in (("window", self.window), ("min_obs", self.min_obs)):
            if value is not None:
                require_count(value, argument, least=2)

    @abstractmethod
    def _solve(self, mean: Floats, cov: Floats) -> Floats: ...

    def capabilities(self) -> set[str]:
        """Return ``{"to_weights"}``."""
        return {TO_WEIGHTS}

    def to_weights(self, view: TimeSeriesView) -> pd.DataFrame:
        """Return the weights for each calendar date that has enough history."""
        self._require_series(view)
        rows = range(view._span.start, view._span.stop)
        chosen = {row: self._weights_at(view, row) for row in rows}
        kept = {row: weights for row, weights in chosen.items() if weights is not None}
        table = np.reshape(list(kept.values()), (len(kept), len(view._assets)))
        return pd.DataFrame(table, view._dates.take(list(kept)), view.assets)

    def _weights_at(self, view: TimeSeriesView, row: int) -> Floats | None:
        first = 0 if self.window is None else max(row + 1 - self.window, 0)
        history = view._returns[first : row + 1]
        min_obs = self.min_obs or history.shape[1] + 1
        present = np.isfinite(history)
        held = np.ones(history.shape[1], dtype=bool)
        if self.skipna:
            held = present[-1] & (present.sum(axis=0) >= min_obs)
            history = history[present[:, held].all(axis=1)][:, held]
        if len(history) < min_obs or not held.any():
            return None
        if not self.skipna and not present.all():
            gap, column = np.argwhere(~present)[0]
            raise ValueError(
                f"{type(self).__name__} has no covariance, as the return of "
                f"{view._assets[column]!r} on {date_label(view._dates[first + gap])} is missing "
                "(NaN). Pass skipna=True to work round missing returns."
            )
        weights = np.zeros(len(held))
        try:
            weights[held] = self._solve(history.mean(axis=0), np.cov(history, rowvar=False))
        except np.linalg.LinAlgError as error:
            raise np.linalg.LinAlgError(
                f"{type(self).__name__}: the covariance on {date_label(view._dates[row])} is "
                "singular. Raise min_obs, or drop assets that are constant or repeat another."
            ) from error
        return weights


@dataclass(eq=False, kw_only=True)
class MinVariance(_MomentRule):
    """Hold the portfolio with the least sample variance, short positions allowed.

    Parameters
    ----------
    window : int, optional
        Use only the last `window` rows at each date, not all of them.
    min_obs : int, optional
        Omit dates with fewer rows. The default is one more than the number of assets.
    skipna : bool, default False
        Hold only the assets that have a return on the date and `min_obs` in all, and use the rows
        that are complete for those. Otherwise a missing return is an error.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward.baselines import MinVariance
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.02, 0, 0.02, 0], "b": [0.03, 0.03, -0.01, -0.01]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> MinVariance().fit(view).to_weights(view).iloc[-1].round(3).tolist()
    [0.8, 0.2]
    """

    def _solve(self, mean: Floats, cov: Floats) -> Floats:
        return minimum_variance_weights(cov)


@dataclass(eq=False, kw_only=True)
class MeanVariance(_MomentRule):
    """Hold the tangency portfolio of the sample mean and covariance.

    Parameters
    ----------
    normalization : {"budget", "none"}, default "budget"
        Whether the weights are scaled to sum to 1.
    window, min_obs, skipna
        As for `MinVariance`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward.baselines import MeanVariance
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.02, 0, 0.02, 0], "b": [0.03, 0.03, -0.01, -0.01]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> MeanVariance().fit(view).to_weights(view).iloc[-1].round(3).tolist()
    [0.8, 0.2]
    """

    normalization: _Normalization = "budget"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self.normalization, ("budget", "none"), argument="normalization")

    def _solve(self, mean: Floats, cov: Floats) -> Floats:
        return mean_variance_weights(mean, cov, normalization=self.normalization)


@dataclass(eq=False, kw_only=True)
class HistoricalMean(_Baseline):
    """Forecast each asset's mean return, compounded over the horizon.

    Without a `window` this is the benchmark of `backtest_forecast`, so its R² is exactly 0.

    Parameters
    ----------
    window : int, optional
        Use only the last `window` calendar rows.
    skipna : bool, default False
        Average the returns that are present. Otherwise one missing return makes the forecast NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward.baselines import HistoricalMean
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": [0.02, 0, 0.02, 0], "b": [0.03, 0.03, -0.01, -0.01]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> HistoricalMean(window=2).fit(view).forecast(view).round(3).tolist()
    [0.01, -0.01]
    """

    window: int | None = None
    skipna: bool = False

    def __post_init__(self) -> None:
        if self.window is not None:
            require_count(self.window, "window")

    def capabilities(self) -> set[str]:
        """Return ``{"to_forecast"}``."""
        return {TO_FORECAST}

    def forecast(self, view: TimeSeriesView) -> pd.Series[float]:
        """Return the forecast for the view's last date."""
        self._require_series(view)
        if self.window is not None:
            view = view.tail(self.window)
        return pd.Series(view._mean_target(skipna=self.skipna), view._assets.view(), copy=False)
