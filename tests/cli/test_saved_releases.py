"""A model that another release of its library saved says so in the report."""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.base
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from seatrial import DataSet, TestSuite, validate_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 2)), columns=["a", "b"])
FRAME = X.assign(y=X["a"] + RNG.normal(size=200))


@pytest.fixture
def judge(seatrial):
    FRAME[:100].to_csv("train.csv", index=False)
    FRAME[100:].to_csv("test.csv", index=False)

    def run(model, *flags):
        files = "train.csv", "test.csv", "--json", "out.json"
        done = seatrial("model", *files, "--target", "y", "--model", model, *flags)
        provenance = json.loads(Path("out.json").read_text(encoding="utf-8"))["provenance"]
        found = {(e["library"], e["release"]): e["parts"] for e in provenance.get("saved_by", [])}
        assert all(release in " ".join(provenance["notes"]) for _, release in found)
        return found, done.output

    return run


def scaled(model):
    return make_pipeline(StandardScaler(), model).fit(X, FRAME["y"])


@pytest.mark.parametrize("door", ["m.joblib", "m.skops", "silenced_load.py:model"])
def test_scikit_learn(judge, monkeypatch, door):
    dump = pytest.importorskip("skops.io").dump if door == "m.skops" else joblib.dump
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.4.2")
        dump(scaled(Ridge()), "m.skops" if door == "m.skops" else "m.joblib")
    Path("silenced_load.py").write_text(
        "import joblib, warnings\n"
        "with warnings.catch_warnings(action='ignore'):\n"
        "    model = joblib.load('m.joblib')\n"
    )

    found, text = judge(door)

    assert found == {("scikit-learn", "1.4.2"): ["Pipeline", "Ridge", "StandardScaler"]}
    assert "1.4.2" in text


def test_a_model_too_old_to_load_names_its_release(seatrial, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.4.2")
        saved = pickle.dumps(scaled(Ridge()))
    Path("m.pkl").write_bytes(saved.replace(b"Ridge", b"Ledge"))
    FRAME.to_csv("rows.csv", index=False)

    done = seatrial("model", "rows.csv", "rows.csv", "--target", "y", "--model", "m.pkl")

    assert done.exit_code == 2
    (error,) = (line for line in done.output.splitlines() if line.startswith("Error"))
    assert "scikit-learn 1.4.2" in error
    assert "Ledge" in error


def test_xgboost(judge):
    xgboost = pytest.importorskip("xgboost")
    saved = pickle.dumps(scaled(xgboost.XGBRegressor(n_estimators=2, n_jobs=1)))
    own = b"i%ci%ci%c" % tuple(map(int, xgboost.__version__.split(".")[:3]))
    Path("same.pkl").write_bytes(saved)
    Path("old.pkl").write_bytes(saved.replace(own, b"i\x02i\x01i\x04"))

    assert judge("same.pkl")[0] == {}
    assert judge("old.pkl")[0] == {("XGBoost", "2.1.4"): ["Booster"]}


def test_lightgbm(judge):
    lightgbm = pytest.importorskip("lightgbm")
    saved = pickle.dumps(scaled(lightgbm.LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1)))
    Path("same.pkl").write_bytes(saved)
    Path("old.pkl").write_bytes(saved.replace(b"version=v4", b"version=v3"))

    assert judge("same.pkl")[0] == {}
    assert judge("old.pkl")[0] == {("LightGBM", "with model format v3"): ["Booster"]}


def test_catboost_is_known_through_every_door(judge):
    catboost = pytest.importorskip("catboost")
    booster = catboost.CatBoostRegressor(2, verbose=0, allow_writing_files=False, thread_count=1)
    booster.fit(X, FRAME["y"])

    class Wrapper:
        def predict(self, rows):
            return self.inner["booster"].predict(rows)

    model = Wrapper()
    model.inner = {"booster": booster}
    data = DataSet()
    data.load_dataframe_train_test(FRAME[:100], FRAME[100:])
    suite = TestSuite(data, model)
    assert "release" not in suite.diagnose_accuracy_table().notes

    booster.get_metadata()["catboost_version_info"] = "Summary: CatBoost release 1.2.5. 73c7da0"
    joblib.dump(booster, "m.joblib")

    assert judge("m.joblib")[0] == {("CatBoost", "1.2.5"): ["CatBoostRegressor"]}
    assert "1.2.5" in suite.diagnose_accuracy_table().notes["release"]
    assert "1.2.5" in str(suite.validate())
    assert "1.2.5" in str(validate_model(model, FRAME[:100], FRAME[100:], target="y"))
