"""Keep a suite's results, find them again and export them."""

from __future__ import annotations

import builtins
import html
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from seatrial import _registry
from seatrial._arguments import as_list
from seatrial._console import prints_anywhere
from seatrial._errors import require_choice
from seatrial._files import StrPath, require_writable, write_whole
from seatrial._registry import Entry, Experiment
from seatrial._verdict import Report
from seatrial._words import printable
from seatrial.tabular._suite import figures as _figures
from seatrial.tabular._suite.base import SuiteBase
from seatrial.tabular._suite.result import ValidationResult

_COLUMNS = {
    "Name": "name",
    "Run ID": "run_id",
    "Registered": "registered",
    "Test": "test",
    "Model": "on_trial",
    "Data": "data",
    "Status": "status",
    "Description": "description",
    "Tags": "tags",
}
_DISPLAY_KEYS = ("name", "run_id", "display_table", "display_plot")


class RegistryMethods(SuiteBase):
    @classmethod
    def list(cls) -> pd.DataFrame:
        """List the registry's experiments, newest first.

        Each suite that has registered a result has one, and reports share one named "seatrial".

        Returns
        -------
        DataFrame
            The columns are ``Name``, ``Experiment ID`` and ``Created``.
        """
        columns = ["Name", "Experiment ID", "Created"]
        return pd.DataFrame(_registry.list_experiments(), columns=columns)

    def register(
        self,
        name: str,
        test_result: ValidationResult | Report,
        register_name: str | None = None,
        description: str | None = None,
        tags: Mapping[str, Any] | None = None,
        run_id: str | None = None,
    ) -> str:
        """Keep a result under this suite's name, and return the id of its run.

        The store is ``MLFLOW_TRACKING_URI`` if set, else ``.seatrial/`` in the current folder.

        Parameters
        ----------
        name : str
            Any text of up to 500 characters. A name may have many runs.
        test_result : ValidationResult, or the Report that `validate` gave
        register_name : str, optional
            The name to register under, in place of `name`.
        description : str, optional
        tags : mapping, optional
        run_id : str, optional
            A run of `name` or `register_name`, whose result this one replaces. The run keeps its
            description and tags unless they are given, and the old document as an artifact.
        """
        _registry.require_name(name)
        if register_name is not None:
            _registry.require_name(register_name, argument="register_name")
        if not isinstance(test_result, ValidationResult | Report):
            raise TypeError(
                f"test_result must be a ValidationResult or a Report, not "
                f"{type(test_result).__name__}. Pass what the method returned."
            )
        experiment, old = Experiment(self.name), None
        if run_id is not None:
            old = experiment.find(None, run_id)
            if old.name != register_name:
                old = experiment.find(name, run_id)
            description = old.description if description is None else description
            tags = old.tags if tags is None else tags
        return experiment.save(
            register_name or name,
            test_result.to_dict(),
            description=description,
            tags=tags,
            replacing=old,
        )

    def list_registered_tests(self, name: str | None = None) -> pd.DataFrame:
        """List this suite's runs, or those of one name, newest first.

        Returns
        -------
        DataFrame
            One row per run, with the columns ``Name``, ``Run ID``, ``Registered``, ``Test``,
            ``Model``, ``Data``, ``Status`` (of a report), ``Description`` and ``Tags``.
        """
        entries = Experiment(self.name).entries(name)
        rows = [[getattr(entry, field) for field in _COLUMNS.values()] for entry in entries]
        return pd.DataFrame(rows, columns=[*_COLUMNS])

    def load_registered_test(self, name: str, run_id: str | None = None) -> Any:
        """Load one run of a name: by default, the latest.

        Returns
        -------
        ValidationResult, or Report if one was registered
            Live objects, such as models and functions, come back as placeholders.
        """
        _registry.require_name(name)
        experiment = Experiment(self.name)
        return _load(experiment, experiment.find(name, run_id))

    def delete_registered_test(self, name: str, run_id: str | None = None) -> None:
        """Delete one run of a name: by default, the latest. MLflow can restore it."""
        _registry.require_name(name)
        experiment = Experiment(self.name)
        experiment.delete(experiment.find(name, run_id))

    def delete_registed_test(self, name: str, run_id: str | None = None) -> None:
        """Do as `delete_registered_test`, under the spelling that Modeva published."""
        self.delete_registered_test(name, run_id)

    def display_test_results(
        self, testsuite_name: str, test_list: Sequence[str | Mapping[str, Any]] | None = None
    ) -> builtins.list[Any]:
        """Show registered results of any suite, and return them.

        A script prints their tables. In a notebook, the returned list shows tables and figures.

        Parameters
        ----------
        testsuite_name : str
        test_list : list, optional
            Names, or mappings with a ``name`` and any of ``run_id``, ``display_table`` and
            ``display_plot``. By default, the latest run of every name.
        """
        _registry.require_name(testsuite_name, argument="testsuite_name")
        experiment = Experiment(testsuite_name)
        chosen: builtins.list[tuple[Entry, dict[str, Any]]]
        if test_list is None:
            chosen = [(entry, {}) for entry in reversed(_latest(experiment.entries()))]
            if not chosen:
                raise ValueError(experiment.say_empty(None))
        else:
            items = [test_list] if isinstance(test_list, Mapping) else as_list(test_list)
            requests = [_as_request(item) for item in items]
            chosen = [(experiment.find(ask["name"], ask.get("run_id")), ask) for ask in requests]
        shown = _Display([_Panel(entry, _load(experiment, entry), ask) for entry, ask in chosen])
        # A notebook, or Python's own prompt, shows what is returned.
        if not _figures.in_notebook() and not hasattr(sys, "ps1"):
            sys.stdout.write(f"{shown!r}\n")
        return shown

    def export_report(self, path: StrPath = "report.html", *, latest_only: bool = False) -> None:
        """Write one offline page, with a table of contents and every registered table and figure.

        Parameters
        ----------
        path : path, default="report.html"
        latest_only : bool, default=False
            Leave out each name's earlier runs.
        """
        require_writable(path)
        experiment = Experiment(self.name)
        entries = experiment.entries()
        if not entries:
            raise ValueError(f"{experiment.say_empty(None)} Call register first.")
        page = _registry.export_page(experiment, _latest(entries) if latest_only else entries)
        write_whole(path, page)


def _load(experiment: Experiment, entry: Entry) -> ValidationResult | Report:
    kind = Report if entry.kind == "report" else ValidationResult
    return kind.from_dict(experiment.load(entry))


def _latest(entries: Sequence[Entry]) -> list[Entry]:
    """Keep the first run of each name, from a list that has the newest first."""
    latest: dict[str, Entry] = {}
    for entry in entries:
        latest.setdefault(entry.name, entry)
    return list(latest.values())


def _as_request(item: Any) -> dict[str, Any]:
    request = dict(item) if isinstance(item, Mapping) else {"name": item}
    for key in request:
        require_choice(key, _DISPLAY_KEYS, argument="A key in test_list")
    if "name" not in request:
        raise ValueError(f"{item!r} in test_list needs a 'name'.")
    _registry.require_name(request["name"], argument="A name in test_list")
    return request


@dataclass(frozen=True)
class _Panel:
    """One loaded run, and the parts of it that were asked for."""

    entry: Entry
    result: ValidationResult | Report
    request: Mapping[str, Any]

    def as_text(self) -> str:
        parts = [printable(self._heading())]
        if self.request.get("display_table", True):
            parts.append(repr(self.result))
        return "\n".join(parts)

    def as_html(self) -> str:
        parts = [f"<h3>{html.escape(self._heading())}</h3>"]
        if self.request.get("display_table", True):
            parts.append(self.result._repr_html_())
        if self.request.get("display_plot", True) and (charts := self._charts()):
            parts.append(_figures.Figures(self.entry.name, charts)._repr_html_())
        return "".join(parts)

    def _heading(self) -> str:
        return f"{self.entry.name} (run {self.entry.run_id})"

    def _charts(self) -> list[Any]:
        if isinstance(self.result, Report):
            return [chart for check in self.result for chart in check.charts.values()]
        return list(self.result.options.values())


@prints_anywhere
class _Display(list[Any]):
    """A list of results that shows itself."""

    def __init__(self, panels: Sequence[_Panel]) -> None:
        super().__init__(panel.result for panel in panels)
        self._panels = panels

    def __repr__(self) -> str:
        return "\n\n".join(panel.as_text() for panel in self._panels)

    def _repr_html_(self) -> str:
        return "".join(panel.as_html() for panel in self._panels)
