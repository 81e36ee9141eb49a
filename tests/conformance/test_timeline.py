"""What each of the probe's edits does to a view, and what it leaves alone."""

import numpy as np
import pandas as pd
import pytest

from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.walkforward import FeatureBlock, TimeSeriesView
from seatrial.walkforward._timeline import ViewTimeline

DATES = pd.date_range("2020-01-01", periods=6)
RETURNS = pd.DataFrame({"a": np.arange(1, 7) / 100, "b": np.arange(7, 13) / 100}, DATES)
FEATURES = pd.DataFrame({"size": np.arange(6) + 0.5, "year": [1.0, 1, 1, 2, 2, 2]}, DATES)
VIEW = TimeSeriesView(RETURNS, FEATURES)
RETURNS_ONLY, FEATURES_ONLY, MEMBERSHIP_ONLY = (0,), (1,), (2,)


class OwnBlock:
    """The features, behind no more than the protocol, and ready from the third date."""

    names = tuple(FEATURES)

    def is_ready(self, t):
        return t >= DATES[2]

    def asof(self, t):
        return FEATURES.loc[t].to_numpy()

    def truncate(self, end):
        return self


def factors(twin, view):
    """Return by how much each date's first return and first feature were multiplied."""
    returns = twin.returns_frame()["a"] / view.returns_frame()["a"]
    features = twin.features_frame()["size"] / view.features_frame()["size"]
    return returns.tolist(), features.dropna().tolist()


def test_only_a_panel_has_membership(short_panel):
    assert ViewTimeline(VIEW).columns == ["returns", "features"]
    assert ViewTimeline(short_panel).columns == ["returns", "features", "membership"]


def test_the_steps_are_the_dates_of_the_data_and_not_of_the_calendar():
    timeline = ViewTimeline(VIEW.between(DATES[1], DATES[4]))

    assert list(timeline.clock.labels) == list(DATES[:5])


def test_events_are_sought_in_returns_and_in_shared_features(short_panel):
    wide = short_panel.panel_frame()["ret"].unstack()

    np.testing.assert_array_equal(ViewTimeline(VIEW).numbers(), RETURNS.join(FEATURES))
    np.testing.assert_array_equal(ViewTimeline(short_panel).numbers(), wide)


def test_no_edit_gives_an_equal_view_that_is_not_the_original():
    same = ViewTimeline(VIEW).build(UNCHANGED)

    assert same is not VIEW
    assert factors(same, VIEW) == ([1] * 6, [1] * 6)


@pytest.mark.parametrize("cut", [1, 2, 5])
def test_a_truncation_is_a_window(cut):
    window = ViewTimeline(VIEW).build(Edit("truncate", cut))

    assert window.returns_frame().equals(RETURNS[:cut])
    assert window.features_asof(DATES[-1]).tolist() == FEATURES.iloc[cut - 1].tolist()


@pytest.mark.parametrize("cut", [2, 5])
def test_a_truncation_keeps_the_start_of_the_calendar(cut):
    window = ViewTimeline(VIEW.tail(3)).build(Edit("truncate", cut))

    assert list(window.calendar) == list(DATES[3:cut])


@pytest.mark.parametrize(
    ("columns", "of_returns", "of_features"),
    [(None, 2, 2), (RETURNS_ONLY, 2, 1), (FEATURES_ONLY, 1, 2)],
)
def test_scaling_moves_the_chosen_parts_from_the_cut_on(columns, of_returns, of_features):
    twin = ViewTimeline(VIEW).build(Edit("scale", 4, 2.0, columns))

    assert factors(twin, VIEW) == ([1] * 4 + [of_returns] * 2, [1] * 4 + [of_features] * 2)


def test_a_counter_among_the_features_is_not_scaled():
    twin = ViewTimeline(VIEW).build(Edit("scale", 1, 2.0))

    assert twin.features_frame()["year"].equals(FEATURES["year"])


@pytest.mark.parametrize(
    ("block", "warm_up"), [(FeatureBlock(FEATURES, lag=1), 1), (OwnBlock(), 2)]
)
def test_a_feature_is_altered_from_when_it_is_known(block, warm_up):
    view = TimeSeriesView(RETURNS, blocks=[block])

    twin = ViewTimeline(view).build(Edit("scale", 3, 2.0))

    assert factors(twin, view)[1] == [1, 1, 1, 2, 2, 2][warm_up:]


def test_a_slow_block_keeps_its_value_until_its_next_release():
    view = TimeSeriesView(RETURNS, blocks=[FeatureBlock(FEATURES[::2])])

    twin = ViewTimeline(view).build(Edit("comb", amount=2.0, teeth=(2,)))

    assert factors(twin, view) == ([1, 1, 2, 1, 1, 1], [1, 1, 2, 2, 1, 1])


@pytest.mark.parametrize("kind", ["truncate", "scale", "redraw"])
def test_the_past_before_the_earliest_cut_is_out_of_bounds(kind):
    timeline = ViewTimeline(VIEW, fixed_until=VIEW.calendar[2])

    assert timeline.build(Edit(kind, 3, 2.0)).returns_frame()[:3].equals(RETURNS[:3])
    with pytest.raises(LookupError, match="must stay as it is"):
        timeline.build(Edit(kind, 2, 2.0))


def test_but_jitter_moves_every_date_a_little():
    twin = ViewTimeline(VIEW, fixed_until=VIEW.calendar[2]).build(Edit("jitter", amount=1e-6))

    moved = np.abs(np.array(factors(twin, VIEW)) - 1)
    assert 0 < moved.min() <= moved.max() <= 1e-6


@pytest.mark.parametrize("kind", ["hold", "blank"])
def test_a_view_is_never_held_or_blanked(kind):
    with pytest.raises(LookupError, match="no use for these"):
        ViewTimeline(VIEW).build(Edit(kind, 3))


def test_a_full_redraw_follows_its_seed_and_brings_new_signs():
    first, again, other = (
        ViewTimeline(VIEW).build(Edit("redraw", 1, seed=seed)).returns_frame() for seed in (0, 0, 1)
    )

    assert first.equals(again)
    assert not first.equals(other)
    assert first[:1].equals(RETURNS[:1])
    assert (other < 0).any(axis=None)


def test_a_redraw_of_one_part_leaves_the_other():
    twin = ViewTimeline(VIEW).build(Edit("redraw", 1, columns=FEATURES_ONLY))

    assert twin.returns_frame().equals(RETURNS)
    assert not twin.features_frame().equals(FEATURES)


def test_scaling_a_panel_goes_by_date_and_keeps_its_members(short_panel, dates):
    real = short_panel.panel_frame()

    twin = ViewTimeline(short_panel).build(Edit("scale", 5, 2.0)).panel_frame()

    is_future = real.index.get_level_values("date") >= dates[5]
    assert twin.index.equals(real.index)
    assert (twin["size"] / real["size"]).tolist() == list(1 + is_future)
    assert (twin["ret"] != real["ret"]).tolist() == list(is_future)


@pytest.mark.parametrize("columns", [None, MEMBERSHIP_ONLY])
def test_a_redraw_changes_who_is_listed_later(columns, short_panel, dates):
    def members(view):
        return [view.universe(date) for date in dates[:12]]

    timeline = ViewTimeline(short_panel)

    twins = [timeline.build(Edit("redraw", 5, columns=columns, seed=seed)) for seed in range(3)]

    assert all(members(twin)[:5] == members(short_panel)[:5] for twin in twins)
    assert any(members(twin) != members(short_panel) for twin in twins)
