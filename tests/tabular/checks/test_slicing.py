"""How rows are divided and named, and which division a reference value stands for."""

import numpy as np
import pandas as pd
import pytest

from seatrial.tabular._core.slices import reference_groups, slice_by

PEOPLE = pd.DataFrame(
    {
        "age": np.arange(21),
        "sex": ["f", "m", "m"] * 7,
        "wed": [0, 1, 1] * 7,
        "kids": [1, 2, 3] * 7,
        "pay": np.arange(21) * 5,
    }
)


def names(values, **options):
    """Return the name of each row's slice."""
    slicing = slice_by(pd.Series(values, name="x"), **options)
    return [slicing.names[code] for code in slicing.codes]


def test_a_measurement_is_cut_at_its_quartiles_and_missing_is_a_slice():
    assert names([*range(13), np.nan]) == [
        *["x < 3"] * 3,
        *["x in [3, 6)"] * 3,
        *["x in [6, 10)"] * 3,
        *["x >= 10"] * 4,
        "x is missing",
    ]


def test_twelve_numbers_are_levels():
    assert names(range(12)) == [f"x = {value}" for value in range(12)]


def test_a_levels_text_is_left_as_it_is():
    assert names(["(1.0, 2.0]", None]) == ["x = (1.0, 2.0]", "x is missing"]


def test_levels_beyond_the_commonest_fifty_share_a_slice():
    values = [f"v{level}" for level in range(50)] * 2 + ["odd"]

    assert names(values) == [f"x = {value}" for value in values[:-1]] + ["x is a rare level"]
    assert names(values, max_levels=None)[-1] == "x = odd"


def test_crossed_slices_name_both_columns_however_many_they_are():
    first, second = np.divmod(np.arange(400), 20)
    a, b = pd.Series(first.astype(str), name="a"), pd.Series(second.astype(str), name=7)

    pair = slice_by(a).crossed(slice_by(b))

    assert (pair.columns, pair.key, len(pair)) == (("a", 7), "a & 7", len(pair.names))
    assert [pair.names[code] for code in pair.codes] == [
        f"a = {i} and 7 = {j}" for i, j in zip(first, second, strict=True)
    ]


@pytest.mark.parametrize(
    ("protected", "reference", "expected"),
    [
        ([], None, []),
        (["sex"], None, []),
        (["age", "sex"], "m", ["sex = m"]),
        (["wed", "sex", "kids"], 1, ["wed = 1", "kids = 1"]),
        (["wed"], 0, ["wed = 0"]),
        (["age", "kids"], 2, ["kids = 2"]),
        (["sex", "age", "pay"], 10, ["age in [10, 15)", "pay < 20"]),
        (["age", "pay"], 7.5, ["age in [5, 10)"]),
        (["age", "sex", "wed"], {"sex": "f", "age": 20}, ["sex = f", "age >= 15"]),
    ],
)
def test_a_reference_names_a_level_or_else_a_quartile(protected, reference, expected):
    groups = reference_groups(PEOPLE, protected, reference)

    assert [slice_by(PEOPLE[name]).names[code] for name, code in groups.items()] == expected


def test_a_rare_level_can_be_the_reference():
    frame = pd.DataFrame({"town": [f"t{level:02}" for level in range(60)]})

    assert reference_groups(frame, ["town"], "t59") == {"town": 59}


@pytest.mark.parametrize(
    ("protected", "reference", "message"),
    [
        ([], "m", "reference='m' needs a protected column"),
        (["sex"], {"wed": 1}, "reference: column='wed' is not"),
        (["sex", "wed"], "x", "For sex, reference='x' is not one of 'f', 'm'"),
        (["age"], "young", "For age, reference='young' must be one of its values"),
    ],
)
def test_a_reference_that_names_no_group_is_refused(protected, reference, message):
    with pytest.raises(ValueError, match=message):
        reference_groups(PEOPLE, protected, reference)
