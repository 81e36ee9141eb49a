"""Where a solver ends up, and whether it has settled there or is merely slow or noisy."""

import itertools
import math
import pickle
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from seatrial.bench._api.criteria import StoppingCriterion
from seatrial.bench._worker.entry import Entrant
from seatrial.bench._worker.messages import USUAL_GOAL, VALUE, Goal, Row
from seatrial.bench._worker.sampling import Budget, Curve
from seatrial.bench._worker.values import is_literal

_MOST_BYTES = 8_000_000
# A gap is material from this share of the best value, or of the descent to it if that is less.
_MATERIAL = 1e-4
# One point cannot show whether a solver had finished, so it is given the benefit of the doubt.
_MATERIAL_IF_SINGLE = 1e-2
# All the descent that a direct solver shows may be rounding.
ROUNDING = 1e-9
# Shares of the gap: the most that a settled value may still move, and the size of a last step in.
_STILL, _GENTLE = 1e-5, 1e-3
# How many times the work must grow with no change. A search that keeps its best point so far
# moves in jumps, and stands still for k times its work once in k.
_SPAN, _SPAN_AFTER_A_JUMP = 4, 256
_LEAST_WORK_AFTER_A_JUMP = 1000
_GRACE = 10.0


@dataclass(frozen=True)
class Effort:
    """How far to follow a solver, in iterations and in seconds of CPU."""

    work: float
    seconds: float


GLANCE, THOROUGH = Effort(2000, 0.3), Effort(200_000, 2.0)


@dataclass(frozen=True)
class Descent:
    """A curve of losses, and the result at its end.

    Attributes
    ----------
    work : list of float
        For each loss, the iterations, or as many as its tolerance stands for.
    result : bytes or None
        A pickle, unless the result is large or holds other things than numbers and arrays.
    is_final : bool
        Whether the solver has nothing more to give: it is run once, or it returned by itself.
    """

    name: str
    work: list[float]
    losses: list[float]
    result: bytes | None
    is_final: bool

    @classmethod
    def of(cls, name: str, curve: Curve, goal: Goal | None) -> "Descent":
        """Sum up a curve that has ended."""
        work, losses = _course(curve, goal)
        is_final = curve.strategy == "run_once" or curve.has_returned
        return cls(name, work, losses, _pack(curve.result), is_final)

    @property
    def is_comparable(self) -> bool:
        """Whether it ends at a number, with a result from which a step can be taken."""
        return self.result is not None and math.isfinite(self.losses[-1])

    def lags(self, loss: float, field: Iterable["Descent"]) -> bool:
        """Tell whether it ends materially above `loss`, on the problem that `field` ran too."""
        size = _size(self.losses, loss)
        if self.losses[1:]:
            allowed = _MATERIAL * size
        else:
            # One point shows no descent, and most of a value may be an offset: see the others'.
            start = max((each.losses[0] for each in field if each.losses[1:]), default=math.inf)
            allowed = max(_MATERIAL_IF_SINGLE * min(size, start - loss), _MATERIAL * size)
        return self.losses[-1] - loss > max(allowed, ROUNDING * abs(loss))

    def has_settled(self, gap: float) -> bool:
        """Tell whether more work would leave it where it is, on the scale of `gap`."""
        if self.is_final:
            return not self.losses[1:] or abs(self.losses[-1] - self.losses[-2]) <= _GENTLE * gap
        return _is_still(self.work, self.losses, gap)

    @property
    def is_complete(self) -> bool:
        """Whether to follow it further would tell nothing new."""
        return self.is_final or _is_at_rest(self.work, self.losses)


def loss_of(row: Row, goal: Goal | None) -> float:
    """Return what solvers minimise: ``value`` if there is one, even if another is monitored."""
    key, minimize = goal or USUAL_GOAL
    if key != VALUE and VALUE in row:
        key, minimize = USUAL_GOAL
    value = row.get(key)
    return (value if minimize else -value) if isinstance(value, (int, float)) else math.nan


def follow(entry: Entrant, name: str, goal: Goal | None, effort: Effort) -> Descent:
    """Sample a solver until it is at rest.

    Its own criterion will not do: a wrong solver passes near the right answer on its way to
    another, and is stopped there for want of progress while it is still moving.
    """
    entry.warm_up()
    deadline = time.process_time() + effort.seconds

    def is_enough(curve: Curve) -> bool:
        work, losses = _course(curve, goal)
        if math.isnan(losses[-1]) or (len(work) == 1 and _pack(curve.result) is None):
            return True
        return (
            work[-1] >= effort.work or time.process_time() > deadline or _is_at_rest(work, losses)
        )

    # The wall clock is for a solver that waits, or works in another process.
    budget = Budget(100, 5 * effort.seconds, min(entry.folder.patience, _GRACE))
    curve = entry.curve(budget, on_point=is_enough, criterion=_Onward()).sample()
    return Descent.of(name, curve, goal)


class _Onward(StoppingCriterion):
    def get_runner_instance(self, *_: Any, **limits: Any) -> StoppingCriterion:
        # Without the solver, whose get_next may take steps too short to get anywhere.
        return super().get_runner_instance(limits["max_runs"], limits["timeout"])

    def get_next_stop_val(self, stop_val: float) -> float:
        if self.strategy == "tolerance":
            return min(1, stop_val / 10)
        return super().get_next_stop_val(stop_val)


def _course(curve: Curve, goal: Goal | None) -> tuple[list[float], list[float]]:
    stops = [point.stop_val for point in curve.points]
    if curve.strategy == "tolerance":
        # A tolerance of 1e-8 counts as some 1,600 iterations.
        stops = [max(stop, 1e-300) ** -0.4 for stop in stops]
    return stops, [loss_of(point.rows[-1], goal) for point in curve.points]


def _size(losses: list[float], best: float) -> float:
    """Return the scale of a problem, which neither an offset nor a minimum of zero upsets."""
    start = next(filter(math.isfinite, losses), best)
    descent = abs(start - best) if start != losses[-1] else abs(best) or abs(start)
    return max(min(abs(best), descent), descent / 100)


def _is_at_rest(work: list[float], losses: list[float]) -> bool:
    return _is_still(work, losses, _MATERIAL * _size(losses, losses[-1]))


def _is_still(work: list[float], losses: list[float], gap: float) -> bool:
    near = itertools.takewhile(lambda loss: abs(loss - losses[-1]) <= _STILL * gap, losses[::-1])
    first = len(losses) - len(list(near))
    if len(losses) - first < 3:
        return False
    steps = [after - before for before, after in itertools.pairwise(losses[max(first - 1, 0) :])]
    # However slowly it creeps, a solver that is on its way gains more from more work.
    if steps[-1] < 1.1 * steps[-2] <= 0 and -steps[-1] > 4 * math.ulp(losses[-1]):
        return False
    span = work[-1] / max(work[first], 1)
    if any(0 < abs(step) <= _GENTLE * gap for step in steps):
        return span >= _SPAN
    return span >= _SPAN_AFTER_A_JUMP and work[-1] >= _LEAST_WORK_AFTER_A_JUMP


def _pack(result: dict[str, Any]) -> bytes | None:
    packed = pickle.dumps(result, protocol=4) if is_numeric(result) else None
    return packed if packed and len(packed) <= _MOST_BYTES else None


def is_numeric(value: Any) -> bool:
    """Tell whether a result holds only literals and arrays of a modest size."""
    import numpy as np

    if type(value) in (dict, list, tuple):
        return all(map(is_numeric, value.items() if isinstance(value, dict) else value))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return not value.dtype.hasobject and value.nbytes <= _MOST_BYTES
    return is_literal(value)
