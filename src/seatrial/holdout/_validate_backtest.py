"""The verdict on what another backtester reports."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

from seatrial._arguments import require_count, require_number
from seatrial._guard import guarded
from seatrial._trading import require_significance_levels
from seatrial._verdict import Checks, Limits, Report, Trial, Waivers
from seatrial.checks import Check, Limit, Status
from seatrial.holdout._arguments import NON_NEGATIVE, POSITIVE
from seatrial.holdout._export import Export
from seatrial.holdout._given import name_label
from seatrial.holdout._outcome import TradedCase
from seatrial.holdout._result_checks import RESULT_CHECKS
from seatrial.holdout._tear_sheet import summarise
from seatrial.io import BacktestFile, provenance_of


@guarded
def validate_backtest(
    returns: Any = None,
    *,
    positions: Any = None,
    prices: Any = None,
    trials: int = 1,
    fees: float = 0.0,
    risk_free: Any = None,
    benchmark: Any = None,
    equity: Any = None,
    periods_per_year: float | None = None,
    time: Hashable = None,
    name: str | None = None,
    checks: Checks | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Test whether a backtest's result is beyond luck, and could have been traded.

    Every bar is judged. The checks are ``luck``, ``selection``, ``beats_holding``, ``hindsight``,
    ``tradeability``, ``price_quality`` and ``solvency``; each is skipped if the input lacks what
    it needs.

    Parameters
    ----------
    returns : Series, DataFrame or array, optional
        Simple returns, each dated by the bar on which it ends. With a column for each variant
        that was tried, the best is on trial. It may also be what `seatrial.io.read_backtest` or
        backtesting.py returns, or have a column headed Equity.
    positions : Series or DataFrame, optional
        The share of capital in each instrument, held from that bar's close to the next. NaN is
        flat. With `prices`, they need no `returns`. Beside several variants, they are the best
        one's.
    prices : Series, DataFrame or mapping, optional
        In any form that `validate_strategy` takes.
    trials : int, default 1
        The number of variants that you tried. Any beyond the columns count as independent.
    fees : float, default 0.0
        The cost of one unit of turnover, beyond what `returns` have paid. It needs `positions`.
    risk_free : float or Series, optional
        An annual rate, or the rate for each bar. Returns are then in excess of it.
    benchmark : Series, optional
        The returns to beat. By default, those of holding the instruments of `prices` equally.
    equity : Series or DataFrame, optional
        The value of the account, in place of `returns`.
    periods_per_year : float, optional
        Unless it is set, it is read from the dates, or is 252 if there are none.
    time, name, checks, limits, waive, n_jobs : optional
        As for `validate_strategy`.

    References
    ----------
    White (2000), "A reality check for data snooping", Econometrica.

    Politis and Romano (1994), "The stationary bootstrap", JASA.

    Bailey, Borwein, López de Prado and Zhu (2017), "The probability of backtest overfitting",
    Journal of Computational Finance.

    Examples
    --------
    >>> import numpy as np
    >>> from seatrial import validate_backtest
    >>> variants = np.random.default_rng(0).normal(0, 0.01, (1000, 50))
    >>> report = validate_backtest(variants)
    >>> round(report.metrics["sharpe"].value, 1), report["luck"].status.value
    (1.2, 'fail')
    """
    trial = Trial("backtest", (*RESULT_CHECKS, solvency), checks=checks, limits=limits, waive=waive)
    require_significance_levels(trial, "luck", "beats_holding")
    files = {**provenance_of(prices), **provenance_of(returns)}
    given = {
        "equity": equity,
        "positions": positions,
        "prices": prices,
        "benchmark": benchmark,
        "risk_free": risk_free,
    }
    if isinstance(returns, BacktestFile):
        files["files"] = [*provenance_of(returns)["files"], *provenance_of(prices).get("files", ())]
        given = {key: getattr(returns, key) if x is None else x for key, x in given.items()}
        returns = returns.returns
    if periods_per_year is not None:
        periods_per_year = require_number(periods_per_year, "periods_per_year", POSITIVE)
    export = Export(
        returns,
        **given,
        fees=require_number(fees, "fees", NON_NEGATIVE),
        trials=require_count(trials, "trials"),
        periods_per_year=periods_per_year,
        time=time,
    )
    case = export.case()
    summary = partial(
        summarise,
        name=name or "backtest",
        provenance={**files, "options": {**export.recorded, "trials": case.trials}},
        notes=export.notes,
        drawn=case.portfolio,
    )
    return trial.run(case, summary, n_jobs=n_jobs, in_process=True)


def solvency(case: TradedCase, _: Limit) -> Check:
    returns = case.stream.returns
    if not (ruined := returns.to_numpy() <= -1.0).any():
        return Check("solvency", Status.PASS, "No bar lost 100% or more.")
    bar = name_label(returns.index, int(ruined.argmax()))
    advice = "Check that bar for a bad price, then cut the position."
    return Check("solvency", Status.FAIL, f"All was lost at {bar}. {advice}", advice=advice)
