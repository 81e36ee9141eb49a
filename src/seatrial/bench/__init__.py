"""Write, test and run benchmarks of optimisation solvers.

A benchmark is a folder with ``objective.py``, ``datasets/`` and ``solvers/``. Its files may
import these names from here or from ``benchopt``, which need not be installed.
"""

import importlib
from typing import TYPE_CHECKING, Any

from seatrial.bench._api.base import BaseDataset, BaseObjective, BaseSolver, CommandLineSolver
from seatrial.bench._api.context import get_data_path
from seatrial.bench._api.criteria import (
    INFINITY,
    NoCriterion,
    SingleRunCriterion,
    StoppingCriterion,
    SufficientDescentCriterion,
    SufficientProgressCriterion,
)
from seatrial.bench._api.imports import safe_import_context
from seatrial.bench._api.simulate import make_correlated_data

if TYPE_CHECKING:
    from seatrial.bench._running.ending import Run
    from seatrial.bench._running.results import BenchmarkResults
    from seatrial.bench._running.run_file import read_run_file
    from seatrial.bench._running.runner import run_benchmark
    from seatrial.bench._running.storage import read_results
    from seatrial.bench._testing.validate import validate_benchmark

__all__ = [
    "INFINITY",
    "BaseDataset",
    "BaseObjective",
    "BaseSolver",
    "BenchmarkResults",
    "CommandLineSolver",
    "NoCriterion",
    "Run",
    "SingleRunCriterion",
    "StoppingCriterion",
    "SufficientDescentCriterion",
    "SufficientProgressCriterion",
    "get_data_path",
    "make_correlated_data",
    "read_results",
    "read_run_file",
    "run_benchmark",
    "safe_import_context",
    "validate_benchmark",
]

# Fresh environments import this package too, and they have none of seatrial's dependencies, not
# even lazy_loader. So the names that need them load on first use, by hand.
_DEFERRED = {
    "BenchmarkResults": "_running.results",
    "Run": "_running.ending",
    "read_results": "_running.storage",
    "read_run_file": "_running.run_file",
    "run_benchmark": "_running.runner",
    "validate_benchmark": "_testing.validate",
}


def __getattr__(name: str) -> Any:
    if name not in _DEFERRED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_DEFERRED[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
