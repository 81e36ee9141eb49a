"""Put several solvers on one solver's test problem, so that their results can be compared."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from seatrial.bench._api.grid import Parameters, label
from seatrial.bench._worker.configuration import (
    Configuration,
    configurations,
    imposed_by_solver,
    pose,
)
from seatrial.bench._worker.entry import enter, enter_with
from seatrial.bench._worker.folder import Folder
from seatrial.bench._worker.messages import Combination, Component, Goal
from seatrial.bench._worker.optimum import BetterSolver, find_witness
from seatrial.bench._worker.settling import Descent, Effort, follow
from seatrial.bench._worker.values import checksums

_MOST_SETTINGS = 8


@dataclass(frozen=True)
class Contest:
    """A test problem. Its parameters may be any objects, so it goes by positions.

    Attributes
    ----------
    fallback : int
        Which of the combination's configurations it is.
    changes : tuple of (int, int)
        The axes of the objective's grid that take another value, and which.
    key : str
        The same for every solver that has this problem.
    setting : str
        The changes, in words.
    """

    combination: Combination
    fallback: int
    changes: tuple[tuple[int, int], ...] = ()
    key: str = ""
    setting: str = ""

    def configuration(self, folder: Folder) -> Configuration:
        """Return the parameters."""
        usual = next(
            itertools.islice(configurations(folder, self.combination), self.fallback, None)
        )
        return replace(usual, objective=usual.objective | self.changed(folder))

    def changed(self, folder: Folder) -> Parameters:
        """Return the parameters of the objective that are not those of the other tests."""
        axes = folder.grid(self.combination.objective).axes
        return {k: v for axis, at in self.changes for k, v in axes[axis].setting(at).items()}


def list_contests(folder: Folder, combination: Combination, solver: Component) -> list[Contest]:
    """Return the solver's test problem, and then others in which fewer and fewer values change."""
    entry = enter(folder, combination, solver)
    changes = list(_changes(folder, combination, entry.problem.objective))
    choices = itertools.chain.from_iterable(
        itertools.combinations(changes, size) for size in range(len(changes), 0, -1)
    )
    contests = []
    for chosen in [(), *itertools.islice(choices, _MOST_SETTINGS)]:
        contest = Contest(combination, entry.fallback, chosen)
        used = contest.configuration(folder)
        key = repr((combination.dataset.file, checksums(used.dataset), checksums(used.objective)))
        if None in checksums([used.dataset, used.objective]).values():
            key += repr((solver.file, chosen))
        contests.append(replace(contest, key=key, setting=label("", contest.changed(folder))[1:-1]))
    return contests


def _changes(
    folder: Folder, combination: Combination, objective: object
) -> Iterator[tuple[int, int]]:
    """Yield the last value on each axis that is not in use, unless the solver needs its own."""
    pinned = imposed_by_solver(folder, combination)
    for position, axis in enumerate(folder.grid(combination.objective).axes):
        if pinned.keys().isdisjoint(axis.names):
            used = repr({name: getattr(objective, name, None) for name in axis.names})
            others = (
                at for at in reversed(range(len(axis.values))) if repr(axis.setting(at)) != used
            )
            yield from ((position, at) for at in itertools.islice(others, 1))


def compete(
    folder: Folder, contest: Contest, solver: Component, goal: Goal | None, effort: Effort
) -> Descent:
    """Follow any solver on the problem, with the parameters of its own ``test_config``."""
    combination = replace(contest.combination, solver=solver)
    own = next(configurations(folder, combination)).solver
    entry = enter_with(
        folder, combination, solver, replace(contest.configuration(folder), solver=own)
    )
    return follow(entry, solver.name, goal, effort)


def judge(
    folder: Folder, contest: Contest, own: Descent, rivals: list[Descent], goal: Goal | None
) -> BetterSolver | None:
    """Look for a witness against `own`, on a fresh copy of the problem."""
    problem = pose(folder, contest.combination, contest.configuration(folder))
    with folder.step(contest.combination.objective, "scoring points near a result"):
        return find_witness(problem, own, rivals, goal)
