"""A report as JUnit XML, for CI systems."""

from xml.etree import ElementTree

from seatrial._json import Document
from seatrial._render.summary import reasons, waivers
from seatrial._render.words import printable


def as_junit(report: Document, *, strict: bool = False) -> str:
    """Return one test case per check. With `strict`, a warning is a failure."""
    tags = {"error": "error", "fail": "failure", "skip": "skipped", "waived": "skipped"}
    if strict:
        tags["warn"] = "failure"
    outcomes = [
        (check["name"], check["status"], "\n".join([check["detail"], *waivers(check)]))
        for check in report["checks"]
    ]
    if all(status == "skip" for _, status, _ in outcomes):
        # A file of skips alone would turn the build green.
        outcomes.append(("verdict", "error", reasons(report)))

    title = printable(f"{report['subject']}.{report['name']}")
    root = ElementTree.Element("testsuites", name="seatrial")
    suite = ElementTree.SubElement(root, "testsuite", name=title, tests=str(len(outcomes)))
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
