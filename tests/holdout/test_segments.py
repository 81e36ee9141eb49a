import math
import statistics
from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pytest

from seatrial.holdout._segments import score_segments

pytestmark = pytest.mark.filterwarnings("error")


def score(held, returns, start=0, stop=None):
    """Score a segment between two others, which must leave no trace in it."""
    arrays = np.array(held, dtype=float), np.array(returns, dtype=float)
    return score_segments(*arrays, [(0, 3), (start, stop or len(held)), (0, 3)], 12.0)[1]


@pytest.mark.parametrize("seed", range(6))
def test_each_figure_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    held = rng.choice([-1, 0, 1e-7, 0.25, 1], 20).tolist()
    returns = rng.choice([-0.2, -0.05, 0, 0.1, 0.3], 19).tolist()
    earned = returns[3:14]
    sizes = [abs(now - before) for before, now in pairwise([0, *held[3:15]])]
    wealth = [math.prod(1 + r for r in earned[:n]) for n in range(12)]

    metrics, n_tiny = score(held, returns, 3, 15)

    assert asdict(metrics) == pytest.approx(
        {
            "n_bars": 12,
            "n_trades": sum(size > 0 for size in sizes),
            "total_return": wealth[-1] - 1,
            "annualized_return": wealth[-1] ** (12 / 11) - 1,
            "annualized_volatility": statistics.stdev(earned) * 12**0.5,
            "sharpe": statistics.mean(earned) / statistics.stdev(earned) * 12**0.5,
            "max_drawdown": max(1 - wealth[n] / max(wealth[: n + 1]) for n in range(12)),
            "hit_rate": sum(r > 0 for r in earned) / sum(r != 0 for r in earned),
            "turnover": sum(sizes),
        }
    )
    assert n_tiny == sum(size == 1e-7 for size in sizes)


@pytest.mark.parametrize(
    ("size", "n_trades", "n_tiny"),
    [(1e-12, 0, 0), (1.1e-12, 1, 1), (0.99e-5, 1, 1), (1e-5, 1, 0), (1, 1, 0)],
)
@pytest.mark.parametrize("bar", [0, 1, 2])
def test_a_change_is_rounding_jitter_or_a_trade_by_its_size(bar, size, n_trades, n_tiny):
    metrics, tiny = score([0] * bar + [-size] * (3 - bar), [0, 0])

    assert (metrics.n_trades, tiny, metrics.turnover) == (n_trades, n_tiny, size)


def test_a_flat_segment_has_no_sharpe_ratio_and_no_hit_rate():
    metrics, _ = score([0, 0, 0], [0, 0])

    assert (metrics.sharpe, metrics.max_drawdown, metrics.total_return) == (0, 0, 0)
    assert math.isnan(metrics.hit_rate)


@pytest.mark.parametrize(("returns", "fall"), [([-0.25, 0.5], 0.25), ([0.25, 0.5], 0)])
def test_the_starting_capital_is_the_first_peak(returns, fall):
    assert score([1, 1, 1], returns)[0].max_drawdown == fall


@pytest.mark.parametrize("loss", [-1, -3])
def test_nothing_compounds_after_ruin(loss):
    metrics, _ = score([1] * 4, [0.5, loss, 0.5])

    assert (metrics.total_return, metrics.annualized_return, metrics.max_drawdown) == (-1, -1, 1)


def test_growth_beyond_a_float_is_infinite_and_keeps_the_earlier_drawdown():
    metrics, _ = score([1] * 6, [-0.5, 1e100, 1e100, 1e100, 1e100])

    assert (metrics.total_return, metrics.max_drawdown) == (math.inf, 0.5)


def test_a_steady_return_has_no_volatility():
    metrics, _ = score([1] * 100, [0.001] * 99)

    assert (metrics.annualized_volatility, metrics.sharpe) == (0, 0)
