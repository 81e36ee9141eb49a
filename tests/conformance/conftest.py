import numpy as np
import pandas as pd
import pytest

from seatrial.conformance._case import EstimatorCase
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


@pytest.fixture
def dates():
    """The calendar of every view in this folder."""
    return DATES


def short_series(n_dates=12, assets="abc", horizon=1):
    return TimeSeriesView(draw(0, [*assets], 0.04).iloc[:n_dates], horizon=horizon)


@pytest.fixture
def short():
    """Build a view of a few dates."""
    return short_series


@pytest.fixture
def short_panel():
    """Twelve dates. Asset 2 lists on the fourth, and asset 3 leaves after the ninth."""
    returns = draw(0, [1, 2, 3], 0.04).iloc[:12].rename_axis(index="date", columns="asset")
    returns.iloc[:3, 1] = returns.iloc[9:, 2] = np.nan
    table = returns.stack().dropna().rename("ret").reset_index()
    return CrossSectionView(table.assign(size=np.arange(len(table)) + 0.5), chars=["size"])


@pytest.fixture
def own_view():
    """A view of the user's own class, with no more than the protocol asks."""

    class OwnView:
        def __init__(self, calendar):
            self.calendar = calendar

        def window(self, end):
            return OwnView(self.calendar[self.calendar <= end])

    return OwnView(DATES[:12])


class LatestReturn:
    def fit(self, view):
        return self

    def to_weights(self, view):
        if isinstance(view, CrossSectionView):
            return view.panel_frame()["ret"]
        return view.returns_frame().fillna(0)

    def expected_returns(self, view):
        if isinstance(view, CrossSectionView):
            return view.panel_frame()["ret"].unstack()
        return view.returns_frame()

    def forecast(self, view):
        return LatestReturn.expected_returns(self, view).iloc[-1]


@pytest.fixture
def stub():
    """Build a sound estimator that repeats the latest return, but for the methods given."""

    def build(*declared, **methods):
        methods.setdefault("capabilities", lambda self: set(declared or ["to_weights"]))
        return type("Stub", (LatestReturn,), methods)()

    return build


@pytest.fixture
def make_case(stub):
    """Build a case, by default of the plain stub on twelve dates."""

    def build(estimator=None, view=None, **options):
        view = view or short_series()
        return EstimatorCase(estimator or stub(), lambda: view, **options)

    return build


class Log(list):
    def __deepcopy__(self, memo):
        return self


@pytest.fixture
def log():
    """A list that every copy of an estimator shares, and that isolation does not reset."""
    return Log()
