"""What `validate_model` adds to its checks: limits, waivers, the title and the provenance."""

import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from seatrial import Check, Finding, Predictions, Status, validate_model
from seatrial._verdict import fingerprint
from seatrial.tabular._checks import _review, title_of

AMOUNTS = pd.DataFrame({"a": [1, 2, 3, 4], "y": [0.5, 1.5, 2.5, 4.5], "f": [1.0, 1, 3, 4]})
EVENTS = pd.DataFrame(
    {
        "a": [1, 2, 3, 4],
        "b": [4, 4, 2, 2],
        "sex": list("fmfm"),
        "y": ["no", "no", "yes", "yes"],
        "f": [0.2, 0.4, 0.6, 0.8],
    }
)


def scored(table=AMOUNTS, train=None, **options):
    return validate_model(Predictions("f"), train, table, target="y", **options)


def test_the_checks_run_in_order_under_their_documented_limits():
    report = scored(EVENTS)

    assert list(report.provenance["limits"].items()) == [
        ("beats_baseline", {"warn": 0.01, "fail": 0}),
        ("overfit", {"warn": 0.1}),
        ("calibration", {"warn": 0.1, "fail": 0.25}),
        ("weak_slices", {"warn": 0.25, "fail": 0.5}),
        ("robustness", {"warn": 0.1, "fail": 0.3}),
        ("coverage", {"warn": 0.8}),
        ("fairness", {"warn": 0.8, "fail": 0.8}),
        ("drift", {"warn": 0.1, "fail": 0.25}),
        ("data_quality", {"warn": 0.01, "fail": 0.05}),
        ("concept_drift", {"warn": 0.1, "fail": 0.5}),
        ("stability", {"warn": 0.25, "fail": 0.5}),
        ("target_leakage", {"warn": 0.9, "fail": 0.98}),
        ("train_test_overlap", {"warn": 0.005, "fail": 0.05}),
        ("identifier_feature", {"warn": 0.98}),
        ("deterministic", {"fail": 1e-5}),
    ]
    assert [check.name for check in report] == list(report.provenance["limits"])
    assert report.subject == "model"


def test_fairness_has_limits_of_its_own_for_a_regression():
    assert scored().provenance["limits"]["fairness"] == {"warn": 0.2, "fail": 0.5}


@pytest.mark.parametrize("name", ["beats_baseline", "coverage", "fairness"])
def test_low_figures_are_the_bad_ones_for_skill_coverage_and_selection(name):
    used = scored(EVENTS, limits={name: (0.7, 0.6)}).provenance["changed_limits"][name]["used"]

    assert used == {"warn": 0.7, "fail": 0.6}


def test_the_users_limit_grades_the_check_and_a_waiver_excuses_it():
    report = scored(limits={"beats_baseline": (20, 10)}, waive={"beats_baseline:skill": "A toy."})

    assert vars(report["beats_baseline"].waiver) == {"reason": "A toy.", "status": "fail"}


def test_a_waiver_of_what_cannot_be_found_is_refused():
    with pytest.raises(ValueError, match="drift='b' is not one of 'a', 'y', 'f'"):
        scored(waive={"drift:b": "A slip."})


def test_every_finding_that_a_check_can_have_may_be_waived():
    keys = {
        "beats_baseline": ["skill"],
        "overfit": ["gap"],
        "calibration": ["#0", "#1"],
        "weak_slices": ["a", "a & b"],
        "robustness": ["noise"],
        "fairness": ["sex"],
        "target_leakage": ["a", "model"],
        "train_test_overlap": ["rows", "near copies", "interpolated"],
        "concept_drift": ["a", "relation"],
        "stability": ["skill", "bias"],
        "deterministic": ["repetition", "order", "batch size"],
        **{
            name: list(EVENTS)
            for name in ("coverage", "drift", "data_quality", "identifier_feature")
        },
    }
    waive = {f"{name}:{key}": "Why." for name in keys for key in keys[name]}

    assert scored(EVENTS, protected="sex", waive=waive).provenance["waivers"] == waive
    assert scored(AMOUNTS, waive={"calibration:y": "Why."}).provenance["waivers"]


def test_the_number_of_jobs_is_checked():
    with pytest.raises(ValueError, match="n_jobs=0"):
        scored(n_jobs=0)


def test_the_provenance_of_a_plain_trial():
    provenance = scored(AMOUNTS.set_axis([9, 9, 7, 7])).provenance

    assert provenance["model"]["class"].endswith(".Predictions")
    assert (provenance["task"], provenance["features"]) == ("regression", ["a"])
    assert provenance["test"] == {"rows": 4, "sha256": fingerprint(AMOUNTS, index=False)}
    assert "train" not in provenance
    assert provenance["options"] == {"target": "y"}
    assert (provenance["random_state"], provenance["notes"]) == (0, [])


def test_the_provenance_holds_every_option_that_was_given():
    options = {"reference": "m", "favorable_label": "no", "positive_label": "no", "cutoff": 0.3}
    options |= {"weight": "a", "time": "a", "group": "b"}

    provenance = scored(EVENTS, EVENTS[1:], protected="sex", random_state=3, **options).provenance

    # In so small a table, under ten rows hold each value.
    rare = {"reference": "<withheld>", "favorable_label": "#1", "positive_label": "#1"}
    assert provenance["options"] == options | rare | {"target": "y", "protected": ["sex"]}
    assert (provenance["task"], provenance["random_state"]) == ("classification", 3)
    assert provenance["train"] == {"rows": 3, "sha256": fingerprint(EVENTS[1:], index=False)}
    assert len(provenance["notes"]) == 2


def test_the_task_can_be_given():
    assert scored(AMOUNTS.assign(y=[0, 0, 1, 1]), task="regression").provenance["task"] == (
        "regression"
    )


def test_a_report_takes_the_given_name_or_else_the_models():
    assert (scored().name, scored(name="PD 2").name) == ("predictions in f", "PD 2")


@pytest.mark.parametrize(
    ("model", "title"),
    [
        (LinearRegression(), "LinearRegression"),
        (
            make_pipeline(StandardScaler(), StandardScaler(), LinearRegression()),
            "Pipeline ending in LinearRegression",
        ),
    ],
)
def test_a_model_is_titled_by_its_class(make_case, model, title):
    model.fit(AMOUNTS[["a"]], AMOUNTS.y)

    assert title_of(make_case(AMOUNTS, model=model)) == title


def test_predictions_are_titled_by_their_columns(make_case):
    case = make_case(EVENTS.assign(g=1 - EVENTS.f), model={"no": "g", "yes": "f"})

    assert title_of(case) == "predictions in g, f"


@pytest.mark.parametrize(
    ("statuses", "connected"),
    [
        (("warn", "fail", "pass"), True),
        (("warn", "warn", "fail"), True),
        (("warn", "pass", "fail"), False),
        (("pass", "fail", "fail"), False),
    ],
)
def test_drift_is_offered_as_the_cause_of_a_gap(statuses, connected):
    checks = [
        Check(name, "pass", "", advice="Act.").with_findings([Finding("k", Status(status), "Seen")])
        for name, status in zip(["overfit", "drift", "calibration"], statuses, strict=True)
    ]

    overfit, *others = _review(None, checks)

    cause = "The drift that was found may explain the gap. " if connected else ""
    assert (overfit.status, overfit.detail) == (statuses[0], f"Seen. {cause}Act.")
    assert others == checks[1:]
