"""The sweeps against the black box, on every kind of model that can be read."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial.tabular._core import compiling

CALLS = [
    ("explain_pfi", {"n_repeats": 2}),
    ("explain_pdp", {"grid_resolution": 6}),
    ("explain_pdp", {"features": ("count", "smooth"), "grid_resolution": 5}),
    ("explain_ale", {"grid_resolution": 5}),
    ("explain_ale", {"features": ("rounded", "sparse"), "grid_resolution": 4}),
    ("explain_hstatistic", {"grid_resolution": 3, "percentiles": (0.1, 0.9)}),
    ("explain_lime", {}),
    ("explain_shap", {"baseline_dataset": "test", "baseline_sample_size": 70}),
]


def assert_paths_agree(suite, force, calls, *, is_xgboost):
    for method, options in calls:
        fast, slow = (
            force(path, getattr(suite, method), **options) for path in ("trees", "black-box")
        )
        assert (fast.notes["path"], slow.notes["path"]) == ("trees", "black box"), fast.notes
        tolerance = 1e-5 if is_xgboost else 1e-10
        if method == "explain_pfi" and is_xgboost:
            # Rounding to float32 can tie two scores, which moves AUC by half a pair.
            tolerance = 3e-4
        pd.testing.assert_frame_equal(
            fast.table, slow.table, rtol=0, atol=tolerance, obj=f"{method}({options})"
        )


def test_every_method_on_every_model(case, case_name, make_suite, force, on_the_edges):
    rng = np.random.default_rng(0)
    X, y = on_the_edges(case, 150, rng)
    options = {"positive_label": 2} if "classes" in case_name else {}
    suite = make_suite(case.estimator, X, y, **options)
    assert_paths_agree(suite, force, CALLS, is_xgboost="xgboost" in case_name)


@settings(max_examples=18)
@given(
    name=st.sampled_from(["lightgbm", "xgboost", "histogram", "boosting", "forest", "extra-trees"]),
    seed=st.integers(1, 1000),
    n_rows=st.sampled_from([40, 511, 512, 513, 1100]),
    weighted=st.booleans(),
    calls=st.lists(st.sampled_from(CALLS), min_size=2, max_size=2),
)
def test_random_models_rows_and_weights(
    zoo, make_suite, force, on_the_edges, name, seed, n_rows, weighted, calls
):
    case, rng = zoo(name, seed), np.random.default_rng(seed)
    X, y = on_the_edges(case, n_rows, rng)
    weight = rng.choice([0, 0.5, 1, 7.3], n_rows) if weighted else None
    suite = make_suite(case.estimator, X, y, weight)
    assert_paths_agree(suite, force, calls, is_xgboost=name == "xgboost")


@pytest.mark.parametrize("name", ["lightgbm", "forest"])
def test_when_the_first_label_is_the_positive_one(zoo, make_suite, force, name):
    suite = make_suite(*zoo(name), positive_label=0)
    assert_paths_agree(suite, force, CALLS[:3], is_xgboost=False)


@pytest.mark.parametrize(
    ("name", "label"),
    [("lightgbm", 1), ("xgboost-sparse", 1), ("histogram", 0), ("histogram-classes", 1)],
)
def test_decision_functions(zoo, make_suite, force, name, label):
    suite = make_suite(*zoo(name), positive_label=label)
    calls = [(m, options | {"response_method": "decision_function"}) for m, options in CALLS[1:6]]
    assert_paths_agree(suite, force, calls, is_xgboost="xgboost" in name)


@pytest.mark.parametrize("name", ["lightgbm", "extra-trees"])
def test_threads_change_nothing(zoo, make_suite, force, on_the_edges, name):
    X, y = on_the_edges(zoo(name), 1600, np.random.default_rng(0))
    one, two = (make_suite(zoo(name).estimator, X, y, n_jobs=n_jobs) for n_jobs in (1, 2))
    for method, options in CALLS:
        tables = [force("trees", getattr(suite, method), **options).table for suite in (one, two)]
        pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_robustness_from_the_trees(zoo, make_suite, force):
    suite = make_suite(*zoo("lightgbm"))
    options = {"noise_levels": 0.3, "n_repeats": 3, "perturb_method": "quantile"}
    assert_paths_agree(suite, force, [("diagnose_robustness", options)], is_xgboost=False)


def test_each_kernel_has_one_signature(zoo, make_suite, force):
    for name in ("lightgbm-classes", "xgboost", "histogram", "forest"):
        suite = make_suite(*zoo(name), positive_label=1)
        for method, options in CALLS:
            force("trees", getattr(suite, method), **options)
        suite.explain_shap_values(sample_size=1)
        suite.explain_shap_values(method="path")
    kernels = [each for each in compiling._watcher.is_cached if "_trees." in each.__module__]
    assert [len(each.signatures) for each in kernels] == [1] * 10
