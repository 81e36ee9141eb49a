"""The copies of the data that the function is given."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

from seatrial.causality._edits import UNCHANGED, Edit
from seatrial.causality._inputs import as_timeline

NAN = np.nan
DOUBLE = Edit("scale", 2, 2.0)
DAYS = pd.date_range("2024-03-13", periods=4, name="date")
PRICES = [3.5, 1.5, 2.5, 0.5]


def built(data, edit):
    return as_timeline(data).build(edit)


@pytest.fixture
def mixed():
    frame = pd.DataFrame(
        {
            "note": list("abcd"),
            "price": PRICES,
            "small": np.float32(PRICES),
            "count": [4, 2, 3, 1],
            "nullable": pd.array([4, None, 3, None], "Int64"),
            "counter": [1, 2, 3, 4],
            "flag": [True, False, True, False],
        },
        DAYS,
    )
    frame.attrs["units"] = ["points"]
    return frame.rename_axis(columns="field")


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (np.ones(1), ValueError, r"shape \(1,\); it needs 2 rows and a column"),
        (np.ones((3, 0)), ValueError, r"shape \(3, 0\)"),
        (pd.Series(1.0, DAYS[[0, 0]]), ValueError, "one time only"),
        (np.array(1.0), TypeError, "not ndarray"),
        (range(3), TypeError, "not range"),
        (pl.LazyFrame({"a": PRICES}), TypeError, "not LazyFrame"),
    ],
)
def test_data_with_no_later_row_is_refused(data, error, message):
    with pytest.raises(error, match=message):
        as_timeline(data)


@pytest.mark.parametrize("kind", [list, tuple])
def test_two_rows_in_a_sequence_are_enough(kind):
    assert_array_equal(built(kind([1.0, 2.0]), UNCHANGED), np.array([1.0, 2.0]), strict=True)


@pytest.mark.parametrize("shape", [(4,), (4, 2), (4, 2, 3)])
@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
def test_an_array_keeps_its_shape_and_type(shape, dtype):
    data = (np.arange(np.prod(shape))[::-1] + 1).reshape(shape).astype(dtype)

    assert_array_equal(built(data, Edit("truncate", 3)), data[:3], strict=True)
    assert_array_equal(built(data, DOUBLE), np.r_[data[:2], 2 * data[2:]], strict=True)
    held = built(data, Edit("hold", 2, columns=tuple(range(data[0].size))))
    assert_array_equal(held, data[[0, 1, 1, 1]], strict=True)


def test_only_the_named_columns_of_an_array_move():
    altered = built(np.full((2, 2), 0.5), Edit("scale", 1, 2.0, columns=(1,)))

    assert_array_equal(altered, [[0.5, 0.5], [0.5, 1]])


def test_an_array_with_no_numbers_is_not_scaled():
    flags = np.array([True, False, True])

    assert_array_equal(built(flags, DOUBLE), flags, strict=True)


@pytest.mark.parametrize("name", [None, "close"])
def test_a_series_keeps_its_name(name):
    series = pd.Series(PRICES, DAYS, name=name)

    assert_series_equal(built(series, Edit("truncate", 2)), series[:2])
    assert_series_equal(built(series, DOUBLE), series * [1, 1, 2, 2])


@pytest.mark.parametrize(
    ("columns", "moved"),
    [(None, ["price", "small", "count", "nullable"]), ((0, 2, 5), ["small", "counter"])],
)
def test_the_measurements_or_the_named_numbers_move_and_all_keep_their_types(mixed, columns, moved):
    expected = mixed.copy()
    for name in moved:
        expected.loc[DAYS[2:], name] *= 2

    altered = built(mixed, Edit("scale", 2, 2.0, columns=columns))

    assert_frame_equal(altered, expected)
    assert altered.attrs == mixed.attrs


@pytest.mark.parametrize(
    "dtypes", [["float32"] * 2, ["Float64"] * 2, ["float64", "float32"], ["Int64", "int64"]]
)
def test_a_frame_of_measurements_alone_keeps_its_types(dtypes):
    frame = pd.DataFrame({at: pd.array([3, 1, 2], dtype) for at, dtype in enumerate(dtypes)})
    frame = frame.astype(dict(enumerate(dtypes)))

    assert_frame_equal(built(frame, DOUBLE), frame.mul([1, 1, 2], axis=0).astype(frame.dtypes))


@pytest.mark.parametrize(
    ("columns", "last_row"),
    [
        ({"counter": [1.0, 2.0, 3.0], "price": [0.5] * 3}, [3, 1]),
        ({"counter": [1, 2, 3], "note": list("abc")}, [6, "c"]),
        ({"period": [1, 1, 2, 3], "counter": [1, 2, 3, 4]}, [3, 8]),
        ({"date": [20240313, 20240314, 20240315] * 2, "asset": [1] * 3 + [2] * 3}, [20240315, 4]),
    ],
)
def test_counters_move_only_if_nothing_else_can_and_the_time_never_does(columns, last_row):
    assert built(pd.DataFrame(columns), DOUBLE).iloc[-1].tolist() == last_row


@pytest.mark.parametrize(
    ("large", "dtype"),
    [(2**53 + 1, "int64"), (-(2**53) - 1, "Int64"), (2**63 - 1, "int64"), (2**64 - 1, "uint64")],
)
def test_integers_too_long_for_a_float_keep_every_digit(large, dtype):
    frame = pd.DataFrame({"id": pd.Series([large, 5, 3], dtype=dtype), "count": [3, 1, 2]})

    assert built(frame, DOUBLE).to_dict("list") == {"id": [large, 5, 3], "count": [3, 1, 4]}


def test_so_do_those_of_an_array():
    data = np.array([[2**53, 2**53 - 1], [1, 1], [3, 3]])

    assert built(data, DOUBLE).tolist() == [[2**53, 2**53 - 1], [1, 1], [3, 6]]


def test_holding_repeats_the_last_earlier_row_in_the_named_columns(mixed):
    expected = mixed.assign(note=list("abbb"), count=[4, 2, 2, 2])

    assert_frame_equal(built(mixed, Edit("hold", 2, columns=(0, 3))), expected)


def test_blanking_makes_later_rows_missing_in_the_named_columns(mixed):
    expected = mixed.assign(count=[4, 2, NAN, NAN])

    assert_frame_equal(built(mixed, Edit("blank", 2, columns=(3,))), expected)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 2, 1, 3]], ids=["by date", "by asset"])
def test_a_prefix_of_a_panel_has_whole_dates_and_no_trace_of_later_ones(order):
    index = pd.MultiIndex.from_arrays([list("abac"), DAYS[[0, 0, 1, 1]]])
    panel = pd.Series(PRICES, index).iloc[order]

    prefix = built(panel, Edit("truncate", 1))

    assert prefix.tolist() == PRICES[:2]
    assert [list(level) for level in prefix.index.levels] == [["a", "b"], [DAYS[0]]]


@pytest.mark.parametrize(
    "edit", [UNCHANGED, DOUBLE, Edit("hold", 2, columns=(0,))], ids=lambda edit: edit.kind
)
def test_what_is_done_to_one_copy_reaches_no_other(mixed, edit):
    table, array = as_timeline(mixed), as_timeline(np.array(PRICES))
    expected, expected_array = table.build(edit).copy(), array.build(edit).copy()

    spoilt = table.build(edit)
    spoilt.iloc[0] = spoilt.iloc[3]
    spoilt.index.name = spoilt.columns.name = "spoilt"
    spoilt.attrs["units"].clear()
    array.build(edit)[:] = 0

    assert_frame_equal(table.build(edit), expected)
    assert table.build(edit).attrs == {"units": ["points"]}
    assert_array_equal(array.build(edit), expected_array)


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
def test_jitter_is_large_enough_for_a_narrow_float(dtype):
    series = pd.Series(np.linspace(1.1, 1.9, 9), dtype=dtype)

    assert (built(series, Edit("jitter", amount=0.0)) != series).any()


def test_events_are_sought_in_every_column(mixed):
    numbers = as_timeline(mixed).numbers()

    assert (numbers.shape, numbers[:, 1].tolist()) == (mixed.shape, PRICES)


@pytest.fixture
def polars():
    return pl.DataFrame(
        {"price": [None, NAN, 2.5, None], "count": [3, None, 5, 1], "note": ["a", None, "c", "d"]}
    )


@pytest.mark.parametrize(
    ("edit", "changes"),
    [
        (UNCHANGED, {}),
        (Edit("scale", 2, 1.9), {"price": [None, NAN, 4.75, None], "count": [3, None, 10, 2]}),
        (Edit("blank", 3, columns=(1,)), {"count": [3, None, 5, None]}),
        (Edit("hold", 3, columns=(2,)), {"note": ["a", None, "c", "c"]}),
    ],
)
def test_a_polars_frame_keeps_its_types_and_tells_null_from_nan(polars, edit, changes):
    expected = polars.with_columns(pl.Series(name, cells) for name, cells in changes.items())

    altered = built(polars, edit)

    assert (altered.schema, altered.equals(expected)) == (polars.schema, True)


def test_a_prefix_of_a_polars_frame_is_its_head(polars):
    assert built(polars, Edit("truncate", 2)).equals(polars.head(2))
