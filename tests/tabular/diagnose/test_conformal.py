import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapie.regression import ConformalizedQuantileRegressor

from seatrial.tabular._core.conformal import conformal_quantile
from seatrial.tabular._diagnose.reliability import ResidualBand


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 5)), min_size=1), st.integers(1, 99))
def test_quantile_is_the_definition_in_exact_arithmetic(rows, percent):
    scores, weight = np.array(rows, dtype=float).T
    level = 1 - Fraction(percent, 100)
    ranked = [*sorted(scores), math.inf]
    needed = level * int(weight.sum() + weight.max())
    reaching = [s for s in scores if int(weight[scores <= s].sum()) >= needed]

    plain = ranked[math.ceil((len(scores) + 1) * level) - 1]
    assert conformal_quantile(scores, percent / 100) == plain
    assert conformal_quantile(scores, percent / 100, np.full(len(scores), 0.3)) == plain
    assert conformal_quantile(scores, percent / 100, weight) == min(reaching, default=math.inf)


def test_intervals_are_mapies_given_the_same_quantile_models():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1198, 2))
    residual = rng.normal(size=len(X)) * (2 + X[:, 0])
    band = ResidualBand(X[:998], residual[:998], None, alpha=0.1, max_depth=2, rng=rng)
    peer = ConformalizedQuantileRegressor(
        [*band.models, band.models[0]], confidence_level=0.9, prefit=True
    ).conformalize(X[band.scoring], residual[band.scoring])

    _, expected = peer.predict_interval(X[998:], symmetric_correction=True)

    found = band.intervals(X[998:], residual[998:], np.zeros(200))
    assert found.bounds == pytest.approx(expected[:, :, 0], abs=1e-9)


def test_an_inverted_interval_is_empty():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1))
    band = ResidualBand(X, rng.normal(size=100), None, alpha=0.1, max_depth=1, rng=rng)
    band.quantile = -50.0

    found = band.intervals(X, np.zeros(100), np.zeros(100))

    assert not found.width.any()
    assert not found.covered.any()
