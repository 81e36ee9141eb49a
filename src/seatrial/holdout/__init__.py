"""Score a frozen trading rule on small training slices and large held-out ones."""

from seatrial.holdout._validate import validate_strategy
from seatrial.holdout._validate_backtest import validate_backtest
from seatrial.holdout.budget import BudgetVerdict, parameter_budget
from seatrial.holdout.causality import (
    LookaheadError,
    NondeterminismError,
    assert_causal,
    coerce_positions,
)
from seatrial.holdout.harness import (
    CellResult,
    Evaluation,
    EvaluationSettings,
    Report,
    RuleVerdict,
    SegmentMetrics,
    evaluate,
)
from seatrial.holdout.metrics import (
    annualized_return,
    annualized_volatility,
    deflated_sharpe_ratio,
    equity_curve,
    hit_rate,
    max_drawdown,
    probabilistic_sharpe_ratio,
    sharpe,
    strategy_returns,
    total_return,
    trade_count,
    turnover,
)
from seatrial.holdout.protocol import Strategy
from seatrial.holdout.splits import Split, fraction_split, walk_forward_periods

__all__ = [
    "BudgetVerdict",
    "CellResult",
    "Evaluation",
    "EvaluationSettings",
    "LookaheadError",
    "NondeterminismError",
    "Report",
    "RuleVerdict",
    "SegmentMetrics",
    "Split",
    "Strategy",
    "annualized_return",
    "annualized_volatility",
    "assert_causal",
    "coerce_positions",
    "deflated_sharpe_ratio",
    "equity_curve",
    "evaluate",
    "fraction_split",
    "hit_rate",
    "max_drawdown",
    "parameter_budget",
    "probabilistic_sharpe_ratio",
    "sharpe",
    "strategy_returns",
    "total_return",
    "trade_count",
    "turnover",
    "validate_backtest",
    "validate_strategy",
    "walk_forward_periods",
]
