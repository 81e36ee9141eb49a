"""Files are written whole or not at all."""

import errno
import os
import sys
import time
from pathlib import Path

StrPath = str | os.PathLike[str]

_PAUSES_SECONDS = (0, 0.05, 0.3, 1)


def require_writable(path: StrPath) -> None:
    """Raise now, rather than after a long trial, if `path` cannot be written."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {target}: it is a folder.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: there is no folder {target.parent}.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {target}: permission denied.")


def write_whole(path: StrPath, content: str | bytes) -> None:
    """Write a file so that no reader, and no crash, ever meets half of it."""
    require_writable(path)
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe must be written to, never replaced.
            Path(path).write_bytes(data)
        else:
            _replace(Path(path).resolve(), data)
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror}.") from error


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".seatrial-{os.urandom(8).hex()}")
    try:
        draft.write_bytes(data)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        _move(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _move(draft: Path, target: Path) -> None:
    # Windows refuses while either file is open, and a virus scanner opens each new one briefly.
    for pause in _PAUSES_SECONDS:
        time.sleep(pause)
        try:
            draft.replace(target)
        except PermissionError:
            if sys.platform != "win32":
                raise
        else:
            return
    raise PermissionError(errno.EACCES, "another program has it open")
