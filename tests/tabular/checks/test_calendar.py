"""Which columns only tell the time."""

import numpy as np
import pandas as pd
import pytest

from seatrial.tabular._core.calendar import follows_the_calendar

DAYS = pd.date_range("2019-01-01", "2021-12-31")


def scrambled(field):
    """Return values that depend on the field alone, but neither rise nor fall with it."""
    return np.sin(7.0 * np.asarray(field, dtype=float))


@pytest.fixture
def excused(make_case):
    """Call it with the times and some columns, for those that follow the calendar."""

    def find(times, **columns):
        table = pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})
        table = table.assign(t=times, y=np.arange(len(times)) + 0.5, f=0.0)
        half = len(table) // 2
        case = make_case(table[half:], table[:half], time="t")
        return [
            name
            for name in follows_the_calendar(case.train, case.test, case.time, case.rng())
            if name != "t"
        ]

    return find


def test_nothing_is_excused_without_a_time_column(make_case):
    table = {"a": [1, 2], "y": [0.5, 1.5], "f": 0.0}
    case = make_case(table, table)

    assert follows_the_calendar(case.train, case.test, case.time, case.rng()) == []


def test_the_time_column_is_excused_however_its_levels_are_ordered(make_case):
    dates = ["2020-01-01", "2020-01-02", "2020-01-03", "2020-01-04"]
    times = pd.Categorical(dates, categories=np.take(dates, [2, 0, 3, 1]))
    table = pd.DataFrame({"t": times, "y": [0.5, 1.5, 2.5, 3.5], "f": 0.0})
    case = make_case(table[2:], table[:2], time="t", task="regression")

    assert follows_the_calendar(case.train, case.test, case.time, case.rng()) == ["t"]


def test_a_column_that_never_turns_back_is_excused(excused):
    assert excused(
        [1, 2, 3, 4, 5, 6],
        gappy=[1, 2, np.nan, 4, 5, 6],
        constant=[1, 1, 1, 1, 1, 1],
        rising=[1, 1, 2, 3, 5, 8],
        falling=[9, 7, 7, 3, 2, 2],
        lettered=list("aabbcc"),
        early_dip=[2, 1, 3, 4, 5, 6],
        late_dip=[1, 2, 3, 4, 6, 5],
    ) == ["rising", "falling", "lettered"]


def test_rows_need_not_be_in_order_of_time_nor_within_one_moment(excused):
    assert excused([3, 1, 2, 1, 3, 2], serial=[6, 2, 3, 1, 5, 4], row=range(6)) == ["serial"]


@pytest.mark.parametrize(
    "field",
    [
        DAYS.year,
        DAYS.month,
        DAYS.day,
        DAYS.day_of_week,
        DAYS.day_of_year,
        DAYS.isocalendar().week,
        DAYS.strftime("%m%d").astype(int),
    ],
    ids=["year", "month", "day", "weekday", "day of year", "week", "anniversary"],
)
def test_a_column_that_a_calendar_field_sets_is_excused(excused, field):
    exact = scrambled(field)
    but_for_one_day = np.where(DAYS == "2020-06-10", 2, exact)

    assert excused(DAYS, exact=exact, nearly=but_for_one_day) == ["exact"]


def test_the_hour_need_not_differ_across_a_split(excused):
    times = pd.date_range("2020-01-01", periods=4 * 30, freq="6h")

    assert excused(times, shift=scrambled(times.hour)) == []


def test_a_gap_is_never_set_by_the_calendar(excused):
    assert excused(DAYS, rate=np.where(DAYS.month == 5, np.nan, DAYS.month)) == []


def test_numbered_steps_have_no_calendar(excused):
    assert excused(np.arange(len(DAYS)), a=DAYS.month) == []


@pytest.mark.parametrize(
    ("n_days", "field", "is_excused"),
    [
        (13, "day_of_week", False),
        (14, "day_of_week", True),
        (50, "day", False),
        (51, "day", True),
    ],
)
def test_a_field_counts_once_it_has_come_round_on_twenty_days_or_half_of_them(
    excused, n_days, field, is_excused
):
    times = DAYS[:n_days].repeat(2) + pd.to_timedelta([0, 1] * n_days, "min")

    assert excused(times, a=scrambled(getattr(times, field))) == ["a"] * is_excused


def test_a_long_table_is_sampled_from_end_to_end(excused):
    steps = np.arange(24_000)

    assert excused(steps, rising=steps, turning=np.minimum(steps, 46_000 - steps)) == ["rising"]
