import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import jensenshannon

from seatrial import DataSet
from seatrial.tabular._core import distances

SAMPLES = st.lists(st.integers(-5, 5).map(float) | st.floats(-9, 9), min_size=1).map(np.array)


def scipy_psi(first, second):
    p, q = np.add(first, 1e-6), np.add(second, 1e-6)
    return stats.entropy(p, q) + stats.entropy(q, p)


@pytest.fixture(scope="module")
def sides():
    rng = np.random.default_rng(0)
    train = {
        "x": rng.normal(size=100),
        "c": np.repeat([*"abc"], [50, 30, 20]),
        "y": rng.random(100),
    }
    test = {
        "x": rng.normal(1, 2, 100),
        "c": np.repeat([*"abc"], [20, 30, 50]),
        "y": rng.random(100),
    }
    test["x"][:10] = np.nan
    return pd.DataFrame(train), pd.DataFrame(test)


@pytest.fixture(scope="module")
def data(sides):
    data = DataSet("shift")
    data.load_dataframe_train_test(*sides)
    return data


@given(SAMPLES, SAMPLES)
def test_distances_are_scipys(a, b):
    holed = np.r_[a, np.nan]

    assert distances.ks_distance(holed, b) == pytest.approx(stats.ks_2samp(a, b).statistic)
    assert distances.wasserstein_distance(holed, b) == pytest.approx(
        stats.wasserstein_distance(a, b)
    )


@given(SAMPLES, SAMPLES)
def test_a_weight_in_ks_is_a_repeated_row(a, b):
    times = np.arange(len(a)) % 3 + 1

    weighted = distances.ks_distance(a, b, times / 7, None)

    assert weighted == pytest.approx(distances.ks_distance(np.repeat(a, times), b), abs=1e-12)


def test_js_divergence_is_the_square_of_scipys_distance():
    first, second = [5, 0, 3, 0], [1, 9, 4, 0]

    assert distances.js_divergence(first, second) == pytest.approx(
        jensenshannon(first, second, 2) ** 2
    )


@pytest.mark.parametrize("method", ["uniform", "quantile"])
def test_psi_pools_the_edges_and_bins_missing_values(data, sides, method):
    a, b = sides[0]["x"], sides[1]["x"].dropna()
    edges = 5 if method == "uniform" else np.quantile([*a, *b], np.linspace(0, 1, 6))
    edges = np.histogram_bin_edges([*a, *b], edges)
    expected = scipy_psi([*np.histogram(a, edges)[0], 0], [*np.histogram(b, edges)[0], 10])

    result = data.data_drift_test(psi_method=method, psi_bins=5)

    assert result.key == "data_drift"
    assert list(result.table.columns) == ["Distance_Scores"]
    assert result.table.loc["x"].item() == pytest.approx(expected, abs=1e-9)
    assert result.value["Distance_Scores"]["c"] == pytest.approx(0.549774, abs=1e-6)
    assert result.get_figure_names() == ["summary", *(("density", name) for name in "xcy")]


def test_ks_and_wd1_on_chosen_rows(data, sides):
    rows = {"sample_idx1": np.arange(50), "sample_idx2": [0, 11, 12, 99]}
    a, b = sides[0]["x"][:50], sides[1]["x"][[11, 12, 99]]

    ks, wd1 = (data.data_drift_test(**rows, distance_metric=m).table for m in ("KS", "WD1"))

    assert ks.loc["x"].item() == pytest.approx(stats.ks_2samp(a, b).statistic)
    assert wd1.loc["x"].item() == pytest.approx(stats.wasserstein_distance(a, b))
    assert ks.loc["c"].item() == wd1.loc["c"].item() == 0.25


@pytest.mark.parametrize("metric", ["PSI", "KS", "WD1"])
def test_an_empty_side_gives_nan(data, metric):
    assert data.data_drift_test(sample_idx1=[], distance_metric=metric).table.isna().all().item()
