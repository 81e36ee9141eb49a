"""Save, find, load and delete documents: one MLflow run for each registration.

A run counts only once it is finished and a tag names its document. Both happen after the
document is whole, so a process that dies while saving leaves nothing to list or to load.
"""

import datetime
import difflib
import json
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from seatrial import _json
from seatrial._json import Document, encode
from seatrial._registry import documents, store
from seatrial._registry.entry import LONGEST_TAG, Entry, headline_figures, summarise, visible_tags
from seatrial._registry.names import name_hash, require_name
from seatrial._registry.search import (
    ENTRY_TAG,
    NAME_TAG,
    Found,
    RunQuery,
    every_page,
    experiments,
    local_experiments,
)
from seatrial._words import listing, printable

REPORTS = "seatrial"

_LONGEST_RUN_NAME = 250
_FIELDS = frozenset(each.name for each in fields(Entry))


@dataclass(frozen=True)
class Experiment:
    """The runs of one suite, or of `REPORTS`, in the store that the environment names."""

    name: str

    def __post_init__(self) -> None:
        require_name(self.name, argument="The suite's name")

    def save(
        self,
        name: str,
        document: Document,
        *,
        description: str | None = None,
        tags: Mapping[Any, Any] | None = None,
        replacing: Entry | None = None,
    ) -> str:
        """Register a document in a new run, or in place of another, and return the run's id."""
        require_name(name)
        summary = summarise(name, document, description, tags)
        text, figures = _json.dumps(document), headline_figures(document)
        # Refuse now what could never be loaded.
        _json.loads(text, source=f"The {document['kind']}")
        with store.connect() as client:
            run = (
                client.create_run(self._create(client), run_name=_run_name(name))
                if replacing is None
                else client.get_run(replacing.run_id)
            )
            run_id = str(run.info.run_id)
            file = documents.attach(client, run, document["kind"], text)
            entry = _json.dumps({**summary, "file": file})
            if len(entry) > LONGEST_TAG:
                entry = _json.dumps({"see": documents.attach(client, run, "entry", entry)})
            # MLflow cannot delete a metric, so those of a replaced result are blanked.
            figures = dict.fromkeys(run.data.metrics, float("nan")) | figures
            visible = visible_tags(summary)
            for key in (_tags_of(replacing) - visible.keys()) & run.data.tags.keys():
                client.delete_tag(run_id, key)
            _log(client, run_id, figures, visible)
            _log(client, run_id, {}, {NAME_TAG: name_hash(name), ENTRY_TAG: entry})
            if run.info.run_name != _run_name(name):
                client.update_run(run_id, name=_run_name(name))
            client.set_terminated(run_id)
        return run_id

    def entries(self, name: str | None = None) -> list[Entry]:
        """Return every run, or those of one name, newest first."""
        return self._search(name)

    def find(self, name: str | None, run_id: str | None = None) -> Entry:
        """Return the run with this id, or else the latest of this name."""
        if not isinstance(run_id, str | None):
            raise TypeError(f"run_id must be text, not {type(run_id).__name__}.")
        if found := self._search(name, run_id, most=1):
            return found[0]
        if run_id is None:
            raise ValueError(self.say_empty(name))
        if other := self._search(None, run_id):
            raise ValueError(f"Run {run_id} is registered as {other[0].name!r}, not as {name!r}.")
        raise ValueError(f"No run {run_id!r} is registered {self._where()}.")

    def load(self, entry: Entry) -> Document:
        """Return the document that a run holds."""
        content = documents.read(entry.run_id, entry.location, entry.file)
        return _json.loads(content, source=f"Run {entry.run_id} of {entry.name!r}")

    def delete(self, entry: Entry) -> None:
        """Mark a run as deleted. It stays in the store until MLflow collects its garbage."""
        with store.connect() as client:
            client.delete_run(entry.run_id)

    def say_empty(self, name: str | None) -> str:
        """Word the absence of a name, or of any run at all."""
        names = set() if name is None else {entry.name for entry in self.entries()}
        close = difflib.get_close_matches(name or "", names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else self._say_elsewhere()
        named = "" if name is None else f"as {name!r} "
        return f"Nothing is registered {named}{self._where()}.{hint}"

    def _say_elsewhere(self) -> str:
        others = [repr(name) for name in local_experiments() if name not in (self.name, REPORTS)]
        if not others:
            return ""
        return f" Other suites there: {listing(others)}. Commands take one as --suite NAME."

    def _where(self) -> str:
        suite = "" if self.name == REPORTS else f"for the suite {self.name!r} "
        return f"{suite}in {store.address()}"

    def _search(
        self, name: str | None, run_id: str | None = None, *, most: int | None = None
    ) -> list[Entry]:
        if name is not None:
            require_name(name)
        return [_entry(found) for found in RunQuery(self.name, name, run_id, most).run()]

    def _create(self, client: Any) -> str:
        """Return the experiment's id, creating or restoring it if need be."""
        from mlflow.exceptions import MlflowException

        experiment = client.get_experiment_by_name(self.name)
        if experiment is None:
            local = store.local_store()
            location = local and local.documents.as_uri()
            try:
                return str(client.create_experiment(self.name, artifact_location=location))
            except MlflowException:
                # On a server, another process may have been quicker.
                if (experiment := client.get_experiment_by_name(self.name)) is None:
                    raise
        if experiment.lifecycle_stage != "active":
            _restore(client, experiment)
        return str(experiment.experiment_id)


def list_experiments() -> list[tuple[str, str, datetime.datetime]]:
    """Return the name, id and time of creation of each experiment, newest first."""
    return [(name, key, _moment(created)) for name, key, created in experiments()]


def _restore(client: Any, experiment: Any) -> None:
    """Bring back a deleted experiment, whose name cannot be reused, but not its runs."""
    from mlflow.entities import ViewType

    ids = [experiment.experiment_id]
    deleted = list(
        every_page(client.search_runs, experiment_ids=ids, run_view_type=ViewType.DELETED_ONLY)
    )
    client.restore_experiment(experiment.experiment_id)
    for run in deleted:
        client.delete_run(run.info.run_id)
    warnings.warn(
        f"The experiment {experiment.name!r} had been deleted, and is now restored. "
        "Its earlier runs stay deleted.",
        stacklevel=2,
    )


def _tags_of(entry: Entry | None) -> set[str]:
    """Return the keys under which MLflow shows a run's tags, description and status."""
    return set() if entry is None else {*visible_tags(vars(entry) | {"tags": encode(entry.tags)})}


def _log(client: Any, run_id: str, figures: Mapping[str, float], tags: Mapping[str, str]) -> None:
    from mlflow.entities import Metric, RunTag

    now = time.time_ns() // 1_000_000
    client.log_batch(
        run_id,
        metrics=[Metric(key, value, now, step=0) for key, value in figures.items()],
        tags=[RunTag(key, value) for key, value in tags.items()],
        synchronous=True,
    )


def _entry(found: Found) -> Entry:
    run_id, location = found.run_id, found.location
    try:
        summary = json.loads(found.entry)
        if "see" in summary:
            summary = json.loads(documents.read(run_id, location, summary["see"]))
        # A later release may add fields, and its runs must still be listed.
        known = {key: _json.decode(value) for key, value in summary.items() if key in _FIELDS}
        return Entry(run_id, _moment(found.ended), location=location, **known)
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(
            f"The tag {ENTRY_TAG} of run {run_id} in {store.address()} is damaged. "
            "Mend or delete that run in MLflow."
        ) from error


def _run_name(name: str) -> str:
    return printable(name)[:_LONGEST_RUN_NAME]


def _moment(milliseconds: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(milliseconds / 1000, datetime.UTC)
