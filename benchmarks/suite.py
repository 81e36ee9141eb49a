"""Time slicing against pandas with scikit-learn, and every diagnosis on the Taiwan credit data.

Run ``python benchmarks/suite.py``. The second table needs ``taiwan_credit.csv.gz`` in the folder
that SEATRIAL_DATA names. Times are CPU seconds on one thread.
"""

import os
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from seatrial import DataSet, TestSuite

N_TEST, N_TRAIN, N_FEATURES, N_INTEGER = 1_000_000, 24_000, 23, 5
SLICING_TARGET = 20
GROUPS = {"Sex": {"feature": "SEX", "protected": 2, "reference": 1}}


def timed(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def synthetic(n_rows, rng):
    columns = {f"x{j}": rng.standard_normal(n_rows) for j in range(N_FEATURES - N_INTEGER)}
    columns |= {f"k{j}": rng.integers(0, 12, n_rows) for j in range(N_INTEGER)}
    frame = pd.DataFrame(columns)
    margin = frame["x0"] - 0.5 * frame["x1"] * frame["x2"] + 0.1 * frame["k0"] - 1.5
    return frame.assign(y=(rng.random(n_rows) < 1 / (1 + np.exp(-margin))).astype(int))


def slice_with_pandas(model, test):
    X = test.drop(columns="y")
    scored = pd.DataFrame({"y": test["y"], "p": model.predict_proba(X)[:, 1]})
    scores = {}
    for name, column in X.items():
        edges = np.linspace(column.min(), column.max(), 11)
        segments = pd.cut(column, [*edges[:-1], np.inf], right=False, labels=edges[:-1])
        for low, rows in scored.groupby(segments):
            both_classes = 0 < rows["y"].mean() < 1
            scores[name, low] = roc_auc_score(rows["y"], rows["p"]) if both_classes else np.nan
    return scores


def slicing():
    rng = np.random.default_rng(0)
    train, test = synthetic(N_TRAIN, rng), synthetic(N_TEST, rng)
    model = LogisticRegression().fit(train.drop(columns="y"), train["y"])
    data = DataSet("synthetic")
    data.load_dataframe_train_test(train, test)

    def ours():
        return TestSuite(data, model).diagnose_slicing_accuracy()

    ours()  # Compiles the kernels, or loads them.
    runs = [timed(ours)[0] for _ in range(3)]
    theirs, expected = timed(lambda: slice_with_pandas(model, test))
    found = {(s["Feature"], s["Segment_Info"][0]): s["AUC"] for s in ours().value if s["Size"]}
    if found.keys() != expected.keys():
        sys.exit("The slices differ.")
    np.testing.assert_allclose([found[key] for key in expected], [*expected.values()], atol=1e-9)

    seconds = float(np.median(runs))
    print("| Job | pandas and scikit-learn | seatrial | Ratio | Target |\n|---|---|---|---|---|")
    print(
        f"| AUC of {len(found)} slices of {N_FEATURES} features, {N_TEST:,} rows | {theirs:.2f} s "
        f"| {seconds:.2f} s | {theirs / seconds:.1f} | {SLICING_TARGET} |"
    )
    return theirs / seconds >= SLICING_TARGET


def default_calls():
    """Yield each method's name, and only the arguments that have no usable default."""
    for name in dir(TestSuite):
        if name.startswith(("diagnose_", "compare_")):
            arguments = {"group_config": GROUPS} if "fair" in name else {}
            if name.startswith("compare_slicing") or name == "diagnose_residual_analysis":
                arguments["features"] = "LIMIT_BAL"
            yield name, arguments


def every_method(path):
    table = pd.read_csv(path).drop(columns="ID")
    data = DataSet("Taiwan credit")
    data.load_dataframe(table)
    data.set_random_split()
    X, y = pd.DataFrame(data.train_x, columns=data.feature_names), data.train_y.ravel()
    models = [
        LGBMClassifier(verbose=-1, n_jobs=1).fit(X, y),
        make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y),
    ]
    print("\n| Method, on Taiwan credit | Time | Target |\n|---|---|---|")
    met = True
    for name, arguments in default_calls():
        method = getattr(TestSuite(data, models[0], models), name)
        seconds, _ = timed(partial(method, **arguments))
        limit = 60 if name == "diagnose_weakness_region" else 10
        print(f"| `{name}` | {seconds:.2f} s | under {limit} s |", flush=True)
        met &= seconds < limit
    return met


def main():
    warnings.filterwarnings("ignore", message="Normal noise")
    taiwan = Path(os.environ.get("SEATRIAL_DATA", "."), "taiwan_credit.csv.gz")
    with threadpool_limits(1):
        met = slicing()
        if taiwan.exists():
            met &= every_method(taiwan)
        else:
            print(f"\n{taiwan} is absent, so the methods were not timed.")
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
