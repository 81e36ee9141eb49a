"""The panel as one portfolio, so that correlated instruments count once."""

from __future__ import annotations

import numpy as np
import pandas as pd

from seatrial.holdout._backtest import Backtest, InstrumentRun
from seatrial.holdout._panel import Instrument
from seatrial.holdout.metrics import price_returns


def pool(backtest: Backtest) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Average returns over instruments by date: over every bar, and over held-out bars only.

    Both frames have the columns ``rule`` and ``holding``. The first also has ``held_out``, the
    share of that date's instruments that are in a held-out range.
    """
    bars = pd.concat(map(_bars, backtest.instruments, backtest.runs))
    held_out = bars.loc[bars["held_out"], ["rule", "holding"]]
    return bars.groupby(level=0).mean(), held_out.groupby(level=0).mean()


def _bars(instrument: Instrument, run: InstrumentRun) -> pd.DataFrame:
    held_out = np.zeros(len(instrument.prices) - 1, dtype=bool)
    for cell in run.cells:
        held_out[cell.split.test_start : cell.split.test_stop - 1] = True
    columns = {
        "rule": run.returns,
        "holding": price_returns(instrument.prices),
        "held_out": held_out,
    }
    # A return is dated by the bar on which it ends.
    return pd.DataFrame(columns, index=instrument.timeline()[1:])
