import dataclasses
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import altair
import numpy as np
import pandas as pd
import pytest

from seatrial import Check, Estimate, Finding, Report, Section, Status, _render
from seatrial import _words as words
from seatrial._render import charts, draw
from seatrial._verdict import Declaration, Summary, Trial

MARKUP = "</script><b>x"
AWKWARD = f'{MARKUP} & "q" [/b] a.b \x1b[2J\x00'


@pytest.fixture(scope="module")
def report():
    chart = charts.forest(
        [AWKWARD], [1], [0], [2], title=AWKWARD, value_title=AWKWARD, rules={AWKWARD: 1}
    )
    heat = charts.heatmap(
        [MARKUP], ["y"], [1], title="t", x_title="x", y_title="y", value_title="v"
    )
    findings = [
        Finding(key, Status.FAIL, f"{key} moved", 0.3, (0.2, np.inf), 0.25)
        for key in (AWKWARD, "b")
    ]
    evidence = {"table": [{AWKWARD: AWKWARD}], "explore": AWKWARD, "gap": np.nan}
    checks = [
        Check("calm", Status.PASS, "Fine.", charts={"a": heat, "b": heat}, blind_spot="Rare rows."),
        Check("absent", Status.SKIP, "No data."),
        Check("slight", Status.WARN, "Slight."),
        Check("drift", Status.PASS, "", evidence=evidence, charts={AWKWARD: chart}).with_findings(
            findings
        ),
        Check("broken", Status.ERROR, AWKWARD),
    ]
    trial = Trial(
        "model",
        [Declaration(check.name, keys=["b"]) for check in checks],
        waive={"drift:b": AWKWARD},
    )
    return trial.report(checks, Summary(AWKWARD, {AWKWARD: {AWKWARD: [AWKWARD]}}, [AWKWARD]))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.ids, self.links, self.text = [], [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.ids += [value for name, value in attributes if name == "id"]
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_page_keeps_text_as_text_and_needs_nothing_else(report):
    page = Page(_render.as_page(report.to_dict(), report.to_dict()))

    assert "b" not in page.tags
    assert page.tags.count("script") == 1
    assert page.tags.count("svg") == 6
    assert f"{MARKUP} &" in page.text
    assert "\x1b" not in page.text
    assert len(set(page.ids)) == len(page.ids)
    assert {link.removeprefix("#") for link in page.links} <= {*page.ids, "data:,"}


def test_a_page_opens_on_the_worst_and_embeds_the_results(report):
    html = _render.as_page(report.to_dict())
    embedded = re.search(r'id="seatrial-results">(.*)</script>', html)[1]

    assert re.findall(r'class="badge (\w+)"', html)[:4] == ["error", "fail", "warn", "pass"]
    assert json.loads(embedded) == report.to_dict()
    for heading in ("What was not tested", "Rare rows.", "Waived for b (was fail)", "Sign-off"):
        assert heading in html


def test_the_first_screen_names_what_was_not_tested_and_long_provenance_stays_whole(report):
    wall = ", ".join(f"parameter_{k}" for k in range(60))
    stored = dataclasses.replace(report, provenance={"model": wall}).to_dict()

    first, _, rest = _render.as_page(stored).partition("<script")[0].partition(">Contents<")

    skipped = [check.name for check in report if check.status == "skip"]
    assert skipped
    assert all(name in first.partition("Not tested: ")[2] for name in skipped)
    assert f"</summary>{wall}</details>" in rest


def test_sections_are_stored_and_take_in_the_checks_that_they_name(report):
    curve = charts.line([0, 1], [0, 1], title="t", x_title="x", y_title="y")
    years = pd.DataFrame({"state": ["warn"], MARKUP: [MARKUP]}, pd.Index(["FY24"], name="year"))
    sections = [
        Section("Later", MARKUP, tables={MARKUP: years}, checks=["drift", "unknown"]),
        Section("First", charts={"curve": {**curve, "width": charts.WIDE}}, lead=True),
        Section("Empty", checks=["absent"]),
    ]
    figures = {"metrics": {"auc": Estimate(0.7, (0.6, 0.8))}}
    figures["metrics_of"] = {"train": {"auc": Estimate(0.91234)}}
    described = dataclasses.replace(report, sections=sections, **figures)

    stored = Report.from_dict(json.loads(_render.as_json(described.to_dict())))
    html = _render.as_page(stored.to_dict()).partition("<script")[0]
    page = Page(html)

    assert (stored.sections, stored.metrics_of) == (described.sections, described.metrics_of)
    assert stored.sections[0].tables[MARKUP] == [{"year": "FY24", "state": "warn", MARKUP: MARKUP}]
    order = ["train 0.91<", ">First<", ">Contents<", "FY24", "To dig further", "findings</h2>"]
    assert sorted(order, key=html.index) == order
    assert html.count("To dig further") == 1
    assert "Empty" not in html
    assert "b" not in page.tags
    assert {link.removeprefix("#") for link in page.links} <= {*page.ids, "data:,"}


def test_a_stored_report_draws_like_a_fresh_one(report):
    stored = Report.from_dict(json.loads(_render.as_json(report.to_dict())))

    assert stored._repr_html_() == report._repr_html_()
    assert "b" not in Page(stored._repr_html_()).tags
    assert str(stored) == str(report)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_markup_in_a_name_as_text(report, tmp_path):
    report.save(tmp_path / "r.html")
    flags = ["headless", "no-first-run", "dump-dom", "disable-gpu", "disable-quic", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]

    dom = subprocess.run(
        [*command, (tmp_path / "r.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout

    assert "&lt;/script&gt;&lt;b&gt;x" in dom
    assert "b" not in Page(dom).tags


def test_text_cannot_drive_a_terminal(report):
    assert "\x1b" not in str(report)
    assert r"[/b] a.b \x1b[2J\x00" in str(report)
    assert max(map(len, _render.as_text(report.to_dict(), width=60).splitlines()[1:-1])) <= 60


def test_text_cannot_pass_for_a_line_of_the_verdict():
    forged = "x\nPASS    drift"
    report = Report("model", forged, (Check(forged, "fail", forged),), {"notes": [forged]})

    assert not re.search("^PASS", str(report), re.M)


@pytest.mark.parametrize(("strict", "failures"), [(False, "1"), (True, "2")])
def test_junit_is_well_formed_and_counts_each_outcome(report, strict, failures):
    [suite] = ElementTree.fromstring(_render.as_junit(report.to_dict(), strict=strict))

    assert [suite.get(key) for key in ("tests", "errors", "failures", "skipped")] == [
        "5",
        "1",
        failures,
        "1",
    ]
    assert MARKUP in suite.find("testcase[@name='drift']/failure").text


def test_junit_with_only_skips_is_not_green():
    document = Report("model", "m", (Check("a", Status.SKIP, ""),)).to_dict()

    assert ElementTree.fromstring(_render.as_junit(document))[0].get("errors") == "1"


TITLES = {"title": "t", "x_title": "x", "y_title": "y"}
DATES = pd.date_range("2024-01-01", periods=2)


@pytest.mark.parametrize(
    "chart",
    [
        charts.bar(
            "ab",
            [1, np.nan],
            series="st",
            title="t",
            label_title="l",
            value_title="v",
            rules={"r": 1},
        ),
        charts.line(
            DATES, [1, 2], band=([0, 1], [2, 3]), rules={"r": 1, "never": np.inf}, **TITLES
        ),
        charts.line(np.array([1, 10]), [1, 2], series="aa", log_x=True, log_y=True, **TITLES),
        charts.scatter(DATES.to_numpy(), np.float32([1, np.inf]), **TITLES),
        charts.heatmap("ab", "cd", [-1, 1], value_title="v", diverging=True, **TITLES),
        charts.forest(
            "ab", [1, 2], [0, 1], [2, np.inf], title="t", value_title="v", statuses=["fail", "pass"]
        ),
    ],
)
def test_charts_are_valid_vega_lite_and_strict_json(chart):
    altair.LayerChart.validate(json.loads(json.dumps(chart, allow_nan=False)))

    assert ElementTree.fromstring(draw.as_svg(chart)).tag.endswith("svg")


@pytest.mark.parametrize(
    ("value", "interval", "text"),
    [
        (1234.5, (1100, 1400), "1,234 (1,100 to 1,400)"),
        (-0.0001, (-0.2, 0.2), "0.00 (-0.20 to 0.20)"),
        (0.5, (0.1, np.inf), "0.5 (0.1 to inf)"),
        (np.nan, None, "nan"),
    ],
)
def test_an_estimate_is_rounded_to_what_its_interval_supports(value, interval, text):
    assert words.estimate(value, interval) == text
