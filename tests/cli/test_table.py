import csv
import dataclasses
import io
import re

import click
import pandas as pd
import pytest
from click.testing import CliRunner

from seatrial._cli import main
from seatrial._cli.flags import table as table_flags
from seatrial._intake import ReadOptions


@pytest.fixture
def table(tmp_path):
    def run(text, *flags):
        path = tmp_path / "t.csv"
        path.write_text(text, encoding="utf-8")
        return CliRunner().invoke(main, ["table", str(path), *flags])

    return run


def test_it_shows_types_missing_counts_and_assumptions(table):
    result = table("Prices\nday;price;name\n14.03.2024;1,5;a\n13.03.2024;NA;b\n")
    assert result.stdout.splitlines() == [
        "column  type    missing  distinct  values",
        "day     date          0         2  2024-03-13 to 2024-03-14",
        "price   number        1         1  1.5 to 1.5",
        "name    text          0         2  'b' and 'a'",
    ]
    [line] = result.stderr.splitlines()
    for said in ("row 1 ('Prices')", "%d.%m.%Y", "decimal mark ','", "reversed", "1 in 'price'"):
        assert said in line


@pytest.mark.parametrize("n_words", [1, 40, 5_000, 5_001])
@pytest.mark.parametrize("step", [1, -1])
def test_words_are_counted_as_pandas_counts_them(table, n_words, step):
    words = pd.Series([f"w{k % n_words}" for k in range(6_000)]).mask(lambda x: x.index == 5_500)
    frame = pd.DataFrame({"day": pd.date_range("2000", periods=len(words)), "word": words})

    line = table(frame[::step].to_csv(index=False)).stdout.splitlines()[-1]

    assert line.split()[:4] == ["word", "text", "1", f"{words.nunique():,}"]
    assert re.findall("'(.+?)'", line) == list(words.dropna().unique()[:3])


def test_csv_prints_only_the_clean_table(table):
    result = table("01/02/2024;1,5;=1+1\n", "--csv", "--names=a,b,c", "--date-format=%d/%m/%Y")
    assert result.stdout == "a,b,c\n2024-02-01,1.5,=1+1\n"


def test_for_spreadsheet_keeps_formulas_as_text_and_numbers_as_numbers(table):
    result = table("=name,x\n=1+1,-1\n@a,-2\n+b,3\n-c,4\nd=é,5\n", "--csv", "--for-spreadsheet")
    assert result.stdout_bytes.startswith("\ufeff".encode())
    rows = list(csv.reader(io.StringIO(result.stdout_bytes.decode("utf-8-sig"))))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'@a", "'+b", "'-c", "d=é"]
    assert [row[1] for row in rows] == ["x", "-1", "-2", "3", "4", "5"]


def test_text_does_not_drive_the_terminal(table):
    result = table("\x1b[2J[/b]a,b\n\x1b[31mx,\n")
    assert r"\x1b[2J[/b]a" in result.stdout
    assert "\x1b" not in result.output


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", [], "t.csv: it is empty."),
        ("a,b\n1,2\n", ["--text", "c"], "--text='c' is not one of 'a', 'b'"),
        ("a,b\n1,2\n", ["--max-columns", "1"], "--max-columns"),
        ("a,b\n1,2\n", ["--encoding", "hex"], "--encoding"),
    ],
)
def test_bad_input_is_one_message(table, text, flags, message):
    result = table(text, *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    [line] = result.stderr.splitlines()
    assert message in line


def test_every_reading_option_has_a_flag():
    command = click.command()(table_flags(lambda: None))
    flags = {flag for option in command.params for flag in option.opts}
    assert flags == {f"--{f.name.replace('_', '-')}" for f in dataclasses.fields(ReadOptions)}


def test_for_spreadsheet_leaves_no_formula_where_semicolons_part_cells(table):
    result = table('note,n\na;=1+1,1\n"b;""=2""",2\nc; d,3\n', "--for-spreadsheet", "--delimiter=,")
    assert [part[0] for part in result.stdout.split(";")[1:]] == ["'", "'", " "]


def test_a_moment_just_after_midnight_is_shown_whole(table):
    result = table("time,x\n2024-03-13 00:00:00.25,1\n2024-03-14 00:00:00,2\n")
    assert "2024-03-13 00:00:00.250000 to 2024-03-14\n" in result.stdout


@pytest.mark.parametrize("flag", ["--csv", "--for-spreadsheet"])
def test_a_carriage_return_does_not_start_a_row(tmp_path, flag):
    pd.DataFrame({"note": ["a\r=1+1", "b"], "x": [1, 2]}).to_parquet(path := tmp_path / "t.parquet")
    printed = CliRunner().invoke(main, ["table", str(path), flag]).stdout_bytes.decode()
    rows = list(csv.reader(io.StringIO(printed, newline="")))
    assert rows == [["note", "x"], ["a\r=1+1", "1"], ["b", "2"]]
