import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arch.data import sp500
from click.testing import CliRunner

from seatrial import validate_backtest, validate_strategy
from seatrial._cli import main

RULES = """
def breakout(bars, window=20):
    return bars["Close"] > bars["High"].rolling(window).max().shift()

def leader(closes, window=20):
    return closes.pct_change(window).rank(axis="columns") - 1.5
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def bars():
    return sp500.load().iloc[-300:]


def figures(*arguments):
    result = CliRunner().invoke(main, [*arguments, "--json", "report.json"])
    assert result.exit_code in (0, 1), result.stderr
    metrics = json.loads(Path("report.json").read_bytes())["metrics"]
    return {name: each["value"] for name, each in metrics.items()}


def same_as(report):
    return pytest.approx({name: each.value for name, each in report.metrics.items()})


@pytest.mark.parametrize(
    ("export", "flags"),
    [
        (lambda x: x.pct_change().rename("mine"), []),
        (lambda x: 100 * x.pct_change().iloc[::-1], ["--percent"]),
        (lambda x: np.log(x).diff(), ["--log"]),
        (lambda x: (x / x.iloc[0]).rename("value"), []),
        (lambda x: x.to_frame("Equity").assign(DrawdownPct=1 - x / x.cummax()), []),
        (lambda x: pd.DataFrame({"worse": x.pct_change() - 0.01, "best": x.pct_change()}), []),
    ],
)
def test_returns_and_equity_curves_give_the_same_figures(bars, export, flags):
    export(bars["Close"]).to_csv("export.csv")

    expected = validate_backtest(bars["Close"].pct_change())

    assert figures("backtest", "export.csv", *flags) == same_as(expected)


def test_positions_and_prices_come_from_columns_or_from_files(bars):
    close = bars["Close"]
    held = np.sign(close.diff(10))
    returns = (held.shift() * close.pct_change()).fillna(0).iloc[1:].rename("returns")
    pd.DataFrame({"close": close, "position": held, "returns": returns}).to_csv("all.csv")
    for name, table in {"returns": returns, "held": held, "prices": bars}.items():
        table.to_csv(f"{name}.csv")
    files = ["returns.csv", "--positions", "held.csv", "--prices", "prices.csv"]

    expected = same_as(validate_backtest(positions=held, prices=close, fees=0.001))

    assert figures("backtest", "all.csv", "--fees", "0.001") == expected
    assert figures("backtest", *files, "--fees", "0.001") == expected


def test_a_function_sees_a_files_bars_or_the_closes_together(bars):
    Path("written_rules.py").write_text(RULES)
    exec(RULES, rules := {})
    other = bars.iloc[::-1].set_axis(bars.index)
    bars.to_csv("a.csv")
    other.to_csv("b.csv")
    closes = pd.DataFrame({"a": bars["Close"], "b": other["Close"]})

    def run(name, *flags):
        reference = f"written_rules.py:{name}"
        return figures("strategy", reference, "a.csv", "b.csv", "--probe-calls=0", *flags)

    each = validate_strategy(rules["breakout"], {"a": bars, "b": other}, probe_calls=0)
    together = validate_strategy(rules["leader"], closes, probe_calls=0, grid={"window": [5, 10]})

    assert run("breakout") == same_as(each)
    assert run("leader", "--together", "--grid", "window=5,10") == same_as(together)
