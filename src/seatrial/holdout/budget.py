"""The rule that every free parameter must be paid for in trades."""

from __future__ import annotations

import math
from dataclasses import dataclass

from seatrial._arguments import require_count, require_number
from seatrial.holdout._arguments import POSITIVE
from seatrial.holdout._record import Record

__all__ = ["BudgetVerdict", "parameter_budget"]


@dataclass(frozen=True)
class BudgetVerdict(Record):
    """Whether a rule traded often enough for its number of parameters.

    Examples
    --------
    >>> from seatrial.holdout import parameter_budget
    >>> verdict = parameter_budget(120, 3)
    >>> verdict.passed, verdict.required_trades
    (False, 150.0)
    """

    n_trades: int
    n_parameters: int
    min_trades_per_parameter: float
    trades_per_parameter: float
    required_trades: float
    passed: bool

    def describe(self) -> str:
        """Return the verdict and its figures in one line."""
        return (
            f"{'pass' if self.passed else 'fail'}: {self.n_trades} trades / "
            f"{self.n_parameters} parameters = {self.trades_per_parameter:.2f} each, against a "
            f"minimum of {self.min_trades_per_parameter:g} ({self.required_trades:.0f} trades)"
        )


def parameter_budget(
    n_trades: int, n_parameters: int, min_trades_per_parameter: float = 50.0
) -> BudgetVerdict:
    """Compare trades per parameter with a minimum; reaching it passes.

    A rule without parameters passes with a ratio of infinity.

    Examples
    --------
    >>> from seatrial.holdout import parameter_budget
    >>> parameter_budget(120, 3).describe()
    'fail: 120 trades / 3 parameters = 40.00 each, against a minimum of 50 (150 trades)'
    """
    n_trades = require_count(n_trades, "n_trades", least=0)
    n_parameters = require_count(n_parameters, "n_parameters", least=0)
    minimum = require_number(min_trades_per_parameter, "min_trades_per_parameter", POSITIVE)
    ratio = n_trades / n_parameters if n_parameters else math.inf
    return BudgetVerdict(
        n_trades, n_parameters, minimum, ratio, minimum * n_parameters, ratio >= minimum
    )
