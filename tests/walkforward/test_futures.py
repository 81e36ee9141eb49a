import numpy as np
import pandas as pd
import pytest

from seatrial.walkforward import CrossSectionView, FeatureBlock, TimeSeriesView
from seatrial.walkforward._futures import alter_future, digest_view, redraw_future


def test_a_twin_keeps_the_past_and_the_lags(returns, features, dates):
    features = features.assign(size=np.arange(1.5, 31), sector=np.arange(30) % 3)
    view = TimeSeriesView(returns, blocks=[FeatureBlock(features, lag=2)], horizon=2)
    twin = redraw_future(view, dates[12], np.random.default_rng(0))

    assert digest_view(twin.window(dates[12])) == digest_view(view.window(dates[12]))
    assert (twin.returns_frame() != view.returns_frame()).iloc[13:].all(axis=None)
    before, after = view.features_frame().iloc[13:], twin.features_frame().iloc[13:]
    assert (np.sign(after["x"]) != np.sign(before["x"])).any()
    assert not (after["size"] <= 0).any()
    assert set(after["sector"].dropna()) <= {0, 1, 2}
    assert twin.features_frame().iloc[:2].isna().all(axis=None)


def test_an_alteration_replaces_only_later_rows(view, returns, features, dates):
    twin = alter_future(view, dates[9], returns=lambda values, n_past: 2 * values[n_past:])

    returns.iloc[10:] *= 2
    pd.testing.assert_frame_equal(twin.returns_frame(), returns)
    pd.testing.assert_frame_equal(twin.features_frame(), features)


def test_membership_is_redrawn_both_ways(panel_view, dates):
    t, left, returned = dates[21], set(), set()
    for seed in range(20):
        twin = redraw_future(panel_view, t, np.random.default_rng(seed))
        pd.testing.assert_frame_equal(
            twin.window(t).panel_frame(), panel_view.window(t).panel_frame()
        )
        assert all(twin.universe(date) for date in dates)
        left |= set(panel_view.universe(dates[22])) - set(twin.universe(dates[22]))
        returned |= set(twin.universe(dates[22])) - set(panel_view.universe(dates[22]))

    assert left == {"1", "2", "3", "7", "11"}
    assert returned == {"10"}


@pytest.mark.parametrize("name", ["view", "panel_view"])
def test_the_digest_shows_a_forced_edit(name, request):
    view = request.getfixturevalue(name)
    before = digest_view(view)
    view.aligned()
    assert digest_view(view) == before

    view._returns.flags.writeable = True
    view._returns[3] = 0.0
    assert digest_view(view) != before


def test_a_rebuilt_panel_has_the_same_digest_view(panel):
    named = panel.assign(asset="firm " + panel["asset"].astype(str))
    one, other = (CrossSectionView(named.copy(), chars=["size"]) for _ in range(2))

    assert digest_view(one) == digest_view(other)
