"""The parent's handle on the child process in which a benchmark's code runs."""

import contextlib
import os
import pickle
import queue
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Concatenate, ParamSpec, TypeVar

import psutil

from seatrial._arguments import require_number
from seatrial._leftovers import end_with_us, scratch_folder
from seatrial.bench._worker import serve
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import BenchmarkConfig, Fault, Step

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The child ends itself on time. The parent steps in only if a solver has disarmed that.
_BACKSTOP_SECONDS = 5
_POLL_SECONDS = 0.25
# An endless loop that prints can write a gigabyte before it is stopped.
_MOST_OUTPUT = 100_000


def require_timeout(seconds: Any) -> float:
    """Return a time limit for the child's work."""
    return require_number(seconds, "timeout", "(0, 1e7)")


def as_seconds(text: object) -> float:
    """Read a time such as 90, 10m or 1h."""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([smh]?)", str(text).strip().lower())
    if found is None:
        raise ValueError("give seconds, or a time such as 10m or 1h.")
    return float(found[1]) * {"": 1, "s": 1, "m": 60, "h": 3600}[found[2]]


class Crash(Fault):
    """The child died. `hung_for` is the seconds that it had been given, if time ran out."""

    file: str = ""
    hung_for: float | None = None


@dataclass(frozen=True)
class Interpreter:
    """A Python and its variables. None stands for those of the process that starts it.

    `defaults` are variables to add unless they are set.
    """

    python: str | None = None
    variables: Mapping[str, str] | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)


class Child:
    """A process that is started when it is first needed, and again after a crash.

    With `capture`, what it prints waits for `take_output`. Otherwise it goes to standard error.
    """

    def __init__(
        self,
        settings: BenchmarkConfig,
        interpreter: Interpreter | None = None,
        *,
        capture: bool = True,
    ) -> None:
        self.settings, self.interpreter = settings, interpreter or Interpreter()
        self._capture = capture
        self._process: _Process | None = None
        self._output = ""
        self.on_event: Callable[[str, Any], object] = lambda kind, content: None

    def call(
        self,
        function: Callable[Concatenate[Folder, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Call a function of ``_worker`` in the child, and return or raise what it does."""
        if self._process is None:
            self._process = _Process(self.settings, self.interpreter, self._capture)
        try:
            kind, content = self._process.exchange((function, arguments, keywords), self.on_event)
        except BaseException:
            self.close(wait=False)
            raise
        if kind == "raise":
            raise content
        result: Result = content
        return result

    def take_output(self) -> str:
        """Return what the child has printed since this was last called."""
        output, self._output = self._output, ""
        return output + (self._process.read_output() if self._process else "")

    def close(self, *, wait: bool = True) -> None:
        """End the process, and any that it started."""
        if self._process is not None:
            self._output = self.take_output()
            self._process.stop(wait=wait)
            self._process = None


class _Process:
    def __init__(self, settings: BenchmarkConfig, interpreter: Interpreter, capture: bool) -> None:
        self._folder = settings.path
        scratch = scratch_folder()
        self._log, self._last_words = Path(scratch.name, "log"), Path(scratch.name, "last-words")
        self._last_words.touch()
        self._read_so_far = 0
        with self._log.open("ab") as log:
            self._popen = subprocess.Popen(
                [interpreter.python or sys.executable, "-u", serve.__file__, str(self._last_words)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log if capture else None,
                env={**interpreter.defaults, **(interpreter.variables or os.environ)},
                # A group of its own, so that whatever a solver starts can be ended with it, and
                # Ctrl-C reaches the parent alone. Windows heeds the second of these.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        # It notices our end by itself, but not while compiled code holds the GIL.
        end_with_us(self._popen.pid)
        self._finish = weakref.finalize(self, _finish, self._popen, scratch)
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        listener = (self._popen.stdout, self._replies)
        threading.Thread(target=_listen, args=listener, daemon=True).start()
        _send(self._popen, settings)

    def exchange(self, request: object, on_event: Callable[[str, Any], object]) -> tuple[str, Any]:
        _send(self._popen, request)
        step, begun = Step("", "", None), time.monotonic()
        while True:
            try:
                kind, content = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                overdue = time.monotonic() - begun - _BACKSTOP_SECONDS
                late = step.seconds is not None and overdue > step.seconds
                # A process that the solver forked may hold the pipe open after the child's death.
                if late or self._popen.poll() is not None:
                    raise self._crash(step, late=late) from None
                continue
            if kind in ("return", "raise"):
                return kind, content
            if kind == "closed":
                raise self._crash(step, late=False)
            if kind == "step":
                step, begun = content, time.monotonic()
            else:
                on_event(kind, content)

    def _crash(self, step: Step, *, late: bool) -> Exception:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(timeout=0 if late else 1)
        _kill(self._popen)
        trace = self._last_words.read_text(errors="replace")
        if not step.file:
            return RuntimeError(
                f"The process for the benchmark at {self._folder} ended before it ran any of its "
                f"code, with {_ending(self._popen.returncode)}. {self.read_output()[-2000:]}"
            )
        # On Windows, exceptions that compiled code went on to handle are written there too.
        _, timed_out, since = trace.rpartition("Timeout (")
        hung = late or bool(timed_out)
        if hung:
            what = f"hangs: it did not return within {step.seconds:.0f} s, and was stopped"
        else:
            what = f"crashed the process, with {_ending(self._popen.returncode)}"
        frames = re.findall(r'File "(.*)", line (\d+)', since)
        theirs = [(Path(file).name, line) for file, line in frames if file.startswith(self._folder)]
        where = " ({}, line {})".format(*theirs[0]) if theirs else ""
        hint = " If it is merely slow, raise --timeout." if hung else ""
        crash = Crash(f"{step.file}: {step.action} {what}{where}.{hint}")
        crash.file, crash.hung_for = step.file, step.seconds if hung else None
        return crash

    def read_output(self) -> str:
        with self._log.open("rb") as log:
            end = log.seek(0, os.SEEK_END)
            start = log.seek(max(self._read_so_far, end - _MOST_OUTPUT))
            fresh = log.read(end - start).decode(errors="replace")
        dropped, self._read_so_far = start - self._read_so_far, end
        return f"[{dropped:,} earlier bytes are left out]\n{fresh}" if dropped else fresh

    def stop(self, *, wait: bool) -> None:
        if not wait:
            _kill(self._popen)
        self._finish()


def _send(popen: "subprocess.Popen[bytes]", request: object) -> None:
    # A dead child is noticed, and explained, while waiting for its reply. To write to one is a
    # BrokenPipeError on POSIX, and EINVAL on Windows.
    with contextlib.suppress(OSError):
        if popen.stdin is not None:
            popen.stdin.write(pickle.dumps(request, protocol=4))
            popen.stdin.flush()


def _listen(stream: IO[bytes], replies: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    with stream, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(stream))
    replies.put(("closed", None))


def _finish(popen: "subprocess.Popen[bytes]", scratch: "tempfile.TemporaryDirectory[str]") -> None:
    strays = _beyond_groups(popen)
    _send(popen, None)
    with contextlib.suppress(OSError):
        if popen.stdin is not None:
            popen.stdin.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        popen.wait(timeout=_BACKSTOP_SECONDS)
    _kill(popen, strays)
    scratch.cleanup()


def _beyond_groups(popen: "subprocess.Popen[bytes]") -> list[psutil.Process]:
    """Return what a living child has started, where there is no group to kill: on Windows."""
    if not hasattr(os, "killpg") and popen.poll() is None:
        with contextlib.suppress(psutil.Error):
            return list(psutil.Process(popen.pid).children(recursive=True))
    return []


def _kill(popen: "subprocess.Popen[bytes]", strays: Sequence[psutil.Process] = ()) -> None:
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(popen.pid, signal.SIGKILL)
    for stray in (*strays, *_beyond_groups(popen)):
        with contextlib.suppress(psutil.Error):
            stray.kill()
    popen.kill()
    popen.wait()


def _ending(code: int) -> str:
    # Windows has no signals, and its faults are known by codes such as 0xC0000005.
    if code >= 2**31:
        return f"exit code 0x{code:X}"
    if code >= 0:
        return f"exit code {code}"
    return f"signal {-code}, {(signal.strsignal(-code) or 'unknown').lower()}"
