"""Work out what a run depended on, from what was read and from what its source names."""

import ast
import functools
import importlib.util
import itertools
import os
import re
import sys
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from seatrial.bench._api.context import current
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.reads import Reads
from seatrial.bench._worker.settings import Task
from seatrial.bench._worker.stamps import Inputs, Stamps, glance, stamp

_IMPORTING_BY_NAME = {"import_module", "__import__", "exec", "modules"}
# Signs that work is handed to another process or language, whose reads nothing here can hear.
_DELEGATES = {"benchopt.helpers", "cffi", "concurrent", "ctypes", "dask", "distributed", "joblib"}
_DELEGATES |= {"julia", "juliacall", "loky", "multiprocessing", "ray", "rpy2", "subprocess"}
_DELEGATING = {"system", "popen"}
_CODE = {".py", ".pyx", ".sh", ".bat", ".r", ".jl", ".m", ".jar", ".so", ".dylib", ".dll", ".exe"}
_MOST_FILES = 20_000


@dataclass(frozen=True)
class _Source:
    """The modules that a file imports anywhere, and its texts that could name a file."""

    imports: frozenset[str] = frozenset()
    texts: frozenset[str] = frozenset()
    imports_by_name: bool = False
    delegates: bool = False


def of_run(folder: Folder, task: Task) -> Inputs:
    """Return the inputs of the run that has just ended."""
    settings = (task.dataset, task.objective, task.solver)
    texts = [
        text
        for setting in settings
        for value in setting.columns.values()
        for text in (value if isinstance(value, list) else [value])
        if isinstance(text, str)
    ]
    return _inputs(folder, [str(folder.path / each.component.file) for each in settings], texts)


def of_survey(folder: Folder) -> Inputs:
    """Return the inputs of the list of runs, which a new file or package may change too."""
    if folder.reads is None:
        return Inputs()
    inputs = _inputs(folder, list(folder.reads.by_reader), [])
    folders = [str(folder.path / name) for name in ("solvers", "datasets")]
    folders += [os.path.normpath(each) for each in (*sys.path, *os.get_exec_path())]
    with folder.reads.paused():
        return replace(inputs, files=inputs.files | {each: stamp(each) for each in folders})


def _inputs(folder: Folder, components: list[str], texts: list[str]) -> Inputs:
    reads = folder.reads
    if reads is None:
        return Inputs()
    with reads.paused():
        loaded = {
            file: module
            for module in list(sys.modules.values())
            if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        }
        seen = {
            path: then
            for by_dataset in reads.by_reader.values()
            for paths in by_dataset.values()
            for path, then in paths.items()
        }
        sources = {
            file: _read_source(file, vars(module).get("__package__"))
            for file, module in loaded.items()
            if file in seen
        }
        code = _reach(reads, sources, ["", *components])
        read = {path: seen[path] for path in code & set(seen)}
        for file in code:
            read |= _read_by(reads, file)
        files = dict(_stamps(reads, read))
        for file in code & set(sources):
            unseen = [*_named(folder, Path(file), sources[file].texts), *_unloaded(sources[file])]
            unseen += _spare_code(folder.path, loaded) if sources[file].delegates else []
            unseen += [str(each) for each in Path(file).parent.glob(f"{Path(file).stem}.*")]
            files |= {path: stamp(path) for path in _only_read(reads, unseen) if path not in files}
        named = _only_read(reads, _named(folder, folder.path / "objective.py", texts))
        files |= {path: stamp(path) for path in named if path not in files}
        libraries = {file: _as_first_seen(file) for file in sorted(loaded) if file not in seen}
        variables = sorted({name for file in code for name in reads.variables.get(file, ())})
    return Inputs(files, libraries, variables)


_as_first_seen = functools.cache(glance)


def _reach(reads: Reads, sources: dict[str, _Source], files: list[str]) -> set[str]:
    """Return the files of code that these import, directly or not.

    The source is asked, because a module that another solver has loaded is not read again.
    """
    found: set[str] = set()
    while files:
        if (file := files.pop()) in found:
            continue
        found.add(file)
        source = sources.get(file, _Source())
        modules = (getattr(sys.modules.get(name), "__dict__", {}) for name in source.imports)
        files += [each["__file__"] for each in modules if each.get("__file__") in sources]
        files += [path for path in _read_by(reads, file) if path.endswith(".py")]
        files += sources if source.imports_by_name else []
    return found


def _read_by(reads: Reads, file: str) -> Stamps:
    by_dataset = reads.by_reader.get(file, {})
    # Code that read nothing for this data set may be using what it read for another.
    datasets = ("", current.dataset) if current.dataset in by_dataset else by_dataset
    return {path: then for each in datasets for path, then in by_dataset.get(each, {}).items()}


def _stamps(reads: Reads, read: Stamps) -> Iterator[tuple[str, str | None]]:
    for path, then in read.items():
        now = glance(path)
        if now == then or then is None or Path(path).is_dir():
            yield path, stamp(path)
        # What the benchmark itself has since rewritten or removed was its working space.
        elif now is not None and _only_read(reads, [path]):
            yield path, "edited after it was read"


def _only_read(reads: Reads, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if os.path.abspath(path) not in reads.written]  # noqa: PTH100


def _named(folder: Folder, file: Path, texts: Iterable[str]) -> Iterator[str]:
    """Yield the files that texts name, since compiled code and programs read them unseen."""
    for text in texts:
        # The rest of its path may be put together from pieces.
        yield from _contents(folder.path).get(Path(text).name, ())
        for base in (Path(), file.parent, folder.path, current.data_home):
            if glance(path := str(base / text)) is not None and Path(path).is_file():
                yield path


@functools.cache
def _contents(root: Path) -> dict[str, list[str]]:
    """Return the paths of a benchmark's files by their names, less components and outputs."""
    found: dict[str, list[str]] = {}
    for path in itertools.islice(_walk(root), _MOST_FILES):
        is_component = path.suffix == ".py" and path.parent in (root / "solvers", root / "datasets")
        if not is_component:
            found.setdefault(path.name, []).append(str(path))
    return found


def _walk(root: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in folders
        kept = (name for name in folders if not re.fullmatch(r"\..*|__.*|outputs|rep_\d+", name))
        # Data come last, since they may be more than is worth listing.
        folders[:] = [] if is_environment else sorted(kept, key=lambda name: (name == "data", name))
        yield from (Path(parent, name) for name in sorted(names))


def _spare_code(root: Path, loaded: Container[str]) -> Iterator[str]:
    """Yield the benchmark's programs that this process has not loaded, and so another may have."""
    for path in itertools.chain.from_iterable(_contents(root).values()):
        suffix = Path(path).suffix.lower()
        if path not in loaded and (suffix in _CODE or (not suffix and os.access(path, os.X_OK))):
            yield path


def _unloaded(source: _Source) -> Iterator[str]:
    """Yield where the modules that a file names and this process lacks are, or would be."""
    for name in {name.partition(".")[0] for name in source.imports} - set(sys.modules):
        yield from (str(Path(entry, name + end)) for entry in sys.path for end in ("", ".py"))


@functools.cache
def _read_source(file: str, package: str | None) -> _Source:
    try:
        nodes = list(ast.walk(ast.parse(Path(file).read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return _Source(imports_by_name=True)
    names: list[str] = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len((package or "").split(".")):
            module = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), package or "__main__"
            )
            names += [f"{module}.{alias.name}" for alias in node.names]
    imports = {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    texts = {text for text in constants if isinstance(text, str) and "." in text[-12:]}
    words = {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
    delegates = bool(imports & _DELEGATES or words & _DELEGATING)
    return _Source(
        frozenset(imports), frozenset(texts), bool(words & _IMPORTING_BY_NAME), delegates
    )
