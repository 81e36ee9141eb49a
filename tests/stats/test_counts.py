import numpy as np
import pytest

from seatrial._stats.counts import beyond_chance


@pytest.mark.parametrize("truth", [0.05, 0.25, 2.0, 1e4])
def test_a_distances_lower_bound_exceeds_the_truth_as_often_as_it_says(truth):
    unit, freedom = 1 / 500, 9
    seen = unit * np.random.default_rng(0).noncentral_chisquare(freedom, truth / unit, 400)

    lows = np.array([beyond_chance(each, unit, freedom, 0.1).low for each in seen])

    # Three standard errors of a share of 400.
    assert np.mean(lows > truth) == pytest.approx(0.1, abs=0.045)
