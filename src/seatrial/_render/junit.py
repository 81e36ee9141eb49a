"""A report as JUnit XML, for CI systems."""

import hashlib
import json
from xml.etree import ElementTree

from seatrial._json import Document, decode
from seatrial._render.summary import reasons, waivers
from seatrial._words import printable

# Where the provenance of each subject describes the code on trial.
_CODE = ("model", "strategy", "function", "estimator")
_CASE = ("features", "options", "train", "test", "data")


def as_junit(report: Document, *, strict: bool = False) -> str:
    """Return one test case per check. With `strict`, what could be waived is a failure.

    An inconclusive check is otherwise skipped, so that it never counts as a pass.
    """
    tags = {"error": "error", "fail": "failure", "skip": "skipped", "waived": "skipped"}
    tags |= (
        {"warn": "failure", "inconclusive": "failure"} if strict else {"inconclusive": "skipped"}
    )
    outcomes = [
        (check["name"], check["status"], "\n".join([check["detail"], *waivers(check)]))
        for check in report["checks"]
    ]
    if all(status == "skip" for _, status, _ in outcomes):
        # A file of skips alone would turn the build green.
        outcomes.append(("verdict", "error", reasons(report)))

    title = printable(f"{report['subject']}.{report['name']}{_mark(report)}")
    root = ElementTree.Element("testsuites", name="seatrial")
    suite = ElementTree.SubElement(root, "testsuite", name=title, tests=str(len(outcomes)))
    _add_properties(suite, decode(report["metrics"]))
    for name, status, detail in outcomes:
        case = ElementTree.SubElement(suite, "testcase", classname=title, name=printable(name))
        message = printable(detail)
        if status in tags:
            ElementTree.SubElement(case, tags[status], type=status, message=message).text = message
        else:
            ElementTree.SubElement(case, "system-out").text = f"{status}: {message}"
    for attribute, tag in {"errors": "error", "failures": "failure", "skipped": "skipped"}.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_properties(suite: ElementTree.Element, metrics: Document) -> None:
    if not metrics:
        return
    properties = ElementTree.SubElement(suite, "properties")
    for name, figure in metrics.items():
        ends = zip((".low", ".high"), figure["interval"] or (), strict=False)
        for part, value in [("", figure["value"]), *ends]:
            ElementTree.SubElement(
                properties, "property", name=printable(name + part), value=repr(value)
            )


def _mark(report: Document) -> str:
    """Tell apart two trials of one class, as GitLab keeps only the first test of each name.

    It draws only on what the report stores anyway: a digest of an argument would give away a
    short password. Dates, versions and limits are left out, so that a trial keeps its history.
    """
    provenance = report["provenance"]
    if not any(key in provenance for key in _CODE):
        return ""
    identity = [provenance.get(key) for key in (*_CODE, *_CASE)]
    identity.append(provenance.get("source", {}).get("name"))
    # Outputs that differ at every call would give a new name at every run.
    if not any(map(_shows_randomness, report["checks"])):
        identity.append(provenance.get("judged"))
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode())
    return f"-{digest.hexdigest()[:8]}"


def _shows_randomness(check: Document) -> bool:
    name, evidence = check["name"], check["evidence"]
    if name == "deterministic":
        return bool(evidence.get("cause") == "repetition")
    if name == "causality":
        return any(fault["error"] == "NondeterminismError" for fault in evidence.get("faults", ()))
    return name == "determinism" and check["status"] in ("fail", "warn", "waived")
