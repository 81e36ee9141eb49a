"""``test_solver_optimum``: compare where a solver settles with where the others get to."""

from seatrial.bench._testing.cases import BenchmarkCase, CaseRunner
from seatrial.bench._worker import contest as worker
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
    rivals = [
        each
        for each in runner.benchmark.solvers
        if each.file != solver.file
        and each.failure is None
        and (each.file, case.dataset_name) not in runner.barred
        and not runner.failed(each, _PREREQUISITES)
    ]
    if not rivals:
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
        if own.lags(field[position].losses[-1]) or not field[position].is_complete:
            field[position] = _descent(runner, contest, rival, THOROUGH)
            break
    best = min(each.losses[-1] for each in field)
    if own.lags(best):
        own = _descent(runner, contest, solver, THOROUGH)
    if not own.lags(best):
        return "no other solver does materially better."
    if not own.has_settled(own.losses[-1] - best):
        return "it is behind, but has not settled."
    goal = runner.benchmark.goal
    witness = runner.child.call(worker.judge, contest, own, field, goal)
    if witness is None:
        return "it settles behind, but a small step towards the better results gains nothing."
    raise Fault(opening + witness.accuse(solver.file, own, goal))


def _descent(runner: CaseRunner, contest: Contest, solver: Component, effort: Effort) -> Descent:
    """Follow a solver, once for all the tests that ask, or raise `Skip`."""
    if effort == THOROUGH and (glance := _descent(runner, contest, solver, GLANCE)).is_complete:
        return glance
    key = (contest.key, solver.file, effort)
    if key not in runner.descents:
        goal = runner.benchmark.goal
        try:
            runner.descents[key] = runner.child.call(worker.compete, contest, solver, goal, effort)
        except (Fault, Skip) as obstacle:
            runner.descents[key] = f"It could not be followed to its end. {obstacle}"
    found = runner.descents[key]
    if isinstance(found, Descent) and found.is_comparable:
        return found
    if effort == THOROUGH:
        return _descent(runner, contest, solver, GLANCE)
    if isinstance(found, str):
        raise Skip(found)
    raise Skip("It needs a finite value, and a result of numbers and numpy arrays under 8 MB.")
