"""Limits on size."""

import bz2
import csv
import gzip
import lzma
import re
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from seatrial._intake import ReadOptions, read_table

ONE_MB = ReadOptions(max_size=1)
TOO_LARGE = r"more than the limit of .* MB.*max_size="


def test_a_gzip_of_32_gb_is_refused_in_little_memory(save):
    path = save(gzip.compress(b"0,0\n" * 2**22) * 2048)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=TOO_LARGE):
            read_table(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_200_000_columns_are_refused(read):
    line = ",".join(f"c{j}" for j in range(200_000)) + "\n"
    with pytest.raises(ValueError, match=r"200,000 columns, and the limit is 20,000.*max_col"):
        read(line * 2)


def test_an_endless_line_is_refused(read):
    with pytest.raises(ValueError, match="a line of over 10,000,000 characters"):
        read(gzip.compress(b"x" * 11_000_000))


@pytest.mark.parametrize("cell", ["x" * 10_100_000, ("x" * 9_999 + "\n") * 1_010 + "x"], ids="ab")
def test_an_option_moves_the_limit_on_a_cell(read, cell):
    before = csv.field_size_limit()
    text = "id,note\n" + "1,short\n" * 300 + f'2,"{cell}"\n'
    with pytest.raises(ValueError, match="max_size="):
        read(text)
    assert read(text, max_size=2_100).frame["note"].iloc[-1] == cell
    assert csv.field_size_limit() == before


@pytest.fixture(
    params=["text", "gzip", "bzip2", "xz", "zip", "workbook", "parquet", "feather", "stata"]
)
def write(request, save, workbook, tmp_path):
    def write_frame(frame):
        if request.param == "workbook":
            return workbook(Data=[list(frame), *frame.to_numpy().tolist()])
        if request.param == "parquet":
            return save(frame.to_parquet())
        path = tmp_path / "table"
        if request.param == "feather":
            frame.to_feather(path, compression="zstd")
        elif request.param == "stata":
            frame.to_stata(path, version=118, write_index=False)
        else:
            packing = {"text": None, "bzip2": "bz2"}.get(request.param, request.param)
            frame.to_csv(path, index=False, compression=packing)
        return path

    return write_frame


def test_an_option_moves_the_limit_on_size(write):
    # Parquet stores the repeated string once, so the file is small even when unpacked.
    path = write(pd.DataFrame({"n": range(100), "note": "x" * 15_000}))
    with pytest.raises(ValueError, match=TOO_LARGE):
        read_table(path, ONE_MB)
    assert read_table(path, ReadOptions(max_size=4)).frame.shape == (100, 2)


def test_an_option_moves_the_limit_on_columns(write):
    path = write(pd.DataFrame({"a": [1], "b": [2], "c": [3]}))
    with pytest.raises(ValueError, match="3 columns, and the limit is 2"):
        read_table(path, ReadOptions(max_columns=2))
    assert read_table(path, ReadOptions(max_columns=3)).frame.shape == (1, 3)


def test_short_cells_count_for_their_memory(save):
    zeros = pd.DataFrame({"a": [0] * 200_000})
    for content in (zeros.to_parquet(), zeros.to_csv(index=False)):
        with pytest.raises(ValueError, match="at 8 bytes a cell"):
            read_table(save(content), ONE_MB)


@pytest.mark.parametrize(("letters", "column"), [("XFD", "16,384"), ("AX", "50")])
def test_a_far_cell_in_a_sheet_is_refused_before_parsing(tmp_path, letters, column):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[f"{letters}1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(ValueError, match=f"{TOO_LARGE}.*row 1,048,576 and column {column}"):
        read_table(tmp_path / "far.xlsx")


READ_AND_MEASURE = """
import sys, tracemalloc, pyarrow, seatrial.io
tracemalloc.start()
for path in sys.argv[1:]:
    try:
        seatrial.io.read_table(path, max_size=20)
    except ValueError as error:
        print(error)
print(pyarrow.default_memory_pool().max_memory() + tracemalloc.get_traced_memory()[1])
"""


def test_a_small_file_that_unpacks_to_too_much_is_refused_in_little_memory(tmp_path):
    long = pa.array(["x" * 100_000]).take([0] * 1_500)
    _, view, text = pa.array(["x" * 100_000], pa.string_view()).buffers()
    views = [None, pa.py_buffer(view[:16].to_pybytes() * 1_500), text]
    tables = {
        "long": pa.table({"s": long}),
        "coded": pa.table({"s": long.dictionary_encode()}),
        "views": pa.table({"s": pa.Array.from_buffers(pa.string_view(), 1_500, views)}),
        "zeros": pa.table({"n": np.zeros(20_000_000, np.int8)}),
    }
    for name, table in tables.items():
        pyarrow.feather.write_feather(table, tmp_path / name, "zstd", chunksize=len(table))
    pyarrow.parquet.write_table(tables["coded"], tmp_path / "parquet", store_schema=False)
    shared = pd.DataFrame({"s": ["x" * 100_000] * 1_500}, dtype=object)
    shared.to_stata(tmp_path / "stata", version=118)
    labelled = pd.DataFrame({"s": np.zeros(5_000, np.int8)})
    labelled.to_stata(tmp_path / "labels", version=118, value_labels={"s": {0: "x" * 30_000}})
    (tmp_path / "bzip2").write_bytes(bz2.compress(b"0,0\n" * 2**18) * 200)
    (tmp_path / "xz").write_bytes(lzma.compress(b"0,0\n" * 2**18, preset=0) * 200)
    with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("t.parquet", b"PAR1\x15" + bytes(100_000_000))

    command = [sys.executable, "-c", READ_AND_MEASURE, *tmp_path.iterdir()]
    *refusals, peak = subprocess.check_output(command, text=True).splitlines()
    assert [bool(re.search(TOO_LARGE, refusal)) for refusal in refusals] == [True] * 10
    assert int(peak) < 60e6
