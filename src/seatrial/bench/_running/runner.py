"""Run a benchmark: plan the runs, spread them over workers, and keep what they give."""

import contextlib
import datetime
import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seatrial._arguments import as_list, require_count
from seatrial._files import StrPath
from seatrial._parallel import as_finished
from seatrial.bench._api.grid import MAX_GRID, require_combinations
from seatrial.bench._benchmark import Benchmark, left_aside, locate
from seatrial.bench._child import Child, require_timeout
from seatrial.bench._config import read_config
from seatrial.bench._running.children import ChildPool, Done, run_task
from seatrial.bench._running.ending import Run
from seatrial.bench._running.optimum import wrong_places
from seatrial.bench._running.plan import Plan, Planner
from seatrial.bench._running.results import BenchmarkResults
from seatrial.bench._running.selectors import Selector
from seatrial.bench._running.storage import Ledger, choose_path
from seatrial.bench._running.table import rows_of
from seatrial.bench._worker import inputs
from seatrial.bench._worker.messages import PATIENCE, BenchmarkConfig, Fault
from seatrial.bench._worker.runs import Orders
from seatrial.bench._worker.sampling import Budget
from seatrial.bench._worker.settings import Task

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
    cache: bool = False,
    force: str | Sequence[str] = (),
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
        Called with each `Run` as it ends, which is before any is found to be `Run.wrong`.
    cache : bool, default=False
        Keep each run in the benchmark's ``__cache__`` folder, and repeat only those whose code,
        libraries, data, parameters, seed, limits or machine have changed. The command does so
        by default.
    force : str or list of str, optional
        Selectors of solvers to run even if they are in the cache. They add to any `solvers`.

    Returns
    -------
    BenchmarkResults

    Notes
    -----
    A cached run is repeated if it crashed or hung, if its entry is damaged, or after a change to:

    - its three files, the modules that they import, or any library that its process had loaded;
    - files that it read through Python, that its source or parameters name, or that are under a
      ``get_data_path``;
    - any script or program in the folder, if it uses other processes or languages;
    - the data themselves, if they load within 0.8 s;
    - its parameters, seed or limits, the environment variables that it read, or the machine.

    Rewriting the results takes at most a tenth of the time, so ``kill -9`` can lose the latest
    runs. Solvers end with the caller, though ``kill -9`` lets workers finish their runs.

    Examples
    --------
    >>> import subprocess, sys, tempfile
    >>> from seatrial.bench import run_benchmark
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = subprocess.run([sys.executable, "-m", "seatrial", "bench", "init", folder])
    ...     results = run_benchmark(folder, solvers="newton", max_runs=2)
    >>> results.table["stop_val"].unique().tolist()
    [0, 1, 2]
    """
    budget = _budget(max_runs, timeout)
    if n_repetitions is not None:
        n_repetitions = require_count(n_repetitions, "n_repetitions")
    seed, max_grid = require_count(seed, "seed", least=0), require_count(max_grid, "max_grid")
    forced = list(map(Selector.parse, as_list(force)))
    wanted = [
        list(map(Selector.parse, as_list(texts))) for texts in (datasets, objectives, solvers)
    ]
    wanted[2] += forced if wanted[2] else []
    folder = locate(path)
    for note in left_aside(folder):
        logging.getLogger("seatrial").warning("%s", note)
    settings = BenchmarkConfig(str(folder), recording=bool(cache), **read_config(folder))
    date = datetime.datetime.now().isoformat()
    with contextlib.closing(ChildPool(settings, Orders(budget, seed), date)) as children:
        plan = _plan(children, wanted, forced, n_repetitions or 1, max_grid)
        ledger = Ledger(choose_path(folder, output), folder.name, plan.goal, plan.left_out)
        children.orders = Orders(budget, seed, plan.goal, str(_files_beside(ledger.path)))
        tell = on_run or (lambda run: None)
        for run in plan.left_out:
            tell(run)
        compared = {}
        try:
            for key, done in _run_all(children, plan.tasks, n_repetitions, n_jobs, max_grid):
                task = replace(plan.tasks[key[0]], repetition=key[1])
                rows = rows_of(task, done.run, done.strategy, done.points, done.ending.final)
                ledger.add(key, done.run, [row | done.about for row in rows])
                if done.ending.descent is not None:
                    compared[key] = done
                tell(done.run)
            for key, finding in wrong_places(children, plan.tasks, compared):
                ledger.amend(key, replace(compared[key].run, wrong=True, detail=finding))
        finally:
            ledger.save()
    table = ledger.table()
    saved = ledger.path if len(table) else None
    return BenchmarkResults(folder.name, table, ledger.runs(), saved, plan.goal)


def _files_beside(output: Path) -> Path:
    """Return the folder for what runs save, which is named after the Parquet file."""
    return output.absolute().with_name(output.stem if output.suffix else f"{output.name}_files")


def _plan(
    children: ChildPool,
    wanted: list[list[Selector]],
    forced: list[Selector],
    n_repetitions: int,
    max_grid: int,
) -> Plan:
    """List the runs. That imports every file, which takes seconds, so it is cached too."""
    key = (wanted, forced, n_repetitions, max_grid)
    plan: Plan | None = children.cache.recall(key) if children.cache else None
    if plan is None:
        with children.child() as child:
            benchmark = _survey(child)
            planner = Planner(benchmark, child, max_grid)
            plan = planner.plan(*wanted, forced=forced, n_repetitions=n_repetitions)
            failures = [each.failure for each in (*benchmark.datasets, *benchmark.solvers)]
            # A fault may pass, and a process that died took its record of reads with it.
            is_sound = all(each is None or each.cause != "crash" for each in failures)
            if children.cache and is_sound and not any(run.failed for run in plan.left_out):
                children.cache.keep(key, child.call(inputs.of_survey), plan)
    return plan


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
        for index, done in _run_wave(children, wave, n_jobs):
            yield keys[index], done
            position, repetition = keys[index]
            # How many folds there are is known only once the objective has its data.
            if n_repetitions is None and repetition == 0 and done.points:
                require_combinations(
                    len(tasks) + len(later) + done.folds - 1, max_grid, what="This run"
                )
                later += [(position, fold) for fold in range(1, done.folds)]
        keys = sorted(later)


def _run_wave(
    children: ChildPool, wave: list[Task], n_jobs: int | None
) -> Iterator[tuple[int, Done]]:
    pending = []
    for index, task in enumerate(wave):
        # Workers look in the cache too, but need not be started for that alone.
        if n_jobs is not None and (kept := children.recall(task)) is not None:
            yield index, kept
        else:
            pending.append(index)
    tasks = [wave[index] for index in pending]
    for at, done in as_finished(run_task, tasks, shared=children, n_jobs=n_jobs, label="Running"):
        yield pending[at], done
