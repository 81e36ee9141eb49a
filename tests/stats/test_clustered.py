import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from seatrial._stats.means import SamplingDesign

rng = np.random.default_rng(0)
BLOCKS = np.arange(600) // 20
VALUES = rng.normal(size=600) + rng.normal(size=30)[BLOCKS]
WEIGHT = rng.exponential(size=600)


def test_independent_rows_give_the_textbook_margin():
    assert SamplingDesign().margin(VALUES) == pytest.approx(
        stats.norm.isf(0.002) * stats.sem(VALUES, ddof=0)
    )


def test_weights_count_by_their_effective_size():
    size = WEIGHT.sum() ** 2 / (WEIGHT**2).sum()
    deviation = sm.stats.DescrStatsW(VALUES, WEIGHT).std

    assert SamplingDesign(WEIGHT).margin(VALUES, 0.05) == pytest.approx(
        stats.norm.isf(0.05) * deviation / size**0.5
    )


@pytest.mark.parametrize("weight", [None, WEIGHT])
def test_blocks_give_statsmodels_clustered_interval_in_each_group(weight):
    codes = (np.arange(600) >= 200).astype(int)

    margins = SamplingDesign(weight, (BLOCKS,)).means(VALUES, codes, 2, 0.01).margin()

    for code, margin in enumerate(margins):
        rows = codes == code
        fit = sm.WLS(
            VALUES[rows], np.ones(rows.sum()), 1.0 if weight is None else weight[rows]
        ).fit(cov_type="cluster", cov_kwds={"groups": BLOCKS[rows]}, use_t=True)
        assert margin == pytest.approx(np.ptp(fit.conf_int(0.02)) / 2)


def test_blocks_never_narrow_a_margin_and_one_block_bounds_nothing():
    alternating = np.tile([1.0, -1.0], 300)

    assert SamplingDesign(None, (BLOCKS,)).margin(alternating) == SamplingDesign().margin(
        alternating
    )
    assert SamplingDesign(None, (BLOCKS * 0,)).margin(VALUES) == np.inf
