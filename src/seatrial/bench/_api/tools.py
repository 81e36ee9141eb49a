"""Helpers for solvers that need a program, a GPU, R or Julia."""

import functools
import importlib
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from seatrial.bench._api.imports import MissingTool


def import_shell_cmd(name: str) -> Callable[..., str]:
    """Return a function that runs a program on a line of arguments, without a shell."""
    program = shutil.which(name)
    if program is None:
        raise MissingTool(f"the program {name!r} is not on the PATH")

    def run(*arguments: object) -> str:
        line = " ".join(map(str, arguments))
        # On Windows a backslash parts folders, and escapes nothing.
        words = shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)
        done = subprocess.run([program, *words], capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise RuntimeError(f"{name} exited with {done.returncode}: {done.stderr.strip()}")
        return done.stdout

    return run


def get_cuda_version() -> str | None:
    """Return the version of CUDA, such as "cuda_12.4", or None without a GPU."""
    try:
        report = import_shell_cmd("nvidia-smi")()
    except (MissingTool, RuntimeError):
        return None
    found = re.search(r"CUDA Version\s*:\s*([\d.]+)", report)
    return f"cuda_{found[1]}" if found else None


def requires_gpu() -> str:
    """Return the version of CUDA, or raise an ``ImportError``."""
    version = get_cuda_version()
    if version is None:
        raise MissingTool("there is no GPU with CUDA")
    return version


def import_rpackages(*names: str) -> Any:
    """Load R packages, and return the package if there is one, else a tuple of them."""
    packages = importlib.import_module("rpy2.robjects.packages")
    if absent := [name for name in names if not packages.isinstalled(name)]:
        raise MissingTool(f"the R package {absent[0]!r} is not installed")
    loaded = tuple(map(packages.importr, names))
    return loaded[0] if len(loaded) == 1 else loaded


def import_func_from_r_file(path: str) -> Any:
    """Run a file of R code, so that ``robjects.r[name]`` finds its functions."""
    robjects = importlib.import_module("rpy2.robjects")
    robjects.r["source"](str(path))
    return robjects.r


def converter_ctx() -> Any:
    """Return a context in which numpy arrays convert to R and back."""
    robjects = importlib.import_module("rpy2.robjects")
    arrays = importlib.import_module("rpy2.robjects.numpy2ri")
    return (robjects.default_converter + arrays.converter).context()


def assert_julia_installed() -> None:
    """Raise an ``ImportError`` unless Julia is on the PATH."""
    import_shell_cmd("julia")


@functools.cache
def get_jl_interpreter() -> Any:
    """Return PyJulia's interpreter."""
    # Python builds that link libpython statically cannot use Julia's compiled modules.
    return importlib.import_module("julia").Julia(compiled_modules=False)
