"""The hooks that authors of benchmarks may use, how curves end, and run files."""

import numpy as np
import pandas as pd
import pytest

from seatrial.bench import read_run_file, run_benchmark, validate_benchmark

ECHO = "def evaluate_result(self, w): return w"
CRITERION = "class Own(StoppingCriterion):\n    {}\n---\nstopping_criterion = Own()\nw = 1\n"
IDLE = "def run(self, n): pass"


def stop_vals(results):
    return results.table.groupby("solver_name").stop_val.agg(list).to_dict()


def test_a_criterion_steers_its_curve(make):
    tens = "init_stop_val = lambda self: 10\n    get_next_stop_val = lambda self, n: n + 10"
    members = {
        "Tens": tens,
        "Outranked": tens,
        "Counts": "def check_convergence(self, rows): return self.n_eval == self.solver.w, 0",
        "Decides": "def should_stop(self, n, rows): return n > 5, 'enough of it', n + 4",
        "Endless": "def should_stop(self, n, rows): return False, 'running', n + 5",
        "Extends": "def should_stop(self, n, rows):\n"
        "        stop, status, then = super().should_stop(n, rows)\n"
        "        return stop, status, then + self.max_runs",
    }
    solvers = {name: CRITERION.format(own) + IDLE for name, own in members.items()}
    solvers["Outranked"] += "\ndef get_next(self, n): return n + 1"

    results = run_benchmark(make(objective=ECHO, solvers=solvers), max_runs=3)

    assert stop_vals(results) == {
        "Tens": [10, 20, 30, 40],
        "Outranked": [10, 11, 12, 13],
        "Counts": [0, 1],
        "Decides": [0, 4, 8],
        "Endless": [0, 5, 10, 15],
        "Extends": [0, 4, 9, 16],
    }
    assert "enough of it" in next(run.reason for run in results.runs if run.solver == "Decides")


def test_how_a_curve_ends_does_not_depend_on_its_unit(make, invoke):
    curves = {
        "Ripples": "[9, 2, 2.1, 1, 1][min(n, 4)]",
        "Explodes": "1e3**n",
        "Climbs": "4.0**n",
        "Late": "np.inf if n < 50 else 1",
        "Never": "np.inf",
        "Lost": "1 if n < 2 else np.nan",
    }
    lines = "parameters = dict(unit=[1e-12, 1, 1e12])\ndef run(self, n): self.w = self.unit * ({})"
    folder = make(objective=ECHO, solvers={name: lines.format(c) for name, c in curves.items()})

    results = run_benchmark(folder)

    endings = {(run.solver.partition("[")[0], run.status, run.points) for run in results.runs}
    assert endings == {
        *(("Ripples", "done", 7), ("Explodes", "diverged", 3), ("Climbs", "diverged", 7)),
        *(("Late", "done", 15), ("Never", "diverged", 25), ("Lost", "diverged", 3)),
    }
    assert len(results.table) == sum(run.points for run in results.runs)
    assert results.table.stop_reason.str.len().min() > 0
    assert invoke("run", folder, "-s", "explodes").exit_code == 1


def test_each_run_has_a_folder_of_its_own(make, tmp_path):
    solver = """
        parameters = {"p": ["a/b", "../a/b", "plain"]}
        def get_result(self):
            (self.get_run_output_path() / "p.txt").write_text(self.p)
            return dict(w=self.w)
    """
    run_benchmark(make(solver), max_runs=0, n_repetitions=2, output=tmp_path / "out.parquet")

    saved = [path.read_text() for path in tmp_path.glob("out/Simulated/Squares/*/rep_?/p.txt")]
    assert sorted(saved) == sorted(["a/b", "../a/b", "plain"] * 2)


def test_all_stands_for_the_declared_values(make):
    solver = """
        parameters = {"rule": ["a"], "rows": ["all", "some"]}
        @classmethod
        def get_all_parameter_values(cls, name): return ["a", "b"] if name == "rule" else None
    """
    runs = run_benchmark(make(solver), solvers="gd[rule=[b, all, z], rows=all]", max_runs=0).runs

    assert [run.solver for run in runs] == [f"GD[rows=all,rule={rule}]" for rule in "baz"]


def test_measured_speeds_are_not_randomness_whatever_their_names(make, failures):
    objective = """
        from time import perf_counter
        ---
        sampling_strategy = "run_once"
        def get_one_result(self): return None
        def evaluate_result(self, w, took):
            start = perf_counter()
            error = ((self.X @ w - self.y) ** 2).sum()
            return dict(sentiment=error, p99=took, qps=1 / (perf_counter() - start))
    """
    timed = """
        def run(self, n):
            start = time.time_ns()
            self.w = WEIGHTS
            time.sleep(0.001)
            self.took = time.time_ns() - start
        def get_result(self): return dict(w=self.w, took=self.took)
    """
    weights = {"Fixed": "np.ones(3)", "Unseeded": "np.random.rand(3)"}
    solvers = {name: timed.replace("WEIGHTS", each) for name, each in weights.items()}

    report = validate_benchmark(make(objective=objective, solvers=solvers))

    assert list(failures(report)) == ["test_solver_repeatable[unseeded-Simulated]"]


def test_a_run_file_and_the_flags_that_outrank_it(make, invoke, tmp_path):
    folder = make("parameters = {'step': 1}", dataset="parameters = {'n, p': [(1, 1)], 'k': 0}")
    text = """
        solver:
          - gd[long, very-long]
          - GD:
              step: [1e-3, "1e-3", "a,b"]
        dataset:
          - simulated:
              n, p: [[10, 2], [20, 3]]
              k: null
        max-runs: 5
        n_repetitions: 2
        timeout: 1m
        output: mine
        plot: false
    """
    (tmp_path / "run.yml").write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig")

    assert invoke("run", folder, "--config", "run.yml", "-n", 0).exit_code == 0

    table = pd.read_parquet(folder / "outputs" / "mine.parquet")
    assert len(table) == 5 * 2 * 2
    assert table.p_solver_step.unique().tolist() == ["long", "very-long", "0.001", "1e-3", "a,b"]
    assert np.unique(table[["p_dataset_n", "p_dataset_p"]], axis=0).tolist() == [[10, 2], [20, 3]]
    assert read_run_file(tmp_path / "run.yml")["timeout"] == 60


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solvers: [a]", "Did you mean 'solver'"),
        ("profile: true", "profile is not offered"),
        ("max-runs: many", "whole number"),
        ("seed: 2", "given twice"),
        ("timeout: soon", "10m"),
        ("solver: [{gd: 3}]", "gd must be followed"),
    ],
)
def test_a_bad_run_file_is_refused_at_its_line(tmp_path, line, message):
    (tmp_path / "run.yml").write_text(f"seed: 1\n{line}\n")

    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        read_run_file(tmp_path / "run.yml")


def test_what_is_not_offered_is_refused_by_name(make, failures, caplog):
    imports = {
        "BasePlot": "from benchopt import BasePlot",
        "plotting": "from benchopt.plotting import plot_benchmark",
        "results": "from benchopt.results.process import merge",
        "run_benchmark": "from benchopt import run_benchmark",
    }
    solvers = {name: f"{line}\n---\n" for name, line in imports.items()}
    folder = make(solvers=solvers | {"GD": ""}, files={"plots/mine.py": "", "benchopt.yml": ""})

    report = validate_benchmark(folder)
    run_benchmark(folder, solvers="gd", max_runs=0)

    for name in imports:
        assert f"offer benchopt.{name}" in failures(report)[f"test_solver_imports[{name.lower()}]"]
    for told in (caplog.text, str(report.provenance["notes"])):
        assert "plots/mine.py" in told
        assert "benchopt.yml" in told


def test_names_and_paths_that_windows_would_misread(make, tmp_path):
    solver = r"""
        from unittest import mock
        from benchopt.helpers.shell import import_shell_cmd
        python = import_shell_cmd(sys.executable)
        ---
        name = "Nul"
        def warm_up(self):
            with mock.patch("sys.platform", "win32"):
                heard = python("-c 'import sys; print(sys.argv[1])'", r"C:\new\data")
            (self.get_run_output_path() / "heard").write_text(heard)
    """
    run_benchmark(make(solver, dataset="name = 'v1.'"), max_runs=0, output=tmp_path / "out.parquet")

    (saved,) = tmp_path.glob("out/*/*/*/rep_0/heard")
    assert saved.read_text() == "C:\\new\\data\n"
    assert not {"v1.", "Nul"} & set(saved.parts)
