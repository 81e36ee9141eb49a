"""Find the runs that hold a whole document."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from seatrial._registry import store
from seatrial._registry.local import LocalStore
from seatrial._registry.names import name_hash

NAME_TAG = "seatrial.name_hash"
ENTRY_TAG = "seatrial.entry"
_PAGE = 10_000

_QUERY = """
SELECT runs.run_uuid, runs.end_time, runs.artifact_uri, entry.value
FROM runs
JOIN experiments USING (experiment_id)
JOIN tags AS entry ON entry.run_uuid = runs.run_uuid AND entry.key = :entry_tag
JOIN tags AS hash ON hash.run_uuid = runs.run_uuid AND hash.key = :name_tag
WHERE experiments.name = :experiment AND experiments.lifecycle_stage = 'active'
  AND runs.status = 'FINISHED' AND runs.lifecycle_stage = 'active'
  AND (:hash IS NULL OR hash.value = :hash) AND (:run_id IS NULL OR runs.run_uuid = :run_id)
ORDER BY runs.end_time DESC, runs.start_time DESC, runs.run_uuid
LIMIT coalesce(:most, -1)
"""
_EXPERIMENTS_QUERY = """
SELECT DISTINCT experiments.name
FROM runs
JOIN experiments USING (experiment_id)
JOIN tags ON tags.run_uuid = runs.run_uuid AND tags.key = :entry_tag
WHERE experiments.lifecycle_stage = 'active' AND runs.lifecycle_stage = 'active'
ORDER BY experiments.name
"""


class Found(NamedTuple):
    """A run's id, its end in milliseconds, the address of its artifacts, and its `ENTRY_TAG`."""

    run_id: str
    ended: int
    location: str
    entry: str


class Search(NamedTuple):
    """Which runs of an experiment are wanted. None stands for any."""

    experiment: str
    name: str | None = None
    run_id: str | None = None
    most: int | None = None

    def run(self) -> list[Found]:
        """Return the runs, newest first."""
        # MLflow's filters cannot escape a quote, and no real id holds one.
        if self.run_id is not None and not re.fullmatch("[0-9A-Za-z]+", self.run_id):
            return []
        if not store.exists():
            return []
        local = store.local_store()
        return self.through_mlflow() if local is None else self.in_sqlite(local)

    def in_sqlite(self, local: LocalStore) -> list[Found]:
        """Read the tables directly. MLflow takes seconds to import, and loads every metric."""
        arguments = self._asdict() | {
            "hash": self.name and name_hash(self.name),
            "name_tag": NAME_TAG,
            "entry_tag": ENTRY_TAG,
        }
        return [Found(*row) for row in store.query(local, _QUERY, arguments)]

    def through_mlflow(self) -> list[Found]:
        conditions = ["attributes.status = 'FINISHED'", f"tags.`{ENTRY_TAG}` != ''"]
        if self.name is not None:
            conditions.append(f"tags.`{NAME_TAG}` = '{name_hash(self.name)}'")
        if self.run_id is not None:
            conditions.append(f"attributes.run_id = '{self.run_id}'")
        with store.connect() as client:
            experiment = client.get_experiment_by_name(self.experiment)
            if experiment is None or experiment.lifecycle_stage != "active":
                return []
            query = {
                "experiment_ids": [experiment.experiment_id],
                "filter_string": " AND ".join(conditions),
                "order_by": ["attributes.end_time DESC"],
            }
            runs = (
                every_page(client.search_runs, **query)
                if self.most is None
                else client.search_runs(**query, max_results=self.most)
            )
            found = [
                Found(info.run_id, info.end_time, info.artifact_uri, tags[ENTRY_TAG])
                for info, tags in ((run.info, run.data.tags) for run in runs)
            ]
        # A run that is registered between two pages pushes another onto both.
        return list(dict.fromkeys(found))


def local_experiments() -> list[str]:
    """Name the experiments of a local store that hold a run. A server's may be anybody's."""
    local = store.local_store()
    if local is None or not store.exists():
        return []
    return [name for (name,) in store.query(local, _EXPERIMENTS_QUERY, {"entry_tag": ENTRY_TAG})]


def every_page(search: Callable[..., Any], **query: Any) -> Iterator[Any]:
    """Follow one of MLflow's searches to its end."""
    token = None
    while True:
        page = search(**query, max_results=_PAGE, page_token=token)
        yield from page
        if not (token := page.token):
            return
