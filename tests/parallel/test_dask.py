"""A real scheduler and two worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression, Ridge

import seatrial
from seatrial import _parallel, bench, walkforward
from seatrial._cli import main
from seatrial._demo.bench import STARTER
from seatrial._parallel import parallel_map
from seatrial.holdout.synthetic import MomentumRule, make_panel

distributed = pytest.importorskip("distributed", reason="needs the extra `dask`")
dask = pytest.importorskip("dask")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    found = ["--scheduler-file", str(folder / "scheduler.json")]
    commands = [
        ["scheduler", "--port", "0"],
        ["worker", "--nworkers", "2", "--nthreads", "1", "--local-directory", str(folder)],
    ]
    with ExitStack() as cleanup:
        for command in commands:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *command, *found, *LOOPBACK],
                cwd=folder,
                stderr=cleanup.enter_context((folder / f"{command[0]}.log").open("w")),
            )
            cleanup.callback(process.wait, 60)
            cleanup.callback(process.terminate)
        with distributed.Client(
            scheduler_file=found[1], timeout=120, set_as_default=False
        ) as client:
            client.wait_for_workers(2, timeout=120)
            scheduler = client.scheduler.address
        yield scheduler


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 3)), columns=list("abc"))
    return X.assign(y=X.a + X.b + rng.normal(size=800))


def checks(table):
    model = LinearRegression().fit(table[list("abc")][:400], table.y[:400])
    return seatrial.validate_model(model, table[:400], table[400:], target="y").to_dict()["checks"]


def compared_models(table):
    data = seatrial.DataSet("d")
    data.load_dataframe(table)
    data.set_random_split()
    models = [model.fit(table[list("abc")], table.y) for model in (LinearRegression(), Ridge(500))]
    return seatrial.TestSuite(data, models=models).compare_robustness().table.to_json()


def instruments(table):
    return seatrial.validate_strategy(MomentumRule(20), make_panel(11)).to_dict()["checks"]


def folds(table):
    returns = table[:60].set_axis(pd.date_range("2000-01-31", periods=60, freq="ME"))
    view = walkforward.TimeSeriesView(returns[["y"]] / 100, returns[["a", "b"]])
    forecaster = walkforward.from_sklearn(Ridge())
    return (
        walkforward.backtest_forecast(forecaster, view, min_train=40, method="m")
        .to_frame()
        .to_json(date_format="iso")
    )


def benchmark_runs(table):
    frame = bench.run_benchmark(STARTER, max_runs=3, output="runs.parquet").table
    return frame[["solver_name", "stop_val", "objective_value"]].to_json()


@pytest.mark.parametrize("work", [checks, compared_models, instruments, folds, benchmark_runs])
def test_each_kind_of_work_goes_to_the_cluster_and_gives_the_serial_result(address, table, work):
    serial = work(table)

    with distributed.Client(address, set_as_default=False) as client, seatrial.cluster(client):
        with distributed.get_task_stream(client) as stream:
            spread = work(table)
            client.submit(time.sleep, 0, pure=False).result()
        assert any("run_packed" in str(task["key"]) for task in stream.data)

    assert spread == serial


def test_the_data_is_opened_once_in_each_worker(address):
    class Stamped:
        def __reduce__(self):
            return os.urandom, (8,)

    with seatrial.cluster(address):
        seen = parallel_map(lambda stamp, _: (os.getpid(), stamp), range(40), shared=Stamped())

    assert os.getpid() not in dict(seen)
    assert len(set(seen)) == len(dict(seen))
    assert parallel_map(lambda *_: os.getpid(), [0], shared=None) == [os.getpid()]


@pytest.mark.parametrize("reference", ["on_the_cluster.py:Model", "on_the_cluster:Model"])
def test_a_class_from_the_users_folder_works(address, table, tmp_path, monkeypatch, reference):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(sys.modules, "on_the_cluster", None)
    del sys.modules["on_the_cluster"]
    (tmp_path / "on_the_cluster.py").write_text(
        "class Model:\n    def predict(self, X): return X.a + X.b"
    )
    table[:400].to_csv("a.csv", index=False)
    table[400:].to_csv("b.csv", index=False)
    command = ["model", "a.csv", "b.csv", "--target", "y", "--model", reference, "--json", "-"]

    result = CliRunner().invoke(main, [*command, "--scheduler", address])

    assert result.exit_code == 0, result.stderr
    statuses = {check["name"]: check["status"] for check in json.loads(result.stdout)["checks"]}
    assert statuses["robustness"] == statuses["deterministic"] == "pass"


def test_a_worker_killed_midway_changes_nothing(address, tmp_path):
    def square_or_die(marker, k):
        if k == 10 and not os.path.exists(marker):  # noqa: PTH110
            os.mkdir(marker)  # noqa: PTH102
            psutil.Process().kill()
        return k * k

    with seatrial.cluster(address):
        squares = parallel_map(square_or_die, range(20), shared=str(tmp_path / "died"))

    assert (tmp_path / "died").exists()
    assert squares == [k * k for k in range(20)]


@pytest.mark.parametrize("restarted", [True, False])
def test_the_last_worker_is_awaited_only_while_it_may_come_back(tmp_path, restarted):
    def square_or_die(marker, k):
        if k == 2 and not marker.exists():
            marker.touch()
            if not restarted:
                psutil.Process().parent().kill()
            psutil.Process().kill()
        return k * k

    def squares():
        return parallel_map(square_or_die, range(5), shared=tmp_path / "died")

    setting = {} if restarted else {"distributed.scheduler.no-workers-timeout": "1s"}
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        address = local.scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1", *LOOPBACK]
        with ExitStack() as cleanup:
            nanny = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            cleanup.callback(nanny.wait, 60)
            cleanup.callback(nanny.terminate)
            client = cleanup.enter_context(distributed.Client(address, set_as_default=False))
            client.wait_for_workers(1, timeout=120)
            cleanup.enter_context(seatrial.cluster(client))
            cleanup.enter_context(dask.config.set(setting))
            if restarted:
                assert squares() == [0, 1, 4, 9, 16]
            else:
                # Once midway, and once with nobody there from the start.
                for _ in range(2):
                    with pytest.raises(ConnectionError, match=f"{address} has had no workers"):
                        squares()
    assert (tmp_path / "died").exists()


def test_an_unreachable_scheduler_is_exit_2_with_its_address(monkeypatch):
    monkeypatch.setattr(_parallel, "_PATIENCE_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = f"tcp://127.0.0.1:{unused.getsockname()[1]}"

        result = CliRunner().invoke(
            main, ["model", "a.csv", "--target", "y", "--scheduler", nowhere]
        )

    assert result.exit_code == 2
    assert f"The Dask scheduler at {nowhere} cannot be reached." in result.stderr
