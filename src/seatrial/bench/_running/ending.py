"""How a run ended."""

from dataclasses import dataclass, field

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
        "done", "max_runs", "timeout" and "diverged" leave rows in the table. "skipped" and
        "crashed" leave none. "hung" keeps the points that came before the hang.
    detail : str
        The reason for any of the last four, or else a warning or a finding, if there is one.
    points : int
        The number of points that it left in the table.
    reason : str
        Why it stopped.
    wrong : bool
        Whether it settled at the wrong place, as `detail` then says. Of the first five
        repetitions, only the first in which it ends behind is examined.
    cached : bool
        Whether its rows were kept from an earlier run.

    Examples
    --------
    >>> from seatrial.bench import Run
    >>> Run("simulated", "ridge", "gd[step=9]", 0, "diverged").failed
    True
    """

    dataset: str
    objective: str
    solver: str
    repetition: int
    status: str
    detail: str = ""
    points: int = 0
    reason: str = ""
    wrong: bool = False
    cached: bool = field(default=False, compare=False)

    @property
    def failed(self) -> bool:
        """Whether it crashed, hung or diverged."""
        return self.status in ("crashed", "hung", "diverged")
