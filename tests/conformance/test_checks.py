"""The public checks: which run, with what options, and how they raise and warn."""

import inspect

import pytest

from seatrial import CheckFailed, conformance
from seatrial.causality import LookaheadError
from seatrial.conformance._checks import CHECKS
from seatrial.walkforward import WalkForwardSplitter

NAMES = [
    "fit_independence",
    "fold_isolation",
    "capabilities",
    "output_shapes",
    "determinism",
    "no_lookahead",
    "engine_roundtrip",
]
DEFAULTS = {
    "splitter": None,
    "min_train": 6,
    "forecast_kwargs": {},
    "missing_returns": "zero",
    "reference": None,
    "random_state": 0,
    "max_calls": 400,
}


@pytest.fixture
def ran(monkeypatch):
    """Replace each check by one that passes, and keeps its case under its name."""
    cases = {}
    for name in CHECKS:
        monkeypatch.setitem(CHECKS, name, lambda case, name=name: cases.update({name: case}))
    return cases


@pytest.fixture
def options(short):
    return {
        "splitter": WalkForwardSplitter(4, 4),
        "min_train": 5,
        "forecast_kwargs": {"window": 3},
        "missing_returns": "error",
        "reference": short().returns_frame(),
        "random_state": 7,
        "max_calls": 50,
    }


def taken_by(name, options):
    parameters = inspect.signature(getattr(conformance, f"check_{name}")).parameters
    return {key: value for key, value in options.items() if key in parameters}


def assert_has(case, options):
    for key, value in (DEFAULTS | options).items():
        assert repr(getattr(case, key)) == repr(value), key


def test_check_estimator_runs_the_seven_in_order(ran, stub, short):
    conformance.check_estimator(stub(), short)

    assert list(ran) == NAMES
    assert_has(ran["determinism"], {})


@pytest.mark.parametrize("name", NAMES)
def test_each_function_runs_its_own_check_with_the_defaults(name, ran, stub, short):
    getattr(conformance, f"check_{name}")(stub(), short)

    assert list(ran) == [name]
    assert_has(ran[name], {})


@pytest.mark.parametrize(
    "name", ["estimator", "fold_isolation", "no_lookahead", "engine_roundtrip"]
)
def test_every_option_reaches_the_check(name, ran, options, stub, short):
    given = taken_by(name, options)

    getattr(conformance, f"check_{name}")(stub(), short, **given)

    assert_has(ran.popitem()[1], given)


def test_the_first_violation_stops_the_run_and_names_its_check(ran, stub, short, monkeypatch):
    def fail(case):
        raise LookaheadError("It peeks.", ["a leak"])

    monkeypatch.setitem(CHECKS, "no_lookahead", fail)

    with pytest.raises(LookaheadError, match=r"^check_no_lookahead: It peeks\.$") as caught:
        conformance.check_estimator(stub(), short)

    assert (list(ran), caught.value.leaks) == (NAMES[:5], ("a leak",))


def test_pytest_shows_the_failure_without_the_frames_that_lead_to_it(stub, short):
    with pytest.raises(CheckFailed) as caught:
        conformance.check_estimator(stub(fit=lambda self, view: None), short)

    assert not {"check_estimator", "_run"} & {each.name for each in caught.traceback.filter(caught)}


def test_a_forecaster_with_no_reference_warns_once_at_the_callers_line(ran, stub, short):
    with pytest.warns(UserWarning, match="Pass reference=") as caught:
        conformance.check_estimator(stub("to_forecast"), short)

    assert [each.filename for each in caught] == [__file__]


@pytest.mark.filterwarnings("error")
def test_nothing_else_warns(ran, options, stub, short):
    conformance.check_estimator(stub(), short)
    conformance.check_estimator(stub("to_forecast"), short, reference=options["reference"])
    conformance.check_determinism(stub("to_forecast"), short)


def test_the_mark_pairs_each_estimator_with_each_check(stub, short):
    estimators = [stub(), stub("to_pricing")]

    arguments, cases = conformance.parametrize_with_checks(iter(estimators), short).args

    assert arguments == ("estimator", "check")
    assert [(case.values[0], case.id) for case in cases] == [
        (estimator, f"Stub-check_{name}") for estimator in estimators for name in NAMES
    ]


def test_each_marked_check_gets_the_options_that_it_takes(ran, options, stub, short):
    for case in conformance.parametrize_with_checks([stub()], short, **options).args[1]:
        estimator, check = case.values
        check(estimator)

    for name in NAMES:
        assert_has(ran[name], taken_by(name, options))


def test_the_mark_refuses_a_misspelt_option_and_an_empty_list(stub, short):
    with pytest.raises(TypeError, match="max_call"):
        conformance.parametrize_with_checks([stub()], short, max_call=5)
    with pytest.raises(ValueError, match="estimators is empty"):
        conformance.parametrize_with_checks([], short)
