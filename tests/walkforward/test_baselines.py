import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from seatrial import walkforward as wf
from seatrial.walkforward import baselines
from seatrial.walkforward.baselines import EqualWeight, HistoricalMean, MeanVariance, MinVariance


def tilt(history, direction):
    return np.linalg.inv(history.cov()) @ direction


@pytest.mark.parametrize(("window", "min_obs"), [(None, None), (8, None), (None, 12), (9, 6)])
def test_weight_rules_use_every_row_up_to_each_date(view, returns, dates, window, min_obs):
    test, sizes = view.between(dates[1], dates[20]), {"window": window, "min_obs": min_obs}
    rules = MinVariance(**sizes), MeanVariance(**sizes), MeanVariance(normalization="none", **sizes)
    weights = [rule.fit(view.window(dates[1])).to_weights(test) for rule in rules]

    for table in weights:
        assert table.index.equals(dates[(min_obs or 4) - 1 : 21])
    for date in weights[0].index:
        history = returns[:date].tail(window or 99)
        safest, best = tilt(history, np.ones(3)), tilt(history, history.mean())
        expected = [safest / safest.sum(), best / best.sum(), best]
        assert_allclose([table.loc[date] for table in weights], expected, rtol=1e-8)


def test_one_asset_has_weight_1_even_if_it_never_moves(returns):
    for column in (returns[["a"]], returns[["a"]] * 0):
        weights = MinVariance().to_weights(wf.TimeSeriesView(column))
        assert_array_equal(weights, np.ones((29, 1)))


def test_a_missing_return_is_named_or_skipped(returns):
    returns.iloc[10, 1] = returns.iloc[20:, 2] = np.nan
    view = wf.TimeSeriesView(returns)
    with pytest.raises(ValueError, match=r"'a' on 2000-11-30 is missing.*skipna=True"):
        MinVariance().to_weights(view)

    weights = MinVariance(skipna=True).to_weights(view)
    for row, held in [(10, ["c", "b"]), (15, ["c", "a", "b"]), (25, ["c", "a"])]:
        safest = tilt(returns[held][: row + 1].dropna(), np.ones(len(held)))
        assert_allclose(weights.loc[returns.index[row], held], safest / safest.sum())
    assert_allclose(weights.sum(axis=1), 1)


def test_a_singular_covariance_is_named_with_its_date(returns):
    with pytest.raises(ValueError, match="covariance on 2000-04-30 is singular"):
        MinVariance().to_weights(wf.TimeSeriesView(returns.assign(a=0.0)))


@pytest.mark.parametrize(("horizon", "window"), [(1, None), (3, None), (1, 6)])
def test_the_historical_mean_is_exactly_the_benchmark(returns, horizon, window):
    view = wf.TimeSeriesView(returns, horizon=horizon)
    output = wf.backtest_forecast(HistoricalMean(), view, window=window, method="m")
    assert wf.OutOfSampleR2Evaluator().evaluate(output)["value"][0] == 0.0

    forecast = HistoricalMean(window=4).forecast(view)
    assert_allclose(forecast, (1 + returns.tail(4).mean()) ** horizon - 1)


def test_baselines_meet_the_protocols_and_need_a_time_series(panel_view):
    assert isinstance(HistoricalMean(), wf.SupportsForecast)
    assert isinstance(EqualWeight(), wf.SupportsWeights)
    assert not isinstance(EqualWeight(), wf.SupportsPricing)
    for rule in (EqualWeight(), MinVariance(), MeanVariance(), HistoricalMean()):
        assert isinstance(rule, wf.Estimator)
        with pytest.raises(TypeError, match="TimeSeriesView"):
            rule.fit(panel_view)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MinVariance(window=1), "window=1"),
        (lambda: MeanVariance(min_obs=1), "min_obs=1"),
        (lambda: MeanVariance(normalization="gross"), "normalization"),
        (lambda: HistoricalMean(window=0), "window=0"),
        (lambda: baselines.equal_weights(0), "n=0"),
        (lambda: baselines.mean_variance_weights([1, -1], np.eye(2)), "sum to 0"),
        (lambda: baselines.mean_variance_weights([1, 2, 3], np.eye(2)), "square"),
        (lambda: baselines.minimum_variance_weights([[1, 0], [0, np.nan]]), "finite"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_baselines_can_key_a_table_of_results():
    rules = [EqualWeight(), MinVariance(), MeanVariance(), HistoricalMean()]

    assert len(dict.fromkeys(rules)) == 4
