import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial._series.returns import sharpe_ratio


@given(st.lists(st.integers(-300, 300), min_size=2, unique=True))
def test_the_sharpe_ratio_is_mean_over_deviation(percents):
    returns = [value / 100 for value in percents]
    expected = statistics.mean(returns) / statistics.stdev(returns) * math.sqrt(12)

    assert sharpe_ratio(np.array(returns), 12) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("returns", [[], [0.1], [0.0, 0.0], [0.001] * 1000])
def test_the_sharpe_ratio_is_undefined_without_variation(returns):
    assert math.isnan(sharpe_ratio(np.array(returns), 12))
