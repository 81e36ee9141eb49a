"""A benchmark's ``config.yml``."""

from pathlib import Path
from typing import Any

from seatrial._errors import require_choice

FILE = "config.yml"
_KEYS = ("plots", "plot_configs", "data_home", "data_paths", "hf_repo")


def read_config(folder: Path) -> dict[str, Any]:
    """Return where the data live, as keywords of `Settings`, or name the line at fault."""
    path = folder / FILE
    if not path.exists():
        return {}
    import yaml

    content = path.read_bytes()
    try:
        root, config = yaml.compose(content, yaml.SafeLoader), yaml.safe_load(content)
    except yaml.MarkedYAMLError as error:
        raise ValueError(_describe_syntax(error)) from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise ValueError(f"{FILE}, line {line}: it is not UTF-8 text ({error.reason}).") from None
    except (RecursionError, ValueError) as error:
        raise ValueError(f"{FILE} cannot be read: {error}.") from None
    if root is None or config is None:
        return {}
    if not isinstance(config, dict):
        raise ValueError(f"{FILE}, line {root.start_mark.line + 1}: expected `key: value` lines.")

    where = {str(key.value): f"{FILE}, line {key.start_mark.line + 1}" for key, _ in root.value}
    for key in config:
        require_choice(key, _KEYS, argument=f"{where.get(key, FILE)}: key")
    home, paths = config.get("data_home") or "data", config.get("data_paths") or {}
    if not isinstance(home, str):
        raise ValueError(f"{where['data_home']}: data_home must be a path.")
    if not isinstance(paths, dict) or not all(isinstance(each, str) for each in paths.values()):
        raise ValueError(f"{where['data_paths']}: data_paths must map names to paths.")
    return {"data_home": home, "data_paths": {str(key): each for key, each in paths.items()}}


def _describe_syntax(error: Any) -> str:
    message = f"{FILE}, line {error.problem_mark.line + 1}: {error.problem}"
    # An unclosed bracket is noticed far from where it opened.
    if error.context_mark is not None and error.context_mark.line != error.problem_mark.line:
        message += f", {error.context} that begins on line {error.context_mark.line + 1}"
    return f"{message}."
