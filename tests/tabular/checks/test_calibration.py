"""The calibration gap against its definition, and the curve that is drawn for it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seatrial._words import estimate
from seatrial.tabular._checks.calibration import calibration

CLASSES = {"a": "pa", "b": "pb", "c": "pc"}
Z95 = stats.norm.isf(0.025)


@pytest.fixture
def calibrated(make_case, limit_of):
    return lambda *tables, **options: calibration(
        make_case(*tables, **options), limit_of(calibration)
    )


def levels(*groups):
    """Return rows from (probability, events, rows) triples."""
    y = np.concatenate([np.arange(rows) < events for _, events, rows in groups]).astype(int)
    return {"y": y, "f": np.concatenate([np.full(rows, p) for p, _, rows in groups])}


def slow_gap(y, f, *, rng, weight=None, binary, alpha=0.002, widening=1.0):
    """Return the gap and its bounds, drawing one uniform a row in each of 200 simulations."""
    weight = np.ones(len(y)) if weight is None else weight
    member = pd.get_dummies(pd.qcut(f, 10)).to_numpy() * weight[:, None] / weight.sum()
    draws = rng.random((200, len(y)))
    residuals = (draws < f) - f if binary else np.where(draws < 0.5, -1, 1) * abs(y - f)
    chance = (abs(residuals @ member) * widening).sum(axis=1)
    mean = np.average(y, weights=weight)
    scale = min(mean, 1 - mean) if binary else np.average((y - mean) ** 2, weights=weight) ** 0.5
    gap = abs((y - f) @ member).sum() - chance.mean()
    margin = stats.norm.isf(alpha) * stats.tstd(chance)
    return pytest.approx(np.array([gap, gap - margin, gap + margin]) / scale)


def figures(outcome):
    return np.array([outcome.observed, *outcome.interval])


def drawn(check):
    """Return the points, bars, counts, band and diagonal."""
    return [pd.DataFrame(each["data"]["values"]) for each in check.charts["reliability"]["layer"]]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("binary", [False, True])
def test_the_gap_is_net_of_a_calibrated_models(calibrated, binary, weighted):
    rng = np.random.default_rng(3)
    f, w = rng.random(100), rng.exponential(size=100)
    y = (rng.random(100) < f**2).astype(int) if binary else 5 * f**2 + rng.normal(size=100)

    check = calibrated({"y": y, "f": f, "w": w}, weight="w" if weighted else None, random_state=7)

    assert figures(check) == slow_gap(
        y, f, rng=np.random.default_rng(7), weight=w if weighted else None, binary=binary
    )
    assert f"as large as {check.interval[1]:.2g} of" in check.blind_spot


def test_chance_is_the_binomials_mean_absolute_deviation(calibrated):
    chance = stats.binom(100, 0.5).expect(lambda events: abs(events / 100 - 0.5))

    check = calibrated(levels((0.5, 20, 100)))

    assert check.observed == pytest.approx((0.3 - chance) / 0.2, abs=0.03)


def test_blocks_widen_a_deciles_noise_at_most_to_that_of_one_row(calibrated):
    rng = np.random.default_rng(0)
    f = np.arange(200.0)
    y = f + rng.normal(size=200) + 2 * rng.normal(size=40).repeat(5) * (f >= 100)
    # The first decile is one block, and each of the others is four.
    block = np.maximum(np.arange(200) // 5, 3)
    residual = (y - f).reshape(10, 4, 5)
    blocked = stats.t.isf(0.002, 3) * stats.sem(residual.mean(axis=2), axis=1)
    independent = stats.norm.isf(0.002) * stats.sem(residual.reshape(10, 20), axis=1, ddof=0)
    widening = np.r_[20**0.5, np.clip(blocked / independent, 1, 20**0.5)[1:]]

    check = calibrated({"y": y, "f": f, "block": block}, group="block")

    assert figures(check) == slow_gap(
        y, f, rng=np.random.default_rng(0), binary=False, widening=widening
    )


def test_each_class_is_judged_against_the_rest_and_the_worst_is_drawn(calibrated):
    p = np.random.default_rng(0).dirichlet([20, 20, 20], 300)
    y = np.resize(list("aaaaaabbbbbc"), 300)
    rows = pd.DataFrame(p, columns=CLASSES.values()).assign(y=y)
    rng = np.random.default_rng(0)
    expected = {
        label: slow_gap(1.0 * (y == label), p[:, k], rng=rng, binary=True, alpha=0.002 / 3)
        for k, label in enumerate("abc")
    }

    check = calibrated(rows, model=CLASSES)

    assert [found.key for found in check.findings] == ["c", "a"]
    assert all(figures(found) == expected[found.key] for found in check.findings)
    assert check.detail.startswith("For class c, the model predicts 33% on average; 8.3% observed")
    assert np.mean(check.evidence["observed"]) == pytest.approx(1 / 12)
    assert f"as large as {check.interval[1]:.2g} of" in check.blind_spot
    assert check.charts["reliability"]["title"].startswith("Predicted against observed for class c")


def test_an_alarm_gives_both_averages_and_the_curve(calibrated):
    check = calibrated(levels((0.2, 10, 200), (0.56, 38, 200)))

    assert check.detail == (
        "The model predicts 38% on average; 12% observed in 400 rows. By decile, the gap is "
        f"{estimate(check.observed, check.interval)} of the rarer outcome's share, against a limit "
        "of 0.25. Recalibrate on held-out rows, and look for resampling or weights in training."
    )
    assert check.findings[0].key == "1"
    assert check.evidence == {
        "predicted": pytest.approx([0.2, 0.56]),
        "observed": pytest.approx([0.05, 0.19]),
        "rows": [200, 200],
        "explore": "suite.diagnose_residual_analysis(use_prediction=True)",
    }
    assert "less what 200 simulations of a calibrated model show" in check.method


def test_a_calibrated_model_passes(calibrated):
    check = calibrated(levels((0.2, 20, 100), (0.6, 60, 100)))

    assert (check.name, check.status) == ("calibration", "pass")
    assert check.headline == "Predictions do not stray from outcomes."


def test_errors_in_a_trees_two_highest_leaves_do_not_cancel(calibrated):
    check = calibrated(levels((0.1, 10, 100), (0.3, 70, 100), (0.7, 30, 100)))

    assert check.evidence["observed"] == pytest.approx([0.1, 0.7, 0.3])
    assert check.status == "fail"


def test_a_decile_with_no_weight_is_left_out(calibrated):
    rows = levels((0.1, 20, 20), (0.3, 6, 20), (0.5, 10, 20), (0.9, 0, 2))
    rows["w"] = np.repeat([0, 0.1, 9, 0], [20, 20, 20, 2])

    check = calibrated(rows, weight="w")

    assert check.evidence["predicted"] == pytest.approx([0.3, 0.5])
    assert check.evidence["observed"] == pytest.approx([0.3, 0.5])
    assert check.observed < 0


def test_labels_alone_cannot_be_calibrated(calibrated):
    check = calibrated({"y": ["no", "yes"], "f": ["yes", "yes"]})

    assert (check.status, check.detail) == ("skip", "The model gives labels, not probabilities.")


def test_a_classifiers_bars_are_no_narrower_than_its_prediction_implies(calibrated):
    points, bars, counts, _, _ = drawn(calibrated(levels((0.1, 50, 100), (0.8, 100, 100))))

    assert points.to_dict("list") == {"x": [0.1, 0.8], "y": [0.5, 1]}
    assert list(bars.y) == pytest.approx([0.5 - Z95 * 0.05, 1 - Z95 * 0.04])
    assert list(bars.high) == list(counts.y) == pytest.approx([0.5 + Z95 * 0.05, 1])
    assert list(bars.x) == list(counts.x) == [0.1, 0.8]


@pytest.mark.parametrize(("events", "allowed"), [(3, 0.10 * 0.5), (60, 0.25 * 0.215)])
def test_the_band_is_the_gap_that_the_limit_allows_within_zero_and_one(calibrated, events, allowed):
    check = calibrated(levels((0.03, events, 100), (0.97, 97, 100)))

    _, bars, _, band, diagonal = drawn(check)

    assert list(band.x) == list(diagonal.x) == list(diagonal.y)
    assert (band.x.iloc[0], band.x.iloc[-1], bars.high.max()) == (0, 1, 1)
    assert list(band.y) == pytest.approx([max(x - allowed, 0) for x in band.x])
    assert list(band.high) == pytest.approx([min(x + allowed, 1) for x in band.x])


def test_a_regression_is_drawn_in_its_own_units(calibrated):
    f = np.repeat([-4.0, 4.0], 100)
    y = f + np.resize([0.5, -0.5], 200)

    check = calibrated({"y": y, "f": f})

    _, bars, _, band, _ = drawn(check)
    allowed = 0.1 * y.std()
    assert list(bars.y) == pytest.approx([x - Z95 * 0.05 for x in (-4, 4)])
    assert list(bars.high) == pytest.approx([x + Z95 * 0.05 for x in (-4, 4)])
    assert (band.x.iloc[0], band.x.iloc[-1]) == pytest.approx((-4 - allowed, 4 + allowed))
    assert list(band.high - band.y) == pytest.approx([2 * allowed] * len(band))
    assert check.charts["reliability"]["title"] == "Predicted against observed, 100 rows a point"
    assert check.blind_spot.endswith("of the target's standard deviation.")


def test_a_bar_shows_the_spread_of_errors_and_not_of_predictions(calibrated):
    f = np.arange(1000.0)

    bars = drawn(calibrated({"y": f + np.resize([1, -1], 1000), "f": f}))[1]

    assert list(bars.high - bars.y) == pytest.approx([2 * Z95 / 10] * 10, rel=1e-5)


def test_a_regressions_finding_is_keyed_by_its_target(calibrated):
    check = calibrated({"price": np.arange(100.0), "f": np.arange(100.0) + 50}, target="price")

    assert [found.key for found in check.findings] == ["price"]


@pytest.mark.parametrize(("most", "labels"), [(40, ["", ""]), (41, ["20", "41"])])
def test_points_show_their_rows_if_one_has_over_twice_anothers(calibrated, most, labels):
    check = calibrated(levels((0.2, 4, 20), (0.5, 20, most)))

    assert list(drawn(check)[2].rows) == labels
    assert check.charts["reliability"]["title"].endswith(f"class 1, 20 to {most} rows a point")


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_every_layer_has_predictions_across_and_outcomes_up(calibrated, task):
    layers = calibrated(levels((0.2, 4, 20)), task=task).charts["reliability"]["layer"]

    axes = {"x": "x", "y": "y"}
    assert [
        (each["mark"]["type"], {name: it["field"] for name, it in each["encoding"].items()})
        for each in layers
    ] == [
        ("line", axes),
        ("rule", axes | {"y2": "high"}),
        ("text", axes | {"text": "rows"}),
        ("area", axes | {"y2": "high"}),
        ("line", axes),
    ]
    # A single decile has no line, so it shows only as a point.
    assert layers[0]["mark"]["point"]
    # The band is drawn over the curve, and must not hide it.
    assert layers[3]["mark"]["opacity"] < 0.5
    x, y = layers[0]["encoding"].values()
    assert (x["title"], y["title"]) == ("Mean prediction in the decile", "Mean outcome")
    assert x["scale"] == y["scale"] == {"zero": task == "classification"}
