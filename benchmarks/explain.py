"""Time the explain_* methods beside their peers, in CPU seconds on one thread.

    python benchmarks/explain.py [MODEL ...]

Our clock covers building the suite and reading the model, but not the DataSet or compilation.
A slow peer does part of the job and is scaled by its number of predictions. A time counts only
if the values agree: to 1e-6, or within sampling error for PFI and Kernel SHAP.

Each job is set beside the fastest exact peer that we know. woodelf and shap's TreeExplainer are
exact only on the margin, so those rows ask us for the margin too. On a booster's probabilities
nothing quicker than brute force is exact. woodelf is left out for the forest's partial dependence:
it did not finish two such trees in a minute. shap_values.py times the SHAP values of all rows.
"""

import itertools
import logging
import os
import sys
import time
import warnings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import shap  # noqa: E402
from lightgbm import LGBMClassifier  # noqa: E402
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier  # noqa: E402
from sklearn.inspection import partial_dependence, permutation_importance  # noqa: E402
from sklearn.neural_network import MLPClassifier  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import StandardScaler  # noqa: E402
from woodelf.pdp import woodelf_pdp, woodelf_pdp_joint  # noqa: E402
from xgboost import XGBClassifier  # noqa: E402

from seatrial import DataSet, TestSuite  # noqa: E402

MODELS = {
    "LightGBM": LGBMClassifier(n_estimators=300, num_leaves=31, n_jobs=1, verbose=-1),
    "XGBoost": XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.1, n_jobs=1),
    "HGB": HistGradientBoostingClassifier(max_iter=300, early_stopping=False, random_state=0),
    "Forest": RandomForestClassifier(100, min_samples_leaf=10, random_state=0),
    "MLP": make_pipeline(StandardScaler(), MLPClassifier((64, 32), max_iter=10, random_state=0)),
}
# How many times quicker than the peer each job should be.
TARGETS = {
    "LightGBM": {"PFI": 60, "All PDPs": 170, "H, 253 pairs": 1500, "SHAP": 80},
    "XGBoost": {"PFI": 16, "All PDPs": 43, "H, 253 pairs": 560, "SHAP": 19},
    "HGB": {"PFI": 53, "All PDPs": 212, "H, 253 pairs": 1360, "SHAP": 78},
    "Forest": {"PFI": 11, "All PDPs": 92, "H, 253 pairs": 2480, "SHAP": 5},
    "MLP": {"PFI": 1.2, "All PDPs": 1.2},
}
ON_THE_MARGIN = dict.fromkeys(["All PDPs, margin", "H, 253 pairs, margin"])
for booster in ("LightGBM", "XGBoost", "HGB"):
    TARGETS[booster] |= ON_THE_MARGIN
TARGETS["Forest"]["SHAP, exact"] = None
MARGIN = {"response_method": "decision_function"}
WHOLE_RANGE = {"percentiles": (0, 1), "verbose": False}
BRUTE = {"method": "brute", "percentiles": (0, 1)}


def make_table(n_rows=30_000, n_features=23):
    """Return a binary problem with five columns of whole numbers, and some interactions."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    X[:, 1:6] += 0.6 * X[:, :1]
    X[:, 6:10] = np.exp(X[:, 6:10] / 2)
    X[:, -5:] = rng.integers(0, [2, 4, 7, 12, 60], size=(n_rows, 5))
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    log_odds = Z @ rng.normal(0, 0.3, n_features) + Z[:, 0] * Z[:, -4] + np.sin(2 * Z[:, 2])
    log_odds += 0.5 * Z[:, 7] * Z[:, 11] - 1
    table = pd.DataFrame(X, columns=[f"x{j}" for j in range(n_features)])
    return table.assign(y=(log_odds + rng.logistic(size=n_rows) > 0).astype(int))


def load(table):
    """Hold out exactly the rows that the defaults use, so that a peer can be given the same."""
    data = DataSet("synthetic")
    data.load_dataframe_train_test(table.iloc[:-6000], table.iloc[-5000:])
    data.set_raw_extra_data("background", table.iloc[:500])
    return data


def timed(call, clock=time.process_time):
    started = clock()
    result = call()
    return clock() - started, result


class Trial:
    """One model. Each job returns the peer's seconds, ours, and whether the values agree."""

    def __init__(self, model, table):
        self.model, self.data = model, load(table)
        features = table.drop(columns="y")
        self.X, self.y = features.iloc[-5000:], table["y"].iloc[-5000:]
        self.background = features.iloc[:500]
        self.is_quick = hasattr(model, "steps")

    def ours(self, method, *, n_jobs=None, clock=time.process_time, **options):
        """Return the median time of fresh suites, after one run that loads the kernels."""

        def call():
            return getattr(TestSuite(self.data, self.model, n_jobs=n_jobs), method)(**options)

        result = call()
        return np.median([timed(call, clock)[0] for _ in range(3)]), result

    def pfi(self):
        seconds, result = self.ours("explain_pfi")
        repeats = 10 if self.is_quick else 2
        options = {"scoring": "roc_auc", "n_repeats": repeats, "random_state": 0}
        peer, theirs = timed(lambda: permutation_importance(self.model, self.X, self.y, **options))
        suite = TestSuite(self.data, self.model)
        singles = [suite.explain_pfi(n_repeats=1, random_state=s).value["Raw"] for s in range(12)]
        error = np.std(singles, axis=0, ddof=1) * np.sqrt(1 / 10 + 1 / repeats)
        agree = np.abs(theirs.importances_mean - result.value["Raw"]) <= 5 * error
        d = self.X.shape[1]
        return peer * (1 + 10 * d) / (1 + repeats * d), seconds, agree.all()

    def pdp(self):
        seconds, result = self.ours("explain_pdp")
        names = list(self.X) if self.is_quick else ["x0", "x20"]
        peer, theirs = timed(lambda: [self.dependence([name], 20) for name in names])
        agree = all(
            np.allclose(each["average"][0], result.value[name]["Effect"], rtol=0, atol=1e-6)
            for name, each in zip(names, theirs, strict=True)
        )
        done = sum(each["average"].size for each in theirs)
        return peer * len(result.table) / done, seconds, agree

    def h_statistic(self):
        seconds, result = self.ours("explain_hstatistic")
        pair = ["x0", "x19"]
        peer, theirs = timed(lambda: [self.dependence(f, 10) for f in (pair, pair[:1], pair[1:])])
        joint, first, second = (each["average"][0] for each in theirs)
        j, k = (
            np.abs(self.X[[name]].to_numpy() - grid).argmin(axis=1)
            for name, grid in zip(pair, theirs[0]["grid_values"], strict=True)
        )
        expected = np.var(joint[j, k] - first[j] - second[k]) / np.var(joint[j, k])
        sizes = self.X.nunique().clip(upper=10)
        whole = sizes.sum() + sum(a * b for a, b in itertools.combinations(sizes, 2))
        agree = abs(expected - result.value["x0"]["x19"]) < 1e-6
        return peer * whole / (joint.size + first.size + second.size), seconds, agree

    def shap(self):
        seconds, result = self.ours("explain_shap", baseline_dataset="background")

        def probability(rows):
            return self.model.predict_proba(pd.DataFrame(rows, columns=self.X.columns))[:, 1]

        def explain():
            explainer = shap.KernelExplainer(probability, self.background.to_numpy())
            return explainer.shap_values(self.X.iloc[0].to_numpy(), l1_reg=0, silent=True)

        peer, theirs = timed(explain)
        # Two runs of the peer itself differ by up to 0.006.
        return peer, seconds, np.abs(theirs - result.value["Effect"]).max() < 0.01

    def margin_pdp(self):
        seconds, result = self.ours("explain_pdp", **MARGIN)
        peer, (curves, _) = timed(lambda: woodelf_pdp(self.model, self.X, k=20, **WHOLE_RANGE))
        # Its grids are ours where a feature has many values, and its curves are centred.
        gaps = [curves[name] - result.value[name]["Effect"] for name in self.X.columns[:-5]]
        return peer, seconds, np.ptp(gaps, axis=1).max() < 1e-5

    def margin_h_statistic(self):
        """The peer gives only the joint dependences, which are nearly all of the work."""
        seconds, _ = self.ours("explain_hstatistic", **MARGIN)
        peer, found = timed(lambda: woodelf_pdp_joint(self.model, self.X, k=10, **WHOLE_RANGE))
        pair, suite = ("x7", "x11"), TestSuite(self.data, self.model)
        ours = suite.explain_pdp(pair, grid_resolution=10, **MARGIN).value["Effect"]
        return peer, seconds, np.ptp(found[0][pair].reshape(10, 10).T - ours) < 1e-5

    def tree_shap(self):
        seconds, result = self.ours("explain_shap", baseline_dataset="background")
        masker = shap.maskers.Independent(self.background, len(self.background))
        peer, theirs = timed(lambda: shap.TreeExplainer(self.model, masker).shap_values(self.X[:1]))
        return peer, seconds, np.abs(theirs[0, :, 1] - result.value["Effect"]).max() < 1e-6

    def dependence(self, names, resolution):
        return partial_dependence(self.model, self.X, names, grid_resolution=resolution, **BRUTE)


JOBS = {
    "PFI": (Trial.pfi, "scikit-learn"),
    "All PDPs": (Trial.pdp, "scikit-learn, brute force"),
    "H, 253 pairs": (Trial.h_statistic, "scikit-learn, brute force"),
    "SHAP": (Trial.shap, "KernelExplainer"),
    "All PDPs, margin": (Trial.margin_pdp, "woodelf"),
    "H, 253 pairs, margin": (Trial.margin_h_statistic, "woodelf"),
    "SHAP, exact": (Trial.tree_shap, "TreeExplainer"),
}


def compare(name, trial):
    """Print a model's rows of the table, and return whether all met their targets."""
    met = []
    for job, target in TARGETS[name].items():
        run, peer_name = JOBS[job]
        peer, ours, agree = run(trial)
        met.append(agree and peer / ours >= (target or 0))
        verdict = (
            "VALUES DIFFER" if not agree else "MISSED" if not met[-1] else "met" * bool(target)
        )
        figures = f"{peer:.2f}", f"{ours:.3f}", f"{peer / ours:,.1f}"
        cells = name, job, peer_name, *figures, target or ""
        print("|", " | ".join(map(str, cells)), "|", verdict, "|", flush=True)
    return all(met)


def report_threads(trial):
    print("\n| LightGBM, wall-clock seconds | One thread | Two | Same result |\n|---|---|---|---|")
    for method in ("explain_pfi", "explain_pdp", "explain_hstatistic", "explain_shap"):
        one, two = (trial.ours(method, n_jobs=n, clock=time.perf_counter) for n in (1, 2))
        print(f"| {method} | {one[0]:.3f} | {two[0]:.3f} | {one[1].table.equals(two[1].table)} |")


def main(names):
    warnings.simplefilter("ignore")
    logging.getLogger("shap").setLevel(logging.ERROR)
    table = make_table()
    train = table.iloc[:-6000]
    print("| Model | Job | Peer | Peer, s | Ours, s | Ratio | Target | |\n" + "|---" * 8 + "|")
    trials, met = {}, []
    for name in names:
        trials[name] = Trial(MODELS[name].fit(train.drop(columns="y"), train["y"]), table)
        met.append(compare(name, trials[name]))
    if "LightGBM" in trials:
        report_threads(trials["LightGBM"])
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(MODELS)))
