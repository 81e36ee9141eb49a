"""Regressions of returns on factors: one alpha, many alphas, and the factors' premia."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial._stats.means import ratio
from seatrial._stats.serial import long_run_variance, newey_west_error
from seatrial._words import show_label
from seatrial.walkforward._statistics.samples import (
    as_dated_floats,
    as_returns_table,
    joined,
    misdating,
)


@dataclass(frozen=True, eq=False)
class AlphaResult:
    """A regression's intercept for one period, its two-sided normal test, and the slopes.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> rng = np.random.default_rng(0)
    >>> market = pd.DataFrame({"market": rng.normal(0.01, 0.05, 60)})
    >>> assets = pd.DataFrame(market.to_numpy() * [0.5, 1, 1.5] + rng.normal(0, 0.01, (60, 3)))
    >>> round(float(wf.alpha_regression(assets[2], market).betas[0]), 1)
    1.5
    """

    alpha: float
    alpha_t: float
    p_value: float
    betas: Floats
    r2: float
    n_obs: int


@dataclass(frozen=True, eq=False)
class GRSResult:
    """The F test that every alpha is 0. `sh2_factors` is the factors' best squared Sharpe ratio.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> rng = np.random.default_rng(0)
    >>> market = pd.DataFrame({"market": rng.normal(0.01, 0.05, 60)})
    >>> assets = pd.DataFrame(market.to_numpy() * [0.5, 1, 1.5] + rng.normal(0, 0.01, (60, 3)))
    >>> result = wf.grs_test(assets, market)
    >>> result.n_assets, result.p_value < 0.01
    (3, False)
    """

    f_stat: float
    p_value: float
    n_obs: int
    n_assets: int
    n_factors: int
    alphas: Floats
    avg_abs_alpha: float
    sh2_factors: float


@dataclass(frozen=True, eq=False)
class FamaMacBethResult:
    """Premia for one period, with t statistics and errors, in the order of `names`.

    The first name is ``"const"``.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from seatrial import walkforward as wf
    >>> rng = np.random.default_rng(0)
    >>> market = pd.DataFrame({"market": rng.normal(0.01, 0.05, 60)})
    >>> assets = pd.DataFrame(market.to_numpy() * [0.5, 1, 1.5] + rng.normal(0, 0.01, (60, 3)))
    >>> wf.fama_macbeth(assets, market).names
    ('const', 'market')
    """

    names: tuple[str, ...]
    premia: Floats
    t_stats: Floats
    se: Floats
    n_periods: int
    n_assets: int
    shanken: bool
    nw_lags: int


def alpha_regression(
    portfolio: pd.Series, factors: pd.DataFrame, *, nw_lags: int = 0
) -> AlphaResult:
    """Regress a portfolio's excess returns on those of factors.

    Parameters
    ----------
    portfolio : Series
    factors : DataFrame
        Date × factor. Only the dates on which the portfolio and every factor are known count.
    nw_lags : int, default 0
        Lags of Newey and West's errors. With none they are White's.

    References
    ----------
    Newey and West (1987), "A simple, positive semi-definite, heteroskedasticity and autocorrelation
    consistent covariance matrix", Econometrica.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import alpha_regression
    >>> market = pd.DataFrame({"market": [0.02, -0.02, 0.02, -0.02]})
    >>> fit = alpha_regression(pd.Series([0.06, -0.02, 0.04, -0.04]), market)
    >>> round(fit.alpha, 9), fit.betas.round(9).tolist()
    (0.01, [2.0])
    """
    lags = require_count(nw_lags, "nw_lags", least=0)
    table = as_returns_table(portfolio, "portfolio")
    returns, x = joined(table, as_dated_floats(factors, "factors"))
    if returns.shape[1] != 1:
        raise ValueError(f"portfolio must be one series, but has {returns.shape[1]} columns.")
    known = np.isfinite(returns[:, 0])
    y, design = returns[known, 0], _design(x[known])
    if isinstance(table.index, pd.DatetimeIndex) and (found := misdating(y, x[known], "factors")):
        warnings.warn(f"The {found[1]} If so, pass factors.shift({found[0]}).", stacklevel=2)
    solver = np.linalg.pinv(design)
    fitted = solver @ y
    residuals = y - design @ fitted
    unexplained = float(ratio(residuals @ residuals, len(y) * y.var()))
    # A mix of the factors fits exactly, and rounding over rounding can look significant.
    error = newey_west_error(solver[0] * residuals, lags) if unexplained > 1e-24 else 0.0
    t = float(ratio(fitted[0], error))
    p_value = float(2 * special.ndtr(-abs(t)))
    return AlphaResult(float(fitted[0]), t, p_value, fitted[1:], 1 - unexplained, len(y))


def grs_test(assets: pd.DataFrame, factors: pd.DataFrame) -> GRSResult:
    """Test that factors leave no alpha in any asset, after Gibbons, Ross and Shanken.

    Both tables hold excess returns on the same dates, with none missing. The test is exact if
    residuals are normal and independent over time.

    References
    ----------
    Gibbons, Ross and Shanken (1989), "A test of the efficiency of a given portfolio", Econometrica.

    Examples
    --------
    >>> from arch.data import frenchdata
    >>> from seatrial.walkforward import grs_test
    >>> french = frenchdata.load().reset_index(drop=True) / 100
    >>> grs_test(french[["SMB", "HML"]], french[["Mkt-RF"]]).p_value < 0.05
    True
    """
    tables = {
        "assets": as_returns_table(assets, "assets"),
        "factors": as_dated_floats(factors, "factors"),
    }
    for name, table in tables.items():
        if len(gaps := table.index[~np.isfinite(table.to_numpy()).all(axis=1)]):
            raise ValueError(f"{name} lacks a return on {show_label(gaps[0])}. Drop such dates.")
    y, x = joined(*tables.values())
    (n_obs, n_assets), n_factors = y.shape, x.shape[1]
    if any(len(table) != n_obs for table in tables.values()):
        raise ValueError(f"assets and factors must have the same dates, but share only {n_obs}.")
    design = _design(x, n_assets=n_assets)
    fitted = np.linalg.lstsq(design, y)[0]
    alphas, residuals = fitted[0], y - design @ fitted
    if not _has_full_rank(np.c_[design, y]):
        raise ValueError("Some asset is a mix of the others and the factors. Leave it out.")
    best = _squared_sharpe(x.mean(axis=0), x)
    freedom = n_obs - n_assets - n_factors
    f = freedom / n_assets * _squared_sharpe(alphas, residuals) / (1 + best)
    p_value, typical = float(special.fdtrc(n_assets, freedom, f)), float(np.abs(alphas).mean())
    return GRSResult(f, p_value, n_obs, n_assets, n_factors, alphas, typical, best)


def fama_macbeth(
    returns_panel: pd.DataFrame, factors: pd.DataFrame, *, shanken: bool = False, nw_lags: int = 0
) -> FamaMacBethResult:
    """Estimate the factors' premia in Fama and MacBeth's two passes.

    Each asset's betas come from all of its dates. Each date's returns are then regressed on the
    betas, and the premia are the means of those slopes.

    Parameters
    ----------
    returns_panel : DataFrame
        Date × asset. An asset counts on the dates on which it has a return.
    factors : DataFrame
        Date × factor.
    shanken : bool, default False
        Allow for betas being estimates: multiply what each variance has beyond its factor's own
        by 1 plus the premia's squared Sharpe ratio.
    nw_lags : int, default 0
        Lags of serial correlation in the slopes to allow for.

    References
    ----------
    Fama and MacBeth (1973), "Risk, return, and equilibrium: empirical tests", Journal of Political
    Economy.

    Shanken (1992), "On the estimation of beta-pricing models", Review of Financial Studies.

    Examples
    --------
    >>> import pandas as pd
    >>> from seatrial.walkforward import fama_macbeth
    >>> market = pd.Series([0.03, -0.01, 0.02, 0.0], name="market")
    >>> assets = pd.DataFrame({beta: beta * market for beta in (0.5, 1.0, 2.0)})
    >>> intercept, premium = fama_macbeth(assets, market.to_frame()).premia
    >>> round(float(premium), 9)
    0.01
    """
    lags, table = require_count(nw_lags, "nw_lags", least=0), as_dated_floats(factors, "factors")
    y, x = joined(as_returns_table(returns_panel, "returns_panel"), table)
    betas = _fit_each(_design(x), y, spare=1)[:, 1:]
    has_betas = np.isfinite(betas).all(axis=1)
    exposures = np.c_[np.ones(len(betas)), betas][has_betas]
    slopes = _fit_each(exposures, y[:, has_betas].T, spare=0)
    slopes = slopes[np.isfinite(slopes).all(axis=1)]
    if len(slopes) < 2:
        raise ValueError(
            f"The premia need 2 dates with returns of {x.shape[1] + 1} assets whose betas differ, "
            f"and there are {len(slopes)}."
        )
    premia = slopes.mean(axis=0)
    variances = np.array([long_run_variance(column, lags) for column in slopes.T])
    if shanken:
        # Only what the slopes vary beyond the factors themselves comes through the betas.
        own = np.array([0.0, *(long_run_variance(column, lags) for column in x.T)])
        variances += _squared_sharpe(premia[1:], x) * np.maximum(variances - own, 0)
    errors, names = np.sqrt(variances / len(slopes)), ("const", *map(str, table.columns))
    t_stats, n_assets = ratio(premia, errors), y.shape[1]
    return FamaMacBethResult(names, premia, t_stats, errors, len(slopes), n_assets, shanken, lags)


def _design(factors: Floats, *, n_assets: int = 1) -> Floats:
    """Put a constant before factors, if there are dates enough for a test of `n_assets`."""
    n_dates, n_factors = factors.shape
    if n_dates < (needed := n_factors + n_assets + 1):
        raise ValueError(f"The regression needs {needed} complete dates, and there are {n_dates}.")
    design: Floats = np.c_[np.ones(n_dates), factors]
    if not _has_full_rank(design):
        raise ValueError("Some factor is constant, or a mix of the others. Leave it out.")
    return design


def _has_full_rank(columns: Floats) -> bool:
    sizes = np.linalg.norm(columns, axis=0)
    return bool(sizes.all() and np.linalg.matrix_rank(columns / sizes) == columns.shape[1])


def _fit_each(design: Floats, outcomes: Floats, *, spare: int) -> Floats:
    """Return the coefficients for each column, on the rows that it has; NaN if they are too few."""
    width = design.shape[1]
    fitted = np.full((outcomes.shape[1], width), math.nan)
    for column, outcome in enumerate(outcomes.T):
        if (known := np.isfinite(outcome)).sum() >= width + spare:
            coefficients, _, rank, _ = np.linalg.lstsq(design[known], outcome[known])
            if rank == width:
                fitted[column] = coefficients
    return fitted


def _squared_sharpe(means: Floats, returns: Floats) -> float:
    covariance = np.atleast_2d(np.cov(returns, rowvar=False, ddof=0))
    return float(means @ np.linalg.solve(covariance, means))
