"""The drivers for portfolio weights."""

from __future__ import annotations

import warnings
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial._errors import Caution
from seatrial._guard import guarded
from seatrial.walkforward._config import Config, label_run
from seatrial.walkforward._dates import positions_in
from seatrial.walkforward._emitted import PanelCells, read_panel_weights, read_weights
from seatrial.walkforward._fitting import require_view
from seatrial.walkforward._folds import FixedFolds, FoldJob, fold_counts, tested_rows
from seatrial.walkforward._frequency import stride_of, timing
from seatrial.walkforward._inputs import Rows
from seatrial.walkforward._missing import MissingReturnPolicy, require_policy
from seatrial.walkforward._outputs import PanelWeightsOutput, WeightsOutput
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._protocols import Estimator, Splitter
from seatrial.walkforward._series import TimeSeriesView
from seatrial.walkforward._view import View
from seatrial.walkforward.capabilities import TO_WEIGHTS

_Output = TypeVar("_Output", WeightsOutput, PanelWeightsOutput)


@guarded
def backtest_weights(
    estimator: Estimator,
    view: TimeSeriesView,
    splitter: Splitter,
    *,
    method: str,
    config: Config | None = None,
    data_vintage: str = "unknown",
    run_id: str | None = None,
    n_jobs: int = 1,
    missing_returns: MissingReturnPolicy = "error",
    point_in_time: bool = False,
) -> WeightsOutput:
    """Refit a portfolio rule on each fold, and pair its weights with what they earned.

    Assets and dates that the model omits are held at 0, unless all such dates come before its
    first decision, as a warm-up does. The view's last `horizon` dates have no target, and are not
    scored.

    Parameters
    ----------
    estimator : Estimator
        Each fit runs on a deep copy. Its models must support ``to_weights``.
    view : TimeSeriesView
    splitter : Splitter
        Read once. A fold may not train on its test dates, nor test another fold's.
    method : str
        The name of the estimator, for outputs and messages.
    config : dict, optional
        The settings to identify the run by. Only their hash is kept.
    data_vintage : str, default "unknown"
        A label for the edition of the data.
    run_id : str, optional
        The default is ``<method>-<hash>``.
    n_jobs : int, default 1
        Workers for the folds; -1 is every core. It never changes the result.
    missing_returns : {"error", "zero", "renormalize_legs"}, default "error"
        For a held asset with no target: raise, count its return as 0, or scale the other longs
        (or shorts) up to their leg's sum.
    point_in_time : bool, default False
        Call the model once for each date, on the test view cut at that date, instead of once for
        each fold. It is slower, and scores a model that peeks on what it could have known.

    Raises
    ------
    LookaheadError
        If the model decides otherwise on a test view that is cut short. Up to 96 dates are tried.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> import pandas as pd
    >>> from seatrial.walkforward import backtest_weights
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"a": 0.01, "b": 0.03}, dates))
    >>> splitter = wf.WalkForwardSplitter(min_train=6, test_size=3)
    >>> output = backtest_weights(wf.baselines.EqualWeight(), view, splitter, method="1/N")
    >>> output.strategy_returns().round(9).tolist()
    [0.02, 0.02, 0.02, 0.02, 0.02]
    """
    require_view(view, TimeSeriesView, driver="backtest_weights")
    require_policy(missing_returns)
    labels = label_run(method, config, data_vintage, run_id, missing_returns=missing_returns)
    schedule = FixedFolds.read(splitter, view, method)
    job = FoldJob(estimator, view, method, TO_WEIGHTS, read_weights, point_in_time)

    weights, decided = np.zeros(view._returns.shape), np.zeros(view._span.stop, dtype=bool)
    for grid in job.run(schedule, n_jobs):
        weights[grid.rows[:, None], grid.columns] = grid.values
        decided[grid.rows] = True
    decisions = np.flatnonzero(decided[: -view.horizon])
    flat = _flat_dates(decisions, schedule, view)
    rows = np.union1d(decisions, flat)
    dates = view._dates.take(rows)
    output = WeightsOutput(
        pd.DataFrame(weights[rows], dates, view.assets, copy=False),
        pd.DataFrame(view._wide_targets()[rows], dates, view.assets, copy=False),
        *labels,
        missing_returns=missing_returns,
        horizon=view.horizon,
    )
    return _describe(output, view, schedule, decisions, flat)


@guarded
def backtest_panel(
    estimator: Estimator,
    view: CrossSectionView,
    splitter: Splitter,
    *,
    method: str,
    config: Config | None = None,
    data_vintage: str = "unknown",
    run_id: str | None = None,
    n_jobs: int = 1,
    missing_returns: MissingReturnPolicy = "error",
    point_in_time: bool = False,
) -> PanelWeightsOutput:
    """Do `backtest_weights` on a `CrossSectionView`.

    The output has the (date, asset) keys that the model emits, each of which must be in that
    date's universe, and a 0 for every asset on a date that it omits. The arguments are those of
    `backtest_weights`, and up to 40 dates are tried for look-ahead.

    Examples
    --------
    >>> from seatrial import walkforward as wf
    >>> import pandas as pd
    >>> from seatrial.walkforward import CrossSectionView, backtest_panel
    >>> dates = pd.date_range("2020-01-31", periods=12, freq="ME")
    >>> class Long:
    ...     def fit(self, view):
    ...         return self
    ...
    ...     def capabilities(self):
    ...         return {"to_weights"}
    ...
    ...     def to_weights(self, view):
    ...         return view.panel_frame()["size"]
    >>> panel = pd.DataFrame({"date": dates, "asset": "a", "size": 2.0, "ret": 0.01})
    >>> view = CrossSectionView(panel, chars=["size"])
    >>> output = backtest_panel(Long(), view, wf.WalkForwardSplitter(9, 3), method="long")
    >>> output.strategy_returns().round(9).tolist()
    [0.02, 0.02]
    """
    require_view(view, CrossSectionView, driver="backtest_panel")
    require_policy(missing_returns)
    labels = label_run(method, config, data_vintage, run_id, missing_returns=missing_returns)
    schedule = FixedFolds.read(splitter, view, method)
    job = FoldJob(estimator, view, method, TO_WEIGHTS, read_panel_weights, point_in_time)
    emitted = job.run(schedule, n_jobs)

    rows, weights = _join(emitted, n_scorable=len(view._known_targets))
    keys = view._keys(rows)
    decisions = positions_in(view._dates, pd.DatetimeIndex(keys.levels[0]))
    if len(flat := _flat_dates(decisions, schedule, view)):
        idle = np.flatnonzero(np.isin(view._row_date, flat))
        zeros = PanelCells(idle, np.zeros(len(idle)), False, None)
        rows, weights = _join([*emitted, zeros], n_scorable=len(view._known_targets))
        keys = view._keys(rows)
    tables = [
        pd.Series(weights, keys, name=emitted[0].name, copy=False),
        pd.Series(view._known_targets[rows], keys, name="realized", copy=True),
    ]
    # Assets keep the spelling that the model gave them, and "10" sorts before "2".
    as_text = all(cells.as_text for cells in emitted if len(cells.values))
    if as_text and view._labels.inferred_type != "string":
        tables = [table.rename(str, level="asset").sort_index() for table in tables]
    output = PanelWeightsOutput(
        tables[0], tables[1], *labels, missing_returns=missing_returns, horizon=view.horizon
    )
    return _describe(output, view, schedule, decisions, flat)


def _join(emitted: list[PanelCells], n_scorable: int) -> tuple[Rows, Floats]:
    """Return the emitted rows that have a target, in order, and their weights."""
    runs = [cells.rows for cells in emitted if isinstance(cells.rows, slice)]
    weights = np.concatenate([cells.values for cells in emitted])
    if len(runs) == len(emitted) and all(a.stop == b.start for a, b in pairwise(runs)):
        start, stop = runs[0].start, max(runs[0].start, min(runs[-1].stop, n_scorable))
        return slice(start, stop), weights[: stop - start]
    rows = np.concatenate([np.r_[cells.rows] for cells in emitted])
    kept = rows.argsort(kind="stable")[: np.count_nonzero(rows < n_scorable)]
    return rows[kept], weights[kept]


def _flat_dates(decisions: Ints, schedule: FixedFolds, view: View) -> Ints:
    """Return the tested dates on which the model, by saying nothing, stayed out of the market."""
    tested = tested_rows(schedule.folds, view)
    omitted = np.setdiff1d(tested[tested < view._span.stop - view.horizon], decisions)
    if not len(omitted) or not len(decisions):
        return omitted[:0]
    # A model that decides once a horizon is still invested between its decisions.
    stride, following = stride_of(decisions, view.horizon), decisions.searchsorted(omitted)
    since = omitted - decisions[np.maximum(following - 1, 0)]
    until = np.append(decisions, np.inf)[following] - omitted
    flat: Ints = omitted[(since % stride == 0) & (until > stride / 2)]
    return flat if (flat > decisions[0]).any() else flat[:0]


def _describe(
    output: _Output, view: View, schedule: FixedFolds, decisions: Ints, flat: Ints
) -> _Output:
    """Fill in ``meta``, given the positions of the scored dates, and apply the policy."""
    dates = view._dates.take(np.union1d(decisions, flat))
    output.meta.update(
        timing(dates, view.horizon, stride_of(decisions, view.horizon)),
        **output._holdings().summary(output.missing_returns),
        **fold_counts(schedule.folds, view),
        **({"flat_dates": len(flat)} if len(flat) else {}),
    )
    if len(decisions) > 1 and (gap := np.median(np.diff(decisions))) > view.horizon and len(flat):
        warnings.warn(
            f"{output.method} decides every {gap:g} rows, but each decision earns only the next "
            f"horizon={view.horizon}, so it is scored as flat in between. To stay invested, emit "
            "weights on every date, or set the view's horizon to the holding period.",
            Caution,
            stacklevel=4,
        )
    return output
