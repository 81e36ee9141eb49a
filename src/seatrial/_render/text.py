"""A report as plain text."""

import textwrap
from collections.abc import Callable

from seatrial._json import Document, decode
from seatrial._render.headlines import headlines
from seatrial._render.summary import ordered_checks, reasons, waivers
from seatrial._words import one_line, printable

_NARROWEST_BADGE = len("WAIVED")


def as_text(
    report: Document,
    *,
    alarms_only: bool = False,
    width: int | None = None,
    paint: Callable[[str, str], str] = lambda text, status: text,
) -> str:
    """Return the verdict and its headline figures, then each check, worst first.

    Lines wrap only at a given `width`, so that a log can be searched for a whole phrase.
    """
    indent = " " * (
        2 + max([_NARROWEST_BADGE, *(len(each["status"]) for each in report["checks"])])
    )

    def badge(status: str) -> str:
        return paint(status.upper().ljust(len(indent)), status)

    def paragraph(text: str) -> str:
        lines = printable(text).splitlines()
        if width is not None:
            lines = [part for line in lines for part in textwrap.wrap(line, width - len(indent))]
        return textwrap.indent("\n".join(lines), indent)

    lines = [badge(report["status"]) + one_line(f"{report['subject']} {report['name']}")]
    lines += [paragraph(reasons(report)), ""]
    if report["subject"] == "monitor":  # Its figures are one period's, and the scope says which.
        lines.append(paragraph(one_line(report["provenance"]["scope"])))
    if figures := headlines(decode(report["metrics"]), decode(report.get("metrics_of"))):
        for label, value, interval, beside in figures:
            span = interval and f" (95% interval {interval})"
            lines.append(paragraph(one_line("; ".join([f"{label}: {value}{span}", *beside]))))
        lines.append("")
    for check in ordered_checks(report):
        if not (alarms_only and check["status"] in ("pass", "skip")):
            lines.append(badge(check["status"]) + one_line(check["name"]))
            lines += [paragraph(text) for text in [check["detail"], *waivers(check)] if text]
    if notes := report["provenance"].get("notes"):
        lines += ["", *(f"Note: {one_line(note)}" for note in notes)]
    return "\n".join(lines).rstrip()
