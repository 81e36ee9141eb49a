"""The checks that an estimator's outputs depend on its training view and on nothing else."""

import contextvars
import copy
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import joblib
import numpy as np

from seatrial._errors import CheckFailed
from seatrial._guard import guard
from seatrial._outputs import Output
from seatrial.conformance._agreement import disagreement, snapshot
from seatrial.conformance._case import VIEWS, EstimatorCase, predictions
from seatrial.walkforward._interface import redraw_future
from seatrial.walkforward.capabilities import CORE_METHODS, TO_FORECAST

Outputs = dict[str, Output]

_WINDOW_SHARE = 0.65
_SEED_IT = "Seed its randomness inside fit."
_FORGET_IT = "Start every fit afresh, and key any memo by the content of the data."
_OWN_IT = "Keep what a fit learns on its own model, not on a class or in a global."


def fit_independence(case: EstimatorCase) -> str:
    case.require_dates(4, "check_fit_independence")
    end = case.cut(_WINDOW_SHARE)

    def on_window(estimator: Any) -> Outputs:
        return _outputs(case, case.fit(estimator, case.new_view().window(end)))

    with case.pristine() as estimator:
        alone = on_window(estimator)
    with case.pristine() as estimator:
        _require_same(alone, on_window(estimator), "from one first fit to another", _SEED_IT)
        _outputs(case, case.fit(estimator, case.new_view()))
        _require_same(alone, on_window(estimator), "when a fit is repeated", _FORGET_IT)
    for other, view in _other_views(case):
        with case.pristine() as estimator:
            # Only what the other fit leaves behind matters, and it may refuse made-up data.
            with suppress(CheckFailed):
                _outputs(case, case.fit(estimator, view))
            _require_same(alone, on_window(estimator), f"after a fit on {other}", _FORGET_IT)
    return "A fit gives the same bits alone as after other fits."


def _other_views(case: EstimatorCase) -> list[tuple[str, Any]]:
    view = case.new_view()
    others = [("the whole view", view)]
    if isinstance(view, VIEWS):
        # A cache keyed by dates or by shape cannot tell this window from the real one.
        twin = redraw_future(view, view.calendar[0], np.random.default_rng(case.random_state))
        others.append(("other data for the same dates", twin.window(case.cut(_WINDOW_SHARE))))
    return others


def determinism(case: EstimatorCase) -> str:
    with case.pristine() as estimator:
        model = case.fit(estimator, case.new_view())
        first, again = _outputs(case, model), _outputs(case, model)
        advice = "A model must not change as it predicts, nor draw unseeded random numbers."
        _require_same(first, again, "when it is called again", advice, exact=False)
        refitted = _outputs(case, case.fit(estimator, case.new_view()))
        _require_same(first, refitted, "between fits on equal views", _SEED_IT, exact=False)
    return "Repeated fits and repeated predictions agree."


def fold_isolation(case: EstimatorCase) -> str:
    case.require_known_view("check_fold_isolation")
    if (
        set(case.capabilities) - {TO_FORECAST}
        and (n_folds := len(case.folds(n_default=3).folds)) < 2
    ):
        raise ValueError(f"check_fold_isolation needs at least two folds, and got {n_folds}.")
    _require_copies_apart(case)
    for capability in case.capabilities:
        drive = case.driver(capability, n_folds=3)
        with case.pristine() as estimator:
            serial, *others = (_in_threads(drive, estimator, n_jobs) for n_jobs in (1, 4, 1))
        for other, when in zip(others, ("run in threads", "are run again"), strict=True):
            _require_same({capability: serial}, {capability: other}, f"when folds {when}", _OWN_IT)
    return "Folds give the same bits in turn, in threads and when run again."


def _require_copies_apart(case: EstimatorCase) -> None:
    """Fit a second copy between two predictions, as a race between threads only might."""
    with case.pristine() as estimator:
        state = dict(getattr(estimator, "__dict__", {}))
        with guard(f"Each fold fits a deepcopy of {case.name}, but copying failed", CheckFailed):
            first, second = copy.deepcopy(estimator), copy.deepcopy(estimator)
        model = case.fit(first, case.new_view().window(case.cut(_WINDOW_SHARE)))
        after = getattr(estimator, "__dict__", {})
        if after.keys() != state.keys() or any(after[key] is not state[key] for key in state):
            raise CheckFailed(f"Fitting a deepcopy of {case.name} fitted the original too.")
        # A model that changes as it predicts is another check's business.
        before, again = _outputs(case, model), _outputs(case, model)
        if not any(disagreement(before[key], again[key], exact=True) for key in before):
            case.fit(second, case.new_view())
            _require_same(before, _outputs(case, model), "when another copy is fitted", _OWN_IT)


def _in_threads(drive: Callable[..., Any], estimator: Any, n_jobs: int) -> Output:
    """Run a driver in this process, since workers elsewhere would hide the state they share."""
    with joblib.parallel_config(backend="threading"), warnings.catch_warnings(action="ignore"):
        # An empty context knows nothing of a cluster.
        output = contextvars.Context().run(drive, estimator, n_jobs=n_jobs)
    return snapshot(predictions(output), "The driver")


def _outputs(case: EstimatorCase, model: Any) -> Outputs:
    return {
        capability: snapshot(case.predict(model, capability), CORE_METHODS[capability])
        for capability in case.declared(model)
    }


def _require_same(
    first: Outputs, second: Outputs, when: str, advice: str, *, exact: bool = True
) -> None:
    if first.keys() != second.keys():
        raise CheckFailed(f"The model's capabilities differ {when}. {advice}")
    for capability, output in first.items():
        if change := disagreement(output, second[capability], exact=exact):
            method = CORE_METHODS[capability]
            raise CheckFailed(f"The output of {method} differs {when}: {change}. {advice}")
