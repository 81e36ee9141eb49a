"""The ratios and gaps that `fairness` judges, and who is compared with whom."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from statsmodels.stats.proportion import proportion_confint

from seatrial._stats.counts import ratio_bounds
from seatrial._verdict import Limit
from seatrial.tabular._checks.fairness import fairness

CLASSES = {"a": "pa", "b": "pb", "c": "pc"}
REGRESSION = Limit(warn=0.2, fail=0.5)


def selected(**groups):
    """Return rows from each group's (selected, rows), with the group in column "g"."""
    chosen = np.concatenate([np.arange(rows) < hits for hits, rows in groups.values()])
    g = np.repeat(list(groups), [rows for _, rows in groups.values()])
    return pd.DataFrame({"g": g, "f": np.where(chosen, 0.9, 0.1), "y": np.arange(len(g)) % 2})


@pytest.fixture
def compared(make_case, limit_of):
    def check(rows, *, limit=None, protected="g", favorable_label=1, **options):
        case = make_case(rows, protected=protected, favorable_label=favorable_label, **options)
        return fairness(case, limit or limit_of(fairness))

    return check


def slow_bound(first, second, alpha):
    """Return the ratio r at which the upper bound of ``first - r × second`` is zero."""
    (p, most), (q, least) = (
        (hits / rows, proportion_confint(hits, rows, 2 * alpha, "wilson")[end])
        for (hits, rows), end in ((first, 1), (second, 0))
    )
    return optimize.brentq(lambda r: p - r * q + np.hypot(most - p, r * (q - least)), p / q, 1e6)


def slow_ratio(first, second, alpha):
    ratio = (first[0] / first[1]) / (second[0] / second[1])
    low = 1 / slow_bound(second, first, alpha) if ratio else 0
    return pytest.approx((ratio, low, slow_bound(first, second, alpha)))


def figures(check):
    return check.observed, *check.interval


def dots(check):
    values = check.charts["groups"]["layer"][0]["data"]["values"]
    return {dot["label"]: dot["value"] for dot in values}


@pytest.mark.parametrize(
    ("f", "m"),
    [((20, 100), (90, 150)), ((0, 30), (50, 100)), ((39, 40), (60, 60)), ((1, 50), (2, 31))],
)
def test_the_ratios_bound_combines_the_two_groups_wilson_bounds(f, m):
    rates, sizes = np.array([f[0] / f[1], m[0] / m[1]]), np.array([f[1], m[1]], float)

    assert ratio_bounds(rates, sizes, stats.norm.isf(0.01))[1] == pytest.approx(
        slow_bound(f, m, 0.01)
    )


def test_in_large_groups_the_bound_is_the_log_ratios():
    error = np.sqrt(0.7 / 30_000 + 0.5 / 100_000)

    bound = ratio_bounds(np.array([0.3, 0.5]), np.array([1e5, 2e5]), 3.0)[1]

    assert bound == pytest.approx(0.6 * np.exp(3 * error), rel=1e-4)


@pytest.mark.parametrize(
    ("rates", "sizes"), [([0.5, 0], [50, 50]), ([0.5, 0.5], [0, 50]), ([0.5, 0.5], [50, 0])]
)
def test_nothing_bounds_a_ratio_over_zero_or_of_a_group_worth_no_rows(rates, sizes):
    assert ratio_bounds(np.array(rates), np.array(sizes, float), 3.0)[1] == np.inf


def test_an_alarm_gives_the_cutoff_both_rates_and_their_ratio(compared):
    check = compared(selected(f=(20, 100), m=(90, 150)))

    assert figures(check) == slow_ratio((20, 100), (90, 150), 0.002 / 2)
    for fact in ("cutoff 0.5", "label 1 (the favourable", "20% where g = f", "60% where g = m"):
        assert fact in check.detail
    assert check.evidence["favorable_label"] == 1
    assert [found.key for found in check.findings] == ["g"]
    assert check.method == "Each group is compared with the most favoured group."
    assert check.blind_spot.startswith("Groups under 30 rows, combinations of attributes")
    chart = check.charts["groups"]
    assert chart["title"] == "Each group against its rival"
    assert chart["layer"][0]["encoding"]["x"]["title"] == "Selection rate over the rival's"


@pytest.mark.parametrize(
    ("f", "m", "status"),
    [
        ((900, 2000), (1000, 2000), "pass"),
        ((810, 2000), (1000, 2000), "inconclusive"),
        ((790, 2000), (1000, 2000), "warn"),
        ((600, 2000), (1000, 2000), "fail"),
        ((10, 30), (15, 30), "inconclusive"),
        ((0, 30), (50, 100), "fail"),
    ],
)
def test_four_fifths_warns_beyond_chance_and_fails_beyond_doubt(compared, f, m, status):
    check = compared(selected(f=f, m=m))

    assert check.status == status
    assert figures(check) == slow_ratio(f, m, 0.002 / 2)


def test_each_group_is_drawn_against_its_most_favoured_rival(compared):
    check = compared(selected(a=(40, 100), b=(80, 100), c=(20, 100)))

    assert list(dots(check).items()) == [("g = c", 0.25), ("g = a", 0.5), ("g = b", 2)]
    assert figures(check) == slow_ratio((20, 100), (80, 100), 0.002 / 6)


def test_a_reference_is_every_groups_rival(compared):
    check = compared(selected(a=(40, 100), b=(80, 100), c=(20, 100)), reference="a")

    assert list(dots(check).items()) == [("g = c", 0.5), ("g = b", 2)]
    assert figures(check) == slow_ratio((20, 100), (40, 100), 0.002 / 2)
    assert "with its reference group, where one is named, or else the most" in check.method


def test_with_no_favourable_label_the_reference_may_be_the_one_disfavoured(compared):
    rows = selected(a=(40, 100), b=(80, 100), c=(50, 100))

    check = compared(rows, reference="a", favorable_label=None)

    assert dots(check) == pytest.approx(
        {"g = b, label 0": 20 / 60, "g = a, label 1": 40 / 80, "g = c, label 0": 50 / 60}
    )
    # Two labels, and two groups on either side of the reference.
    assert figures(check) == slow_ratio((20, 100), (60, 100), 0.002 / 8)
    assert "label 0 (each label was tested, as none was named favourable) goes" in check.detail
    assert check.method.endswith("so each label is tested in both directions.")


@pytest.mark.parametrize(("hits", "ratio"), [(0, 1), (9, np.inf)])
def test_a_rival_that_is_never_selected_disfavours_nobody(compared, hits, ratio):
    check = compared(selected(a=(hits, 40), b=(0, 40), few=(9, 9)), reference="b")

    assert (check.observed, check.interval[1]) == (ratio, np.inf)
    assert check.status == ("pass" if hits else "inconclusive")


def test_each_attribute_has_one_finding_and_the_worst_comes_first(compared):
    rows = pd.concat(
        selected(f=(f, 1000), m=(m, 1000)).assign(age=age)
        for age, f, m in [("old", 100, 200), ("young", 400, 800)]
    )

    check = compared(rows, protected=["g", "age"])

    assert [(each.key, each.observed) for each in check.findings] == [("age", 0.25), ("g", 0.5)]
    assert figures(check) == slow_ratio((300, 2000), (1200, 2000), 0.002 / 4)
    assert list(dots(check)) == ["age = old", "g = f", "g = m", "age = young"]


def test_attributes_are_ordered_by_their_worst_group(compared):
    rows = selected(a=(50, 100), b=(50, 100), c=(40, 100))
    rows["aged"] = rows.index % 4 == 0

    assert compared(rows, protected=["aged", "g"]).observed == pytest.approx(0.8)


def test_weights_set_the_rates_and_the_groups_sizes(compared):
    rows = selected(f=(20, 100), m=(90, 150))
    size = (20 * 3 + 80) ** 2 / (20 * 9 + 80)

    check = compared(rows.assign(w=np.where(rows.index < 20, 3, 1)), weight="w")

    assert figures(check) == slow_ratio((size * 60 / 140, size), (90, 150), 0.002 / 2)


def test_one_customers_repeated_rows_do_not_fail_a_model(compared):
    rows = selected(f=(0, 30), m=(100, 200))

    check = compared(rows.assign(customer=np.maximum(rows.index, 29)), group="customer")

    assert (check.status, check.interval) == ("inconclusive", (0, np.inf))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "abcb"),
        ({"cutoff": 0.1}, "abcb"),
        ({"positive_label": "c", "cutoff": 0.25}, "abcc"),
        ({"positive_label": "a", "cutoff": 0.75}, "bbcb"),
    ],
)
def test_of_several_classes_the_likeliest_wins_unless_one_has_a_cutoff(
    make_case, options, expected
):
    p = [[0.75, 0.25, 0], [0.25, 0.5, 0.25], [0, 0.25, 0.75], [0.1, 0.6, 0.3]]
    rows = pd.DataFrame(p, columns=CLASSES.values()).assign(y=list("abcb"))
    case = make_case(rows, model=CLASSES, **options)

    assert "".join(case.classes[k] for k in case.decisions) == expected


def test_a_probability_must_exceed_the_cutoff(make_case):
    case = make_case({"y": [0, 1, 1], "f": [0.29, 0.3, 0.31]}, cutoff=0.3)

    assert case.decisions.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("options", "opening"),
    [
        ({"model": CLASSES}, "By the likeliest class, label 'b'"),
        ({"model": CLASSES, "positive_label": "b"}, "At cutoff 0.5, label 'b'"),
        ({"model": "label", "positive_label": "b"}, "By the model's own labels, label 'b'"),
    ],
)
def test_the_cutoff_is_stated_only_where_it_decides(compared, options, opening):
    rows = selected(f=(20, 100), m=(90, 150))
    rows = rows.assign(y=np.resize(list("abc"), 250), pa=1 - rows.f, pb=rows.f, pc=0.0)
    rows["label"] = np.where(rows.f > 0.5, "b", "a")

    assert compared(rows, favorable_label="b", **options).detail.startswith(opening)


@pytest.mark.parametrize(
    ("others", "n", "skips"),
    [(3, 200, True), (4, 200, False), (199, 12_000, True), (200, 12_000, False)],
)
def test_it_is_not_judged_if_under_two_percent_and_two_hundred_rows_get_another_label(
    compared, others, n, skips
):
    check = compared(selected(f=(others, n // 2), m=(0, n // 2)))

    assert (check.observed is None and check.status == "inconclusive") == skips


def test_one_label_for_all_blames_the_cutoff_only_if_there_is_one(compared):
    rows = selected(f=(99, 100), m=(100, 100))

    assert compared(rows, cutoff=0.2).detail == (
        "With cutoff 0.2, 99.50% of rows get the label 1. Set cutoff to the one that decisions "
        "will use."
    )
    assert compared(rows, model=lambda X: 1 * (X.f > 0.5)).detail == (
        "99.50% of rows get the label 1, so there are no decisions to compare."
    )


def paid(gap, *, swing=1.0):
    """Return a hundred rows a group, whose predictions average 10 and 10 + `gap`."""
    f = np.repeat([10, 10 + gap], 100) + swing * np.resize([1, -1], 200)
    return pd.DataFrame({"g": np.repeat(["f", "m"], 100), "f": f, "y": np.arange(200.0)})


def test_a_regressions_gap_is_in_standard_deviations_of_the_prediction(compared):
    check = compared(paid(6, swing=4), limit=REGRESSION, favorable_label=None)

    margin = stats.norm.isf(0.002 / 2) * np.sqrt(16 / 100 + 16 / 100) / 5
    assert figures(check) == pytest.approx((1.2, 1.2 - margin, 1.2 + margin))
    assert check.detail.startswith(
        "The mean prediction is 10 where g = f (100 rows) and 16 where g = m (100 rows): a gap of "
        "1.20 (0.85 to 1.55) standard deviations, against a limit of 0.5."
    )
    assert check.method == "Each group is compared with the most favoured group."
    axis = check.charts["groups"]["layer"][0]["encoding"]["x"]
    assert axis["title"] == "Gap in standard deviations"


def test_a_group_varies_at_least_half_as_much_as_all_rows(compared):
    check = compared(paid(6, swing=0), limit=REGRESSION)

    margin = stats.norm.isf(0.002 / 2) * np.sqrt(0.5 / 100 + 0.5 / 100)
    assert figures(check) == pytest.approx((2, 2 - margin, 2 + margin))


@pytest.mark.parametrize(
    ("label", "words"),
    [(1, "10 where g = f (100 rows) and 16"), (0, "16 where g = m (100 rows) and 10")],
)
def test_the_favourable_direction_decides_who_is_disfavoured(compared, label, words):
    check = compared(paid(6, swing=4), limit=REGRESSION, favorable_label=label)

    assert check.observed == pytest.approx(1.2)
    assert words in check.detail


@pytest.mark.parametrize(("gap", "status"), [(0, "pass"), (5e-9, "pass"), (1e-6, "fail")])
def test_a_gap_of_rounding_size_in_a_constant_prediction_is_none(compared, gap, status):
    check = compared(paid(gap, swing=0), limit=REGRESSION)

    assert check.status == status
    assert np.isfinite(check.observed)
