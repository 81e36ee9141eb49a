"""Scores for weights, beside factors or a benchmark.

Both are joined to the strategy's returns by date, and those are dated at the decision.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass

import pandas as pd

from seatrial._arrays import Floats
from seatrial._frames import require_columns
from seatrial._series.returns import mean_and_sd, sharpe_ratio
from seatrial._series.units import require_returns
from seatrial._stats.means import ratio
from seatrial._words import show_label
from seatrial.walkforward._evaluators.portfolios import Portfolio, PortfolioEvaluator
from seatrial.walkforward._frequency import overlap_lags
from seatrial.walkforward._statistics.factor_models import alpha_regression
from seatrial.walkforward._statistics.samples import as_dated_floats, joined, misdating


@dataclass(frozen=True, eq=False)
class AlphaEvaluator(PortfolioEvaluator):
    """The strategy's `alpha_regression`: its intercept × P as ``alpha_ann``, and ``alpha_t``.

    Parameters
    ----------
    factors : DataFrame
        The factors' excess returns over each decision's target, dated at the decision. With a
        horizon of 1, that is ``factor_returns.shift(-1)``.
    nw_lags : int, default 0
        Lags of Newey and West's errors. Overlapping targets turn 0 into their overlap.
    periods_per_year : float, optional
        As for `SharpeEvaluator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import AlphaEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> market = pd.Series([0.01, -0.01, 0.0], dates[1:4])  # Dated at the decision.
    >>> float(AlphaEvaluator(market.to_frame()).evaluate(output)["value"].round(3)[0])
    0.12
    """

    factors: pd.DataFrame
    _: KW_ONLY
    nw_lags: int = 0
    periods_per_year: float | None = None

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        y, x = _beside(returns, as_dated_floats(self.factors, "factors"), output, "factors")
        lags = self.nw_lags or overlap_lags(output)
        fit = alpha_regression(pd.Series(y), pd.DataFrame(x), nw_lags=lags)
        return {"alpha_ann": fit.alpha * self._year(returns, output), "alpha_t": fit.alpha_t}


@dataclass(frozen=True, eq=False)
class TreynorEvaluator(PortfolioEvaluator):
    """The mean return × P over the beta on the market, as ``treynor``.

    Parameters
    ----------
    factors, nw_lags, periods_per_year
        As for `AlphaEvaluator`. The lags do not change a beta.
    market : str, optional
        The one column of `factors` that is used. The default is the first.

    References
    ----------
    Treynor (1965), "How to rate management of investment funds", Harvard Business Review.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import TreynorEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> market = pd.Series([0.01, -0.01, 0.0], dates[1:4])  # Dated at the decision.
    >>> TreynorEvaluator(market.to_frame()).evaluate(output)["value"].round(3).tolist()
    [0.06]
    """

    factors: pd.DataFrame
    _: KW_ONLY
    market: Hashable = None
    nw_lags: int = 0
    periods_per_year: float | None = None

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        factors = as_dated_floats(self.factors, "factors")
        market = factors.columns[0] if self.market is None else self.market
        require_columns(factors, {"market": [market]}, argument="factors")
        y, x = _beside_one(returns, factors[market], output, "factors")
        beta = alpha_regression(pd.Series(y), pd.DataFrame(x)).betas[0]
        return {"treynor": float(ratio(y.mean() * self._year(returns, output), beta))}


@dataclass(frozen=True, eq=False)
class InformationRatioEvaluator(PortfolioEvaluator):
    """The Sharpe ratio of the returns less a benchmark's, as ``information_ratio``.

    Parameters
    ----------
    benchmark : Series
        Its return over each decision's target, dated at the decision, as another output's
        ``strategy_returns()`` are.
    periods_per_year : float, optional
        As for `SharpeEvaluator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import InformationRatioEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> market = pd.Series([0.01, -0.01, 0.0], dates[1:4])  # Dated at the decision.
    >>> InformationRatioEvaluator(market).evaluate(output)["value"].round(3).tolist()
    [3.464]
    """

    benchmark: pd.Series[float]
    _: KW_ONLY
    periods_per_year: float | None = None

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        ours, theirs = _beside_one(returns, self.benchmark, output, "benchmark")
        return {"information_ratio": sharpe_ratio(ours - theirs, self._year(returns, output))}


@dataclass(frozen=True, eq=False)
class M2Evaluator(PortfolioEvaluator):
    """The mean excess return × P that the strategy earns at a benchmark's volatility, as ``m2``.

    The parameters are those of `InformationRatioEvaluator`.

    References
    ----------
    Modigliani and Modigliani (1997), "Risk-adjusted performance", Journal of Portfolio Management.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import M2Evaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> market = pd.Series([0.01, -0.01, 0.0], dates[1:4])  # Dated at the decision.
    >>> M2Evaluator(market).evaluate(output)["value"].round(3).tolist()
    [0.06]
    """

    benchmark: pd.Series[float]
    _: KW_ONLY
    periods_per_year: float | None = None

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        ours, theirs = _beside_one(returns, self.benchmark, output, "benchmark")
        if len(ours) < 2:
            return {"m2": math.nan}
        scaled = sharpe_ratio(ours, 1.0) * mean_and_sd(theirs)[1]
        return {"m2": scaled * self._year(returns, output)}


def _beside_one(
    returns: pd.Series[float], series: pd.Series[float], output: Portfolio, argument: str
) -> tuple[Floats, Floats]:
    """Do `_beside` for one series, whose unit changes the score."""
    table = as_dated_floats(series, argument)
    if table.shape[1] != 1:
        raise ValueError(f"{argument} must be one series, but has {table.shape[1]} columns.")

    def locate(row: int | None, _: int) -> str:
        return argument if row is None else f"{argument} on {show_label(table.index[row])}"

    require_returns(table.to_numpy(), pd.DatetimeIndex([]), locate, log=False)
    ours, theirs = _beside(returns, table, output, argument)
    return ours, theirs[:, 0]


def _beside(
    returns: pd.Series[float], table: pd.DataFrame, output: Portfolio, argument: str
) -> tuple[Floats, Floats]:
    """Return the strategy's returns and the table's on the dates that they share."""
    y, x = joined(returns.to_frame(), table, argument=argument)
    if found := misdating(y[:, 0], x, argument):
        shift, signs = found
        warnings.warn(
            f"{output.method}: the {signs} Its returns are dated at the decision, so pass "
            f"{argument}.shift({shift}).",
            stacklevel=4,
        )
    return y[:, 0], x
