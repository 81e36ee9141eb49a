"""Temporary folders and child processes that cannot outlive this process.

A handler of signals would not do: a library may not set one, it waits for compiled code to return,
and SIGKILL has none. So a small process, the sweeper, waits for this one to end.
"""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from seatrial import _sweeper

_PATIENCE_SECONDS = 10
# Where lasting helpers work: Windows cannot remove a folder that is some process's current one.
NEUTRAL_FOLDER = Path(sys.prefix)


class _Line:
    """One process's line to its sweeper, which is started when there is first work for it."""

    def __init__(self, prefix: str = "seatrial-") -> None:
        self.prefix = f"{prefix}{os.urandom(4).hex()}-"
        self.sweeper: subprocess.Popen[bytes] | None = None
        self._sent: set[str] = set()
        self._turn = threading.Lock()

    def send(self, **order: object) -> None:
        line = json.dumps(order)
        # Without a sweeper the work is as good, and an orderly end still tidies up.
        with self._turn, contextlib.suppress(OSError):
            self.sweeper = self.sweeper or subprocess.Popen(
                [sys.executable, "-P", _sweeper.__file__],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=NEUTRAL_FOLDER,
                # Out of reach of a signal to the whole group.
                start_new_session=True,
                creationflags=_apart_from_the_console(),
            )
            if line not in self._sent and self.sweeper.stdin is not None:
                self.sweeper.stdin.write(f"{line}\n".encode())
                self._sent.add(line)

    def close(self) -> None:
        if self.sweeper is not None and self.sweeper.stdin is not None:
            self.sweeper.stdin.close()
            # In a forked process this returns at once, as the sweeper is no child of that.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.sweeper.wait(_PATIENCE_SECONDS)


def _apart_from_the_console() -> int:
    """Return the flags that keep Ctrl-C, and the closing of a window, from a process on Windows."""
    if sys.platform == "win32":
        return subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return 0


_line = _Line()


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    """Return a temporary folder that is removed even if this process is killed."""
    _line.send(folders=str(Path(tempfile.gettempdir(), _line.prefix)))
    return tempfile.TemporaryDirectory(prefix=_line.prefix, ignore_cleanup_errors=True)


def end_with_us(pid: int) -> None:
    """Have a child process, and those that it starts, killed when this one ends."""
    import psutil

    with contextlib.suppress(psutil.Error):
        _line.send(process=[pid, _sweeper.started(pid)])


def end_now(pid: int) -> None:
    """Kill a child process that has not been waited for, and those that it started."""
    _sweeper.kill([(pid, _sweeper.started(pid))])


def scratch_prefix() -> str:
    """Return how the names of this process's folders begin."""
    return _line.prefix


def work_for(prefix: str) -> None:
    """Put a worker's folders in its caller's care too, since a pool kills the worker's sweeper."""
    if not _line.prefix.startswith(prefix):
        _line.prefix = _Line(prefix).prefix


def _begin_anew() -> None:
    global _line
    # A copy of the line in a forked process would keep the parent's sweeper waiting.
    _line.close()
    _line = _Line()


atexit.register(lambda: _line.close())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_begin_anew)
