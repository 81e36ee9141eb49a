"""What a file or a folder is like now, in a form that changes when it does."""

# os.path, unlike Path, keeps a closing slash, and is quick over thousands of files.
# ruff: noqa: PTH116, PTH118, PTH123, PTH208

import hashlib
import itertools
import os
import stat
from dataclasses import dataclass, field

_MOST_BYTES, _MOST_FOLDERS = 2**24, 1000
BY_PRODUCTS = frozenset({"__pycache__", "__cache__"})

Stamps = dict[str, str | None]


@dataclass(frozen=True)
class Inputs:
    """What a piece of work depended on.

    Attributes
    ----------
    files : dict
        The `stamp` of the benchmark's code and data. A relative path stays relative.
    libraries : dict
        The `glance` at each other module that was loaded.
    variables : list of str
        The environment variables that the benchmark's code read.
    """

    files: Stamps = field(default_factory=dict)
    libraries: Stamps = field(default_factory=dict)
    variables: list[str] = field(default_factory=list)


def digest(value: object) -> str:
    """Return a digest of plain data."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def glance(path: str) -> str | None:
    """Return the size and the date of a file, or None if there is none."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return f"{status.st_size} {status.st_mtime_ns}"


def stamp(path: str) -> str | None:
    """Return a digest of a file, or of a folder's names; after a closing slash, of all below."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return digest(_tree(path) if path.endswith(os.sep) else _names(path))
        if not stat.S_ISREG(status.st_mode):
            # What comes through a pipe is never known to be the same.
            return os.urandom(8).hex()
        if status.st_size > _MOST_BYTES:
            return f"{glance(path)} {status.st_ctime_ns}"
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    except (OSError, ValueError):
        return None


def _names(folder: str) -> list[str]:
    return sorted(set(os.listdir(folder)) - BY_PRODUCTS)


def _tree(folder: str) -> list[tuple[str, str | None]]:
    found = []
    for parent, folders, names in itertools.islice(os.walk(folder), _MOST_FOLDERS):
        folders[:] = sorted(set(folders) - BY_PRODUCTS)
        found += [(name, glance(os.path.join(parent, name))) for name in sorted(names)]
    return found
