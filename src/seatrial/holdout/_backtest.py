"""Scoring a rule on a panel, probing it, and applying the survival rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, Protocol

import numpy as np

from seatrial._arguments import require_count
from seatrial._arrays import Floats
from seatrial._guard import guarded
from seatrial._parallel import count_workers, parallel_map
from seatrial._words import count, listing
from seatrial.holdout import _rules
from seatrial.holdout._evaluation import CellResult, Evaluation, EvaluationSettings
from seatrial.holdout._faults import Fault
from seatrial.holdout._panel import Instrument, Panel, read_panel
from seatrial.holdout._replay import Replay
from seatrial.holdout._segments import score_segments
from seatrial.holdout._settings import checked, split_instrument, with_calendar
from seatrial.holdout.budget import parameter_budget
from seatrial.holdout.metrics import net_returns
from seatrial.holdout.protocol import Strategy
from seatrial.holdout.splits import Split

# With fewer calls than this the probe barely samples each of its plans.
_FEWEST_USEFUL_CALLS = 20


class InstrumentRun(NamedTuple):
    """What a rule did on one instrument."""

    cells: tuple[CellResult, ...]
    fault: Fault | None
    #: The first bar whose position lost everything.
    ruined_at: int | None
    n_tiny_train_trades: int
    #: Turnover that segments count on opening, and the continuous path never traded.
    unpaid_turnover: float


@dataclass(frozen=True)
class Backtest:
    """An evaluation, with what lies behind it."""

    evaluation: Evaluation
    instruments: Sequence[Instrument]
    runs: Sequence[InstrumentRun]
    #: The probe's budget, by instrument.
    probed: dict[str, int]


class Prober(Protocol):
    """A rule that can be searched for look-ahead."""

    @property
    def name(self) -> str: ...

    def probe(self, instrument: Any, calls: int, /) -> Fault | None: ...


@guarded
def run_backtest(
    strategy: Strategy,
    panel: Panel,
    settings: EvaluationSettings,
    *,
    allow_large_train: bool,
    probe_calls: int,
    n_jobs: int | None,
) -> tuple[Backtest, list[str]]:
    """Run a rule on holdout-first's terms, and say what was assumed about the data."""
    replay, n_parameters = Replay(strategy), _count_parameters(strategy)
    settings = checked(settings, allow_large_train=allow_large_train)
    probe_calls = require_count(probe_calls, "probe_calls", least=0)
    instruments = read_panel(panel)
    tasks = [(each, split_instrument(each, settings)) for each in instruments]
    settings, notes = with_calendar(settings, instruments)
    shared = replay, settings
    runs = parallel_map(_run, tasks, shared=shared, n_jobs=n_jobs, label="Scoring instruments")
    backtest = probe_and_judge(
        replay, n_parameters, settings, instruments, runs, probe_calls=probe_calls, n_jobs=n_jobs
    )
    return backtest, [*note_dropped_dates(instruments), *notes]


def probe_and_judge(
    replay: Prober,
    n_parameters: int,
    settings: EvaluationSettings,
    instruments: Sequence[Instrument],
    runs: list[InstrumentRun],
    *,
    probe_calls: int,
    n_jobs: int | None,
) -> Backtest:
    """Probe the instruments that have no fault yet, and apply the survival rules."""
    budgets = _share_probe_calls(runs, probe_calls)
    faults = parallel_map(
        _probe,
        [(instruments[position], calls) for position, calls in budgets.items()],
        shared=replay,
        n_jobs=n_jobs,
        # In one process the probe's own bar, which counts calls, says more.
        label="Probing for look-ahead" if count_workers(n_jobs) > 1 else None,
    )
    for position, fault in zip(budgets, faults, strict=True):
        runs[position] = runs[position]._replace(fault=fault)
    probed = {instruments[position].name: calls for position, calls in budgets.items()}
    evaluation = _judge(replay.name, n_parameters, settings, instruments, runs)
    return Backtest(evaluation, instruments, runs, probed)


def _count_parameters(strategy: Strategy) -> int:
    name = type(strategy).__name__
    if not hasattr(strategy, "n_parameters"):
        raise TypeError(
            f"{name} is not a Strategy: it has no n_parameters, the number of values that were "
            "chosen by looking at data."
        )
    return require_count(strategy.n_parameters, f"{name}.n_parameters", least=0)


def _run(
    shared: tuple[Replay, EvaluationSettings], task: tuple[Instrument, Sequence[Split]]
) -> InstrumentRun:
    (replay, settings), (instrument, splits) = shared, task
    positions, fault = replay.cut(instrument)
    returns = net_returns(positions, instrument.prices, settings.fees)
    return score_run(instrument, splits, positions, returns, settings, fault)


def score_run(
    instrument: Instrument,
    splits: Sequence[Split],
    positions: Floats,
    returns: Floats,
    settings: EvaluationSettings,
    fault: Fault | None,
) -> InstrumentRun:
    """Score the cells of one instrument, or of a portfolio whose positions are bars by legs."""
    segments = [
        bars
        for each in splits
        for bars in [(each.train_start, each.train_stop), (each.test_start, each.test_stop)]
    ]
    scores = score_segments(positions, returns, segments, settings.periods_per_year)
    cells, n_tiny, ruined_at = [], 0, None
    for period, split in enumerate(splits):
        (train, tiny), (test, _) = scores[2 * period : 2 * period + 2]
        cells.append(CellResult(instrument.name, period, split, train, test))
        n_tiny += tiny
    if returns[returns.argmin()] <= -1.0:
        ruined_at = int(np.argmax(returns <= -1.0))
    unpaid = _unpaid_turnover(positions, splits) if settings.fees else 0.0
    return InstrumentRun(tuple(cells), fault, ruined_at, n_tiny, unpaid)


def _unpaid_turnover(positions: Floats, splits: Sequence[Split]) -> float:
    starts = np.array(
        [bar for each in splits for bar in (each.train_start, each.test_start) if bar]
    )
    counted, traded = np.abs(positions[starts]), np.abs(positions[starts] - positions[starts - 1])
    return float(np.maximum(counted - traded, 0.0).sum())


def _share_probe_calls(runs: Sequence[InstrumentRun], calls: int) -> dict[int, int]:
    """Share the budget among instruments with no fault yet, by their position in the panel.

    A leak that matters shows as profit, so the best performer gets half of the calls, enough for
    a deep search. The next best share the rest, in case a leak shows on some prices only.
    """
    if not calls:
        return {}
    clean = [position for position, run in enumerate(runs) if run.fault is None]
    clean.sort(key=lambda position: -fmean(cell.test.sharpe for cell in runs[position].cells))
    others = clean[1 : 1 + calls // 2 // _FEWEST_USEFUL_CALLS]
    each = calls // 2 // max(len(others), 1)
    return dict.fromkeys(clean[:1], calls - each * len(others)) | dict.fromkeys(others, each)


def _probe(replay: Prober, task: tuple[Instrument, int]) -> Fault | None:
    return replay.probe(*task)


def _judge(
    name: str,
    n_parameters: int,
    settings: EvaluationSettings,
    instruments: Sequence[Instrument],
    runs: Sequence[InstrumentRun],
) -> Evaluation:
    cells = tuple(cell for run in runs for cell in run.cells)
    n_trades = sum(cell.train.n_trades for cell in cells)
    budget = parameter_budget(n_trades, n_parameters, settings.min_trades_per_parameter)
    rules = (
        _rules.causality(instruments, [run.fault for run in runs]),
        _rules.within_budget(budget),
        _rules.positive_sharpe(cells, settings.min_positive_test_fraction),
        _rules.sharpe_retention(cells, settings.min_sharpe_retention),
        *_rules.ruin(instruments, [run.ruined_at for run in runs]),
    )
    names = tuple(each.name for each in instruments)
    survived = all(rule.passed for rule in rules)
    return Evaluation(name, n_parameters, settings, cells, rules, budget, survived, names)


def note_dropped_dates(instruments: Sequence[Instrument]) -> list[str]:
    dropped = [
        f"{count(each.n_dropped, 'empty date')} of {each.name!r}"
        for each in instruments
        if each.n_dropped
    ]
    return [f"Dropped {listing(dropped)}; positions are held across them."] if dropped else []
