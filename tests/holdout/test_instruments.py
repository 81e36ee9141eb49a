import datetime

import numpy as np
import pandas as pd
import pytest

from seatrial.holdout._panel import read_panel

pytestmark = pytest.mark.filterwarnings("error")

NAN = np.nan
DAYS = pd.date_range("2024-01-01", periods=7)


def read(prices, index=None):
    [instrument] = read_panel({"a": prices if index is None else pd.Series(prices, index)})
    return instrument


def contents(panel):
    return {each.name: each.prices.tolist() for each in read_panel(panel)}


@pytest.mark.parametrize(
    ("prices", "rows"),
    [
        ([5, 6, 7], [0, 1, 2]),
        ([NAN, 5, 6, 7], [1, 2, 3]),
        ([5, 6, 7, NAN], [0, 1, 2]),
        ([NAN, NAN, 5, 6, 7, NAN, NAN], [2, 3, 4]),
    ],
)
def test_undated_prices_keep_their_own_span_and_count_back_from_the_last_row(prices, rows):
    instrument = read(prices)

    assert instrument.prices.tolist() == [5, 6, 7]
    assert (instrument.dates, instrument.n_dropped) == (None, 0)
    assert [instrument.locate(bar) for bar in range(3)] == [f"row {row}" for row in rows]
    assert instrument.timeline().tolist() == [row - len(prices) for row in rows]


def test_a_single_price_can_be_read():
    assert read([5]).prices.tolist() == read([5], DAYS[:1]).prices.tolist() == [5]


@pytest.mark.parametrize(
    ("prices", "index", "name"),
    [
        ([5, 6, 7], None, "bar 1"),
        ([5, 6, NAN], None, "bar 1"),
        ([NAN, 5, 6], None, "bar 1 (row 2)"),
        ([NAN, 5, 6], DAYS[:3], "bar 1 (2024-01-03)"),
    ],
)
def test_a_bar_is_named_by_its_date_or_by_a_row_that_differs(prices, index, name):
    assert read(prices, index).name_bar(1) == name


def test_dated_prices_are_sorted_and_remember_their_rows():
    instrument = read([7, NAN, 5, 6], DAYS[[4, 2, 0, 1]])

    assert instrument.prices.tolist() == [5, 6, 7]
    assert instrument.dates.tolist() == DAYS[[0, 1, 4]].tolist()
    assert [instrument.locate(bar) for bar in range(3)] == [
        "row 2 (2024-01-01)",
        "row 3 (2024-01-02)",
        "row 0 (2024-01-05)",
    ]


@pytest.mark.parametrize(
    ("prices", "days", "n_dropped"),
    [
        ([NAN, 5, 6, 7, NAN], range(5), 0),
        ([NAN, 5, NAN, 6, NAN, 7, NAN], range(7), 2),
        ([5, NAN, NAN, 6], [0, 1, 1, 2], 1),
        ([5, NAN, 6, 7], [0, 1, 1, 2], 0),
    ],
    ids=["at the ends", "inside", "empty twice", "priced in another row"],
)
def test_only_dates_without_a_price_inside_the_span_count_as_dropped(prices, days, n_dropped):
    assert read(prices, DAYS[list(days)]).n_dropped == n_dropped


def test_a_row_with_neither_a_date_nor_a_price_is_ignored():
    assert read([5, NAN, 6], DAYS[:2].insert(1, pd.NaT)).prices.tolist() == [5, 6]


def test_the_first_price_without_a_date_is_named(refusal):
    dates = pd.DatetimeIndex([None, "2024-01-01", None, None])

    assert refusal(read, [NAN, 5, 6, 7], dates) == "'a' has a price but no date in row 2."


def test_the_earliest_repeated_date_is_named_with_its_first_two_rows(refusal):
    dates = DAYS[[5, 4, 3, 0, 1, 2] + [5, 4, 3] * 20]

    assert refusal(read, np.ones(len(dates)), dates) == (
        "'a' repeats the date 2024-01-04, in row 2 and row 8. Keep one price per date."
    )


@pytest.mark.parametrize(
    ("prices", "index", "ending"),
    [
        ([5, NAN, 6], None, "row 1 is nan"),
        ([NAN, 5, NAN, 6], None, "row 2 is nan"),
        ([0, 5, 6], DAYS[2::-1], "row 0 (2024-01-03) is 0"),
    ],
)
def test_a_bad_price_is_named_by_the_callers_row(refusal, prices, index, ending):
    assert refusal(read, prices, index).startswith(
        f"The prices of 'a' must be finite and above 0, but {ending}."
    )


@pytest.mark.parametrize("index", [None, DAYS[:2]])
def test_an_instrument_needs_a_price(refusal, index):
    assert refusal(read, [NAN, NAN], index) == "The prices of 'a' are all missing."


@pytest.mark.parametrize("dtype", ["Float64", "Int64", object])
def test_any_kind_of_missing_value_is_an_empty_row(dtype):
    assert read(pd.Series([pd.NA, 5, 6], dtype=dtype)).prices.tolist() == [5, 6]


DATED = [
    DAYS[:3],
    DAYS[:3].to_period("D"),
    DAYS[:3].date,
    pd.Index(DAYS[:3].to_pydatetime(), dtype=object),
    ["2024-01-01", "2024-01-02T00:00", "2024-01-03 00:00:00"],
    [20240101, 20240102, 20240103],
]


@pytest.mark.parametrize("labels", DATED)
def test_dates_may_be_the_index_or_a_column(labels):
    indexed = pd.DataFrame({"a": [5, 6, 7]}, labels).iloc[::-1]

    for frame in (indexed, indexed.reset_index()):
        [instrument] = read_panel(frame)
        assert instrument.dates.tolist() == DAYS[:3].tolist()
        assert instrument.prices.tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    "labels",
    [
        [2024, 2023],
        [2024112, 2024111],
        [20240102, 2024111],
        [20240102, 20241301],
    ],
)
def test_other_numbers_are_not_dates(labels):
    instrument = read([5, 6], labels)

    assert (instrument.dates, instrument.prices.tolist()) == (None, [5, 6])


def test_numbered_days_may_be_centuries_old():
    assert read([6, 5], [19260701, 17900104]).dates.year.tolist() == [1790, 1926]


def test_large_whole_prices_are_not_dates():
    prices = {"won": [95_300_000, 95_000_101]}

    assert contents(pd.DataFrame(prices)) == prices


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/New_York"])
def test_daily_bars_line_up_by_their_written_date(zone):
    closes = (DAYS[:2] + pd.Timedelta(hours=22)).tz_localize(zone).as_unit("ns")

    timeline = read([5, 6], closes).timeline()

    assert timeline.tolist() == DAYS[:2].tolist()
    assert timeline.unit == "us"


@pytest.mark.parametrize(("zone", "hours"), [(None, [10, 11]), ("Asia/Tokyo", [1, 2])])
def test_intraday_bars_line_up_by_universal_time(zone, hours):
    times = pd.date_range("2024-01-01 10:00", periods=2, freq="h", tz=zone)

    assert read([5, 6], times).timeline().tolist() == [
        datetime.datetime(2024, 1, 1, hour) for hour in hours
    ]


@pytest.mark.parametrize(("name", "key"), [(None, "prices"), ("ACME", "ACME"), (7203, "7203")])
def test_a_series_is_one_instrument(name, key):
    assert contents(pd.Series([5, 6], name=name)) == {key: [5, 6]}


def test_columns_keep_their_order_and_are_named_as_text():
    found = contents(pd.DataFrame({"high": [5], 7203: [6], "close": [7]}))

    assert list(found.items()) == [("high", [5]), ("7203", [6]), ("close", [7])]


def test_a_polars_frame_is_read_like_a_pandas_one():
    polars = pytest.importorskip("polars")

    assert contents(polars.DataFrame({"day": list(DAYS.date[1::-1]), "a": [6, 5]})) == {"a": [5, 6]}


def ones(*columns):
    return pd.DataFrame(1.0, range(2), list(columns))


@pytest.mark.parametrize(
    ("panel", "error", "message"),
    [
        ({}, ValueError, "panel has no instruments."),
        ({"a": [5], 1: [5]}, TypeError, "names as str; got 1."),
        ([[5, 6]], TypeError, "one column per instrument; got list."),
        ({"a": [5], "b": pd.Series([5], DAYS[:1])}, ValueError, "'b' has dates and 'a' has none"),
        (ones("a", 1, "1"), ValueError, "more than one column named '1'."),
        (ones("High", "LOW", "close"), ValueError, "close of one instrument"),
        (ones("Open", "High", "Low", "Close"), ValueError, "close of one instrument"),
        (pd.concat({"Close": ones("a")}, axis=1), ValueError, "several levels of columns"),
        (ones("a").assign(day=DAYS[:2], ticker="x"), TypeError, "'ticker' must hold prices"),
        (ones("a").set_axis(DAYS[:2]).assign(day=20240101), TypeError, "'day' must hold prices"),
        (pd.DataFrame({"a": [None]}, dtype="Int64"), ValueError, "'a' are all missing."),
        (ones("a").set_axis(DAYS[:2]).assign(sector="oil"), TypeError, "'sector' must hold prices"),
        (
            ones("a").assign(day=DAYS[:2], ticker=pd.Categorical([1, 2])),
            TypeError,
            "'ticker' must hold prices",
        ),
    ],
)
def test_a_panel_that_cannot_be_read_is_explained(refusal, panel, error, message):
    assert message in refusal(read_panel, panel, error=error)
