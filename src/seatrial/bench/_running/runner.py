"""Run a benchmark: plan the runs, spread them over workers, and keep what they give."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from seatrial._arguments import as_list, require_count
from seatrial._files import StrPath
from seatrial._parallel import as_finished
from seatrial.bench._api.grid import MAX_GRID, require_combinations
from seatrial.bench._benchmark import Benchmark, locate
from seatrial.bench._child import Child, require_timeout
from seatrial.bench._config import read_config
from seatrial.bench._running.children import ChildPool, Done, run_task
from seatrial.bench._running.ending import Run
from seatrial.bench._running.plan import Planner
from seatrial.bench._running.results import BenchmarkResults
from seatrial.bench._running.selectors import Selector
from seatrial.bench._running.table import Ledger, choose_path
from seatrial.bench._worker.messages import PATIENCE, Fault, Settings
from seatrial.bench._worker.runs import Task
from seatrial.bench._worker.sampling import Budget

_LEAST_GRACE = 3.0


def run_benchmark(
    path: StrPath,
    *,
    solvers: str | Sequence[str] = (),
    datasets: str | Sequence[str] = (),
    objectives: str | Sequence[str] = (),
    max_runs: int = 100,
    n_repetitions: int | None = None,
    timeout: float | None = 100,
    seed: int = 0,
    output: StrPath | None = None,
    n_jobs: int | None = None,
    max_grid: int = MAX_GRID,
    on_run: Callable[[Run], object] | None = None,
) -> BenchmarkResults:
    """Sample the convergence curves of a benchmark's solvers. This runs the benchmark's code.

    A solver that crashes or hangs does not stop the others: see `BenchmarkResults.failures`.

    Parameters
    ----------
    path : path
        The folder that holds ``objective.py``.
    solvers, datasets, objectives : str or list of str, optional
        Selectors, such as ``"gd[step=[0.1, 0.5]]"``. By default everything runs.
    max_runs : int, default=100
        The most points on a curve, after the first.
    n_repetitions : int, optional
        By default the number of the objective's folds, or else 1.
    timeout : float or None, default=100
        The seconds after which a curve gets no new point. A call that is still going is stopped
        when as long again has passed, though no sooner than 3 s and no later than 45 s on.
    seed : int, default=0
        What ``get_seed`` starts from.
    output : path, optional
        The Parquet file, or a bare name for one in the benchmark's ``outputs`` folder. It is
        rewritten as runs finish, so that an interruption does not lose them.
    n_jobs : int, optional
        The number of runs at once. Runs that share a machine disturb one another's times.
    max_grid : int, default=100000
        The most settings of one class, and the most runs in all.
    on_run : callable, optional
        Called with each `Run` as it ends.

    Returns
    -------
    BenchmarkResults
    """
    budget = _budget(max_runs, timeout)
    if n_repetitions is not None:
        n_repetitions = require_count(n_repetitions, "n_repetitions")
    seed, max_grid = require_count(seed, "seed", least=0), require_count(max_grid, "max_grid")
    wanted = [
        list(map(Selector.parse, as_list(texts))) for texts in (datasets, objectives, solvers)
    ]
    folder = locate(path)
    settings = Settings(str(folder), **read_config(folder))
    with contextlib.closing(ChildPool(settings, budget, seed)) as children:
        with children.child() as child:
            planner = Planner(_survey(child), child, max_grid)
            tasks = planner.tasks(*wanted, n_repetitions=n_repetitions or 1)
        ledger = Ledger(choose_path(folder, output), seed)
        tell = on_run or (lambda run: None)
        for run in planner.left_out:
            tell(run)
        ended = {}
        try:
            for key, done in _run_all(children, tasks, n_repetitions, n_jobs, max_grid):
                ledger.add(key, done.rows)
                ended[key] = done.run
                tell(done.run)
        finally:
            ledger.save()
    table = ledger.table()
    in_order = (*planner.left_out, *(ended[key] for key in sorted(ended)))
    saved = ledger.path if len(table) else None
    return BenchmarkResults(folder.name, table, in_order, saved, planner.benchmark.goal)


def _budget(max_runs: int, timeout: float | None) -> Budget:
    max_runs = require_count(max_runs, "max_runs", least=0)
    if timeout is None:
        return Budget(max_runs, None, None)
    timeout = require_timeout(timeout)
    return Budget(max_runs, timeout, min(max(timeout, _LEAST_GRACE), PATIENCE))


def _survey(child: Child) -> Benchmark:
    benchmark = Benchmark.survey(child)
    benchmark.require_objective(hint="Install its requirements.")
    try:
        benchmark.require_version()
    except Fault as fault:
        raise ValueError(str(fault)) from None
    return benchmark


def _run_all(
    children: ChildPool,
    tasks: list[Task],
    n_repetitions: int | None,
    n_jobs: int | None,
    max_grid: int,
) -> Iterator[tuple[tuple[int, int], Done]]:
    """Yield each run as it ends, under its task's position and its repetition."""
    keys = list(itertools.product(range(len(tasks)), range(n_repetitions or 1)))
    while keys:
        wave = [replace(tasks[position], repetition=repetition) for position, repetition in keys]
        later: list[tuple[int, int]] = []
        for index, done in as_finished(
            run_task, wave, shared=children, n_jobs=n_jobs, label="Running"
        ):
            yield keys[index], done
            position, repetition = keys[index]
            # How many folds there are is known only once the objective has its data.
            if n_repetitions is None and repetition == 0 and done.rows:
                require_combinations(
                    len(tasks) + len(later) + done.folds - 1, max_grid, what="This run"
                )
                later += [(position, fold) for fold in range(1, done.folds)]
        keys = sorted(later)
