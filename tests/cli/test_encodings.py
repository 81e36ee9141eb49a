"""Nothing fails to print on a stream that lacks a character."""

import contextlib
import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import seatrial as library
from seatrial._cli import main

NAME = "Łódź 收入"
narrow = pytest.mark.parametrize("encoding", ["cp1252", "ascii"])


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({NAME: rng.random(400), "score": rng.random(400)})
    return frame.assign(y=(frame[NAME] > 0.5).astype(int))


def printed(encoding, action):
    """Return what an action writes to strict streams, as a redirection on Windows has."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        action()
    return out.buffer.getvalue().decode(encoding), err.buffer.getvalue().decode(encoding)


def command(encoding, *arguments, code=0):
    def run():
        with pytest.raises(SystemExit) as ending:
            main(list(arguments))
        assert ending.value.code == code

    return printed(encoding, run)


def escaped(text, encoding):
    return text.encode(encoding, "backslashreplace").decode(encoding)


@narrow
def test_commands_spell_what_the_stream_lacks(table, store, encoding):
    table.to_csv("t.csv", index=False)
    trial = ["model", "t.csv", "t.csv", "--target", "y", "--predictions", "score", "--name", NAME]

    text, _ = command(encoding, *trial, "--json", "r.json", "--register", NAME, code=1)
    document, _ = command(encoding, *trial, "--json", "-", code=1)
    _, error = command(encoding, "report", f"{NAME}.json", code=2)

    assert "AUC - 1" in text
    assert json.loads(document)["name"] == NAME
    later = [["report", "r.json"], ["runs", "list"], ["runs", "show", NAME]]
    for output in [text, error, *(command(encoding, *each)[0] for each in later)]:
        assert escaped(NAME, encoding) in output


@narrow
def test_every_help_text_prints(encoding):
    for name in main.list_commands(None):
        for inner in [None, *getattr(main.get_command(None, name), "commands", ())]:
            assert "--help" in command(encoding, *filter(None, [name, inner, "--help"]))[0]


@narrow
def test_python_objects_print(table, encoding):
    model = LinearRegression().fit(table[[NAME, "score"]], table.y + table.score)
    rows = table.assign(y=table[NAME])
    report = library.validate_model(model, rows[:200], rows[200:], target="y")
    data = library.DataSet(NAME)
    data.load_dataframe(rows)
    data.set_target("y")
    data.set_random_split()
    suite = library.TestSuite(data, model)

    for shown in (report, report["target_leakage"], data, suite, suite.explain_pfi()):
        assert escaped(NAME, encoding) in printed(encoding, lambda x=shown: print(x))[0]


@given(st.text(), st.sampled_from(["ascii", "cp1252", "cp437", "shift_jis", "utf-8"]))
def test_any_name_prints(name, encoding):
    report = library.Report("model", name, (library.Check("c", library.Status.PASS, name),))

    assert printed(encoding, lambda: print(report))[0].startswith("PASS")


def test_the_pytest_plugin_keeps_its_lines(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "from seatrial import Check, Report, Status\n"
        "def test_it(trial):\n"
        f"    trial(Report('model', 'm', (Check('leak', Status.FAIL, {NAME!a}),)))\n"
    )

    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "seatrial.pytest_plugin"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        encoding="cp1252",
    )

    assert done.returncode == 1
    assert escaped(NAME, "cp1252") in [line.strip() for line in done.stdout.splitlines()]
