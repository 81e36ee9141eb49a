import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial import _json


def stored(value):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return _json.decode(json.loads(_json.dumps(_json.encode(value)), parse_constant=refuse))


keys = st.one_of(st.text(), st.just("$type"), st.integers(), st.floats(allow_nan=False))
leaves = st.one_of(st.none(), st.booleans(), st.floats(), st.dates(), st.timedeltas(), keys)
values = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner),
        st.lists(inner).map(tuple),
        st.dictionaries(st.one_of(keys, st.tuples(keys, keys)), inner),
    ),
    max_leaves=12,
)


@given(values)
def test_any_nest_of_plain_values_returns_with_its_types(value):
    # repr tells 1 from 1.0 and a tuple from a list, and finds NaN equal to NaN.
    assert repr(stored(value)) == repr(value)


@pytest.mark.parametrize(
    "array",
    [
        np.array([[1.5, np.nan], [np.inf, -np.inf]], dtype=np.float32),
        np.array([2**63 - 1]),
        np.empty((0, 3), dtype=np.uint8),
        np.array([True, False]),
        np.array(["é", "b"]),
        np.array(["2024-03-13", "NaT"], dtype="datetime64[s]"),
        np.fromiter([(1, 2), "a", None], dtype=object),
    ],
)
def test_arrays_keep_shape_and_dtype(array):
    np.testing.assert_array_equal(stored(array), array, strict=True)


COLUMNS = {
    "float": [0.1, np.nan],
    "text": pd.array(["a", None], dtype="str"),
    "string": pd.array(["a", None], dtype="string"),
    "object": pd.Series(["a", "b"], dtype=object),
    "mixed": [(1, 2), 3.5],
    "nullable": pd.array([1, None], dtype="Int64"),
    "boolean": pd.array([True, None], dtype="boolean"),
    "category": pd.Categorical(["b", None], ["z", "b"], ordered=True),
    "date": pd.to_datetime(["2024-03-13", None]),
    "zoned": pd.to_datetime(["2024-03-13 10:00", None]).tz_localize("Europe/Paris"),
    "duration": pd.to_timedelta([1, None], unit="s"),
    "period": pd.period_range("2024-01", periods=2, freq="M"),
    "interval": pd.interval_range(0.0, 2.0),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_each_dtype_survives_as_a_column_and_as_an_index(name):
    series = pd.Series(COLUMNS[name], name=("a", 1))
    frame = series.to_frame().set_axis(pd.Index(series, dtype=series.dtype))

    pd.testing.assert_series_equal(stored(series), series)
    pd.testing.assert_frame_equal(stored(frame), frame)


def test_tables_keep_multi_level_and_repeated_labels():
    columns = pd.MultiIndex.from_tuples([("m", 0.1), ("m", 0.1), ("n", 2.0)], names=["model", None])
    frame = pd.DataFrame([[1, 2.5, "x"], [3, 4.5, "y"]], index=["r", "r"], columns=columns)

    pd.testing.assert_frame_equal(stored(frame), frame)
    pd.testing.assert_frame_equal(stored(frame.iloc[:0]), frame.iloc[:0])


@pytest.mark.parametrize(
    "value",
    [
        pd.Timestamp("2024-03-13 10:00", tz="Asia/Tokyo"),
        pd.Timestamp(1),
        datetime.datetime(2024, 3, 13, 10, tzinfo=datetime.UTC),
        {1, 2},
    ],
)
def test_scalars_return_equal(value):
    assert stored(value) == value


def test_a_live_object_returns_as_a_placeholder_that_says_so():
    assert (
        repr(stored(stored(len)))
        == "<builtin_function_or_method: a live object, which was not stored>"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not JSON"),
        ("[1]", "no format number"),
        ('{"format": 3}', "format 3, which is newer"),
        ("[" * 101 + "]" * 101, "nested more than 100"),
        ("[" * 200_000, "nested more than 100"),
    ],
    ids=["empty", "list", "newer", "deep", "very deep"],
)
def test_what_cannot_be_opened_whole_is_refused(text, message):
    with pytest.raises(ValueError, match=f"r.json .*{message}"):
        _json.loads(text, source="r.json")


@pytest.mark.parametrize(
    "node",
    [
        {"$type": "pickle"},
        {"$type": "array", "dtype": "f8", "shape": [3], "values": [1]},
    ],
)
def test_a_damaged_value_is_refused(node):
    with pytest.raises(ValueError, match="damaged"):
        _json.decode(node)


def test_whatever_is_written_opens_again():
    document = {"format": 1}
    for _ in range(99):
        document = {"format": 1, "inner": document}

    assert _json.loads(_json.dumps(document), source="r.json") == document
    with pytest.raises(ValueError, match="nested more than 100 levels deep cannot be stored"):
        _json.dumps([document])
