"""How conformal intervals are sized, and which slices are blamed for their misses."""

import importlib
import math

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from seatrial._verdict import Limit
from seatrial.tabular._checks.coverage import _adaptive_scores, _cross_conformal, coverage
from seatrial.tabular._core.conformal import conformal_quantile

ROW = np.arange(1000)


@pytest.fixture
def judged(make_case, limit_of, monkeypatch):
    """Call it for the check on intervals that miss the given rows of a thousand."""

    def check(missed, columns, *, width=2.0, y=ROW / 7, limit=None, **options):
        given = 1.0 - np.isin(ROW, missed), np.broadcast_to(width, 1000)
        module = importlib.import_module(coverage.__module__)
        monkeypatch.setattr(module, "_cross_conformal", lambda case: given)
        case = make_case({"y": y, "f": 0.5, **columns}, **options)
        return coverage(case, limit or limit_of(coverage))

    return check


def between(start, stop):
    return np.isin(ROW, range(start, stop))


def slow_reach(scores, rng, weight=None):
    """Return, for each row, the 90% conformal quantile of the half that it is not in."""
    side = rng.permutation(len(scores)) < len(scores) // 2
    others = {own: side != own for own in (True, False)}
    if weight is None:
        reach = {
            own: sorted(scores[rows])[math.ceil((rows.sum() + 1) * 9 / 10) - 1]
            for own, rows in others.items()
        }
    else:
        reach = {
            own: conformal_quantile(scores[rows], 0.1, weight[rows]) for own, rows in others.items()
        }
    return np.array([reach[own] for own in side])


def slow_scores(p, draws):
    """Return the mass of the classes ranked above each one, and a random part of its own."""
    return np.array(
        [
            [row[:k][row[:k] == own].sum() + row[row > own].sum() + (1 - u) * own
             for k, own in enumerate(row)]
            for row, u in zip(p, draws, strict=True)
        ]
    )  # fmt: skip


@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_scale_with_their_deciles_error_and_are_sized_on_the_other_half(
    make_case, weighted
):
    rng = np.random.default_rng(1)
    f = rng.random(210)
    rows = pd.DataFrame({"f": f, "y": f + 9 * f * rng.normal(size=210), "w": 1.0})
    if weighted:
        rows["w"] += rng.random(210)
    error, decile = abs(rows.y - f), pd.qcut(f, 10, labels=False)
    unit = (error * rows.w).groupby(decile).transform("sum") / rows.w.groupby(decile).transform(
        "sum"
    )
    weight = rows.w.to_numpy() if weighted else None
    reach = slow_reach((error / unit).to_numpy(), np.random.default_rng(0), weight)

    covered, width = _cross_conformal(make_case(rows, weight="w" if weighted else None))

    np.testing.assert_allclose(width, 2 * reach * unit)
    np.testing.assert_array_equal(covered, error <= reach * unit)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_errors_of_rounding_size_are_all_covered(make_case, scale):
    f = scale * np.arange(200.0)
    y = f * (1 + 1e-13 * np.random.default_rng(0).normal(size=200))

    covered, width = _cross_conformal(make_case({"y": y, "f": f}))

    assert covered.all()
    assert 0 < width.max() < 1e-8 * y.std()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_sets_hold_the_classes_whose_score_is_within_the_other_halfs_reach(make_case, n_classes):
    rng = np.random.default_rng(1)
    p, y = rng.dirichlet(np.ones(n_classes), 200), rng.integers(n_classes, size=200)
    columns = {k: f"p{k}" for k in range(n_classes)}
    rng = np.random.default_rng(0)
    scores = slow_scores(p, rng.random(200))
    in_set = scores <= slow_reach(scores[np.arange(200), y], rng)[:, None]

    covered, size = _cross_conformal(
        make_case(pd.DataFrame(p, columns=columns.values()).assign(y=y), model=columns)
    )

    np.testing.assert_array_equal(covered, in_set[np.arange(200), y])
    np.testing.assert_array_equal(size, in_set.sum(axis=1))
    assert covered.dtype == size.dtype == float


def test_a_set_holds_a_class_whose_score_equals_the_reach(make_case):
    # A class of probability zero scores exactly 1, and here it is always the true one.
    covered, size = _cross_conformal(make_case({"y": ROW % 2, "f": 1.0 - ROW % 2}))

    assert (covered.min(), size.min()) == (1, 2)


def test_tied_classes_are_ranked_in_their_own_order():
    p = np.tile([0.01, 0.04], (2, 20))

    scores = _adaptive_scores(p, np.random.default_rng(0))

    np.testing.assert_allclose(scores, slow_scores(p, np.random.default_rng(0).random(2)))


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ({"y": ["a", "b"] * 100, "f": "a", "x": 1}, "The model gives labels, not probabilities."),
        (
            {"y": ROW[:200], "f": 0.0, "x": ROW[:200] // 49},
            "No feature has a slice of 50 test rows.",
        ),
    ],
)
def test_it_skips_without_probabilities_or_slices(make_case, limit_of, rows, reason):
    check = coverage(make_case(rows), limit_of(coverage))

    assert (check.name, check.status, check.detail) == ("coverage", "skip", reason)


def test_two_hundred_rows_in_slices_of_fifty_are_enough(make_case, limit_of):
    check = coverage(
        make_case({"y": ROW[:200], "f": ROW[:200], "x": ROW[:200]}), limit_of(coverage)
    )

    assert (check.status, check.headline) == ("pass", "No slice is under-covered.")
    assert "allow for 4 slices." in check.method


def test_an_alarm_gives_the_slice_its_width_and_its_coverage(judged):
    check = judged(range(40), {"x": between(0, 100)}, width=np.where(ROW < 100, 3.0, 2.0))

    assert check.detail == (
        "Where x = True (100 rows), 90% intervals 3 wide cover 0.60 (0.44 to 0.75), against a "
        "limit of 0.8. Widen the intervals there, or model the spread as well as the mean."
    )
    assert check.findings[0].key == "x"
    assert check.evidence == {
        "slices": ["x = True"],
        "coverage": pytest.approx(0.96),
        "width": pytest.approx(2.1),
        "explore": "suite.diagnose_slicing_reliability(features='x', method=\"verdict\")",
    }
    assert check.blind_spot.startswith("Slices under 50 rows or of two features")
    chart = check.charts["slices"]
    assert chart["title"] == "Least covered slices, where 90% is promised"
    assert chart["layer"][0]["data"]["values"] == [
        {"label": "x = True", "value": 0.6, "status": "warn"}
    ]


def test_a_classifier_has_sets_in_place_of_intervals(judged):
    check = judged(range(40), {"x": between(0, 100)}, y=ROW % 2, width=1.5)

    assert "90% sets of 1.5 classes cover" in check.detail


@pytest.mark.parametrize("misses", [0, 1, 30, 100])
def test_bounds_are_clopper_pearsons_shared_among_slices_of_fifty_rows(judged, misses):
    # The other rows are in levels too small to count, so the two copies make two slices.
    x = np.where(ROW < 100, "big", (ROW // 49).astype(str))

    check = judged(range(misses), {"x": x, "copy": x})

    bounds = proportion_confint(100 - misses, 100, alpha=2 * 0.002 / 2, method="beta")
    assert (check.observed, *check.interval) == pytest.approx((1 - misses / 100, *bounds))


@pytest.mark.parametrize(
    ("rows", "misses", "status"),
    [
        (500, 80, "pass"),
        (500, 99, "inconclusive"),
        (500, 100, "warn"),
        # Only the bound tells these two apart.
        (50, 12, "pass"),
        (50, 14, "warn"),
        (49, 49, "pass"),
        (50, 50, "warn"),
    ],
)
def test_a_slice_warns_at_eighty_percent_if_its_bound_is_under_ninety(judged, rows, misses, status):
    assert judged(range(misses), {"x": between(0, rows)}).status == status


@pytest.mark.parametrize(("misses", "status"), [(45, "warn"), (60, "fail")])
def test_a_fail_limit_is_held_against_the_upper_bound(judged, misses, status):
    limit = Limit(0.8, 0.6, low_is_bad=True)

    assert judged(range(misses), {"x": between(0, 100)}, limit=limit).status == status


@pytest.mark.parametrize(
    "columns",
    [
        {"x": np.select([between(0, 800), between(800, 850)], ["large", "small"], "rest")},
        {"large": between(0, 800), "small": between(800, 850)},
    ],
    ids=["in one column", "in two"],
)
@pytest.mark.parametrize(
    ("large", "small", "first"),
    [
        # The shortfall in standard errors decides between passes...
        (104, 8, 0.87),
        (88, 8, 0.84),
        # ...but an alarm comes before a pass that has the greater one.
        (152, 15, 0.70),
    ],
)
def test_the_worst_slice_is_chosen_by_status_and_then_by_evidence(
    judged, columns, large, small, first
):
    missed = [*range(large), *range(800, 800 + small)]

    assert judged(missed, columns).observed == pytest.approx(first)


def test_three_slices_are_named_at_most_and_the_worst_comes_first(judged):
    columns = {name: between(100 * k, 100 * k + 100) for k, name in enumerate("abcd")}
    missed = np.r_[0:30, 100:160, 200:240, 300:350]

    check = judged(missed, columns)

    assert check.evidence["slices"] == ["b = True", "d = True", "c = True"]
    assert "features='b'" in check.evidence["explore"]


@pytest.mark.parametrize(("shared", "keys"), [(50, ["a", "b", "c"]), (51, ["a", "c"])])
def test_a_slice_that_shares_over_half_of_the_smaller_ones_rows_is_not_repeated(
    judged, shared, keys
):
    columns = {"a": between(0, 100), "b": between(100 - shared, 250), "c": between(900, 1000)}

    check = judged(np.r_[0:130, 900:930], columns)

    assert [found.key for found in check.findings] == keys


def test_weights_set_a_slices_coverage_width_and_size(judged):
    weight = np.where(ROW < 40, 3.0, 1.0)
    size = 180**2 / (40 * 9 + 60)

    check = judged(range(40), {"x": between(0, 100), "w": weight}, width=weight, weight="w")

    bounds = proportion_confint(size / 3, size, alpha=0.002, method="beta")
    assert (check.observed, *check.interval) == pytest.approx((1 / 3, *bounds))
    assert "(100 rows), 90% intervals 2.33 wide" in check.detail


def test_a_slice_with_no_weight_is_not_judged(judged):
    columns = {"x": between(100, 1000), "w": 1.0 * (ROW >= 100)}

    assert judged(range(100), columns, weight="w").evidence["slices"] == ["x = True"]


def test_it_is_inconclusive_if_no_slice_of_fifty_rows_has_weight(judged):
    columns = {"x": np.maximum(ROW, 990), "w": 1.0 * (ROW > 990)}

    assert judged([], columns, weight="w").detail == "No slice of 50 test rows has any weight."


def test_a_slice_that_is_one_group_proves_nothing(judged):
    check = judged(range(100), {"x": between(0, 100), "shop": ROW // 100}, group="shop")

    assert check.status not in ("warn", "fail")
