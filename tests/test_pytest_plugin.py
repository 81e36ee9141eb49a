import subprocess
import sys

import pytest

GATES = """
from seatrial import Check, Report

def report(status):
    return Report("model", f"model-{status}", (Check("drift", status, "AGE has moved."),))

def test_pass(trial):
    assert trial(report("pass")).passed

def test_warn(trial):
    trial(report("warn"))

def test_strict(trial):
    trial(report("warn"), strict=True)

def test_inconclusive(trial):
    trial(report("inconclusive"))

def test_unsettled(trial):
    trial(report("inconclusive"), strict=True)

def test_fail(trial):
    trial(report("fail"))

def test_error(trial):
    trial(report("error"))
"""


def run_pytest(folder, source, *arguments):
    (folder / "test_gates.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-rA", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("spread", [[], ["-n", "1"]], ids=["one process", "xdist"])
def test_the_fixture_fails_with_the_findings_and_the_page_gathers_every_report(tmp_path, spread):
    done = run_pytest(tmp_path, GATES, "--seatrial-html", "gates.html", *spread)

    failed = {
        line.split()[1].split("::")[1]
        for line in done.stdout.splitlines()
        if line.startswith("FAILED")
    }
    assert failed == {"test_strict", "test_unsettled", "test_fail", "test_error"}
    assert "4 failed, 3 passed in" in done.stdout
    assert "AGE has moved." in done.stdout
    page = (tmp_path / "gates.html").read_text()
    assert "7 verdicts" in page
    assert "test_gates.py::test_fail" in page


def test_an_unused_plugin_loads_nothing_heavy(tmp_path):
    source = (
        "import sys\n"
        "def test_modules():\n"
        "    assert {name for name in sys.modules if name.startswith(('seatrial.', 'numpy'))}"
        " == {'seatrial.pytest_plugin'}\n"
    )

    assert run_pytest(tmp_path, source).returncode == 0


def test_an_unwritable_page_stops_the_run_before_it_starts(tmp_path):
    done = run_pytest(tmp_path, GATES, "--seatrial-html", "nowhere/gates.html")

    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "there is no folder" in done.stderr
