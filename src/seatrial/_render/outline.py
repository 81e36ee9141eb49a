"""Where on a report's page each check stands, and under what title."""

from typing import NamedTuple

from seatrial._json import Document
from seatrial._render.summary import ordered_checks
from seatrial._render.tables import as_records

# What a reader who knows the field would look for. A check's own name stands beside its title.
_MODEL_TITLES = {
    "beats_baseline": "Predictive power",
    "overfit": "Overfitting",
    "calibration": "Calibration",
    "grades": "Rating grades",
    "challenger": "Challenger models",
    "monotonicity": "Monotonicity",
    "weak_slices": "Segment performance",
    "robustness": "Sensitivity to noise",
    "coverage": "Prediction intervals",
    "fairness": "Fairness",
    "drift": "Population stability (PSI)",
    "score_drift": "Score stability (PSI)",
    "feature_drift": "Feature stability (PSI)",
    "concept_drift": "Concept drift",
    "stability": "Stability over time",
    "data_quality": "Data quality",
    "discrimination": "Discrimination",
    "target_leakage": "Target leakage",
    "train_test_overlap": "Train and test overlap",
    "identifier_feature": "Identifiers as inputs",
    "deterministic": "Reproducibility",
}
_TITLES = {"model": _MODEL_TITLES, "monitor": _MODEL_TITLES}
_QUIET = ("pass", "skip")


class PagePart(NamedTuple):
    """A section of the page, with the checks that it shows in full."""

    title: str
    checks: list[Document]
    text: str = ""
    charts: Document = {}  # noqa: RUF012
    tables: Document = {}  # noqa: RUF012
    lead: bool = False


class Outline(NamedTuple):
    """A report's parts, and its checks by what a reader must do about them, worst first."""

    parts: list[PagePart]
    alarms: list[Document]
    passed: list[Document]
    skipped: list[Document]


def outline(report: Document) -> Outline:
    """Lay out a decoded report. Each check gains a `title`, a `number` and whether it is `told`."""
    titles = _TITLES.get(report["subject"], {})
    checks = [
        {**check, "title": titles.get(check["name"], check["name"]), "number": n, "told": False}
        for n, check in enumerate(ordered_checks(report), start=1)
    ]

    def tell(wanted: list[Document]) -> list[Document]:
        fresh = [check for check in wanted if not check["told"]]
        for check in fresh:
            check["told"] = True
        return fresh

    telling = {check["name"]: check for check in checks if _has_evidence(check)}
    parts = []
    # The registry exports documents as they were stored, and format 1 has no sections.
    for section in report.get("sections", ()):
        own = tell([telling[name] for name in section["checks"] if name in telling])
        if own or section["text"] or section["charts"] or section["tables"]:
            parts.append(PagePart(**{**section, "checks": own}))
    alarms = [check for check in checks if check["status"] not in _QUIET]
    if others := tell(alarms):
        parts.append(
            PagePart("Findings" if len(others) == len(alarms) else "Other findings", others)
        )
    passed, skipped = ([each for each in checks if each["status"] == s] for s in _QUIET)
    return Outline(parts, alarms, passed, skipped)


def _has_evidence(check: Document) -> bool:
    table = as_records(check["evidence"].get("table"))
    return check["status"] not in _QUIET or bool(check["charts"] or table)
