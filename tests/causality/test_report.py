"""What the probe reports, by each of its doors."""

import copy
import functools

import numpy as np
import pandas as pd
import pytest

from seatrial import CheckFailed, validate_causality
from seatrial._verdict import describe_object, fingerprint
from seatrial.causality import Leak, LookaheadError, assert_causal, probe

LEAK = Leak("lead", pd.Timestamp("2024-03-13"), ("close",), 2, 0, 1, "truncate", 1.5, 2.5)
PRICES = pd.Series(np.arange(12) + 0.5, pd.date_range("2024-03-01", periods=12))


def test_a_subclass_of_the_error_can_be_copied_whatever_its_arguments():
    class Named(LookaheadError):
        def __init__(self, *, name):
            super().__init__(f"{name} leaks", iter([LEAK]))

    twin = copy.copy(Named(name="rule"))

    assert (type(twin), str(twin), twin.leaks) == (Named, "rule leaks", (LEAK,))


def test_leaks_fail_the_check_with_a_finding_and_a_row_of_evidence_each():
    def features(frame):
        return pd.DataFrame(
            {"lag": frame.close.shift(), "lead": frame.close.shift(-2), 7: len(frame)}
        )

    check = validate_causality(features, PRICES.to_frame("close"))["no_lookahead"]

    assert (check.status, check.observed, check.threshold) == ("fail", 2, 1)
    assert [(each.key, each.status) for each in check.findings] == [("lead", "fail"), ("7", "fail")]
    assert check.evidence["table"] == [
        {"column": "lead", "row": "2024-03-01", "source": "close", "reach": 2},
        {"column": "7", "row": "2024-03-01", "source": "length", "reach": 11},
    ]


def test_columns_that_only_lose_a_row_are_told_after_the_one_that_leaks():
    def labelled(close):
        return pd.DataFrame({"honest": close, "label": close.shift(-1)}).dropna()

    check = validate_causality(labelled, PRICES)["no_lookahead"]

    assert [finding.key for finding in check.findings] == ["label", "honest"]
    assert "dropna" in check.advice


def test_a_function_that_takes_only_the_real_data_does_not_pass():
    def picky(close):
        if not close.equals(PRICES):
            raise ValueError("Not my data")
        return close

    assert not probe(picky, PRICES).passed
    assert [check.status for check in validate_causality(picky, PRICES).checks] == ["error", "skip"]
    with pytest.raises(CheckFailed) as caught:
        assert_causal(picky, PRICES)
    assert caught.type is CheckFailed


@pytest.mark.parametrize(
    ("data", "span"),
    [(PRICES, {"first_date": "2024-03-01", "last_date": "2024-03-12"}), (PRICES.to_numpy(), {})],
)
def test_the_verdict_records_what_it_takes_to_repeat_it(data, span):
    report = validate_causality(np.abs, data, max_calls=10, random_state=3)

    described = {"rows": 12, "columns": 1, "sha256": fingerprint(pd.DataFrame(data)), **span}
    assert report.provenance["data"].items() >= described.items()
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

    assert list(charts) == ["divergence lead"]


def test_a_function_that_raises_is_an_error_in_the_verdict():
    check = validate_causality(lambda x: 1 / 0, PRICES)["no_lookahead"]

    assert check.status == "error"
    assert "ZeroDivisionError" in check.detail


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


def test_the_assertion_fails_in_the_callers_frame():
    with pytest.raises(LookaheadError) as caught:
        assert_causal(lambda close: close.shift(-1), PRICES)

    assert [leak.reach for leak in caught.value.leaks] == [1]
    assert caught.traceback[-1].ishidden(caught)


def test_the_assertion_warns_of_randomness_at_the_callers_line():
    def noisy(close):
        return close + np.random.default_rng().normal(size=len(close))

    with pytest.warns(UserWarning, match="different values") as caught:
        assert_causal(noisy, PRICES)

    assert caught[0].filename == __file__
