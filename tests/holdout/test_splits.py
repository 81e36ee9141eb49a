from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial.holdout import Split, fraction_split, parameter_budget, walk_forward_periods


def outcome(function, *arguments, **options):
    try:
        result = function(*arguments, **options)
    except ValueError:
        return "refused"
    return [astuple(each) for each in result] if isinstance(result, list) else astuple(result)


@settings(max_examples=300)
@given(st.integers(0, 200), st.floats(0, 1), st.integers(-1, 30), st.integers(-1, 9), st.booleans())
def test_splits_and_refusals_match_the_peer(peer, n, fraction, gap, other, large):
    options = {"gap": gap, "allow_large_train": large}

    assert outcome(fraction_split, n, fraction, offset=other, **options) == outcome(
        peer.fraction_split, n, fraction, offset=other, **options
    )
    assert outcome(walk_forward_periods, n, other, fraction, **options) == outcome(
        peer.walk_forward_periods, n, other, fraction, **options
    )


def test_the_training_length_is_a_float_product_rounded_down():
    assert fraction_split(100, 0.29).train_length == 28


def test_block_edges_round_half_to_even():
    assert [split.test_stop for split in walk_forward_periods(42, 4)] == [10, 21, 32, 42]


def test_half_is_the_largest_training_share_without_leave():
    assert fraction_split(10, 0.5).train_length == 5
    with pytest.raises(ValueError, match="allow_large_train"):
        fraction_split(10, 0.51)


def test_lengths_and_slices():
    split = Split(2, 5, 7, 12, 2)

    assert (split.train_length, split.test_length) == (3, 5)
    assert (split.train_slice, split.test_slice) == (slice(2, 5), slice(7, 12))


@pytest.mark.parametrize("count", [True, 100.0, "100", None])
def test_only_integers_are_counts(count):
    with pytest.raises(TypeError, match="must be a whole number"):
        fraction_split(count)


def test_numpy_integers_are_counts_and_leave_plain_ones():
    split = fraction_split(np.int64(100), gap=np.uint8(5))

    assert split == Split(0, 30, 35, 100, 5)
    assert {type(field) for field in astuple(split)} == {int}


@given(st.integers(-1, 500), st.integers(-1, 10), st.sampled_from([-1, 0, 0.5, 7, 50.0]))
def test_the_budget_matches_the_peer(peer, trades, parameters, minimum):
    assert outcome(parameter_budget, trades, parameters, minimum) == outcome(
        peer.parameter_budget, trades, parameters, minimum
    )


def test_reaching_the_budget_passes():
    assert parameter_budget(100, 2).passed
    assert not parameter_budget(99, 2).passed
    assert parameter_budget(0, 0).to_dict()["trades_per_parameter"] is None
