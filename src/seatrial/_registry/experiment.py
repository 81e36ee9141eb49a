"""Save, find, load and delete documents: one MLflow run for each registration.

A run counts only once it is finished and a tag names its document. Both happen after the
document is whole, so a process that dies while saving leaves nothing to list or to load.
"""

import datetime
import difflib
import hashlib
import json
import re
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from seatrial import _json
from seatrial._json import Document
from seatrial._registry import store as stores
from seatrial._registry.entry import LONGEST_TAG, Entry, headline_figures, summarise, visible_tags
from seatrial._registry.names import name_hash, require_name
from seatrial._registry.store import Store
from seatrial._render.words import printable

REPORTS = "seatrial"

_NAME_TAG = "seatrial.name_hash"
_ENTRY_TAG = "seatrial.entry"
_LONGEST_RUN_NAME = 250
_PAGE = 10_000
_DEFAULT_EXPERIMENT_ID = "0"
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
        with stores.connect(write=True) as store:
            client = store.client
            run = (
                client.create_run(self._create(store), run_name=_run_name(name))
                if replacing is None
                else client.get_run(replacing.run_id)
            )
            run_id = str(run.info.run_id)
            file = _attach(store, run, document["kind"], text)
            entry = _json.dumps({**summary, "file": file})
            if len(entry) > LONGEST_TAG:
                entry = _json.dumps({"see": _attach(store, run, "entry", entry)})
            # MLflow cannot delete a metric, so those of a replaced result are blanked.
            figures = dict.fromkeys(run.data.metrics, float("nan")) | figures
            _log(client, run_id, figures, visible_tags(summary))
            _log(client, run_id, {}, {_NAME_TAG: name_hash(name), _ENTRY_TAG: entry})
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
        with stores.connect() as store:
            content = store.read(entry.run_id, entry.location, entry.file)
        return _json.loads(content, source=f"Run {entry.run_id} of {entry.name!r}")

    def delete(self, entry: Entry) -> None:
        """Mark a run as deleted. It stays in the store until MLflow collects its garbage."""
        with stores.connect(write=True) as store:
            store.client.delete_run(entry.run_id)

    def say_empty(self, name: str | None) -> str:
        """Word the absence of a name, or of any run at all."""
        names = set() if name is None else {entry.name for entry in self.entries()}
        close = difflib.get_close_matches(name or "", names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        named = "" if name is None else f"as {name!r} "
        return f"Nothing is registered {named}{self._where()}.{hint}"

    def _where(self) -> str:
        suite = "" if self.name == REPORTS else f"for the suite {self.name!r} "
        return f"{suite}in {stores.address()}"

    def _search(
        self, name: str | None, run_id: str | None = None, *, most: int | None = None
    ) -> list[Entry]:
        # Nothing of the user's reaches the filter but a hash, and an id of letters and digits.
        conditions = ["attributes.status = 'FINISHED'", f"tags.`{_ENTRY_TAG}` != ''"]
        if name is not None:
            require_name(name)
            conditions.append(f"tags.`{_NAME_TAG}` = '{name_hash(name)}'")
        if run_id is not None:
            if not re.fullmatch("[0-9A-Za-z]+", run_id):
                return []
            conditions.append(f"attributes.run_id = '{run_id}'")
        if not stores.exists():
            return []
        with stores.connect() as store:
            experiment = store.client.get_experiment_by_name(self.name)
            if experiment is None or experiment.lifecycle_stage != "active":
                return []
            query = {
                "experiment_ids": [experiment.experiment_id],
                "filter_string": " AND ".join(conditions),
                "order_by": ["attributes.end_time DESC"],
            }
            search = store.client.search_runs
            runs = search(**query, max_results=most) if most else _every(search, **query)
            # A run that is registered between two pages pushes another onto both.
            return [_entry(store, run) for run in {run.info.run_id: run for run in runs}.values()]

    def _create(self, store: Store) -> str:
        """Return the experiment's id, creating or restoring it if need be."""
        from mlflow.exceptions import MlflowException

        experiment = store.client.get_experiment_by_name(self.name)
        if experiment is None:
            location = store.local and store.local.documents.as_uri()
            try:
                return str(store.client.create_experiment(self.name, artifact_location=location))
            except MlflowException:
                # On a server, another process may have been quicker.
                if (experiment := store.client.get_experiment_by_name(self.name)) is None:
                    raise
        if experiment.lifecycle_stage != "active":
            _restore(store.client, experiment)
        return str(experiment.experiment_id)


def list_experiments() -> list[tuple[str, str, datetime.datetime]]:
    """Return the name, id and time of creation of each experiment, newest first."""
    if not stores.exists():
        return []
    with stores.connect() as store:
        return [
            (each.name, each.experiment_id, _moment(each.creation_time or 0))
            for each in _every(store.client.search_experiments, order_by=["creation_time DESC"])
            # MLflow makes this one by itself.
            if each.experiment_id != _DEFAULT_EXPERIMENT_ID
            or store.client.search_runs([each.experiment_id], max_results=1)
        ]


def _every(search: Callable[..., Any], **query: Any) -> Iterator[Any]:
    """Follow a search through all of its pages."""
    token = None
    while True:
        page = search(**query, max_results=_PAGE, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _restore(client: Any, experiment: Any) -> None:
    """Bring back a deleted experiment, whose name cannot be reused, but not its runs."""
    from mlflow.entities import ViewType

    ids = [experiment.experiment_id]
    deleted = list(
        _every(client.search_runs, experiment_ids=ids, run_view_type=ViewType.DELETED_ONLY)
    )
    client.restore_experiment(experiment.experiment_id)
    for run in deleted:
        client.delete_run(run.info.run_id)
    warnings.warn(
        f"The experiment {experiment.name!r} had been deleted, and is now restored. "
        "Its earlier runs stay deleted.",
        stacklevel=2,
    )


def _attach(store: Store, run: Any, stem: str, text: str) -> str:
    """Store a file under a name that its content gives, so that it overwrites no other."""
    file = f"{stem}-{hashlib.sha256(text.encode()).hexdigest()[:12]}.json"
    store.write(run.info.run_id, run.info.artifact_uri, file, text)
    return file


def _log(client: Any, run_id: str, figures: Mapping[str, float], tags: Mapping[str, str]) -> None:
    from mlflow.entities import Metric, RunTag

    now = time.time_ns() // 1_000_000
    client.log_batch(
        run_id,
        metrics=[Metric(key, value, now, step=0) for key, value in figures.items()],
        tags=[RunTag(key, value) for key, value in tags.items()],
        synchronous=True,
    )


def _entry(store: Store, run: Any) -> Entry:
    run_id, location = run.info.run_id, run.info.artifact_uri
    try:
        summary = json.loads(run.data.tags[_ENTRY_TAG])
        if "see" in summary:
            summary = json.loads(store.read(run_id, location, summary["see"]))
        # A later release may add fields, and its runs must still be listed.
        known = {key: _json.decode(value) for key, value in summary.items() if key in _FIELDS}
        return Entry(run_id, _moment(run.info.end_time), location=location, **known)
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(
            f"The tag {_ENTRY_TAG} of run {run_id} in {stores.address()} is damaged. "
            "Mend or delete that run in MLflow."
        ) from error


def _run_name(name: str) -> str:
    return printable(name)[:_LONGEST_RUN_NAME]


def _moment(milliseconds: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(milliseconds / 1000, datetime.UTC)
