"""A run's files. Those of a local store are found beside its database, wherever that has moved."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

from seatrial._files import write_whole
from seatrial._registry import store


def attach(client: Any, run: Any, stem: str, text: str) -> str:
    """Store a file under a name that its content gives, so that it overwrites no other."""
    file = f"{stem}-{hashlib.sha256(text.encode()).hexdigest()[:12]}.json"
    if folder := _local_folder(run.info.run_id, run.info.artifact_uri):
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / file, text)
    else:
        client.log_text(run.info.run_id, text, file)
    return file


def read(run_id: str, location: str, file: str) -> bytes:
    """Return a file of the run whose artifacts MLflow has recorded at `location`."""
    # A shared store's tags are anybody's to edit, and must not lead to other files.
    file = Path(file).name
    folder = _local_folder(run_id, location)
    if folder and (folder / file).is_file():
        return (folder / file).read_bytes()
    try:
        with store.connect() as client, tempfile.TemporaryDirectory() as scratch:
            return Path(client.download_artifacts(run_id, file, scratch)).read_bytes()
    except OSError as error:
        raise OSError(f"The document of run {run_id} cannot be read. {error}") from error


def _local_folder(run_id: str, location: str) -> Path | None:
    local = store.local_store()
    return None if local is None else local.artifacts_of(run_id, location)
