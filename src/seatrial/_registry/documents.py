"""A run's files. Those of a local store are found beside its database, wherever that has moved."""

import hashlib
from pathlib import Path
from typing import Any

from seatrial._files import write_whole
from seatrial._leftovers import scratch_folder
from seatrial._registry import store


def attach(client: Any, run: Any, stem: str, text: str) -> str:
    """Store a file under a name that its content gives, so that it overwrites no other."""
    file = f"{stem}-{hashlib.sha256(text.encode()).hexdigest()[:12]}.json"
    if local := store.local_store():
        write_whole(local.take_in(run.info.run_id, run.info.artifact_uri) / file, text)
    else:
        client.log_text(run.info.run_id, text, file)
    return file


def read(run_id: str, location: str, file: str) -> bytes:
    """Return a file of the run whose artifacts MLflow has recorded at `location`."""
    # A shared store's tags are anybody's to edit, and must not lead to other files.
    file = Path(file).name
    local = store.local_store()
    for folder in local.folders_of(run_id, location) if local else ():
        if (folder / file).is_file():
            return (folder / file).read_bytes()
    try:
        with scratch_folder() as scratch:
            return Path(_download(run_id, location, file, scratch)).read_bytes()
    except OSError as error:
        raise OSError(f"The document of run {run_id} cannot be read. {error}") from error


def _download(run_id: str, location: str, file: str, folder: str) -> str:
    if store.is_database():
        with store.using_mlflow():
            from mlflow.artifacts import download_artifacts

            return str(download_artifacts(f"{location}/{file}", dst_path=folder))
    with store.connect() as client:
        return str(client.download_artifacts(run_id, file, folder))
