import numpy as np
import pandas as pd
import pytest

from seatrial.walkforward import CrossSectionView, FeatureBlock, TimeSeriesView, VintagedBlock

DATES = pd.date_range("2010-01-31", periods=48, freq="ME")


def draw(seed, columns, scale=1.0):
    values = np.random.default_rng(seed).normal(0, scale, (len(DATES), len(columns)))
    return pd.DataFrame(values, DATES, columns)


def series(seed=0, assets=("a", "b", "c"), horizon=1):
    features = draw(seed + 1, ["signal", "size"]).assign(size=lambda f: np.exp(f["size"]))
    return TimeSeriesView(draw(seed, assets, 0.04), features, horizon=horizon)


def with_blocks():
    quarterly = draw(2, ["gdp"]).iloc[::3]
    releases = pd.concat(
        quarterly.mul(months).assign(
            ref_date=quarterly.index, vintage=quarterly.index + pd.DateOffset(months=months)
        )
        for months in (1, 2)
    )
    blocks = [FeatureBlock(draw(1, ["signal"]), lag=2), VintagedBlock(releases)]
    return TimeSeriesView(draw(0, ["a", "b", "c"], 0.04), blocks=blocks)


def with_gaps():
    returns = draw(0, ["a", "b", "c"], 0.04)
    returns.iloc[:10, 0] = returns.iloc[38:, 2] = np.nan
    return TimeSeriesView(returns, draw(1, ["signal"]))


def panel():
    """Six assets with numbers for names, of which one lists late and two delist."""
    returns = draw(0, range(8, 14), 0.04).rename_axis(index="date", columns="asset")
    returns.iloc[:33, 1] = returns.iloc[20:, 2] = returns.iloc[40:, 4] = np.nan
    table = returns.stack().dropna().rename("ret").reset_index()
    rng = np.random.default_rng(5)
    table = table.assign(signal=rng.normal(size=len(table)), size=rng.lognormal(size=len(table)))
    return CrossSectionView(table, chars=["signal", "size"])


@pytest.fixture(scope="session")
def views():
    """View factories by name."""
    return {
        "series": series,
        "overlapping": lambda: series(horizon=3),
        "blocks": with_blocks,
        "gaps": with_gaps,
        "panel": panel,
    }
