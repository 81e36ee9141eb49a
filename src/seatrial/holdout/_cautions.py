"""Three ways in which the figures flatter a rule without failing it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seatrial._words import listing, percent
from seatrial.holdout._backtest import Backtest
from seatrial.holdout._panel import Instrument
from seatrial.holdout._segments import TINY_TRADE

TINY_TRADE_LIMIT = 0.10

# Wide enough for a copy of the prices that went through float32.
_SAME_PRICES = 1e-6


class Caution(NamedTuple):
    share: float
    detail: str


def tiny_trades(backtest: Backtest) -> Caution:
    """Measure the share of training trades that are only jitter."""
    n_tiny = sum(run.n_tiny_train_trades for run in backtest.runs)
    n_trades = backtest.evaluation.budget.n_trades
    share = n_tiny / max(n_trades, 1)
    return Caution(
        share,
        f"{n_tiny:,} of {n_trades:,} training trades ({percent(share)}) are tiny, moving the "
        f"position by under {TINY_TRADE:g}; such jitter counts towards the parameter budget",
    )


def unpaid_openings(backtest: Backtest) -> Caution:
    """Measure the share of counted turnover that paid no fee."""
    counted = sum(cell.train.turnover + cell.test.turnover for cell in backtest.evaluation.cells)
    share = sum(run.unpaid_turnover for run in backtest.runs) / counted if counted else 0.0
    return Caution(
        share,
        f"{percent(share)} of the counted turnover pays no fee: each segment counts an opening "
        "trade from flat, but fees follow the continuous positions",
    )


def duplicates(instruments: Sequence[Instrument]) -> dict[str, str]:
    """Map each instrument whose returns repeat an earlier one's to that earlier one."""
    found: dict[str, str] = {}
    # Twins have the same length and total growth, so few pairs need comparing in full.
    originals: defaultdict[tuple[int, int], list[Instrument]] = defaultdict(list)
    for each in instruments:
        n = len(each.prices)
        growth = round((math.log(each.prices[-1]) - math.log(each.prices[0])) / _SAME_PRICES)
        rivals = [one for step in (-1, 0, 1) for one in originals.get((n, growth + step), ())]
        if twin := next((rival for rival in rivals if _same(rival, each)), None):
            found[each.name] = twin.name
        else:
            originals[n, growth].append(each)
    return found


def _same(one: Instrument, other: Instrument) -> bool:
    ratio = one.prices / other.prices
    return bool(np.ptp(ratio) <= _SAME_PRICES * ratio[0])


def describe_duplicate(name: str, original: str) -> str:
    return f"{name!r} is a duplicate of {original!r}, so its trades and cells count twice"


def caution_messages(backtest: Backtest) -> list[str]:
    """Return a sentence for each caution that applies."""
    found = []
    if (jitter := tiny_trades(backtest)).share >= TINY_TRADE_LIMIT:
        found.append(jitter.detail)
    if twins := duplicates(backtest.instruments):
        found.append(listing([describe_duplicate(*pair) for pair in twins.items()], most=3))
    if (unpaid := unpaid_openings(backtest)).share:
        found.append(unpaid.detail)
    return [f"{message}." for message in found]
