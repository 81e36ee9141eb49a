"""How a run ended."""

from dataclasses import dataclass

from seatrial._console import prints_anywhere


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
