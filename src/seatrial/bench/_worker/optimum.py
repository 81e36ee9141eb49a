"""Ask the objective whether a solver has stopped at a place that is not even a local minimum."""

import math
import pickle
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from seatrial.bench._worker.messages import USUAL_GOAL, Fault, Goal, Skip
from seatrial.bench._worker.problem import Problem
from seatrial.bench._worker.settling import Descent, loss_of

# Shares of the way to the better result. On a convex objective, each gains that share of the gap
# at least. A tenth of that is asked for, which a saddle or an unfinished minimum does not give.
_STEPS, _LEAST_GAIN = (1e-3, 1e-2), 0.1
_DIRECTIONS, _MOST_STEEPNESS = 8, 0.1
# Where the minimum is zero, 1e-29 is many times 1e-31. Both are zero on the problem's scale.
_AS_GOOD_AS_ZERO = 1e-6


@dataclass(frozen=True)
class BetterSolver:
    """A solver whose result is better, by `gap`, and towards which a small step gains `gain`."""

    name: str
    loss: float
    gap: float
    gain: float

    def accuse(self, file: str, own: Descent, goal: Goal | None) -> str:
        """Word the finding."""
        sign = 1 if (goal or USUAL_GOAL)[1] else -1
        return (
            f"{file} stops at the wrong place: it settles at {sign * own.losses[-1]:.6g}, which "
            f"is {self.gap:.3g} worse than the {sign * self.loss:.6g} that {self.name} reaches. "
            "Its result is not even a local optimum, "
            f"since {_STEPS[-1]:.0%} of the way to the other improves it by {self.gain:.3g}. See "
            "that it solves the objective's problem: the penalty, every parameter, all the rows, "
            "no further constraint, and no tolerance of its own."
        )


def scorer(problem: Problem, goal: Goal | None) -> Callable[[Any], float]:
    """Return the function that gives the loss of any result."""

    def loss(result: Any) -> float:
        try:
            return loss_of(problem.evaluate(result)[-1], goal)
        except Fault:
            # No solver gave this result, and the objective need not accept it.
            return math.nan

    return loss


def find_witness(
    problem: Problem, own: Descent, rivals: Sequence[Descent], goal: Goal | None
) -> BetterSolver | None:
    """Return the best rival towards whose result `own` could improve, if there is one.

    Raise `Skip` if the objective cannot say.
    """
    loss = scorer(problem, goal)
    here, doubt = pickle.loads(own.result or b""), None
    start = loss(moved(here, {}))
    for rival in sorted(rivals, key=lambda each: each.losses[-1]):
        there = pickle.loads(rival.result or b"")
        end = loss(moved(there, {}))
        if not (math.isfinite(end) and own.lags(end, rivals)):
            continue
        gap, way = start - end, _way(here, there)
        if abs(end) <= gap <= _AS_GOOD_AS_ZERO * _scale(loss, there, rival):
            continue
        if not abs(start - own.losses[-1]) <= _STEPS[0] * gap:
            raise Skip("The objective does not give the same result the same score twice.")
        gains = [start - loss(moved(here, way, step)) for step in _STEPS]
        if not all(g >= _LEAST_GAIN * step * gap for g, step in zip(gains, _STEPS, strict=True)):
            continue
        size = sum(int((part != 0).sum()) for part in way.values())
        usual = max(_steepness(loss, here, way), gains[0] / math.sqrt(max(size, 1)))
        if _steepness(loss, there, way) <= _MOST_STEEPNESS * usual:
            return BetterSolver(rival.name, end, gap, gains[-1])
        doubt = doubt or rival.name
    if doubt:
        raise Skip(
            f"{doubt} does better, but is at no optimum either. The value may be a score, such as "
            "an error on held-out data, which the solvers do not optimise."
        )
    return None


def _scale(loss: Any, result: Any, rival: Descent) -> float:
    """Return the loss of a result of zeros, or else the rival's first: a direct solver has none."""
    to_zero = {path: -part for path, part in arrays(result)}
    sizes = (abs(each) for each in (loss(moved(result, to_zero, 1)), *rival.losses))
    return float(next((size for size in sizes if 0 < size < math.inf), 0))


def _steepness(loss: Any, result: Any, way: dict[Any, Any]) -> float:
    """Return what a small step from `result` gains, on average over random directions."""
    import numpy as np

    rng, start, gains = np.random.default_rng(0), loss(moved(result, {})), []
    for _ in range(_DIRECTIONS):
        turned = {path: part * rng.choice([-1, 1], part.shape) for path, part in way.items()}
        ends = (loss(moved(result, turned, sign * _STEPS[0])) for sign in (1, -1))
        gains.append(max([0.0, *(start - end for end in ends if end < start)]))
    return statistics.fmean(gains)


def _way(here: Any, there: Any) -> dict[Any, Any]:
    """Return the difference between two results, for each array of floats that both have."""
    ours, theirs = dict(arrays(here)), dict(arrays(there))
    return {
        path: theirs[path] - part
        for path, part in ours.items()
        if path in theirs and part.size == theirs[path].size
    }


def arrays(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, Any]]:
    """Yield the path to each array of floats in a result, and its entries in a row."""
    import numpy as np

    if isinstance(value, (dict, list, tuple)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from arrays(item, (*path, key))
    elif (array := np.asarray(value)).dtype.kind in "fc":
        yield path, array.ravel().astype(np.promote_types(array.dtype, float))


def moved(value: Any, way: dict[Any, Any], step: float = 0, path: tuple[Any, ...] = ()) -> Any:
    """Return a copy, in case the objective edits it, that lies a `step` along the `way`."""
    import numpy as np

    if isinstance(value, dict):
        return {key: moved(item, way, step, (*path, key)) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(moved(item, way, step, (*path, i)) for i, item in enumerate(value))
    if path in way:
        return value + step * way[path].reshape(np.shape(value))
    return value.copy() if isinstance(value, np.ndarray) else value
