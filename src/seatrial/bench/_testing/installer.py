"""The install tests: choose an environment, make it once, and try each component in it."""

import os
import platform
import re
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from packaging.specifiers import SpecifierSet

from seatrial._leftovers import scratch_folder
from seatrial.bench._benchmark import Benchmark, describe
from seatrial.bench._child import Child
from seatrial.bench._requirements import declared_by
from seatrial.bench._testing.environment import Environment, as_pythons, find_conda
from seatrial.bench._worker.messages import BenchmarkConfig, Component, Fault, Skip

_READY = ".seatrial-ready"


def cache_folder() -> Path:
    """Return where seatrial keeps what can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "seatrial")


def install_script(path: Path, component: Component) -> Path | None:
    """Return the script that installs a component of the benchmark at `path`, if one does."""
    name = component.literals.get("install_script")
    is_used = component.literals.get("install_cmd") == "shell"
    if not isinstance(name, str):
        if is_used:
            raise Fault(f"{component.file}: install_cmd is 'shell', but install_script is not set.")
        return None
    script = path / "install_scripts" / name
    if not script.is_file():
        raise Fault(
            f"{component.file}: its install_script, install_scripts/{name}, does not exist."
        )
    return script if is_used else None


class Installer:
    """Makes environments as they are needed.

    Without a `name`, components that pip can serve share a throwaway virtual environment, and the
    others a conda one. With a name there is one environment, which is kept in the cache folder:
    it is never one of the user's own.
    """

    def __init__(
        self, benchmark: Benchmark, settings: BenchmarkConfig, name: str | None, *, recreate: bool
    ) -> None:
        self._benchmark, self._settings, self._name = benchmark, settings, name
        self._made: dict[bool, Environment | Fault | Skip] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._recreate = recreate
        if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
            raise ValueError(
                f"The name of an environment may have letters, digits, '.', '-' and '_', so "
                f"{name!r} will not do."
            )

    def close(self) -> None:
        """Remove the throwaway environments."""
        if self._scratch is not None:
            self._scratch.cleanup()

    def is_home_to(self, child: Child) -> bool:
        """Tell whether a child runs in an environment that this installs into."""
        made = [each for each in self._made.values() if isinstance(each, Environment)]
        return any(each.interpreter.python == child.interpreter.python for each in made)

    def try_out(self, component: Component) -> str:
        """Require a file to import, once its requirements are installed if it does not at first."""
        environment = self.environment_for(component)
        before = self._describe_in(environment, component)
        if before.failure is None:
            return "It imports in a fresh environment."
        # Its requirements may be code, which only a successful import can evaluate.
        told = component if component.knows_requirements else before
        try:
            self._provide(environment, told)
        except Fault as fault:
            raise Fault(f"{component.file} cannot be installed. {fault}") from None
        if (failure := self._describe_in(environment, component).failure) is not None:
            raise Fault(f"In a fresh environment with its requirements, {failure.message}.")
        return "It imports in a fresh environment, once its requirements are installed."

    def environment_for(self, *components: Component) -> Environment:
        """Return an environment that can serve the components, with the groundwork installed."""
        groundwork = self._benchmark.groundwork()
        obstacle = self._needs_conda([*groundwork, *components])
        if self._name is None:
            wanted = [*groundwork, *components]
        else:
            wanted = [*groundwork, *self._benchmark.datasets, *self._benchmark.solvers]
        is_conda = find_conda() is not None and any(map(self._prefers_conda, wanted))
        if obstacle and not is_conda:
            raise Skip(f"Install micromamba, mamba or conda: {obstacle}.")
        if is_conda not in self._made:
            try:
                self._made[is_conda] = self._make(is_conda, groundwork)
            except Fault as fault:
                self._made[is_conda] = Fault(f"The environment cannot be made. {fault}")
            except Skip as skip:
                self._made[is_conda] = skip
        made = self._made[is_conda]
        if isinstance(made, Exception):
            raise made
        if obstacle and not made.is_conda:
            raise Skip(f"{self._name} is no conda environment, and {obstacle}. Pass --recreate.")
        return made

    def _needs_conda(self, components: list[Component]) -> str:
        """Return why pip cannot serve, if it cannot."""
        pythons = self._pythons()
        if pythons and not pythons.contains(platform.python_version(), prereleases=True):
            return f"the objective asks for Python {pythons}"
        conda_only = [each.text for each in declared_by(*components) if each.pip is None]
        return f"pip cannot serve {', '.join(conda_only)}" if conda_only else ""

    def _prefers_conda(self, component: Component) -> bool:
        # Install scripts are written for a conda prefix, though many work in any.
        if component.literals.get("install_cmd") == "shell":
            return True
        try:
            return bool(self._needs_conda([component]))
        except Fault:
            # Its own install test reports that.
            return False

    def _pythons(self) -> SpecifierSet | None:
        version = self._benchmark.objective.literals.get("python_version")
        return None if version is None else as_pythons(version)

    def _make(self, is_conda: bool, groundwork: list[Component]) -> Environment:
        path = self._benchmark.path
        if self._name is None:
            self._scratch = self._scratch or scratch_folder()
            prefix = Path(self._scratch.name, "conda" if is_conda else "venv")
        else:
            prefix = cache_folder() / "environments" / self._name
            prefix.parent.mkdir(parents=True, exist_ok=True)
        # One without the mark was interrupted as it was being made.
        if prefix.exists() and (self._recreate or not (prefix / _READY).exists()):
            shutil.rmtree(prefix)
        if prefix.exists():
            environment = Environment(prefix, path, (prefix / "conda-meta").is_dir())
        else:
            environment = Environment(prefix, path, is_conda)
            environment.create(self._pythons(), declared_by(*groundwork))
            (prefix / _READY).touch()
        for component in groundwork:
            if self._describe_in(environment, component).failure is not None:
                self._provide(environment, component)
        return environment

    def _provide(self, environment: Environment, component: Component) -> None:
        requirements = declared_by(component)
        environment.install([each for each in requirements if environment.is_conda or each.pip])
        if (script := install_script(self._benchmark.path, component)) is not None:
            environment.run_script(script)

    def _describe_in(self, environment: Environment, component: Component) -> Component:
        with closing(Child(self._settings, environment.interpreter)) as child:
            return describe(child, component.kind, component.file)
