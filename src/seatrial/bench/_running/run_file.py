"""Run files: the options of a run, in YAML."""

import datetime
from pathlib import Path
from typing import Any

from seatrial._errors import require_choice
from seatrial._files import StrPath
from seatrial.bench._child import as_seconds
from seatrial.bench._config import read_yaml

_SELECTORS = {
    "solver": "solvers",
    "dataset": "datasets",
    "objective": "objectives",
    "force-solver": "force",
}
_COUNTS = ("max-runs", "n-repetitions", "n-jobs", "seed")
_FLAGS = ("no-timeout", "no-cache")
# They say how benchopt shows its results, or ask for what is done anyway.
_WITHOUT_EFFECT = ("plot", "no-plot", "display", "no-display", "html", "no-html", "local")
_NOT_OFFERED = ("collect", "env", "env-name", "parallel-config", "pdb", "profile", "slurm")
_KEYS = (*_SELECTORS, *_COUNTS, *_FLAGS, "timeout", "output", *_WITHOUT_EFFECT)


def read_run_file(path: StrPath) -> dict[str, Any]:
    r"""Read one of benchopt's run files.

    Parameters
    ----------
    path : path
        A YAML file. Its keys are ``solver``, ``dataset``, ``objective``, ``force-solver``,
        ``max-runs``, ``n-repetitions``, ``n-jobs``, ``seed``, ``timeout``, ``output``,
        ``no-timeout`` and ``no-cache``. ``plot``, ``display``, ``html`` and ``local`` have no
        effect, and any other is refused.

    Returns
    -------
    dict
        Keywords for `run_benchmark`.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from seatrial.bench import read_run_file
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "run.yml").write_text("solver: [newton]\ntimeout: 10m")
    ...     read_run_file(Path(folder, "run.yml"))
    {'solvers': ['newton'], 'timeout': 600.0}
    """
    entries, places = read_yaml(Path(path), str(path))
    where: dict[str, str] = {}
    for key, place in places:
        if where.setdefault(key.replace("_", "-"), place) != place:
            raise ValueError(f"{place}: {key} is given twice, so the first would be lost.")
    options: dict[str, Any] = {}
    for key, value in entries.items():
        name = str(key).replace("_", "-")
        try:
            given = _options(name, value)
            if given.keys() & options.keys():
                raise ValueError("give timeout or no-timeout, not both.")
        except ValueError as error:
            raise ValueError(f"{where.get(name, path)}: {error}") from None
        options |= given
    return options


def _options(key: str, value: Any) -> dict[str, Any]:
    if key in _NOT_OFFERED:
        if value:
            raise ValueError(f"{key} is not offered. Remove it.")
        return {}
    require_choice(key, _KEYS, argument="key")
    if value is None or key in _WITHOUT_EFFECT:
        return {}
    if key in _SELECTORS:
        entries = value if isinstance(value, list) else [value]
        return {_SELECTORS[key]: [text for entry in entries for text in _selectors(entry)]}
    if key in _FLAGS:
        if not isinstance(value, bool):
            raise ValueError(f"{key} must be true or false, not {value!r}.")
        return {"cache": not value} if key == "no-cache" else {"timeout": None} if value else {}
    if key in _COUNTS:
        if type(value) not in (int, float) or not float(value).is_integer():
            raise ValueError(f"{key} must be a whole number, not {value!r}.")
        return {key.replace("-", "_"): int(value)}
    return {key: as_seconds(value) if key == "timeout" else str(value)}


def _selectors(entry: Any) -> list[str]:
    """Spell an entry, which is a selector or else maps names to their parameters."""
    if not isinstance(entry, dict):
        return [str(entry)]
    texts = []
    for name, parameters in entry.items():
        if not isinstance(parameters, dict | None):
            raise ValueError(f"{name} must be followed by `parameter: value` lines.")
        given = (f"{str(key)!r}={_spelt(each)}" for key, each in (parameters or {}).items())
        texts.append(f"{name}[{', '.join(given)}]" if parameters else str(name))
    return texts


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value))}]"
    return repr(str(value) if isinstance(value, datetime.date) else value)
