"""The memory that the interpret_* methods take, on wide data and on unpruned forests.

Each row runs in a process of its own, and checks that a row's terms add up to the model's output.
"""

import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from xgboost import XGBRegressor

from seatrial import DataSet, TestSuite
from seatrial.models import MoERegressor

TARGET_MB = 1000
WIDE_ROWS, FOREST_ROWS, FOREST_FEATURES = 5000, 5000, 12
TERMS = ("interpret_fi", "interpret_ei", "interpret_effects", "interpret_local_ei")
NETWORK = ("interpret_llm_summary", "interpret_llm_pc", "interpret_local_linear_fi")
WIDE = [
    ("Linear, and its residuals", LinearRegression(), ("diagnose_residual_interpret", *TERMS)),
    ("LightGBM, 100 trees", LGBMRegressor(verbose=-1, n_jobs=1), TERMS),
    ("XGBoost, 100 trees", XGBRegressor(n_jobs=1), TERMS),
    ("ReLU network, 100 units", MLPRegressor(max_iter=5, random_state=0), NETWORK),
    ("Mixture, 10 experts", MoERegressor(cluster_features=["x0", "x1"]), TERMS),
]


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def measure(model, methods, n_rows, n_features):
    """Return the peak before and after interpreting, the CPU time, and a forest's own size."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_features))).add_prefix("x")
    y = X["x0"] * X["x1"] + np.sin(2 * X["x2"]) + X["x3"] + rng.normal(size=n_rows)
    n_train = 4 * n_rows // 5
    data = DataSet()
    data.load_dataframe_train_test(X[:n_train].assign(y=y), X[n_train:].assign(y=y))
    suite = TestSuite(data, model.fit(X[:n_train], y[:n_train]))

    before, started = peak_mb(), time.process_time()
    for method in methods:
        local = getattr(suite, method)().value
    seconds = time.process_time() - started

    shares = [1.0]
    if isinstance(model, MoERegressor):
        shares = suite.interpret_local_moe_weights().value["Weight"]
    parts = local.values() if isinstance(model, MoERegressor) else [local]
    totals = [part["Intercept"] + sum(part["Importance"]) for part in parts]
    np.testing.assert_allclose(np.dot(shares, totals), model.predict(X[n_train:][:1]), atol=1e-4)
    states = [tree.tree_.__getstate__() for tree in getattr(model, "estimators_", [])]
    size = sum(state["nodes"].nbytes + state["values"].nbytes for state in states) / 1e6
    return before, peak_mb(), seconds, size


def apart(*arguments):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main():
    print("| Model on 200 features | Peak of the process, MB | Target | CPU seconds |")
    print("|---|---|---|---|")
    for name, model, methods in WIDE:
        _, peak, seconds, _ = apart(model, methods, WIDE_ROWS, 200)
        print(f"| {name} | {peak:.0f} | under {TARGET_MB:,} | {seconds:.1f} |", flush=True)

    print("\n| Unpruned trees | Model, MB | Added, MB | Added per MB of model | CPU seconds |")
    print("|---|---|---|---|---|")
    for n_trees in (125, 250, 500):
        forest = RandomForestRegressor(n_trees, max_features=3, random_state=0)
        methods = ("interpret_fi", "interpret_local_ei")
        before, peak, seconds, size = apart(forest, methods, FOREST_ROWS, FOREST_FEATURES)
        added = peak - before
        print(
            f"| {n_trees} | {size:.0f} | {added:.0f} | {added / size:.1f} | {seconds:.1f} |",
            flush=True,
        )
    print("\nTarget: what is added per MB of model does not rise with the number of trees.")


if __name__ == "__main__":
    main()
