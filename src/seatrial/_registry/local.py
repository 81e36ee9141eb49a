"""A SQLite store: created, upgraded and moved without losing anything."""

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import sqlite3
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seatrial._files import write_whole

_DOCUMENTS = "seatrial-documents"
_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class LocalStore:
    """An MLflow database file, with a folder of documents beside it."""

    path: Path

    @property
    def uri(self) -> str:
        import sqlalchemy

        return sqlalchemy.URL.create("sqlite", database=str(self.path)).render_as_string()

    @property
    def documents(self) -> Path:
        return self.path.with_name(_DOCUMENTS)

    def artifacts_of(self, run_id: str, location: str) -> Path | None:
        """Return a run's folder, wherever the store has moved, or None if it is kept elsewhere."""
        if not location.endswith(f"/{_DOCUMENTS}/{run_id}/artifacts"):
            return None
        return self.documents / run_id / "artifacts"

    def is_writable(self) -> bool:
        return all(
            os.access(each, os.W_OK) for each in (self.path.parent, self.path) if each.exists()
        )

    def is_ready(self) -> bool:
        """Say whether this MLflow has opened this schema in this place, without importing it."""
        return self._stamp.is_file() and self._stamp.read_bytes() == self._circumstances()

    @contextlib.contextmanager
    def opened(self, *, write: bool) -> Iterator[None]:
        """Make the store ready for MLflow, and keep other processes out meanwhile.

        MLflow alone crashes when several processes create one store or one experiment.
        """
        import filelock

        if write:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.is_writable():
            if write:
                raise PermissionError(f"The registry at {self.path} is read-only.")
            yield
            return
        with filelock.FileLock(f"{self.path}.lock", timeout=_PATIENCE_SECONDS):
            if not self.is_ready():
                self._migrate()
                self._follow_move()
                write_whole(self._stamp, self._circumstances())
            yield

    def query(self, statement: str, arguments: Mapping[str, Any]) -> list[Any]:
        with _connected(self.path) as database:
            return database.execute(statement, arguments).fetchall()

    @property
    def _stamp(self) -> Path:
        return self.path.with_name(f"{self.path.name}.checked")

    def _circumstances(self) -> bytes:
        # The place is hashed, since a store may be shared and a path can name its owner.
        place = hashlib.sha256(os.fsencode(self.path)).hexdigest()
        return f"{_mlflow_version()} {self._revision()} {place}\n".encode()

    def _revision(self) -> str | None:
        """Return the version of the schema, or None for a database with no tables."""
        with _connected(self.path) as database:
            tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master")]
            if not tables:
                return None
            found = (
                "alembic_version" in tables
                and database.execute("SELECT version_num FROM alembic_version").fetchone()
            )
        if not found or "experiments" not in tables:
            raise ValueError(f"{self.path} is a database, but not an MLflow store.")
        return str(found[0])

    def _migrate(self) -> None:
        revision, known = self._revision(), _revisions()
        if revision == known[0]:
            return
        if revision is not None and revision not in known:
            raise ValueError(
                f"The registry at {self.path} was made by a newer MLflow than this one. "
                "Upgrade mlflow-skinny."
            )
        import mlflow.db

        backup = self.path.with_name(f"{self.path.name}.{revision}.backup")
        # Migrations are not transactions, so they run on a draft that then goes in whole.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            draft = LocalStore(Path(scratch, "draft.db"))
            if revision is not None:
                _copy(self.path, backup)
                _copy(self.path, draft.path)
            with warnings.catch_warnings(action="ignore"):
                mlflow.db.commands.main(["upgrade", draft.uri], standalone_mode=False)
            _copy(draft.path, self.path)
        if revision is not None:
            warnings.warn(
                f"The registry at {self.path} was made by an older MLflow, and has been upgraded. "
                f"The database as it was is in {backup.name}.",
                stacklevel=2,
            )

    def _follow_move(self) -> None:
        """Point MLflow, which records absolute paths, at where the documents are now."""
        here = self.documents.as_uri()
        with _connected(self.path) as database, database:
            moved = "artifact_location LIKE ? AND artifact_location != ?"
            arguments = (f"file:%/{_DOCUMENTS}", here)
            if not database.execute(
                f"SELECT 1 FROM experiments WHERE {moved}", arguments
            ).fetchone():
                return
            database.execute(
                f"UPDATE experiments SET artifact_location = ? WHERE {moved}", (here, *arguments)
            )
            # A database that was moved without its documents keeps its links to them.
            present = [folder.name for folder in self.documents.glob("*")]
            database.executemany(
                "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?",
                [(f"{here}/{run_id}/artifacts", run_id) for run_id in present],
            )


@functools.cache
def _mlflow_version() -> str:
    return importlib.metadata.version("mlflow-skinny")


@functools.cache
def _revisions() -> list[str]:
    """Return the versions of the schema that the installed MLflow knows, newest first."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    scripts = ScriptDirectory(db_migrations.__path__[0])
    return [script.revision for script in scripts.walk_revisions()]


def _connected(path: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(path, timeout=_PATIENCE_SECONDS))


def _copy(source: Path, target: Path) -> None:
    """Copy a database in one transaction, which is safe even while others have it open."""
    with _connected(source) as original, _connected(target) as copy:
        original.backup(copy)
