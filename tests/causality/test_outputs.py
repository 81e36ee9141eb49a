"""Any result becomes a labelled matrix, in which equal cells are equal numbers."""

from collections import namedtuple
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from seatrial._outputs import read_output

NAN = np.nan
Lines = namedtuple("Lines", "fast slow")
SERIES = pd.Series([1, 2, 3], list("zyx"))
MOMENT = pd.Timestamp("2024-03-13")


class Opaque:
    pass


@pytest.mark.parametrize(
    "result", [None, [], (), {}, np.empty(0), np.empty((3, 0)), SERIES[:0], pd.DataFrame()]
)
def test_an_empty_result_is_nothing(result):
    assert read_output(result) is None


@pytest.mark.parametrize("result", [1.5, "text", np.array(2.0)])
def test_a_single_value_is_refused(result):
    with pytest.raises(TypeError, match=f"a single {type(result).__name__}, and not one row"):
        read_output(result)


@pytest.mark.parametrize(
    ("result", "columns", "rows"),
    [
        (np.array([True, False]), [0], [[1], [0]]),
        (np.ma.array([1, 2], mask=[True, False]), [0], [[NAN], [2]]),
        (np.arange(4).reshape(1, 2, 2), [0, 1, 2, 3], [[0, 1, 2, 3]]),
        ([[[0, 1], [2, 3]]], [0, 1, 2, 3], [[0, 1, 2, 3]]),
        ([[1, 2], [3, 4]], [0, 1], [[1, 2], [3, 4]]),
        ((1, 2), [0], [[1], [2]]),
        (([1, 2], [3, 4]), [0, 1], [[1, 3], [2, 4]]),
        (Lines([1, 2], [3]), ["fast", "slow"], [[1, NAN], [2, 3]]),
        ({"a": [1], "b": [[2, 3]]}, ["a", ("b", 0), ("b", 1)], [[1, 2, 3]]),
        ({"a": SERIES[:1], "b": [4, 5]}, ["a", "b"], [[NAN, 4], [1, 5]]),
        ({"a": {}, "b": [4]}, ["b"], [[4]]),
        (sparse.csr_array([[0, 1], [2, 0]]), [0, 1], [[0, 1], [2, 0]]),
        (pl.DataFrame({"a": [1.0, None]}), ["a"], [[1], [NAN]]),
    ],
)
def test_unlabelled_parts_lie_side_by_side_and_end_together(result, columns, rows):
    output = read_output(result)

    assert (output.columns, output.index) == (columns, None)
    assert output.is_token.tolist() == [False] * len(columns)
    assert_array_equal(output.values, rows)


@pytest.mark.parametrize(
    ("result", "columns", "values"),
    [
        (SERIES, [0], [[1, 2, 3]]),
        (SERIES.to_frame("a"), ["a"], [[1, 2, 3]]),
        ([SERIES, SERIES[:2]], [0, 1], [[1, 2, 3], [1, 2, NAN]]),
        ({"a": [8, 9], "b": SERIES}, ["a", "b"], [[NAN, 8, 9], [1, 2, 3]]),
        ({"a": pd.concat([SERIES] * 2, axis=1)}, [("a", 0), ("a", 1)], [[1, 2, 3]] * 2),
    ],
)
def test_labelled_parts_keep_their_labels_in_their_order(result, columns, values):
    output = read_output(result)

    assert (output.columns, list(output.index)) == (columns, list("zyx"))
    assert_array_equal(output.values.T, values)


def test_a_list_that_is_not_all_series_is_a_list_of_rows():
    assert_array_equal(read_output([SERIES, [4, 5, 6]]).values, [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize("kind", [np.asarray, lambda values: pd.DataFrame(values, copy=False)])
def test_a_result_is_copied_out_of_a_buffer_that_may_be_reused(kind):
    buffer = np.ones((3, 1))

    assert not np.shares_memory(read_output(kind(buffer)).values, buffer)


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "boolean", "category", object])
def test_numbers_stay_numbers_whatever_holds_them(dtype):
    output = read_output(pd.DataFrame({"a": pd.Series([1, None, 0], dtype=dtype), "b": 2.0}))

    assert_array_equal(output.values.T, [[1, NAN, 0], [2, 2, 2]])
    assert output.is_token.tolist() == [False, False]


def test_a_column_that_mixes_numbers_and_text_keeps_the_numbers_values():
    output = read_output(pd.Series([Fraction(1, 2), np.True_, "a"]))

    assert (output.values[:2, 0].tolist(), output.is_token.tolist()) == ([0.5, 1], [True])


def test_a_complex_number_moves_with_either_part():
    output = read_output(np.array([1 + 0j, 1j, 1 + 2j]))

    assert_array_equal(output.values[:, 0], [1, np.pi, 1 + 2 * np.pi])
    assert output.is_token.tolist() == [False]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("long", "short"),
        (MOMENT, MOMENT + pd.Timedelta(1, "us")),
        (MOMENT.tz_localize("UTC"), MOMENT.tz_localize("UTC") + pd.Timedelta(1, "us")),
        (pd.Timedelta(1, "us"), pd.Timedelta(2, "us")),
        ([1], [2]),
        ((1, "a"), (1, "b")),
    ],
)
def test_other_cells_become_tokens_that_are_equal_in_any_call_if_they_are(one, other):
    first, second = (
        read_output(pd.Series(cells)) for cells in ([one, other, None], [other, None, one])
    )

    assert first.is_token.tolist() == [True]
    assert np.isnan(first.values[:, 0]).tolist() == [False, False, True]
    assert first.values[0] != first.values[1]
    assert_array_equal(first.values[[1, 2, 0]], second.values)


def test_a_time_has_one_token_in_any_unit_or_container():
    times = pd.Series([MOMENT])
    holders = [times, times.dt.as_unit("ns"), times.astype(object), times.astype("category")]

    assert len({read_output(each).values.item() for each in holders}) == 1


def test_objects_with_no_notion_of_equality_are_all_alike():
    assert len(set(read_output(pd.Series([Opaque(), Opaque()])).values.flat)) == 1


@pytest.mark.parametrize("code", [0, 2**52 - 1, 2**60])
def test_no_token_is_zero_which_passes_for_an_absent_cell(code):
    class Hashed:
        def __hash__(self):
            return code

    assert 1 <= read_output(pd.Series([Hashed()])).values.item() <= 2**52


def test_thousands_of_labels_have_as_many_tokens():
    assert len(np.unique(read_output([f"name {n}" for n in range(5000)]).values)) == 5000


def test_parts_keep_names_that_are_tuples():
    parts = {("a", 1): SERIES, ("b", 2, 3): SERIES}

    assert read_output(parts).columns == list(parts)


def test_dated_parts_keep_the_order_of_the_longest():
    newest_first = pd.Series([1, 2, 3], pd.date_range(MOMENT, periods=3)[::-1])

    assert read_output([newest_first[1:], newest_first]).index.equals(newest_first.index)
