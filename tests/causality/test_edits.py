"""What each edit does to a matrix of numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from seatrial.causality._edits import Edit, Numbers

pytestmark = pytest.mark.filterwarnings("error")
NAN, INF = np.nan, np.inf


def numbers(*columns, steps=None, dtype=float):
    values = np.column_stack(columns).astype(float)
    return Numbers(values, np.arange(len(values)) if steps is None else np.array(steps), dtype)


def test_scaling_moves_whole_steps_from_the_cut_on_in_a_copy():
    prices = numbers([10, 20, 30, 40], steps=[0, 2, 1, 1])

    assert_array_equal(prices.altered(Edit("scale", 2, 1.5)).T, [[10, 30, 30, 40]])
    assert_array_equal(prices.altered(Edit("scale", 1, 1.5)).T, [[10, 30, 45, 60]])
    assert_array_equal(prices.values.T, [[10, 20, 30, 40]])


def test_only_the_chosen_columns_move():
    altered = numbers([1, 2], [3, 4]).altered(Edit("scale", 1, 2.0), np.array([False, True]))

    assert_array_equal(altered.T, [[1, 2], [3, 8]])


def test_a_signed_column_also_jumps_by_twice_its_largest_size_for_one_step():
    table = numbers([1, -2, 1, 1, 1], [0, 2, 1, 1, 1], steps=[0, 1, 2, 2, 3])

    signed, unsigned = table.altered(Edit("scale", 2, 1.4)).T

    assert_allclose(signed, [1, -2, 5.4, 5.4, 1.4])
    assert_allclose(unsigned, [0, 2, 1.4, 1.4, 1.4])


def test_each_column_jumps_by_its_own_size_and_a_redrawn_one_does_not_jump():
    table = numbers([-1, 1], [-10, 10])

    assert_allclose(table.altered(Edit("scale", 1, 1.4))[1], [3.4, 34])
    assert_allclose(abs(table.altered(Edit("redraw", 1, 1.4))[1]), [1.4, 14])


@pytest.mark.parametrize("odd", [NAN, INF, -INF])
def test_the_jump_is_sized_by_finite_values(odd):
    altered = numbers([odd, -0.02, 0.01]).altered(Edit("scale", 2, 1.4))

    assert_allclose(altered.T, [[odd, -0.02, 0.014 + 0.04]])


def test_a_comb_moves_each_of_its_teeth_and_nothing_else():
    altered = numbers([1] * 5, [-2, 1, 1, 1, 1]).altered(Edit("comb", amount=1.4, teeth=(1, 3)))

    assert_allclose(altered.T, [[1, 1.4, 1, 1.4, 1], [-2, 5.4, 1, 5.4, 1]])


@pytest.mark.parametrize("kind", ["scale", "redraw"])
def test_a_cut_after_the_last_step_changes_nothing(kind):
    assert_array_equal(numbers([-1, 2]).altered(Edit(kind, 2, 1.4)).T, [[-1, 2]])


@pytest.mark.parametrize(("worst", "least"), [(-0.1, -0.9), (-0.95, -0.95), (-1, -5), (-1.5, -5)])
def test_returns_stay_above_a_total_loss_unless_the_data_has_one(worst, least):
    assert numbers([worst, 0.1, -0.1]).altered(Edit("scale", 1, 50.0))[2, 0] == least


def test_an_overflow_is_silent():
    assert numbers([1e307, 1e307]).altered(Edit("scale", 1, 50.0))[1, 0] == INF


@pytest.mark.parametrize(
    ("dtype", "values", "factor", "expected"),
    [
        ("int64", [3, 3, 0], 1.01, [3, 4, 0]),
        ("uint8", [3, 3, 0], 0.99, [3, 2, 0]),
        ("int8", [-100, 100, -100], 50.0, [-100, 127, -128]),
        ("int64", [1, 2**52, 1], 2.0**20, [1, 2**62, 2**20]),
    ],
)
def test_whole_numbers_round_away_from_the_old_value_within_their_type(
    dtype, values, factor, expected
):
    assert_array_equal(numbers(values, dtype=dtype).altered(Edit("scale", 1, factor)).T, [expected])


def test_a_redraw_takes_values_from_all_of_their_own_column_and_flips_only_signed_ones():
    table = numbers([7, 8] + [9] * 198, [-2, 3] * 100)

    draws = np.array([table.altered(Edit("redraw", 2, seed=seed)) for seed in range(10)])

    assert (draws[:, :2] == table.values[:2]).all()
    assert set(draws[:, 2:, 0].flat) == {7, 8, 9}
    assert set(draws[:, 2:, 1].flat) == {-3, -2, 2, 3}


def test_a_redraw_neither_fills_gaps_nor_makes_them():
    table = numbers([1, NAN, 2, INF] * 10)

    altered = table.altered(Edit("redraw", 1))

    assert_array_equal(altered[1::2], table.values[1::2])
    assert set(altered[::2, 0]) == {1, 2}


def test_a_redraw_follows_its_seed():
    table = numbers(np.arange(30))
    first, again, other = (table.altered(Edit("redraw", 1, seed=s)).tolist() for s in (1, 1, 2))

    assert first == again != other


@pytest.mark.parametrize(
    ("dtype", "amount", "size"),
    [("float64", 1e-3, 1e-3), ("float64", 0.0, 4 * 2.0**-52), ("float32", 0.0, 4 * 2.0**-23)],
)
def test_jitter_is_spread_evenly_up_to_its_amount_or_four_ulps(dtype, amount, size):
    table = numbers(np.linspace(1.01, 1.1, 4000), dtype=dtype)

    shares = (table.altered(Edit("jitter", amount=amount)) / table.values - 1)[:, 0] / size

    assert_allclose(np.quantile(shares, [0, 0.25, 0.5, 0.75, 1]), [-1, -0.5, 0, 0.5, 1], atol=0.07)


def test_jitter_is_unrelated_between_evenly_spaced_values():
    table = numbers(np.arange(2000, 6000) / 100)

    shares = (table.altered(Edit("jitter", amount=1e-3)) / table.values)[:, 0]

    assert abs(np.corrcoef(shares[1:], shares[:-1])[0, 1]) < 0.1


def test_jitter_keeps_ties_and_small_whole_numbers():
    table = numbers([0.3, 1, 1000, -1000, 1001, -1001], [0.3] * 6)

    altered = table.altered(Edit("jitter", amount=1e-3))

    assert (altered != table.values)[:, 0].tolist() == [True, False, False, False, True, True]
    assert set(altered[:, 1]) == {altered[0, 0]}


def test_jitter_leaves_a_column_of_integers_alone():
    altered = numbers([5000, 7000], dtype="int64").altered(Edit("jitter", amount=0.1))

    assert_array_equal(altered.T, [[5000, 7000]])


@pytest.mark.parametrize(
    ("column", "is_measured"),
    [
        ([1, 2, 2, 3], False),
        ([1, 2, 2.5, 3], True),
        ([1, 3, 2, 4], True),
        ([1, 0] * 20, False),
        ([1, 0] * 19 + [1], True),
    ],
    ids=["a counter", "a fraction", "a count", "20 rows a code", "fewer rows a code"],
)
def test_counters_and_codes_are_not_measurements(column, is_measured):
    assert numbers(column).measured().tolist() == [is_measured]
