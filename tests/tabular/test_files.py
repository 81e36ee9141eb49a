"""What ``seatrial model`` does, from Python."""

import json
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

from seatrial import Predictions, validate_model_files
from seatrial._cli import main
from seatrial.models import load_model, split_and_fit

LOGISTIC = "sklearn.linear_model:LogisticRegression"


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=300).round(3), "Sex": rng.choice(["f", "m"], 300)})
    frame["p"] = (1 / (1 + np.exp(-2 * frame["a"]))).round(3)
    frame["y"] = (rng.random(300) < frame["p"]).astype(int)
    frame.to_csv("loans.csv", sep=";", decimal=",")
    return frame


@pytest.mark.parametrize(
    ("model", "options", "flags"),
    [
        (None, {"drop": "p"}, "--drop p"),
        (LOGISTIC, {"params": {"C": 0.5}}, f"--model {LOGISTIC} --param C=0.5"),
        (LogisticRegression(C=0.5), {}, f"--model {LOGISTIC} --param C=0.5"),
        (Predictions("P"), {"reference": {"sex": "M"}}, "--predictions P --reference sex=M"),
        (Predictions({0: "p"}), {"favorable_label": 0}, "--predictions 0=p --favorable 0"),
    ],
)
def test_python_gives_the_commands_verdict_and_notes(loans, model, options, flags):
    heard = []
    arguments = f"model loans.csv --target Y --protected sex --rows 280 --json - {flags}"

    ours = validate_model_files(
        model, "loans.csv", target="Y", protected="sex", rows=280, on_note=heard.append, **options
    ).to_dict()

    outcome = CliRunner().invoke(main, arguments.split())
    theirs = json.loads(outcome.stdout)
    assert ours["checks"] == theirs["checks"]
    for key in ("files", "notes", "options", "features", "model", "test"):
        assert ours["provenance"][key] == theirs["provenance"][key]
    assert heard[0] in outcome.stderr


def test_a_fitted_model_is_not_tested_on_its_own_rows(loans):
    model = LogisticRegression().fit(loans[["a"]], loans["y"])
    joblib.dump(model, "model.joblib")

    assert load_model("model.joblib").coef_ == model.coef_
    for given in (model, "model.joblib"):
        with pytest.raises(ValueError, match="already fitted"):
            validate_model_files(given, "loans.csv", target="y")
    with pytest.raises(ValueError, match="already fitted"):
        split_and_fit(model, loans, target="y")


def test_an_option_is_named_as_a_keyword(loans):
    with pytest.raises(ValueError, match=r"\bdrop='y' names"):
        validate_model_files(None, "loans.csv", target="y", drop="y")


def test_a_copy_is_fitted_on_the_train_rows_without_the_protected_columns(loans):
    unfitted = LogisticRegression()

    model, train, test, _ = split_and_fit(unfitted, loans, target="y", protected="Sex")

    expected = LogisticRegression().fit(train[["a", "p"]], train["y"])
    np.testing.assert_allclose(model.coef_, expected.coef_)
    assert not hasattr(unfitted, "coef_")
    assert sorted([*train.index, *test.index]) == list(loans.index)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%Y%m%d"])
def test_a_split_by_time_tests_on_the_latest_rows_however_they_are_spelt(loans, spelling):
    days = pd.date_range("2020-01-01", periods=len(loans), freq="3D")
    table = loans[["a", "y"]].assign(day=days.strftime(spelling))

    fitted = split_and_fit(LogisticRegression(), table, target="y", time="day")

    assert list(fitted.test.index) == list(range(210, 300))


def test_the_verdict_on_scores_imports_no_modelling_library(loans):
    code = """
import sys
from seatrial import Predictions, validate_model_files
from seatrial._cli import main

print(validate_model_files(Predictions("p"), "loans.csv", target="y", protected="sex"))
print("And by the command:")
words = "model loans.csv --target y --protected sex --predictions p --html r.html"
main(words.split(), standalone_mode=False)
print({"sklearn", "statsmodels"} & sys.modules.keys())
"""

    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    by_python, by_command = done.stdout.split("And by the command:")
    assert "calibration" in by_python
    assert "calibration" in by_command
    assert done.stdout.splitlines()[-1] == "set()"
