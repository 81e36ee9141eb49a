"""Every snippet in the manual, and every example, runs."""

import re
import runpy
import shlex
import subprocess
import sys
import webbrowser
from pathlib import Path

import click
import pytest

from seatrial._cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "console|sh|bash|shell")).replace("\\\n", " ").splitlines()
    return [line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?seatrial ", line)]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setattr(webbrowser, "open", lambda *arguments: True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_on_a_page_runs_in_order(page):
    script = Path("test_page.py")
    script.write_text("\n\n".join(blocks(page, "python")), "utf-8")

    if re.search(r"^def test_", script.read_text("utf-8"), re.M):
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout
    else:
        runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("line", [line for page in PAGES for line in commands(page)])
def test_a_command_on_a_page_has_its_flags_and_arguments_right(line):
    command, words = main, shlex.split(re.split(r" [>|] ", line)[0], comments=True)[1:]
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), words.pop(0))
    context = click.Context(command, **command.context_settings)

    given, left_over, _ = command.make_parser(context).parse_args(words)

    assert not left_over
    assert all(given.get(each.name) for each in command.params if each.required)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs_and_tells_a_verdict(example, capsys):
    runpy.run_path(str(example), run_name="__main__")

    assert re.search(r"pass|warn|fail|waived", capsys.readouterr().out, re.I)
