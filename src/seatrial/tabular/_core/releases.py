"""Which parts of a model were saved by another release of their library than the one running.

A CatBoost model keeps the release that trained it. scikit-learn, XGBoost and LightGBM write theirs
into a pickle and forget it on loading, so it is known only to whoever watches the load.
statsmodels writes none.
"""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from seatrial._verdict import Report
from seatrial._words import listing

# A wrapper may hold any amount of data. The search goes level by level, so finds models first.
_MOST_PARTS = 50_000


class Saved(NamedTuple):
    """One part of a model, the release that saved it, and the release that runs it."""

    library: str
    release: str
    running: str
    part: str


def kept_releases(estimator: Any) -> list[Saved]:
    """Return what a live model, or any model inside it, still knows of another release."""
    if (catboost := sys.modules.get("catboost")) is None:
        return []
    found = []
    for part in _parts(estimator):
        if isinstance(part, catboost.CatBoost) and part.is_fitted():
            build = part.get_metadata().get("catboost_version_info", "")
            named = re.search(r"(?:CatBoost release |tags/v)(\d+(?:\.\d+)+)", build)
            if named and named[1] != catboost.__version__:
                found.append(Saved("CatBoost", named[1], catboost.__version__, type(part).__name__))
    return found


@contextmanager
def watching_loads() -> Iterator[list[Saved]]:
    """Give a list that gains whatever this thread unpickles from another release.

    The libraries' warnings would not do: code that loads a model often silences them, XGBoost's
    names no release, and LightGBM gives none. A profile hook sees the saved state itself, and
    needs no library to be imported beforehand.
    """
    found: list[Saved] = []

    def watch(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code.co_name == "__setstate__":
            read = _READERS.get(frame.f_globals.get("__name__", ""))
            if read and isinstance(state := frame.f_locals.get("state"), dict):
                saved = read(state, type(frame.f_locals.get("self")).__name__)
                found.extend([saved] if saved else [])

    previous = sys.getprofile()
    sys.setprofile(watch)
    try:
        yield found
    finally:
        # Before Python 3.12, cProfile's hook is an object that cannot be put back.
        sys.setprofile(previous if callable(previous) else None)


def describe_releases(found: Iterable[Saved]) -> list[str]:
    """Return one sentence for each library and release."""
    return [
        f"{listing(each['parts'])} came from {each['library']} {each['release']}, but ran under "
        f"{each['running']}. Predictions may differ from those of the release that saved the model."
        for each in _by_release(found)
    ]


def with_releases(report: Report, found: list[Saved]) -> Report:
    """Add other releases to a report's provenance and notes."""
    if not found:
        return report
    provenance = dict(report.provenance)
    provenance["saved_by"] = [*provenance.get("saved_by", []), *_by_release(found)]
    provenance["notes"] = [*describe_releases(found), *provenance.pop("notes")]
    return replace(report, provenance=provenance)


def _by_release(found: Iterable[Saved]) -> list[dict[str, Any]]:
    parts: dict[tuple[str, str, str], set[str]] = {}
    for each in found:
        parts.setdefault((each.library, each.release, each.running), set()).add(each.part)
    return [
        {"library": library, "release": release, "running": running, "parts": sorted(names)}
        for (library, release, running), names in parts.items()
    ]


def _parts(estimator: Any) -> list[Any]:
    """Return the objects that a model holds, in attributes, slots, containers or closures."""
    parts, seen = [estimator], {id(estimator)}
    for part in parts:
        held = part.__closure__ or () if isinstance(part, FunctionType) else gc.get_referents(part)
        for inner in held:
            if id(inner) not in seen and gc.is_tracked(inner):
                seen.add(id(inner))
                if not isinstance(inner, (type, ModuleType)):
                    parts.append(inner)
        if len(parts) > _MOST_PARTS:
            break
    return parts


def _other(library: str, module: str, release: str | None, part: str) -> Saved | None:
    running = sys.modules[module].__version__
    return Saved(library, release, running, part) if release and release != running else None


def _sklearn(state: dict[str, Any], part: str) -> Saved | None:
    return _other("scikit-learn", "sklearn", state.get("_sklearn_version"), part)


def _xgboost(state: dict[str, Any], part: str) -> Saved | None:
    # The document ends with its version: three numbers, in binary JSON or, before 1.6, in text.
    tail = bytes((state.get("handle") or b"")[-64:])
    if binary := re.search(rb"version\[#L.{8}i(.)i(.)i(.)", tail, re.DOTALL):
        numbers = [*map(ord, binary.groups())]
    elif text := re.search(rb'"version":\[(\d+),(\d+),(\d+)\]', tail):
        numbers = [*map(int, text.groups())]
    else:
        return None
    release = ".".join(map(str, numbers))
    # A release candidate or a development build writes its three numbers alone.
    if re.match(rf"{re.escape(release)}(?!\d)", sys.modules["xgboost"].__version__):
        return None
    return _other("XGBoost", "xgboost", release, part)


def _lightgbm(state: dict[str, Any], part: str) -> Saved | None:
    # Only the format is written, which has changed with each major release.
    written = re.match(r"\w+\nversion=v(\d+)", state.get("_handle") or state.get("handle") or "")
    if not written or sys.modules["lightgbm"].__version__.startswith(f"{written[1]}."):
        return None
    return _other("LightGBM", "lightgbm", f"with model format v{written[1]}", part)


_READERS: dict[str, Callable[[dict[str, Any], str], Saved | None]] = {
    "sklearn.base": _sklearn,
    "xgboost.core": _xgboost,
    "lightgbm.basic": _lightgbm,
}
