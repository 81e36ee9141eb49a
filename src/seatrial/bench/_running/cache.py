"""Keep finished work in the benchmark's folder, for as long as its inputs stay as they were."""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import platform
import sys
from pathlib import Path
from typing import Any

from seatrial._files import write_whole
from seatrial.bench._worker.messages import BenchmarkConfig, Row
from seatrial.bench._worker.stamps import Inputs, digest, glance, stamp

# They choose the libraries, the devices and the number of threads.
_VARIABLES = ("PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "CUDA_VISIBLE_DEVICES")
_SUFFIXES = ("_THREADS", "_DISABLE_JIT")


class Cache:
    """The entries for one benchmark on one machine.

    A key is a digest of the values themselves, and not of their stored form, which hides folders.
    """

    def __init__(self, settings: BenchmarkConfig, machine: Row) -> None:
        self._folder = Path(settings.path, "__cache__", "seatrial")
        variables = [
            (name, value)
            for name, value in sorted(os.environ.items())
            if name in _VARIABLES or name.endswith(_SUFFIXES)
        ]
        hardware = {name: value for name, value in machine.items() if name != "benchmark-git-tag"}
        ours = [glance(str(file)) for file in sorted(Path(__file__).parents[1].rglob("*.py"))]
        python = (os.path.realpath(sys.executable), sys.prefix, sys.version)
        self._common = digest((settings, hardware, platform.node(), python, variables, ours))
        self._stamp = functools.cache(stamp)
        self._libraries_hold = functools.cache(self._compare_libraries)
        self._written: set[str] = set()
        self._is_writable = True

    def recall(self, key: object) -> Any:
        """Return what was kept under a key, or None if it is absent, damaged or out of date."""
        entry = self._read(digest((self._common, key)))
        if entry is None:
            return None
        files, libraries, variables, content = entry
        holds = (
            variables == _variables(list(variables))
            and all(self._stamp(path) == then for path, then in files.items())
            and self._libraries_hold(libraries)
        )
        return content if holds else None

    def keep(self, key: object, inputs: Inputs, content: object) -> None:
        """Keep `content` until one of its inputs changes."""
        # Runs share one list of the libraries' files, which is long.
        libraries = digest(inputs.libraries)
        if libraries not in self._written:
            self._write(libraries, inputs.libraries)
            self._written.add(libraries)
        entry = (inputs.files, libraries, _variables(inputs.variables), content)
        self._write(digest((self._common, key)), entry)

    def _compare_libraries(self, name: str) -> bool:
        files = self._read(name)
        return files is not None and all(glance(path) == then for path, then in files.items())

    def _read(self, name: str) -> Any:
        with contextlib.suppress(OSError):
            stored = (self._folder / name).read_bytes()
            if stored[:32] == _seal(name, stored[32:]):
                return pickle.loads(stored[32:])
        return None

    def _write(self, name: str, content: object) -> None:
        if not self._is_writable:
            return
        packed = pickle.dumps(content)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not (self._folder / ".gitignore").exists():
                write_whole(self._folder / ".gitignore", "*\n")
            write_whole(self._folder / name, _seal(name, packed) + packed)
        except OSError as error:
            self._is_writable = False
            logging.getLogger("seatrial").warning("These runs are not cached. %s", error)


def _seal(name: str, packed: bytes) -> bytes:
    return hashlib.sha256(name.encode() + packed).digest()


def _variables(names: list[str]) -> dict[str, str]:
    return {name: digest(os.environ.get(name)) for name in names}
