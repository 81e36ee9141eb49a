"""Scores for weights, from what they earned alone."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from seatrial._arguments import require_count, require_number
from seatrial._series.returns import sharpe_of_moments, sharpe_ratio
from seatrial.walkforward._evaluators.reading import require_output
from seatrial.walkforward._frequency import length_of_year
from seatrial.walkforward._outputs import PanelWeightsOutput, WeightsOutput
from seatrial.walkforward._results import result_rows
from seatrial.walkforward._statistics.economic_value import certainty_equivalent
from seatrial.walkforward.capabilities import TO_WEIGHTS

Portfolio = WeightsOutput | PanelWeightsOutput


class PortfolioEvaluator:
    """What the evaluators of weights share. Each option means the same wherever it is found."""

    requires: ClassVar[set[str]] = {TO_WEIGHTS}

    def __post_init__(self) -> None:
        options = vars(self)
        if options.get("periods_per_year") is not None:
            require_number(options["periods_per_year"], "periods_per_year", "(0, inf)")
        require_count(options.get("nw_lags", 0), "nw_lags", least=0)
        for name in options.keys() & {"gamma", "mar"}:
            require_number(options[name], name)

    def evaluate(self, oos_output: Portfolio) -> pd.DataFrame:
        """Return a row for each metric, dated at the output's last date."""
        returns = self._returns(oos_output)
        scores = self._score(returns, oos_output)
        return result_rows(oos_output, returns.index[-1], list(scores), list(scores.values()))

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        raise NotImplementedError

    def _returns(self, output: Portfolio) -> pd.Series[float]:
        require_output(self, output, WeightsOutput, PanelWeightsOutput)
        returns = output.strategy_returns().sort_index()
        if returns.empty:
            raise ValueError(f"{output.method}: the output is empty; it has no date to score.")
        return returns

    def _year(self, returns: pd.Series[float], output: Portfolio) -> float:
        return length_of_year(output, returns.index, vars(self)["periods_per_year"])


@dataclass(frozen=True)
class SharpeEvaluator(PortfolioEvaluator):
    """The annualised Sharpe ratio of a weights output, as the metric ``sharpe``.

    It is mean / sd × √P with ddof 1, and NaN with fewer than two returns or no variation.

    Parameters
    ----------
    periods_per_year : float, optional
        The view's rows in a year, which over its horizon is P. By default it follows from the
        output's dates: 252 for business days, holidays or not, 365, 52, 12, 4 or 1. Dates on no
        calendar need it to be given.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import SharpeEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> SharpeEvaluator().evaluate(output)["value"].round(3).tolist()
    [1.732]
    """

    periods_per_year: float | None = None

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        if len(returns) < 2:
            return {"sharpe": math.nan}
        return {"sharpe": sharpe_ratio(np.asarray(returns), self._year(returns, output))}


@dataclass(frozen=True)
class MeanReturnEvaluator(PortfolioEvaluator):
    """The mean return times P, as ``mean_return``. See `SharpeEvaluator` for P.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import MeanReturnEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> MeanReturnEvaluator().evaluate(output)["value"].round(3).tolist()
    [0.12]
    """

    periods_per_year: float | None = None

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        return {"mean_return": returns.mean() * self._year(returns, output)}


@dataclass(frozen=True)
class SortinoEvaluator(PortfolioEvaluator):
    """The mean return above `mar`, over the root mean square shortfall, × √P, as ``sortino``.

    Dates without a shortfall count as 0, and with no shortfall at all it is NaN.

    Parameters
    ----------
    mar : float, default 0
        The least acceptable return for one target.
    periods_per_year : float, optional
        As for `SharpeEvaluator`.

    References
    ----------
    Sortino and Price (1994), "Performance measurement in a downside risk framework", Journal of
    Investing.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import SortinoEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> SortinoEvaluator().evaluate(output)["value"].round(3).tolist()
    [6.0]
    """

    mar: float = 0.0
    _: KW_ONLY
    periods_per_year: float | None = None

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        if len(returns) < 2:
            return {"sortino": math.nan}
        above = returns.to_numpy() - self.mar
        downside = math.sqrt(np.mean(above.clip(max=0) ** 2))
        return {"sortino": sharpe_of_moments(above.mean(), downside, self._year(returns, output))}


@dataclass(frozen=True)
class CEQEvaluator(PortfolioEvaluator):
    """The `certainty_equivalent` at risk aversion `gamma`, as ``ceq``. It is not annualised.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import CEQEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> CEQEvaluator(gamma=3).evaluate(output)["value"].round(4).tolist()
    [0.0096]
    """

    gamma: float = 1.0

    def _score(self, returns: pd.Series[float], output: Portfolio) -> dict[str, float]:
        return {"ceq": certainty_equivalent(returns, self.gamma)}


@dataclass(frozen=True)
class StrategyReturnEvaluator(PortfolioEvaluator):
    """What each decision earned before costs, as ``strategy_return``.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import StrategyReturnEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> StrategyReturnEvaluator().evaluate(output)["value"].round(3).tolist()
    [0.03, -0.01, 0.01]
    """

    def evaluate(self, oos_output: Portfolio) -> pd.DataFrame:
        """Return one row for each decision date."""
        returns = self._returns(oos_output)
        return result_rows(oos_output, returns.index, "strategy_return", returns.to_numpy())


@dataclass(frozen=True)
class ExposureEvaluator(PortfolioEvaluator):
    """The shape of the portfolio on each date.

    ``gross_leverage``, ``net_exposure`` and ``hhi`` sum the weights' sizes, values and squares.
    ``turnover`` sums the sizes of their changes, starting from cash. It ignores the drift of
    prices, which `simulate_weights` counts.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> from seatrial.walkforward import ExposureEvaluator
    >>> dates = pd.date_range("2020-01-31", periods=5, freq="ME")
    >>> view = wf.TimeSeriesView(pd.DataFrame({"fund": [0, 0, 0.03, -0.01, 0.01]}, dates))
    >>> folds = wf.WalkForwardSplitter(min_train=1, test_size=3)
    >>> output = wf.backtest(wf.baselines.EqualWeight(), view, folds, method="hold")
    >>> ExposureEvaluator().evaluate(output).query("metric == 'turnover'")["value"].tolist()
    [1.0, 0.0, 0.0]
    """

    def evaluate(self, oos_output: Portfolio) -> pd.DataFrame:
        """Return four rows for each decision date."""
        require_output(self, oos_output, WeightsOutput, PanelWeightsOutput)
        table = oos_output.weights
        wide = (table.unstack(fill_value=0) if isinstance(table, pd.Series) else table).sort_index()
        weights = wide.to_numpy(np.float64)
        terms = {
            "gross_leverage": np.abs(weights),
            "net_exposure": weights,
            "turnover": np.abs(np.diff(weights, axis=0, prepend=0.0)),
            "hhi": weights**2,
        }
        values = np.column_stack([each.sum(axis=1) for each in terms.values()]).ravel()
        return result_rows(oos_output, wide.index.repeat(len(terms)), [*terms] * len(wide), values)
