"""A small benchmark of logistic regression: as it is, and with a faulty solver."""

import shutil
from pathlib import Path

from seatrial import bench
from seatrial._demo.example import Example, example
from seatrial._leftovers import scratch_folder

STARTER = Path(__file__).with_name("benchmark")

# It sets its start once, so each run goes on from the one before and its curve flatters it.
_CARELESS_SOLVER = """
import numpy as np

from seatrial.bench import BaseSolver


class Solver(BaseSolver):
    name = "Careless"

    def set_objective(self, X, y, penalty):
        self.X, self.y, self.penalty = X, y, penalty
        self.w = np.zeros(X.shape[1])

    def run(self, n_iter):
        for _ in range(n_iter):
            pull = self.y / (1 + np.exp(self.y * (self.X @ self.w)))
            self.w += self.X.T @ pull / len(pull) - self.penalty * self.w

    def get_result(self):
        return {"w": self.w}
"""


def copy_starter(folder: Path, *, without: str = "") -> None:
    """Copy the benchmark into a folder that is new or empty."""
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty. Name a new folder.")
    ignore = shutil.ignore_patterns("__pycache__", without)
    shutil.copytree(STARTER, folder, ignore=ignore, dirs_exist_ok=True)


def run() -> list[Example]:
    """Test the benchmark, and then a copy whose only solver is faulty."""
    with scratch_folder() as scratch:
        sound, faulty = Path(scratch, "logistic"), Path(scratch, "logistic-with-a-fault")
        copy_starter(sound)
        copy_starter(faulty, without="solvers")
        (faulty / "solvers").mkdir()
        (faulty / "solvers" / "careless.py").write_text(_CARELESS_SOLVER)
        return [
            example(bench.validate_benchmark(sound)),
            example(bench.validate_benchmark(faulty), planted="a solver keeps its last result"),
        ]
