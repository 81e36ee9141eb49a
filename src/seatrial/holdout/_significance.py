"""Whether returns beat zero, and beat holding, by more than luck."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from seatrial._arrays import Floats
from seatrial._series.returns import mean_and_sd, newey_west_lags


@dataclass(frozen=True)
class Estimate:
    """A figure with a normal error, tested against zero from above."""

    value: float
    error: float

    def interval(self) -> tuple[float, float]:
        """Return the two-sided 95% interval."""
        half = float(special.ndtri(0.975)) * self.error
        return self.value - half, self.value + half

    def p_value(self, trials: int = 1) -> float:
        """Return the chance that the best of `trials` independent null results looks as good."""
        if not self.error:
            return 0.0 if self.value > 0 else 1.0
        # 1 - (1 - p)^trials, in a form that keeps the digits of a small p.
        return 0.0 - math.expm1(trials * float(special.log_ndtr(self.value / self.error)))

    def hurdle(self, level: float, trials: int) -> float:
        """Return the value at which `p_value` would equal `level`, were the error the same."""
        return -float(special.ndtri(-math.expm1(math.log1p(-level) / trials))) * self.error


def probabilistic_sharpe(returns: Floats, periods_per_year: float) -> Estimate:
    """Return the annualised Sharpe ratio, with an error that allows for skew and fat tails.

    This is the error behind Bailey and López de Prado's probabilistic Sharpe ratio. Returns that
    do not vary have a ratio of 0.
    """
    mean, sd = mean_and_sd(returns)
    if not sd:
        return Estimate(0.0, 0.0)
    ratio = mean / sd
    standardised = (returns - mean) / returns.std()
    skew, kurtosis = float(np.mean(standardised**3)), float(np.mean(standardised**4))
    variance = max(0.0, 1 - skew * ratio + (kurtosis - 1) * ratio**2 / 4) / (len(returns) - 1)
    scale = math.sqrt(periods_per_year)
    return Estimate(ratio * scale, math.sqrt(variance) * scale)


def alpha_and_beta(
    returns: Floats, holding: Floats, periods_per_year: float
) -> tuple[Estimate, float]:
    """Regress returns on those of holding: the annual intercept with a HAC error, and the slope."""
    from statsmodels.regression.linear_model import OLS

    # If holding earns a constant there is no slope to fit, and the rule must simply earn more.
    varies = mean_and_sd(holding)[1] > 0
    ones = np.ones(len(returns))
    model = OLS(returns, np.c_[ones, holding]) if varies else OLS(returns - holding, ones)
    if len(returns) <= model.exog.shape[1]:
        return Estimate(0.0, math.inf), math.nan
    fit = model.fit(cov_type="HAC", cov_kwds={"maxlags": newey_west_lags(len(returns))})
    alpha, beta = float(fit.params[0]), float(fit.params[1]) if varies else 1.0
    # A constant position fits exactly, and rounding over rounding can look significant.
    if abs(alpha) <= 1e-10 * np.abs(returns).mean():
        return Estimate(0.0, 0.0), beta
    return Estimate(alpha * periods_per_year, float(fit.bse[0]) * periods_per_year), beta
