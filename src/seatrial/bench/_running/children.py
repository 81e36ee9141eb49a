"""One run, on whichever worker gets it, in a child process that may crash or hang by itself."""

import contextlib
import functools
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from seatrial.bench._benchmark import locate
from seatrial.bench._child import Child, Crash
from seatrial.bench._running.cache import Cache
from seatrial.bench._running.ending import Run
from seatrial.bench._running.table import machine_details
from seatrial.bench._worker import inputs, runs
from seatrial.bench._worker.messages import BenchmarkConfig, Fault, Point, Row, Skip
from seatrial.bench._worker.runs import Ending, Orders
from seatrial.bench._worker.sampling import Budget
from seatrial.bench._worker.settings import Task

_IDLE_SECONDS = 30
# The time for loading data again, to compare them. Slower data are known by their files alone.
_SECONDS_TO_COMPARE_DATA = 0.8


@dataclass(frozen=True)
class Done:
    """A run that has ended.

    Attributes
    ----------
    folds : int
        The number that its objective has.
    about : dict
        The columns that say where and when it ran.
    data : (str, float)
        The digest of its data, and the seconds that a new process needs for them.
    token : str
        Unlike that of any other run, or of this one made again.
    """

    run: Run
    ending: Ending
    strategy: str
    points: list[Point]
    folds: int
    about: Row
    data: tuple[str, float] = ("", 0.0)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


class ChildPool:
    """The children of one process. Each keeps its imports and its data from run to run."""

    def __init__(self, settings: BenchmarkConfig, orders: Orders, date: str) -> None:
        self.settings, self.orders, self.date = settings, orders, date
        self._idle: list[Child] = []
        self._dismissal: threading.Timer | None = None
        self._same_data: dict[tuple[str, str], bool] = {}
        self._seconds_to_compare = _SECONDS_TO_COMPARE_DATA

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.orders, self.date)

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

    @functools.cached_property
    def machine(self) -> Row:
        """The columns that describe this machine."""
        return machine_details(Path(self.settings.path))

    @functools.cached_property
    def cache(self) -> Cache | None:
        """The cache, if it is in use."""
        return Cache(self.settings, self.machine) if self.settings.recording else None

    def key(self, task: Task) -> object:
        """Return what tells a run from every other."""
        settings = (task.dataset, task.objective, task.solver)
        named = [(each.component.file, each.label, each.columns) for each in settings]
        return named, task.repetition, self.aside

    def recall(self, task: Task) -> Done | None:
        """Return a run from the cache, if nothing that it depends on has changed."""
        kept: Done | None = self.cache.recall(self.key(task)) if self.cache else None
        if kept is None or task.is_forced or not self._has_same_data(task, *kept.data):
            return None
        return replace(kept, run=replace(kept.run, cached=True))

    def _has_same_data(self, task: Task, then: str, seconds: float) -> bool:
        """Compare the data themselves, which may have come from where no file shows it."""
        key = (task.dataset.label, then)
        if key not in self._same_data and seconds <= self._seconds_to_compare:
            # Most of that is the start of the process, which comes only once.
            self._seconds_to_compare -= seconds / 10
            with self.child() as child:
                try:
                    self._same_data[key] = child.call(runs.data_digest, task, self.aside) == then
                except Fault:
                    self._same_data[key] = False
        return self._same_data.get(key, True)

    @property
    def aside(self) -> Orders:
        """The orders for work that is no run, and whose files are not kept."""
        return replace(self.orders, outputs="")

    def close(self) -> None:
        """End the children that are not at work."""
        if self._dismissal is not None:
            self._dismissal.cancel()
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()


def run_task(children: ChildPool, task: Task) -> Done:
    """Make one run, or recall it. Whatever the benchmark does wrong becomes the run's status."""
    if (kept := children.recall(task)) is not None:
        return kept
    with children.child() as child:
        done, is_whole = _sample(children, child, task)
        if is_whole and children.cache is not None:
            done = replace(done, data=child.call(runs.last_data, task))
            children.cache.keep(children.key(task), child.call(inputs.of_run, task), done)
    return done


def _sample(children: ChildPool, child: Child, task: Task) -> tuple[Done, bool]:
    """Return a run, and whether it came to its end without an exception or a lost process."""
    heard: dict[str, list[Any]] = {"point": [], "strategy": [""], "folds": [1], "edited": []}
    child.on_event = lambda kind, content: heard[kind].append(content)
    is_whole = False
    try:
        ending, is_whole = child.call(runs.run, task, children.orders), True
    except Skip as skip:
        ending, is_whole = Ending("skipped", str(skip), str(skip)), True
    except Fault as fault:
        status = _judge(fault, heard["strategy"][-1], heard["point"], children.orders.budget)
        ending = Ending(status, str(fault), str(fault))
        if status == "timeout":
            ending = Ending(status, "The time ran out, and its last call was stopped.")
    except (RuntimeError, ValueError) as error:
        reason = f"{task.solver.component.file} could not be run: {error}"
        ending = Ending("crashed", reason, reason)
    points = [] if ending.status in ("skipped", "crashed") else heard["point"]
    detail = ending.trouble
    if edited := heard["edited"]:
        warning = f"{edited[0]} changed in place, so these may be the scores of another problem."
        detail = f"{detail} {warning}".lstrip()
    names = (task.dataset.label, task.objective.label, task.solver.label)
    run = Run(*names, task.repetition, ending.status, detail, len(points), ending.reason)
    about = {"run_date": children.date, "base_seed": children.orders.seed, **children.machine}
    return Done(run, ending, heard["strategy"][-1], points, heard["folds"][-1], about), is_whole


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
