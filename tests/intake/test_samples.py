"""Files as price sites, spreadsheets and UCI publish them."""

import pandas as pd
import pytest

from seatrial._intake import ReadOptions, read_tables
from seatrial.io import read_table

MONTH_FIRST = {"date_format": "%m/%d/%Y"}
FRENCH = {"skip_rows": 3, "rows": 3}
# File: its date column, its options, and the refusal without them.
SAMPLES = {
    "yahoo-download.csv": ("Date", {}, None),
    "yfinance-one.csv": ("Date", {"header_rows": 3}, None),
    "yfinance-two.csv": ("Date", {"header_rows": 3}, None),
    "yfinance-history.csv": ("Date", {}, None),
    "stooq-daily.csv": ("Data", {}, None),
    "stooq-bulk.txt": ("<DATE>", {}, None),
    "nasdaq.csv": ("Date", MONTH_FIRST, "day and month are ambiguous"),
    "investing.csv": ("Date", {**MONTH_FIRST, "thousands": ",", "text": ["Vol."]}, None),
    "french-daily.csv": ("column1", {**FRENCH, "missing": ["-99.99"]}, None),
    "french-monthly.csv": ("column1", {**FRENCH, "date_format": "%Y%m"}, None),
    "month-starts.csv": ("date", MONTH_FIRST, "day and month are ambiguous"),
    "excel-german.csv": (None, {"encoding": "cp1252", "decimal": ",", "thousands": "."}, "UTF-8"),
    "excel-unicode.txt": (None, {"encoding": "utf-16"}, "not UTF-8.*encoding="),
    "plain-text-traps.csv": (None, {}, None),
    "one-column.csv": (None, {}, None),
}
ADULT = """age workclass fnlwgt education education_num marital_status occupation relationship race
sex capital_gain capital_loss hours_per_week native_country income""".split()


def expected(data_dir, name, date):
    return pd.read_csv(
        data_dir / "intake" / "expected" / f"{name.rpartition('.')[0]}.csv",
        parse_dates=[date] if date else None,
        keep_default_na=False,
        na_values=[""],
        dtype={"<TIME>": "str"},
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_with_its_options(data_dir, name):
    date, options, _ = SAMPLES[name]
    table = read_table(data_dir / "intake" / name, date=date, **options)
    pd.testing.assert_frame_equal(table.frame, expected(data_dir, name, date), check_exact=True)


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_unaided(data_dir, name):
    date, _, refusal = SAMPLES[name]
    path = data_dir / "intake" / name
    if refusal:
        with pytest.raises(ValueError, match=refusal):
            read_table(path)
        return
    right = expected(data_dir, name, date)
    table = read_table(path)
    assert table.date == date
    pd.testing.assert_frame_equal(table.frame, right, check_exact=True)


@pytest.mark.parametrize(
    ("name", "refusal"),
    [("long-row.csv", "row 3 has 4 fields, not 3"), ("cut-short.csv", "row 4 has 2 fields, not 3")],
)
def test_broken_sample(data_dir, name, refusal):
    with pytest.raises(ValueError, match=f"{name}: rows differ in width: {refusal}"):
        read_table(data_dir / "intake" / name)


def test_adult_files_read_as_they_stand(data_dir):
    paths = [data_dir / "adult.data.gz", data_dir / "adult.test.gz"]
    tables = read_tables(paths, ReadOptions(names=ADULT, missing=["?"]))
    for path, table in zip(paths, tables, strict=True):
        right = pd.read_csv(path, names=ADULT, skipinitialspace=True, na_values="?", comment="|")
        pd.testing.assert_frame_equal(table.frame, right)
    assert [table.rows[0] for table in tables] == [1, 2]


@pytest.mark.parametrize(
    ("name", "dates"), [("taiwan_credit.csv.gz", None), ("bike_hour.csv.gz", ["dteday"])]
)
def test_clean_tables_match_pandas(data_dir, name, dates):
    right = pd.read_csv(data_dir / name, parse_dates=dates)
    # pandas takes a whole number written 5e+05 for a float.
    frame = read_table(data_dir / name).frame
    pd.testing.assert_frame_equal(frame, right, check_exact=True, check_dtype=False)
