"""Performance figures of one series of returns or positions.

Returns are simple, finite and above -1, and compound geometrically. Standard deviations have
ddof 1 and are scaled by the square root of ``periods_per_year``, with no allowance for
autocorrelation. The position before the first bar is 0.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from seatrial._arguments import require_count, require_number
from seatrial._arrays import Floats
from seatrial._series.returns import drawdown, equity, mean_and_sd, sharpe_of_moments
from seatrial._stats.performance import expected_best, probabilistic_sharpe
from seatrial.holdout._arguments import NON_NEGATIVE, POSITIVE, as_positions, as_prices, as_returns

__all__ = [
    "annualized_return",
    "annualized_volatility",
    "deflated_sharpe_ratio",
    "equity_curve",
    "hit_rate",
    "max_drawdown",
    "probabilistic_sharpe_ratio",
    "sharpe",
    "strategy_returns",
    "total_return",
    "trade_count",
    "turnover",
]

TRADE_TOLERANCE = 1e-12


def strategy_returns(positions: ArrayLike, prices: ArrayLike, fees: float = 0.0) -> Floats:
    """Return the net return of holding each position until the next bar.

    Parameters
    ----------
    positions, prices : array-like of shape (n_bars,)
        At least two bars. The last position earns nothing and pays nothing.
    fees : float, default 0.0
        The cost of one unit of turnover: 0.001 is ten basis points.

    Returns
    -------
    ndarray of shape (n_bars - 1,)

    Examples
    --------
    >>> from seatrial.holdout import strategy_returns
    >>> strategy_returns([1, -1, 0], [100, 110, 99], fees=0.01).round(2)
    array([0.09, 0.08])
    """
    held, levels = as_positions(positions, min_length=2), as_prices(prices, min_length=2)
    if len(held) != len(levels):
        raise ValueError(f"There are {len(held)} positions for {len(levels)} prices.")
    return net_returns(held, levels, require_number(fees, "fees", NON_NEGATIVE))


def equity_curve(returns: ArrayLike) -> Floats:
    """Return the value of one unit of capital after each return, with no leading 1.

    Examples
    --------
    >>> from seatrial.holdout.metrics import equity_curve
    >>> equity_curve([0.5, -0.5]).tolist()
    [1.5, 0.75]
    """
    return equity(as_returns(returns))


def total_return(returns: ArrayLike) -> float:
    """Return the compounded return of the whole series.

    Examples
    --------
    >>> from seatrial.holdout.metrics import total_return
    >>> total_return([0.5, -0.5])
    -0.25
    """
    return float(equity_curve(returns)[-1]) - 1.0


def annualized_return(returns: ArrayLike, periods_per_year: float) -> float:
    """Return the compounded return per year; infinity if that is too large for a float.

    Examples
    --------
    >>> from seatrial.holdout.metrics import annualized_return
    >>> round(annualized_return([0.01] * 6, periods_per_year=12), 4)
    0.1268
    """
    curve = equity_curve(returns)
    periods = require_number(periods_per_year, "periods_per_year", POSITIVE)
    return annualize_growth(float(curve[-1]), len(curve), periods)


def annualized_volatility(returns: ArrayLike, periods_per_year: float) -> float:
    """Return the standard deviation of two or more returns, scaled to a year.

    Examples
    --------
    >>> from seatrial.holdout.metrics import annualized_volatility
    >>> round(annualized_volatility([-0.01, 0.0, 0.01], periods_per_year=4), 4)
    0.02
    """
    _, sd = mean_and_sd(as_returns(returns, min_length=2))
    return sd * math.sqrt(require_number(periods_per_year, "periods_per_year", POSITIVE))


def sharpe(returns: ArrayLike, periods_per_year: float, risk_free_rate: float = 0.0) -> float:
    """Return the annualised Sharpe ratio of two or more returns.

    It is 0.0 if they vary by no more than rounding. ``risk_free_rate`` is annual, and is spread
    evenly over the periods.

    Examples
    --------
    >>> from seatrial.holdout import sharpe
    >>> sharpe([0.001] * 100, 252)
    0.0
    """
    mean, sd = mean_and_sd(as_returns(returns, min_length=2))
    periods = require_number(periods_per_year, "periods_per_year", POSITIVE)
    excess = mean - require_number(risk_free_rate, "risk_free_rate") / periods
    return sharpe_of_moments(excess, sd, periods) if sd else 0.0


def probabilistic_sharpe_ratio(
    ratio: float,
    n_returns: int,
    periods_per_year: float,
    *,
    skew: float = 0.0,
    kurtosis: float = 3.0,
    benchmark: float = 0.0,
) -> float:
    """Return Bailey and López de Prado's confidence that a Sharpe ratio is above a benchmark.

    Both ratios are annualised, and the returns are taken to be independent. See "The Sharpe Ratio
    Efficient Frontier" (Journal of Risk, 2012).

    Examples
    --------
    >>> from seatrial.holdout import probabilistic_sharpe_ratio
    >>> round(probabilistic_sharpe_ratio(1.585, 24, 12, skew=-2.448, kurtosis=10.164), 3)
    0.913
    """
    year = math.sqrt(require_number(periods_per_year, "periods_per_year", POSITIVE))
    return probabilistic_sharpe(
        require_number(ratio, "ratio") / year,
        require_count(n_returns, "n_returns", least=2),
        require_number(skew, "skew"),
        require_number(kurtosis, "kurtosis", "[1, inf)"),
        require_number(benchmark, "benchmark") / year,
    )


def deflated_sharpe_ratio(
    ratio: float,
    n_returns: int,
    periods_per_year: float,
    *,
    trials: int,
    variance: float,
    skew: float = 0.0,
    kurtosis: float = 3.0,
) -> float:
    """Return the confidence that a Sharpe ratio is above the best that luck gives in `trials`.

    `variance` is that of the trials' annualised ratios. See Bailey and López de Prado, "The
    Deflated Sharpe Ratio" (Journal of Portfolio Management, 2014).

    Examples
    --------
    >>> from seatrial.holdout import deflated_sharpe_ratio
    >>> tried = {"trials": 100, "variance": 0.5}
    >>> round(deflated_sharpe_ratio(2.5, 1250, 250, skew=-3, kurtosis=10, **tried), 3)
    0.9
    """
    best = expected_best(
        require_count(trials, "trials"), require_number(variance, "variance", NON_NEGATIVE)
    )
    return probabilistic_sharpe_ratio(
        ratio, n_returns, periods_per_year, skew=skew, kurtosis=kurtosis, benchmark=best
    )


def max_drawdown(returns: ArrayLike) -> float:
    """Return the largest fall from a peak, as a non-negative fraction; the first peak is 1.

    Examples
    --------
    >>> from seatrial.holdout import max_drawdown
    >>> max_drawdown([-0.5, 0.5])
    0.5
    """
    return float(drawdown(equity_curve(returns)).max())


def hit_rate(returns: ArrayLike) -> float:
    """Return the share of the non-zero returns that are positive, or NaN if all are zero.

    Examples
    --------
    >>> from seatrial.holdout.metrics import hit_rate
    >>> hit_rate([0.02, 0.0, -0.01, 0.0])
    0.5
    """
    values = as_returns(returns)
    active = int(np.count_nonzero(values))
    return int(np.count_nonzero(values > 0)) / active if active else math.nan


def turnover(positions: ArrayLike) -> float:
    """Return the sum of absolute changes in position, with the opening and no closing trade.

    Examples
    --------
    >>> from seatrial.holdout.metrics import turnover
    >>> turnover([1, 1, -1])
    3.0
    """
    return float(trade_sizes(as_positions(positions)).sum())


def trade_count(positions: ArrayLike, tolerance: float = TRADE_TOLERANCE) -> int:
    """Return the number of changes in position above ``tolerance``, the opening one included.

    Examples
    --------
    >>> from seatrial.holdout.metrics import trade_count
    >>> trade_count([1, 1, -1])
    2
    """
    changes = trade_sizes(as_positions(positions))
    return int(np.count_nonzero(changes > require_number(tolerance, "tolerance", NON_NEGATIVE)))


def price_returns(prices: Floats) -> Floats:
    returns = prices[1:] / prices[:-1]
    returns -= 1.0
    return returns


def net_returns(positions: Floats, prices: Floats, fees: float) -> Floats:
    returns = price_returns(prices)
    returns *= positions[:-1]
    return returns - fees * trade_sizes(positions[:-1]) if fees else returns


def annualize_growth(growth: float, n_returns: int, periods_per_year: float) -> float:
    # Not numpy's power, whose last bit depends on the processor and on the size of the batch.
    try:
        return math.pow(growth, periods_per_year / n_returns) - 1.0
    except OverflowError:
        return math.inf


def trade_sizes(positions: Floats) -> Floats:
    sizes = positions.copy()
    sizes[1:] -= positions[:-1]
    return np.abs(sizes, out=sizes)
