"""One environment of our own making. Every command is a list of words, never a shell line."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from seatrial._leftovers import end_now, end_with_us, scratch_folder
from seatrial.bench._child import Interpreter
from seatrial.bench._requirements import Requirement
from seatrial.bench._worker.messages import Fault, Skip

# Benchmarks use these without declaring them, since benchopt always brings them.
_ASSUMED = ("numpy", "scipy", "pandas")
_CONDA_TOOLS = ("micromamba", "mamba", "conda")
_USUAL_PYTHON, _OLDEST_PYTHON = "3.12", "3.10"
# Each of these could send an import, or an installation, to the user's own environment.
_LEAKS = (
    "CONDA_DEFAULT_ENV",
    "CONDA_PREFIX",
    "PIP_PREFIX",
    "PIP_PYTHON",
    "PIP_REQUIRE_VIRTUALENV",
    "PIP_ROOT",
    "PIP_TARGET",
    "PYTHONHOME",
    "PYTHONPATH",
    "UV_PYTHON",
    "UV_SYSTEM_PYTHON",
    "VIRTUAL_ENV",
)
_LINES_SHOWN = 15


def find_conda() -> str | None:
    """Return the quickest conda installer on the PATH."""
    return next(filter(None, map(shutil.which, _CONDA_TOOLS)), None)


def as_pythons(version: object) -> SpecifierSet:
    """Read a ``python_version``: a release, as "3.11", or a specifier, as ">=3.11"."""
    text = str(version).strip()
    try:
        pythons = SpecifierSet(f"=={text.removesuffix('.*')}.*" if text[:1].isdigit() else text)
    except InvalidSpecifier:
        raise Fault(f"python_version={version!r} is not like '3.11' or '>=3.11'.") from None
    releases = (f"3.{minor}.{patch}" for minor in range(10, 40) for patch in range(30))
    if not any(map(pythons.contains, releases)):
        raise Skip(f"seatrial can test with Python {_OLDEST_PYTHON} or later, not {version}.")
    return pythons


def _for_conda(pythons: SpecifierSet | None) -> str:
    return f">={_OLDEST_PYTHON},{pythons}" if pythons else f"={_USUAL_PYTHON}"


def _find_uv() -> str | None:
    return shutil.which("uv")


@dataclass(frozen=True)
class Environment:
    """A virtual environment or a conda one, at `prefix`. Commands run in `folder`."""

    prefix: Path
    folder: Path
    is_conda: bool

    @property
    def interpreter(self) -> Interpreter:
        """Its Python, with the variables that activation would set."""
        return Interpreter(self._python, self._variables)

    @property
    def _bin(self) -> Path:
        return self.prefix / ("Scripts" if os.name == "nt" else "bin")

    @property
    def _python(self) -> str:
        if os.name == "nt":
            return str((self.prefix if self.is_conda else self._bin) / "python.exe")
        return str(self._bin / "python")

    @property
    def _search_path(self) -> list[Path]:
        # A conda environment on Windows keeps its Python, and its libraries, apart from scripts.
        apart = [self.prefix, self.prefix / "Library" / "bin"]
        return [*apart, self._bin] if os.name == "nt" and self.is_conda else [self._bin]

    @property
    def _variables(self) -> dict[str, str]:
        return {
            **{name: value for name, value in os.environ.items() if name not in _LEAKS},
            "PATH": os.pathsep.join([*map(str, self._search_path), os.environ.get("PATH", "")]),
            "CONDA_PREFIX" if self.is_conda else "VIRTUAL_ENV": str(self.prefix),
            "PYTHONNOUSERSITE": "1",
            "PIP_USER": "0",
        }

    def create(self, python: SpecifierSet | None, requirements: Sequence[Requirement]) -> None:
        """Make the environment, with the requirements that every component may count on."""
        assumed = [Requirement.parse(name) for name in _ASSUMED]
        if self.is_conda:
            specs = [each.conda for each in (*assumed, *requirements) if each.conda]
            self._conda("create", [f"python{_for_conda(python)}", "pip", *specs])
            self.install([each for each in requirements if not each.conda])
            return
        if uv := _find_uv():
            # Given a version rather than a path, uv may try to download a Python.
            self._run([uv, "venv", "--no-project", "--python", sys.executable, str(self.prefix)])
        else:
            try:
                self._run([sys.executable, "-m", "venv", str(self.prefix)])
            except Fault:
                raise Skip("This Python cannot make an environment. Install uv.") from None
        self.install([*assumed, *requirements])

    def install(self, requirements: Sequence[Requirement]) -> None:
        """Install with conda what conda can serve here, and the rest with pip."""
        by_conda = [each for each in requirements if self.is_conda and each.conda]
        if by_conda:
            self._conda("install", [str(each.conda) for each in by_conda])
        if by_pip := [str(each.pip) for each in requirements if each not in by_conda]:
            uv = _find_uv()
            if uv is None:
                self._run([self._python, "-m", "pip", "install", "--no-input", "--", *by_pip])
            else:
                self._run([uv, "pip", "install", "--python", self._python, "--", *by_pip])

    def run_script(self, script: Path) -> None:
        """Run an install script, which gets the prefix as its argument."""
        bash = shutil.which("bash")
        if bash is None:
            raise Skip(f"Install bash to run {script.name}.")
        if not self.is_conda:
            # Or else `pip` in the script would be the user's own.
            self.install([Requirement.parse("pip")])
        self._run([bash, str(script), str(self.prefix)])

    def _conda(self, verb: str, specs: list[str]) -> None:
        tool = find_conda()
        if tool is None:
            raise Skip("Install micromamba, mamba or conda to add to a conda environment.")
        named = [spec.rpartition("::")[0] for spec in specs if "::" in spec]
        channels = [
            word for name in dict.fromkeys(["conda-forge", *named]) for word in ("-c", name)
        ]
        options = ["--yes", "--prefix", str(self.prefix), "--override-channels", *channels]
        # The tool runs as it was installed, not inside what it is making.
        self._run([tool, verb, *options, *specs], variables=dict(os.environ))

    def _run(self, command: list[str], variables: dict[str, str] | None = None) -> None:
        with (
            scratch_folder() as scratch,
            subprocess.Popen(
                command,
                cwd=self.folder,
                env={**(variables or self._variables), "TMPDIR": scratch},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            ) as done,
        ):
            end_with_us(done.pid)
            try:
                output, _ = done.communicate()
            finally:
                if done.poll() is None:
                    end_now(done.pid)
        if done.returncode:
            ending = "\n".join(output.strip().splitlines()[-_LINES_SHOWN:])
            words = " ".join([Path(command[0]).name, *command[1:]])
            raise Fault(f"`{words}` exited with {done.returncode}:\n{ending}")
