"""Judging a figure against any limit."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial.checks import Limit, conclude, excess, finding, inconclusive

WHOLE = st.integers(-6, 6)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    figures=st.lists(WHOLE, min_size=3, max_size=3).map(sorted),
    levels=st.lists(WHOLE, min_size=2, max_size=2).map(sorted),
    kept=st.sampled_from([("warn",), ("fail",), ("warn", "fail")]),
)
def test_a_status_follows_the_definition_either_way_up(figures, levels, kept):
    low, value, high = figures
    named = {name: at for name, at in zip(["warn", "fail"], levels, strict=True) if name in kept}
    allowed = range(low, high + 1)
    if all(each >= named.get("fail", math.inf) for each in allowed):
        expected = "fail"
    elif value >= named.get("warn", math.inf):
        expected = "warn"
    elif any(each >= level for each in allowed for level in named.values()):
        expected = "inconclusive"
    else:
        expected = "pass"
    mirrored = Limit(**{name: -level for name, level in named.items()}, low_is_bad=True)

    assert finding("k", "{}", value, (low, high), Limit(**named)).status == expected
    assert finding("k", "{}", -value, (-high, -low), mirrored).status == expected


@pytest.mark.parametrize(
    ("value", "interval", "limit", "status"),
    [
        (7, None, Limit(5, 7), "fail"),
        (4, None, Limit(5, 7), "pass"),
        (0, (0, 0), Limit(fail=0), "fail"),
        (math.inf, None, Limit(5, 7), "fail"),
        (math.nan, None, Limit(5, 7), "inconclusive"),
        (math.nan, (math.nan, math.nan), Limit(5, low_is_bad=True), "inconclusive"),
        (9, (math.nan, math.nan), Limit(5, 7), "warn"),
        (1, (0, math.nan), Limit(5, 7), "inconclusive"),
        (1e9, None, Limit(), "inconclusive"),
    ],
)
def test_exact_and_missing_figures(value, interval, limit, status):
    check = conclude("c", [finding("k", "It is {}", value, interval, limit)], passed="Fine")

    assert check.status == status


def test_an_interval_three_times_too_wide_asks_for_nine_times_the_data():
    assert " 9 times" in finding("k", "{}", 4, (1, 7), Limit(warn=5)).detail


def test_an_interval_that_runs_backwards_is_refused():
    with pytest.raises(ValueError, match=r"\(low, high\)"):
        finding("k", "{}", 1, (2, 0), Limit(warn=5))


@pytest.mark.parametrize(("values", "told"), [([1, 4, 2], 4), ([6, 1, 9], 9)])
def test_a_check_takes_the_figure_of_its_worst_finding_in_any_order(values, told):
    found = (finding(value, "{}", value, None, Limit(warn=5)) for value in values)

    assert conclude("c", found, passed="Fine").observed == told


def test_an_excess_that_cannot_be_judged_is_no_pass():
    assert excess("k", "{}", math.nan, (0, 1), Limit(warn=5)).status == "inconclusive"
    assert excess("k", "{}", 9, (8, 10), Limit()).status == "inconclusive"
    with pytest.raises(ValueError, match="low_is_bad"):
        excess("k", "{}", 1, (0, 2), Limit(warn=5, low_is_bad=True))


def test_judging_nothing_is_no_pass():
    assert conclude("c", [], passed="Fine").status == "inconclusive"
    assert inconclusive("c", "It needs 30 defaults.").status == "inconclusive"
