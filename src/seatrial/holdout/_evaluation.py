"""The records that `evaluate` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from seatrial._console import encodable, prints_anywhere
from seatrial.holdout._record import Record
from seatrial.holdout.budget import BudgetVerdict
from seatrial.holdout.splits import Split


@dataclass(frozen=True)
class SegmentMetrics(Record):
    """The figures of one training or held-out range, entered from a flat position.

    Examples
    --------
    >>> from seatrial.holdout import evaluate
    >>> from seatrial.holdout.synthetic import MomentumRule, make_panel
    >>> result = evaluate(MomentumRule(20), make_panel(11), gap=5, probe_calls=0)
    >>> result.cells[0].train.n_bars, result.cells[0].test.n_bars
    (300, 695)
    """

    n_bars: int
    n_trades: int
    total_return: float
    annualized_return: float
    annualized_volatility: float
    sharpe: float
    max_drawdown: float
    hit_rate: float
    turnover: float


@dataclass(frozen=True)
class CellResult(Record):
    """One instrument in one period. ``split`` counts bars from the instrument's first price.

    Examples
    --------
    >>> from seatrial.holdout import evaluate
    >>> from seatrial.holdout.synthetic import MomentumRule, make_panel
    >>> result = evaluate(MomentumRule(20), make_panel(11), gap=5, probe_calls=0)
    >>> [(cell.instrument, cell.period) for cell in result.cells[2:4]]
    [('SYN_00', 2), ('SYN_01', 0)]
    """

    instrument: str
    period: int
    split: Split
    train: SegmentMetrics
    test: SegmentMetrics

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, with the split as ``train_range``, ``test_range`` and ``gap``."""
        return {
            "instrument": self.instrument,
            "period": self.period,
            **self.split.to_dict(),
            "train": self.train.to_dict(),
            "test": self.test.to_dict(),
        }


@dataclass(frozen=True)
class RuleVerdict(Record):
    """One survival rule, which passes when ``observed`` reaches ``threshold``.

    Examples
    --------
    >>> from seatrial.holdout import evaluate
    >>> from seatrial.holdout.synthetic import MomentumRule, make_panel
    >>> result = evaluate(MomentumRule(20), make_panel(11), gap=5, probe_calls=0)
    >>> rule = result.rule("sharpe_retention")
    >>> rule.passed, rule.threshold
    (True, 0.5)
    """

    name: str
    passed: bool
    observed: float
    threshold: float
    detail: str


@dataclass(frozen=True)
class EvaluationSettings(Record):
    """The options that an evaluation ran with.

    Examples
    --------
    >>> from seatrial.holdout import evaluate
    >>> from seatrial.holdout.synthetic import MomentumRule, make_panel
    >>> result = evaluate(MomentumRule(20), make_panel(11), gap=5, probe_calls=0)
    >>> result.settings.gap, result.settings.periods_per_year
    (5, 252.0)
    """

    n_periods: int
    train_fraction: float
    gap: int
    periods_per_year: float
    fees: float
    min_trades_per_parameter: float
    min_positive_test_fraction: float
    min_sharpe_retention: float


@prints_anywhere
@dataclass(frozen=True)
class Evaluation(Record):
    """The cells and rules of one strategy on one panel. It ``survived`` if every rule passed.

    Examples
    --------
    >>> from seatrial.holdout import evaluate
    >>> from seatrial.holdout.synthetic import MomentumRule, make_panel
    >>> result = evaluate(MomentumRule(20), make_panel(11), gap=5, probe_calls=0)
    >>> result.survived, len(result.cells), result.failed_rules
    (True, 15, ())
    """

    strategy_name: str
    n_parameters: int
    settings: EvaluationSettings
    cells: tuple[CellResult, ...]
    rules: tuple[RuleVerdict, ...]
    budget: BudgetVerdict
    survived: bool
    instruments: tuple[str, ...] = ()

    @property
    def failed_rules(self) -> tuple[RuleVerdict, ...]:
        """The rules that did not pass, in order."""
        return tuple(rule for rule in self.rules if not rule.passed)

    def rule(self, name: str) -> RuleVerdict:
        """Return the rule of this name, or raise KeyError."""
        for rule in self.rules:
            if rule.name == name:
                return rule
        known = ", ".join(rule.name for rule in self.rules)
        raise KeyError(f"There is no rule {name!r}. The rules are {known}.")

    def to_dict(self) -> dict[str, Any]:
        """Return the fields at every depth as strict JSON; ``strategy_name`` is ``strategy``."""
        document = super().to_dict()
        return {"strategy": document.pop("strategy_name"), **document}

    def format_text(self) -> str:
        """Return the settings, the cells, the rules and the verdict as plain text."""
        failed = ", ".join(rule.name for rule in self.failed_rules)
        verdict = "SURVIVED" if self.survived else f"REJECTED (failing rules: {failed})"
        lines = [
            *self._settings_lines(),
            "",
            *self._cell_lines(),
            "",
            "rules",
            *(
                f"[{'pass' if rule.passed else 'FAIL'}] {rule.name:<21} {rule.detail}"
                for rule in self.rules
            ),
            "",
            f"verdict: {verdict}",
        ]
        body = (f"  {line}".rstrip() for line in lines)
        return encodable("\n".join([f"seatrial holdout report: {self.strategy_name}", *body]))

    def _settings_lines(self) -> list[str]:
        settings = self.settings
        share = settings.train_fraction
        rows = {
            "declared parameters": self.n_parameters,
            "instruments": f"{len(self.instruments)} ({', '.join(self.instruments)})",
            "walk-forward periods": settings.n_periods,
            "train fraction": f"{share:.2f} (held out {1 - share:.2f})",
            "embargo gap": f"{settings.gap} bars",
            "periods per year": f"{settings.periods_per_year:g}",
            "fees per turnover": f"{settings.fees:g}",
        }
        return [f"{label:<20}: {value}" for label, value in rows.items()]

    def _cell_lines(self) -> list[str]:
        width = max([14, *(len(cell.instrument) for cell in self.cells)])
        return [
            f"{'instrument':<{width}} period  train_shp  test_shp  test_ret  test_mdd  test_trd",
            *(
                f"{cell.instrument:<{width}} {cell.period:>6} {cell.train.sharpe:>10.3f} "
                f"{cell.test.sharpe:>9.3f} {cell.test.total_return:>9.3f} "
                f"{cell.test.max_drawdown:>9.3f} {cell.test.n_trades:>9}"
                for cell in self.cells
            ),
        ]
