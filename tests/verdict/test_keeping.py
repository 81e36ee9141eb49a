"""A report as a document, as a file and in the registry."""

import json
from xml.etree import ElementTree

import pytest

from seatrial import Check, CheckFailed, Report, _registry

REPORT = Report(
    "model", "PD", (Check("drift", "fail", "Moved."), Check("gap", "pass", "Small.")), {"rows": 3}
)


def test_a_document_leads_with_the_verdict():
    document = REPORT.to_dict()

    assert [check["name"] for check in document.pop("checks")] == ["drift", "gap"]
    assert document == {
        "format": 2,
        "kind": "report",
        "subject": "model",
        "name": "PD",
        "status": "fail",
        "passed": False,
        "metrics": {},
        "provenance": {"rows": 3},
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "The document is in format 3, which is newer"),
        ({"format": None}, "The document is not a seatrial result"),
        ({"kind": "result"}, "The document does not hold a report"),
        ({"checks": [{}]}, r"The report is damaged \(KeyError: 'waiver'\)"),
    ],
)
def test_a_document_that_is_not_a_report_of_ours_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Report.from_dict(REPORT.to_dict() | change)


def test_a_file_that_is_not_json_is_named(tmp_path):
    (tmp_path / "r.json").write_text("<html>")

    with pytest.raises(ValueError, match=r"r\.json is not JSON"):
        Report.load(tmp_path / "r.json")


def test_the_extension_chooses_the_form(tmp_path):
    for name in ("r.html", "r.json", "r.xml"):
        REPORT.save(tmp_path / name)

    assert (tmp_path / "r.html").read_text("utf-8").lower().startswith("<!doctype html>")
    assert json.loads((tmp_path / "r.json").read_bytes()) == REPORT.to_dict()
    assert ElementTree.parse(tmp_path / "r.xml").find(".//failure") is not None


def test_a_report_shows_every_check_but_raises_only_the_alarms():
    with pytest.raises(CheckFailed, match="Moved") as caught:
        REPORT.raise_for_status()

    assert "Small" not in str(caught.value)
    for shown in (repr(REPORT), REPORT._repr_html_()):
        assert "Moved" in shown
        assert "Small" in shown


def test_iterating_gives_the_checks_in_order():
    assert tuple(REPORT) == REPORT.checks


@pytest.fixture
def runs(monkeypatch):
    """The runs of a registry that is kept in a list, where a run's id is its position."""
    kept = []

    class Experiment:
        def __init__(self, experiment):
            assert experiment == _registry.REPORTS

        def save(self, name, document, **notes):
            kept.append((name, document, notes))
            return str(len(kept) - 1)

        def find(self, name, run_id):
            return [
                run for i, run in enumerate(kept) if run[0] == name and run_id in (None, str(i))
            ][-1]

        def load(self, run):
            return run[1]

    monkeypatch.setattr(_registry, "Experiment", Experiment)
    return kept


def test_a_report_is_registered_with_its_notes_and_found_by_name_and_run(runs):
    later = Report("model", "PD", ())

    run_id = REPORT.register("pd", description="First.", tags={"team": "risk"})
    later.register("pd")

    assert runs[0] == ("pd", REPORT.to_dict(), {"description": "First.", "tags": {"team": "risk"}})
    assert Report.load_registered("pd", run_id) == REPORT
    assert Report.load_registered("pd") == later


def test_a_run_is_not_looked_up_without_a_name(runs):
    with pytest.raises(TypeError, match="name"):
        Report.load_registered(None)
