"""Every snippet in the manual, and every example, runs."""

import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from seatrial._cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def blocks(page, language):
    return [text for kind, text in BLOCK.findall(page.read_text("utf-8")) if kind == language]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def commands(page):
    """Yield each command, with the output that the page shows under it."""
    for block in blocks(page, "console"):
        joined = block.replace("\\\n", " ")
        steps = re.split(r"^\$ ", joined, flags=re.M)[1:] or joined.splitlines()
        yield from (step.partition("\n")[::2] for step in steps)


def run_seatrial(*arguments):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    # 1 is a verdict against the stand-in. 2 would be a command that does not work.
    assert done.exit_code in (0, 1), f"seatrial {shlex.join(arguments)}\n{done.output}"
    return done


def run_pytest(*arguments):
    # In this process, which has imported the libraries already.
    try:
        assert pytest.main(list(arguments)) == pytest.ExitCode.OK
    finally:
        sys.modules.pop("test_page", None)


def write_python(page):
    script = Path("test_page.py")
    script.write_text("\n\n".join(blocks(page, "python")), "utf-8")
    return script


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_is_of_a_kind_that_runs(page):
    kinds = {kind for kind, _ in BLOCK.findall(page.read_text("utf-8"))}

    assert kinds <= {"python", "console", "toml", "yaml"}


@pages_with("python")
def test_the_python_on_a_page_runs_in_order(page, stand_ins, folder):
    for table in stand_ins.glob("*.csv"):
        shutil.copy(table, folder)
    script = write_python(page)

    if re.search(r"^def test_", script.read_text("utf-8"), re.M):
        run_pytest()
    else:
        runpy.run_path(str(script), run_name="__main__")


@pages_with("console")
def test_the_commands_on_a_page_run_in_order(
    page, stand_ins, folder, monkeypatch, start_mlflow, free_port
):
    shutil.copytree(stand_ins, folder, dirs_exist_ok=True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    port = str(free_port())

    for line, shown in commands(page):
        match shlex.split(re.sub(r"(?<=--port )\d+|(?<=127.0.0.1:)\d+", port, line), comments=True):
            case ["seatrial", *arguments]:
                done = run_seatrial(*arguments)
                assert done.output == shown or not shown
                if stated := re.search(r"# exits with (\d)", line):
                    assert done.exit_code == int(stated[1]), done.output
            case ["cat", name]:
                Path(name).write_text(shown, "utf-8")
            case ["export", setting]:
                monkeypatch.setenv(*setting.split("=", 1))
            case ["mlflow", *arguments, "&"]:
                start_mlflow(arguments, folder)
            case _:
                # Installing, and running these tests, is left to the script around them.
                assert line in (ROOT / ".ci/run").read_text("utf-8")


@pages_with("toml")
def test_the_settings_on_a_page_reach_the_verdict(page, stand_ins):
    Path("pyproject.toml").write_text("\n".join(blocks(page, "toml")), "utf-8")
    scored = str(stand_ins / "scored.csv")

    done = run_seatrial("model", scored, "--target=default", "--predictions=score", "--json=-")

    provenance = json.loads(done.stdout)["provenance"]
    assert provenance["changed_limits"]
    assert provenance["unused_waivers"]


@pages_with("yaml")
def test_the_workflow_on_a_page_writes_the_file_that_it_keeps(page):
    write_python(page)
    (job,) = yaml.safe_load(*blocks(page, "yaml"))["jobs"].values()
    *_, testing, keeping = job["steps"]

    run_pytest(*shlex.split(testing["run"].removeprefix("python -m pytest")))

    assert Path(keeping["with"]["path"]).stat().st_size > 0


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs_and_tells_a_verdict(example, capsys):
    runpy.run_path(str(example), run_name="__main__")

    assert re.search(r"pass|warn|fail|waived", capsys.readouterr().out, re.I)
