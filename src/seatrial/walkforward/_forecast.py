"""The driver for forecasts."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial._errors import Caution
from seatrial._guard import guarded
from seatrial._parallel import count_workers, parallel_map
from seatrial._words import date_label
from seatrial.walkforward._config import Config, label_run
from seatrial.walkforward._dates import date_span
from seatrial.walkforward._emitted import positions_of, read_forecast
from seatrial.walkforward._fitting import (
    blame,
    fit_for,
    fresh_copy,
    require_estimator,
    require_view,
)
from seatrial.walkforward._frequency import timing
from seatrial.walkforward._outputs import ForecastOutput
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._protocols import Estimator
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward._view import View
from seatrial.walkforward.capabilities import TO_FORECAST

DEFAULT_MIN_TRAIN = 20

# Enough to even out the load, as later fits take longer, and to move a progress bar.
_TASKS_PER_WORKER = 16


@guarded
def backtest_forecast(
    estimator: Estimator,
    view: TimeSeriesView | CrossSectionView,
    *,
    min_train: int = DEFAULT_MIN_TRAIN,
    window: int | None = None,
    horizon: int | None = None,
    refit_every: int = 1,
    method: str,
    config: Config | None = None,
    data_vintage: str = "unknown",
    run_id: str | None = None,
    n_jobs: int = 1,
    skipna: bool = False,
) -> ForecastOutput:
    """Forecast from each origin with only the data known then, beside the historical mean.

    Parameters
    ----------
    estimator : Estimator
        Each fit runs on a deep copy. Its models must support ``to_forecast``. Assets that a
        forecast omits are NaN.
    view : TimeSeriesView or CrossSectionView
        On a panel, the benchmark is the mean of all assets' returns, and the output is NaN
        wherever an asset is not listed at the origin.
    min_train : int, default 20
        The number of dates up to and including the first origin.
    window : int, optional
        Roll a calendar of this many dates instead of expanding it. It replaces `min_train`.
    horizon : int, optional
        If given, it must be the view's.
    refit_every : int, default 1
        The number of origins that share one fit. Each still forecasts from its own view.
    method, config, data_vintage, run_id, n_jobs
        As for `backtest_weights`.
    skipna : bool, default False
        Let the benchmark average the returns that are present. Otherwise it is NaN, with a
        warning, for as long as a missing return is in its window. A panel's always does so.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> import pandas as pd
    >>> from seatrial.walkforward import backtest_forecast
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.01, "b": 0.03}, dates))
    >>> output = backtest_forecast(wf.baselines.HistoricalMean(), view, min_train=9, method="mean")
    >>> output.forecasts["b"].round(9).tolist()
    [0.03, 0.03, 0.03]
    """
    require_view(view, TimeSeriesView, CrossSectionView, driver="backtest_forecast")
    require_estimator(estimator, method)
    if view._horizon_or(horizon) != view.horizon:
        raise ValueError(
            f"horizon={horizon} disagrees with the view's, {view.horizon}. The model trains on "
            "the view's targets, so set the horizon there."
        )
    refit_every = require_count(refit_every, "refit_every")
    labels = label_run(method, config, data_vintage, run_id)
    origins = _origins(view, warm_up(min_train, window), method)

    workers = count_workers(n_jobs)
    if workers > 1:
        fresh_copy(estimator, method)  # A worker's error would lose its cause.
    # Tasks hold whole runs between refits, so that the refits fall where they would in one task.
    size = refit_every * math.ceil(len(origins) / refit_every / (workers * _TASKS_PER_WORKER))
    tasks = [origins[first : first + size] for first in range(0, len(origins), size)]
    job = _ForecastJob(estimator, view, method, window, refit_every, skipna)
    parts = parallel_map(_ForecastJob.run, tasks, shared=job, n_jobs=n_jobs, label="Origins")
    forecasts, benchmark = np.hstack(parts)
    rows = slice(origins.start, origins.stop)
    dates = view._dates[rows]
    meta = timing(dates, view.horizon)
    if isinstance(view, CrossSectionView):
        listing = view._widen(np.ones(len(view._returns)))[rows]
        forecasts, benchmark = forecasts * listing, _panel_means(view, window)[rows] * listing
        meta["panel"] = True
    elif not skipna:
        _warn_of_gaps(view, benchmark)
    return ForecastOutput(
        pd.DataFrame(forecasts, dates, view.assets),
        pd.DataFrame(view._wide_targets()[rows], dates, view.assets),
        pd.DataFrame(benchmark, dates, view.assets),
        *labels,
        meta=meta,
        horizon=view.horizon,
    )


def warm_up(min_train: int, window: int | None) -> int:
    """Return the number of calendar dates up to and including the first origin."""
    if window is None:
        return require_count(min_train, "min_train")
    return require_count(window, "window")


def origin_view(view: View, row: int, window: int | None) -> View:
    """Return ``view.window(date).tail(window)`` for the date at `row`, without searching for it."""
    start = 0 if window is None else max(row + 1 - window, 0)
    return view._cut(view._span_of(start, row))


def _origins(view: View, size: int, method: str) -> range:
    origins = range(view._span.start + size - 1, view._span.stop - view.horizon)
    if not origins:
        raise ValueError(
            f"{method}: too little history: {size} dates to train on and {view.horizon} to score "
            f"need {size + view.horizon}, but the view has {len(view.calendar)} "
            f"({date_span(view.calendar)}). Lower min_train or window."
        )
    return origins


@dataclass(frozen=True)
class _ForecastJob:
    estimator: Estimator
    view: View
    method: str
    window: int | None
    refit_every: int
    skipna: bool

    def run(self, origins: range) -> Floats:
        """Return the forecasts and the benchmark, of shape (2, origins, assets).

        A panel's benchmark is left for `_panel_means`.
        """
        own = self.view._asset_index()
        assets = positions_of(own)
        tables = np.full((2, len(origins), len(assets)), np.nan)
        for step, row in enumerate(origins):
            known = origin_view(self.view, row, self.window)
            if isinstance(known, TimeSeriesView):
                tables[1, step] = known._mean_target(skipna=self.skipna)
            try:
                if step % self.refit_every == 0:
                    train = known
                    forecast = fit_for(TO_FORECAST, self.estimator, train, self.method)
                tables[0, step] = read_forecast(forecast(known), assets, self.method, own)
            except Exception as error:
                origin, trained = date_label(self.view._dates[row]), date_span(train.calendar)
                blame(error, f"origin {origin} of {self.method}: train {trained}")
                raise
        return tables


def _panel_means(view: CrossSectionView, window: int | None) -> Floats:
    """Return a column of the mean of all returns up to each date, compounded over the horizon.

    An asset's own mean is so noisy that a model of pure noise beats it, and no pooled model nests
    it, as Clark and West's test requires.
    """
    returns = pd.Series(view._returns).groupby(view._row_date).agg(["sum", "count"])
    past = returns.rolling(window or len(returns), min_periods=1).sum()
    means: Floats = (past["sum"] / past["count"]).to_numpy()[:, None]
    return means if view.horizon == 1 else (1.0 + means) ** view.horizon - 1.0


def _warn_of_gaps(view: TimeSeriesView, benchmark: Floats) -> None:
    gaps = np.isnan(benchmark)
    if (causes := np.isnan(view._returns) & gaps.any(axis=0)).any():
        row, column = np.argwhere(causes)[0]
        warnings.warn(
            f"The return of {view._assets[column]!r} on {date_label(view._dates[row])} is missing "
            f"(NaN). Such gaps make {gaps.sum()} of {gaps.size} benchmark values NaN, and those "
            "forecasts are not scored. Pass skipna=True to average the returns that are present.",
            Caution,
            stacklevel=4,
        )
