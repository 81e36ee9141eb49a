"""Keep the folders of this machine out of what is stored."""

# os.path, unlike Path, is not upset by text that no path could be.
# ruff: noqa: PTH110, PTH111, PTH112, PTH118

import os
import re
import tempfile
from typing import Any

_NAME = r"""[^\s/\\'"`<>|*?:;,()\[\]{}=]+"""
# Windows' separator is doubled where a message shows a path's repr.
_SLASH = r"(?:/|\\{1,2})"
_SPACED_NAME = r"""[^\n/\\'"<>|*?:]{1,100}"""
# A path may also follow a line break that is spelt out, or a compiler's flag.
_START = re.compile(
    rf"""(?:(?<![\w./\\~%-])|(?<=\\[nt]|-[IL])(?=/))(?:
        (?P<windows>(?:file:///)?(?:[A-Z]:/(?!/)|[A-Za-z]:\\{{1,2}}|\\{{2,4}}[\w.$-]+\\{{1,2}})
            (?:{_NAME}{_SLASH}|{_SPACED_NAME}\\{{1,2}})+)
        | (?:(?:file|sqlite):/{{2,3}})?(?P<root>/)(?!/)
        | (?P<first>{_NAME})(?={_SLASH})
    )""",
    re.VERBOSE,
)
_FURTHER_FOLDERS = re.compile(rf"(?:{_NAME}{_SLASH})*")
_FILE = re.compile(rf"{_NAME}\.[A-Za-z]")
_SEGMENT = re.compile(r"([^/\\\n]{0,255})(/|\\{1,2})?")
_END_OF_NAME = re.compile(r"(?<=\S)(?![\w-]|\.\w)")
# A benchmark's files go by these names on every machine.
_BENCHMARK_LAYOUT = ("solvers", "datasets", "benchmark_utils")
# A worker's home may be on another machine.
_HOMES = ("home", "Users")


class Folders:
    """Replaces each folder that one document names by ``<folder 1>``, ``<folder 2>`` and so on.

    The numbers keep apart what only its folder told apart. Since users' text has slashes too, the
    file system is asked whether something is a path.

    Examples
    --------
    >>> Folders().hide("Read /home/lending/2024/loans.csv, with dates as %d/%m/%Y")
    'Read <folder 1>/loans.csv, with dates as %d/%m/%Y'
    """

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._texts: dict[str, str] = {}

    def hide(self, node: Any) -> Any:
        """Return text, or a copy of a document in JSON's own types, without its folders."""
        if isinstance(node, str):
            if "/" not in node and "\\" not in node:
                return node
            if node not in self._texts:
                self._texts[node] = self._hide_in(node)
            return self._texts[node]
        if isinstance(node, dict):
            return {self.hide(key): self.hide(item) for key, item in node.items()}
        if isinstance(node, list):
            return [item if type(item) in (int, float) else self.hide(item) for item in node]
        return node

    def _hide_in(self, text: str) -> str:
        parts, done, position = [], 0, 0
        while start := _START.search(text, position):
            position = start.end()
            end = position if start["windows"] else _end_of_folder(text, start)
            # Dots alone name no folder.
            if end is not None and text[start.start() : end].strip("./\\"):
                folder = text[start.start() : end].rstrip("/\\")
                number = self._numbers.setdefault(folder, len(self._numbers) + 1)
                slash = "/" if text[end - 1] in "/\\" else ""
                parts += [text[done : start.start()], f"<folder {number}>{slash}"]
                done = position = end
        return "".join([*parts, text[done:]])


def _end_of_folder(text: str, start: re.Match[str]) -> int | None:
    """Return where the folder of the path that begins at `start` ends, or None if it is no path."""
    if start["root"]:
        folder, end = _follow(text, start.end(), "/")
    elif start["first"] == "~":
        folder, end = _follow(text, start.end() + 1, os.path.expanduser("~"))
    elif start["first"] in _BENCHMARK_LAYOUT:
        return None
    else:
        folder, end = _follow(text, start.start(), "")
        if not folder:
            return None

    name = _existing_name(text, end, folder)
    further = _FURTHER_FOLDERS.match(text, end)
    after = further.end() if further else end
    if name is not None and os.path.isdir(os.path.join(folder, name)):
        folder, after = os.path.join(folder, name), end + len(name)
    if not start["root"]:
        # The words train/test are no path, even beside a folder called train.
        is_path = name is not None or _FILE.match(text, after)
        # Nor is a name such as ~/month.
        below_home = start["first"] == "~" and after > start.end() + 1
        return after if is_path or below_home else None
    # One name after the root, as in the web page /home/offers, is too little to go by.
    depth = text.count("/", start.end("root") - 1, after)
    ours = os.path.realpath(folder) in (tempfile.gettempdir(), os.path.expanduser("~"))
    # Nor does a bare /tmp say anything of the machine.
    ours = ours and depth > 1
    if folder == "/":
        return after if depth > 2 and text[end:after].split("/")[0] in _HOMES else None
    return after if ours or depth > 2 or (depth == 2 and name is not None) else None


def _follow(text: str, position: int, folder: str) -> tuple[str, int]:
    """Go down the folders that exist, whose names may hold spaces or any other mark."""
    while (segment := _SEGMENT.match(text, position)) and segment[2]:
        deeper = os.path.join(folder, segment[1])
        if not os.path.isdir(deeper):
            break
        folder, position = deeper, segment.end()
    return folder, position


def _existing_name(text: str, position: int, folder: str) -> str | None:
    """Return the longest name of something in `folder` with which the text goes on."""
    segment = _SEGMENT.match(text, position)
    rest = segment[1] if segment else ""
    names = [rest[: end.start()] for end in _END_OF_NAME.finditer(rest)]
    there = (name for name in reversed(names) if os.path.exists(os.path.join(folder, name)))
    return next((name for name in there if name.strip(".")), None)
