"""Faults in the prices that a rule sees beside the one that it trades."""

from __future__ import annotations

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from seatrial._arrays import Floats
from seatrial._words import number, quoted
from seatrial.holdout._markets import Market
from seatrial.holdout._quotes import BadQuote
from seatrial.io._interface import best_close, is_field

# In the flash crash of 2010, real lows were over a third below the close.
_BAD_TICK = math.log(2.0)
# Just under a 5-for-4 split, and far over an ordinary dividend.
_ADJUSTMENT = math.log(1.2)
_NEIGHBOURS = 11


def mend_fields(market: Market) -> tuple[Market, dict[str, list[BadQuote]]]:
    """Return the market without bad ticks or splits in its untraded prices, and those by leg."""
    found: dict[str, list[BadQuote]] = {}
    if not isinstance(market.bars, pd.DataFrame):
        return market, found
    frame = market.bars
    mended: dict[int, Floats] = {}
    for at_leg, leg in enumerate(market.legs):
        rows, closes, columns = market.cells_of(at_leg)
        names = {at: name for at in columns if (name := _price_field(frame.columns[at], leg.name))}
        # One column is the close itself, whatever it is called.
        if len(names) < 2:
            continue
        for at in names.keys() - mended.keys():
            mended[at] = frame.iloc[:, at].to_numpy(np.float64, copy=True, na_value=np.nan)
        fields, faults = _mend({name: mended[at][rows] for at, name in names.items()}, closes)
        for at, name in names.items():
            mended[at][rows] = fields[name]
        if faults:
            found[leg.name] = faults
    if not found:
        return market, found
    frame = frame.copy()
    for at, values in mended.items():
        frame.isetitem(at, values)
    return replace(market, bars=frame), found


def _price_field(heading: object, instrument: str) -> str | None:
    parts = [x for x in heading if x != instrument] if isinstance(heading, tuple) else [heading]
    fields = (x for x in map(str, parts) if is_field(x))
    return next((x for x in fields if re.search("open|high|low|close", x.casefold())), None)


def _mend(fields: dict[str, Floats], closes: Floats) -> tuple[dict[str, Floats], list[BadQuote]]:
    faults, scale = [], np.ones(len(closes))
    traded = best_close([*fields])
    if raw := best_close([name for name in fields if name != traded]):
        steps = np.diff(_level(fields[raw], closes))
        for bar in np.flatnonzero(np.abs(steps) > _ADJUSTMENT) + 1:
            factor = math.exp(steps[bar - 1])
            scale[:bar] *= factor
            what = (
                f"has a split of {number(1 / factor, 2)} for 1 in {quoted(raw)} that "
                f"{quoted(traded)} is adjusted for"
            )
            faults.append(BadQuote("split", int(bar), (), what))
    # A bad close, or a real crash, moves every field away from it.
    moves = np.abs(np.diff(np.log(closes), prepend=np.log(closes[0])))
    mended = {}
    for name, given in fields.items():
        values = given if name == traded else given * scale
        usual = closes * np.exp(_level(values, closes))
        usual = np.where(np.isnan(usual), closes, usual)
        reach = np.exp(_BAD_TICK + moves)
        is_bad = (values > usual * reach) | (values < usual / reach)
        mended[name] = np.where(is_bad, usual, values)
        for bar in np.flatnonzero(is_bad):
            what = f"has {quoted(name)} at {number(values[bar] / usual[bar], 2)} times its level"
            faults.append(BadQuote("spike", int(bar), (), what))
    return mended, faults


def _level(values: Floats, closes: Floats) -> Floats:
    """Return the log of a field over the close. A median keeps a step and drops a spike."""
    ratios = pd.Series(np.log(np.where(values > 0, values, np.nan) / closes))
    return np.asarray(ratios.rolling(_NEIGHBOURS, center=True, min_periods=1).median())
