"""What a report says, as a sentence and as a verdict."""

import copy
import functools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from seatrial import CheckFailed, validate_causality
from seatrial._verdict import describe_object, fingerprint
from seatrial.causality import Leak, LookaheadError, ProbeReport, _probe, assert_causal, probe
from seatrial.causality._report import WHOLE_ROWS
from seatrial.causality._validate import BLIND_SPOT, METHOD, _determinism, _no_lookahead

LEAK = Leak("lead", pd.Timestamp("2024-03-13"), ("close",), 2, 0, 1, "truncate", 1.5, 2.5)
TOLD = (
    "column 'lead' at row 2024-03-13 depends on input 'close' 2 steps ahead "
    "(1.5 becomes 2.5 when later rows are removed)"
)
PRICES = pd.Series(np.arange(12) + 0.5, pd.date_range("2024-03-01", periods=12))


def report_of(*leaks, skipped=0, compared=8, unrepeatable=()):
    return ProbeReport(leaks, 1200, skipped, compared, unrepeatable)


def check_of(report):
    return _no_lookahead(SimpleNamespace(report=report, evidence=[]))


@pytest.mark.parametrize(
    ("report", "passed", "told"),
    [
        (report_of(compared=1), True, "No look-ahead found in 1,200 calls."),
        (
            report_of(skipped=1100),
            True,
            "No look-ahead found in 1,200 calls (1,100 raised or returned nothing).",
        ),
        (
            report_of(compared=0),
            False,
            "Nothing could be tested: in 1,200 calls, the function never returned a value to "
            "compare on shortened or altered input.",
        ),
        (report_of(LEAK), False, f"Look-ahead: {TOLD}."),
        (report_of(LEAK, LEAK), False, f"Look-ahead in 2 columns:\n  {TOLD}\n  {TOLD}"),
    ],
)
def test_a_report_passes_if_something_was_compared_and_nothing_found(report, passed, told):
    assert (report.passed, report.describe()) == (passed, told)


def test_whole_rows_are_told_last_and_explained():
    lines = report_of(replace(LEAK, whole_row=True), LEAK, LEAK).describe().split("\n  ")

    assert (lines[1:3], lines[4:]) == ([TOLD, TOLD], [WHOLE_ROWS])


def test_a_subclass_of_the_error_can_be_copied_whatever_its_arguments():
    class Named(LookaheadError):
        def __init__(self, *, name):
            super().__init__(f"{name} leaks", iter([LEAK]))

    twin = copy.copy(Named(name="rule"))

    assert (type(twin), str(twin), twin.leaks) == (Named, "rule leaks", (LEAK,))


def test_leaks_fail_the_check_with_a_finding_and_a_row_of_evidence_each():
    other = replace(LEAK, column=7, source="length", reach=9)
    check = check_of(report_of(replace(LEAK, source=("high", 0)), other, skipped=3))

    assert (check.status, check.observed, check.threshold) == ("fail", 2, 1)
    assert [(each.key, each.status) for each in check.findings] == [("lead", "fail"), ("7", "fail")]
    assert check.evidence == {
        "calls": 1200,
        "skipped": 3,
        "compared": 8,
        "table": [
            {"column": "lead", "row": "2024-03-13", "source": "high, 0", "reach": 2},
            {"column": "7", "row": "2024-03-13", "source": "length", "reach": 9},
        ],
    }


@pytest.mark.parametrize(("compared", "status"), [(8, "pass"), (0, "error")])
def test_with_no_leak_the_check_passes_only_if_something_was_compared(compared, status):
    report = report_of(compared=compared)

    check = check_of(report)

    assert (check.status, check.detail) == (status, report.describe())
    assert (check.observed, check.threshold, "table" in check.evidence) == (0, 1, False)
    assert (check.method, check.blind_spot) == (METHOD, BLIND_SPOT)


@pytest.mark.parametrize(
    ("report", "status", "detail"),
    [
        (report_of(), "pass", "Identical calls agree."),
        (report_of(compared=0), "skip", "Nothing could be compared."),
        (
            report_of(unrepeatable=("a", 1)),
            "warn",
            "Identical calls gave different values in column 'a' and 1, which can hide a leak. "
            "Seed the function's randomness.",
        ),
    ],
)
def test_determinism_warns_of_columns_that_do_not_repeat(report, status, detail):
    check = _determinism(report)

    assert (check.status, check.detail) == (status, detail)
    assert bool(check.method) == bool(check.blind_spot) == (status != "skip")


@pytest.mark.parametrize(
    ("data", "span"),
    [(PRICES, {"first_date": "2024-03-01", "last_date": "2024-03-12"}), (PRICES.to_numpy(), {})],
)
def test_the_verdict_records_what_it_takes_to_repeat_it(data, span):
    report = validate_causality(np.abs, data, max_calls=10, random_state=3)

    described = {"rows": 12, "columns": 1, "sha256": fingerprint(pd.DataFrame(data)), **span}
    assert report.provenance["data"] == described
    assert report.provenance["function"] == describe_object(np.abs)
    assert (report.provenance["options"], report.provenance["random_state"]) == (
        {"max_calls": 10},
        3,
    )
    assert report["no_lookahead"].evidence["calls"] == 9


@pytest.mark.parametrize(
    ("fn", "name", "expected"),
    [(abs, None, "abs"), (abs, "Size", "Size"), (functools.partial(abs), None, "partial")],
)
def test_the_verdict_is_named_for_the_function(fn, name, expected):
    assert validate_causality(fn, PRICES, max_calls=2, name=name).name == expected


def test_the_verdict_draws_each_leak_under_its_columns_name():
    def features(close):
        return pd.DataFrame({"lag": close.shift(), "lead": close.shift(-1)})

    charts = validate_causality(features, PRICES, max_calls=16)["no_lookahead"].charts

    assert {name: chart["title"] for name, chart in charts.items()} == {
        "divergence lead": "Column 'lead' changes when rows after 2024-03-03 are removed"
    }


def test_a_function_that_raises_is_an_error_in_the_verdict():
    (check,) = validate_causality(lambda x: 1 / 0, PRICES).checks

    assert (check.name, check.status) == ("no_lookahead", "error")
    assert check.detail.startswith("The function could not be probed: ZeroDivisionError")


@pytest.mark.parametrize("door", [probe, validate_causality])
@pytest.mark.parametrize(
    ("fn", "options", "message"),
    [
        ("abs", {}, "fn must be callable, not str"),
        (abs, {"max_calls": 0}, "max_calls=0"),
        (abs, {"random_state": -1}, "random_state=-1"),
    ],
)
def test_bad_arguments_raise_before_any_call(door, fn, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        door(fn, PRICES, **options)


def test_a_limit_for_an_unknown_check_is_refused():
    with pytest.raises(ValueError, match="drift"):
        validate_causality(abs, PRICES, limits={"drift": 0.1})


@pytest.mark.parametrize(
    ("report", "error"), [(report_of(LEAK), LookaheadError), (report_of(compared=0), CheckFailed)]
)
def test_the_assertion_fails_in_the_callers_frame(report, error, monkeypatch):
    monkeypatch.setattr(_probe, "probe", lambda fn, data: report)

    with pytest.raises(CheckFailed) as caught:
        assert_causal(abs, PRICES)

    assert (caught.type, str(caught.value)) == (error, report.describe())
    assert caught.traceback[-1].ishidden(caught)


def test_the_assertion_warns_of_randomness_at_the_callers_line(monkeypatch):
    monkeypatch.setattr(_probe, "probe", lambda fn, data: report_of(unrepeatable=("a",)))

    with pytest.warns(UserWarning, match="different values in column 'a'") as caught:
        assert_causal(abs, PRICES)

    assert caught[0].filename == __file__
