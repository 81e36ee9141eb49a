"""Time explain_shap_values beside every exact peer, in CPU seconds on one thread.

    python benchmarks/shap_values.py [LightGBM] [XGBoost] [Forest] [memory]

It needs woodelf-explainer, and each part takes a minute or two.

Our clock covers building the suite, reading the model and making the figures, but not the DataSet
or loading the kernels. A peer's covers building its explainer. shap and the libraries explain some
of the rows, and woodelf some of a forest's trees; those times are scaled. A peer counts only if its
values are within 1e-4 of ours, as some work in float32.
"""

import contextlib
import copy
import io
import sys
import time
import tracemalloc
import warnings

# This comes first, since it limits the threads of the libraries below.
from explain import MODELS, make_table, timed  # isort: skip

import numpy as np
import shap
import xgboost
from woodelf import WoodelfExplainer

from seatrial import DataSet, TestSuite

# How many times quicker than woodelf, by the number of rows.
TARGETS = {"LightGBM": {5000: 10, 100_000: 6}}
SIZES = {"LightGBM": (5000, 100_000), "XGBoost": (5000, 100_000), "Forest": (5000,)}
METHODS = ("interventional", "path")
FOREST_TREES = 2
TOLERANCE, MOST_MEGABYTES = 1e-4, 1000


class Job:
    """One model and some rows. Each peer returns its seconds, and its largest gap from us."""

    def __init__(self, model, background, rows, method):
        self.model, self.method = model, method
        self.data = DataSet("synthetic")
        self.data.load_dataframe_train_test(background, rows)
        self.data.set_target("y")
        self.X = rows.drop(columns="y")
        self.background = background.drop(columns="y") if method == "interventional" else None
        self.is_forest = hasattr(model, "estimators_")

    def ours(self, model=None, n_jobs=None, **options):
        suite = TestSuite(self.data, self.model if model is None else model, n_jobs=n_jobs)
        return suite.explain_shap_values(method=self.method, **options).table.to_numpy()

    def woodelf(self, values):
        model, share = self.model, 1
        if self.is_forest:
            model, share = copy.copy(model), FOREST_TREES / model.n_estimators
            model.estimators_, model.n_estimators = model.estimators_[:FOREST_TREES], FOREST_TREES
            # It explains a forest's first class, and we the second.
            values = -self.ours(model)

        def explain():
            return WoodelfExplainer(model, self.background).shap_values(self.X, verbose=False)

        with contextlib.redirect_stdout(io.StringIO()):
            seconds, theirs = timed(explain)
        return seconds / share, gap(theirs, values)

    def shap(self, values):
        # Left to itself, shap would keep only 100 of the background rows.
        masker = self.background is not None and shap.maskers.Independent(self.background, 500)
        building, explainer = timed(lambda: shap.TreeExplainer(self.model, masker or None))
        n_rows = 25 if masker or self.is_forest else 250
        seconds, theirs = timed(
            lambda: explainer.shap_values(self.X[:n_rows], check_additivity=False)
        )
        return building + seconds * len(self.X) / n_rows, gap(theirs, values[:n_rows])

    def own(self, values):
        def explain(rows):
            if hasattr(self.model, "booster_"):
                return self.model.predict(rows, pred_contrib=True)
            return self.model.get_booster().predict(xgboost.DMatrix(rows), pred_contribs=True)

        seconds, theirs = timed(lambda: explain(self.X[:500]))
        return seconds * len(self.X) / 500, gap(theirs[:, :-1], values[:500])

    def peers(self):
        has_own = self.method == "path" and not self.is_forest
        return {"woodelf": self.woodelf, "shap": self.shap} | ({"own": self.own} if has_own else {})


def gap(theirs, ours):
    """Return the largest difference. A forest's peer may give the values of both classes."""
    theirs = np.asarray(theirs)
    return np.abs((theirs[..., 1] if theirs.ndim == 3 else theirs) - ours).max()


def compare(name, job):
    """Print one row of the table, and return whether it met its target."""
    job.ours(sample_size=10)
    runs = [timed(job.ours) for _ in range(1 if job.is_forest else 3)]
    seconds, values = np.median([run[0] for run in runs]), runs[0][1]
    found = {peer: run(values) for peer, run in job.peers().items()}
    exact = {peer: time for peer, (time, off) in found.items() if off <= TOLERANCE}
    cells = [name, job.method, f"{len(values):,}", f"{seconds:.2f}"]
    for peer in ("woodelf", "shap", "own"):
        theirs, off = found.get(peer, (None, 0))
        cells.append(
            f"{theirs:,.1f}{f' (off by {off:.2g})' * (peer not in exact)}" if theirs else ""
        )
    cells.append(f"{min(exact.values()) / seconds:.1f}" if exact else "VALUES DIFFER")
    target = TARGETS.get(name, {}).get(len(values))
    is_met = bool(exact) and (not target or exact.get("woodelf", 0) >= target * seconds)
    cells.append(f"{target}, {'met' if is_met else 'MISSED'}" if target else "")
    print("|", " | ".join(cells), "|", flush=True)
    return is_met


def report_threads(job):
    one, two = (timed(lambda n=n: job.ours(n_jobs=n), time.perf_counter) for n in (1, 2))
    is_same = np.array_equal(one[1], two[1])
    print(f"\nLightGBM, {len(job.X):,} rows, wall clock: {one[0]:.2f} s on one thread, ", end="")
    print(f"and {two[0]:.2f} s on two. Same result: {is_same}.")
    return is_same


def report_memory(job):
    """Print tracemalloc's peak, which also counts room that is reserved and never touched."""
    job.ours(sample_size=10)
    suite, peaks = TestSuite(job.data, job.model), []
    for method, options in (("shap_values", {}), ("reason_codes", {"favorable_label": 0})):
        tracemalloc.start()
        result = getattr(suite, f"explain_{method}")(**options)
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        peaks.append((peak - held) / 1e6)
        print(f"\nexplain_{method}, {len(result.table):,} rows: {peaks[-1]:.0f} MB at the ", end="")
        print(f"peak, beyond the table and a result of {held / 1e6:.0f} MB.", flush=True)
    return max(peaks) < MOST_MEGABYTES


def main(names):
    warnings.simplefilter("ignore")
    train, fresh = make_table().iloc[:-6000], make_table(100_000)

    def fit(name):
        return MODELS[name].fit(train.drop(columns="y"), train["y"])

    print("| Model | Method | Rows | seatrial, s | woodelf, s | shap, s | Its own, s ", end="")
    print("| Ratio to the fastest | Target, to woodelf |\n" + "|---" * 9 + "|")
    met, models = [], {name: fit(name) for name in names if name != "memory"}
    for name, model in models.items():
        for size in SIZES[name]:
            met += [compare(name, Job(model, train[:500], fresh[:size], each)) for each in METHODS]
    if "LightGBM" in models:
        met.append(report_threads(Job(models["LightGBM"], train[:500], fresh, METHODS[0])))
    if "memory" in names:
        met.append(report_memory(Job(fit("LightGBM"), train[:500], make_table(10**6), METHODS[0])))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or [*SIZES, "memory"]))
