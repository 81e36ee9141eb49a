"""What a run of a benchmark leaves."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial._console import prints_anywhere
from seatrial._files import StrPath, write_whole
from seatrial.bench._running.ending import Run

if TYPE_CHECKING:
    import pandas as pd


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
        """The runs that crashed, hung or diverged."""
        return tuple(run for run in self.runs if run.failed)

    def save_page(
        self,
        path: StrPath,
        *,
        metric: str | None = None,
        minimize: bool | None = None,
        x: str = "time",
    ) -> None:
        """Write who wins, and the convergence curves, as one self-contained HTML page.

        Parameters
        ----------
        path : path
        metric : str, optional
            The key of ``evaluate_result`` to draw and to judge by. By default, the `goal`.
        minimize : bool, optional
            Whether lower is better. By default the goal says, or else the way that curves go.
        x : str, default="time"
            The curves' x axis: "time", "stop_val" or a metric.
        """
        from seatrial.bench._running.page import as_page, choose_view

        view = choose_view(self.table, self.goal, metric, minimize, x)
        write_whole(path, as_page(self.name, self.table, self.runs, view))

    def __repr__(self) -> str:
        runs, failed = len(self.runs), len(self.failures)
        return (
            f"<BenchmarkResults {self.name}: {len(self.table)} rows, {runs} runs, {failed} failed>"
        )
