"""Find experiments, and the runs that hold a whole document.

A database's tables are read directly. MLflow's client cannot open one without being free to change
it, nor one of another version at all, and it loads every metric of every run.
So the client is used only for stores that are not databases.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from seatrial._registry import store
from seatrial._registry.names import name_hash

NAME_TAG = "seatrial.name_hash"
ENTRY_TAG = "seatrial.entry"
_PAGE = 10_000

_DEFAULT_EXPERIMENT_ID = "0"


class Found(NamedTuple):
    """A run's id, its end in milliseconds, the address of its artifacts, and its `ENTRY_TAG`."""

    run_id: str
    ended: int
    location: str
    entry: str


class RunQuery(NamedTuple):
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
        return self._in_tables() if store.is_database() else self._through_mlflow()

    def _in_tables(self) -> list[Found]:
        from sqlalchemy import select

        experiments, runs, tags = _tables()
        entry, named = tags.alias(), tags.alias()
        statement = (
            select(runs.c.run_uuid, runs.c.end_time, runs.c.artifact_uri, entry.c.value)
            .join_from(runs, experiments, experiments.c.experiment_id == runs.c.experiment_id)
            .join(entry, (entry.c.run_uuid == runs.c.run_uuid) & (entry.c.key == ENTRY_TAG))
            .join(named, (named.c.run_uuid == runs.c.run_uuid) & (named.c.key == NAME_TAG))
            .where(experiments.c.name == self.experiment, experiments.c.lifecycle_stage == "active")
            .where(runs.c.status == "FINISHED", runs.c.lifecycle_stage == "active")
            .order_by(runs.c.end_time.desc(), runs.c.start_time.desc(), runs.c.run_uuid)
            .limit(self.most)
        )
        if self.name is not None:
            statement = statement.where(named.c.value == name_hash(self.name))
        if self.run_id is not None:
            statement = statement.where(runs.c.run_uuid == self.run_id)
        return [Found(*row) for row in store.query(statement)]

    def _through_mlflow(self) -> list[Found]:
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


def experiments() -> list[tuple[str, str, int]]:
    """Return the name, id and time of creation of each experiment, newest first."""
    if not store.exists():
        return []
    if store.is_database():
        found, default_is_used = _experiments_in_tables()
    else:
        with store.connect() as client:
            found = [
                (each.name, each.experiment_id, each.creation_time or 0)
                for each in every_page(client.search_experiments)
            ]
            default = [each[1] for each in found if each[1] == _DEFAULT_EXPERIMENT_ID]
            default_is_used = bool(default and client.search_runs(default, max_results=1))
    # MLflow makes this one by itself.
    found = [each for each in found if default_is_used or each[1] != _DEFAULT_EXPERIMENT_ID]
    return sorted(found, key=lambda each: -each[2])


def local_experiments() -> list[str]:
    """Name the experiments of a local store that hold a run. A server's may be anybody's."""
    if store.local_store() is None:
        return []
    return sorted(name for name, _, _ in experiments() if RunQuery(name, most=1).run())


def _experiments_in_tables() -> tuple[list[tuple[str, str, int]], bool]:
    from sqlalchemy import select, text

    table, runs, _ = _tables()
    # Every column, since early schemas have no time of creation.
    active = select(text("*")).select_from(table).where(table.c.lifecycle_stage == "active")
    found = [
        (row.name, str(row.experiment_id), getattr(row, "creation_time", None) or 0)
        for row in store.query(active)
    ]
    in_default = select(runs.c.run_uuid).where(
        runs.c.experiment_id == int(_DEFAULT_EXPERIMENT_ID), runs.c.lifecycle_stage == "active"
    )
    return found, bool(store.query(in_default.limit(1)))


def _tables() -> list[Any]:
    from sqlalchemy import column, table

    columns = {
        "experiments": "experiment_id name lifecycle_stage",
        "runs": "run_uuid experiment_id status lifecycle_stage start_time end_time artifact_uri",
        "tags": "run_uuid key value",
    }
    return [table(name, *map(column, names.split())) for name, names in columns.items()]


def every_page(search: Callable[..., Any], **query: Any) -> Iterator[Any]:
    """Follow one of MLflow's searches to its end."""
    token = None
    while True:
        page = search(**query, max_results=_PAGE, page_token=token)
        yield from page
        if not (token := page.token):
            return
