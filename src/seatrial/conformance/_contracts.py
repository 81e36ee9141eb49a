"""The checks that a model says what it does, and does it in the form that the drivers read."""

import warnings
from typing import Any

from seatrial import walkforward
from seatrial._errors import CheckFailed, message_of
from seatrial._words import listing
from seatrial.conformance._agreement import snapshot
from seatrial.conformance._case import EstimatorCase, blamed, predictions
from seatrial.walkforward._interface import require_readable
from seatrial.walkforward.capabilities import CORE_METHODS, TO_FORECAST, TO_PRICING, TO_WEIGHTS

_EVALUATORS: dict[str, Any] = {
    # Any length of year will do, and a given one also serves overlapping targets.
    TO_WEIGHTS: walkforward.SharpeEvaluator(periods_per_year=12),
    TO_FORECAST: walkforward.OutOfSampleR2Evaluator(),
    TO_PRICING: walkforward.CrossSectionalR2Evaluator(),
}


def capabilities(case: EstimatorCase) -> str:
    with case.pristine() as estimator:
        model = case.fit(estimator, case.new_view())
        core = case.declared(model)
        declared = model.capabilities()
    if not isinstance(declared, set):
        raise CheckFailed(f"capabilities() must return a set, not {type(declared).__name__}.")
    if not core:
        raise CheckFailed(
            f"The model has no core capability: it declares {sorted(map(str, declared))}, and "
            f"needs one of {list(CORE_METHODS)}."
        )
    return f"The model declares {listing(core)}, and has the methods to match."


def output_shapes(case: EstimatorCase) -> str:
    case.require_known_view("check_output_shapes")
    with case.pristine() as estimator:
        model = case.fit(estimator, case.new_view())
        for capability in case.declared(model):
            output = case.predict(model, capability)
            view = case.view_for(capability)
            try:
                require_readable(output, capability, view, case.name)
            except (TypeError, ValueError) as error:
                raise CheckFailed(message_of(error)) from error
    return "Types, labels and weights are as the drivers need them."


def engine_roundtrip(case: EstimatorCase) -> str:
    case.require_known_view("check_engine_roundtrip")
    for capability in case.capabilities:
        drive, evaluator = case.driver(capability, n_folds=1), _EVALUATORS[capability]
        with case.pristine() as estimator, warnings.catch_warnings(action="ignore"):
            output = drive(estimator)
            snapshot(predictions(output), f"Out of sample, {CORE_METHODS[capability]}")
            with blamed(type(evaluator).__name__):
                walkforward.validate_result(evaluator.evaluate(output))
    return f"The driver and the evaluator of {listing(case.capabilities)} give valid rows."
