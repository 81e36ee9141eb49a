"""The ``check_*`` functions of a benchmark's ``test_config.py``."""

import inspect
import runpy
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from seatrial._errors import describe_exception
from seatrial.bench._api.aliases import aliased
from seatrial.bench._worker.folder import stand_in
from seatrial.bench._worker.messages import Component, Outcome
from seatrial.bench._worker.source import explain_failure

FILE = "test_config.py"
_OLD_NAMES = {"check_test_solver_run": "check_test_solver"}


class Hooks:
    """The hooks of one benchmark. They run here, where pytest is, on stand-ins for the classes."""

    def __init__(self, path: Path, environment_name: str | None) -> None:
        self._path = path
        self._shared = {
            "benchmark": SimpleNamespace(name=path.name, benchmark_dir=path),
            "test_env_name": environment_name,
        }
        self._functions: dict[str, Any] = {}
        if (path / FILE).is_file():
            with aliased(path):
                try:
                    self._functions = runpy.run_path(str(path / FILE))
                except (Exception, SystemExit) as error:
                    raise ValueError(f"{explain_failure(error, path, FILE).message}.") from None

    def consult(
        self, test: str, components: list[Component], test_dataset_name: str | None
    ) -> Outcome | None:
        """Return the outcome that a test's hook imposes, if it has one and that does."""
        name = f"check_{test}"
        hook = self._functions.get(name) or self._functions.get(_OLD_NAMES.get(name, ""))
        if hook is None:
            return None
        offered: dict[str, object] = {**self._shared, "test_dataset_name": test_dataset_name}
        for component in components:
            offered[component.kind] = offered[f"{component.kind}_class"] = stand_in(component)
        with aliased(self._path):
            try:
                _call(hook, offered)
            except pytest.skip.Exception as skip:
                return Outcome("skip", skip.msg or f"{name} skips it.")
            except pytest.xfail.Exception as excuse:
                return Outcome("xfail", excuse.msg or f"{name} expects it to fail.")
            except (Exception, SystemExit, pytest.fail.Exception) as error:
                return Outcome("fail", f"{FILE}: {name} raised {describe_exception(error)}")
        return None


def _call(hook: Callable[..., object], offered: Mapping[str, object]) -> None:
    parameters = inspect.signature(hook).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    hook(**{name: value for name, value in offered.items() if takes_any or name in parameters})
