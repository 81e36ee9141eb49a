"""Reach the store that the environment names, quietly, and word what goes wrong with it."""

import contextlib
import logging.config
import os
import re
import socket
import sqlite3
import sys
import textwrap
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from seatrial._addresses import hide_credentials, show_address
from seatrial._registry import schema
from seatrial._registry.local import OWN_FOLDER, LocalStore

_DEFAULT = Path(OWN_FOLDER, "mlflow.db")
_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow's own retries last about four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    # A pooled connection would outlive a deleted or moved file, and go on writing to it.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
}
# Each of two tries at a first, small request. Later ones may carry a large document.
_GREETING_SECONDS = 4
_REQUEST_SECONDS = 60
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}

# MLflow is configured through the environment, which threads share.
_configuring = threading.RLock()


def address() -> str:
    """Return where the registry is, for a message."""
    local = local_store()
    return show_address(_tracking_uri()) if local is None else str(local.path)


def exists() -> bool:
    """Say whether there may be anything to read. Reading never creates a store."""
    local = local_store()
    return local is None or local.path.exists()


def is_database() -> bool:
    """Say whether the store's tables are within reach, and not behind a server."""
    return local_store() is not None or _database_port() is not None


@contextlib.contextmanager
def connect() -> Iterator[Any]:
    """Yield MLflow's client, for a few requests."""
    with using_mlflow():
        from mlflow import MlflowClient

        if local := local_store():
            with local.opened():
                yield MlflowClient(local.uri)
        else:
            client = _greet(_tracking_uri())
            with _timeout(_REQUEST_SECONDS):
                yield client


@contextlib.contextmanager
def using_mlflow() -> Iterator[None]:
    """Import MLflow, and keep it quiet for a while."""
    with _configuring, _defaults(_SETTINGS):
        from mlflow.exceptions import MlflowException

        # The import itself sets this logger's level, so it must come first.
        with _silenced("mlflow"), _without_traces(), _worded(MlflowException):
            yield


@contextlib.contextmanager
def _without_traces() -> Iterator[None]:
    """Keep an early MLflow 3 from replacing the log handlers, and from leaving an empty folder."""
    configure, folder = logging.config.fileConfig, Path("mlruns").absolute()
    was_there = folder.exists()
    logging.config.fileConfig = lambda *_, **__: None
    try:
        yield
    finally:
        logging.config.fileConfig = configure
        if not was_there:
            with contextlib.suppress(OSError):
                folder.rmdir()


def query(statement: Any) -> list[Any]:
    """Read rows from a database as it is, whichever MLflow made it."""
    if local := local_store():
        uri = local.uri
    else:
        with _reaching():
            _knock_on_database(uri := _tracking_uri())
    with _worded(), schema.connected(uri) as connection:
        if schema.revision(connection) is None:
            return []
        return list(connection.execute(statement))


def _tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI", "").strip()


def local_store() -> LocalStore | None:
    """Return the store if it is a SQLite file."""
    if not (uri := _tracking_uri()):
        return LocalStore(_DEFAULT.resolve())
    if not uri.startswith("sqlite:"):
        return None
    from sqlalchemy import make_url

    file = make_url(uri).database if uri.startswith("sqlite:///") else None
    if file in (None, "", ":memory:"):
        raise ValueError(
            f"MLFLOW_TRACKING_URI={show_address(uri)!r} must name a file, as in sqlite:///runs.db."
        )
    return LocalStore(Path(str(file)).resolve())


def _greet(uri: str) -> Any:
    """Return a client for a store that has answered, or fail within seconds."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    with _reaching(MlflowException):
        if _database_port():
            _knock_on_database(uri)
            schema.require_current(uri, address())
        with _timeout(_GREETING_SECONDS):
            client = MlflowClient(uri)
            client.search_experiments(max_results=1)
    return client


def _database_port() -> int | None:
    return _DATABASE_PORTS.get(re.split("[+:]", _tracking_uri())[0])


def _knock_on_database(uri: str) -> None:
    # MLflow would retry a database that is down for 100 seconds, and has no setting for it.
    from sqlalchemy import make_url

    try:
        url = make_url(uri)
    except ValueError:  # Its message quotes what it took for the port, which may be a password.
        raise ValueError(f"The port in MLFLOW_TRACKING_URI={address()!r} is no number.") from None
    if url.host:
        place = (url.host, url.port or _database_port())
        socket.create_connection(place, _GREETING_SECONDS).close()


# These two drop the libraries' own errors, whose tracebacks would show the address whole.
@contextlib.contextmanager
def _reaching(*kinds: type[Exception]) -> Iterator[None]:
    handled = sys.exception()
    kinds = (OSError, *kinds)
    try:
        yield
    except kinds as error:
        raise ConnectionError(
            f"Cannot reach the registry at {address()}: {_reason(error, handled)} Check "
            f"MLFLOW_TRACKING_URI, or unset it to use {_DEFAULT.parent}/ in this folder."
        ) from None


@contextlib.contextmanager
def _worded(*kinds: type[Exception]) -> Iterator[None]:
    from sqlalchemy.exc import SQLAlchemyError

    handled = sys.exception()
    kinds = (SQLAlchemyError, sqlite3.Error, *kinds)
    try:
        yield
    except kinds as error:
        raise OSError(
            f"Cannot use the registry at {address()}: {_reason(error, handled)}"
        ) from None


def _reason(error: BaseException, handled: BaseException | None) -> str:
    """Return the first cause of an error, without the layers that each library wraps it in.

    `handled` is the exception that the caller was already dealing with, which is no cause.
    """
    while (cause := error.__cause__ or error.__context__) and cause is not handled:
        error = cause
    text = str(getattr(error, "strerror", None) or error)
    if local_store() is None:
        # Whole first, since a password may hold what would end an address in a sentence.
        text = text.replace(_tracking_uri(), address())
    text = hide_credentials(text)
    # A proxy may answer with a whole web page.
    return textwrap.shorten(text, 800).rstrip(".") + "."


def _timeout(seconds: int) -> contextlib.AbstractContextManager[None]:
    return _defaults({"MLFLOW_HTTP_REQUEST_TIMEOUT": str(seconds)})


@contextlib.contextmanager
def _defaults(settings: Mapping[str, str]) -> Iterator[None]:
    """Set, for a while, those variables that the user has not."""
    added = {name: value for name, value in settings.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


@contextlib.contextmanager
def _silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
