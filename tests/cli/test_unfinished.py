"""A run that reaches no verdict leaves no earlier pass, and loses nothing else."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from seatrial import Check, Report, Status
from seatrial._cli import main

pytest_plugins = ["pytester"]

OUTPUTS = {"--json": "r.json", "--junit": "r.xml", "--html": "r.html"}
FLAGS = [word for pair in OUTPUTS.items() for word in pair]
PASSED = Report("model", "earlier", (Check("c", Status.PASS, "Fine."),))


@pytest.fixture(autouse=True)
def earlier_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in OUTPUTS.values():
        PASSED.save(path)


def run(words, flags=FLAGS):
    return CliRunner().invoke(main, [*words.split(), *flags]).exit_code


def embedded(page):
    text = Path(page).read_text(encoding="utf-8")
    assert "earlier" not in text
    return text.partition('id="seatrial-results">')[2].partition("</script>")[0]


def assert_no_pass():
    assert Report.load("r.json").status == "error"
    assert ElementTree.parse("r.xml").find("testsuite").get("errors") == "1"
    assert '"passed": false' in json.dumps(json.loads(embedded("r.html")))


@pytest.mark.parametrize(
    "words",
    [
        "model gone.csv --target y",
        "strategy gone.py:Rule gone.csv",
        "causality gone.py:f gone.csv --limit nonsense",
        "estimator gone.py:E gone.csv --register=",
        "bench test gone",
    ],
)
def test_bad_input_leaves_an_error(words):
    assert run(words) >= 2
    assert_no_pass()


def test_a_killed_run_leaves_an_error():
    Path("own.py").write_text("import psutil; psutil.Process().kill()")

    done = subprocess.run([sys.executable, "-m", "seatrial", "causality", "own.py:f", "p", *FLAGS])

    assert done.returncode not in (0, 1, 2)
    assert_no_pass()


@pytest.mark.parametrize(
    "content", ['{"kind": "report"}', '<?xml version="1.0"?><testsuites/>', "<!doctype html>", ""]
)
def test_other_files_are_left_alone(content):
    for path in OUTPUTS.values():
        Path(path).write_text(content)

    assert run("model gone.csv --target y") == 2
    assert {Path(path).read_text() for path in OUTPUTS.values()} == {content}


def test_a_verdict_that_is_an_input_is_left_alone():
    assert run("model r.json --target y") == 2

    assert Report.load("r.json").passed
    assert ElementTree.parse("r.xml").find("testsuite").get("errors") == "1"


def test_the_pytest_page_is_withdrawn_before_any_test_runs(pytester, tmp_path):
    pytester.makepyfile(f"""
        def test_it():
            with open({str(tmp_path / "r.html")!r}, encoding="utf-8") as page:
                assert "earlier" not in page.read()
    """)

    pytester.runpytest(f"--seatrial-html={tmp_path / 'r.html'}").assert_outcomes(passed=1)
