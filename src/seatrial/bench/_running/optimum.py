"""Look among the runs for what ``test_solver_optimum`` finds: a solver at the wrong place."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from seatrial.bench._running.children import ChildPool, Done
from seatrial.bench._worker import runs
from seatrial.bench._worker.messages import Fault, Skip
from seatrial.bench._worker.settings import Task
from seatrial.bench._worker.settling import THOROUGH, Descent, Effort
from seatrial.bench._worker.stamps import Inputs

# A curve that a limit ended is followed further only if it last moved by this share of its gap.
_NEARLY_STILL = 0.05
_MOST_RIVALS = 5


def wrong_places(
    children: ChildPool, tasks: Sequence[Task], ended: Mapping[tuple[int, int], Done]
) -> Iterator[tuple[tuple[int, int], str]]:
    """Yield the task's position and the repetition of each run at fault, and the finding.

    A task is examined once, in the first repetition in which it may have settled behind.
    """
    problems = collections.defaultdict(list)
    for (position, repetition), done in sorted(ended.items()):
        descent = done.ending.descent
        if descent is not None and descent.is_comparable and not done.run.detail:
            problem = (repetition, done.run.dataset, done.run.objective)
            problems[problem].append((position, done, descent))
    examined = set()
    for (repetition, *_), field in sorted(problems.items(), key=lambda item: item[0][0]):
        field.sort(key=lambda entry: entry[2].losses[-1])
        descents = [entry[2] for entry in field]
        for position, done, own in field:
            ahead = [
                entry for entry in field[:_MOST_RIVALS] if own.lags(entry[2].losses[-1], descents)
            ]
            if position not in examined and ahead and _may_have_settled(done, own, ahead[0][2]):
                examined.add(position)
                task = replace(tasks[position], repetition=repetition)
                tokens = [done.token, *(entry[1].token for entry in ahead)]
                rivals = [entry[2] for entry in ahead]
                if finding := _examine(children, task, done, own, rivals, tokens):
                    yield (position, repetition), finding


def _may_have_settled(done: Done, own: Descent, best: Descent) -> bool:
    last = own.losses[-2:]
    is_slowing = abs(last[-1] - last[0]) <= _NEARLY_STILL * (last[-1] - best.losses[-1])
    return done.run.status == "done" or (len(last) == 2 and is_slowing)


def _examine(
    children: ChildPool,
    task: Task,
    done: Done,
    own: Descent,
    rivals: list[Descent],
    tokens: list[str],
) -> str:
    finding: str | None = children.cache.recall(tokens) if children.cache else None
    if finding is not None:
        return finding
    # A solver whose criterion stopped it early gets time in proportion to the problem.
    spent = sum(point.time for point in done.points) if done.run.status == "done" else 0
    seconds = min(max(THOROUGH.seconds, 10 * spent), children.orders.budget.timeout or 100)
    effort = Effort(THOROUGH.work, seconds)
    with children.child() as child:
        try:
            finding = child.call(runs.wrong_place, task, children.aside, own, rivals, effort)
        except (Fault, Skip):
            finding = ""
    if children.cache is not None:
        children.cache.keep(tokens, Inputs(), finding)
    return finding
