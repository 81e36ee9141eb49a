"""Calibration against its definition, and the curve that is drawn for it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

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


def drawn(check):
    """Return the points, bars, counts, band and diagonal."""
    return [pd.DataFrame(each["data"]["values"]) for each in check.charts["reliability"]["layer"]]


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
    assert check.observed == pytest.approx(0)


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


@pytest.mark.parametrize("events", [60, 180])
def test_the_overall_bias_is_actual_over_expected_with_poisson_bounds(calibrated, events):
    low, high = stats.gamma.ppf([0.0005, 0.9995], [events, events + 1]) / 100

    check = calibrated(levels((0.001, events, 100_000)))

    expected = [events / 100, low, high] if events > 100 else [100 / events, 1 / high, 1 / low]
    assert np.r_[check.observed, check.interval] + 1 == pytest.approx(expected, rel=0.005)
    assert f"actual over expected is {events / 100:.2f}" in check.detail


def test_which_class_is_called_positive_changes_nothing(calibrated):
    rows = levels((0.05, 90, 1000), (0.2, 260, 1000))

    one, other = calibrated(rows), calibrated({"y": 1 - rows["y"], "f": 1 - rows["f"]})

    assert (one.status, one.observed) == (other.status, pytest.approx(other.observed))
    assert one.observed == pytest.approx(350 / 250 - 1)


@pytest.mark.parametrize(("rows", "status"), [(20, "inconclusive"), (2000, "pass")])
def test_a_calibrated_model_passes_only_on_enough_rows(calibrated, rows, status):
    check = calibrated(levels((0.2, 0.2 * rows, rows), (0.6, 0.6 * rows, rows)))

    assert check.status == status
    assert ("test rows would settle it" in check.detail) == (status == "inconclusive")


def test_each_class_is_judged_against_the_rest_and_the_worst_is_drawn(calibrated):
    rows = {"y": np.resize(list("aaaaaabbbbbc"), 1200)} | dict.fromkeys(CLASSES.values(), 1 / 3)

    check = calibrated(rows, model=CLASSES)

    assert {found.key: found.observed for found in check.findings} == pytest.approx(
        {"c": 3, "a": 0.5, "b": 0.25}
    )
    assert check.evidence["observed"] == pytest.approx([1 / 12])


def test_safe_grades_are_judged_by_their_own_rate(calibrated):
    check = calibrated(levels((0.002, 300, 50_000), (0.06, 3000, 50_000)))

    assert check.status in ("warn", "fail")
    assert "lowest 50%" in check.detail
    assert "actual over expected is 3.0" in check.detail


@pytest.mark.parametrize(("price", "status"), [(1, "pass"), (0.6, "fail"), (1.6, "fail")])
def test_a_skewed_amount_is_judged_against_its_mean(calibrated, price, status):
    rng = np.random.default_rng(0)
    mean = np.exp(5 + 0.4 * rng.normal(size=40_000))
    y = mean * rng.gamma(0.1, 10, len(mean))

    check = calibrated({"y": y, "f": price * mean})

    share = y.sum() / (price * mean).sum()
    assert (check.status, check.observed) == (status, pytest.approx(max(share, 1 / share) - 1))
