"""Files of SAS and Stata: their dates, labels, encodings and deleted rows."""

import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from seatrial._intake import store
from seatrial.io import read_table

MAGIC = bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
PAGE, WIDTH = 4096, 8
UTF8, WESTERN, CHINESE, BIG5 = 20, 62, 126, 123


def subheaders(columns, formats, n_rows, n_deleted):
    """Describe columns of eight bytes each."""
    n, text = len(columns), bytearray(36)

    def quoted(word):
        text.extend(word.encode())
        return struct.pack("<3H", 0, len(text) - len(word.encode()), len(word.encode()))

    def listed(signature, entries):
        return struct.pack("<iH6x", signature, len(entries) + 8) + entries + bytes(8)

    names = b"".join(quoted(name) + bytes(2) for name in columns)
    kinds = b"".join(
        struct.pack("<2I2xBx", WIDTH * at, WIDTH, 1 + isinstance(values[0], bytes))
        for at, values in enumerate(columns.values())
    )
    shown = [struct.pack("<i30x", -1026) + quoted(formats.get(x, "")) + bytes(12) for x in columns]
    return [
        b"\xf7" * 4 + struct.pack("<16x3I4xI440x", WIDTH * n, n_rows, n_deleted, n),
        b"\xf6" * 4 + struct.pack("<I4x", n),
        listed(-3, bytes(text[8:])),
        listed(-1, names),
        listed(-4, kinds),
        *shown,
    ]


@pytest.fixture
def data_set(tmp_path):
    """Write a small .sas7bdat, which no library does: a header, a page of metadata, one of rows."""

    def write(columns, formats=(), deleted=(), encoding=UTF8):
        header = bytearray(MAGIC.ljust(1024, b"\0"))
        header[32:40], header[70], header[216:224] = b'""\0"\0\1\0001', encoding, b"9.0401M0"
        header[196:208] = struct.pack("<3I", len(header), PAGE, 2)
        rows = [
            b"".join(x.ljust(WIDTH) if isinstance(x, bytes) else struct.pack("<d", x) for x in row)
            for row in zip(*columns.values(), strict=True)
        ]
        parts = subheaders(columns, dict(formats), len(rows), len(deleted))
        starts = PAGE - np.cumsum([len(part) for part in parts])
        meta = struct.pack("<16x3H2x", 0, len(parts), len(parts))
        meta += b"".join(map(struct.Struct("<2I4x").pack, starts, map(len, parts)))
        meta = meta.ljust(starts[-1], b"\0") + b"".join(reversed(parts))
        marks = np.packbits(np.isin(range(len(rows)), deleted)).tobytes()
        data = struct.pack("<16x2H4x", 384 if deleted else 256, len(rows)) + b"".join(rows) + marks
        (tmp_path / "t.sas7bdat").write_bytes(header + meta + data.ljust(PAGE, b"\0"))
        return tmp_path / "t.sas7bdat"

    return write


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(store, "BATCH_CELLS", 24)


def test_a_data_set_is_read_as_pandas_reads_it(data_set, small_batches):
    rng = np.random.default_rng(0)
    columns = {
        "größe": np.where(rng.random(50) < 0.2, np.nan, rng.normal(size=50)),
        "name": [word.encode() for word in rng.choice(["Zoë", "Łódź", "x"], 50)],
        "opened": rng.integers(-9_000, 25_000, 50),
    }
    path = data_set(columns, {"opened": "DATE"})
    right = pd.read_sas(path, encoding="utf-8").astype({"opened": "M8[us]"})
    pd.testing.assert_frame_equal(read_table(path).frame, right, check_exact=True)
    assert read_table(path, columns="name").frame.equals(right[["name"]])


@pytest.mark.parametrize("deleted", [(0,), (49,), (3, 11, 12, 13, 30), tuple(range(5, 45))])
def test_rows_marked_as_deleted_are_not_rows(data_set, small_batches, deleted):
    path = data_set({"x": range(50)}, deleted=deleted)
    assert read_table(path).frame["x"].tolist() == [x for x in range(50) if x not in deleted]


def test_a_data_set_cut_short_is_refused(data_set, save):
    whole = data_set({"x": range(50)}).read_bytes()
    for end in (100, 3_000, 1024 + PAGE, len(whole) - 30):
        with pytest.raises(ValueError, match="cannot be read as SAS"):
            read_table(save(whole[:end]))


@pytest.mark.parametrize(
    ("code", "codec", "word"),
    [(WESTERN, "cp1252", "5 €"), (CHINESE, "gbk", "北京"), (BIG5, "big5", "臺北")],
)
def test_a_data_set_says_its_encoding_and_may_be_overruled(data_set, code, codec, word):
    columns = {"s": [word.encode(codec), b"x"]}
    assert read_table(data_set(columns, encoding=code)).frame["s"][0] == word
    with pytest.raises(ValueError, match="give encoding="):
        read_table(data_set(columns))
    assert read_table(data_set(columns), encoding=codec).frame["s"][0] == word


def test_only_a_character_cut_at_the_columns_width_is_left_off(data_set):
    assert read_table(data_set({"s": ["Saint-Zé".encode()[:WIDTH]]})).frame["s"][0] == "Saint-Z"
    with pytest.raises(ValueError, match="give encoding="):
        read_table(data_set({"s": ["José".encode("cp1252")]}))


def test_both_kinds_of_sas_file_know_dates_by_their_formats(data_set, tmp_path):
    day, moment = pd.Timestamp("2024-03-13"), pd.Timestamp("2024-03-13 09:30:05.25")
    right = dict.fromkeys(["YYMMDDN", "MMDDYYS", "YYMMN", "YYQ", "E8601DA", "WEEKDATE"], day)
    right |= dict.fromkeys(["DATETIME", "DTDATE", "E8601DT"], moment)
    right |= dict.fromkeys(["BEST", "DOLLAR", "TIME"], 23_448.0)
    counts = {day: 23_448.0, moment: 23_448 * 86_400 + 34_205.25}
    columns, formats = {x: [counts.get(right[x], right[x])] for x in right}, {x: x for x in right}
    widths = {name: f"{name}10." for name in right}
    xpt = tmp_path / "t.xpt"
    pyreadstat.write_xport(
        pd.DataFrame(columns), xpt, file_format_version=5, variable_format=widths
    )
    for path in (data_set(columns, formats), xpt):
        assert read_table(path).frame.iloc[0].to_dict() == right


@pytest.mark.parametrize("version", [114, 118])
def test_stata_labels_replace_codes_but_not_amounts(tmp_path, small_batches, version):
    columns = {
        "paid": ([0, 1, 1, np.nan, 0], {0: "no", 1: "sí"}, ["no", "sí", "sí", None, "no"]),
        "region": ([9, 9, 9, 1, 2], {1: "N", 2: "S"}, ["9", "9", "9", "N", "S"]),
        "twice": ([1, 2, 3, 1, 2], {1: "a", 2: "a", 3: "b"}, ["a", "a", "b", "a", "a"]),
        "age": ([89, 89, 89, 20, 31], {89: "89 or older"}, [89, 89, 89, 20, 31]),
    }
    codes, labels, right = ({name: x[at] for name, x in columns.items()} for at in range(3))
    path = tmp_path / "a.dta"
    pd.DataFrame(codes).to_stata(path, write_index=False, value_labels=labels, version=version)
    table = read_table(path)
    pd.testing.assert_frame_equal(table.frame, pd.DataFrame(right).astype({"age": "int32"}))
    assert "'age'" in "".join(table.notes)
    assert read_table(path, columns="age", sample=1).frame["age"].dtype.kind == "i"
