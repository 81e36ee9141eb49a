"""Which steps count as unusual, and in what order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from seatrial.causality._events import by_step, calendar_events, in_turn, table_events

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan


def events(*columns, steps=None, seed=0):
    values = np.column_stack(columns).astype(float)
    steps = np.arange(len(values)) if steps is None else np.array(steps)
    return table_events(values, steps, steps.max() + 1, np.random.default_rng(seed))


def flat(n_rows, **changes):
    """Zeros, but for the rows listed under `nan`, `inf`, `one` and `two`."""
    column = np.zeros(n_rows)
    for name, rows in changes.items():
        column[rows] = {"nan": NAN, "inf": np.inf, "one": 1, "two": 2}[name]
    return column


def without(steps, *others):
    return [step for step in steps if step not in others]


def test_a_plan_is_not_asked_for_an_item_before_its_turn():
    plan = iter("abc")
    turns = in_turn([plan, "x"])

    assert [next(turns), next(turns), next(plan), *turns] == ["a", "x", "b", "c"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([0, 2, 3], [1, NAN, 2, NAN]),
        ([0, 0, 3], [3, NAN, NAN, NAN]),
        ([0, 2, 2], [1, NAN, 2, NAN]),
        ([1, 2, 1], [NAN, 1, 2, NAN]),
    ],
)
def test_rows_are_summed_by_step_and_a_step_with_no_value_is_missing(steps, expected):
    assert_array_equal(by_step(np.array([[1], [2], [NAN]]), np.array(steps), 4).T, [expected])


def test_constant_and_empty_columns_have_no_events():
    assert events(np.ones(9), np.full(9, NAN)) == []


@pytest.mark.parametrize("gap", ["nan", "inf"])
def test_both_edges_of_a_gap_are_events(gap):
    assert sorted(events(flat(12, **{gap: [5, 6]}))) == [5, 7]


def test_a_row_that_joins_a_step_is_an_event():
    assert events(np.zeros(6), steps=[0, 1, 2, 2, 3, 3]) == [2]


def test_a_column_with_fewer_gaps_comes_first():
    found = events(flat(20, nan=[3, 6]), flat(20, nan=[12]), flat(20, nan=[0]))

    assert (found[0], sorted(found[1:3]), sorted(found[3:])) == (1, [12, 13], [3, 4, 6, 7])


def test_changes_to_a_discrete_value_come_rarest_value_first():
    found = events(flat(20, one=[3, 4], two=[9]), flat(20, one=[14, 15, 16]))

    assert (found[:3], sorted(found[3:])) == ([9, 3, 14], [5, 10, 17])


def test_equal_events_are_shuffled_by_the_seed():
    first, again, other = (events(np.arange(40) % 2, seed=seed) for seed in (1, 1, 2))

    assert first == again != other


def test_more_than_24_levels_are_judged_by_their_jumps():
    def squares(n_levels):
        return np.r_[0, np.arange(n_levels) ** 2, (n_levels - 1) ** 2 - np.zeros(3)]

    # The top value is the commonest, and the largest jump leads to it.
    assert events(squares(24))[-1] == 24
    assert 25 in events(squares(25))[:3]


@pytest.mark.parametrize(("lowest", "scale"), [(0.5, np.log), (0.0, np.array), (-3.0, np.array)])
def test_jumps_come_largest_first_and_are_relative_for_a_positive_series(lowest, scale):
    series = np.random.default_rng(1).uniform(1, 9, 40)
    series[:2] = lowest, 9.5
    largest = pd.Series(scale(series)).diff().abs().dropna().sort_values(ascending=False)

    found = events(series)

    assert without(found, 0, 1) == without(largest.index, 1)
    assert {0, 1} <= set(found[:4])


def test_each_columns_jumps_are_measured_against_its_own_ninetieth_percentile():
    table = pd.DataFrame(np.random.default_rng(2).standard_t(3, (90, 3)) * [1, 100, 0.01])
    moves = table.diff().abs().dropna()
    largest = (moves / moves.quantile(0.9)).max(axis=1).sort_values(ascending=False)
    extremes = [*table.idxmax(), *table.idxmin()]

    assert without(events(*table.T.to_numpy()), *extremes) == without(largest.index, *extremes)


def test_a_mostly_stale_series_still_ranks_its_jumps():
    staircase = np.repeat(np.arange(30.0) ** 2 / 100, 20)

    assert events(staircase)[1] in (580, 0)
    assert {580, 560, 540} <= set(events(staircase)[:9])


def test_a_stale_value_is_an_event_where_it_starts_and_where_it_ends():
    series = np.arange(300.0) ** 2
    series[11:13] = series[10]

    found = events(series)

    assert {found[0], found[3]} == {11, 13}


def test_four_extremes_are_taken_and_a_shared_one_first():
    # Waves are flat at their peaks, so no extreme is among the hundred largest jumps.
    time = np.arange(400)
    waves = [np.cos((time - 50) * np.pi / half) * np.exp(-time / 1e4) for half in (200, 230, 260)]
    waves += [np.cos((time - 70) * np.pi / 290.5) * np.exp(-time / 1e4)]
    extremes = [at for wave in waves for at in (wave.argmax(), wave.argmin())]

    found = [step for step in events(*waves) if step in extremes]

    assert len(found) == 4
    assert extremes.count(found[0]) > 1


def test_at_most_a_hundred_events_of_one_kind_are_taken():
    assert len(events(np.arange(300) % 2)) == 100


@pytest.mark.parametrize("width", [256, 257])
def test_a_very_wide_table_is_read_at_256_different_columns(width):
    # A hundred events of a kind are kept, so count those of a part at a time.
    seen = 0
    for part in np.array_split(np.arange(width), 6):
        table = np.zeros((width, 130))
        table[part, 2 * np.arange(len(part)) + 1] = NAN
        seen += len(events(*table)) // 2

    assert seen == 256


@pytest.mark.parametrize("times", [None, pd.to_timedelta([1, 2, 9], unit="D")])
def test_only_dates_have_a_calendar(times):
    assert calendar_events(times, np.random.default_rng(0)) == []


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_the_two_longest_breaks_are_events(zone):
    times = pd.Timestamp("2024-03-13", tz=zone) + pd.to_timedelta([0, 1, 5, 7, 14, 17], unit="h")

    assert calendar_events(times, np.random.default_rng(0)) == [4, 2]


def test_new_years_quarters_months_and_days_take_turns_with_breaks():
    times = pd.date_range("2023-11-20", "2024-04-10").delete([3, 4, 20])

    found = times[calendar_events(times, np.random.default_rng(0))]

    assert len(found) == 9
    assert found[[0, 1, 5]].astype(str).tolist() == ["2023-11-25", "2024-01-01", "2023-12-11"]
    assert sorted(found[[2, 6]].astype(str)) == ["2024-01-01", "2024-04-01"]
    assert found[[3, 7]].is_month_start.all()
