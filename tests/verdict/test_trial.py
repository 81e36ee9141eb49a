import pytest

from seatrial import Check, Finding, Status
from seatrial._verdict import Declaration, Estimate, Limit, Summary, Trial

DEFAULTS = {
    "drift": Limit(0.1, 0.25),
    "skill": Limit(0.01, 0.0, low_is_bad=True),
    "gap": Limit(warn=0.1),
    "repeat": Limit(fail=1e-5),
    "shape": None,
}


def drift(*statuses):
    findings = [
        Finding(f"x{i}", Status(status), f"x{i} moved", i, (i - 1, i + 1), i / 10)
        for i, status in enumerate(statuses)
    ]
    return Check("drift", Status.PASS, "Calm.", advice="Refit.").with_findings(findings)


def trial(**terms):
    table = [Declaration(name, limit, ["x0", "x1", "x2"]) for name, limit in DEFAULTS.items()]
    return Trial("model", table, **terms)


def judged(check, **terms):
    return trial(**terms).report([check], Summary("m"))


@pytest.mark.parametrize(
    ("name", "estimate", "bound", "status"),
    [
        ("drift", 0.099, None, "pass"),
        ("drift", 0.1, None, "warn"),
        ("drift", 0.25, None, "fail"),
        ("drift", 0.9, 0.249, "warn"),
        ("skill", 0.011, None, "pass"),
        ("skill", 0.01, None, "warn"),
        ("skill", 0.0, None, "fail"),
        ("gap", 99, None, "warn"),
    ],
)
def test_a_limit_grades_the_estimate_for_a_warning_and_the_bound_for_a_failure(
    name, estimate, bound, status
):
    assert DEFAULTS[name].grade(estimate, bound) == status


@pytest.mark.parametrize(
    ("name", "given", "levels"),
    [
        ("drift", 0.05, (0.05, 0.25)),
        ("drift", 0.5, (0.5, 0.5)),
        ("drift", [0.2, 0.3], (0.2, 0.3)),
        ("skill", 0.3, (0.3, 0.0)),
        ("skill", -1, (-1, -1)),
        ("gap", 0.3, (0.3, None)),
        ("gap", (0.1, 0.3), (0.1, 0.3)),
        ("repeat", 0.1, (None, 0.1)),
    ],
)
def test_one_number_is_where_alarms_begin(name, given, levels):
    limit = trial(limits={name: given}).limit(name)

    assert (limit.warn, limit.fail) == levels


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"limits": {"drfit": 1}}, "Did you mean 'drift'"),
        ({"limits": {"shape": 1}}, "has no limit"),
        ({"limits": {"drift": (0.3, 0.1)}}, "fails before it warns"),
        ({"limits": {"skill": (0.1, 0.3)}}, "fails before it warns"),
        ({"limits": {"drift": "0.1"}}, "must be a number"),
        ({"limits": {"drift": True}}, "must be a number"),
        ({"limits": {"drift": float("nan")}}, "must be a number"),
        ({"limits": {"drift": (1, 2, 3)}}, "must be a number"),
        ({"waive": {"drfit:x0": "why"}}, "Did you mean 'drift'"),
        ({"waive": {"drift:y": "why"}}, "'y' is not one of 'x0'"),
        ({"waive": {"drift": " "}}, "must give the reason"),
        ({"waive": ["drift"]}, "must be a mapping"),
    ],
)
def test_bad_terms_raise_before_any_work(terms, message):
    with pytest.raises((ValueError, TypeError), match=message):
        trial(**terms)


def test_the_worst_finding_speaks_for_the_check():
    check = drift("warn", "fail", "warn", "warn", "warn")

    assert (check.status, check.observed, check.interval, check.threshold) == (
        "fail",
        1,
        (0, 2),
        0.1,
    )
    assert check.detail == "x1 moved. x0 moved. x2 moved. Also x3 and x4. Refit."


def test_waiving_one_finding_leaves_the_others_standing():
    check = judged(drift("fail", "warn"), waive={"drift:x0": "new product"})["drift"]

    assert (check.status, check.detail, check.waiver) == ("warn", "x1 moved. Refit.", None)
    assert vars(check.findings[1].waiver) == {"reason": "new product", "status": "fail"}


@pytest.mark.parametrize(
    "waive", [{"drift": "seasonal"}, {"drift:x0": "seasonal", "drift:x1": "too"}]
)
def test_a_waived_check_keeps_its_reason_and_its_original_status(waive):
    report = judged(drift("fail", "warn"), waive=waive)

    assert (report.status, report.passed) == ("waived", True)
    assert vars(report["drift"].waiver) == {"reason": "seasonal", "status": "fail"}
    assert "(was fail): seasonal" in str(report)
    assert report.provenance["unused_waivers"] == []


@pytest.mark.parametrize("status", ["error", "pass", "skip"])
def test_only_an_alarm_can_be_waived(status):
    report = judged(Check("drift", status, ""), waive={"drift": "why"})

    assert report["drift"].status == status
    assert report.provenance["unused_waivers"] == ["drift"]


def test_the_provenance_records_the_limits_and_what_was_changed():
    provenance = judged(drift(), limits={"gap": 0.3, "drift": (0.1, 0.25)}).provenance

    assert provenance["limits"]["drift"] == {"warn": 0.1, "fail": 0.25}
    assert provenance["changed_limits"] == {
        "gap": {"default": {"warn": 0.1}, "used": {"warn": 0.3}}
    }
    assert {"seatrial", "python", "numpy"} <= set(provenance["versions"])


@pytest.mark.parametrize(
    ("name", "thresholds"),
    [
        ("drift", [0.1, 0.1, 0.25]),
        ("gap", [0.1, 0.1, None]),
        ("repeat", [1e-5] * 3),
        ("shape", [None] * 3),
    ],
)
def test_the_threshold_is_the_level_crossed_or_else_the_first_to_be(name, thresholds):
    limit = trial().limit(name)

    assert [limit.threshold(Status(status)) for status in ("pass", "warn", "fail")] == thresholds


def test_a_pair_may_warn_and_fail_at_one_level_and_keeps_its_direction():
    assert trial(limits={"skill": (1, 1)}).limit("skill") == Limit(1, 1, low_is_bad=True)


@pytest.mark.parametrize("given", [(0.1, "0.2"), (True, 2), (0.1,), {0.1, 0.2}])
def test_a_pair_is_two_numbers_in_order(given):
    with pytest.raises(ValueError, match=r"^limits\['drift'\]=.* must be a number, or a \(warn"):
        trial(limits={"drift": given})


@pytest.mark.parametrize("argument", ["limits", "waive"])
def test_terms_that_are_no_mapping_are_named(argument):
    with pytest.raises(TypeError, match=f"^{argument}='drift' must be a mapping"):
        trial(**{argument: "drift"})


def test_a_reason_is_text():
    with pytest.raises(ValueError, match=r"waive\['drift'\]=True must give the reason"):
        trial(waive={"drift": True})


def test_a_waiver_of_one_finding_is_used_and_that_of_the_next_is_not():
    check = drift("fail", "warn", "pass")

    report = judged(check, waive={"drift:x0": "why", "drift:x2": "why"})

    assert report.provenance["unused_waivers"] == ["drift:x2"]


def test_a_check_with_nothing_waived_keeps_its_own_words():
    check = Check("drift", Status.FAIL, "In my own words.", findings=drift("fail").findings)

    assert judged(check, waive={"gap": "why"})["drift"] == check


def test_a_report_keeps_the_subjects_summary():
    summary = Summary("Crossover", {"rows": 3}, ["Sorted."], {"return": Estimate(0.1)})

    report = Trial("strategy", []).run(None, lambda _: summary)

    assert (report.subject, report.name, report.provenance["rows"]) == ("strategy", "Crossover", 3)
    assert (report.provenance["notes"], report.metrics) == (["Sorted."], {"return": Estimate(0.1)})
