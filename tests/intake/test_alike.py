"""Files that are read together, and the lookup of columns."""

import pandas as pd
import pytest

from seatrial._intake import find_column, read_tables


@pytest.fixture
def both(save):
    return lambda train, test: read_tables([save(train, "train.csv"), save(test, "test.csv")])


@pytest.mark.parametrize(
    ("train", "test", "dtype", "values"),
    [
        ("1", "1.5", "float64", [1.5]),
        ("007", "12", "str", ["12"]),
        ("A", "1.50", "str", ["1.50"]),
        ("DE", "NA", "str", ["NA"]),
        ("1", "", "float64", []),
        ("true", "", "boolean", []),
        ("2024-03-13", "", pd.to_datetime(["2024-01-01"]).dtype, []),
        ("", "a", "str", ["a"]),
        ("0", "TRUE", "int64", [1]),
        ("true", "unknown", "str", ["unknown"]),
    ],
)
def test_a_column_has_one_type(both, train, test, dtype, values):
    tables = both(f"id,x\n1,{train}\n", f"id,x\n2,{test}\n")
    assert [table.frame["x"].dtype for table in tables] == [pd.Series(dtype=dtype).dtype] * 2
    assert tables[1].frame["x"].dropna().tolist() == values


def test_one_file_settles_the_other(both):
    train, _ = both("day;x\n01/02/2024;1.250\n", "day;x\n13/02/2024;1,5\n")
    assert (f"{train.frame['day'][0]:%d %b}", train.frame["x"][0]) == ("01 Feb", 1250)


def test_a_file_saved_another_way_settles_nothing(both):
    train, test = both("id,x\n1,1.250\n", "id;x\n2;1,5\n")
    assert (train.frame["x"][0], test.frame["x"][0]) == (1.25, 1.5)
    with pytest.raises(ValueError, match=r"test\.csv: the decimal mark is ambiguous"):
        both("id,x\n1,0.5\n", "id;x\n2;1.250\n")
    with pytest.raises(ValueError, match=r"test\.csv: day and month are ambiguous"):
        both("day,x\n03/13/2024,1\n", "day;x\n01/02/2024;1\n")


@pytest.mark.parametrize(
    ("train", "test", "kind"),
    [
        (["2024-03-13"], "45364", "dates"),
        (["2024-03-13"], "13. Mär 24", "dates"),
        ([f"{n}.5" for n in range(30)], "CHF 5.50", "numbers"),
    ],
)
def test_dates_and_amounts_never_become_text_to_match(both, train, test, kind):
    with pytest.raises(ValueError, match=rf"test\.csv, row 2, .*'{test}', but .* holds {kind}"):
        both("id,x\n" + "".join(f"1,{cell}\n" for cell in train), f"id,x\n2,{test}\n")


def test_each_file_keeps_its_own_plain_habits(both):
    train, test = both("day,x\n02/13/2024,1.5\n", "DAY;X\n13.02.2024;1,5\n")
    assert train.frame.equals(test.frame)


def test_an_ambiguity_in_both_is_refused(both):
    with pytest.raises(ValueError, match=r"train\.csv: day and month are ambiguous"):
        both("day,x\n01/02/2024,1\n", "day,x\n01/03/2024,1\n")


def test_letter_case_is_matched_only_if_one_column_fits():
    assert find_column("AGE", ["age", "sex"], argument="--drop") == "age"
    assert find_column("Age", ["age", "Age"], argument="--drop") == "Age"
    with pytest.raises(ValueError, match="--drop='AGE' is not one of 'age', 'Age'"):
        find_column("AGE", ["age", "Age"], argument="--drop")


def test_nanoseconds_in_one_file_leave_room_for_the_year_9999_in_the_other(both):
    train, test = both("id,end\n1,2024-03-13 09:30:00.000000001\n", "id,end\n2,9999-12-31\n")
    assert train.frame["end"].dtype == test.frame["end"].dtype
    assert (train.frame["end"][0].minute, test.frame["end"][0].year) == (30, 9999)
