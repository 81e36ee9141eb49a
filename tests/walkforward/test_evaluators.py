import math
import statistics

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from seatrial import walkforward as wf

LABELS = ("m", "hash", "vintage", "run")


def holding(dates, **fields):
    realized = pd.DataFrame({"a": np.random.default_rng(0).normal(0.01, 0.05, len(dates))}, dates)
    return wf.WeightsOutput(realized * 0 + 2, realized, *LABELS, **fields)


def value(evaluator, output):
    result = evaluator.evaluate(output)
    wf.validate_result(result)
    return result["value"].item()


def sharpe(output, periods):
    earned = [2 * r for r in output.realized["a"]]
    return pytest.approx(statistics.mean(earned) / statistics.stdev(earned) * math.sqrt(periods))


@pytest.mark.parametrize(
    ("spellings", "periods"),
    [
        ("B", 252),
        ("D", 365),
        ("W W-FRI", 52),
        ("ME MS BME BMS WOM-3FRI", 12),
        ("QE QS QE-JAN BQE BQS", 4),
        ("YE YS YE-JUN BYE BYS", 1),
    ],
)
def test_each_frequency_has_its_own_annualisation(spellings, periods):
    for spelling in spellings.split():
        output = holding(pd.date_range("2000", periods=30, freq=spelling))
        assert value(wf.SharpeEvaluator(), output) == sharpe(output, periods)
        assert value(wf.SharpeEvaluator(7.5), output) == sharpe(output, 7.5)


@pytest.mark.filterwarnings("ignore:.*infer_freq")
@pytest.mark.parametrize("spelling", ["B", "C", "W-FRI", "QS", "2ME", "SME", "ms"])
def test_the_recorded_frequency_is_the_one_that_pandas_infers(spelling):
    view = wf.TimeSeriesView(holding(pd.date_range("2000", periods=30, freq=spelling)).realized)
    output = wf.backtest_forecast(wf.baselines.HistoricalMean(), view, method="m")
    assert output.meta["frequency"] == pd.infer_freq(output.forecasts.index)


def test_a_real_exchange_calendar_has_252_days_and_12_month_ends():
    from arch.data import sp500

    days = sp500.load().index
    month_ends = pd.DatetimeIndex(days.to_series().resample("ME").last())
    for dates, periods in [(days, 252), (month_ends, 12)]:
        assert pd.infer_freq(dates) is None
        assert value(wf.SharpeEvaluator(), holding(dates)) == sharpe(holding(dates), periods)


def test_dates_on_no_calendar_need_an_explicit_year():
    dates = pd.Timestamp("2000") + pd.to_timedelta(np.arange(30) ** 2, unit="D")
    with pytest.raises(ValueError, match="periods_per_year"):
        wf.SharpeEvaluator().evaluate(holding(dates))


def test_meta_outranks_the_dates_and_overlap_shortens_the_year(dates):
    output = holding(dates, meta={"frequency": "QE-DEC"})
    assert value(wf.SharpeEvaluator(), output) == sharpe(output, 4)
    for output in (holding(dates, meta={"overlap": 2}), holding(dates, horizon=3)):
        for periods in (None, 4, 12):
            assert value(wf.SharpeEvaluator(periods), output) == sharpe(output, 4)
    with pytest.raises(ValueError, match="no regular frequency"):
        wf.SharpeEvaluator().evaluate(holding(dates[[0, 1, 5, 6, 20]]))


@pytest.mark.parametrize("periods", [0, -12, math.nan, math.inf])
def test_a_year_has_a_positive_length(periods):
    with pytest.raises(ValueError, match="periods_per_year"):
        wf.SharpeEvaluator(periods)


def test_sharpe_is_nan_without_two_different_returns(dates):
    flat = pd.DataFrame({"a": 0.1}, dates)
    assert math.isnan(value(wf.SharpeEvaluator(), holding(dates[:1])))
    assert math.isnan(value(wf.SharpeEvaluator(), wf.WeightsOutput(flat, flat, *LABELS)))


def test_a_row_carries_the_labels_of_its_run(dates):
    row = wf.SharpeEvaluator().evaluate(holding(dates))
    assert isinstance(wf.SharpeEvaluator(), wf.Evaluator)
    assert tuple(row.columns) == wf.RESULT_COLUMNS
    assert row.drop(columns="value").iloc[0].tolist() == [
        *("run", "m", dates[-1], "sharpe", "a", "to_weights", "walk_forward", "hash", "vintage")
    ]


@pytest.mark.parametrize(("benchmark", "n_obs"), [("historical", 81), ("zero", 84)])
def test_model_and_benchmark_are_scored_on_the_same_cells(returns, benchmark, n_obs):
    forecasts, mean = returns.shift(1) / 3, returns.expanding().mean()
    returns.iloc[5], mean.iloc[9] = np.nan, np.inf
    output = wf.ForecastOutput(forecasts, returns, mean, *LABELS)
    row = wf.OutOfSampleR2Evaluator(benchmark).evaluate(output).iloc[0]

    ours = theirs = 0.0
    for f, y, b in zip(*map(np.ravel, (forecasts, returns, mean)), strict=True):
        b = b if benchmark == "historical" else 0.0
        if math.isfinite(f + y + b):
            ours, theirs = ours + (y - f) ** 2, theirs + (y - b) ** 2
    assert row["value"] == pytest.approx(100 * (1 - ours / theirs))
    assert (row["metric"], row["n_obs"], row["n_dropped"]) == ("oos_r2_pct", n_obs, 90 - n_obs)


def test_r2_refuses_to_drop_more_than_half_and_names_the_table(returns):
    def score(lag):
        output = wf.ForecastOutput(returns, returns, returns.shift(lag), *LABELS)
        return value(wf.OutOfSampleR2Evaluator(), output)

    assert math.isnan(score(0))
    assert score(15) == 100
    with pytest.raises(ValueError, match=r"48 of 90 .*48 in benchmark.*skipna"):
        score(16)


def priced(predicted, realized):
    return wf.CrossSectionalR2Evaluator().evaluate(
        wf.PricingOutput(predicted, realized, *LABELS, "in_sample")
    )


def test_cross_sectional_r2_regresses_means_over_common_cells(dates):
    rng = np.random.default_rng(0)
    realized = pd.DataFrame(rng.normal(size=(30, 6)), dates)
    predicted = realized + rng.normal(size=(30, 6))
    realized.iloc[:10, 0] = predicted.iloc[5:12, 0] = predicted[5] = np.nan
    row = priced(predicted, realized).iloc[0]

    rows = {asset: range(12 if asset == 0 else 0, 30) for asset in range(5)}
    x, y = (
        [statistics.mean(table.iloc[t, asset] for t in rows[asset]) for asset in rows]
        for table in (predicted, realized)
    )
    line = linregress(x, y)
    assert [row["value"], row["slope"]] == pytest.approx([line.rvalue**2, line.slope])
    assert (row["n_obs"], row["n_dropped"], row["protocol"]) == (138, 37, "in_sample")


def test_a_perfect_r2_that_means_nothing_comes_with_a_warning(returns):
    with pytest.warns(UserWarning, match="slope is negative"):
        row = priced(-returns, returns).iloc[0]
    assert [row["value"], row["slope"]] == pytest.approx([1, -1])
    with pytest.warns(UserWarning, match="two assets"):
        assert priced(returns[["a", "b"]], returns[["a", "b"]])["value"][0] == pytest.approx(1)


def test_cross_sectional_r2_with_no_spread(returns):
    flat = (returns * 0 + 0.1).mask(returns < -0.05)
    assert priced(flat, returns)["value"][0] == 0
    assert math.isnan(priced(returns, flat)["value"][0])
    assert math.isnan(priced(returns[["a"]], returns[["a"]])["value"][0])


def test_the_wrong_output_is_a_type_error(returns, dates):
    with pytest.raises(TypeError, match="WeightsOutput"):
        wf.SharpeEvaluator().evaluate(wf.ForecastOutput(returns, returns, returns, *LABELS))
    for evaluator in (wf.OutOfSampleR2Evaluator(), wf.CrossSectionalR2Evaluator()):
        with pytest.raises(TypeError, match="not WeightsOutput"):
            evaluator.evaluate(holding(dates))


def test_a_result_needs_its_columns_and_whole_counts(dates):
    row = wf.SharpeEvaluator().evaluate(holding(dates))
    wf.validate_result(pd.concat([row, row.assign(n_obs=3, n_dropped=0)]))
    with pytest.raises(ValueError, match="protocol"):
        wf.validate_result(row.drop(columns="protocol"))
    for count in (-1, 2.5, math.inf, "3", True):
        with pytest.raises(ValueError, match="n_dropped"):
            wf.validate_result(row.assign(n_dropped=count))
