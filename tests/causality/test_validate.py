"""validate_causality and ``seatrial causality``."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from seatrial import Report, validate_causality
from seatrial._cli import main

CODE = """
import pandas as pd

def features(bars, lead=0):
    return pd.DataFrame({"move": bars["close"].diff(), "other": bars["close"].shift(-lead)})

def lag(panel):
    return panel["price"].groupby("asset").shift()

def ahead(values):
    return values[1:] if values.ndim > 1 else values - values.mean()

def broken(bars):
    return bars["Close"]

def by_column(bars):
    return bars.set_index("date")["close"].diff()
"""


def features(bars):
    close = bars.close
    return pd.DataFrame({"lag": close.shift(), "smooth": close.rolling(11, center=True).mean()})


@pytest.fixture
def run(tmp_path, monkeypatch, bars):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "pipeline.py").write_text(CODE)
    bars.iloc[:80].iloc[::-1].to_csv("bars.csv")
    return lambda line: CliRunner().invoke(main, ["causality", *line.split(), "--max-calls", "60"])


def test_a_leak_fails_with_a_finding_and_a_chart_of_the_divergence(bars, tmp_path):
    report = validate_causality(features, bars, max_calls=200)

    check = report["no_lookahead"]
    assert (report.status, [finding.key for finding in check.findings]) == ("fail", ["smooth"])
    row = {"column": "smooth", "row": "2005-01-10", "source": "close", "reach": 5}
    assert check.evidence["table"] == [row]
    lines, rings = (layer["data"]["values"] for layer in check.charts["divergence smooth"]["layer"])
    real = {row["x"]: row["y"] for row in lines if row["series"] == "real data"}
    truth = features(bars)["smooth"].loc[pd.to_datetime(list(real))]
    assert list(real.values()) == pytest.approx(truth.tolist())
    assert [ring["x"] for ring in rings] == list(real)[-5:]
    report.save(tmp_path / "report.json")
    assert Report.load(tmp_path / "report.json").to_dict() == report.to_dict()


@pytest.mark.parametrize(
    "fn",
    [
        lambda p: p.price.groupby("asset").shift(-1),
        lambda p: p.price.groupby("asset").shift(-1).map(str),
        lambda p: p.price.unstack().loc[:, lambda wide: wide.iloc[-1].notna()],
    ],
    ids=["several rows a date", "text", "a column that the full run lacks"],
)
def test_any_leak_can_be_drawn(fn, panel):
    (chart,) = validate_causality(fn, panel, max_calls=40)["no_lookahead"].charts.values()

    assert any(ring["y"] is not None for ring in chart["layer"][-1]["data"]["values"])


def test_one_column_can_be_waived(bars):
    waive = {"no_lookahead:smooth": "It is the label."}

    assert validate_causality(features, bars, max_calls=40, waive=waive).status == "waived"


def test_unseeded_randomness_warns():
    report = validate_causality(lambda x: np.random.default_rng().random(len(x)), np.ones(9))

    assert (report["no_lookahead"].status, report["determinism"].status) == ("pass", "warn")


def test_the_command_passes_honest_code_on_a_file_that_is_newest_first(run):
    result = run("pipeline.py:features bars.csv --json -")

    report = json.loads(result.stdout)
    assert (result.exit_code, report["status"]) == (0, "pass")
    assert report["provenance"]["files"][0].startswith("bars.csv: 80 rows")


def test_the_command_names_a_leak(run):
    result = run("pipeline.py:features bars.csv --date DATE --param lead=3")

    assert result.exit_code == 1
    assert "'other' at row 2005-01-03 depends on input 'close' 3 steps ahead" in result.stdout


def test_the_command_sorts_a_long_table_and_indexes_it_by_asset(run, panel):
    panel.swaplevel().sort_index().to_csv("long.csv")

    result = run("pipeline.py:lag long.csv --asset asset")

    assert (result.exit_code, "sorted the rows by 'date'" in result.stderr) == (0, True)


def test_the_command_takes_an_undated_file_in_its_own_order(run, bars):
    bars.iloc[:50].to_csv("plain.csv", index=False)

    result = run("pipeline.py:ahead plain.csv --column close --as array")

    assert (result.exit_code, "49 steps ahead" in result.stdout) == (1, True)
    assert "first row is taken as the oldest" in result.stderr


def test_the_command_shows_an_exception_with_the_users_line(run):
    result = run("pipeline.py:broken bars.csv")

    assert result.exit_code == 2
    assert "KeyError: 'Close' (pipeline.py, line 14: return bars[\"Close\"])" in result.stdout


def test_the_command_can_keep_the_dates_as_a_column(run):
    result = run("pipeline.py:by_column bars.csv")

    assert (result.exit_code, "give --as table" in result.stderr) == (2, True)
    assert run("pipeline.py:by_column bars.csv --as table --jobs 2").exit_code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--as series", "needs one column, not 5"),
        ("--column date", "is the index"),
        ("--column clsoe", "Did you mean 'close'"),
    ],
)
def test_the_command_refuses_bad_options(run, options, message):
    result = run(f"pipeline.py:features bars.csv {options}")

    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(("max_calls", "status"), [(3, "inconclusive"), (4, "warn")])
def test_determinism_does_not_pass_a_function_that_it_never_ran_twice(max_calls, status):
    def noisy(prices):
        return prices + np.random.default_rng().random(len(prices))

    report = validate_causality(noisy, np.arange(30.0), max_calls=max_calls)

    assert report["determinism"].status == status
