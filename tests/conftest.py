import contextlib
import gc
import importlib.metadata
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from hypothesis import settings

import seatrial

# Test processes run side by side, and OpenMP threads that outnumber the cores spin for minutes.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# The tests start hundreds of processes, and each would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# The libraries under test are a million lasting objects, which each full collection would visit.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def freeze_what_lasts():
    """Spare the collector, too, whatever earlier tests have imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real tables and awkward files."""
    folder = os.environ.get("SEATRIAL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SEATRIAL_DATA to the folder of sample data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def free_port():
    """Call it for a port on loopback where nothing listens."""

    def find():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def blank_store(tmp_path_factory):
    """A `.seatrial` folder with no live run, to copy, since creating one takes seconds."""
    home = tmp_path_factory.mktemp("blank")
    with contextlib.chdir(home), pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        seatrial.Report("model", "first", ()).register("first")
        seatrial.TestSuite(name="seatrial").delete_registered_test("first")
    return home / ".seatrial"


@pytest.fixture
def store(blank_store, tmp_path, monkeypatch):
    """Work in `tmp_path`, where a blank store stands in for the developer's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return shutil.copytree(blank_store, tmp_path / ".seatrial")


def mlflow_command():
    if elsewhere := os.environ.get("SEATRIAL_MLFLOW"):
        return [elsewhere]
    try:
        importlib.metadata.distribution("mlflow")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("install the server extra, or set SEATRIAL_MLFLOW to a full mlflow command")
    return [sys.executable, "-m", "mlflow"]


@contextlib.contextmanager
def mlflow_server(arguments, home):
    address = f"http://127.0.0.1:{arguments[arguments.index('--port') + 1]}"
    command = [*mlflow_command(), *arguments, "--workers", "1"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (home / "log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=home, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 400
        while True:
            with contextlib.suppress(OSError), direct.open(f"{address}/health"):
                break
            assert process.poll() is None, (home / "log").read_text()
            assert time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.3)
        yield address
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module")
def start_mlflow():
    """Run `mlflow` with the arguments of a server, and return its address once it answers."""
    with contextlib.ExitStack() as stack:
        yield lambda arguments, home: stack.enter_context(mlflow_server(arguments, home))
