"""Each group's mean, and how many independent rows it is worth."""

import numpy as np
import pytest
from scipy import stats

from seatrial._stats.means import SamplingDesign, z_score

VALUES = np.array([1.0, 3.0, 10.0, 20.0, 60.0, 7.0])
CODES = np.array([0, 0, 1, 1, 1, 2], dtype=np.uint8)
Z = stats.norm.isf(0.002)


@pytest.mark.parametrize("alpha", [1e-12, 0.002, 0.3])
def test_the_z_score_leaves_alpha_above_it(alpha):
    assert stats.norm.sf(z_score(alpha)) == pytest.approx(alpha, rel=1e-9, abs=0)


def test_each_group_has_its_own_mean_variance_and_size():
    means = SamplingDesign().means(VALUES, CODES, 4)

    np.testing.assert_allclose(means.mean, [2, 30, 7, np.nan])
    np.testing.assert_allclose(means.variance, [1, 1400 / 3, 0, np.nan])
    assert means.rows.tolist() == means.size.tolist() == [2, 3, 1, 0]
    assert means.inflation.tolist() == [1, 1, 1, 1]


@pytest.mark.filterwarnings("error")
def test_two_rows_bound_a_mean_and_fewer_do_not():
    margins = SamplingDesign().means(VALUES, CODES, 4).margin()

    assert margins == pytest.approx([Z / 2**0.5, Z * 1400**0.5 / 3, np.inf, np.inf])


def test_a_floor_on_the_variance_widens_only_the_groups_below_it():
    margins = SamplingDesign().means(VALUES, CODES, 3).margin(50.0)

    assert margins[:2] == pytest.approx([Z * 5, Z * 1400**0.5 / 3])


def test_a_constant_has_no_margin():
    assert SamplingDesign().margin(np.full(5, 2.0)) == 0


def test_weights_shrink_a_groups_size_but_not_its_rows():
    means = SamplingDesign(np.array([1.0, 3, 2, 2, 0, 0])).means(VALUES, CODES, 4)

    np.testing.assert_allclose(means.mean, [2.5, 15, np.nan, np.nan])
    np.testing.assert_allclose(means.variance, [0.75, 25, np.nan, np.nan])
    assert means.size == pytest.approx([16 / 10, 2, 0, 0])
    assert means.rows.tolist() == [2, 3, 1, 0]


def test_a_weight_counts_as_repeats_in_the_average_and_the_spread():
    weight = np.array([1, 3, 2, 2, 0, 1])
    design, repeated = SamplingDesign(weight.astype(float)), VALUES.repeat(weight)

    assert design.average(VALUES) == pytest.approx(repeated.mean())
    assert design.spread(VALUES) == pytest.approx(repeated.var())


def test_rows_take_their_weights_and_blocks_with_them():
    part = SamplingDesign(VALUES, (np.arange(6), np.arange(6) // 2)).take(np.array([4, 1]))

    assert part.weight.tolist() == [60, 3]
    assert [blocks.tolist() for blocks in part.blockings] == [[4, 1], [2, 0]]
    assert SamplingDesign().take(np.array([0])).weight is None


@pytest.mark.parametrize("n_blocks", [2, 3, 6])
def test_blocks_give_the_t_interval_of_their_own_means(n_blocks):
    own, blocks = VALUES[:n_blocks], np.arange(n_blocks).repeat(4)
    values = own[blocks] + np.tile([5, -5, 5, -5], n_blocks)

    margin = SamplingDesign(None, (blocks,)).margin(values, 0.05)

    assert margin == pytest.approx(stats.t.isf(0.05, n_blocks - 1) * stats.sem(own))


def test_the_inflation_is_the_ratio_of_rows_to_their_worth():
    blocks = np.arange(6).repeat(4)

    means = SamplingDesign(None, (blocks,)).means(VALUES[blocks], np.zeros(24, int), 1)

    worth = VALUES.var() * (Z / (stats.t.isf(0.002, 5) * stats.sem(VALUES))) ** 2
    assert (means.size[0], means.inflation[0]) == pytest.approx((worth, 24 / worth))


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_blockings_the_wider_margin_stands(order):
    telling, idle = np.arange(6).repeat(4), np.arange(24) % 4

    both = SamplingDesign(None, (telling, idle)[::order]).margin(VALUES[telling])

    assert both == SamplingDesign(None, (telling,)).margin(VALUES[telling])
    assert both > SamplingDesign(None, (idle,)).margin(VALUES[telling])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[0.0, 0, 0], [0.1, 0.1, 0.1], [1.0, 2, 4]])
def test_a_group_within_one_block_is_worth_nothing_even_if_its_values_agree(values):
    blocks, codes = np.array([0, 0, 0, 1, 2, 3]), np.arange(6) // 3

    means = SamplingDesign(None, (blocks,)).means(np.r_[values, 5, 5, 5], codes, 2)

    assert means.size.tolist() == [0, 3]
    assert means.margin().tolist() == [np.inf, 0]
    assert means.margin(1.0) == pytest.approx([np.inf, Z / 3**0.5])


def test_compact_codes_do_not_overflow_among_many_blocks():
    rows = np.arange(600)
    values, design = np.sin(rows // 3), SamplingDesign(None, (rows // 3,))

    compact = design.means(values, (rows // 200).astype(np.uint8), 3).margin()

    apart = [design.take(part).margin(values[part]) for part in rows.reshape(3, -1)]
    assert compact == pytest.approx(apart)
