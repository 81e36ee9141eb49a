import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from seatrial import DataSet, TestSuite

GROUPS = {"g": {"feature": "sex", "protected": 0, "reference": 1}}
RF = {"cluster_method": "rf", "n_estimators": 2, "n_clusters": 2}
FORESTS = {"mi_n_estimators": 2, "geometry_num_trees": 2, "geometry_max_iters": 0, "min_count": 0}


def suite_of(n_rows, **options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    frame["sex"], frame["y"] = rng.integers(2, size=(2, n_rows))
    data = DataSet()
    data.load_dataframe_train_test(frame[:100], frame)
    return TestSuite(data, DummyClassifier().fit(data.x, data.y.ravel()), **options)


@pytest.fixture(scope="module")
def large():
    return suite_of(40_000)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("diagnose_slicing_accuracy", {"bins": 10**9}),
        ("diagnose_slicing_accuracy", {"features": ("a", "b"), "bins": 10_000}),
        ("diagnose_slicing_accuracy", {"method": "auto-xgb1", "n_estimators": 10**9}),
        ("diagnose_robustness", {"n_repeats": 10**9}),
        ("diagnose_robustness", {"n_repeats": 10_000}),
        ("compare_robustness", {"noise_levels": np.linspace(0, 1, 1000)}),
        ("diagnose_slicing_robustness", {"n_repeats": 10_000}),
        ("diagnose_resilience", {"alphas": np.linspace(0.1, 1, 7000)}),
        ("diagnose_residual_cluster", {"n_estimators": 10**9}),
        ("diagnose_residual_cluster", {"n_estimators": 10_000}),
        ("diagnose_residual_cluster", {"n_clusters": 20_000}),
        ("diagnose_residual_cluster", {"cluster_method": "rf", "sample_size": 20_001}),
        ("diagnose_weakness_region", {"bins": 101}),
        ("diagnose_weakness_region", {"mi_n_estimators": 10**9}),
        ("diagnose_weakness_region", {"geometry_num_trees": 10**9}),
        ("diagnose_weakness_region", {"geometry_n_estimators": 10**9}),
        ("diagnose_mitigate_unfair_binning", {"group_config": GROUPS, "bins": 10**9}),
        ("diagnose_mitigate_unfair_thresholding", {"group_config": GROUPS, "proba_cutoff": 10**9}),
    ],
)
def test_too_large_a_call_is_refused_before_the_memory_is_taken(large, method, arguments):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"the limit with TestSuite\(\.\.\., max_size="):
            getattr(large, method)(**arguments)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore:.*distinct clusters")
@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("diagnose_slicing_accuracy", {"features": "a", "bins": 12}),
        ("diagnose_slicing_accuracy", {"features": ("a", "b"), "bins": 10}),
        ("diagnose_robustness", {"n_repeats": 11}),
        ("diagnose_residual_cluster", {**RF, "sample_size": 500}),
        ("diagnose_weakness_region", {**FORESTS, "bins": 4, "geometry_n_estimators": 2}),
        ("diagnose_mitigate_unfair_thresholding", {"group_config": GROUPS, "proba_cutoff": 12}),
    ],
)
def test_a_refusal_names_the_least_max_size_that_allows_the_call(method, arguments):
    suite = suite_of(500, max_size=1)
    for _ in range(2):  # A second limit may lie behind the first.
        try:
            getattr(suite, method)(**arguments)
        except ValueError as error:
            suite.max_size = int(re.search(r"max_size=(\w+)", str(error))[1])
        else:
            break

    assert getattr(suite, method)(**arguments).func == method
    assert suite.max_size > 1
    suite.max_size -= 1
    with pytest.raises(ValueError, match="and the limit is"):
        getattr(suite, method)(**arguments)


def test_segments_are_counted_over_all_the_features_of_a_call():
    rng = np.random.default_rng(0)
    data = DataSet()
    data.load_dataframe(np.c_[rng.normal(size=(20, 11)), np.arange(20) % 2])
    suite = TestSuite(data, DummyClassifier().fit(data.x, data.y.ravel()))

    with pytest.raises(ValueError, match="'X0' and 10 other features makes 110,000 segments"):
        suite.diagnose_slicing_accuracy(dataset="main", bins=10_000)


def test_a_sample_size_beyond_the_rows_costs_only_the_rows():
    result = suite_of(200).diagnose_residual_cluster(**RF, sample_size=10**9)

    assert result.table["Size"].sum() == 200


def test_a_drift_test_takes_max_size_itself():
    data = suite_of(50).get_dataset()
    data.set_active_features("sex")

    with pytest.raises(ValueError, match=r"data_drift_test\(\.\.\., max_size=2_001\)"):
        data.data_drift_test(psi_bins=10_001)
    assert len(data.data_drift_test(psi_bins=10_001, max_size=2_001).table) == 2


@pytest.mark.parametrize("max_size", [0, 2.5, None, "2GB"])
def test_max_size_is_a_whole_number(max_size):
    with pytest.raises(ValueError, match="max_size="):
        TestSuite(max_size=max_size)
