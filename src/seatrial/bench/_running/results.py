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
        A row for each point. Its columns are:

        - ``dataset_name``, ``objective_name``, ``solver_name``: names with their parameters, as
          ``GD[step=0.1]``.
        - ``idx_rep``, ``base_seed`` and ``sampling_strategy``, where "callback" is ``Iteration``.
        - ``stop_val``, ``time`` in seconds, and ``objective_<key>`` for each metric.
        - ``p_dataset_<name>``, ``p_obj_<name>``, ``p_solver_<name>``: the parameters.
        - ``final_results``: on a curve's last row, the pickle of ``save_final_results``.
        - ``run_status``, ``stop_reason``: how the curve ended, and why.
        - ``run_date``, descriptions, file names and the machine.
    runs : tuple of Run
    path : Path or None
        The Parquet file that holds `table`, unless there are no rows. In it, a path loses its
        folder, and lists, dicts and mixed columns become JSON text.
    goal : (str, bool) or None
        The column that the benchmark monitors, and whether it is minimised.

    Examples
    --------
    >>> import subprocess, sys, tempfile
    >>> from seatrial.bench import run_benchmark
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = subprocess.run([sys.executable, "-m", "seatrial", "bench", "init", folder])
    ...     results = run_benchmark(folder, solvers="newton", max_runs=2)
    >>> results.failures
    ()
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

        Notes
        -----
        - The default metric is the one that the objective monitors, or else most solvers.
        - Accuracy is the share left of the way from the solvers' median start to the repetition's
          best value. The page gives the median time, and the range, to 1e-2 through 1e-8.
        - The winner is the first to 1e-6, or has the best last value if there are no curves.
        - A solver is behind only if a paired t test on log times says so at 99% and by over 10%,
          or if it is slower in every repetition, and twice as slow in the median.
        - The performance profile (Dolan and Moré, 2002) gives the share of problems on which a
          solver is within a factor of the fastest.
        - Curves, for the first 60 problems, are medians over repetitions. One that has ended counts
          with its last point. No point is drawn later than one with more work.
        """
        from seatrial.bench._running.page import choose_view, curves_page

        view = choose_view(self.table, self.goal, metric, minimize, x)
        write_whole(path, curves_page(self.name, self.table, self.runs, view))

    def __repr__(self) -> str:
        runs, failed = len(self.runs), len(self.failures)
        return (
            f"<BenchmarkResults {self.name}: {len(self.table)} rows, {runs} runs, {failed} failed>"
        )
