import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from seatrial.walkforward import (
    CharBlock,
    CrossSectionView,
    FeatureBlock,
    TimeSeriesView,
    VintagedBlock,
)

DAYS = pd.date_range("2020-01-01", periods=8)
day = st.integers(0, 7)


def editions(rows):
    table = pd.DataFrame(rows, columns=["ref_date", "vintage", "x"])
    return table.astype({"ref_date": "datetime64[ns]", "vintage": "datetime64[ns]"})


@given(st.sets(day), st.integers(0, 4), day)
def test_a_lag_counts_the_blocks_own_rows(days, lag, end):
    days = sorted(days)
    block = FeatureBlock(pd.DataFrame({"x": days}, DAYS[days]), lag=lag).truncate(DAYS[end])
    for t in range(8):
        known = [d for d in days if d <= min(t, end)]
        assert block.is_ready(DAYS[t]) == (len(known) > lag)
        if len(known) > lag:
            assert block.asof(DAYS[t]).tolist() == [known[-1 - lag]]
        else:
            with pytest.raises(KeyError, match=str(DAYS[t].date())):
                block.asof(DAYS[t])


@given(st.lists(st.tuples(day, day), unique=True, min_size=1), day)
def test_vintages_give_the_latest_period_in_its_latest_edition_whatever_the_row_order(pairs, end):
    table = editions([(DAYS[ref], DAYS[vintage], 10 * ref + vintage) for ref, vintage in pairs])
    block = VintagedBlock(table).truncate(DAYS[end])
    for t in range(8):
        known = [pair for pair in pairs if pair[1] <= min(t, end)]
        assert block.is_ready(DAYS[t]) == bool(known)
        if known:
            assert block.asof(DAYS[t]).tolist() == [10 * max(known)[0] + max(known)[1]]


@given(
    st.lists(st.tuples(st.integers(0, 3), day, day), unique=True, min_size=1),
    st.sampled_from([0, 1, 3, "vintages"]),
)
def test_char_blocks_apply_the_same_rules_to_each_asset(rows, lag):
    if lag == "vintages":
        options, lag = {"vintage_col": "date"}, 0
    else:
        options, rows = {"lag": lag}, list({(asset, d, d) for asset, _, d in rows})
    table = pd.DataFrame(
        [(str(asset), DAYS[ref], DAYS[out], 10 * ref + out) for asset, ref, out in rows],
        columns=["asset", "ref_date", "date", "x"],
    )
    panel = pd.DataFrame([(d, a, 0.0) for d in DAYS for a in (1, 2, 4)])
    panel.columns = ["date", "asset", "ret"]
    view = CrossSectionView(panel, chars=[], char_blocks=[CharBlock(table, ["x"], **options)])

    expected = []
    for t in range(8):
        for asset in (1, 2, 4):
            known = sorted((ref, out) for a, ref, out in rows if a == asset and out <= t)
            ref, out = known[-1 - lag] if len(known) > lag else (np.nan, np.nan)
            expected.append(10 * ref + out)
    assert view.char_names == ["x"]
    assert_array_equal(view.panel_frame()["x"], expected)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_availability_compares_timestamps_not_months_or_rounded_ticks(unit):
    dates = pd.DatetimeIndex(["2020-03-10", "2020-03-20", "2020-03-21"]).as_unit(unit)
    release = pd.Timestamp("2020-03-20 00:00:00.000000001")
    block = VintagedBlock(editions([("2020-01-31", "2020-03-01", 1), ("2020-02-29", release, 2)]))
    view = TimeSeriesView(pd.DataFrame({"a": 0.0}, dates), blocks=[block])

    assert view.features_frame()["x"].tolist() == [1, 1, 2]
    assert [block.asof(t)[0] for t in (dates[1], release, "9999-12-31")] == [1, 2, 2]
    assert len(view.window(dates[1] - pd.Timedelta(1, "ns")).calendar) == 1


def test_the_year_9999_can_meet_nanoseconds():
    days = pd.DatetimeIndex(np.array(["2020-03-10", "2020-03-11", "9999-12-31"], "M8[s]"))
    far = pd.DataFrame({"x": [0.1, 0.2, 0.3]}, days)
    fine = far[:2].set_axis(days[:2].as_unit("ns"))

    view = TimeSeriesView(far, blocks=[FeatureBlock(fine)])

    assert view.features_frame()["x"].tolist() == [0.1, 0.2, 0.2]
    assert TimeSeriesView(fine, risk_free=far["x"]).returns_frame()["x"].tolist() == [0, 0]
    with pytest.raises(ValueError, match="9999-12-31 is only in features"):
        TimeSeriesView(fine, far)


@pytest.mark.parametrize(
    "build",
    [
        VintagedBlock,
        lambda table: CharBlock(table.assign(asset="a"), ["x"], vintage_col="vintage"),
        lambda table: CharBlock(table.assign(asset="a"), ["x"], date_col="vintage"),
    ],
)
def test_stamps_that_are_missing_zoned_tied_or_ambiguous_are_refused(build):
    table = editions([("2020-01-31", "2020-02-15", 1), ("2020-01-31", "2020-03-15", 2)])
    build(table)
    with pytest.raises(ValueError, match=r"NaT\) at position 1"):
        build(table.assign(vintage=[table["vintage"][0], pd.NaT]))
    with pytest.raises(TypeError, match="tz-aware"):
        build(table.assign(vintage=table["vintage"].dt.tz_localize("Asia/Tokyo")))
    with pytest.raises(ValueError, match=r"duplicate.*vintage=2020-02-15"):
        build(table.assign(vintage=table["vintage"][0]))
    with pytest.raises(ValueError, match="'01/02/2020'"):
        build(table.assign(vintage=["2020-01-01", "01/02/2020"]))
    with pytest.raises(TypeError, match="must hold dates"):
        build(table.assign(vintage=[15, 45]))
    with pytest.raises(ValueError, match=r"missing.*='vintage'"):
        build(table.drop(columns="vintage"))


def test_bad_lags_are_refused(features, panel):
    with pytest.raises(ValueError, match="lag=-1"):
        FeatureBlock(features, lag=-1)
    with pytest.raises(ValueError, match="lag=1 must be 0"):
        CharBlock(panel, ["size"], lag=1, vintage_col="date")


def test_naive_and_zoned_dates_do_not_mix(returns, features):
    zoned = returns.tz_localize("America/New_York")
    with pytest.raises(TypeError, match="tz-naive"):
        TimeSeriesView(zoned, blocks=[FeatureBlock(features)])
    with pytest.raises(TypeError, match="tz-naive"):
        TimeSeriesView(zoned).window(returns.index[3])

    # Midnight in Los Angeles comes after the decision in New York.
    view = TimeSeriesView(zoned, blocks=[FeatureBlock(features.tz_localize("America/Los_Angeles"))])
    assert_array_equal(view.window("2000-03-31").features_frame(), features.shift()[:3])


def test_a_users_own_block_is_truncated_before_it_is_asked(returns, dates):
    class CountsItsRows:
        names = ("rows",)

        def __init__(self, dates):
            self.dates = dates

        def is_ready(self, t):
            return t >= self.dates[1]

        def asof(self, t):
            return np.array([len(self.dates)])

        def truncate(self, end):
            return CountsItsRows(self.dates[self.dates <= end])

    view = TimeSeriesView(returns, blocks=[CountsItsRows(dates)])
    assert_array_equal(view.window(dates[2]).features_frame()["rows"], [np.nan, 3, 3])
