"""Whether returns beat zero, and beat holding, by more than luck."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from seatrial._arrays import Floats
from seatrial._series.returns import mean_and_sd, sharpe_ratio
from seatrial._stats.means import z_score
from seatrial._stats.serial import newey_west_error, newey_west_lags


@dataclass(frozen=True)
class ZTest:
    """A figure with a normal error, tested against zero from above."""

    value: float
    error: float

    def interval(self) -> tuple[float, float]:
        """Return the two-sided 95% interval."""
        half = z_score(0.025) * self.error
        return self.value - half, self.value + half

    def p_value(self, trials: int = 1) -> float:
        """Return the chance that the best of `trials` independent null results looks as good."""
        if not self.error:
            return 0.0 if self.value > 0 else 1.0
        # 1 - (1 - p)^trials, in a form that keeps the digits of a small p.
        return 0.0 - math.expm1(trials * float(special.log_ndtr(self.value / self.error)))

    def hurdle(self, level: float, trials: int) -> float:
        """Return the value at which `p_value` would equal `level`, were the error the same."""
        return z_score(-math.expm1(math.log1p(-level) / trials)) * self.error


def probabilistic_sharpe(returns: Floats, periods_per_year: float) -> ZTest:
    """Return the annualised Sharpe ratio, with an error that allows for skew and fat tails.

    This is the error behind Bailey and López de Prado's probabilistic Sharpe ratio. Returns that
    do not vary have a ratio of 0.
    """
    mean, sd = mean_and_sd(returns)
    if not sd:
        return ZTest(0.0, 0.0)
    ratio = mean / sd
    standardised = (returns - mean) / returns.std()
    skew, kurtosis = float(np.mean(standardised**3)), float(np.mean(standardised**4))
    variance = max(0.0, 1 - skew * ratio + (kurtosis - 1) * ratio**2 / 4) / (len(returns) - 1)
    scale = math.sqrt(periods_per_year)
    return ZTest(ratio * scale, math.sqrt(variance) * scale)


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
