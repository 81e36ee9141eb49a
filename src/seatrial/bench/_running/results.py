"""What a run of a benchmark leaves."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial._console import prints_anywhere
from seatrial._files import StrPath, write_whole

if TYPE_CHECKING:
    import pandas as pd


@prints_anywhere
@dataclass(frozen=True)
class Run:
    """How one repetition of one solver on one problem ended.

    Attributes
    ----------
    dataset, objective, solver : str
        The names, with their parameters. A file that could not be loaded has its own alone.
    repetition : int
    status : str
        "done", "max_runs" and "timeout" leave rows in the table. "skipped", "diverged" and
        "crashed" leave none. "hung" keeps the points that came before the hang.
    detail : str
        The reason for any of the last four, or a warning that the run changed the data.
    points : int
        The number of points that it left in the table.
    """

    dataset: str
    objective: str
    solver: str
    repetition: int
    status: str
    detail: str = ""
    points: int = 0

    @property
    def failed(self) -> bool:
        """Whether it crashed or hung."""
        return self.status in ("crashed", "hung")


@prints_anywhere
@dataclass(frozen=True, repr=False, eq=False)
class BenchmarkResults:
    """The curves of a benchmark, and how each run ended.

    Attributes
    ----------
    name : str
        The name of the benchmark's folder.
    table : DataFrame
        A row for each point.
    runs : tuple of Run
    path : Path or None
        The Parquet file that holds `table`, unless there are no rows.
    goal : (str, bool) or None
        The column that the benchmark monitors, and whether it is minimised.
    """

    name: str
    table: "pd.DataFrame"
    runs: tuple[Run, ...]
    path: Path | None
    goal: tuple[str, bool] | None = None

    @property
    def failures(self) -> tuple[Run, ...]:
        """The runs that crashed or hung."""
        return tuple(run for run in self.runs if run.failed)

    def save_page(self, path: StrPath) -> None:
        """Write the convergence curves as one self-contained HTML page."""
        from seatrial.bench._running.page import as_page

        write_whole(path, as_page(self))

    def __repr__(self) -> str:
        runs, failed = len(self.runs), len(self.failures)
        return (
            f"<BenchmarkResults {self.name}: {len(self.table)} rows, {runs} runs, {failed} failed>"
        )
