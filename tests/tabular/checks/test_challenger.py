import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression

from seatrial import Predictions, Report, validate_model


def loans(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n))
    table = pd.DataFrame({"a": a, "b": b, "region": rng.choice(["north", "south"], n)})
    margin = a + b * (table.region == "north") - 1
    return table.assign(
        y=(rng.random(n) < expit(margin)) * 1, f=expit(a - 1), true=expit(margin), flat=0.3 + a / 99
    )


def compare(table, challengers, **options):
    report = validate_model(
        Predictions("f"), None, table, target="y", challengers=challengers, **options
    )
    return report, report["challenger"]


def test_each_challenger_is_called_and_a_better_one_warns():
    table = loans()

    report, check = compare(table, {"new": Predictions("true"), "old": "flat", "same": table.f})

    compared = check.evidence["comparisons"]
    assert compared.verdict.to_dict() == {"new": "better", "old": "worse", "same": "undecided"}
    assert (check.status, [each.key for each in check.findings]) == ("warn", ["new"])
    gain = metrics.roc_auc_score(table.y, table.true) - metrics.roc_auc_score(table.y, table.f)
    own, other = (-np.log(np.where(table.y, p, 1 - p)) for p in (table.f, table.flat))
    assert compared.auc_gain["new"] == pytest.approx(gain)
    assert compared.loss_gain["old"] == pytest.approx(np.mean(own - other))
    z = stats.ttest_rel(own, other).statistic
    assert compared.loss_p_value["old"] == pytest.approx(2 * stats.norm.sf(abs(z)), rel=1e-6, abs=0)
    assert compared.loc["same", ["auc_gain", "auc_p_value", "loss_p_value"]].tolist() == [0, 1, 1]
    slices = check.evidence["slices"].set_index(["challenger", "slice"]).verdict["new"]
    assert (slices["region = north"], slices["region = south"]) == ("better", "undecided")
    assert report.provenance["features"] == ["a", "b", "region"]
    stored = Report.from_dict(report.to_dict())["challenger"].evidence["comparisons"]
    pd.testing.assert_frame_equal(stored, compared)


def test_a_worse_one_passes_and_too_few_rows_settle_nothing():
    table = loans()
    noise = np.random.default_rng(1).normal(0, 0.5, size=(2, 80))
    few = table[:80].assign(f=lambda t: expit(t.a + noise[0]), g=lambda t: expit(t.a + noise[1]))

    assert compare(table, {"old": "flat"})[1].status == "pass"
    unsettled = compare(few, {"twin": "g"})[1]
    assert (unsettled.status, unsettled.advice) == ("inconclusive", "")
    assert compare(table, {"new": "true"}, waive={"challenger:new": "Opaque"})[1].status == "waived"
    assert "challenger" not in validate_model(Predictions("f"), None, few, target="y")


def test_copies_within_a_group_prove_nothing_more():
    table = loans(150).rename_axis("client").reset_index()
    copied = pd.concat([table] * 10)

    alone, grouped = (
        compare(table, {"new": "true"}),
        compare(copied, {"new": "true"}, group="client"),
    )

    p_values = [
        x[1].evidence["comparisons"].filter(like="p_value").iloc[0] for x in (alone, grouped)
    ]
    assert stats.norm.isf(p_values[1] / 2) == pytest.approx(
        stats.norm.isf(p_values[0] / 2), rel=0.05
    )


def test_fitted_regressions_are_compared_by_their_loss():
    train, test = (t[["a", "b"]].assign(y=t.a + t.b + t.y) for t in (loans(500), loans(500, 1)))
    own, rival = (LinearRegression().fit(train[x], train.y) for x in (["a"], ["a", "b"]))

    report = validate_model(own, train, test, target="y", challengers={"both": rival})

    errors = [
        metrics.mean_squared_error(test.y, m.predict(test[m.feature_names_in_]))
        for m in (own, rival)
    ]
    compared = report["challenger"].evidence["comparisons"].loc["both"]
    assert compared.loss_gain == pytest.approx(errors[0] - errors[1])
    assert np.isnan(compared.auc_gain)
    assert report["challenger"].status == "warn"
    classifier = LogisticRegression().fit(train[["a"]], train.y > 0)
    with pytest.raises(ValueError, match=r"'odd'.*classifier"):
        validate_model(own, train, test, target="y", challengers={"odd": classifier})


@pytest.mark.parametrize(
    "rival", ["absent", Predictions("a"), Predictions("y"), [0.5], object(), None]
)
def test_a_wrong_challenger_is_refused_by_name(rival):
    with pytest.raises((TypeError, ValueError), match="challenger 'mine'"):
        compare(loans(50), {"mine": rival})


def test_a_claims_challenger_that_adds_much_skill_warns_though_it_saves_little_deviance():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 40_000))
    table = pd.DataFrame({"f": 0.1 * np.exp(0.3 * a + 0.02), "g": 0.1 * np.exp(0.3 * a + 0.2 * b)})
    table["y"] = rng.poisson(table.g)

    _, check = compare(table, {"new": "g"}, loss="poisson")

    own, other = (metrics.mean_poisson_deviance(table.y, table[x]) for x in "fg")
    skill = metrics.d2_tweedie_score(table.y, table.f, power=1)
    assert check.observed == pytest.approx(1 - other / own)
    assert check.observed < 0.01
    assert (check.status, check.threshold) == ("warn", pytest.approx(skill / 10, abs=1e-4))


def test_bare_predictions_are_taken_as_predict_proba_gives_them_and_never_out_of_order():
    table = loans(300).assign(y=lambda t: np.where(t.y, "bad", "good"))
    both = np.c_[table.true, 1 - table.true]

    _, check = compare(table, {"both": both, "one": table.true}, positive_label="bad")

    auc = metrics.roc_auc_score(table.y == "bad", table.true)
    assert check.evidence["comparisons"].auc.tolist() == pytest.approx([auc, auc])
    with pytest.raises(ValueError, match="'sorted' has the test table's index in another order"):
        compare(table, {"sorted": table.true.sort_values()}, positive_label="bad")
