"""The three classes that a benchmark is made of."""

import functools
import itertools
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from seatrial.bench._api.context import Context, current
from seatrial.bench._api.criteria import StoppingCriterion, choose_sampling
from seatrial.bench._api.grid import ParameterGrid, Parameters, label
from seatrial.bench._api.splits import choose_fold, take_rows

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Part:
    """What data sets, objectives and solvers have in common."""

    name: str
    parameters: Mapping[str, Any] = _NOTHING
    parameter_template: str | None = None
    test_config: Mapping[str, Any] = _NOTHING
    install_cmd: str | None = "conda"
    requirements: Any = ()
    install_script: str | None = None

    _kind: str
    _chosen: Mapping[str, Any] = _NOTHING
    _context: Context = current

    def __init__(self, **parameters: Any) -> None:
        for name, value in parameters.items():
            setattr(self, name, value)
        self._adopt(parameters)

    def _adopt(self, chosen: Parameters) -> None:
        """Make an attribute of every parameter, unless the constructor has."""
        # On the instance, so that a copy in another process knows which run it belongs to.
        self._context = current
        self._chosen = {**ParameterGrid.parse(type(self).parameters).first, **chosen}
        for name, value in self._chosen.items():
            if not hasattr(self, name):
                setattr(self, name, value)

    def __repr__(self) -> str:
        name = getattr(type(self), "name", type(self).__name__)
        return label(name, dict(self._chosen), self.parameter_template)

    def get_seed(
        self,
        use_objective: bool = False,
        use_dataset: bool = False,
        use_solver: bool = False,
        use_repetition: bool = False,
    ) -> int:
        """Return a 32-bit seed, fixed by the run's base seed and by whatever is switched on."""
        uses = (use_objective, use_dataset, use_solver, use_repetition)
        seed = self._context.seed(self._kind, uses)
        if self._kind == "dataset":
            self._context.dataset_seeds[uses] = seed
        return seed

    def get_run_output_path(self) -> Path:
        """Return a folder for the files of this run alone. In tests, raise a ``RuntimeError``.

        It is ``<results>/<data set>/<objective>/<solver>/rep_<r>/``, beside ``<results>.parquet``.
        The files of a run that comes from the cache stay where they were first written.
        """
        return self._context.output_path()

    @classmethod
    def get_all_parameter_values(cls, name: str) -> Iterable[Any] | None:
        """Return the values that ``name=all`` stands for in a selector, if they can be listed.

        Otherwise ``all`` is a word like any other, and gives a warning.
        """
        return None


class BaseDataset(Part, ABC):
    """The base of the class ``Dataset`` in each file of ``datasets/``.

    Attributes
    ----------
    name : str
    parameters : dict of str to list
        The grid. A key such as ``"n, p"`` takes tuples that vary together. Each value in use
        becomes an attribute.
    parameter_template : str, optional
        A format string for the part of the name in brackets.
    requirements : list of str
        Conda specs, ``channel::package`` or ``pip::spec``.
    install_cmd : {"conda", "shell", None}
        With "shell", bash runs ``install_scripts/<install_script>`` instead.
    test_config : dict
        The parameters to use in tests.
    test_parameters : dict of str to list
        A grid for tests. They use its first point, and the others for a solver that skips it.

    Examples
    --------
    >>> from seatrial.bench import BaseDataset, make_correlated_data
    >>> class Dataset(BaseDataset):
    ...     name = "simulated"
    ...     parameters = {"n, p": [(20, 5), (500, 50)]}
    ...     def get_data(self):
    ...         X, y, _ = make_correlated_data(self.n, self.p, random_state=self.get_seed())
    ...         return {"X": X, "y": y}
    >>> Dataset().get_data()["X"].shape
    (20, 5)
    """

    test_parameters: Mapping[str, Any] = _NOTHING

    _kind = "dataset"

    @abstractmethod
    def get_data(self) -> dict[str, Any]:
        """Return the keyword arguments of `BaseObjective.set_data`."""

    def prepare(self) -> None:
        """Do slow work, such as a download. A run calls this before `get_data`."""


class BaseObjective(Part, ABC):
    """The base of the class ``Objective`` in ``objective.py``.

    Attributes
    ----------
    name, parameters, parameter_template, requirements, install_cmd
        As for `BaseDataset`.
    test_config : dict
        The parameters to use in tests. Its ``dataset`` entry holds the data set's, and in that
        entry ``name`` chooses one data set or a list of them.
    sampling_strategy, stopping_criterion
        The defaults for solvers that give none.
    is_convex : bool, default=False
        Whether tests may require each solver to reach a minimum.
    python_version : str, optional
        The Python of fresh environments, as "3.11" or ">=3.11".
    cv, cv_metadata
        A scikit-learn splitter and keywords for its ``split``, which `get_split` uses. Set them
        in `set_data`.

    Examples
    --------
    >>> from seatrial.bench import BaseObjective
    >>> class Objective(BaseObjective):
    ...     name = "square root"
    ...     def set_data(self, square):
    ...         self.square = square
    ...     def get_objective(self):
    ...         return {"square": self.square}
    ...     def evaluate_result(self, root):
    ...         return {"value": abs(root**2 - self.square)}
    >>> objective = Objective()
    >>> objective.set_data(square=9)
    >>> objective.evaluate_result(root=2)
    {'value': 5}
    """

    url: str | None = None
    min_benchopt_version: str | None = None
    python_version: str | None = None
    is_convex: bool = False
    test_dataset_name: str | None = None
    sampling_strategy: str | None = None
    stopping_criterion: StoppingCriterion | None = None
    cv: Any
    cv_metadata: Mapping[str, Any] = _NOTHING

    _kind = "objective"
    _split_arrays: tuple[Any, ...] = ()

    @abstractmethod
    def set_data(self, *args: Any, **data: Any) -> None:
        """Keep the data that `BaseDataset.get_data` returned."""

    @abstractmethod
    def get_objective(self) -> dict[str, Any]:
        """Return the keyword arguments of `BaseSolver.set_objective`."""

    @abstractmethod
    def evaluate_result(self, *args: Any, **result: Any) -> Any:
        """Score a solver's result: a number, a dict of metrics, or a list of such dicts."""

    def get_one_result(self) -> dict[str, Any]:
        """Return a trivial result, such as zeros, which every solver should beat."""
        raise NotImplementedError

    def skip(self, *args: Any, **data: Any) -> tuple[bool, str | None]:
        """Return whether to leave out these data, and why."""
        return False, None

    def save_final_results(self, *args: Any, **result: Any) -> Any:
        """Return anything to keep from a run's last result."""
        return None

    def get_split(self, *arrays: Any) -> Any:
        """Return the train rows and then the test rows of each array, for this repetition."""
        if getattr(self, "cv", None) is None:
            raise ValueError("get_split needs a splitter: set self.cv in set_data.")
        self._split_arrays = arrays
        fold = choose_fold(self.cv, arrays, self.cv_metadata, self._context.repetition)
        # A parameter may be called "split" too.
        if callable(own := getattr(self, "split", None)):
            return own(fold, *arrays)
        train, test = fold
        return tuple(take_rows(array, rows) for array in arrays for rows in (train, test))


class BaseSolver(Part, ABC):
    """The base of the class ``Solver`` in each file of ``solvers/``.

    A solver may also define ``get_next(stop_val)``, to choose its next stop value.

    Attributes
    ----------
    name, parameters, parameter_template, requirements, install_cmd
        As for `BaseDataset`.
    test_config : dict
        The parameters to use in tests. Its ``dataset`` and ``objective`` entries outrank the
        objective's own `test_config`.
    sampling_strategy : {"iteration", "tolerance", "callback", "run_once"}, optional
        What `run` receives.
    stopping_criterion : StoppingCriterion, optional

    Examples
    --------
    >>> from seatrial.bench import BaseSolver
    >>> class Solver(BaseSolver):
    ...     name = "newton"
    ...     def set_objective(self, square):
    ...         self.square = square
    ...     def run(self, n_iter):
    ...         self.root = 1.0
    ...         for _ in range(n_iter):
    ...             self.root = (self.root + self.square / self.root) / 2
    ...     def get_result(self):
    ...         return {"root": self.root}
    >>> solver = Solver()
    >>> solver.set_objective(square=9)
    >>> solver.run(2)
    >>> solver.get_result()
    {'root': 3.4}
    """

    sampling_strategy: str | None = None
    stopping_criterion: StoppingCriterion | None = None

    _kind = "solver"
    _objective: BaseObjective | None = None

    @abstractmethod
    def set_objective(self, *args: Any, **problem: Any) -> None:
        """Keep the problem that `BaseObjective.get_objective` returned."""

    @abstractmethod
    def run(self, stop_val: Any, /) -> None:
        """Solve the problem from scratch, as far as `stop_val` says. Only this is timed."""

    @abstractmethod
    def get_result(self) -> dict[str, Any]:
        """Return the keyword arguments of `BaseObjective.evaluate_result`."""

    def skip(self, *args: Any, **problem: Any) -> tuple[bool, str | None]:
        """Return whether to leave out this problem, and why."""
        return False, None

    def warm_up(self) -> None:
        """Do what should not be timed, such as compiling. It is called once."""

    def pre_run_hook(self, stop_val: Any, /) -> None:
        """Prepare, off the clock, for the `run` that follows."""

    def run_once(self, stop_val: float = 1) -> None:
        """Make one untimed run, as `warm_up` often does."""
        argument: Any = stop_val
        if choose_sampling(self, self._objective)[0] == "callback":
            calls = itertools.count()
            argument = lambda: next(calls) < stop_val  # noqa: E731
        self.pre_run_hook(argument)
        self.run(argument)


class CommandLineSolver(BaseSolver):
    """A solver that talks to a program through two temporary files.

    Examples
    --------
    >>> import subprocess, sys
    >>> from pathlib import Path
    >>> from seatrial.bench import CommandLineSolver
    >>> PROGRAM = "import sys; print(float(open(sys.argv[1]).read()) ** 0.5)"
    >>> class Solver(CommandLineSolver):
    ...     name, sampling_strategy = "program", "run_once"
    ...     def set_objective(self, square):
    ...         Path(self.data_filename).write_text(str(square))
    ...     def run(self, _):
    ...         command = [sys.executable, "-c", PROGRAM, self.data_filename]
    ...         Path(self.model_filename).write_bytes(subprocess.check_output(command))
    ...     def get_result(self):
    ...         return {"root": float(Path(self.model_filename).read_text())}
    >>> solver = Solver()
    >>> solver.set_objective(square=9)
    >>> solver.run_once()
    >>> solver.get_result()
    {'root': 3.0}
    """

    @functools.cached_property
    def data_filename(self) -> str:
        """A file for the program's input."""
        return self._scratch_file("data")

    @functools.cached_property
    def model_filename(self) -> str:
        """A file for the program's output."""
        return self._scratch_file("model")

    @functools.cached_property
    def _scratch(self) -> "tempfile.TemporaryDirectory[str]":
        # Inside the folder that the parent made for this process, and removes however it ends.
        parent = os.environ.get("SEATRIAL_SCRATCH")
        return tempfile.TemporaryDirectory(prefix="seatrial-solver-", dir=parent)

    def _scratch_file(self, name: str) -> str:
        path = Path(self._scratch.name, name)
        path.touch()
        return str(path)
