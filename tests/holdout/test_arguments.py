import math

import numpy as np
import pytest

from seatrial._floats import as_vector, is_vector
from seatrial.holdout import coerce_positions
from seatrial.holdout._arguments import (
    are_positions,
    as_positions,
    as_positions_for,
    as_prices,
    as_returns,
)

LARGEST = 1 + 1e-12


def on_line(row):
    return f"line {row + 2}"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.ones(2), True),
        ([1.0, 1.0], False),
        (np.ones((2, 1)), False),
        (np.ones(2, dtype="float32"), False),
        (np.ones(2, dtype=">f8"), False),
        (np.ma.ones(2), False),
    ],
)
def test_only_a_plain_row_of_doubles_needs_no_conversion(values, expected):
    assert is_vector(values) is expected


@pytest.mark.parametrize(
    "values", [[1, 0], (True, False), np.array([1, 0], "float32"), np.array([1, 0], object)]
)
def test_numbers_of_any_type_become_doubles(values):
    np.testing.assert_array_equal(as_vector(values, "x"), np.array([1.0, 0.0]), strict=True)


def test_doubles_are_not_copied():
    values = np.ones(3)

    assert as_vector(values, "x", min_length=3) is values
    assert np.shares_memory(as_vector(memoryview(values), "x"), values)


def test_a_masked_value_is_missing():
    np.testing.assert_equal(as_vector(np.ma.masked_equal([1, 2, 3], 2), "x"), [1, np.nan, 3])


@pytest.mark.parametrize("dtype", ["complex128", "datetime64[D]", "timedelta64[s]"])
def test_what_numpy_would_silently_cast_is_refused(refusal, dtype):
    message = refusal(as_vector, np.ones(2, dtype), "x", error=TypeError)

    assert message == f"x must be numbers: got {dtype}."


@pytest.mark.parametrize(
    ("values", "found"), [(None, "None"), (1.0, "shape ()"), (np.ones((3, 2)), "shape (3, 2)")]
)
def test_a_wrong_shape_is_shown(refusal, values, found):
    message = refusal(as_vector, values, "x")

    assert message == f"x must be one-dimensional, with one value a row; got {found}."


@pytest.mark.parametrize("dress", [list, np.array])
@pytest.mark.parametrize(
    "check",
    [lambda v, **o: as_vector(v, "x", **o), as_prices, as_positions, as_returns],
    ids=["vector", "prices", "positions", "returns"],
)
def test_one_value_is_enough_unless_more_are_asked_for(refusal, check, dress):
    assert check(dress([0.5])).tolist() == [0.5]
    assert check(dress([0.5, 0.25]), min_length=2).tolist() == [0.5, 0.25]
    assert refusal(check, dress([])).endswith("must have at least 1 value(s); got 0.")
    assert refusal(check, dress([0.5]), min_length=2).endswith("at least 2 value(s); got 1.")


@pytest.mark.parametrize("bad", [0, -2, math.inf, math.nan])
def test_the_first_bad_price_is_named(refusal, bad):
    prices = [1e-300, 0.5, bad, 1e300, bad]

    assert refusal(as_prices, prices).startswith(
        f"prices must be finite and above 0, but row 2 is {bad}. Give price levels"
    )
    assert f"line 4 is {bad}." in refusal(as_prices, prices, locate=on_line)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_position_may_pass_one_by_rounding_alone(refusal, sign):
    too_large = sign * math.nextafter(LARGEST, 2)

    assert are_positions(np.array([0, sign * LARGEST]))
    assert not are_positions(np.array([0, too_large]))
    assert refusal(as_positions, [0, sign * LARGEST, too_large, 7]) == (
        f"positions must be finite and lie in [-1, 1], but row 2 is {too_large}. "
        "Leverage is not modelled: scale the positions down."
    )


def test_a_missing_position_gets_its_own_advice(refusal):
    assert refusal(as_positions, [0, math.nan], "weights", locate=on_line) == (
        "weights must be finite and lie in [-1, 1], but line 3 is nan. "
        "Use 0 for no position, as during a warm-up."
    )


@pytest.mark.parametrize(
    ("held", "ending"),
    [
        ([], "are 0 for 2 bars: line 2 has none."),
        ([1], "are 1 for 2 bars: line 3 has none."),
        ([1, 1, 1], "are 3 for 2 bars: there is no row 2."),
        ([1, 2], "line 3 is 2.0. Leverage is not modelled: scale the positions down."),
    ],
)
def test_each_bar_needs_one_position(refusal, held, ending):
    assert refusal(as_positions_for, held, 2, "weights", on_line).endswith(ending)


def test_no_bars_need_no_positions(refusal):
    assert coerce_positions([], 0).shape == (0,)
    assert refusal(coerce_positions, [], -1).startswith("expected_length=-1")


@pytest.mark.parametrize("bad", [-1, -3, math.inf, math.nan])
def test_the_first_bad_return_is_named(refusal, bad):
    message = refusal(as_returns, [math.nextafter(-1, 0), 1e300, bad, bad])

    assert message == f"returns must be finite and above -1, but row 2 is {bad}."
