import numpy as np
import pytest

from seatrial._demo.prices import index_prices
from seatrial.holdout.synthetic import make_panel


class Rule:
    def __init__(self, function, n_parameters=1):
        self.function = function
        self.n_parameters = n_parameters

    def positions(self, prices):
        return self.function(prices)


@pytest.fixture(scope="session")
def rule():
    """Make a strategy of a function of prices."""
    return Rule


@pytest.fixture(scope="session")
def peer():
    return pytest.importorskip("holdout_first")


@pytest.fixture(scope="session")
def real_prices():
    return index_prices()


@pytest.fixture
def panel():
    return make_panel(3, n_instruments=3, n_bars=600)


@pytest.fixture(scope="session")
def walk():
    """Make a seeded random walk."""

    def make(seed, n=600, drift=0.0):
        return 100 * np.cumprod(1 + drift + 0.01 * np.random.default_rng(seed).standard_normal(n))

    return make
