"""weak_slices, coverage and robustness."""

import numpy as np
import pytest
from scipy import stats
from sklearn.svm import LinearSVC

import seatrial


@pytest.mark.parametrize(("bias", "status"), [(0.3, "pass"), (0.7, "warn"), (2.0, "fail")])
def test_a_biased_level_is_named_once_with_its_direction(world, bias, status):
    w = world()

    check = w.check("weak_slices", lambda X: w.mean(X) + bias * (X.region == "east"))

    assert check.status == status
    if status != "pass":
        east = w.test.region == "east"
        residual = w.test.y - w.mean(w.test) - bias * east
        assert [finding.key for finding in check.findings] == ["region"]
        assert f"over-predicts where region = east ({east.sum()} rows)" in check.detail
        own = -residual[east].mean()
        assert check.observed == pytest.approx(
            min(own, own + residual[~east].mean()) / w.test.y.std(ddof=0)
        )


def test_over_prediction_is_seen_though_its_loss_is_low(world):
    w = world("binary", intercept=-1.5)
    w.alter(lambda t: w.redraw_target(t, w.mean(t) * np.where(t.region == "east", 0.15, 1)))

    check = w.check("weak_slices")

    assert check.status != "pass"
    assert "over-predicts where region = east" in check.detail


def test_a_corner_of_two_features_is_named_in_the_datas_units(world):
    w = world(n=6000)
    w.alter(lambda t: t.assign(d=w.rng.integers(2, size=len(t))))

    check = w.check("weak_slices", lambda X: w.mean(X) - 2 * (X.region == "west") * X.d)

    assert [finding.key for finding in check.findings] == ["d & region"]
    assert "under-predicts where d = 1 and region = west" in check.detail


def test_correlated_slices_are_one_finding_and_distinct_ones_are_two(world):
    w = world()
    w.alter(
        lambda t: t.assign(
            twin=t.region + "ern", gap=np.where((t.d > 1) & (t.region != "east"), np.nan, 1.0), d=0
        )
    )

    check = w.check(
        "weak_slices", lambda X: w.mean(X) + 2 * (X.region == "east") - 2 * X.gap.isna()
    )

    assert sorted(finding.key for finding in check.findings) == ["gap", "region"]
    assert "gap is missing" in check.detail


def test_an_overall_bias_is_no_slices_fault(world):
    w = world()

    assert w.check("weak_slices", lambda X: w.mean(X) + 1).status == "pass"


@pytest.mark.parametrize(("noise", "status"), [(1.1, "pass"), (4.0, "warn")])
def test_a_noisier_slice_warns_and_is_under_covered_but_never_fails(world, noise, status):
    w = world()
    w.alter(
        lambda t: t.assign(y=w.mean(t) + (t.y - w.mean(t)) * np.where(t.region == "east", noise, 1))
    )

    report = w.trial()

    assert report["weak_slices"].status == report["coverage"].status == status
    assert report["coverage"].evidence["coverage"] == pytest.approx(0.9, abs=0.01)
    if status == "warn":
        assert "Errors are larger where region = east" in report["weak_slices"].detail
        assert [finding.key for finding in report["coverage"].findings] == ["region"]


def test_the_coverage_bound_is_clopper_pearsons_over_every_slice(world):
    w = world()
    w.alter(lambda t: t.assign(y=t.y + 3 * w.rng.normal(size=len(t)) * (t.region == "east")))
    rows = int((w.test.region == "east").sum())

    check = w.check("coverage")

    exact = stats.binomtest(round(check.observed * rows), rows).proportion_ci(1 - 2 * 0.002 / 20)
    assert check.interval == pytest.approx(tuple(exact))


def test_sets_miss_where_a_classifier_is_confidently_wrong(world):
    w = world("binary")
    w.alter(lambda t: w.redraw_target(t, np.where(t.region == "east", 1 - w.mean(t), w.mean(t))))

    assert "Where region = east" in w.check("coverage").findings[0].detail


def test_noise_that_grows_with_the_prediction_is_no_weakness(world, alarms):
    w = world(n=20_000)
    w.alter(lambda t: t.assign(y=w.mean(t) + (t.y - w.mean(t)) * np.exp(0.2 * w.mean(t))))

    assert alarms(w.trial()) == {}


def test_the_riskiest_rows_of_a_rare_event_are_no_weakness(world, alarms):
    assert alarms(world("binary", n=100_000, intercept=-5).trial()) == {}


def test_hard_labels_are_not_weak_for_being_near_the_boundary(world):
    w = world("binary", n=10_000)
    model = LinearSVC().fit(w.train[list("abc")], w.train.y)

    report = seatrial.validate_model(model, w.train, w.test, target="y")

    assert report["weak_slices"].status == "pass"
    assert report["calibration"].status == report["coverage"].status == "skip"


@pytest.mark.parametrize(("n", "status"), [(199, "inconclusive"), (2000, "pass")])
def test_coverage_needs_many_rows(world, n, status):
    assert world(n=n).check("coverage").status == status


@pytest.mark.parametrize(("height", "status"), [(0.2, "pass"), (0.7, "warn"), (1.6, "fail")])
def test_a_ripple_in_one_feature_is_named(world, height, status):
    def rippled(X):
        return w.mean(X) + height * np.sin(80 * X.d)

    w = world()
    w.alter(lambda t: w.redraw_target(t, rippled(t)))

    check = w.check("robustness", rippled)

    assert check.status == status
    assert check.evidence["most_sensitive"][0] == "d"
    # Noise leaves two unrelated ripples, each of variance height² / 2.
    assert check.observed == pytest.approx(
        (height**2 + 0.005) / (2 + height**2 / 2), rel=0.15, abs=0.005
    )


def test_noise_keeps_dtypes_and_the_train_range(world):
    def watchful(X):
        seen.append(X)
        return w.mean(X)

    w, seen = world(), []
    w.alter(lambda t: t.assign(d=w.rng.integers(0, 200, len(t)), e=t.d.astype("float32")))

    w.trial(watchful)

    assert any(
        not X.d.equals(w.test.d) and len(X) == 3000 and X.region.equals(w.test.region) for X in seen
    )
    noisy = [X for X in seen if len(X) >= 2000]
    assert all(X.dtypes.equals(seen[0].dtypes) and X.d.between(0, 199).all() for X in noisy)


def test_with_nothing_to_perturb_robustness_skips(world):
    w = world().alter(lambda t: t.assign(**{name: t[name].round() for name in "abcd"}))

    assert w.check("robustness").status == "skip"


def test_a_second_slice_is_described_by_the_rows_on_which_it_was_measured(world):
    w = world(n=6000).alter(lambda t: t.assign(new=t.index % 5 == 0))
    rest = w.test[w.test.new & (w.test.region != "north")]

    check = w.check("weak_slices", lambda X: w.mean(X) + 3 * (X.region == "north") - 1.2 * X.new)

    assert [found.key for found in check.findings] == ["region", "new"]
    assert f"new = True ({len(rest)} rows outside" in check.findings[1].detail
    assert f"{rest.y.mean():.3g} observed" in check.findings[1].detail
