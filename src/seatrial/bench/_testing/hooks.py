"""The ``check_*`` functions of a benchmark's ``test_config.py``."""

import inspect
import runpy
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from seatrial._errors import describe_exception
from seatrial._guard import guard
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
                    with guard():
                        self._functions = runpy.run_path(str(path / FILE))
                except Exception as error:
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
        try:
            with aliased(self._path), guard():
                return _call(hook, name, offered)
        except Exception as error:
            return Outcome("fail", f"{FILE}: {name} raised {describe_exception(error)}")


def _call(hook: Callable[..., object], name: str, offered: Mapping[str, object]) -> Outcome | None:
    """Call a hook, whose very purpose is to skip a test or to expect it to fail."""
    parameters = inspect.signature(hook).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    try:
        hook(**{key: value for key, value in offered.items() if takes_any or key in parameters})
    except pytest.skip.Exception as skip:
        return Outcome("skip", skip.msg or f"{name} skips it.")
    except pytest.xfail.Exception as excuse:
        return Outcome("xfail", excuse.msg or f"{name} expects it to fail.")
    return None
