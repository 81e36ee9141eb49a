import json
import subprocess
import sys

import pytest

from seatrial._demo import strategy
from seatrial.holdout import cli


def test_seed_11_gives_the_published_figures(capsys):
    assert cli.main(["demo", "--seed", "11"]) == 0

    text = capsys.readouterr().out
    for figure in [
        "SYN_00              0      0.732     0.605     0.202     0.166        58",
        "SYN_04              2      0.698    -0.644    -0.222     0.314       352",
        "385 trades / 1 parameters = 385.00",
        "2133 trades / 128 parameters = 16.66",
        "12/15",
        "7/15",
        "0.554 held out and 0.815 in training, so it retains 0.680",
        "0.096 held out and 1.350 in training, so it retains 0.071",
        "verdict: SURVIVED",
        "REJECTED (failing rules: parameter_budget, test_sharpe_positive, sharpe_retention)",
        "bar 1049: the position is -1 on the whole series, but 0 with only the first 1050 bars",
    ]:
        assert figure in text


@pytest.mark.parametrize(("seed", "code"), [("11", 0), ("1", 1)])
def test_the_json_and_the_exit_code_match_the_peer(capsys, seed, code):
    theirs = pytest.importorskip("holdout_first.cli")

    def run(main):
        found = main(["demo", "--json", "--seed", seed])
        return found, json.loads(
            capsys.readouterr().out,
            parse_float=lambda text: round(float(text), 9),
            object_pairs_hook=lambda pairs: [pair for pair in pairs if pair[0] != "detail"],
        )

    found = run(cli.main)

    assert found == run(theirs.main)
    assert found[0] == code


@pytest.mark.parametrize("arguments", [[], ["demo", "--seed", "-1"], ["demo", "--seed", "x"]])
def test_bad_usage_exits_with_2(arguments):
    with pytest.raises(SystemExit, match="2"):
        cli.main(arguments)


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "seatrial.holdout", "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()

        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_strategy_demo_names_its_planted_faults():
    honest, lookup, peeking, real = (example.report for example in strategy.run())

    assert honest.status == "pass"
    assert lookup["parameter_budget"].status == peeking["causality"].status == "fail"
    assert real["causality"].status == "pass"
    assert real.provenance["data"]["first_date"] == "1999-01-04"
