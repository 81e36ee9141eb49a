"""How the checks' outcomes and the score become a report."""

import warnings

import pytest

from seatrial import CheckFailed, validate_estimator
from seatrial._verdict import Check
from seatrial.causality import Leak, LookaheadError
from seatrial.conformance import _score
from seatrial.conformance._checks import CHECKS
from seatrial.walkforward import WalkForwardSplitter


@pytest.fixture(autouse=True)
def failing(monkeypatch):
    """Make every check pass at once, and give a way to make one raise instead."""
    for name in CHECKS:
        monkeypatch.setitem(CHECKS, name, lambda case, name=name: f"Sound {name}.")

    def plant(name, error):
        def check(case):
            raise error

        monkeypatch.setitem(CHECKS, name, check)

    return plant


@pytest.fixture
def scoring(monkeypatch):
    """Make the score warn at once, and keep what it was asked."""
    asked = {}

    def out_of_sample(case, limit, results, **options):
        asked.update(options, limit=limit.warn)
        for note in ("Gaps.", "Ties.", "Gaps."):
            warnings.warn(note, stacklevel=1)
        return Check("out_of_sample", "warn", "It trails.", observed=-1.0)

    monkeypatch.setattr(_score, "out_of_sample", out_of_sample)
    return asked


def test_the_seven_checks_explain_themselves_and_the_score_follows(stub, short):
    report = validate_estimator(stub(), short)

    *checks, score = report.checks
    assert (report.subject, report.name, report.status) == ("estimator", "Stub", "inconclusive")
    assert {check.status for check in checks} == {"pass"}
    assert [(check.name, check.detail) for check in checks] == [
        (name, f"Sound {name}.") for name in CHECKS
    ]
    assert all(check.method and check.blind_spot for check in checks)
    assert report["determinism"].blind_spot == "Randomness that seldom changes the result."
    assert score.detail.startswith("Over 5 dates out of sample")


def test_the_score_runs_in_turn_against_a_limit_of_zero(scoring, stub, short):
    validate_estimator(stub(), short)

    assert scoring == {"limit": 0, "periods_per_year": None, "n_jobs": 1}


def test_the_trials_own_options_take_effect(scoring, stub, short):
    report = validate_estimator(
        stub(),
        short,
        name="Momentum",
        periods_per_year=4,
        n_jobs=3,
        limits={"out_of_sample": 0.5},
        waive={"out_of_sample": "A hedge."},
    )

    assert scoring == {"limit": 0.5, "periods_per_year": 4, "n_jobs": 3}
    assert (report.name, report["out_of_sample"].status) == ("Momentum", "waived")


@pytest.mark.parametrize(("option", "value"), [("periods_per_year", 0), ("n_jobs", 0)])
def test_a_bad_option_raises_and_is_no_verdict(option, value, stub, short):
    with pytest.raises(ValueError, match=option):
        validate_estimator(stub(), short, **{option: value})


def test_so_does_a_view_that_is_too_short(stub, short):
    with pytest.raises(ValueError, match="validate_estimator needs at least 8 dates"):
        validate_estimator(stub(), lambda: short(7))


@pytest.mark.filterwarnings("error")
def test_the_scores_warnings_become_notes_once_each(scoring, stub, short):
    assert validate_estimator(stub(), short).provenance["notes"] == ["Gaps.", "Ties."]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_warning_of_another_kind_that_is_silenced_is_no_note(stub, short):
    def to_weights(self, view):
        warnings.warn("An old spelling.", DeprecationWarning, stacklevel=1)
        return view.returns_frame()

    assert validate_estimator(stub(to_weights=to_weights), short).provenance["notes"] == []


def test_a_failure_keeps_its_words_and_leaves_the_score_alone(failing, scoring, stub, short):
    failing("determinism", CheckFailed("It drifts."))

    report = validate_estimator(stub(), short)

    check = report["determinism"]
    assert (check.status, check.detail, check.evidence) == ("fail", "It drifts.", {})
    assert check.method.startswith("One model predicts twice")
    assert (report["out_of_sample"].status, report["no_lookahead"].status) == ("warn", "pass")


def test_a_leak_is_tabled_and_its_score_shown_but_not_judged(failing, scoring, stub, short):
    leak = Leak("a", 3, ("returns",), 2, 3, 4, "scale", 0.5, 0.25)
    failing("no_lookahead", LookaheadError("It peeks.", [leak]))

    report = validate_estimator(stub(), short)

    score, row = report["out_of_sample"], {"column": "a", "row": "3", "source": "returns"}
    assert report["no_lookahead"].evidence == {"table": [row | {"reach": 2}]}
    assert (score.status, score.observed) == ("skip", -1)
    assert score.detail == "Not judged, as the estimator sees the future. It trails."


@pytest.mark.parametrize("error", [CheckFailed("No rows."), ValueError("No origins.")])
def test_there_is_no_score_without_a_round_trip(error, failing, scoring, stub, short):
    failing("engine_roundtrip", error)
    failing("no_lookahead", LookaheadError("It peeks."))

    score = validate_estimator(stub(), short)["out_of_sample"]

    assert (score.status, scoring) == ("skip", {})
    assert "engine_roundtrip" in score.detail


def test_a_check_with_no_core_capability_to_try_is_skipped(stub, short):
    report = validate_estimator(stub("to_density"), short)

    assert {check.status for check in report.checks} == {"skip"}


def test_but_a_pass_stands_if_only_the_whole_view_cannot_be_fitted(stub, short):
    report = validate_estimator(stub(fit=lambda self, view: 1 / 0), short)

    assert (report["fit_independence"].status, report["out_of_sample"].status) == ("pass", "fail")


def test_the_provenance_describes_the_data_and_the_defaults(scoring, stub, short_panel):
    provenance = validate_estimator(stub(), lambda: short_panel).provenance

    data = dict(provenance["data"])
    assert len(data.pop("sha256")) == 64
    assert data == {
        "view": "CrossSectionView",
        "rows": 30,
        "assets": 3,
        "horizon": 1,
        "clock": "column 'date'",
        "first_date": "2010-01-31",
        "last_date": "2010-12-31",
    }
    assert provenance["options"] == {
        "splitter": None,
        "min_train": 6,
        "forecast_kwargs": {},
        "missing_returns": "zero",
        "reference": None,
        "trials": None,
        "fees": None,
        "max_calls": 400,
        "periods_per_year": None,
    }
    assert provenance["random_state"] == 0
    assert provenance["estimator"]["class"].endswith(".Stub")


def test_it_tells_one_splitter_or_reference_from_another(scoring, stub, short):
    def recorded(size):
        splitter, reference = WalkForwardSplitter(4, size), size * short().returns_frame()
        report = validate_estimator(stub(), short, splitter=splitter, reference=reference)
        return report.provenance["options"]

    first, second = recorded(2), recorded(4)

    assert {key for key in first if first[key] != second[key]} == {"splitter", "reference"}
