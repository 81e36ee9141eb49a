import math
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial._demo.prices import index_prices
from seatrial._series.returns import infer_periods_per_year, sharpe_ratio


@given(st.lists(st.integers(-300, 300), min_size=2, unique=True))
def test_the_sharpe_ratio_is_mean_over_deviation(percents):
    returns = [value / 100 for value in percents]
    expected = statistics.mean(returns) / statistics.stdev(returns) * math.sqrt(12)

    assert sharpe_ratio(np.array(returns), 12) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("returns", [[], [0.1], [0.0, 0.0], [0.001] * 1000])
def test_the_sharpe_ratio_is_undefined_without_variation(returns):
    assert math.isnan(sharpe_ratio(np.array(returns), 12))


@pytest.mark.parametrize(
    ("frequency", "periods"),
    {
        "B": 252,
        "D": 365,
        "W-FRI": 52,
        "MS": 12,
        "BME": 12,
        "QE": 4,
        "BYE": 1,
        **dict.fromkeys(["2D", "2B", "2W", "2MS", "h", "ms"]),
    }.items(),
)
def test_regular_calendars(frequency, periods):
    assert infer_periods_per_year(pd.date_range("1950", periods=60, freq=frequency)) == periods


def test_exchange_calendars_with_holidays():
    days = index_prices()["S&P 500"].dropna().index
    sunday_to_thursday = days - pd.Timedelta(days=1)

    assert infer_periods_per_year(days) == 252
    assert infer_periods_per_year(days[days.year != 2005].tz_localize("Asia/Tokyo")) == 252
    assert infer_periods_per_year(sunday_to_thursday) == 252
    assert infer_periods_per_year(days[~days.to_period("W").duplicated(keep="last")]) == 52
    assert infer_periods_per_year(days[~days.to_period("M").duplicated(keep="last")]) == 12
    assert infer_periods_per_year(days[:2]) is None
