"""Neither flat dates that are left out nor a long horizon raise a score."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from seatrial import walkforward as wf
from seatrial.walkforward.baselines import EqualWeight

pytestmark = pytest.mark.filterwarnings("ignore:.*decides every")


def value(evaluator, output, row=0):
    return evaluator.evaluate(output)["value"].iloc[row]


@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.parametrize(("seed", "share"), [(0, 0.75), (1, 0.75), (2, 0.4)])
def test_omitted_dates_score_as_zeros_do(returns, panel, rule, horizon, seed, share):
    invested = returns.index[np.random.default_rng(seed).random(30) < share]

    def run(view, table, omit):
        def emit(_, view):
            is_in = table(view).index.get_level_values(0).isin(invested)
            return table(view)[is_in] if omit else table(view).mul(is_in, axis=0)

        splitter = wf.WalkForwardSplitter(6, 8)
        return wf.backtest(rule(emit), view, splitter, method="m", missing_returns="zero")

    for view, table in (
        (wf.TimeSeriesView(returns, horizon=horizon), lambda v: v.returns_frame()),
        (
            wf.CrossSectionView(panel, chars=["size"], horizon=horizon),
            lambda v: v.panel_frame()["size"],
        ),
    ):
        omitted, zeros = run(view, table, True), run(view, table, False)
        assert_series_equal(omitted.strategy_returns(), zeros.strategy_returns())
        assert value(wf.SharpeEvaluator(), omitted) == value(wf.SharpeEvaluator(), zeros)


@pytest.mark.parametrize("periods", [None, 12, 4])
@pytest.mark.parametrize("stride", [1, 3])
def test_a_quarters_return_counts_four_times_a_year(returns, rule, periods, stride):
    model = rule(lambda _, view: view.returns_frame()[view.calendar.month % stride == 0] * 0 + 0.3)
    view = wf.TimeSeriesView(returns, horizon=3)
    output = wf.backtest_weights(model, view, wf.WalkForwardSplitter(6, 12), method="m")
    earned = output.strategy_returns()

    assert (earned != 0).all()
    assert value(wf.SharpeEvaluator(periods), output) == pytest.approx(
        2 * earned.mean() / earned.std()
    )
    assert value(wf.MeanReturnEvaluator(periods), output) == pytest.approx(4 * earned.mean())


def test_t_statistics_allow_for_overlapping_targets(returns, features):
    view = wf.TimeSeriesView(returns, features, horizon=3)
    held = wf.backtest_weights(EqualWeight(), view, wf.WalkForwardSplitter(6, 12), method="m")
    forecast = wf.backtest_forecast(
        wf.baselines.HistoricalMean(window=3), view, min_train=6, method="m"
    )

    assert_frame_equal(*(wf.AlphaEvaluator(features, nw_lags=n).evaluate(held) for n in (0, 2)))
    assert_frame_equal(*(wf.ClarkWestEvaluator(n).evaluate(forecast) for n in (0, 2)))
    ic = forecast.forecasts.corrwith(forecast.realized, axis=1, method="spearman")
    expected = ic.mean() / np.sqrt(wf.newey_west_lrv(ic, 2) / len(ic))
    assert value(wf.ICEvaluator(), forecast, row=2) == pytest.approx(expected)


@pytest.mark.parametrize("nothing", [pd.DataFrame(), pd.DataFrame(columns=list("cab"))])
def test_a_model_may_abstain_with_a_plain_empty_frame(view, dates, rule, nothing):
    def patient(train, view):
        return nothing if len(train.calendar) < 10 else view.returns_frame()

    model, splitter = rule(patient, "to_weights", "to_pricing"), wf.WalkForwardSplitter(6, 8)
    assert wf.backtest_pricing(model, view, splitter, method="m").predicted.index.equals(
        dates[14:29]
    )
    assert wf.backtest_weights(model, view, splitter, method="m").weights.index.equals(dates[14:29])


@pytest.mark.parametrize("periods", [None, 252, 12, 4])
def test_monthly_decisions_on_daily_rows_that_are_held_for_a_quarter(rule, periods):
    days = pd.bdate_range("2000-01-03", periods=900)
    returns = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (900, 2)), days)
    model = rule(lambda _, view: view.returns_frame()[view.calendar.is_month_end] * 0 + 0.5)
    view, splitter = wf.TimeSeriesView(returns, horizon=65), wf.WalkForwardSplitter(100, 400)
    output = wf.backtest_weights(model, view, splitter, method="m")

    # Months have 20 to 23 rows.
    expected = pytest.approx(4 * output.strategy_returns().mean(), rel=0.05)
    assert value(wf.MeanReturnEvaluator(periods), output) == expected
