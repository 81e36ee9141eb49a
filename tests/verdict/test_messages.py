"""What users' code raises or warns of reaches the terminal, and no stored form."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import seatrial
from seatrial._cli import main
from seatrial.conformance import validate_estimator
from seatrial.walkforward import TimeSeriesView
from seatrial.walkforward.capabilities import TO_WEIGHTS

SECRET = "Bearer canary"
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["x", "y"])
RETURNS = TABLE[["x"]].set_axis(pd.bdate_range("2020", periods=120, name="date")) / 100
PRICES = np.exp(RETURNS.cumsum())


def refuse():
    raise ValueError(f"429 for {SECRET}")


def chain():
    try:
        refuse()
    except ValueError as error:
        raise KeyError(error) from error


WAYS = {
    "ValueError": refuse,
    "KeyError": chain,
    "SystemExit": lambda: sys.exit(SECRET),
    "AttributeError": lambda: getattr(TABLE, SECRET),
    "FileNotFoundError": lambda: seatrial.io.read_table(SECRET),
}


class Subject:
    n_parameters = 1

    def __init__(self, fault=lambda: None):
        self.fault = fault

    def predict(self, X):
        if not X["x"].isin(TABLE["x"]).all() or len(X) == 2:
            self.fault()
        return X["x"].to_numpy()

    def positions(self, prices):
        return np.ones(len(prices))

    def fit(self, view):
        self.fault()
        return self

    def capabilities(self):
        return {TO_WEIGHTS}

    def to_weights(self, view):
        return pd.DataFrame({"x": 1.0}, view.calendar)


def model(subject):
    return seatrial.validate_model(subject, TABLE[:60], TABLE[60:], target="y")


def estimator(subject):
    return validate_estimator(subject, lambda: TimeSeriesView(RETURNS[:30]), max_calls=20)


def own_check(fault, **options):
    def mine(case, limit):
        fault()

    return seatrial.validate_strategy(Subject(), PRICES, probe_calls=0, checks=[mine], **options)


DOORS = {
    "model": lambda fault: model(Subject(fault)),
    "causality": lambda fault: seatrial.validate_causality(lambda _: fault(), PRICES),
    "estimator": lambda fault: estimator(Subject(fault)),
    "check": own_check,
}


@pytest.mark.parametrize("kind", WAYS)
@pytest.mark.parametrize("door", DOORS)
def test_an_exception_is_stored_as_its_type_and_place(door, kind):
    report = DOORS[door](WAYS[kind])

    stored = seatrial.Report.from_dict(report.to_dict())
    told = [check.name for check in report if SECRET in check.detail]
    assert told
    assert all(f"{kind} (test_messages.py, line " in stored[name].detail for name in told)
    assert "canary" not in str(report.to_dict())
    with pytest.raises(seatrial.CheckFailed, match=SECRET):
        report.raise_for_status()


def test_both_wordings_come_back_from_a_worker():
    report = own_check(refuse, n_jobs=2)

    assert SECRET in str(report)
    assert "canary" not in str(report.to_dict())


def test_a_strange_output_is_not_stored():
    class Strange(Subject):
        def predict(self, X):
            return np.array([SECRET] * 2) if len(X) == 2 else super().predict(X)

    report = model(Strange())

    assert SECRET in report["deterministic"].detail
    assert "canary" not in str(report.to_dict())


def test_our_own_refusals_are_stored_whole():
    report = seatrial.validate_causality(lambda rows: 1.0, PRICES)

    assert report.status == "error"
    assert report.to_dict()["checks"][0]["detail"] == report["no_lookahead"].detail


@pytest.mark.filterwarnings("ignore:Bearer")
def test_a_warning_is_stored_as_its_type():
    report = estimator(Subject(lambda: warnings.warn(SECRET, stacklevel=3)))

    [stored] = report.to_dict()["provenance"]["notes"]
    assert report.provenance["notes"] == [SECRET]
    assert "UserWarning" in stored
    assert "canary" not in str(report.to_dict())


def test_a_command_prints_the_message_and_writes_it_nowhere(store):
    PRICES.to_csv("p.csv")
    Path("client.py").write_text(f"def f(rows):\n    raise OSError({SECRET!r})\n")
    words = "causality client.py:f p.csv --json o.json --junit o.xml --html o.html --register kept"

    done = CliRunner().invoke(main, words.split())

    assert SECRET in done.stdout
    written = [*Path().glob("o.*"), *filter(Path.is_file, Path(".seatrial").rglob("*"))]
    assert sum(b"OSError (client.py, line 2)" in path.read_bytes() for path in written) >= 4
    assert not [path for path in written if b"canary" in path.read_bytes()]
