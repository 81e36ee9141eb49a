"""Dates, zones and the order of rows."""

import pandas as pd
import pytest

from seatrial.io import read_backtest


@pytest.fixture
def dates(read):
    def read_cells(cells, *, date="when", **options):
        lines = "".join(f'r{i},"{cell}"\n' for i, cell in enumerate(cells))
        return read(f"id,when\n{lines}", date=date, **options).frame["when"].tolist()

    return read_cells


def stamps(*texts):
    return [pd.Timestamp(text) for text in texts]


@pytest.mark.parametrize(
    ("cells", "options", "right"),
    [
        (["3/1/2024", "3/13/2024"], {}, ["2024-03-01", "2024-03-13"]),
        (["01/01/2024", "02/02/2024"], {}, ["2024-01-01", "2024-02-02"]),
        (["3/13/24 1:05 PM"], {}, ["2024-03-13 13:05"]),
        (["13-Mar-24"], {}, ["2024-03-13"]),
        (["1 May 2024", "1 June 2024"], {}, ["2024-05-01", "2024-06-01"]),
        (["2024-03"], {}, ["2024-03-01"]),
        (["03/2024"], {}, ["2024-03-01"]),
        (["MAR2024"], {}, ["2024-03-01"]),
        (["13MAR24"], {}, ["2024-03-13"]),
        (["13MAR2024:09:30:00"], {}, ["2024-03-13 09:30"]),
        (["20240313  09:30:00"], {}, ["2024-03-13 09:30"]),
        (["3/13/2024 1:05PM"], {}, ["2024-03-13 13:05"]),
        (["Wednesday, March 13, 2024"], {}, ["2024-03-13"]),
        (["2024年3月13日"], {}, ["2024-03-13"]),
        (["13-03-98"], {}, ["1998-03-13"]),
        (["13.03.2024 09:00:00 GMT-0100"], {"timezone": "UTC"}, ["2024-03-13 10:00"]),
        (
            ["1710288000", "1710322200500"],
            {"date_format": "unix"},
            ["2024-03-13", "2024-03-13 09:30:00.5"],
        ),
        (
            ["1710288000000000", "1710374400000000000"],
            {"date_format": "unix"},
            ["2024-03-13", "2024-03-14"],
        ),
        (["1710342000"], {"date_format": "unix", "timezone": "Asia/Tokyo"}, ["2024-03-14"]),
        (["2024-03-01", "2024-03-01T09:30:00.25"], {}, ["2024-03-01", "2024-03-01 09:30:00.25"]),
        (["01/02/2024"], {"date_format": "%d/%m/%Y"}, ["2024-02-01"]),
        (["202403"], {"date_format": "%Y%m"}, ["2024-03-01"]),
        (["45364", "45364.5"], {"date_format": "excel"}, ["2024-03-13", "2024-03-13 12:00"]),
        (["2024-03-13 00:00+11:00"], {"timezone": "UTC"}, ["2024-03-13"]),
        (["2024-03-13 20:00-05:00"], {}, ["2024-03-13 20:00"]),
        (["2024-03-13T15:00:00Z"], {"timezone": "Asia/Tokyo"}, ["2024-03-14"]),
        (
            ["2024-11-03 01:30-04:00", "2024-11-03 01:15-05:00"],
            {},
            ["2024-11-03 05:30", "2024-11-03 06:15"],
        ),
    ],
)
def test_formats(dates, cells, options, right):
    assert dates(cells, **options) == stamps(*right)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01.02.2024"], {}, "day and month are ambiguous: row 2.*date.format"),
        (["01/02/2024"], {"date": None}, "day and month are ambiguous"),
        (["13/03/24"], {}, "day and year are ambiguous"),
        (["13/01/2024", "01/13/2024"], {"date": None}, "row 2.*not a date like %m/%d/%Y"),
        (["2024-01-02", "13/01/2024"], {"date": None}, "not a date like"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], {"date": None}, "row 4.*not a date like"),
        (["2024-02-28", "2024-02-29", "today"], {}, "row 4.*not a date like"),
        (["2024-02-28", "2024-02-29", "2024"], {}, "row 4.*not a date like"),
        (["2024-02-28", ""], {}, "row 3 has no date"),
        (["2024-02-28"], {"date_format": "%d/%m/%Y"}, "not a date like %d/%m/%Y"),
        (["2024-02-28"], {"date_format": "%Q"}, "format '%Q'"),
        (["45364"], {"date_format": "unix"}, "not a date like unix"),
        (["31536000000"], {"date_format": "unix"}, "not a date like unix"),
        ([f"12/31/{year:02}" for year in range(100)], {}, "either century"),
        (["45364"], {}, "column 'when' holds 45364.*'excel'"),
        (["2024-03-13 09:00Z", "2024-03-13 10:00"], {}, "row 3.*no offset"),
        (["2024-03-13"], {"date": "wen"}, "Did you mean 'when'"),
    ],
)
def test_refusals(dates, cells, options, message):
    with pytest.raises(ValueError, match=message):
        dates(cells, **options)


@pytest.mark.parametrize(
    "years",
    [
        range(1926, 2025),
        range(1950, 1991, 5),
        range(2020, 2060),
        [1970, 2024],
        [2000],
        [2040, 2055],
    ],
)
def test_two_digit_years_stay_in_one_run(read, years):
    table = read("day\n" + "".join(f"13-Mar-{year % 100:02}\n" for year in years))
    assert table.frame["day"].dt.year.tolist() == list(years)
    assert f"took two-digit years as {years[0]}" in table.summary


def test_day_numbers_are_read_in_the_time_column(read):
    frame = read("id,opened\n45000,45364\n", time="opened", date_format="excel").frame
    assert frame.to_dict("list") == {"id": [45000], "opened": stamps("2024-03-13")}


def test_numbers_are_dates_only_where_dates_are_expected(read):
    text = "id,amount,start_date,period\n1,20240313,20240313,20240313\n"
    assert [kind.kind for kind in read(text).frame.dtypes] == ["i", "i", "M", "i"]
    assert read(text, time="Period").frame["period"].tolist() == stamps("2024-03-13")
    assert read(text, time="id").frame["id"].tolist() == [1]


def test_day_numbers_in_a_date_column_get_a_notice(read):
    text = "Date,volume\n45364,45000\n"
    assert "date_format='excel'" in read(text).summary
    frame = read(text, date_format="excel").frame
    assert frame.to_dict("list") == {"Date": stamps("2024-03-13"), "volume": [45000]}


def test_only_a_run_of_recent_day_numbers_gets_a_notice_under_another_name(read):
    text = "opened,salary\n" + "".join(f"{45000 + 9 * i},{40000 + 500 * i}\n" for i in range(12))
    assert "(see date_format='excel') in 'opened';" in read(text).summary


def test_only_newest_first_is_reversed(read):
    text = "day,x\n2024-01-03,1\n2024-01-02,2\n2024-01-02,3\n"
    table = read(text, date="DAY")
    assert (table.date, table.frame["x"].tolist()) == ("day", [3, 2, 1])
    assert table.rows.tolist() == [4, 3, 2]
    assert read(text, time="day").frame["x"].tolist() == [1, 2, 3]
    assert read(text + "2024-01-09,4\n").frame["x"].tolist() == [1, 2, 3, 4]


def test_the_date_column_is_found_only_if_plain(read):
    assert read("expiry,Date\n2024-01-03,2024-01-02\n").date == "Date"
    assert read("start,end\n2024-01-03,2024-01-02\n2024-01-04,2024-01-05\n").date is None
    assert read("year,b\n2001,2\n2000,3\n").frame.to_numpy().tolist() == [[2001, 2], [2000, 3]]


@pytest.mark.parametrize(
    ("heading", "days"), [("Tag", [44200, 44201, 44202]), ("date", [44200.5, 44201.5, 44202.5])]
)
def test_day_numbers_are_not_taken_for_an_equity_curve(save, heading, days):
    path = save(pd.DataFrame({heading: days, "fast": [100, 99, 101]}).to_csv(index=False))
    with pytest.raises(ValueError, match="date_format"):
        read_backtest(path)
    equity = read_backtest(path, date=heading, date_format="excel").equity
    assert equity.to_dict("list") == {"fast": [100, 99, 101]}
    assert equity.index.strftime("%F").tolist() == ["2021-01-04", "2021-01-05", "2021-01-06"]


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S"])
@pytest.mark.parametrize("given", [False, True])
def test_a_bare_date_among_times_is_midnight(dates, form, given):
    times = pd.date_range("2024-01-10", periods=100, freq="h")
    cells = [time.strftime(form if time.hour else form.split()[0]) for time in times]

    assert dates(cells, date=None, date_format=form if given else None) == times.tolist()


def test_a_format_that_fits_a_few_dates_is_refused(dates):
    cells = pd.date_range("2024-01-10", periods=20).strftime("%d.%m.%Y")

    with pytest.raises(ValueError, match=r"row 5, column 'when' holds '13\.01\.2024'"):
        dates(cells, date=None, date_format="%m.%d.%Y")
