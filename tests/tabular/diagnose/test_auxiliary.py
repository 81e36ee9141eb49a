"""The encoder, the noise and the auxiliary models, each against a plain definition."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.covariance import EmpiricalCovariance

from seatrial import DataSet
from seatrial.tabular._core.encoding import MAX_LEVELS, Encoder
from seatrial.tabular._core.perturbation import Perturbation, add_normal_noise
from seatrial.tabular._diagnose import geometry
from seatrial.tabular._diagnose.auxiliary import booster_splits, fit_booster
from seatrial.tabular._diagnose.medoids import k_medoids
from seatrial.tabular._diagnose.resilience import squared_mahalanobis


def as_split(frame):
    data = DataSet()
    data.load_dataframe(pd.DataFrame(frame).assign(y=0.0))
    return data._split("main", None)


def test_encoding_fills_standardises_and_one_hot_encodes_as_on_train():
    train = pd.DataFrame({"x": [0, 1, 5, np.nan], "c": ["a", "b", None, "a"]})
    encoder = Encoder(train, {"c"})
    filled = np.array([0, 1, 5, 1])

    found = encoder.encode(pd.DataFrame({"x": [np.nan, np.inf], "c": [None, "new"]}))

    assert found[:, 0] == pytest.approx((np.array([1, 5]) - filled.mean()) / filled.std())
    assert found[:, 1:].tolist() == [[0, 0, 1], [0, 0, 0]]
    assert encoder.shares_by_feature(np.ones(4)).tolist() == [0.25, 0.75]


def test_an_identifier_does_not_make_the_matrix_square():
    frame = pd.DataFrame({"id": [f"row {i}" for i in range(1000)]})

    assert Encoder(frame, {"id"}).encode(frame).shape == (1000, MAX_LEVELS + 1)


def test_quantile_noise_keeps_the_marginal_and_stays_within_its_reach():
    rng = np.random.default_rng(0)
    split = as_split({"skewed": rng.exponential(size=5000), "tied": rng.poisson(2, 5000)})

    noisy = Perturbation(split, split.features, "quantile", 1, 0).apply(0.2, 0)

    for name, column in split.X.items():
        assert stats.ks_2samp(column, noisy[name]).statistic < 0.02
        assert set(noisy[name]) <= set(column)
    ranks = np.searchsorted(np.sort(split.X["skewed"]), [split.X["skewed"], noisy["skewed"]])
    assert 0.19 < np.abs(ranks[0] - ranks[1]).max() / 5000 <= 0.2002


@pytest.mark.parametrize("method", ["normal", "quantile"])
def test_noise_spares_missing_values_and_constants_and_keeps_dtypes(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "single": rng.normal(size=4000).astype("float32"),
            "nullable": pd.array(rng.normal(size=4000), "Float64"),
            "level": pd.Categorical(rng.choice(["a", "b"], 4000, p=[0.8, 0.2])),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=4000), "D"),
            "constant": 0.1,
        }
    )
    frame = frame.mask(rng.random(frame.shape) < 0.1)

    noisy = Perturbation(as_split(frame), frame.columns, method, 1, 0).apply(0.5, 0)

    assert noisy.dtypes.equals(frame.dtypes)
    assert noisy.isna().equals(frame.isna())
    assert noisy["constant"].equals(frame["constant"])
    changed = (noisy["level"] != frame["level"])[frame["level"].notna()]
    assert changed.mean() == pytest.approx(0.5 * 2 * 0.8 * 0.2, abs=0.02)


def test_one_set_of_draws_serves_every_level():
    split = as_split({"x": np.arange(50)})
    noise = Perturbation(split, ["x"], "normal", 2, 0)

    small, large, other = (noise.apply(*draw) - split.X for draw in [(0.1, 0), (0.3, 0), (0.1, 1)])

    assert large["x"].to_numpy() == pytest.approx(3 * small["x"].to_numpy())
    assert not np.allclose(small, other)


def test_bounded_noise_takes_no_value_further_out():
    frame = pd.DataFrame({"x": [0.5, 3.0] * 100})

    noisy = add_normal_noise(frame, {"x": 9.0}, np.random.default_rng(0), bounds={"x": (0, 1)})

    assert (noisy["x"].min(), noisy["x"][::2].max(), noisy["x"][1::2].max()) == (0, 1, 3)


def test_outer_distance_is_mahalanobis_even_with_a_redundant_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 3))
    frame = pd.DataFrame(X).assign(twin=2 * X[:, 0])

    found = squared_mahalanobis(as_split(frame[:200]), as_split(frame[200:]))

    assert found == pytest.approx(EmpiricalCovariance().fit(X[:200]).mahalanobis(X[200:]))


def test_booster_splits_are_where_its_predictions_step():
    X = np.column_stack([np.zeros(200), np.arange(200.0)])
    booster = fit_booster(X, X[:, 1] ** 2, None, np.random.default_rng(0), max_depth=1, max_iter=9)

    splits = booster_splits(booster)

    assert set(splits["feature_idx"]) == {1}
    assert set(splits["num_threshold"]) == set(np.flatnonzero(np.diff(booster.predict(X))) + 0.5)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1), st.integers(1, 4))
def test_no_single_swap_improves_pam(points, k):
    distances = np.abs(np.array(points)[:, None] - np.array(points)).sum(axis=2).astype(np.uint8)

    def cost(medoids):
        return sum(min(int(distances[row, m]) for m in medoids) for row in range(len(points)))

    medoids = k_medoids(distances, k, "pam").tolist()

    assert len(medoids) == min(k, len(set(points)))
    for leaving, entering in itertools.product(medoids, range(len(points))):
        assert cost({*medoids} - {leaving} | {entering}) >= cost(medoids)


def test_alternation_ends_with_each_medoid_at_its_clusters_centre():
    x = np.random.default_rng(0).permutation(200)[:60]
    distances = np.abs(x[:, None] - x)

    medoids = k_medoids(distances, 4, "alternate")

    for k, medoid in enumerate(medoids):
        members = distances[medoids].argmin(axis=0) == k
        assert distances[medoid, members].sum() == distances[:, members].sum(axis=1).min()


def test_geometry_follows_the_density_and_the_dependence_of_a_gaussian():
    rng = np.random.default_rng(0)
    law = stats.multivariate_normal(cov=0.3 * np.eye(3) + 0.7)
    train, test = (pd.DataFrame(law.rvs(n, random_state=rng)) for n in (2000, 500))
    encoder = Encoder(train, ())
    rows = encoder, encoder.encode(train), encoder.encode(test), rng

    _, density = geometry.density_scores(*rows, n_estimators=30, max_iters=10)
    _, dependence = geometry.dependence_scores(
        *rows, n_estimators=60, max_depth=12, min_samples_leaf=20
    )

    assert stats.spearmanr(density, law.logpdf(test)).statistic > 0.85
    apart = stats.norm.logpdf(test).sum(axis=1)
    assert stats.spearmanr(dependence, law.logpdf(test) - apart).statistic > 0.85


def test_the_forests_density_integrates_to_one():
    rng = np.random.default_rng(0)
    level = rng.choice(["a", "b"], 600)
    train = pd.DataFrame({"x": rng.normal(level == "a"), "level": level})
    encoder = Encoder(train, {"level"})
    z = np.linspace(-5, 5, 4001)
    grid = np.array([[x, *one_hot] for one_hot in np.eye(2) for x in z])

    _, log_density = geometry.density_scores(
        encoder, encoder.encode(train), grid, rng, n_estimators=5, max_iters=2
    )

    # Smoothing gives a little to the levels that a leaf excludes, and tiny leaves give nothing.
    assert 0.85 < np.exp(log_density).sum() * (z[1] - z[0]) < 1.01
