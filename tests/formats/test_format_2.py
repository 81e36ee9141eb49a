"""The inconclusive status and the headline figures, in every form of a report."""

import json
import math
import re
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial import Check, CheckFailed, Estimate, Report, Status
from seatrial._cli import main

METRICS = {
    "auc": Estimate(0.8123, (0.781, 0.843)),
    "cagr": Estimate(0.0814, (0.052, 0.111)),
    "break_even_cost": Estimate(0.00123),
    "gini": Estimate(math.nan),
    "<b>own</b>": Estimate(3),
}
SHOWN = [
    "AUC 0.812 0.781 to 0.843",
    "Annual return 8.1% 5.2% to 11.1%",
    "Break-even cost 12.3 bp",
    "Gini undefined",
]
CHECKS = (Check("drift", "pass", "Steady."), Check("tail", "inconclusive", "Needs 900 rows."))
REPORT = Report("model", "PD", CHECKS, metrics=METRICS)


def words(text):
    """Drop what differs between forms: tags, colons and brackets."""
    return " ".join(re.sub(r"</?\w+[^>]*>|[:()]|95% interval", " ", text).split())


@pytest.fixture
def seatrial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("other", "worst"),
    [("error", "error"), ("fail", "fail"), ("warn", "warn")]
    + [(other, "inconclusive") for other in ("waived", "pass", "skip")],
)
def test_inconclusive_ranks_between_a_warning_and_a_waiver(other, worst):
    assert Report("model", "PD", (Check("other", other, ""), CHECKS[1])).status == worst


def test_an_inconclusive_report_passes_unless_it_is_strict():
    assert (REPORT.status, REPORT.passed) == (Status.INCONCLUSIVE, True)
    REPORT.raise_for_status()
    with pytest.raises(CheckFailed, match="Needs 900 rows"):
        REPORT.raise_for_status(strict=True)


@pytest.mark.parametrize("form", ["text", "cell", "page", "command", "command's page"])
def test_every_form_shows_the_figures_first_and_then_the_status(form, seatrial, tmp_path):
    page = tmp_path / "r.html"
    REPORT.save("r.json")
    if form == "page":
        REPORT.save(page)
    printed = seatrial("report", "r.json", *["--html", "r.html"] * (form == "command's page"))
    forms = {"text": repr(REPORT), "cell": REPORT._repr_html_(), "command": printed.stdout}
    text = forms.get(form) or page.read_text("utf-8")

    figures, _, checks = words(text).partition("Needs 900 rows")

    assert [each for each in SHOWN if each not in figures] == []
    assert figures.lower().endswith("inconclusive tail ")
    assert "Steady" in checks
    assert ("<b>own" in text) == (form in ("text", "command"))


def test_junit_does_not_count_an_inconclusive_check_as_passed(tmp_path):
    REPORT.save(tmp_path / "r.xml")
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    properties = {each.get("name"): float(each.get("value")) for each in suite.iter("property")}

    assert [suite.get(key) for key in ("tests", "skipped", "failures")] == ["2", "1", "0"]
    assert suite.find("testcase[@name='tail']/skipped").get("type") == "inconclusive"
    assert [properties[key] for key in ("auc", "auc.low", "auc.high")] == [0.8123, 0.781, 0.843]


NUMBERS = st.floats(allow_nan=False)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.dictionaries(
        st.text("ab$ \n", max_size=3) | st.sampled_from(["$type", "cagr", "items"]),
        st.builds(Estimate, NUMBERS, st.none() | st.tuples(NUMBERS, NUMBERS).map(sorted)),
    )
)
def test_any_figures_are_shown_and_come_back_from_strict_json(metrics):
    report = Report("model", "PD", CHECKS, metrics=metrics)

    loaded = Report.from_dict(json.loads(json.dumps(report.to_dict(), allow_nan=False)))

    assert list(loaded.metrics.items()) == list(metrics.items())
    assert loaded._repr_html_().count("<dt>") == len(metrics)


def test_what_is_no_estimate_is_refused():
    with pytest.raises(TypeError, match="Estimate"):
        Report("model", "PD", CHECKS, metrics={"auc": 0.8})
    for interval in [(0.9, 0.7), (0.7,)]:
        with pytest.raises(ValueError, match="low, high"):
            Estimate(0.8, interval)
    with pytest.raises(ValueError, match="damaged"):
        Report.from_dict(REPORT.to_dict() | {"metrics": {"auc": 0.8}})


OWN_CODE = """
from seatrial.checks import Finding, Status, conclude

def doubled(table):
    return 2 * table

def tail(case, limit):
    found = Finding("worst", Status.INCONCLUSIVE, "About 900 rows would settle it")
    return conclude("tail", [found], passed="No value is extreme")
"""


@pytest.mark.parametrize(
    ("flags", "code", "status", "tag"),
    [
        ([], 0, "inconclusive", "skipped"),
        (["--strict"], 1, "inconclusive", "failure"),
        (["--strict", "--waive", "tail=Known"], 0, "waived", "skipped"),
        (["--strict", "--waive", "tail:worst=Known"], 0, "waived", "skipped"),
    ],
)
def test_a_strict_command_fails_unless_it_is_waived(
    seatrial, tmp_path, monkeypatch, flags, code, status, tag
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    # A module of its own for each case, since Python remembers one by its name.
    file = f"own_{len(''.join(flags))}.py"
    (tmp_path / file).write_text(OWN_CODE)
    (tmp_path / "x.csv").write_text("x\n" + "\n".join(str(math.sin(n)) for n in range(40)))
    options = ["--check", f"{file}:tail", "--json", "r.json", "--junit", "r.xml", *flags]

    done = seatrial("causality", f"{file}:doubled", "x.csv", *options)

    assert done.exit_code == code, done.output
    report = Report.load("r.json")
    assert report.status == report["tail"].status == status
    assert status != "waived" or report["tail"].waiver.status == "inconclusive"
    assert ElementTree.parse("r.xml").find(f".//testcase[@name='tail']/{tag}") is not None
