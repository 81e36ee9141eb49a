"""``seatrial model`` on train and test files that were saved in different ways."""

import json

import numpy as np
import pandas as pd
import pytest

SCORED = ("--target", "y", "--predictions", "p", "--json", "-")


@pytest.fixture
def halves(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "x": rng.uniform(1, 9, 400).round(3),
            "city": rng.choice(["Zürich", "Bern"], 400),
            "owner": rng.random(400) < 0.5,
            "p": rng.uniform(0.1, 0.9, 400).round(4),
        }
    )
    table["y"] = (rng.random(400) < table.p).astype(int)
    table[:200].to_csv(tmp_path / "train.csv", index=False)
    table[200:].to_csv(tmp_path / "test.csv", index=False)
    return table[:200], table[200:]


def details(result):
    assert result.exit_code < 2, result.stderr
    return {check["name"]: check["detail"] for check in json.loads(result.stdout)["checks"]}


def test_the_verdict_does_not_depend_on_how_each_file_was_saved(seatrial, halves):
    train, test = halves
    train.to_csv("pandas.csv")
    german = test.assign(owner=test.owner.map({True: "WAHR", False: "FALSCH"}))
    german.rename(columns=str.upper).to_csv("german.csv", sep=";", decimal=",", index=False)
    clean = seatrial("model", "train.csv", "test.csv", *SCORED)
    assert "only" not in clean.stderr
    assert details(seatrial("model", "pandas.csv", "german.csv", *SCORED)) == details(clean)


def test_values_that_each_file_spells_its_own_way_are_named(seatrial, halves):
    halves[1].to_csv("windows.csv", encoding="cp1252", index=False)
    result = seatrial("model", "train.csv", "windows.csv", "--encoding", "cp1252", *SCORED)
    said = "only train.csv has 'ZÃ¼rich' and only windows.csv has 'Zürich'"
    assert said in result.stderr
    assert any(said in note for note in json.loads(result.stdout)["provenance"]["notes"])


def test_a_time_in_an_unknown_format_asks_for_it(seatrial, halves):
    halves[1].assign(when="13. Mär 24").to_csv("timed.csv", index=False)
    result = seatrial("model", "timed.csv", "--time", "when", *SCORED)
    assert result.exit_code == 2
    assert "row 2: --time 'when' holds '13. Mär 24'" in result.stderr
    assert "--date-format" in result.stderr


def test_only_the_test_file_needs_the_predictions(seatrial, halves):
    halves[0].drop(columns="p").to_csv("unscored.csv", index=False)
    both = details(seatrial("model", "train.csv", "test.csv", *SCORED))
    one = details(seatrial("model", "unscored.csv", "test.csv", *SCORED))
    assert [name for name in both if both[name] != one[name]] == ["overfit", "drift"]
    assert "no predictions" in one["overfit"]
    result = seatrial("model", "train.csv", "unscored.csv", *SCORED)
    assert result.exit_code == 2
    assert "unscored.csv: --predictions='p' is not one of" in result.stderr
