"""The version of a database's tables, beside those that the installed MLflow knows."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from seatrial._addresses import show_address

PATIENCE_SECONDS = 300


@contextlib.contextmanager
def connected(uri: str) -> Iterator[Any]:
    """Yield a connection of SQLAlchemy's. MLflow's client would first migrate the database."""
    import sqlalchemy

    options = {"timeout": PATIENCE_SECONDS} if uri.startswith("sqlite") else {}
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool, connect_args=options)
    with engine.connect() as connection:
        yield connection


def make_first_tables(uri: str) -> None:
    """Make the tables from which migrations start, which an early MLflow 3 expects to find."""
    from mlflow.store.tracking.dbmodels.initial_models import Base

    with connected(uri) as connection, connection.begin():
        Base.metadata.create_all(connection)


def revision(connection: Any) -> str | None:
    """Return the version of the schema, or None if MLflow has yet to make its tables."""
    import sqlalchemy

    tables = set(sqlalchemy.inspect(connection).get_table_names())
    if {"alembic_version", "experiments"} <= tables:
        found = connection.scalar(sqlalchemy.text("SELECT version_num FROM alembic_version"))
        if found:
            return str(found)
    # A server's database may be shared with other programs, but a file is taken for a slip.
    if "experiments" in tables or (tables and connection.dialect.name == "sqlite"):
        place = connection.engine.url.database
        raise ValueError(f"{place} is a database, but not an MLflow store.")
    return None


def is_outdated(found: str | None, where: str) -> bool:
    """Say whether MLflow must upgrade a schema to use it. One that is too new is refused."""
    known = _revisions()
    if found is not None and found not in known:
        raise ValueError(
            f"The registry at {where} was made by a newer MLflow than this one. "
            "Run: pip install --upgrade mlflow-skinny"
        )
    return found not in (None, known[0])


def require_current(uri: str, where: str) -> None:
    """Refuse to write to a store of the user's that MLflow would have to upgrade."""
    with connected(uri) as connection:
        found = revision(connection)
    if is_outdated(found, where):
        shown = uri if uri.startswith("sqlite") else show_address(uri)
        raise ValueError(
            f"The registry at {where} was made by an older MLflow, so it can be read but not "
            "written. An upgrade would shut that MLflow out. Unset MLFLOW_TRACKING_URI to use "
            f'.seatrial/, or back the store up and run: mlflow db upgrade "{shown}"'
        )


@functools.cache
def _revisions() -> list[str]:
    """Return the versions of the schema that the installed MLflow knows, newest first."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    scripts = ScriptDirectory(db_migrations.__path__[0])
    return [script.revision for script in scripts.walk_revisions()]
