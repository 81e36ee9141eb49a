"""What a component says that it needs, and whether that explains a failed import."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging import requirements
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from seatrial.bench._worker.messages import Component, Fault

# Conda's names are not pip's. These are known to be the same software in both.
_SAME_NAME = """
    autograd cvxpy cython h5py jax jaxlib joblib matplotlib networkx numba numpy optuna pandas
    pillow pip pyyaml requests scikit-image scikit-learn scipy setuptools statsmodels sympy tqdm
"""
_PIP_NAMES = {name: name for name in _SAME_NAME.split()} | {"pytorch": "torch"}


@dataclass(frozen=True)
class Requirement:
    """One entry of ``requirements``.

    Attributes
    ----------
    pip, conda : str or None
        The entry as each installer takes it, where it can serve.
    terms : packaging.requirements.Requirement or None
        The package and its versions, unless the entry is an address.

    Examples
    --------
    >>> [Requirement.parse(text).pip for text in ("pip::celer>=0.7", "numpy=1.26", "r-base")]
    ['celer>=0.7', 'numpy==1.26.*', None]
    """

    text: str
    pip: str | None
    conda: str | None
    terms: requirements.Requirement | None

    @classmethod
    def parse(cls, text: object) -> "Requirement":
        """Read a conda spec, ``channel::package`` or ``pip::spec``, with one colon or two."""
        if not isinstance(text, str):
            raise ValueError(f"the requirement {text!r} must be a string")
        found = re.fullmatch(r"(pip(?=:)|.+(?=::)|[\w.-]+(?=:(?!//)))::?(.*)", text.strip())
        channel, spec = (found[1], found[2].strip()) if found else ("", text.strip())
        if not spec or spec.startswith("-") or channel.startswith("-") or not text.isprintable():
            raise ValueError(f"the requirement {text!r} must name a package, not an option")
        if channel == "pip":
            return cls(text, spec, None, _read_terms(spec))
        terms = _read_terms(re.sub(r"^([\w.-]+)\s*=\s*(\d[\d.]*?)\.?\*?$", r"\1==\2.*", spec))
        if terms is not None and terms.name in _PIP_NAMES and not (channel or terms.url):
            return cls(text, f"{_PIP_NAMES[terms.name]}{terms.specifier}", spec, terms)
        return cls(text, None, f"{channel}::{spec}" if channel else spec, terms)

    def version_in(self, packages: Mapping[str, str]) -> str | None:
        """Return the installed version, given those of all packages by canonical name."""
        name = canonicalize_name(self.terms.name) if self.terms else ""
        return packages.get(name) or packages.get(_PIP_NAMES.get(name, name))

    def is_met(self, packages: Mapping[str, str]) -> bool:
        """Tell whether the entry is surely installed. Of an address, one cannot be sure."""
        if self.terms is None or self.terms.url:
            return False
        if self.terms.marker is not None and not self.terms.marker.evaluate():
            return True
        version = self.version_in(packages)
        try:
            return version is not None and self.terms.specifier.contains(version, prereleases=True)
        except InvalidVersion:
            return not self.terms.specifier


def _read_terms(spec: str) -> requirements.Requirement | None:
    try:
        return requirements.Requirement(spec)
    except requirements.InvalidRequirement:
        return None


def declared_by(*components: Component) -> list[Requirement]:
    """Return the requirements of components. Of a ``cpu`` and a ``gpu`` list, take the first."""
    found = []
    for component in components:
        entries = component.literals.get("requirements") or []
        if isinstance(entries, dict):
            entries = entries.get("cpu")
        if not isinstance(entries, (list, tuple)):
            raise Fault(
                f"{component.file}: requirements must be a list of strings, or a dict of such "
                "lists with the keys 'cpu' and 'gpu'."
            )
        try:
            found += [Requirement.parse(entry) for entry in entries]
        except ValueError as error:
            raise Fault(f"{component.file}: {error}.") from None
    return found


def excuse_import(
    component: Component, groundwork: Iterable[Component], installed: Mapping[str, str]
) -> str:
    """Return why a file may fairly fail to import here, or raise if it is at fault.

    `groundwork` are the components whose requirements it may count on beside its own.
    """
    failure = component.failure
    if failure is None:
        return ""
    if component.file.endswith("/__init__.py") and failure.cause == "error":
        return "It is a package marker."
    if failure.cause in ("error", "crash"):
        raise Fault(f"{failure.message.removesuffix('.')}.")
    if failure.cause == "tool" or component.literals.get("install_cmd") == "shell":
        return f"{failure.message}."
    if not component.knows_requirements:
        return f"{failure.message}. Its requirements cannot be read until it does."

    packages = {str(canonicalize_name(name)): version for name, version in installed.items()}
    unmet = [each for each in declared_by(component, *groundwork) if not each.is_met(packages)]
    if failure.cause == "name" and failure.package != "benchmark_utils":
        # The package is there, so only another version of it could help.
        unmet = [each for each in unmet if _may_change(each, failure.package, packages)]
    if unmet:
        return f"It needs {', '.join(dict.fromkeys(each.text for each in unmet))}."
    if failure.cause == "name":
        cure = f"{failure.package} is installed, so mend the import, or require a version with it."
    else:
        cure = "No declared requirement is missing, so mend the import, or declare the package."
    raise Fault(f"{failure.message}. {cure}")


def _may_change(requirement: Requirement, package: str, packages: Mapping[str, str]) -> bool:
    is_address = requirement.terms is None or requirement.terms.url is not None
    return is_address or package in requirement.text or bool(requirement.version_in(packages))
