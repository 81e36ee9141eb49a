import json
import os
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from seatrial.holdout import LookaheadError, cli, walk_forward_periods
from seatrial.holdout.synthetic import MomentumRule, OverfittedLookup, make_panel

LEAK = LookaheadError(6, 7, 0.0, 1.0)


@pytest.fixture
def stage(monkeypatch, make_backtest, scripted):
    """Have the demo end as the test says, and return its two evaluations."""
    evaluation = make_backtest(scripted([0] * 10), {"a": np.ones(10)}).evaluation

    def outcomes(honest=True, overfitted=False, leak=LEAK):
        first = replace(evaluation, strategy_name="Honest", survived=honest)
        second = replace(evaluation, strategy_name="Overfitted", survived=overfitted)
        monkeypatch.setattr(cli, "run_demo", lambda seed: (first, second, leak))
        return first, second

    return outcomes


@pytest.fixture
def evaluated(monkeypatch):
    """Shorten the demo's panel, and have `evaluate` return what it was given."""
    monkeypatch.setattr(cli, "make_panel", lambda seed: make_panel(seed, n_bars=200))
    monkeypatch.setattr(cli, "evaluate", lambda rule, panel, **options: (rule, options))


@pytest.mark.usefixtures("evaluated")
def test_the_demo_tries_momentum_a_fitted_table_and_a_peek():
    fitted = OverfittedLookup.fit(make_panel(4, n_bars=200), walk_forward_periods(200, 3))

    (honest, first), (lookup, second), leak = cli.run_demo(4)

    assert (type(honest), honest.lookback) == (MomentumRule, 20)
    assert lookup.table.tolist() == fitted.table.tolist()
    assert first == second == {"gap": 5}
    assert (leak.index, leak.prefix_length) == (69, 70)


@pytest.mark.usefixtures("evaluated")
def test_a_missed_peek_is_none(monkeypatch):
    monkeypatch.setattr(cli, "assert_causal", lambda rule, prices: None)

    assert cli.run_demo(4)[2] is None


def test_the_text_tells_of_each_rule_in_turn(stage, capsys):
    honest, overfitted = stage()

    assert cli.main(["demo"]) == 0

    text = capsys.readouterr().out
    assert text.startswith("seatrial holdout demo (seed 11)\n\n1. An honest rule")
    assert f"{honest.format_text()}\n\n2. An overfitted rule" in text
    assert f"{overfitted.format_text()}\n\n3. A peeking rule" in text
    assert text.endswith(
        f"  LookaheadError: {LEAK}\n\noutcome: the honest rule survived, the overfitted one was "
        "rejected and the peek was caught.\n"
    )


@pytest.mark.parametrize(
    ("outcomes", "ending"),
    [
        ({"honest": False}, "outcome: the honest rule was rejected."),
        ({"overfitted": True}, "outcome: the overfitted rule survived."),
        ({"leak": None}, "No look-ahead was found.\n\noutcome: the peeking rule was not caught."),
        ({"honest": False, "overfitted": True}, "was rejected; the overfitted rule survived."),
    ],
)
def test_a_surprise_is_named_and_exits_with_1(stage, capsys, outcomes, ending):
    stage(**outcomes)

    assert cli.main(["demo"]) == 1
    assert capsys.readouterr().out.endswith(f"{ending}\n")


@pytest.mark.parametrize("leak", [LEAK, None])
def test_the_json_is_sorted_and_indented_by_two(stage, capsys, leak):
    honest, overfitted = stage(leak=leak)
    expected = {
        "seed": 0,
        "honest": honest.to_dict(),
        "overfitted": overfitted.to_dict(),
        "peeking": leak and leak.to_dict(),
        "demo_succeeded": leak is not None,
    }

    cli.main(["demo", "--json", "--seed", "0"])

    assert capsys.readouterr().out == json.dumps(expected, sort_keys=True, indent=2) + "\n"


def test_a_figure_that_json_cannot_hold_is_never_printed(stage, refusal):
    stage(leak=LookaheadError(6, 7, np.nan, 1.0))

    assert "JSON" in refusal(cli.main, ["demo", "--json"])


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([], 2, "required: command"),
        (["demo", "--seed", "-1"], 2, "'-1' must be a whole number, 0 or more"),
        (["--help"], 0, "usage: python -m seatrial.holdout"),
        (["--help"], 0, "Score trading rules"),
        (["--help"], 0, "try an honest, an overfitted and a peeking rule"),
        (["demo", "--help"], 0, "seed of the panel (default: 11)"),
        (["demo", "--help"], 0, "print the results as JSON"),
    ],
)
def test_usage_and_help(capsys, arguments, code, words):
    with pytest.raises(SystemExit) as raised:
        cli.main(arguments)

    assert raised.value.code == code
    assert words in " ".join("".join(capsys.readouterr()).split())


def test_an_interrupt_exits_with_130(monkeypatch):
    def interrupted(seed):
        raise KeyboardInterrupt

    monkeypatch.setattr(cli, "run_demo", interrupted)

    assert cli.main(["demo"]) == 130


def test_a_closed_pipe_leaves_nothing_to_fail_on_exit(stage, monkeypatch):
    stage()
    reader, writer = os.pipe()
    os.close(reader)

    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)

        assert cli.main(["demo"]) == 0
        assert os.path.samestat(os.fstat(writer), Path(os.devnull).stat())


def test_the_package_runs_as_a_program(monkeypatch):
    monkeypatch.setattr(cli, "main", lambda: 1)

    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(Path(cli.__file__).with_name("__main__.py")), run_name="__main__")
