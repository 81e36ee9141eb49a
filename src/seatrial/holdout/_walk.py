"""Running a rule as it was written over its markets, block by block, and its variants too."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._guard import guard, tolerated
from seatrial._parallel import parallel_map
from seatrial._trading import ledger_of
from seatrial._words import count
from seatrial.holdout import _written
from seatrial.holdout._backtest import Backtest, InstrumentRun, probe_and_judge, score_run
from seatrial.holdout._evaluation import EvaluationSettings
from seatrial.holdout._faults import Fault
from seatrial.holdout._fields import mend_fields
from seatrial.holdout._given import RiskFree
from seatrial.holdout._market_replay import MarketReplay
from seatrial.holdout._markets import Market
from seatrial.holdout._outcome import Holding, Pool
from seatrial.holdout._settings import split_instrument
from seatrial.holdout._stand_ins import shuffled
from seatrial.holdout.splits import Split


class _Task(NamedTuple):
    market: Market
    splits: Sequence[Split]
    #: What each leg earns beyond cash.
    earned: Floats


class Walk:
    """The markets of a trial, cut into their blocks."""

    def __init__(
        self, markets: Sequence[Market], settings: EvaluationSettings, risk_free: RiskFree
    ) -> None:
        self.settings = settings
        self.tasks = [
            _Task(x, split_instrument(x, settings), risk_free.excess(x.moves, x.timeline()[1:]))
            for x in markets
        ]
        held_out = [np.zeros(len(market.moves), dtype=bool) for market in markets]
        for judged, task in zip(held_out, self.tasks, strict=True):
            for split in task.splits:
                judged[split.test_start : split.test_stop - 1] = True
        self.pool = Pool([market.timeline()[1:] for market in markets], held_out)

    def run(
        self, rule: Any, n_parameters: int, *, probe_calls: int, n_jobs: int | None
    ) -> tuple[Backtest, list[Holding]]:
        """Score the rule on every market, and look for look-ahead."""
        replay = MarketReplay(rule)
        shared = replay, self.settings
        done = parallel_map(
            _run, self.tasks, shared=shared, n_jobs=n_jobs, label="Scoring instruments"
        )
        backtest = probe_and_judge(
            _Prober(replay, self.settings),
            n_parameters,
            self.settings,
            [task.market for task in self.tasks],
            [run for run, _ in done],
            probe_calls=probe_calls,
            n_jobs=n_jobs,
        )
        return backtest, [holding for _, holding in done]

    def sweep(
        self, rule: Any, variants: Sequence[Mapping[str, Any]], own: int, n_jobs: int | None
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return each variant's held-out returns by its position, and a note of any refused."""
        found = parallel_map(
            _run_variant, variants, shared=(self, rule), n_jobs=n_jobs, label="Running the grid"
        )
        kept = {at: returns for at, returns in enumerate(found) if isinstance(returns, np.ndarray)}
        refusals = [each for each in found if isinstance(each, Exception)]
        if refusals and (own not in kept or len(kept) == 1):
            raise refusals[0]
        family = pd.DataFrame(np.transpose([*kept.values()]), self.pool.judged_dates, [*kept])
        note = f"Left out {count(len(refusals), 'variant')} of the grid that the rule refused."
        return family, [note] if refusals else []


def _in_blocks(replay: MarketReplay, task: _Task) -> list[tuple[MarketReplay, slice]]:
    """Return each rule with the bars that it trades: one that learns is fitted for each block."""
    if not _written.learns(replay.strategy):
        return [(replay, slice(None))]
    return [
        (replay.fitted(task.market, split.train_stop), slice(split.train_start, split.test_stop))
        for split in task.splits
    ]


def _joined(
    blocks: Sequence[tuple[MarketReplay, slice]], weigh: Callable[[MarketReplay], Floats]
) -> Floats:
    return np.concatenate([weigh(replay)[bars] for replay, bars in blocks])


def _net(held: Floats, earned: Floats, fees: float) -> Floats:
    ledger = ledger_of(held[:-1], earned, delays=(0,))
    return ledger["gross_0"] - fees * ledger["traded_0"]


def _run(
    shared: tuple[MarketReplay, EvaluationSettings], task: _Task
) -> tuple[InstrumentRun, Holding]:
    (replay, settings), market = shared, task.market
    blocks, faults = _in_blocks(replay, task), []

    def checked(each: MarketReplay) -> Floats:
        weights, fault = each.cut(market)
        faults.append(fault)
        each.require_instruments_apart(market, weights)
        return weights

    held = market.hold(_joined(blocks, checked))
    blind = None
    # What a rule says about bars that the user never gave it is of no interest.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"), tolerated():
        stand_in = shuffled(market)
        blind = market.hold(_joined(blocks, lambda each: each.positions(stand_in)))
    returns = _net(held, task.earned, settings.fees)
    fault = next((each for each in faults if each is not None), None)
    run = score_run(market, task.splits, held, returns, settings, fault)
    holding = Holding(market, held, task.earned, blind, balked=blind is None)
    return run, _with_misreadings(holding, replay, task)


def _with_misreadings(holding: Holding, replay: MarketReplay, task: _Task) -> Holding:
    """Add the faults of the untraded prices, unless the rule does the same without them."""
    market, faults = mend_fields(task.market)
    if faults:
        with tolerated():
            blocks = _in_blocks(replay, task._replace(market=market))
            held = market.hold(_joined(blocks, methodcaller("positions", market)))
            if not np.allclose(held, holding.held, atol=1e-6):
                return replace(holding, misread=faults, mended=held)
    return holding


def _run_variant(shared: tuple[Walk, Any], changes: Mapping[str, Any]) -> Floats | Exception:
    walk, rule = shared
    returns = []
    try:
        with guard():
            replay = MarketReplay(_written.vary(rule, changes))
        for task in walk.tasks:
            weights = _joined(_in_blocks(replay, task), methodcaller("positions", task.market))
            returns.append(_net(task.market.hold(weights), task.earned, walk.settings.fees))
    # A full grid often has corners that the rule rejects, such as fast >= slow.
    except (ValueError, AssertionError) as refusal:
        return refusal
    return walk.pool.judged_mean(returns)


class _Prober(NamedTuple):
    """A rule as the probe tries it: one that learns, as it stands in its last block."""

    replay: MarketReplay
    settings: EvaluationSettings

    @property
    def name(self) -> str:
        return self.replay.name

    def probe(self, market: Market, calls: int) -> Fault | None:
        replay = self.replay
        if _written.learns(replay.strategy):
            replay = replay.fitted(market, split_instrument(market, self.settings)[-1].train_stop)
        return replay.probe(market, calls)
