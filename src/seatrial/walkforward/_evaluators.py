"""Scores for the drivers' outputs."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from seatrial._arguments import require_number
from seatrial._arrays import Bools, Floats
from seatrial._errors import Caution, require_choice
from seatrial._series.returns import sharpe_ratio
from seatrial.walkforward._frequency import length_of_year
from seatrial.walkforward._inputs import as_floats
from seatrial.walkforward._outputs import (
    ForecastOutput,
    PanelWeightsOutput,
    PricingOutput,
    WeightsOutput,
)
from seatrial.walkforward._results import result_row
from seatrial.walkforward.capabilities import TO_FORECAST, TO_PRICING, TO_WEIGHTS


@dataclass(frozen=True)
class SharpeEvaluator:
    """The annualised Sharpe ratio of a weights output, as the metric ``sharpe``.

    It is mean / sd × √P with ddof 1, and NaN with fewer than two returns or no variation.

    Parameters
    ----------
    periods_per_year : float, optional
        P. By default it follows from the output's dates: 252 for business days, holidays or not,
        365, 52, 12, 4 or 1. Other calendars and overlapping targets need it to be given.
    """

    requires: ClassVar[set[str]] = {TO_WEIGHTS}

    periods_per_year: float | None = None

    def __post_init__(self) -> None:
        if self.periods_per_year is not None:
            require_number(self.periods_per_year, "periods_per_year", "(0, inf)")

    def evaluate(self, oos_output: WeightsOutput | PanelWeightsOutput) -> pd.DataFrame:
        """Return one row, dated at the output's last date."""
        _require_output(self, oos_output, WeightsOutput, PanelWeightsOutput)
        returns = oos_output.strategy_returns().sort_index()
        if returns.empty:
            raise ValueError(f"{oos_output.method}: the output is empty; it has no date to score.")
        value = math.nan
        if len(returns) > 1:
            periods = self.periods_per_year or length_of_year(
                returns.index, oos_output.meta, oos_output.horizon
            )
            value = sharpe_ratio(np.asarray(returns), periods)
        return result_row(oos_output, returns.index[-1], "sharpe", value)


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
    """

    requires: ClassVar[set[str]] = {TO_FORECAST}

    benchmark: Literal["historical", "zero"] = "historical"

    def __post_init__(self) -> None:
        require_choice(self.benchmark, ("historical", "zero"), argument="benchmark")

    def evaluate(self, oos_output: ForecastOutput) -> pd.DataFrame:
        """Return one row, dated at the output's last origin."""
        _require_output(self, oos_output, ForecastOutput)
        tables = {
            name: as_floats(getattr(oos_output, name), argument=name)
            for name in ("forecasts", "realized", "benchmark")
        }
        if self.benchmark == "zero":
            tables["benchmark"] = np.zeros_like(tables["realized"])
        candidates = np.ones(tables["realized"].shape, dtype=bool)
        used, counts = _common_cells(tables, candidates, oos_output.method)
        forecasts, realized, benchmark = (table[used] for table in tables.values())
        to_beat = np.square(realized - benchmark).sum()
        value = 100 * (1 - np.square(realized - forecasts).sum() / to_beat) if to_beat else math.nan
        date = oos_output.forecasts.index.max()
        return result_row(oos_output, date, "oos_r2_pct", value, **counts)


@dataclass(frozen=True)
class CrossSectionalR2Evaluator:
    """How well mean predictions line up with mean returns across assets, as ``xs_r2``.

    It is the R², as a fraction, of a regression with intercept of each asset's mean realised
    return on its mean prediction, both over the cells where the two are finite. The row also has
    ``n_obs``, ``n_dropped`` and the regression's ``slope``. R² is blind to the sign of that slope
    and is always 1 for two assets, so both cases come with a warning.
    """

    requires: ClassVar[set[str]] = {TO_PRICING}

    def evaluate(self, oos_output: PricingOutput) -> pd.DataFrame:
        """Return one row, dated at the output's last date."""
        _require_output(self, oos_output, PricingOutput)
        tables = {
            name: as_floats(getattr(oos_output, name), argument=name)
            for name in ("predicted", "realized")
        }
        candidates = np.isfinite(tables["predicted"]) | np.isfinite(tables["realized"])
        used, counts = _common_cells(tables, candidates, oos_output.method)
        scored = used.any(axis=0)
        predicted, realized = (
            table[:, scored].mean(axis=0, where=used[:, scored]) for table in tables.values()
        )
        r2, slope = _regress(realized, predicted)
        if slope < 0:
            warnings.warn(
                f"{oos_output.method}: the slope is negative ({slope:.3g}), so xs_r2={r2:.3g} "
                "measures how well the model ranks the assets backwards.",
                Caution,
                stacklevel=2,
            )
        if len(realized) == 2:
            warnings.warn(
                f"{oos_output.method}: a line fits any two assets, so xs_r2 says nothing.",
                Caution,
                stacklevel=2,
            )
        date = oos_output.predicted.index.max()
        return result_row(oos_output, date, "xs_r2", r2, **counts, slope=slope)


def _require_output(evaluator: object, output: object, *kinds: type) -> None:
    if not isinstance(output, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise TypeError(
            f"{type(evaluator).__name__} requires a {wanted}, not {type(output).__name__}."
        )


def _common_cells(
    tables: dict[str, Floats], candidates: Bools, method: str
) -> tuple[Bools, dict[str, int]]:
    """Mark the cells that are finite in every table, so that all are scored on the same ones."""
    finite = {name: np.isfinite(table) for name, table in tables.items()}
    used = np.logical_and.reduce(list(finite.values()))
    n_candidates, n_obs = int(candidates.sum()), int(used.sum())
    if not n_candidates:
        raise ValueError(f"{method}: the output is empty; it has no candidate cells to score.")
    if 2 * n_obs < n_candidates:
        gaps = {name: int((candidates & ~cells).sum()) for name, cells in finite.items()}
        causes = ", ".join(f"{count} in {name}" for name, count in gaps.items() if count)
        hint = " See skipna in backtest_forecast." if gaps.get("benchmark") else ""
        raise ValueError(
            f"{method}: {n_candidates - n_obs} of {n_candidates} cells would be dropped as missing "
            f"or non-finite ({causes}). A score without more than half would mislead.{hint}"
        )
    return used, {"n_obs": n_obs, "n_dropped": n_candidates - n_obs}


def _regress(y: Floats, x: Floats) -> tuple[float, float]:
    """Return the R² and the slope of a least-squares line."""
    if _is_constant(y):
        return math.nan, math.nan
    if _is_constant(x):
        return 0.0, math.nan
    x, y = x - x.mean(), y - y.mean()
    return float((x @ y) ** 2 / ((x @ x) * (y @ y))), float((x @ y) / (x @ x))


def _is_constant(means: Floats) -> bool:
    # Means of one constant over different numbers of dates differ by rounding.
    return bool(np.ptp(means) <= 1e-13 * np.abs(means).max())
