from types import SimpleNamespace

import numpy as np
import pytest

import seatrial
from seatrial._demo.prices import index_prices
from seatrial.checks import skip
from seatrial.holdout import CellResult, EvaluationSettings, SegmentMetrics, Split
from seatrial.holdout._backtest import run_backtest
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


@pytest.fixture(scope="session")
def scripted():
    """Make a strategy that holds the given positions, whatever the prices."""

    def make(held, n_parameters=1):
        return Rule(lambda prices: held[: len(prices)], n_parameters)

    return make


@pytest.fixture(scope="session")
def make_cell():
    """Make a cell that has the given Sharpe ratios."""

    def make(train, test, instrument="ACME", period=0):
        return CellResult(
            instrument,
            period,
            Split(0, 4, 5, 11, 1),
            SegmentMetrics(4, 2, 0.5, 0.6, 0.7, train, 0.1, 1.0, 3.0),
            SegmentMetrics(6, 3, -0.123456, -0.2, 0.3, test, 0.25, 0.4, 5.0),
        )

    return make


@pytest.fixture(scope="session")
def make_settings():
    """Make settings with one period, which opens with four training bars in ten."""

    def make(**changes):
        usual = {
            "n_periods": 1,
            "train_fraction": 0.4,
            "gap": 0,
            "periods_per_year": 4.0,
            "fees": 0.0,
            "min_trades_per_parameter": 2.0,
            "min_positive_test_fraction": 0.5,
            "min_sharpe_retention": 0.25,
        }
        return EvaluationSettings(**usual | changes)

    return make


@pytest.fixture(scope="session")
def make_backtest(make_settings):
    """Run a strategy on a small panel, with the settings of `make_settings`."""

    def make(strategy, panel, *, probe_calls=0, **changes):
        options = {"allow_large_train": False, "n_jobs": None}
        settings = make_settings(**changes)
        return run_backtest(strategy, panel, settings, probe_calls=probe_calls, **options)[0]

    return make


@pytest.fixture(scope="session")
def shown():
    """Run a trial, and return what a check of the user's is shown, with the report."""

    def run(*arguments, door=seatrial.validate_strategy, **options):
        seen = SimpleNamespace()

        def look(case, limit):
            vars(seen).update({name: getattr(case, name) for name in dir(case)})
            return skip("look", "It only looks.")

        if door is seatrial.validate_strategy:
            options.setdefault("probe_calls", 0)
        seen.report = door(*arguments, checks=[look], **options)
        assert not [check.detail for check in seen.report if check.status == "error"]
        return seen

    return run


@pytest.fixture(scope="session")
def refusal():
    """Return the whole message with which a call is refused."""

    def message(function, *arguments, error=ValueError, **options):
        with pytest.raises(error) as raised:
            function(*arguments, **options)
        return str(raised.value)

    return message
