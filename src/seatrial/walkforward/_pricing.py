"""The drivers for expected returns."""

from __future__ import annotations

import numpy as np
import pandas as pd

from seatrial._guard import guarded
from seatrial.walkforward._config import Config, RunLabels, label_run
from seatrial.walkforward._emitted import PlacedFrame, read_expected_returns
from seatrial.walkforward._fitting import require_view
from seatrial.walkforward._folds import FixedFolds, Fold, FoldJob, fold_counts
from seatrial.walkforward._frequency import stride_of, timing
from seatrial.walkforward._outputs import PricingOutput, PricingProtocol
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._protocols import Estimator, Splitter
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward._view import View
from seatrial.walkforward.capabilities import TO_PRICING


@guarded
def backtest_pricing(
    estimator: Estimator,
    view: TimeSeriesView | CrossSectionView,
    splitter: Splitter,
    *,
    method: str,
    config: Config | None = None,
    data_vintage: str = "unknown",
    run_id: str | None = None,
    n_jobs: int = 1,
    point_in_time: bool = False,
) -> PricingOutput:
    """Refit a model of expected returns on each fold, and pair them with realised ones.

    The columns are those that the model emits, in order of first appearance; both tables are NaN
    where a fold omits one. Dates with no realised value in the emitted columns are dropped, and
    ``meta["dropped_mid_sample_dates"]`` counts those before the view's last `horizon`. The
    arguments are those of `backtest_weights`.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> import pandas as pd
    >>> from seatrial.walkforward import backtest_pricing
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.01, "b": 0.03}, dates))
    >>> splitter = wf.WalkForwardSplitter(min_train=6, test_size=3)
    >>> class Flat:
    ...     def fit(self, view):
    ...         return self
    ...
    ...     def capabilities(self):
    ...         return {"to_pricing"}
    ...
    ...     def expected_returns(self, view):
    ...         return pd.DataFrame(0.02, view.calendar, view.assets)
    >>> backtest_pricing(Flat(), view, splitter, method="flat").predicted.shape
    (5, 2)
    """
    require_view(view, TimeSeriesView, CrossSectionView, driver="backtest_pricing")
    labels = label_run(method, config, data_vintage, run_id)
    schedule = FixedFolds.read(splitter, view, method)
    job = FoldJob(estimator, view, method, TO_PRICING, read_expected_returns, point_in_time)
    output = _pool(job.run(schedule, n_jobs), view, labels, "walk_forward")
    output.meta.update(fold_counts(schedule.folds, view))
    return output


@guarded
def backtest_pricing_in_sample(
    estimator: Estimator,
    view: TimeSeriesView | CrossSectionView,
    *,
    method: str,
    config: Config | None = None,
    data_vintage: str = "unknown",
    run_id: str | None = None,
) -> PricingOutput:
    """Do `backtest_pricing` with one fit and one prediction, both on the whole view.

    This measures fit, not skill, and the output's ``protocol`` says so.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> class Flat:
    ...     def fit(self, view):
    ...         return self
    ...     def capabilities(self):
    ...         return {"to_pricing"}
    ...     def expected_returns(self, view):
    ...         return pd.DataFrame({"a": 0.01, "b": 0.02, "c": 0.03}, view.calendar)
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.02, "b": 0.04, "c": 0.06}, dates))
    >>> output = wf.backtest_pricing_in_sample(Flat(), view, method="flat")
    >>> output.protocol
    'in_sample'
    """
    require_view(view, TimeSeriesView, CrossSectionView, driver="backtest_pricing_in_sample")
    labels = label_run(method, config, data_vintage, run_id)
    job = FoldJob(estimator, view, method, TO_PRICING, read_expected_returns)
    schedule = FixedFolds([Fold(view, view)], spot_checked=False)
    return _pool(job.run(schedule, n_jobs=1), view, labels, "in_sample")


def _pool(
    grids: list[PlacedFrame], view: View, labels: RunLabels, protocol: PricingProtocol
) -> PricingOutput:
    targets = view._wide_targets()
    predicted, realized = np.full((2, *targets.shape), np.nan)
    emitted = np.zeros(len(targets), dtype=bool)
    columns: dict[int, None] = {}
    for grid in grids:
        cells = grid.rows[:, None], grid.columns
        predicted[cells], realized[cells] = grid.values, targets[cells]
        emitted[grid.rows] = True
        if not np.isnan(targets[cells]).all():
            columns.update(dict.fromkeys(grid.columns.tolist()))

    scored = ~np.isnan(realized).all(axis=1)
    rows, order = np.flatnonzero(scored), np.array(list(columns), dtype=np.intp)
    dates, assets = view._dates.take(rows), view._asset_index()[order]
    dropped = int((emitted & ~scored)[: -view.horizon].sum())
    return PricingOutput(
        pd.DataFrame(predicted[rows[:, None], order], dates, assets, copy=False),
        pd.DataFrame(realized[rows[:, None], order], dates, assets, copy=False),
        *labels,
        protocol=protocol,
        meta=timing(dates, view.horizon, stride_of(rows, view.horizon))
        | {"dropped_mid_sample_dates": dropped},
        horizon=view.horizon,
    )
