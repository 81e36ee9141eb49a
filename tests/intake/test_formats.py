"""Workbooks and Parquet files."""

import datetime

import pandas as pd
import pytest

import seatrial.io
from seatrial._intake import ReadOptions, read_table

ROWS = [
    ["day", "price", "code", "paid", "n"],
    [datetime.date(2024, 3, 1), 1.234, "007", True, 1],
    [datetime.datetime(2024, 3, 2, 9, 30), None, "NA", False, 2],
]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype(
    {"day": pd.to_datetime(["2024-01-01"]).dtype}
)


def test_a_workbook_gives_its_values(workbook):
    table = read_table(workbook(Data=[[], [None, "Loans"], [], *([None, *row] for row in ROWS)]))
    pd.testing.assert_frame_equal(table.frame, FRAME)
    assert table.rows.tolist() == [5, 6]


def test_stored_numbers_ignore_the_decimal_mark_of_text(workbook):
    frame = read_table(workbook(Data=[["a", "b"], [1.234, "1.234"], [2, "0,5"]])).frame
    assert frame.to_dict("list") == {"a": [1.234, 2], "b": [1234, 0.5]}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#DIV/0!", "row 5, column 'b' holds '#DIV/0!'"),
        ("=1+1", "row 5, column 'b' holds a formula with no saved result"),
        ("1,234", "row 5, column 'b' holds '1,234' as text"),
    ],
)
def test_a_faulty_cell_is_not_taken_for_an_empty_one(workbook, cell, message):
    rows = [[], [None, "a", "b"], [None, 1, 1.5], [None, 2, 2.5], [None, 3, cell]]
    with pytest.raises(ValueError, match=message):
        read_table(workbook(Data=rows))


def test_choice_of_sheet(workbook):
    table = read_table(workbook(Notes=[["Read me"], ["twice"]], Empty=[], Data=ROWS))
    assert "read sheet 'Data', not 'Notes' and 'Empty'" in table.summary

    path = workbook(Small=[["a", "b"], [1, 2]], Data=ROWS)
    with pytest.raises(ValueError, match=r"'Small' and 'Data' may each be the table.*sheet="):
        read_table(path)
    for sheet in ("data", 2):
        assert list(read_table(path, ReadOptions(sheet=sheet)).frame) == ROWS[0]
    with pytest.raises(ValueError, match="Did you mean 'Data'"):
        read_table(path, ReadOptions(sheet="Dta"))


@pytest.mark.parametrize("kind", ["a workbook", "Parquet"])
def test_a_file_cut_short_is_refused(workbook, save, kind):
    whole = FRAME.to_parquet() if kind == "Parquet" else workbook(Data=ROWS).read_bytes()
    with pytest.raises(ValueError, match=f"cannot be .* as {kind}"):
        read_table(save(whole[:-40]))


def test_parquet_keeps_its_types_whatever_its_path(tmp_path):
    folder = tmp_path / "year=2020"
    folder.mkdir()
    frame = FRAME.assign(N=["1", "2"])
    frame.astype({"code": "category"}).set_axis([7, 3]).to_parquet(folder / "p[1].parquet")
    frame[["n"]].to_parquet(folder / "p1.parquet")
    pd.testing.assert_frame_equal(read_table(folder / "p[1].parquet").frame, frame)


def test_parquet_dates_in_text_and_numbers(save):
    frame = pd.DataFrame({"x": [1.5, -99.99], "a": ["2024-03-02", "2024-03-01"]})
    path = save(frame.assign(b=[20240302, 20240301]).to_parquet())
    read = seatrial.io.read_table(path, missing=["-99.99"], date="b").frame
    assert read["a"].tolist() == read["b"].tolist() == list(pd.date_range("2024-03-01", periods=2))
    assert read["x"].isna().tolist() == [True, False]


def test_parquet_zoned_times_need_their_zone(save):
    days = pd.date_range("2024-03-01", periods=2)
    path = save(pd.DataFrame({"day": days.tz_localize("Asia/Tokyo")}).to_parquet())
    assert read_table(path).frame["day"].tolist() == list(days)
    save(pd.DataFrame({"day": days.tz_localize("Asia/Tokyo").tz_convert("UTC")}).to_parquet())
    with pytest.raises(ValueError, match="timezone="):
        read_table(path)
    assert read_table(path, ReadOptions(timezone="Asia/Tokyo")).frame["day"].tolist() == list(days)


def test_nested_parquet_is_refused(save):
    with pytest.raises(ValueError, match="column 'a' holds lists"):
        read_table(save(pd.DataFrame({"a": [[1], [2]]}).to_parquet()))
