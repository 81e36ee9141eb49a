"""`seatrial bench test`, as a pytest run."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

IDLE = "def run(self, n): print('\\x1b[2Jidling'); self.w = np.zeros(3)"


def listed(path):
    cases = ElementTree.parse(path).iter("testcase")
    return {case.get("name"): case.find("failure") is not None for case in cases}


def test_outputs_list_the_same_tests_as_pytest_does(make, tmp_path):
    never = "def skip(self, X, y): return True, '<b>no</b>'"
    folder = make(solvers={"GD": "", "Idle": IDLE, "Never": never})
    words = "--skip-install --json - --junit a.xml --html a.html --junitxml=b.xml".split()
    command = [sys.executable, "-m", "seatrial", "bench", "test", folder, *words]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 1
    checks = {
        check["name"]: check["status"] == "fail" for check in json.loads(done.stdout)["checks"]
    }
    assert checks == listed(tmp_path / "a.xml") == listed(tmp_path / "b.xml")
    failed = {name for name in checks if checks[name]}
    assert failed == {"test_solver_run[never]", "test_solver_improves[idle-Simulated]"}
    assert "\x1b" not in done.stderr
    assert "<b>no" not in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in folder.iterdir()) == ["datasets", "objective.py", "solvers"]


@pytest.mark.parametrize(
    ("words", "code", "summary"),
    [
        (["{}", "--skip-install"], 1, "1 failed"),
        (["{}", "--skip-env", "-k", "gd or dataset; echo"], 4, "-k"),
        (["-k", "gd and (solver_run or solver_class)", "{}"], 0, "2 passed"),
        (["{}", "--", "--skip-install", "-k", "solver_install and not api"], 0, "2 skipped"),
        (["{}", "-k", "squares"], 5, "deselected"),
        (["{}", "--nonsense"], 4, "--nonsense"),
        (["{}", "extra"], 4, "Unexpected argument extra"),
        (["{}", "--collect-only", "-q"], 0, "test_solver_run[gd-Simulated]"),
        (["{}", "-vs", "-k", "solver_run"], 0, "\\x1b[2Jidling"),
        (
            ["{}", "-k", "improves", "--waive", "test_solver_improves[idle-Simulated]=x"],
            0,
            "1 xfail",
        ),
        (["{}", "--test-env", "../mine"], 2, "will not do"),
    ],
)
def test_arguments_and_exit_codes(make, invoke, words, code, summary):
    folder = make(solvers={"GD": "", "Idle": IDLE})

    result = invoke("test", *(word.format(folder) for word in words))

    assert result.exit_code == code
    assert summary in result.output


def test_leaving_out_get_data_loads_no_data_set_but_the_test_one(make, invoke):
    folder = make(datasets={"Simulated": "", "Huge": "def get_data(self): raise OSError"})

    result = invoke(
        "test", folder, "--skip-install", "-k", "not test_dataset_get_data or simulated"
    )

    assert result.exit_code == 0


@pytest.mark.parametrize("verb", ["test", "run"])
def test_a_benchmark_that_does_not_load(make, invoke, tmp_path, verb):
    absent = invoke(verb)
    broken = invoke(verb, make(files={"objective.py": "import os\nclass Objective(:\n"}))

    assert (absent.exit_code, broken.exit_code) == (2, 2)
    assert f"{tmp_path / 'objective.py'} does not exist" in absent.output
    assert "objective.py, line 2: SyntaxError" in broken.output


def test_the_starter_has_a_workflow_and_replaces_nothing(invoke, tmp_path):
    assert invoke("init", "mine").exit_code == 0
    assert invoke("init", "mine").exit_code == 2
    assert "cron" in (tmp_path / "mine/.github/workflows/test.yml").read_text()
