"""Ask the objective whether there is anything to gain on the result of ``get_one_result``."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from seatrial.bench._worker.configuration import pose
from seatrial.bench._worker.contest import Contest
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import Goal
from seatrial.bench._worker.optimum import arrays, moved, scorer
from seatrial.bench._worker.settling import ROUNDING, THOROUGH, is_numeric

# A result of zeros says nothing of the units, so steps of every size are tried.
_STEPS = [10.0**power for power in range(-12, 13, 2)]
_DIRECTIONS, _MOST_COORDINATES = 8, 200


@dataclass(frozen=True)
class Trivial:
    """The loss of the trivial result, and whether a step improves it, if one can be taken."""

    loss: float
    can_improve: bool | None

    def is_beaten_by(self, loss: float) -> bool:
        """Tell whether `loss` is lower by more than rounding."""
        return loss < self.loss and not math.isclose(loss, self.loss, rel_tol=ROUNDING)


def probe(folder: Folder, contest: Contest, goal: Goal | None) -> Trivial:
    """Score the trivial result, and look for a way down from it."""
    problem = pose(folder, contest.combination, contest.configuration(folder))
    with folder.step(contest.combination.objective, "scoring points near get_one_result"):
        loss, result = scorer(problem, goal), problem.one_result()
        parts = dict(arrays(result)) if is_numeric(result) else {}
        trivial = Trivial(loss(moved(result, {}) if parts else result), None)
        if not parts:
            return trivial
        deadline = time.process_time() + THOROUGH.seconds
        for way in _ways(parts):
            for step in _STEPS:
                is_lower = trivial.is_beaten_by(loss(moved(result, way, step)))
                # It must fall on the way there too: another basin is no way down.
                if is_lower and loss(moved(result, way, step / 100)) < trivial.loss:
                    return Trivial(trivial.loss, True)
            if time.process_time() > deadline:
                break
    return Trivial(trivial.loss, False)


def _ways(parts: dict[Any, Any]) -> Iterator[dict[Any, Any]]:
    """Yield random directions, and then single coordinates, which kinks and bounds call for."""
    import numpy as np

    rng = np.random.default_rng(0)
    for _ in range(_DIRECTIONS):
        way = {path: rng.normal(size=part.size) for path, part in parts.items()}
        yield way
        yield {path: -part for path, part in way.items()}
    for path, part in parts.items():
        for position in rng.permutation(part.size)[:_MOST_COORDINATES]:
            for sign in (1.0, -1.0):
                yield {path: sign * (np.arange(part.size) == position)}
