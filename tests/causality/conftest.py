import numpy as np
import pandas as pd
import pytest
from arch.data import sp500

from seatrial.causality._baseline import Difference
from seatrial.causality._inputs import as_timeline
from seatrial.causality._runner import Runner


@pytest.fixture(scope="session")
def bars():
    """1,500 real daily bars, through the crash of 2008."""
    table = sp500.load().rename(columns=str.lower).loc["2005":].iloc[:1500]
    return table[["open", "high", "low", "close", "volume"]].rename_axis("date")


@pytest.fixture(scope="session")
def flawed(bars):
    """The same bars with three gaps, a stale quote, a bad tick and a split."""
    table = bars.astype(float)
    table.iloc[1130:, :4] /= 2
    table.iloc[[217, 640, 641], 3] = np.nan
    table.iloc[803] = table.iloc[802]
    table.iloc[431, 3] *= 1.6
    return table


@pytest.fixture(scope="session")
def panel():
    """Five assets over 160 days, of which one lists late and one delists."""
    rng = np.random.default_rng(3)
    dates = pd.bdate_range("2020-01-01", periods=160, name="date")
    prices = 50 * np.exp(np.cumsum(rng.normal(0, 0.02, (160, 5)), axis=0))
    prices[:60, 1] = prices[110:, 3] = np.nan
    wide = pd.DataFrame(prices, dates, pd.Index(list("ABCDE"), name="asset"))
    long = wide.stack().dropna().to_frame("price")
    return long.assign(size=rng.lognormal(size=len(long)))


@pytest.fixture
def difference_of():
    """Build a difference from its gaps, with a row for each step unless `steps` says otherwise."""

    def build(gaps, *, steps=None, expected=1.0, unmatched=()):
        gaps = np.array(gaps, dtype=float).reshape(len(gaps), -1)
        steps = np.arange(len(gaps)) if steps is None else np.array(steps)
        expected = np.zeros(gaps.shape) + expected
        columns, rows = list("abcdefgh"[: gaps.shape[1]]), pd.Index(steps + 100)
        lone = np.isin(np.arange(len(gaps)), unmatched)
        return Difference(columns, rows, steps, expected, expected + gaps, np.abs(gaps), lone)

    return build


@pytest.fixture
def runner_of():
    """Build a runner that lists in `edits` every edit that it makes after its opening calls."""

    def build(fn, data, max_calls=400):
        table = as_timeline(data)
        runner = Runner(fn, table, max_calls=max_calls, on_call=lambda: None)
        runner.edits, apply = [], table.build
        table.build = lambda edit: runner.edits.append(edit) or apply(edit)
        return runner

    return build
