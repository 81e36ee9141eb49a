"""Registered runs as one page that needs no network and no scripts."""

from collections.abc import Mapping, Sequence
from typing import Any

from seatrial import _words as words
from seatrial._folders import Folders
from seatrial._json import Document, decode
from seatrial._progress import track
from seatrial._registry.entry import Entry
from seatrial._registry.experiment import REPORTS, Experiment
from seatrial._render import page

_DIGITS = 5
_MOST_COLUMNS = 10
_LONGEST_ARGUMENT = 300


def export_page(experiment: Experiment, entries: Sequence[Entry]) -> str:
    """Return a page with a table of contents, and each run's tables and figures.

    `entries` come newest first. Names appear in the order in which they were first registered,
    each with its latest run on top.
    """
    by_name: dict[str, list[Entry]] = {}
    for entry in reversed(entries):
        by_name.setdefault(entry.name, []).insert(0, entry)
    ordered = [entry for runs in by_name.values() for entry in runs]
    # Runs of release 0.1 name folders, and this page is a new document.
    documents = [Folders().hide(experiment.load(entry)) for entry in track(ordered, "Loading")]
    sections = [
        {"entry": entry, "superseded": entry is not by_name[entry.name][0], **_contents(document)}
        for entry, document in zip(ordered, documents, strict=True)
    ]
    reports = [document for document in documents if document["kind"] == "report"]
    return page.render(
        "export.html.j2",
        title="Registered verdicts" if experiment.name == REPORTS else experiment.name,
        sections=sections,
        stored=reports[0] if len(reports) == 1 else reports,
    )


def _contents(document: Document) -> dict[str, Any]:
    if document["kind"] == "report":
        return {"report": decode(document)}
    table = decode(document["table"])
    tables = table if isinstance(table, Mapping) else {None: table}
    return {
        "report": None,
        "inputs": {name: _brief(value) for name, value in decode(document["inputs"]).items()},
        "notes": decode(document["notes"]),
        "tables": [
            (name if place == 0 else None, _as_html(part))
            for name, each in tables.items()
            if each is not None
            for place, part in enumerate(_narrowed(each))
        ],
        "charts": list(decode(document["options"]).items()),
    }


def _brief(argument: Any) -> str:
    text = " ".join(repr(argument).split())
    return text if len(text) <= _LONGEST_ARGUMENT else f"{text[:_LONGEST_ARGUMENT]}…"


def _narrowed(table: Any) -> list[Any]:
    """Part a comparison that is too wide for a sheet of paper into one table for each model."""
    import pandas as pd

    frame = pd.DataFrame(table)
    if frame.columns.nlevels == 1 or frame.shape[1] <= _MOST_COLUMNS:
        return [frame]
    return [frame[[model]] for model in frame.columns.unique(level=0)]


def _as_html(frame: Any) -> Any:
    """Return a whole table as markup, in which pandas has escaped every label and cell."""
    import pandas as pd
    from markupsafe import Markup

    # A cell that holds a list would otherwise be cut short.
    with pd.option_context("display.max_seq_items", None):
        markup = frame.to_html(
            border=0, escape=True, na_rep="–", float_format=lambda x: words.number(x, _DIGITS)
        )
    return Markup(words.printable(markup))
