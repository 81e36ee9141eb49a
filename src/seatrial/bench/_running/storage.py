"""The Parquet file: kept up to date as runs finish, and read back."""

import collections
import dataclasses
import datetime
import itertools
import json
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from seatrial._files import StrPath, require_writable, write_whole
from seatrial._folders import Folders
from seatrial.bench._running.ending import Run
from seatrial.bench._running.results import BenchmarkResults
from seatrial.bench._running.table import CURVE, results_table, without_folders
from seatrial.bench._worker.messages import Goal, Row

# Rewriting the file after each of many short runs would cost more than the runs.
_FREE_SECONDS, _SHARE_OF_TIME = 5.0, 0.1
_ABOUT = b"seatrial"


def choose_path(folder: Path, output: StrPath | None) -> Path:
    """Return the file to write. A bare name goes to ``outputs/``, and replaces no other file."""
    given = os.fspath(output or f"run_{datetime.datetime.now():%Y-%m-%d_%Hh%Mm%S}")
    if Path(given).name != given or given.lower().endswith(".parquet"):
        require_writable(given)
        return Path(given)
    (folder / "outputs").mkdir(exist_ok=True)
    names = itertools.chain([given], (f"{given}_{number}" for number in itertools.count(1)))
    paths = (folder / "outputs" / f"{name}.parquet" for name in names)
    path = next(path for path in paths if not path.exists())
    require_writable(path)
    return path


class Ledger:
    """Gathers runs in any order, and keeps them on disk in the order of their keys."""

    def __init__(self, path: Path, name: str, goal: Goal | None, left_out: Sequence[Run]) -> None:
        self.path, self._name, self._goal, self._left_out = path, name, goal, left_out
        self._runs: dict[tuple[int, int], Run] = {}
        self._curves: dict[tuple[int, int], list[Row]] = {}
        self._unsaved = False
        self._next_save = time.monotonic() - _FREE_SECONDS / _SHARE_OF_TIME

    def add(self, key: tuple[int, int], run: Run, rows: list[Row]) -> None:
        """Take a run, and save unless saving has had more than its share of the time."""
        self.amend(key, run)
        if rows:
            self._curves[key] = rows
        # What comes from the cache is safe already.
        if not run.cached and time.monotonic() >= self._next_save:
            self.save()

    def amend(self, key: tuple[int, int], run: Run) -> None:
        """Note how a run ended."""
        self._runs[key], self._unsaved = run, True

    def runs(self) -> tuple[Run, ...]:
        """Return every run so far."""
        return (*self._left_out, *(self._runs[key] for key in sorted(self._runs)))

    def table(self) -> pd.DataFrame:
        """Return every row so far."""
        return results_table([row for key in sorted(self._curves) for row in self._curves[key]])

    def save(self) -> None:
        """Replace the file with one that holds every row so far, and how each run ended."""
        if not (self._unsaved and self._curves):
            return
        started, folders = time.monotonic(), Folders()
        table = without_folders(self.table(), folders)
        runs = [dataclasses.asdict(run) for run in self.runs()]
        about = json.dumps(folders.hide({"name": self._name, "goal": self._goal, "runs": runs}))
        points, packed = pa.Table.from_pandas(table, preserve_index=False), pa.BufferOutputStream()
        pq.write_table(points.replace_schema_metadata({_ABOUT: about}), packed)
        write_whole(self.path, packed.getvalue().to_pybytes())
        self._unsaved = False
        self._next_save += (time.monotonic() - started) / _SHARE_OF_TIME


def read_results(path: StrPath, *more: StrPath) -> BenchmarkResults:
    """Open the Parquet files that runs of a benchmark have saved. This runs no code.

    Parameters
    ----------
    path, *more : path
        Files of seatrial's or of benchopt's. A curve that several hold counts once. A solver
        that was run anew on the same problem gets the name of its file added to its own.

    Returns
    -------
    BenchmarkResults
        Its `runs` are empty, and its `goal` is None, for a file that does not record them.

    Examples
    --------
    >>> import subprocess, sys, tempfile, seatrial.bench
    >>> from seatrial.bench import read_results
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = subprocess.run([sys.executable, "-m", "seatrial", "bench", "init", folder])
    ...     saved = seatrial.bench.run_benchmark(folder, solvers="newton", max_runs=2).path
    ...     read_results(saved).goal
    ('objective_value', True)
    """
    parts = [_read(Path(each)) for each in (path, *more)]
    if not more:
        return parts[0]
    stems = [Path(each).stem for each in (path, *more)]
    uses = collections.Counter(stems)
    tags = [stem if uses[stem] == 1 else f"file {at}" for at, stem in enumerate(stems, 1)]
    table, runs = parts[0].table, list(parts[0].runs)
    for part, tag in zip(parts[1:], tags[1:], strict=True):
        rows, own = _apart_from(table, part, tag)
        table = pd.concat([table, rows], ignore_index=True)
        runs += [run for run in own if run.points or run not in runs]
    name = ", ".join(dict.fromkeys(part.name for part in parts))
    goal = next((part.goal for part in parts if part.goal), None)
    return BenchmarkResults(name, table, tuple(runs), None, goal)


def _apart_from(
    table: pd.DataFrame, part: BenchmarkResults, tag: str
) -> tuple[pd.DataFrame, list[Run]]:
    """Return the rows and runs of `part` that `table` lacks, under names that it does not use."""
    known = {key: rows["time"].tolist() for key, rows in table.groupby(CURVE)}
    curves = {key: rows["time"].tolist() for key, rows in part.table.groupby(CURVE)}
    repeated = {key for key, times in curves.items() if known.get(key) == times}
    clashing = {key[2] for key in curves.keys() & known.keys() - repeated}

    def rename(name: str, *, is_solver: bool = False) -> str:
        # Each file numbers its own hidden folders, so like names need not mean the same thing.
        is_unsure = "<folder " in name or (is_solver and name in clashing)
        return f"{name} ({tag})" if is_unsure else name

    is_new = [key not in repeated for key in part.table[CURVE].itertuples(index=False, name=None)]
    rows = part.table[is_new]
    rows = rows.assign(
        dataset_name=rows["dataset_name"].map(rename),
        objective_name=rows["objective_name"].map(rename),
        solver_name=rows["solver_name"].map(lambda name: rename(name, is_solver=True)),
    )
    runs = [
        dataclasses.replace(
            run,
            dataset=rename(run.dataset),
            objective=rename(run.objective),
            solver=rename(run.solver, is_solver=True),
        )
        for run in part.runs
        if (run.dataset, run.objective, run.solver, run.repetition) not in repeated
    ]
    return rows, runs


def _read(path: Path) -> BenchmarkResults:
    with path.open("rb") as file:
        try:
            stored = pq.ParquetFile(file)
            table, notes = stored.read().to_pandas(), stored.metadata.metadata or {}
        except (pa.ArrowException, OSError):
            raise ValueError(f"{path} is not a Parquet file, or is damaged.") from None
    if absent := [name for name in (*CURVE, "stop_val", "time") if name not in table]:
        raise ValueError(f"{path} holds no results of a benchmark: it has no column {absent[0]}.")
    about: dict[str, Any] = json.loads(notes.get(_ABOUT, "{}"))
    runs = tuple(Run(**run) for run in about.get("runs", ()))
    goal = tuple(about["goal"]) if about.get("goal") else None
    return BenchmarkResults(about.get("name", path.stem), table, runs, path, goal)
