"""A solver that has been given a test problem."""

from dataclasses import dataclass, replace
from typing import Any

from seatrial.bench._api.grid import Parameters
from seatrial.bench._worker.configuration import Configuration, configurations, pose
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import Combination, Component, Refusal, Skip
from seatrial.bench._worker.problem import Problem
from seatrial.bench._worker.sampling import Budget, Curve
from seatrial.bench._worker.values import changed, checksums


@dataclass
class Entrant:
    """A solver with its problem, and the checksums of that problem as it was handed over."""

    folder: Folder
    component: Component
    solver: Any
    problem: Problem
    pristine: dict[str, int | None]
    #: How many test configurations were skipped before this one.
    fallback: int = 0

    def curve(self, budget: Budget, **options: Any) -> Curve:
        """Return a curve that is ready to be sampled."""
        file = self.component.file
        return Curve(self.folder.watch, file, self.solver, self.problem, budget, **options)

    def warm_up(self) -> None:
        """Warm the solver up, as a real run does."""
        with self.folder.step(self.component, "warm_up"):
            self.solver.warm_up()

    def edited(self) -> list[str]:
        """Return the parts of the problem that are no longer as they were."""
        return changed(self.pristine, checksums(self.problem.arguments))


def enter(
    folder: Folder, combination: Combination, solver: Component, point: Parameters | None = None
) -> Entrant:
    """Give a new solver the first test configuration that nobody skips.

    `point` is a point of the solver's grid, which its ``test_config`` outranks.
    """
    skips: list[Skip] = []
    for each in configurations(folder, combination):
        configuration = replace(each, solver={**(point or {}), **each.solver})
        try:
            entry = enter_with(folder, combination, solver, configuration)
        except Skip as skip:
            skips.append(skip)
        else:
            return replace(entry, fallback=len(skips))
    raise next((skip for skip in skips if isinstance(skip, Refusal)), skips[0])


def enter_with(
    folder: Folder, combination: Combination, solver: Component, configuration: Configuration
) -> Entrant:
    """Give a new solver one configuration, or raise `Skip`."""
    problem = pose(folder, combination, configuration)
    pristine = checksums(problem.arguments)
    instance = folder.build(solver, configuration.solver)
    problem.hand_to(solver, instance, folder.step)
    return Entrant(folder, solver, instance, problem, pristine)
