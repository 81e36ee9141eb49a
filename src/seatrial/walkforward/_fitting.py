"""Running the user's estimator: fresh copies, workers, and errors that say where."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from typing import Any

from seatrial._guard import guard
from seatrial._verdict import show_object
from seatrial.walkforward._protocols import Estimator
from seatrial.walkforward._view import View
from seatrial.walkforward.capabilities import CORE_METHODS


def require_view(view: object, *kinds: type[View], driver: str) -> None:
    """Refuse a view that `driver` cannot run on."""
    if not isinstance(view, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise TypeError(f"{driver} needs a {wanted}, not {type(view).__name__}.")


def require_estimator(estimator: Any, method: str | None = None) -> None:
    """Refuse an object that cannot be fitted to a view, and name the adapters."""
    if isinstance(estimator, type) or not _fits_views(estimator):
        raise TypeError(
            f"{f'{method}: the ' if method else ''}estimator must be an instance with fit(view), "
            f"not {show_object(estimator)}. Wrap a scikit-learn regressor in from_sklearn, or a "
            "skfolio optimizer in from_skfolio; both are in seatrial.walkforward."
        )


def _fits_views(estimator: Any) -> bool:
    try:
        signature = inspect.signature(getattr(estimator, "fit", None))  # type: ignore[arg-type]
        signature.bind("view")
    except TypeError:
        return False
    except ValueError:  # A compiled method may show no signature.
        return True
    takes_tables = [name.lower() for name in signature.parameters][:2] == ["x", "y"]
    return not (takes_tables and hasattr(estimator, "predict")) or hasattr(
        estimator, "capabilities"
    )


def fresh_copy(estimator: Estimator, method: str) -> Estimator:
    """Return a deep copy, so that no fit can leave anything for the next."""
    failure = (
        f"{method}: every fit runs on a deepcopy of the estimator, so open files, locks and "
        f"connections inside fit, or define __deepcopy__. Copying {type(estimator).__name__} failed"
    )
    with guard(failure, TypeError):
        return copy.deepcopy(estimator)


def declared_capabilities(model: Any, method: str) -> set[str]:
    """Return what a fitted model says it can do."""
    if not callable(getattr(model, "capabilities", None)):
        raise TypeError(
            f"{method}: fit must return a model with capabilities(), not {type(model).__name__}."
        )
    return set(model.capabilities())


def fit_for(
    capability: str, estimator: Estimator, view: View, method: str
) -> Callable[[View], object]:
    """Fit a fresh copy to `view`, and return the model's method for `capability`."""
    model = fresh_copy(estimator, method).fit(view)
    declared = declared_capabilities(model, method)
    if capability not in declared:
        raise TypeError(
            f"{method}: the fitted model does not support {capability!r}; "
            f"its capabilities are {sorted(map(str, declared))}."
        )
    name = CORE_METHODS[capability]
    predict: Callable[[View], object] | None = getattr(model, name, None)
    if not callable(predict):
        raise TypeError(f"{method}: the model declares {capability!r} but has no {name} method.")
    return predict


def blame(error: Exception, where: str) -> None:
    """Add `where` to an exception, keeping its type so that callers can still catch it."""
    if len(error.args) == 1 and isinstance(error.args[0], str):
        error.args = (f"{error.args[0]} [{where}]",)
    if where not in str(error):
        error.add_note(f"[{where}]")
