"""What every TestSuite method returns."""

from __future__ import annotations

import html
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from seatrial import _json
from seatrial._arguments import as_list, require_count, require_number
from seatrial._console import prints_anywhere
from seatrial._errors import require_choice
from seatrial._files import StrPath, write_whole
from seatrial._folders import Folders
from seatrial._render.charts import Chart
from seatrial._words import listing, printable
from seatrial.tabular._core.rows import data_info
from seatrial.tabular._suite import figures as _figures

_LONGEST_SUFFIX = 80


@prints_anywhere
@dataclass(frozen=True, eq=False, repr=False)
class ValidationResult:
    """The figures, tables and charts of one test.

    Attributes
    ----------
    key : str
        The name of the test.
    data : str
        The name of the `DataSet`.
    model : str, or list of str for a comparison
    inputs : dict
        The arguments of the call, with their defaults.
    value : dict or list
        The full result. Row indices in it are positions within the named split.
    table : DataFrame, or dict of DataFrames
    func : str
        The name of the method that was called.
    options : dict
        Each figure's Vega-Lite description, by name. A single unnamed figure is under None.
    notes : dict of str
        How the result was reached, where there was more than one way.

    Examples
    --------
    >>> from seatrial.examples import loan_suite
    >>> result = loan_suite().diagnose_accuracy_table(metric="AUC")
    >>> round(result.value["AUC"]["test"], 2), result.get_figure_names()[0]
    (0.87, ('roc_auc', 'train'))
    """

    key: str = ""
    data: str | None = None
    model: str | list[str] | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    value: Any = None
    table: Any = None
    func: str | None = None
    options: dict[Any, Chart] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    def get_figure_names(self) -> list[Any]:
        """List the names that `plot` takes. A single unnamed figure gives an empty list."""
        return [name for name in self.options if name is not None]

    def plot(
        self,
        name: Any = None,
        figsize: tuple[float, float] = (6, 6),
        display: bool = False,
        n_bars: int | None = None,
        popup: bool = True,
    ) -> _figures.Figures | None:
        """Show one figure, or all, with tooltips.

        Parameters
        ----------
        name : str or tuple, optional
            One of `get_figure_names`. By default, every figure.
        figsize : pair of float, default=(6, 6)
            Width and height, where 6 is the size that suits the figure's content.
        display : bool, default=False
            In a notebook, show the figures now, rather than return them for the cell to show.
        n_bars : int, optional
            Keep only this many of a bar chart's longest bars.
        popup : bool, default=True
            Outside a notebook, open the figures in a browser.

        Returns
        -------
        An object with ``charts`` and ``to_html()``, or None if it was displayed.
        """
        charts = list(self._charts(name, figsize).values())
        if n_bars is not None:
            require_count(n_bars, "n_bars")
            charts = [_figures.with_top_bars(chart, n_bars) for chart in charts]
        figures = _figures.Figures(self.key, charts)
        if _figures.in_notebook():
            if display:
                _figures.display(figures)
                return None
        elif popup and charts:
            figures.open_in_browser()
        return figures

    def plot_save(
        self,
        name: Any = None,
        figsize: tuple[float, float] = (6, 6),
        file_name: StrPath | None = None,
        format: str = "png",
    ) -> list[Path]:
        """Write one figure, or all, and return the paths.

        Parameters
        ----------
        name, figsize
            As in `plot`.
        file_name : path, default="images/<key>"
            The extension is added unless it is there. Several figures each add their name. A
            folder, ending in a slash, takes the place of ``images/``.
        format : {"png", "jpg", "svg", "html"}, default="png"

        Examples
        --------
        >>> import tempfile
        >>> from seatrial.examples import loan_suite
        >>> result = loan_suite().explain_pfi()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     [path.name for path in result.plot_save(file_name=f"{folder}/pfi", format="svg")]
        ['pfi.svg']
        """
        require_choice(format, _figures.FORMATS, argument="format")
        charts = self._charts(name, figsize)
        stem = f"images{os.sep}" if file_name is None else os.fspath(file_name)
        if stem.endswith(("/", os.sep)):
            stem += _as_file_name(self.key)
        extension = f".{format}"
        if stem.lower().endswith(extension):
            stem, extension = stem[: -len(extension)], stem[-len(extension) :]
        suffixes = [""] if len(charts) == 1 else _suffixes(list(charts))
        paths = [Path(stem + suffix + extension) for suffix in suffixes]
        for path, chart in zip(paths, charts.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, _figures.as_file(Folders().hide(chart), format, self.key))
        return paths

    def to_dict(self) -> _json.Document:
        """Return the result in JSON's own types. Live objects and folders become placeholders."""
        stored = {each.name: _json.encode(getattr(self, each.name)) for each in fields(self)}
        return {"format": _json.FORMAT, "kind": "result", **Folders().hide(stored)}

    @classmethod
    def from_dict(cls, document: _json.Document) -> ValidationResult:
        """Rebuild a result from what `to_dict` gave."""
        _json.require_format(document, source="The document")
        if document.get("kind") != "result":
            raise ValueError(f"The document holds a {document.get('kind')!r}, not a test result.")
        names = [each.name for each in fields(cls) if each.name in document]
        return cls(**{name: _json.decode(document[name]) for name in names})

    def __repr__(self) -> str:
        tables = [f"{name}\n{table}".strip("\n") for name, table in self._tables().items()]
        return printable("\n\n".join(["\n".join(self._heading()), *tables]))

    def _repr_html_(self) -> str:
        parts = ["<p>" + "<br>".join(map(html.escape, self._heading())) + "</p>"]
        for name, table in self._tables().items():
            parts += [f"<p><b>{html.escape(str(name))}</b></p>", table.to_html(max_rows=40)]
        return "".join(parts)

    def _heading(self) -> list[str]:
        subject = "" if self.model is None else f" of {listing(as_list(self.model))}"
        lines = [f"{self.key}{subject} on {self.data}"]
        lines += [f"{topic}: {note}" for topic, note in self.notes.items()]
        if names := self.get_figure_names():
            lines.append(f"figures: {listing([repr(name) for name in names])}")
        return lines

    def _tables(self) -> dict[Any, Any]:
        tables = self.table if isinstance(self.table, Mapping) else {"": self.table}
        return {name: table for name, table in tables.items() if hasattr(table, "to_html")}

    def _charts(self, name: Any, figsize: Sequence[float]) -> dict[Any, Chart]:
        if len(as_list(figsize)) != 2:
            raise ValueError(f"figsize={figsize!r} must be a width and a height.")
        scales = [require_number(x, "figsize", "(0, 100]") / _figures.NATURAL_SIZE for x in figsize]
        names = list(self.options)
        if name is not None:
            if not self.get_figure_names():
                raise ValueError(f"name={name!r} is unknown: this result has no named figures.")
            names = [tuple(name) if isinstance(name, list) else name]
            require_choice(names[0], self.options, argument="name")
        return {each: _figures.resized(self.options[each], *scales) for each in names}


def get_data_info(res_value: Any) -> dict[Any, Any]:
    """Set each feature's weak slices against its other rows, for `DataSet.data_drift_test`.

    Parameters
    ----------
    res_value : list of dict
        The ``value`` of a slicing result. Where that nests such lists by model or group, the
        answer is nested likewise.

    Returns
    -------
    dict
        The arguments of the drift test for each feature, or each pair of features.

    Examples
    --------
    >>> from seatrial import get_data_info
    >>> from seatrial.examples import rent_suite
    >>> suite = rent_suite()
    >>> weak = get_data_info(suite.diagnose_slicing_accuracy("age", bins=5).value)["age"]
    >>> suite.get_dataset().data_drift_test(**weak).table.iloc[:, 0].idxmax()
    'age'
    """
    if isinstance(res_value, ValidationResult):
        res_value = res_value.value
    if isinstance(res_value, Mapping):
        return {name: get_data_info(inner) for name, inner in res_value.items()}
    if not isinstance(res_value, list) or not all(
        isinstance(entry, Mapping) and "Sample_ID" in entry for entry in res_value
    ):
        raise ValueError("res_value must be the value of a slicing result, such as result.value.")
    by_feature: dict[Any, list[Mapping[str, Any]]] = {}
    for entry in res_value:
        key = entry["Feature"] if "Feature" in entry else (entry["Feature1"], entry["Feature2"])
        by_feature.setdefault(key, []).append(entry)

    def rows(entries: list[Mapping[str, Any]], weak: bool) -> Any:
        chosen = [entry["Sample_ID"] for entry in entries if entry["Weak"] == weak]
        return np.sort(np.concatenate([np.empty(0, dtype=np.intp), *chosen]))

    return {
        key: data_info(own[0]["Sample_Dataset"], rows(own, True), rows(own, False), "Weak Segments")
        for key, own in by_feature.items()
    }


def _as_file_name(text: object) -> str:
    """Keep users' names from naming folders, or outgrowing the file system's limit in bytes."""
    safe = re.sub(r"[^\w-]+", "_", str(text))
    return safe.encode()[:_LONGEST_SUFFIX].decode(errors="ignore")


def _suffixes(names: list[Any]) -> list[str]:
    """Give each figure its own ending, even on a file system that ignores case."""
    suffixes: dict[str, str] = {}
    for name in names:
        suffix = "_" + _as_file_name("_".join(map(str, as_list(name))))
        while suffix.casefold() in suffixes:
            suffix += f"_{len(suffixes) + 1}"
        suffixes[suffix.casefold()] = suffix
    return list(suffixes.values())
