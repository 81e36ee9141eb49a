"""One run, on whichever worker gets it, in a child process that may crash or hang by itself."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seatrial.bench._benchmark import locate
from seatrial.bench._child import Child, Crash
from seatrial.bench._running.ending import Run
from seatrial.bench._running.table import machine_details, rows_of
from seatrial.bench._worker import runs
from seatrial.bench._worker.messages import Fault, Point, Row, Settings, Skip
from seatrial.bench._worker.runs import Task
from seatrial.bench._worker.sampling import Budget

_IDLE_SECONDS = 30


@dataclass(frozen=True)
class Done:
    """A run that has ended, its rows, and the number of folds that its objective has."""

    run: Run
    rows: list[Row]
    folds: int


class ChildPool:
    """The children of one process. Each keeps its imports and its data from run to run."""

    def __init__(self, settings: Settings, budget: Budget, seed: int) -> None:
        self.settings, self.budget, self.seed = settings, budget, seed
        self._idle: list[Child] = []
        self._machine: Row | None = None
        self._dismissal: threading.Timer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.budget, self.seed)

    @contextlib.contextmanager
    def child(self) -> Iterator[Child]:
        """Lend a child to one thread."""
        if self._dismissal is not None:
            self._dismissal.cancel()
        try:
            child = self._idle.pop()
        except IndexError:
            # On a cluster, this may be another machine.
            locate(self.settings.path)
            child = Child(self.settings, capture=False)
        try:
            yield child
        finally:
            self._idle.append(child)
            # Nobody tells a worker that the last run is over, and a child holds all the data.
            self._dismissal = threading.Timer(_IDLE_SECONDS, self.close)
            self._dismissal.daemon = True
            self._dismissal.start()

    def machine(self) -> Row:
        """Return the columns that describe this machine."""
        self._machine = self._machine or machine_details(Path(self.settings.path))
        return self._machine

    def close(self) -> None:
        """End the children that are not at work."""
        if self._dismissal is not None:
            self._dismissal.cancel()
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()


def run_task(children: ChildPool, task: Task) -> Done:
    """Make one run. Whatever the benchmark does wrong becomes the run's status."""
    heard: dict[str, list[Any]] = {"point": [], "strategy": [""], "folds": [1], "edited": []}
    final, detail = None, ""
    with children.child() as child:
        child.on_event = lambda kind, content: heard[kind].append(content)
        try:
            status, final = child.call(runs.run, task, children.budget, children.seed)
        except Skip as skip:
            status, detail = "skipped", str(skip)
        except Fault as fault:
            status = _judge(fault, heard["strategy"][-1], heard["point"], children.budget)
            detail = "" if status == "timeout" else str(fault)
        except (RuntimeError, ValueError) as error:
            status, detail = "crashed", f"{task.solver.component.file} could not be run: {error}"
    points = heard["point"]
    if edited := heard["edited"]:
        detail = f"{edited[0]} changed in place, so these may be the scores of another problem."
    if status == "diverged":
        detail = f"At the stop value {points[-1].stop_val:g} it is NaN, or worse by over 1e5."
    if status in ("skipped", "diverged", "crashed"):
        points = []
    names = (task.dataset.label, task.objective.label, task.solver.label)
    run = Run(*names, task.repetition, status, detail, len(points))
    rows = rows_of(task, heard["strategy"][-1], points, final)
    return Done(run, [row | children.machine() for row in rows], heard["folds"][-1])


def _judge(fault: Fault, strategy: str, points: list[Point], budget: Budget) -> str:
    """Tell a crash from a hang, and a hang from a curve whose last point was merely too long."""
    if not isinstance(fault, Crash) or fault.hung_for is None:
        return "crashed"
    if not points or budget.grace is None:
        return "hung"
    last = points[-1]
    if strategy == "callback":
        # The callback ends the curve on time, unless one step outlasts the grace.
        waited, usual = budget.grace, last.time / max(last.stop_val, 1)
    else:
        # Stop values grow by half at a time, so an honest call takes little longer than the last.
        waited, usual = fault.hung_for, last.time
    return "timeout" if waited <= 4 * usual else "hung"
