"""What a benchmark's files import."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial import bench
from seatrial.bench._api import tools


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=8), st.integers(1, 3), st.booleans())
def test_the_criteria_follow_their_definitions(values, patience, minimize):
    rows = [{"objective_loss": value} for value in values]
    losses = [value if minimize else -value for value in values]
    later = range(1, len(losses))
    progress = [min(losses[:i]) - losses[i] for i in later]
    descent = [losses[i - 1] - losses[i] for i in later]

    def stalls(gains, sizes):
        return len(gains) >= patience and max(gains[-patience:]) <= 0.4 * max([0, *sizes])

    options = {"eps": 0.4, "patience": patience, "key_to_monitor": "loss", "minimize": minimize}
    stops, _ = bench.SufficientProgressCriterion(**options).check_convergence(rows)
    assert stops == stalls(progress, progress)
    stops, _ = bench.SufficientDescentCriterion(**options).check_convergence(rows)
    assert stops == stalls(descent, map(abs, descent))


def test_a_start_at_infinity_does_not_end_a_curve_that_still_falls():
    rows = [{"objective_value": value} for value in (np.inf, 9, 8, 7, 6)]

    assert not bench.SufficientProgressCriterion().check_convergence(rows)[0]


def test_correlated_data_have_the_stated_law():
    X, y, w = bench.make_correlated_data(40_000, 10, rho=0.5, snr=4, random_state=0)

    lags = np.abs(np.subtract.outer(range(10), range(10)))
    # Four standard errors of a variance from 40,000 rows.
    np.testing.assert_allclose(np.cov(X.T), 0.5**lags, atol=0.03)
    assert np.linalg.norm(X @ w) / np.linalg.norm(y - X @ w) == pytest.approx(4)
    assert np.count_nonzero(w) == 2


def test_correlated_data_may_be_sparse_and_have_several_tasks():
    state = np.random.RandomState(0)
    X, y, w = bench.make_correlated_data(200, 50, n_tasks=3, X_density=0.1, random_state=state)

    assert (X.format, y.shape, w.shape) == ("csc", (200, 3), (50, 3))
    assert X.nnz == pytest.approx(1000, abs=120)
    assert bench.make_correlated_data(5, 2, w_true=np.array([1, 2]))[2].tolist() == [1, 2]
    with pytest.raises(ValueError, match="rho=1"):
        bench.make_correlated_data(rho=1)


class Solver(bench.CommandLineSolver):
    name = "Echo"
    parameters = {"a": [1, 2], "b, c": [(3, 4)]}  # noqa: RUF012
    set_objective = run = get_result = print


def test_an_instance_has_its_parameters_and_its_own_files():
    solver = Solver(a=2)
    scratch = Path(solver.data_filename)

    assert (repr(solver), solver.c) == ("Echo[a=2,b=3,c=4]", 4)
    assert scratch.exists()
    assert len({solver.data_filename, solver.model_filename, Solver().data_filename}) == 3


def test_a_program_gets_its_arguments_without_a_shell():
    python = tools.import_shell_cmd(sys.executable)

    assert python("-c 'import sys; print(sys.argv[1:])' $HOME ';'") == "['$HOME', ';']\n"
    with pytest.raises(RuntimeError, match="exited with 3"):
        python("-c 'exit(3)'")


def test_the_childs_modules_need_only_the_standard_library():
    program = f"""
import importlib, pkgutil, runpy
runpy.run_path({str(Path(bench.__file__).parent / "_worker/serve.py")!r})["_find_seatrial"]()
for part in ("_api", "_worker"):
    package = importlib.import_module("seatrial.bench." + part)
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
"""
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", program], capture_output=True, text=True
    )

    assert (done.returncode, done.stderr) == (0, "")
