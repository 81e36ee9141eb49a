"""Time and memory of a model's checks on large tables, of fairness, and of the command.

    python benchmarks/verdict_scale.py [--rows 1000000]

The command is timed on ``taiwan_credit.csv.gz``, if the folder that SEATRIAL_DATA names has it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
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
    judged = [check for check in report if check.status not in ("pass", "skip")]
    not_passed = [(check.name, check.findings[0].key) for check in judged]
    if not_passed != [("drift", "x20")]:
        raise SystemExit(f"Wrong verdict:\n{report}")
    return seconds


def print_checks(n_rows):
    print(f"| Task | {n_rows // 10:,} rows | {n_rows:,} (target 30 s) | Ratio (12) | Memory (4) |")
    print("|---|---|---|---|---|")
    for task in ("binary", "regression"):
        small, large = tables(task, n_rows // 10), tables(task, n_rows)
        short, long = min(trial(task, *small) for _ in range(2)), trial(task, *large)
        size = sum(table.memory_usage(deep=True).sum() for table in large)
        tracemalloc.start()
        trial(task, *large)
        peak = size + tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {task} | {short:.2f} s | {long:.1f} s | {long / short:.1f} | {peak / size:.2f} |")


def print_fairness():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"p": rng.random(100_000)})
    rows["y"] = 1 * (rng.random(len(rows)) < rows.p)
    print("\n| Protected groups in 100,000 rows | CPU seconds of the verdict |\n|---|---|")
    for n_groups in (10, 100, 1_000, 3_000):
        rows["district"] = (rows.index % n_groups).astype(str)
        started = time.process_time()
        report = seatrial.validate_model(
            seatrial.Predictions("p"), None, rows, target="y", protected="district"
        )
        if report["fairness"].status not in ("pass", "inconclusive"):
            raise SystemExit(f"Wrong verdict:\n{report}")
        print(f"| {n_groups:,} | {time.process_time() - started:.2f} |")


def command(*words):
    started = time.perf_counter()
    done = subprocess.run([Path(sys.executable).with_name("seatrial"), *words], capture_output=True)
    if done.returncode > 1:
        raise SystemExit(done.stderr.decode())
    return time.perf_counter() - started


def print_command():
    start_up = np.median([command("--help") for _ in range(9)])
    print(f"\n`seatrial --help`: {start_up:.3f} s (target 0.2 s)")
    taiwan = Path(os.environ.get("SEATRIAL_DATA", "."), "taiwan_credit.csv.gz")
    if not taiwan.exists():
        print(f"{taiwan} is absent, so the command was not timed.")
        return
    options = ["--target", "default payment next month", "--drop", "ID", "--protected", "SEX"]
    with tempfile.TemporaryDirectory() as folder:
        seconds = command("model", taiwan, *options, "--html", Path(folder, "report.html"))
    print(f"`seatrial model` on the Taiwan data, with its page: {seconds:.1f} s (target 15 s)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    print_checks(parser.parse_args().rows)
    print_fairness()
    print_command()


if __name__ == "__main__":
    main()
