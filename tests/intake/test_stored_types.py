"""Formats that have types of their own, and the wrappings round any table."""

import bz2
import datetime as dt
import gzip
import io
import lzma
import sqlite3
import sys
import uuid
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pyreadstat
import pytest

from seatrial.io import read_prices, read_table

NOON = dt.datetime(2024, 3, 1, 12, 30, 5)
KEY = 400012345678901230
FRAME = pd.DataFrame(
    {
        "day": pd.to_datetime(["2024-03-01", "2024-03-04", "2024-03-05"]),
        "close": [1.25, np.nan, 0.0],
        "name": ["Zoë", None, "007"],
    }
)


def cells(column):
    return [None if pd.isna(value) else value for value in column.tolist()]


@pytest.fixture(params=[pq.write_table, pyarrow.feather.write_feather], ids=["parquet", "feather"])
def stored(request, tmp_path):
    def read_back(table, **options):
        request.param(table, tmp_path / "table")
        return read_table(tmp_path / "table", **options).frame

    return read_back


WIDTHS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
AS_ARROW_READS = [
    *(pa.array([1, 100], width) for width in [*WIDTHS, "float32", "float64"]),
    pa.array(np.float16([1.5, 2])),
    pa.array([2**64 - 1], pa.uint64()),
    pa.array([True, False]),
    *(pa.array(["a", "é"], kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    pa.array(["a", "b", "a"]).dictionary_encode(),
    pa.array([7, 5, 7]).dictionary_encode(),
    pa.array(['{"a": 1}'], pa.json_()),
    *(pa.array([NOON], pa.timestamp(unit)) for unit in ("s", "ms", "us", "ns")),
    pa.array([dt.datetime(9999, 12, 31)]),
    *(pa.array([dt.timedelta(days=2)], pa.duration(unit)) for unit in ("s", "ms", "us", "ns")),
    pa.array([Decimal(12)], pa.decimal128(9, 0)),
    pa.array([Decimal("0.25")], pa.decimal256(50, 20)),
]


@pytest.mark.parametrize("values", AS_ARROW_READS, ids=lambda values: str(values.type))
def test_a_type_gives_what_arrow_reads(stored, values):
    if values.type == pa.string_view() and int(pa.__version__.partition(".")[0]) < 21:
        pytest.skip("This Arrow cannot write string views to Parquet.")
    gap = pa.nulls(1, values.type)
    for column in (values, pa.concat_arrays([values, gap]), gap):
        right = column.to_pylist()
        if right == [2**64 - 1, None]:  # No float holds it.
            right = [str(2**64 - 1), None]
        assert cells(stored(pa.table({"x": column}))["x"]) == right


@pytest.mark.parametrize(
    ("values", "right"),
    [
        (pa.array([Decimal(KEY + 1), Decimal(KEY)], pa.decimal128(38, 0)), [KEY + 1, KEY]),
        (pa.array([Decimal(KEY + 1), Decimal(KEY)], pa.decimal128(38, 10)), [KEY + 1, KEY]),
        (pa.array([Decimal(KEY + 1), None], pa.decimal128(38, 0)), [str(KEY + 1), None]),
        (pa.array([Decimal(10**30 + 1)], pa.decimal128(38, 0)), [str(10**30 + 1)]),
        (pa.array([Decimal("19.99"), Decimal(0)], pa.decimal128(38, 18)), [19.99, 0]),
        (pa.array([b"North", None]), ["North", None]),
        (pa.array([b"DE", b"FR"], pa.binary(2)), ["DE", "FR"]),
        (pa.array([b"\xff" * 16]), ["ff" * 16]),
        (pa.array([uuid.UUID(int=7).bytes], pa.uuid()), [str(uuid.UUID(int=7))]),
        (pa.array([NOON.time()], pa.time32("s")), ["12:30:05"]),
        (pa.array([NOON.time()], pa.time64("ns")), ["12:30:05"]),
        (pa.array([NOON.date(), None], pa.date32()), [dt.datetime(2024, 3, 1), None]),
        (pa.array([NOON.date()], pa.date64()), [dt.datetime(2024, 3, 1)]),
        (pa.array([0], pa.timestamp("s", "+09:00")), [dt.datetime(1970, 1, 1, 9)]),
        (pa.nulls(1), [None]),
    ],
    ids=lambda values: str(getattr(values, "type", "")),
)
def test_a_type_that_numpy_lacks_keeps_its_meaning(stored, values, right):
    assert cells(stored(pa.table({"x": values}))["x"]) == right


def test_bytes_in_another_encoding_need_it_named(stored):
    table = pa.table({"x": ["Zoë".encode("cp1252"), b"Al"]})
    with pytest.raises(ValueError, match=r"'x'.*encoding="):
        stored(table)
    assert stored(table, encoding="cp1252")["x"].tolist() == ["Zoë", "Al"]


@pytest.mark.parametrize("freq", ["Y", "Q-MAR", "M", "W", "D", "h"])
def test_periods_are_their_first_moments(stored, freq):
    periods = pd.period_range("2010-01", periods=3, freq=freq, name="when")
    frame = stored(pa.table(pd.DataFrame({"x": 1.5}, periods)))
    assert frame["when"].tolist() == [period.start_time for period in periods]


def test_intervals_are_text(stored):
    spans = pd.arrays.IntervalArray.from_tuples([(0.0, 1.5), None])
    assert cells(stored(pa.table(pd.DataFrame({"x": spans})))["x"]) == ["(0.0, 1.5]", None]


def test_a_named_range_index_is_a_column(stored):
    table = pa.table(pd.DataFrame({"x": 1.5}, pd.RangeIndex(10, 40, 10, name="firm")))
    assert stored(table)["firm"].tolist() == [10, 20, 30]
    assert stored(table, columns="firm", rows=2).to_dict("list") == {"firm": [10, 20]}
    assert list(stored(table[1:])) == ["x"]


def test_columns_beside_nested_ones_are_the_right_ones(stored):
    nested = {"a": [{"p": 1, "q": [2]}], "m": pa.array([[("k", 1)]], pa.map_("string", "int8"))}
    table = pa.table({**nested, "a.p": ["w"], "z": [3]})
    assert stored(table, columns=["z", "a.p"]).to_dict("list") == {"z": [3], "a.p": ["w"]}


def test_the_frame_can_be_written_to(stored):
    frame = stored(pa.table(FRAME))
    frame.iloc[0] = frame.iloc[2]
    assert frame["close"][0] == 0


WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "parquet": FRAME.to_parquet,
    "feather": FRAME.to_feather,
    "polars' feather": lambda path: pl.from_pandas(FRAME).write_ipc(path),
    "stata 114": lambda path: FRAME.to_stata(path, write_index=False, version=114),
    "stata 118": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "sas": lambda path: pyreadstat.write_xport(FRAME, path, file_format_version=5),
    "workbook": lambda path: FRAME.to_excel(path.open("wb", 0), index=False, engine="openpyxl"),
}


def zipped(content):
    held = io.BytesIO()
    with zipfile.ZipFile(held, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/table", content)
        archive.writestr("__MACOSX/data/._table", b"\0\5")
    return held.getvalue()


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_in_every_wrapping_gives_the_table(tmp_path, save, monkeypatch, kind):
    WRITERS[kind](tmp_path / "plain")
    for pack in (bytes, gzip.compress, bz2.compress, lzma.compress, zipped):
        content = pack((tmp_path / "plain").read_bytes())
        read = read_table(save(content)).frame
        if kind == "sas":  # Its dates are in microseconds, where pandas 2 has nanoseconds.
            assert read["day"].dt.unit == "us"
            read["day"] = read["day"].dt.as_unit(FRAME["day"].dt.unit)
        pd.testing.assert_frame_equal(read, FRAME, check_exact=True)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert cells(read_table("-", columns="close").frame["close"]) == [1.25, None, 0]


@pytest.mark.parametrize("kind", ["feather", "stata 114", "stata 118", "sas"])
def test_a_typed_file_cut_short_is_refused(tmp_path, save, kind):
    WRITERS[kind](tmp_path / "plain")
    whole = (tmp_path / "plain").read_bytes()
    for end in (len(whole) // 2, len(whole) - (110 if kind == "stata 118" else 30)):
        with pytest.raises(ValueError, match="cannot be read as"):
            read_table(save(whole[:end]))


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, zipped])
def test_a_wrapping_cut_short_is_refused(save, pack):
    with pytest.raises(ValueError, match=r"cut short|as a workbook or a zip"):
        read_table(save(pack(FRAME.to_csv().encode())[:-9]))


def test_a_zip_of_several_files_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("train.csv", "test.csv"):
            archive.writestr(name, "a,b\n1,2\n")
    with pytest.raises(ValueError, match=r"'train\.csv' and 'test\.csv'"):
        read_table(tmp_path / "a.zip")


def test_a_packed_file_names_its_instrument(save):
    content = b"Date,Close\n2024-03-01,5\n"
    paths = [save(bz2.compress(content), "BRK.B.csv.bz2"), save(zipped(content), "BF.B.zip")]
    assert list(read_prices(paths)) == ["BRK.B", "BF.B"]


@pytest.mark.parametrize(
    ("write", "named"),
    [
        (FRAME.to_pickle, "pickle"),
        (FRAME[["close"]].to_json, "JSON"),
        (FRAME.to_html, "HTML"),
        (FRAME.to_orc, "ORC"),
        (lambda path: pyreadstat.write_sav(FRAME, path), "SPSS"),
        (lambda path: sqlite3.connect(path).execute("create table t(x)").connection.close(), "SQL"),
        (lambda path: path.write_bytes(pa.compress(b"a,b", "zstd", asbytes=True)), "zstd"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(900)), "unknown format"),
    ],
)
def test_another_format_is_named_and_not_blamed_on_its_encoding(tmp_path, write, named):
    write(tmp_path / "t")
    with pytest.raises(ValueError, match=f": it is .*{named}") as refusal:
        read_table(tmp_path / "t")
    assert "encoding=" not in str(refusal.value)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(workbook, state):
    def book(**shown):
        path = workbook(Old=[["id", "amount"], *([[1, 1]] * 9)], **shown)
        opened = openpyxl.load_workbook(path)
        opened["Old"].sheet_state, opened.active = state, 1
        opened.save(path)
        return path

    path = book(Now=[["id", "amount"], [1, 2]])
    for sheet, amount in ((None, 2), (1, 2), ("Old", 1)):
        assert read_table(path, sheet=sheet).frame["amount"][0] == amount
    with pytest.raises(ValueError, match=r"'Old'.*sheet="):
        read_table(book(Cover=[["Loans"], ["Do not edit"]]))
