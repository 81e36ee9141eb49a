"""A user's model, from a file or from the code that builds it."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from seatrial._arguments import as_list
from seatrial._files import StrPath
from seatrial._guard import guard, guarded
from seatrial._options import option, option_name
from seatrial._references import allow_imports_from, load_object, names_an_object
from seatrial._words import listing
from seatrial.tabular._core.releases import Saved, describe_releases, watching_loads


def load_model(
    model: StrPath, *, params: Mapping[str, Any] | None = None, trust: Sequence[str] = ()
) -> Any:
    """Load a model, and warn if another release of its library saved it. This runs its code.

    Parameters
    ----------
    model : path or str
        A joblib, pickle or skops file, ``"file.py:name"`` or ``"package.module:name"``.
    params : mapping, optional
        Arguments for the class, or the function that builds the model, that `model` names.
    trust : sequence of str, optional
        The types to allow in a skops file, beyond those that skops trusts.

    Examples
    --------
    >>> from seatrial.models import load_model
    >>> load_model("sklearn.linear_model:Ridge", params={"alpha": 2})
    Ridge(alpha=2)
    """
    estimator, saved = load_with_releases(model, params, trust)
    for note in describe_releases(saved):
        warnings.warn(note, stacklevel=2)
    return estimator


def load_with_releases(
    model: StrPath, params: Mapping[str, Any] | None, trust: Sequence[str]
) -> tuple[Any, list[Saved]]:
    """Return a model, and those of its parts that another release saved."""
    with watching_loads() as saved:
        try:
            return _load(str(model), params or {}, as_list(trust)), saved
        except ValueError as error:
            if not saved:
                raise
            library, release, running, _ = saved[0]
            raise ValueError(
                f"{model} came from {library} {release}, and does not load under {running}. "
                "Install seatrial beside the release that saved it. " + error.args[0]
            ) from error


@guarded
def _load(reference: str, params: Mapping[str, Any], trust: Sequence[str]) -> Any:
    import joblib

    path = Path(reference)
    if path.suffix == ".py" or (names_an_object(reference) and not path.exists()):
        model = load_object(reference, params)
        return _build(model, reference) if inspect.isroutine(inspect.unwrap(model)) else model
    if params:
        raise ValueError(
            f"{option('params')} needs a class, and the model in {reference} is already built."
        )
    if not path.is_file():
        raise FileNotFoundError(
            f"{option_name('model')} {reference} is neither a file nor module:name."
        )
    for folder in (path.resolve().parent, Path.cwd()):
        allow_imports_from(folder)
    if path.suffix == ".skops":
        return _load_skops(path, trust)
    with guard(f"Cannot load {path} with joblib"):
        return joblib.load(path)


def _build(factory: Any, reference: str) -> Any:
    with guard(f"{reference} is a function, so it was called to build the model"):
        return factory()


def _load_skops(path: Path, trust: Sequence[str]) -> Any:
    try:
        import skops.io
    except ImportError:
        raise ImportError(f"Reading {path} needs the skops package. Install it.") from None
    if unknown := [name for name in skops.io.get_untrusted_types(file=path) if name not in trust]:
        flag = option_name("trust")
        given = f"trust={unknown}" if flag == "trust" else " ".join(f"{flag} {x}" for x in unknown)
        raise ValueError(
            f"{path} holds types that skops does not trust: {listing(unknown, most=20)}. If you "
            f"trust them, add {given}"
        )
    return skops.io.load(path, trusted=list(trust))
