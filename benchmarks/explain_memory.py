"""Measure the peak memory of the explain_* methods at their defaults.

    python benchmarks/explain_memory.py

Peaks are those of tracemalloc, which sees every array, the kernels' included. It also counts
room that is reserved and never touched, so resident memory grows by less. Tracing is slow:
this takes about five minutes.
"""

import copy
import os
import pickle
import sys
import tracemalloc

import numpy as np
from explain import load, make_table
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from seatrial import TestSuite

METHODS = ["pfi", "pdp", "ale", "hstatistic", "lime", "shap"]
LIMIT = 1000


def peaks(data, model, methods):
    """Return each method's peak in MB, with the reading of the model included."""
    found = {}
    for method in methods:
        tracemalloc.start()
        getattr(TestSuite(data, model), f"explain_{method}")()
        found[method] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    return found


def show(label, model, found):
    size = len(pickle.dumps(model)) / 1e6
    cells = [f"{found[method]:.0f}" if method in found else "" for method in METHODS]
    print(f"| {label} | {size:.0f} |", " | ".join(cells), "|", flush=True)
    return size


def fit(model, table):
    train = table.iloc[:-6000]
    return model.fit(train.drop(columns="y"), train["y"])


def main():
    os.environ["SEATRIAL_EXPLAIN_PATH"] = "trees"
    narrow, wide = make_table(12_000), make_table(12_000, 200)
    booster = fit(LGBMClassifier(n_estimators=300, n_jobs=1, verbose=-1), wide)
    forest = fit(RandomForestClassifier(500, random_state=0), narrow)
    forests = [copy.copy(forest) for _ in range(3)]
    for each, n_trees in zip(forests, (125, 250, 500), strict=True):
        each.estimators_, each.n_estimators = forest.estimators_[:n_trees], n_trees
    # Loading the kernels is left out.
    for warm_up in (LGBMClassifier(verbose=-1), RandomForestClassifier(1)):
        peaks(load(narrow), fit(warm_up, narrow), METHODS)

    print("| Peak MB | Model's own size |", " | ".join(METHODS), "|\n" + "|---" * 8 + "|")
    widest = 0
    # A black box's H on 200 features is ten billion predictions, so it is left out.
    for label, model, methods in (
        ("LightGBM, 200 features", booster, METHODS),
        (
            "Black box, 200 features",
            fit(LogisticRegression(max_iter=1000), wide),
            METHODS[:3] + METHODS[4:],
        ),
    ):
        found = peaks(load(wide), model, methods)
        show(label, model, found)
        widest = max(widest, *found.values())
    shares = []
    for each in forests:
        found = peaks(load(narrow), each, METHODS)
        size = show(f"Unpruned forest, {each.n_estimators} trees", each, found)
        shares.append(max(found.values()) / size)
    print(f"\nLargest on 200 features: {widest:.0f} MB; the target is under {LIMIT:,}.")
    print(f"Forests' peak over their own size: {np.round(shares, 2)}; it should not rise.")
    return int(widest >= LIMIT or shares[-1] > shares[0])


if __name__ == "__main__":
    sys.exit(main())
