"""Notice the files and variables that a benchmark's code reads, and which of its files did."""

# os.path, unlike Path, keeps a closing slash and costs a timed solver next to nothing.
# ruff: noqa: PTH100, PTH206

import collections
import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from seatrial._errors import is_users_file
from seatrial.bench._api.context import DATA_PATH_EVENT, current
from seatrial.bench._worker.stamps import BY_PRODUCTS, glance

_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen", DATA_PATH_EVENT}
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_WRITING = os.O_WRONLY | os.O_RDWR
_NOT_READING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL


class Reads:
    """A record that runs from its making to the end of the process.

    Attributes
    ----------
    by_reader : dict
        For each file of code, and for each data set in use as it ran ("" at import), the paths
        that it read and the `glance` at them then. The reader "" stands for any.
    variables : dict
        For each file of code, the names of the variables that it read.
    written : set of str
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder + os.sep
        self.by_reader: dict[str, dict[str, dict[str, str | None]]] = {}
        self.variables: dict[str, set[str]] = collections.defaultdict(set)
        self.written: set[str] = set()
        self._is_on = True
        sys.addaudithook(self._hear)
        self._watch_variables()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out what the block reads."""
        self._is_on = False
        try:
            yield
        finally:
            self._is_on = True

    def is_users(self, path: str) -> bool:
        """Tell whether a path is the benchmark's or its author's, and no installed library's."""
        if f"{os.sep}site-packages" in path.removeprefix(self._folder):
            return False
        return path.startswith(self._folder) or (is_users_file(path) and path[:1] != "<")

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not self._is_on:
            return
        if not isinstance(arguments[0], (str, bytes, os.PathLike)):
            return
        path, frame = os.fsdecode(arguments[0]), sys._getframe().f_back
        is_import = frame is not None and frame.f_code.co_filename.startswith("<frozen importlib")
        if is_import and event != "open":
            return
        if is_import and path.endswith(".pyc"):
            with contextlib.suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        if not self._matters(path):
            return
        flags = arguments[2] if event == "open" else 0
        if flags & _WRITING:
            self.written.add(os.path.abspath(path))
        if not flags & _NOT_READING:
            self._note(path, frame, is_import=is_import)

    def _matters(self, path: str) -> bool:
        ours = (os.environ["SEATRIAL_SCRATCH"], *_SYSTEM)
        is_by_product = not BY_PRODUCTS.isdisjoint(path.split(os.sep))
        return self.is_users(path) and not path.startswith(ours) and not is_by_product

    def _note(self, path: str, frame: FrameType | None, *, is_import: bool) -> None:
        while frame is not None and not self.is_users(frame.f_code.co_filename):
            frame = frame.f_back
        if frame is None:
            is_component = path.startswith(self._folder) and path.endswith(".py")
            reader, dataset = path if is_component else "", ""
        else:
            is_import = is_import or frame.f_code.co_name == "<module>"
            reader, dataset = frame.f_code.co_filename, "" if is_import else current.dataset
        paths = self.by_reader.setdefault(reader, {}).setdefault(dataset, {})
        # Code that is loaded stays as it first was, whatever a traceback reads later.
        if path not in paths or not path.endswith(".py"):
            paths[path] = glance(path)

    def _watch_variables(self) -> None:
        usual: Any = type(os.environ)

        def look_up(environ: Any, name: str) -> Any:
            frame: Any = sys._getframe(1)
            while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
                frame = frame.f_back
            if self.is_users(frame.f_code.co_filename):
                self.variables[frame.f_code.co_filename].add(name)
            return usual.__getitem__(environ, name)

        # No audit event tells of these.
        os.environ.__class__ = type(usual.__name__, (usual,), {"__getitem__": look_up})
