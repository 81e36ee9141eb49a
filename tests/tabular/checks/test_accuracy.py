"""beats_baseline, overfit and calibration."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize("seed", range(3))
def test_the_true_model_raises_no_alarm(world, alarms, task, seed):
    assert alarms(world(task, seed=seed).trial()) == {}


@pytest.mark.parametrize(
    ("task", "loss"), [("regression", mean_squared_error), ("binary", log_loss)]
)
def test_skill_is_scikit_learns_weighted_loss_over_the_train_means(world, task, loss):
    w = world(task)
    w.alter(lambda t: t.assign(w=w.rng.exponential(size=len(t))))
    constant = np.full(len(w.test), np.average(w.train.y, weights=w.train.w))
    losses = [loss(w.test.y, f, sample_weight=w.test.w) for f in (w.mean(w.test), constant)]

    check = w.check("beats_baseline", weight="w")

    assert check.observed == pytest.approx(1 - losses[0] / losses[1], abs=1e-9)
    if task == "binary":
        auc = roc_auc_score(w.test.y, w.mean(w.test), sample_weight=w.test.w)
        assert f"AUC is {auc:.3f}" in check.detail


def test_skills_interval_is_the_bootstraps(world):
    w = world()
    loss, baseline = (w.test.y - w.mean(w.test)) ** 2, (w.test.y - w.train.y.mean()) ** 2
    draws = w.rng.integers(len(loss), size=(2000, len(loss)))
    error = np.std(loss.to_numpy()[draws].mean(axis=1) / baseline.to_numpy()[draws].mean(axis=1))

    low, high = w.check("beats_baseline").interval

    assert (high - low) / 2 == pytest.approx(stats.norm.ppf(0.99) * error, rel=0.06)


def test_a_constant_fails_however_accurate_it_is(world):
    w = world("binary", intercept=-4.5)

    check = w.check("beats_baseline", lambda X: np.full(len(X), w.train.y.mean()))

    assert (check.status, check.observed, check.threshold) == ("fail", 0, 0)


@pytest.mark.parametrize(("n", "share", "status"), [(3000, 0.005, "warn"), (3000, 0.02, "pass")])
def test_a_sliver_of_skill_warns(world, n, share, status):
    w = world(n=n)

    assert (
        w.check("beats_baseline", lambda X: w.train.y.mean() + share * w.mean(X)).status == status
    )


def test_skill_that_could_be_luck_is_inconclusive(world):
    w = world(n=400)
    # Half of the errors are a little below the baseline's, and half nearly as far above them.
    w.test = w.test[:12].assign(a=[1.0, -0.8] * 6, y=w.train.y.mean() + 1)

    check = w.check("beats_baseline", lambda X: w.train.y.mean() + 0.1 * X.a)

    assert check.status == "inconclusive"
    assert check.interval[0] < 0 < 0.01 < check.observed
    assert "could be 0" in check.detail


def test_good_ranking_without_skill_calls_for_recalibration(world):
    w = world("binary", intercept=-3)

    report = w.trial(lambda X: expit(logit(w.mean(X)) + 3))

    assert report["beats_baseline"].status == "fail"
    assert "recalibrate" in report["beats_baseline"].detail
    predicted = expit(logit(w.mean(w.test)) + 3).mean()
    assert (
        f"{predicted:.0%} predicted and {w.test.y.mean():.1%} observed"
        in report["calibration"].detail
    )


@pytest.mark.parametrize(("memorised", "status"), [(1.0, "warn"), (0.08, "pass")])
def test_a_gap_between_train_and_test_warns_and_never_fails(world, memorised, status):
    w = world()
    w.train["y"] -= memorised * (w.train.y - w.mean(w.train))

    check = w.trial()["overfit"]

    assert check.status == status
    assert check.observed == pytest.approx(
        check.evidence["train_skill"] - check.evidence["test_skill"]
    )
    assert f"Skill is {check.evidence['train_skill']:.2f} on 3,000 train rows" in check.detail
    assert "drift" not in check.detail


def test_a_large_gap_in_a_small_sample_says_that_it_cannot_tell(world):
    w = world(n=25)
    w.train["y"] -= 0.5 * (w.train.y - w.mean(w.train))

    check = w.trial()["overfit"]

    assert (check.status, check.observed > 0.1) == ("inconclusive", True)
    assert "test rows would settle it" in check.detail


def test_drift_is_offered_as_the_cause_of_a_gap(world):
    w = world()
    w.test = w.redraw_target(w.test.assign(a=0.2 * w.test.a, b=0.2 * w.test.b))

    assert "drift that was found may explain" in w.trial()["overfit"].detail


@pytest.mark.parametrize(("shift", "status"), [(0.1, "pass"), (0.3, "warn"), (0.7, "fail")])
def test_a_shifted_regression_is_miscalibrated(world, shift, status):
    w = world()

    check = w.check("calibration", lambda X: w.mean(X) + shift)

    assert check.status == status
    bias = (w.mean(w.test) + shift - w.test.y).mean()
    assert check.observed == pytest.approx(bias / w.test.y.std(ddof=0))


@pytest.mark.parametrize(("slope", "status"), [(1.1, "pass"), (1.6, "warn"), (-1, "fail")])
def test_overconfidence_is_seen_though_the_average_is_right(world, slope, status):
    w = world("binary")

    assert w.check("calibration", lambda X: expit(slope * logit(w.mean(X)))).status == status


def test_the_reliability_curve_is_scikit_learns(world):
    from sklearn.calibration import calibration_curve

    w = world("binary")
    observed, predicted = calibration_curve(
        w.test.y, w.mean(w.test), n_bins=10, strategy="quantile"
    )

    evidence = w.check("calibration").evidence

    np.testing.assert_allclose([evidence["observed"], evidence["predicted"]], [observed, predicted])


def test_errors_shared_by_a_group_are_not_taken_for_miscalibration(world):
    def with_shared_errors(table):
        shop = np.arange(len(table)) // 200
        level, shock = w.rng.normal(size=(2, 15))
        table = table.assign(shop=shop, a=3 * level[shop])
        return w.redraw_target(table, w.mean(table) + 2 * shock[shop])

    w = world(seed=3)
    w.alter(with_shared_errors)

    assert w.check("calibration", unread=["shop"]).status in ("warn", "fail")
    assert w.check("calibration", group="shop").status == "inconclusive"


def test_a_bias_shows_in_the_message_however_large_the_targets_level(world):
    w = world(intercept=5000)

    check = w.check("calibration", lambda X: w.mean(X) + 0.4)

    assert f"and {w.test.y.mean():.2f} observed" in check.detail
