"""`Predictions` that only rank: a scorecard's points, or any score."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from seatrial import Predictions, validate_model


@pytest.fixture
def cards(world):
    trial = world("classification", n=2000)
    return trial.alter(
        lambda t: t.assign(
            points=(600 - 40 * t.a - 30 * t.b).round().astype(int),
            risk=5 * t.a,
            y=np.where(t.y, "bad", "good"),
            sex=np.where(t.a + t.d > 0, "f", "m"),
        )
    )


@pytest.mark.parametrize(
    ("model", "positive", "sign"),
    [
        (Predictions("points", scale="points"), "bad", -1),
        (Predictions("points", scale="score"), "good", -1),
        (Predictions({"bad": "points"}, scale="points"), "good", -1),
        (Predictions("risk", scale="score"), "bad", 1),
    ],
)
def test_what_needs_only_ranks_runs_and_nothing_else(cards, model, positive, sign):
    column, test = "risk" if sign > 0 else "points", cards.test
    cutoff = 600 if column == "points" else 0

    report = validate_model(
        model,
        cards.train,
        test,
        target="y",
        positive_label=positive,
        protected="sex",
        favorable_label="good",
        cutoff=cutoff,
    )

    auc = roc_auc_score(test.y == "bad", sign * test[column])
    assert list(report.metrics) == ["auc", "gini", "ks", "average_precision"]
    assert report.metrics["auc"].value == pytest.approx(auc)
    assert report["beats_baseline"].observed == pytest.approx(2 * auc - 1)
    assert {report[name].status for name in ("calibration", "weak_slices", "coverage")} == {"skip"}
    assert {each.name for each in report if each.status in ("error", "fail", "warn")} == {
        "fairness"
    }
    # Only a score for "good" leaves the cutoff itself among the refused.
    is_good = test.points >= 600 + (model.scale == "score") if sign < 0 else test.risk <= 0
    rates = is_good.groupby(test.sex).mean()
    assert report["fairness"].observed == pytest.approx(rates["f"] / rates["m"])


def test_fairness_without_a_cutoff_is_not_judged(cards):
    model = Predictions("points", scale="points")

    report = validate_model(
        model, None, cards.test, target="y", positive_label="bad", protected="sex"
    )

    assert report["fairness"].status == "inconclusive"
    assert "cutoff" in report["fairness"].detail


def test_what_cannot_be_a_score_is_refused(cards):
    with pytest.raises(ValueError, match="scale='points'"):
        validate_model(Predictions("points"), None, cards.test, target="y")
    with pytest.raises(ValueError, match="scale='odds'"):
        Predictions("points", scale="odds")
    with pytest.raises(ValueError, match="two classes"):
        validate_model(Predictions("points", scale="points"), None, cards.test, target="region")
    with pytest.raises(ValueError, match="must hold numbers"):
        validate_model(Predictions("region", scale="points"), None, cards.test, target="y")
