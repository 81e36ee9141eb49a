"""Score a frozen rule on small training slices and large held-out ones."""

from __future__ import annotations

import warnings

from seatrial.holdout._backtest import run_backtest
from seatrial.holdout._cautions import caution_messages
from seatrial.holdout._evaluation import (
    CellResult,
    Evaluation,
    EvaluationSettings,
    RuleVerdict,
    SegmentMetrics,
)
from seatrial.holdout._panel import Panel
from seatrial.holdout._settings import FROM_DATES
from seatrial.holdout.protocol import Strategy

__all__ = [
    "CellResult",
    "Evaluation",
    "EvaluationSettings",
    "Report",
    "RuleVerdict",
    "SegmentMetrics",
    "evaluate",
]

Report = Evaluation


def evaluate(
    strategy: Strategy,
    panel: Panel,
    *,
    n_periods: int = 3,
    train_fraction: float = 0.30,
    gap: int = 0,
    periods_per_year: float | None = FROM_DATES,
    fees: float = 0.0,
    min_trades_per_parameter: float = 50.0,
    min_positive_test_fraction: float = 2 / 3,
    min_sharpe_retention: float = 0.5,
    allow_large_train: bool = False,
    probe_calls: int = 400,
    n_jobs: int | None = None,
) -> Evaluation:
    """Score a rule on every instrument and period, and apply the four survival rules.

    The rules do not test significance; `validate_strategy` adds that.

    Parameters
    ----------
    strategy : Strategy
        Called on fresh copies of itself and of the prices. Its own exceptions propagate.
    panel : mapping of str to array-like, or DataFrame
        Positive prices by instrument. Each is split over its own span, so they may differ in
        length, and start or end with NaN. Dated prices are sorted and their empty dates dropped;
        undated ones are oldest first, with no NaN inside.
    n_periods : int, default 3
        The number of consecutive blocks, each with a training and a held-out range.
    train_fraction : float, default 0.30
        The share of each block that is training.
    gap : int, default 0
        Bars left out between the two ranges.
    periods_per_year : float, optional
        Unless it is set, it is read from the dates, or is 252 if there are none.
    fees : float, default 0.0
        The cost of one unit of turnover: 0.001 is ten basis points.
    min_trades_per_parameter : float, default 50.0
        The threshold of ``parameter_budget``.
    min_positive_test_fraction : float, default 2/3
        The threshold of ``test_sharpe_positive``, in (0, 1].
    min_sharpe_retention : float, default 0.5
        The threshold of ``sharpe_retention``, in (0, 1].
    allow_large_train : bool, default False
        Permit a ``train_fraction`` above 0.5.
    probe_calls : int, default 400
        The further calls, over the whole panel, that the look-ahead probe may make after three
        cuts of each instrument. 0 turns it off.
    n_jobs : int, optional
        Workers to spread the instruments over. It never changes the result.

    Returns
    -------
    Evaluation
        Look-ahead fails the ``causality`` rule, and the cells are still scored. A bar that loses
        100% or more adds a fifth, failed rule, ``solvency``.

    Warns
    -----
    UserWarning
        If empty dates were dropped, calendars differ, jitter or duplicate instruments inflate the
        count of trades, or opening trades are counted that pay no fee.

    Examples
    --------
    >>> from seatrial.holdout.synthetic import MomentumRule, make_panel
    >>> from seatrial.holdout import evaluate
    >>> evaluate(MomentumRule(20), make_panel(11), gap=5, probe_calls=0).survived
    True
    """
    settings = EvaluationSettings(
        n_periods=n_periods,
        train_fraction=train_fraction,
        gap=gap,
        periods_per_year=FROM_DATES if periods_per_year is None else periods_per_year,
        fees=fees,
        min_trades_per_parameter=min_trades_per_parameter,
        min_positive_test_fraction=min_positive_test_fraction,
        min_sharpe_retention=min_sharpe_retention,
    )
    backtest, notes = run_backtest(
        strategy,
        panel,
        settings,
        allow_large_train=allow_large_train,
        probe_calls=probe_calls,
        n_jobs=n_jobs,
    )
    for message in [*notes, *caution_messages(backtest)]:
        warnings.warn(message, stacklevel=2)
    return backtest.evaluation
