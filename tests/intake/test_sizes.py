"""Limits on size."""

import csv
import gzip
import tracemalloc

import openpyxl
import pandas as pd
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
