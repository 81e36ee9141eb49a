"""The table of points."""

import importlib.metadata
import itertools
import json
import os
import platform
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from seatrial._folders import Folders
from seatrial._pandas_versions import TEXT, holds_text, text_column
from seatrial.bench._api.tools import get_cuda_version
from seatrial.bench._running.ending import Run
from seatrial.bench._worker.messages import Point, Row
from seatrial.bench._worker.settings import Task

# The columns that tell one curve from another. The first two name its problem.
CURVE = ["dataset_name", "objective_name", "solver_name", "idx_rep"]
_FIRST_COLUMNS = (
    *CURVE,
    "base_seed",
    *("sampling_strategy", "stop_val", "time", "objective_", "p_dataset_", "p_obj_", "p_solver_"),
    *("run_status", "stop_reason", "run_date"),
)


def rows_of(
    task: Task, run: Run, strategy: str, points: Sequence[Point], final: bytes | None
) -> list[Row]:
    """Return the rows of one curve."""
    dataset, objective, solver = task.dataset, task.objective, task.solver
    about = {
        "dataset_name": dataset.label,
        "objective_name": objective.label,
        "solver_name": solver.label,
        "idx_rep": task.repetition,
        "sampling_strategy": strategy.replace("callback", "iteration").capitalize(),
        "run_status": run.status,
        "stop_reason": run.reason,
        **dataset.columns,
        **objective.columns,
        **solver.columns,
        "obj_description": objective.description,
        "solver_description": solver.description,
        "file_objective": objective.component.file,
        "file_solver": solver.component.file,
        "file_dataset": dataset.component.file,
    }
    rows = [
        {**about, "stop_val": point.stop_val, "time": point.time, **row}
        for point in points
        for row in point.rows
    ]
    if rows and final is not None:
        rows[-1]["final_results"] = final
    return rows


def machine_details(folder: Path) -> Row:
    """Return the columns that say where the benchmark in `folder` is being run."""
    return {
        "env-OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS"),
        "platform": platform.system(),
        "platform-architecture": platform.machine(),
        "platform-release": platform.release(),
        "platform-version": platform.version(),
        "system-cpus": os.cpu_count(),
        "system-processor": _processor(),
        "system-ram (GB)": round(psutil.virtual_memory().total / 2**30),
        "version-cuda": get_cuda_version(),
        "version-numpy": importlib.metadata.version("numpy"),
        "version-numpy-libs": np.show_config(mode="dicts")["Build Dependencies"]["blas"]["name"],
        "version-scipy": importlib.metadata.version("scipy"),
        "benchmark-git-tag": _git_tag(folder),
    }


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def _git_tag(folder: Path) -> str | None:
    git = shutil.which("git")
    if git is None:
        return None
    command = [git, "describe", "--tags", "--abbrev=0"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    return done.stdout.strip() or None


def results_table(rows: list[Row]) -> pd.DataFrame:
    """Return rows as a table, whose columns each have one type and come in their usual order."""
    names = dict.fromkeys(itertools.chain.from_iterable(rows)) or _FIRST_COLUMNS[:8]
    ordered = sorted(names, key=_place)
    return pd.DataFrame({name: _column([row.get(name) for row in rows]) for name in ordered})


def without_folders(table: pd.DataFrame, folders: Folders) -> pd.DataFrame:
    """Return the table as it may be stored: parameters, and so names, may hold paths."""
    texts = [name for name in table.columns if holds_text(table[name])]
    hidden = {name: table[name].map(folders.hide).astype(TEXT) for name in texts}
    return table.assign(**hidden).rename(columns=folders.hide)


def _place(column: str) -> int:
    fits = (
        column == name or (name[-1] == "_" and column.startswith(name)) for name in _FIRST_COLUMNS
    )
    return next((place for place, fit in enumerate(fits) if fit), len(_FIRST_COLUMNS))


def _column(values: list[Any]) -> "pd.Series[Any]":
    """Return a column of one type. Lists, dicts and mixtures become text, as JSON."""
    kinds = {type(value) for value in values if value is not None}
    whole = all(abs(value) < 2**63 for value in values if type(value) is int)
    if kinds == {int} and whole and None not in values:
        return pd.Series(values, dtype="int64")
    if kinds and kinds <= {int, float}:
        return pd.Series(values, dtype="float64")
    if kinds == {bool}:
        return pd.Series(values, dtype="boolean" if None in values else "bool")
    if kinds == {bytes}:
        return pd.Series(values, dtype=object)
    return text_column([None if value is None else _text(value) for value in values])


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, default=repr)
    # The name of a file may hold bytes that are not UTF-8, and Parquet takes nothing else.
    return text.encode(errors="backslashreplace").decode()
