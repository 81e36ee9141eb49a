"""A table written in any plain style reads back as itself, and nothing crashes the reader."""

import csv
import datetime
import io
from decimal import Decimal
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial._intake import write_csv

DATE_FORMATS = ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d %b %Y"]
days = st.dates(datetime.date(1950, 1, 1), datetime.date(2090, 1, 1))
words = st.text("abcé字 ,;|\t\"'#\n=", max_size=8).map(lambda text: f"w{text}w")
amounts = st.none() | st.decimals(-(10**9), 10**9, places=2)
records = st.lists(st.tuples(days, words, amounts, st.integers(-(10**7), 10**7)), max_size=8)


@settings(max_examples=150)
@given(
    records=records,
    delimiter=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ",")]),
    date_format=st.sampled_from([*DATE_FORMATS, "%b %d, %Y"]),
    title=st.sampled_from([[], [["Loans, by day"], []], [["Made", "2024-03-13"], ["By", "us"]]]),
)
def test_any_style_reads_back(
    read, records, delimiter, newline, quoting, marks, date_format, title
):
    # The last record leaves only one reading of the dates and the numbers.
    records = [*records, (datetime.date(2024, 3, 13), "w", Decimal("0.50"), 1)]
    local = str.maketrans(dict(zip(",.", marks, strict=True)))
    rows = [
        [f"{day:{date_format}}", word, "" if x is None else f"{x:,}".translate(local), f"{n:,}"]
        for day, word, x, n in records
    ]
    text = io.StringIO()
    for row in [
        *title,
        ["day", "word", "x", "n"],
        *([*r[:3], r[3].translate(local)] for r in rows),
    ]:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(row)
        text.write(line.getvalue().removesuffix("\r\n") + newline)

    right = pd.DataFrame(records, columns=["day", "word", "x", "n"])
    right = right.astype({"day": pd.to_datetime(["2024-01-01"]).dtype, "x": float})
    pd.testing.assert_frame_equal(read(text.getvalue(), time="day").frame, right, check_exact=True)


@given(st.lists(days, min_size=1, max_size=5), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y"]))
def test_dates_are_refused_exactly_when_ambiguous(read, dates, form):
    ambiguous = all(d.day <= 12 for d in dates) and any(d.day != d.month for d in dates)
    try:
        outcome = read("day\n" + "".join(f"{d:{form}}\n" for d in dates), time="day").frame["day"]
    except ValueError as error:
        outcome = str(error)
    if ambiguous:
        assert "day and month are ambiguous" in outcome
    else:
        assert outcome.dt.date.tolist() == dates


@given(st.lists(st.tuples(words, st.floats(allow_nan=False)), min_size=1, max_size=6))
def test_clean_output_reads_back_unchanged(read, records):
    frame = pd.DataFrame([*records, ("w", 0.5)], columns=["word", "x"])
    stream = io.BytesIO()
    write_csv(frame, stream)
    pd.testing.assert_frame_equal(read(stream.getvalue()).frame, frame, check_exact=True)


PIECES = [*',,,;\t\n\n\n\r" .-%$()e0019a\0\xa0', "NA", "Total", "2024-03-13", "1/2/24", " 9:30Z"]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary(max_size=30),
    st.sampled_from(
        [{}, {}, {"date": "a"}, {"names": ["a", "b"]}, {"header_rows": 2}, {"skip_rows": 1}]
    ),
)
def test_any_file_is_read_or_refused_by_name(read, content, options):
    refusal = None
    try:
        table = read(content, **options)
    except ValueError as error:
        refusal = str(error)
    if refusal is None:
        assert len(table.frame) == len(table.rows) > 0
        assert table.frame.columns.is_unique
    else:
        assert "table.csv" in refusal
        # A library's own ValueError would not end as a sentence does.
        assert refusal.endswith((".", ",", "?"))


ODD_LINES = [
    *("", ",,", "  ", "name,amount,rate", "Total,1,2", "Source: us,,", "short,1", "a,1,2,3"),
    *('"x\ny",1,2', '"p ""q""",1,2', ' "a,b" , 1,2', '"a"b,1,2', '"open,1,2', '5" nail,1,2'),
    *("\xa0,,", "a\0,1,2", "\ufeffa,1,2", "who,low,high", '"",1,""', "cafe\u0301 ,,NA"),
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.integers(195, 420) | st.integers(740, 800), st.sampled_from(ODD_LINES), max_size=3
    ),
    st.sampled_from([None, 350, 799]),
)
def test_a_long_file_is_split_as_the_standard_parser_splits_it(read, odd, rows):
    lines = [odd.get(n, f"w{n % 7},{n},{n / 4}") for n in range(801)]

    def outcome():
        try:
            table = read("\n".join(["name,amount,rate", *lines]), rows=rows)
        except ValueError as error:
            # Of two faults, either may be met first.
            return str(error) if len(odd) == 1 else "refused"
        return table.frame.to_csv(), table.rows.tolist(), table.notes

    with mock.patch("seatrial._intake.delimited._BLOCK_BYTES", 1):
        in_blocks = outcome()
    with mock.patch("seatrial._intake.delimited._even_run", return_value=None):
        assert in_blocks == outcome()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text('a,"\n ', max_size=6), min_size=1, max_size=3), st.integers(250, 390))
def test_quoted_cells_deep_in_a_file_are_read_as_they_were_written(read, cells, at):
    words = [f"w{n % 7}" for n in range(600)]
    words[at : at + len(cells)] = cells
    text = pd.DataFrame({"word": words, "n": range(600), "last": words}).to_csv(index=False)

    with mock.patch("seatrial._intake.delimited._BLOCK_BYTES", 1):
        frame = read(text).frame.fillna("")

    assert frame["word"].tolist() == frame["last"].tolist() == [word.strip() for word in words]


@pytest.mark.parametrize("gaps", [[""], ["NA"], ["", "NA", "null"]])
@pytest.mark.parametrize("opening", [True, False])
@pytest.mark.parametrize(("spelt", "value"), [("0.5", 0.5), ("\u22123.5", -3.5), ("\uff17", 7.0)])
def test_gaps_and_rare_spellings_keep_their_rows(read, gaps, opening, spelt, value):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=3_000).round(2)
    cells = numbers.astype(str).astype(object)
    blank = rng.choice(np.arange(1 if opening else 1_500, len(cells)), 300)
    numbers[blank], cells[blank] = np.nan, rng.choice(gaps, len(blank))
    numbers[2_222], cells[2_222] = value, spelt

    with mock.patch("seatrial._intake.delimited._BLOCK_BYTES", 1):
        table = read("\n".join(["x,word", *(f"{cell},w" for cell in cells)]))

    np.testing.assert_array_equal(table.frame["x"], numbers)
