import numpy as np
import pytest
from fairlearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep


def with_groups(w, lean):
    """Add a group "f" that the model selects less often, through column a alone."""
    return w.alter(
        lambda t: t.assign(sex=np.where(w.rng.normal(size=len(t)) > lean * t.a, "f", "m"))
    )


def fairness(w, **options):
    return w.check("fairness", unread=["sex"], **{"protected": "sex", **options})


@pytest.mark.parametrize(("lean", "status"), [(0.1, "pass"), (0.3, "warn"), (1.0, "fail")])
def test_the_ratio_is_fairlearns_and_its_bounds_statsmodels(world, lean, status):
    w = with_groups(world("binary"), lean)
    selected = w.mean(w.test) > 0.5
    counts = selected.groupby(w.test.sex).agg(["sum", "size"]).to_numpy().ravel()

    check = fairness(w, favorable_label=1)

    assert check.status == status
    assert check.observed == pytest.approx(
        metrics.demographic_parity_ratio(w.test.y, selected, sensitive_features=w.test.sex)
    )
    # Two ordered pairs share the check's 0.002. The methods part in the third digit.
    bounds = confint_proportions_2indep(*counts, compare="ratio", method="score", alpha=0.002)
    assert check.interval == pytest.approx(bounds, abs=2e-3)
    assert "At cutoff 0.5" in check.detail


def test_the_evidence_gives_error_rates_proxies_and_whether_the_model_reads_the_attribute(world):
    w = with_groups(world("binary"), 2.0)
    rates = {
        "false positive rate": metrics.false_positive_rate,
        "false negative rate": metrics.false_negative_rate,
    }
    oracle = metrics.MetricFrame(
        metrics=rates, y_true=w.test.y, y_pred=w.mean(w.test) > 0.5, sensitive_features=w.test.sex
    )

    blind = fairness(w)
    reading = w.check(
        "fairness", lambda X: w.mean(X) * np.where(X.sex == "f", 0.9, 1), protected="sex"
    )

    for name in rates:
        assert [row[name] for row in blind.evidence["table"]] == pytest.approx(
            list(oracle.by_group[name])
        )
    assert list(blind.evidence["proxies"]["sex"]) == ["a"]
    assert (blind.evidence["model_reads"], reading.evidence["model_reads"]) == (
        {"sex": False},
        {"sex": True},
    )
    assert "does not read sex. Likely proxies for sex: a." in blind.method


def test_the_favourable_label_decides_who_is_disfavoured(world):
    w = with_groups(world("binary", intercept=-2), 1.0)

    assert fairness(w, favorable_label=0).status == "pass"
    assert fairness(w, favorable_label=1).status == "fail"
    assert "none was named favourable" in fairness(w).findings[0].detail


def test_a_reference_group_replaces_the_most_favoured_one(world):
    w = with_groups(world("binary"), 1.0)

    assert fairness(w, favorable_label=1, reference="m").status == "fail"
    assert fairness(w, favorable_label=1, reference={"sex": "f"}).observed > 1
    assert fairness(w, reference="f").status == "fail"
    with pytest.raises(ValueError, match="reference='x' is not one of 'f', 'm'"):
        fairness(w, reference="x")


def test_a_cutoff_that_selects_almost_nobody_is_inconclusive_and_is_named(world):
    w = with_groups(world("binary", intercept=-4), 1.0)

    assert fairness(w).status == "inconclusive"
    assert "cutoff 0.5" in fairness(w).detail
    assert fairness(w, cutoff=0.05).status == "fail"


def test_the_cutoff_applies_to_the_positive_label(world):
    w = with_groups(world("binary"), 1.0)

    one, zero = (
        fairness(w, cutoff=0.3, favorable_label=1),
        fairness(w, cutoff=0.7, favorable_label=1, positive_label=0),
    )

    assert one.observed == zero.observed != fairness(w, cutoff=0.7, favorable_label=1).observed


def test_small_groups_are_untested_and_unknown_is_a_group(world):
    w = world("binary")
    lowest = w.mean(w.test).rank()
    w.train["sex"] = "m"
    w.test["sex"] = np.select([lowest <= 29, lowest <= 59], ["x", None], "m")

    check = fairness(w, favorable_label=1)

    assert check.evidence["untested"] == ["sex = x"]
    assert (check.status, check.observed) == ("fail", 0)
    assert "sex is missing (30 rows)" in check.detail


def test_a_numeric_attribute_is_cut_at_its_quartiles(world):
    check = world("binary").check("fairness", protected=["a", "d"], favorable_label=1)

    assert [finding.key for finding in check.findings] == ["a"]
    assert "where a < -0.67" in check.detail


@pytest.mark.parametrize(("lean", "status"), [(0.08, "pass"), (0.35, "warn"), (2.0, "fail")])
def test_a_regression_is_judged_by_the_standardised_mean_difference(world, lean, status):
    w = with_groups(world(), lean)
    means = w.mean(w.test).groupby(w.test.sex).mean()

    check = fairness(w)

    assert check.status == status
    assert check.observed == pytest.approx((means["m"] - means["f"]) / w.mean(w.test).std(ddof=0))
    assert fairness(w, favorable_label=0, reference="m").status == "pass"


def test_without_a_protected_column_it_skips(world):
    assert world().check("fairness").status == "skip"


def test_an_attribute_that_could_not_be_compared_is_no_pass(world):
    w = world("binary")
    w.alter(lambda t: t.assign(sex=w.rng.choice(["f", "m"], len(t)), faith=t.index % 200 == 0))

    check = w.check("fairness", protected=["sex", "faith"], reference={"faith": True})

    assert [(each.key, each.status) for each in check.findings] == [("faith", "inconclusive")]
    assert check.evidence["untested"] == ["faith = True"]
