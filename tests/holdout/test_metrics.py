import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial import holdout

returns = st.lists(st.integers(-900, 1000).map(lambda n: n / 1000), min_size=2, max_size=40)
positions = st.lists(st.floats(-1, 1), min_size=2, max_size=40)


@given(returns.filter(lambda values: len(set(values)) > 1), st.sampled_from([1, 12, 252.0]))
def test_return_metrics_match_the_peer(peer, values, periods):
    calls = {
        "equity_curve": (),
        "total_return": (),
        "max_drawdown": (),
        "hit_rate": (),
        "annualized_return": (periods,),
        "annualized_volatility": (periods,),
        "sharpe": (periods, 0.03),
    }
    for name, arguments in calls.items():
        expected = getattr(peer, name)(values, *arguments)
        assert getattr(holdout, name)(values, *arguments) == pytest.approx(expected, rel=1e-9), name


@given(held=positions, fees=st.sampled_from([0, 0.002]))
def test_position_metrics_match_the_peer(peer, walk, held, fees):
    prices = walk(0, len(held))

    assert holdout.turnover(held) == pytest.approx(peer.turnover(held), rel=1e-9)
    assert holdout.trade_count(held) == peer.trade_count(held)
    assert holdout.trade_count(held, 1.0) == peer.trade_count(held, 1.0)
    assert holdout.strategy_returns(held, prices, fees) == pytest.approx(
        peer.strategy_returns(held, prices, fees), rel=1e-9
    )


@given(returns)
def test_max_drawdown_is_the_worst_loss_between_any_two_bars(values):
    spans = itertools.combinations(range(len(values) + 1), 2)
    losses = [1 - math.prod(1 + r for r in values[buy:sell]) for buy, sell in spans]

    assert holdout.max_drawdown(values) == pytest.approx(max(0.0, *losses), abs=1e-12)


@pytest.mark.parametrize("n", [3, 252, 5000, 500_000])
@pytest.mark.parametrize("rate", [0.001, -0.001, 1e-7, 0.1])
def test_a_constant_return_has_a_sharpe_of_zero(n, rate):
    assert holdout.sharpe(np.full(n, rate), 252) == 0.0


def test_a_constant_return_read_back_from_prices_has_a_sharpe_of_zero():
    steady = holdout.strategy_returns(np.ones(3000), 100 * 1.001 ** np.arange(3000))

    assert len(set(steady)) > 1
    assert holdout.sharpe(steady, 252) == 0.0
    assert holdout.sharpe(steady, 252, risk_free_rate=0.252) == 0.0


def test_small_real_variation_is_not_taken_for_rounding(peer):
    noise = np.random.default_rng(0).standard_normal(500)

    for values in (1e-17 * noise, 0.001 + 1e-10 * noise):
        assert holdout.sharpe(values, 252) == pytest.approx(peer.sharpe(values, 252), rel=1e-6)


def test_an_annual_return_too_large_for_a_float_is_infinite():
    assert holdout.annualized_return([0.5, 0.5], 1e6) == math.inf


def test_hit_rate_ignores_flat_bars():
    assert holdout.hit_rate([0.1, 0, 0, -0.1]) == 0.5
    assert math.isnan(holdout.hit_rate([0, 0]))


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("total_return", ([0.1, -1.0],), ValueError, "row 1 is -1"),
        ("total_return", ([math.inf],), ValueError, "row 0 is inf"),
        ("total_return", ([],), ValueError, "at least 1"),
        ("total_return", ([[0.1]],), ValueError, r"shape \(1, 1\)"),
        ("total_return", (["up"],), TypeError, "must be numbers"),
        ("total_return", (np.array([1j]),), TypeError, "complex"),
        ("sharpe", ([0.1], 252), ValueError, "at least 2"),
        ("sharpe", ([0.1, 0.2], 0), ValueError, "periods_per_year=0"),
        ("sharpe", ([0.1, 0.2], "252"), TypeError, "periods_per_year"),
        ("sharpe", ([0.1, 0.2], 252, math.nan), ValueError, "risk_free_rate"),
        ("turnover", ([0, 1.1],), ValueError, "row 1 is 1.1"),
        ("trade_count", ([1], -1), ValueError, "tolerance"),
        ("strategy_returns", ([1, 1], [1, 0]), ValueError, "row 1 is 0"),
        ("strategy_returns", ([1, 1], [1, 2, 3]), ValueError, "2 positions for 3 prices"),
        ("strategy_returns", ([1, 1], [1, 2], -0.1), ValueError, "fees"),
    ],
)
def test_bad_input_is_named(name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(holdout, name)(*arguments)
