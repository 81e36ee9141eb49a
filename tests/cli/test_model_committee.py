"""The flags that ask for what a model-risk committee reads."""

import re

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from seatrial import Report
from seatrial._cli import main

LOGISTIC = "sklearn.linear_model:LogisticRegression"


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    debt, income = rng.normal(size=(2, 1200))
    table = pd.DataFrame({"debt": debt, "income": income})
    table["bad"] = (rng.random(1200) < expit(debt - income - 1)) * 1
    joblib.dump(LogisticRegression().fit(table[["debt"]][:600], table.bad[:600]), "card.joblib")
    table["points"] = (600 + 20 * (income - debt)).round()
    table["Grade"] = pd.qcut(debt, 4, labels=list("ABCD"))
    table[:600].drop(columns=["points", "Grade"]).to_csv("train.csv", index=False)
    table[600:].to_csv("test.csv", index=False)
    return table


def run(arguments):
    return CliRunner().invoke(main, ["model", "--target", "bad", *arguments.split()])


def test_one_command_makes_the_whole_page(loans, tmp_path):
    asked = f"--challenger {LOGISTIC} --challenger bureau=Points:points --challenger card.joblib"
    asked += " --grade grade --monotone DEBT=1 --json r.json --html r.html"

    result = run(f"train.csv test.csv --model card.joblib {asked}")

    assert result.exit_code == 0, result.output
    report, train, test = Report.load("r.json"), loans[:600], loans[600:]
    both = LogisticRegression().fit(train[["debt", "income"]], train.bad)
    scores = {
        "LogisticRegression": both.decision_function(test[["debt", "income"]]),
        "bureau": -test.points,
        "card": test.debt,
    }
    assert report["challenger"].evidence["comparisons"].auc.to_dict() == pytest.approx(
        {name: roc_auc_score(test.bad, each) for name, each in scores.items()}
    )
    assert list(report["grades"].evidence["grades"].index) == list("ABCD")
    assert report["monotonicity"].status == "pass"
    html = (tmp_path / "r.html").read_text("utf-8")
    headings = re.findall("<h2[^>]*>(.*?)</h2>", html)
    expected = ["Discrimination", "Calibration and grades", "Challengers", "Main drivers", "Data"]
    assert headings[:5] == expected
    assert 'class="undrawn"' not in html
    assert list(report.sections[3].charts) == ["importance", "effect of debt"]


def test_points_are_judged_by_rank(loans):
    result = run("test.csv --predictions points --scale points --json r.json")

    assert result.exit_code == 0, result.output
    auc = roc_auc_score(loans.bad[600:], -loans.points[600:])
    assert Report.load("r.json").metrics["auc"].value == pytest.approx(auc)


def test_a_model_that_is_fitted_here_reads_neither_grades_nor_predictions(loans):
    run(f"test.csv --model {LOGISTIC} --grade Grade --challenger points:points --json r.json")

    assert Report.load("r.json").provenance["features"] == ["debt", "income"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("train.csv test.csv --model card.joblib --challenger new=pints", "'new'.*'points'"),
        ("train.csv test.csv --model card.joblib --challenger new=gone.joblib", "'new'.*gone"),
        ("train.csv test.csv --model card.joblib --monotone debt=2", "debt=2"),
        ("train.csv test.csv --model card.joblib --monotone det=1", "'det'"),
        ("train.csv test.csv --model card.joblib --grade rating", "'rating'"),
        ("train.csv test.csv --model card.joblib --scale points", "--predictions"),
        (f"train.csv --model {LOGISTIC} --challenger card.joblib", "'card' is already fitted"),
        (
            f"test.csv --predictions points --scale points --challenger a={LOGISTIC}",
            "'a' is not fit",
        ),
        ("test.csv --predictions points", "--scale 'points'"),
    ],
)
def test_a_slip_is_refused_by_name(loans, arguments, named):
    result = run(arguments)

    assert result.exit_code == 2
    assert re.search(named, result.output), result.output
