"""Whether returns beat zero, and beat holding, by more than luck."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from seatrial._arrays import Floats
from seatrial._series.returns import mean_and_sd, sharpe_ratio
from seatrial._stats.means import z_score
from seatrial._stats.serial import newey_west_error, newey_west_lags

_FEWEST_TERMS = 4
_MOST_PERSISTENT = 0.97


@dataclass(frozen=True)
class ZTest:
    """A figure tested against zero from above: on Student's t, which by default is the normal."""

    value: float
    error: float
    freedom: float = math.inf

    def interval(self) -> tuple[float, float]:
        """Return the two-sided 95% interval."""
        half = self._margin(0.025)
        return self.value - half, self.value + half

    def p_value(self, trials: float = 1) -> float:
        """Return the chance that the best of `trials` independent null results looks as good."""
        if not self.error:
            return 0.0 if self.value > 0 else 1.0
        p = float(special.stdtr(self.freedom, -self.value / self.error))
        # 1 - (1 - p)^trials, in a form that keeps the digits of a small p.
        return 0.0 - math.expm1(trials * math.log1p(-p)) if p < 1 else 1.0

    def hurdle(self, level: float, trials: float) -> float:
        """Return the value at which `p_value` would equal `level`, were the error the same."""
        return self._margin(-math.expm1(math.log1p(-level) / trials))

    def _margin(self, alpha: float) -> float:
        return -float(special.stdtrit(self.freedom, alpha)) * self.error


def mean_test(terms: Floats) -> ZTest:
    """Return the mean of a series, with an error that holds under autocorrelation.

    The first-order autocorrelation is filtered out and put back, as Andrews and Monahan do. What
    is left is measured by its slowest cosines, as Lazarus, Lewis, Stock and Watson do, and their
    number gives the degrees of freedom.
    """
    n, mean = len(terms), float(terms.mean())
    if n < _FEWEST_TERMS:
        return ZTest(mean, math.inf)
    deviations = terms - mean
    if not (squares := deviations @ deviations):
        return ZTest(mean, 0.0)
    rho = float(deviations[1:] @ deviations[:-1] / squares)
    # The estimate falls short in a small sample, by Kendall's amount.
    rho = min(max(rho + (1 + 3 * rho) / n, 0.0), _MOST_PERSISTENT)
    freedom = round(0.6 * n ** (2 / 3))
    cosines = fft.dct(deviations[1:] - rho * deviations[:-1], norm="ortho")[1 : freedom + 1]
    return ZTest(mean, float(math.sqrt(np.mean(cosines**2) / n) / (1 - rho)), freedom)


def sharpe_test(returns: Floats, periods_per_year: float) -> ZTest:
    """Return the annualised Sharpe ratio, with an error for skew, fat tails and autocorrelation.

    Returns that do not vary have a ratio of 0.
    """
    if math.isnan(ratio := sharpe_ratio(returns, periods_per_year)):
        return ZTest(0.0, 0.0)
    own = mean_test(sharpe_terms(returns, periods_per_year))
    # A few large gains shrink the ratio's own error to nothing, but not that of the mean.
    plain = mean_test(returns).error / returns.std(ddof=1) * math.sqrt(periods_per_year)
    return ZTest(ratio, max(own.error, float(plain)), own.freedom)


def probabilistic_sharpe(
    ratio: float, n_returns: int, skew: float, kurtosis: float, hurdle: float = 0.0
) -> float:
    """Return Bailey and López de Prado's confidence that a ratio for one bar is above `hurdle`."""
    variance = max(0.0, 1 - skew * ratio + (kurtosis - 1) * ratio**2 / 4) / (n_returns - 1)
    return 1.0 - ZTest(ratio - hurdle, math.sqrt(variance)).p_value()


def expected_best(trials: int, variance: float) -> float:
    """Return about how high the best of some null Sharpe ratios of this variance comes."""
    if trials < 2:
        return 0.0
    near, far = z_score(1 / trials), z_score(1 / (trials * math.e))
    return math.sqrt(variance) * (near + np.euler_gamma * (far - near))


def sharpe_terms(returns: Floats, periods_per_year: float) -> Floats:
    """Return values whose mean is the Sharpe ratio, and whose mean varies as the ratio does.

    The difference of two such series compares two ratios date by date. All are NaN if the
    returns do not vary.
    """
    ratio = sharpe_ratio(returns, 1.0)
    if math.isnan(ratio):
        return np.full(len(returns), np.nan)
    sd = returns.std(ddof=1)
    squares = ((returns - returns.mean()) / sd) ** 2
    terms = returns / sd - ratio / 2 * (squares - squares.mean())
    return np.asarray(terms * math.sqrt(periods_per_year))


def alpha_and_beta(
    returns: Floats, holding: Floats, periods_per_year: float
) -> tuple[ZTest, float]:
    """Regress returns on those of holding: the annual intercept with a HAC error, and the slope."""
    # If holding earns a constant there is no slope to fit, and the rule must simply earn more.
    varies = mean_and_sd(holding)[1] > 0
    ones = np.ones(len(returns))
    x, y = (np.c_[ones, holding], returns) if varies else (ones[:, None], returns - holding)
    if len(returns) <= x.shape[1]:
        return ZTest(0.0, math.inf), math.nan
    solver = np.linalg.pinv(x)
    fitted = solver @ y
    alpha, beta = float(fitted[0]), float(fitted[1]) if varies else 1.0
    # A constant position fits exactly, and rounding over rounding can look significant.
    if abs(alpha) <= 1e-10 * np.abs(returns).mean():
        return ZTest(0.0, 0.0), beta
    error = newey_west_error(solver[0] * (y - x @ fitted), newey_west_lags(len(returns)))
    return ZTest(alpha * periods_per_year, error * periods_per_year), beta
