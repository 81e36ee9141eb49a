"""A SQLite store: created and moved without losing anything, and upgraded if it is our own."""

import contextlib
import os
import shutil
import sqlite3
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seatrial._leftovers import scratch_folder
from seatrial._registry import schema

OWN_FOLDER = ".seatrial"
_DOCUMENTS = "seatrial-documents"


@dataclass(frozen=True)
class LocalStore:
    """An MLflow database file, with a folder of documents beside it."""

    path: Path

    @property
    def uri(self) -> str:
        import sqlalchemy

        uri = sqlalchemy.URL.create("sqlite", database=str(self.path)).render_as_string()
        # SQLAlchemy 2.0 ends a path at a question mark, and would open some other file.
        if sqlalchemy.make_url(uri).database != str(self.path):
            raise ValueError(
                f"This SQLAlchemy cannot open the registry at {self.path}. "
                "Take the '?' out of the path, or upgrade to SQLAlchemy 2.1."
            )
        return uri

    @property
    def documents(self) -> Path:
        return self.path.with_name(_DOCUMENTS)

    @property
    def is_own(self) -> bool:
        """Whether seatrial keeps this store. Any other may be in use by another MLflow."""
        return self.path.parent.name == OWN_FOLDER

    def folders_of(self, run_id: str, location: str) -> list[Path]:
        """Return the folders that hold a run's files, wherever the project has moved."""
        # Release 0.1.0 left the files of an experiment that it had not made where MLflow chose:
        # in mlruns/EXPERIMENT/RUN/artifacts, under the folder in which the store was created.
        chosen = location.split("/")[-4:]
        folders = [self._folder(run_id)]
        if chosen[0] == "mlruns" and chosen[2:] == [run_id, "artifacts"]:
            folders += [home.joinpath(*chosen) for home in (self.path.parent.parent, Path.cwd())]
        return [folder for folder in folders if folder.is_dir()]

    def take_in(self, run_id: str, location: str) -> Path:
        """Return a run's folder in this store, which becomes its folder for MLflow too."""
        folder = self._folder(run_id)
        if not folder.is_dir():
            for earlier in self.folders_of(run_id, location):
                shutil.copytree(earlier, folder, dirs_exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
        if location != folder.as_uri():
            self._relink([run_id])
        return folder

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Make the store ready for MLflow, and keep other processes out meanwhile.

        MLflow alone crashes when several processes create one store or one experiment.
        """
        import filelock

        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not all(os.access(at, os.W_OK) for at in (self.path.parent, self.path) if at.exists()):
            raise PermissionError(f"The registry at {self.path} is read-only.")
        # Before the lock, so that a refusal leaves no file behind.
        if not self.is_own and self.path.exists():
            schema.require_current(self.uri, str(self.path))
        with filelock.FileLock(f"{self.path}.lock", timeout=schema.PATIENCE_SECONDS):
            self._migrate()
            self._follow_move()
            yield

    def _folder(self, run_id: str) -> Path:
        return self.documents / run_id / "artifacts"

    def _migrate(self) -> None:
        with schema.connected(self.uri) as connection:
            revision = schema.revision(connection)
        if revision is not None and not schema.is_outdated(revision, str(self.path)):
            return
        import mlflow.db

        backup = self.path.with_name(f"{self.path.name}.{revision}.backup")
        # Migrations are not transactions, so they run on a draft that then goes in whole.
        with scratch_folder() as scratch:
            draft = LocalStore(Path(scratch, "draft.db"))
            if revision is not None:
                _copy(self.path, backup)
                _copy(self.path, draft.path)
            else:
                schema.make_first_tables(draft.uri)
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
            if database.execute(f"SELECT 1 FROM experiments WHERE {moved}", arguments).fetchone():
                database.execute(
                    f"UPDATE experiments SET artifact_location = ? WHERE {moved}",
                    (here, *arguments),
                )
            astray = database.execute(
                "SELECT run_uuid FROM runs "
                "WHERE artifact_uri LIKE ? AND instr(artifact_uri, ?) != 1",
                (f"file:%/{_DOCUMENTS}/%", f"{here}/"),
            ).fetchall()
        # A database that was moved without its documents keeps its links to them.
        self._relink([run_id for (run_id,) in astray if self._folder(run_id).is_dir()])

    def _relink(self, run_ids: list[str]) -> None:
        # MLflow's API can neither choose nor change where a run's artifacts are.
        with _connected(self.path) as database, database:
            database.executemany(
                "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?",
                [(self._folder(run_id).as_uri(), run_id) for run_id in run_ids],
            )


def _connected(path: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(path, timeout=schema.PATIENCE_SECONDS))


def _copy(source: Path, target: Path) -> None:
    """Copy a database in one transaction, which is safe even while others have it open."""
    with _connected(source) as original, _connected(target) as copy:
        original.backup(copy)
