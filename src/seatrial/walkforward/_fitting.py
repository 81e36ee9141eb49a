"""Running the user's estimator: fresh copies, workers, and errors that say where."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from seatrial._guard import guard, tolerated
from seatrial._parallel import count_workers, parallel_map
from seatrial._verdict import show_object
from seatrial.walkforward._protocols import CORE_METHODS, Estimator
from seatrial.walkforward._view import View

Job = TypeVar("Job")
Item = TypeVar("Item")
Result = TypeVar("Result")


def require_view(view: object, *kinds: type[View], driver: str) -> None:
    """Refuse a view that `driver` cannot run on."""
    if not isinstance(view, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise TypeError(f"{driver} needs a {wanted}, not {type(view).__name__}.")


def fresh_copy(estimator: Estimator, method: str) -> Estimator:
    """Return a deep copy, so that no fit can leave anything for the next."""
    if isinstance(estimator, type) or not callable(getattr(estimator, "fit", None)):
        raise TypeError(
            f"{method}: the estimator must be an object with fit(view), "
            f"not {show_object(estimator)}."
        )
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


def spread(
    fn: Callable[[Job, Item], Result], items: Sequence[Item], job: Job, n_jobs: int, label: str
) -> list[Result]:
    """Run `fn` on each item: in processes, or in threads if the job cannot be sent."""
    threads = count_workers(n_jobs) > 1 and not _can_send((job, items))
    return parallel_map(fn, items, shared=job, n_jobs=n_jobs, label=label, threads=threads)


def _can_send(work: object) -> bool:
    import cloudpickle

    with tolerated():
        # The callback takes the arrays out of band, so the trial does not copy them.
        cloudpickle.dumps(work, protocol=5, buffer_callback=lambda buffer: None)
        return True
    return False
