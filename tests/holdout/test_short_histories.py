"""Instruments with one price or none, and returns with no dates."""

import numpy as np
import pandas as pd
import pytest

from seatrial import validate_backtest, validate_strategy
from seatrial import walkforward as wf

RNG = np.random.default_rng(0)
DAYS = pd.bdate_range("2020-01-01", periods=600)
PRICES = pd.DataFrame(100 * np.exp(RNG.normal(0, 0.01, (600, 2)).cumsum(0)), DAYS, ["a", "b"])
STORED = np.sign(0.4 * PRICES.pct_change().shift(-1) + RNG.normal(0, 0.01, PRICES.shape)) / 2
LAST_DAY = pd.Series([20.0], DAYS[-1:])


def cheat(prices):
    return STORED.loc[prices.index]


def test_instruments_that_are_listed_on_the_last_day_change_no_verdict():
    old, new = (
        validate_strategy(cheat, prices, probe_calls=0)
        for prices in (PRICES, PRICES.assign(c=LAST_DAY, d=2 * LAST_DAY))
    )

    assert old["hindsight"].status != "pass"
    assert new["hindsight"].evidence == pytest.approx(old["hindsight"].evidence)
    assert [check.status for check in new.checks] == [check.status for check in old.checks]


def test_a_backtest_takes_such_an_instrument_too():
    report = validate_backtest(positions=STORED, prices=PRICES.assign(c=LAST_DAY))

    assert report["price_quality"].status == "pass"


@pytest.mark.parametrize(
    "call",
    [
        lambda none: validate_strategy(cheat, none),
        lambda none: validate_strategy(cheat, none["a"]),
        lambda none: validate_backtest(positions=STORED, prices=none),
        lambda none: wf.CrossSectionView(
            none.reset_index(names="date"), chars=[], ret="a", asset_col="b"
        ),
    ],
)
def test_a_range_of_dates_with_no_rows_is_refused_in_words(call):
    with pytest.raises(ValueError, match=r"got 0|0 dates"):
        call(PRICES.loc["2030":])


@pytest.mark.parametrize(("index", "named"), [(DAYS, ", 2020-01-08,"), (None, "")])
def test_luck_names_the_best_bar_only_by_a_date(index, named):
    returns = pd.Series(np.resize([0.01, -0.0101], 600), index)
    returns.iloc[5] = 0.3

    assert f"its best bar{named} cut to" in validate_backtest(returns)["luck"].detail
