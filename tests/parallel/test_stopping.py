"""However a run is stopped, no process and no temporary file outlives it."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

from seatrial._demo.bench import STARTER

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# This sleep holds the GIL, so nothing inside the process can notice a thing.
STUCK = """
import ctypes, multiprocessing, pathlib

def stick(always=False):
    if always or multiprocessing.parent_process():
        pathlib.Path({busy!r}).touch()
        ctypes.PyDLL(None).sleep(600)
"""
SUBJECTS = """
class Model:
    def predict(self, X):
        stick()
        return X["a"].to_numpy()

class Rule:
    n_parameters = 1

    def positions(self, prices):
        stick()
        return prices * 0 + 1
"""
SOLVER = """
from seatrial.bench import CommandLineSolver

class Solver(CommandLineSolver):
    name = "Stuck"

    def set_objective(self, X, y, penalty):
        pathlib.Path(self.data_filename).write_text(str(X))

    def run(self, n_iter):
        stick(always=True)

    def get_result(self):
        return {}
"""
SCRIPT = """
import pandas as pd, seatrial
from subjects import Model

table = pd.read_csv("table.csv")
seatrial.validate_model(Model(), table[:200], table[200:], target="y", n_jobs=2)
"""
DOORS = {
    "model": "-m seatrial model table.csv table.csv --target y --model subjects.py:Model -j 2",
    "strategy": "-m seatrial strategy subjects.py:Rule prices.csv -j 2",
    "python": "script.py",
    "bench run": "-m seatrial bench run bench -s Stuck -r 2 --no-timeout -j 2",
    "bench test": "-m seatrial bench test bench --skip-install -k Stuck -j 2",
}


@pytest.fixture
def project(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("aby"))
    table.to_csv(tmp_path / "table.csv", index=False)
    prices = np.exp(table.cumsum() / 100).set_axis(pd.bdate_range("2020", periods=400, name="date"))
    prices.to_csv(tmp_path / "prices.csv")
    stuck = STUCK.format(busy=str(tmp_path / "busy"))
    (tmp_path / "subjects.py").write_text(stuck + SUBJECTS)
    (tmp_path / "script.py").write_text(SCRIPT)
    shutil.copytree(STARTER, tmp_path / "bench")
    (tmp_path / "bench" / "solvers" / "stuck.py").write_text(stuck + SOLVER)
    (tmp_path / "temporary").mkdir()
    return tmp_path


def eventually(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def lives(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("door", "name", "whole_group"),
    [
        ("model", "SIGTERM", False),
        ("strategy", "SIGINT", True),
        ("python", "SIGKILL", False),
        ("bench run", "SIGKILL", True),
        ("bench test", "SIGHUP", False),
    ],
)
def test_a_stopped_run_leaves_nothing(project, door, name, whole_group):
    temporary, number = project / "temporary", getattr(signal, name)

    def hear_signals():
        # A test run in the background inherits the order to ignore these.
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    run = subprocess.Popen(
        [sys.executable, *DOORS[door].split()],
        cwd=project,
        env=os.environ | {"TMPDIR": str(temporary), "XDG_CACHE_HOME": str(project / "cache")},
        start_new_session=True,
        preexec_fn=hear_signals,
    )
    family = [psutil.Process(run.pid)]
    try:
        eventually(lambda: (project / "busy").exists() or run.poll() is not None, 200)
        assert run.poll() is None
        family += family[0].children(recursive=True)
        assert len(family) > 2
        assert any(temporary.iterdir())

        (os.killpg if whole_group else os.kill)(run.pid, number)

        assert run.wait(60) in (-number, 130)
        assert eventually(lambda: not any(map(lives, family)), 30)
        assert list(temporary.rglob("*")) == []
    finally:
        for process in filter(lives, family):
            process.kill()
        run.wait()


def test_a_forked_process_that_ends_leaves_its_parents_folder_alone():
    script = """
import os, sys
from seatrial._leftovers import scratch_folder

with scratch_folder() as folder:
    if os.fork() == 0:
        from seatrial import _leftovers
        with scratch_folder():
            _leftovers._line.close()
        os._exit(0)
    os.wait()
    print(os.path.isdir(folder))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)

    assert (done.stdout, done.stderr) == (b"True\n", b"")
