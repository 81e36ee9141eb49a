"""From an estimate and its interval to a finding, a check and a chart."""

import numpy as np
import pytest

from seatrial import Finding, Status
from seatrial._verdict import Limit
from seatrial._verdict.judging import (
    around,
    conclude,
    excess,
    finding,
    forest,
    skip,
    worst_first,
)

LIMIT = Limit(warn=0.1, fail=0.25)


def found(key, value, margin=0.05):
    return excess(key, f"{key} is {{}}", value, around(value, margin), LIMIT)


@pytest.mark.parametrize(
    ("value", "low", "status"),
    [
        (0.099, 0.09, "pass"),
        (0.1, 0.001, "warn"),
        (0.1, 0.0, "pass"),
        (0.9, -0.1, "pass"),
        (0.9, 0.249, "warn"),
        (0.3, 0.25, "fail"),
    ],
)
def test_an_alarm_is_both_material_and_beyond_chance(value, low, status):
    assert excess("k", "{}", value, (low, 1), LIMIT).status == status


@pytest.mark.parametrize(
    ("value", "interval", "status", "threshold", "figures"),
    [
        (0.05, (-0.1, 0.2), "pass", 0.1, "0.05 (-0.10 to 0.20) here, against a limit of 0.1"),
        (0.3, (0.1, 0.5), "warn", 0.1, "0.30 (0.10 to 0.50) here, against a limit of 0.1"),
        (0.5, (0.3, 0.7), "fail", 0.25, "0.50 (0.30 to 0.70) here, against a limit of 0.25"),
        (
            0.2,
            (-0.1, 0.5),
            "pass",
            0.1,
            "0.20 (-0.10 to 0.50) here, against a limit of 0.1, but the test set is too small to "
            "tell",
        ),
    ],
)
def test_a_finding_gives_its_figure_interval_and_limit(value, interval, status, threshold, figures):
    assert excess(7, "A gap of {} here", value, interval, LIMIT) == Finding(
        "7", status, f"A gap of {figures}", value, interval, threshold
    )


def test_braces_in_a_name_stay_text():
    assert excess("k", "{} has {}", 1, (0, 2), Limit()).detail.startswith("{} has 1.0 (0.0 to 2.0)")


def test_a_finding_holds_plain_floats():
    judged = finding("k", "{}", np.float32(1), np.array([0, 2]), LIMIT)

    assert {type(figure) for figure in (judged.observed, *judged.interval)} == {float}


def test_a_given_status_outranks_the_figures():
    judged = finding("k", "{}", 0.0, (-1, 1), LIMIT, status=Status.FAIL)

    assert (judged.status, judged.threshold) == ("fail", 0.25)


def test_an_interval_reaches_one_margin_each_way():
    assert around(5, 2) == (3, 7)


@pytest.mark.parametrize(("low_is_bad", "order"), [(False, "edcba"), (True, "edabc")])
def test_findings_are_ordered_by_status_and_then_by_their_figure(low_is_bad, order):
    findings = [
        Finding("b", Status.PASS, "", None),
        Finding("d", Status.WARN, "", 0.2),
        Finding("c", Status.PASS, "", 0.5),
        Finding("e", Status.FAIL, "", 0.1),
        Finding("a", Status.PASS, "", -0.5),
    ]

    ordered = worst_first(findings, Limit(low_is_bad=low_is_bad))

    assert "".join(each.key for each in ordered) == order


def test_a_pass_tells_its_only_candidate_and_takes_its_figures():
    only = found("a", 0.05)

    check = conclude("calm", [only], passed="All is well", method="By eye.")

    assert (check.name, check.status, check.findings) == ("calm", "pass", ())
    assert (check.headline, check.detail) == ("All is well.", f"All is well. {only.detail}.")
    assert (check.observed, check.interval, check.threshold) == (0.05, (0.0, 0.1), 0.1)
    assert check.method == "By eye."


def test_a_pass_among_several_tells_its_caveat_and_the_nearest():
    nearest = found("a", 0.05)

    check = conclude("c", [nearest, found("b", 0.0)], passed="All is well", caveat="But for c.")

    assert check.headline == "All is well. But for c."
    assert check.detail == f"All is well. But for c. Nearest to the limit: {nearest.detail}."


def test_a_pass_that_rests_on_too_few_rows_says_so_in_its_headline():
    check = conclude("c", [found("a", 0.2, margin=1)], passed="Nothing moved")

    assert check.headline == "Nothing moved beyond chance, in a test set this small."


def test_only_the_alarms_become_findings():
    candidates = [found("a", 0.5), found("b", 0.2), found("c", 0.0)]

    check = conclude("c", candidates, passed="All is well", advice="Refit.")

    assert (check.status, check.findings) == ("fail", tuple(candidates[:2]))
    assert check.detail == f"{candidates[0].detail}. {candidates[1].detail}. Refit."


def test_a_skip_gives_its_reason():
    check = skip("drift", "No rows.")

    assert (check.name, check.status, check.detail) == ("drift", "skip", "No rows.")


def test_a_chart_draws_each_finding_with_its_interval(forest_of):
    findings = [
        found("a", 0.5, margin=0.25),
        Finding("b", Status.WARN, "", 0.2),
        Finding("c", Status.PASS, ""),
    ]

    assert forest_of(forest(findings, LIMIT, title="Gaps", value_title="Gap")) == {
        "title": "Gaps",
        "axis": "Gap",
        "rows": [
            ("a", 0.5, 0.25, 0.75, "fail"),
            ("b", 0.2, 0.2, 0.2, "warn"),
            ("c", 0, 0, 0, "pass"),
        ],
        "rules": {"warn": 0.1, "fail": 0.25},
    }


@pytest.mark.parametrize(("labels", "drawn"), [(None, "abcdefghij"), ("ABCDEFGHIJK", "ABCDEFGHIJ")])
def test_a_chart_stops_at_ten_rows(forest_of, labels, drawn):
    findings = [found(key, 0.0) for key in "abcdefghijk"]

    chart = forest(findings, LIMIT, title="t", value_title="v", labels=labels)

    assert "".join(row[0] for row in forest_of(chart)["rows"]) == drawn


@pytest.mark.parametrize(
    ("limit", "rules"),
    [
        (Limit(warn=0.1), {"warn": 0.1}),
        (Limit(fail=0.0), {"fail": 0.0}),
        (Limit(0.8, 0.8), {"limit": 0.8}),
    ],
)
def test_a_chart_has_one_rule_for_each_distinct_level(forest_of, limit, rules):
    chart = forest([found("a", 0.0)], limit, title="t", value_title="v")

    assert forest_of(chart)["rules"] == rules
