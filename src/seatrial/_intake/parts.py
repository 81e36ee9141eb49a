"""The files that make up one table: those in a folder, or those that fit a pattern."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from seatrial._files import StrPath
from seatrial._intake.cells import tidy

_WILDCARD = re.compile(r"[*?[]")
# What writers and people leave beside the parts. Anything else is a part, or refuses the table.
_ASIDES = re.compile(
    r"[._][^=]*|~\$.*|(readme|licen[cs]e|manifest)(\..*)?|.*\.(crc|checksum|md5|md|ini)|thumbs\.db",
    re.IGNORECASE,
)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Their folders are padded with zeros only so that they sort.
_CALENDAR = ("month", "week", "day", "hour", "minute", "quarter")


@dataclass(frozen=True)
class Part:
    """One file of a table.

    Attributes
    ----------
    name : str
        Its path within the table's folder.
    partitions : mapping
        The columns that its folders give, as ``year=2024`` does.
    """

    path: Path
    name: str
    partitions: Mapping[str, str] = field(default_factory=dict)


def list_parts(table: StrPath) -> list[Part]:
    """Return the files of a folder, at any depth, or of a pattern, in order; or the one file."""
    path = Path(table)
    if path.is_dir():
        root, found = path, [path]
    elif path.exists() or not _WILDCARD.search(str(path)):
        return [Part(path, path.name)]
    else:
        root = Path(*takewhile(lambda step: not _WILDCARD.search(step), path.parts))
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    files = {file.relative_to(root) for each in found for file in _files_in(each)}
    names = [name for name in files if not any(map(_ASIDES.fullmatch, name.parts))]
    if not names:
        raise ValueError("it holds no table." if path.is_dir() else "no file fits this pattern.")
    return [Part(root / x, x.as_posix(), _partitions(x)) for x in sorted(names, key=_natural)]


def _files_in(path: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error  # Left to itself, the walk passes over a folder that it cannot list.

    if not path.is_dir():
        return [path]
    files = []
    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not _ASIDES.fullmatch(name)]
        # A lake keeps the files that it has replaced, and only its log says which they are.
        if Path(folder, "_delta_log").is_dir() or Path(folder, ".hoodie").is_dir():
            raise ValueError("it is a Delta or Hudi table. Export its current rows as Parquet.")
        files += [Path(folder, name) for name in names]
    return files


def _natural(name: Path) -> list[str | int]:
    """Sort part-2 before part-10."""
    pieces = re.split(r"(\d+)", name.as_posix())
    return [*(int(x) if at % 2 else x for at, x in enumerate(pieces)), -1, name.as_posix()]


def _partitions(name: Path) -> dict[str, str]:
    partitions = {}
    for folder in name.parts[:-1]:
        key, equals, value = (tidy(unquote(piece)) for piece in folder.partition("="))
        if key and equals:
            is_count = key.lower() in _CALENDAR and value.isdecimal() and len(value) == 2
            partitions[key] = "" if value == _HIVE_NULL else str(int(value)) if is_count else value
    return partitions
