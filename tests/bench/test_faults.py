"""Each fault fails its own test, with the file and the cause, and sound oddities pass."""

import re

import pytest

from seatrial import validate_benchmark

CALLBACK = "sampling_strategy = 'callback'\n"

# The solver's lines, the one test that must fail, and what its message must say.
SOLVER_FAULTS = {
    "NaN": ("def get_result(self): return dict(w=self.w * np.nan)", "finite", "is NaN"),
    "NaN later on": (
        "def run(self, n): self.w = self.descend(np.zeros(3), n) * (1 if n < 9 else np.nan)",
        "finite",
        "at the stop value 9",
    ),
    "no progress": ("def run(self, n): self.w = np.zeros(3)", "improves", "never does better"),
    "ascent": (
        "def run(self, n): self.w = -self.descend(np.zeros(3), n)",
        "improves",
        "never does better",
    ),
    "no progress, run once": (
        "sampling_strategy = 'run_once'\ndef run(self, n): self.w = np.zeros(3)",
        "improves",
        "never does better",
    ),
    "edit in set_objective": (
        "def set_objective(self, X, y): X /= 2; self.X, self.y = X, y",
        "keeps_data",
        "X changed before its first run",
    ),
    "edits that cancel": (
        """
        def run(self, n):
            self.w = self.descend(np.zeros(3), n)
            self.y[0] *= -1
        """,
        "keeps_data",
        "y changed in run",
    ),
    "unseeded": (
        "def run(self, n): self.w = self.descend(np.random.randn(3) / 100, n)",
        "repeatable",
        "not repeatable",
    ),
    "unseeded in set_objective": (
        """
        def set_objective(self, X, y):
            self.X, self.y, self.start = X, y, np.random.default_rng().normal(size=3) / 100
        def run(self, n): self.w = self.descend(self.start, n)
        """,
        "repeatable",
        "not repeatable",
    ),
    "resumes": (
        "w = np.zeros(3)\ndef run(self, n): self.w = self.descend(self.w, n)",
        "restarts",
        "resumes from its previous run",
    ),
    "resumes, except at 0": (
        """
        kept = w = np.zeros(3)
        def run(self, n):
            self.kept = self.descend(self.kept, n)
            self.w = self.kept if n else np.zeros(3)
        """,
        "restarts",
        "resumes from its previous run",
    ),
    "resumes, with a callback": (
        CALLBACK + "w = np.zeros(3)\ndef run(self, go):\n"
        "    while go(): self.w = self.descend(self.w, 1)",
        "restarts",
        "resumes from its previous run",
    ),
    "crash at 0": (
        "def run(self, n): self.w = self.descend(np.zeros(3), n) + 0 * (1 / n)",
        "sampling",
        "run(0) raised ZeroDivisionError",
    ),
    "crash at the first tolerance": (
        """
        sampling_strategy = "tolerance"
        def run(self, tolerance):
            if tolerance > 1: raise ValueError("too loose")
            self.w = self.descend(np.zeros(3), int(1 / tolerance))
        """,
        "sampling",
        "run(3e+38) raised ValueError: too loose",
    ),
    "crash later in the grid": (
        "parameters = {'k': [1, 2, 0]}\ndef run(self, n): "
        "self.w = self.descend(np.zeros(3), n // self.k)",
        "grid",
        "With k=0",
    ),
    "crash in a large grid": (
        "parameters = {name: [1] * 9 + [0] for name in 'abcdefghijk'}\ndef run(self, n): "
        "self.w = self.descend(np.zeros(3), n // self.k)",
        "grid",
        "k=0",
    ),
    "a default hides the grid": (
        """
        parameters = {"k": [0]}
        def __init__(self, k=1): self.k = k
        def run(self, n): self.w = self.descend(np.zeros(3), n // self.k)
        """,
        "grid",
        "With k=0",
    ),
    "edit later in the grid": (
        "parameters = {'k': [1, 2]}\n"
        "def set_objective(self, X, y): X /= self.k; self.X, self.y = X, y",
        "grid",
        "With k=2, solvers/gd.py edits the data",
    ),
    "unseeded later in the grid": (
        "parameters = {'k': [0, 1]}\n"
        "def run(self, n): self.w = self.descend(self.k * np.random.randn(3), n)",
        "grid",
        "With k=1, solvers/gd.py is not repeatable",
    ),
    "unseeded all over the grid": (
        "parameters = {'k': [1, 2]}\n"
        "def run(self, n): self.w = self.descend(np.random.randn(3) / 100, n)",
        "repeatable",
        "not repeatable",
    ),
    "hard exit at the end of a long grid": (
        "parameters = {'k': list(range(10**4))}\ndef warm_up(self): self.k < 9999 or os._exit(1)",
        "grid",
        "With k=9999, solvers/gd.py: warm_up crashed",
    ),
    "resumes, but forgets at 0": (
        "def run(self, n): self.w = self.descend(self.w if n else np.zeros(3), n)\nw = np.zeros(3)",
        "restarts",
        "the stop value 1 gave",
    ),
    "diverges after a good start": (
        "def run(self, n): self.w = self.descend(np.zeros(3), n) * (1 if n < 4 else 1e9)",
        "improves",
        "diverges: the stop values 3 and 4",
    ),
    "skip returns nothing": ("def skip(self, X, y): pass", "run", "a flag and a reason"),
    "never calls back": (
        CALLBACK + "def run(self, go): self.w = self.descend(np.zeros(3), 5)",
        "sampling",
        "never calls the callback",
    ),
    "mistyped package": (
        "import numpyy\n---\nrequirements = ['numpy']",
        "imports",
        "No module named 'numpyy'",
    ),
    "undeclared package": (
        "with safe_import_context():\n    import not_declared\n---\n",
        "imports",
        "declare the package",
    ),
    "mistyped name, though a requirement is absent": (
        "from numpy import zeroes\n---\nrequirements = ['pip::absent-here']",
        "imports",
        "cannot import name 'zeroes'",
    ),
    "error at import": ("1 / 0\n---\n", "imports", "ZeroDivisionError"),
    "exit at import": ("sys.exit(0)\n---\n", "imports", "SystemExit"),
    "crash at import": ("os.abort()\n---\n", "imports", "crashed the process"),
    "absent script": (
        "install_cmd, install_script = 'shell', 'build.sh'",
        "requirements",
        "install_scripts/build.sh, does not exist",
    ),
    "an option as a requirement": (
        "requirements = ['pip::--target=/usr']",
        "requirements",
        "not an option",
    ),
    "exit": ("def run(self, n): sys.exit(0)", "run", "SystemExit"),
    "hard exit": ("def run(self, n): os._exit(0)", "run", "crashed the process, with exit code 0"),
    "segmentation fault": (
        "import ctypes\n---\ndef run(self, n): ctypes.string_at(0)",
        "run",
        "segmentation fault (gd.py, line",
    ),
    "bare result": ("def get_result(self): return self.w", "run", "must return a dict"),
}


@pytest.mark.parametrize(("lines", "test", "cause"), SOLVER_FAULTS.values(), ids=SOLVER_FAULTS)
def test_a_faulty_solver_fails_one_test_and_a_sound_one_none(make, failures, lines, test, cause):
    report = validate_benchmark(make(solvers={"GD": lines, "Sound": ""}))

    [(name, detail)] = failures(report).items()
    assert name.startswith(f"test_solver_{test}[gd")
    assert "solvers/gd.py" in detail
    assert cause in detail
    assert report["test_solver_restarts[sound-Simulated]"].status == "pass"


@pytest.mark.parametrize("loop", ["while True: pass", "import re; re.match('(a+)+b', 'a' * 99)"])
def test_a_hang_fails_that_solver_once_even_in_compiled_code(make, failures, loop):
    hanging = f"test_config = {{'dataset': {{'name': ['a', 'b']}}}}\ndef run(self, n):\n    {loop}"
    report = validate_benchmark(make(solvers={"GD": hanging, "Sound": ""}), timeout=1)

    [(name, detail)] = failures(report).items()
    assert name == "test_solver_run[gd-a]"
    assert "solvers/gd.py: run(2) hangs" in detail
    assert "(gd.py, line" in detail
    assert report["test_solver_run[gd-b]"].status == "skip"
    assert report["test_solver_run[sound-Simulated]"].status == "pass"


def test_only_the_end_of_a_flood_of_prints_is_kept(make, invoke):
    flood = "def run(self, n): print('x' * 10**7, 'last words'); raise OSError"

    output = invoke("test", make(flood), "-k", "solver_run").output

    assert "earlier bytes are left out" in output
    assert "x last words" in output
    assert len(output) < 200_000


def test_a_strategy_at_odds_with_the_criterion(make, failures):
    lines = """
        sampling_strategy = "tolerance"
        stopping_criterion = SufficientProgressCriterion(strategy="iteration")
    """
    found = failures(validate_benchmark(make(lines)))

    assert set(found) == {"test_solver_strategy[gd]", "test_solver_sampling[gd-Simulated]"}
    assert "solvers/gd.py: sampling_strategy is 'tolerance'" in found["test_solver_strategy[gd]"]


def test_two_solvers_of_one_name(make, failures):
    report = validate_benchmark(make(solvers={"GD": "", "Copy": "name = 'gd'"}))

    [detail] = failures(report).values()
    assert "solvers/copy.py and solvers/gd.py have the same name" in detail
    assert {"test_solver_run[gd-Simulated0]", "test_solver_run[gd-Simulated1]"} <= {
        check.name for check in report
    }


def test_an_unseeded_data_set_is_not_blamed_on_the_solver(make, failures):
    lines = "def get_data(self): return dict(X=np.random.randn(20, 3), y=np.ones(20))"
    found = failures(validate_benchmark(make(dataset=lines)))

    assert list(found) == ["test_dataset_repeatable[simulated]"]
    assert "datasets/simulated.py is not repeatable" in found["test_dataset_repeatable[simulated]"]


def test_an_unseeded_objective_is_not_blamed_on_the_solver(make, failures):
    lines = "def set_data(self, X, y): self.X, self.y = X, np.random.permutation(y)"
    [(name, detail)] = failures(validate_benchmark(make(objective=lines))).items()

    assert name == "test_objective_repeatable[Simulated]"
    assert detail.startswith("objective.py is not repeatable")


IN_AN_OBJECT = """
    from types import SimpleNamespace
    ---
    def get_data(self):
        return dict(data=SimpleNamespace(X=np.random.randn(20, 3), y=np.random.randn(20)))
"""
UNPACKING = "def set_data(self, data): self.data, self.X, self.y = data, data.X, data.y\n"


def test_no_test_vouches_for_data_that_it_cannot_look_into(make, failures):
    objective = UNPACKING + "def get_objective(self): return dict(data=self.data)"
    solver = "def set_objective(self, data): self.X, self.y = data.X, data.y"
    report = validate_benchmark(make(solver, objective=objective, dataset=IN_AN_OBJECT))

    assert report["test_dataset_repeatable[simulated]"].status == "skip"
    assert report["test_objective_repeatable[Simulated]"].status == "skip"
    assert report["test_solver_keeps_data[gd-Simulated]"].status == "skip"
    [detail] = failures(report).values()
    assert "Seed whatever makes data" in detail


def test_unseeded_data_in_an_object_are_not_blamed_on_the_objective_alone(make, failures):
    report = validate_benchmark(make(objective=UNPACKING, dataset=IN_AN_OBJECT))

    [detail] = failures(report).values()
    assert detail.startswith("datasets/simulated.py or objective.py is not repeatable")


def test_a_data_set_that_seeds_numpy_does_not_hide_an_unseeded_solver(make, failures):
    seeding = """
        def get_data(self):
            np.random.seed(0)
            return dict(X=np.random.randn(20, 3), y=np.random.randn(20))
    """
    report = validate_benchmark(make(SOLVER_FAULTS["unseeded"][0], dataset=seeding))

    assert list(failures(report)) == ["test_solver_repeatable[gd-Simulated]"]


def test_a_syntax_error_names_its_file_and_line(make, failures):
    files = {"solvers/bad.py": "x = 1\ndef (", "benchmark_utils/__init__.py": "\n\nx = = 1"}
    found = failures(validate_benchmark(make("import benchmark_utils\n---\n", files=files)))

    assert found["test_solver_imports[bad]"].startswith("solvers/bad.py, line 2: SyntaxError")
    assert "benchmark_utils/__init__.py, line 3" in found["test_solver_imports[gd]"]


def test_a_benchmark_for_a_later_interface_or_without_solvers_fails(make, failures):
    empty = failures(validate_benchmark(make(solvers={})))
    later = failures(validate_benchmark(make(objective="min_benchopt_version = '1.11'")))

    assert "solvers/ has no Python file" in empty["test_benchmark_structure"]
    assert "min_benchopt_version is 1.11" in later["test_benchmark_structure"]


SOUND_SOLVERS = {
    "SeededInRun": """
        def run(self, n):
            rng = np.random.default_rng(self.get_seed(use_repetition=True))
            self.w = self.descend(rng.normal(size=3), n)
    """,
    "SeededOnce": """
        def set_objective(self, X, y): self.X, self.y, self.rng = X, y, np.random.RandomState(0)
        def run(self, n): self.w = self.descend(self.rng.randn(3), n)
    """,
    "SeededGlobally": """
        def set_objective(self, X, y): self.X, self.y = X, y; np.random.seed(1)
        def run(self, n): self.w = self.descend(np.random.randn(3), n)
    """,
    "FarStart": "def run(self, n): self.w = self.descend(np.full(3, 1e6), n)",
    "Direct": "def run(self, n): self.w = np.linalg.lstsq(self.X, self.y)[0]",
    "Once": "sampling_strategy = 'run_once'\n"
    "def run(self, _): self.w = self.descend(np.zeros(3), 9)",
    "Rounding": "def run(self, n): self.w = self.descend(np.random.randn(3) * 1e-15, n)",
    "Noisy": "def get_result(self): print('hi'); sys.stdin.read(); return dict(w=self.w)",
    "Restores": """
        def run(self, n):
            self.y *= -1
            self.w = -self.descend(np.zeros(3), n)
            self.y *= -1
    """,
    "WarmsUp": CALLBACK
    + "def warm_up(self): self.run_once(3)\n"
    + "def run(self, go):\n    self.w = np.zeros(3)\n"
    + "    while go(): self.w = self.descend(self.w, 1)",
    "Fallback": "try:\n    import absent_here\nexcept ImportError:\n    pass\n---\n",
    "SkipsASetting": "parameters = {'k': [1, 2, 3]}\ndef skip(self, X, y): return self.k == 2, ''",
}
ABSENT_SOLVERS = {
    "Optional": "with safe_import_context() as any_name:\n    import absent_here\n---\n"
    "requirements = ['pip::absent-here']",
    "Unguarded": "import absent_here\n---\nrequirements = {'cpu': ['absent-here'], 'gpu': []}",
    "Echo": "with safe_import_context():\n    from absent_here import jit\njit(1)\n---\n"
    "requirements = ['pip:absent-here']",
    "TooOld": "from numpy import coming_soon\n---\nrequirements = ['numpy>=99']",
    "NeedsR": "from benchopt.helpers.shell import import_shell_cmd\nimport_shell_cmd('r_')\n---\n",
    "NeedsGPU": "with safe_import_context():\n    if 1:\n        raise ImportError('GPU')\n---\n",
}


def test_sound_solvers_that_look_odd_pass(make, failures):
    report = validate_benchmark(make(solvers=SOUND_SOLVERS | ABSENT_SOLVERS))

    assert failures(report) == {}
    for name in map(str.lower, SOUND_SOLVERS):
        for test in ("run", "finite", "improves", "keeps_data", "repeatable"):
            assert report[f"test_solver_{test}[{name}-Simulated]"].status == "pass"
    for name in map(str.lower, ABSENT_SOLVERS):
        assert report[f"test_solver_imports[{name}]"].status == "skip"


def test_noise_from_a_hidden_generator_is_told_from_resuming(make, invoke):
    lines = """
        def batches(rng):
            while True: yield rng.integers(20, size=4)
        ---
        def set_objective(self, X, y):
            self.X, self.y, self.w = X, y, np.zeros(3)
            self.batches = batches(np.random.default_rng({seed}))
        def run(self, n):
            self.w = {start}
            for _, rows in zip(range(n), self.batches):
                self.w = self.w - 0.05 * self.X[rows].T @ (self.X[rows] @ self.w - self.y[rows])
    """
    starts = {"fresh": "np.zeros(3)", "resumes": "self.w"}
    solvers = {
        f"{name}{seed}": lines.format(seed=seed, start=start)
        for name, start in starts.items()
        for seed in range(12)
    }

    output = invoke("test", make(solvers=solvers), "-k", "restarts").output

    assert "12 failed, 12 passed" in output
    assert set(re.findall(r"^FAILED \S*::(\S+)", output, re.MULTILINE)) == {
        f"test_solver_restarts[resumes{seed}-Simulated]" for seed in range(12)
    }


def test_a_value_that_no_criterion_minimises_may_rise(make, failures):
    objective = """
        stopping_criterion = NoCriterion()
        def evaluate_result(self, w): return -((self.X @ w - self.y) ** 2).sum()
    """
    report = validate_benchmark(make("sampling_strategy = 'iteration'", objective=objective))

    assert failures(report) == {}


def test_a_value_in_an_array_of_one_entry_is_judged_as_a_number(make, failures):
    objective = "def evaluate_result(self, w): r = (self.X @ w - self.y)[:, None]; return r.T @ r"
    solvers = {"GD": "", "Idle": SOLVER_FAULTS["no progress"][0]}

    report = validate_benchmark(make(objective=objective, solvers=solvers))

    assert list(failures(report)) == ["test_solver_improves[idle-Simulated]"]


def test_a_maximised_metric_and_an_infeasible_start_pass(make, failures):
    objective = """
        stopping_criterion = SufficientProgressCriterion(key_to_monitor="fit", minimize=False)
        def evaluate_result(self, w):
            return dict(fit=-((self.X @ w - self.y) ** 2).sum() if w.any() else -np.inf, gap=np.nan)
    """
    # The objective's one criterion serves solvers of different strategies.
    solvers = {name: SOUND_SOLVERS[name] for name in ("Fallback", "WarmsUp", "Once")}
    report = validate_benchmark(make(objective=objective, solvers=solvers))

    assert failures(report) == {}
    assert report["test_solver_improves[warmsup-Simulated]"].status == "pass"


def test_sorting_the_indices_of_a_sparse_matrix_is_no_edit_but_scaling_it_is(make, failures):
    dataset = """
        from scipy import sparse
        ---
        def get_data(self):
            X = sparse.csr_array(([1.0, 2, 3], [2, 0, 1], [0, 2, 3]), shape=(2, 3))
            return dict(X=X, y=np.ones(2))
    """
    edit = "def set_objective(self, X, y): {}; self.X, self.y = X.toarray(), y"
    solvers = {"Sorts": edit.format("X.sort_indices()"), "Scales": edit.format("X.data *= 1.1")}
    report = validate_benchmark(make(dataset=dataset, solvers=solvers))

    assert list(failures(report)) == ["test_solver_keeps_data[scales-Simulated]"]


def test_on_a_convex_objective_only_a_minimum_passes(make, failures):
    short = "def run(self, n): self.w = self.descend(np.zeros(3), min(n, 3))"
    report = validate_benchmark(
        make(objective="is_convex = True", solvers={"GD": "", "Short": short})
    )

    [(name, detail)] = failures(report).items()
    assert name == "test_solver_run[short-Simulated]"
    assert "no minimum" in detail
