"""`run_benchmark` and `seatrial bench run`."""

import errno
import os
import pickle
import signal
import subprocess
import sys
import time

import duckdb
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.model_selection import GroupKFold

from seatrial import cluster
from seatrial.bench import run_benchmark

# The objective's value is whatever the solver says.
ECHO = "def evaluate_result(self, w): return w"
STEPS = "sampling_strategy = 'callback'\ndef run(self, go):\n    self.w = 10\n    "
ZIGZAG = "def run(self, n): self.w = [9, 8, 8.5, 8.4, 7][min(n, 4)]"


def read(path):
    return duckdb.read_parquet(str(path)).df()


def test_the_stop_values_of_each_strategy_and_criterion(make):
    # All but the last two are what benchopt 1.10.0 gives, with --max-runs 12. It keeps no row of
    # a curve that diverges.
    expected = {
        "iteration": ("def run(self, n): self.w = max(10 - n, 5)", [0, 1, 2, 3, 4, 6, 9, 16, 34]),
        "flat": ("def run(self, n): self.w = 3", [0, 1, 2, 4]),
        "tolerance": (
            "sampling_strategy = 'tolerance'\ndef run(self, t): self.w = min(max(t, 0.1), 5)",
            [3e38, 1, 0.6667, 0.4444, 0.2963, 0.1975, 0.1317, 0.0878, 0.0585, 0.0325, 0.0151],
        ),
        "callback": (
            STEPS + "while go(): self.w = max(self.w - 1, 5)",
            [0, 1, 2, 3, 4, 6, 9, 16, 34],
        ),
        "early": (STEPS + "for _ in range(6): go(); self.w -= 1", [0, 1, 2, 3, 4, 6]),
        "callonce": (
            "stopping_criterion = SingleRunCriterion(5)\n" + STEPS + "while go(): self.w -= 1",
            [5],
        ),
        "once": ("sampling_strategy = 'run_once'\ndef run(self, n): self.w = n", [1]),
        "never": (
            "stopping_criterion = NoCriterion()\ndef run(self, n): self.w = 3",
            [0, 1, 2, 3, 4, 6, 9, 13, 19, 28, 42, 63, 94],
        ),
        "maximised": (
            "stopping_criterion = SufficientProgressCriterion(minimize=False)\n"
            "def run(self, n): self.w = min(n, 4)",
            [0, 1, 2, 3, 4, 6, 10, 21],
        ),
        "progress": (
            f"stopping_criterion = SufficientProgressCriterion(patience=2)\n{ZIGZAG}",
            [0, 1, 2, 3],
        ),
        "worsening": ("def run(self, n): self.w = 6e4 * n", [0, 1, 2, 3]),
        "diverging": ("def run(self, n): self.w = 1e3**n", [0, 1, 2]),
        "own": (
            "class Three(StoppingCriterion):\n"
            "    def check_convergence(self, rows): return len(rows) > 2, 0.5\n---\n"
            "stopping_criterion = Three()\ndef run(self, n): self.w = 3",
            [0, 1, 2],
        ),
        "descent": (
            f"stopping_criterion = SufficientDescentCriterion(patience=2)\n{ZIGZAG}",
            [0, 1, 2, 3, 4, 6, 10],
        ),
        "next": ("get_next = staticmethod(lambda n: n + 10)\n" + ZIGZAG, [0, 10, 20, 30, 40]),
    }
    solvers = {name: lines for name, (lines, _) in expected.items()}

    results = run_benchmark(make(objective=ECHO, solvers=solvers), max_runs=12)

    table = read(results.path)
    for name, (_, stop_vals) in expected.items():
        assert table[table.solver_name == name].stop_val.round(4).tolist() == stop_vals, name
    statuses = {run.solver: run.status for run in results.runs if run.status != "done"}
    assert statuses == {"never": "max_runs", "diverging": "diverged"}
    strategies = dict(zip(table.solver_name, table.sampling_strategy, strict=True))
    assert [strategies[name] for name in ("callback", "tolerance", "once")] == [
        "Iteration",
        "Tolerance",
        "Run_once",
    ]


def test_the_columns(make):
    objective = """
        parameters = {"reg": [1, 2.5]}
        def evaluate_result(self, w): return [dict(value=w, part=p, shape=(1, 2)) for p in "ab"]
        def save_final_results(self, w): return np.arange(w)
    """
    dataset = "parameters = {'n, p': [(1, 2), (3, 4)], 'kind': [None, 'x', 0]}"
    solver = (
        "parameters = {'fast': True}\nparameter_template = 'is {fast}'\nrun = lambda s, n: 0\nw = 2"
    )
    folder = make(solver, objective=objective, dataset=dataset)

    results = run_benchmark(
        folder, datasets="sim*[n=7]", objectives="squares[2.5]", max_runs=0, seed=3
    )

    table = read(results.path)
    assert results.path.parent == folder / "outputs"
    assert table.dataset_name.unique().tolist() == [
        f"Simulated[kind={kind},n=7,p={p}]" for p in (2, 4) for kind in (None, "x", 0)
    ]
    assert table.iloc[3].iloc[:7].tolist() == [
        *("Simulated[kind=x,n=7,p=2]", "Squares[reg=2.5]", "GD[is True]"),
        *(0, 3, "Iteration", 0),
    ]
    wanted = {"objective_value": 2, "objective_part": "b", "objective_shape": "[1, 2]"}
    wanted |= {"p_dataset_p": 2, "p_obj_reg": 2.5, "p_solver_fast": True}
    assert table.iloc[3][list(wanted)].to_dict() == wanted
    assert pickle.loads(table.final_results[3]).tolist() == [0, 1]
    assert table.p_dataset_kind.fillna("none").tolist()[:6:2] == ["none", "x", "0"]
    assert {"time", "run_date", "file_solver", "system-cpus"} <= set(table)


def test_parameters_that_differ_only_in_case_are_both_saved(make):
    results = run_benchmark(make("parameters = {'k': 1, 'K': 2}"), max_runs=0)

    saved = pd.read_parquet(results.path)
    assert (saved["p_solver_k"][0], saved["p_solver_K"][0]) == (1, 2)


def test_only_run_is_on_the_clock_and_hooks_come_in_order(make):
    solver = """
        now = 0
        time.perf_counter = lambda: now
        def spend(seconds):
            global now
            now += seconds
        ---
        parameters = {"sampling_strategy": ["iteration", "callback"]}
        def __init__(self, sampling_strategy): self.sampling_strategy = sampling_strategy
        warmed = hooked = 0
        def warm_up(self): self.warmed += 1; spend(1000)
        def pre_run_hook(self, n): self.hooked += 1; spend(1000)
        def get_result(self):
            spend(1000)
            return dict(w=dict(value=1, calls=[self.warmed, self.hooked]))
        def run(self, n):
            if not callable(n): return spend(n)
            while n(): spend(1)
    """
    table = run_benchmark(make(solver, objective=ECHO), n_repetitions=2, timeout=None).table

    assert table.time.tolist() == table.stop_val.tolist() == [0, 1, 2, 4] * 4
    assert table.objective_calls.tolist()[7::8] == ["[1, 8]", "[1, 2]"]


def test_repetitions_take_folds_in_turn(make):
    objective = """
        import pandas as pd
        from sklearn.model_selection import GroupKFold
        ---
        sampling_strategy = "run_once"
        def set_data(self, X, y):
            self.cv, self.cv_metadata = GroupKFold(3), {"groups": np.arange(20) % 3}
        def get_objective(self):
            rows = pd.Series(range(20), index=range(100, 120))
            X, self.test, y, _ = self.get_split(rows, list(range(20)))
            assert X.tolist() == y
            return dict(X=X, y=y)
        def evaluate_result(self, w): return int(self.test.sum())
    """
    folder = make("def run(self, n): self.w = 0", objective=objective)
    sums = [test.sum() for _, test in GroupKFold(3).split(range(20), groups=np.arange(20) % 3)]

    assert run_benchmark(folder).table.objective_value.tolist() == sums
    assert run_benchmark(folder, n_repetitions=4).table.objective_value.tolist() == sums + sums[:1]


@pytest.mark.parametrize(
    ("splitter", "sums"), [("LeaveOneOut", [1, 2, 4]), ("LeaveOneGroupOut", [5, 2])]
)
def test_the_number_of_folds_may_depend_on_what_is_split(make, splitter, sums):
    objective = f"""
        from sklearn.model_selection import {splitter}
        ---
        sampling_strategy = "run_once"
        def set_data(self, X, y): self.cv = {splitter}()
        def get_objective(self):
            X, self.test, y, *_ = self.get_split([1, 2, 4], [0, 0, 0], ["a", "b", "a"])
            return dict(X=X, y=y)
        def evaluate_result(self, w): return sum(self.test)
    """
    folder = make("def run(self, n): self.w = 0", objective=objective)

    assert run_benchmark(folder).table.objective_value.tolist() == sums


def test_data_reload_when_their_seed_changes_and_workers_change_nothing(make):
    dataset = """
        parameters = {"vary": [False, True]}
        def get_data(self): return dict(X=0, y=self.get_seed(use_repetition=self.vary))
    """
    solver = "def run(self, n): self.w = dict(value=self.y, own=self.get_seed(use_solver=True))"
    folder = make(objective=ECHO, dataset=dataset, solvers={"A": solver, "B": solver})

    def seeds(**options):
        table = run_benchmark(folder, max_runs=0, n_repetitions=2, **options).table
        return table.drop(columns=["time", "run_date"])

    serial = seeds()
    assert serial.groupby("p_dataset_vary").objective_value.nunique().tolist() == [1, 2]
    assert serial.groupby("solver_name").objective_own.nunique().tolist() == [1, 1]
    assert serial.objective_own.nunique() == 2
    assert not set(seeds(seed=1).objective_value) & set(serial.objective_value)
    pd.testing.assert_frame_equal(seeds(n_jobs=2), serial)


def test_a_dask_cluster_gives_the_same_rows(make):
    distributed = pytest.importorskip("distributed")
    folder = make(solvers={"A": "", "B": "", "Aborts": "def run(self, n): os.abort()"})
    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}

    with (
        distributed.Client(protocol="tcp://", host="127.0.0.1", **options) as client,
        cluster(client),
    ):
        spread = run_benchmark(folder, max_runs=3)

    serial = run_benchmark(folder, max_runs=3)
    assert spread.runs == serial.runs
    assert spread.table.objective_value.tolist() == serial.table.objective_value.tolist()


def test_a_data_set_that_fails_is_tried_once(make, tmp_path):
    tries = tmp_path / "tries"
    dataset = f"def get_data(self): print(file=open({str(tries)!r}, 'a')); raise OSError('offline')"

    results = run_benchmark(make(dataset=dataset, solvers={"A": "", "B": ""}))

    assert [run.detail[:46] for run in results.failures] == [
        "datasets/simulated.py: get_data raised OSError"
    ] * 2
    assert (tries.read_text(), results.path, len(results.table)) == ("\n", None, 0)


def test_a_solver_that_edits_the_data_spoils_no_other(make):
    vandal = "def set_objective(self, X, y): y *= 0; self.X, self.y = X, y"
    results = run_benchmark(make(solvers={"A": "", "B": vandal, "C": ""}), max_runs=2)

    assert [run.detail[:18] for run in results.runs] == ["", "y changed in place", ""]
    values = results.table.groupby("solver_name").objective_value.agg(list)
    assert values["A"] == values["C"] != values["B"]


def test_a_template_does_not_merge_the_curves_of_two_settings(make):
    solver = "parameters = {'a, b': [(1, 1), (1, 2), (2, 1)]}\nparameter_template = 'a is {a}'"

    runs = run_benchmark(make(solver), max_runs=0).runs

    assert [run.solver for run in runs] == ["GD[a=1,b=1]", "GD[a=1,b=2]", "GD[a is 2]"]


def test_a_solver_may_send_its_own_code_to_joblibs_workers(make):
    solver = """
        from joblib import Parallel, delayed
        from benchmark_utils import same
        ---
        def seed(self): return same(self.get_seed(use_solver=True))
        def run(self, n):
            [there] = Parallel(2)([delayed(self.seed)()])
            self.w = dict(value=0, here=self.seed(), there=there)
    """
    files = {"benchmark_utils/__init__.py": "def same(x): return x"}

    table = run_benchmark(make(solver, objective=ECHO, files=files), max_runs=0, seed=5).table

    assert table.objective_there.item() == table.objective_here.item()


def test_a_solver_that_goes_on_when_the_callback_says_stop_has_hung(make, monkeypatch):
    monkeypatch.setattr("seatrial.bench._running.runner._LEAST_GRACE", 0)
    deaf = f"stopping_criterion = NoCriterion()\n{STEPS}while True: go(); time.sleep(0.001)"

    [run] = run_benchmark(make(deaf, objective=ECHO), timeout=0.5).runs

    assert run.status == "hung"


def test_failures_are_named_and_the_rest_go_on(make, invoke, tmp_path):
    solvers = {
        "Aborts": "def run(self, n): os.abort()",
        "Absent": "import absent_here\n---\nrequirements = ['absent-here']",
        "Hangs": "def run(self, n):\n    self.w = np.ones(3)\n    if n: time.sleep(99)",
        "Mistyped": "import numpyy\n---\n",
        "Raises": "def run(self, n): self.w = self.descend(np.zeros(3), n) + 1 / (2 - n)",
        "Skips": "def skip(self, X, y): return True, '<script>'",
        "Slow": "stopping_criterion = NoCriterion()\n" + STEPS + "self.w = np.ones(3)\n"
        "    while go(): time.sleep(0.05)",
        "Sound": "name = 'Sound<script>'",
    }
    words = ["--timeout", "0.01m", "--output", "out.parquet", "--html", "curves.html"]

    result = invoke("run", make(solvers=solvers), *words)

    assert result.exit_code == 1
    assert "Crashed or hung: Mistyped, Aborts, Hangs, Raises." in result.output
    assert "solvers/raises.py: run(2) raised ZeroDivisionError" in result.output
    assert "timeout   Simulated | Squares | Slow" in result.output
    assert set(read(tmp_path / "out.parquet").solver_name) == {"Hangs", "Slow", "Sound<script>"}
    page = (tmp_path / "curves.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 2
    assert "Sound&lt;script&gt;" in page
    assert "<script" not in page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-s", "GE"], "solver='GE' is not one of 'GD'."),
        (["-s", "gd[fast=false]"], "write fast=False"),
        (["--max-grid", "0"], "=0 must be a whole number"),
        (["-s", "gd[stepp=1]"], "Did you mean 'step'?"),
        (["-d", "simulated[1]"], "has 0 parameters"),
        (["-r", "1000000000"], "This run has 2,000,000,000 combinations"),
        (["--max-grid", "1"], "The grid of solvers/gd.py has 2 combinations"),
        (["--timeout", "soon"], "10m"),
        (["--timeout", "1", "--no-timeout"], "not both"),
        (["--output", "absent/out.parquet"], "there is no folder"),
    ],
)
def test_bad_arguments(make, invoke, words, message):
    result = invoke("run", make("parameters = {'step': [1, 2], 'fast': True}"), *words)

    assert result.exit_code == 2
    assert message in result.output


def test_a_vast_grid_is_refused_before_it_is_listed_but_may_be_narrowed(make):
    folder = make("parameters = {'a': list(range(10**5)), 'b': list(range(10**5))}")

    with pytest.raises(ValueError, match=r"10,000,000,000 combinations.*--max-grid"):
        run_benchmark(folder)
    assert len(run_benchmark(folder, solvers="gd[a=1, b=[2, 3]]", max_runs=0).runs) == 2


def test_a_bare_output_name_replaces_no_earlier_results(make):
    folder = make()

    names = [run_benchmark(folder, max_runs=0, output="mine").path.name for _ in range(2)]

    assert names == ["mine.parquet", "mine_1.parquet"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class WindowsPipe:
    """Raises what Windows does when the reader has gone."""

    def __init__(self, pipe):
        self.pipe = pipe

    def __getattr__(self, name):
        def call(*arguments):
            try:
                return getattr(self.pipe, name)(*arguments)
            except BrokenPipeError:
                raise OSError(errno.EINVAL, "Invalid argument") from None

        return call


def test_without_process_groups_or_broken_pipes_as_on_windows(make, tmp_path, monkeypatch):
    class Popen(subprocess.Popen):
        def __init__(self, command, **options):
            super().__init__(command, **options)
            if "creationflags" in options:
                self.stdin = WindowsPipe(self.stdin)

    monkeypatch.setattr(subprocess, "Popen", Popen)
    monkeypatch.delattr(os, "killpg", raising=False)
    leaves_a_program = f"""
        def warm_up(self):
            import subprocess
            own = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(999)"])
            open({str(tmp_path / "pid")!r}, "w").write(str(own.pid))
    """
    solvers = {"A": "def run(self, n): os._exit(3)", "B": leaves_a_program}

    runs = run_benchmark(make(solvers=solvers), max_runs=0).runs

    assert [run.status for run in runs] == ["crashed", "max_runs"]
    wait_for(lambda: not is_running((tmp_path / "pid").read_text()))


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_finished_runs_survive_and_no_solver_is_left_running(make, tmp_path, name, code):
    started, output = tmp_path / "pid", tmp_path / "out.parquet"
    # Its run returns as soon as the command has gone, and leaves a program of its own behind.
    endless = f"""
        def run(self, n):
            import subprocess
            parent, own = os.getppid(), subprocess.Popen(["sleep", "99"], stderr=subprocess.DEVNULL)
            open({str(started)!r}, "w").write(f"{{os.getpid()}} {{own.pid}}")
            while os.getppid() == parent: time.sleep(0.2)
    """
    folder = make(solvers={"A": "", "B": endless})
    # A test runner in the background may have been started with interrupts ignored.
    start = "import signal as s, seatrial._cli as c; s.signal(2, s.default_int_handler); c.main()"
    command = [sys.executable, "-c", start, "bench", "run", folder, "--output", output]

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        wait_for(lambda: started.exists() and started.read_text())
        process.send_signal(getattr(signal, name))
        complaints = process.communicate()[1]

    assert (process.returncode, complaints) == (code, b"")
    assert set(read(output).solver_name) == {"A"}
    wait_for(lambda: not any(map(is_running, started.read_text().split())))
