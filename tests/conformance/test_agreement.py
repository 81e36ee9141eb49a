"""When two outputs count as the same, and how a difference is told."""

import numpy as np
import pandas as pd
import pytest

from seatrial import CheckFailed
from seatrial.conformance._agreement import disagreement, snapshot

TABLE = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, np.nan]}, pd.date_range("2020", periods=2))


def compare(first, second, exact=True):
    return disagreement(snapshot(first, "first"), snapshot(second, "second"), exact=exact)


def test_a_snapshot_outlives_an_edit_of_its_source():
    values = np.array([1.0, np.nan])

    kept = snapshot(values, "forecast")
    values[0] = 5

    np.testing.assert_array_equal(kept.values, [[1], [np.nan]])


@pytest.mark.parametrize("output", [None, TABLE[:0], TABLE * np.nan, TABLE * np.inf])
def test_an_output_with_no_finite_value_cannot_be_compared(output):
    with pytest.raises(CheckFailed, match=r"^forecast returned no finite value"):
        snapshot(output, "forecast")


def test_nor_can_a_single_number():
    with pytest.raises(CheckFailed, match=r"^forecast returned a single float"):
        snapshot(0.5, "forecast")


@pytest.mark.parametrize("exact", [True, False])
def test_a_copy_agrees_gaps_included(exact):
    assert compare(TABLE, TABLE.copy(), exact) is None


@pytest.mark.parametrize(
    ("other", "told"),
    [
        (TABLE[:1], "its shape changes from (2, 2) to (1, 2)"),
        (TABLE.shift(freq="D"), "its labels change"),
        (TABLE.set_axis(["b", "a"], axis=1), "its labels change"),
        (TABLE * 2, "its value at 2020-01-01 for 'a' changes from 1.0 to 2.0"),
        (TABLE.fillna(0), "its value at 2020-01-02 for 'b' changes from nan to 0.0"),
    ],
)
def test_the_first_difference_is_told(other, told):
    assert compare(TABLE, other) == told


def test_a_lone_column_is_not_named_and_an_array_has_positions():
    forecast, other = pd.Series({"a": 1.0, "b": 2.0}), pd.Series({"a": 1.0, "b": 3.0})

    assert compare(forecast, other) == "its value at b changes from 2.0 to 3.0"
    assert compare(forecast.to_numpy(), other.to_numpy()).startswith("its value at 1 changes")


@pytest.mark.parametrize("value", [0.0, 1.0, 1e6])
def test_identical_means_to_the_last_bit(value):
    assert compare(np.array([value]), np.nextafter([value], np.inf)) is not None


@pytest.mark.parametrize(("value", "tolerance"), [(0.0, 1e-12), (1e6, 1e-3)])
def test_close_means_within_an_absolute_and_a_relative_tolerance(value, tolerance):
    values = np.array([value])

    assert compare(values, values + 0.9 * tolerance, exact=False) is None
    assert compare(values, values + 1.1 * tolerance, exact=False) is not None
