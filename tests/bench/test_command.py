"""`seatrial bench test`, as a pytest run."""

import json
import subprocess
import sys
from pathlib import Path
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
        (["{}", "--", "--skip-install", "-k", "solver_install and not api"], 2, "2 skipped"),
        (["-q", "{}", "-k", "solver_class"], 0, "2 passed"),
        (["{}", "-pno:cacheprovider", "-kimproves or jacobi"], 1, "1 failed"),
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


@pytest.mark.parametrize(
    ("words", "code", "status"),
    [
        ([], 0, "inconclusive"),
        (["--strict"], 1, "inconclusive"),
        (["-k", "solver_run"], 2, "error"),
    ],
)
def test_a_benchmark_whose_solvers_never_ran_does_not_pass(make, invoke, words, code, status):
    folder = make(objective="def skip(self, X, y): return True, 'too small'")

    result = invoke("test", folder, "--skip-install", "--json=a.json", *words)

    assert (result.exit_code, json.loads(Path("a.json").read_bytes())["status"]) == (code, status)
    assert "they were not run: solvers/gd.py." in result.stderr


def test_the_report_says_what_was_tested_and_how(make, invoke, tmp_path):
    folder = make(files={"benchmark_utils/__init__.py": "abc"})

    invoke("test", folder, "-k", "structure", "--timeout=1m", "--name=Mine", "--json=a.json")

    report = json.loads((tmp_path / "a.json").read_bytes())
    assert (report["name"], report["provenance"]["options"]["timeout"]) == ("Mine", 60)
    # The first example in the standard that defines SHA-256.
    assert report["provenance"]["sha256"]["benchmark_utils/__init__.py"].startswith("ba7816bf8f")


def test_names_and_messages_stay_text(make, invoke, tmp_path):
    text = "<b>&\"' ]]> \x1b[2J\u202e\0"
    named = f"name = {text!r}\nparameters = {{{text!r}: {text!r}}}\n"
    solvers = {"A": named, "B": f"def run(self, n): raise OSError({text!r})"}
    scores = (
        f"def evaluate_result(self, w): return {{'value': -w @ w, {text!r}: 1, 'f': '\\udc80'}}"
    )
    folder = make(solvers=solvers, dataset=named, objective=named + scores)
    folder = folder.rename(tmp_path / text[:-1])
    reports = ["--html=a.html", "--junit=a.xml", "--junitxml=b.xml"]

    tested = invoke("test", folder, "--skip-install", "-vra", *reports)
    run = invoke("run", folder, "-n", 2, "--html=b.html")

    assert (tested.exit_code, run.exit_code) == (1, 1)
    assert listed(tmp_path / "a.xml") == listed(tmp_path / "b.xml")
    pages = [(tmp_path / name).read_text(encoding="utf-8") for name in ("a.html", "b.html")]
    assert all("&lt;b&gt;" in page and "<b>&" not in page for page in pages)
    assert "<svg" in pages[1]
    assert not set("".join([tested.output, run.output, *pages])) & set("\x1b\u202e\0")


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
    assert "seatrial bench test 'a b;c'" in invoke("init", "a b;c").output
    assert invoke("init", "mine").exit_code == 0
    assert invoke("init", "mine").exit_code == 2
    assert "cron" in (tmp_path / "mine/.github/workflows/test.yml").read_text()
