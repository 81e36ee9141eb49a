"""What the drivers refuse: bad output, bad folds and bad options."""

import numpy as np
import pandas as pd
import pytest

from seatrial import walkforward as wf
from seatrial.walkforward.baselines import EqualWeight, HistoricalMean

# One fold, whose last date has no target and is dropped.
ONE_FOLD = wf.WalkForwardSplitter(26, 4)


@pytest.mark.parametrize("driver", [wf.backtest_weights, wf.backtest_pricing])
@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda w: w.assign(ghost=0.0), ValueError, "unknown asset 'ghost'"),
        (lambda w: w.assign(ghost=0.0)[:0], ValueError, "unknown asset 'ghost'"),
        (lambda w: w.set_axis([1, "1", 2], axis=1), ValueError, "duplicate asset '1'"),
        (lambda w: w.iloc[[0, 3, 3]], ValueError, "duplicate date 2002-06-30"),
        (lambda w: w.shift(1, freq="ME"), ValueError, "2002-07-31, which is outside"),
        (lambda w: w.shift(-1, freq="ME"), ValueError, "2002-02-28, which is outside"),
        (lambda w: w.shift(1, freq="ns"), ValueError, "which is outside"),
        (lambda w: w.tz_localize("UTC"), ValueError, "outside"),
        (lambda w: w[:1].set_axis(pd.DatetimeIndex([None])), ValueError, "NaT"),
        (lambda w: w.reset_index(drop=True), TypeError, "DatetimeIndex"),
        (lambda w: w.to_numpy(), TypeError, "DataFrame"),
        (lambda w: w.astype(str) + "%", TypeError, "numbers"),
    ],
)
def test_a_bad_frame_is_refused_even_if_empty_or_in_the_dropped_tail(
    returns, rule, driver, spoil, error, message
):
    view = wf.TimeSeriesView(returns.set_axis([1, 2, 3], axis=1))
    estimator = rule(lambda _, view: spoil(view.returns_frame()), "to_weights", "to_pricing")
    with pytest.raises(error, match=f"mine: .*{message}"):
        driver(estimator, view, ONE_FOLD, method="mine")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_non_finite_weight_is_refused_even_in_the_dropped_tail(view, rule, value):
    estimator = rule(lambda _, view: view.returns_frame().assign(a=[0, 0, 0, value]))
    with pytest.raises(ValueError, match=r"non-finite weight .*'a' on 2002-06-30"):
        wf.backtest_weights(estimator, view, ONE_FOLD, method="m")


def with_key(weights, date, asset, value=1.0):
    extra = pd.Series(value, pd.MultiIndex.from_tuples([(pd.Timestamp(date), asset)]))
    return pd.concat([weights, extra.rename_axis(["date", "asset"])])


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda w: with_key(w, "2002-06-30", 10), ValueError, "'10' on 2002-06-30, not in"),
        (lambda w: with_key(w, "2002-06-30", "ghost"), ValueError, "'ghost' on 2002-06-30"),
        (lambda w: with_key(w, "2002-06-30", "1"), ValueError, "duplicate .*'1' on 2002-06-30"),
        (lambda w: with_key(w, "2002-02-28", 1), ValueError, "2002-02-28, which is outside"),
        (lambda w: with_key(w, "2002-06-30", None), ValueError, "missing date or asset"),
        (lambda w: with_key(w[:-1], "2002-06-30", 11, np.nan), ValueError, "non-finite .*'11'"),
        (lambda w: w.swaplevel(), TypeError, "named"),
        (lambda w: w.rename_axis(["day", "id"]), TypeError, "named"),
        (lambda w: w.rename(str, level="date"), TypeError, "DatetimeIndex"),
        (lambda w: w.unstack(), TypeError, "Series"),
    ],
)
def test_bad_panel_weights_are_refused(panel_view, rule, spoil, error, message):
    estimator = rule(lambda _, view: spoil(view.panel_frame()["size"]))
    with pytest.raises(error, match=f"mine: .*{message}"):
        wf.backtest_panel(estimator, panel_view, ONE_FOLD, method="mine")


def test_a_model_that_never_decides_gives_an_empty_output_that_cannot_be_scored(
    view, panel_view, rule
):
    frame = rule(lambda _, view: view.returns_frame()[:0], "to_weights", "to_pricing")
    no_keys = pd.MultiIndex.from_tuples([], names=["date", "asset"])
    series = rule(lambda *_: pd.Series([], no_keys))
    for output, evaluator in [
        (wf.backtest_weights(frame, view, ONE_FOLD, method="m"), wf.SharpeEvaluator(12)),
        (wf.backtest_panel(series, panel_view, ONE_FOLD, method="m"), wf.SharpeEvaluator(12)),
        (wf.backtest_pricing(frame, view, ONE_FOLD, method="m"), wf.CrossSectionalR2Evaluator()),
    ]:
        with pytest.raises(ValueError, match="empty"):
            evaluator.evaluate(output)


@pytest.mark.parametrize(
    ("forecast", "error", "message"),
    [
        (pd.Series({"ghost": 0.0}), ValueError, "unknown asset 'ghost'"),
        (pd.Series(0.0, ["a", "a"]), ValueError, "duplicate asset 'a'"),
        (pd.Series([0.0, 0.0, 0.0]), ValueError, "unknown asset '0'"),
        (np.zeros(3), TypeError, "Series"),
    ],
)
def test_a_bad_forecast_is_refused(view, rule, forecast, error, message):
    with pytest.raises(error, match=f"mine: .*{message}"):
        wf.backtest_forecast(rule(lambda *_: forecast, "to_forecast"), view, method="mine")


@pytest.mark.parametrize("driver", [wf.backtest_weights, wf.backtest_pricing, wf.backtest])
@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([(9, 10, 14), (15, 15, 19)], "fold 2 trains on its test dates.* runs to 2001-04-30"),
        ([(25, 10, 14)], "fold 1 trains on its test dates"),
        ([(9, 10, 14), (12, 13, 19)], "fold 2 overlaps fold 1: both test 2001-02-28"),
        ([], r"no folds from 30 dates \(2000-01-31 to 2002-06-30\)"),
    ],
)
def test_folds_that_leak_overlap_or_are_absent_are_refused(
    view, listed_folds, driver, folds, message
):
    with pytest.raises(ValueError, match=message):
        driver(EqualWeight(), view, listed_folds(*folds), method="m")


def test_too_little_history_to_forecast_is_refused(view):
    assert len(wf.backtest(HistoricalMean(), view, min_train=29, method="m").forecasts) == 1
    for min_train in (30, 99):
        with pytest.raises(ValueError, match=r"too little history.*2000-01-31 to 2002-06-30"):
            wf.backtest(HistoricalMean(), view, min_train=min_train, method="m")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"horizon": 2}, ValueError),
        ({"horizon": 1.0}, TypeError),
        ({"window": 0}, ValueError),
        ({"min_train": 0}, ValueError),
        ({"refit_every": 0}, ValueError),
        ({"n_jobs": 0}, ValueError),
        ({"n_jobs": 1.5}, TypeError),
        ({"config": "fast"}, TypeError),
    ],
)
def test_bad_forecast_options_are_refused(view, options, error):
    with pytest.raises(error, match=next(iter(options))):
        wf.backtest_forecast(HistoricalMean(), view, method="m", **options)


def test_the_wrong_kind_of_argument_is_a_type_error(view, panel_view, rule):
    class Undelivered(HistoricalMean):
        def capabilities(self):
            return {"to_weights"}

    class Forgetful:
        def fit(self, view):
            pass

    for estimator, data, splitter, message in [
        (EqualWeight(), panel_view, ONE_FOLD, "needs a TimeSeriesView"),
        (EqualWeight(), view, None, "splitter"),
        (EqualWeight, view, ONE_FOLD, "instance with fit"),
        (HistoricalMean(), view, ONE_FOLD, "does not support 'to_weights'"),
        (Undelivered(), view, ONE_FOLD, "no to_weights method"),
        (Forgetful(), view, ONE_FOLD, "fit must return a model"),
    ]:
        with pytest.raises(TypeError, match=message):
            wf.backtest_weights(estimator, data, splitter, method="m")
