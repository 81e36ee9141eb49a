"""The verdict on a trading rule."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from seatrial._arguments import require_count, require_number
from seatrial._guard import guarded
from seatrial._verdict import (
    Checks,
    Limits,
    Report,
    Summary,
    Trial,
    Waivers,
    describe_judged,
    describe_object,
    fingerprint,
)
from seatrial._words import listing
from seatrial.holdout._arguments import POSITIVE
from seatrial.holdout._backtest import run_backtest
from seatrial.holdout._case import StrategyCase
from seatrial.holdout._checks import CHECKS, DEFAULTS, OPTION_OF
from seatrial.holdout._evaluation import EvaluationSettings
from seatrial.holdout._panel import Panel
from seatrial.holdout.protocol import Strategy
from seatrial.io import provenance_of


@guarded
def validate_strategy(
    strategy: Strategy,
    panel: Panel,
    *,
    time: Hashable = None,
    asset: Hashable = None,
    trials: int = 1,
    name: str | None = None,
    checks: Checks | None = None,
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
        As for `seatrial.holdout.evaluate`. The rule's own exceptions propagate. Prices from
        `seatrial.io.read_prices` add their files and notes to the provenance.
    time, asset : hashable, optional
        The column or index level that tells the time and, in a table with a row for each time
        and instrument, the one that names them. They are found if the panel settles them.
    trials : int, default 1
        The number of variants that you tried, this one included.
    name : str, optional
        What the report calls the rule. The default is its class.
    checks : list of functions, or mapping of each to its Limit, optional
        Your own checks, which run after these. See `seatrial.checks`.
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
    if unknown := evaluate_options.keys() - DEFAULTS.keys():
        raise TypeError(f"There is no option {min(unknown)!r}. Choose from {', '.join(DEFAULTS)}.")
    given = {key: value for key, value in evaluate_options.items() if value is not None}
    trial = _open_trial(checks, limits, waive, given)
    options = {
        **DEFAULTS,
        **given,
        **{key: trial.limit(check).fail for check, key in OPTION_OF.items()},
    }
    backtest = run_backtest(
        strategy,
        panel,
        EvaluationSettings(**{key: options[key] for key in EvaluationSettings.__match_args__}),
        allow_large_train=options["allow_large_train"],
        probe_calls=options["probe_calls"],
        n_jobs=n_jobs,
        keep_returns=True,
        time=time,
        asset=asset,
    )
    case = StrategyCase(strategy, backtest, trials)
    summarise = partial(_summarise, name, options["probe_calls"], provenance_of(panel))
    # Their work was done in the backtest, and sending it to workers would only cost time.
    return trial.run(case, summarise, n_jobs=n_jobs, in_process=True)


def _summarise(
    name: str | None, probe_calls: int, files: Mapping[str, Any], case: StrategyCase
) -> Summary:
    settings = case.evaluation.settings.to_dict()
    provenance = {
        **files,
        "strategy": describe_object(case.strategy),
        **describe_judged("positions", (run.digest for run in case.backtest.runs)),
        "data": _describe_panel(case),
        "options": {**settings, "probe_calls": probe_calls, "trials": case.trials},
    }
    return Summary(name or case.evaluation.strategy_name, provenance, case.backtest.notes)


def _open_trial(
    checks: Checks | None, limits: Limits | None, waive: Waivers | None, options: Mapping[str, Any]
) -> Trial:
    """Record a threshold given as an option as the changed limit that it is; `limits` wins."""
    if limits is None or isinstance(limits, Mapping):
        as_options = {
            name: require_number(options[key], key, POSITIVE)
            for name, key in OPTION_OF.items()
            if key in options
        }
        limits = {**as_options, **(limits or {})}
    trial = Trial("strategy", CHECKS, checks=checks, limits=limits, waive=waive)
    for name in ("luck", "beats_holding"):
        for level in (trial.limit(name).warn, trial.limit(name).fail):
            if level is not None:
                require_number(level, f"limits[{name!r}]", "(0, 1)")
    return trial


def _describe_panel(case: StrategyCase) -> dict[str, Any]:
    instruments = case.backtest.instruments
    prices = pd.concat(case.prices.values())
    described: dict[str, Any] = {
        "instruments": list(case.evaluation.instruments),
        "rows": len(prices),
        "sha256": fingerprint(prices),
        "clock": listing(list(dict.fromkeys(each.clock for each in instruments))),
    }
    if isinstance(prices.index, pd.DatetimeIndex):
        described["first_date"] = str(prices.index.min().date())
        described["last_date"] = str(prices.index.max().date())
        described["empty_dates_dropped"] = {
            each.name: each.n_dropped for each in instruments if each.n_dropped
        }
    return described
