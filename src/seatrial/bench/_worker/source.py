"""What can be learnt of a file that does not import."""

import ast
import contextlib
import importlib.util
import linecache
import re
import sys
import traceback
from pathlib import Path
from typing import Any

from seatrial._errors import describe_exception
from seatrial.bench._api.imports import MissingTool
from seatrial.bench._worker.messages import ImportFailure

_OWN_BASES = ("BaseDataset", "BaseObjective", "BaseSolver", "CommandLineSolver")


def read_class(path: Path, name: str) -> tuple[dict[str, Any], bool]:
    """Return a class's literal attributes, and whether they tell its requirements."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, OSError):
        return {}, False
    classes = [n for n in ast.walk(tree) if isinstance(n, ast.ClassDef) and n.name == name]
    if not classes:
        return {}, False
    literals = {}
    for statement in classes[0].body:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value is not None:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            with contextlib.suppress(ValueError, TypeError):
                literals[ast.unparse(target)] = ast.literal_eval(statement.value)
    inherits = any(ast.unparse(b).rpartition(".")[2] not in _OWN_BASES for b in classes[0].bases)
    mentioned = any(getattr(node, "id", "") == "requirements" for node in ast.walk(classes[0]))
    return literals, "requirements" in literals or not (inherits or mentioned)


def explain_failure(error: BaseException, folder: Path, file: str) -> ImportFailure:
    """Word what an import raised, and say whether installing something could cure it."""
    if isinstance(error, SyntaxError):
        culprit = folder / (error.filename or file)
        is_ours = culprit.is_relative_to(folder)
        where = culprit.relative_to(folder).as_posix() if is_ours else culprit.name
        via = "" if where == file else f"{file} imports "
        line = f", line {error.lineno}" if error.lineno else ""
        return ImportFailure(f"{via}{where}{line}: {type(error).__name__}: {error.msg}", "error")
    message = f"{file} does not import: {describe_exception(error)}"
    if isinstance(error, MissingTool) or _is_deliberate(error, folder):
        return ImportFailure(message, "tool")
    if not isinstance(error, ImportError):
        return ImportFailure(message, "error")
    package = (error.name or "").partition(".")[0]
    present = bool(package) and (package in sys.modules or importlib.util.find_spec(package))
    return ImportFailure(message, "name" if present else "package", package)


def _is_deliberate(error: BaseException, folder: Path) -> bool:
    """Tell whether the benchmark raised an ``ImportError`` itself, under some condition."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    line = linecache.getline(last.filename, last.lineno or 0)
    in_benchmark = Path(last.filename).is_relative_to(folder)
    return isinstance(error, ImportError) and in_benchmark and bool(re.match(r"\s+raise\b", line))
