"""A suite's verdict is that of validate_model on the same rows and settings."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from seatrial import Predictions, validate_model

POINTS = Predictions("points", scale="points")


@pytest.fixture(scope="module")
def scored(loans):
    frame, model = loans
    odds = model.decision_function(frame[["a", "b"]])
    return frame[["sex", "y"]].assign(p=1 / (1 + np.exp(-odds)), points=600 - 20 * odds)


@pytest.mark.parametrize(
    ("model", "cutoff"), [(Predictions("p"), 0.75), (POINTS, 600 - 20 * np.log(3))]
)
def test_the_verdict_decides_by_the_suites_cutoff(make_suite, scored, model, cutoff):
    suite, test = make_suite(scored, model, cutoff=cutoff), scored[600:]

    report = suite.validate(protected="sex", favorable_label=1)

    rates = (test["p"] > 0.75).groupby(test["sex"]).mean()
    assert report["fairness"].observed == pytest.approx(rates["F"] / rates["M"])


def test_a_cutoff_in_points_is_not_applied_to_probabilities(make_suite, scored):
    both, test = make_suite(scored, models=[POINTS, Predictions("p")], cutoff=600), scored[600:]
    alone = make_suite(scored, models=[POINTS], cutoff=600).diagnose_accuracy_table(metric="ACC")

    assert alone.value["ACC"]["test"] == pytest.approx(((test["p"] > 0.5) == test["y"]).mean())
    assert both.compare_accuracy_table(metric="AUC").table.loc["test"].nunique() == 1
    with pytest.raises(ValueError, match="cutoff=600"):
        both.compare_accuracy_table(metric="ACC")


@pytest.mark.parametrize("other", [POINTS, Predictions("p", scale="score")])
def test_a_cutoff_in_probabilities_is_not_applied_to_points(make_suite, scored, other):
    model, test = Predictions("p"), scored[600:]
    suite = make_suite(scored, model, {"other": other, "model": model}, cutoff=0.75)

    accuracy = suite.diagnose_accuracy_table(metric="ACC").value["ACC"]["test"]

    assert accuracy == pytest.approx(((test["p"] > 0.75) == test["y"]).mean())
    assert suite.compare_accuracy_table(metric="AUC").table.loc["test"].nunique() == 1
    with pytest.raises(ValueError, match=r"cutoff=0\.75 is for probabilities, and other gives"):
        suite.compare_accuracy_table(metric="ACC")
    with pytest.raises(ValueError, match=r"cutoff=0\.75 is for probabilities"):
        suite.compare_slicing_accuracy("sex", metric="F1")
    suite.set_model(other)
    with pytest.raises(ValueError, match=r"cutoff=0\.75 is for probabilities"):
        suite.validate()


def test_a_cutoff_keeps_the_unit_of_the_first_model(make_suite, scored):
    score, test = Predictions("p", scale="score"), scored[600:]
    suite = make_suite(scored, cutoff=0.75)
    suite.set_model(score)

    accuracy = suite.diagnose_accuracy_table(metric="ACC").value["ACC"]["test"]

    assert accuracy == pytest.approx(((test["p"] > 0.75) == test["y"]).mean())
    for other in (POINTS, Predictions("p")):
        suite.set_model(other)
        with pytest.raises(ValueError, match=r"cutoff=0\.75 is for scores"):
            suite.diagnose_accuracy_table(metric="ACC")
    rates = (test["p"] > 0.5).groupby(test["sex"]).mean()
    report = suite.validate(cutoff=0.5, protected="sex", favorable_label=1)
    assert report["fairness"].observed == pytest.approx(rates["F"] / rates["M"])


@pytest.mark.parametrize("inactive", [None, "years"])
@pytest.mark.parametrize("kind", ["fit", "column"])
def test_with_an_exposure_the_model_predicts_a_rate(make_suite, kind, inactive):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=1200), "years": rng.uniform(0.1, 1, 1200)})
    frame["rate"] = 0.2 * np.exp(frame["x"] / 4)
    frame["y"] = np.minimum(
        rng.poisson(frame["years"] * frame["rate"]), 1 if kind == "column" else 9
    )
    train, test, model = frame[:600], frame[600:], Predictions("rate")
    if kind == "fit":
        model = smf.glm("y ~ x", train, family=sm.families.Poisson(), exposure=train["years"]).fit()

    report = make_suite(frame, model, inactive=inactive).validate(exposure="years")

    direct = validate_model(model, train, test, target="y", exposure="years")
    assert report.provenance["task"] == "regression"
    assert report["calibration"].detail == direct["calibration"].detail


def test_a_loss_for_amounts_makes_small_counts_no_classes(make_suite, scored):
    report = make_suite(scored, Predictions("p")).validate(loss="poisson")

    assert report.provenance["task"] == "regression"
