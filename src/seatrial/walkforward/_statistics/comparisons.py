"""Whether one series beats another by more than chance, and what many such tests allow."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from seatrial._arguments import require_count, require_number
from seatrial._arrays import Bools, Floats
from seatrial._errors import require_choice
from seatrial._series.returns import sharpe_ratio
from seatrial._stats.serial import long_run_variance, t_of_mean
from seatrial.walkforward._statistics.samples import one_series, paired, paired_returns


@dataclass(frozen=True)
class SharpeDiffResult:
    """Two Sharpe ratios for one period (ddof 1), and the two-sided test that they are equal.

    Examples
    --------
    >>> from seatrial.walkforward import sharpe_diff_test
    >>> round(sharpe_diff_test([0.03, -0.01, 0.01], [0.01, 0.0, -0.02]).sharpe_a, 3)
    0.5
    """

    sharpe_a: float
    sharpe_b: float
    z_stat: float
    p_value: float
    n_obs: int


@dataclass(frozen=True)
class ClarkWestResult:
    """Two mean squared errors, and the one-sided test that the model forecasts better.

    Examples
    --------
    >>> from seatrial.walkforward import clark_west_test
    >>> result = clark_west_test([0.2, -0.2, 0.2], [0.1, -0.1, 0.3], [0.0, 0.0, 0.0])
    >>> round(result.mspe_model, 3), round(result.mspe_benchmark, 3)
    (0.01, 0.04)
    """

    mspe_benchmark: float
    mspe_model: float
    t_stat: float
    p_value: float
    n_obs: int


@dataclass(frozen=True, eq=False)
class MultipleTestResult:
    """Which of a family of tests still reject, and their adjusted p-values, in the order given.

    Examples
    --------
    >>> from seatrial.walkforward import adjust_pvalues
    >>> adjust_pvalues([0.001, 0.04, 0.5]).rejected.tolist()
    [True, False, False]
    """

    method: str
    alpha: float
    n_tests: int
    rejected: Bools
    adjusted_p: Floats


def newey_west_lrv(x: ArrayLike, lags: int = 0) -> float:
    """Return the long-run variance of a series, with Bartlett's weights on `lags` lags.

    Autocovariances are divided by the number of values. Missing values are left out.

    References
    ----------
    Newey and West (1987), "A simple, positive semi-definite, heteroskedasticity and autocorrelation
    consistent covariance matrix", Econometrica.

    Examples
    --------
    >>> from seatrial.walkforward import newey_west_lrv
    >>> round(newey_west_lrv([1.0, 3.0]), 9)
    1.0
    """
    return long_run_variance(paired(x=x)[0], require_count(lags, "lags", least=0))


def sharpe_diff_test(a: ArrayLike, b: ArrayLike) -> SharpeDiffResult:
    """Test that two series of excess returns have one Sharpe ratio.

    This is Jobson and Korkie's test with Memmel's correction, which takes returns to be normal
    and independent over time. Periods that either series lacks are left out.

    References
    ----------
    Jobson and Korkie (1981), "Performance hypothesis testing with the Sharpe and Treynor measures",
    Journal of Finance.

    Memmel (2003), "Performance hypothesis testing with the Sharpe ratio", Finance Letters.

    Examples
    --------
    >>> from seatrial.walkforward import sharpe_diff_test
    >>> result = sharpe_diff_test([0.02, 0.0, 0.03, -0.01], [0.01, -0.02, 0.0, 0.02])
    >>> result.p_value < 0.05
    False
    """
    first, second = paired_returns(a=a, b=b, any_unit=True)
    n = _require_periods(first)
    one, other = sharpe_ratio(first, 1.0), sharpe_ratio(second, 1.0)
    z = one - other
    if math.isfinite(z):
        rho = float(np.corrcoef(first, second)[0, 1])
        variance = 2 * (1 - rho) + (one**2 + other**2) / 2 - one * other * rho**2
        # Beside a levered copy of itself, a series leaves rounding over rounding.
        z = z / math.sqrt(variance / n) if variance > 1e-14 else 0.0
    return SharpeDiffResult(one, other, z, float(2 * special.ndtr(-abs(z))), n)


def clark_west_test(
    realized: ArrayLike, forecast: ArrayLike, benchmark: ArrayLike, *, nw_lags: int = 0
) -> ClarkWestResult:
    """Test that a forecast beats a benchmark which its model nests, after Clark and West.

    Periods that any series lacks are left out. A forecast that equals the benchmark gives NaN.

    Parameters
    ----------
    realized, forecast, benchmark : array-like of shape (n_periods,)
    nw_lags : int, default 0
        Lags of serial correlation to allow for. Targets of h periods need at least h − 1.

    References
    ----------
    Clark and West (2007), "Approximately normal tests for equal predictive accuracy in nested
    models", Journal of Econometrics.

    Examples
    --------
    >>> import numpy as np
    >>> from seatrial.walkforward import clark_west_test
    >>> realized = np.array([0.02, -0.01, 0.03, -0.02])
    >>> clark_west_test(realized, realized / 2, np.zeros(4)).p_value < 0.05
    True
    """
    outcome, model, rival = paired(realized=realized, forecast=forecast, benchmark=benchmark)
    n, lags = _require_periods(outcome), require_count(nw_lags, "nw_lags", least=0)
    errors = (float(np.mean((outcome - each) ** 2)) for each in (rival, model))
    t = t_of_mean(adjusted_gain(outcome, model, rival), lags)
    return ClarkWestResult(next(errors), next(errors), t, float(special.ndtr(-t)), n)


def adjusted_gain(realized: Floats, forecast: Floats, benchmark: Floats) -> Floats:
    """Return the squared error saved, with the noise of estimating the larger model given back."""
    return 2 * (realized - benchmark) * (forecast - benchmark)


def adjust_pvalues(
    p_values: ArrayLike, *, method: str = "bhy", alpha: float = 0.05
) -> MultipleTestResult:
    """Allow for having run many tests, however they depend on one another.

    Parameters
    ----------
    p_values : array-like of shape (n_tests,)
    method : {"bhy", "holm", "bonferroni"}, default "bhy"
        Benjamini and Yekutieli's rule bounds the expected share of discoveries that are false.
        The other two bound the chance of any false one.
    alpha : float, default 0.05
        That bound.

    References
    ----------
    Benjamini and Yekutieli (2001), "The control of the false discovery rate in multiple testing
    under dependency", Annals of Statistics.

    Holm (1979), "A simple sequentially rejective multiple test procedure", Scandinavian Journal of
    Statistics.

    Examples
    --------
    >>> from seatrial.walkforward import adjust_pvalues
    >>> adjust_pvalues([0.04, 0.01], method="holm").adjusted_p
    array([0.04, 0.02])
    """
    from scipy.stats import false_discovery_control

    require_choice(method, ("bhy", "holm", "bonferroni"), argument="method")
    alpha, p = require_number(alpha, "alpha", "(0, 1)"), one_series(p_values, "p_values")
    if not len(p):
        raise ValueError("p_values is empty.")
    if len(strays := np.flatnonzero(~((p >= 0) & (p <= 1)))):
        raise ValueError(f"p_values[{strays[0]}] is {p[strays[0]]}, which is not from 0 to 1.")
    adjusted = p * len(p)
    if method == "bhy":
        adjusted = np.atleast_1d(false_discovery_control(p, method="by"))
    elif method == "holm":
        order = p.argsort()
        adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    adjusted = adjusted.clip(max=1.0)
    return MultipleTestResult(method, alpha, len(p), adjusted <= alpha, adjusted)


def _require_periods(series: Floats) -> int:
    if len(series) < 2:
        raise ValueError(f"The test needs 2 periods that every series has, and got {len(series)}.")
    return len(series)
