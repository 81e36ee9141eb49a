"""Scores for forecasts."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from seatrial._arguments import require_count
from seatrial._arrays import Bools, Floats
from seatrial._errors import require_choice
from seatrial._floats import as_floats
from seatrial._series.returns import sharpe_ratio
from seatrial._stats.means import ratio
from seatrial._stats.serial import t_of_mean
from seatrial.walkforward._evaluators.reading import common_cells, require_output
from seatrial.walkforward._frequency import overlap_lags
from seatrial.walkforward._outputs import ForecastOutput
from seatrial.walkforward._results import result_rows
from seatrial.walkforward._statistics.comparisons import adjusted_gain
from seatrial.walkforward.capabilities import TO_FORECAST


@dataclass(frozen=True)
class OutOfSampleR2Evaluator:
    """The share of a benchmark's squared error that forecasts remove, as ``oos_r2_pct``.

    It is 100 × (1 − SSE of the forecasts / SSE of the benchmark), pooled over the cells where the
    forecast, the benchmark and the outcome are all finite. The row also has ``n_obs`` and
    ``n_dropped``. Dropping more than half of the cells is an error.

    Parameters
    ----------
    benchmark : {"historical", "zero"}, default "historical"
        The output's historical mean, or a forecast of 0.

    References
    ----------
    Campbell and Thompson (2008), "Predicting excess stock returns out of sample", Review of
    Financial Studies.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import OutOfSampleR2Evaluator
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": 0.01, "b": [0.02, 0.02, 0.04, 0.04]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> last = wf.baselines.HistoricalMean(window=1)
    >>> output = wf.backtest_forecast(last, view, min_train=2, method="last return")
    >>> OutOfSampleR2Evaluator().evaluate(output)["value"].round(1).tolist()
    [30.8]
    """

    requires: ClassVar[set[str]] = {TO_FORECAST}

    benchmark: Literal["historical", "zero"] = "historical"

    def __post_init__(self) -> None:
        require_choice(self.benchmark, ("historical", "zero"), argument="benchmark")

    def evaluate(self, oos_output: ForecastOutput) -> pd.DataFrame:
        """Return one row, dated at the output's last origin."""
        cells = _scored_cells(self, oos_output, against_zero=self.benchmark == "zero")
        to_beat = np.square(cells.realized - cells.benchmark).sum()
        value = 100 * (1 - ratio(np.square(cells.realized - cells.forecasts).sum(), to_beat))
        return result_rows(oos_output, cells.dates[-1], "oos_r2_pct", float(value), **cells.counts)


@dataclass(frozen=True)
class SquaredErrorDiffEvaluator:
    """The benchmark's squared error less the forecasts' at each origin, as ``sed``.

    It is summed over the cells that `OutOfSampleR2Evaluator` scores. Its running total rises while
    the model leads.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import SquaredErrorDiffEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": 0.01, "b": [0.02, 0.02, 0.04, 0.04]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> last = wf.baselines.HistoricalMean(window=1)
    >>> output = wf.backtest_forecast(last, view, min_train=2, method="last return")
    >>> SquaredErrorDiffEvaluator().evaluate(output)["value"].round(6).tolist()
    [0.0, 0.000178]
    """

    requires: ClassVar[set[str]] = {TO_FORECAST}

    def evaluate(self, oos_output: ForecastOutput) -> pd.DataFrame:
        """Return one row for each origin."""
        cells = _scored_cells(self, oos_output)
        saved = (cells.realized - cells.benchmark) ** 2 - (cells.realized - cells.forecasts) ** 2
        return result_rows(oos_output, cells.dates, "sed", saved.sum(axis=1))


@dataclass(frozen=True)
class ClarkWestEvaluator:
    """`clark_west_test` of the forecasts against the benchmark, as ``cw_t`` and ``cw_p``.

    Each origin is one observation, summed over the cells that `OutOfSampleR2Evaluator` scores.

    Parameters
    ----------
    nw_lags : int, default 0
        Lags of serial correlation to allow for. Overlapping targets turn 0 into their overlap.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import ClarkWestEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": 0.01, "b": [0.02, 0.02, 0.04, 0.04]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> last = wf.baselines.HistoricalMean(window=1)
    >>> output = wf.backtest_forecast(last, view, min_train=2, method="last return")
    >>> ClarkWestEvaluator().evaluate(output)["value"].round(3).tolist()
    [1.414, 0.079]
    """

    requires: ClassVar[set[str]] = {TO_FORECAST}

    nw_lags: int = 0

    def __post_init__(self) -> None:
        require_count(self.nw_lags, "nw_lags", least=0)

    def evaluate(self, oos_output: ForecastOutput) -> pd.DataFrame:
        """Return two rows, dated at the output's last origin."""
        cells = _scored_cells(self, oos_output)
        gains = adjusted_gain(cells.realized, cells.forecasts, cells.benchmark).sum(axis=1)
        t = t_of_mean(gains, self.nw_lags or overlap_lags(oos_output))
        values = [t, special.ndtr(-t)]
        return result_rows(oos_output, cells.dates[-1], ["cw_t", "cw_p"], values, **cells.counts)


@dataclass(frozen=True)
class ICEvaluator:
    """How well forecasts rank the assets, as ``ic``, ``ic_ir`` and ``ic_t``.

    They are the mean of each origin's rank correlation with the outcomes, that mean over its
    standard deviation, and its t statistic, which allows for overlapping targets. An origin counts
    if both its forecasts and its outcomes differ between assets, so one asset gives NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import ICEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=4, freq="ME")
    >>> returns = pd.DataFrame({"a": 0.01, "b": [0.02, 0.02, 0.04, 0.04]}, dates)
    >>> view = wf.TimeSeriesView(returns)
    >>> last = wf.baselines.HistoricalMean(window=1)
    >>> output = wf.backtest_forecast(last, view, min_train=2, method="last return")
    >>> float(ICEvaluator().evaluate(output).set_index("metric")["value"]["ic"])
    1.0
    """

    requires: ClassVar[set[str]] = {TO_FORECAST}

    def evaluate(self, oos_output: ForecastOutput) -> pd.DataFrame:
        """Return three rows, dated at the output's last origin."""
        cells = _scored_cells(self, oos_output, against_zero=True)
        x, y = (_centred_ranks(table, cells.used) for table in (cells.forecasts, cells.realized))
        each = ratio((x * y).sum(axis=1), np.sqrt((x**2).sum(axis=1) * (y**2).sum(axis=1)))
        each = each[np.isfinite(each)]
        steadiness, lags = sharpe_ratio(each, 1.0), overlap_lags(oos_output)
        t = t_of_mean(each, lags) if lags else steadiness * math.sqrt(len(each))
        values = [each.mean() if len(each) else math.nan, steadiness, t]
        metrics = ["ic", "ic_ir", "ic_t"]
        return result_rows(oos_output, cells.dates[-1], metrics, values, **cells.counts)


class _Cells(NamedTuple):
    """An output's tables in order of origin, with 0 in every cell that is not `used`."""

    dates: pd.Index[Any]
    forecasts: Floats
    realized: Floats
    benchmark: Floats
    used: Bools
    counts: dict[str, int]


def _scored_cells(
    evaluator: object, output: ForecastOutput, *, against_zero: bool = False
) -> _Cells:
    require_output(evaluator, output, ForecastOutput)
    order = output.forecasts.index.argsort()
    tables = {
        name: as_floats(getattr(output, name), argument=name)[order]
        for name in ("forecasts", "realized", "benchmark")
    }
    if against_zero:
        tables["benchmark"] = np.zeros_like(tables["realized"])
    candidates = np.ones(tables["realized"].shape, dtype=bool)
    if output.meta.get("panel"):  # An asset that is not listed is not missing.
        candidates = np.isfinite(tables["forecasts"]) | np.isfinite(tables["realized"])
    used, counts = common_cells(tables, candidates, output.method)
    forecasts, realized, benchmark = (np.where(used, table, 0.0) for table in tables.values())
    return _Cells(output.forecasts.index[order], forecasts, realized, benchmark, used, counts)


def _centred_ranks(table: Floats, used: Bools) -> Floats:
    ranks = pd.DataFrame(table).where(used).rank(axis="columns").to_numpy()
    return np.where(used, ranks - (used.sum(axis=1, keepdims=True) + 1) / 2, 0.0)
