"""Sample a solver's curve: which stop values it gets, what is timed, and when it ends."""

import math
import numbers
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from seatrial.bench._api.context import current
from seatrial.bench._api.criteria import (
    SingleRunCriterion,
    StoppingCriterion,
    choose_sampling,
    metric_name,
)
from seatrial.bench._api.divergence import divergence
from seatrial.bench._worker.messages import VALUE, Fault, Point, Row
from seatrial.bench._worker.problem import Problem, require_dict
from seatrial.bench._worker.watch import Watch, blame

_STATUSES = ("done", "diverged", "timeout", "max_runs")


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
    """Return the strategy of the solver in `file`, and its criterion."""
    with blame(file, "choosing the strategy"):
        return choose_sampling(solver, objective)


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
    criterion : StoppingCriterion, optional
        One to follow in place of the solver's.

    Attributes
    ----------
    status : str
        "diverged", "timeout", "max_runs", "done", or "enough" if `on_point` ended it.
    reason : str
        Why it ended, in a sentence.
    trouble : str
        What is wrong with its last value, if anything is.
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
        criterion: StoppingCriterion | None = None,
    ) -> None:
        self._watch, self._file, self._solver, self._problem = watch, file, solver, problem
        self._budget, self._on_point = budget, on_point
        self.strategy, own = sampling_of(file, solver, problem.objective)
        self.points: list[Point] = []
        self.result: dict[str, Any] = {}
        self.status = self.reason = self.trouble = ""
        self.callbacks = 0
        self.has_returned = False
        self._history: list[Row] = []
        self._deadline = time.perf_counter() + (budget.timeout or math.inf)
        chosen = SingleRunCriterion(only) if only is not None else criterion or own
        with blame(file, "starting its stopping criterion"):
            self.criterion = chosen.get_runner_instance(
                max_runs=budget.max_runs,
                timeout=budget.timeout,
                terminal=None,
                solver=solver,
                run_key=(current.dataset, current.objective, current.solver),
            )
            self.criterion.strategy = self.strategy
            self._stop_val = _plain_number(self.criterion.init_stop_val())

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
        if not self.status:
            self.has_returned = True
            self._end("done", "The solver returned by itself.")

    def _record(self, stop_val: float, seconds: float) -> None:
        with blame(self._file, f"get_result, at stop value {stop_val:.12g},"):
            result = self._solver.get_result()
        self.result = require_dict(result, self._file, "get_result", "evaluate_result")
        rows = self._problem.evaluate(self.result, self._file)
        self.points.append(Point(_plain_number(stop_val), seconds, rows))
        row = {**_about_the_run(), "stop_val": stop_val, "time": seconds, **rows[-1]}
        if (value := monitored_value(self.criterion, rows[-1], self._file)) is not None:
            row[str(self.criterion.key_to_monitor_)] = value
        self._history.append(row)
        self._consult(stop_val)
        if self._on_point(self):
            self.status = self.status or "enough"

    def _consult(self, stop_val: float) -> None:
        """Ask the criterion for the next stop value, or else note how the curve has ended."""
        with blame(self._file, f"its stopping criterion, at stop value {stop_val:.12g},"):
            stop, status, following = self.criterion.should_stop(stop_val, self._history)
            if not stop:
                self._stop_val = _plain_number(following)
        if stop:
            is_own = status not in _STATUSES
            self._end("done" if is_own else status, f"Its criterion says: {status}." * is_own)
        # A should_stop of the benchmark's own may pay no heed to the limits.
        elif limit := self.criterion._limit(self._history):
            self._end(limit)
        elif self.is_single:
            self._end("done")

    def _end(self, status: str, reason: str = "") -> None:
        key = self.criterion.key_to_monitor_
        if key is not None:
            losses = self.criterion._losses(self._history)
        else:
            # With nothing monitored, only a value that is no number at all can be judged.
            key, value = VALUE, self._history[-1].get(VALUE)
            losses = [value if isinstance(value, float) else 0.0]
        how = divergence(losses) or ("still infinite" if losses[-1] == math.inf else "")
        if how and status == "done":
            status = "diverged"
        reasons = {
            "done": "It is run once." if self.is_single else "Its criterion is met.",
            "diverged": "Its criterion says that it has diverged.",
            "timeout": "The time ran out.",
            "max_runs": "It has as many points as max_runs allows.",
        }
        self.status, self.reason = status, reason or reasons[status]
        if how:
            last = self.points[-1].stop_val
            self.trouble = f"At the stop value {last:g}, its {metric_name(key)} is {how}."
        if status == "diverged":
            self.reason = self.trouble = self.trouble or self.reason


def _about_the_run() -> Row:
    return {
        "dataset_name": current.dataset,
        "objective_name": current.objective,
        "solver_name": current.solver,
        "idx_rep": current.repetition,
        "base_seed": current.base_seed,
    }


def _plain_number(number: Any) -> float:
    return int(number) if isinstance(number, numbers.Integral) else float(number)
