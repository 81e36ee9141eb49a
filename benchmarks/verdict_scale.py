"""Time and memory of a model's checks on large tables, and the command's start-up time.

python benchmarks/verdict_scale.py
"""

import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import seatrial

N_COLUMNS = 30


class TimedModel:
    """The true model of `tables`, which keeps count of its own time."""

    def __init__(self, task):
        self.task, self.seconds = task, 0.0
        self.feature_names_in_ = [f"x{i}" for i in range(N_COLUMNS)]

    def predict(self, X):
        started = time.perf_counter()
        margin = sum(0.5 * X[f"x{i}"].to_numpy() for i in range(8))
        self.seconds += time.perf_counter() - started
        return margin if self.task == "regression" else expit(margin)


def tables(task, n_rows):
    """Return train and test tables of `n_rows` each, with drift planted in x20."""
    rng = np.random.default_rng(0)
    both = []
    for shift in (0, 1):
        X = pd.DataFrame({f"x{i}": rng.normal(size=n_rows) for i in range(N_COLUMNS)})
        X["x20"] += shift
        X["x27"], X["x28"] = rng.poisson(3, n_rows), rng.integers(18, 90, n_rows)
        X["x29"] = pd.Categorical(rng.choice(list("abcdef"), n_rows))
        mean = TimedModel(task).predict(X)
        X["y"] = (
            mean + rng.normal(size=n_rows)
            if task == "regression"
            else 1 * (rng.random(n_rows) < mean)
        )
        both.append(X)
    return both


def trial(task, train, test):
    model = TimedModel(task)
    started = time.perf_counter()
    report = seatrial.validate_model(model, train, test, target="y", protected="x29")
    seconds = time.perf_counter() - started - model.seconds
    not_passed = [(check.name, check.findings[0].key) for check in report if check.status != "pass"]
    if not_passed != [("drift", "x20")]:
        raise SystemExit(f"Wrong verdict:\n{report}")
    return seconds


def main():
    print("| Task | 100,000 rows | 1M (target 30 s) | Ratio (12) | Memory over the tables' (4) |")
    print("|---|---|---|---|---|")
    for task in ("binary", "regression"):
        small, large = tables(task, 100_000), tables(task, 1_000_000)
        short, long = min(trial(task, *small) for _ in range(2)), trial(task, *large)
        size = sum(table.memory_usage(deep=True).sum() for table in large)
        tracemalloc.start()
        trial(task, *large)
        peak = size + tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {task} | {short:.2f} s | {long:.1f} s | {long / short:.1f} | {peak / size:.2f} |")

    def start_up():
        started = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("seatrial"), "--help"], check=True, capture_output=True
        )
        return time.perf_counter() - started

    print(f"\n`seatrial --help`: {np.median([start_up() for _ in range(9)]):.3f} s (target 0.2 s)")


if __name__ == "__main__":
    main()
