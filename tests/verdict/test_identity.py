"""A verdict says what it judged, and GitLab keeps only one test of each class and name."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge

import seatrial
from seatrial._cli import main
from seatrial.conformance import validate_estimator
from seatrial.walkforward import TimeSeriesView

# Only a text, which no report records, tells two of a kind apart.
CODE = """
import numpy as np, pandas as pd
from seatrial.walkforward.capabilities import TO_WEIGHTS

class Subject:
    n_parameters = 1

    def __init__(self, kind, password=""):
        self.kind = kind

    def level(self, n):
        return np.random.default_rng().random(n) if self.kind == "random" else len(self.kind) / 9

    def predict(self, X):
        return X["x"].to_numpy() * self.level(len(X))

    def positions(self, prices):
        return np.ones(len(prices)) * self.level(len(prices))

    def __call__(self, rows):
        return (rows * self.level((len(rows), 1))).assign(word="buy")

    def fit(self, view):
        return self

    def capabilities(self):
        return {TO_WEIGHTS}

    def to_weights(self, view):
        return pd.DataFrame({"x": self.level(len(view.calendar))}, view.calendar)
"""
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["x", "y"])
RETURNS = TABLE[["x"]].set_axis(pd.bdate_range("2020", periods=120, name="date")) / 100
PRICES = np.exp(RETURNS.cumsum())


def through_suite(model):
    data = seatrial.DataSet("data")
    data.load_dataframe_train_test(TABLE[:60], TABLE[60:])
    data.set_target("y")
    return seatrial.TestSuite(data, model).validate()


FUNCTIONS = {
    "model": lambda s: seatrial.validate_model(s, TABLE[:60], TABLE[60:], target="y"),
    "suite": through_suite,
    "strategy": lambda s: seatrial.validate_strategy(s, PRICES, probe_calls=0),
    "causality": lambda s: seatrial.validate_causality(s, PRICES, max_calls=20),
    "estimator": lambda s: validate_estimator(s, lambda: TimeSeriesView(RETURNS), max_calls=20),
}
COMMANDS = {
    "model": "model t.csv t.csv --target y --model {}",
    "strategy": "strategy {} p.csv --probe-calls 0",
    "causality": "causality {} p.csv --max-calls 20",
    "estimator": "estimator {} r.csv",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("judged.py").write_text(CODE)
    for name, table in {"t": TABLE, "p": PRICES, "r": RETURNS[:30]}.items():
        table.to_csv(f"{name}.csv", index=name != "t")
    yield
    sys.modules.pop("judged", None)


def junit_class():
    [name] = {case.get("classname") for case in ElementTree.parse("r.xml").iter("testcase")}
    return name


def in_python(door, kind):
    names = {"__name__": "judged"}
    exec(CODE, names)
    report = FUNCTIONS[door](names["Subject"](kind))
    report.save("r.xml")
    return junit_class(), report.provenance.get("judged")


def in_command(door, reference, *params):
    words = [word.format(reference) for word in COMMANDS[door].split()]
    words += [f"--param={each}" for each in params]
    done = CliRunner().invoke(main, [*words, "--junit", "r.xml", "--json", "r.json"])
    assert done.exit_code < 2, done.output
    return junit_class(), seatrial.Report.load("r.json").provenance


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.mark.parametrize("door", FUNCTIONS)
def test_outputs_tell_two_of_one_class_apart(door):
    first, again, other = (in_python(door, kind) for kind in ("short", "short", "longer"))

    assert first == again
    assert first[0] != other[0]
    assert first[1] != other[1]


@pytest.mark.parametrize("door", FUNCTIONS)
def test_random_outputs_keep_their_name(door):
    assert in_python(door, "random")[0] == in_python(door, "random")[0]


@pytest.mark.parametrize("door", COMMANDS)
def test_a_command_names_its_source_and_digests_no_secret(door):
    name, provenance = in_command(door, "judged.py:Subject", "kind=short", "password=a")
    whole = f"{Path.cwd() / 'judged.py'}:Subject"
    same_name, same = in_command(door, whole, "kind=short", "password=b")

    assert provenance["source"] == {"name": "judged.py:Subject", "sha256": sha256("judged.py")}
    assert (name, provenance | {"date": 0}) == (same_name, same | {"date": 0})
    assert in_command(door, "judged.py:Subject", "kind=longer")[0] != name


def test_a_module_is_known_by_its_file():
    _, provenance = in_command("strategy", "judged:Subject", "kind=short")

    assert provenance["source"] == {"name": "judged:Subject", "sha256": sha256("judged.py")}


def test_a_model_file_is_named_on_the_page_and_a_refit_is_another_model():
    def fitted(y):
        joblib.dump(Ridge().fit(TABLE[["x"]], y), "m.joblib")
        return in_command("model", Path("m.joblib").resolve())

    (first, _), (second, provenance) = fitted(TABLE.y), fitted(-TABLE.y)
    page = seatrial.Report("model", "m", (), provenance)
    page.save("r.html")

    assert first != second
    shown = Path("r.html").read_text(encoding="utf-8").partition('id="seatrial-results"')[0]
    digests = sha256("m.joblib"), provenance["judged"]["predictions"]["sha256"]
    assert all(text in shown for text in ("name: m.joblib", *digests))


def test_text_outputs_have_the_same_name_in_another_process():
    name, _ = in_command("causality", "judged.py:Subject", "kind=short")
    Path("r.xml").unlink()
    words = f"{COMMANDS['causality'].format('judged.py:Subject')} --param kind=short --junit r.xml"

    subprocess.run(
        [sys.executable, "-m", "seatrial", *words.split()],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        check=True,
    )

    assert junit_class() == name
