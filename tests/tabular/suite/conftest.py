import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from seatrial import DataSet, TestSuite

QUICK = {
    "diagnose_weakness_region": {
        "bins": 3,
        "min_count": 5,
        "geometry_num_trees": 3,
        "geometry_max_iters": 2,
        "mi_n_estimators": 4,
        "mi_n_splits": 2,
        "top_n_features": 2,
    },
    "residual_cluster": {"n_estimators": 8, "n_clusters": 3},
    "robustness": {"n_repeats": 2, "perturb_method": "quantile"},
    "reliability": {"max_depth": 1},
}


@pytest.fixture(scope="session")
def make_suite():
    """Return a function that splits a frame in two halves and puts models on them."""

    def make(frame, model=None, models=None, *, weight=None, inactive=None, **options):
        data = DataSet("sample")
        data.load_dataframe_train_test(frame[: len(frame) // 2], frame[len(frame) // 2 :])
        data.set_target("y")
        data.set_sample_weight(weight)
        data.set_inactive_features(inactive)
        return TestSuite(data, model, models, **options)

    return make


@pytest.fixture(scope="session")
def quick_call():
    """Return a function that calls any diagnosis or comparison, with small auxiliary models."""

    def call(suite, method, *, feature, groups, **arguments):
        if "fair" in method:
            arguments["group_config"] = groups
        if "slicing" in method or method == "diagnose_residual_analysis":
            arguments.setdefault("features", feature)
        for topic, settings in QUICK.items():
            if topic in method:
                arguments = settings | arguments
        return getattr(suite, method)(**arguments)

    return call


@pytest.fixture(scope="session")
def loans():
    """Rows with two groups, a weight and a column with holes, and a logistic model of them."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["a", "b"])
    frame["sex"] = rng.choice(["F", "M"], 1200)
    frame["a"] += frame["sex"] == "M"
    frame["holed"] = frame["b"].mask(rng.random(1200) < 0.1) ** 2
    frame["w"] = rng.uniform(0.2, 3, 1200)
    frame["y"] = (frame["a"] - frame["b"] + rng.logistic(size=1200) > 0.5).astype(int)
    return frame, LogisticRegression().fit(frame[["a", "b"]][:600], frame["y"][:600])


@pytest.fixture(scope="session")
def noisy():
    """Return a function that gives rows whose noise is `sd(frame)`, and their linear model."""

    def make(sd, n=4000, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(n, 4)), columns=[*"abcd"])
        y = 2 * X["a"] - X["c"] + sd(X) * rng.normal(size=n)
        return X.assign(y=y), LinearRegression().fit(X[: n // 2], y[: n // 2])

    return make
