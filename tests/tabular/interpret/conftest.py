import numpy as np
import pandas as pd
import pytest

from seatrial import DataSet, TestSuite


@pytest.fixture(scope="session")
def make_suite():
    """Fit an estimator on the first three quarters of the rows, and put it in a suite."""

    def make(estimator, X, y, weight=None, *, fit=True, **options):
        n_train = 3 * len(X) // 4
        data = DataSet("sample")
        data.load_dataframe(X.assign(**({} if weight is None else {"w": weight}), y=y))
        data.set_train_idx(np.arange(n_train))
        data.set_test_idx(np.arange(n_train, len(X)))
        if weight is not None:
            data.set_sample_weight("w")
        if fit:
            estimator.fit(X[:n_train], np.asarray(y)[:n_train])
        return TestSuite(data, estimator, **options)

    return make


@pytest.fixture(scope="session")
def loans():
    """400 rows of numbers in unlike units and of text, with a target for each task."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": rng.normal(50_000, 9_000, 400),
            "age": rng.integers(20, 70, 400),
            "ratio": rng.random(400),
            "city": rng.choice(["Bern", "Cork", "Oslo"], 400),
        }
    )
    signal = (
        (X["income"] - 50_000) / 9_000 * (1 + (X["age"] > 40))
        - 2 * X["ratio"]
        + (X["city"] == "Oslo")
        + rng.normal(0, 0.7, 400)
    ).to_numpy()
    targets = {
        "number": signal,
        "count": rng.poisson(np.exp(signal / 3)) + 0.5,
        "binary": np.where(signal > -0.5, "yes", "no"),
        "classes": np.array(["high", "low", "mid"])[np.digitize(signal, [-1.5, 0.5])],
    }
    return X, targets


@pytest.fixture(scope="session")
def total():
    """What a local result adds up to."""
    return lambda value: value["Intercept"] + sum(value["Importance"])


@pytest.fixture(scope="session")
def by_name():
    return lambda value, key="Importance": dict(zip(value["Name"], value[key], strict=True))
