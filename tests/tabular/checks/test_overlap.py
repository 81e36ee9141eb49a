"""Test rows that are also train rows, beyond the repeats that chance makes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_squared_error

from seatrial.tabular._checks.overlap import train_test_overlap


def records(numbers):
    """Return one row for each number, with a feature and a target that are all its own."""
    numbers = np.asarray(numbers, dtype=float)
    return pd.DataFrame({"a": numbers / 7, "y": numbers + 0.1, "f": numbers * 0.9})


@pytest.fixture
def overlap(make_case, limit_of):
    """Call it with the train and the test table."""
    return lambda train, test, task="regression": train_test_overlap(
        make_case(test, train, task=task), limit_of(train_test_overlap)
    )


@pytest.mark.parametrize(
    ("train", "reason"),
    [
        (None, "There is no train set to compare with."),
        ({"y": [1, 2], "f": 0.0}, "The table has no features."),
    ],
)
def test_it_needs_a_train_set_and_a_feature(overlap, train, reason):
    check = overlap(train, {"y": [1, 2], "f": 0.0})

    assert (check.name, check.status, check.detail) == ("train_test_overlap", "skip", reason)


def test_new_rows_pass(overlap):
    check = overlap(records(range(10)), records(range(10, 15)))

    assert (check.name, check.status, check.charts) == ("train_test_overlap", "pass", {})
    assert check.detail == (
        "The test rows are new to the model. 0 of 5 test rows are also in train: a share of "
        "0 (0 to 0) beyond chance repeats, against a limit of 0.005."
    )
    assert check.evidence == {
        "count": 0,
        "positions": [],
        "chance_share": 0,
        "skill_without": None,
        "score_without": {},
        "explore": "dataset.summary()",
    }


def test_copies_are_counted_and_located_and_the_skill_is_given_without_them(overlap, forest_of):
    train, test = records(range(40)), records([*range(100, 110), *range(30)])
    test.loc[10:, "f"] = test.y[10:] + 40
    without, with_them = (
        1 - mean_squared_error(t.y, t.f) / np.mean((t.y - train.y.mean()) ** 2)
        for t in (test[:10], test)
    )

    check = overlap(train, test)

    assert (check.status, check.observed) == ("fail", 0.75)
    assert f"{without:.2f} without those rows and {with_them:.2f} with them" in check.detail
    assert (check.evidence["count"], check.evidence["positions"]) == (30, [10, 11, 12, 13, 14])
    assert check.evidence["skill_without"] == pytest.approx(without)
    [drawn] = forest_of(check.charts["overlap"])["rows"]
    assert drawn == ("rows", 0.75, *map(pytest.approx, check.interval), "fail")


def test_one_copy_in_sixty_rows_does_not_rule_out_one_in_twenty(overlap):
    assert overlap(records(range(60)), records(range(59, 119))).status == "inconclusive"


def test_when_every_row_is_a_copy_there_is_no_skill_without_them(overlap):
    check = overlap(records(range(10)), records(range(5)))

    assert (check.status, check.evidence["skill_without"]) == ("fail", None)


def test_twins_in_train_are_subtracted_and_widen_the_interval(overlap):
    train = records([*range(60), *range(10), 0, 0])
    share, chance = 15 / 20, 22 / 72
    error = np.sqrt(stats.bernoulli.var(share) / 20 + stats.bernoulli.var(chance) / (72 / 2))

    check = overlap(train, records(range(45, 65)))

    assert check.evidence["chance_share"] == pytest.approx(chance)
    assert check.observed == pytest.approx(share - chance)
    assert check.interval == pytest.approx(stats.norm.interval(0.996, share - chance, error))
    assert "by chance, here 0.31, is subtracted" in check.method


@pytest.mark.parametrize(
    ("n_distinct", "n_values", "copied_before_the_split"),
    [(100, 100, True), (99, 99, False), (100, 98, True), (100, 97, False), (6000, 4900, True)],
)
def test_twins_are_no_chance_where_two_columns_tell_a_hundred_rows_apart(
    overlap, n_distinct, n_values, copied_before_the_split
):
    rows = records(range(n_distinct)).assign(a=np.arange(n_distinct) % n_values)
    train = pd.concat([rows[: n_distinct // 2], rows])
    # Five test rows repeat another test row, and only such repeats could still be chance.
    test = pd.concat([rows[:15], rows[:5], records(range(-20, 0))])

    check = overlap(train, test)

    expected = 5 / 40 if copied_before_the_split else n_distinct // 2 * 2 / len(train)
    assert check.evidence["chance_share"] == pytest.approx(expected)


def test_repeats_within_the_test_set_never_raise_the_allowance(overlap):
    check = overlap(records([*range(199), 0]), records([5] * 20))

    assert check.evidence["chance_share"] == 2 / 200


@pytest.mark.parametrize(
    ("before", "after", "n_copies"),
    [
        pytest.param([1, 2], [1.0, 2.5], 1, id="whole numbers and floats"),
        pytest.param([0.0, 1e-20], [-0.0, 2e-20], 1, id="signed zero"),
        pytest.param([np.nan, 1.0], [-np.nan, np.nan], 1, id="signed NaN"),
        pytest.param([np.nan, 1.0], pd.array([None, 1], "Int64"), 2, id="NaN and NA"),
        pytest.param([0.1, 0.2], [0.1, 0.2 + 1e-12], 1, id="doubles in full"),
        pytest.param(["u", "v"], pd.Categorical(["u", "w"], ["w", "u"]), 1, id="categories"),
        pytest.param([1, 2], np.array([1, "two"], object), 1, id="numbers among text"),
    ],
)
def test_rows_are_matched_by_value(overlap, before, after, n_copies):
    train, test = ({"a": a, "y": [1, 2], "f": 0.0} for a in (before, after))

    assert overlap(train, test).evidence["count"] == n_copies


@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_a_copy_is_found_though_one_table_holds_it_in_single_precision(overlap, column, dtype):
    double = records(range(1, 6))
    single = double.astype({column: dtype})

    assert overlap(double, single).evidence["count"] == 5
    assert overlap(single, double).evidence["count"] == 5


@pytest.mark.parametrize(
    "other",
    [{"a": 2, "b": 1, "y": 0}, {"a": 1, "b": 2, "y": 1}, {"a": 3, "b": 3, "y": 0}],
    ids=["swapped", "another class", "other equal values"],
)
def test_a_copy_has_each_value_in_its_own_column(overlap, other):
    train = {"a": [1, 4, 5], "b": [2, 4, 6], "y": [0, 0, 1], "f": 0.5}

    check = overlap(train, pd.DataFrame([other]).assign(f=0.5), task="classification")

    assert check.evidence["count"] == 0
