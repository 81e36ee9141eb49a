"""An earlier run's verdict must not stand in for that of a run which reached none."""

import json
from collections.abc import Callable
from pathlib import Path

from seatrial import _render
from seatrial._files import StrPath, write_whole
from seatrial._json import Document
from seatrial._verdict.check import Check, Status
from seatrial._verdict.report import Report

_UNFINISHED = "The trial began but reached no verdict. The log of the run says why."


def withdraw(path: StrPath, subject: str) -> None:
    """Replace a verdict that seatrial saved by an error in the same form. Leave any other file.

    Deleting it would lose its permissions, and CI would show no test where it should show an error.
    """
    # Reading a pipe or a device could wait for ever.
    if not Path(path).is_file():
        return
    content = Path(path).read_bytes()
    form: Callable[[Document], str]
    if _is_json_report(content):
        form = _render.as_json
    elif content.startswith(b"<?xml") and b'<testsuites name="seatrial"' in content[:200]:
        form = _render.as_junit
    elif content[:9].lower() == b"<!doctype" and b'id="seatrial-results"' in content:
        form = _render.as_page
    else:
        return
    unfinished = Report(subject, "unfinished", (Check("verdict", Status.ERROR, _UNFINISHED),))
    write_whole(path, form(unfinished.to_dict()))


def _is_json_report(content: bytes) -> bool:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return False
    is_report = isinstance(document, dict) and document.get("kind") == "report"
    return is_report and {"format", "checks", "provenance"} <= document.keys()
