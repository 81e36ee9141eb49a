"""Find the user's object from ``file.py:name`` or ``package.module:name``. This runs their code."""

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from seatrial._errors import require_choice
from seatrial._guard import guard, guarded
from seatrial._options import option


@guarded
def load_object(reference: str, arguments: Mapping[str, Any]) -> Any:
    """Return the object that a reference names.

    A class is called with the arguments, and a function has them bound.
    """
    location, _, name = reference.rpartition(":")
    if not names_an_object(reference):
        raise ValueError(f"{reference!r} must have the form file.py:name or package.module:name.")
    found: Any = _import(location)
    for attribute in name.split("."):
        if not hasattr(found, attribute):
            public = [known for known in dir(found) if not known.startswith("_")]
            require_choice(attribute, public, argument=f"In {location}, the name")
        found = getattr(found, attribute)

    if isinstance(found, type):
        with guard(f"Cannot build {reference}"):
            return found(**arguments)
    return _bind(found, arguments, reference) if arguments else found


def names_an_object(reference: str) -> bool:
    r"""Say whether text has the form ``place:name``, which a drive's colon does not give it.

    >>> names_an_object(r"C:\work\model.py:build"), names_an_object(r"C:\work\model.pkl")
    (True, False)
    """
    location, _, name = reference.rpartition(":")
    return bool(location and name) and "/" not in name and "\\" not in name


def describe_source(reference: str, folder: Path) -> dict[str, str]:
    """Return the name and the SHA-256 of the file from which an object has been loaded.

    `reference` is a file or names an object in one, and its path starts from `folder`.
    """
    path, suffix = folder / reference, ""
    if not path.is_file():
        location, colon, name = reference.rpartition(":")
        path, suffix = folder / location, colon + name
    described = {"name": path.name + suffix}
    if suffix and path.suffix != ".py":
        path = Path(getattr(sys.modules.get(path.name), "__file__", None) or folder)
    if path.is_file():
        with path.open("rb") as file:
            described["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
    return described


def _bind(function: Any, arguments: Mapping[str, Any], reference: str) -> Any:
    import functools
    import inspect

    if not inspect.isroutine(function):
        raise ValueError(
            f"{option('params')} needs a class or a function, and {reference} is already built."
        )
    try:
        inspect.signature(function).bind_partial(**arguments)
    except TypeError as error:
        raise ValueError(f"{option('params')} does not fit {reference}: {error}.") from None
    bound = functools.partial(function, **arguments)
    return functools.update_wrapper(bound, function, updated=())


def allow_imports_from(folder: Path) -> None:
    """Let the user's code import its neighbours, as it could if Python ran it from there."""
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import(location: str) -> ModuleType:
    path = Path(location).resolve() if location.endswith(".py") else None
    if path is not None and not path.is_file():
        raise FileNotFoundError(f"There is no file {location}.")
    allow_imports_from(path.parent if path else Path.cwd())
    with guard(f"Cannot import {location}"):
        return _run_file(path) if path else importlib.import_module(location)


def _run_file(path: Path) -> ModuleType:
    import cloudpickle

    # Under its own name, unless that would hide a module in use, as signal.py would.
    taken = getattr(sys.modules.get(path.stem), "__file__", None) != str(path)
    name = f"_user_{path.stem}" if path.stem in sys.modules and taken else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not Python source.")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # Workers cannot import a file by its path, so its classes must travel whole.
    cloudpickle.register_pickle_by_value(module)
    return module
