"""Load a benchmark's files, and make instances of their classes."""

import inspect
import itertools
import re
import sys
import time
import types
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from seatrial.bench._api import context
from seatrial.bench._api.base import BaseDataset, BaseObjective, BaseSolver, Part
from seatrial.bench._api.criteria import StoppingCriterion
from seatrial.bench._api.grid import ParameterGrid, Parameters, label
from seatrial.bench._api.imports import safe_import_context
from seatrial.bench._worker.messages import (
    PATIENCE,
    BenchmarkConfig,
    Component,
    Fault,
    Goal,
    ImportFailure,
    Kind,
)
from seatrial.bench._worker.reads import Reads
from seatrial.bench._worker.source import explain_failure, read_class
from seatrial.bench._worker.values import is_literal
from seatrial.bench._worker.watch import Watch, blame

BASES: dict[Kind, type[Part]] = {
    "objective": BaseObjective,
    "dataset": BaseDataset,
    "solver": BaseSolver,
}
_RENAMED = {"evaluate_result": "compute", "get_objective": "to_dict"}


class Folder:
    """A benchmark whose files are loaded as they are needed."""

    def __init__(self, settings: BenchmarkConfig, watch: Watch) -> None:
        self.path = Path(settings.path)
        self.watch = watch
        self.patience = settings.patience
        # What one request leaves for the next, such as data that are slow to load.
        self.kept: dict[str, Any] = {}
        self.reads = Reads(settings.path) if settings.recording else None
        # The CPU seconds of this process by the time that each file had been imported.
        self.ready_after: dict[str, float] = {}
        self._loaded: dict[str, tuple[type[Any] | None, ImportFailure | None]] = {}
        context.current.data_home = self.path / Path(settings.data_home).expanduser()
        context.current.data_paths = settings.data_paths

    def step(self, component: Component, action: str) -> AbstractContextManager[None]:
        """Watch a call into a component. A data set gets longer, since it may download."""
        seconds = {
            "solver": self.patience,
            "objective": max(self.patience, PATIENCE),
            "dataset": 20 * max(self.patience, PATIENCE),
        }
        return self.watch.step(component.file, action, seconds[component.kind])

    def load(self, kind: Kind, file: str) -> tuple[type[Any] | None, ImportFailure | None]:
        """Return a file's class if it has one, and why it is not installed if it is not."""
        if file not in self._loaded:
            with self.watch.step(file, "its import", max(self.patience, PATIENCE)):
                self._loaded[file] = self._execute(kind, file)
            self.ready_after[file] = time.process_time()
        return self._loaded[file]

    def _execute(self, kind: Kind, file: str) -> tuple[type[Any] | None, ImportFailure | None]:
        module = types.ModuleType(_module_name(file))
        module.__file__ = str(self.path / file)
        sys.modules[module.__name__] = module
        raised = None
        try:
            source = (self.path / file).read_bytes()
            exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
        except BaseException as error:
            raised = error
        _send_by_value(*map(_module_name, [file, *self._loaded]), "benchmark_utils")
        contexts = [each for each in vars(module).values() if type(each) is safe_import_context]
        swallowed = [each.import_error for each in contexts if each.import_error is not None]
        # After a swallowed import, a NameError further down is only its echo.
        cause = swallowed[0] if swallowed else raised
        failure = None if cause is None else explain_failure(cause, self.path, file)
        found = None if raised else vars(module).get(kind.title())
        if isinstance(found, type) and issubclass(found, BASES[kind]):
            return found, failure
        absent = f"{file} must define a class {kind.title()} that extends {BASES[kind].__name__}"
        return None, failure or ImportFailure(absent, "error")

    def class_of(self, component: Component) -> type[Any]:
        """Return the class, or else a stand-in with the attributes that its source spells out."""
        if component.failure is None or component.failure.cause != "crash":
            found, failure = self.load(component.kind, component.file)
            if found is not None:
                return found
            if failure is not None and component.failure is None:
                raise Fault(failure.message)
        return stand_in(component)

    def grid(self, component: Component, attribute: str = "parameters") -> ParameterGrid:
        """Return one of a class's grids."""
        declared = getattr(self.class_of(component), attribute)
        with blame(component.file, f"reading {attribute}"):
            return ParameterGrid.parse(declared or {})

    def label(self, component: Component, chosen: Parameters) -> str:
        """Return the name of the instance that `build` would make."""
        return self.name_point(component, {**self.grid(component).first, **chosen})

    def name_point(self, component: Component, point: Parameters) -> str:
        """Return the name of a point that gives every parameter."""
        template = self.class_of(component).parameter_template
        with blame(component.file, "filling parameter_template"):
            return label(component.name, point, template)

    def build(self, component: Component, chosen: Parameters) -> Any:
        """Return an instance with the chosen parameters."""
        found = self.class_of(component)
        if inspect.isabstract(found):
            lacks = [_with_old_name(found, method) for method in sorted(found.__abstractmethods__)]
            raise Fault(f"{component.file}: {found.__name__} lacks {' and '.join(lacks)}.")
        with self.step(component, f"{found.__name__}(...)"):
            instance = found(**chosen)
            instance._adopt(chosen)
        return instance


def _module_name(file: str) -> str:
    # A name of its own, so that solvers/sklearn.py does not shadow the library.
    return "seatrial_benchmark_" + re.sub(r"\W", "_", file[:-3])


def _send_by_value(*names: str) -> None:
    """Let a solver hand these modules' functions to joblib's workers, which cannot import them."""
    picklers = filter(None, map(sys.modules.get, ("cloudpickle", "joblib.externals.cloudpickle")))
    for pickler, module in itertools.product(picklers, filter(None, map(sys.modules.get, names))):
        pickler.register_pickle_by_value(module)


def _with_old_name(found: type[Any], method: str) -> str:
    old = _RENAMED.get(method, "")
    return f"{method} (it has {old}, the old name)" if hasattr(found, old) else method


def stand_in(component: Component) -> type[Any]:
    """Return a class that has a component's plain attributes, and none of its code."""
    attributes = {"name": component.name, **component.literals}
    attributes["is_installed"] = staticmethod(lambda *_, **__: component.failure is None)
    return type(component.kind.title(), (BASES[component.kind],), attributes)


def describe(folder: Folder, kind: Kind, file: str, crash: str | None = None) -> Component:
    """Describe a file. If its import is known to `crash` the process, only read its source."""
    found, failure = (None, ImportFailure(crash, "crash")) if crash else folder.load(kind, file)
    known = True
    if found is None:
        attributes, known = read_class(folder.path / file, kind.title())
    else:
        public = (name for name in dir(found) if not name.startswith("_"))
        attributes = {name: getattr(found, name, None) for name in public}
    name = attributes.get("name")
    return Component(
        kind,
        file,
        str(name) if isinstance(name, str) else Path(file).stem,
        {key: value for key, value in attributes.items() if is_literal(value)},
        failure,
        _test_datasets(attributes.get("test_config")),
        None if found is None or kind == "dataset" else _monitors(found),
        known,
    )


def _test_datasets(test_config: object) -> tuple[str, ...] | None:
    entry = test_config.get("dataset") if isinstance(test_config, Mapping) else None
    names = entry.get("name") if isinstance(entry, Mapping) else None
    if names is None:
        return None
    return tuple(map(str, names)) if isinstance(names, (list, tuple)) else (str(names),)


def _monitors(found: type[Any]) -> Goal | None:
    """Return what a class's own criterion monitors, if it has one."""
    criterion = found.stopping_criterion
    if not isinstance(criterion, StoppingCriterion) or criterion.key_to_monitor_ is None:
        return None
    return criterion.key_to_monitor_, bool(criterion.minimize)
