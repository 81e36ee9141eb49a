"""Faults in one instrument's prices, told from the real moves that look like them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from seatrial._arrays import Bools, Floats
from seatrial._words import number
from seatrial.holdout._panel import Instrument

# Sizes are in standard deviations of the moves on either side.
_NEIGHBOURS = 30
_SD_OF_MEDIAN = 1.4826
_JUMP, _SPIKE, _SMALL_SPIKE, _SMALL_SPLIT = 7.0, 10.0, 25.0, 12.0
_LONGEST_SPIKE = 5
_SPLITS = (1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0, 15.0, 20.0, 25.0)
# No market moves by this factor in one bar.
_OTHER_UNIT = 30.0
# After a real crash, moves stay larger for some bars: plainly so by the first factor, and
# perhaps by the second.
_TURMOIL, _UNREST, _AFTERMATH = 1.6, 1.4, 10
_SHORTEST_STALE_RUN, _SAME_ERA = 7, 125
# If so many bars stand still in short runs, other long runs are no faults either.
_THINLY_TRADED = 0.25
_DAY = np.timedelta64(1, "D")


class BadQuote(NamedTuple):
    """A fault that begins at `bar`, and the bars whose returns it spoils."""

    kind: str
    bar: int
    spoilt: tuple[int, ...]
    what: str


def find_bad_quotes(instrument: Instrument) -> list[BadQuote]:
    """Return an instrument's spikes, switches of unit, splits, stale runs and holes, in order."""
    moves = np.diff(np.log(instrument.prices))
    found = [*_jumps(moves), *_stale_runs(moves)]
    if instrument.dates is not None and len(moves):
        found += _holes(instrument.dates)
    return sorted(found, key=lambda each: each.bar)


def find_bad_returns(returns: Floats) -> list[BadQuote]:
    """Return the spikes and switches of unit that bad prices leave in an equity curve.

    Its bar 0 is the starting capital. Standing still or doubling is no fault in an account.
    """
    moves = np.log1p(returns[np.logical_and.accumulate(returns > -1)])
    return [each for each in _jumps(moves) if each.kind != "split"]


def _typical(moves: Floats) -> float:
    """Return a deviation that neither a few jumps nor many unchanged prices can bend."""
    sizes = np.abs(moves[moves != 0])
    return _SD_OF_MEDIAN * float(np.median(sizes)) if len(sizes) >= 5 else math.inf


def _jumps(moves: Floats) -> Iterator[BadQuote]:
    sizes, explained = np.abs(moves), -1
    # A quiet stretch may have half the usual deviation.
    candidates = (sizes > _JUMP / 2 * _typical(moves)) | (sizes > math.log(_OTHER_UNIT))
    for at in np.flatnonzero(candidates).tolist():
        if at <= explained:
            continue
        sd = _typical(moves[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1])
        factor = math.exp(min(sizes[at], 700))
        way = f"{'rises' if moves[at] > 0 else 'falls'} by"
        by = (
            f"{way} {abs(math.expm1(moves[at])):.0%}"
            if factor < 2.5
            else f"{way} a factor of {number(factor, 2)}"
        )
        if back := _reversal(moves, at, sd):
            explained = back
            kind = "unit" if factor > _OTHER_UNIT else "spike"
            yield BadQuote(kind, at + 1, (at + 1, back + 1), f"{by} and comes straight back")
        elif factor > _OTHER_UNIT:
            yield BadQuote("unit", at + 1, (at + 1,), f"{by}, as if its unit had changed")
        elif ratio := _split(moves, at, sd):
            terms = f"{ratio:g}-for-1" if moves[at] < 0 else f"1-for-{ratio:g}"
            terms = "3-for-2" if ratio == 1.5 else terms
            yield BadQuote("split", at + 1, (at + 1,), f"{by}, like an unadjusted {terms} split")


def _reversal(moves: Floats, at: int, sd: float) -> int | None:
    """Return the move that soon undoes an outlandish one, if there is such."""
    size = abs(moves[at])
    is_outlandish = (
        size > math.log(_OTHER_UNIT)
        or (size > _SPIKE * sd and size > 0.1)
        or (size > _SMALL_SPIKE * sd and size > 0.01)
    )
    if not is_outlandish:
        return None
    for back in range(at + 1, min(at + _LONGEST_SPIKE + 1, len(moves))):
        if abs(moves[at] + moves[back]) <= min(0.35 * size, max(5 * sd, 0.1 * size)):
            return back
    return None


def _split(moves: Floats, at: int, sd: float) -> float | None:
    """Return the ratio of a split that explains a move, with no turmoil after it."""
    size = abs(moves[at])
    ratio = min(_SPLITS, key=lambda each: abs(math.log(each) - size))
    miss = abs(math.log(ratio) - size)
    before, after = moves[max(at - _NEIGHBOURS, 0) : at], moves[at + 1 : at + 1 + _AFTERMATH]
    now, then = 0.0, 1.0
    if len(before) and len(after):
        now, then = np.abs(after).mean(), np.abs(before).mean()
    # Shares do lose a third in a day, so that ratio must fit closely.
    if ratio == 1.5:
        is_large = moves[at] < 0 and size > _SMALL_SPLIT * sd
        fits = is_large and miss <= (min(4 * sd, 0.04) if now < _TURMOIL * then else 0.01)
    else:
        is_calm = now < _UNREST * then or ratio > 3
        fits = size > _JUMP * sd and miss <= (min(4 * sd, 0.08) if is_calm else min(2 * sd, 0.025))
    return ratio if fits else None


def _stale_runs(moves: Floats) -> Iterator[BadQuote]:
    still = moves == 0
    runs = np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[runs[:, 1] - runs[:, 0] >= _SHORTEST_STALE_RUN].tolist()
    ordinary = np.ones(len(moves), dtype=bool)
    for start, stop in runs:
        ordinary[start:stop] = False
    for start, stop in runs:
        era = slice(max(start - _SAME_ERA, 0), stop + _SAME_ERA)
        # Where the tick is coarse, prices often stand still and long runs are natural.
        often = _share(still[era][ordinary[era]])
        if often > _THINLY_TRADED:
            often = max(often, _share(still[era.start : start]), _share(still[stop : era.stop]))
        if len(moves) * often ** (stop - start) < 1e-4:
            spoilt = tuple(range(start + 1, min(stop + 1, len(moves)) + 1))
            yield BadQuote("stale", start + 1, spoilt, f"stands still for {stop - start:,} bars")


def _share(marks: Bools) -> float:
    return int(marks.sum()) / max(len(marks), 1)


def _holes(dates: pd.DatetimeIndex) -> Iterator[BadQuote]:
    gaps = np.diff(dates.tz_localize(None).to_numpy()) / _DAY
    # Markets have shut for eleven days at a new year.
    longest = max(12.0, 2.5 * float(np.quantile(gaps, 0.9, method="lower")))
    for at in np.flatnonzero(gaps > longest).tolist():
        yield BadQuote("hole", at + 1, (at + 1,), f"follows a hole of {gaps[at]:,.0f} days")
