"""`test_solver_optimum`, and the same finding in a run."""

import re

import numpy as np
import pytest

from seatrial.bench import run_benchmark, validate_benchmark

RIDGE = """
    parameters = {"reg": [1.0, 30.0]}
    def get_objective(self): return dict(X=self.X, y=self.y, reg=self.reg)
    def evaluate_result(self, w):
        return dict(value=((self.X @ w - self.y) ** 2).sum() + self.reg * w @ w)
"""
DATA = """
    def get_data(self):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(20, 3))
        return dict(X=X, y=UNIT * (X @ [1, -2, 3] + rng.normal(size=20)))
"""


def descent(given="pass", after="pass", step="1 / ((X**2).sum() + reg)", more=""):
    return f"""
        {more}
        def set_objective(self, X, y, reg): self.problem = X, y, reg
        def run(self, n):
            X, y, reg = self.problem
            {given}
            w, step, rng = np.zeros(3), {step}, np.random.default_rng(0)
            for _ in range(int(n)):
                w = w - step * (X.T @ (X @ w - y) + reg * w)
                {after}
            self.w = w
    """


ONCE = "sampling_strategy = 'run_once'"
SOLVERS = {
    "Sound": descent(),
    "Direct": descent("n = 500", more=ONCE),
    "Slow": descent(step="1e-9"),
    "Noisy": descent(after="w = w + 0.05 * abs(y).max() * rng.normal(size=3)"),
    "Penalty": descent("reg = 2 * reg"),
    "Written": descent("reg = 1.0"),
    "Rows": descent("X, y = X[:15], y[:15]"),
    "Positive": descent(after="w = np.maximum(w, 0)"),
    "Onceoff": descent("n, reg = 500, 0", more=ONCE),
    "Tolerant": descent(
        "n, reg = max(0, -30 * np.log(n)), 3 * reg", more="sampling_strategy = 'tolerance'"
    ),
}
WRONG = {"Penalty", "Written", "Rows", "Positive", "Onceoff", "Tolerant"}


def optimum_of(report):
    found = (c for c in report if c.name.startswith("test_solver_optimum"))
    return {re.search(r"\[(\w+)", c.name)[1].title(): c for c in found}


def test_wrong_solvers_are_named_and_sound_ones_are_not(make):
    folder = make(objective=RIDGE, dataset=DATA.replace("UNIT", "1"), solvers=SOLVERS)

    checks = optimum_of(validate_benchmark(folder))

    assert {name: str(check.status) for name, check in checks.items()} == {
        name: "fail" if name in WRONG else "pass" for name in SOLVERS
    }
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 3))
    y = X @ [1, -2, 3] + rng.normal(size=20)
    assert "reg=30.0" in checks["Written"].detail
    for used in (1, 30):
        w = np.linalg.solve(X.T @ X + used * np.eye(3), X.T @ y)
        assert f"{((X @ w - y) ** 2).sum() + 30 * w @ w:.6g}" in checks["Written"].detail


@pytest.mark.parametrize("unit", ["1e-6", "1e6"])
def test_a_run_finds_the_same_in_any_unit(make, unit):
    solvers = {name: SOLVERS[name] for name in SOLVERS.keys() - {"Slow"}}
    folder = make(objective=RIDGE, dataset=DATA.replace("UNIT", unit), solvers=solvers)

    runs = run_benchmark(folder, max_runs=20).runs

    assert {run.solver for run in runs if run.wrong} == WRONG
    assert [run.wrong for run in runs if run.solver == "Written"] == [False, True]


def test_the_command_and_the_page_name_it_also_from_the_cache(make, invoke, tmp_path):
    solvers = {name: SOLVERS[name] for name in ("Sound", "Rows")}
    folder = make(objective=RIDGE, dataset=DATA.replace("UNIT", "1"), solvers=solvers)

    outputs = [invoke("run", folder, "-o", "*[1]", *more) for more in ([], ["--html=a.html"])]

    texts = [*(each.output for each in outputs), (tmp_path / "a.html").read_text("utf-8")]
    assert all("solvers/rows.py" in text and "solvers/sound.py" not in text for text in texts)


def test_another_basin_and_a_search_that_keeps_its_best_pass(make):
    wells = "def evaluate_result(self, w): return ((w**2 - 1) ** 2 + w / 4).sum()"
    walk = """
        def run(self, n):
            self.w = np.full(3, START)
            for _ in range(n): self.w = self.w - (4 * self.w * (self.w**2 - 1) + 1 / 4) / 20
    """
    search = """
        def run(self, n):
            tries = np.random.default_rng(0).uniform(-2, 2, (n + 1, 3))
            self.w = tries[((tries**2 - 1) ** 2 + tries / 4).sum(axis=1).argmin()]
    """
    solvers = {"Left": walk.replace("START", "-0.5"), "Right": walk.replace("START", "0.5")}

    report = validate_benchmark(make(objective=wells, solvers=solvers | {"Search": search}))

    assert [check.status for check in optimum_of(report).values()] == ["pass"] * 3


def test_a_score_that_no_solver_optimises_accuses_nobody(make):
    held_out = RIDGE + "\n    def evaluate_result(self, w): return ((w - [1, -2, 3]) ** 2).sum()"
    solvers = {"Less": descent("reg = 2"), "More": descent("reg = 4")}
    folder = make(objective=held_out, dataset=DATA.replace("UNIT", "1"), solvers=solvers)

    assert optimum_of(validate_benchmark(folder))["More"].status == "skip"


def test_a_solver_that_a_hook_skips_is_not_run_as_a_rival(make, invoke, tmp_path):
    hook = """
        import pytest
        def check_test_solver_run(solver):
            if solver.name == "GPU": pytest.skip("There is none.")
    """
    gpu = f"def run(self, n): open({str(tmp_path / 'ran')!r}, 'w')"
    folder = make(solvers={"A": "", "B": "", "GPU": gpu}, files={"test_config.py": hook})

    assert "2 passed, 1 skipped" in invoke("test", folder, "-k", "optimum").output
    assert not (tmp_path / "ran").exists()


def test_where_the_minimum_is_zero_rounding_is_no_fault_and_a_penalty_still_is(make):
    exact = DATA.replace("UNIT * (X @ [1, -2, 3] + rng.normal(size=20))", "X @ [1, -2, 3]")
    direct = f"{ONCE}\ndef run(self, n): self.w = np.linalg.lstsq(self.X, self.y)[0] * {{}}"
    factors = {"Exact": 1, "Rounded": 1 + 1e-12, "Single": 1 + 1e-7, "Shrunk": 0.9}
    folder = make(dataset=exact, solvers={k: direct.format(v) for k, v in factors.items()})

    assert [run.solver for run in run_benchmark(folder).runs if run.wrong] == ["Shrunk"]


def improves_of(report):
    found = (c for c in report if c.name.startswith("test_solver_improves"))
    return {re.search(r"\[(\w+)", c.name)[1].title(): str(c.status) for c in found}


# Zero solves the lasso if and only if the share is 1 or more.
LASSO = """
    parameters = {"share": SHARES}
    def get_objective(self):
        self.reg = self.share * abs(self.X.T @ self.y).max()
        return dict(X=self.X, y=self.y, reg=self.reg)
    def evaluate_result(self, w):
        return ((self.X @ w - self.y) ** 2).sum() / 2 + self.reg * abs(w).sum()
"""
ISTA = descent(
    "bar, reg = reg, 0", "w = np.sign(w) * np.maximum(abs(w) - step * bar, 0)", "1 / (X**2).sum()"
)
IDLE = descent("n = 0")


@pytest.mark.parametrize("unit", ["1e-6", "1e6"])
@pytest.mark.parametrize(
    ("share", "solver", "status"), [(1.01, ISTA, "skip"), (0.99, IDLE, "fail")]
)
def test_a_lone_solver_must_move_only_if_there_is_a_way_down(make, unit, share, solver, status):
    objective = LASSO.replace("SHARES", f"[{share}]")
    folder = make(solver, objective=objective, dataset=DATA.replace("UNIT", unit))

    assert improves_of(validate_benchmark(folder)) == {"Gd": status}


def test_an_idle_solver_that_an_optimal_start_excuses_is_caught_at_another_setting(make, failures):
    objective, data = LASSO.replace("SHARES", "[2, 0.1]"), DATA.replace("UNIT", "1")

    report = validate_benchmark(
        make(objective=objective, dataset=data, solvers={"Ista": ISTA, "Idle": IDLE})
    )

    assert list(failures(report)) == ["test_solver_optimum[idle-Simulated]"]


def test_another_solver_shows_a_way_down_that_no_small_step_finds(make):
    target = "def evaluate_result(self, w): return float(not np.allclose(w, [1, 2, 3]))"
    solvers = {
        name: f"{ONCE}\ndef run(self, n): self.w = np.array({w}, float)"
        for name, w in (("Hits", [1, 2, 3]), ("Idle", [0, 0, 0]))
    }
    objective = f"stopping_criterion = SufficientProgressCriterion()\n{target}"

    report = validate_benchmark(make(objective=objective, solvers=solvers))

    assert improves_of(report) == {"Hits": "pass", "Idle": "fail"}


def test_a_noisy_solver_that_its_criterion_stops_too_soon_still_improves(make):
    noisy = "def run(self, n): self.w = self.descend(np.zeros(3), n) + (n > 0) * 9 / (1 + n)"

    assert improves_of(validate_benchmark(make(noisy))) == {"Gd": "pass"}


def test_an_offset_in_the_value_does_not_hide_a_wrong_direct_solver(make, failures):
    offset = RIDGE.replace("dict(value=", "dict(value=1e4 + ")
    solvers = {name: SOLVERS[name] for name in ("Sound", "Direct")}
    solvers["Onceoff"] = descent("n, reg = 500, reg + 10", more=ONCE)
    folder = make(objective=offset, dataset=DATA.replace("UNIT", "1"), solvers=solvers)

    assert list(failures(validate_benchmark(folder))) == ["test_solver_optimum[onceoff-Simulated]"]
    assert {run.solver for run in run_benchmark(folder).runs if run.wrong} == {"Onceoff"}


def test_a_fault_that_only_a_later_repetition_shows_is_named_once(make):
    data = """
        def get_data(self):
            X = np.random.default_rng(0).normal(size=(20, 3))
            seed = self.get_seed(use_repetition=True)
            sign = 1 if seed == vars(np).setdefault("first_seed", seed) else -1
            return dict(X=X, y=X @ [1, 2 * sign, 3])
    """
    solvers = {name: SOLVERS[name] for name in ("Sound", "Positive")}
    folder = make(objective=RIDGE, dataset=data, solvers=solvers)

    runs = run_benchmark(folder, objectives="*[1]", n_repetitions=3).runs

    assert [(run.solver, run.repetition) for run in runs if run.wrong] == [("Positive", 1)]


@pytest.mark.parametrize(("own", "goal"), [(1, "objective_value"), (2, "objective_gap")])
def test_the_page_judges_by_what_most_solvers_monitor(make, own, goal):
    objective = "def evaluate_result(self, w): return dict(value=-w.sum(), gap=w @ w)"
    gap = "stopping_criterion = SufficientProgressCriterion(key_to_monitor='gap')"
    folder = make(objective=objective, solvers={**dict.fromkeys("AB"[:own], gap), "Usual": ""})

    assert run_benchmark(folder, max_runs=1).goal == (goal, True)


def test_a_solver_that_a_hook_skips_is_not_asked_to_beat_the_trivial_result(make, tmp_path):
    hook = """
        import pytest
        def check_test_solver_run(solver):
            if solver.name == "GPU": pytest.skip("There is none.")
    """
    gpu = f"def run(self, n): open({str(tmp_path / 'ran')!r}, 'w')"
    solved = "def get_data(self): return dict(X=np.eye(3), y=np.zeros(3))"
    folder = make(dataset=solved, solvers={"A": "", "GPU": gpu}, files={"test_config.py": hook})

    assert improves_of(validate_benchmark(folder, n_jobs=2)) == {"A": "skip", "Gpu": "skip"}
    assert not (tmp_path / "ran").exists()
