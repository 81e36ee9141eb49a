"""Limits and waivers from ``pyproject.toml`` and from flags, which outrank it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from seatrial._cli.inputs import split_pairs
from seatrial._errors import require_choice

_TRIALS = ("model", "monitor", "strategy", "backtest", "causality", "estimator", "bench")


def read_limits_and_waivers(
    command: str, limit_flags: Iterable[str], waive_flags: Iterable[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the `limits` and `waive` arguments of a command's trial."""
    settings = _project_settings(command)
    limits = {
        name: _parse_limit(name, text) for name, text in split_pairs(limit_flags, "--limit").items()
    }
    waive = split_pairs(waive_flags, "--waive")
    return {**settings.get("limits", {}), **limits}, {**settings.get("waive", {}), **waive}


def _parse_limit(name: str, text: str) -> float | list[float]:
    try:
        levels = [float(level) for level in text.split(",")]
    except ValueError:
        raise ValueError(f"--limit {name}={text} needs a number, or two as in 0.1,0.25.") from None
    return levels[0] if len(levels) == 1 else levels


def _project_settings(command: str) -> dict[str, Any]:
    """Return the command's table in the nearest ``pyproject.toml``, here or above."""
    import tomllib

    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next(filter(Path.is_file, candidates), None)
    if path is None:
        return {}
    try:
        project = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    tables = project
    for key in ("tool", "seatrial"):
        tables = tables.get(key, {})
        if not isinstance(tables, dict):
            raise ValueError(f"{path}: {key} must be a table.")
    _require_tables(tables, _TRIALS, where=f"{path}: tool.seatrial")
    settings: dict[str, Any] = tables.get(command, {})
    _require_tables(settings, ("limits", "waive"), where=f"{path}: tool.seatrial.{command}")
    return settings


def _require_tables(parent: dict[str, Any], names: tuple[str, ...], *, where: str) -> None:
    for name, table in parent.items():
        require_choice(name, names, argument=f"{where}: key")
        if not isinstance(table, dict):
            raise ValueError(f"{where}.{name} must be a table.")
