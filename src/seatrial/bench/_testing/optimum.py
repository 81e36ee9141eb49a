"""Compare where a solver settles with where the others get to, and with the trivial result."""

import math

from seatrial.bench._testing.cases import BenchmarkCase, CaseRunner
from seatrial.bench._worker import contest as worker
from seatrial.bench._worker import trivial as probing
from seatrial.bench._worker.contest import Contest
from seatrial.bench._worker.messages import Component, Fault, Skip
from seatrial.bench._worker.settling import GLANCE, THOROUGH, Descent, Effort

# A solver that fails one of these is not run at length, on trial or as a rival.
_PREREQUISITES = ("run", "sampling", "finite", "improves", "keeps_data")


def solver_optimum(runner: CaseRunner, case: BenchmarkCase) -> str:
    """Require a solver not to settle at the wrong place, at two settings of the objective."""
    solver, combination = runner.usable(runner.component(case)), runner.combination(case)
    if failed := runner.failed(solver, _PREREQUISITES, case.dataset_name):
        raise Skip(f"{failed} fails.")
    if not (rivals := _rivals(runner, case)):
        raise Skip("There is no other solver to compare it with.")
    first, *others = runner.child.call(worker.list_contests, combination, solver)
    findings, doubts = [], []
    for choices in ([first], others):
        for contest in choices:
            opening = f"With {contest.setting}, " if contest.setting else ""
            try:
                field = _line_up(runner, contest, solver, rivals)
            except Skip as skip:
                doubts.append(skip)
                continue
            try:
                finding = _judge(runner, contest, solver, field, opening)
                findings.append((opening or "On its test problem, ") + finding)
            except Skip as skip:
                doubts.append(skip)
            break
    if not findings:
        raise doubts[0]
    return " ".join(findings)


def follow_up(runner: CaseRunner, case: BenchmarkCase, fault: Fault) -> str:
    """Uphold the `fault` that a short curve never beat the trivial result, unless it is sound.

    A noisy solver may have been stopped too soon, and the trivial result may be the optimum.
    """
    solver, goal = runner.component(case), runner.benchmark.goal
    contest, *_ = runner.child.call(worker.list_contests, runner.combination(case), solver)
    trivial = runner.child.call(probing.probe, contest, goal)

    def wins(each: Component, effort: Effort) -> bool | None:
        found = _followed(runner, contest, each, effort)
        # A result that cannot be compared is not followed beyond its first point.
        if isinstance(found, str) or not (found.losses[1:] or found.is_final):
            return None
        return any(map(trivial.is_beaten_by, found.losses))

    if wins(solver, GLANCE) or wins(solver, THOROUGH):
        return "It does better than get_one_result, in a longer run."
    if trivial.can_improve:
        raise Fault(f"{fault} A small step from that result improves it.")
    is_optimal = trivial.can_improve is False
    for rival in _rivals(runner, case):
        if outcome := wins(rival, GLANCE):
            raise Fault(f"{fault} {rival.name} does better.")
        is_optimal |= outcome is False
    if is_optimal and math.isfinite(trivial.loss):
        raise Skip(
            "Nothing was found that beats get_one_result, so this test problem cannot show "
            "progress. Choose another in test_config."
        )
    raise Fault(f"{fault} If that result is optimal, choose another problem in test_config.")


def _rivals(runner: CaseRunner, case: BenchmarkCase) -> list[Component]:
    return [
        each
        for each in runner.benchmark.solvers
        if each.file != case.file
        and each.failure is None
        and (each.file, case.dataset_name) not in runner.barred
        and not runner.failed(each, _PREREQUISITES)
    ]


def _line_up(
    runner: CaseRunner, contest: Contest, solver: Component, rivals: list[Component]
) -> list[Component]:
    """Return the rivals with which the solver can be compared, best first, or raise `Skip`."""
    _descent(runner, contest, solver, GLANCE)
    losses = {}
    for position, rival in enumerate(rivals):
        try:
            losses[position] = _descent(runner, contest, rival, GLANCE).losses[-1]
        except Skip:
            continue
    if not losses:
        raise Skip("No other solver gives a result on its test problem.")
    return [rivals[position] for position in sorted(losses, key=losses.__getitem__)]


def _judge(
    runner: CaseRunner, contest: Contest, solver: Component, rivals: list[Component], opening: str
) -> str:
    own, *field = (_descent(runner, contest, each, GLANCE) for each in (solver, *rivals))
    # A rival that is still on its way may yet get below this solver.
    for position, rival in enumerate(rivals):
        if own.lags(field[position].losses[-1], field) or not field[position].is_complete:
            field[position] = _descent(runner, contest, rival, THOROUGH)
            break
    best = min(each.losses[-1] for each in field)
    if own.lags(best, field):
        own = _descent(runner, contest, solver, THOROUGH)
    if not own.lags(best, field):
        return "no other solver does materially better."
    if not own.has_settled(own.losses[-1] - best):
        return "it is behind, but has not settled."
    goal = runner.benchmark.goal
    witness = runner.child.call(worker.judge, contest, own, field, goal)
    if witness is None:
        return "it settles behind, but a small step towards the better results gains nothing."
    raise Fault(opening + witness.accuse(solver.file, own, goal))


def _followed(
    runner: CaseRunner, contest: Contest, solver: Component, effort: Effort
) -> Descent | str:
    """Follow a solver, once for all the tests that ask, or say what stood in the way."""
    if effort == THOROUGH:
        glance = _followed(runner, contest, solver, GLANCE)
        if isinstance(glance, str) or not glance.is_comparable or glance.is_complete:
            return glance
    key = (contest.key, solver.file, effort)
    if key not in runner.descents:
        goal = runner.benchmark.goal
        try:
            runner.descents[key] = runner.child.call(worker.compete, contest, solver, goal, effort)
        except (Fault, Skip) as obstacle:
            runner.descents[key] = f"It could not be followed to its end. {obstacle}"
    return runner.descents[key]


def _descent(runner: CaseRunner, contest: Contest, solver: Component, effort: Effort) -> Descent:
    """Return a descent that can be compared with others, or raise `Skip`."""
    found = _followed(runner, contest, solver, effort)
    if isinstance(found, Descent) and found.is_comparable:
        return found
    if effort == THOROUGH:
        return _descent(runner, contest, solver, GLANCE)
    if isinstance(found, str):
        raise Skip(found)
    raise Skip("It needs a finite value, and a result of numbers and numpy arrays under 8 MB.")
