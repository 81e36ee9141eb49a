"""The ten published tests. The expected ids and outcomes are those of benchopt 1.10.0."""

import json
import sys
import types

import pytest

from seatrial import Report, validate_benchmark
from seatrial._demo import bench as demo

PRINTS_ITS_SETTINGS = """
    def get_result(self):
        raise RuntimeError(f"<{self.k} {self.y[0]:g} {self.y[1]:g} {self.y[2]:g}>")
"""


def outcomes(report, test):
    return {c.name.removeprefix(test): c.status for c in report if c.name.startswith(f"{test}[")}


def test_the_ids_and_their_order(make):
    report = validate_benchmark(make())

    assert [(check.name, check.status) for check in report][:10] == [
        ("test_dataset_class[simulated]", "pass"),
        ("test_dataset_install[simulated]", "skip"),
        ("test_dataset_get_data[simulated]", "pass"),
        ("test_benchmark_objective[Simulated]", "pass"),
        ("test_benchmark_config_validity", "pass"),
        ("test_solver_class[gd]", "pass"),
        ("test_solver_install_api[gd]", "pass"),
        ("test_solver_install[gd]", "skip"),
        ("test_solver_stopping_criterion[gd-Simulated]", "pass"),
        ("test_solver_run[gd-Simulated]", "pass"),
    ]
    assert Report.from_dict(json.loads(json.dumps(report.to_dict()))) == report


def test_the_outcomes_of_awkward_solvers(make):
    absent = "import absent_here\n---\n"
    bad_key = "stopping_criterion = SufficientProgressCriterion(key_to_monitor='z')"
    # The outcomes of class, install_api, stopping_criterion and run: pass, fail or skip.
    expected = {
        "badkey": (bad_key, "ppfp"),
        "badkeyabsent": (absent + bad_key, "ppps"),
        "badstrategy": ("sampling_strategy = 'Iteration'", "fpff"),
        "badabsent": (absent + "sampling_strategy = 'foo'\ninstall_cmd = 'pip'", "fffs"),
        "criterionclass": ("stopping_criterion = SufficientProgressCriterion", "fpff"),
        "extra": ("test_config = {'unknown': 3}", "pppp"),
        "needsargument": ("def __init__(self, a): pass", "pppf"),
        "norun": ("del run", "pppf"),
        "nextabsent": (absent + "def get_next(self, n): raise ValueError", "ppps"),
        "badnext": ("def get_next(self, n): raise ValueError", "fppp"),
    }
    report = validate_benchmark(make(solvers={k: lines for k, (lines, _) in expected.items()}))

    for name, (_, letters) in expected.items():
        ids = [f"class[{name}]", f"install_api[{name}]"]
        ids += [f"{test}[{name}-Simulated]" for test in ("stopping_criterion", "run")]
        assert "".join(report[f"test_solver_{each}"].status[0] for each in ids) == letters, name


def test_the_old_interface_fails_and_names_the_new_one(make):
    report = validate_benchmark(make(objective="compute = evaluate_result\ndel evaluate_result"))

    assert "lacks evaluate_result (it has compute" in report["test_solver_run[gd-Simulated]"].detail
    assert report["test_benchmark_objective[Simulated]"].status == "fail"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("def evaluate_result(self, w): return dict(name=1)", "the key 'name'"),
        ("def evaluate_result(self, w): return {}", "no metric"),
        ("parameters = {'X': [1]}", "set_data changes the parameter 'X'"),
    ],
)
def test_what_an_objective_may_not_do(make, lines, cause):
    report = validate_benchmark(make(objective=lines))

    assert cause in report["test_benchmark_objective[Simulated]"].detail


def test_set_data_may_respell_a_parameter(make):
    lines = """
        parameters = {"reg": [1]}
        def set_data(self, X, y): self.X, self.y, self.reg = X, y, float(self.reg)
    """

    assert validate_benchmark(make(objective=lines)).passed


def test_a_test_that_cannot_run_is_an_error_and_the_rest_go_on(make):
    endless = "def get_data(self): X = []; X.append(X); return dict(X=X)"
    report = validate_benchmark(make(datasets={"Simulated": "", "Endless": endless}))

    assert report["test_dataset_repeatable[endless]"].status == "error"
    assert report["test_solver_run[gd-simulated]"].status == "pass"


def test_the_three_levels_of_test_config_outrank_one_another(make):
    dataset = """
        parameters = dict(a=[0], b=[0])
        test_parameters = dict(a=[1, 2], b=[1])
        test_config = dict(b=2)
        def get_data(self): return dict(X=np.eye(3), y=np.array([self.a, self.b, 0.0]))
    """
    objective = """
        parameters = dict(c=[0])
        test_config = dict(c=1, dataset=dict(name="my-data", a=3))
        def get_objective(self): return dict(X=self.X, y=self.y + [0, 0, self.c])
    """
    plain = PRINTS_ITS_SETTINGS + "    parameters = dict(k=[0, 1])\n"
    own = plain + "    test_config = dict(k=7, objective=dict(c=8), dataset=dict(a=9, b=6))\n"
    datasets, solvers = {"My Data": dataset, "Other": ""}, {"Plain": plain, "Own": own}
    report = validate_benchmark(make(objective=objective, datasets=datasets, solvers=solvers))

    assert "<0 3 2 1>" in report["test_solver_run[plain-my-data]"].detail
    assert "<7 9 6 8>" in report["test_solver_run[own-my-data]"].detail


def test_choosing_test_data_sets(make):
    def on(names):
        return f"test_config = {{'dataset': {{'name': {names!r}}}}}\n"

    datasets = {"Simulated": "", "My Data": "", "Gone": "import absent_here\n---\n"}
    solvers = {"A": "", "B": on(["my_data", "Simulated"]), "C": on("gone"), "D": on("nowhere")}
    report = validate_benchmark(make(datasets=datasets, solvers=solvers))

    assert outcomes(report, "test_solver_run") == {
        "[a-simulated]": "pass",
        "[b-my_data]": "pass",
        "[b-Simulated]": "pass",
        "[c-gone]": "skip",
        "[d-nowhere]": "fail",
    }
    with pytest.raises(ValueError, match=r"solvers/e\.py: test_config names no test data set"):
        validate_benchmark(make(solvers={"E": on([])}))


def test_a_solver_may_skip_some_test_parameters_but_not_all(make, failures):
    dataset = """
        test_parameters = {"n": [5, 6]}
        def get_data(self): return dict(X=np.eye(self.n, 3), y=np.ones(self.n))
    """
    solvers = {
        "Some": "def skip(self, X, y): return len(y) == 5, 'odd'",
        "All": "def skip(self, X, y): return True, 'never'",
    }
    report = validate_benchmark(make(dataset=dataset, solvers=solvers))

    assert outcomes(report, "test_solver_run") == {
        "[all-Simulated]": "skip",
        "[all]": "fail",
        "[some-Simulated]": "pass",
    }
    assert list(failures(report)) == ["test_solver_run[all]"]


def test_hooks_get_their_arguments_by_name_and_cover_the_further_tests(make):
    hooks = """
        import pytest
        from benchopt.utils.sys_info import get_cuda_version

        def check_test_solver(benchmark, solver_class, test_dataset_name):
            if solver_class.name == "Slow":
                pytest.skip(f"{benchmark.name} {test_dataset_name} {solver_class.parameters}")

        def check_test_dataset_get_data(dataset):
            pytest.xfail(f"{dataset.name} is large")

        def check_test_solver_class(solver):
            assert solver.name == "GD"
    """
    slow = "parameters = {'k': [1]}\ndef run(self, n): os.abort()"
    report = validate_benchmark(
        make(solvers={"GD": "", "Slow": slow}, files={"test_config.py": hooks})
    )

    assert report["test_solver_run[slow-Simulated]"].detail == "squares Simulated {'k': [1]}"
    assert report["test_solver_sampling[slow-Simulated]"].status == "skip"
    assert report["test_solver_run[gd-Simulated]"].status == "pass"
    assert report["test_dataset_get_data[simulated]"].waiver.reason == "Simulated is large"
    assert "test_config.py, line 13" in report["test_solver_class[slow]"].detail


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("data_home: x\ndata_path: y", "line 2: key='data_path' is not one of"),
        ("plots: [a\nhf_repo: b", "line 2"),
        ("# settings\n- plots", "line 2: expected"),
        ("plots: []\ndata_paths: 3", "line 2: data_paths must map"),
        ("plots: !!python/name:os.system", "line 1"),
    ],
)
def test_a_bad_config_names_its_line(make, failures, config, message):
    found = failures(validate_benchmark(make(files={"config.yml": config})))

    assert list(found) == ["test_benchmark_config_validity"]
    assert f"config.yml, {message}" in found["test_benchmark_config_validity"]


def test_files_as_people_save_them(make, failures):
    folder = make(
        "import benchmark_utils.steps, statistics\nstatistics.mean\n---\n",
        dataset="""
            from benchopt.config import get_data_path
            ---
            def get_data(self): return dict(X=np.eye(3), y=np.loadtxt(get_data_path("y")))
        """,
        files={
            "config.yml": "\ufeffdata_home: stored\r\ndata_paths:\r\n  y: y.txt\r\n",
            "stored/y.txt": "1 2 3",
            "benchmark_utils/steps.py": "",
            "solvers/__init__.py": "",
            "solvers/template_solver.py": "def (",
            "solvers/.hidden.py": "def (",
        },
    )
    solver = (folder / "solvers/gd.py").read_bytes()
    (folder / "solvers/gd.py").unlink()
    (folder / "solvers/statistics.py").write_bytes(b"\xef\xbb\xbf" + solver.replace(b"\n", b"\r\n"))
    report = validate_benchmark(folder)

    assert failures(report) == {}
    assert report["test_solver_run[gd-Simulated]"].status == "pass"


def test_an_installed_benchopt_is_neither_used_nor_disturbed(make, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/benchopt.py").write_text("raise RuntimeError('the real one')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    theirs = types.ModuleType("benchopt")
    monkeypatch.setitem(sys.modules, "benchopt", theirs)
    finders = list(sys.meta_path)

    report = validate_benchmark(make(files={"test_config.py": "from benchopt import BaseSolver"}))

    assert report.passed
    assert sys.modules["benchopt"] is theirs
    assert sys.meta_path == finders


def test_waivers_and_workers(make):
    folder = make(solvers={"GD": "", "Idle": "def run(self, n): self.w = np.zeros(3)"})
    waive = {"test_solver_improves[idle-Simulated]": "It is the baseline."}

    serial = validate_benchmark(folder, waive=waive)

    assert serial.status == "waived"
    assert validate_benchmark(folder, waive=waive, n_jobs=2).checks == serial.checks
    with pytest.raises(ValueError, match="Did you mean"):
        validate_benchmark(folder, waive={"test_solver_improves[idle]": "A slip."})


def test_the_demo_passes_the_starter_and_catches_its_planted_fault(failures):
    (sound, _), (faulty, _) = demo.run()

    assert sound.status == "pass"
    assert list(failures(faulty)) == ["test_solver_restarts[careless-Simulated]"]
