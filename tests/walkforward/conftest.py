"""Small data sets, and estimators made from plain functions."""

import numpy as np
import pandas as pd
import pytest

from seatrial.walkforward import CrossSectionView, TimeSeriesView


class Rule:
    """An estimator whose output is ``emit(training view, view)``."""

    def __init__(self, emit, *capabilities):
        self.emit, self.declared = emit, set(capabilities or ["to_weights"])

    def fit(self, view):
        self.train = view
        return self

    def capabilities(self):
        return self.declared

    def to_weights(self, view):
        return self.emit(self.train, view)

    forecast = expected_returns = to_weights


class ListedFolds:
    """A splitter that yields the given (train end, test start, test end) positions."""

    def __init__(self, *folds):
        self.folds = folds

    def split(self, view):
        dates = view.calendar
        for trained, first, last in self.folds:
            yield view.window(dates[trained]), view.between(dates[first - 1], dates[last])


@pytest.fixture(scope="session")
def rule():
    return Rule


@pytest.fixture(scope="session")
def listed_folds():
    return ListedFolds


@pytest.fixture
def dates():
    return pd.date_range("2000-01-31", periods=30, freq="ME")


@pytest.fixture
def returns(dates):
    return pd.DataFrame(np.random.default_rng(0).normal(0.01, 0.05, (30, 3)), dates, list("cab"))


@pytest.fixture
def features(dates):
    return pd.DataFrame(np.random.default_rng(1).normal(size=(30, 2)), dates, ["x", "z"])


@pytest.fixture
def view(returns, features):
    return TimeSeriesView(returns, features)


@pytest.fixture
def panel(dates):
    """Shuffled rows. Asset 7 lists late, 10 delists, 3 skips a date and 2 lacks one return."""
    rng = np.random.default_rng(2)
    listed = {1: range(30), 2: range(30), 3: set(range(30)) - {15}, 7: range(8, 30), 10: range(20)}
    listed[11] = range(30)
    keys = [(dates[row], asset) for asset, rows in listed.items() for row in rows]
    table = pd.DataFrame(keys, columns=["date", "asset"])
    table["size"] = rng.normal(size=len(table))
    table["ret"] = rng.normal(0.01, 0.05, len(table))
    table.loc[(table["asset"] == 2) & (table["date"] == dates[23]), "ret"] = np.nan
    return table.sample(frac=1, random_state=0)


@pytest.fixture
def panel_view(panel):
    return CrossSectionView(panel, chars=["size"])
