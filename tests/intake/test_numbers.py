"""Numbers, truth values and text."""

import math
import re

import numpy as np
import pytest

from seatrial._intake import ReadOptions


@pytest.fixture
def column(read):
    def read_cells(cells, **options):
        lines = "".join(f"r{i}\t{cell}\n" for i, cell in enumerate(cells))
        return read(f"id\tx\n{lines}", **options).frame["x"]

    return read_cells


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["1\u202f234,5", "1 000"], [1234.5, 1000]),
        (["1'234.5", "1’000"], [1234.5, 1000]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["€ 0.125", "€ 1.250"], [0.125, 1.25]),
        (["1e-05", "1.5E+03", ".5", "+2"], [1e-5, 1500, 0.5, 2]),
        (["$1.50", "-$2.50", "$-3.50", "($4.50)", "5"], [1.5, -2.5, -3.5, -4.5, 5]),
        (["1,5 €", "-2,5 €"], [1.5, -2.5]),
        (["1.1%", "-0.7 %", "0"], [0.011, -0.007, 0]),
        (["−1.5", "2.5-", "１２．５"], [-1.5, -2.5, 12.5]),
        (["inf", "-Infinity", "1"], [math.inf, -math.inf, 1]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["TRUE", "false", "True"], [True, False, True]),
    ],
)
def test_spellings(column, cells, values):
    assert column(cells).tolist() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["1" * 25, "2"],
        ["1e999", "2"],
        ["1.25M", "850.40K"],
        ["100,-", "250,-"],
        ["NA", "DE", "None"],
        ["10²", "10³"],
    ],
)
def test_text_stays_text(column, cells):
    assert column(cells).tolist() == cells


def test_the_type_follows_the_values(column):
    assert column(["12.0", "3.0"]).dtype == "int64"
    assert column(["12", ""]).dtype == "float64"
    assert column(["true", "NA"]).dtype == "boolean"


def test_missing_values(column):
    cells = ["1.5", "NA", "NA", "null", "?", "", "", "#N/A", ".", "-99.990", "-99.99", "-"]
    assert column(cells, missing=["-99.99", "-"]).isna().tolist() == [False] + [True] * 11
    assert column(["a", "?"], missing="?").isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "2", "about 3"], {}, "row 4, column 'x' holds 'about 3'.*text='x'"),
        (["1", "-", "3"], {}, "row 3, column 'x' holds '-'.*missing='-'"),
        (["1,234", "5"], {}, "decimal mark is ambiguous: row 2.*decimal="),
        (["5", "1.234"], {}, "decimal mark is ambiguous: row 3.*decimal="),
        (["1.5", "2,5"], {}, "decimal marks are mixed"),
        (["1,5", "2,5"], {"decimal": "."}, "no number if the decimal mark is '.'"),
        (["5%", "6"], {}, "another unit"),
        (["$5", "€6"], {}, "another unit"),
    ],
)
def test_refusals(column, cells, options, message):
    with pytest.raises(ValueError, match=message):
        column(cells, **options)


@pytest.mark.parametrize(
    ("options", "value"),
    [({"decimal": ","}, 1.234), ({"decimal": "."}, 1234), ({"thousands": ","}, 1234)],
)
def test_an_option_settles_the_mark(column, options, value):
    assert column(["1,234"], **options).tolist() == [value]


def test_one_column_settles_the_mark_of_another(read):
    assert read("a;b\n52.300;0,5\n").frame["a"].tolist() == [52300]
    assert read("a;b\n52.300;0.5\n").frame["a"].tolist() == [52.3]
    assert read("a,b\n52.300,1\n").frame["a"].tolist() == [52.3]
    with pytest.raises(ValueError, match="decimal marks are mixed"):
        read("a;b\n1.5;2,5\n")


def test_the_text_option_keeps_cells_as_written(column):
    assert column(["1.50", "2", "x"], text=["X"]).tolist() == ["1.50", "2", "x"]


def test_near_twins_stay_apart_with_a_notice(read):
    table = read("use,n\nCar,1\ncar,2\ncafe\u0301,3\ncafé,4\n")
    assert table.frame["use"].tolist() == ["Car", "car", "café", "café"]
    assert "kept 'Car' and 'car' apart in 'use'" in table.summary


@pytest.mark.parametrize("digits", [6, 14, 17])
def test_a_long_column_is_read_to_the_last_bit(column, digits):
    rng = np.random.default_rng(digits)
    scaled = rng.uniform(1, 9, 6000) * 10.0 ** rng.integers(0, 5, 6000) * rng.choice([-1, 1], 6000)
    cells = ["", *(f"{x:.{digits}g}" for x in scaled), "NA"]
    right = [math.nan, *map(float, cells[1:-1]), math.nan]
    np.testing.assert_array_equal(column(cells), right)


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"timezone": "Mars/Olympus"},
        {"decimal": ";"},
        {"decimal": ",", "thousands": ","},
        {"date_format": "dd/mm/yyyy"},
        {"delimiter": "ab"},
        {"rows": 0},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        ReadOptions(**options)


@pytest.mark.parametrize("gap", ["#N/A N/A", "#N/A Field Not Applicable", "#NV", "#N/D"])
def test_vendors_spellings_of_missing_may_outnumber_the_values(read, gap):
    column = read(f"id,x\n1,{gap}\n2,{gap}\n3,2.5\n").frame["x"]
    assert column.fillna(0).tolist() == [0, 0, 2.5]


def test_excels_truth_values_in_other_languages(read):
    frame = read("de;fr;mixed;words\nWAHR;FAUX;WAHR;vrai\nFALSCH;VRAI;FAUX;faux\n").frame
    assert frame.iloc[0].tolist() == [True, False, "WAHR", "vrai"]
    assert frame.iloc[1].tolist() == [False, True, "FAUX", "faux"]


def test_amounts_with_units_are_text_and_said_to_be(read):
    table = read("fee,volume,code\nCHF 12.50,1.25M,ABC123\nCHF 3.00,980K,ABD124\n")
    assert table.notes == ("kept numbers with units as text in 'fee' and 'volume'",)


def test_a_long_column_is_read_to_its_end(read):
    words = [f"w{n % 7000}" for n in range(15_000)]
    text = "word,x\n" + "".join(f" {word} ,{n}\n" for n, word in enumerate(words))
    assert read(text).frame.to_dict("list") == {"word": words, "x": list(range(15_000))}
    with pytest.raises(ValueError, match="row 15002, column 'x' holds 'many'"):
        read(f"{text}w,many\nw,1\n")


def test_a_column_of_keys_is_text_to_its_last_gap(column):
    keys = [f"{key:x}" for key in np.random.default_rng(0).integers(2**60, 2**62, 21_000)]
    assert column([*keys, "12", ""]).fillna("gap").tolist() == [*keys, "12", "gap"]
    with pytest.raises(ValueError, match=f"row 2, column 'x' holds '{keys[0]}', among numbers"):
        column([*keys[:900], *["1.5"] * 901])


@pytest.mark.parametrize(
    "odd",
    [
        *("", "NA", "nan", ".", "-", "0", "007", "00.5", "-007", "5.", ".5", "+5", "5-", "1/2"),
        *("1e-05", "1e999", "inf", "+nan", "nan(1)", "0x1p3", "1.2.3", "1,5", "1,234.5", "1_0"),
        *("4%", "$4", "(4)", "４", "word", "9007199254740993", "0x1f", "-0", "9" * 20),
    ],
)
@pytest.mark.parametrize("spell", [lambda n: n / 8, lambda n: n % 7 - 2], ids=["float", "int"])
def test_an_odd_cell_among_numbers_means_the_same_wherever_it_stands(read, odd, spell):
    def outcome(position):
        cells = [f"{spell(n)}" for n in range(3_000)]
        cells.insert(position, odd)
        try:
            table = read("x;y\n" + "".join(f"{cell};a\n" for cell in cells))
        except ValueError as error:
            return re.sub(r"row \d+", "", str(error))
        column = table.frame["x"]
        return repr(column.pop(position)), column.tolist(), table.notes

    assert outcome(2_500) == outcome(50)


@pytest.mark.parametrize("n_before", [0, 3_000])
def test_a_key_with_an_e_is_no_power_of_ten(column, n_before):
    keys = ["594918104"] * n_before + ["459200101", "36467E109", "912828E23"]

    assert column(keys).tolist() == keys


@pytest.mark.parametrize("cells", [["100", "1E3"], ["250000", "1.5E06"], ["125E03", "250E03"]])
def test_powers_of_ten_of_one_length_are_numbers(column, cells):
    assert column(cells).tolist() == list(map(float, cells))
