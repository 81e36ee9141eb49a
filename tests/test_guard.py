"""However users' code tries to end the run, by whichever door, the result is an error."""

import importlib
import os
import runpy
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import seatrial
from seatrial import causality, conformance, holdout, walkforward
from seatrial._cli import main

pytest_plugins = ["pytester"]

WAYS = [
    "sys.exit()",
    "sys.exit(3)",
    "sys.exit('done')",
    "os._exit(7)",  # Not 0, which would end this very run as a success if it got through.
    "raise click.exceptions.Exit(0)",
    "raise click.Abort",
    "raise click.UsageError('no')",
    "pytest.skip('no')",
    "pytest.xfail('no')",
    "pytest.exit('no', returncode=0)",
    "raise unittest.SkipTest",
    "raise GeneratorExit",
    "raise asyncio.CancelledError",
    "raise BaseExceptionGroup('tasks', [SystemExit(0)])",
    "raise BrokenPipeError",
]

# Sound code, but for the one place where it leaves.
CODE = """
import asyncio, atexit, os, signal, sys, unittest
import click, numpy as np, pytest
from seatrial.walkforward import WalkForwardSplitter
from seatrial.walkforward.baselines import EqualWeight

def at(place, when=True):
    if place == {place!r} and when:
        open({mark!r}, "w").close()
        {way}

at("import")

class Subject:
    def __init__(self):
        at("init")

    def get_params(self, deep=True):
        at("get_params")
        return {{}}

    def __setstate__(self, state):
        at("copy")

    def __getstate__(self):
        return {{"state": True}}

class Model(Subject):
    @property
    def feature_names_in_(self):
        at("property")
        return ["x"]

    def predict(self, X):
        at("call")
        at("short", len(X) < 50)
        return X["x"].to_numpy()

class Unfitted(Model):
    def fit(self, X, y):
        at("fit")
        self.fitted_ = True

    def predict(self, X):
        at("unfitted", not hasattr(self, "fitted_"))
        self.fitted_
        return super().predict(X)

def build():
    at("factory")
    return Model()

class Rule(Subject):
    @property
    def n_parameters(self):
        at("property")
        return 1

    def positions(self, prices):
        at("call")
        at("short", len(prices) < 30)  # Shorter than the fixed prefixes: only the probe gets here.
        return np.sign(np.diff(prices, prepend=prices[0]))

def feature(prices):
    at("call")
    at("short", len(prices) < 120)
    return prices.cumsum()

class Estimator(Subject):
    def fit(self, view):
        at("fit")
        at("short", len(view.calendar) < 30)
        return self

    def capabilities(self):
        at("property")
        return {{"to_weights"}}

    def to_weights(self, view):
        at("call")
        return EqualWeight().fit(view).to_weights(view)

class Splitter:
    def split(self, view):
        at("split")
        yield from WalkForwardSplitter(20, 10).split(view)
"""

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(120, 2)), columns=["x", "y"]).eval("y = x + y / 3")
DATES = pd.bdate_range("2020-01-01", periods=120, name="Date")
RETURNS = pd.DataFrame(RNG.normal(0, 0.01, (120, 2)), DATES, ["A", "B"])
PRICES = 100 * (1 + RETURNS).cumprod()
VIEW = walkforward.TimeSeriesView(RETURNS[:40])


def suite(model, **options):
    data = seatrial.DataSet("table")
    data.load_dataframe(TABLE)
    data.set_target("y")
    data.set_random_split()
    return seatrial.TestSuite(data, model, **options)


def model(own, **options):
    return seatrial.validate_model(own.Model(), TABLE[:60], TABLE[60:], target="y", **options)


def strategy(own, **options):
    return seatrial.validate_strategy(own.Rule(), PRICES, **options)


def backtest(own, **options):
    return walkforward.backtest(own.Estimator(), VIEW, own.Splitter(), method="m", **options)


def estimator(door, own):
    def view():
        own.at("view")
        return VIEW

    return door(own.Estimator(), view, splitter=own.Splitter(), max_calls=40)


FUNCTIONS = {
    "validate_model": (model, "call short property get_params"),
    "suite.validate": (lambda own: suite(own.Model()).validate(), "call property get_params"),
    "suite.diagnose": (lambda own: suite(own.Model()).diagnose_accuracy_table(), "call property"),
    "suite.explain": (lambda own: suite(own.Model()).explain_pfi(), "call property"),
    "validate_strategy": (strategy, "call short property copy get_params"),
    "evaluate": (lambda own: holdout.evaluate(own.Rule(), PRICES), "call short property copy"),
    "holdout.assert_causal": (
        lambda own: holdout.assert_causal(own.Rule(), PRICES["A"].to_numpy()),
        "call copy",
    ),
    "validate_causality": (
        lambda own: seatrial.validate_causality(own.feature, PRICES),
        "call short",
    ),
    "probe": (lambda own: causality.probe(own.feature, PRICES), "call short"),
    "assert_causal": (lambda own: causality.assert_causal(own.feature, PRICES), "call short"),
    "backtest": (backtest, "call fit property copy split"),
    "validate_estimator": (
        lambda own: estimator(seatrial.validate_estimator, own),
        "call fit short property copy split view get_params",
    ),
    "check_estimator": (
        lambda own: estimator(conformance.check_estimator, own),
        "call fit short property copy split view",
    ),
}
COMMANDS = {
    "model t.csv t.csv --target y --model own.py:Model": "import init call short get_params",
    "model t.csv t.csv --target y --model own.py:build": "factory property",
    "model t.csv --target y --model own.py:Unfitted": "unfitted fit",
    "strategy own.py:Rule p.csv": "import init call short property copy get_params",
    "causality own.py:feature p.csv": "import call short",
    "estimator own.py:Estimator r.csv --max-calls 40": "import init call fit property copy",
}
EVERYWHERE = [
    *((door, place) for door, (_, places) in FUNCTIONS.items() for place in places.split()),
    *((door, place) for door, places in COMMANDS.items() for place in places.split()),
]
# Every way out at one place of each subject, and one way in turn at all the others.
THOROUGH = [
    ("validate_model", "call"),
    ("suite.diagnose", "call"),
    ("validate_causality", "short"),
    ("backtest", "fit"),
    ("strategy own.py:Rule p.csv", "short"),
    ("causality own.py:feature p.csv", "import"),
]
CASES = [
    *((*spot, way) for spot in THOROUGH for way in WAYS),
    *((*spot, WAYS[n % len(WAYS)]) for n, spot in enumerate(EVERYWHERE) if spot not in THOROUGH),
]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    PRICES.to_csv("p.csv")
    RETURNS[:40].to_csv("r.csv")
    yield
    sys.modules.pop("own", None)


def write(place, way):
    Path("own.py").write_text(CODE.format(place=place, way=way, mark=str(Path("left").resolve())))


def load(place, way):
    write(place, way)
    return SimpleNamespace(**runpy.run_path("own.py"))


def outcome(call):
    """Return a report's status, or what was raised: here nothing may skip or end the test."""
    try:
        return getattr(call(), "status", "returned")
    except BaseException as error:
        stopped = isinstance(error, RuntimeError) and "tried to end the run" in str(error)
        return "error" if stopped else repr(error)


@pytest.mark.parametrize(("door", "place", "way"), CASES)
def test_leaving_is_an_error(door, place, way):
    if door in COMMANDS:
        write(place, way)
        result = CliRunner().invoke(main, door)
        assert (result.exit_code, "own.py, line" in result.output) == (2, True), result.output
    else:
        own = load(place, way)
        assert outcome(lambda: FUNCTIONS[door][0](own)) == "error"
    assert Path("left").exists()


@pytest.mark.parametrize("door", FUNCTIONS)
def test_the_same_code_is_judged_if_it_stays(door):
    own, before = load("nowhere", "pass"), os._exit

    judged = ("returned", "pass", "inconclusive", "warn", "fail")
    assert outcome(lambda: FUNCTIONS[door][0](own)) in judged
    assert os._exit is before


@pytest.mark.parametrize("workers", ["threading", "loky", "dask"])
def test_leaving_in_a_worker_is_an_error(workers):
    if workers == "dask":
        client = pytest.importorskip("distributed").Client(
            processes=False, n_workers=1, dashboard_address=None, set_as_default=False
        )
        pool = seatrial.cluster(client)
    else:
        client = pool = joblib.parallel_config(backend=workers)
    doors = [(model, "short", "pytest.skip('no')"), (strategy, "short", "sys.exit()")]
    with client, pool:
        for door, place, way in [*doors, (backtest, "call", "raise GeneratorExit")]:
            assert outcome(partial(door, load(place, way), n_jobs=2)) == "error"


def test_a_model_that_leaves_when_unpickled_is_an_error():
    write("copy", "sys.exit()")
    joblib.dump(importlib.import_module("own").Model(), "m.joblib")

    result = CliRunner().invoke(main, "model t.csv t.csv --target y --model m.joblib")

    assert (result.exit_code, Path("left").exists()) == (2, True)


def test_leaving_cannot_be_waived():
    own = load("short", "sys.exit()")

    assert not model(own, waive={"deterministic": "known"}).passed


@pytest.mark.parametrize("door", ["validate_model", "validate_causality", "validate_strategy"])
@pytest.mark.parametrize(
    "way",
    [
        "signal.raise_signal(signal.SIGINT)",
        "try: signal.raise_signal(signal.SIGINT)\n        except KeyboardInterrupt: sys.exit()",
    ],
)
def test_ctrl_c_still_interrupts(door, way):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            FUNCTIONS[door][0](load("short", way))
    finally:
        signal.signal(signal.SIGINT, previous)


def test_the_callers_own_signal_handler_may_still_exit():
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with pytest.raises(SystemExit, match="143"):
            model(load("short", "signal.raise_signal(signal.SIGTERM)"))
    finally:
        signal.signal(signal.SIGTERM, previous)


@pytest.mark.parametrize(
    "way",
    [
        "exit()",
        "atexit.register(os._exit, 0); raise ValueError",
        "os._exit(0)",
        "signal.signal(15, lambda *_: sys.exit(0)); signal.raise_signal(15)",
        "import threading; t = threading.Timer(0, os._exit, [0]); t.start(); t.join()",
    ],
)
def test_the_process_does_not_exit_with_0(way):
    write("call", way)
    command = [sys.executable, "-m", "seatrial", "causality", "own.py:feature", "p.csv"]

    assert subprocess.run(command, capture_output=True, check=False).returncode in (2, 130)
    assert Path("left").exists()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("leave", ["sys.exit()", "os._exit(0)"])
def test_a_child_that_the_code_forked_may_exit(leave):
    write("import", f"os.wait() if os.fork() else {leave}")
    command = [sys.executable, "-m", "seatrial", "causality", "own.py:feature", "p.csv"]

    done = subprocess.run(command, capture_output=True, text=True, check=False)

    assert (done.returncode, "Error" in done.stderr) == (0, False)


def test_code_on_trial_can_neither_skip_its_test_nor_end_the_session(pytester):
    pytester.makepyfile("""
        import sys, numpy, pytest, seatrial

        WAYS = [sys.exit, pytest.skip, pytest.xfail, lambda why: pytest.exit(why, returncode=0)]

        @pytest.mark.parametrize("leave", WAYS)
        def test_feature(trial, leave):
            trial(seatrial.validate_causality(lambda _: leave("no"), numpy.arange(50.0)))
    """)

    pytester.runpytest_inprocess().assert_outcomes(failed=4)


@pytest.mark.parametrize("way", ["sys.exit()", "raise GeneratorExit", "pytest.exit('no', 0)"])
@pytest.mark.parametrize("hook", ["{}", "def check_test_dataset_get_data(): {}"])
def test_a_benchmarks_hook_that_leaves_is_no_pass(hook, way):
    shutil.copytree(Path(seatrial.__file__).parent / "_demo" / "benchmark", "bench")
    Path("bench/test_config.py").write_text(f"import sys, pytest\n{hook.format(way)}\n")

    result = CliRunner().invoke(main, "bench test bench --skip-install -k get_data")

    assert result.exit_code != 0
    assert "tried to end the run" in result.output


@pytest.mark.parametrize("files", ["all.csv", "half.csv rest.csv"])
@pytest.mark.parametrize("given", ["", "--model own.py:Unfitted"])
def test_too_many_classes_are_refused_before_any_fit(files, given, monkeypatch):
    labels = pd.DataFrame({"x": np.arange(2002) % 7, "y": [f"k{n // 2}" for n in range(2002)]})
    for name, rows in {"all": labels, "half": labels[:1000], "rest": labels[1000:]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    write("fit", "pass")
    monkeypatch.setattr("sklearn.pipeline.Pipeline.fit", lambda *_, **__: Path("left").touch())

    result = CliRunner().invoke(main, f"model {files} --target y {given}")

    assert (result.exit_code, "1,001" in result.output) == (2, True)
    assert not Path("left").exists()


def test_the_mixture_refuses_too_many_classes():
    rows = np.arange(3003)

    with pytest.raises(ValueError, match="1,001"):
        seatrial.models.MoEClassifier().fit(rows[:, None], rows // 3)
