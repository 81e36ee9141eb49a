"""Make ``benchopt`` and ``benchmark_utils`` importable while a benchmark's code runs."""

import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from seatrial.bench._api import base, context, criteria, imports, simulate, tools

COMPATIBLE_VERSION = "1.10.0"

_ROOTS = ("benchopt", "benchmark_utils")


def _names(module: ModuleType, *names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names}


def _profile(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


_CLASSES = _names(base, "BaseDataset", "BaseObjective", "BaseSolver")
_SAFE_IMPORT = _names(imports, "safe_import_context")
_SIMULATE = _names(simulate, "make_correlated_data")
_MODULES = {
    "benchopt": {**_CLASSES, **_SAFE_IMPORT, "__version__": COMPATIBLE_VERSION},
    "benchopt.base": {**_CLASSES, **_names(base, "CommandLineSolver")},
    "benchopt.config": _names(context, "get_data_path"),
    "benchopt.datasets": _SIMULATE,
    "benchopt.datasets.simulated": _SIMULATE,
    "benchopt.helpers": {},
    "benchopt.helpers.julia": {
        "JuliaSolver": base.BaseSolver,
        **_names(tools, "assert_julia_installed", "get_jl_interpreter"),
    },
    "benchopt.helpers.r_lang": _names(
        tools, "converter_ctx", "import_func_from_r_file", "import_rpackages"
    ),
    "benchopt.helpers.requires_gpu": _names(tools, "requires_gpu"),
    "benchopt.helpers.shell": _names(tools, "import_shell_cmd"),
    "benchopt.stopping_criterion": {
        **_names(criteria, "EPS", "INFINITY", "MAX_ITER", "MIN_TOL", "PATIENCE", "RHO", "RHO_INC"),
        **_names(criteria, "NoCriterion", "SingleRunCriterion", "StoppingCriterion"),
        **_names(criteria, "SufficientDescentCriterion", "SufficientProgressCriterion"),
        "SAMPLING_STRATEGIES": list(criteria.STRATEGIES),
    },
    "benchopt.utils": {"profile": _profile},
    "benchopt.utils.safe_import": _SAFE_IMPORT,
    "benchopt.utils.sys_info": _names(tools, "get_cuda_version"),
}
# What benchopt documents and seatrial lacks, with the way out.
_NOT_OFFERED = {
    "benchopt.BasePlot": "Draw from the Parquet file, which seatrial.bench.read_results opens",
    "benchopt.plotting": "Use `seatrial bench plot`",
    "benchopt.results": "seatrial.bench.read_results opens and merges results",
    "benchopt.run_benchmark": "Use seatrial.bench.run_benchmark",
}
_NEEDS = {"benchopt.helpers.julia": "julia", "benchopt.helpers.r_lang": "rpy2"}


class _FromSource(SourceFileLoader):
    """Uses no bytecode, which Python trusts after an edit that kept a file's size and second."""

    def path_stats(self, path: str) -> NoReturn:
        raise OSError


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(self, fullname: str, path: Any = None, *_: Any, **__: Any) -> ModuleSpec | None:
        if fullname.partition(".")[0] == "benchmark_utils":
            # The folder stays off sys.path, where its "datasets" could shadow a library.
            spec = PathFinder.find_spec(fullname, path or [str(self._folder)])
            if spec is not None and isinstance(spec.loader, SourceFileLoader):
                spec.loader = _FromSource(fullname, spec.loader.path)
            return spec
        # `from benchopt import name` also comes here, to try the name as a module.
        if fullname in _NOT_OFFERED:
            message = f"seatrial does not offer {fullname}. {_NOT_OFFERED[fullname]}"
            raise ImportError(message, name=fullname)
        return ModuleSpec(fullname, self, is_package=True) if fullname in _MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        needed = _NEEDS.get(module.__name__)
        if needed is not None and importlib.util.find_spec(needed) is None:
            raise imports.MissingTool(f"{module.__name__} needs the package {needed}")
        vars(module).update(_MODULES[module.__name__])


@contextmanager
def aliased(folder: Path) -> Iterator[None]:
    """Resolve those imports for the benchmark in `folder`, and then put everything back."""
    finder = _Finder(folder)
    theirs = _withdraw()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        _withdraw()
        sys.modules.update(theirs)


def _withdraw() -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] in _ROOTS]
    return {name: sys.modules.pop(name) for name in names}
