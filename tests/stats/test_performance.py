import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from seatrial._stats.performance import ZTest, alpha_and_beta
from seatrial._stats.serial import paired_interval

HOLDING = np.array([0.02, -0.01, 0.03, -0.02, 0.01, 0.0])


def newey_west_error(x, residuals, lags):
    """The error of the first coefficient, summed over every pair of bars."""
    influence = np.linalg.pinv(x)[0] * residuals
    bars = range(len(x))
    return math.sqrt(
        sum(
            max(0, 1 - abs(s - t) / (lags + 1)) * influence[s] * influence[t]
            for s in bars
            for t in bars
        )
    )


def test_the_interval_is_the_normal_one_at_95_percent():
    assert ZTest(0.7, 0.3).interval() == pytest.approx(stats.norm.interval(0.95, 0.7, 0.3))


@pytest.mark.parametrize("value", [-0.4, 0.0, 0.7])
def test_the_p_value_is_that_of_the_best_of_the_trials(value):
    p = stats.norm.sf(value, scale=0.3)

    assert ZTest(value, 0.3).p_value() == pytest.approx(p)
    assert ZTest(value, 0.3).p_value(7) == pytest.approx(stats.binom.sf(0, 7, p))


def test_a_small_p_value_keeps_its_digits():
    assert ZTest(10, 1).p_value(3) == pytest.approx(3 * stats.norm.sf(10), rel=1e-9, abs=0)


def test_a_vanishing_p_value_has_no_minus_sign():
    assert str(ZTest(100, 1).p_value()) == "0.0"


@pytest.mark.parametrize(("value", "p"), [(0.01, 0), (0, 1), (-0.01, 1)])
def test_a_figure_without_error_is_significant_if_it_is_positive(value, p):
    assert ZTest(value, 0).p_value(5) == p


@pytest.mark.parametrize(("level", "trials"), [(0.05, 1), (0.01, 40)])
def test_the_hurdle_is_the_value_that_just_reaches_the_level(level, trials):
    hurdle = ZTest(9, 0.3).hurdle(level, trials)

    assert stats.norm.cdf(hurdle, scale=0.3) ** trials == pytest.approx(1 - level)


@pytest.mark.parametrize(("n", "lags"), [(3, 1), (30, 3)])
def test_alpha_is_the_annual_intercept_with_a_newey_west_error(n, lags):
    holding, noise = np.random.default_rng(0).normal(0, 0.01, (2, n))
    returns = 0.002 + 0.5 * holding + noise
    line = stats.linregress(holding, returns)
    residuals = returns - line.intercept - line.slope * holding
    error = newey_west_error(np.c_[np.ones(n), holding], residuals, lags)

    alpha, beta = alpha_and_beta(returns, holding, 12)

    assert (alpha.value, alpha.error) == pytest.approx((12 * line.intercept, 12 * error))
    assert beta == pytest.approx(line.slope)


@pytest.mark.parametrize(("n", "lags"), [(2, 1), (6, 2)])
def test_against_steady_holding_alpha_is_the_mean_difference(n, lags):
    returns = HOLDING[:n]
    error = newey_west_error(np.ones((n, 1)), returns - returns.mean(), lags)

    alpha, beta = alpha_and_beta(returns, np.full(n, 0.001), 12)

    assert (alpha.value, alpha.error) == pytest.approx((12 * (returns.mean() - 0.001), 12 * error))
    assert beta == 1


def test_two_returns_fit_any_line_and_so_show_nothing():
    alpha, beta = alpha_and_beta(np.array([0.05, 0.04]), HOLDING[:2], 12)

    assert alpha == ZTest(0, math.inf)
    assert math.isnan(beta)


@pytest.mark.parametrize("size", [0, 0.3, -1])
def test_a_fixed_position_has_no_alpha(size):
    assert alpha_and_beta(size * HOLDING, HOLDING, 12) == (ZTest(0, 0), pytest.approx(size))


@pytest.mark.parametrize(("extra", "annual"), [(1e-13, 0), (1e-11, 12e-11), (-1e-11, -12e-11)])
def test_an_intercept_counts_once_it_is_more_than_rounding(extra, annual):
    alpha, _ = alpha_and_beta(HOLDING + extra, HOLDING, 12)

    assert alpha.value == pytest.approx(annual, rel=1e-4, abs=0)


@pytest.mark.parametrize("seed", range(5))
def test_errors_of_correlated_returns_are_those_of_statsmodels(seed):
    holding, shocks = np.random.default_rng(seed).standard_t(4, (2, 400)) / 100
    returns = 0.3 * holding + np.convolve(shocks, [1, 0.6, 0.3], "same")
    line = sm.OLS(returns, sm.add_constant(holding)).fit(cov_type="HAC", cov_kwds={"maxlags": 5})
    mean = sm.OLS(returns, np.ones(400)).fit(cov_type="HAC", cov_kwds={"maxlags": 8}, use_t=True)

    alpha, beta = alpha_and_beta(returns, holding, 1)

    assert (alpha.value, beta, alpha.error) == pytest.approx((*line.params, line.bse[0]), rel=1e-10)
    assert paired_interval(returns, horizon=5) == pytest.approx(mean.conf_int(0.004)[0], rel=1e-10)
