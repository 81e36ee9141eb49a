"""Speed-up on two workers, the overhead of a task, and what the plugin costs pytest.

python benchmarks/scale_out.py
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

import seatrial
from seatrial import walkforward
from seatrial._parallel import parallel_map

N_EMPTY_TASKS = 2000


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def forecasts(n_origins, n_jobs):
    """Refit a forest at every origin."""
    dates = pd.date_range("1950-01-31", periods=500 + n_origins, freq="ME")
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(len(dates), 9)) / 50, dates)
    view = walkforward.TimeSeriesView(
        data.iloc[:, :1].add_prefix("r"), data.iloc[:, 1:].add_prefix("x")
    )
    forest = walkforward.from_sklearn(RandomForestRegressor(30, random_state=0))
    output = walkforward.backtest_forecast(
        forest, view, min_train=500, method="forest", n_jobs=n_jobs
    )
    return output.to_frame()


def scaling():
    serial, expected = timed(lambda: forecasts(96, 1))
    print("| Where | Time | Speed-up (target 1.7) | Overhead per task |\n|---|---|---|---|")
    print(f"| One process | {serial:.1f} s | | |")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    for where in ("joblib", "Dask"):
        with contextlib.ExitStack() as stack:
            if where == "Dask":
                local = stack.enter_context(
                    LocalCluster(n_workers=2, threads_per_worker=1, **loopback)
                )
                stack.enter_context(seatrial.cluster(stack.enter_context(Client(local))))
            start_up, _ = timed(lambda: forecasts(4, 2))
            seconds, result = timed(lambda: forecasts(96, 2))
            pd.testing.assert_frame_equal(result, expected, check_exact=True)
            empty, _ = timed(lambda: parallel_map(max, range(N_EMPTY_TASKS), shared=0, n_jobs=2))
        print(
            f"| Two workers on {where} | {seconds:.1f} s, after a first call of {start_up:.1f} s "
            f"| {serial / seconds:.2f} | {1000 * empty / N_EMPTY_TASKS:.2f} ms |"
        )


def plugin_cost():
    with tempfile.TemporaryDirectory() as folder:
        quiet = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

        def start(*flags):
            command = [sys.executable, "-m", "pytest", "-q", *flags]
            return timed(
                lambda: subprocess.run(command, cwd=folder, env=quiet, capture_output=True)
            )[0]

        extra = np.median([start("-p", "seatrial") - start() for _ in range(15)])
    print(f"\nThe plugin adds {1000 * extra:.0f} ms to pytest's start (target 50 ms).")


if __name__ == "__main__":
    with threadpool_limits(1):
        scaling()
    plugin_cost()
