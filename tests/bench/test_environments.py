"""Requirements, and real fresh environments."""

import importlib.util
import platform
import shutil

import pytest

from seatrial import validate_benchmark
from seatrial.bench._child import Interpreter
from seatrial.bench._requirements import Requirement
from seatrial.bench._testing.environment import Environment, find_conda

# Small, pure Python, and absent from seatrial's own environment.
PACKAGE = "toposort"


def needing(*requirements):
    return f"import {PACKAGE}\n---\nrequirements = {list(requirements)!r}"


@pytest.mark.parametrize(
    ("text", "pip", "conda"),
    [
        ("scikit-learn>=1.2", "scikit-learn>=1.2", "scikit-learn>=1.2"),
        ("pytorch", "torch", "pytorch"),
        ("r-base", None, "r-base"),
        ("conda-forge::numpy", None, "conda-forge::numpy"),
        ("pytorch:pytorch", None, "pytorch::pytorch"),
        ("https://example.org/channel::julia", None, "https://example.org/channel::julia"),
        ("pip:celer", "celer", None),
        ("pip:git+https://example.org/a.git@main", "git+https://example.org/a.git@main", None),
        ("pip::git+https://example.org/a.git", "git+https://example.org/a.git", None),
    ],
)
def test_which_installer_can_serve(text, pip, conda):
    requirement = Requirement.parse(text)

    assert (requirement.pip, requirement.conda) == (pip, conda)


@pytest.mark.parametrize("text", ["", "pip::", "-c other", "pip::-e .", "--x::numpy", "a\nb", 3])
def test_what_is_no_requirement(text):
    with pytest.raises(ValueError, match="requirement"):
        Requirement.parse(text)


@pytest.mark.parametrize(
    ("version", "status", "words"),
    [
        (">=3.10", "pass", "imports"),
        (platform.python_version().rpartition(".")[0], "pass", "imports"),
        (">=3.30,<4", "skip", "conda"),
        ("<3.10", "skip", "3.10 or later"),
        ("newest", "fail", "python_version='newest'"),
    ],
)
def test_python_version_is_a_release_or_a_specifier(make, monkeypatch, version, status, words):
    monkeypatch.setattr("seatrial.bench._testing.installer.find_conda", lambda: None)
    monkeypatch.setattr(Environment, "create", lambda self, *_: self.prefix.mkdir())
    monkeypatch.setattr(Environment, "interpreter", Interpreter())

    report = validate_benchmark(make(objective=f"python_version = {version!r}"), install=True)

    check = report["test_solver_install[gd]"]
    assert (check.status, words in check.detail) == (status, True)


def test_a_pip_requirement_goes_into_a_fresh_environment(make, failures, tmp_path, monkeypatch):
    monkeypatch.setattr("seatrial.bench._testing.installer.find_conda", lambda: None)
    mark = tmp_path / "mark"
    script = 'echo "" > "$(python -c "import site; print(site.getsitepackages()[0])")/built.py"'
    solvers = {
        # It imports here, but nothing would install what it imports.
        "Careless": "import sklearn\n---\n",
        "Conda": "import absent_here\n---\nrequirements = ['r-base']",
        "Pip": needing(f"pip::{PACKAGE}"),
        "Script": "import built\n---\ninstall_cmd = 'shell'\ninstall_script = 'a b.sh'",
        "Sly": f"import absent_here\n---\nrequirements = ['pip::a; touch {mark} $(touch {mark})']",
    }
    folder = make(solvers=solvers, files={"install_scripts/a b.sh": script})

    report = validate_benchmark(folder, install=True)

    assert set(failures(report)) == {"test_solver_install[careless]", "test_solver_install[sly]"}
    assert "once its requirements are installed" in report["test_solver_install[pip]"].detail
    assert report["test_solver_install[script]"].status == "pass"
    assert "Install micromamba, mamba or conda" in report["test_solver_install[conda]"].detail
    assert not mark.exists()
    assert importlib.util.find_spec(PACKAGE) is importlib.util.find_spec("built") is None


@pytest.mark.skipif(find_conda() is None, reason="needs micromamba, mamba or conda")
def test_a_conda_forge_requirement_goes_into_a_fresh_environment(make, failures):
    report = validate_benchmark(make(needing(f"conda-forge::{PACKAGE}")), install=True)

    assert failures(report) == {}
    assert "once its requirements are installed" in report["test_solver_install[gd]"].detail
    assert importlib.util.find_spec(PACKAGE) is None


@pytest.mark.skipif(shutil.which("uv") is None, reason="two more environments are slow without uv")
def test_a_named_environment_runs_what_it_installs_and_is_kept(make, invoke, cache):
    entry = f"pip::{PACKAGE}"
    folder = make(
        solvers={"GD": needing(entry), "Broken": f"import {PACKAGE}; 1 / 0\n" + needing(entry)}
    )
    mark = cache / "environments/mine/mark"

    first = invoke(
        "test", folder, "--env-name", "mine", "-k", "solver_install or solver_run or imports"
    )
    # The broken one is judged by what it raises now, not by what it lacked before.
    assert "2 failed, 6 passed" in first.output
    assert "No module" not in first.output
    mark.touch()

    invoke("test", folder, "-k", "solver_install", "--", "--test-env=mine")
    assert mark.exists()

    anew = invoke("test", folder, "--env-name=mine", "--recreate", "-k", "solver_run")
    assert "2 skipped" in anew.output
    assert not mark.exists()
