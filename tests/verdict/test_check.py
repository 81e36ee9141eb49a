"""One check, its findings, and its form as a document."""

import dataclasses

import pytest

from seatrial import Check, Finding, Status
from seatrial._verdict import Waiver
from seatrial._verdict.check import from_document, to_document

FIGURES = ("drift", "warn", "Moved.", 0.2, (0.1, 0.3), 0.1)


def warnings(n):
    return [Finding(f"x{i}", Status.WARN, f"x{i} moved") for i in range(n)]


def test_a_status_may_be_given_as_its_word():
    assert Check("c", "warn", "").status is Status.WARN
    with pytest.raises(ValueError, match="'fine' is not a valid Status"):
        Check("c", "fine", "")


def test_a_bare_check_has_no_figures_evidence_or_words():
    assert dataclasses.astuple(Check("c", "pass", "Fine.")) == (
        *("c", "pass", "Fine.", None, None, None),
        *({}, {}, (), "", "", "", "", None),
    )


def test_a_check_prints_as_its_figures_alone():
    assert repr(Check(*FIGURES)) == (
        "Check(name='drift', status=<Status.WARN: 'warn'>, detail='Moved.', observed=0.2, "
        "interval=(0.1, 0.3), threshold=0.1)"
    )


def test_what_follows_the_charts_must_be_named():
    assert Check(*FIGURES, {"n": 1}, {"c": {}}).charts == {"c": {}}
    with pytest.raises(TypeError, match="positional"):
        Check(*FIGURES, {}, {}, ())


def test_no_findings_change_nothing():
    check = Check(*FIGURES, advice="Refit.")

    assert check.with_findings([]) == check


@pytest.mark.parametrize(
    ("n", "rest"),
    [
        (3, ""),
        (4, " Also x3."),
        (16, " Also x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14 and 1 more."),
    ],
)
def test_three_findings_are_told_and_twelve_more_are_named(n, rest):
    check = Check("drift", "pass", "").with_findings(warnings(n))

    assert check.detail == f"x0 moved. x1 moved. x2 moved.{rest}"
    assert check.findings == tuple(warnings(n))


def test_waived_findings_are_told_only_if_no_other_stands():
    waived = Finding("a", Status.WAIVED, "a moved", waiver=Waiver("Known.", Status.FAIL))

    alone = Check("drift", "pass", "").with_findings([waived])
    among = alone.with_findings([waived, *warnings(1)])

    assert (alone.status, alone.detail, alone.waiver) == ("waived", "a moved.", waived.waiver)
    assert (among.status, among.detail, among.waiver) == ("warn", "x0 moved.", None)


def test_a_document_holds_plain_lists_and_objects_and_gives_the_check_back():
    finding = Finding(
        "a", Status.WAIVED, "a moved", 0.5, (0.25, 1.0), 0.1, Waiver("Why.", Status.FAIL)
    )
    check = Check("drift", "pass", "", evidence={"n": 3}, method="PSI.").with_findings([finding])
    figures = {"status": "waived", "observed": 0.5, "interval": [0.25, 1.0], "threshold": 0.1}
    figures["waiver"] = {"reason": "Why.", "status": "fail"}

    document = to_document(check)
    revived = from_document(document)

    assert document == figures | {
        "name": "drift",
        "detail": "a moved.",
        "evidence": {"n": 3},
        "charts": {},
        "findings": [figures | {"key": "a", "detail": "a moved"}],
        "headline": "",
        "method": "PSI.",
        "advice": "",
        "blind_spot": "",
    }
    assert revived == check
    assert revived.findings[0].status is Status.WAIVED
    assert revived.waiver.status is Status.FAIL


def test_a_check_without_an_interval_a_waiver_or_findings_comes_back_too():
    check = Check("c", "skip", "No data.")

    assert from_document(to_document(check)) == check
