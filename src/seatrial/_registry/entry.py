"""One registration: its row in a listing, and what MLflow's own pages show of it."""

import datetime
import itertools
import math
import numbers
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from seatrial._json import Document, decode, encode
from seatrial._registry.names import with_legal_keys
from seatrial._words import printable

# The length of a tag that every database behind MLflow keeps whole.
LONGEST_TAG = 5000
_MOST_METRICS = 20


@dataclass(frozen=True)
class Entry:
    """A run that holds a whole report or result.

    Attributes
    ----------
    kind : {"report", "result"}
    test : str
        What was run: the kind of trial, such as "model", or the method that gave a result.
    on_trial : str
        A report's name, or a result's models.
    status : str or None
        A report's verdict.
    metrics : dict
        A report's headline figures, as its document holds them.
    file, location : str
        The name of the document, and the address of the run's artifacts.
    """

    run_id: str
    registered: datetime.datetime
    file: str
    location: str
    name: str
    kind: str
    test: str
    on_trial: str
    data: str | None
    status: str | None
    description: str | None
    tags: dict[Any, Any]
    metrics: Document = field(default_factory=dict)

    @property
    def when(self) -> str:
        return f"{self.registered:%Y-%m-%d %H:%M:%S}"


def summarise(
    name: str, document: Document, description: str | None, tags: Mapping[Any, Any] | None
) -> Document:
    """Return the fields of an `Entry` that MLflow does not supply, in JSON's own types."""
    if not isinstance(description, str | None):
        raise TypeError(f"description must be text, not {type(description).__name__}.")
    if not isinstance(tags, Mapping | None):
        raise TypeError(f"tags must be a mapping of names to values, not {type(tags).__name__}.")
    if document["kind"] == "report":
        test, on_trial = document["subject"], document["name"]
    else:
        test, model = document["func"] or document["key"], document["model"] or ""
        on_trial = ", ".join(map(str, model)) if isinstance(model, list) else model
    return {
        "name": name,
        "kind": document["kind"],
        "test": str(test),
        "on_trial": str(on_trial),
        "data": document.get("data"),
        "status": document.get("status"),
        "description": description,
        "tags": encode(tags or {}),
    } | ({"metrics": document["metrics"]} if document.get("metrics") else {})


def visible_tags(summary: Document) -> dict[str, str]:
    """Return tags for MLflow's pages and filters. They may be respelt or cut, so are never read."""
    users = with_legal_keys({str(key): value for key, value in decode(summary["tags"]).items()})
    # Nobody's tag may pass for a verdict, or for the tags by which runs are found.
    users = {re.sub(r"(?i)^seatrial\.", "_seatrial.", key): value for key, value in users.items()}
    own = {f"seatrial.{key}": summary[key] for key in ("test", "status") if summary[key]}
    if summary["description"] is not None:
        own["mlflow.note.content"] = summary["description"]
    return {key: printable(value)[:LONGEST_TAG] for key, value in (users | own).items()}


def headline_figures(document: Document) -> dict[str, float]:
    """Return a report's metrics, and the first few other figures of a report or a result."""
    if document["kind"] == "report":
        observed = {check["name"]: decode(check["observed"]) for check in document["checks"]}
        others = _scalars({"passed": int(document["passed"]), **observed})
    else:
        others = _table_cells(decode(document["table"]))
    # MLflow would store an infinity as the largest float.
    finite = ((key, value) for key, value in others if math.isfinite(value))
    figures = dict(itertools.islice(finite, _MOST_METRICS))
    taken = {"passed", *(check["name"] for check in document.get("checks", ()))}
    for name, figure in decode(document.get("metrics", {})).items():
        if math.isfinite(figure["value"]):
            figures[f"metrics/{name}" if name in taken else name] = figure["value"]
    return with_legal_keys(figures)


def _scalars(values: Mapping[Any, Any], *path: Any) -> Iterator[tuple[str, float]]:
    for label, value in values.items():
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            labels = [*(label if isinstance(label, tuple) else [label]), *path]
            words = [f"{each:g}" if isinstance(each, float) else str(each) for each in labels]
            yield "/".join(words), float(value)


def _table_cells(table: Any, *path: Any) -> Iterator[tuple[str, float]]:
    """Yield cells, top row first, named by their column and then their row."""
    if isinstance(table, Mapping):
        for name, inner in table.items():
            yield from _table_cells(inner, *path, name)
    elif hasattr(table, "columns"):
        top = table.head(_MOST_METRICS)
        # Where rows are merely numbered, their leading words say what they are about.
        numbered = top.index.dtype.kind == "i" and top.index.names == [None]
        for label, *cells in top.itertuples(name=None):
            words = list(itertools.takewhile(lambda cell: isinstance(cell, str), cells))
            if not words and not isinstance(label, str) and len(table) >= _MOST_METRICS:
                # The first points of a curve or a grid are no headline.
                return
            own = list(label) if isinstance(label, tuple) else [label]
            row = words if numbered and (words or len(table) == 1) else own
            yield from _scalars(dict(zip(top.columns, cells, strict=True)), *path, *row)
