"""Which path runs, what it says, and how kernels are compiled."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from seatrial.tabular._explain import sweeps

SMALL = {"n_estimators": 5, "verbose": -1, "n_jobs": 1}


class Shifted(LGBMClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X + 0.1)


@pytest.mark.parametrize(
    ("estimator", "options", "reason"),
    [
        (LogisticRegression(), {}, "LogisticRegression is not a tree model"),
        (make_pipeline(PCA(), LGBMClassifier(**SMALL)), {}, "PCA may mix columns"),
        (Shifted(**SMALL), {}, "do not give its own predictions"),
        (LGBMClassifier(**SMALL, sigmoid=2), {"response_method": "decision_function"}, "decision"),
    ],
)
def test_the_black_box_takes_over_and_says_why(
    normal, make_suite, force, estimator, options, reason
):
    X = normal(200, "ab")
    suite = make_suite(estimator.fit(X, X.a > X.b), X, X.a > X.b)
    result = force("trees", suite.explain_pdp, "a", **options)
    assert result.notes["path"] == "black box"
    assert reason in result.notes["reason"]
    assert result.table.equals(force("black-box", suite.explain_pdp, "a", **options).table)


@pytest.fixture(scope="module")
def large(normal):
    X = normal(3000, "abcdefghijkl")
    return LGBMRegressor(**SMALL | {"n_estimators": 60}).fit(X, X.a * X.b + X.sum(axis=1)), X


def test_a_large_job_reads_the_trees_in_place_of_calling_the_model(large, make_suite, monkeypatch):
    suite, sizes, predict = make_suite(*large), [], LGBMRegressor.predict

    def counted(model, X, **options):
        sizes.append(len(X))
        return predict(model, X, **options)

    monkeypatch.setattr(LGBMRegressor, "predict", counted)
    assert suite.explain_hstatistic().notes["path"] == "trees"
    assert suite.explain_shap().notes["path"] == "trees"
    # Only to check the readings. As a black box, either job would take far more rows.
    assert 0 < sum(sizes) < 10 * len(large[1])


def test_a_small_job_calls_the_model(large, make_suite):
    notes = make_suite(*large).explain_pdp("a", sample_size=100).notes
    assert notes["path"] == "black box"
    assert "too small" in notes["reason"]


@pytest.mark.parametrize("name", ["lightgbm", "extra-trees"])
def test_working_in_small_pieces_changes_nothing(zoo, make_suite, force, monkeypatch, name):
    estimator, X, y = zoo(name)
    suite = make_suite(estimator, pd.concat([X] * 3), np.tile(y, 3))
    methods = suite.explain_pfi, suite.explain_hstatistic, suite.explain_lime
    whole = [force("trees", method).table for method in methods]
    monkeypatch.setattr(sweeps, "_NUMBERS_AT_ONCE", 1)
    for method, expected in zip(methods, whole, strict=True):
        pd.testing.assert_frame_equal(force("trees", method).table, expected, rtol=0, atol=1e-12)


def test_shap_on_many_features_and_many_patterns(normal, make_suite, force):
    X = normal(600, [f"x{j}" for j in range(70)])
    options = SMALL | {"n_estimators": 150, "min_child_samples": 2}
    suite = make_suite(LGBMClassifier(**options).fit(X, X.sum(axis=1) > 0), X)
    fast, slow = (
        force(p, suite.explain_shap, baseline_sample_size=3) for p in ("trees", "black-box")
    )
    assert fast.notes["path"] == "trees"
    np.testing.assert_allclose(fast.value["Effect"], slow.value["Effect"], rtol=0, atol=1e-10)


def test_an_unknown_path_is_refused(large, make_suite, force):
    with pytest.raises(ValueError, match="SEATRIAL_EXPLAIN_PATH='tree'"):
        force("tree", make_suite(*large).explain_lime)


def run_python(tmp_path, code, **environment):
    script = tmp_path / "script.py"
    if not script.exists():
        script.write_text(textwrap.dedent(code))
    done = subprocess.run(
        [sys.executable, script], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


ONE_KERNEL = """
    from seatrial.tabular._core.compiling import kernel

    @kernel
    def double(x):
        return 2 * x

    print(double(21))
"""


def test_a_kernel_is_compiled_once_and_says_so(tmp_path):
    cache = str(tmp_path / "cache")
    first, second = (run_python(tmp_path, ONE_KERNEL, NUMBA_CACHE_DIR=cache) for _ in range(2))
    assert first.stdout == second.stdout == "42\n"
    assert "compiling" in first.stderr
    assert second.stderr == ""


def test_a_kernel_runs_where_nothing_can_be_written(tmp_path):
    # No folder can be made below a file, even by root.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked / "below"))
    done = run_python(tmp_path, ONE_KERNEL, **places)
    assert done.stdout == "42\n"
    assert "Set NUMBA_CACHE_DIR" in done.stderr


def test_a_job_too_small_to_repay_compiling_does_not_compile(tmp_path):
    code = """
        import sys
        import numpy as np, pandas as pd
        from sklearn.ensemble import HistGradientBoostingRegressor
        from seatrial import DataSet, TestSuite

        X = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), columns=list("abc"))
        data = DataSet("rows")
        data.load_dataframe(X.assign(y=X.a))
        suite = TestSuite(data, HistGradientBoostingRegressor(max_iter=40).fit(X, X.a))
        suite.explain_pdp("a", dataset="main", sample_size=100)
        print("numba" in sys.modules, suite.explain_pdp(dataset="main").notes["reason"])
    """
    done = run_python(tmp_path, code, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert done.stdout.startswith("False")
    assert "too small to repay compiling" in done.stdout
    assert "compiling" not in done.stderr
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_column_wise_steps_run_once_with_the_same_result(zoo, make_suite, force, kind):
    pipeline, X, y = zoo("lightgbm-one-hot")
    suite = make_suite(make_pipeline(clone(pipeline[0]), kind()).fit(X, y), X[:50], y[:50])
    for method in (
        suite.explain_pfi,
        suite.explain_ale,
        suite.explain_hstatistic,
        suite.explain_shap,
    ):
        quick, plain = method(), force("black-box", method)
        assert "ran once" in quick.notes["reason"]
        assert "ran once" not in plain.notes["reason"]
        pd.testing.assert_frame_equal(quick.table, plain.table, rtol=0, atol=1e-12)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_the_trees_do_not_answer_for_a_row_that_the_model_refuses(zoo, make_suite, force, value):
    estimator, X, y = zoo("boosting")
    X = X.assign(smooth=X["smooth"].mask(X.index == 399, value))
    with pytest.raises(ValueError, match="could not predict"):
        force("trees", make_suite(estimator, X, y).explain_pdp, "rounded")
