"""Check that a walk-forward estimator repeats itself, keeps no state and never sees the future."""

from seatrial.conformance._checks import (
    check_capabilities,
    check_determinism,
    check_engine_roundtrip,
    check_estimator,
    check_fit_independence,
    check_fold_isolation,
    check_no_lookahead,
    check_output_shapes,
    parametrize_with_checks,
)
from seatrial.conformance._validate import validate_estimator

__all__ = [
    "check_capabilities",
    "check_determinism",
    "check_engine_roundtrip",
    "check_estimator",
    "check_fit_independence",
    "check_fold_isolation",
    "check_no_lookahead",
    "check_output_shapes",
    "parametrize_with_checks",
    "validate_estimator",
]
