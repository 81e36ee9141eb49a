"""The verdict on a trading rule."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from seatrial._arguments import require_count, require_number
from seatrial._guard import guarded
from seatrial._trading import Stream, require_significance_levels
from seatrial._verdict import (
    Checks,
    Limits,
    Report,
    Trial,
    Waivers,
    describe_arguments,
    describe_object,
)
from seatrial.holdout import _written
from seatrial.holdout._arguments import POSITIVE
from seatrial.holdout._backtest import note_dropped_dates
from seatrial.holdout._case import StrategyCase
from seatrial.holdout._checks import CHECKS, DEFAULTS, OPTION_OF
from seatrial.holdout._evaluation import EvaluationSettings
from seatrial.holdout._given import RiskFree
from seatrial.holdout._markets import read_markets
from seatrial.holdout._outcome import Search
from seatrial.holdout._settings import checked, with_calendar
from seatrial.holdout._tear_sheet import summarise
from seatrial.holdout._walk import Walk
from seatrial.io import provenance_of


@guarded
def validate_strategy(
    strategy: Any,
    panel: Any,
    *,
    time: Hashable = None,
    asset: Hashable = None,
    together: bool = False,
    trials: int = 1,
    grid: Mapping[str, Any] | None = None,
    n_parameters: int | None = None,
    risk_free: Any = None,
    name: str | None = None,
    checks: Checks | None = None,
    limits: Limits | None = None,
    waive: Waivers | None = None,
    n_jobs: int | None = None,
    **evaluate_options: Any,
) -> Report:
    """Test whether a trading rule survives data it never saw, beyond luck.

    The report has the four rules of `seatrial.holdout.evaluate` as checks, then ``luck``,
    ``selection``, ``beats_holding``, ``hindsight``, ``tradeability``, ``price_quality``,
    ``solvency``, ``tiny_trades``, ``duplicates`` and ``opening_fees``.

    Parameters
    ----------
    strategy : function or object
        A function of the bars, or an object with ``weights(bars)``, which returns a Series for
        one instrument or a frame of portfolio weights for several. If the object has
        ``fit(bars)``, a fresh copy is fitted for each block. An object with ``positions(prices)``
        gets each instrument's prices as an array. Leverage is allowed and NaN is flat. The rule's
        own exceptions propagate.
    panel : Series, DataFrame or mapping
        One instrument's bars, a frame of several, or a mapping of name to bars, which is one call
        for each. Prices from `seatrial.io.read_prices` add their files to the provenance.
    time, asset : hashable, optional
        The column or index level that tells the time and, in a table with a row for each time
        and instrument, the one that names them. They are found if the panel settles them.
    together : bool, default False
        Give the rule the closes of a mapping in one frame.
    trials : int, default 1
        The number of variants that you tried, this one included. Any beyond the `grid` count as
        independent.
    grid : mapping, optional
        Each parameter's name to the values that you tried. Every combination is run, and the rule
        as given is on trial.
    n_parameters : int, optional
        The values that were chosen by looking at data. The default is the rule's attribute of
        that name, or else the number of its numeric defaults.
    risk_free : float or Series, optional
        An annual rate, or the rate for each bar. Positions then earn returns in excess of it.
    name : str, optional
        What the report calls the rule. The default is its own name, or its class's.
    checks : list of functions, or mapping of each to its Limit, optional
        Your own checks, which run after these. See `seatrial.checks`.
    limits : mapping, optional
        A check's name to its limit, or to a (warn, fail) pair. The limits of ``luck`` and
        ``beats_holding`` are significance levels.
    waive : mapping, optional
        A check's name, or a finding such as ``"causality:ACME"``, to the reason for accepting it.
    n_jobs : int, optional
        Workers to spread the instruments and the grid over. It never changes the result.
    **evaluate_options
        Any option of `seatrial.holdout.evaluate`, such as ``fees`` or ``gap``.

    References
    ----------
    White (2000), "A reality check for data snooping", Econometrica.

    Politis and Romano (1994), "The stationary bootstrap", JASA.

    Bailey, Borwein, López de Prado and Zhu (2017), "The probability of backtest overfitting",
    Journal of Computational Finance.

    Examples
    --------
    >>> from seatrial.holdout.synthetic import MomentumRule, make_panel
    >>> from seatrial import validate_strategy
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
    _written.require_rule(strategy)
    variants, own = ([], 0) if grid is None else _written.read_grid(strategy, grid)
    n_parameters, notes = _written.count_parameters(strategy, n_parameters, grid or ())
    settings = checked(
        EvaluationSettings(**{key: options[key] for key in EvaluationSettings.__match_args__}),
        allow_large_train=options["allow_large_train"],
    )
    probe_calls = require_count(options["probe_calls"], "probe_calls", least=0)
    as_arrays = _written.takes_arrays(strategy)
    if together and as_arrays:
        raise ValueError("together needs a function or weights(bars): positions sees one array.")
    markets = read_markets(panel, as_arrays=as_arrays, together=together, time=time, asset=asset)
    settings, calendar = with_calendar(settings, markets)
    cash = RiskFree(risk_free, settings.periods_per_year, time)
    notes += [
        *note_dropped_dates([x for each in markets for x in each.legs]),
        *calendar,
        *cash.notes,
    ]

    stored_model = _written.stored_model(strategy)
    walk = Walk(markets, settings, cash)
    backtest, holdings = walk.run(strategy, n_parameters, probe_calls=probe_calls, n_jobs=n_jobs)
    family = search = None
    if variants:
        family, refused = walk.sweep(strategy, variants, own, n_jobs)
        kept = family.columns.tolist()
        search = Search(_in_words([variants[int(at)] for at in kept]), [*map(int, kept)].index(own))
        family = family.set_axis([*map(search.label, range(len(kept)))], axis="columns")
        trials, notes = max(trials, len(kept)), notes + refused
    whole, book = walk.pool.books(holdings, settings.fees)
    portfolio = pd.DataFrame({"rule": whole.net(), "holding": whole.ledger["holding"]})
    case = StrategyCase(
        stream=Stream(
            book.net(), settings.periods_per_year, trials, family, "held-out Sharpe ratio"
        ),
        portfolio=portfolio.assign(held_out=walk.pool.mean(walk.pool.judged)),
        held_out=pd.DataFrame({"rule": book.net(), "holding": book.ledger["holding"]}),
        book=book,
        markets=markets,
        holdings=holdings,
        pool=walk.pool,
        search=search,
        knows_cash=risk_free is not None,
        stored_model=stored_model,
        backtest=backtest,
    )
    recorded = {**settings.to_dict(), "probe_calls": probe_calls, "trials": trials, **cash.recorded}
    provenance = {
        **provenance_of(panel),
        "strategy": describe_object(strategy),
        "options": recorded,
    }
    summary = partial(
        summarise,
        name=name or backtest.evaluation.strategy_name,
        provenance=provenance,
        notes=notes,
        **_what_to_draw(case, learns=_written.learns(strategy)),
    )
    # Their work was done in the backtest, and sending it to workers would only cost time.
    return trial.run(case, summary, n_jobs=n_jobs, in_process=True)


def _in_words(variants: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Word the settings as a report may keep them. Text is known only by its place in the grid."""
    worded = pd.DataFrame(map(describe_arguments, variants))
    for name, column in worded.items():
        if column.str.startswith("<").any():
            values = [each[str(name)] for each in variants]
            firsts = pd.factorize(pd.Series([values.index(value) for value in values]))[0]
            worded[name] = [f"{x} {n + 1}" for x, n in zip(column, firsts, strict=True)]
    return worded


def _what_to_draw(case: StrategyCase, *, learns: bool) -> dict[str, Any]:
    text = "The headline figures are those of the held-out bars."
    if not learns:
        return {"drawn": case.portfolio, "text": f"{text} The charts show every bar."}
    held_out = case.held_out.reindex(case.portfolio.index, fill_value=0.0)
    return {
        "drawn": held_out.assign(held_out=case.portfolio["held_out"]),
        "text": f"{text} The charts are flat on the others, where the rule was fitted.",
    }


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
    require_significance_levels(trial, "luck", "beats_holding")
    return trial
