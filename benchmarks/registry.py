"""Time a listing of 2,000 runs in a local store, beside MLflow's own search.

Twenty reports and twenty results are registered, and their rows are then copied in the database,
which gives the same store as 2,000 registrations of each in a fraction of the time.
"""

import contextlib
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid

import numpy as np
import pandas as pd

from seatrial import Check, Report, TestSuite, ValidationResult

RUNS, REGISTERED, TARGET = 2000, 20, "under 5 s"
DATABASE = ".seatrial/mlflow.db"
LIST_RESULTS = "import seatrial; print(len(seatrial.TestSuite().list_registered_tests()))"


def timed(work):
    start = time.perf_counter()
    outcome = work()
    return time.perf_counter() - start, outcome


def register(number):
    """Register a model's verdict, and a result with as many metrics as a run can have."""
    rng = np.random.default_rng(number)
    checks = [Check(f"check_{n}", "pass", "Fine.", observed=rng.random()) for n in range(12)]
    Report("model", "booster", tuple(checks)).register(f"model {number}")
    result = ValidationResult("slices", "loans", "booster", table=pd.DataFrame(rng.random((10, 5))))
    TestSuite().register(f"slices {number}", result, description="Nightly", tags={"team": "risk"})


def multiply_runs():
    with contextlib.closing(sqlite3.connect(DATABASE)) as database, database:
        originals = [run_id for (run_id,) in database.execute("SELECT run_uuid FROM runs")]
        copies = [(uuid.uuid4().hex, each) for each in originals * (RUNS // REGISTERED - 1)]
        for table in ("runs", "tags", "metrics", "latest_metrics"):
            names = [f'"{row[1]}"' for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join("?" if name == '"run_uuid"' else name for name in names)
            database.executemany(
                f"INSERT INTO {table} ({', '.join(names)}) "
                f"SELECT {values} FROM {table} WHERE run_uuid = ?",
                copies,
            )


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def search_with_mlflow(experiment):
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{DATABASE}")
    return mlflow.search_runs(experiment_names=[experiment])["run_id"].nunique()


def main():
    first, _ = timed(lambda: register(0))
    later, _ = timed(lambda: [register(number) for number in range(1, REGISTERED)])
    multiply_runs()

    def listed(suite):
        return TestSuite(name=suite).list_registered_tests()["Run ID"].nunique()

    cases = [
        ("List verdicts", TARGET, lambda: listed("seatrial")),
        ("List results", TARGET, lambda: listed("testsuite")),
        (
            "`seatrial runs list`, start-up included",
            TARGET,
            lambda: python("-m", "seatrial", "runs", "list").count("\n") - 1,
        ),
        ("List results, start-up included", TARGET, lambda: int(python("-c", LIST_RESULTS))),
        ("`mlflow.search_runs` on the verdicts", "", lambda: search_with_mlflow("seatrial")),
        ("`mlflow.search_runs` on the results", "", lambda: search_with_mlflow("testsuite")),
    ]
    print("| Task | Runs found | Seconds | Target |\n|---|---|---|---|")
    for task, target, work in cases:
        seconds, found = timed(work)
        if found != RUNS:
            sys.exit(f"{task} found {found} runs, not {RUNS}.")
        print(f"| {task} | {found:,} | {seconds:.2f} | {target} |")
    print(f"| Import MLflow, create a store and register twice | | {first:.2f} | |")
    print(f"| Each later registration | | {later / (2 * (REGISTERED - 1)):.3f} | |")


if __name__ == "__main__":
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
