"""Which labels are times, which column tells the time, and which tells the asset."""

import datetime

import numpy as np
import pandas as pd
import pytest

from seatrial.causality._times import as_array, as_times, asset_column, input_times, time_column

pytestmark = pytest.mark.filterwarnings("error")
DAYS = pd.date_range("2024-03-13", periods=6)
MARCH_13 = pd.Timestamp("2024-03-13")
SECONDS = int(MARCH_13.timestamp())


def days(*positions):
    return DAYS[list(positions)]


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([MARCH_13]),
        pd.Index([MARCH_13], dtype=object),
        pd.Index([datetime.date(2024, 3, 13)]),
        pd.PeriodIndex(["2024-03-13"], freq="D"),
        pd.Index(["2024-03-13"]),
        pd.Index(["03/13/2024"]),
        pd.Index(["13/03/2024"]),
        pd.Index(["13 Mar 2024"]),
        pd.CategoricalIndex(["2024-03-13"]),
        pd.CategoricalIndex([20240313], name="date"),
        pd.Index([20240313], name="Date"),
        *(pd.Index([SECONDS * 1000**power], name="time") for power in range(4)),
    ],
    ids=repr,
)
def test_a_date_is_read_however_it_is_written(labels):
    assert input_times(labels).tolist() == [MARCH_13]


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([20240313], name="account"),
        pd.Index([20240313.5], name="date"),
        pd.Index([7], name="date"),
        pd.Index([SECONDS * 10], name="date"),
        pd.Index(["01/02/2024", "02/03/2024"]),
        pd.Index(["2024-03-13", "soon"]),
        pd.Index(["2024-03"]),
        pd.Index(["apple"]),
        pd.Index([None], dtype="str"),
    ],
    ids=repr,
)
def test_other_labels_and_ambiguous_dates_are_not_times(labels):
    assert input_times(labels) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "01/13/2024"], ["2024-01-02", "2024-01-13"]),
        (["2024-01-02", "2024-01-03"], ["2024-01-02", "2024-01-03"]),
        ([None, "2024-01-02"], [None, "2024-01-02"]),
        (
            ["2024-03-08 09:00-05:00", "2024-03-11 09:00-04:00"],
            ["2024-03-08 14:00Z", "2024-03-11 13:00Z"],
        ),
    ],
)
def test_text_is_read_in_the_one_format_that_fits_every_row(text, expected):
    assert input_times(pd.Index(text)).tolist() == pd.to_datetime(expected).tolist()


def test_the_unit_of_a_count_of_time_is_that_of_the_latest():
    times = input_times(pd.Index([0, SECONDS], name="timestamp"))

    assert times.tolist() == [pd.Timestamp("1970-01-01"), MARCH_13]


def test_a_period_starts_as_input_and_is_due_at_its_end_as_output():
    march = pd.PeriodIndex(["2024-03"], freq="M")

    assert (input_times(march)[0].day, as_times(march)[0].day) == (1, 31)


def test_zoned_times_are_compared_in_utc():
    assert as_array(days(0).tz_localize("Asia/Tokyo")) == np.datetime64("2024-03-12T15:00")
    assert as_array(days(0)) == np.datetime64("2024-03-13")


TWO_ASSETS = list("aaabbb")


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"x": np.arange(6.0)}, None),
        ({"when": DAYS}, "when"),
        ({"when": days(0, 0, 0, 1, 1, 1)}, "when"),
        ({"when": days(0, 0, 0, 0, 0, 0)}, None),
        ({"month": days(0, 0, 0, 1, 1, 1), "day": DAYS, "week": days(0, 0, 1, 1, 2, 2)}, "day"),
        ({"asset": TWO_ASSETS, "when": days(0, 1, 2, 0, 1, 2)}, "when"),
        ({"n": range(6), "asset": TWO_ASSETS, "date": days(0, 2, 4, 1, 3, 5)}, "date"),
        ({"asset": TWO_ASSETS, "born": days(0, 2, 4, 1, 3, 5)}, None),
        ({"asset": TWO_ASSETS, "when": days(0, 1, 1, 0, 1, 2)}, None),
        ({"asset": TWO_ASSETS, "when": days(0, 2, 1, 0, 1, 2)}, None),
        ({"asset": list("aabbcc"), "when": days(0, 1, 0, 1, 0, 1)}, None),
        ({"asset": list("aaabbcc"), "when": days(0, 1, 2, 0, 1, 0, 1)}, "when"),
        ({"asset": list("aaabbbb"), "when": days(0, 1, 2, 0, 1, 2).insert(6, pd.NaT)}, None),
        ({"asset": [1.0] * 3 + [2.0] * 3, "when": days(0, 1, 2, 0, 1, 2)}, None),
        ({"asset": TWO_ASSETS, "tick": pd.to_datetime([0, 1, 2] * 2, unit="ns")}, "tick"),
        ({"period": [1, 1, 2, 2]}, "period"),
        ({"period": [1, 2, 3, 4]}, None),
        ({"period": [2, 2, 1, 1]}, None),
        ({"group": [1, 1, 2, 2]}, None),
        ({"born": days(1, 0, 3, 2), "period": [1, 1, 2, 2]}, "period"),
    ],
)
def test_the_column_of_times_is_in_order_overall_or_within_each_asset(columns, name):
    column = time_column(pd.DataFrame(columns))

    assert getattr(column, "name", None) == name


@pytest.mark.parametrize(
    "index", [DAYS, pd.MultiIndex.from_arrays([TWO_ASSETS, DAYS])], ids=["dates", "a level"]
)
def test_dates_in_the_index_outrank_a_column(index):
    assert time_column(pd.DataFrame({"date": DAYS}, index)) is None


def test_beside_an_index_of_several_levels_only_a_column_in_order_tells_the_time():
    index = pd.MultiIndex.from_product([[1, 2, 3], ["a", "b"]])

    assert time_column(pd.DataFrame({"date": DAYS}, index)).name == "date"
    assert time_column(pd.DataFrame({"date": DAYS[::-1]}, index)) is None


@pytest.mark.parametrize(
    "columns",
    [
        {"when": days(2, 1, 0)},
        {"date": days(1, 0, 2)},
        {"born": days(1, 0, 2), "date": ["01/13/2025", "02/13/2024", "02/13/2024"]},
    ],
    ids=["newest first", "named as the time", "in order only as text"],
)
def test_a_column_of_times_out_of_order_is_refused(columns):
    with pytest.raises(ValueError, match=r"row 1 \(2024-..-..\) comes after a later time"):
        time_column(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("columns", "steps", "name"),
    [
        ({"sector": list("xxxx"), "asset": list("abab")}, [0, 0, 1, 1], "asset"),
        ({"trade": list("abcd"), "asset": [7, 8, 7, 8]}, [0, 0, 1, 1], "asset"),
        ({"asset": list("abac")}, [0, 0, 1, 1], None),
        ({"asset": list("abcab")}, [0, 0, 0, 1, 1], "asset"),
        ({"asset": list("aba")}, [0, 0, 1], "asset"),
        ({"asset": list("abab")}, [0, 1, 2, 3], None),
        ({"price": [1.0, 2.0, 1.0, 2.0]}, [0, 0, 1, 1], None),
    ],
)
def test_the_column_of_assets_recurs_and_tells_apart_the_rows_of_a_step(columns, steps, name):
    assert asset_column(pd.DataFrame(columns), np.array(steps)) == name


def test_an_index_of_several_levels_needs_no_column_of_assets():
    index = pd.MultiIndex.from_product([[0, 1], ["a", "b"]])

    assert asset_column(pd.DataFrame({"x": list("abab")}, index), np.array([0, 0, 1, 1])) is None
