"""The verdict on a trading rule."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from seatrial._arguments import require_count, require_number
from seatrial._guard import guarded
from seatrial._verdict import (
    Limit,
    Limits,
    Report,
    Terms,
    Waivers,
    describe_object,
    fingerprint,
    run_checks,
)
from seatrial.holdout._arguments import POSITIVE
from seatrial.holdout._backtest import Backtest, run_backtest
from seatrial.holdout._cautions import TINY_TRADE_LIMIT
from seatrial.holdout._checks import CHECKS, Case
from seatrial.holdout._evaluation import EvaluationSettings
from seatrial.holdout._panel import Panel
from seatrial.holdout._portfolio import pool
from seatrial.holdout.harness import evaluate
from seatrial.holdout.protocol import Strategy

_DEFAULTS: Mapping[str, Any] = evaluate.__kwdefaults__ or {}

# Each of these checks has its limit as an option of `evaluate` too.
_OPTION_OF = {
    "parameter_budget": "min_trades_per_parameter",
    "test_sharpe_positive": "min_positive_test_fraction",
    "sharpe_retention": "min_sharpe_retention",
}
_LIMITS: Mapping[str, Limit | None] = {
    **dict.fromkeys(CHECKS),
    **{name: Limit(fail=_DEFAULTS[key], low_is_bad=True) for name, key in _OPTION_OF.items()},
    "luck": Limit(fail=0.05),
    "beats_holding": Limit(warn=0.05),
    "tiny_trades": Limit(warn=TINY_TRADE_LIMIT),
    "opening_fees": Limit(warn=0.05),
}


@guarded
def validate_strategy(
    strategy: Strategy,
    panel: Panel,
    *,
    trials: int = 1,
    name: str | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    n_jobs: int | None = None,
    **evaluate_options: Any,
) -> Report:
    """Test whether a trading rule survives data it never saw, beyond luck.

    The report has the four rules of `seatrial.holdout.evaluate` as checks, then ``luck``,
    ``beats_holding``, ``solvency``, ``tiny_trades``, ``duplicates`` and
    ``opening_fees``.

    Parameters
    ----------
    strategy, panel
        As for `seatrial.holdout.evaluate`. The rule's own exceptions propagate.
    trials : int, default 1
        The number of variants that you tried, this one included.
    name : str, optional
        What the report calls the rule. The default is its class.
    limits : mapping, optional
        A check's name to its limit, or to a (warn, fail) pair. The limits of ``luck`` and
        ``beats_holding`` are significance levels.
    waive : mapping, optional
        A check's name, or a finding such as ``"causality:ACME"``, to the reason for accepting it.
    n_jobs : int, optional
        Workers to spread the instruments over. It never changes the result.
    **evaluate_options
        Any option of `seatrial.holdout.evaluate`, such as ``fees`` or ``gap``.

    Examples
    --------
    >>> from seatrial.holdout.synthetic import MomentumRule, make_panel
    >>> report = validate_strategy(MomentumRule(20), make_panel(11), gap=5, trials=10)
    >>> report.status.value, round(report["luck"].observed, 2)
    ('pass', 1.25)
    """
    trials = require_count(trials, "trials")
    if unknown := evaluate_options.keys() - _DEFAULTS.keys():
        raise TypeError(f"There is no option {min(unknown)!r}. Choose from {', '.join(_DEFAULTS)}.")
    given = {key: value for key, value in evaluate_options.items() if value is not None}
    terms = _terms(limits, waive, given)
    options = {
        **_DEFAULTS,
        **given,
        **{key: terms.limit(check).fail for check, key in _OPTION_OF.items()},
    }
    backtest = run_backtest(
        strategy,
        panel,
        EvaluationSettings(**{key: options[key] for key in EvaluationSettings.__match_args__}),
        allow_large_train=options["allow_large_train"],
        probe_calls=options["probe_calls"],
        n_jobs=n_jobs,
        keep_returns=True,
    )
    checks = run_checks(CHECKS, Case(backtest, trials, *pool(backtest)), terms)
    provenance = {
        "strategy": describe_object(strategy),
        "data": _describe_panel(backtest),
        "options": {
            **backtest.evaluation.settings.to_dict(),
            "probe_calls": options["probe_calls"],
            "trials": trials,
        },
        "notes": backtest.notes,
    }
    return terms.report("strategy", name or backtest.evaluation.strategy_name, checks, provenance)


def _terms(limits: Limits | None, waive: Waivers | None, options: Mapping[str, Any]) -> Terms:
    """Record a threshold given as an option as the changed limit that it is; `limits` wins."""
    if limits is None or isinstance(limits, Mapping):
        as_options = {
            name: require_number(options[key], key, POSITIVE)
            for name, key in _OPTION_OF.items()
            if key in options
        }
        limits = {**as_options, **(limits or {})}
    terms = Terms(_LIMITS, limits=limits, waive=waive)
    for name in ("luck", "beats_holding"):
        for level in (terms.limit(name).warn, terms.limit(name).fail):
            if level is not None:
                require_number(level, f"limits[{name!r}]", "(0, 1)")
    return terms


def _describe_panel(backtest: Backtest) -> dict[str, Any]:
    instruments = backtest.instruments
    prices = pd.concat(pd.Series(each.prices, each.timeline()) for each in instruments)
    described: dict[str, Any] = {
        "instruments": list(backtest.evaluation.instruments),
        "rows": len(prices),
        "sha256": fingerprint(prices),
    }
    if isinstance(prices.index, pd.DatetimeIndex):
        described["first_date"] = str(prices.index.min().date())
        described["last_date"] = str(prices.index.max().date())
        described["empty_dates_dropped"] = {
            each.name: each.n_dropped for each in instruments if each.n_dropped
        }
    return described
