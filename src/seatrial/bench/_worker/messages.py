"""What passes between the parent and the child: plain data, and no object of the benchmark's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from seatrial._errors import CheckFailed

Kind = Literal["objective", "dataset", "solver"]
Row = dict[str, Any]
# The column that is optimised, and whether it is minimised.
Goal = tuple[str, bool]

VALUE = "objective_value"
USUAL_GOAL: Goal = (VALUE, True)
PATIENCE = 45.0


class Fault(CheckFailed):
    """The benchmark is at fault. The message names the file, and `trace` shows its frames."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.trace = trace


class Skip(Exception):
    """There is nothing to test or to run, for the reason given."""


class Refusal(Skip):
    """A solver's own ``skip`` turned the problem down."""


@dataclass(frozen=True)
class Step:
    """A call into the benchmark's code, and the seconds that it may take."""

    file: str
    action: str
    seconds: float | None


@dataclass(frozen=True)
class BenchmarkConfig:
    """What the child needs to know of a benchmark."""

    path: str
    data_home: str = "data"
    data_paths: Mapping[str, str] = field(default_factory=dict)
    patience: float = PATIENCE
    #: Whether to record what its code reads, for the cache.
    recording: bool = False


@dataclass(frozen=True)
class ImportFailure:
    """Why a file is not installed.

    Attributes
    ----------
    message : str
    cause : str
        "package" if a whole package is absent, "name" if something is absent from a package that
        is there, "tool" for a program or a device, "crash" if the process died, else "error".
    package : str
        The top-level package that the import asked for, if known.
    """

    message: str
    cause: Literal["package", "name", "tool", "crash", "error"]
    package: str = ""


@dataclass(frozen=True)
class Component:
    """The objective, a data set or a solver, as the parent knows it.

    Attributes
    ----------
    file : str
        Relative to the benchmark.
    literals : mapping
        The class attributes that are plain data.
    test_datasets : tuple of str, or None
        The data sets that its ``test_config`` names.
    monitors : (str, bool) or None
        The column that its own criterion watches, and whether that is minimised.
    knows_requirements : bool
        False if the file does not import and its requirements cannot be read from its source.
    """

    kind: Kind
    file: str
    name: str
    literals: Mapping[str, Any]
    failure: ImportFailure | None = None
    test_datasets: tuple[str, ...] | None = None
    monitors: Goal | None = None
    knows_requirements: bool = True


@dataclass(frozen=True)
class Combination:
    """The components that one test puts together."""

    objective: Component
    dataset: Component
    solver: Component | None = None


@dataclass(frozen=True)
class Outcome:
    """How one test came out."""

    status: Literal["pass", "fail", "skip", "xfail", "error"]
    detail: str
    trace: str = ""
    output: str = ""

    @classmethod
    def of(cls, test: Callable[[], str]) -> "Outcome":
        """Run a test, which returns what it saw, or raises `Fault` or `Skip`."""
        try:
            return cls("pass", test())
        except Fault as fault:
            return cls("fail", str(fault), fault.trace)
        except Skip as skip:
            return cls("skip", str(skip))


@dataclass(frozen=True)
class Point:
    """One point of a curve. An objective that returns a list gives several rows."""

    stop_val: float
    time: float
    rows: list[Row]


def spelling(name: str) -> str:
    """Return the form in which names are compared: case, spaces and dashes aside."""
    return name.lower().replace(" ", "_").replace("-", "_")
