"""What quotes tell of a column's type, and of rows that they swallow."""

import csv
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

CODES = ["250.1", "250.10", "250", "401.9"]


def written(columns, quoting, delimiter=","):
    return pd.DataFrame(columns).to_csv(index=False, quoting=quoting, sep=delimiter)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("n_before", [0, 3_000])
def test_quoted_codes_do_not_merge(read, delimiter, n_before):
    codes = ["401.9"] * n_before + CODES
    columns = {"code": codes, "n": range(len(codes))}

    table = read(written(columns, csv.QUOTE_NONNUMERIC, delimiter))

    assert table.frame["code"].tolist() == codes
    assert any("'code'" in note for note in table.notes)


@pytest.mark.parametrize(
    ("cells", "quoting"),
    [
        (CODES, csv.QUOTE_ALL),
        (CODES, csv.QUOTE_MINIMAL),
        (["0", "0.00", "1.50", "2.25"], csv.QUOTE_NONNUMERIC),
        (["0", "1", "1", "0"], csv.QUOTE_NONNUMERIC),
        (["1,250.5", "1,250.50", "3.5", "3.50"], csv.QUOTE_MINIMAL),
    ],
)
def test_other_numbers_in_quotes_are_numbers(read, cells, quoting):
    table = read(written({"x": cells, "n": [3, 1, 4, 1]}, quoting))

    assert table.frame["x"].tolist() == [float(cell.replace(",", "")) for cell in cells]


@pytest.mark.parametrize("at", [1, 150, 2_500])
@pytest.mark.parametrize(("opening", "closing"), [('"Big Al', 'pipe 5"'), ('"', '"')])
@pytest.mark.parametrize("n_between", [0, 40])
def test_two_stray_quotes_do_not_swallow_rows(read, at, opening, closing, n_between):
    names = ["Ann"] * 3_000
    names[at], names[at + n_between + 1] = opening, closing
    text = "id,name,balance\n" + "".join(f"{n},{name},{n}.5\n" for n, name in enumerate(names))

    for options in ({}, {"columns": "balance"}):
        with pytest.raises(ValueError, match=f"row {at + 2}, column 'name'"):
            read(text, **options)
    assert len(read(text, text="Name").frame) == len(names) - n_between - 1


def test_prose_with_commas_and_line_breaks_is_one_cell(read):
    rng = np.random.default_rng(0)
    numbers = rng.choice(["Flat 2", "12"], (1_000, 2))
    addresses = [f"{flat}, Rose Court\n{house}, High Street" for flat, house in numbers]
    addresses[500] = "Rose Court,\n, High Street"
    columns = {"id": range(1_000), "address": addresses, "balance": rng.normal(size=1_000)}

    assert read(written(columns, csv.QUOTE_MINIMAL)).frame["address"].tolist() == addresses


@pytest.mark.parametrize(("delimiter", "inner"), list(permutations(",;\t|", 2)))
@pytest.mark.parametrize("n_lines", [2, 10, 70])
def test_a_mark_inside_cells_of_many_lines_is_no_delimiter(read, delimiter, inner, n_lines):
    notes = ["\n".join([f"called{inner}no answer"] * n_lines)] * 40
    columns = {"id": list(range(40)), "notes": notes, "n": [3, 5] * 20}

    assert read(written(columns, csv.QUOTE_MINIMAL, delimiter)).frame.to_dict("list") == columns


def test_stray_quotes_in_an_unnamed_column_have_a_way_out(read):
    text = 'id,,balance\n1,Ann,10\n2,"Al,20\n3,Cy",30\n4,Di,40\n5,Ed,55\n'

    with pytest.raises(ValueError, match="text='column2'"):
        read(text)
    assert read(text, text="column2").frame["id"].tolist() == [1, 2, 4, 5]
