"""A command's paths start from where it was run, wherever the user's code goes."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seatrial import Report

# Each subject reads a file from the folder that it moved to, and so must be left there.
CODE = """
import os, pathlib
import numpy as np
from sklearn.linear_model import Ridge

os.chdir(pathlib.Path(__file__).parent)

def scale():
    return float(pathlib.Path("scale.txt").read_text())

class Model:
    def predict(self, X):
        return scale() * X["a"].to_numpy()

class Rule:
    n_parameters = 1

    def positions(self, prices):
        return scale() * np.sign(np.diff(prices, prepend=prices[0]))

def feature(frame):
    return scale() * frame.shift()

class Forecaster(Ridge):
    def predict(self, X):
        return scale() * super().predict(X)
"""
COMMANDS = {
    "model": "model rows.csv rows.csv --target y --model lib/wanders.py:Model",
    "strategy": "strategy lib/wanders.py:Rule prices.csv --probe-calls 0",
    "causality": "causality lib/wanders.py:feature prices.csv --max-calls 40",
    "estimator": "estimator lib/wanders.py:Forecaster returns.csv --features features.csv",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_inputs_outputs_settings_and_the_registry_stay_put(seatrial, tmp_path, store, name):
    rng = np.random.default_rng(0)
    days = pd.bdate_range("2020", periods=300, name="date")
    rows = pd.DataFrame(rng.normal(size=(300, 2)), days, ["a", "y"])
    rows.to_csv("rows.csv", index=False)
    np.exp(rows.cumsum() / 100).to_csv("prices.csv")
    (rows[["y"]][:40] / 100).to_csv("returns.csv")
    rows[["a"]][:40].to_csv("features.csv")
    Path("lib").mkdir()
    Path("lib/wanders.py").write_text(CODE)
    Path("lib/scale.txt").write_text("1")
    Path("lib/pyproject.toml").write_text("not TOML")
    outputs = ["--json", "r.json", "--junit", "r.xml", "--html", "r.html", "--register", "kept"]

    done = seatrial(*COMMANDS[name].split(), *outputs)

    assert done.exit_code in (0, 1), done.output
    assert json.loads((tmp_path / "r.json").read_text())["subject"] == name
    assert {"r.xml", "r.html"} <= {path.name for path in tmp_path.iterdir()}
    with contextlib.chdir(tmp_path):
        assert Report.load_registered("kept").subject == name
    in_lib = {path.name for path in (tmp_path / "lib").iterdir()}
    assert in_lib <= {"wanders.py", "scale.txt", "pyproject.toml", "__pycache__"}
