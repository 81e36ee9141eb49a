"""GitLab keeps one test of each class and name, and follows it from run to run by them."""

from pathlib import Path
from xml.etree import ElementTree

import joblib
import numpy as np
import pandas as pd
from click.testing import CliRunner
from sklearn.linear_model import Ridge

from seatrial import validate_model
from seatrial._cli import main


def table(seed):
    draws = np.random.default_rng(seed).normal(size=(60, 3))
    return pd.DataFrame(draws, columns=["x", "z", "y"]).eval("y = x + y")


def fitted(seed, columns=("x", "z"), **parameters):
    return Ridge(**parameters).fit(table(seed)[list(columns)], table(seed)["y"])


def names(path):
    cases = ElementTree.parse(path).iter("testcase")
    return frozenset((case.get("classname"), case.get("name")) for case in cases)


def test_models_of_one_class_have_their_own_names(tmp_path):
    def saved(seed, test_seed=9, **options):
        report = validate_model(fitted(seed, **options), table(seed), table(test_seed), target="y")
        report.save(tmp_path / "r.xml")
        return names(tmp_path / "r.xml")

    models = [saved(0), saved(0, alpha=9.0), saved(0, columns=["x"]), saved(1)]

    assert len(frozenset.union(*models)) == 4 * 12
    assert saved(0, test_seed=8) == models[0]


def test_a_command_keeps_its_names_in_another_checkout_with_new_data(tmp_path, monkeypatch):
    def run(checkout, file, seed):
        (tmp_path / checkout).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / checkout)
        joblib.dump(fitted(seed), file)
        table(seed).to_csv("train.csv", index=False)
        table(seed + 1).to_csv("test.csv", index=False)
        words = "model train.csv test.csv --target y --junit r.xml --model".split()
        CliRunner().invoke(main, [*words, str(Path(file).resolve())])
        return names("r.xml")

    first = run("one", "a.joblib", 0)

    assert len(first | run("one", "b.joblib", 0)) == 2 * 12
    assert run("two", "a.joblib", 5) == first
