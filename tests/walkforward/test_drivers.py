"""Each driver against its definition, written as a plain loop over the caller's tables."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

from seatrial import walkforward as wf
from seatrial.causality import LookaheadError
from seatrial.walkforward.baselines import EqualWeight, HistoricalMean, MinVariance

SPLITTERS = [wf.WalkForwardSplitter(6, 4), wf.WalkForwardSplitter(7, 5, False, 2)]


def target(returns, t, asset, horizon):
    later = returns[asset].iloc[t + 1 : t + 1 + horizon]
    return math.prod(1 + r for r in later) - 1 if len(later) == horizon else math.nan


def decisions(splitter, horizon, n=30):
    """Yield the training positions and the position of each decision that is scored."""
    i = splitter.min_train
    while i + splitter.embargo + splitter.test_size <= n:
        train = range(0 if splitter.expanding else i - splitter.min_train, i)
        for t in range(i + splitter.embargo, i + splitter.embargo + splitter.test_size):
            if t + horizon < n:
                yield train, t
        i += splitter.test_size


def above_training_mean(train, view):
    return (view.returns_frame() - train.returns_frame().mean())[["b", "c"]][::-1]


def demeaned_size(train, view):
    return view.panel_frame()["size"] - train.panel_frame()["size"].mean()


@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.parametrize("splitter", SPLITTERS)
def test_weights_are_paired_by_label_with_the_next_returns(returns, rule, splitter, horizon):
    view = wf.TimeSeriesView(returns, horizon=horizon)
    output = wf.backtest_weights(rule(above_training_mean), view, splitter, method="m")

    weights, realized = {}, {}
    for train, t in decisions(splitter, horizon):
        excess = {
            a: returns[a].iloc[t] - np.mean([returns[a].iloc[s] for s in train]) for a in "cb"
        }
        weights[returns.index[t]] = [excess["c"], 0.0, excess["b"]]
        realized[returns.index[t]] = [target(returns, t, asset, horizon) for asset in "cab"]
    assert list(output.weights.index) == list(weights)
    assert list(output.weights.columns) == ["c", "a", "b"]
    assert_allclose(output.weights, list(weights.values()), atol=1e-14)
    assert_allclose(output.realized, list(realized.values()), atol=1e-14)
    earned = [np.dot(weights[date], realized[date]) for date in weights]
    assert_allclose(output.strategy_returns(), earned, atol=1e-14)
    assert output.meta.get("overlap") == (horizon - 1 or None)


@pytest.mark.parametrize("horizon", [1, 2])
@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize(
    ("respell", "spell", "assets"),
    [
        (lambda w: w, int, [1, 2, 3, 7, 10, 11]),
        (lambda w: w.drop(3, level="asset")[::-1].to_frame(), int, [1, 2, 7, 10, 11]),
        (lambda w: w.rename(str, level="asset"), str, [1, 10, 11, 2, 3, 7]),
    ],
)
def test_panel_weights_keep_the_emitted_keys(
    panel, dates, rule, splitter, horizon, respell, spell, assets
):
    view = wf.CrossSectionView(panel, chars=["size"], horizon=horizon)
    estimator = rule(lambda train, view: respell(demeaned_size(train, view)))
    output = wf.backtest_panel(estimator, view, splitter, method="m", missing_returns="zero")

    wide, expected = panel.pivot(index="date", columns="asset"), {}
    for train, t in decisions(splitter, horizon):
        mean = panel.loc[panel["date"].isin(dates[train]), "size"].mean()
        for asset in assets:
            if not math.isnan(size := wide["size"][asset].iloc[t]):
                outcome = target(wide["ret"], t, asset, horizon)
                expected[dates[t], spell(asset)] = size - mean, outcome
    assert output.weights.index.tolist() == list(expected)
    assert_allclose(np.c_[output.weights, output.realized], list(expected.values()), atol=1e-14)
    assert output.meta["missing_held"] == sum(math.isnan(y) for _, y in expected.values()) > 0
    assert output.universe == f"n={len(assets)}"


@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.parametrize(("window", "refit_every"), [(None, 1), (None, 4), (5, 3)])
def test_forecasts_come_from_each_origins_own_view(returns, rule, horizon, window, refit_every):
    def emit(train, view):
        return (train.returns_frame().sum() + view.returns_frame().iloc[-1])[["b", "c"]]

    output = wf.backtest_forecast(
        rule(emit, "to_forecast"),
        wf.TimeSeriesView(returns, horizon=horizon),
        min_train=8,
        window=window,
        refit_every=refit_every,
        method="m",
    )

    origins = range((window or 8) - 1, 30 - horizon)
    assert list(output.forecasts.index) == list(returns.index[origins])
    for step, t in enumerate(origins):
        fitted = t - step % refit_every
        for asset, column in returns.items():
            train = column.iloc[fitted + 1 - window if window else 0 : fitted + 1]
            mean = np.mean(list(column.iloc[t + 1 - window if window else 0 : t + 1]))
            expected = [
                math.nan if asset == "a" else sum(train) + column.iloc[t],
                target(returns, t, asset, horizon),
                (1 + mean) ** horizon - 1,
            ]
            tables = output.forecasts, output.realized, output.benchmark
            assert_allclose([table[asset].iloc[step] for table in tables], expected, atol=1e-14)


@pytest.mark.parametrize("horizon", [1, 2])
def test_pricing_pools_columns_and_counts_the_dates_it_drops(panel, dates, rule, horizon):
    columns = {6: [3], 10: [], 14: ["3"], 18: [11, "3"], 22: ["1"], 26: [1, 7]}

    def emit(train, view):
        emitted = columns[len(train.calendar)]
        return pd.DataFrame(len(train.calendar), view.calendar[: 4 * len(emitted)], emitted or [2])

    view = wf.CrossSectionView(panel, chars=[], horizon=horizon)
    output = wf.backtest_pricing(rule(emit, "to_pricing"), view, SPLITTERS[0], method="m")

    wide, expected, dropped = panel.pivot(index="date", columns="asset")["ret"], {}, 0
    for train, t in decisions(SPLITTERS[0], horizon):
        emitted = {int(a): target(wide, t, int(a), horizon) for a in columns[len(train)]}
        if t == 15:
            emitted[3] = math.nan  # An asset with no row on a date has no target.
        if emitted and np.isnan(list(emitted.values())).all():
            dropped += 1
        elif emitted:
            expected[dates[t]] = [
                [len(train) if asset in emitted else math.nan for asset in (3, 11, 1, 7)],
                [emitted.get(asset, math.nan) for asset in (3, 11, 1, 7)],
            ]
    assert list(output.predicted.columns) == ["3", "11", "1", "7"]
    assert list(output.predicted.index) == list(expected)
    tables = np.stack([output.predicted, output.realized], axis=1)
    assert_allclose(tables, list(expected.values()), atol=1e-14)
    assert output.meta["dropped_mid_sample_dates"] == dropped == 2
    assert output.protocol == "walk_forward"


def test_in_sample_pricing_fits_and_predicts_on_everything(view, returns, rule):
    estimator = rule(above_training_mean, "to_pricing")
    output = wf.backtest_pricing_in_sample(estimator, view, method="m")

    assert_frame_equal(output.predicted, (returns - returns.mean())[["b", "c"]][:-1])
    assert_frame_equal(output.realized, returns.shift(-1)[["b", "c"]][:-1])
    assert output.protocol == "in_sample"


def test_outputs_are_labelled_and_count_the_dropped_last_fold(view):
    output = wf.backtest_weights(EqualWeight(), view, wf.WalkForwardSplitter(10, 8), method="ew")

    assert (output.config_hash, output.run_id) == ("ea6e87584e83", "ew-ea6e87584e83")
    assert output.meta == {
        "frequency": "ME",
        "missing_returns": "error",
        "missing_held": 0,
        "missing_dates": 0,
        "renormalized_dates": 0,
        "n_folds": 2,
        "dropped_tail_dates": 4,
    }
    other = wf.backtest_forecast(HistoricalMean(), view, method="m", run_id="r", data_vintage="v")
    assert (other.config_hash, other.run_id, other.data_vintage) == ("44136fa355b3", "r", "v")


def test_folds_may_come_in_any_order_or_be_built_afresh(view, returns, rule):
    class Rebuilds:
        def split(self, view):
            for train, test in reversed(list(SPLITTERS[0].split(view))):
                yield tuple(wf.TimeSeriesView(part.returns_frame()) for part in (train, test))

    one, other = (
        wf.backtest_weights(rule(above_training_mean), view, splitter, method="m")
        for splitter in (SPLITTERS[0], Rebuilds())
    )
    assert_frame_equal(one.weights, other.weights)
    assert one.meta == other.meta


def test_cutting_the_view_at_each_decision_removes_a_peek_inside_the_fold(view, rule):
    peek = rule(lambda _, view: np.sign(view.returns_frame().shift(-1)).fillna(0.0))
    with pytest.raises(LookaheadError, match="point_in_time=True"):
        wf.backtest_weights(peek, view, SPLITTERS[0], method="m")
    cut = wf.backtest_weights(peek, view, SPLITTERS[0], method="m", point_in_time=True)
    assert cut.weights.index.equals(view.calendar[6:-1])
    assert_array_equal(cut.weights, 0.0)


def test_cutting_the_view_at_each_decision_keeps_honest_numbers(view, panel_view, rule):
    def run(driver, estimator, view, **options):
        return (
            driver(estimator, view, SPLITTERS[1], method="m", point_in_time=flag, **options)
            for flag in (False, True)
        )

    running = rule(lambda _, view: view.returns_frame().cumsum(), "to_weights", "to_pricing")
    assert_frame_equal(*(output.weights for output in run(wf.backtest_weights, running, view)))
    assert_frame_equal(*(output.predicted for output in run(wf.backtest_pricing, running, view)))
    outputs = run(wf.backtest_panel, rule(demeaned_size), panel_view, missing_returns="zero")
    assert_series_equal(*(output.weights for output in outputs))


def test_quarterly_decisions_that_earn_one_month_each_are_warned_of(returns, rule):
    quarterly = rule(lambda _, view: view.returns_frame()[view.calendar.is_quarter_end])
    with pytest.warns(UserWarning, match="decides every 3 rows"):
        output = wf.backtest_weights(
            quarterly, wf.TimeSeriesView(returns), SPLITTERS[0], method="m"
        )
    assert (output.weights != 0).all(axis=1).tolist() == [*output.weights.index.is_quarter_end]

    with warnings.catch_warnings(action="error"):
        wf.backtest_weights(
            quarterly, wf.TimeSeriesView(returns, horizon=3), SPLITTERS[0], method="m"
        )


def test_a_nan_benchmark_is_explained_and_can_be_avoided(returns):
    returns.iloc[12, 1] = np.nan
    view = wf.TimeSeriesView(returns)
    with pytest.warns(UserWarning, match=r"'a' on 2001-01-31 is missing.*skipna=True"):
        output = wf.backtest_forecast(HistoricalMean(), view, min_train=10, method="m")
    assert_array_equal(output.benchmark["a"].isna(), np.arange(9, 29) >= 12)

    rule = HistoricalMean(skipna=True)
    for window, means in [(None, returns.expanding()), (20, returns.rolling(20, min_periods=1))]:
        output = wf.backtest_forecast(rule, view, window=window, method="m", skipna=True)
        assert_frame_equal(output.benchmark, means.mean()[19:-1])
        assert_frame_equal(output.forecasts, output.benchmark, check_exact=True)


def test_a_fold_that_is_all_warm_up_is_skipped(view, dates):
    output = wf.backtest_weights(MinVariance(min_obs=13), view, SPLITTERS[0], method="m")
    assert output.weights.index.equals(dates[12:29])


@pytest.mark.parametrize("name", [None, "tilt"])
def test_panel_weights_keep_the_name_that_the_model_gave(rule, panel_view, name):
    tilt = rule(lambda _, view: view.panel_frame()["size"].rename(name))

    output = wf.backtest_panel(
        tilt, panel_view, wf.WalkForwardSplitter(10, 5), method="m", missing_returns="zero"
    )

    assert output.weights.name == name
