"""How often `test_solver_optimum` names a wrong solver, and how often a sound one.

python benchmarks/bench_wrong.py [SEED]

Each problem is a loss and a penalty. Its solvers are all proximal gradient descent, with one line
changed.
"""

import collections
import sys
import tempfile
from pathlib import Path

import seatrial

# The loss of the predictions p, its derivative, and the weight of the L1 term in the penalty.
PROBLEMS = {
    "lasso": ("(p - y) ** 2 / 2", "p - y", 1.0),
    "logistic ridge": ("np.logaddexp(0, -np.sign(y) * p)", "expit(p) - (y > 0)", 0.0),
    "Huber elastic net": ("huber(1, p - y)", "np.clip(p - y, -1, 1)", 0.5),
}
# What each does before its loop, and after each step.
SOUND = {
    "plain": ("pass", "pass"),
    "accelerated": ("pass", "z = w + k / (k + 3) * (w - before)"),
    "slow": ("step /= 1e4", "pass"),
    "noisy": ("pass", "z = w + 0.03 * rng.normal(size=len(w))"),
    "far start": ("z = w = 100 * rng.normal(size=len(w))", "pass"),
    "single precision": ("pass", "z = w = w.astype('float32')"),
}
WRONG = {
    "penalty doubled": ("reg *= 2", "pass"),
    "penalty 20% high": ("reg *= 1.2", "pass"),
    "parameter written in": ("reg = 0.1", "pass"),
    "half the rows dropped": ("X, y = X[:50], y[:50]", "pass"),
    "5% of the rows dropped": ("X, y = X[:95], y[:95]", "pass"),
    "unasked constraint": ("pass", "z = w = np.maximum(w, 0)"),
}

HEAD = """
import numpy as np
from scipy.special import expit, huber
from seatrial.bench import BaseDataset, BaseObjective, BaseSolver
"""
DATASET = """
class Dataset(BaseDataset):
    name = "simulated"

    def get_data(self):
        rng = np.random.default_rng({seed})
        X = rng.normal(size=(100, 20)) + rng.normal(size=(100, 1))
        return dict(X=X, y=X[:, :6] @ [2, -2, 1, -1, 0.5, -0.5] + rng.normal(size=100))
"""
OBJECTIVE = """
class Objective(BaseObjective):
    name = "penalised"
    parameters = dict(reg=[0.1, 0.02])

    def set_data(self, X, y):
        self.X, self.y = X, y

    def get_objective(self):
        return dict(X=self.X, y=self.y, reg=self.reg)

    def evaluate_result(self, w):
        p, y = self.X @ w, self.y
        return np.mean({loss}) + self.reg * ({l1} * abs(w).sum() + (1 - {l1}) * w @ w / 2)
"""
SOLVER = """
class Solver(BaseSolver):
    name = {name!r}
    sampling_strategy = "callback"

    def set_objective(self, X, y, reg):
        self.problem = X, y, reg

    def run(self, go_on):
        X, y, reg = self.problem
        z = w = np.zeros(X.shape[1])
        step, rng, k = len(y) / np.linalg.norm(X, 2) ** 2, np.random.default_rng(0), 0
        {first}
        self.w = w
        while go_on():
            p, before = X @ z, w
            w = z - step * X.T @ ({slope}) / len(y)
            w = np.sign(w) * np.maximum(abs(w) - step * reg * {l1}, 0)
            z = w = w / (1 + step * reg * (1 - {l1}))
            {then}
            self.w, k = w, k + 1

    def get_result(self):
        return dict(w=self.w)
"""


def named(seed, loss, slope, l1):
    """Return the solvers that the test fails on one problem."""
    files = {
        "datasets/simulated.py": DATASET.format(seed=seed),
        "objective.py": OBJECTIVE.format(loss=loss, l1=l1),
    }
    for at, (name, (first, then)) in enumerate((SOUND | WRONG).items()):
        solver = SOLVER.format(name=name, first=first, then=then, slope=slope, l1=l1)
        files[f"solvers/solver_{at}.py"] = solver
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).parent.mkdir(exist_ok=True)
            Path(folder, file).write_text(HEAD + text)
        report = seatrial.validate_benchmark(folder)
    statuses = {
        name: report[f"test_solver_optimum[{name}-simulated]"].status for name in SOUND | WRONG
    }
    return [name for name, status in statuses.items() if status == "fail"]


def main(seed=0):
    counts = collections.Counter(
        name for problem in PROBLEMS.values() for name in named(int(seed), *problem)
    )
    print(f"| Solver | Is | Named, on {len(PROBLEMS)} problems |\n|---|---|---|")
    for name in SOUND | WRONG:
        print(f"| {name} | {'sound' if name in SOUND else 'wrong'} | {counts[name]} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
