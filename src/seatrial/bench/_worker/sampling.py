"""Sample a solver's curve: which stop values it gets, what is timed, and when it ends."""

import copy
import math
import numbers
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from seatrial.bench._api.criteria import (
    INFINITY,
    SingleRunCriterion,
    StoppingCriterion,
    choose_sampling,
    metric_name,
)
from seatrial.bench._worker.messages import Fault, Point, Row
from seatrial.bench._worker.problem import Problem, require_dict
from seatrial.bench._worker.watch import Watch, blame

_GROWTH, _HASTE = 1.5, 1.2
_MOST_ITERATIONS, _LEAST_TOLERANCE = 10**12, 1e-15
_DIVERGENCE = 1e5


@dataclass(frozen=True)
class Budget:
    """How far a curve may go.

    Attributes
    ----------
    max_runs : int
        The number of points after the first.
    timeout : float or None
        The seconds after which no point is begun.
    grace : float or None
        The further seconds after which the process is ended.
    """

    max_runs: int
    timeout: float | None
    grace: float | None


def sampling_of(file: str, solver: Any, objective: Any) -> tuple[str, StoppingCriterion]:
    """Return the strategy of the solver in `file`, and a copy of its criterion."""
    with blame(file, "choosing the strategy"):
        strategy, criterion = choose_sampling(solver, objective)
        # A criterion may keep state, and its class attribute serves every run.
        return strategy, copy.deepcopy(criterion)


def require_agreement(file: str, solver: Any, objective: Any) -> str:
    """Return the strategy, unless the solver and its criterion name different ones."""
    strategy, _ = sampling_of(file, solver, objective)
    if solver.sampling_strategy not in (None, strategy):
        raise Fault(
            f"{file}: sampling_strategy is {solver.sampling_strategy!r}, but the strategy of its "
            f"stopping_criterion is {strategy!r}. Keep one of the two."
        )
    return strategy


def monitored_value(criterion: StoppingCriterion, row: Row, file: str) -> float | None:
    """Return the metric that the criterion of the solver in `file` watches, if it watches one."""
    key = criterion.key_to_monitor_
    if key is None:
        return None
    if key not in row:
        known = ", ".join(repr(metric_name(name)) for name in row)
        raise Fault(
            f"{file}: its stopping criterion monitors {criterion.key_to_monitor!r}, but "
            f"evaluate_result returns only {known}. Set key_to_monitor."
        )
    value = row[key]
    if not isinstance(value, (int, float)):
        raise Fault(f"{file}: the monitored {criterion.key_to_monitor!r} is not one number.")
    return float(value)


class Curve:
    """One sampling of a solver that has its problem.

    Parameters
    ----------
    on_point : callable, optional
        Called with the curve after each point. It returns true to end the curve.
    only : float, optional
        Take a single point at this stop value, whatever the criterion.

    Attributes
    ----------
    status : str
        "diverged", "timeout", "max_runs", "done", or "enough" if `on_point` ended it.
    result : dict
        The solver's latest.
    """

    def __init__(
        self,
        watch: Watch,
        file: str,
        solver: Any,
        problem: Problem,
        budget: Budget,
        *,
        on_point: Callable[["Curve"], bool] = lambda curve: False,
        only: float | None = None,
    ) -> None:
        self._watch, self._file, self._solver, self._problem = watch, file, solver, problem
        self._budget, self._on_point = budget, on_point
        self.strategy, criterion = sampling_of(file, solver, problem.objective)
        self.criterion = criterion if only is None else SingleRunCriterion(only)
        self.points: list[Point] = []
        self.result: dict[str, Any] = {}
        self.status = ""
        self.callbacks = 0
        self._history: list[Row] = []
        self._losses: list[float] = []
        self._growth = _GROWTH
        self._stop_val = self._first_stop_val()
        self._deadline = time.perf_counter() + (budget.timeout or math.inf)

    @property
    def is_single(self) -> bool:
        """Whether the curve is one point by design."""
        return self.strategy == "run_once" or isinstance(self.criterion, SingleRunCriterion)

    def sample(self) -> "Curve":
        """Run the solver until the curve ends."""
        if self.strategy == "callback":
            self._follow()
        while not self.status:
            with self._step(f"run({self._stop_val:.12g})"):
                self._solver.pre_run_hook(self._stop_val)
                started = time.perf_counter()
                self._solver.run(self._stop_val)
                self._record(self._stop_val, time.perf_counter() - started)
        return self

    def require_callback(self) -> None:
        """Raise if the solver was given a callback and never called it."""
        if self.strategy == "callback" and not self.callbacks:
            raise Fault(
                f"{self._file}: its strategy is 'callback', but run never calls the callback. "
                "Write the loop as `while callback():`."
            )

    def _step(self, action: str) -> AbstractContextManager[None]:
        seconds = self._budget.grace
        if seconds is not None and self._budget.timeout is not None:
            seconds += max(0.0, self._deadline - time.perf_counter())
        return self._watch.step(self._file, action, seconds)

    def _follow(self) -> None:
        """Make the one call of the callback strategy."""
        elapsed, resumed = 0.0, time.perf_counter()

        def callback() -> bool:
            nonlocal elapsed, resumed
            now = time.perf_counter()
            if self.status:
                return False
            elapsed += now - resumed
            if self.callbacks >= self._stop_val or now > self._deadline:
                self._record(self.callbacks, elapsed)
            self.callbacks += 1
            resumed = time.perf_counter()
            return not self.status

        with self._step("run(callback)"):
            self._solver.pre_run_hook(callback)
            resumed = time.perf_counter()
            self._solver.run(callback)
            if not self.status:
                self._record(self.callbacks, elapsed + time.perf_counter() - resumed)
        self.status = self.status or "done"

    def _record(self, stop_val: float, seconds: float) -> None:
        with blame(self._file, f"get_result, at stop value {stop_val:.12g},"):
            result = self._solver.get_result()
        self.result = require_dict(result, self._file, "get_result", "evaluate_result")
        rows = self._problem.evaluate(self.result, self._file)
        self.points.append(Point(_plain_number(stop_val), seconds, rows))
        self._history.append({"stop_val": stop_val, "time": seconds, **rows[-1]})
        value = monitored_value(self.criterion, rows[-1], self._file)
        if value is not None:
            self._history[-1][str(self.criterion.key_to_monitor_)] = value
            self._losses.append(value if self.criterion.minimize else -value)
        self.status = self._judge()
        if self._on_point(self):
            self.status = self.status or "enough"
        if not self.status:
            self._stop_val = self._next_stop_val(stop_val)

    def _judge(self) -> str:
        losses = self._losses[-2:]
        if losses and (math.isnan(losses[-1]) or losses[-1] - losses[0] > _DIVERGENCE):
            return "diverged"
        if time.perf_counter() > self._deadline:
            return "timeout"
        if len(self.points) > self._budget.max_runs:
            return "max_runs"
        if self.is_single:
            return "done"
        with blame(self._file, "check_convergence"):
            converged, _ = self.criterion.check_convergence(self._history)
        return "done" if converged else ""

    def _first_stop_val(self) -> float:
        if isinstance(self.criterion, SingleRunCriterion):
            return self.criterion.stop_val
        return {"tolerance": INFINITY, "run_once": 1}.get(self.strategy, 0)

    def _next_stop_val(self, stop_val: float) -> float:
        if len(self._losses) > 1 and self._losses[-1] == self._losses[-2]:
            self._growth *= _HASTE
        if hasattr(self._solver, "get_next"):
            with blame(self._file, f"get_next({stop_val:.12g})"):
                return _plain_number(self._solver.get_next(stop_val))
        if self.strategy == "tolerance":
            return min(1, max(stop_val / self._growth, _LEAST_TOLERANCE))
        return min(max(stop_val + 1, int(self._growth * stop_val)), _MOST_ITERATIONS)


def _plain_number(number: Any) -> float:
    return int(number) if isinstance(number, numbers.Integral) else float(number)
