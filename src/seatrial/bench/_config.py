"""A benchmark's ``config.yml``, and the YAML in which it and run files are written."""

import re
from pathlib import Path
from typing import Any

from seatrial._errors import require_choice

FILE = "config.yml"
_KEYS = ("plots", "plot_configs", "data_home", "data_paths", "hf_repo")
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")


def read_yaml(path: Path, name: str) -> tuple[dict[Any, Any], list[tuple[str, str]]]:
    """Return a file's `key: value` entries, and the place of each for messages."""
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    # PyYAML follows YAML 1.1, in which 1e-3 is text.
    Loader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))
    content = path.read_bytes()
    try:
        root, entries = yaml.compose(content, Loader), yaml.load(content, Loader)
    except yaml.MarkedYAMLError as error:
        raise ValueError(_describe_syntax(error, name)) from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise ValueError(f"{name}, line {line}: it is not UTF-8 text ({error.reason}).") from None
    except (RecursionError, ValueError) as error:
        raise ValueError(f"{name} cannot be read: {error}.") from None
    if root is None or entries is None:
        return {}, []
    if not isinstance(entries, dict):
        raise ValueError(f"{name}, line {root.start_mark.line + 1}: expected `key: value` lines.")
    return entries, [(str(k.value), f"{name}, line {k.start_mark.line + 1}") for k, _ in root.value]


def read_config(folder: Path) -> dict[str, Any]:
    """Return where the data live, as keywords of `BenchmarkConfig`, or name the line at fault."""
    config, places = read_yaml(folder / FILE, FILE) if (folder / FILE).exists() else ({}, [])
    if not config:
        return {}
    where = dict(places)
    for key in config:
        require_choice(key, _KEYS, argument=f"{where.get(key, FILE)}: key")
    home, paths = config.get("data_home") or "data", config.get("data_paths") or {}
    if not isinstance(home, str):
        raise ValueError(f"{where['data_home']}: data_home must be a path.")
    if not isinstance(paths, dict) or not all(isinstance(each, str) for each in paths.values()):
        raise ValueError(f"{where['data_paths']}: data_paths must map names to paths.")
    return {"data_home": home, "data_paths": {str(key): each for key, each in paths.items()}}


def _describe_syntax(error: Any, name: str) -> str:
    message = f"{name}, line {error.problem_mark.line + 1}: {error.problem}"
    # An unclosed bracket is noticed far from where it opened.
    if error.context_mark is not None and error.context_mark.line != error.problem_mark.line:
        message += f", {error.context} that begins on line {error.context_mark.line + 1}"
    return f"{message}."
