"""Bars that a market never had, on which a rule shows what it knows from elsewhere."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seatrial._arrays import Floats, Ints
from seatrial.holdout._markets import Market

# A column is a price if, over the close, it moves by under this many of the close's own moves.
_NEAR_THE_CLOSE = 5.0


def shuffled(market: Market) -> Market:
    """Return the market with each leg's bars in a random order, chained into new prices."""
    bars = market.bars
    frame = pd.DataFrame(bars)
    columns: dict[int, Floats] = {}
    for leg in range(len(market.legs)):
        rows, closes, own = market.cells_of(leg)
        if len(rows) < 2:
            continue
        growth = closes[1:] / closes[:-1]
        # Seeded by the prices, so that neither a name, a unit nor the legs' order moves a figure.
        rng = np.random.default_rng([len(rows), int(growth.argmin()), int(growth.argmax())])
        order = np.r_[0, 1 + rng.permutation(len(rows) - 1)]
        chained = closes[0] * np.cumprod(np.r_[1.0, growth][order])
        for at in own:
            if at not in columns:
                columns[at] = frame.iloc[:, at].to_numpy(np.float64, copy=True, na_value=np.nan)
            columns[at][rows] = _reordered(columns[at][rows], order, closes, chained)
    if isinstance(bars, np.ndarray):
        return replace(market, bars=columns[0])
    frame = frame.copy()
    for at, values in columns.items():
        dtype = frame.dtypes.iloc[at]
        frame.isetitem(
            at, pd.Series(values if dtype.kind == "f" else values.round()).astype(dtype).array
        )
    return replace(market, bars=frame.iloc[:, 0].rename(bars.name) if bars.ndim == 1 else frame)


def _reordered(values: Floats, order: Ints, closes: Floats, chained: Floats) -> Floats:
    ratios = values / closes
    known = ratios[~np.isnan(ratios)]
    is_price = (
        len(known) > 1
        and (known > 0).all()
        and np.diff(np.log(known)).std() <= _NEAR_THE_CLOSE * np.diff(np.log(closes)).std()
    )
    return ratios[order] * chained if is_price else values[order]


def frozen_after(market: Market, n_bars: int) -> Any:
    """Return the first bars and the date of one more, on which nothing has moved."""
    bars, known = market.first(n_bars + 1), int(np.searchsorted(market.steps, n_bars))
    rows = np.arange(len(bars))
    if market.owners is None:
        rows[known:] = known - 1
    else:
        latest = {owner: row for row, owner in enumerate(market.owners[:known])}
        rows[known:] = [latest.get(owner, known - 1) for owner in market.owners[known : len(bars)]]
    frozen = bars.iloc[rows].set_axis(bars.index)
    for key in market.keys:
        frozen[key] = bars[key].array
    return frozen
