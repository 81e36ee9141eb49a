"""Reach the store that the environment names, quietly, and word what goes wrong with it."""

import contextlib
import logging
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

from seatrial._registry.local import LocalStore

_DEFAULT = Path(".seatrial", "mlflow.db")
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
    return _redact(_tracking_uri()) if local is None else str(local.path)


def exists() -> bool:
    """Say whether there may be anything to read. Reading never creates a store."""
    local = local_store()
    return local is None or local.path.exists()


@contextlib.contextmanager
def connect(*, write: bool = False) -> Iterator[Any]:
    """Yield MLflow's client, for a few requests."""
    with _configuring, _defaults(_SETTINGS), contextlib.ExitStack() as stack:
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException
        from sqlalchemy.exc import SQLAlchemyError

        # The import itself sets this logger's level, so it must come first.
        stack.enter_context(_silenced("mlflow"))
        stack.enter_context(_worded(MlflowException, SQLAlchemyError, sqlite3.Error))
        if local := local_store():
            stack.enter_context(local.opened(write=write))
            yield MlflowClient(local.uri)
        else:
            client = _greet(_tracking_uri())
            with _timeout(_REQUEST_SECONDS):
                yield client


def query(local: LocalStore, statement: str, arguments: Mapping[str, Any]) -> list[Any]:
    """Read from a local store, with MLflow's help only if it must first be upgraded or relinked."""
    with _worded(sqlite3.Error):
        if local.is_writable() and not local.is_ready():
            with connect():
                pass
        return local.query(statement, arguments)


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
        raise ValueError(f"MLFLOW_TRACKING_URI={uri!r} must name a file, as in sqlite:///runs.db.")
    return LocalStore(Path(str(file)).resolve())


def _greet(uri: str) -> Any:
    """Return a client for a store that has answered, or fail within seconds."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    handled = sys.exception()
    try:
        _knock_on_database(uri)
        with _timeout(_GREETING_SECONDS):
            client = MlflowClient(uri)
            client.search_experiments(max_results=1)
    except (MlflowException, OSError) as error:
        raise ConnectionError(
            f"Cannot reach the registry at {address()}: {_reason(error, handled)} Check "
            f"MLFLOW_TRACKING_URI, or unset it to use {_DEFAULT.parent}/ in this folder."
        ) from error
    return client


def _knock_on_database(uri: str) -> None:
    # MLflow would retry a database that is down for 100 seconds, and has no setting for it.
    if port := _DATABASE_PORTS.get(re.split("[+:]", uri)[0]):
        from sqlalchemy import make_url

        url = make_url(uri)
        if url.host:
            socket.create_connection((url.host, url.port or port), _GREETING_SECONDS).close()


@contextlib.contextmanager
def _worded(*kinds: type[Exception]) -> Iterator[None]:
    handled = sys.exception()
    try:
        yield
    except kinds as error:
        raise OSError(
            f"Cannot use the registry at {address()}: {_reason(error, handled)}"
        ) from error


def _reason(error: BaseException, handled: BaseException | None) -> str:
    """Return the first cause of an error, without the layers that each library wraps it in.

    `handled` is the exception that the caller was already dealing with, which is no cause.
    """
    while (cause := error.__cause__ or error.__context__) and cause is not handled:
        error = cause
    text = _redact(str(getattr(error, "strerror", None) or error))
    # A proxy may answer with a whole web page.
    return textwrap.shorten(text, 800).rstrip(".") + "."


def _redact(text: str) -> str:
    """Hide passwords, since messages end up in build logs.

    >>> _redact("https://ann:p@ss@tracking.example/mlflow")
    'https://ann:***@tracking.example/mlflow'
    """
    return re.sub(r"(://[^:/@\s]*):\S*@", r"\1:***@", text)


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
