import copy
import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from seatrial.walkforward import DataView, FeatureBlock, TimeSeriesView, WalkForwardSplitter


@pytest.mark.parametrize("horizon", [1, 2, 5])
def test_targets_compound_the_next_excess_returns(returns, dates, horizon):
    returns.iloc[7, 1] = np.nan
    rate = pd.Series(np.linspace(0, 0.01, 30), dates)
    view = TimeSeriesView(returns, horizon=horizon, risk_free=rate[::-1])
    expected = [
        [
            math.prod(1 + column.iloc[s] - rate.iloc[s] for s in range(t + 1, t + horizon + 1)) - 1
            for _, column in returns.items()
        ]
        for t in range(30 - horizon)
    ]

    aligned, x, y = view.aligned()
    assert aligned.equals(dates[:-horizon])
    assert x.shape == (30 - horizon, 0)
    assert_allclose(y, expected, atol=1e-14)
    assert_array_equal([view.target_asof(t + pd.Timedelta("3D")) for t in aligned], y)
    assert np.isnan([view.target_asof(dates[-horizon]), view.target_asof("1999-01-01")]).all()
    assert_array_equal(TimeSeriesView(returns, risk_free=rate).aligned(horizon)[2], y)


def test_log_returns_are_converted_before_they_are_compounded(returns, dates):
    rate = pd.Series(0.002, dates)
    simple = TimeSeriesView(returns, horizon=3, risk_free=rate)
    log = TimeSeriesView(np.log1p(returns), horizon=3, risk_free=np.log1p(rate), return_type="log")

    assert_allclose(log.aligned()[2], simple.aligned()[2], atol=1e-14)
    assert simple.provenance == {}
    assert log.window(dates[9]).tail(2).provenance == {"return_input": "log", "converted": "simple"}


def test_windows_cut_the_data_and_keep_earlier_history(view, returns, features, dates):
    test = view.between(dates[9], dates[14])

    assert isinstance(test, DataView)
    assert_frame_equal(test.returns_frame(), returns[10:15])
    assert_frame_equal(test.features_frame(), features[10:15])
    assert_frame_equal(test.window(dates[11]).returns_frame(), returns[:12])
    assert test.window(dates[25]).calendar.equals(dates[:15])
    assert test.tail(2).calendar.equals(dates[13:15])
    assert test.tail(99).calendar.equals(dates[10:15])
    assert test.aligned()[0].equals(dates[10:14])
    assert_array_equal(test.features_asof(dates[25]), features.iloc[14])
    assert np.isnan(test.target_asof(dates[14])).all()
    assert view.between(dates[9], dates[3]).calendar.empty
    assert view.window("1999-01-01").aligned()[2].shape == (0, 3)


def test_a_blocks_warm_up_is_nan_in_the_frame_and_left_out_of_training(returns, features, dates):
    blocks = [FeatureBlock(features[["x"]], lag=3), FeatureBlock(features[["z"]])]
    view = TimeSeriesView(returns, blocks=blocks)

    assert_frame_equal(view.features_frame(), features.assign(x=features["x"].shift(3)))
    assert view.aligned()[0].equals(dates[3:-1])
    with pytest.raises(KeyError, match="2000-03-31"):
        view.features_asof(dates[2])


@pytest.mark.parametrize(
    ("horizon", "error"), [(0, ValueError), (-1, ValueError), (True, TypeError), (2.0, TypeError)]
)
def test_a_horizon_is_a_positive_integer_wherever_it_is_set(
    returns, view, panel_view, horizon, error
):
    with pytest.raises(error, match="horizon"):
        TimeSeriesView(returns, horizon=horizon)
    for each in (view, panel_view):
        with pytest.raises(error, match="horizon"):
            each.aligned(horizon)
        with pytest.raises(error, match="horizon"):
            each.target_asof("2000-06-30", horizon)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda r: (r.iloc[[0, 2, 1, 4, 3]],), ValueError, "2000-02-29 comes after 2000-03-31"),
        (lambda r: (r.iloc[[0, 1, 1, 2, 2]],), ValueError, "2000-02-29 is repeated"),
        (lambda r: (r[:2].set_axis(pd.to_datetime(["2000", None])),), ValueError, "NaT"),
        (lambda r: (r.reset_index(drop=True),), TypeError, "DatetimeIndex"),
        (lambda r: (r["a"],), TypeError, "data frame"),
        (lambda r: (r[[]],), ValueError, "no columns"),
        (lambda r: (r[["a", "b", "a"]],), ValueError, "duplicate label 'a'"),
        (lambda r: (r.set_axis([1, "1", 2], axis=1),), ValueError, "duplicate label '1'"),
        (lambda r: (r.assign(b=-1.5),), ValueError, "'b' on 2000-01-31 is -1.5"),
        (lambda r: (r.assign(b="high"),), TypeError, "Column 'b'"),
        (lambda r: (r.assign(b=r.index),), TypeError, "Column 'b'"),
        (lambda r: (r, r.drop(r.index[[4, 9]])), ValueError, "2000-05-31 is only in returns"),
        (lambda r: (r[1:], r), ValueError, "2000-01-31 is only in features"),
        (lambda r: (r, r[::-1]), ValueError, "features must be sorted"),
    ],
)
def test_bad_tables_are_refused_with_the_first_offending_label(returns, build, error, message):
    with pytest.raises(error, match=message):
        TimeSeriesView(*build(returns))


def test_bad_options_are_refused(returns, features, view):
    with pytest.raises(ValueError, match="not both"):
        TimeSeriesView(returns, features, blocks=[])
    with pytest.raises(TypeError, match="blocks must hold"):
        TimeSeriesView(returns, blocks=[features])
    with pytest.raises(ValueError, match="missing 2000-01-31"):
        TimeSeriesView(returns, risk_free=returns["a"][1:])
    with pytest.raises(ValueError, match="return_type"):
        TimeSeriesView(returns, return_type="percent")
    with pytest.raises(ValueError, match="k=0"):
        view.tail(0)
    with pytest.raises(TypeError, match="Expected a date"):
        view.window(5)


def test_a_total_loss_is_allowed_even_net_of_the_risk_free_rate(returns, dates):
    view = TimeSeriesView(returns.assign(a=-1.0), risk_free=pd.Series(2**-7, dates))
    assert view.target_asof(dates[0])[1] == -1 - 2**-7


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_are_indexed_by_their_column_of_dates(returns, features, convert):
    tables = (convert(frame.rename_axis("day").reset_index()) for frame in (returns, features))
    view = TimeSeriesView(*tables)

    assert view.calendar.equals(returns.index)
    assert_array_equal(view.returns_frame(), returns)
    assert view.feature_names == ["x", "z"]


def test_nullable_columns_become_nan(dates):
    column = pd.array([0.5, None], dtype="Float64")
    view = TimeSeriesView(pd.DataFrame({"a": column, "b": [0, 1]}, dates[:2]))
    assert_array_equal(view.returns_frame(), [[0.5, 0], [np.nan, 1]])


def test_nothing_given_to_a_view_or_taken_from_it_can_change_it(view, returns, features, dates):
    expected = returns.copy(), features.copy()
    for table in (returns, features, view.returns_frame(), view.features_frame()):
        table.iloc[:] = 0.0
        table.columns.name = table.index.name = "edited"
    for array in (*view.aligned()[1:], view.features_asof(dates[3]), view.target_asof(dates[3])):
        array[:] = 0.0
    view.assets.clear()
    with pytest.raises(AttributeError):
        view.horizon = 2
    with pytest.raises(AttributeError):
        view.window(dates[3]).memo = {}

    assert_frame_equal(view.returns_frame(), expected[0].rename_axis(None))
    assert_frame_equal(view.features_frame(), expected[1].rename_axis(None))


@pytest.mark.parametrize("name", ["view", "panel_view"])
def test_arrays_stay_locked_in_windows_copies_and_pickles(name, request, dates):
    window = request.getfixturevalue(name).window(dates[9])
    for view in (window, copy.deepcopy(window), pickle.loads(pickle.dumps(window))):
        arrays = [value for value in vars(view).values() if isinstance(value, np.ndarray)]
        assert arrays
        assert not any(array.flags.writeable for array in arrays)


def test_folds_share_the_data():
    returns = pd.DataFrame(np.zeros((2000, 200)), pd.bdate_range("2000", periods=2000))
    view = TimeSeriesView(returns, returns)
    tracemalloc.start()
    folds = copy.deepcopy(list(WalkForwardSplitter(1000, 10).split(view)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert len(folds) == 100
    assert peak < returns.to_numpy().nbytes / 2


def test_features_in_a_time_zone_do_not_match_returns_without_one(returns, features):
    with pytest.raises(ValueError, match="only one has a time zone"):
        TimeSeriesView(returns, features.tz_localize("UTC"))


@pytest.mark.parametrize("levels", [[3, None, 1], [True, None, False]])
def test_a_gap_in_a_column_of_categories_stays_a_gap(levels):
    dates = pd.date_range("2020-01-31", periods=3, freq="ME")
    given = pd.DataFrame({"grade": pd.Categorical(levels), "flag": levels[0]}, dates)

    view = TimeSeriesView(pd.DataFrame({"a": 0.01}, dates), given)

    np.testing.assert_array_equal(view.features_frame()["grade"], np.array(levels, dtype=float))
